/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Prints tables as aligned text, CSV or JSON, in flat memory, escaping their text for each. A
 * failure to write sticks: print freely, and cli_tables_finish() returns it. In JSON, a table is
 * an array of objects, and a result is an object of those.
 */
#pragma once

#include "table/table.h"

enum cli_table_format { CLI_TABLE_TEXT, CLI_TABLE_CSV, CLI_TABLE_JSON };

struct cli_tables_form {
	enum cli_table_format format;
	const char *only; /* NULL, or the one table of a result to print */
	bool durations_in_ticks, times_in_ticks;
	bool unicode; /* bars and sparklines use block characters */
	struct tc_error *(*write)(struct tc_buf *text); /* takes the text, and empties it */
};

struct cli_tables;

struct tc_error *cli_tables_open(const struct cli_tables_form *form, struct cli_tables **out);
struct tc_error *cli_tables_finish(struct cli_tables *t);
void cli_tables_free(struct cli_tables *t);
TC_DEFINE_AUTO(cli_tables, cli_tables_free)

enum cli_column_flag {
	CLI_HIDDEN = 1 << 0,
	CLI_SIGNED = 1 << 1, /* + goes before a positive real */
	CLI_OPTIONAL = 1 << 2, /* it is left out if it has no values */
};

struct cli_column {
	const char *name;
	unsigned int flags;
	const char *heading; /* NULL for its name */
};

/* How text shows a table. CSV and JSON hold the values exact and bare. Zeroed is plain. */
struct cli_style {
	const char *table;
	const struct cli_column *columns; /* those that are not plain, ended by a nameless one */
	/* A last column under this heading, which `draw` makes from each row. */
	const char *drawing;
	void (*draw)(const struct cli_tables *t, const struct tc_table_cursor *row,
		     const void *context, struct tc_buf *out);
	const void *context;
	unsigned int indent; /* an indented table has no blank line before it */
	bool no_headings;
	bool lines; /* values keep their newlines */
};

struct tc_error *cli_print_table(struct cli_tables *t, const struct tc_table *table,
				 const struct cli_style *style);
/* All its tables, or the `only` one, each in the style that names it if there is one. */
struct tc_error *cli_print_result(struct cli_tables *t, const struct tc_result *result,
				  const struct cli_style *styles, size_t nr_styles);

/* A table from the rows of several, with the same columns. Both are borrowed until its end. */
void cli_table_begin(struct cli_tables *t, const struct tc_table *table,
		     const struct cli_style *style);
/* Text is aligned a thousand rows at a time. False once the output has failed. */
bool cli_table_row(struct cli_tables *t, const struct tc_table_cursor *row);
struct tc_error *cli_table_rows(struct cli_tables *t, const struct tc_table *table);
void cli_table_end(struct cli_tables *t);

/* Whether the output is a report in words: text, and not of a single table. */
bool cli_tables_are_prose(const struct cli_tables *t);
/* A line of prose, escaped. */
void cli_say(struct cli_tables *t, const char *fmt, ...) TC_PRINTF(2, 3);
/* A blank line, unless there is one already or nothing has been printed. */
void cli_say_gap(struct cli_tables *t);

struct cli_shown {
	char text[48];
};

/* A number as text shows it in a column of this unit. */
struct cli_shown cli_show(const struct cli_tables *t, enum tc_unit unit, uint64_t value);
/* Appends a character for each uint64_t, taller as it nears `full` or the largest; blank for 0. */
void cli_sparkline(const struct cli_tables *t, struct tc_buf *out, struct tc_blob values,
		   uint64_t full);
void cli_bar(const struct cli_tables *t, struct tc_buf *out, uint64_t value, uint64_t full);

/* Opens `out` on the one row of a result's table. */
struct tc_error *cli_read_record(const struct tc_result *result, const char *name,
				 struct tc_table_cursor *out);

/* A row's values by name: 0 or NULL if there is none. */
#define cli_number(row, name) (tc_table_get(row, name).unsigned_number)
#define cli_text(row, name) (tc_table_get(row, name).bytes)
#define cli_has(row, name) (tc_table_get(row, name).type != TC_DATUM_NULL)
#define cli_shown_at(t, row, name) (cli_show(t, cli_unit(row, name), cli_number(row, name)).text)
#define cli_unit(row, name) ((row)->table->columns[tc_table_column((row)->table, name)].unit)
