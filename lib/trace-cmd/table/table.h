/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Every answer is a set of named tables, with typed columns. A table is worked out a part at a
 * time as its cursor reads it, so an unread one costs nothing. One thread at a time.
 */
#pragma once

#include "base/buf.h"
#include "schema/datum.h"

enum tc_unit {
	TC_UNIT_NONE,
	TC_UNIT_COUNT,
	TC_UNIT_DURATION, /* in ns, or in a counter's ticks: see struct tc_result */
	TC_UNIT_TIME, /* on the trace's timeline; likewise */
	TC_UNIT_PERCENT,
	TC_UNIT_BYTES,
};

struct tc_column {
	const char *name;
	enum tc_datum_type type; /* of its values that are not null; TEXT stands for NAME too */
	enum tc_unit unit;
	bool detail; /* for a report in words or drawings, and not shown as a column */
};

/* clang-format off */
#define TC_TEXT(name) { name, TC_DATUM_TEXT, TC_UNIT_NONE, false }
#define TC_INT(name) { name, TC_DATUM_INT, TC_UNIT_NONE, false }
#define TC_UINT(name, unit) { name, TC_DATUM_UINT, TC_UNIT_##unit, false }
#define TC_PERCENT(name) { name, TC_DATUM_REAL, TC_UNIT_PERCENT, false }
#define TC_DETAIL(name, type) { name, TC_DATUM_##type, TC_UNIT_NONE, true }
/* clang-format on */

struct tc_table_cursor;

struct tc_table {
	const char *name;
	const struct tc_column *columns; /* 64 at most */
	size_t nr_columns;
	/* Adds the rows of one part. Unless it calls tc_table_part(), there is only one. */
	struct tc_error *(*fill)(void *owner, struct tc_table_cursor *cursor);
	bool is_record; /* it has one row */
	bool detail; /* likewise */

	/* Set by tc_result_add(). */
	const char *const *keys; /* the columns' names, with _ns or _ticks after a time's */
	uint64_t omitted;
	void *owner;
};

/* For an initialiser of struct tc_table. */
#define TC_COLUMNS(array) .columns = (array), .nr_columns = TC_ARRAY_SIZE(array)
#define TC_COLUMN_BIT(index) (UINT64_C(1) << (index))

/* Zeroed is empty. */
struct tc_result {
	struct tc_table *tables;
	size_t nr_tables;
	bool durations_in_ticks, times_in_ticks; /* set before tables are added */
};

/* Adds a table without the columns in `omitted`. Its `fill` still gives a value for each. */
struct tc_error *tc_result_add(struct tc_result *result, const struct tc_table *table, void *owner,
			       uint64_t omitted);
/* NULL if it has none of this name. */
const struct tc_table *tc_result_table(const struct tc_result *result, const char *name);
/* For a name that a user gave: that of no table, or of a detail, is TC_EUSAGE. */
struct tc_error *tc_result_find(const struct tc_result *result, const char *name,
				const struct tc_table **out);
void tc_result_free(struct tc_result *result);
#define TC_AUTO_RESULT __attribute__((cleanup(tc_result_free))) struct tc_result

/* The index of the column with this name, or -1. */
int tc_table_column(const struct tc_table *table, const char *name);

/* Open it with an initialiser, `{ table }`. Several may read one table at once. */
struct tc_table_cursor {
	const struct tc_table *table;
	const struct tc_datum *row; /* a value for each column, until the next call */
	struct tc_error *err; /* why it ended early; take it with TC_TAKE() */

	struct tc_buf values, texts;
	size_t part, nr_parts, offset;
};

/* False at the end, or on failure. */
bool tc_table_next(struct tc_table_cursor *cursor);
/* The value in this row of the column with this name; null if there is no such column. */
struct tc_datum tc_table_get(const struct tc_table_cursor *cursor, const char *name);
void tc_table_close(struct tc_table_cursor *cursor);
#define TC_AUTO_CURSOR __attribute__((cleanup(tc_table_close))) struct tc_table_cursor

/* For `fill`: the table has `count` parts, and this call is for `index`. False if it has none. */
bool tc_table_part(struct tc_table_cursor *cursor, size_t count, size_t *index);
/* For `fill`. TEXT and BLOB are copied, and terminated; a NAME must live as long as the result. */
struct tc_error *tc_table_add(struct tc_table_cursor *cursor, const struct tc_datum *values);
#define TC_TABLE_ADD(cursor, ...) tc_table_add(cursor, (const struct tc_datum[]){ __VA_ARGS__ })

#define TC_NO_DATUM ((struct tc_datum){ .type = TC_DATUM_NULL })
/* The value is worked out only if it is known. */
#define TC_DATUM_IF(known, value) ((known) ? (value) : TC_NO_DATUM)

/* `part` as a percentage of `whole`; null if that is 0. */
static inline struct tc_datum tc_datum_percent(uint64_t part, uint64_t whole)
{
	return TC_DATUM_IF(whole, tc_datum_real(100.0 * (double)part / (double)whole));
}
