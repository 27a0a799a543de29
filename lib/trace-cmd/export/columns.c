/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/columns.h"

#include "base/digits.h"
#include "schema/text.h"

/* The whole of a record whose format is unknown. */
static const struct tc_field whole_record = {
	.name = "data", .type = "u8[]", .element_size = 1, .flags = TC_FIELD_ARRAY
};

static bool is_integer_size(uint32_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static char *plain_name(const char *name)
{
	char *plain = strndup(*name ? name : "_", 200);

	for (char *c = plain; c && *c; c++) {
		if (!tc_is_word(*c) && (c == plain || (*c != '.' && *c != '-')))
			*c = '_';
	}
	return plain;
}

static bool is_taken(const struct tc_columns *columns, const char *name, bool derived)
{
	for (size_t i = 0; i < columns->count; i++) {
		if (tc_streq(columns->items[i].name, name))
			return true;
	}
	return derived && tc_event_field(columns->event, name);
}

static struct tc_error *add_column(struct tc_columns *columns, struct tc_column column,
				   const char *stem, const char *suffix)
{
	TC_AUTO_FREE char *name = tc_format("%s%s", stem, suffix);

	for (size_t n = columns->count; name && is_taken(columns, name, *suffix); n++) {
		free(name);
		name = tc_format("%s%s_%zu", stem, suffix, n);
	}
	TC_TRY_ALLOC(name && TC_PUSH(columns->items, columns->count));
	column.name = TC_TAKE(name);
	columns->items[columns->count - 1] = column;
	return NULL;
}

/* Takes the text up to the next comma that is outside brackets and quotes. */
static struct tc_scan take_argument(struct tc_scan *text)
{
	struct tc_scan argument = { text->at, text->at };
	bool quoted = false;

	for (int depth = 0; argument.end < text->end; argument.end++) {
		char c = *argument.end;

		if (c == '\\' && argument.end + 1 < text->end)
			argument.end++;
		else if (c == '"')
			quoted = !quoted;
		else if (!quoted && c == ',' && depth <= 0)
			break;
		else if (!quoted)
			depth += (c == '(' || c == '{') - (c == ')' || c == '}');
	}
	text->at = argument.end + (argument.end < text->end);
	return argument;
}

/* Whether the argument is the field, but for casts and brackets. */
static bool is_bare_field(struct tc_scan argument, const char *name)
{
	size_t length = strlen(name);

	while (argument.end > argument.at && (argument.end[-1] == ')' || argument.end[-1] == ' '))
		argument.end--;
	if (tc_scan_left(argument) < length + strlen("REC->") ||
	    memcmp(argument.end - length - 2, "->", 2) != 0 ||
	    memcmp(argument.end - length, name, length) != 0)
		return false;
	for (argument.end -= length + 2; argument.at < argument.end; argument.at++) {
		if (!tc_is_word(*argument.at) && !strchr("()* ", *argument.at))
			return false;
	}
	return true;
}

/* TC_COLUMN_SYMBOL or TC_COLUMN_CONSTANT if the print format shows the field so. */
static enum tc_column_kind shown_as(const struct tc_event *event, const struct tc_field *field)
{
	struct tc_scan arguments = tc_scan_of(event->print_fmt), format = take_argument(&arguments);

	for (tc_scan_until(&format, '%'); tc_scan_left(format); tc_scan_until(&format, '%')) {
		const char *c;

		for (; tc_scan_left(format) > 1 && strchr("-+ #0123456789.*hlLzt", *format.at);
		     format.at++) {
			if (*format.at == '*')
				take_argument(&arguments);
		}
		c = format.at++;
		if (*c == '%' || !is_bare_field(take_argument(&arguments), field->name))
			continue;
		if (*c == 's')
			return TC_COLUMN_CONSTANT;
		if (*c == 'p' && c + 1 < format.end && c[1] && strchr("sSfFB", c[1]))
			return TC_COLUMN_SYMBOL;
	}
	return TC_COLUMN_NUMBER;
}

static struct tc_column describe(const struct tc_field *field)
{
	struct tc_column column = { .field = field, .kind = TC_COLUMN_NUMBERS, .width = 1 };

	if (field->flags & TC_FIELD_STRING) {
		column.kind = TC_COLUMN_STRING;
	} else if (is_integer_size(field->element_size)) {
		column.kind = field->flags & TC_FIELD_ARRAY ? TC_COLUMN_NUMBERS : TC_COLUMN_NUMBER;
		column.width = field->element_size;
		column.is_signed = field->flags & TC_FIELD_SIGNED;
		column.is_address = field->flags & TC_FIELD_POINTER;
	}
	return column;
}

static bool is_ftrace(const struct tc_event *event, const char *name)
{
	return tc_streq(event->system, "ftrace") && tc_streq(event->name, name);
}

static struct tc_error *add_field(struct tc_columns *columns, const struct tc_field *field,
				  uint8_t long_size)
{
	struct tc_column column = describe(field), text = { .field = field };
	const struct tc_event *event = columns->event;

	if (column.width == long_size && column.kind == TC_COLUMN_NUMBER)
		text.kind = shown_as(event, field);
	if (column.width == long_size && column.kind == TC_COLUMN_NUMBERS &&
	    tc_event_is_stack(event) && !(field->flags & TC_FIELD_DYNAMIC)) {
		column.kind = TC_COLUMN_FRAMES;
		column.is_address = true;
		if (is_ftrace(event, "kernel_stack"))
			text.kind = TC_COLUMN_SYMBOLS;
	}
	/* Its bytes are no text, whatever the format says. */
	if (is_ftrace(event, "raw_data") && column.kind == TC_COLUMN_STRING)
		column.kind = TC_COLUMN_NUMBERS;
	column.is_address |= text.kind != TC_COLUMN_NUMBER;
	TC_TRY(add_column(columns, column, field->name, ""));
	if (text.kind == TC_COLUMN_NUMBER)
		return NULL;
	return add_column(columns, text, field->name,
			  text.kind == TC_COLUMN_CONSTANT ? "_string" : "_symbol");
}

struct tc_error *tc_columns_init(struct tc_columns *out, struct tc_schema *schema,
				 const struct tc_row *row)
{
	const struct tc_event *event = row->event;

	*out = (struct tc_columns){
		.event = event,
		.system = plain_name(event ? event->system : "unknown"),
		.name = event ? plain_name(event->name) : strdup("unknown"),
	};
	TC_TRY_ALLOC(out->system && out->name);
	if (!event)
		return add_column(out, describe(&whole_record), whole_record.name, "");
	out->stack_size = tc_event_field(event, "size");
	for (uint32_t i = event->nr_common; i < event->nr_fields; i++)
		TC_TRY(add_field(out, &event->fields[i], tc_schema_layout(schema)->long_size));
	if (!is_ftrace(event, "bprint"))
		return NULL;
	/* A format that does not compile leaves the column without values. */
	tc_error_free(tc_printer_compile(schema, event, &out->printer));
	return add_column(out, (struct tc_column){ .kind = TC_COLUMN_MESSAGE }, "", "message");
}

void tc_columns_free(struct tc_columns *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		free(columns->items[i].name);
	free(columns->items);
	free(columns->system);
	free(columns->name);
	if (columns->printer)
		tc_printer_free(columns->printer);
}

void tc_column_reader_free(struct tc_column_reader *reader)
{
	for (size_t i = 0; reader->contexts && i < reader->trace->nr_sources; i++) {
		if (reader->contexts[i])
			tc_print_context_free(reader->contexts[i]);
	}
	free(reader->contexts);
	tc_buf_free(&reader->text);
}

/* NULL when out of memory. */
static struct tc_print_context *context_of(struct tc_column_reader *reader,
					   const struct tc_row *row)
{
	if (!reader->contexts)
		reader->contexts = calloc(reader->trace->nr_sources, sizeof(*reader->contexts));
	if (reader->contexts && !reader->contexts[row->source])
		tc_error_free(tc_print_context_new(reader->trace->sources[row->source].schema,
						   &reader->contexts[row->source]));
	if (reader->contexts && reader->contexts[row->source])
		return reader->contexts[row->source];
	reader->text.failed = true;
	return NULL;
}

size_t tc_column_array(const struct tc_columns *columns, const struct tc_column *column,
		       const struct tc_row *row, const uint8_t **bytes)
{
	uint64_t frames[TC_MAX_FRAMES];
	struct tc_blob all;

	if (column->kind == TC_COLUMN_FRAMES) {
		*bytes = row->data + TC_MIN(column->field->offset, row->size);
		return tc_row_frames(row, column->field, columns->stack_size, frames);
	}
	all = tc_field_bytes(column->field, row->data, row->size);
	*bytes = all.data;
	return all.size / column->width;
}

void tc_column_put_array(struct tc_buf *out, const struct tc_columns *columns,
			 const struct tc_column *column, const struct tc_row *row, char separator)
{
	const uint8_t *bytes;
	size_t count = tc_column_array(columns, column, row, &bytes);
	char *to = tc_buf_reserve(out, count * (TC_DIGITS_MAX + 1));

	if (!to || !count)
		return;
	for (size_t i = 0; i < count; i++) {
		uint64_t v = tc_column_element(column, bytes, i);

		to = column->is_signed ? tc_put_sdec(to, (int64_t)v) : tc_put_udec(to, v);
		*to++ = separator;
	}
	out->len = to - 1 - out->data;
}

static struct tc_blob stack_symbols(struct tc_print_context *context, const struct tc_field *size,
				    const struct tc_field *caller, const struct tc_row *row,
				    struct tc_buf *text)
{
	uint64_t frames[TC_MAX_FRAMES];
	size_t count = tc_row_frames(row, caller, size, frames);

	for (size_t i = 0; i < count; i++) {
		const struct tc_symbol *symbol = tc_print_symbol(context, frames[i]);

		if (i)
			tc_buf_putc(text, ' ');
		if (symbol) {
			tc_buf_add(text, symbol->name, symbol->name_length);
		} else {
			tc_buf_puts(text, "0x");
			tc_buf_hex(text, frames[i]);
		}
	}
	return (struct tc_blob){ tc_buf_str(text), text->failed ? 0 : text->len };
}

/* The printer's text is "function: message". */
static struct tc_blob message(struct tc_print_context *context, const struct tc_printer *printer,
			      const struct tc_row *row, struct tc_buf *text)
{
	const char *start;
	size_t length;

	if (!printer || tc_printer_run(printer, context, row->data, row->size, text))
		return (struct tc_blob){ 0 };
	start = strstr(tc_buf_str(text), ": ");
	start = start ? start + 2 : tc_buf_str(text);
	length = strlen(start);
	return (struct tc_blob){ start, length - (length && start[length - 1] == '\n') };
}

struct tc_blob tc_column_text(struct tc_column_reader *reader, const struct tc_columns *columns,
			      const struct tc_column *column, const struct tc_row *row)
{
	struct tc_print_context *context;
	const struct tc_symbol *symbol;
	const char *constant;
	uint64_t address = 0;

	if (TC_LIKELY(column->kind == TC_COLUMN_STRING))
		return tc_field_string(column->field, row->data, row->size);
	context = context_of(reader, row);
	reader->text.len = 0;
	if (!context)
		return (struct tc_blob){ 0 };
	if (column->kind == TC_COLUMN_MESSAGE)
		return message(context, columns->printer, row, &reader->text);
	if (column->kind == TC_COLUMN_SYMBOLS)
		return stack_symbols(context, columns->stack_size, column->field, row,
				     &reader->text);
	if (column->field->offset + column->field->size <= row->size)
		address = tc_load(row->data + column->field->offset, column->field->size,
				  column->field->swap);
	if (column->kind == TC_COLUMN_CONSTANT) {
		constant = tc_schema_printk(reader->trace->sources[row->source].schema, address);
		return (struct tc_blob){ constant, constant ? strlen(constant) : 0 };
	}
	symbol = tc_print_symbol(context, address);
	return symbol ? (struct tc_blob){ symbol->name,
					  strnlen(symbol->name, symbol->name_length) } :
			(struct tc_blob){ 0 };
}
