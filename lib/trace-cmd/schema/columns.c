/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/columns.h"

#include "schema/named-fields.h"
#include "schema/text.h"

/* The whole of a record whose format is unknown. */
static const struct tc_field whole_record = {
	.name = "data", .type = "u8[]", .element_size = 1, .flags = TC_FIELD_ARRAY
};

static bool is_taken(const struct tc_event_columns *columns, const char *name, bool derived)
{
	for (size_t i = 0; i < columns->count; i++) {
		if (tc_streq(columns->items[i].name, name))
			return true;
	}
	return derived && tc_event_field(columns->event, name);
}

static struct tc_error *add_column(struct tc_event_columns *columns, struct tc_event_column column,
				   const char *stem, const char *suffix)
{
	TC_AUTO_FREE char *name = tc_format("%s%s", stem, suffix);

	for (size_t n = columns->count - columns->nr_common;
	     name && is_taken(columns, name, *suffix); n++) {
		free(name);
		name = tc_format("%s%s_%zu", stem, suffix, n);
	}
	TC_TRY_ALLOC(name && TC_PUSH(columns->items, columns->count));
	column.name = TC_TAKE(name);
	column.is_derived = *suffix;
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

/*
 * TC_COLUMN_SYMBOL or TC_COLUMN_CONSTANT if the print format shows the field so. This goes by the
 * text, so that it holds even where another argument keeps the format from being parsed.
 */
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

static struct tc_event_column describe(const struct tc_field *field)
{
	struct tc_event_column column = { .field = field, .kind = TC_COLUMN_NUMBERS, .width = 1 };

	if (field->flags & TC_FIELD_STRING) {
		column.kind = TC_COLUMN_STRING;
	} else if (tc_is_int_size(field->element_size)) {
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

static bool is_string_pointer(const struct tc_event_column *column)
{
	return column->kind == TC_COLUMN_NUMBER && tc_streq(column->field->type, "const char *");
}

static void apply_flags(struct tc_event_column *column, unsigned int flags)
{
	if (flags & TC_COLUMNS_PADDED_STACKS && column->kind == TC_COLUMN_FRAMES)
		column->kind = TC_COLUMN_NUMBERS;
	if (flags & TC_COLUMNS_AS_TEXT && is_string_pointer(column))
		column->kind = TC_COLUMN_CONSTANT_OR_HEX;
	/* The kernel ends a write to trace_marker with a newline. */
	if (flags & TC_COLUMNS_AS_TEXT && column->kind == TC_COLUMN_STRING && !column->field->size)
		column->kind = TC_COLUMN_LINE;
}

static struct tc_error *add_field(struct tc_event_columns *columns, const struct tc_field *field,
				  const struct tc_schema *schema, unsigned int flags)
{
	uint8_t long_size = tc_schema_layout(schema)->long_size;
	struct tc_event_column column = describe(field), text = { .field = field };
	const struct tc_event *event = columns->event;

	if (column.width == long_size && column.kind == TC_COLUMN_NUMBER)
		text.kind = shown_as(event, field);
	if (column.width == (event->stack.kernel_depth ? 8 : long_size) &&
	    column.kind == TC_COLUMN_NUMBERS && field == event->stack.callers &&
	    !(field->flags & TC_FIELD_DYNAMIC)) {
		column.kind = TC_COLUMN_FRAMES;
		column.is_address = true;
		text.separator = event->stack.user || event->stack.kernel_depth ? '\n' : ' ';
		if (!event->stack.user || tc_schema_user_names(schema))
			text.kind = TC_COLUMN_SYMBOLS;
	}
	/* Its bytes are no text, whatever the format says. */
	if (is_ftrace(event, "raw_data") && column.kind == TC_COLUMN_STRING)
		column.kind = TC_COLUMN_NUMBERS;
	column.is_address |= text.kind != TC_COLUMN_NUMBER;
	apply_flags(&column, flags);
	TC_TRY(add_column(columns, column, field->name, ""));
	if (text.kind == TC_COLUMN_NUMBER)
		return NULL;
	return add_column(columns, text, field->name,
			  text.kind == TC_COLUMN_CONSTANT ? "_string" : "_symbol");
}

static bool has_constant(const struct tc_event_columns *columns, const struct tc_field *field)
{
	for (size_t i = 0; i < columns->count; i++) {
		if (columns->items[i].field == field &&
		    columns->items[i].kind == TC_COLUMN_CONSTANT)
			return true;
	}
	return false;
}

static bool has_name(const struct tc_event_columns *columns, const struct tc_field *field)
{
	for (size_t i = 0; columns->fmt && i < columns->fmt->nr_pieces; i++) {
		if (columns->named[i] == field)
			return true;
	}
	return false;
}

/* The columns of TC_COLUMNS_ALL. They come last, so that no other changes its place. */
static struct tc_error *add_extras(struct tc_event_columns *columns, const struct tc_field *field)
{
	struct tc_event_column number = describe(field);
	const struct tc_event_column string = { .field = field, .kind = TC_COLUMN_CONSTANT };
	const struct tc_event_column name = { .field = field, .kind = TC_COLUMN_NAME };

	if (is_string_pointer(&number) && !has_constant(columns, field))
		TC_TRY(add_column(columns, string, field->name, "_string"));
	number.is_address = true;
	if (has_constant(columns, field))
		TC_TRY(add_column(columns, number, field->name, "_address"));
	if (number.kind == TC_COLUMN_NUMBER && has_name(columns, field))
		TC_TRY(add_column(columns, name, field->name, "_name"));
	return NULL;
}

static struct tc_error *find_names(struct tc_event_columns *columns, struct tc_schema *schema)
{
	struct tc_error *err =
		tc_print_fmt_parse(columns->event, tc_schema_layout(schema), &columns->fmt);

	if (err && err->code == TC_ENOMEM)
		return err;
	/* A format that cannot be parsed prints nothing by name. */
	tc_error_free(err);
	if (!columns->fmt)
		return NULL;
	columns->named = calloc(columns->fmt->nr_pieces + 1, sizeof(*columns->named));
	TC_TRY_ALLOC(columns->named);
	tc_find_named_fields(columns->fmt, columns->named);
	return NULL;
}

struct tc_error *tc_event_columns_init(struct tc_event_columns *out, struct tc_schema *schema,
				       const struct tc_event *event, unsigned int flags)
{
	const struct tc_event_column message = { .kind = TC_COLUMN_MESSAGE };

	*out = (struct tc_event_columns){ .event = event };
	if (!event)
		return add_column(out, describe(&whole_record), whole_record.name, "");
	for (; flags & TC_COLUMNS_COMMON && out->nr_common < event->nr_common; out->nr_common++) {
		const struct tc_field *field = &event->fields[out->nr_common];

		TC_TRY(add_column(out, describe(field), field->name, ""));
	}
	for (uint32_t i = event->nr_common; i < event->nr_fields; i++)
		TC_TRY(add_field(out, &event->fields[i], schema, flags));
	if (is_ftrace(event, "bprint"))
		TC_TRY(add_column(out, message, "", "message"));
	if (!(flags & TC_COLUMNS_ALL))
		return NULL;
	TC_TRY(find_names(out, schema));
	for (uint32_t i = event->nr_common; i < event->nr_fields; i++)
		TC_TRY(add_extras(out, &event->fields[i]));
	return NULL;
}

void tc_event_columns_free(struct tc_event_columns *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		free(columns->items[i].name);
	free(columns->items);
	free(columns->named);
	tc_print_fmt_free(columns->fmt);
}
