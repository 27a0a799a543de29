/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The meaning of sched_switch's prev_state, whose bits have changed between kernels. */
#pragma once

#include "base/units.h"
#include "schema/event.h"

/* "R", "R+", "S", "D|K"... as the event's own print format names the bits. Never empty. */
struct tc_shown tc_task_state_letters(const struct tc_event *sched_switch, uint64_t state);

static inline bool tc_task_state_is_dead(const char *letters)
{
	return letters[0] == 'X' || letters[0] == 'Z' || letters[0] == 'x';
}
