/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells of the CPUs, times, pids and names that a selection asks for and a trace does not have. */
#pragma once

#include "stream/stream.h"

/*
 * From now on, whatever reads by the selection notes which of its pids and names it meets. Call it
 * again after adding one, or to forget what was met.
 */
struct tc_error *tc_selection_watch(struct tc_selection *selection);
/* Whether it names tasks, of which none has been met. */
bool tc_selection_met_none(const struct tc_selection *selection);
/* Whether it picks this task, of the file with `processes`. Thread-safe; not for every row. */
bool tc_selection_meet(const struct tc_selection *selection, struct tc_processes *processes,
		       int32_t pid, const char *name);

struct tc_absent_options {
	const struct tc_source *only_source; /* NULL for all */
	/* A task also counts if events only mention it, and under each name that it had. */
	bool as_spans;
	struct tc_pool *pool;
	const struct tc_context *ctx;
};

/*
 * For after reading: warns of what is absent, with what the trace has instead, and returns
 * tc_trace_damage(). Watched tasks that were not met are looked for until they are found.
 */
struct tc_error *tc_selection_finish(const struct tc_selection *selection, struct tc_trace *trace,
				     const struct tc_absent_options *options);
