/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/why.h"

#include "analyze/critical-path.h"
#include "analyze/describe.h"
#include "analyze/latency.h"
#include "base/units.h"
#include "stream/trigger.h"

#define STEPS_IN_PART 256U
/* How much of a task's time before an event that triggered a flight recorder is explained. */
#define LEAD_TIME (100 * TC_NSEC_PER_MSEC)
#define RECORD_LINE "trace-cmd record --preset why"

struct why {
	struct tc_analysis base;
	struct tc_why_options options;
	struct tc_selection selection; /* its arrays are borrowed */
	int32_t task;
	struct tc_buf kind; /* of the worst case that is named */
	int64_t rank;

	struct tc_delay delay;
	const char *chosen;
	struct tc_path_finder finder;
	struct tc_records path, outline;
	struct tc_path_step *causes;
	size_t nr_causes, nr_segments;
	uint64_t unknown;
	const char *comm;
};

static struct tc_error *nothing_to_explain(const struct why *why, const char *what)
{
	return tc_error_new(TC_EFAILED, "%s has no %s", tc_file_name(why->base.trace->files[0]),
			    what);
}

static struct tc_error *lacks_switches(const struct why *why)
{
	struct tc_span_options whole = { .only_source = why->base.spans.only_source };

	return tc_error_lacks_events(why->base.trace, &whole, "sched_switch events", RECORD_LINE);
}

static struct tc_error *choose_worst_case(struct why *why)
{
	const struct tc_latency_options options = { tc_buf_str(&why->kind), .top = 1,
						    .worst = why->rank };
	TC_AUTO(tc_analysis) *analysis = NULL;
	const struct tc_latency *latency;
	const struct tc_span *span;

	TC_TRY(tc_analysis_new(&tc_latency_analysis, why->base.trace, &why->base.spans, &options,
			       &analysis));
	TC_TRY(tc_analysis_run(analysis));
	latency = (const struct tc_latency *)analysis;
	if (latency->nr_worst < options.worst)
		return tc_error_hint(nothing_to_explain(why, "such worst case"),
				     "latency %s finds %zu", options.kind, latency->nr_worst);
	span = &latency->worst[why->rank - 1];
	if (span->pid <= 0)
		return tc_error_new(TC_EFAILED, "that worst case is of an idle CPU, not of a task");
	why->delay = (struct tc_delay){ span->start, span->end, span->pid };
	why->chosen = "worst case";
	return NULL;
}

/* Any other sleep may be that of a task with nothing to do, as may a wait for a plain futex. */
static bool is_stall(const struct tc_span *span)
{
	if (span->kind == TC_SPAN_LOCK)
		return !tc_streq(span->lock.type, "futex");
	return span->kind != TC_SPAN_SLEEP ||
	       (span->sched.state[0] == 'D' && !strchr(span->sched.state, 'N'));
}

/* With `named` tasks, every wait counts; a run does only to show that a task is there. */
static struct tc_error *choose_longest(struct why *why, bool named, bool ranged)
{
	struct tc_span_options options = why->base.spans;
	TC_AUTO(tc_spans) *engine = NULL;
	const struct tc_span_batch *batch;
	uint64_t longest = 0;

	options.kinds = TC_SPAN_BIT(TC_SPAN_WAKEUP) | TC_SPAN_BIT(TC_SPAN_PREEMPT) |
			TC_SPAN_BIT(TC_SPAN_SLEEP) | TC_SPAN_BIT(TC_SPAN_LOCK) |
			(named && ranged ? TC_SPAN_BIT(TC_SPAN_RUN) : 0);
	options.clip = ranged;
	TC_TRY(tc_spans_new(why->base.trace, &options, &engine));
	do {
		TC_TRY(tc_spans_next(engine, &batch));
		for (size_t i = 0; batch && i < batch->nr_spans; i++) {
			const struct tc_span *span = &batch->spans[i];
			uint64_t time = span->kind == TC_SPAN_RUN ? 1 : span->end - span->start;

			if (time > longest && span->pid > 0 && (named || is_stall(span))) {
				longest = time;
				why->delay = (struct tc_delay){ span->start, span->end, span->pid };
			}
		}
	} while (batch);
	why->chosen = named ? "longest wait" : "worst stall";
	if (!tc_spans_counts(engine)->events[TC_SPAN_RUN])
		return lacks_switches(why);
	if (longest)
		return NULL;
	if (named)
		return nothing_to_explain(why, "wait of such a task");
	return tc_error_hint(nothing_to_explain(why, "wait for a CPU, a lock or a disk"),
			     "--pid or --comm explains a task's longest sleep");
}

/* The selection's time range, within the trace. */
static struct tc_error *choose_range(struct why *why)
{
	struct tc_span_options options = why->base.spans;
	TC_AUTO(tc_spans) *engine = NULL;
	uint64_t first, last, from, to;

	TC_TRY(tc_spans_new(why->base.trace, &options, &engine));
	tc_spans_window(engine, &from, &to);
	TC_TRY(tc_trace_time_range(why->base.trace, &first, &last));
	why->delay.start = TC_MAX(from, first);
	why->delay.end = TC_MIN(to, last);
	why->chosen = "time range";
	return why->delay.start < why->delay.end ? NULL :
						   nothing_to_explain(why, "time in that range");
}

/* It chooses nothing unless a flight recorder has marked a task. */
static struct tc_error *choose_trigger(struct why *why)
{
	struct tc_trigger trigger;
	uint64_t first;

	TC_TRY(tc_trigger_find(why->base.trace, &trigger));
	if (trigger.task <= 0)
		return NULL;
	TC_TRY(tc_trace_time_range(why->base.trace, &first, NULL));
	if (trigger.ts <= first)
		return NULL;
	why->delay = (struct tc_delay){ trigger.ts - TC_MIN(trigger.duration ?: LEAD_TIME,
							    trigger.ts - first),
					trigger.ts, trigger.task };
	why->chosen = trigger.duration ? "trigger" : "time before the trigger";
	return NULL;
}

static struct tc_error *choose_delay(struct why *why)
{
	const struct tc_selection *s = &why->selection;
	bool named = tc_selection_nr_tasks(s), ranged = s->from.set || s->to.set;

	if (why->rank)
		return choose_worst_case(why);
	if (!named && !ranged && !s->nr_cpus && !why->base.spans.only_source)
		TC_TRY(choose_trigger(why));
	if (why->chosen)
		return NULL;
	if (s->nr_pids == 1 && !s->pids[0])
		return tc_error_new(TC_EUSAGE, "pid 0 is the idle CPUs, which wait for nothing");
	if (ranged && s->nr_pids == 1 && tc_selection_nr_tasks(s) == 1 && !s->nr_cpus)
		why->delay.pid = s->pids[0];
	else
		TC_TRY(choose_longest(why, named, ranged));
	return named && ranged ? choose_range(why) : NULL;
}

/* A cause is an activity, on whatever CPU and at whatever depth. */
static struct tc_error *charge(struct why *why, struct tc_map *places, struct tc_path_step step)
{
	struct tc_activity activity = step.activity;
	struct tc_path_step *cause;
	uintptr_t place;
	uint64_t key;

	activity.depth = 0;
	activity.cpu = activity.host_cpu = -1;
	if (activity.state == TC_STEP_RUNNABLE) {
		activity.stack = step.activity.stack = NULL;
		activity.letters = step.activity.letters = NULL;
		activity.lock = step.activity.lock = activity.lock_type = NULL;
	}
	key = tc_hash_bytes(&activity, sizeof(activity));
	place = (uintptr_t)tc_map_get(places, key);
	if (!place) {
		TC_TRY_ALLOC(cause = TC_PUSH(why->causes, why->nr_causes));
		*cause = step;
		TC_TRY_ALLOC(tc_map_put(places, key, (void *)why->nr_causes));
		return NULL;
	}
	cause = &why->causes[place - 1];
	cause->start = step.start;
	cause->time += step.time;
	cause->count++;
	cause->activity.depth = TC_MIN(cause->activity.depth, step.activity.depth);
	if (cause->activity.cpu != step.activity.cpu)
		cause->activity.cpu = -1;
	if (cause->activity.host_cpu != step.activity.host_cpu)
		cause->activity.host_cpu = -1;
	return NULL;
}

static int longest_first(const void *a, const void *b)
{
	const struct tc_path_step *one = a, *other = b;

	if (one->time != other->time)
		return one->time > other->time ? -1 : 1;
	return one->start < other->start ? -1 : 1;
}

static struct tc_error *rank_causes(struct why *why)
{
	struct tc_map places = { 0 };
	struct tc_error *err = NULL;
	struct tc_path_step step;

	for (size_t i = 0; i < why->path.count && !err; i++) {
		if ((err = tc_records_get(&why->path, i, &step)))
			break;
		if (!step.activity.depth && (!why->comm || tc_streq(why->comm, "<...>")))
			why->comm = step.activity.comm;
		if (step.kind != TC_STEP_SEGMENT)
			continue;
		why->nr_segments++;
		why->unknown += step.activity.state == TC_STEP_UNKNOWN ? step.time : 0;
		err = charge(why, &places, step);
	}
	tc_map_free(&places, NULL);
	if (why->nr_causes)
		qsort(why->causes, why->nr_causes, sizeof(*why->causes), longest_first);
	return err;
}

static struct tc_error *why_run(struct tc_analysis *analysis)
{
	struct why *why = (struct why *)analysis;

	TC_TRY(choose_delay(why));
	TC_TRY(tc_path_finder_init(&why->finder, analysis, &why->delay, 1));
	if (!tc_history_has_switches(why->finder.history))
		return lacks_switches(why);
	TC_TRY(tc_critical_path(&why->finder, &why->delay, &why->path));
	return rank_causes(why);
}

static struct tc_error *why_feed(struct tc_analysis *analysis TC_UNUSED,
				 const struct tc_span_batch *batch TC_UNUSED)
{
	return tc_error_new(TC_EUSAGE, "why goes back in time, so it needs a file");
}

static uint64_t length_of(const struct why *why)
{
	return why->delay.end - why->delay.start;
}

static struct tc_error *fill_kind(struct why *why, struct tc_table_cursor *cursor,
				  enum tc_step_kind kind)
{
	size_t count = why->path.count, part;
	struct tc_path_step step;

	if (!tc_table_part(cursor, (count + STEPS_IN_PART - 1) / STEPS_IN_PART, &part))
		return NULL;
	for (size_t i = part * STEPS_IN_PART; i < TC_MIN(count, (part + 1) * STEPS_IN_PART); i++) {
		TC_TRY(tc_records_get(&why->path, count - 1 - i, &step));
		if (step.kind == kind)
			TC_TRY(tc_step_add_row(cursor, 0, &step, length_of(why)));
	}
	return NULL;
}

static struct tc_error *fill_segments(void *owner, struct tc_table_cursor *cursor)
{
	return fill_kind(owner, cursor, TC_STEP_SEGMENT);
}

static struct tc_error *fill_waits(void *owner, struct tc_table_cursor *cursor)
{
	return fill_kind(owner, cursor, TC_STEP_WAIT);
}

static struct tc_error *fill_causes(void *owner, struct tc_table_cursor *cursor)
{
	const struct why *why = owner;
	size_t i;

	if (!tc_table_part(cursor, TC_MIN(why->options.top ?: SIZE_MAX, why->nr_causes), &i))
		return NULL;
	return tc_step_add_row(cursor, i + 1, &why->causes[i], length_of(why));
}

static struct tc_error *fill_outline(void *owner, struct tc_table_cursor *cursor)
{
	struct why *why = owner;
	struct tc_path_step step;
	size_t i;

	if (!why->outline.count)
		TC_TRY(tc_critical_path_outline(&why->path, why->options.top, &why->outline));
	if (!tc_table_part(cursor, why->outline.count, &i))
		return NULL;
	TC_TRY(tc_records_get(&why->outline, i, &step));
	return tc_step_add_row(cursor, 0, &step, length_of(why));
}

static const struct tc_column delay_columns[] = {
	TC_TEXT("comm"),
	TC_INT("pid"),
	TC_UINT("start", TIME),
	TC_UINT("end", TIME),
	TC_UINT("duration", DURATION),
	TC_UINT("unknown", DURATION),
	TC_UINT("segments", COUNT),
	TC_UINT("causes", COUNT),
	TC_TEXT("chosen"),
};

static struct tc_error *fill_delay(void *owner, struct tc_table_cursor *cursor)
{
	const struct why *why = owner;

	return TC_TABLE_ADD(cursor, tc_datum_name(why->comm ?: "<...>"),
			    tc_datum_int(why->delay.pid), tc_datum_uint(why->delay.start),
			    tc_datum_uint(why->delay.end), tc_datum_uint(length_of(why)),
			    tc_datum_uint(why->unknown), tc_datum_uint(why->nr_segments),
			    tc_datum_uint(why->nr_causes), tc_datum_name(why->chosen));
}

static const struct tc_table tables[] = {
	{ "delay", TC_COLUMNS(delay_columns), fill_delay, .is_record = true },
	{ "segments", tc_step_columns + 1, TC_NR_STEP_COLUMNS, .fill = fill_segments },
	{ "waits", tc_step_columns + 1, TC_NR_STEP_COLUMNS, .fill = fill_waits },
	{ "causes", TC_COLUMNS(tc_step_columns), fill_causes },
	{ "outline", tc_step_columns + 1, TC_NR_STEP_COLUMNS, .fill = fill_outline,
	  .detail = true },
};

static struct tc_error *why_result(struct tc_analysis *analysis, struct tc_result *out)
{
	for (size_t i = 0; i < TC_ARRAY_SIZE(tables); i++)
		TC_TRY(tc_result_add(out, &tables[i], analysis, 0));
	return NULL;
}

static struct tc_error *parse_worst(struct why *why, const char *text)
{
	size_t length = strcspn(text, ":");
	const struct tc_latency_kind *kind;

	tc_buf_add(&why->kind, text, length);
	TC_TRY(tc_latency_kind_find(tc_buf_str(&why->kind), &kind));
	if (!tc_latency_delays_a_task(kind))
		return tc_error_hint(tc_error_new(TC_EUSAGE, "a case of %s is not a task's delay",
						  kind->name),
				     "trace-cmd latency %s shows what is known of it", kind->name);
	why->rank = 1;
	return text[length] ? tc_parse_int(text + length + 1, 1, TC_LATENCY_MAX_WORST, &why->rank) :
			      NULL;
}

static struct tc_error *why_start(struct tc_analysis *analysis, const void *given)
{
	struct why *why = (struct why *)analysis;
	const struct tc_why_options *options = given;
	int64_t pid;

	why->options = *options;
	why->path.size = why->outline.size = sizeof(struct tc_path_step);
	if (analysis->spans.selection)
		why->selection = *analysis->spans.selection;
	analysis->spans.selection = &why->selection;
	if (options->task) {
		TC_TRY(tc_parse_int(options->task, 1, INT32_MAX, &pid));
		why->task = (int32_t)pid;
		why->selection.pids = &why->task;
		why->selection.nr_pids = 1;
		why->selection.sightings = NULL;
	}
	if (options->from)
		TC_TRY(tc_time_bound_parse(options->from, &why->selection.from));
	if (options->to)
		TC_TRY(tc_time_bound_parse(options->to, &why->selection.to));
	return options->worst ? parse_worst(why, options->worst) : NULL;
}

static void why_clear(struct tc_analysis *analysis)
{
	struct why *why = (struct why *)analysis;

	tc_path_finder_free(&why->finder);
	tc_records_free(&why->path);
	tc_records_free(&why->outline);
	tc_buf_free(&why->kind);
	free(why->causes);
}

#define AT(member) offsetof(struct tc_why_options, member)

static const struct tc_analysis_option named_options[] = {
	{ "worst", TC_SETTING_TEXT, AT(worst), NULL }, { "task", TC_SETTING_TEXT, AT(task), NULL },
	{ "from", TC_SETTING_TEXT, AT(from), NULL },   { "to", TC_SETTING_TEXT, AT(to), NULL },
	{ "top", TC_SETTING_COUNT, AT(top), NULL },    { 0 },
};

const struct tc_analysis_type tc_why_analysis = {
	.name = "why",
	.size = sizeof(struct why),
	.options = named_options,
	.defaults = &(const struct tc_why_options){ 0 },
	.options_size = sizeof(struct tc_why_options),
	.tables = (const struct tc_table *const[]){ &tables[1], &tables[2], &tables[3], &tables[0],
						    NULL },
	.uses_host = true,
	.start = why_start,
	.run = why_run,
	.feed = why_feed,
	.result = why_result,
	.clear = why_clear,
};
