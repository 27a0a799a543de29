/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * pace CALLS [SECONDS]: a load for the function tracer. It makes CALLS system calls, spread over
 * SECONDS or else as fast as it can. Then it prints how long that took, the time of day, and
 * its parent's memory.
 */
#include <sys/stat.h>
#include <time.h>

#include "base/io.h"

#define BURST 10

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / TC_NSEC_PER_SEC;
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	double span = argc > 2 ? strtod(argv[2], NULL) : 0, start = seconds(CLOCK_MONOTONIC), took;
	TC_AUTO_FREE char *path = tc_format("/proc/%d/status", getppid());
	TC_AUTO_BUF status = { 0 };
	const char *memory;
	struct stat about;

	for (long i = 0; i < calls; i++) {
		if (span > 0 && i % BURST == 0) {
			double early =
				start + span * (double)i / (double)calls - seconds(CLOCK_MONOTONIC);

			if (early > 0)
				usleep((useconds_t)(early * 1e6));
		}
		stat("/", &about);
	}
	took = seconds(CLOCK_MONOTONIC) - start;
	tc_error_free(tc_read_file(path, &status));
	memory = strstr(tc_buf_str(&status), "RssAnon:");
	printf("took=%.3f ended=%.3f parent_kib=%ld\n", took, seconds(CLOCK_REALTIME),
	       memory ? strtol(memory + strlen("RssAnon:"), NULL, 10) : 0);
	return 0;
}
