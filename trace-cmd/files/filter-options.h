/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The options by which report chooses events, for the commands that write them to a file. */
#pragma once

#include "cli/shared-options.h"

struct cli_filter_args {
	struct tc_selection selection; /* free it in `cleanup` */
	bool negate;
	int inputs_so_far; /* a filter after an input is for that one; the command may count them */
};

#define CLI_FILTER_DEFAULTS(member) .member.selection.with_targets = true

extern const struct cli_option cli_filter_options[];

/* For the `progress` of the library's options. The context is the text that names the work. */
void cli_show_progress(void *what, double fraction);
