/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Rows in the order of some columns. For GROUP BY, SQLite would sort every row, which takes many
 * times as long as reading them. Here rows are dealt into groups by hashing, and only the groups
 * are sorted. Within a group they keep their order. Beyond a few megabytes they wait in a
 * temporary file.
 */
#pragma once

#include "sql/rows.h"

struct tc_sql_key {
	uint32_t column;
	bool descending;
};

#define TC_SQL_GROUPS_BUDGET (8U << 20)

/* Which columns of which rows, in the order of which keys. */
struct tc_sql_grouping {
	struct tc_sql_table *table;
	uint64_t columns;
	const struct tc_sql_condition *conditions;
	size_t nr_conditions;
	const struct tc_sql_key *keys;
	size_t nr_keys;
};

struct tc_sql_groups;

/* `budget` is the bytes that they may take in memory. */
struct tc_error *tc_sql_groups_new(const struct tc_sql_grouping *grouping, size_t budget,
				   struct tc_sql_groups **out);
/* Whether all columns but the keys are folds, so that a group's rows are folded together. */
bool tc_sql_groups_fold(const struct tc_sql_groups *groups);
/* Reads all of `rows`. Values of TC_DATUM_NAME are not copied. */
struct tc_error *tc_sql_groups_add_rows(struct tc_sql_groups *groups, struct tc_sql_rows *rows);
/* Reads all of `other`, which is finished and has the same grouping. */
struct tc_error *tc_sql_groups_add_groups(struct tc_sql_groups *groups,
					  struct tc_sql_groups *other);
/* Between the last addition and tc_sql_groups_next(). */
struct tc_error *tc_sql_groups_finish(struct tc_sql_groups *groups);
void tc_sql_groups_free(struct tc_sql_groups *groups);
TC_DEFINE_AUTO(tc_sql_groups, tc_sql_groups_free)

/*
 * The next row, indexed by column and valid until the next call, and how many times it occurs in a
 * row: 0 at the end.
 */
struct tc_error *tc_sql_groups_next(struct tc_sql_groups *groups, const struct tc_datum **row,
				    uint64_t *repeats);
