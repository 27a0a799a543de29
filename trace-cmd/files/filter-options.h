/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The options by which report chooses events, for the commands that write them to a file. */
#pragma once

#include "cli/shared-options.h"

struct cli_filter_args {
	struct tc_selection selection; /* free it in `cleanup` */
	bool negate;
	size_t inputs_so_far; /* if the command counts them, a filter is for the input before it */
};

#define CLI_FILTER_DEFAULTS(member) .member.selection.with_targets = true

extern const struct cli_option cli_filter_options[];

/* For the `progress` of the library's options. The context is the text that names the work. */
void cli_show_progress(void *what, double fraction);
