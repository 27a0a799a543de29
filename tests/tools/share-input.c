/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * share-input FILE: uses the library from several threads, in the ways that its manual allows.
 * Each counts the events through a shared handle, formats them from its own, and prints both
 * counts.
 */
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <trace-cmd.h>

enum { THREADS = 3 };

struct printing {
	struct tracecmd_formatter *formatter;
	uint64_t lines;
};

static struct tracecmd_input *shared;

static void check(struct tracecmd_error *error)
{
	if (error)
		errx(1, "%s", tracecmd_error_message(error));
}

static int format(struct tracecmd_input *input, struct tep_record *record, int cpu, void *context)
{
	struct printing *printing = context;
	struct tracecmd_row row;
	const char *text;

	check(tracecmd_row_from_record(input, record, &row, sizeof(row)));
	check(tracecmd_formatter_line(printing->formatter, &row, &text, NULL));
	printing->lines += cpu >= 0 && *text;
	return 0;
}

static void *use(void *path)
{
	struct tracecmd_counts counts = { .size = sizeof(counts) };
	struct printing printing = { 0 };
	struct tracecmd_formatter *formatter;
	struct tracecmd_input *own;

	check(tracecmd_formatter_new(shared, NULL, &formatter));
	check(tracecmd_input_count(shared, NULL, &counts));
	tracecmd_formatter_free(formatter);

	check(tracecmd_input_open(path, NULL, &own));
	check(tracecmd_formatter_new(own, NULL, &printing.formatter));
	if (tracecmd_iterate_events(own, NULL, 0, format, &printing) != 0)
		errx(1, "cannot read the events");
	tracecmd_formatter_free(printing.formatter);
	tracecmd_close(own);
	printf("%" PRIu64 " %" PRIu64 "\n", (uint64_t)counts.events, printing.lines);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	if (argc != 2)
		errx(2, "usage: share-input FILE");
	check(tracecmd_input_open(argv[1], NULL, &shared));
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, use, argv[1]) != 0)
			errx(1, "cannot start a thread");
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	tracecmd_close(shared);
	return 0;
}
