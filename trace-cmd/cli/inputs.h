/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Asks one question of each of a command's traces in turn, and prints the answers. */
#pragma once

#include "cli/analysis.h"

struct cli_question {
	struct cli_analysis_args *args;
	const struct cli_tables_args *tables;
	const char *main_table; /* for CSV */
	/* An analysis, with the path of its baseline or NULL; or else SQL. */
	const struct tc_analysis_type *type;
	const void *options;
	const char *baseline, *sql;

	/* Optional: sees each analysis once it has run, the baseline's too. */
	void (*check)(const struct cli_question *q, struct tc_analysis *analysis);
	/* Prints one file's result. The tables of several files are gathered instead. */
	struct tc_error *(*print)(const struct cli_question *q, struct cli_tables *t,
				  const struct tc_result *result);
	void *context;
	/* Unless 0, a hash of the options: the result for a whole trace may be kept in the cache.
	 */
	uint64_t kept_as;
};

/* Adds the operands to the inputs, which are trace.dat if there are none. */
struct tc_error *cli_add_inputs(struct cli_analysis_args *args, int argc, char **argv);
/*
 * Calls `each` with every path. One that fails does not stop the rest; the result tells of them
 * all, and is TC_EDAMAGED only if nothing worse happened.
 */
struct tc_error *cli_for_each_input(const struct tc_strings *paths,
				    struct tc_error *(*each)(void *context, const char *path),
				    void *context);
struct tc_error *cli_ask(const struct cli_question *q);
