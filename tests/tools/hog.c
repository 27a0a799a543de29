/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A workload for a guest: hog MILLISECONDS
 * A real-time task, "hog", wakes "sleeper" on its own CPU and then keeps that CPU for so long. The
 * sleeper prints the two pids, and the nanoseconds that it found itself to be late.
 */
#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/util.h"

static void become(const char *name, int priority)
{
	if (prctl(PR_SET_NAME, name) < 0 ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }) < 0)
		err(1, "%s", name);
}

static int sleep_until_woken(int ready, int alarm)
{
	uint64_t woken_at;

	become("sleeper", 10);
	if (write(ready, "", 1) != 1 || read(alarm, &woken_at, sizeof(woken_at)) < 0)
		err(1, "sleeper");
	printf("%d %d %" PRIu64 "\n", getppid(), getpid(), tc_now() - woken_at);
	return 0;
}

/* Nearly all of the time is spent here, and not in reading the clock. */
static __attribute__((noinline, used)) void keep_cpu(uint64_t duration)
{
	for (uint64_t start = tc_now(); tc_now() - start < duration;) {
		for (volatile int i = 0; i < 20000; i++)
			continue;
	}
}

int main(int argc, char **argv)
{
	int ready[2], alarm[2], status;
	cpu_set_t last_cpu;
	uint64_t now;
	pid_t child;
	char byte;

	if (argc != 2)
		errx(2, "usage: hog MILLISECONDS");
	CPU_ZERO(&last_cpu);
	CPU_SET(sysconf(_SC_NPROCESSORS_ONLN) - 1, &last_cpu);
	if (sched_setaffinity(0, sizeof(last_cpu), &last_cpu) < 0 || pipe(ready) < 0 ||
	    pipe(alarm) < 0 || (child = fork()) < 0)
		err(1, "cannot start");
	if (child == 0)
		return sleep_until_woken(ready[1], alarm[0]);

	/* On one CPU, this task runs again only once the real-time sleeper is asleep. */
	if (read(ready[0], &byte, 1) != 1)
		err(1, "the sleeper did not start");
	become("hog", 50);
	now = tc_now();
	if (write(alarm[1], &now, sizeof(now)) < 0)
		err(1, "cannot wake the sleeper");
	keep_cpu(atol(argv[1]) * TC_NSEC_PER_MSEC);
	return wait(&status) < 0 || status != 0;
}
