/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/summary.h"

#include "cli/inputs.h"
#include "dat/index.h"

#define ROWS_ON_A_SCREEN 8

struct summary_args {
	struct cli_analysis_args analysis;
	struct cli_tables_args tables;
	const char *baseline;
	enum tc_summary_by by;
};

static struct tc_error *set_by(void *parsed, const char *word)
{
	struct summary_args *args = parsed;

	args->by = tc_streq(word, "process") ? TC_SUMMARY_BY_PROCESS : TC_SUMMARY_BY_TASK;
	if (args->by == TC_SUMMARY_BY_TASK && !tc_streq(word, "task"))
		return tc_error_new(TC_EUSAGE, "'%s' is not task or process", word);
	return NULL;
}

static const struct cli_option summary_options[] = {
	CLI_ONCE(struct summary_args, baseline, 0, "baseline", "FILE",
		 "show what changed since this trace"),
	CLI_SET(set_by, NULL, 0, "by", "task|process", "what a row of the tasks is"),
	CLI_INCLUDE(struct summary_args, analysis, cli_analysis_options),
	CLI_INCLUDE(struct summary_args, tables, cli_tables_options), CLI_END
};

static struct tc_error *print(const struct cli_question *q TC_UNUSED, struct cli_tables *t,
			      const struct tc_result *result)
{
	return cli_print_summary(t, result);
}

static struct tc_error *summary_run(void *parsed, int argc, char **argv)
{
	struct summary_args *args = parsed;
	const struct tc_summary_options options = { .top = cli_tables_top(&args->tables,
									  ROWS_ON_A_SCREEN),
						    .compared = args->baseline,
						    .by = args->by };

	TC_TRY(cli_add_inputs(&args->analysis, argc, argv));
	return cli_ask(&(struct cli_question){
		&args->analysis, &args->tables, "tasks", &tc_summary_analysis, &options,
		args->baseline, .print = print, .kept_as = TC_HASH(options.top, options.by) });
}

static void summary_cleanup(void *args)
{
	tc_selection_free(&((struct summary_args *)args)->analysis.selection);
}

CLI_COMMAND(cmd_summary) = {
	.name = "summary",
	.summary = "show what a trace holds, and where its CPU time went",
	.operands = "[FILE]...",
	.group = CLI_GROUP_ANALYZE,
	.options = summary_options,
	CLI_DEFAULTS(struct summary_args, .tables.top = -1),
	.run = summary_run,
	.cleanup = summary_cleanup,
};
