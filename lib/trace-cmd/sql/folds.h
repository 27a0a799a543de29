/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Passing a row through SQLite costs several times as much as reading it. So the commonest kind
 * of query, which only counts, adds up or takes extremes or percentiles of one table, is rewritten
 *to read columns that hold such results in part:
 *
 *	SELECT comm, count(*), max(duration) FROM runs GROUP BY comm
 *	SELECT comm, ifnull(sum("fold 0"), 0), max("fold 1") FROM runs GROUP BY comm
 *
 * The table is then free to give one row for all those that agree in the other columns used.
 */
#pragma once

#include "sql/table.h"

/*
 * Appends the rewritten query to `out`, and notes its folds in the context. False, with no folds
 * noted, if the query is not of that kind. The result is right only if SQLite then finds in it one
 * SELECT, no rowid, and no function that does not suit folds.
 */
bool tc_sql_rewrite_with_folds(struct tc_sql_context *context, const char *sql, struct tc_buf *out);
bool tc_sql_function_suits_folds(const char *name);
/* Whether there is only white space, comments and semicolons. */
bool tc_sql_is_blank(const char *sql);

/* Adds hidden columns for the context's folds, but not for one that this table cannot have. */
struct tc_error *tc_sql_add_fold_columns(struct tc_sql_table *table);

/* For any but a list: folds `value` into `total`. False, with `total` as it was, if that would
 * overflow. */
static inline bool tc_sql_fold(enum tc_sql_fold fold, struct tc_datum *total, struct tc_datum value)
{
	int64_t sum;

	if (value.type == TC_DATUM_NULL)
		return true;
	if (total->type == TC_DATUM_NULL)
		*total = value;
	else if (fold == TC_SQL_MIN)
		total->number = TC_MIN(total->number, value.number);
	else if (fold == TC_SQL_MAX)
		total->number = TC_MAX(total->number, value.number);
	else if (__builtin_add_overflow(total->number, value.number, &sum))
		return false;
	else
		total->number = sum;
	return true;
}
