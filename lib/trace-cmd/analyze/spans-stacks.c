/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stack traces, as samples and as the place where a task went to sleep. */
#include "analyze/engine.h"

#include "base/digits.h"

/* The kernel's own limit is 256 frames. */
#define MAX_FRAMES 1024U

enum { CALLER, COUNT };

static void on_kernel_stack(struct tc_spans *e, const struct handler *h);
static void on_user_stack(struct tc_spans *e, const struct handler *h);

void tc_spans_flush_sample(struct tc_spans *e, struct lane *lane)
{
	static const struct identity nobody;
	struct tc_span *span;

	if (!lane->has_sample)
		return;
	lane->has_sample = false;
	e->cpu = lane->cpu;
	span = tc_spans_draft(e, TC_SPAN_STACK, &nobody, 0);
	*span = lane->sample;
	tc_spans_add(e, span, lane->sample_selected);
}

void tc_spans_track_stacks(struct tc_spans *e, const struct handler *h)
{
	if (h->rule && h->rule->handle == on_user_stack)
		return;
	tc_spans_flush_sample(e, e->lane);
	if (h->rule && h->rule->handle == on_kernel_stack)
		return;
	/* An interrupt's events may come between an event and its stack. */
	e->lane->last_event[context_of(e, h)] = e->row->event;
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
	uint64_t limit = TC_MIN(difference(e->row->size, field->offset) / word, MAX_FRAMES);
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

static void hold_sample(struct tc_spans *e, const struct handler *h, struct tc_path *path)
{
	const struct tc_event *event = e->lane->last_event[context_of(e, h)];
	const struct task *task = e->task;
	struct lane *lane = e->lane;

	if (!path)
		return;
	e->counts.events[TC_SPAN_STACK]++;
	lane->sample = *tc_spans_draft(e, TC_SPAN_STACK, &task->who, e->now);
	event = event ? event : e->row->event;
	lane->sample.name = tc_spans_intern(e, event->name, strlen(event->name));
	lane->sample.path = path;
	lane->sample_selected = task->who.selected;
	lane->has_sample = true;
	note_sleep(e, path);
}

static void on_kernel_stack(struct tc_spans *e, const struct handler *h)
{
	hold_sample(e, h, read_stack(e, h, tc_spans_symbol));
}

/* The frames of `path`, called from `base`. */
static struct tc_path *graft(struct tc_spans *e, struct tc_path *base, const struct tc_path *path)
{
	return path ? tc_spans_path(e, graft(e, base, path->parent), path->name) : base;
}

static void on_user_stack(struct tc_spans *e, const struct handler *h)
{
	struct tc_path *path = read_stack(e, h, user_frame_name);
	struct lane *lane = e->lane;

	if (lane->has_sample && lane->sample.pid == e->row->pid) {
		lane->sample.path = graft(e, path, lane->sample.path);
		note_sleep(e, lane->sample.path);
	} else {
		tc_spans_flush_sample(e, lane);
		hold_sample(e, h, path);
	}
	tc_spans_flush_sample(e, lane);
}

#define STACKS TC_SPAN_BIT(TC_SPAN_STACK)

const struct rule tc_spans_stack_rules[] = {
	{ NULL, "kernel_stack", on_kernel_stack, FAMILY_SHARED, STACKS, { "caller", "size" } },
	{ NULL, "user_stack", on_user_stack, FAMILY_SHARED, STACKS, { "caller" } },
	{ 0 },
};
