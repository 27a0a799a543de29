/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tables, of SQL and of the analyses, through one cursor. */
#include "sql/query.h"

#include "analyze/flame.h"
#include "analyze/request.h"
#include "api/arrow.h"
#include "api/selection.h"
#include "base/io.h"
#include "export/flame.h"
#include "table/gathering.h"

/* What a query or an analysis reads. Zeroed is empty. */
struct scope {
	struct tc_api_file *file;
	struct tc_api_selection selection;
	struct tc_span_options spans;
};

struct tracecmd_analysis {
	unsigned int references;
	struct scope scope, baseline_scope;
	struct tc_request request, baseline;
	struct tc_gathering *gathered; /* instead of those, but for the request's type */
};

static const struct tc_result *result_of(const struct tracecmd_analysis *analysis)
{
	return analysis->gathered ? tc_gathering_result(analysis->gathered) :
				    &analysis->request.result;
}

struct shown_column {
	size_t place;
	struct tracecmd_value value;
};

struct tracecmd_query {
	struct tracecmd_analysis *analysis; /* or else the next two */
	struct scope scope;
	struct tc_query *sql;
	struct tc_table_cursor cursor;
	bool has_row;
	struct shown_column *columns; /* the table's, but for details */
	size_t nr_columns;
};

TC_DEFINE_AUTO(tracecmd_query, tracecmd_query_free)
TC_DEFINE_AUTO(tracecmd_analysis, tracecmd_analysis_free)

static const enum tracecmd_value_type value_types[] = {
	[TC_DATUM_NULL] = TRACECMD_VALUE_NULL,	   [TC_DATUM_INT] = TRACECMD_VALUE_INTEGER,
	[TC_DATUM_UINT] = TRACECMD_VALUE_UNSIGNED, [TC_DATUM_REAL] = TRACECMD_VALUE_REAL,
	[TC_DATUM_NAME] = TRACECMD_VALUE_TEXT,	   [TC_DATUM_TEXT] = TRACECMD_VALUE_TEXT,
	[TC_DATUM_BLOB] = TRACECMD_VALUE_BLOB,
};

static struct tc_error *scope_init(struct scope *scope, struct tracecmd_input *handle,
				   const struct tracecmd_selection *selection,
				   const char *no_events)
{
	const struct tc_api_selection *chosen = &scope->selection;

	scope->file = tc_api_file_get(handle->file);
	TC_TRY(tc_api_selection_import(handle, selection, &scope->selection));
	if (chosen->nr_events)
		return tc_error_new(TC_EUSAGE, "%s, not in its selection", no_events);
	scope->spans = (struct tc_span_options){
		.selection = &chosen->rows,
		.only_source = chosen->only_source,
		.only_clock_of = chosen->only_source ?: tc_spans_default_clock(scope->file->trace),
	};
	return NULL;
}

static void scope_free(struct scope *scope)
{
	tc_api_selection_free(&scope->selection);
	tc_api_file_put(scope->file);
}

static struct tc_error *open_table(struct tracecmd_query *query, const struct tc_table *table)
{
	query->cursor.table = table;
	TC_TRY_ALLOC(query->columns = calloc(table->nr_columns + 1, sizeof(*query->columns)));
	for (size_t i = 0; i < table->nr_columns; i++) {
		if (!table->columns[i].detail)
			query->columns[query->nr_columns++].place = i;
	}
	return NULL;
}

struct tracecmd_error *tracecmd_query_new(struct tracecmd_input *handle, const char *sql,
					  const struct tracecmd_selection *selection,
					  struct tracecmd_query **query)
{
	TC_AUTO(tracecmd_query) *made = NULL;

	TC_API_REQUIRE(handle && sql && query);
	*query = NULL;
	TC_API_TRY_ALLOC(made = calloc(1, sizeof(*made)));
	TC_API_TRY(scope_init(&made->scope, handle, selection,
			      "a query picks its event types in SQL"));
	TC_API_TRY(tc_query_new(handle->file->trace, sql, &made->scope.spans, &made->sql));
	TC_API_TRY(open_table(made, tc_query_table(made->sql)));
	*query = TC_TAKE(made);
	return NULL;
}

void tracecmd_query_free(struct tracecmd_query *query)
{
	if (!query)
		return;
	tc_table_close(&query->cursor);
	tc_query_free(query->sql);
	scope_free(&query->scope);
	tracecmd_analysis_free(query->analysis);
	free(query->columns);
	free(query);
}

size_t tracecmd_query_nr_columns(const struct tracecmd_query *query)
{
	return query->nr_columns;
}

const char *tracecmd_query_column_name(const struct tracecmd_query *query, size_t column)
{
	if (column >= query->nr_columns)
		return NULL;
	return query->cursor.table->keys[query->columns[column].place];
}

enum tracecmd_value_type tracecmd_query_column_type(const struct tracecmd_query *query,
						    size_t column)
{
	if (column >= tracecmd_query_nr_columns(query))
		return TRACECMD_VALUE_NULL;
	return value_types[query->cursor.table->columns[query->columns[column].place].type];
}

enum tc_datum_type tc_api_query_declared_type(const struct tracecmd_query *query, size_t column)
{
	return query->sql ? tc_query_declared_type(query->sql, column) : TC_DATUM_NULL;
}

enum tracecmd_unit tracecmd_query_column_unit(const struct tracecmd_query *query, size_t column)
{
	const struct tc_result *result;

	if (!query->analysis || column >= tracecmd_query_nr_columns(query))
		return TRACECMD_UNIT_NONE;
	result = result_of(query->analysis);
	switch (query->cursor.table->columns[query->columns[column].place].unit) {
	case TC_UNIT_NONE:
		break;
	case TC_UNIT_COUNT:
		return TRACECMD_UNIT_COUNT;
	case TC_UNIT_DURATION:
		return result->durations_in_ticks ? TRACECMD_UNIT_DURATION_TICKS :
						    TRACECMD_UNIT_DURATION_NS;
	case TC_UNIT_TIME:
		return result->times_in_ticks ? TRACECMD_UNIT_TIME_TICKS : TRACECMD_UNIT_TIME_NS;
	case TC_UNIT_PERCENT:
		return TRACECMD_UNIT_PERCENT;
	case TC_UNIT_BYTES:
		return TRACECMD_UNIT_BYTES;
	}
	return TRACECMD_UNIT_NONE;
}

struct tracecmd_error *tracecmd_query_next(struct tracecmd_query *query, bool *found)
{
	TC_API_REQUIRE(query && found);
	*found = query->has_row = tc_table_next(&query->cursor);
	return tc_api_error(TC_TAKE(query->cursor.err));
}

const struct tracecmd_value *tracecmd_query_value(struct tracecmd_query *query, size_t column)
{
	const struct tc_datum *datum;
	struct tracecmd_value *value;

	if (!query->has_row || column >= tracecmd_query_nr_columns(query))
		return NULL;
	datum = &query->cursor.row[query->columns[column].place];
	value = &query->columns[column].value;
	*value = (struct tracecmd_value){ .type = value_types[datum->type], .bytes = "" };
	if (value->type == TRACECMD_VALUE_TEXT || value->type == TRACECMD_VALUE_BLOB) {
		value->bytes = datum->bytes;
		value->size = tc_datum_size(datum);
	} else if (value->type == TRACECMD_VALUE_REAL) {
		value->real = datum->real;
	} else if (value->type != TRACECMD_VALUE_NULL) {
		value->integer = datum->number;
	}
	return value;
}

static struct tc_error *analyze(struct tracecmd_input *handle, const char *name,
				const struct tracecmd_selection *selection,
				const struct tracecmd_analysis_options *options,
				struct scope *scope, struct tc_request *request)
{
	const struct tc_analysis_type *type;

	TC_TRY(tc_analysis_find(name, &type));
	TC_TRY(tc_request_init(request, type));
	for (const char *const *argument = options->arguments; argument && *argument; argument++)
		TC_TRY(tc_request_set(request, *argument));
	if (options->baseline && !type->compare)
		return tc_error_new(TC_EUSAGE, "%s takes no baseline", name);
	if (options->baseline)
		TC_TRY(tc_request_set(request, "compared=true"));
	TC_TRY(scope_init(scope, handle, selection, "an analysis picks its event types itself"));
	return tc_request_run(request, handle->file->trace, &scope->spans);
}

struct tracecmd_error *tracecmd_analysis_new(struct tracecmd_input *handle, const char *name,
					     const struct tracecmd_selection *selection,
					     const struct tracecmd_analysis_options *options,
					     struct tracecmd_analysis **analysis)
{
	TC_AUTO(tracecmd_analysis) *made = NULL;
	struct tracecmd_analysis_options given;

	TC_API_REQUIRE(analysis);
	*analysis = NULL;
	TC_API_REQUIRE(handle && name);
	TC_API_TRY(tc_api_import(&given, sizeof(given), options, "tracecmd_analysis_options"));
	TC_API_TRY_ALLOC(made = calloc(1, sizeof(*made)));
	made->references = 1;
	TC_API_TRY(analyze(handle, name, selection, &given, &made->scope, &made->request));
	if (given.baseline)
		TC_API_TRY(analyze(given.baseline, name, selection, &given, &made->baseline_scope,
				   &made->baseline));
	TC_API_TRY(tc_request_answer(&made->request, given.baseline ? &made->baseline : NULL));
	*analysis = TC_TAKE(made);
	return NULL;
}

struct tracecmd_error *tracecmd_analysis_gather(struct tracecmd_analysis **all,
						struct tracecmd_analysis *one)
{
	TC_API_REQUIRE(all && one && !one->gathered);
	if (!*all) {
		TC_AUTO(tracecmd_analysis) *made = calloc(1, sizeof(*made));

		TC_API_TRY_ALLOC(made);
		made->references = 1;
		made->request.settings.type = one->request.settings.type;
		TC_API_TRY(tc_gathering_new(&made->gathered));
		*all = TC_TAKE(made);
	}
	TC_API_REQUIRE((*all)->gathered && (*all)->references == 1);
	TC_API_REQUIRE((*all)->request.settings.type == one->request.settings.type);
	return tc_api_error(tc_gathering_add((*all)->gathered,
					     tc_file_name(one->scope.file->trace->files[0]),
					     &one->request.result, NULL));
}

const char *tracecmd_analysis_table_name(const struct tracecmd_analysis *analysis, size_t index)
{
	const struct tc_result *result = result_of(analysis);

	for (size_t i = 0; i < result->nr_tables; i++) {
		if (!result->tables[i].detail && !index--)
			return result->tables[i].name;
	}
	return NULL;
}

struct tracecmd_error *tracecmd_analysis_table(struct tracecmd_analysis *analysis,
					       const char *table, struct tracecmd_query **query)
{
	TC_AUTO(tracecmd_query) *made = NULL;
	const struct tc_table *found;

	TC_API_REQUIRE(query);
	*query = NULL;
	TC_API_REQUIRE(analysis);
	TC_API_TRY(tc_result_find(result_of(analysis),
				  table ?: analysis->request.settings.type->tables[0]->name,
				  &found));
	TC_API_TRY_ALLOC(made = calloc(1, sizeof(*made)));
	made->analysis = analysis;
	analysis->references++;
	TC_API_TRY(open_table(made, found));
	*query = TC_TAKE(made);
	return NULL;
}

struct tracecmd_error *tracecmd_analysis_draw(struct tracecmd_analysis *analysis, const char *path,
					      const char *title)
{
	TC_AUTO(tc_outfile) *file = NULL;

	TC_API_REQUIRE(analysis && path && !analysis->gathered);
	if (analysis->request.settings.type != &tc_flame_analysis)
		return tc_api_error(tc_error_new(TC_EUSAGE, "only a flamegraph can be drawn"));
	if (!title)
		title = basename(tc_file_name(analysis->scope.file->trace->files[0]));
	TC_API_TRY(tc_outfile_open(path, &file));
	TC_API_TRY(tc_flame_write_svg(&analysis->request.result, title, file->fd, path));
	TC_API_TRY(tc_context_check(&analysis->scope.file->ctx.ctx));
	return tc_api_error(tc_outfile_commit(file));
}

void tracecmd_analysis_free(struct tracecmd_analysis *analysis)
{
	if (!analysis || --analysis->references)
		return;
	tc_gathering_free(analysis->gathered);
	tc_request_free(&analysis->request);
	tc_request_free(&analysis->baseline);
	scope_free(&analysis->scope);
	scope_free(&analysis->baseline_scope);
	free(analysis);
}
