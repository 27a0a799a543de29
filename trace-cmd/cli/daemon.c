/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cli/output.h"

#define PID_FILE "/var/run/trace-cmd-record"

struct daemon {
	char path[64];
	int pid_file; /* locked */
	bool is_first; /* it has the pid file that scripts know */
	int ready; /* a pipe to the first process */
};

static _Noreturn void await_daemon(pid_t pid, int ready)
{
	int status = 0;
	char byte;

	if (read(ready, &byte, 1) == 1)
		_exit(0);
	waitpid(pid, &status, 0);
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

/* A POSIX lock, which no child inherits, so a file that a killed daemon left is free. */
static struct tc_error *claim_pid_file(struct daemon *daemon)
{
	for (unsigned int number = 1;; number++) {
		TC_AUTO_CLOSE int fd = -1;

		snprintf(daemon->path, sizeof(daemon->path),
			 number > 1 ? PID_FILE ".%u.pid" : PID_FILE ".pid", number);
		fd = open(daemon->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
		if (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0 &&
		    (errno == EAGAIN || errno == EACCES))
			continue;
		if (fd < 0 || ftruncate(fd, 0) < 0 || dprintf(fd, "%d\n", getpid()) < 0)
			return tc_error_errno(errno, "%s", daemon->path);
		daemon->pid_file = tc_take_fd(&fd);
		daemon->is_first = number == 1;
		return NULL;
	}
}

struct tc_error *daemon_start(struct daemon **out)
{
	TC_AUTO(daemon) *daemon = malloc(sizeof(*daemon));
	int ends[2];
	pid_t pid;

	TC_TRY_ALLOC(daemon);
	*daemon = (struct daemon){ .pid_file = -1, .ready = -1 };
	if (pipe2(ends, O_CLOEXEC) < 0 || (pid = fork()) < 0)
		return tc_error_errno(errno, "cannot go into the background");
	close(ends[pid > 0]);
	if (pid > 0)
		await_daemon(pid, ends[0]);
	daemon->ready = ends[1];
	setsid();
	TC_TRY(claim_pid_file(daemon));
	*out = TC_TAKE(daemon);
	return NULL;
}

void daemon_ready(struct daemon *daemon)
{
	TC_AUTO_CLOSE int nowhere = daemon ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
	struct stat about;

	if (!daemon)
		return;
	if (!daemon->is_first)
		cli_warn("another recorder has " PID_FILE ".pid: this one's ID, %d, is in %s",
			 getpid(), daemon->path);
	/* A log file stays, so that the outcome can be read there. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fstat(fd, &about) < 0 || !S_ISREG(about.st_mode))
			dup2(nowhere, fd);
	}
	dprintf(daemon->ready, "\n");
}

void daemon_free(struct daemon *daemon)
{
	if (!daemon)
		return;
	if (daemon->pid_file >= 0)
		unlink(daemon->path);
	tc_auto_close(&daemon->pid_file);
	tc_auto_close(&daemon->ready);
	free(daemon);
}
