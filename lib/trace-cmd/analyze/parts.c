/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs an analysis as several, each on a part of the trace, and merges those into it. */
#include "spans/parts.h"

#include "analyze/analysis.h"

struct split_run {
	struct tc_span_parts times;
	struct tc_analysis *parts[TC_MAX_SPAN_PARTS];
};

static void end_run(struct split_run *run)
{
	for (size_t i = 0; i < TC_ARRAY_SIZE(run->parts); i++)
		tc_analysis_free(run->parts[i]);
}

static struct tc_error *make_parts(struct split_run *run, const struct tc_analysis *whole)
{
	struct tc_context *ctx = &run->times.background.ctx;
	struct tc_span_options scope = whole->spans;
	/* What an analysis says as it starts, the whole one has said. */
	typeof(ctx->log) log = TC_TAKE(ctx->log);

	scope.pool = NULL;
	scope.parts = &run->times;
	for (scope.part = 0; scope.part < run->times.count; scope.part++)
		TC_TRY(tc_analysis_new(whole->type, &run->times.background.trace, &scope,
				       whole->options, &run->parts[scope.part]));
	ctx->log = log;
	return NULL;
}

static struct tc_error *read_part(void *run, size_t index)
{
	return tc_analysis_read(((struct split_run *)run)->parts[index]);
}

struct tc_error *tc_analysis_read_parts(struct tc_analysis *analysis, bool *done)
{
	__attribute__((cleanup(end_run))) struct split_run run = { 0 };

	if (!tc_spans_split(analysis->engine, &run.times))
		return NULL;
	TC_TRY(make_parts(&run, analysis));
	TC_TRY(tc_span_parts_read(&run.times, read_part, &run, done));
	for (size_t i = 0; *done && i < run.times.count; i++) {
		struct tc_span_batch ended;

		TC_TRY(analysis->type->merge(analysis, run.parts[i]));
		TC_TRY(tc_spans_join(analysis->engine, run.parts[i]->engine, &ended));
		TC_TRY(analysis->type->feed(analysis, &ended));
		tc_analysis_free(TC_TAKE(run.parts[i]));
	}
	return NULL;
}
