/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/why.h"

#include "cli/inputs.h"
#include "cli/why.h"

#define ROWS_IN_TEXT 10

struct why_args {
	struct cli_analysis_args analysis;
	struct cli_tables_args tables;
	const char *worst;
};

static const struct cli_option why_options[] = {
	CLI_ONCE(struct why_args, worst, 0, "worst", "KIND[:RANK]",
		 "explain this worst case of latency: syscall, wakeup:2"),
	CLI_INCLUDE(struct why_args, analysis, cli_analysis_options),
	CLI_INCLUDE(struct why_args, tables, cli_tables_options), CLI_END
};

static struct tc_error *print(const struct cli_question *q TC_UNUSED, struct cli_tables *t,
			      const struct tc_result *result)
{
	return cli_print_why(t, result);
}

static struct tc_error *why_run(void *parsed, int argc, char **argv)
{
	struct why_args *args = parsed;
	const struct tc_why_options options = { args->worst, .top = cli_tables_top(&args->tables,
										   ROWS_IN_TEXT) };

	TC_TRY(cli_add_inputs(&args->analysis, argc, argv));
	return cli_ask(&(struct cli_question){ &args->analysis, &args->tables, "segments",
					       &tc_why_analysis, &options, .print = print });
}

static void why_cleanup(void *args)
{
	tc_selection_free(&((struct why_args *)args)->analysis.selection);
}

CLI_COMMAND(cmd_why) = {
	.name = "why",
	.summary = "follow a delay to its cause",
	.operands = "[FILE]...",
	.group = CLI_GROUP_ANALYZE,
	.options = why_options,
	CLI_DEFAULTS(struct why_args, .tables.top = -1),
	.run = why_run,
	.cleanup = why_cleanup,
};
