/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The analyses' tables, as table-valued functions: latency_groups('wakeup', 'by=comm'). A table
 * that the file holds is one without arguments.
 */
#if TC_HAVE_SQLITE

#include "analyze/request.h"
#include "sql/sqlite.h"

#define MAX_ARGUMENTS 12
#define MAX_COLUMNS 64

struct function {
	struct tc_sql_context *context;
	const struct tc_analysis_type *type; /* NULL for a stored table */
	const struct tc_table *table;
};

/* One analysis, kept for the query's life, since a join reads its table again and again. */
struct answer {
	struct answer *next;
	struct tc_buf arguments; /* each with its terminator */
	struct tc_request request;
	const struct tc_table *table; /* NULL if this trace or these options do not give it */
	int places[MAX_COLUMNS]; /* of the function's columns in `table`, or -1 */
};

struct virtual_table {
	sqlite3_vtab base;
	const struct function *function;
	const char *columns[MAX_COLUMNS]; /* all that the table can have, but for details */
	int nr_columns;
	struct answer *answers;
};

struct cursor {
	sqlite3_vtab_cursor base;
	const struct answer *answer;
	struct tc_table_cursor rows;
	int64_t rowid;
	bool at_end;
};

static int connect_table(sqlite3 *db, void *registered, int argc TC_UNUSED,
			 const char *const *argv TC_UNUSED, sqlite3_vtab **out,
			 char **message TC_UNUSED)
{
	const struct function *function = registered;
	const struct tc_column *columns = function->table->columns;
	TC_AUTO_BUF sql = { 0 };
	TC_AUTO_FREE struct virtual_table *v = calloc(1, sizeof(*v));
	const char *text;
	int status;

	if (!v)
		return SQLITE_NOMEM;
	v->function = function;
	for (size_t i = 0; i < function->table->nr_columns; i++) {
		if (columns[i].detail)
			continue;
		v->columns[v->nr_columns++] = columns[i].name;
		tc_sql_declare_column(&sql, columns[i].name, columns[i].type, false);
	}
	for (int i = 1; function->type && i <= MAX_ARGUMENTS; i++)
		tc_buf_printf(&sql, ", \"argument %d\" HIDDEN", i);
	tc_buf_putc(&sql, ')');
	text = tc_buf_str(&sql);
	status = sql.failed ? SQLITE_NOMEM : sqlite3_declare_vtab(db, text);
	if (status == SQLITE_OK)
		*out = (sqlite3_vtab *)TC_TAKE(v);
	return status;
}

static void answer_free(struct answer *answer)
{
	if (!answer)
		return;
	tc_request_free(&answer->request);
	tc_buf_free(&answer->arguments);
	free(answer);
}

TC_DEFINE_AUTO(answer, answer_free)

static int disconnect_table(sqlite3_vtab *base)
{
	struct virtual_table *v = (struct virtual_table *)base;

	while (v->answers) {
		struct answer *answer = v->answers;

		v->answers = answer->next;
		answer_free(answer);
	}
	free(v);
	return SQLITE_OK;
}

static struct tc_error *note_needs(const struct virtual_table *v, sqlite3_index_info *info)
{
	struct tc_sql_needs *needs = v->function->context->needs;
	const struct tc_analysis_type *type = v->function->type;
	const char *kind = tc_sql_required_text(info, v->nr_columns);

	if (!needs || !type)
		return NULL;
	if (tc_streq(type->name, "latency") && kind && !strchr(kind, '='))
		return tc_sql_need_kind(needs, kind);
	needs->any_span = true;
	return NULL;
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
	const struct virtual_table *v = (struct virtual_table *)base;
	int nr_own = v->nr_columns, count = 0;

	for (int column = nr_own; column < nr_own + MAX_ARGUMENTS; column++) {
		for (int i = 0; i < info->nConstraint; i++) {
			const struct sqlite3_index_constraint *term = &info->aConstraint[i];

			if (term->iColumn != column || term->op != SQLITE_INDEX_CONSTRAINT_EQ)
				continue;
			if (!term->usable)
				return SQLITE_CONSTRAINT;
			info->aConstraintUsage[i].argvIndex = ++count;
			info->aConstraintUsage[i].omit = true;
		}
	}
	info->estimatedCost = 1000;
	info->estimatedRows = 100;
	return tc_sql_status(v->function->context, note_needs(v, info));
}

static int open_cursor(sqlite3_vtab *base TC_UNUSED, sqlite3_vtab_cursor **out)
{
	struct cursor *c = calloc(1, sizeof(*c));

	if (!c)
		return SQLITE_NOMEM;
	*out = &c->base;
	return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
	tc_table_close(&((struct cursor *)base)->rows);
	free(base);
	return SQLITE_OK;
}

static struct tc_error *analyze(const struct function *function, struct answer *answer)
{
	const struct tc_buf *arguments = &answer->arguments;
	const struct tc_result *result = &answer->request.result;

	TC_TRY(tc_request_init(&answer->request, function->type));
	answer->request.confined = function->context->confined;
	for (size_t at = 0; at < arguments->len; at += strlen(arguments->data + at) + 1)
		TC_TRY(tc_request_set(&answer->request, arguments->data + at));
	TC_TRY(tc_request_run(&answer->request, function->context->trace,
			      &function->context->options));
	TC_TRY(tc_request_answer(&answer->request, NULL));
	for (size_t i = 0; i < result->nr_tables; i++) {
		if (tc_streq(result->tables[i].name, function->table->name))
			answer->table = &result->tables[i];
	}
	return NULL;
}

static struct tc_error *work_out(const struct virtual_table *v, struct answer *answer)
{
	if (v->function->type)
		TC_TRY(analyze(v->function, answer));
	else
		answer->table = v->function->table;
	for (int i = 0; answer->table && i < v->nr_columns; i++)
		answer->places[i] = tc_table_column(answer->table, v->columns[i]);
	return NULL;
}

static struct tc_error *find_answer(struct virtual_table *v, int argc, sqlite3_value **argv,
				    const struct answer **out)
{
	TC_AUTO(answer) *made = calloc(1, sizeof(*made));

	TC_TRY_ALLOC(made);
	for (int i = 0; i < argc; i++) {
		const char *text = (const char *)sqlite3_value_text(argv[i]);

		if (!text)
			return tc_error_new(TC_EUSAGE, "an argument of %s_%s is NULL",
					    v->function->type->name, v->function->table->name);
		tc_buf_add(&made->arguments, text, strlen(text) + 1);
	}
	TC_TRY(tc_buf_error(&made->arguments));
	for (*out = v->answers; *out; *out = (*out)->next) {
		const struct tc_buf *a = &(*out)->arguments, *b = &made->arguments;

		if (a->len == b->len && (!a->len || memcmp(a->data, b->data, a->len) == 0))
			return NULL;
	}
	TC_TRY(work_out(v, made));
	made->next = v->answers;
	*out = v->answers = TC_TAKE(made);
	return NULL;
}

static int next_row(sqlite3_vtab_cursor *base)
{
	struct cursor *c = (struct cursor *)base;

	c->rowid++;
	c->at_end = !c->rows.table || !tc_table_next(&c->rows);
	return tc_sql_status(((struct virtual_table *)base->pVtab)->function->context,
			     TC_TAKE(c->rows.err));
}

static int filter(sqlite3_vtab_cursor *base, int plan TC_UNUSED, const char *unused TC_UNUSED,
		  int argc, sqlite3_value **argv)
{
	struct virtual_table *v = (struct virtual_table *)base->pVtab;
	struct cursor *c = (struct cursor *)base;
	struct tc_error *err = find_answer(v, argc, argv, &c->answer);

	if (err)
		return tc_sql_status(v->function->context, err);
	tc_table_close(&c->rows);
	c->rows.table = c->answer->table;
	c->rowid = 0;
	return next_row(base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
	return ((struct cursor *)base)->at_end;
}

static int get_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
	const struct cursor *c = (struct cursor *)base;
	const struct tc_buf *arguments = &c->answer->arguments;
	int argument = column - ((struct virtual_table *)base->pVtab)->nr_columns;

	if (argument < 0 && c->answer->places[column] >= 0)
		tc_sql_result(result, c->rows.row[c->answer->places[column]]);
	for (size_t at = 0; at < arguments->len && argument >= 0;
	     at += strlen(arguments->data + at) + 1) {
		if (!argument--)
			tc_sql_result(result, tc_datum_name(arguments->data + at));
	}
	return SQLITE_OK;
}

static int get_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
	*rowid = ((struct cursor *)base)->rowid;
	return SQLITE_OK;
}

static int register_function(sqlite3 *db, struct function function, const char *prefix,
			     const char *separator)
{
	static const sqlite3_module module = {
		.xConnect = connect_table,
		.xBestIndex = best_index,
		.xDisconnect = disconnect_table,
		.xOpen = open_cursor,
		.xClose = close_cursor,
		.xFilter = filter,
		.xNext = next_row,
		.xEof = is_at_end,
		.xColumn = get_column,
		.xRowid = get_rowid,
	};
	TC_AUTO_FREE char *name = tc_format("%s%s%s", prefix, separator, function.table->name);
	struct function *kept = name ? malloc(sizeof(*kept)) : NULL;

	if (!kept)
		return SQLITE_NOMEM;
	*kept = function;
	return sqlite3_create_module_v2(db, name, &module, kept, free);
}

/* An event may take the name with an underscore, but none has a dot in its name. */
int tc_sql_register_analyses(sqlite3 *db, struct tc_sql_context *context)
{
	int status = SQLITE_OK;

	for (const struct tc_analysis_type *const *type = tc_analysis_types; *type; type++) {
		for (size_t i = 0; (*type)->tables[i] && status == SQLITE_OK; i++) {
			struct function function = { context, *type, (*type)->tables[i] };

			if (!function.table->detail)
				status =
					register_function(db, function, (*type)->name, "_") ?:
						register_function(db, function, (*type)->name, ".");
		}
	}
	return status;
}

int tc_sql_register_stored(sqlite3 *db, struct tc_sql_context *context,
			   const struct tc_table *table)
{
	struct function function = { context, NULL, table };

	return register_function(db, function, "", "") ?:
		       register_function(db, function, "stored", ":");
}

#endif
