/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Latencies that the kernel counts itself. Triggers keep the time of each start, an end emits a
 * synthetic event, and a histogram of that is all that is read. One thread at a time.
 */
#pragma once

#include "analyze/latency.h"
#include "kernel/plan.h"

struct tc_in_kernel;

/* Adds to the plan's top buffer. What the kernel cannot do is TC_EUSAGE. It may set `by`. */
struct tc_error *tc_in_kernel_new(struct tc_plan *plan, struct tc_latency_options *options,
				  const struct tc_selection *selection, struct tc_in_kernel **out);
void tc_in_kernel_free(struct tc_in_kernel *k);

/*
 * Gives `analysis`, which is of latency with those options, what was counted since the last call;
 * with NULL, drops that. `lost` gets the events for which the kernel's tables had no room.
 */
struct tc_error *tc_in_kernel_read(struct tc_in_kernel *k, const char *instance,
				   struct tc_analysis *analysis, uint64_t *lost);
