/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The functions that ftrace can trace. The kernel searches all its symbols for each name written
 * to a filter, so patterns are matched here, once, and written as positions in its list.
 */
#pragma once

#include "base/buf.h"

/* Zeroed is not loaded yet. */
struct tc_functions {
	struct tc_strings lines; /* "NAME" or "NAME [MODULE]", in the kernel's order */
	bool by_position; /* this kernel takes positions */
};

struct tc_error *tc_functions_load(struct tc_functions *functions);
void tc_functions_free(struct tc_functions *functions);

/* Whether the kernel's own matching knows this pattern. Any other is a regular expression. */
bool tc_function_pattern_is_glob(const char *pattern);
/*
 * Sets `chosen[i]` for each line that matches, within `module` (a glob) unless that is NULL. No
 * match is TC_EUSAGE, with the nearest name.
 */
struct tc_error *tc_functions_match(const struct tc_functions *functions, const char *pattern,
				    const char *module, bool *chosen);
/* Sets `chosen[i]` for each of the lines that a filter file showed. It sorts them. */
void tc_functions_find(const struct tc_functions *functions, struct tc_strings *shown,
		       bool *chosen);
/* Appends a line for each chosen function: a filter file's input, or with `names` a graph file's.
 */
void tc_functions_spell(const struct tc_functions *functions, const bool *chosen, bool names,
			struct tc_buf *out);
