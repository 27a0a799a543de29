/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The values that a row has in the columns of its type. */
#pragma once

#include "render/piece.h"
#include "render/printer.h"
#include "schema/columns.h"
#include "schema/datum.h"
#include "stream/stream.h"

/* What one thread needs to read columns. Start with { .trace = trace }. */
struct tc_column_reader {
	const struct tc_trace *trace;
	struct tc_column_source *sources; /* as many as the trace has */
	struct tc_buf text; /* `failed` also stands for any other lack of memory */
};

void tc_column_reader_free(struct tc_column_reader *reader);

/* tc_field_string(), with no call for a task's name, the commonest text. */
static TC_ALWAYS_INLINE struct tc_blob tc_row_string(const struct tc_row *row,
						     const struct tc_field *field)
{
	const uint8_t *text;
	size_t first;

	if (!field || field->size != 16 || field->flags & TC_FIELD_DYNAMIC ||
	    (uint64_t)field->offset + 16 > row->size)
		return tc_field_string(field, row->data, row->size);
	text = row->data + field->offset;
	first = tc_before_nul(text);
	return (struct tc_blob){ text, first + (first >> 3) * tc_before_nul(text + 8) };
}

/* tc_column_value() for what is neither a number nor a string. */
struct tc_datum tc_column_look_up(struct tc_column_reader *reader,
				  const struct tc_event_columns *columns,
				  const struct tc_event_column *column, const struct tc_row *row);

/* Whether the column is a number that the record holds, for tc_field_number() to read. */
static inline bool tc_column_has_number(const struct tc_event_column *column,
					const struct tc_row *row)
{
	const struct tc_field *field = column->field;

	return column->kind == TC_COLUMN_NUMBER &&
	       TC_LIKELY(field && (uint64_t)field->offset + field->size <= row->size);
}

/*
 * An integer; a text of any bytes but NUL; for an array, a blob for tc_column_element(); or NULL
 * for what the record or the trace lacks. It is valid until the reader's next call.
 */
static TC_ALWAYS_INLINE struct tc_datum tc_column_value(struct tc_column_reader *reader,
							const struct tc_event_columns *columns,
							const struct tc_event_column *column,
							const struct tc_row *row)
{
	const struct tc_field *field = column->field;
	struct tc_blob text;

	if (tc_column_has_number(column, row))
		return tc_datum_int((int64_t)tc_field_number(field, row->data, row->size));
	if (column->kind == TC_COLUMN_NUMBER)
		return tc_datum_name(NULL);
	if (column->kind != TC_COLUMN_STRING)
		return tc_column_look_up(reader, columns, column, row);
	text = tc_row_string(row, field);
	return tc_datum_bytes(TC_DATUM_TEXT, text.data, text.size);
}

static inline uint64_t tc_column_element(const struct tc_event_column *column,
					 struct tc_datum array, size_t index)
{
	uint64_t v =
		tc_load(array.bytes + index * column->width, column->width, column->field->swap);

	return column->is_signed ? (uint64_t)tc_sign_extend(v, column->width) : v;
}

/* Appends the elements in brackets and in decimal, with `separator` between them. */
void tc_column_put_array(struct tc_buf *out, const struct tc_event_column *column,
			 struct tc_datum array, char separator, bool as_signed);
