/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sql/query.h"

#include "sql/needs.h"

/* The columns in brackets are those that SELECT * leaves out. */
const char tc_query_schema_sql[] =
	"WITH tables(name, full_name, rows) AS ("
	"  VALUES ('events', 'events', NULL), ('runs', 'runs', NULL), ('wakeups', 'wakeups', NULL),"
	"    ('spans', 'spans', NULL)"
	"  UNION ALL SELECT * FROM ("
	"    SELECT name, system || ':' || name, count(*) FROM events WHERE name NOT NULL"
	"    GROUP BY name, system)"
	"  UNION ALL SELECT * FROM ("
	"    SELECT substr(name, 8), name, NULL FROM pragma_module_list"
	"    WHERE name GLOB 'stored:*' ORDER BY name))"
	"SELECT name AS \"table\", rows, ("
	"  SELECT group_concat(iif(c.hidden, '[' || c.name || ']', c.name), ', ')"
	"  FROM pragma_table_xinfo(full_name) AS c) AS columns "
	"FROM tables";

#if TC_HAVE_SQLITE

#include <errno.h>

#include "base/suggest.h"
#include "sql/folds.h"
#include "sql/sqlite.h"
#include "table/stored.h"

/* Instructions of SQLite between two looks at the context: well under a millisecond of them. */
#define STEPS_PER_CHECK 4096
#define MAX_CONFINED_VALUE (16 << 20) /* bytes */

struct tc_query {
	struct tc_sql_context context;
	sqlite3 *db;
	sqlite3_stmt *statement;
	/* What the authorizer has heard of. */
	unsigned int nr_selects;
	bool defies_folds;
	struct tc_stored **stored;
	size_t nr_stored;
	struct tc_strings names;
	struct tc_column *columns;
	struct tc_datum *row;
	struct tc_table table;
};

static const char *const own_tables[] = { "events", "runs", "wakeups", "spans" };

static struct tc_error *suggest_table(const struct tc_query *query, const char *wanted,
				      struct tc_error *err)
{
	struct tc_suggest suggest = { .wanted = wanted };

	for (size_t i = 0; i < TC_ARRAY_SIZE(own_tables); i++)
		tc_suggest_offer(&suggest, own_tables[i]);
	for (size_t i = 0; i < query->nr_stored; i++)
		tc_suggest_offer(&suggest, tc_stored_table(query->stored[i])->name);
	for (size_t i = 0; i < tc_schema_nr_events(query->context.schema); i++) {
		const char *system, *name;

		tc_schema_event_names(query->context.schema, i, &system, &name);
		tc_suggest_offer(&suggest, name);
	}
	if (query->context.needs)
		return tc_error_hint(tc_suggest_hint(&suggest, err),
				     "'trace-cmd list -e' lists this kernel's events");
	return tc_error_hint(
		tc_suggest_hint(&suggest, err),
		"if it is an event, the trace lacks it; to get it: trace-cmd record -e %s", wanted);
}

/* Shows the line of `sql` that has the byte `offset`, and points at that. */
static struct tc_error *point_at(struct tc_error *err, const char *sql, size_t offset)
{
	const char *line = memrchr(sql, '\n', offset);
	TC_AUTO_BUF pointer = { 0 };

	line = line ? line + 1 : sql;
	for (const char *c = line; c < sql + offset; c++) {
		/* Not for the later bytes of a UTF-8 character. */
		if ((*c & 0xc0) != 0x80)
			tc_buf_putc(&pointer, *c == '\t' ? '\t' : ' ');
	}
	err = tc_error_hint(err, "%.*s", (int)strcspn(line, "\n"), line);
	return tc_error_hint(err, "%s^", tc_buf_str(&pointer));
}

/* SQLite says only "disk I/O error" or "database or disk is full", and names no file. */
static struct tc_error *write_failure(struct tc_query *query, int status)
{
	int cause = status == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(query->db);
	bool only_reads = sqlite3_stmt_readonly(query->statement);
	struct tc_error *err = tc_error_errno(cause ? cause : EIO,
					      "cannot write the query's temporary file%s",
					      only_reads ? "" : ", or a database that it attached");

	return tc_error_hint(err, "set %s to a folder with more room for the temporary file",
			     getenv("SQLITE_TMPDIR") ? "SQLITE_TMPDIR" : "TMPDIR");
}

static struct tc_error *only_reading(void)
{
	return tc_error_new(TC_EUSAGE, "SQL: the trace can only be read from here");
}

/* `sql` is the text that was being prepared, or NULL. */
static struct tc_error *failure(struct tc_query *query, int status, const char *sql)
{
	static const char no_table[] = "no such table: ";
	const char *message = sqlite3_errmsg(query->db);
	int offset = sql ? sqlite3_error_offset(query->db) : -1;
	struct tc_error *err;

	if (query->context.err)
		return TC_TAKE(query->context.err);
	if (status == SQLITE_NOMEM)
		return tc_error_nomem();
	if (status == SQLITE_FULL || sqlite3_extended_errcode(query->db) == SQLITE_IOERR_WRITE)
		return write_failure(query, status);
	err = tc_error_new(status == SQLITE_ERROR ? TC_EUSAGE : TC_EFAILED, "SQL: %s", message);
	if (offset >= 0 && (size_t)offset <= strlen(sql))
		err = point_at(err, sql, offset);
	if (tc_starts_with(message, no_table))
		return suggest_table(query, message + strlen(no_table), err);
	if (tc_starts_with(message, "no such column: "))
		return tc_error_hint(err, "'trace-cmd query --schema' lists the columns");
	return err;
}

/* A bad one is damage, which need not stop a query of the others. */
static struct tc_error *open_stored(struct tc_query *query, struct tc_file *file)
{
	const struct tc_meta *meta = tc_file_meta(file);

	for (size_t i = 0; i < meta->nr_options; i++) {
		TC_AUTO(tc_stored) *stored = NULL;

		if (meta->options[i].id == TC_OPTION_TABLE)
			TC_TRY(tc_file_note_damage(
				file, tc_stored_open(meta->options[i].payload,
						     tc_layout_swap(&meta->layout), &stored)));
		if (!stored)
			continue;
		TC_TRY_ALLOC(TC_PUSH(query->stored, query->nr_stored));
		query->stored[query->nr_stored - 1] = TC_TAKE(stored);
	}
	return NULL;
}

/* A later table takes a name from an earlier one, so the first event of a name comes last. */
static int register_tables(struct tc_query *query)
{
	struct tc_sql_context *context = &query->context;
	TC_AUTO_BUF full_name = { 0 };
	int status = tc_sql_register_analyses(query->db, context);

	for (size_t i = 0; i < query->nr_stored && status == SQLITE_OK; i++)
		status = tc_sql_register_stored(query->db, context,
						tc_stored_table(query->stored[i]));
	for (size_t i = tc_schema_nr_events(context->schema); i-- && status == SQLITE_OK;) {
		const char *system, *name;

		tc_schema_event_names(context->schema, i, &system, &name);
		full_name.len = 0;
		tc_buf_printf(&full_name, "%s:%s", system, name);
		status = tc_sql_register_table(query->db, context, tc_buf_str(&full_name), i);
		if (status == SQLITE_OK)
			status = tc_sql_register_table(query->db, context, name, i);
	}
	for (size_t i = 0; i < TC_ARRAY_SIZE(own_tables) && status == SQLITE_OK; i++)
		status = tc_sql_register_table(query->db, context, own_tables[i], TC_SQL_NO_EVENT);
	return full_name.failed ? SQLITE_NOMEM : status;
}

/* VACUUM attaches too. A pragma may take effect while it is prepared. */
static bool reaches_out(int action, const char *first, const char *second)
{
	static const char *const listings[] = { "module_list", "table_info", "table_xinfo" };

	for (size_t i = 0; action == SQLITE_PRAGMA && i < TC_ARRAY_SIZE(listings); i++) {
		if (!strcasecmp(first, listings[i]))
			return false;
	}
	return action == SQLITE_PRAGMA || action == SQLITE_ATTACH ||
	       (action == SQLITE_FUNCTION &&
		(tc_streq(second, "load_extension") || tc_streq(second, "fts3_tokenizer")));
}

/* The authorizer is also how SQLite tells what a statement consists of. */
static int note_action(void *user, int action, const char *table, const char *name,
		       const char *database TC_UNUSED, const char *view TC_UNUSED)
{
	struct tc_query *query = user;

	if (query->context.confined && reaches_out(action, table, name)) {
		query->context.err = tc_error_first(query->context.err, only_reading());
		return SQLITE_DENY;
	}
	/* SQLite reads the rowid of its own catalogue whenever a table is declared. */
	if (action == SQLITE_READ && table && !tc_starts_with(table, "sqlite_") && name &&
	    tc_streq(name, "ROWID"))
		query->context.reads_rowid = true;
	query->nr_selects += action == SQLITE_SELECT;
	query->defies_folds |= action == SQLITE_FUNCTION && !tc_sql_function_suits_folds(name);
	return SQLITE_OK;
}

/* A join or a sort can run for long without reading the trace. */
static int is_cancelled(void *user)
{
	struct tc_sql_context *context = user;

	if (!context->err)
		context->err = tc_context_check(context->trace->ctx);
	return context->err && context->err->code == TC_ECANCELLED;
}

static struct tc_error *open_database(struct tc_query *query)
{
	int status = sqlite3_open_v2(
		":memory:", &query->db,
		SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);

	/* Otherwise a misspelt "column" would be taken for a string. */
	if (status == SQLITE_OK)
		status = sqlite3_db_config(query->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	if (status == SQLITE_OK && query->context.confined)
		sqlite3_limit(query->db, SQLITE_LIMIT_LENGTH, MAX_CONFINED_VALUE);
	if (status == SQLITE_OK)
		status = sqlite3_set_authorizer(query->db, note_action, query);
	if (status == SQLITE_OK)
		sqlite3_progress_handler(query->db, STEPS_PER_CHECK, is_cancelled, &query->context);
	if (status == SQLITE_OK)
		status = register_tables(query);
	if (status == SQLITE_OK)
		status = tc_sql_register_functions(query->db, &query->context);
	return status == SQLITE_OK ? NULL : failure(query, status, NULL);
}

static struct tc_error *prepare(struct tc_query *query, const char *sql)
{
	if (tc_sql_is_blank(sql))
		return tc_error_new(TC_EUSAGE, "the query is empty");
	for (;;) {
		const char *rest;
		int status = sqlite3_prepare_v2(query->db, sql, -1, &query->statement, &rest);

		if (status != SQLITE_OK)
			return failure(query, status, sql);
		if (query->context.confined && !sqlite3_stmt_readonly(query->statement))
			return only_reading();
		if (tc_sql_is_blank(rest))
			return NULL;
		do
			status = query->statement ? sqlite3_step(query->statement) : SQLITE_DONE;
		while (status == SQLITE_ROW);
		if (status != SQLITE_DONE)
			return failure(query, status, NULL);
		sqlite3_finalize(TC_TAKE(query->statement));
		sql = rest;
	}
}

/* The query as it was written gives the errors and the names, and its rewritten form the rows. */
static struct tc_error *compile(struct tc_query *query, const char *sql)
{
	TC_AUTO_BUF rewritten = { 0 };
	bool folds = tc_sql_rewrite_with_folds(&query->context, sql, &rewritten);
	sqlite3_stmt *other = NULL;

	TC_TRY(prepare(query, sql));
	for (int i = 0; i < sqlite3_column_count(query->statement); i++) {
		const char *name = sqlite3_column_name(query->statement, i);

		TC_TRY_ALLOC(name && tc_strings_add(&query->names, name));
	}
	query->nr_selects = query->defies_folds = 0;
	if (folds)
		sqlite3_prepare_v2(query->db, tc_buf_str(&rewritten), -1, &other, NULL);
	if (other && query->nr_selects == 1 && !query->defies_folds &&
	    !query->context.reads_rowid) {
		sqlite3_finalize(query->statement);
		query->statement = TC_TAKE(other);
	}
	sqlite3_finalize(other);
	return TC_TAKE(query->context.err);
}

static struct tc_datum value_at(sqlite3_stmt *statement, int column)
{
	int type = sqlite3_column_type(statement, column);
	const void *bytes;

	if (type == SQLITE_NULL)
		return TC_NO_DATUM;
	if (type == SQLITE_INTEGER)
		return tc_datum_int(sqlite3_column_int64(statement, column));
	if (type == SQLITE_FLOAT)
		return tc_datum_real(sqlite3_column_double(statement, column));
	bytes = sqlite3_column_blob(statement, column);
	return tc_datum_bytes(type == SQLITE_TEXT ? TC_DATUM_TEXT : TC_DATUM_BLOB, bytes,
			      bytes ? sqlite3_column_bytes(statement, column) : 0);
}

/* Each row is a part of the table, so that it is given as soon as SQLite has it. */
static struct tc_error *step(void *owner, struct tc_table_cursor *cursor)
{
	struct tc_query *query = owner;
	int status = sqlite3_step(query->statement);
	size_t part;

	if (!tc_table_part(cursor, status == SQLITE_ROW ? SIZE_MAX : 0, &part))
		return status == SQLITE_DONE ? NULL : failure(query, status, NULL);
	for (size_t i = 0; i < query->names.count; i++)
		query->row[i] = value_at(query->statement, (int)i);
	return tc_table_add(cursor, query->row);
}

static struct tc_error *describe_result(struct tc_query *query)
{
	size_t count = query->names.count;

	TC_TRY_ALLOC(query->row = calloc(count + 1, sizeof(*query->row)));
	TC_TRY_ALLOC(query->columns = calloc(count + 1, sizeof(*query->columns)));
	for (size_t i = 0; i < count; i++)
		query->columns[i].name = query->names.items[i];
	query->table = (struct tc_table){ .columns = query->columns,
					  .nr_columns = count,
					  .fill = step,
					  .keys = (const char *const *)query->names.items,
					  .owner = query };
	return NULL;
}

static struct tc_error *make(struct tc_trace *trace, const char *sql,
			     const struct tc_span_options *scope, struct tc_sql_needs *needs,
			     bool confined, struct tc_query **out)
{
	TC_AUTO(tc_query) *query = calloc(1, sizeof(*query));
	struct tc_sql_context *context;

	TC_TRY_ALLOC(query);
	if (trace->nr_files != 1)
		return tc_error_new(TC_EUSAGE, "a query reads one file");
	context = &query->context;
	context->trace = trace;
	context->schema = tc_file_schema(trace->files[0]);
	context->to = UINT64_MAX;
	context->options = *scope;
	context->needs = needs;
	context->confined = confined;
	if (context->options.selection)
		TC_TRY(tc_selection_range(context->options.selection, trace, &context->from,
					  &context->to));
	TC_TRY(open_stored(query, trace->files[0]));
	TC_TRY(open_database(query));
	TC_TRY(compile(query, sql));
	TC_TRY(describe_result(query));
	*out = TC_TAKE(query);
	return NULL;
}

struct tc_error *tc_query_new(struct tc_trace *trace, const char *sql,
			      const struct tc_span_options *scope, struct tc_query **out)
{
	return make(trace, sql, scope, NULL, false, out);
}

struct tc_error *tc_query_new_confined(struct tc_trace *trace, const char *sql,
				       const struct tc_span_options *scope, struct tc_query **out)
{
	return make(trace, sql, scope, NULL, true, out);
}

struct tc_error *tc_query_needs(struct tc_trace *trace, const char *sql, struct tc_sql_needs *out)
{
	TC_AUTO(tc_query) *query = NULL;

	return make(trace, sql, &(struct tc_span_options){ 0 }, out, false, &query);
}

void tc_query_free(struct tc_query *query)
{
	if (!query)
		return;
	sqlite3_finalize(query->statement);
	sqlite3_close(query->db);
	tc_error_free(query->context.err);
	for (size_t i = 0; i < query->nr_stored; i++)
		tc_stored_free(query->stored[i]);
	free(query->stored);
	tc_strings_free(&query->names);
	free(query->columns);
	free(query->row);
	free(query);
}

const struct tc_table *tc_query_table(const struct tc_query *query)
{
	return &query->table;
}

enum tc_datum_type tc_query_declared_type(const struct tc_query *query, size_t column)
{
	const char *type = sqlite3_column_decltype(query->statement, (int)column) ?: "";

	if (tc_streq(type, "INTEGER"))
		return TC_DATUM_INT;
	if (tc_streq(type, "REAL"))
		return TC_DATUM_REAL;
	if (tc_streq(type, "TEXT"))
		return TC_DATUM_TEXT;
	return tc_streq(type, "BLOB") ? TC_DATUM_BLOB : TC_DATUM_NULL;
}

#else

struct tc_error *tc_query_new(struct tc_trace *trace TC_UNUSED, const char *sql TC_UNUSED,
			      const struct tc_span_options *scope TC_UNUSED,
			      struct tc_query **out TC_UNUSED)
{
	return tc_error_new(TC_EUNSUPPORTED, "this build has no SQLite, so it cannot run queries");
}

struct tc_error *tc_query_needs(struct tc_trace *trace, const char *sql,
				struct tc_sql_needs *out TC_UNUSED)
{
	return tc_query_new(trace, sql, NULL, NULL);
}

struct tc_error *tc_query_new_confined(struct tc_trace *trace, const char *sql,
				       const struct tc_span_options *scope, struct tc_query **out)
{
	return tc_query_new(trace, sql, scope, out);
}

/* There is never a query to call these on. */

void tc_query_free(struct tc_query *query TC_UNUSED)
{
}

const struct tc_table *tc_query_table(const struct tc_query *query TC_UNUSED)
{
	return NULL;
}

enum tc_datum_type tc_query_declared_type(const struct tc_query *query TC_UNUSED,
					  size_t column TC_UNUSED)
{
	return TC_DATUM_NULL;
}

#endif
