/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A workload for a guest: markers COUNT [-c CPU] [-i INSTANCE] [-d MICROSECONDS] [-b BURST]
 * writes "mark CPU N" to trace_marker COUNT times from each CPU, with N from 0, and a delay after
 * each burst.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void write_marks(int fd, int cpu, long count, long delay, long burst)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set) < 0)
		err(1, "cpu %d", cpu);
	for (long n = 0; n < count; n++) {
		char text[48];
		int length = snprintf(text, sizeof(text), "mark %d %ld\n", cpu, n);

		if (write(fd, text, length) != length)
			err(1, "mark %d %ld", cpu, n);
		if (delay && (n + 1) % burst == 0)
			usleep(delay);
	}
}

int main(int argc, char **argv)
{
	char path[256] = "/sys/kernel/tracing/trace_marker";
	long first = 0, last = sysconf(_SC_NPROCESSORS_ONLN) - 1, delay = 0, burst = 1;
	int option, fd, status, failed = 0;

	while ((option = getopt(argc, argv, "c:i:d:b:")) != -1) {
		if (option == 'c')
			first = last = atol(optarg);
		else if (option == 'd')
			delay = atol(optarg);
		else if (option == 'b')
			burst = atol(optarg);
		else if (option == 'i')
			snprintf(path, sizeof(path),
				 "/sys/kernel/tracing/instances/%s/trace_marker", optarg);
		else
			return 2;
	}
	if (optind != argc - 1)
		errx(2, "usage: markers COUNT [-c CPU] [-i INSTANCE] [-d MICROSECONDS] [-b BURST]");
	fd = open(path, O_WRONLY);
	if (fd < 0)
		err(1, "%s", path);
	for (long cpu = first; cpu < last; cpu++) {
		if (fork() == 0) {
			write_marks(fd, cpu, atol(argv[optind]), delay, burst);
			return 0;
		}
	}
	write_marks(fd, last, atol(argv[optind]), delay, burst);
	while (wait(&status) > 0)
		failed |= status;
	return failed != 0;
}
