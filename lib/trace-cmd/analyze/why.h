/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Why a task was delayed: the critical path of one delay. */
#pragma once

#include "analyze/analysis.h"

/*
 * Its tables are segments, waits, causes and delay. It cannot be fed rows. The selection says
 * which delay: one task's time range, or else the worst stall of what it selects.
 */
extern const struct tc_analysis_type tc_why_analysis;

struct tc_why_options {
	const char *worst; /* a worst case of latency instead: "KIND" or "KIND:RANK" */
	const char *task, *from, *to; /* for SQL: a pid and times, in place of the selection's */
	size_t top; /* the causes, and the segments of the outline; 0 for all */
};
