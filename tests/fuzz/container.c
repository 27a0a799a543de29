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

static struct tc_error *add_rows(void *profile, const struct tc_row *rows, size_t count)
{
	return tc_profile_add(profile, rows, count);
}

static struct tc_error *profile_of(struct tc_trace *trace, const struct tc_selection *selection)
{
	struct tc_stream_options options = { .selection = selection, .naming = TC_NAMING_CURRENT };
	TC_AUTO(tc_stream) *stream = NULL;
	TC_AUTO(tc_profile) *profile = NULL;
	TC_AUTO_BUF text = { 0 };

	TC_TRY(tc_stream_new(trace, &options, &stream));
	TC_TRY(tc_profile_new(trace, &(struct tc_profile_options){ .by_comm = true }, &profile));
	TC_TRY(tc_stream_drain(stream, add_rows, profile));
	return tc_profile_print(profile, &text);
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
	TC_AUTO_BUF text = { 0 };

	TC_TRY(tc_file_open_memory(data, size, "input", NULL, &input.file));
	TC_TRY(tc_trace_open(&input, 1, NULL, &trace));
	TC_TRY(profile_of(trace, NULL));
	tc_error_free(profile_of(trace, &window));
	TC_TRY(tc_hist(trace, NULL, false, &text));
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
