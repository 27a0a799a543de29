/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The rows of a scan that meet some conditions, one at a time. */
#pragma once

#include "sql/table.h"

/* SQLite tests every row again, so any others do no harm. */
#define TC_SQL_MAX_TERMS 8

/* A column of numbers is within a range, or a column of text is equal to `text`. */
struct tc_sql_condition {
	const struct tc_sql_column *column;
	int64_t min, max;
	struct tc_datum text;
};

/* Zeroed is closed. */
struct tc_sql_rows {
	struct tc_sql_scan *scan;
	size_t index, count; /* in the scan's batch; `count` is 0 at the end */
	struct tc_sql_condition conditions[TC_SQL_MAX_TERMS];
	size_t nr_conditions;
};

/*
 * Opens a scan of `columns`, as narrow as the conditions allow, and moves to its first row. Their
 * texts are copied. Close `rows` on failure too.
 */
struct tc_error *tc_sql_rows_open(struct tc_sql_rows *rows, struct tc_sql_table *table,
				  uint64_t columns, const struct tc_sql_condition *conditions,
				  size_t nr_conditions);
/*
 * The same in steps, for a caller that adds to the request, which borrows from the conditions.
 * The last step is tc_sql_rows_settle().
 */
struct tc_sql_request tc_sql_request_for(uint64_t columns,
					 const struct tc_sql_condition *conditions,
					 size_t nr_conditions);
struct tc_error *tc_sql_rows_prepare(struct tc_sql_rows *rows, struct tc_sql_table *table,
				     const struct tc_sql_request *request,
				     const struct tc_sql_condition *conditions,
				     size_t nr_conditions);
void tc_sql_rows_close(struct tc_sql_rows *rows);

/* Moves on from `index` to a row that meets the conditions. */
struct tc_error *tc_sql_rows_settle(struct tc_sql_rows *rows);

static inline struct tc_error *tc_sql_rows_advance(struct tc_sql_rows *rows)
{
	if (TC_LIKELY(++rows->index < rows->count && !rows->nr_conditions))
		return NULL;
	return tc_sql_rows_settle(rows);
}

static inline struct tc_datum tc_sql_rows_get(struct tc_sql_rows *rows, size_t column)
{
	const struct tc_sql_column *described = &rows->scan->table->columns[column];
	struct tc_datum value;

	if (described->counts_all)
		return tc_datum_int(1);
	value = rows->scan->get(rows->scan, rows->index, described);
	return described->fold == TC_SQL_COUNT ? tc_datum_int(value.type != TC_DATUM_NULL) : value;
}

/* The same for `count` rows of the batch, if the scan has `get_many` for the column. */
static inline void tc_sql_rows_get_many(struct tc_sql_rows *rows, size_t column, size_t count,
					struct tc_datum *out)
{
	const struct tc_sql_column *described = &rows->scan->table->columns[column];

	if (!described->counts_all)
		rows->scan->get_many(rows->scan, rows->index, count, described, out);
	for (size_t i = 0; described->fold == TC_SQL_COUNT && i < count; i++)
		out[i] = tc_datum_int(described->counts_all || out[i].type != TC_DATUM_NULL);
}
