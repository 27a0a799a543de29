/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A workload for a guest: threads COUNT
 * starts threads that wake every 10 ms, prints "ready", and sleeps. SIGUSR1 starts one more.
 */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *doze(void *unused)
{
	while (usleep(10000) == 0)
		;
	return unused;
}

static void start_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, doze, NULL))
		errx(1, "cannot start a thread");
}

int main(int argc, char **argv)
{
	sigset_t more;
	int number;

	if (argc != 2)
		errx(2, "usage: threads COUNT");
	sigemptyset(&more);
	sigaddset(&more, SIGUSR1);
	sigprocmask(SIG_BLOCK, &more, NULL);
	for (long count = strtol(argv[1], NULL, 10); count > 0; count--)
		start_thread();
	puts("ready");
	fflush(stdout);
	while (sigwait(&more, &number) == 0)
		start_thread();
	return 0;
}
