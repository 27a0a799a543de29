/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Prints tables as aligned text, CSV or JSON, in flat memory, escaping their text for each. A
 * failure sticks: print freely, and tc_tables_finish() returns it. One thread at a time.
 *
 * In JSON, a table is an array of objects, and a document of named tables is an object of those.
 * CSV holds a single table: the first, unless `only` names another.
 */
#pragma once

#include "base/buf.h"

enum tc_table_format { TC_TABLE_TEXT, TC_TABLE_CSV, TC_TABLE_JSON };

/* "text", "csv" or "json"; anything else is TC_EUSAGE. */
struct tc_error *tc_table_format_parse(const char *text, enum tc_table_format *out);

/* How text shows a column's numbers. CSV and JSON always hold them exact and bare. */
enum tc_unit {
	TC_UNIT_NONE,
	TC_UNIT_COUNT, /* 1,234,567 */
	TC_UNIT_DURATION, /* 1.25 ms; the column's name gains _ns or _ticks */
	TC_UNIT_TIME, /* 1234.567890, as `report` shows it; the name gains _ns or _ticks */
	TC_UNIT_PERCENT, /* 12.5%, of a real */
	TC_UNIT_BAR, /* a real from 0 to 1, as a bar; in text only */
};

enum tc_column_flag {
	TC_COLUMN_NOT_IN_TEXT = 1 << 0,
	TC_COLUMN_ONLY_IN_TEXT = 1 << 1,
	TC_COLUMN_SIGN = 1 << 2, /* text puts + before a positive number */
	TC_COLUMN_LINES = 1 << 3, /* text keeps a cell's newlines, as for a drawn histogram */
	TC_COLUMN_OPTIONAL = 1 << 4, /* text leaves it out if all its cells are empty */
};

struct tc_column {
	const char *name; /* the key in CSV and JSON, and the heading in text */
	enum tc_unit unit;
	unsigned int flags;
	const char *heading; /* another heading for text, or NULL */
};

enum tc_cell_type {
	TC_CELL_NULL,
	TC_CELL_INT,
	TC_CELL_UINT,
	TC_CELL_REAL,
	TC_CELL_TEXT, /* untrusted bytes */
	TC_CELL_BLOB, /* shown in hexadecimal */
};

struct tc_cell {
	enum tc_cell_type type;
	union {
		int64_t i;
		uint64_t u;
		double real;
		struct tc_blob bytes;
	};
};

#define TC_NO_CELL ((struct tc_cell){ .type = TC_CELL_NULL })

static inline struct tc_cell tc_cell_int(int64_t value)
{
	return (struct tc_cell){ .type = TC_CELL_INT, .i = value };
}

static inline struct tc_cell tc_cell_uint(uint64_t value)
{
	return (struct tc_cell){ .type = TC_CELL_UINT, .u = value };
}

static inline struct tc_cell tc_cell_real(double value)
{
	return (struct tc_cell){ .type = TC_CELL_REAL, .real = value };
}

/* NULL gives an empty cell. */
static inline struct tc_cell tc_cell_text(const char *text)
{
	return text ? (struct tc_cell){ .type = TC_CELL_TEXT, .bytes = { text, strlen(text) } } :
		      TC_NO_CELL;
}

/* `part` as a percentage of `whole`; empty if that is 0. */
static inline struct tc_cell tc_cell_percent(uint64_t part, uint64_t whole)
{
	return whole ? tc_cell_real(100.0 * (double)part / (double)whole) : TC_NO_CELL;
}

struct tc_table {
	const char *name; /* NULL if the document is this table alone */
	const char *title; /* a line above it in text, or NULL */
	const struct tc_column *columns;
	size_t nr_columns;
	/* It has one row: text shows a line for each cell that is not empty, and JSON an object. */
	bool is_record;
	bool no_headings; /* in text */
	unsigned int indent; /* in text; an indented table has no blank line before it */
};

/* For an initialiser of struct tc_table. */
#define TC_COLUMNS(array) .columns = (array), .nr_columns = TC_ARRAY_SIZE(array)

struct tc_tables_options {
	enum tc_table_format format;
	const char *only; /* NULL, or the one table to print; an unknown name is TC_EUSAGE */
	bool durations_in_ticks, times_in_ticks; /* under a counter clock */
	bool unicode; /* bars and sparklines use block characters */
	struct tc_error *(*write)(struct tc_buf *text); /* takes the text, and empties it */
};

struct tc_tables;

struct tc_error *tc_tables_new(const struct tc_tables_options *options, struct tc_tables **out);
void tc_tables_free(struct tc_tables *tables);
TC_DEFINE_AUTO(tc_tables, tc_tables_free)

/* `table` is borrowed until tc_table_end(). */
void tc_table_begin(struct tc_tables *tables, const struct tc_table *table);
/*
 * A cell for each column; the bytes are copied. Text is aligned a thousand rows at a time. Returns
 * false once the output has failed, so that a long table can stop.
 */
bool tc_table_row(struct tc_tables *tables, const struct tc_cell *cells);
/* Whether the table that was begun is printed: if not, its rows need not be worked out. */
bool tc_table_is_shown(const struct tc_tables *tables);
void tc_table_end(struct tc_tables *tables);
/* A line of prose, escaped; only in text, and not with `only`. An empty one is a blank line. */
void tc_tables_say(struct tc_tables *tables, const char *fmt, ...) TC_PRINTF(2, 3);
/* A blank line of prose, unless there is one already or nothing has been printed. */
void tc_tables_gap(struct tc_tables *tables);
/* Whether prose is shown. */
bool tc_tables_are_prose(const struct tc_tables *tables);
struct tc_error *tc_tables_finish(struct tc_tables *tables);

/* A number as text shows it in a column of this unit, returned by value. */
struct tc_cell_shown {
	char text[48];
};

struct tc_cell_shown tc_tables_show(const struct tc_tables *tables, enum tc_unit unit,
				    uint64_t value);

/* Appends a character for each value, taller as it nears `full` (0: the largest); blank for 0. */
void tc_tables_sparkline(const struct tc_tables *tables, struct tc_buf *out, const uint64_t *values,
			 size_t count, uint64_t full);
