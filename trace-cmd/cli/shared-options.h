/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Option tables that several commands include. */
#pragma once

#include "cli/cli.h"
#include "cli/output.h"
#include "stream/stream.h"

/* --from, --to, --cpu, --pid and --comm, for a struct tc_selection. Free it in `cleanup`. */
extern const struct cli_option cli_selection_options[];
/* Those of them that a flight recorder takes. */
extern const struct cli_option cli_trigger_selection_options[];
/* Of those, only --from, --to and --around. */
extern const struct cli_option cli_range_options[];
/* A reading command's result: warns of what was selected in vain, and returns the damage. */
struct tc_error *cli_finish_reading(struct tc_trace *trace, const struct tc_selection *selection);

/* --file-version and --compression. Zeroed is neither given. */
struct cli_format_args {
	int64_t version;
	const char *compression;
};

extern const struct cli_option cli_format_options[];
/* Fills in what was not given from `fallback`, and refuses a compressed version 6. */
struct tc_error *cli_format_resolve(const struct cli_format_args *args,
				    struct tc_file_format fallback, struct tc_file_format *out);

/* The row for --threads, which goes to cli_context. */
#define CLI_THREADS                                                                                \
	CLI_SET(cli_set_threads, NULL, 0, "threads", "N", "threads to use (default: one a CPU)")

/* The one input of a command that takes `-i FILE` or a FILE operand: trace.dat without either. */
struct tc_error *cli_one_input(const char *option, int argc, char **argv, const char **path);
