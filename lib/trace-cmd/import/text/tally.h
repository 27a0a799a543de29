/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Accounts for the lines of a text that gave no event. */
#pragma once

#include "import/output.h"

/* Counts `count` lines from `number` on. `damage` is NULL for those that are not part of a trace.
 */
struct tc_error *tc_tally_unused(struct tc_output *out, uint64_t number, uint64_t count,
				 const char *text, const char *damage);

/* How often something happened that deserves a warning. */
struct tc_line_tally {
	uint64_t count, first_line;
};

static inline void tc_line_tally_add(struct tc_line_tally *tally, uint64_t line)
{
	if (!tally->count++)
		tally->first_line = line;
}

/* Warns "line 7 and 2 more: WHAT", if it happened at all. */
void tc_line_tally_warn(const struct tc_output *out, const struct tc_line_tally *tally,
			const char *what);
