/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The decoder of stacks. Frames go from the innermost out, so the kernel's come first. */
#pragma once

#include "symbols/frame.h"

/* As many as fill a sub-buffer of 64 KiB, which is more than the kernel saves of a stack. */
#define TC_MAX_FRAMES 8192

/* Whether it is kernel_stack or user_stack. `event` may be NULL. */
bool tc_event_is_stack(const struct tc_event *event);
bool tc_names_stack(const char *system, const char *name);

/* The frames in one record, which it borrows. */
struct tc_frames {
	const uint8_t *data;
	size_t count, nr_kernel;
	size_t nr_slots; /* with the unused ones, up to the record's end */
	int32_t process; /* or 0 */
	uint8_t width;
	bool swap;
};

/* An event that holds no stack has no frames. */
struct tc_frames tc_frames_decode(const struct tc_event *event, const uint8_t *data, uint32_t size);

/* `index` is below `nr_slots`. */
static inline struct tc_frame tc_frames_get(const struct tc_frames *frames, size_t index)
{
	return (struct tc_frame){
		tc_load(frames->data + index * frames->width, frames->width, frames->swap),
		.user = index >= frames->nr_kernel,
		.is_return = index > frames->nr_kernel,
		.process = frames->process,
	};
}

/*
 * The one stack of an event. The kernel's half and the user's are two records, which follow the
 * event in either order: a stacktrace trigger fires after the user stack has been written.
 */
struct tc_event_stack {
	struct tc_buf frames; /* of struct tc_frame; check it for failure */
	size_t nr_kernel;
	bool has_kernel, has_user;
	struct tc_frame_scope scope; /* of the half that came last */
};

/* Takes in a stack's record, unless it has that half already. */
void tc_event_stack_add(struct tc_event_stack *stack, struct tc_frame_scope scope,
			const struct tc_event *event, const uint8_t *data, uint32_t size);

static inline size_t tc_event_stack_count(const struct tc_event_stack *stack)
{
	return stack->frames.len / sizeof(struct tc_frame);
}

static inline struct tc_frame tc_event_stack_frame(const struct tc_event_stack *stack, size_t index)
{
	return ((const struct tc_frame *)stack->frames.data)[index];
}

/* Empties it, and keeps its memory. */
static inline void tc_event_stack_clear(struct tc_event_stack *stack)
{
	stack->frames.len = stack->nr_kernel = 0;
	stack->has_kernel = stack->has_user = false;
}
