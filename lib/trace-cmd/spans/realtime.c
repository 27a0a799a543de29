/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the timerlat and osnoise tracers measured, and the time with interrupts or preemption off.
 */
#include "spans/engine.h"

/* For an event that comes at the end of what it has measured. */
static struct tc_span *draft_measured(struct tc_spans *e, enum tc_span_kind kind,
				      const struct identity *who, uint64_t duration)
{
	struct tc_span *span = tc_spans_draft(e, kind, who, difference(e->now, duration));

	e->counts.events[kind]++;
	span->duration = span->self = duration;
	return span;
}

static void on_timerlat(struct tc_spans *e, const struct handler *h)
{
	enum { LATENCY, CONTEXT, SEQUENCE };
	static const char *const contexts[] = { "irq", "thread", "user" };
	uint64_t context = number_of(e, h, CONTEXT), sequence = number_of(e, h, SEQUENCE);
	struct span_cpu *cpu = e->cpu;
	struct tc_span *span;

	if (context >= TC_ARRAY_SIZE(contexts))
		return;
	span = draft_measured(e, TC_SPAN_TIMERLAT, &e->task->who, number_of(e, h, LATENCY));
	span->name = span->type = contexts[context];
	span->number = (int64_t)sequence;
	if (!context) {
		cpu->timer_sequence = sequence;
		cpu->timer_latency = span->duration;
	} else if (cpu->timer_sequence == sequence) {
		span->self = difference(span->duration, cpu->timer_latency);
	}
	tc_spans_add(e, span, e->task->who.selected);
}

enum { DURATION, NUMBER, NAME };

static void add_noise(struct tc_spans *e, const struct handler *h, const struct span_task *task,
		      const char *type, const char *name)
{
	struct tc_span *span =
		draft_measured(e, TC_SPAN_OSNOISE, &task->who, number_of(e, h, DURATION));

	span->type = type;
	span->name = name ? name : type;
	span->number = name ? (int64_t)number_of(e, h, NUMBER) : -1;
	tc_spans_add(e, span, task->who.selected);
}

static void on_nmi_noise(struct tc_spans *e, const struct handler *h)
{
	add_noise(e, h, e->task, "nmi", NULL);
}

static void on_irq_noise(struct tc_spans *e, const struct handler *h)
{
	struct tc_blob name = string_of(e, h, NAME);

	add_noise(e, h, e->task, "irq", tc_spans_intern(e, name.data, name.size));
}

static void on_softirq_noise(struct tc_spans *e, const struct handler *h)
{
	add_noise(e, h, e->task, "softirq", tc_spans_softirq_name(e, number_of(e, h, NUMBER)));
}

/* It names the task only in its own span, so that other kinds do not depend on it. */
static void on_thread_noise(struct tc_spans *e, const struct handler *h)
{
	struct tc_blob name = string_of(e, h, NAME);

	add_noise(e, h, e->task, "thread", tc_spans_intern(e, name.data, name.size));
}

/* A gap that nothing in the kernel accounts for. */
static void on_sample(struct tc_spans *e, const struct handler *h)
{
	if (!number_of(e, h, NUMBER))
		add_noise(e, h, e->task, "hardware", NULL);
}

/* Each is open for a CPU, not for a task: the scheduler switches tasks with both off. */
static uint64_t key_of(const struct tc_spans *e, const struct handler *h)
{
	return e->cpu->number * 2U + (*h->rule->pattern == 'p');
}

static void on_disable(struct tc_spans *e, const struct handler *h)
{
	struct span_pending *pending =
		tc_pendings_replace(e, &e->cpu->machine->disabled, key_of(e, h), TC_SPAN_IRQSOFF);

	e->counts.events[TC_SPAN_IRQSOFF]++;
	if (pending)
		pending->value = number_of(e, h, 1) << 32 | (uint32_t)number_of(e, h, 0);
}

/* The events give a function and its caller as offsets from the start of the kernel's text. */
static const char *place_of(struct tc_spans *e, uint64_t offsets)
{
	struct span_machine *machine = e->cpu->machine;
	const char *name = tc_map_get(&machine->places, offsets);
	TC_AUTO_BUF text = { 0 };
	struct tc_symbol parent;

	if (name)
		return name;
	if (!machine->places.count)
		machine->text_start = tc_schema_symbol_address(machine->source->schema, "_stext");
	if (machine->text_start) {
		uint64_t caller = machine->text_start + (int32_t)(offsets >> 32);

		tc_buf_puts(&text, tc_spans_symbol(e, machine->text_start + (int32_t)offsets));
		if (caller && tc_schema_symbol(machine->source->schema, caller, &parent))
			tc_buf_printf(&text, " < %.*s", (int)parent.name_length, parent.name);
	} else {
		tc_buf_printf(&text, "_stext+%#x", (uint32_t)offsets);
	}
	e->failed |= text.failed;
	return tc_spans_remember(e, &machine->places, offsets, tc_buf_str(&text), text.len);
}

static void on_enable(struct tc_spans *e, const struct handler *h)
{
	TC_AUTO_FREE struct span_pending *pending =
		tc_pendings_take_first(e, &e->cpu->machine->disabled, key_of(e, h));
	const struct span_task *idle = e->cpu->idle;
	bool preemption = key_of(e, h) % 2;
	struct tc_span *span;

	e->counts.events[TC_SPAN_IRQSOFF]++;
	/* The idle task always has preemption off, and keeps nobody waiting by it. */
	if (preemption && pending && idle && idle->seen.cpu && idle->seen.ts >= pending->begun.ts)
		return;
	span = tc_pending_draft(e, pending, TC_SPAN_IRQSOFF);
	if (!pending || !span)
		return;
	span->name = place_of(e, pending->value);
	span->type = preemption ? "preempt" : "irq";
	tc_spans_add(e, span, pending->who.selected);
}

#define TIMERS FAMILY_TIMERLAT, TC_SPAN_BIT(TC_SPAN_TIMERLAT)
#define NOISES FAMILY_OSNOISE, TC_SPAN_BIT(TC_SPAN_OSNOISE)
#define OFF FAMILY_IRQSOFF, TC_SPAN_BIT(TC_SPAN_IRQSOFF)

const struct rule tc_spans_realtime_rules[] = {
	{ NULL, "timerlat", on_timerlat, TIMERS, { "timer_latency", "context", "seqnum" } },
	{ NULL, "nmi_noise", on_nmi_noise, NOISES, { "duration" } },
	{ NULL, "irq_noise", on_irq_noise, NOISES, { "duration", "vector", "desc" } },
	{ NULL, "softirq_noise", on_softirq_noise, NOISES, { "duration", "vector" } },
	{ NULL, "thread_noise", on_thread_noise, NOISES, { "duration", "pid", "comm" } },
	{ NULL, "sample_threshold", on_sample, NOISES, { "duration", "interference" } },
	{ NULL, "irq_disable", on_disable, OFF, { "caller_offs", "parent_offs" } },
	{ NULL, "irq_enable", on_enable, OFF, { "caller_offs" } },
	{ NULL, "preempt_disable", on_disable, OFF, { "caller_offs", "parent_offs" } },
	{ NULL, "preempt_enable", on_enable, OFF, { "caller_offs" } },
	{ 0 },
};
