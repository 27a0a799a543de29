/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads a trace through the merge alone, and prints how many events it has. */
#include <inttypes.h>

#include "stream/stream.h"

static struct tc_error *count(const char *path, unsigned int threads)
{
	TC_AUTO(tc_trace) *trace = NULL;
	TC_AUTO(tc_pool) *pool = NULL;
	TC_AUTO(tc_stream) *stream = NULL;
	struct tc_batch *batch;
	uint64_t events = 0;

	TC_TRY(tc_trace_open_path(path, NULL, &trace));
	TC_TRY(tc_pool_new(threads, &pool));
	TC_TRY(tc_stream_new(trace, &(struct tc_stream_options){ .pool = pool }, &stream));
	do {
		TC_TRY(tc_stream_next(stream, &batch));
		events += batch ? batch->nr_rows : 0;
		tc_batch_free(batch);
	} while (batch);
	printf("%" PRIu64 "\n", events);
	return tc_trace_damage(trace);
}

int main(int argc, char **argv)
{
	TC_AUTO(tc_error) *err = NULL;

	if (argc < 2) {
		fputs("usage: count-events FILE [THREADS]\n", stderr);
		return 2;
	}
	err = count(argv[1], argc > 2 ? strtoul(argv[2], NULL, 10) : 1);
	if (!err)
		return 0;
	fprintf(stderr, "%s\n", err->text);
	return err->code == TC_EDAMAGED ? 3 : 1;
}
