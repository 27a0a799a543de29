/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/summary.h"

#include "cli/analysis.h"
#include "cli/shared-options.h"

#define ROWS_ON_A_SCREEN 8

struct summary_args {
	struct cli_analysis_args analysis;
	struct cli_tables_args tables;
};

static const struct cli_option summary_options[] = {
	CLI_INCLUDE(struct summary_args, analysis, cli_analysis_options),
	CLI_INCLUDE(struct summary_args, tables, cli_tables_options), CLI_END
};

static struct tc_error *summary_run(void *parsed, int argc, char **argv)
{
	const struct summary_args *args = parsed;
	CLI_AUTO_ANALYSIS analysis = { 0 };
	const struct tc_summary_options options = { cli_tables_top(&args->tables,
								   ROWS_ON_A_SCREEN) };
	TC_AUTO(tc_analysis) *summary = NULL;
	TC_AUTO_RESULT result = { 0 };
	TC_AUTO(cli_tables) *tables = NULL;
	const char *path;

	TC_TRY(cli_one_input(args->analysis.input, argc, argv, &path));
	TC_TRY(cli_analysis_open(&args->analysis, path, &analysis));
	TC_TRY(tc_analysis_new(&tc_summary_analysis, analysis.trace, &analysis.spans, &options,
			       &summary));
	TC_TRY(tc_analysis_run(summary));
	cli_warn_of_repeats(summary->engine);
	TC_TRY(tc_analysis_result(summary, NULL, &result));
	TC_TRY(cli_tables_new(&args->tables, "tasks", &result, &tables));
	TC_TRY(cli_print_summary(tables, &result));
	TC_TRY(cli_tables_finish(tables));
	return cli_analysis_finish(&analysis);
}

static void summary_cleanup(void *args)
{
	tc_selection_free(&((struct summary_args *)args)->analysis.selection);
}

CLI_COMMAND(cmd_summary) = {
	.name = "summary",
	.summary = "show what a trace holds, and where its CPU time went",
	.operands = "[FILE]",
	.group = CLI_GROUP_ANALYZE,
	.options = summary_options,
	CLI_DEFAULTS(struct summary_args, .tables.top = -1),
	.run = summary_run,
	.cleanup = summary_cleanup,
};
