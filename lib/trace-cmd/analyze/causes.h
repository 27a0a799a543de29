/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the time of one span went. It reads only the part of the trace around the span. */
#pragma once

#include "spans/spans.h"

/* The causes of one CPU, or of one task, never count the same moment twice. */
struct tc_cause {
	/*
	 * The first of the spans that it sums: another task's run, the task's own run, sleep or
	 * wait for a CPU (TC_SPAN_PREEMPT), an interrupt, or a call's self time.
	 */
	struct tc_span span;
	uint64_t time, count;
};

struct tc_causes {
	struct tc_cause *items; /* the longest first; their texts live as long as the finder */
	size_t count;
};

void tc_causes_free(struct tc_causes *causes);

struct tc_cause_finder;

/*
 * Reads, once for all of them, what touches some spans of one kind (interrupts count as one).
 * `options` are those that gave the spans.
 */
struct tc_error *tc_cause_finder_new(struct tc_trace *trace, const struct tc_span_options *options,
				     const struct tc_span *spans, size_t count,
				     struct tc_cause_finder **out);
void tc_cause_finder_free(struct tc_cause_finder *finder);
TC_DEFINE_AUTO(tc_cause_finder, tc_cause_finder_free)

/*
 * For a wakeup or preemption: what ran on its CPU, and on the one where it began if that is
 * another. For a call or interrupt: what was nested in it. For a timer: its interrupt's delay, and
 * the noise after that. For a request, noise or irqsoff: nothing. Otherwise what the task did.
 * Unless `top` is 0, only so many of each CPU are in order, and the rest follow them. Free `out`
 * even on failure.
 */
struct tc_error *tc_cause_finder_get(const struct tc_cause_finder *finder, size_t index, size_t top,
				     struct tc_causes *out);
