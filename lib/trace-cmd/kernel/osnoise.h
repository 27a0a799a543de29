/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The settings of the timerlat and osnoise tracers, which all instances share. */
#pragma once

#include "kernel/journal.h"
#include "kernel/plan.h"

/* TC_EUSAGE if the plan has a setting, but not the tracer that it is for. */
struct tc_error *tc_osnoise_check(const struct tc_plan *plan);
struct tc_error *tc_osnoise_apply(const struct tc_plan *plan, struct tc_journal *journal);

static inline bool tc_osnoise_may_stop(const struct tc_plan *plan)
{
	return plan->osnoise.stop_us || plan->osnoise.stop_total_us;
}

/* Whether the plan has a stop threshold, and its tracer's buffer is off. */
bool tc_osnoise_has_stopped(const struct tc_plan *plan);
