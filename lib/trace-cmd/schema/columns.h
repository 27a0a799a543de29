/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What the fields of an event type mean, as the columns that SQL, the exports, the library and
 * Python all show: one for each field, and derived ones for what `report` would look up.
 * render/values.h reads them from rows.
 */
#pragma once

#include "schema/print-fmt.h"
#include "schema/schema.h"

enum tc_column_kind {
	TC_COLUMN_NUMBER,
	TC_COLUMN_NUMBERS, /* an array; bytes, if the elements are no integers */
	TC_COLUMN_FRAMES, /* an array of a stack's addresses */
	/* The rest are text. */
	TC_COLUMN_STRING,
	TC_COLUMN_LINE, /* a string, less a final newline */
	TC_COLUMN_SYMBOL, /* FIELD_symbol */
	TC_COLUMN_SYMBOLS, /* the same for a stack, joined by the column's `separator` */
	TC_COLUMN_CONSTANT, /* FIELD_string: a constant string of the kernel */
	TC_COLUMN_CONSTANT_OR_HEX, /* that, or else its address in hexadecimal */
	TC_COLUMN_NAME, /* FIELD_name: what the format prints for a number */
	TC_COLUMN_MESSAGE, /* what trace_printk() printed */
};

/*
 * All that differs between the interfaces, each of which must keep what it has always shown under
 * a field's own name. A derived column means the same everywhere.
 */
enum tc_columns_flag {
	TC_COLUMNS_ALL = 1 << 0, /* with the derived columns that the exports give only if asked */
	TC_COLUMNS_COMMON = 1 << 1, /* with the fields that every event has */
	TC_COLUMNS_PADDED_STACKS = 1 << 2, /* the array of a stack keeps the slots after its end */
	TC_COLUMNS_AS_TEXT = 1 << 3, /* a `const char *` is text, and a marker has no newline */
};

struct tc_event_column {
	char *name; /* a C identifier that no other column of the type has */
	const struct tc_field *field; /* NULL for a message */
	enum tc_column_kind kind;
	uint8_t width; /* of a number or an element: 1, 2, 4 or 8 bytes */
	bool is_signed, is_address, is_derived;
	char separator; /* a space, or a newline where user functions may have spaces */
};

/* Immutable once it is made. */
struct tc_event_columns {
	const struct tc_event *event; /* NULL for an unknown id, whose one column is the record */
	struct tc_event_column *items;
	size_t count, nr_common;
	struct tc_print_fmt *fmt; /* NULL without TC_COLUMNS_ALL, or if it cannot be parsed */
	const struct tc_field *
		*named; /* for each piece of `fmt`: the field that it names, or NULL */
};

/* `event` may be NULL. Free `out` even on failure. */
struct tc_error *tc_event_columns_init(struct tc_event_columns *out, struct tc_schema *schema,
				       const struct tc_event *event, unsigned int flags);
void tc_event_columns_free(struct tc_event_columns *columns);

static inline bool tc_column_is_text(const struct tc_event_column *column)
{
	return column->kind >= TC_COLUMN_STRING;
}

static inline bool tc_column_is_bytes(const struct tc_event_column *column)
{
	return column->kind == TC_COLUMN_NUMBERS && column->width == 1;
}
