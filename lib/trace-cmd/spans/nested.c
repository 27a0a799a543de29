/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Spans that nest within a task: calls, interrupts and markers. */
#include "spans/engine.h"

#include "spans/softirq.h"

/* More than lies between a call's calltime and its entry event. */
#define ENTRY_SLACK (10 * TC_NSEC_PER_USEC)

/* Counts and removes the frames above the first `count`. */
static inline void unwind(struct tc_spans *e, struct span_task *task, struct span_stack *stack,
			  uint32_t count)
{
	for (uint32_t i = TC_MAX(count, stack->nr_broken); i < stack->count; i++)
		tc_spans_count_broken(e, stack->frames[i].kind, &task->who, stack->frames[i].cpu);
	stack->count = count;
	stack->nr_broken = TC_MIN(stack->nr_broken, count);
}

void tc_spans_break_stack(struct tc_spans *e, struct span_task *task, struct span_stack *stack)
{
	uint32_t count = stack->count;

	unwind(e, task, stack, 0);
	stack->count = stack->nr_broken = count;
}

static struct span_frame *parent_of(const struct span_stack *stack, const struct span_frame *frame)
{
	return frame->parent > stack->nr_broken ? &stack->frames[frame->parent - 1] : NULL;
}

/* NULL when out of memory. */
static TC_ALWAYS_INLINE struct span_frame *push(struct tc_spans *e, struct span_task *task,
						struct span_stack *stack, enum tc_span_kind kind,
						uint64_t key, const char *name)
{
	const struct span_frame *parent;
	struct span_frame *frame;

	e->counts.events[kind]++;
	if (stack->count == MAX_DEPTH) {
		unwind(e, task, stack, 0);
		tc_spans_hit_limit(e, kind,
				   kind == TC_SPAN_CALL	  ? "1,024 nested calls" :
				   kind == TC_SPAN_MARKER ? "1,024 nested markers" :
							    "1,024 nested interrupts");
	}
	if (!stack->frames || stack->count == stack->capacity) {
		uint32_t capacity = TC_MAX(stack->capacity * 2, 2);

		frame = e->failed ? NULL : reallocarray(stack->frames, capacity, sizeof(*frame));
		e->failed |= !frame;
		if (!frame)
			return NULL;
		stack->frames = frame;
		stack->capacity = capacity;
	}
	parent = top_frame(stack);
	frame = &stack->frames[stack->count];
	*frame = (struct span_frame){
		.start = e->now,
		.key = key,
		.name = name,
		.parent = parent ? stack->count : 0,
		.level = parent ? parent->level + 1 : 0,
		.cpu = e->cpu->number,
		.kind = kind,
	};
	stack->count++;
	return frame;
}

/*
 * Closes the `count`th frame, 0 meaning that the end has no frame. Returns its span without
 * `self`, or NULL if it is broken. The frame stays readable, just above the stack's top.
 */
static TC_ALWAYS_INLINE struct tc_span *pop(struct tc_spans *e, struct span_task *task,
					    struct span_stack *stack, enum tc_span_kind kind,
					    uint32_t count)
{
	const struct span_frame *frame;
	struct tc_span *span;

	e->counts.events[kind]++;
	if (!count) {
		tc_spans_count_broken(e, kind, &task->who, e->cpu->number);
		return NULL;
	}
	unwind(e, task, stack, count);
	frame = &stack->frames[--stack->count];
	if (stack->nr_broken == count) {
		stack->nr_broken--;
		return NULL;
	}
	span = tc_spans_draft(e, kind, &task->who, frame->start);
	span->name = frame->name;
	span->path = frame->path;
	span->start_cpu = frame->cpu;
	span->depth = frame->level;
	return span;
}

static TC_ALWAYS_INLINE void add_popped(struct tc_spans *e, struct span_task *task,
					struct span_stack *stack, struct tc_span *span)
{
	const struct span_frame *frame = &stack->frames[stack->count];
	struct span_frame *parent = parent_of(stack, frame);

	span->self = difference(span->duration, frame->nested);
	if (parent)
		parent->nested += span->duration;
	tc_spans_add(e, span, task->who.selected);
}

enum { FUNC, DEPTH, CALLTIME, RETTIME };

static void on_call(struct tc_spans *e, const struct handler *h)
{
	struct span_task *task = e->task;
	struct span_stack *stack = &task->calls;
	uint64_t address = number_of(e, h, FUNC);
	int32_t depth = (int32_t)number_of(e, h, DEPTH);
	uint32_t count = stack->count;
	const struct span_frame *caller;
	struct span_frame *frame;

	e->counts.call_entries++;
	/* One call of this depth may stay open: an interrupt can come between it and its exit
	 * event. */
	while (count && (stack->frames[count - 1].depth > depth ||
			 (count > 1 && stack->frames[count - 2].depth >= depth)))
		count--;
	unwind(e, task, stack, count);
	frame = push(e, task, stack, TC_SPAN_CALL, address, tc_spans_symbol(e, address));
	if (!frame)
		return;
	frame->depth = depth;
	caller = parent_of(stack, frame);
	if (caller && caller->depth == depth) {
		frame->parent = caller->parent;
		frame->level = caller->level;
		caller = parent_of(stack, frame);
	}
	if (!caller) {
		task->graph_clock.known = false;
		task->graph_clock.first_entry = e->now;
	}
	if (e->options.paths)
		frame->path = tc_spans_path(e, caller ? caller->path : NULL, frame->name);
}

/*
 * calltime and rettime are of the local clock, whatever the trace's. One offset moves a whole
 * tree of calls onto the timeline, so that they still nest, and follow the tree before.
 */
static void place_call(struct tc_spans *e, struct span_task *task, struct tc_span *span,
		       uint64_t calltime, uint64_t rettime)
{
	uint64_t offset = e->now - rettime;

	span->duration = rettime - calltime;
	span->flags &= ~TC_SPAN_TICKS;
	if (e->cpu->span_flags & TC_SPAN_TICKS)
		return;
	if (!task->graph_clock.known) {
		uint64_t slack =
			difference(task->graph_clock.first_entry, task->graph_clock.last_exit) / 2;
		uint64_t step_back = task->graph_clock.offset - offset;

		if (task->graph_clock.last_exit && step_back > slack &&
		    step_back < TC_NSEC_PER_MSEC)
			offset = task->graph_clock.offset - slack;
		task->graph_clock.offset = offset;
		task->graph_clock.known = true;
	}
	task->graph_clock.last_exit = e->now;
	span->end = rettime + task->graph_clock.offset;
	span->start = difference(span->end, span->duration);
}

/* Under nosleep-time the kernel moves calltime on by as long as the task was off its CPU. */
static void start_at_entry(const struct tc_spans *e, const struct span_stack *stack,
			   struct tc_span *span)
{
	const struct span_frame *frame = &stack->frames[stack->count];
	struct span_frame *caller = parent_of(stack, frame);
	uint64_t entry = frame->start + difference(span->end, e->now);

	if (difference(span->start, entry) > ENTRY_SLACK)
		span->start = entry;
	if (frame->first_callee)
		span->start = TC_MIN(span->start, frame->first_callee);
	if (caller && !caller->first_callee)
		caller->first_callee = span->start;
}

static void on_return(struct tc_spans *e, const struct handler *h)
{
	uint64_t calltime = number_of(e, h, CALLTIME), rettime = number_of(e, h, RETTIME);
	bool timed = rettime && rettime >= calltime;
	struct span_task *task = e->task;
	struct span_stack *stack = &task->calls;
	uint64_t address = number_of(e, h, FUNC);
	int32_t depth = (int32_t)number_of(e, h, DEPTH);
	struct tc_span *span;
	uint32_t count;

	if (e->options.bare_exits && timed)
		on_call(e, h);
	for (count = stack->count; count; count--) {
		const struct span_frame *frame = &stack->frames[count - 1];

		if (frame->key == address && frame->depth == depth)
			break;
	}
	/* Whatever is open at this depth or below it has ended unseen. */
	while (!count && stack->count && stack->frames[stack->count - 1].depth >= depth)
		unwind(e, task, stack, stack->count - 1);
	span = pop(e, task, stack, TC_SPAN_CALL, count);
	if (!span)
		return;
	if (timed)
		place_call(e, task, span, calltime, rettime);
	start_at_entry(e, stack, span);
	span->address = address;
	e->reached = TC_MAX(e->reached, span->end);
	add_popped(e, task, stack, span);
}

/* The frame of a probed call has this depth, and for its key the stack pointer, or 0. */
#define PROBED INT32_MIN
/* A return pops this much at most. */
#define RETURN_ADDRESS_SIZE 8
/* Stack pointers this near each other are of one stack. */
#define SAME_KERNEL_STACK 4096U
#define SAME_USER_STACK (8U << 20)

enum { PROBE_ADDRESS, PROBE_SP };

/* By longjmp() or an exception, or because the kernel has missed the return. */
static bool has_ended(const struct span_frame *frame, uint64_t sp, const char *name)
{
	if (frame->depth != PROBED || !frame->key || !sp)
		return false;
	/* A tail call starts where its caller did. */
	if (frame->key == sp)
		return frame->name == name;
	return sp - frame->key < ((int64_t)sp < 0 ? SAME_KERNEL_STACK : SAME_USER_STACK);
}

static void on_probe_entry(struct tc_spans *e, const struct handler *h)
{
	struct span_stack *stack = &e->task->calls;
	uint64_t sp = number_of(e, h, PROBE_SP);
	const struct span_frame *caller;
	struct span_frame *frame;

	e->counts.call_entries++;
	while (stack->count && has_ended(&stack->frames[stack->count - 1], sp, h->name))
		unwind(e, e->task, stack, stack->count - 1);
	frame = push(e, e->task, stack, TC_SPAN_CALL, sp, h->name);
	if (!frame)
		return;
	frame->depth = PROBED;
	caller = parent_of(stack, frame);
	if (e->options.paths)
		frame->path = tc_spans_path(e, caller ? caller->path : NULL, frame->name);
}

static void on_probe_return(struct tc_spans *e, const struct handler *h)
{
	struct span_stack *stack = &e->task->calls;
	uint64_t sp = number_of(e, h, PROBE_SP);
	struct tc_span *span;
	uint32_t count;

	for (count = stack->count; count; count--) {
		const struct span_frame *frame = &stack->frames[count - 1];

		if (frame->depth == PROBED && frame->name == h->name &&
		    (!sp || !frame->key || sp - frame->key <= RETURN_ADDRESS_SIZE))
			break;
	}
	span = pop(e, e->task, stack, TC_SPAN_CALL, count);
	if (!span)
		return;
	span->address = number_of(e, h, PROBE_ADDRESS);
	add_popped(e, e->task, stack, span);
}

const struct rule *tc_spans_probe_rule(struct tc_schema *schema, const struct tc_event *event)
{
	static const struct rule entry = { NULL,
					   "*",
					   on_probe_entry,
					   FAMILY_SHARED,
					   TC_SPAN_BIT(TC_SPAN_CALL),
					   { "__probe_ip", "probe_sp" } };
	static const struct rule leave = { NULL,
					   "*_return",
					   on_probe_return,
					   FAMILY_SHARED,
					   TC_SPAN_BIT(TC_SPAN_CALL),
					   { "__probe_func", "probe_sp" } };
	const char *suffix = strrchr(event->name, '_');
	const struct tc_event *other;
	char name[128];

	if (tc_event_field(event, "__probe_ip"))
		snprintf(name, sizeof(name), "%s_return", event->name);
	else if (tc_event_field(event, "__probe_func") && suffix && tc_streq(suffix, "_return"))
		snprintf(name, sizeof(name), "%.*s", (int)(suffix - event->name), event->name);
	else
		return NULL;
	other = tc_schema_find(schema, event->system, name);
	if (other && tc_event_field(event, "__probe_ip"))
		return tc_event_field(other, "__probe_func") ? &entry : NULL;
	return other && tc_event_field(other, "__probe_ip") ? &leave : NULL;
}

#define NO_NUMBER UINT64_MAX

/* A NULL `name` matches any. */
static uint32_t find_interrupt(const struct span_stack *stack, enum tc_span_kind kind,
			       uint64_t number, const char *name)
{
	for (uint32_t count = stack->count; count; count--) {
		const struct span_frame *frame = &stack->frames[count - 1];

		if (frame->kind == kind && frame->key == number && (!name || frame->name == name))
			return count;
	}
	return 0;
}

static struct span_frame *enter_interrupt(struct tc_spans *e, enum tc_span_kind kind,
					  uint64_t number, const char *name)
{
	struct span_task *task = e->task;
	uint32_t count = find_interrupt(&task->interrupts, kind, number, name);

	if (count)
		unwind(e, task, &task->interrupts, count - 1);
	return push(e, task, &task->interrupts, kind, number, name);
}

static void leave_interrupt(struct tc_spans *e, enum tc_span_kind kind, uint64_t number,
			    const char *name, int64_t result)
{
	struct span_task *task = e->task;
	struct span_stack *stack = &task->interrupts;
	struct tc_span *span = pop(e, task, stack, kind, find_interrupt(stack, kind, number, name));

	e->saw_interrupt_exit = true;
	if (!span)
		return;
	/* A softirq that was preempted began in an earlier run. */
	if (!span->depth)
		e->cpu->interrupt_time +=
			difference(e->now, TC_MAX(span->start, e->cpu->run_start));
	span->number = (int64_t)number;
	span->result = result;
	add_popped(e, task, stack, span);
}

enum { NUMBER, DETAIL };

static void on_irq_entry(struct tc_spans *e, const struct handler *h)
{
	struct tc_blob name = string_of(e, h, DETAIL);

	enter_interrupt(e, TC_SPAN_IRQ, number_of(e, h, NUMBER),
			tc_spans_intern(e, name.data, name.size));
}

static void on_irq_exit(struct tc_spans *e, const struct handler *h)
{
	leave_interrupt(e, TC_SPAN_IRQ, number_of(e, h, NUMBER), NULL,
			(int64_t)number_of(e, h, DETAIL));
}

const char *tc_spans_softirq_name(struct tc_spans *e, uint64_t vector)
{
	struct tc_map *names = &e->cpu->machine->softirqs;
	const char *name = tc_map_get(names, vector);

	if (!name) {
		struct tc_blob text = tc_softirq_name(e->row->event, vector);

		if (!text.size)
			text = (struct tc_blob){ "unknown", strlen("unknown") };
		name = tc_spans_remember(e, names, vector, text.data, text.size);
	}
	return name;
}

static void on_softirq_entry(struct tc_spans *e, const struct handler *h)
{
	uint64_t vector = number_of(e, h, NUMBER);

	enter_interrupt(e, TC_SPAN_SOFTIRQ, vector, tc_spans_softirq_name(e, vector));
}

static void on_softirq_exit(struct tc_spans *e, const struct handler *h)
{
	leave_interrupt(e, TC_SPAN_SOFTIRQ, number_of(e, h, NUMBER), NULL, 0);
}

/* An Arm IPI has its reason for a name; the others have only the event's. */
static const char *vector_name(struct tc_spans *e, const struct handler *h)
{
	struct tc_blob text = { 0 };

	if (h->fields[0] && h->fields[0]->flags & TC_FIELD_STRING) {
		text = string_of(e, h, 0);
	} else if (h->fields[0]) {
		text.data =
			tc_schema_printk(e->trace->sources[e->source].schema, number_of(e, h, 0));
		text.size = text.data ? strlen(text.data) : 0;
	}
	return text.size ? tc_spans_intern(e, text.data, text.size) : h->name;
}

static void on_vector_entry(struct tc_spans *e, const struct handler *h)
{
	enter_interrupt(e, TC_SPAN_IRQ, NO_NUMBER, vector_name(e, h));
}

static void on_vector_exit(struct tc_spans *e, const struct handler *h)
{
	leave_interrupt(e, TC_SPAN_IRQ, NO_NUMBER, vector_name(e, h), 0);
}

/* One event, at the end, tells how long the handler took. */
static void on_nmi(struct tc_spans *e, const struct handler *h)
{
	const char *name = tc_spans_symbol(e, number_of(e, h, 0));
	struct span_frame *frame;

	if (e->cpu->span_flags & TC_SPAN_TICKS)
		return;
	frame = enter_interrupt(e, TC_SPAN_IRQ, NO_NUMBER, name);
	if (frame)
		frame->start = difference(e->now, (uint32_t)number_of(e, h, 1));
	leave_interrupt(e, TC_SPAN_IRQ, NO_NUMBER, name, 0);
}

/* "B|pid|name" begins a span of the writing task, and "E" or "E|..." ends its innermost. */
static void on_print(struct tc_spans *e, const struct handler *h)
{
	struct tc_blob line = string_of(e, h, 0);
	const char *text = line.data, *end = text + line.size, *name;
	struct span_task *task = e->task;
	struct tc_span *span;

	while (end > text && (end[-1] == '\n' || end[-1] == '\r'))
		end--;
	if (end == text || (end - text > 1 && text[1] != '|'))
		return;
	if (text[0] == 'B' && end - text > 1) {
		name = text + 2;
		while (name < end && *name >= '0' && *name <= '9')
			name++;
		name = name < end && *name == '|' ? name + 1 : text + 2;
		push(e, task, &task->markers, TC_SPAN_MARKER, 0,
		     tc_spans_intern(e, name, end - name));
	} else if (text[0] == 'E') {
		span = pop(e, task, &task->markers, TC_SPAN_MARKER, task->markers.count);
		if (span)
			add_popped(e, task, &task->markers, span);
	}
}

#define CALLS TC_SPAN_BIT(TC_SPAN_CALL)

const struct rule tc_spans_nested_rules[] = {
	{ NULL, "funcgraph_entry", on_call, FAMILY_CALL, CALLS, { "func", "depth" } },
	{ NULL, "fgraph_retaddr_entry", on_call, FAMILY_CALL, CALLS, { "func", "depth" } },
	{ NULL,
	  "funcgraph_exit",
	  on_return,
	  FAMILY_CALL,
	  CALLS,
	  { "func", "depth", "calltime", "rettime" } },
	{ NULL, "irq_handler_entry", on_irq_entry, FAMILY_IRQ, INTERRUPTS, { "irq", "name" } },
	{ NULL, "irq_handler_exit", on_irq_exit, FAMILY_IRQ, INTERRUPTS, { "irq", "ret" } },
	{ NULL, "softirq_entry", on_softirq_entry, FAMILY_SOFTIRQ, INTERRUPTS, { "vec" } },
	{ NULL, "softirq_exit", on_softirq_exit, FAMILY_SOFTIRQ, INTERRUPTS, { "vec" } },
	{ "irq_vectors", "*_entry", on_vector_entry, FAMILY_VECTOR, INTERRUPTS, { NULL } },
	{ "irq_vectors", "*_exit", on_vector_exit, FAMILY_VECTOR, INTERRUPTS, { NULL } },
	{ "ipi", "*_entry", on_vector_entry, FAMILY_VECTOR, INTERRUPTS, { "reason" } },
	{ "ipi", "*_exit", on_vector_exit, FAMILY_VECTOR, INTERRUPTS, { "reason" } },
	{ "powerpc", "*_interrupt_entry", on_vector_entry, FAMILY_VECTOR, INTERRUPTS, { NULL } },
	{ "powerpc", "*_interrupt_exit", on_vector_exit, FAMILY_VECTOR, INTERRUPTS, { NULL } },
	{ NULL, "nmi_handler", on_nmi, FAMILY_VECTOR, INTERRUPTS, { "handler", "delta_ns" } },
	{ NULL, "print", on_print, FAMILY_SHARED, TC_SPAN_BIT(TC_SPAN_MARKER), { "buf" } },
	{ 0 },
};
