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

struct tc_sql_groups;

/*
 * Reads all of `rows`, which must stay open, and keeps their `columns`. If all but the keys are
 * folds, a group's rows are folded together.
 */
struct tc_error *tc_sql_groups_new(struct tc_sql_rows *rows, uint64_t columns,
				   const struct tc_sql_key *keys, size_t nr_keys,
				   struct tc_sql_groups **out);
void tc_sql_groups_free(struct tc_sql_groups *groups);
TC_DEFINE_AUTO(tc_sql_groups, tc_sql_groups_free)

/*
 * The next row, indexed by column and valid until the next call, and how many times it occurs in a
 * row: 0 at the end.
 */
struct tc_error *tc_sql_groups_next(struct tc_sql_groups *groups, const struct tc_datum **row,
				    uint64_t *repeats);
