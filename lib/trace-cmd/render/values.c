/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/values.h"

#include "render/print.h"
#include "render/user-code.h"

struct tc_column_source {
	struct tc_print_context *context;
	const struct tc_event *printed; /* the type that `printer` is for */
	struct tc_printer *printer; /* NULL if its format does not compile */
};

void tc_column_reader_free(struct tc_column_reader *reader)
{
	for (size_t i = 0; reader->sources && i < reader->trace->nr_sources; i++) {
		tc_print_context_free(reader->sources[i].context);
		tc_printer_free(reader->sources[i].printer);
	}
	free(reader->sources);
	tc_buf_free(&reader->text);
}

/* NULL when out of memory. */
static struct tc_column_source *source_of(struct tc_column_reader *reader, const struct tc_row *row)
{
	if (!reader->sources)
		reader->sources = calloc(reader->trace->nr_sources, sizeof(*reader->sources));
	if (reader->sources && !reader->sources[row->source].context)
		tc_error_free(tc_print_context_new(reader->trace->sources[row->source].schema,
						   &reader->sources[row->source].context));
	if (reader->sources && reader->sources[row->source].context)
		return &reader->sources[row->source];
	reader->text.failed = true;
	return NULL;
}

void tc_column_put_array(struct tc_buf *out, const struct tc_event_column *column,
			 struct tc_datum array, char separator, bool as_signed)
{
	size_t count = array.size / column->width;
	char *to = tc_buf_reserve(out, count * (TC_DIGITS_MAX + 1) + 2);

	if (!to)
		return;
	*to++ = '[';
	for (size_t i = 0; i < count; i++) {
		uint64_t v = tc_column_element(column, array, i);

		to = as_signed ? tc_put_sdec(to, (int64_t)v) : tc_put_udec(to, v);
		*to++ = separator;
	}
	to -= count > 0;
	*to++ = ']';
	out->len = to - out->data;
}

static struct tc_datum text_of(struct tc_buf *text)
{
	const char *bytes = tc_buf_str(text);

	return tc_datum_bytes(TC_DATUM_TEXT, bytes, text->failed ? 0 : text->len);
}

static struct tc_datum stack_frames(const struct tc_row *row)
{
	struct tc_frames frames = tc_frames_decode(row->event, row->data, row->size);

	return tc_datum_bytes(TC_DATUM_BLOB, frames.data, frames.count * frames.width);
}

static struct tc_datum stack_symbols(struct tc_print_context *context, const struct tc_row *row,
				     char separator, struct tc_buf *text)
{
	struct tc_frames frames = tc_frames_decode(row->event, row->data, row->size);
	struct tc_frame_scope scope = tc_print_scope(context, row->pid, row->raw_ts);

	for (size_t i = 0; i < frames.count; i++) {
		if (i)
			tc_buf_putc(text, separator);
		tc_print_frame_levels(&scope, tc_frames_get(&frames, i), text);
	}
	return text_of(text);
}

/* The printer's text is "function: message". */
static struct tc_datum message(struct tc_column_source *source, const struct tc_row *row,
			       struct tc_buf *text)
{
	const char *start;
	size_t length;

	if (source->printed != row->event) {
		source->printed = row->event;
		tc_printer_free(TC_TAKE(source->printer));
		/* A format that does not compile leaves the column without values. */
		tc_error_free(
			tc_printer_compile(source->context->schema, row->event, &source->printer));
	}
	if (!source->printer ||
	    tc_printer_run(source->printer, source->context, row->data, row->size, text))
		return tc_datum_name(NULL);
	start = strstr(tc_buf_str(text), ": ");
	start = start ? start + 2 : tc_buf_str(text);
	length = strlen(start);
	return tc_datum_bytes(TC_DATUM_TEXT, start, length - (length && start[length - 1] == '\n'));
}

/* Pieces that stand apart in the format are joined by a space. */
static struct tc_datum name(struct tc_print_context *context,
			    const struct tc_event_columns *columns, const struct tc_field *field,
			    const struct tc_row *row, struct tc_buf *text)
{
	const struct tc_print_fmt *fmt = columns->fmt;
	struct tc_datum whole;
	struct tc_scan trimmed;

	if (row->size < fmt->min_size)
		return tc_datum_name(NULL);
	context->data = row->data;
	context->size = row->size;
	context->failure = NULL;
	for (size_t i = 0; i < fmt->nr_pieces; i++) {
		if (columns->named[i] != field)
			continue;
		if (text->len && text->data[text->len - 1] != ' ' &&
		    (columns->named[i - 1] != field || tc_scan_left(fmt->pieces[i].literal)))
			tc_buf_putc(text, ' ');
		tc_print_text(context, fmt->pieces[i].value, text);
	}
	if (context->failure)
		return tc_datum_name(NULL);
	whole = text_of(text);
	trimmed = tc_scan_trim(tc_scan_of(tc_datum_blob(whole)));
	return tc_datum_bytes(TC_DATUM_TEXT, trimmed.at, tc_scan_left(trimmed));
}

static struct tc_datum pointed_to(struct tc_print_context *context,
				  const struct tc_event_column *column, const struct tc_row *row,
				  struct tc_buf *text)
{
	const struct tc_field *field = column->field;
	const struct tc_symbol *symbol;
	struct tc_blob constant;
	uint64_t address;

	if ((uint64_t)field->offset + field->size > row->size)
		return tc_datum_name(NULL);
	address = tc_load(row->data + field->offset, field->size, field->swap);
	if (column->kind == TC_COLUMN_SYMBOL) {
		symbol = tc_print_symbol(context, address);
		return symbol ? tc_datum_bytes(TC_DATUM_TEXT, symbol->name,
					       strnlen(symbol->name, symbol->name_length)) :
				tc_datum_name(NULL);
	}
	constant = tc_print_constant_string(context, address);
	if (constant.data)
		return tc_datum_bytes(TC_DATUM_TEXT, constant.data, constant.size);
	if (!address || column->kind == TC_COLUMN_CONSTANT)
		return tc_datum_name(NULL);
	tc_buf_puts(text, "0x");
	tc_buf_hex(text, address);
	return text_of(text);
}

struct tc_datum tc_column_look_up(struct tc_column_reader *reader,
				  const struct tc_event_columns *columns,
				  const struct tc_event_column *column, const struct tc_row *row)
{
	const struct tc_field *field = column->field;
	struct tc_column_source *source;
	struct tc_blob bytes;

	if (column->kind == TC_COLUMN_FRAMES)
		return stack_frames(row);
	if (column->kind == TC_COLUMN_NUMBERS) {
		bytes = tc_field_bytes(field, row->data, row->size);
		return tc_datum_bytes(TC_DATUM_BLOB, bytes.data, bytes.size);
	}
	if (column->kind == TC_COLUMN_LINE) {
		bytes = tc_field_string(field, row->data, row->size);
		bytes.size -= bytes.size && ((const char *)bytes.data)[bytes.size - 1] == '\n';
		return tc_datum_bytes(TC_DATUM_TEXT, bytes.data, bytes.size);
	}
	source = source_of(reader, row);
	reader->text.len = 0;
	if (!source)
		return tc_datum_name(NULL);
	if (column->kind == TC_COLUMN_MESSAGE)
		return message(source, row, &reader->text);
	if (column->kind == TC_COLUMN_NAME)
		return name(source->context, columns, field, row, &reader->text);
	if (column->kind == TC_COLUMN_SYMBOLS)
		return stack_symbols(source->context, row, column->separator, &reader->text);
	return pointed_to(source->context, column, row, &reader->text);
}
