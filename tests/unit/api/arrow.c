/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Who owns what in an Arrow stream. tests/python/arrow.py compares its values with SQL's. */
#include "common.h"

#define TICKS 40000

Test(arrow, a_moved_column_outlives_its_batch_its_stream_and_its_file)
{
	const struct tracecmd_arrow_options options = {
		.size = sizeof(options), .columns = (const char *const[]){ "comm", "n", NULL }
	};
	TC_AUTO(generator) *g = ticks(TICKS);
	struct tracecmd_input *input = open_generated(g, PLAIN);
	struct ArrowArray batch, columns[3];
	struct ArrowArrayStream stream;
	int64_t next = 0;
	size_t count = 0;

	must(tracecmd_input_arrow(input, "tick", NULL, &options, &stream));
	tracecmd_close(input);
	while (!stream.get_next(&stream, &batch) && batch.release) {
		cr_assert_lt(count, TC_ARRAY_SIZE(columns));
		columns[count++] = *batch.children[1];
		batch.children[1]->release = NULL;
		batch.release(&batch);
		cr_assert_null(batch.release);
	}
	stream.release(&stream);
	cr_assert_eq(count, 2);
	for (size_t i = 0; i < count; i++) {
		const int64_t *numbers = columns[i].buffers[1];

		for (int64_t row = 0; row < columns[i].length; row++)
			next += numbers[row] == next;
		columns[i].release(&columns[i]);
	}
	cr_assert_eq(next, TICKS);
}

Test(arrow, an_analysis_keeps_its_types)
{
	TC_AUTO(generator) *g = ticks(10);
	TC_AUTO(tracecmd_input) *input = open_generated(g, PLAIN);
	struct tracecmd_analysis *analysis;
	struct ArrowArrayStream stream;
	struct tracecmd_query *query;
	struct ArrowSchema schema;
	struct ArrowArray batch;
	int unsigned_columns = 0;

	must(tracecmd_analysis_new(input, "summary", NULL, NULL, &analysis));
	must(tracecmd_analysis_table(analysis, "events", &query));
	tracecmd_analysis_free(analysis);
	must(tracecmd_query_arrow(query, &stream));
	cr_assert_eq(stream.get_schema(&stream, &schema), 0);
	cr_assert_eq(stream.get_next(&stream, &batch), 0);
	stream.release(&stream);
	cr_assert(batch.length == 1 && batch.n_children == schema.n_children);
	for (int64_t i = 0; i < schema.n_children; i++) {
		if (tc_streq(schema.children[i]->format, "L"))
			unsigned_columns += *(const uint64_t *)batch.children[i]->buffers[1] == 10;
	}
	cr_assert_gt(unsigned_columns, 0);
	schema.release(&schema);
	batch.release(&batch);
}

Test(arrow, a_failure_leaves_nothing_to_release)
{
	TC_AUTO(generator) *g = ticks(10);
	TC_AUTO(tracecmd_input) *input = open_generated(g, PLAIN);
	struct ArrowArrayStream stream;

	memset(&stream, 1, sizeof(stream));
	fails(tracecmd_input_arrow(input, "tock", NULL, NULL, &stream), TRACECMD_EUSAGE, "tock");
	cr_assert_null(stream.release);
}
