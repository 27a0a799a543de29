/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/live-answers.h"

#include "cli/output.h"
#include "record/in-kernel.h"
#include "record/live-query.h"
#include "record/span-plan.h"
#include "sql/query.h"

/* With triggers alone, it holds each event only until they have seen it. */
#define IN_KERNEL_BUFFER_KB 64

struct answerer {
	struct tc_live live;
	const struct cli_question *q;
	struct tc_plan *plan;
	struct tc_analysis *analysis;
	struct tc_in_kernel *counter; /* or NULL */
	uint64_t dropped; /* by the counter, in this interval */
	struct tc_excerpt excerpt;
};

static void end_answerer(struct answerer *a)
{
	tc_analysis_free(a->analysis);
	tc_in_kernel_free(a->counter);
	tc_excerpt_free(&a->excerpt);
	tc_live_free(&a->live);
	tc_plan_free(a->plan);
}

static struct answerer *self(struct tc_live *live)
{
	return TC_CONTAINER_OF(live, struct answerer, live);
}

static struct tc_error *read_counts(struct answerer *a, struct tc_analysis *into)
{
	return a->counter ?
		       tc_in_kernel_read(a->counter, a->plan->buffers[a->plan->nr_buffers - 1].name,
					 into, &a->dropped) :
		       NULL;
}

static struct tc_error *begin_latency(struct tc_live *live)
{
	struct answerer *a = self(live);
	const struct tc_span_options scope = { .selection = &a->q->args->selection };
	TC_AUTO_RESULT result = { 0 };
	const struct tc_table *table;

	TC_TRY(tc_analysis_new(&tc_latency_analysis, live->trace, &scope, a->q->options,
			       &a->analysis));
	live->reading = a->analysis->stream;
	/* A wrong name should not show only after an hour. */
	if (a->q->tables->table) {
		TC_TRY(tc_analysis_result(a->analysis, NULL, &result));
		TC_TRY(tc_result_find(&result, a->q->tables->table, &table));
	}
	return read_counts(a, NULL);
}

static struct tc_error *add_rows(struct tc_live *live, struct tc_row *rows, size_t count)
{
	return tc_analysis_feed(self(live)->analysis, rows, count);
}

static struct tc_error *read_last_counts(struct tc_live *live)
{
	return read_counts(self(live), self(live)->analysis);
}

static struct tc_error *answer_latency(struct tc_live *live, const struct tc_live_interval *given,
				       bool *stop)
{
	struct answerer *a = self(live);
	struct tc_live_interval interval = *given;
	TC_AUTO_RESULT result = { 0 };

	TC_TRY(interval.last ? tc_analysis_finish(a->analysis) : read_counts(a, a->analysis));
	interval.lost += a->dropped;
	TC_TRY(tc_analysis_result(a->analysis, NULL, &result));
	TC_TRY(cli_print_interval(a->q, &interval, &result, stop));
	if (!interval.last)
		TC_TRY(tc_session_forget_tasks(live->session, &(uint64_t){ 0 }));
	return tc_latency_restart(&a->analysis);
}

struct tc_error *cli_ask_latency_live(const struct cli_question *q,
				      const struct cli_live_args *args,
				      struct tc_latency_options *options, char **argv)
{
	__attribute__((cleanup(end_answerer))) struct answerer a = {
		{ .begin = begin_latency,
		  .interval = answer_latency,
		  .stopping = read_last_counts },
		.q = q,
	};
	const struct tc_selection *selection = &q->args->selection;

	TC_TRY(tc_plan_new(&a.plan));
	if (options->binned) {
		TC_TRY(tc_in_kernel_new(a.plan, options, selection, &a.counter));
		a.plan->buffers->size_kb = IN_KERNEL_BUFFER_KB;
		a.live.no_symbols = true;
	} else {
		TC_TRY(tc_plan_add_latency(a.plan->buffers, options, selection));
		a.live.add = add_rows;
		a.live.no_symbols = options->kind && !tc_spans_need_symbols(options->kind) &&
				    !(tc_streq(options->kind, "sleep") && options->by);
	}
	return cli_live_run(args, a.plan, argv, &a.live);
}

static struct tc_error *keep_pages(struct tc_live *live, size_t buffer, uint32_t cpu,
				   const void *pages, size_t size)
{
	return tc_excerpt_add(&self(live)->excerpt, live->session, buffer, cpu, pages, size);
}

static struct tc_error *answer_sql(struct tc_live *live, const struct tc_live_interval *interval,
				   bool *stop)
{
	struct answerer *a = self(live);
	const struct tc_span_options scope = { .selection = &a->q->args->selection };
	TC_AUTO(tc_trace) *trace = NULL;
	TC_AUTO(tc_query) *query = NULL;
	struct tc_table table;

	TC_TRY(tc_excerpt_cut(&a->excerpt, live->session, interval->last, &trace));
	TC_TRY(tc_query_new(trace, a->q->sql, &scope, &query));
	table = *tc_query_table(query);
	table.name = a->q->main_table;
	return cli_print_interval(a->q, interval, &(struct tc_result){ &table, .nr_tables = 1 },
				  stop);
}

struct tc_error *cli_ask_sql_live(const struct cli_question *q, const struct cli_live_args *args,
				  const struct tc_strings *events, char **argv)
{
	__attribute__((cleanup(end_answerer))) struct answerer a = {
		{ .interval = answer_sql, .pages = keep_pages },
		.q = q,
	};
	bool symbols;

	TC_TRY(tc_plan_new(&a.plan));
	for (size_t i = 0; i < events->count; i++)
		TC_TRY(tc_plan_add_event(a.plan->buffers, events->items[i], NULL));
	TC_TRY(tc_plan_add_query(a.plan->buffers, q->sql, &symbols));
	a.live.no_symbols = !symbols;
	return cli_live_run(args, a.plan, argv, &a.live);
}
