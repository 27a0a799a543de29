/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sql/query.h"

#include "base/io.h"
#include "cli/analysis.h"
#include "cli/output.h"
#include "cli/shared-options.h"

struct query_args {
	struct cli_analysis_args analysis;
	struct cli_tables_args tables;
	const char *script;
	bool schema;
};

static const struct cli_option query_options[] = {
	CLI_INCLUDE(struct query_args, analysis, cli_analysis_options),
	CLI_INCLUDE(struct query_args, tables.format, cli_table_format_options),
	CLI_ONCE(struct query_args, script, 'f', "file", "FILE", "read the SQL from a file"),
	CLI_FLAG(struct query_args, schema, 0, "schema", "list the tables and their columns"),
	CLI_END
};

static struct tc_datum cell_of(const struct tc_sql_value *value)
{
	switch (value->type) {
	case TC_SQL_INTEGER:
		return tc_datum_int(value->integer);
	case TC_SQL_REAL:
		return tc_datum_real(value->real);
	case TC_SQL_TEXT:
		return tc_datum_bytes(TC_DATUM_TEXT, value->bytes.data, value->bytes.size);
	case TC_SQL_BLOB:
		return tc_datum_bytes(TC_DATUM_BLOB, value->bytes.data, value->bytes.size);
	default:
		return TC_NO_DATUM;
	}
}

static struct tc_error *print_rows(struct tc_query *query, struct cli_tables *tables)
{
	size_t count = tc_query_nr_columns(query);
	TC_AUTO_FREE struct tc_column *columns = calloc(count + 1, sizeof(*columns));
	TC_AUTO_FREE struct tc_datum *cells = calloc(count + 1, sizeof(*cells));
	TC_AUTO_FREE const char **keys = calloc(count + 1, sizeof(*keys));
	const struct tc_table table = { .columns = columns, .nr_columns = count, .keys = keys };
	const struct cli_style style = { .lines = true };
	const struct tc_sql_value *row;
	struct tc_error *err = NULL;

	TC_TRY_ALLOC(columns && cells && keys);
	for (size_t i = 0; i < count; i++)
		columns[i].name = keys[i] = tc_query_column_name(query, i);
	/* Most failures come with the first row, and should not follow half a table. */
	TC_TRY(tc_query_next(query, &row));
	if (!count)
		return NULL;
	cli_table_begin(tables, &table, &style);
	while (row && !err) {
		for (size_t i = 0; i < count; i++)
			cells[i] = cell_of(&row[i]);
		if (!cli_table_row(tables, &(struct tc_table_cursor){ .row = cells }))
			break;
		err = tc_query_next(query, &row);
	}
	cli_table_end(tables);
	return tc_error_first(err, cli_tables_finish(tables));
}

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
	const struct query_args *args = parsed;
	CLI_AUTO_ANALYSIS analysis = { 0 };
	TC_AUTO(tc_query) *query = NULL;
	TC_AUTO(cli_tables) *tables = NULL;
	struct tc_query_options options;
	TC_AUTO_BUF sql = { 0 };
	const char *path;

	TC_TRY(find_sql(args, &argc, &argv, &sql));
	TC_TRY(cli_one_input(args->analysis.input, argc, argv, &path));
	TC_TRY(cli_analysis_open(&args->analysis, path, &analysis));
	options = (struct tc_query_options){ .selection = analysis.spans.selection,
					     .only_source = analysis.spans.only_source,
					     .only_clock_of = analysis.spans.only_clock_of,
					     .pool = analysis.spans.pool,
					     .ctx = &cli_context };
	TC_TRY(tc_query_new(analysis.trace, tc_buf_str(&sql), &options, &query));
	TC_TRY(cli_tables_new(&args->tables, NULL, NULL, &tables));
	TC_TRY(print_rows(query, tables));
	return cli_analysis_finish(&analysis);
}

static void query_cleanup(void *args)
{
	tc_selection_free(&((struct query_args *)args)->analysis.selection);
}

CLI_COMMAND(cmd_query) = {
	.name = "query",
	.summary = "ask a trace a question in SQL",
	.operands = "SQL [FILE]",
	.group = CLI_GROUP_ANALYZE,
	.options = query_options,
	CLI_DEFAULTS(struct query_args, .tables.top = -1),
	.run = query_run,
	.cleanup = query_cleanup,
};
