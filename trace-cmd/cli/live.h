/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For commands that answer while the system runs: a recording in a private instance, not saved. */
#pragma once

#include "cli/cli.h"
#include "record/live.h"

struct cli_live_args {
	uint64_t every, duration; /* ns, or 0 */
	int64_t buffer_kb; /* or 0 */
};

/* --every, --duration and -b. */
extern const struct cli_option cli_live_options[];

/*
 * Traces what the plan asks of its top buffer until the duration or `argv` ends, a signal comes
 * or `live` stops. `argv` may be empty. It sets the context and `every`. Free `live` afterwards.
 */
struct tc_error *cli_live_run(const struct cli_live_args *args, struct tc_plan *plan, char **argv,
			      struct tc_live *live);
