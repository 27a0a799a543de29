/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The profile of `report --profile`, `record --profile` and `profile`. One thread at a time. */
#pragma once

#include "stream/stream.h"

struct tc_profile;

struct tc_profile_options {
	bool global_irqs; /* -G: interrupts count for their CPU, not for the task that they hit */
	bool by_comm; /* --by-comm: tasks of one name are added up */
	const struct tc_strings *hooks; /* -H, or NULL; the HOOK options of the files are added */
	const struct tc_context *ctx;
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
 * The trace, which may be one of tc_file_from_meta() for live records, must outlive the profile.
 * `options` may be NULL. A hook in `options` that does not fit the trace is TC_EUSAGE.
 */
struct tc_error *tc_profile_new(struct tc_trace *trace, const struct tc_profile_options *options,
				struct tc_profile **out);
void tc_profile_free(struct tc_profile *profile);
TC_DEFINE_AUTO(tc_profile, tc_profile_free)

/* Rows come in time order, stacks included. `comm` is not needed, and nothing is kept of them. */
struct tc_error *tc_profile_add(struct tc_profile *profile, const struct tc_row *rows,
				size_t count);
/* Appends the result, escaped for a terminal. Call it once, after the last row. */
struct tc_error *tc_profile_print(struct tc_profile *profile, struct tc_buf *out);
