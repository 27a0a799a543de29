/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/ctf/decode.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/io.h"

/* Of CPU time without an event, and of memory beyond what the process starts with. */
#define STALL_SECONDS 30
#define MAX_MEMORY ((rlim_t)1 << 30)
#define POLL_MS 50

/* It is smaller than PIPE_BUF, and so comes whole or not at all. */
struct decoder_verdict {
	int code, errnum;
	char text[500];
};

static void restart_watchdog(void)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = STALL_SECONDS }, NULL);
}

static void limit_memory(void)
{
	TC_AUTO_BUF status = { 0 };
	const char *line;
	rlim_t most;

	tc_error_free(tc_read_file("/proc/self/status", &status));
	line = strstr(tc_buf_str(&status), "VmData:");
	most = MAX_MEMORY + (line ? strtoull(line + strlen("VmData:"), NULL, 10) << 10 : 0);
	setrlimit(RLIMIT_DATA, &(struct rlimit){ most, most });
}

static _Noreturn void run_child(const char *folder, int fd, int verdict_fd)
{
	static const int fatal[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGPROF };
	struct decoder_verdict verdict = { 0 };
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct tc_error *err;
	sigset_t none;

	for (size_t i = 0; i < TC_ARRAY_SIZE(fatal); i++)
		signal(fatal[i], SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 0);
	if (null >= 0) {
		dup2(null, STDOUT_FILENO);
		dup2(null, STDERR_FILENO);
	}
	limit_memory();
	tc_raise_file_limit();
	restart_watchdog();
	err = tc_ctf_run_graph(folder, fd, restart_watchdog);
	if (err) {
		verdict.code = err->code;
		verdict.errnum = err->errnum;
		snprintf(verdict.text, sizeof(verdict.text), "%s", err->text);
	}
	_exit(write(verdict_fd, &verdict, sizeof(verdict)) < 0);
}

static struct tc_error *await_verdict(int fd, const struct tc_context *ctx)
{
	struct pollfd ready = { fd, POLLIN, 0 };
	struct decoder_verdict verdict;
	struct tc_error *err;

	do
		TC_TRY(tc_context_check(ctx));
	while (poll(&ready, 1, POLL_MS) <= 0);
	if (read(fd, &verdict, sizeof(verdict)) != sizeof(verdict))
		return tc_error_new(TC_ECORRUPT, "libbabeltrace2 crashed or stalled on it");
	if (!verdict.code)
		return NULL;
	err = tc_error_new(verdict.code, "%.*s", (int)sizeof(verdict.text), verdict.text);
	if (err->code == TC_ESYSTEM)
		err->errnum = verdict.errnum;
	return err;
}

struct tc_error *tc_ctf_decode(const char *folder, int fd, const struct tc_context *ctx)
{
	struct tc_error *err;
	int ends[2];
	pid_t child;

	if (ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return tc_error_errno(errno, "cannot start the decoder");
	child = fork();
	if (!child)
		run_child(folder, fd, ends[1]);
	err = child < 0 ? tc_error_errno(errno, "cannot start the decoder") : NULL;
	close(ends[1]);
	if (!err)
		err = await_verdict(ends[0], ctx);
	close(ends[0]);
	if (err && err->code == TC_ECANCELLED)
		kill(child, SIGKILL);
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
	return err;
}
