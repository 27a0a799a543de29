/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An event type as a list of typed values: its own fields, and after those that only point to
 * something, a column with the text that `report` would show for it.
 */
#pragma once

#include "render/printer.h"
#include "stream/stream.h"

enum tc_column_kind {
	TC_COLUMN_NUMBER,
	TC_COLUMN_NUMBERS, /* an array; bytes, if the elements are no integers */
	TC_COLUMN_FRAMES, /* an array of a stack's addresses */
	/* The rest are text. */
	TC_COLUMN_STRING,
	TC_COLUMN_SYMBOL, /* FIELD_symbol */
	TC_COLUMN_SYMBOLS, /* the same for a stack, joined by spaces */
	TC_COLUMN_CONSTANT, /* FIELD_string: a constant string of the kernel */
	TC_COLUMN_MESSAGE, /* what trace_printk() printed */
};

struct tc_column {
	char *name; /* a C identifier that no other column of the type has */
	const struct tc_field *field;
	enum tc_column_kind kind;
	uint8_t width; /* of a number or an element: 1, 2, 4 or 8 bytes */
	bool is_signed, is_address;
};

/* Immutable once it is made. */
struct tc_columns {
	const struct tc_event *event; /* NULL for an unknown id, whose one column is the record */
	char *system, *name; /* of only letters, digits and _.-, and never empty */
	struct tc_column *items;
	size_t count;
	const struct tc_field *stack_size;
	struct tc_printer *printer; /* for a message */
};

/* For the type of `row`. Free `out` even on failure. */
struct tc_error *tc_columns_init(struct tc_columns *out, struct tc_schema *schema,
				 const struct tc_row *row);
void tc_columns_free(struct tc_columns *columns);

/* What one thread needs to read text columns. Start with { .trace = trace }. */
struct tc_column_reader {
	const struct tc_trace *trace;
	struct tc_print_context **contexts; /* for each source */
	struct tc_buf text; /* `failed` also stands for any other lack of memory */
};

void tc_column_reader_free(struct tc_column_reader *reader);

static inline bool tc_column_is_text(const struct tc_column *column)
{
	return column->kind >= TC_COLUMN_STRING;
}

/* False if the record is too short to have it. */
static inline bool tc_column_number(const struct tc_column *column, const struct tc_row *row,
				    uint64_t *out)
{
	*out = tc_field_number(column->field, row->data, row->size);
	return column->field->offset + column->field->size <= row->size;
}

/* The number of elements, for tc_column_element(). `bytes` gets the first. */
size_t tc_column_array(const struct tc_columns *columns, const struct tc_column *column,
		       const struct tc_row *row, const uint8_t **bytes);

static inline uint64_t tc_column_element(const struct tc_column *column, const uint8_t *bytes,
					 size_t index)
{
	uint64_t v = tc_load(bytes + index * column->width, column->width, column->field->swap);

	return column->is_signed ? (uint64_t)tc_sign_extend(v, column->width) : v;
}

/* Any bytes but NUL, valid until the reader's next call. `data` is NULL if there is no value. */
struct tc_blob tc_column_text(struct tc_column_reader *reader, const struct tc_columns *columns,
			      const struct tc_column *column, const struct tc_row *row);

/* Appends the elements in decimal, with `separator` between them. */
void tc_column_put_array(struct tc_buf *out, const struct tc_columns *columns,
			 const struct tc_column *column, const struct tc_row *row, char separator);
