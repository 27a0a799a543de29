/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Groups gather in memory until that is full, and are then sorted and written out as one run. At
 * the end the runs are merged. A run holds, for each group, a header, its key, and its other
 * columns row by row. A value is its type, then 8 bytes, or a size and the bytes.
 */
#pragma once

#include "base/map.h"
#include "sql/groups.h"

#define MAX_ENCODED_FIXED 9
#define SCRATCH_NAME "the query's temporary file"

struct tc_sql_group_header {
	uint64_t key_size, nr_rows;
};

struct tc_sql_run {
	uint64_t at, end; /* what is still in the file */
	struct tc_buf bytes;
	size_t used; /* of `bytes` */
	struct tc_buf key; /* of the group in hand */
	uint64_t rows_left;
};

struct tc_sql_groups {
	struct tc_sql_key keys[TC_SQL_MAX_TERMS];
	size_t nr_keys;
	uint32_t *others; /* the columns that are no keys */
	size_t nr_others;
	uint8_t *folding; /* the enum tc_sql_fold of each of them */
	bool folds;
	const struct tc_context *ctx;

	struct tc_map by_hash;
	struct tc_sql_group **groups;
	size_t nr_groups, memory, budget;
	struct tc_buf key_texts[TC_SQL_MAX_TERMS];

	int fd;
	uint64_t file_size;
	struct tc_sql_run *runs;
	size_t nr_runs;
	struct tc_sql_run **heap; /* the runs that are not finished, with the next on top */
	size_t heap_size;
	bool in_group;
	struct tc_datum *row;
};

static inline bool has_bytes(uint8_t type)
{
	return type == TC_DATUM_TEXT || type == TC_DATUM_BLOB;
}

static inline size_t encoded_size(const struct tc_datum *value)
{
	return has_bytes(value->type) ? 1 + sizeof(value->size) + value->size : MAX_ENCODED_FIXED;
}

static inline char *encode(char *to, const struct tc_datum *value)
{
	*to++ = (char)value->type;
	if (!has_bytes(value->type))
		return mempcpy(to, &value->number, sizeof(value->number));
	return mempcpy(mempcpy(to, &value->size, sizeof(value->size)), value->bytes, value->size);
}

static inline const char *decode(const char *from, struct tc_datum *value)
{
	*value = (struct tc_datum){ .type = *from++ };
	if (!has_bytes(value->type)) {
		memcpy(&value->number, from, sizeof(value->number));
		return from + sizeof(value->number);
	}
	memcpy(&value->size, from, sizeof(value->size));
	value->bytes = from + sizeof(value->size);
	return value->bytes + value->size;
}

static inline int compare_keys(const struct tc_sql_groups *g, const char *a, const char *b)
{
	for (size_t i = 0; i < g->nr_keys; i++) {
		struct tc_datum x, y;
		int order;

		a = decode(a, &x);
		b = decode(b, &y);
		order = tc_datum_compare(&x, &y);
		if (order)
			return g->keys[i].descending == (order < 0) ? 1 : -1;
	}
	return 0;
}

/* Once the last run has been made. */
struct tc_error *tc_sql_groups_start_merging(struct tc_sql_groups *g);
