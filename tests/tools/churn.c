/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A workload for a guest: churn COUNT starts so many threads in turn, and each ends at once. */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>

static void *end(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: churn COUNT");
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, end, NULL) || pthread_join(thread, NULL))
			errx(1, "cannot run a thread");
	}
	return 0;
}
