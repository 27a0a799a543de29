/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The only tree is the engine's. Its paths, once sorted, give the frames as they are read. */
#include "analyze/flame.h"

#include "analyze/describe.h"

struct flame_stack {
	const char *task;
	const struct tc_path *path;
	uint64_t weight;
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
	} weights[TC_NR_SPAN_KINDS];
	/* Of the last result. */
	struct flame_stack **sorted;
	size_t nr_sorted;
	uint64_t total;
};

static const char *const kind_names[] = { "", "calls", "stacks", "off-cpu", NULL };
static const enum tc_span_kind span_kinds[] = { [TC_FLAME_CALLS] = TC_SPAN_CALL,
						[TC_FLAME_STACKS] = TC_SPAN_STACK,
						[TC_FLAME_OFF_CPU] = TC_SPAN_SLEEP };

static struct tc_error *start(struct tc_analysis *analysis, const void *options)
{
	struct tc_flame_options *own = &((struct flame *)analysis)->options;

	*own = *(const struct tc_flame_options *)options;
	if (own->events.count && own->kind != TC_FLAME_ANY && own->kind != TC_FLAME_STACKS)
		return tc_error_new(TC_EUSAGE, "only stack traces can be chosen by their event");
	if (own->events.count)
		own->kind = TC_FLAME_STACKS;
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

static struct tc_error *feed(struct tc_analysis *analysis, const struct tc_span_batch *batch)
{
	static const struct tc_path no_stack = { .name = "[no stack]" };
	struct flame *f = (struct flame *)analysis;

	for (size_t i = 0; i < batch->nr_spans; i++) {
		const struct tc_span *span = &batch->spans[i];
		struct weights *weights = &f->weights[span->kind];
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

static struct tc_error *end(struct tc_analysis *analysis, bool *again TC_UNUSED)
{
	const struct flame *f = (struct flame *)analysis;
	const struct tc_span_counts *counts = tc_spans_counts(analysis->engine);
	enum tc_span_kind kind = span_kinds[kind_of(f)];

	if (!f->options.kind && !counts->call_entries && !counts->events[TC_SPAN_STACK])
		return tc_error_hint(tc_error_lacks_events(analysis->trace, &analysis->spans,
							   "function graphs and no stack traces",
							   tc_span_record_line(TC_SPAN_CALL)),
				     "or: %s", tc_span_record_line(TC_SPAN_STACK));
	if (kind == TC_SPAN_SLEEP &&
	    (counts->whole[kind] ? !f->weights[kind].has_paths : !counts->events[kind]))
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
	f->total = f->nr_sorted = 0;
	f->sorted = calloc(stacks->count + 1, sizeof(*f->sorted));
	TC_TRY_ALLOC(f->sorted);
	tc_map_for_each (entry, stacks) {
		if (((struct flame_stack *)entry->value)->weight)
			f->sorted[f->nr_sorted++] = entry->value;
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
	}
	return NULL;
}

static void put_folded(struct tc_buf *out, const char *task, const struct tc_path *path)
{
	size_t start;

	if (path) {
		put_folded(out, task, path->parent);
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
	put_folded(&text, f->sorted[i]->task, f->sorted[i]->path);
	TC_TRY(tc_buf_error(&text));
	return TC_TABLE_ADD(cursor, tc_datum_name(f->sorted[i]->task),
			    tc_datum_bytes(TC_DATUM_TEXT, text.data, text.len),
			    tc_datum_uint(f->sorted[i]->weight));
}

/* Adds the frames of a stack, down to `path` at `depth`, that the stack before it lacks. */
static struct tc_error *add_frames(const struct flame *f, struct tc_table_cursor *cursor,
				   size_t index, const struct tc_path *path, uint32_t depth)
{
	const struct flame_stack *stack = f->sorted[index];
	uint64_t total = stack->weight;

	if (path && depth - 1 > stack->shared)
		TC_TRY(add_frames(f, cursor, index, path->parent, depth - 1));
	while (++index < f->nr_sorted && f->sorted[index]->shared >= depth)
		total += f->sorted[index]->weight;
	return TC_TABLE_ADD(cursor, tc_datum_uint(depth),
			    tc_datum_name(path ? path->name : stack->task),
			    tc_datum_uint(stack->offset), tc_datum_uint(total),
			    tc_datum_uint(depth == stack->depth ? stack->weight : 0));
}

static struct tc_error *fill_frames(void *owner, struct tc_table_cursor *cursor)
{
	const struct flame *f = owner;
	size_t i;

	tc_table_part(cursor, f->nr_sorted + 1, &i);
	if (i--)
		return add_frames(f, cursor, i, f->sorted[i]->path, f->sorted[i]->depth);
	return TC_TABLE_ADD(cursor, tc_datum_uint(0), tc_datum_name("all"), tc_datum_uint(0),
			    tc_datum_uint(f->total), tc_datum_uint(0));
}

static struct tc_error *fill_total(void *owner, struct tc_table_cursor *cursor)
{
	const struct flame *f = owner;

	return TC_TABLE_ADD(
		cursor, tc_datum_name(kind_names[kind_of(f)]), tc_datum_uint(f->total),
		tc_datum_uint(tc_spans_counts(f->base.engine)->broken[span_kinds[kind_of(f)]]));
}

static const struct tc_column stack_columns[] = { TC_TEXT("task"), TC_TEXT("stack"),
						  TC_UINT("weight", COUNT) };
static const struct tc_column frame_columns[] = { TC_UINT("depth", NONE), TC_TEXT("name"),
						  TC_UINT("offset", COUNT), TC_UINT("total", COUNT),
						  TC_UINT("self", COUNT) };
static const struct tc_column total_columns[] = { TC_TEXT("kind"), TC_UINT("weight", COUNT),
						  TC_UINT("left_out", COUNT) };

static const struct tc_table *const tables[] = {
	&(const struct tc_table){ "stacks", TC_COLUMNS(stack_columns), .fill = fill_stacks },
	&(const struct tc_table){ "frames", TC_COLUMNS(frame_columns), .fill = fill_frames },
	&(const struct tc_table){ "total", TC_COLUMNS(total_columns), .fill = fill_total,
				  .is_record = true },
	NULL,
};

static struct tc_error *result(struct tc_analysis *analysis, struct tc_result *out)
{
	struct flame *f = (struct flame *)analysis;
	const struct weights *weights = &f->weights[span_kinds[kind_of(f)]];
	enum tc_unit unit = kind_of(f) == TC_FLAME_STACKS ? TC_UNIT_COUNT : TC_UNIT_DURATION;

	out->durations_in_ticks = weights->in_ticks;
	TC_TRY(sort(f, &weights->stacks));
	for (size_t i = 0; tables[i]; i++) {
		struct tc_column columns[TC_ARRAY_SIZE(frame_columns)];
		struct tc_table table = *tables[i];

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

static void clear(struct tc_analysis *analysis)
{
	struct flame *f = (struct flame *)analysis;

	for (size_t i = 0; i < TC_ARRAY_SIZE(f->weights); i++)
		tc_map_free(&f->weights[i].stacks, free);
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
	.clear = clear,
};
