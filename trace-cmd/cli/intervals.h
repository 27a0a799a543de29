/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What `latency --live` and `query --live` share: their options, and the form of each answer. */
#pragma once

#include "cli/inputs.h"
#include "cli/live.h"

struct cli_interval_args {
	bool live;
	struct cli_live_args run;
};

/* --live, and cli_live_options. */
extern const struct cli_option cli_interval_options[];

/* Refuses the options that are only for files, or only for --live. */
struct tc_error *cli_interval_check(const struct cli_interval_args *args,
				    const struct cli_analysis_args *analysis);
/*
 * Prints one interval's answer, with its times and losses: text under a heading, JSON on one line,
 * CSV with more columns. It sets `stop` if the reader of the output has gone.
 */
struct tc_error *cli_print_interval(const struct cli_question *q,
				    const struct tc_live_interval *interval,
				    const struct tc_result *result, bool *stop);
