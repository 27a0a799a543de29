/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stack traces, as samples and as the place where a task went to sleep. */
#include "spans/engine.h"

void tc_spans_flush_samples(struct tc_spans *e, struct span_lane *lane, enum tc_irq_context context)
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
	if (h->is_stack)
		return;
	/* An interrupt's events may come between an event and either half of its stack. */
	tc_spans_flush_samples(e, e->lane, context);
	e->lane->last_event[context] = e->row->event;
	e->lane->left = NULL;
}

static struct tc_path *read_stack(struct tc_spans *e)
{
	struct tc_frames frames = tc_frames_decode(e->row->event, e->row->data, e->row->size);
	struct tc_frame_scope scope = tc_row_scope(e->trace, e->row);
	struct tc_path *path = NULL;

	for (size_t i = frames.count; i--;) {
		struct tc_frame frame = tc_frames_get(&frames, i);

		for (frame.level = tc_frame_levels(&scope, frame); frame.level--;)
			path = tc_spans_path(e, path, tc_spans_frame_name(e, frame));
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
static void on_stack(struct tc_spans *e, const struct handler *h)
{
	struct tc_path *path = read_stack(e);
	bool of_user = e->row->event->stack.user;
	enum tc_irq_context context = context_of(e, h);
	const struct tc_event *event = e->lane->last_event[context];
	struct sample *sample = &e->lane->samples[context];
	struct tc_span *span = &sample->span;

	if (sample->held && sample->of_user != of_user && span->pid == e->row->pid) {
		const struct tc_path *half = span->path;

		span->path = of_user ? graft(e, path, span->path) : graft(e, span->path, path);
		note_sleep(e, span->path);
		tc_spans_lock_stack(e, context, half, span->path);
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
	tc_spans_lock_stack(e, context, NULL, path);
}

#define STACKS TC_SPAN_BIT(TC_SPAN_STACK)

const struct rule tc_spans_stack_rules[] = {
	{ NULL, "kernel_stack", on_stack, FAMILY_SHARED, STACKS, { "caller" } },
	{ NULL, "user_stack", on_stack, FAMILY_SHARED, STACKS, { "caller" } },
	{ 0 },
};
