/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tree is the engine's or the sample reader's. Its paths, once sorted, give the frames as they
 * are read. */
#include "analyze/flame.h"

#include "analyze/describe.h"
#include "analyze/samples.h"
#include "symbols/sample.h"

struct flame_stack {
	const char *task;
	const struct tc_path *path;
	uint64_t weight, before; /* the latter in the baseline */
	uint64_t offset; /* the weight of all that lies to its left */
	const struct flame_stack *caller; /* the longest other stack that it begins with, or NULL */
	uint32_t depth,
		shared; /* its levels, the task being one; those that the one before has too */
};

struct flame {
	struct tc_analysis base;
	struct tc_flame_options options;
	struct weights {
		struct tc_map stacks;
		bool has_paths, in_ticks;
	} weights[TC_FLAME_CPU_TIME + 1];
	struct tc_sample_reader samples;
	/* Of the last result. A comparison has the stacks of both runs in a tree of its own. */
	struct both_runs {
		struct tc_map stacks;
		struct tc_paths paths;
		struct tc_intern names;
	} both;
	struct flame_stack **sorted;
	size_t nr_sorted;
	uint64_t total, total_before;
};

static const char *const kind_names[] = { "", "calls", "stacks", "off-cpu", "cpu-time", NULL };
static const enum tc_span_kind span_kinds[] = { [TC_FLAME_CALLS] = TC_SPAN_CALL,
						[TC_FLAME_STACKS] = TC_SPAN_STACK,
						[TC_FLAME_OFF_CPU] = TC_SPAN_SLEEP };

/* Samples are read from rows, with no engine. */
static void choose_samples(struct flame *f)
{
	f->options.kind = TC_FLAME_CPU_TIME;
	f->base.spans.kinds = 0;
	tc_samples_only(&f->samples, &f->base.stream);
}

/* If so, no pass need look for calls and stacks. */
static bool has_only_samples(const struct flame *f)
{
	const struct tc_trace *trace = f->base.trace;

	for (const struct tc_source *s = trace->sources; s < trace->sources + trace->nr_sources;
	     s++) {
		if (tc_source_has_data(s) && !tc_streq(s->buffer->name, TC_SAMPLE_INSTANCE))
			return false;
	}
	return f->samples.nr_events;
}

static struct tc_error *start(struct tc_analysis *analysis, const void *options)
{
	struct flame *f = (struct flame *)analysis;
	struct tc_flame_options *own = &f->options;

	*own = *(const struct tc_flame_options *)options;
	if (own->events.count && own->kind != TC_FLAME_ANY && own->kind != TC_FLAME_STACKS)
		return tc_error_new(TC_EUSAGE, "only stack traces can be chosen by their event");
	if (own->events.count)
		own->kind = TC_FLAME_STACKS;
	TC_TRY(tc_sample_reader_init(&f->samples, analysis->trace));
	if (own->kind == TC_FLAME_CPU_TIME || (!own->kind && has_only_samples(f))) {
		choose_samples(f);
		return NULL;
	}
	analysis->spans.kinds = own->kind ? TC_SPAN_BIT(span_kinds[own->kind]) :
					    TC_SPAN_BIT(TC_SPAN_CALL) | TC_SPAN_BIT(TC_SPAN_STACK);
	analysis->spans.paths = true;
	analysis->spans.clip = own->kind == TC_FLAME_OFF_CPU;
	return NULL;
}

/* Finds or adds it. NULL when out of memory. */
static struct flame_stack *stack_of(struct tc_map *stacks, const char *task,
				    const struct tc_path *path)
{
	uint64_t key = tc_path_hash(path, task);
	struct flame_stack *stack;

	/* None is ever removed, so one whose key is taken can use the next. */
	for (; (stack = tc_map_get(stacks, key)); key++) {
		if (stack->path == path && stack->task == task)
			return stack;
	}
	stack = malloc(sizeof(*stack));
	if (!stack || !tc_map_put(stacks, key, stack)) {
		free(stack);
		return NULL;
	}
	for (*stack = (struct flame_stack){ task, path, .depth = 1 }; path; path = path->parent)
		stack->depth++;
	return stack;
}

static struct tc_error *add_sample(struct flame *f, const struct tc_row *row)
{
	const char *task = tc_sample_task(&f->samples, row);
	const struct tc_path *path;
	struct flame_stack *stack;

	TC_TRY(tc_sample_read(&f->samples, row));
	path = tc_sample_path(&f->samples);
	TC_TRY_ALLOC(task && path);
	TC_TRY_ALLOC(stack = stack_of(&f->weights[TC_FLAME_CPU_TIME].stacks, task, path));
	stack->weight += f->samples.period;
	return NULL;
}

static struct tc_error *feed(struct tc_analysis *analysis, const struct tc_span_batch *batch)
{
	static const struct tc_path no_stack = { .name = "[no stack]" };
	struct flame *f = (struct flame *)analysis;

	for (size_t i = 0; !analysis->engine && i < batch->nr_rows; i++) {
		if (tc_row_is_sample(&f->samples, &batch->rows[i]))
			TC_TRY(add_sample(f, &batch->rows[i]));
	}
	for (size_t i = 0; i < batch->nr_spans; i++) {
		const struct tc_span *span = &batch->spans[i];
		struct weights *weights =
			&f->weights[span->kind == TC_SPAN_STACK ? TC_FLAME_STACKS :
				    span->kind == TC_SPAN_CALL	? TC_FLAME_CALLS :
								  TC_FLAME_OFF_CPU];
		struct flame_stack *stack;

		weights->has_paths |= span->path != NULL;
		if (span->kind == TC_SPAN_STACK &&
		    !tc_name_is_wanted(&f->options.events, span->name))
			continue;
		stack = stack_of(&weights->stacks, span->comm, span->path ? span->path : &no_stack);
		TC_TRY_ALLOC(stack);
		stack->weight += span->kind == TC_SPAN_STACK ? 1 :
				 span->kind == TC_SPAN_CALL  ? span->self :
							       span->duration;
		weights->in_ticks = span->flags & TC_SPAN_TICKS;
	}
	return NULL;
}

/* Never TC_FLAME_ANY. */
static enum tc_flame_kind kind_of(const struct flame *f)
{
	if (f->options.kind)
		return f->options.kind;
	return tc_spans_counts(f->base.engine)->call_entries ? TC_FLAME_CALLS : TC_FLAME_STACKS;
}

static struct tc_error *end(struct tc_analysis *analysis, bool *again)
{
	struct flame *f = (struct flame *)analysis;
	const struct tc_span_counts *counts;
	enum tc_span_kind kind;
	bool has_neither;

	if (!analysis->engine)
		return f->samples.nr_events ?
			       NULL :
			       tc_error_lacks_events(analysis->trace,
						     &(struct tc_span_options){ 0 }, "CPU samples",
						     TC_SAMPLES_RECORD_LINE);
	counts = tc_spans_counts(analysis->engine);
	kind = span_kinds[kind_of(f)];
	has_neither = !f->options.kind && !counts->call_entries && !counts->events[TC_SPAN_STACK];
	if (has_neither && f->samples.nr_events) {
		choose_samples(f);
		*again = true;
		return NULL;
	}
	if (has_neither)
		return tc_error_hint(tc_error_lacks_events(analysis->trace, &analysis->spans,
							   "function graphs and no stack traces",
							   tc_span_record_line(TC_SPAN_CALL)),
				     "or: %s, or: " TC_SAMPLES_RECORD_LINE,
				     tc_span_record_line(TC_SPAN_STACK));
	if (kind == TC_SPAN_SLEEP &&
	    (counts->whole[kind] ? !f->weights[TC_FLAME_OFF_CPU].has_paths : !counts->events[kind]))
		return tc_error_lacks_events(analysis->trace, &analysis->spans,
					     "sched_switch events with stack traces",
					     "trace-cmd record -T -e sched_switch");
	if (!counts->events[kind])
		return tc_error_lacks_events(analysis->trace, &analysis->spans,
					     kind == TC_SPAN_CALL ? "function graphs" :
								    "stack traces",
					     tc_span_record_line(kind));
	return NULL;
}

/* Orders them by the outermost names that differ, and counts the levels outside those. */
static int compare(const struct flame_stack *a, const struct flame_stack *b, uint32_t *shared)
{
	const struct tc_path *x = a->path, *y = b->path;
	int sign = strcmp(a->task, b->task);

	*shared = 0;
	if (a->task != b->task)
		return sign ? sign : (uintptr_t)a->task < (uintptr_t)b->task ? -1 : 1;
	*shared = TC_MIN(a->depth, b->depth);
	for (uint32_t depth = a->depth; depth > *shared; depth--)
		x = x->parent;
	for (uint32_t depth = b->depth; depth > *shared; depth--)
		y = y->parent;
	if (x == y)
		return (int)a->depth - (int)b->depth;
	for (--*shared; x->parent != y->parent; --*shared) {
		x = x->parent;
		y = y->parent;
	}
	return strcmp(x->name, y->name);
}

static int by_names(const void *a, const void *b)
{
	uint32_t shared;

	return compare(*(struct flame_stack *const *)a, *(struct flame_stack *const *)b, &shared);
}

static struct tc_error *sort(struct flame *f, const struct tc_map *stacks)
{
	free(f->sorted);
	f->total = f->total_before = f->nr_sorted = 0;
	f->sorted = calloc(stacks->count + 1, sizeof(*f->sorted));
	TC_TRY_ALLOC(f->sorted);
	tc_map_for_each (entry, stacks) {
		struct flame_stack *stack = entry->value;

		if (stack->weight || stack->before)
			f->sorted[f->nr_sorted++] = stack;
	}
	qsort(f->sorted, f->nr_sorted, sizeof(*f->sorted), by_names);
	for (size_t i = 0; i < f->nr_sorted; i++) {
		struct flame_stack *stack = f->sorted[i];
		const struct flame_stack *caller = i ? f->sorted[i - 1] : NULL;

		stack->shared = 0;
		if (caller)
			compare(caller, stack, &stack->shared);
		while (caller && caller->depth > stack->shared)
			caller = caller->caller;
		stack->caller = caller;
		/* A frame's own weight is sorted before its callees, but lies to their right. */
		for (stack->offset = f->total; caller; caller = caller->caller)
			stack->offset -= caller->weight;
		f->total += stack->weight;
		f->total_before += stack->before;
	}
	return NULL;
}

void tc_put_folded(struct tc_buf *out, const char *task, const struct tc_path *path)
{
	size_t start;

	if (path) {
		tc_put_folded(out, task, path->parent);
		tc_buf_putc(out, ';');
	}
	start = out->len;
	tc_buf_puts(out, path ? path->name : task);
	for (size_t i = start; i < out->len; i++) {
		if (out->data[i] == ';')
			out->data[i] = ':';
	}
}

static struct tc_error *fill_stacks(void *owner, struct tc_table_cursor *cursor)
{
	const struct flame *f = owner;
	TC_AUTO_BUF text = { 0 };
	size_t i;

	if (!tc_table_part(cursor, f->nr_sorted, &i))
		return NULL;
	tc_put_folded(&text, f->sorted[i]->task, f->sorted[i]->path);
	TC_TRY(tc_buf_error(&text));
	return TC_TABLE_ADD(cursor, tc_datum_name(f->sorted[i]->task),
			    tc_datum_bytes(TC_DATUM_TEXT, text.data, text.len),
			    tc_datum_uint(f->sorted[i]->weight),
			    tc_datum_uint(f->sorted[i]->before));
}

/* Adds the frames of a stack, down to `path` at `depth`, that the stack before it lacks. */
static struct tc_error *add_frames(const struct flame *f, struct tc_table_cursor *cursor,
				   size_t index, const struct tc_path *path, uint32_t depth)
{
	const struct flame_stack *stack = f->sorted[index];
	uint64_t total = stack->weight, before = stack->before;

	if (path && depth - 1 > stack->shared)
		TC_TRY(add_frames(f, cursor, index, path->parent, depth - 1));
	while (++index < f->nr_sorted && f->sorted[index]->shared >= depth) {
		total += f->sorted[index]->weight;
		before += f->sorted[index]->before;
	}
	return TC_TABLE_ADD(cursor, tc_datum_uint(depth),
			    tc_datum_name(path ? path->name : stack->task),
			    tc_datum_uint(stack->offset), tc_datum_uint(total),
			    tc_datum_uint(depth == stack->depth ? stack->weight : 0),
			    tc_datum_uint(before));
}

static struct tc_error *fill_frames(void *owner, struct tc_table_cursor *cursor)
{
	const struct flame *f = owner;
	size_t i;

	tc_table_part(cursor, f->nr_sorted + 1, &i);
	if (i--)
		return add_frames(f, cursor, i, f->sorted[i]->path, f->sorted[i]->depth);
	return TC_TABLE_ADD(cursor, tc_datum_uint(0), tc_datum_name("all"), tc_datum_uint(0),
			    tc_datum_uint(f->total), tc_datum_uint(0),
			    tc_datum_uint(f->total_before));
}

static struct tc_error *fill_total(void *owner, struct tc_table_cursor *cursor)
{
	const struct flame *f = owner;

	return TC_TABLE_ADD(
		cursor, tc_datum_name(kind_names[kind_of(f)]), tc_datum_uint(f->total),
		tc_datum_uint(
			f->base.engine ?
				tc_spans_counts(f->base.engine)->broken[span_kinds[kind_of(f)]] :
				0),
		tc_datum_uint(tc_trace_has_return_probes(f->base.trace)),
		tc_datum_uint(f->total_before));
}

/* The last column of each table, which only a comparison has. */
#define BASELINE TC_UINT("baseline", COUNT)
#define OWN_COLUMNS(array) .columns = (array), .nr_columns = TC_ARRAY_SIZE(array) - 1

static const struct tc_column stack_columns[] = { TC_TEXT("task"), TC_TEXT("stack"),
						  TC_UINT("weight", COUNT), BASELINE };
static const struct tc_column frame_columns[] = { TC_UINT("depth", NONE),   TC_TEXT("name"),
						  TC_UINT("offset", COUNT), TC_UINT("total", COUNT),
						  TC_UINT("self", COUNT),   BASELINE };
static const struct tc_column total_columns[] = { TC_TEXT("kind"), TC_UINT("weight", COUNT),
						  TC_UINT("left_out", COUNT),
						  TC_DETAIL("has_probes", UINT), BASELINE };

static const struct tc_table *const tables[] = {
	&(const struct tc_table){ "stacks", OWN_COLUMNS(stack_columns), .fill = fill_stacks },
	&(const struct tc_table){ "frames", OWN_COLUMNS(frame_columns), .fill = fill_frames },
	&(const struct tc_table){ "total", OWN_COLUMNS(total_columns), .fill = fill_total,
				  .is_record = true },
	NULL,
};

static struct tc_error *add_tables(struct flame *f, bool compared, struct tc_result *out)
{
	const struct weights *weights = &f->weights[kind_of(f)];
	enum tc_unit unit = kind_of(f) == TC_FLAME_STACKS ? TC_UNIT_COUNT : TC_UNIT_DURATION;

	out->durations_in_ticks = weights->in_ticks;
	TC_TRY(sort(f, compared ? &f->both.stacks : &weights->stacks));
	for (size_t i = 0; tables[i]; i++) {
		struct tc_column columns[TC_ARRAY_SIZE(frame_columns)];
		struct tc_table table = *tables[i];

		table.nr_columns += compared;
		/* Weights are counts or times. */
		for (size_t k = 0; k < table.nr_columns; k++) {
			columns[k] = table.columns[k];
			if (columns[k].unit && !tc_streq(columns[k].name, "left_out"))
				columns[k].unit = unit;
		}
		table.columns = columns;
		TC_TRY(tc_result_add(out, &table, f, 0));
	}
	return NULL;
}

static struct tc_error *result(struct tc_analysis *analysis, struct tc_result *out)
{
	return add_tables((struct flame *)analysis, false, out);
}

/* NULL when out of memory. */
static struct tc_path *copy_path(struct both_runs *both, const struct tc_path *path)
{
	struct tc_path *parent = path->parent ? copy_path(both, path->parent) : NULL;
	const char *name = tc_intern(&both->names, path->name, strlen(path->name));

	return name && (parent || !path->parent) ? tc_paths_child(&both->paths, parent, name) :
						   NULL;
}

static struct tc_error *add_run(struct both_runs *both, const struct flame *run, bool is_baseline)
{
	tc_map_for_each (entry, &run->weights[kind_of(run)].stacks) {
		const struct flame_stack *from = entry->value;
		const char *task = tc_intern(&both->names, from->task, strlen(from->task));
		const struct tc_path *path = copy_path(both, from->path);
		struct flame_stack *to = task && path ? stack_of(&both->stacks, task, path) : NULL;

		TC_TRY_ALLOC(to);
		*(is_baseline ? &to->before : &to->weight) += from->weight;
	}
	return NULL;
}

static void forget_runs(struct both_runs *both)
{
	tc_map_free(&both->stacks, free);
	tc_paths_free(&both->paths);
	tc_intern_free(&both->names);
}

static struct tc_error *compare_runs(struct tc_analysis *analysis, struct tc_analysis *baseline,
				     struct tc_result *out)
{
	struct flame *f = (struct flame *)analysis;
	const struct flame *old = (struct flame *)baseline;
	enum tc_flame_kind kind = kind_of(f);

	if (kind != kind_of(old))
		return tc_error_new(TC_EUSAGE, "%s gives a graph of %s, but its baseline one of %s",
				    tc_file_name(analysis->trace->files[0]), kind_names[kind],
				    kind_names[kind_of(old)]);
	if (kind != TC_FLAME_STACKS && old->weights[kind].stacks.count &&
	    f->weights[kind].stacks.count &&
	    f->weights[kind].in_ticks != old->weights[kind].in_ticks)
		return tc_error_new(TC_EUSAGE, "one trace is timed in ticks, and the other is not");
	forget_runs(&f->both);
	TC_TRY(add_run(&f->both, f, false));
	TC_TRY(add_run(&f->both, old, true));
	return add_tables(f, true, out);
}

static void clear(struct tc_analysis *analysis)
{
	struct flame *f = (struct flame *)analysis;

	for (size_t i = 0; i < TC_ARRAY_SIZE(f->weights); i++)
		tc_map_free(&f->weights[i].stacks, free);
	forget_runs(&f->both);
	tc_sample_reader_free(&f->samples);
	free(f->sorted);
}

static const struct tc_analysis_option options[] = {
	{ "kind", TC_SETTING_CHOICE, offsetof(struct tc_flame_options, kind), kind_names },
	{ "event", TC_SETTING_LIST, offsetof(struct tc_flame_options, events), NULL },
	{ 0 },
};

const struct tc_analysis_type tc_flame_analysis = {
	.name = "flamegraph",
	.size = sizeof(struct flame),
	.options = options,
	.defaults = &(const struct tc_flame_options){ 0 },
	.options_size = sizeof(struct tc_flame_options),
	.tables = tables,
	.start = start,
	.feed = feed,
	.end = end,
	.result = result,
	.compare = compare_runs,
	.clear = clear,
};
