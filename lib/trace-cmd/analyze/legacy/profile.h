/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The profile of `report --profile`, `record --profile` and `profile`. */
#pragma once

#include "analyze/analysis.h"

struct tc_profile_options {
	bool global_irqs; /* interrupts count for their CPU, not for the task that they hit */
	bool by_comm; /* tasks of one name are added up */
	struct tc_strings hooks; /* the HOOK options of the files are added */
};

/* A hook, "[SYSTEM:]START,FIELD[,PID]/[SYSTEM:]END,FIELD[,FLAGS]", taken apart. */
struct tc_hook {
	char *text; /* holds all the others */
	const char *start_system, *start_event, *start_match; /* a system may be NULL */
	const char *end_system, *end_event, *end_match;
	const char *pid; /* the start's field that names the task, or NULL for common_pid */
	bool pinned, global, stack; /* the flags p, g and s */
};

/* A mistake is TC_EUSAGE. Free `out` even on failure. */
struct tc_error *tc_hook_parse(const char *text, struct tc_hook *out);
void tc_hook_free(struct tc_hook *hook);

/*
 * A hook in its options that does not fit the trace is TC_EUSAGE. The tables:
 *   events  what each owner did, by event and value
 *   stacks  the tree of frames, from the innermost at depth 1, for each row of `events`
 *   owners  all, each CPU, each group of tasks and each task, with its number of rows in `events`
 */
extern const struct tc_analysis_type tc_profile_analysis;
