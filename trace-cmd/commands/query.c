/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sql/query.h"

#include "base/io.h"
#include "cli/live-answers.h"

struct query_args {
	struct cli_analysis_args analysis;
	struct cli_tables_args tables;
	const char *script;
	bool schema;
	struct cli_interval_args intervals;
	struct tc_strings events;
};

static const struct cli_option query_options[] = {
	CLI_INCLUDE(struct query_args, analysis, cli_analysis_options),
	CLI_INCLUDE(struct query_args, tables.format, cli_table_format_options),
	CLI_ONCE(struct query_args, script, 'f', "file", "FILE", "read the SQL from a file"),
	CLI_FLAG(struct query_args, schema, 0, "schema", "list the tables and their columns"),
	CLI_INCLUDE(struct query_args, intervals, cli_interval_options),
	CLI_LIST(struct query_args, events, 'e', NULL, "EVENT", "with --live: trace this too"),
	CLI_END
};

/* Takes the SQL from the operands, unless an option gives it. */
static struct tc_error *find_sql(const struct query_args *args, int *argc, char ***argv,
				 struct tc_buf *sql)
{
	if (args->schema && args->script)
		return tc_error_new(TC_EUSAGE, "--schema cannot go with -f");
	if (args->script)
		return tc_read_file(args->script, sql);
	if (args->schema) {
		tc_buf_puts(sql, tc_query_schema_sql);
	} else if (*argc) {
		tc_buf_puts(sql, *(*argv)++);
		--*argc;
	} else {
		return tc_error_hint(
			tc_error_new(TC_EUSAGE, "no query was given"),
			"try --schema, or 'SELECT name, count(*) FROM events GROUP BY name'");
	}
	return tc_buf_error(sql);
}

static struct tc_error *query_run(void *parsed, int argc, char **argv)
{
	struct query_args *args = parsed;
	TC_AUTO_BUF sql = { 0 };
	struct cli_question q = { &args->analysis, &args->tables, .sql = NULL };

	TC_TRY(cli_interval_check(&args->intervals, &args->analysis));
	if (args->intervals.live ? args->schema : args->events.count)
		return tc_error_new(TC_EUSAGE, args->intervals.live ?
						       "--schema cannot go with --live" :
						       "-e needs --live");
	TC_TRY(find_sql(args, &argc, &argv, &sql));
	q.sql = tc_buf_str(&sql);
	if (!args->intervals.live)
		return cli_add_inputs(&args->analysis, argc, argv) ?: cli_ask(&q);
	q.main_table = "query";
	return cli_ask_sql_live(&q, &args->intervals.run, &args->events, argv);
}

static void query_cleanup(void *args)
{
	tc_selection_free(&((struct query_args *)args)->analysis.selection);
}

CLI_COMMAND(cmd_query) = {
	.name = "query",
	.summary = "ask a trace a question in SQL",
	.operands = "SQL [FILE]...",
	.group = CLI_GROUP_ANALYZE,
	.options = query_options,
	CLI_DEFAULTS(struct query_args, .tables.top = -1),
	.run = query_run,
	.cleanup = query_cleanup,
};
