/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SQL over a trace. */
#include "sql/query.h"

#include "api/selection.h"
#include "spans/spans.h"

struct tracecmd_query {
	struct tc_api_file *file;
	struct tc_api_selection selection;
	struct tc_pool *pool;
	struct tc_query *query;
	const struct tc_sql_value *row; /* NULL before the first, and after the last */
	bool ended;
	struct tracecmd_value *values; /* one a column */
};

TC_DEFINE_AUTO(tracecmd_query, tracecmd_query_free)

struct tracecmd_error *tracecmd_query_new(struct tracecmd_input *handle, const char *sql,
					  const struct tracecmd_selection *selection,
					  struct tracecmd_query **query)
{
	TC_AUTO(tracecmd_query) *made = NULL;
	struct tc_query_options options;

	TC_API_REQUIRE(handle && sql && query);
	*query = NULL;
	TC_API_TRY_ALLOC(made = calloc(1, sizeof(*made)));
	made->file = tc_api_file_get(handle->file);
	TC_API_TRY(tc_api_selection_import(handle, selection, &made->selection));
	if (made->selection.nr_events)
		return tc_api_error(tc_error_new(
			TC_EUSAGE, "a query picks its event types in SQL, not in its selection"));
	TC_API_TRY(tc_api_read_ahead(made->file, &made->pool));
	options = (struct tc_query_options){
		.selection = &made->selection.rows,
		.only_source = made->selection.only_source,
		.only_clock_of = made->selection.only_source ?:
					 tc_spans_default_clock(made->file->trace),
		.pool = made->pool,
		.ctx = &made->file->ctx.ctx,
	};
	TC_API_TRY(tc_query_new(made->file->trace, sql, &options, &made->query));
	made->values = calloc(tc_query_nr_columns(made->query) + 1, sizeof(*made->values));
	TC_API_TRY_ALLOC(made->values);
	*query = TC_TAKE(made);
	return NULL;
}

void tracecmd_query_free(struct tracecmd_query *query)
{
	if (!query)
		return;
	tc_query_auto(&query->query);
	tc_pool_free(query->pool);
	tc_api_selection_free(&query->selection);
	tc_api_file_put(query->file);
	free(query->values);
	free(query);
}

size_t tracecmd_query_nr_columns(const struct tracecmd_query *query)
{
	return tc_query_nr_columns(query->query);
}

const char *tracecmd_query_column_name(const struct tracecmd_query *query, size_t column)
{
	if (column >= tracecmd_query_nr_columns(query))
		return NULL;
	return tc_query_column_name(query->query, column);
}

struct tracecmd_error *tracecmd_query_next(struct tracecmd_query *query, bool *found)
{
	TC_API_REQUIRE(query && found);
	*found = false;
	query->row = NULL;
	if (!query->ended)
		TC_API_TRY(tc_query_next(query->query, &query->row));
	*found = query->row;
	query->ended = !query->row;
	return NULL;
}

const struct tracecmd_value *tracecmd_query_value(struct tracecmd_query *query, size_t column)
{
	static const enum tracecmd_value_type types[] = {
		[TC_SQL_NULL] = TRACECMD_VALUE_NULL, [TC_SQL_INTEGER] = TRACECMD_VALUE_INTEGER,
		[TC_SQL_REAL] = TRACECMD_VALUE_REAL, [TC_SQL_TEXT] = TRACECMD_VALUE_TEXT,
		[TC_SQL_BLOB] = TRACECMD_VALUE_BLOB,
	};
	const struct tc_sql_value *value;

	if (!query->row || column >= tracecmd_query_nr_columns(query))
		return NULL;
	value = &query->row[column];
	query->values[column] = (struct tracecmd_value){
		types[value->type], value->integer,    value->real,
		value->bytes.data,  value->bytes.size,
	};
	return &query->values[column];
}
