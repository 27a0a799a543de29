/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/stack.h"

bool tc_names_stack(const char *system, const char *name)
{
	return tc_streq(system, "ftrace") &&
	       (tc_streq(name, "kernel_stack") || tc_streq(name, "user_stack"));
}

bool tc_event_is_stack(const struct tc_event *event)
{
	return event && tc_names_stack(event->system, event->name);
}

struct tc_frames tc_frames_decode(const struct tc_event *event, const uint8_t *data, uint32_t size)
{
	const struct tc_field *callers = event->stack.callers;
	struct tc_frames frames = { data, .width = event->stack.width };
	uint64_t limit = tc_field_number(event->stack.depth, data, size);

	if (!callers || callers->offset > size)
		return frames;
	frames.data += callers->offset;
	frames.swap = callers->swap;
	/* The format declares 8 frames, however many there are. Old kernels end them with -1. */
	frames.nr_slots = (size - callers->offset) / frames.width;
	limit = TC_MIN(limit ? limit : TC_MAX_FRAMES, frames.nr_slots);
	for (; frames.count < TC_MIN(limit, TC_MAX_FRAMES); frames.count++) {
		uint64_t address = tc_frames_get(&frames, frames.count).address;

		if (!address || tc_sign_extend(address, frames.width) == -1)
			break;
	}
	frames.nr_kernel = event->stack.user ? 0 : frames.count;
	if (event->stack.kernel_depth)
		frames.nr_kernel = TC_MIN(frames.count,
					  tc_field_number(event->stack.kernel_depth, data, size));
	frames.process = (int32_t)tc_field_number(event->stack.process, data, size);
	return frames;
}

void tc_event_stack_add(struct tc_event_stack *stack, struct tc_frame_scope scope,
			const struct tc_event *event, const uint8_t *data, uint32_t size)
{
	bool *has = event->stack.user ? &stack->has_user : &stack->has_kernel;
	struct tc_frames frames = tc_frames_decode(event, data, size);
	size_t held = tc_event_stack_count(stack);
	struct tc_frame *to;

	if (*has)
		return;
	*has = true;
	stack->scope = scope;
	if (!tc_buf_reserve(&stack->frames, frames.count * sizeof(*to)))
		return;
	stack->frames.len += frames.count * sizeof(*to);
	stack->nr_kernel += frames.nr_kernel;
	to = (struct tc_frame *)stack->frames.data;
	if (frames.nr_kernel)
		memmove(to + frames.count, to, held * sizeof(*to));
	else
		to += held;
	for (size_t i = 0; i < frames.count; i++)
		to[i] = tc_frames_get(&frames, i);
}
