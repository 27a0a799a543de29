/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/workload.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
#define CANNOT_RUN 127

struct tc_workload {
	struct tc_workload_options options;
	const char *name;
	pid_t pid;
	int channel; /* a byte lets the child go; an errno comes back if it could not start */
};

/* Searched beforehand, so that a wrong name changes nothing, and the search is not traced. */
static struct tc_error *find_program(const char *name, char **path)
{
	const char *folders = getenv("PATH") ?: DEFAULT_PATH;
	struct stat about;

	if (strchr(name, '/')) {
		if (access(name, X_OK) < 0)
			return tc_error_errno(errno, "cannot run %s", name);
		*path = strdup(name);
		return *path ? NULL : tc_error_nomem();
	}
	for (const char *at = folders;; at += strcspn(at, ":") + 1) {
		int length = (int)strcspn(at, ":");
		TC_AUTO_FREE char *candidate =
			tc_format("%.*s/%s", length ? length : 1, length ? at : ".", name);

		TC_TRY_ALLOC(candidate);
		if (access(candidate, X_OK) == 0 && stat(candidate, &about) == 0 &&
		    !S_ISDIR(about.st_mode)) {
			*path = TC_TAKE(candidate);
			return NULL;
		}
		if (!at[length])
			return tc_error_new(TC_EFAILED, "cannot run %s: command not found", name);
	}
}

static int become(const struct passwd *user)
{
	if (initgroups(user->pw_name, user->pw_gid) < 0 || setgid(user->pw_gid) < 0 ||
	    setuid(user->pw_uid) < 0 || setenv("HOME", user->pw_dir, 1) < 0 ||
	    setenv("USER", user->pw_name, 1) < 0 || setenv("LOGNAME", user->pw_name, 1) < 0)
		return errno;
	return 0;
}

static _Noreturn void be_child(int channel, const char *path, char **argv,
			       const struct passwd *user, const struct tc_workload_options *options)
{
	int failure = user ? become(user) : 0;
	char go;

	/* After the change of user, which would clear it. */
	if (options->ends_with_us)
		prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (read(channel, &go, 1) != 1)
		_exit(CANNOT_RUN);
	if (options->signal_mask)
		sigprocmask(SIG_SETMASK, options->signal_mask, NULL);
	if (options->to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!failure) {
		execvp(path, argv);
		failure = errno;
	}
	send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(CANNOT_RUN);
}

static struct tc_error *watch(const struct tc_workload *workload)
{
	long events = PTRACE_O_TRACEEXIT;

	if (workload->options.watch_children)
		events |= PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
	if (ptrace(PTRACE_SEIZE, workload->pid, NULL, events) < 0)
		return tc_error_errno(errno, "cannot watch %s with ptrace", workload->name);
	return NULL;
}

struct tc_error *tc_workload_new(char **argv, const struct tc_workload_options *options,
				 struct tc_workload **out)
{
	TC_AUTO(tc_workload) *workload = NULL;
	TC_AUTO_FREE char *path = NULL;
	const struct passwd *user = options->run_as ? getpwnam(options->run_as) : NULL;
	int ends[2];

	*out = NULL;
	if (!argv || !argv[0])
		return NULL;
	if (options->run_as && !user)
		return tc_error_new(TC_EUSAGE, "there is no user '%s'", options->run_as);
	TC_TRY(find_program(argv[0], &path));
	workload = malloc(sizeof(*workload));
	TC_TRY_ALLOC(workload);
	*workload = (struct tc_workload){ *options, argv[0], .channel = -1 };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return tc_error_errno(errno, "cannot run %s", argv[0]);
	/* Were it ignored, the kernel would reap the child and say nothing. */
	signal(SIGCHLD, SIG_DFL);
	workload->pid = fork();
	if (workload->pid == 0) {
		close(ends[0]);
		be_child(ends[1], path, argv, user, options);
	}
	close(ends[1]);
	workload->channel = ends[0];
	if (workload->pid < 0)
		return tc_error_errno(errno, "cannot run %s", argv[0]);
	if (options->before_exit)
		TC_TRY(watch(workload));
	*out = TC_TAKE(workload);
	return NULL;
}

void tc_workload_free(struct tc_workload *workload)
{
	if (workload)
		tc_auto_close(&workload->channel);
	free(workload);
}

int32_t tc_workload_pid(const struct tc_workload *workload)
{
	return workload ? workload->pid : 0;
}

struct tc_error *tc_workload_release(struct tc_workload *workload)
{
	TC_AUTO_CLOSE int channel = workload ? tc_take_fd(&workload->channel) : -1;
	int failure = 0;

	if (!workload)
		return NULL;
	if (send(channel, "", 1, MSG_NOSIGNAL) < 0 || read(channel, &failure, sizeof(failure)) < 0)
		failure = errno;
	return failure ? tc_error_errno(failure, "cannot run %s", workload->name) : NULL;
}

/* Lets a watched process go on as if it were not watched. */
static struct tc_error *resume(const struct tc_workload *workload, pid_t pid, int status)
{
	int event = status >> 16, number = WSTOPSIG(status);
	struct tc_error *err = NULL;

	if (event == PTRACE_EVENT_EXIT)
		err = workload->options.before_exit(workload->options.user, pid);
	if (event == PTRACE_EVENT_STOP && number != SIGTRAP)
		ptrace(PTRACE_LISTEN, pid, NULL, NULL);
	else
		ptrace(PTRACE_CONT, pid, NULL, (long)(event ? 0 : number));
	return err;
}

struct tc_error *tc_workload_reap(struct tc_workload *workload, bool wait)
{
	int status;
	pid_t pid;

	while (tc_workload_pid(workload) > 0 &&
	       (pid = waitpid(workload->options.watch_children ? -1 : workload->pid, &status,
			      __WALL | (wait ? 0 : WNOHANG))) > 0) {
		if (WIFSTOPPED(status)) {
			TC_TRY(resume(workload, pid, status));
			continue;
		}
		if (pid != workload->pid)
			continue;
		workload->pid = 0;
		if (WIFEXITED(status) && WEXITSTATUS(status))
			tc_log(workload->options.ctx, TC_LOG_WARNING, "%s exited with status %d",
			       workload->name, WEXITSTATUS(status));
		else if (WIFSIGNALED(status) && WTERMSIG(status) != SIGINT)
			tc_log(workload->options.ctx, TC_LOG_WARNING, "%s ended by a signal: %s",
			       workload->name, strsignal(WTERMSIG(status)));
	}
	return NULL;
}

void tc_workload_terminate(struct tc_workload *workload)
{
	if (tc_workload_pid(workload) > 0 && workload->channel < 0)
		kill(workload->pid, SIGTERM);
}
