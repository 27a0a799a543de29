/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spans/event-stack.h"

void tc_event_stack_add(struct tc_event_stack *stack, const struct tc_row *row,
			const struct tc_field *caller, const struct tc_field *size)
{
	bool user = tc_streq(row->event->name, "user_stack");
	bool *has = user ? &stack->has_user : &stack->has_kernel;
	size_t held = stack->frames.len, bytes;
	uint64_t frames[TC_MAX_FRAMES];

	if (*has)
		return;
	*has = true;
	bytes = tc_row_frames(row, caller, size, frames) * sizeof(*frames);
	tc_buf_add(&stack->frames, frames, bytes);
	if (user || !bytes || stack->frames.failed)
		return;
	stack->nr_kernel = bytes / sizeof(*frames);
	memmove(stack->frames.data + bytes, stack->frames.data, held);
	memcpy(stack->frames.data, frames, bytes);
}
