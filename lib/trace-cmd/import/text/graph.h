/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns function_graph's lines back into entries and exits. */
#pragma once

#include "import/text/calls.h"
#include "import/text/timeline.h"

/* Start with { .timeline = ... }. */
struct tc_graph {
	struct tc_timeline *timeline;
	struct tc_calls calls; /* by task */
	struct tc_calls indents; /* by lane */
	struct tc_map
		leaves; /* for each lane, the exit of a folded call that may still be waiting */
	struct tc_buf body;
	bool started;
	struct tc_line_tally timeless, nameless, durationless, with_arguments;
};

void tc_graph_free(struct tc_graph *graph);

/*
 * Must come before any event is added to a lane. Without `has_time`, it makes up `origin->ts`.
 * A folded call's exit waits for this, since rounding could put it after the next event.
 */
struct tc_error *tc_graph_advance(struct tc_graph *graph, struct tc_origin *origin, bool has_time);
/* For an entry, a leaf or an exit. */
struct tc_error *tc_graph_add(struct tc_graph *graph, const struct tc_origin *origin,
			      const struct tc_call_line *line, bool has_time);
/*
 * For a function event that `report` printed without its parent, `column` characters after the
 * start of the event's name. Its indent tells which earlier function the parent is.
 */
struct tc_error *tc_graph_add_indented(struct tc_graph *graph, const struct tc_origin *origin,
				       const char *function, size_t column);
/* The lane goes from one task to another. */
struct tc_error *tc_graph_switch(struct tc_graph *graph, struct tc_text_lane *lane, int32_t prev,
				 int32_t next);
/* Events of this lane were lost. */
struct tc_error *tc_graph_break(struct tc_graph *graph, const struct tc_text_lane *lane);
struct tc_error *tc_graph_finish(struct tc_graph *graph);
