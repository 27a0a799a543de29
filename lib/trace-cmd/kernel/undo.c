/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/undo.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "kernel/tracefs.h"

/* Address space, used only as far as it is written. A filter of every function takes 2 MiB. */
#define LOG_SIZE (16U << 20)
/* A dead recorder's files close a moment after the guardian wakes; until then they are busy. */
#define BUSY_RETRIES 200
#define BUSY_PAUSE_MS 10
#define GUARDIAN_NAME "ftrace-guard"

struct entry {
	uint32_t previous; /* the offset of the entry before, or 0 */
	uint8_t kind;
	bool always, dropped;
	char strings[]; /* the path, then the text */
};

struct log {
	_Atomic uint32_t newest; /* an entry counts from when this points to it */
	uint32_t size;
};

struct tc_undo {
	struct log *log;
	pid_t guardian;
	int lifeline; /* the guardian acts when this closes */
};

static struct entry *entry_at(struct log *log, uint32_t offset)
{
	return offset ? (struct entry *)((char *)log + offset) : NULL;
}

static int apply_once(const struct entry *entry)
{
	const char *path = entry->strings;

	if (entry->kind == TC_UNDO_RMDIR)
		return rmdir(path) < 0 ? errno : 0;
	return tc_tracefs_put(path, entry->kind == TC_UNDO_APPEND, path + strlen(path) + 1);
}

/* Applies and removes the newest entry. Returns its errno. Safe after fork(). */
static int replay_newest(struct log *log, int *retries)
{
	const struct entry *entry = entry_at(log, log->newest);
	int failure = 0;

	while (!entry->dropped && (failure = apply_once(entry)) == EBUSY && (*retries)-- > 0)
		poll(NULL, 0, BUSY_PAUSE_MS);
	log->newest = entry->previous;
	/* What is gone, with its module or its instance, needs no undoing. */
	return failure == ENOENT ? 0 : failure;
}

static void close_between(int first, int end)
{
	struct rlimit files = { .rlim_cur = 1024 };

#ifdef SYS_close_range
	if (first >= end || syscall(SYS_close_range, first, end - 1, 0) == 0)
		return;
#endif
	getrlimit(RLIMIT_NOFILE, &files);
	for (int fd = first; fd < end && (rlim_t)fd < files.rlim_cur; fd++)
		close(fd);
}

/* Out of reach of the terminal, the OOM killer and `killall -9 trace-cmd`. */
static void shelter(int lifeline, int lock_fd)
{
	int low = TC_MIN(lifeline, lock_fd), high = TC_MAX(lifeline, lock_fd);

	setsid();
	prctl(PR_SET_NAME, GUARDIAN_NAME);
	strncpy(program_invocation_name, GUARDIAN_NAME, strlen(program_invocation_name));
	tc_tracefs_put("/proc/self/oom_score_adj", false, "-1000\n");
	close_between(0, low);
	close_between(low + 1, high);
	close_between(high + 1, INT32_MAX);
}

static _Noreturn void guard(struct log *log, int lifeline, int lock_fd)
{
	int retries = BUSY_RETRIES;
	bool failed = false;
	char ready = 0;

	shelter(lifeline, lock_fd);
	send(lifeline, &ready, 1, MSG_NOSIGNAL);
	while (read(lifeline, &ready, 1) < 0 && errno == EINTR)
		;
	if (log->newest)
		tc_tracefs_put("/dev/kmsg", true,
			       "<5>trace-cmd: a recorder was killed; putting ftrace back\n");
	while (log->newest)
		failed |= replay_newest(log, &retries) != 0;
	if (failed)
		tc_tracefs_put("/dev/kmsg", true,
			       "<4>trace-cmd: a killed recorder left ftrace settings behind\n");
	_exit(failed);
}

static struct tc_error *start_guardian(struct tc_undo *undo, int lock_fd)
{
	sigset_t all, before;
	int ends[2], failure;
	char ready;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return tc_error_errno(errno, "cannot start the guardian");
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	undo->guardian = fork();
	failure = errno;
	if (undo->guardian == 0)
		guard(undo->log, ends[1], lock_fd);
	close(ends[1]);
	undo->lifeline = ends[0];
	if (undo->guardian > 0)
		failure = read(ends[0], &ready, 1) == 1 ? 0 : ECHILD;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure ? tc_error_errno(failure, "cannot start the guardian") : NULL;
}

struct tc_error *tc_undo_new(int lock_fd, struct tc_undo **out)
{
	TC_AUTO(tc_undo) *undo = calloc(1, sizeof(*undo));
	void *shared;

	TC_TRY_ALLOC(undo);
	undo->lifeline = -1;
	shared = mmap(NULL, LOG_SIZE, PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	TC_TRY_ALLOC(shared != MAP_FAILED);
	undo->log = shared;
	undo->log->size = sizeof(*undo->log);
	TC_TRY(start_guardian(undo, lock_fd));
	*out = TC_TAKE(undo);
	return NULL;
}

void tc_undo_free(struct tc_undo *undo)
{
	if (!undo)
		return;
	if (undo->log) {
		tc_error_free(tc_undo_replay(undo));
		munmap(undo->log, LOG_SIZE);
	}
	if (undo->lifeline >= 0) {
		/* A child that the program forked since may hold a copy, which close() would leave.
		 */
		shutdown(undo->lifeline, SHUT_RDWR);
		close(undo->lifeline);
	}
	while (undo->guardian > 0 && waitpid(undo->guardian, NULL, 0) < 0 && errno == EINTR)
		;
	free(undo);
}

struct tc_error *tc_undo_add(struct tc_undo *undo, enum tc_undo_kind kind, const char *path,
			     const char *text, bool always)
{
	struct log *log = undo->log;
	struct entry *entry = entry_at(log, log->size);
	size_t size = TC_ROUND_UP(sizeof(*entry) + strlen(path) + strlen(text) + 3, 8);
	uint32_t offset = log->size;

	if (size > LOG_SIZE - offset)
		return tc_error_new(TC_ELIMIT, "%s: the undo log is full, at %u MiB", path,
				    LOG_SIZE >> 20);
	*entry = (struct entry){ .previous = log->newest, .kind = kind, .always = always };
	stpcpy(stpcpy(stpcpy(entry->strings, path) + 1, text), *text ? "\n" : "");
	log->size += size;
	log->newest = offset;
	return NULL;
}

void tc_undo_cancel(struct tc_undo *undo)
{
	entry_at(undo->log, undo->log->newest)->dropped = true;
}

void tc_undo_keep(struct tc_undo *undo)
{
	struct log *log = undo->log;

	for (struct entry *e = entry_at(log, log->newest); e; e = entry_at(log, e->previous))
		e->dropped |= !e->always;
}

struct tc_error *tc_undo_replay(struct tc_undo *undo)
{
	struct tc_error *err = NULL;
	int retries = BUSY_RETRIES;

	while (undo->log->newest) {
		const char *path = entry_at(undo->log, undo->log->newest)->strings;
		int failure = replay_newest(undo->log, &retries);

		if (failure && !err)
			err = tc_error_errno(failure, "cannot put back %s", path);
		else if (failure)
			err = tc_error_hint(err, "cannot put back %s: %s", path, strerror(failure));
	}
	return err;
}
