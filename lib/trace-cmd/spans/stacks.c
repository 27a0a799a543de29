/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stack traces, as samples and as the place where a task went to sleep. */
#include "spans/engine.h"

#include "base/digits.h"

enum { CALLER, COUNT };

static void on_kernel_stack(struct tc_spans *e, const struct handler *h);
static void on_user_stack(struct tc_spans *e, const struct handler *h);

void tc_spans_flush_samples(struct tc_spans *e, struct lane *lane, enum tc_irq_context context)
{
	static const struct identity nobody;

	for (size_t i = context; i < TC_ARRAY_SIZE(lane->samples); i++) {
		struct sample *sample = &lane->samples[i];
		struct tc_span *span;

		if (!sample->held)
			continue;
		sample->held = false;
		e->cpu = lane->cpu;
		span = tc_spans_draft(e, TC_SPAN_STACK, &nobody, 0);
		*span = sample->span;
		tc_spans_add(e, span, sample->selected);
	}
}

void tc_spans_track_stacks(struct tc_spans *e, const struct handler *h)
{
	enum tc_irq_context context = context_of(e, h);

	if (e->row->lost || e->row->flags & TC_ROW_AFTER_DAMAGE)
		tc_spans_flush_samples(e, e->lane, TC_CONTEXT_TASK);
	if (h->rule && (h->rule->handle == on_user_stack || h->rule->handle == on_kernel_stack))
		return;
	/* An interrupt's events may come between an event and either half of its stack. */
	tc_spans_flush_samples(e, e->lane, context);
	e->lane->last_event[context] = e->row->event;
	e->lane->left = NULL;
}

static const char *user_frame_name(struct tc_spans *e, uint64_t address)
{
	char hex[TC_DIGITS_MAX] = "0x";

	return tc_spans_intern(e, hex, tc_put_hex(hex + 2, address) - hex);
}

/* The array runs to the record's end, whatever its declared size, or to a 0 or a -1. */
static struct tc_path *read_stack(struct tc_spans *e, const struct handler *h,
				  const char *(*name_of)(struct tc_spans *, uint64_t))
{
	const struct tc_field *field = h->fields[CALLER];
	size_t word = e->trace->sources[e->source].layout.long_size, count = 0;
	uint64_t limit = TC_MIN(difference(e->row->size, field->offset) / word, TC_MAX_FRAMES);
	uint64_t stated = number_of(e, h, COUNT);
	struct tc_path *path = NULL;

	for (; count < limit && (!stated || count < stated); count++) {
		uint64_t address =
			tc_load(e->row->data + field->offset + count * word, word, field->swap);

		if (!address || tc_sign_extend(address, word) == -1)
			break;
	}
	while (count--) {
		uint64_t address =
			tc_load(e->row->data + field->offset + count * word, word, field->swap);

		path = tc_spans_path(e, path, name_of(e, address));
	}
	return path;
}

static void note_sleep(struct tc_spans *e, struct tc_path *path)
{
	if (e->lane->left && e->lane->left->who.pid == e->row->pid)
		e->lane->left->left_path = path;
}

/* The frames of `path`, called from `base`. */
static struct tc_path *graft(struct tc_spans *e, struct tc_path *base, const struct tc_path *path)
{
	return path ? tc_spans_path(e, graft(e, base, path->parent), path->name) : base;
}

/* Either half may come first: a stacktrace trigger fires after the user stack is written. */
static void add_half(struct tc_spans *e, const struct handler *h, struct tc_path *path,
		     bool of_user)
{
	enum tc_irq_context context = context_of(e, h);
	const struct tc_event *event = e->lane->last_event[context];
	struct sample *sample = &e->lane->samples[context];
	struct tc_span *span = &sample->span;

	if (sample->held && sample->of_user != of_user && span->pid == e->row->pid) {
		span->path = of_user ? graft(e, path, span->path) : graft(e, span->path, path);
		note_sleep(e, span->path);
		tc_spans_flush_samples(e, e->lane, context);
		return;
	}
	tc_spans_flush_samples(e, e->lane, context);
	if (!path)
		return;
	e->counts.events[TC_SPAN_STACK]++;
	*sample = (struct sample){ *tc_spans_draft(e, TC_SPAN_STACK, &e->task->who, e->now), true,
				   of_user, e->task->who.selected };
	event = event ? event : e->row->event;
	span->name = tc_spans_intern(e, event->name, strlen(event->name));
	span->path = path;
	note_sleep(e, path);
}

static void on_kernel_stack(struct tc_spans *e, const struct handler *h)
{
	add_half(e, h, read_stack(e, h, tc_spans_symbol), false);
}

static void on_user_stack(struct tc_spans *e, const struct handler *h)
{
	add_half(e, h, read_stack(e, h, user_frame_name), true);
}

#define STACKS TC_SPAN_BIT(TC_SPAN_STACK)

const struct rule tc_spans_stack_rules[] = {
	{ NULL, "kernel_stack", on_kernel_stack, FAMILY_SHARED, STACKS, { "caller", "size" } },
	{ NULL, "user_stack", on_user_stack, FAMILY_SHARED, STACKS, { "caller" } },
	{ 0 },
};
