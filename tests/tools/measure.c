/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * measure COMMAND...: runs it, and ends standard error with its seconds, CPU seconds and peak KiB.
 * A child's peak starts from its parent's size, and a large parent takes milliseconds to fork.
 */
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/util.h"

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	uint64_t start = tc_now();
	pid_t child = argc > 1 ? fork() : -1;
	struct rusage used;
	int status;

	if (!child) {
		execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	if (child < 0 || wait4(child, &status, 0, &used) < 0)
		err(127, "cannot run a command");
	fprintf(stderr, "\n%.6f %.6f %ld\n", (double)(tc_now() - start) / 1e9,
		seconds_of(used.ru_utime) + seconds_of(used.ru_stime), used.ru_maxrss);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
