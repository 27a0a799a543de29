/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * speed iterate|read|random FILE: one way to read a trace with the calls of libtracecmd 1.3. It
 * prints a checksum, and for `random` the seconds that the reads took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <trace-cmd.h>

#define RANDOM_READS 50000

static unsigned long long offsets[RANDOM_READS], seen, sum;

static unsigned long long random_below(unsigned long long limit)
{
	static unsigned long long state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 33) % limit;
}

static int add(struct tracecmd_input *handle, struct tep_record *record, int cpu, void *data)
{
	(void)handle, (void)data;
	sum = sum * 3 + record->ts + cpu + ((const unsigned char *)record->data)[record->size - 1];
	return 0;
}

/* Keeps a fair sample of the offsets. */
static int sample(struct tracecmd_input *handle, struct tep_record *record, int cpu, void *data)
{
	unsigned long long slot = seen < RANDOM_READS ? seen : random_below(seen + 1);

	(void)handle, (void)cpu, (void)data;
	if (slot < RANDOM_READS)
		offsets[slot] = record->offset;
	seen++;
	return 0;
}

static void take(struct tep_record *record)
{
	add(NULL, record, record->cpu, NULL);
	tracecmd_free_record(record);
}

static double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	struct tracecmd_input *handle = argc == 3 ? tracecmd_open(argv[2], 0) : NULL;
	struct tep_record *record;
	double seconds = 0;

	if (!handle)
		return 1;
	if (strcmp(argv[1], "iterate") == 0) {
		tracecmd_iterate_events(handle, NULL, 0, add, NULL);
	} else if (strcmp(argv[1], "read") == 0) {
		for (int cpu = 0; cpu < tep_get_cpus(tracecmd_get_tep(handle)); cpu++) {
			while ((record = tracecmd_read_data(handle, cpu)))
				take(record);
		}
	} else {
		tracecmd_iterate_events(handle, NULL, 0, sample, NULL);
		seconds = now();
		for (int i = 0; i < RANDOM_READS && seen; i++) {
			size_t slot = random_below(seen < RANDOM_READS ? seen : RANDOM_READS);

			take(tracecmd_read_at(handle, offsets[slot], NULL));
		}
		seconds = now() - seconds;
	}
	printf("%llx %f\n", sum, seconds);
	tracecmd_close(handle);
	return 0;
}
