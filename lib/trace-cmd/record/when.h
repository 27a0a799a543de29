/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The conditions of a flight recorder, and the search for them among live rows. */
#pragma once

#include "kernel/plan.h"
#include "stream/stream.h"
#include "stream/trigger.h"

struct tc_when;

struct tc_when_options {
	/* Each is "KIND > TIME", or a filter: see stream/filter.h. Any of them triggers. */
	struct tc_strings conditions;
	struct tc_selection selection; /* its CPUs and tasks */
	struct tc_strings names; /* globs for the names of the spans that count */
};

/* A moment at which a condition held. */
struct tc_firing {
	struct tc_trigger trigger;
	uint64_t start, end; /* raw times */
	size_t buffer;
	uint32_t cpu;
	const char *text; /* from the trace; valid during the call */
};

typedef struct tc_error *tc_firing_fn(void *user, const struct tc_firing *firing);

/* The options are borrowed. A mistake is TC_EUSAGE. */
struct tc_error *tc_when_new(const struct tc_when_options *options, struct tc_when **out);
void tc_when_free(struct tc_when *when);
TC_DEFINE_AUTO(tc_when, tc_when_free)

/*
 * Adds the events that the conditions need, before the plan's own. A plan that traced nothing gets
 * the scheduler's too. `needs_top` is set if one waits for what programs write to trace_marker.
 */
struct tc_error *tc_when_plan(const struct tc_when *when, struct tc_plan *plan, bool *needs_top);
/* The largest threshold, in ns. */
uint64_t tc_when_longest(const struct tc_when *when);

/* Starts on a live trace, and sets the options for its stream. Unbind before closing it. */
struct tc_error *tc_when_bind(struct tc_when *when, struct tc_trace *trace,
			      struct tc_stream_options *reading);
void tc_when_unbind(struct tc_when *when);
/* Calls `fire` in time order. Tasks of this program fire nothing, lest saving cause more saving. */
struct tc_error *tc_when_feed(struct tc_when *when, const struct tc_row *rows, size_t count,
			      tc_firing_fn *fire, void *user);
