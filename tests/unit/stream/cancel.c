/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Work that is cancelled at any one of its checks says so, and leaves nothing. */
#include <zlib.h>

#include "export/export.h"
#include "import/import.h"
#include "stream/copy.h"
#include "support/check.h"
#include "support/folder.h"
#include "support/generator.h"

#define NR_CHUNKS 4

static unsigned int checks_left;

static bool count_down(void *user TC_UNUSED)
{
	return checks_left-- == 0;
}

static const struct tc_context context = { .cancelled = count_down };

static void make_inputs(void)
{
	TC_AUTO(generator) *g = generator_new(NULL);
	gzFile text;

	folder_enter();
	text = gzopen("in.gz", "w1");
	for (int i = 1; i <= NR_CHUNKS * 64; i++) {
		generator_run(g, "%d 0 7 print buf=%03000d", i, i);
		gzprintf(text, "sh-7 [000] ..... %d.000000: tracing_mark_write: text\n", i);
	}
	gzclose(text);
	generator_write(g, "in.dat", TC_FILE_FORMAT_DEFAULT);
}

TestSuite(cancel, .init = make_inputs, .fini = folder_leave);

/* Returns how many checks the whole work makes. */
static unsigned int cancel_at_each_check(struct tc_error *(*work)(struct tc_trace *trace))
{
	for (unsigned int n = 0;; n++) {
		TC_AUTO(tc_trace) *trace = NULL;
		TC_AUTO(tc_error) *err = NULL;

		checks_left = n;
		err = tc_trace_open_path("in.dat", &context, &trace);
		err = err ?: work(trace);
		if (checks_left <= n) {
			assert_ok(err);
			return n;
		}
		cr_assert(err && err->code == TC_ECANCELLED, "check %u was not heeded", n);
		cr_assert_str_eq(folder_listing(), "in.dat in.gz");
	}
}

static struct tc_error *find_nothing(struct tc_trace *trace)
{
	struct tc_selection nobody = { .pids = &(int32_t){ 99 }, .nr_pids = 1 };
	TC_AUTO(tc_stream) *stream = NULL;
	TC_AUTO(tc_batch) *batch = NULL;

	TC_TRY(tc_stream_new(trace, &(struct tc_stream_options){ .selection = &nobody }, &stream));
	return tc_stream_next(stream, &batch);
}

Test(cancel, a_stream_without_rows)
{
	cr_assert_geq(cancel_at_each_check(find_nothing), NR_CHUNKS);
}

static struct tc_error *split(struct tc_trace *trace)
{
	struct tc_copy_options options = { .format = TC_FILE_FORMAT_DEFAULT, .ctx = &context };
	struct tc_split_limit limit = { TC_SPLIT_EVENTS, 100, .repeat = true };

	return tc_trace_split(trace, "out", &options, &limit, &(struct tc_split_totals){ 0 });
}

Test(cancel, a_split)
{
	cancel_at_each_check(split);
	cr_assert_str_eq(folder_listing(), "in.dat in.gz out.0001 out.0002 out.0003");
}

static struct tc_error *export_folder(struct tc_trace *trace)
{
	struct tc_export_options options = { TC_EXPORT_CTF, .ctx = &context };

	return tc_export(trace, "out", &options, &(uint64_t){ 0 });
}

Test(cancel, an_export_to_a_folder)
{
	cr_assert_geq(cancel_at_each_check(export_folder), NR_CHUNKS);
}

static struct tc_error *import_wrapped(struct tc_trace *trace TC_UNUSED)
{
	struct tc_import_options options = { .writer = { TC_FILE_FORMAT_DEFAULT,
							 .ctx = &context } };
	__attribute__((cleanup(tc_import_result_free))) struct tc_import_result result = { 0 };

	return tc_import("in.gz", "out", &options, &result);
}

Test(cancel, an_import)
{
	cr_assert_geq(cancel_at_each_check(import_wrapped), 4);
}
