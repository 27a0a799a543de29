/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The one stack of an event. The kernel's half and the user's are two rows, which follow the event
 * in either order: a stacktrace trigger fires after the user stack has been written.
 */
#pragma once

#include "stream/stream.h"

struct tc_event_stack {
	struct tc_buf frames; /* of uint64_t, the innermost first; check it for failure */
	size_t nr_kernel; /* the rest are the user's */
	bool has_kernel, has_user;
};

/* Takes in a kernel_stack or user_stack row, unless it has that half already. */
void tc_event_stack_add(struct tc_event_stack *stack, const struct tc_row *row,
			const struct tc_field *caller, const struct tc_field *size);

static inline size_t tc_event_stack_count(const struct tc_event_stack *stack)
{
	return stack->frames.len / sizeof(uint64_t);
}

static inline uint64_t tc_event_stack_frame(const struct tc_event_stack *stack, size_t index)
{
	return tc_load64(stack->frames.data + index * sizeof(uint64_t), false);
}

/* Empties it, and keeps its memory. */
static inline void tc_event_stack_clear(struct tc_event_stack *stack)
{
	stack->frames.len = stack->nr_kernel = 0;
	stack->has_kernel = stack->has_user = false;
}
