/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Raw fields, in libtraceevent's forms, since scripts parse them. A number that the print format
 * shows as it is gets that conversion. Any other is decimal, or hexadecimal if it is a long.
 */
#include "render/print.h"

#include "base/escape.h"

enum style {
	STYLE_CONVERSION,
	STYLE_DECIMAL,
	STYLE_HEX,
	STYLE_BYTES,
	STYLE_CHARS, /* text, if that is what it holds */
	STYLE_OCTETS, /* text, if it holds nothing else */
	STYLE_OMITTED,
};

struct field_plan {
	enum style style;
	size_t name_length;
	const struct tc_print_piece *piece;
	struct tc_quick_number quick;
	bool after_0x;
};

struct plan {
	struct tc_print_fmt *fmt;
	struct field_plan fields[];
};

void tc_print_free_field_plan(void *plan)
{
	tc_print_fmt_free(((struct plan *)plan)->fmt);
	free(plan);
}

static enum style plain_style(const struct tc_event *event, const struct tc_field *field)
{
	bool is_long = strstr(field->type, "long");

	/* The packed arguments of trace_printk() mean nothing without its format. */
	if (!field->size && tc_streq(event->name, "bprint"))
		return STYLE_OMITTED;
	if (field->flags & TC_FIELD_STRING)
		return STYLE_CHARS;
	if (field->flags & TC_FIELD_ARRAY || !tc_is_int_size(field->size)) {
		bool is_octets = strstr(field->type, "char") || strstr(field->type, "u8") ||
				 strstr(field->type, "s8");

		return is_octets && field->element_size == 1 ? STYLE_OCTETS : STYLE_BYTES;
	}
	if (field->flags & TC_FIELD_POINTER)
		return STYLE_HEX;
	return is_long && (field->size == 4 || !(field->flags & TC_FIELD_SIGNED)) ? STYLE_HEX :
										    STYLE_DECIMAL;
}

static bool shows_field(const struct tc_print_piece *piece, const struct tc_field *field)
{
	const struct tc_expr *value = piece->value ? tc_expr_uncast(piece->value, 0) : NULL;

	return value && value->op == TC_OP_FIELD && value->field == field && !piece->value->gap &&
	       !(piece->width && piece->width->gap) && !(piece->precision && piece->precision->gap);
}

/* The search goes on from the last conversion that was used, and wraps around. */
static void find_conversion(struct tc_print_fmt *fmt, const struct tc_field *field, size_t *next,
			    struct field_plan *out)
{
	for (size_t n = 0; n < fmt->nr_pieces; n++) {
		size_t i = (*next + n) % fmt->nr_pieces;
		struct tc_print_piece *piece = &fmt->pieces[i];

		if (!shows_field(piece, field))
			continue;
		*next = i + 1;
		/* libtraceevent takes %px and %pK for %p and then text, so the format goes on. */
		if (tc_streq(piece->conversion.extension, "x") ||
		    tc_streq(piece->conversion.extension, "K")) {
			piece->conversion.extension[0] = '\0';
			*next %= fmt->nr_pieces;
		}
		out->style = STYLE_CONVERSION;
		out->piece = piece;
		out->quick = tc_print_quick(&piece->conversion);
		out->after_0x = tc_scan_left(piece->literal) >= 2 &&
				memcmp(piece->literal.end - 2, "0x", 2) == 0;
		return;
	}
}

/* Such as an address for %pI6, whose bytes are no text even when they happen to read as one. */
static bool is_shown_as_bytes(const struct tc_print_fmt *fmt, const struct tc_field *field)
{
	for (size_t i = 0; fmt && i < fmt->nr_pieces; i++) {
		const struct tc_print_piece *piece = &fmt->pieces[i];

		if (piece->conversion.letter == 'p' && piece->value && piece->value->field == field)
			return true;
	}
	return false;
}

static struct plan *make_plan(struct tc_schema *schema, const struct tc_event *event)
{
	struct plan *plan = calloc(1, sizeof(*plan) + event->nr_fields * sizeof(*plan->fields));
	const struct tc_expr *gap;
	bool use_format;
	size_t next = 0;

	if (!plan)
		return NULL;
	tc_error_free(tc_print_fmt_parse(event, tc_schema_layout(schema), &plan->fmt));
	gap = plan->fmt ? tc_print_fmt_gap(plan->fmt) : NULL;
	use_format = plan->fmt && plan->fmt->is_plain && (!gap || gap->gap == TC_GAP_VALUE) &&
		     !(tc_streq(event->system, "ftrace") && tc_streq(event->name, "bprint"));
	for (uint32_t i = event->nr_common; i < event->nr_fields; i++) {
		const struct tc_field *field = &event->fields[i];

		plan->fields[i].style = plain_style(event, field);
		plan->fields[i].name_length = strlen(field->name);
		if (plan->fields[i].style == STYLE_OCTETS && is_shown_as_bytes(plan->fmt, field))
			plan->fields[i].style = STYLE_BYTES;
		if (use_format && !(field->flags & TC_FIELD_ARRAY) && next < plan->fmt->nr_pieces)
			find_conversion(plan->fmt, field, &next, &plan->fields[i]);
	}
	return plan;
}

static const struct plan *find_plan(struct tc_print_context *context, const struct tc_event *event)
{
	struct plan *plan = tc_map_get(&context->field_plans, (uintptr_t)event);

	if (TC_LIKELY(plan))
		return plan;
	plan = make_plan(context->schema, event);
	if (!plan || tc_map_put(&context->field_plans, (uintptr_t)event, plan))
		return plan;
	tc_print_free_field_plan(plan);
	return NULL;
}

static bool is_text(struct tc_blob bytes, size_t length, enum style style)
{
	const char *text = bytes.data;

	if (style == STYLE_OCTETS && length < 2 && bytes.size)
		return false;
	for (size_t i = 0; i < length; i++) {
		size_t wide;

		if ((text[i] >= ' ' && text[i] <= '~') || (text[i] >= '\t' && text[i] <= '\r'))
			continue;
		wide = style == STYLE_CHARS ? tc_utf8_length(text + i, length - i) : 0;
		if (wide < 2)
			return false;
		i += wide - 1;
	}
	for (size_t i = length; style == STYLE_OCTETS && i < bytes.size; i++) {
		if (text[i])
			return false;
	}
	return true;
}

static void print_array(struct tc_blob bytes, enum style style, struct tc_buf *out)
{
	size_t length = strnlen(bytes.data, bytes.size);
	char *to;

	if (style != STYLE_BYTES && is_text(bytes, length, style)) {
		tc_buf_add(out, bytes.data, length);
		return;
	}
	to = tc_buf_reserve(out, 4 * bytes.size + sizeof("ARRAY[]"));
	if (!to)
		return;
	to = mempcpy(to, "ARRAY[", 6);
	for (size_t i = 0; i < bytes.size; i++)
		to = mempcpy(tc_put_hex_fixed(to, ((const uint8_t *)bytes.data)[i], 2), ", ", 2);
	to -= bytes.size ? 2 : 0;
	*to++ = ']';
	out->len = to - out->data;
}

static void print_plain_number(const struct tc_field *field, uint64_t value, enum style style,
			       struct tc_buf *out)
{
	if (style == STYLE_HEX) {
		tc_buf_add(out, "0x", 2);
		tc_print_hex(tc_int_convert(value, (struct tc_int_type){ field->size, false }), 0,
			     out);
	} else if (field->flags & TC_FIELD_SIGNED) {
		tc_buf_puts(out, field->size == 2 && value < 10 ? " " : "");
		tc_buf_sdec(out, (int64_t)value);
	} else {
		tc_buf_udec(out, value);
	}
}

static void print_converted(struct tc_print_context *context, const struct field_plan *plan,
			    struct tc_buf *out)
{
	const struct tc_print_piece *piece = plan->piece;
	char *to;

	if (plan->after_0x)
		tc_buf_add(out, "0x", 2);
	if (!plan->quick.style) {
		tc_print_piece(context, piece, out);
		return;
	}
	to = tc_buf_reserve(out, TC_QUICK_ROOM);
	if (to) {
		uint64_t value = tc_print_evaluate(context, piece->value);

		to = tc_put_quick(to, plan->quick, tc_int_convert(value, piece->conversion.type));
		out->len = to - out->data;
	}
}

void tc_print_fields(struct tc_print_context *context, const struct tc_event *event,
		     const uint8_t *data, uint32_t size, struct tc_buf *out)
{
	const struct plan *plan = find_plan(context, event);

	if (!plan) {
		out->failed = true;
		return;
	}
	context->data = data;
	context->size = size;
	for (uint32_t i = event->nr_common; i < event->nr_fields; i++) {
		const struct tc_field *field = &event->fields[i];
		enum style style = plan->fields[i].style;

		if (style == STYLE_CONVERSION && size < plan->fmt->min_size)
			style = plain_style(event, field);
		tc_buf_putc(out, ' ');
		tc_buf_add(out, field->name, plan->fields[i].name_length);
		tc_buf_putc(out, '=');
		if (field->offset + field->size > size && !(field->flags & TC_FIELD_STRING))
			tc_buf_putc(out, '?');
		else if (style == STYLE_CONVERSION)
			print_converted(context, &plan->fields[i], out);
		else if (style == STYLE_DECIMAL || style == STYLE_HEX)
			print_plain_number(field, tc_field_number(field, data, size), style, out);
		else if (style == STYLE_OMITTED)
			tc_buf_puts(out, strchr(field->type, '[') ? "ARRAY[]" : "0");
		else
			print_array(tc_field_bytes(field, data, size), style, out);
	}
}
