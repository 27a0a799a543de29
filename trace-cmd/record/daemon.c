/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

struct daemon {
	int pid_file; /* locked */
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
static struct tc_error *claim_pid_file(int *out)
{
	TC_AUTO_CLOSE int fd =
		open(DAEMON_PID_FILE, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
	struct flock lock = { .l_type = F_WRLCK };

	if (fd >= 0 && fcntl(fd, F_SETLK, &lock) < 0 && fcntl(fd, F_GETLK, &lock) == 0)
		return tc_error_new(TC_EFAILED, "%s belongs to the recorder with the process ID %d",
				    DAEMON_PID_FILE, lock.l_pid);
	if (fd < 0 || ftruncate(fd, 0) < 0 || dprintf(fd, "%d\n", getpid()) < 0)
		return tc_error_errno(errno, "%s", DAEMON_PID_FILE);
	*out = tc_take_fd(&fd);
	return NULL;
}

struct tc_error *daemon_start(struct daemon **out)
{
	TC_AUTO(daemon) *daemon = malloc(sizeof(*daemon));
	int ends[2];
	pid_t pid;

	TC_TRY_ALLOC(daemon);
	*daemon = (struct daemon){ -1, -1 };
	if (pipe2(ends, O_CLOEXEC) < 0 || (pid = fork()) < 0)
		return tc_error_errno(errno, "cannot go into the background");
	close(ends[pid > 0]);
	if (pid > 0)
		await_daemon(pid, ends[0]);
	daemon->ready = ends[1];
	setsid();
	TC_TRY(claim_pid_file(&daemon->pid_file));
	*out = TC_TAKE(daemon);
	return NULL;
}

void daemon_ready(struct daemon *daemon)
{
	TC_AUTO_CLOSE int nowhere = daemon ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
	struct stat about;

	if (!daemon)
		return;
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
		unlink(DAEMON_PID_FILE);
	tc_auto_close(&daemon->pid_file);
	tc_auto_close(&daemon->ready);
	free(daemon);
}
