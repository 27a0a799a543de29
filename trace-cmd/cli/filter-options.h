/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The options by which report chooses inputs and events, which split and export have too. */
#pragma once

#include "cli/shared-options.h"

/* -F, -v, -I, -S and the selection. */
struct cli_filter_args {
	struct tc_selection selection; /* free it in `cleanup` */
	bool negate;
	size_t nr_inputs; /* if the command counts them, a filter is for the input before it */
};

#define CLI_FILTER_DEFAULTS(member) .member.selection.with_targets = true

extern const struct cli_option cli_filter_options[];
/* Warns of a -v that no filter follows. */
void cli_filter_check(const struct cli_filter_args *args);

/* Several -i, each with its filters, --ts-offset and --ts2secs. Free it in `cleanup`. */
struct cli_inputs_args {
	struct tc_trace_input *list; /* `filter` has the count */
	struct cli_filter_args filter;
	struct tc_clock_options clock; /* for every input; its own frequency comes first */
};

extern const struct cli_option cli_inputs_options[];

struct tc_error *cli_inputs_add(struct cli_inputs_args *args, const char *path);
/* Without any input, it opens trace.dat. */
struct tc_error *cli_inputs_open(struct cli_inputs_args *args, bool align, struct tc_trace **out);
void cli_inputs_free(struct cli_inputs_args *args);
