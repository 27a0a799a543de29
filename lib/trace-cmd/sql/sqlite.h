/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shared by the files that talk to SQLite. */
#pragma once

#include <sqlite3.h>

#include "sql/groups.h"
#include "sql/lookup.h"

/* One of SQLite's constraints, whose value comes with each scan. */
struct tc_sql_term {
	uint32_t column;
	uint8_t op;
	bool is_constant; /* the same in each */
};

/* A way to read a table, for one place in one statement. */
struct tc_sql_plan {
	uint64_t columns;
	struct tc_sql_term terms[TC_SQL_MAX_TERMS];
	size_t nr_terms;
	bool groups;
	struct tc_sql_key keys[TC_SQL_MAX_TERMS];
	size_t nr_keys;
	bool backwards;
	/* A plan that is run again gets a lookup. Some orders of rows need one from the start. */
	bool wants_lookup;
	struct tc_sql_lookup *lookup;
};

/* plan.c: fills in `plan`, which is zeroed, and SQLite's side of it. */
void tc_sql_plan_choose(struct tc_sql_plan *plan, const struct tc_sql_table *table,
			sqlite3_index_info *info);

/* needs.c: for a context that has `needs`. */
struct tc_error *tc_sql_note_needs(const struct tc_sql_table *table, sqlite3_index_info *info);
struct tc_error *tc_sql_need_kind(struct tc_sql_needs *needs, const char *kind);
/* The constant that a column must equal, or NULL. */
const char *tc_sql_required_text(sqlite3_index_info *info, int column);

/* module.c: makes `name` a table for an event type, by its index, or for what the name says. */
#define TC_SQL_NO_EVENT SIZE_MAX
int tc_sql_register_table(sqlite3 *db, struct tc_sql_context *context, const char *name,
			  size_t event_index);

/* Keeps the error, for the query to return in place of SQLite's own. */
static inline int tc_sql_status(struct tc_sql_context *context, struct tc_error *err)
{
	if (TC_LIKELY(!err))
		return SQLITE_OK;
	context->err = tc_error_first(context->err, err);
	return SQLITE_ERROR;
}

static inline void tc_sql_result(sqlite3_context *result, struct tc_datum value)
{
	if (value.type == TC_DATUM_INT || value.type == TC_DATUM_UINT)
		sqlite3_result_int64(result, value.number);
	else if (value.type == TC_DATUM_NAME)
		sqlite3_result_text(result, value.bytes, -1, SQLITE_TRANSIENT);
	else if (value.type == TC_DATUM_TEXT)
		sqlite3_result_text(result, value.bytes, (int)value.size, SQLITE_TRANSIENT);
	else if (value.type == TC_DATUM_BLOB)
		sqlite3_result_blob(result, value.bytes, (int)value.size, SQLITE_TRANSIENT);
	else if (value.type == TC_DATUM_REAL)
		sqlite3_result_double(result, value.real);
}

/* Adds a column, whose name has no double quote, to what starts empty and lacks its last ")". */
void tc_sql_declare_column(struct tc_buf *sql, const char *name, enum tc_datum_type type,
			   bool hidden);

/* analyses.c: a table-valued function for each table of each analysis. */
int tc_sql_register_analyses(sqlite3 *db, struct tc_sql_context *context);

/* Likewise for a table that the file holds: it is NAME, and "stored:NAME". */
int tc_sql_register_stored(sqlite3 *db, struct tc_sql_context *context,
			   const struct tc_table *table);

/* functions.c */
int tc_sql_register_functions(sqlite3 *db, struct tc_sql_context *context);
