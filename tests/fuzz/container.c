/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A whole trace.dat: as a peer's head, and opened, merged, searched, profiled and verified. */
#include "analyze/legacy/hist.h"
#include "analyze/legacy/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Sizes below the stated limits are asked for as the file claims them, but not touched. */
const char *__asan_default_options(void); /* NOLINT(bugprone-reserved-identifier) */
const char *__asan_default_options(void) /* NOLINT(bugprone-reserved-identifier) */
{
	return "allocator_may_return_null=1:max_allocation_size_mb=80";
}

static struct tc_error *analyze(const struct tc_analysis_type *type, const void *options,
				struct tc_trace *trace, const struct tc_selection *selection)
{
	TC_AUTO(tc_analysis) *analysis = NULL;
	TC_AUTO_RESULT result = { 0 };

	TC_TRY(tc_analysis_new(type, trace, &(struct tc_span_options){ .selection = selection },
			       options, &analysis));
	if (type == &tc_profile_analysis)
		analysis->stream.naming = TC_NAMING_CURRENT;
	TC_TRY(tc_analysis_run(analysis));
	TC_TRY(tc_analysis_result(analysis, NULL, &result));
	for (size_t i = 0; i < result.nr_tables; i++) {
		TC_AUTO_CURSOR cursor = { .table = &result.tables[i] };

		while (tc_table_next(&cursor))
			continue;
		TC_TRY(TC_TAKE(cursor.err));
	}
	return NULL;
}

static struct tc_error *read_all(const uint8_t *data, size_t size)
{
	struct tc_filter_spec filter = { ".*: COMM != 'a' && common_pid % 7", .input = -1 };
	struct tc_selection window = { .from = { true, true, 1000, 0 },
				       .filters = &filter,
				       .nr_filters = 1 };
	struct tc_trace_input input = { 0 };
	TC_AUTO(tc_trace) *trace = NULL;
	TC_AUTO(tc_meta) *meta = NULL;
	const struct tc_profile_options by_comm = { .by_comm = true };

	TC_TRY(tc_file_open_memory(data, size, "input", NULL, &input.file));
	TC_TRY(tc_trace_open(&input, 1, NULL, &trace));
	TC_TRY(analyze(&tc_profile_analysis, &by_comm, trace, NULL));
	tc_error_free(analyze(&tc_profile_analysis, &by_comm, trace, &window));
	TC_TRY(analyze(&tc_hist_analysis, NULL, trace, NULL));
	TC_TRY(tc_file_verify(input.file));
	TC_TRY(tc_file_copy_meta(input.file, &meta));
	return tc_trace_damage(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TC_AUTO(tc_meta) *meta = NULL;

	tc_error_free(tc_file_parse_head(data, size, &meta, NULL));
	tc_error_free(read_all(data, size));
	return 0;
}
