/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tally's levels are the task, the event or function, and then its callers outwards. */
#include "analyze/legacy/hist.h"

#include "analyze/legacy/tally.h"

/* Of a chain that is pieced together from traced functions, the innermost that are kept. */
#define MAX_CALLERS 1024U

enum hist_role { ROLE_EVENT, ROLE_FUNCTION, ROLE_ENTRY, ROLE_EXIT, ROLE_STACK };

struct kind {
	enum hist_role role;
	const struct tc_field *fields[2];
	struct name *name;
};

/* A function or an event. Its address is its key in the tally. */
struct name {
	const char *text;
	bool is_event;
};

struct open_call {
	struct name *name;
	int64_t depth; /* in a function graph */
};

/* The calls that a task is believed to be in, the outermost first. */
struct calls {
	int32_t pid;
	struct open_call *frames;
	size_t count, capacity;
	bool uncounted; /* the innermost came from the function tracer, and may yet call on */
};

/* An event or a traced function, while it may be that a stack follows it. */
struct held_event {
	struct name *event;
	struct calls *calls;
	struct tc_event_stack stack;
};

struct hist {
	struct tc_analysis base;
	bool all_pids, failed;
	struct tc_tally tally;
	struct tc_intern texts;
	struct tc_map kinds, names, functions, tasks;
	struct held_event (*pending)[TC_NR_CONTEXTS]; /* by lane */
	uint64_t total;
	struct tc_buf text;
	struct tc_tally_node **tops; /* of the last result */
	size_t nr_tops;
};

/* Running out of memory sticks, so that the steps need no checks of their own. */
static void *remember(struct hist *h, struct tc_map *map, uint64_t key, size_t size)
{
	void *value = tc_map_get(map, key);

	if (value)
		return value;
	value = calloc(1, size);
	if (value && tc_map_put(map, key, value))
		return value;
	free(value);
	h->failed = true;
	return NULL;
}

static struct name *get_name(struct hist *h, const char *text, size_t length, bool is_event)
{
	const char *own = tc_intern(&h->texts, text, length);
	struct name *name = own ? remember(h, &h->names, (uintptr_t)own + is_event, sizeof(*name)) :
				  NULL;

	if (name)
		*name = (struct name){ own, is_event };
	h->failed |= !name;
	return name;
}

static struct name *name_frame(struct hist *h, const struct tc_frame_scope *scope,
			       struct tc_frame frame)
{
	struct name *name = frame.user ? NULL : tc_map_get(&h->functions, frame.address);

	if (name)
		return name;
	h->text.len = 0;
	tc_frame_put_name(scope, frame, &h->text);
	name = get_name(h, tc_buf_str(&h->text), h->text.failed ? 0 : h->text.len, false);
	h->failed |= h->text.failed ||
		     (name && !frame.user && !tc_map_put(&h->functions, frame.address, name));
	return name;
}

static inline struct name *function_at(struct hist *h, const struct tc_row *row, uint64_t address)
{
	struct tc_frame_scope scope = tc_row_scope(h->base.trace, row);

	return tc_map_get(&h->functions, address) ?:
		       name_frame(h, &scope, (struct tc_frame){ .address = address });
}

static struct tc_tally_node *count_under(struct hist *h, struct tc_tally_node *node,
					 struct name *name)
{
	node = name ? tc_tally_child(&h->tally, node, (uintptr_t)name) : NULL;
	if (node) {
		node->data = name;
		node->figures.count++;
	}
	h->failed |= !node;
	return node;
}

static struct tc_tally_node *task_node(struct hist *h, const struct calls *calls)
{
	h->total++;
	return tc_tally_child(&h->tally, &h->tally.root, h->all_pids ? 0 : (uint32_t)calls->pid);
}

/* Counts the task's calls, under `event` if there is one, and returns the outermost. */
static struct tc_tally_node *count_calls(struct hist *h, const struct calls *calls,
					 struct name *event)
{
	struct tc_tally_node *node = task_node(h, calls);

	if (event)
		node = count_under(h, node, event);
	for (size_t i = calls->count; i; i--)
		node = count_under(h, node, calls->frames[i - 1].name);
	return node;
}

static void push(struct hist *h, struct calls *calls, struct name *name, int64_t depth)
{
	if (calls->count == MAX_CALLERS)
		memmove(calls->frames, calls->frames + 1, --calls->count * sizeof(*calls->frames));
	if (calls->count == calls->capacity) {
		size_t capacity = TC_MAX(calls->capacity * 2, 16);
		struct open_call *frames = reallocarray(calls->frames, capacity, sizeof(*frames));

		h->failed |= !frames;
		if (!frames)
			return;
		calls->frames = frames;
		calls->capacity = capacity;
	}
	calls->frames[calls->count++] = (struct open_call){ name, depth };
}

/* The function tracer gives only the caller, so a chain is counted when it is seen to end. */
static void on_function(struct hist *h, struct calls *calls, struct name *name, struct name *caller)
{
	if (calls->uncounted && calls->frames[calls->count - 1].name != caller)
		count_calls(h, calls, NULL);
	while (calls->count && calls->frames[calls->count - 1].name != caller)
		calls->count--;
	if (!calls->count)
		push(h, calls, caller, 0);
	push(h, calls, name, 0);
	calls->uncounted = calls->count;
}

static void on_graph(struct hist *h, struct calls *calls, struct name *entered, int64_t depth)
{
	while (calls->count && calls->frames[calls->count - 1].depth >= depth)
		calls->count--;
	calls->uncounted = false;
	if (entered) {
		push(h, calls, entered, depth);
		count_calls(h, calls, NULL);
	}
}

/* Returns the outermost of the kernel's frames. */
static struct tc_tally_node *count_kernel_stack(struct hist *h, const struct held_event *pending)
{
	const struct tc_event_stack *stack = &pending->stack;
	struct tc_tally_node *node = count_under(h, task_node(h, pending->calls), pending->event);
	size_t first = 0;

	/* A function's stack has the function itself, after the tracer's own frames. */
	for (size_t i = 0; i < stack->nr_kernel && !first && !pending->event->is_event; i++) {
		if (name_frame(h, &stack->scope, tc_event_stack_frame(stack, i)) == pending->event)
			first = i + 1;
	}
	for (size_t i = first; i < stack->nr_kernel; i++)
		node = count_under(h, node,
				   name_frame(h, &stack->scope, tc_event_stack_frame(stack, i)));
	return node;
}

static const struct kind *kind_of(struct hist *h, const struct tc_event *event)
{
	static const char *const special[][3] = {
		[ROLE_FUNCTION] = { "function", "ip", "parent_ip" },
		[ROLE_ENTRY] = { "funcgraph_entry", "func", "depth" },
		[ROLE_EXIT] = { "funcgraph_exit", "func", "depth" },
	};
	struct kind *kind = remember(h, &h->kinds, event->id, sizeof(*kind));

	if (!kind || kind->name)
		return kind;
	kind->name = get_name(h, event->name, strlen(event->name), true);
	if (tc_event_is_stack(event))
		kind->role = ROLE_STACK;
	for (enum hist_role role = ROLE_FUNCTION; role < ROLE_STACK; role++) {
		if (tc_streq(event->system, "ftrace") && tc_streq(event->name, special[role][0])) {
			kind->role = role;
			kind->fields[0] = tc_event_field(event, special[role][1]);
			kind->fields[1] = tc_event_field(event, special[role][2]);
		}
	}
	return kind;
}

static void flush(struct hist *h, struct held_event *pending)
{
	struct tc_event_stack *stack = &pending->stack;
	struct tc_tally_node *node = NULL;

	if (!pending->event)
		return;
	h->failed |= stack->frames.failed;
	if (stack->has_kernel)
		node = count_kernel_stack(h, pending);
	else if (pending->event->is_event)
		node = count_calls(h, pending->calls, pending->event);
	for (size_t i = stack->nr_kernel; node && i < tc_event_stack_count(stack); i++)
		node = count_under(h, node,
				   name_frame(h, &stack->scope, tc_event_stack_frame(stack, i)));
	tc_event_stack_clear(stack);
	pending->event = NULL;
}

static void add_row(struct hist *h, const struct tc_row *row)
{
	uint32_t lane = h->base.trace->sources[row->source].first_lane + row->cpu;
	unsigned int context = tc_context_of(row->data[2]);
	struct held_event *pending = &h->pending[lane][context];
	const struct kind *kind = kind_of(h, row->event);
	/* Each CPU has an idle task of its own. */
	struct calls *calls = remember(
		h, &h->tasks, row->pid ? (uint32_t)row->pid : ~(uint64_t)lane, sizeof(*calls));
	uint64_t first, second;

	if (h->failed)
		return;
	calls->pid = row->pid;
	if (kind->role == ROLE_STACK) {
		if (!pending->event)
			return;
		if (!row->event->stack.user && !pending->event->is_event &&
		    !pending->stack.has_kernel)
			pending->calls->uncounted = false;
		tc_event_stack_add(&pending->stack, tc_row_scope(h->base.trace, row), row->event,
				   row->data, row->size);
		return;
	}
	/* Only an interrupt can come between an event and its stack. */
	for (unsigned int i = kind->role == ROLE_EVENT ? context : 0; i < TC_NR_CONTEXTS; i++)
		flush(h, &h->pending[lane][i]);
	pending->calls = calls;
	first = tc_field_number(kind->fields[0], row->data, row->size);
	second = tc_field_number(kind->fields[1], row->data, row->size);
	if (kind->role == ROLE_EVENT) {
		pending->event = kind->name;
	} else if (kind->role == ROLE_FUNCTION) {
		pending->event = function_at(h, row, first);
		on_function(h, calls, pending->event, function_at(h, row, second));
	} else {
		on_graph(h, calls, kind->role == ROLE_ENTRY ? function_at(h, row, first) : NULL,
			 (int64_t)second);
	}
}

static struct tc_error *finish(struct tc_analysis *analysis)
{
	struct hist *h = (struct hist *)analysis;

	for (uint32_t lane = 0; lane < h->base.trace->nr_lanes; lane++) {
		for (unsigned int i = 0; i < TC_NR_CONTEXTS; i++)
			flush(h, &h->pending[lane][i]);
	}
	tc_map_for_each (entry, &h->tasks) {
		if (((struct calls *)entry->value)->uncounted)
			count_calls(h, entry->value, NULL);
		((struct calls *)entry->value)->uncounted = false;
	}
	return h->failed ? tc_error_nomem() : NULL;
}

static int commonest(const struct tc_tally_node *a, const struct tc_tally_node *b)
{
	const struct name *x = a->data, *y = b->data;
	int sign = tc_tally_heaviest(a, b);

	if (!sign && a->parent != b->parent)
		sign = a->parent->key < b->parent->key ? -1 : 1;
	if (!sign)
		sign = strcmp(x->text, y->text);
	return sign ? sign : x->is_event - y->is_event;
}

static int commonest_top(const void *a, const void *b)
{
	return commonest(*(struct tc_tally_node *const *)a, *(struct tc_tally_node *const *)b);
}

/* The rows of one task's event or function. */
struct part {
	struct tc_table_cursor *cursor;
	struct tc_datum pid, comm;
	uint64_t total;
};

static struct tc_error *add_call(void *context, const struct tc_tally_node *node, uint64_t depth)
{
	const struct part *part = context;
	const struct name *name = node->data;

	return TC_TABLE_ADD(part->cursor, tc_datum_uint(depth), tc_datum_name(name->text),
			    tc_datum_uint(node->figures.count),
			    tc_datum_percent(node->figures.count, part->total),
			    tc_datum_uint(name->is_event), part->pid, part->comm);
}

static struct tc_error *fill_calls(void *owner, struct tc_table_cursor *cursor)
{
	const struct hist *h = owner;
	struct part part = { cursor, .total = h->total };
	size_t i;

	if (!tc_table_part(cursor, h->nr_tops, &i))
		return NULL;
	if (!h->all_pids) {
		int32_t pid = (int32_t)h->tops[i]->parent->key;
		const char *comm = h->base.rows ? tc_stream_task_name(h->base.rows, 0, pid) :
				   pid ? tc_schema_task(h->base.trace->sources[0].schema, pid) :
					 "<idle>";

		part.pid = tc_datum_int(pid);
		part.comm = tc_datum_name(comm ? comm : "<...>");
	}
	TC_TRY(add_call(&part, h->tops[i], 0));
	return tc_tally_walk(h->tops[i], 0, commonest, add_call, &part);
}

static const struct tc_column columns[] = {
	TC_UINT("depth", NONE),	   TC_TEXT("name"), TC_UINT("count", COUNT), TC_PERCENT("percent"),
	TC_UINT("is_event", NONE), TC_INT("pid"),   TC_TEXT("comm"),
};

static const struct tc_table *const tables[] = {
	&(const struct tc_table){ "calls", TC_COLUMNS(columns), .fill = fill_calls },
	NULL,
};

/* The events of all tasks are ranked together. */
static struct tc_error *result(struct tc_analysis *analysis, struct tc_result *out)
{
	struct hist *h = (struct hist *)analysis;

	free(TC_TAKE(h->tops));
	h->nr_tops = 0;
	tc_tally_for_each (task, &h->tally.root) {
		tc_tally_for_each (node, task) {
			TC_TRY_ALLOC(TC_PUSH(h->tops, h->nr_tops));
			h->tops[h->nr_tops - 1] = node;
		}
	}
	if (h->tops)
		qsort(h->tops, h->nr_tops, sizeof(*h->tops), commonest_top);
	return tc_result_add(out, tables[0], h, 0);
}

static void free_calls(void *calls)
{
	free(((struct calls *)calls)->frames);
	free(calls);
}

static void clear(struct tc_analysis *analysis)
{
	struct hist *h = (struct hist *)analysis;

	free(h->tops);
	tc_buf_free(&h->text);
	tc_tally_free(&h->tally);
	tc_intern_free(&h->texts);
	tc_map_free(&h->kinds, free);
	tc_map_free(&h->names, free);
	tc_map_free(&h->functions, NULL);
	tc_map_free(&h->tasks, free_calls);
	for (uint32_t lane = 0; h->pending && lane < h->base.trace->nr_lanes; lane++) {
		for (unsigned int i = 0; i < TC_NR_CONTEXTS; i++)
			tc_buf_free(&h->pending[lane][i].stack.frames);
	}
	free(h->pending);
}

static struct tc_error *feed(struct tc_analysis *analysis, const struct tc_span_batch *batch)
{
	struct hist *h = (struct hist *)analysis;

	for (size_t i = 0; i < batch->nr_rows && !h->failed; i++) {
		if (batch->rows[i].event)
			add_row(h, &batch->rows[i]);
	}
	return h->failed ? tc_error_nomem() : NULL;
}

static struct tc_error *start(struct tc_analysis *analysis, const void *options)
{
	struct hist *h = (struct hist *)analysis;

	h->all_pids = ((const struct tc_hist_options *)options)->all_pids;
	h->pending = calloc(analysis->trace->nr_lanes + 1, sizeof(*h->pending));
	analysis->stream.naming = TC_NAMING_SAVED;
	return h->pending ? NULL : tc_error_nomem();
}

static const struct tc_analysis_option options[] = {
	{ "all_pids", TC_SETTING_FLAG, offsetof(struct tc_hist_options, all_pids), NULL },
	{ 0 },
};

const struct tc_analysis_type tc_hist_analysis = {
	.name = "hist",
	.size = sizeof(struct hist),
	.options = options,
	.defaults = &(const struct tc_hist_options){ 0 },
	.options_size = sizeof(struct tc_hist_options),
	.tables = tables,
	.start = start,
	.feed = feed,
	.finish = finish,
	.result = result,
	.clear = clear,
};
