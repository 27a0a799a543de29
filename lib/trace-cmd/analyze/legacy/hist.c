/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tally's levels are the task, the event or function, and then its callers outwards. */
#include "analyze/legacy/hist.h"

#include <inttypes.h>

#include "analyze/legacy/tally.h"
#include "base/escape.h"

#define NAME_WIDTH 30
/* Of a chain that is pieced together from traced functions, the innermost that are kept. */
#define MAX_CALLERS 1024U

enum role { ROLE_EVENT, ROLE_FUNCTION, ROLE_ENTRY, ROLE_EXIT, ROLE_STACK };

struct kind {
	enum role role;
	const struct tc_field *fields[2];
	struct name *name;
};

/* A function or an event. Its address is its key in the tally. */
struct name {
	const char *text;
	bool is_event;
};

struct frame {
	struct name *name;
	int64_t depth; /* in a function graph */
};

/* The calls that a task is believed to be in, the outermost first. */
struct calls {
	int32_t pid;
	struct frame *frames;
	size_t count, capacity;
	bool uncounted; /* the innermost came from the function tracer, and may yet call on */
};

/* An event or a traced function, while it may be that a stack follows it. */
struct pending {
	struct name *event;
	struct calls *calls;
	struct tc_event_stack stack;
};

struct hist {
	struct tc_trace *trace;
	bool all_pids, failed;
	struct tc_tally tally;
	struct tc_intern texts;
	struct tc_map kinds, names, functions, tasks;
	struct pending (*pending)[TC_NR_CONTEXTS]; /* by lane */
	uint64_t total;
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

static struct name *get_name(struct hist *h, const char *own, bool is_event)
{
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
	const char *text = tc_frame_intern(scope, frame, &h->texts, &h->functions);

	return get_name(h, text, false);
}

static struct name *function_at(struct hist *h, const struct tc_row *row, uint64_t address)
{
	struct tc_frame_scope scope = tc_row_scope(h->trace, row);

	return name_frame(h, &scope, (struct tc_frame){ .address = address });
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
		struct frame *frames = reallocarray(calls->frames, capacity, sizeof(*frames));

		h->failed |= !frames;
		if (!frames)
			return;
		calls->frames = frames;
		calls->capacity = capacity;
	}
	calls->frames[calls->count++] = (struct frame){ name, depth };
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
static struct tc_tally_node *count_kernel_stack(struct hist *h, const struct pending *pending)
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
	kind->name = get_name(h, tc_intern(&h->texts, event->name, strlen(event->name)), true);
	if (tc_event_is_stack(event))
		kind->role = ROLE_STACK;
	for (enum role role = ROLE_FUNCTION; role < ROLE_STACK; role++) {
		if (tc_streq(event->system, "ftrace") && tc_streq(event->name, special[role][0])) {
			kind->role = role;
			kind->fields[0] = tc_event_field(event, special[role][1]);
			kind->fields[1] = tc_event_field(event, special[role][2]);
		}
	}
	return kind;
}

static void flush(struct hist *h, struct pending *pending)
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
	uint32_t lane = h->trace->sources[row->source].first_lane + row->cpu;
	unsigned int context = tc_context_of(row->data[2]);
	struct pending *pending = &h->pending[lane][context];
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
		tc_event_stack_add(&pending->stack, tc_row_scope(h->trace, row), row->event,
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

static void finish(struct hist *h)
{
	for (uint32_t lane = 0; lane < h->trace->nr_lanes; lane++) {
		for (unsigned int i = 0; i < TC_NR_CONTEXTS; i++)
			flush(h, &h->pending[lane][i]);
	}
	tc_map_for_each (entry, &h->tasks) {
		if (((struct calls *)entry->value)->uncounted)
			count_calls(h, entry->value, NULL);
	}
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

static void put_text(struct tc_buf *out, const char *text)
{
	tc_escape_terminal(out, text, strlen(text), false);
}

static bool branches(const struct tc_tally_node *node)
{
	while (node->children && !node->children->sibling)
		node = node->children;
	return node->children;
}

/* Prints the callers that need no figures of their own, and returns the last. */
static struct tc_tally_node *put_sole_callers(struct tc_buf *out, const struct tc_buf *indent,
					      struct tc_tally_node *node)
{
	bool all = !branches(node);

	while (node->children && (all || node->children->figures.count == node->figures.count)) {
		node = node->children;
		tc_buf_add(out, indent->data, indent->len);
		tc_buf_puts(out, "          ");
		put_text(out, ((struct name *)node->data)->text);
		tc_buf_putc(out, '\n');
	}
	return node;
}

static void put_callers(struct tc_buf *out, struct tc_buf *indent, struct tc_tally_node *node)
{
	size_t outer = indent->len;

	tc_tally_sort(node, commonest);
	tc_tally_for_each (caller, node) {
		tc_buf_puts(indent, "            |");
		tc_buf_printf(out, "%s\n%s--%%%.2f-- ", tc_buf_str(indent), tc_buf_str(indent),
			      100.0 * (double)caller->figures.count / (double)node->figures.count);
		put_text(out, ((struct name *)caller->data)->text);
		tc_buf_printf(out, "  # %" PRIu64 "\n", caller->figures.count);
		if (!caller->sibling && !indent->failed)
			indent->data[indent->len - 1] = ' ';
		put_callers(out, indent, put_sole_callers(out, indent, caller));
		indent->len = outer;
	}
}

static void put_top(const struct hist *h, struct tc_stream *stream, struct tc_tally_node *node,
		    struct tc_buf *out)
{
	const struct name *name = node->data;
	int32_t pid = (int32_t)node->parent->key;
	const char *mark = name->is_event ? "*" : "";
	TC_AUTO_BUF indent = { 0 };

	tc_buf_printf(out, "  %%%.2f ", 100.0 * (double)node->figures.count / (double)h->total);
	if (h->all_pids) {
		tc_buf_puts(out, "<all pids>");
	} else {
		tc_buf_printf(out, " (%d) ", pid);
		put_text(out, tc_stream_task_name(stream, 0, pid));
	}
	tc_buf_fill(out, ' ', 1 + NAME_WIDTH - TC_MIN(strlen(name->text), NAME_WIDTH));
	put_text(out, name->text);
	tc_buf_printf(out, " #%" PRIu64 "\n         |\n         --- %s", node->figures.count, mark);
	put_text(out, name->text);
	tc_buf_printf(out, "%s\n", mark);
	if (branches(node))
		put_callers(out, &indent, node);
	else
		put_sole_callers(out, &indent, node);
	out->failed |= indent.failed;
}

/* The events of all tasks are ranked together. */
static void print(struct hist *h, struct tc_stream *stream, struct tc_buf *out)
{
	struct tc_tally_node all = { 0 }, **tail = &all.children;

	tc_tally_for_each (task, &h->tally.root) {
		for (*tail = task->children; *tail;)
			tail = &(*tail)->sibling;
	}
	tc_tally_sort(&all, commonest);
	tc_tally_for_each (node, &all) {
		put_top(h, stream, node, out);
		if (node->sibling)
			tc_buf_putc(out, '\n');
	}
}

static void free_calls(void *calls)
{
	free(((struct calls *)calls)->frames);
	free(calls);
}

static void hist_free(struct hist *h)
{
	tc_tally_free(&h->tally);
	tc_intern_free(&h->texts);
	tc_map_free(&h->kinds, free);
	tc_map_free(&h->names, free);
	tc_map_free(&h->functions, NULL);
	tc_map_free(&h->tasks, free_calls);
	for (uint32_t lane = 0; h->pending && lane < h->trace->nr_lanes; lane++) {
		for (unsigned int i = 0; i < TC_NR_CONTEXTS; i++)
			tc_buf_free(&h->pending[lane][i].stack.frames);
	}
	free(h->pending);
}

static struct tc_error *add_rows(void *context, const struct tc_row *rows, size_t count)
{
	struct hist *h = context;

	for (size_t i = 0; i < count && !h->failed; i++) {
		if (rows[i].event)
			add_row(h, &rows[i]);
	}
	TC_TRY_ALLOC(!h->failed);
	return NULL;
}

struct tc_error *tc_hist(struct tc_trace *trace, const struct tc_selection *selection,
			 bool all_pids, struct tc_buf *out)
{
	__attribute__((cleanup(hist_free))) struct hist h = {
		.trace = trace,
		.all_pids = all_pids,
		.pending = calloc(trace->nr_lanes + 1, sizeof(*h.pending)),
	};
	struct tc_stream_options options = { .selection = selection, .naming = TC_NAMING_SAVED };
	TC_AUTO(tc_stream) *stream = NULL;

	TC_TRY_ALLOC(h.pending);
	TC_TRY(tc_stream_new(trace, &options, &stream));
	TC_TRY(tc_stream_drain(stream, add_rows, &h));
	finish(&h);
	TC_TRY_ALLOC(!h.failed);
	print(&h, stream, out);
	return tc_buf_error(out);
}
