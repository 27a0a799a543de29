/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What looks wrong in a summary's trace. trace-cmd-summary(1) states the thresholds. */
#pragma once

#include "analyze/analysis.h"

#define TC_FINDINGS_OF_A_KIND 3
#define TC_STARVED_NS 200000000U /* two time slices of SCHED_RR */
#define TC_STORM_WINDOW_NS 100000000U

/* Interrupts on one CPU, in one window. */
struct tc_storm {
	uint64_t start, time, count;
	uint64_t lead; /* of `name`, in a vote for the one that took most of the time */
	const char *name;
	uint32_t cpu;
};

/* Zeroed is empty. */
struct tc_findings {
	struct tc_span starved[TC_FINDINGS_OF_A_KIND]; /* the longest first, each of its own task */
	struct tc_map locks; /* by address */
	uint64_t first_loss;
	uint32_t first_loss_cpu;
};

void tc_findings_add_wait(struct tc_findings *findings, const struct tc_span *wait);
struct tc_error *tc_findings_add_lock(struct tc_findings *findings, const struct tc_span *wait);
/* Ends the window `now`, keeps it if it is the worst, and begins one at `start`. */
void tc_storm_turn(struct tc_storm *now, struct tc_storm *worst, uint64_t start);
void tc_findings_free(struct tc_findings *findings);

static inline void tc_storm_add(struct tc_storm *now, struct tc_storm *worst,
				const struct tc_span *span)
{
	if (TC_UNLIKELY(!now->name || span->end - now->start > TC_STORM_WINDOW_NS))
		tc_storm_turn(now, worst, span->start);
	now->time += span->self;
	now->count += span->kind == TC_SPAN_IRQ;
	if (span->name == now->name) {
		now->lead += span->self;
	} else if (span->self < now->lead) {
		now->lead -= span->self;
	} else {
		now->name = span->name;
		now->lead = span->self - now->lead;
	}
}

/* Its owner is the struct tc_summary. */
extern const struct tc_table tc_findings_table;
