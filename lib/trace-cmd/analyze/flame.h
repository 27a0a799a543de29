/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Flame graphs: the call paths of a trace, summed under the name of each task. The tables:
 *   stacks  each distinct path, as "task;outer;inner"; a name's own semicolons become colons
 *   frames  the tree: "all", and then each frame before its callees, in the order of their names
 *   total   one row
 * A comparison has the same tables, with the weights of the baseline in a last column.
 */
#pragma once

#include "analyze/analysis.h"

enum tc_flame_kind {
	TC_FLAME_ANY, /* the first that the trace has of calls, stacks and CPU time */
	TC_FLAME_CALLS, /* function graphs, by time */
	TC_FLAME_STACKS, /* stack traces, by count */
	TC_FLAME_OFF_CPU, /* where tasks went to sleep, by the time until they ran again */
	TC_FLAME_CPU_TIME, /* CPU samples, by the time that they stand for */
};

struct tc_flame_options {
	enum tc_flame_kind kind;
	struct tc_strings events; /* globs for the events whose stacks count; none for all */
};

extern const struct tc_analysis_type tc_flame_analysis;

/* Appends a path as the table `stacks` has it. */
void tc_put_folded(struct tc_buf *out, const char *task, const struct tc_path *path);
