/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/imports.h"

/* Small, so that larger inputs take the way through the file. */
#define SORT_MEMORY 4096

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "not true: %s\n", what);
	abort();
}

static struct tc_error *count_rows(void *count, const struct tc_row *rows, size_t nr_rows)
{
	for (size_t i = 0; i < nr_rows; i++)
		require(rows[i].event, "every record has a format");
	*(uint64_t *)count += nr_rows;
	return NULL;
}

static void check_file(const char *path, const struct tc_import_result *result)
{
	TC_AUTO(tc_trace) *trace = NULL;
	TC_AUTO(tc_stream) *stream = NULL;
	uint64_t count = 0;

	require(result->lines == result->event_lines + result->other_lines + result->unused_lines,
		"every line is accounted for");
	require(!tc_trace_open_path(path, NULL, &trace) && !tc_stream_new(trace, NULL, &stream) &&
			!tc_stream_drain(stream, count_rows, &count) && !tc_trace_damage(trace),
		"the file can be read");
	require(count == result->events, "the file has the events that were counted");
}

void import_and_check(importer *import, const uint8_t *data, size_t size)
{
	const struct tc_import_options options = {
		.writer = { .format = { 7, TC_CODEC_NONE },
			    .ctx = &(struct tc_context){ .threads = 1 } },
		.max_shown = 2,
	};
	const struct tc_input input = { .fd = -1, .memory = (uint8_t *)data, .size = size };
	TC_AUTO_FREE char *path = tc_format(P_tmpdir "/trace-cmd-fuzz-%d.dat", getpid());
	__attribute__((cleanup(tc_import_result_free))) struct tc_import_result result = { 0 };
	__attribute__((cleanup(tc_output_free))) struct tc_output out = {
		.input_name = "input", .path = path, .options = &options, .result = &result
	};
	TC_AUTO(tc_error) *err = NULL;

	require(path && !tc_sorter_new(path, SORT_MEMORY, &out.sorter), "there is room for files");
	err = import(&input, &out);
	if (!err || err->code == TC_EDAMAGED)
		check_file(path, &result);
	unlink(path);
}
