/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A table in memory, indexed by some columns and then by time, for the inner side of a join.
 * SQLite makes no index of its own on a virtual table, and would read the trace for each row.
 */
#pragma once

#include "sql/rows.h"

struct tc_sql_lookup;

/* Reads `rows`, which it takes over and leaves closed, and keeps their `columns`. */
struct tc_error *tc_sql_lookup_new(struct tc_sql_rows *rows, uint64_t columns, const uint32_t *keys,
				   size_t nr_keys, struct tc_sql_lookup **out);
void tc_sql_lookup_free(struct tc_sql_lookup *lookup);
TC_DEFINE_AUTO(tc_sql_lookup, tc_sql_lookup_free)

/* Adds a value of the next key to a hash, which starts as 0. */
uint64_t tc_sql_lookup_hash(uint64_t hash, const struct tc_datum *value);

/* Places in the index, in time order. `end` is past the last. */
struct tc_sql_range {
	size_t first, end;
};

/* The rows whose keys have this hash, and whose time is from `from` up to and with `to`. */
struct tc_sql_range tc_sql_lookup_find(const struct tc_sql_lookup *lookup, uint64_t hash,
				       int64_t from, int64_t to);
const struct tc_datum *tc_sql_lookup_get(const struct tc_sql_lookup *lookup, size_t place,
					 size_t column);
uint64_t tc_sql_lookup_identify(const struct tc_sql_lookup *lookup, size_t place);
