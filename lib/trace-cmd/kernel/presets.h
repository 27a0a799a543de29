/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events that answer a common question. */
#pragma once

#include "kernel/plan.h"

struct tc_preset {
	const char *name, *question;
	/* Patterns between spaces. One after a ? is skipped on a kernel that lacks it, and a
	 * trigger may follow an @. */
	const char *events;
};

const struct tc_preset *tc_presets(size_t *count);
/* An unknown name is TC_EUSAGE. */
struct tc_error *tc_plan_add_preset(struct tc_plan_buffer *buffer, const char *name);
/* Adds events that are spelt as in a preset. */
struct tc_error *tc_plan_add_events(struct tc_plan_buffer *buffer, const char *events);
