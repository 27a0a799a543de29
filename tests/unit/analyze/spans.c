/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The span engine on random events, which make no sense as a kernel's would. */
#include "spans/spans.h"

#include "analyze/analysis.h"
#include "support/check.h"
#include "support/generator.h"
#include "support/random.h"

#define EVERY_KIND (TC_SPAN_BIT(TC_NR_SPAN_KINDS) - 1)
#define NR_CPUS 3

static void add_random_event(struct generator *g, struct random *random, uint64_t ts)
{
	/* Each takes a small number. */
	static const char *const events[] = {
		"sched_switch prev_state=1 next_pid=1 prev_pid=",
		"sched_switch prev_state=0 prev_pid=1 next_pid=",
		"sched_switch prev_state=16 prev_pid=2 next_pid=",
		"sched_waking target_cpu=900 pid=",
		"sched_wakeup target_cpu=1 pid=",
		"sched_wakeup_new pid=",
		"sched_process_fork child_pid=",
		"funcgraph_entry func=@f depth=",
		"funcgraph_exit func=@f depth=",
		"funcgraph_exit func=@f calltime=5 rettime=9 depth=",
		"irq_handler_entry irq=",
		"irq_handler_exit irq=",
		"softirq_entry vec=",
		"softirq_exit vec=",
		"sys_enter id=",
		"sys_exit id=",
		"sys_enter_read fd=",
		"sys_exit_read ret=",
		"block_rq_insert nr_sector=1 sector=",
		"block_rq_issue sector=1 nr_sector=",
		"block_rq_complete nr_sector=1 sector=",
		"print buf=B|1|",
		"print buf=E|",
		"kernel_stack caller=@f,@g size=",
		"user_stack caller=",
	};
	unsigned int cpu = random_below(random, NR_CPUS), pid = random_below(random, 3);
	const char *event = events[random_below(random, TC_ARRAY_SIZE(events))];

	if (random_below(random, 200) == 0)
		generator_run(g, "lost %u", cpu);
	generator_run(g, "%llu %u %u %s%u", (unsigned long long)ts, cpu, pid, event,
		      (unsigned int)random_below(random, 3));
}

/* A digest of each kind's spans. */
static void digest(const struct tc_span_batch *batch, uint64_t *digests)
{
	for (size_t i = 0; i < batch->nr_spans; i++) {
		const struct tc_span *span = &batch->spans[i];
		uint64_t parts[] = {
			digests[span->kind], span->start,
			span->end,	     span->self,
			span->task,	     span->cpu,
			span->depth,	     tc_hash_bytes(span->name, strlen(span->name))
		};

		if (span->start > span->end || span->self > span->duration ||
		    span->duration != span->end - span->start || span->cpu >= NR_CPUS)
			cr_assert_fail("a %s makes no sense", tc_span_kind_name(span->kind));
		digests[span->kind] = tc_hash_bytes(parts, sizeof(parts));
	}
}

static struct tc_span_counts pull(struct tc_trace *trace, uint32_t kinds, uint64_t *digests)
{
	TC_AUTO(tc_spans) *spans = NULL;
	const struct tc_span_batch *batch;

	assert_ok(tc_spans_new(trace, &(struct tc_span_options){ .kinds = kinds }, &spans));
	do {
		assert_ok(tc_spans_next(spans, &batch));
		if (batch)
			digest(batch, digests);
	} while (batch);
	return *tc_spans_counts(spans);
}

static struct tc_span_counts feed_singly(struct tc_trace *trace, uint64_t *digests)
{
	const struct tc_span_options options = { .kinds = EVERY_KIND, .paths = true };
	TC_AUTO(tc_spans) *spans = NULL;
	TC_AUTO(tc_stream) *stream = NULL;
	const struct tc_span_batch *made;

	assert_ok(tc_spans_new(trace, &options, &spans));
	assert_ok(tc_stream_new(trace, &(struct tc_stream_options){ .mark_gaps = true }, &stream));
	for (;;) {
		TC_AUTO(tc_batch) *batch = NULL;

		assert_ok(tc_stream_next(stream, &batch));
		if (!batch)
			break;
		for (size_t i = 0; i < batch->nr_rows; i++) {
			assert_ok(tc_spans_feed(spans, &batch->rows[i], 1, &made));
			digest(made, digests);
		}
	}
	assert_ok(tc_spans_finish(spans, &made));
	digest(made, digests);
	return *tc_spans_counts(spans);
}

/* The exports feed rows and want every kind, while an analysis pulls one: they must agree. */
Test(spans, are_the_same_however_they_are_asked_for)
{
	for (uint64_t seed = 1; seed <= 6; seed++) {
		uint64_t fed[TC_NR_SPAN_KINDS] = { 0 }, pulled[TC_NR_SPAN_KINDS] = { 0 };
		TC_AUTO(generator) *g = generator_new(NULL);
		TC_AUTO(tc_trace) *trace = NULL;
		struct random random = { seed };
		struct tc_span_counts all;

		for (uint64_t ts = 100; ts < 30000; ts += 10)
			add_random_event(g, &random, ts);
		assert_ok(tc_trace_open_path(generator_file(g, TC_FILE_FORMAT_DEFAULT), NULL,
					     &trace));
		all = feed_singly(trace, fed);
		for (int kind = 0; kind < TC_NR_SPAN_KINDS; kind++) {
			struct tc_span_counts one = pull(trace, TC_SPAN_BIT(kind), pulled);

			cr_assert(all.whole[kind] || kind == TC_SPAN_PAIR || kind >= TC_SPAN_LOCK);
			cr_expect(one.whole[kind] == all.whole[kind] && pulled[kind] == fed[kind],
				  "seed %d: %s: %d and %d", (int)seed, tc_span_kind_name(kind),
				  (int)one.whole[kind], (int)all.whole[kind]);
		}
	}
}

/* Every value of every table, but for causes and paths, which need a trace to read again. */
static char *tables_of(struct tc_analysis *analysis)
{
	TC_AUTO_RESULT result = { 0 };
	struct tc_buf text = { 0 };

	assert_ok(tc_analysis_result(analysis, NULL, &result));
	for (const struct tc_table *t = result.tables; t < result.tables + result.nr_tables; t++) {
		TC_AUTO_CURSOR cursor = { .table = t };

		while (!t->detail && !tc_streq(t->name, "causes") && !tc_streq(t->name, "paths") &&
		       tc_table_next(&cursor)) {
			for (size_t i = 0; i < t->nr_columns; i++) {
				struct tc_datum value = cursor.row[i];
				struct tc_blob bytes = { &value.number, sizeof(value.number) };

				if (value.type == TC_DATUM_NAME || value.type == TC_DATUM_TEXT ||
				    value.type == TC_DATUM_BLOB)
					bytes = tc_datum_blob(value);
				tc_buf_hex(&text, tc_hash_bytes(bytes.data, bytes.size));
			}
		}
		assert_ok(TC_TAKE(cursor.err));
	}
	return tc_buf_take(&text);
}

static struct tc_error *feed_and_ask(void *analysis, const struct tc_row *rows, size_t nr_rows)
{
	for (size_t i = 0; i < nr_rows; i += 500) {
		free(tables_of(analysis));
		TC_TRY(tc_analysis_feed(analysis, rows + i, TC_MIN(nr_rows - i, 500)));
	}
	return NULL;
}

Test(analysis, gives_the_same_tables_if_it_was_asked_on_the_way)
{
	static const char *const cases[][3] = {
		{ "summary", "top", "2" },	  { "latency", "kind", "wakeup" },
		{ "latency", "kind", "irq" },	  { "flamegraph", "kind", "stacks" },
		{ "profile", "by_comm", "true" }, { "hist", "all_pids", "true" },
	};
	const struct tc_span_options scope = { 0 };
	TC_AUTO(generator) *g = generator_new(NULL);
	TC_AUTO(tc_trace) *trace = NULL;
	struct random random = { 1 };

	for (uint64_t ts = 100; ts < 30000; ts += 10)
		add_random_event(g, &random, ts);
	assert_ok(tc_trace_open_path(generator_file(g, TC_FILE_FORMAT_DEFAULT), NULL, &trace));
	for (size_t i = 0; i < TC_ARRAY_SIZE(cases); i++) {
		__attribute__((cleanup(
			tc_analysis_settings_free))) struct tc_analysis_settings settings = { 0 };
		TC_AUTO(tc_analysis) *run = NULL;
		TC_AUTO(tc_analysis) *fed = NULL;
		TC_AUTO(tc_stream) *stream = NULL;
		TC_AUTO_FREE char *empty = NULL;
		TC_AUTO_FREE char *expected = NULL;
		TC_AUTO_FREE char *got = NULL;
		const struct tc_analysis_type *type;

		assert_ok(tc_analysis_find(cases[i][0], &type));
		assert_ok(tc_analysis_settings_init(&settings, type));
		assert_ok(tc_analysis_set(&settings, cases[i][1], cases[i][2]));
		assert_fails(tc_analysis_set(&settings, "colour", "red"), TC_EUSAGE,
			     i < 3 ? "top" : cases[i][1]);
		assert_ok(tc_analysis_new(type, trace, &scope, settings.values, &run));
		assert_ok(tc_analysis_new(type, trace, &scope, settings.values, &fed));
		empty = tables_of(fed);
		assert_ok(tc_analysis_run(run));
		assert_ok(tc_stream_new(trace, &fed->stream, &stream));
		assert_ok(tc_stream_drain(stream, feed_and_ask, fed));
		assert_ok(tc_analysis_finish(fed));
		expected = tables_of(run);
		got = tables_of(fed);
		cr_assert_gt(strlen(expected), 2 * strlen(empty));
		cr_assert_str_eq(got, expected);
	}
}
