/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libtraceevent never sees a trace's own text. It gets one that is generated from the parsed
 * format, in a small and regular part of its language: every operation in parentheses, constants
 * folded, divisors tested, and lengths cut to the field that they count.
 */
#include "schema/tep-format.h"

#include <inttypes.h>

#include "schema/print-fmt.h"

#define MAX_TEXT_SIZE (256U << 10)
#define MAX_DEPTH 100U
#define MAX_WIDTH 200

struct writer {
	struct tc_buf *out;
	unsigned int long_size;
	bool refused;
};

static void put_number(struct writer *w, const struct tc_expr *e);
static void put_text(struct writer *w, const struct tc_expr *e);

static void put(struct writer *w, const char *text)
{
	tc_buf_puts(w->out, text);
	w->refused |= w->out->len > MAX_TEXT_SIZE;
}

static char printable(char c)
{
	return c >= ' ' && c <= '~' ? c : '?';
}

/* libtraceevent undoes the escapes of the format, but not those of other strings. */
static void put_string(struct writer *w, struct tc_blob text)
{
	put(w, "\"");
	for (const char *c = text.data; *c; c++)
		tc_buf_putc(w->out, *c == '"' ? '\'' : *c == '\\' ? '/' : printable(*c));
	put(w, "\"");
}

static bool is_dynamic(const struct tc_field *field)
{
	return field->flags & TC_FIELD_DYNAMIC;
}

static void put_accessor(struct writer *w, const char *what, const struct tc_field *field)
{
	tc_buf_printf(w->out, "__get_%s%s(%s)", field->flags & TC_FIELD_RELATIVE ? "rel_" : "",
		      what, field->name);
	w->refused |= !is_dynamic(field) || field->size != 4;
}

/* Its own __get_rel_dynamic_array_len() crashes. */
static void put_length(struct writer *w, const struct tc_field *field)
{
	tc_buf_printf(w->out, "(REC->%s >> 16)", field->name);
	w->refused |= !is_dynamic(field) || field->size != 4;
}

static void put_bytes(struct writer *w, const struct tc_expr *e, const char *accessor)
{
	if (e->op != TC_OP_ARRAY || !(e->field->flags & TC_FIELD_ARRAY))
		w->refused = true;
	else if (is_dynamic(e->field))
		put_accessor(w, accessor, e->field);
	else
		tc_buf_printf(w->out, "REC->%s", e->field->name);
}

static void put_field(struct writer *w, const struct tc_expr *e)
{
	const struct tc_field *field = e->field;
	uint32_t offset = e->value - field->offset, size = field->element_size;

	tc_buf_printf(w->out, "REC->%s", field->name);
	w->refused |= e->type.size != size || offset % size;
	if (field->flags & TC_FIELD_ARRAY)
		tc_buf_printf(w->out, "[%u]", offset / size);
}

/* An element of an array that runs to the record's end. */
static void put_element(struct writer *w, const struct tc_expr *e)
{
	const struct tc_expr *place = e->a;

	if (place->op != TC_OP_ADVANCE || place->a->op != TC_OP_ARRAY || place->a->field->size ||
	    place->b->op != TC_OP_CONSTANT || place->b->value > 64) {
		w->refused = true;
		return;
	}
	put_field(w, &(struct tc_expr){ .field = place->a->field,
					.type = e->type,
					.value = place->a->field->offset + place->b->value });
}

/*
 * Writes `pattern` with the operands for a, b and c, the sign bit for S, and the operator for D.
 * libtraceevent regroups a right operand by precedence, even one in parentheses, unless it is cast:
 * so each [ ] is such a cast.
 */
static void put_pattern(struct writer *w, const char *pattern, const struct tc_expr *e)
{
	for (const char *c = pattern; *c && !w->refused; c++) {
		if (tc_is_one_of(*c, "abc"))
			put_number(w, *c == 'a' ? e->a : *c == 'b' ? e->b : e->c);
		else if (*c == 'S')
			put(w, "(0x8000000000000000)");
		else if (*c == 'D')
			put(w, e->op == TC_OP_DIVIDE ? "/" : "%");
		else if (*c == '[' || *c == ']')
			put(w, *c == '[' ? "((u64)(" : "))");
		else
			tc_buf_putc(w->out, *c);
	}
}

static const char *operator_pattern(const struct tc_expr *e)
{
	/* The second of a pair is for signed operands. A divisor is taken to be positive. */
	static const char *const patterns[][2] = {
		[TC_OP_CHOOSE] = { "(a ? [b] : [c])" },
		[TC_OP_CAST] = { "a" },
		[TC_OP_AND_ALSO] = { "(a && [b])" },
		[TC_OP_OR_ELSE] = { "(a || [b])" },
		[TC_OP_ADD] = { "(a + [b])" },
		[TC_OP_SUBTRACT] = { "(a - [b])" },
		[TC_OP_MULTIPLY] = { "(a * [b])" },
		[TC_OP_DIVIDE] = { "(b ? [a D [b]] : (0))",
				   "(b ? [(a & S) ? [(0) - [((0) - [a]) D [b]]] : [a D [b]]] : (0))" },
		[TC_OP_AND] = { "(a & [b])" },
		[TC_OP_OR] = { "(a | [b])" },
		/* Its ^ parses, and then always gives 0. */
		[TC_OP_XOR] = { "((a | [b]) - [a & [b]])" },
		[TC_OP_SHIFT_LEFT] = { "(a << [b])" },
		[TC_OP_SHIFT_RIGHT] = { "(a >> [b])", "(((a + S) >> [b]) - [S >> [b]])" },
		[TC_OP_EQUAL] = { "(a == [b])" },
		[TC_OP_UNEQUAL] = { "(a != [b])" },
		[TC_OP_LESS] = { "(a < [b])", "((a + S) < [b + S])" },
		[TC_OP_LESS_OR_EQUAL] = { "(a <= [b])", "((a + S) <= [b + S])" },
	};
	size_t op = e->op == TC_OP_REMAINDER ? TC_OP_DIVIDE : e->op;

	if (op >= TC_ARRAY_SIZE(patterns))
		return NULL;
	return e->signed_operands && patterns[op][1] ? patterns[op][1] : patterns[op][0];
}

static void put_call(struct writer *w, const struct tc_expr *e)
{
	struct tc_scan name = tc_scan_of(e->text);

	/* It has functions of its own by such names. */
	w->refused |= tc_scan_accept(&name, "__get_") || tc_scan_accept(&name, "__print_") ||
		      tc_scan_accept(&name, "__builtin_") || tc_scan_is(name, "REC");
	tc_buf_printf(w->out, "%s(", (const char *)e->text.data);
	for (size_t i = 0; i < e->count; i++) {
		const struct tc_expr *argument = e->items[i];

		put(w, i ? ", " : "");
		if (argument->kind == TC_EXPR_BYTES)
			put_bytes(w, argument, "dynamic_array");
		else
			put_number(w, tc_expr_uncast(argument, 8));
	}
	put(w, ")");
}

static void put_operation(struct writer *w, const struct tc_expr *e)
{
	const char *pattern = operator_pattern(e);

	if (pattern) {
		put_pattern(w, pattern, e);
		return;
	}
	put(w, "(");
	if (e->op == TC_OP_CONSTANT)
		tc_buf_printf(w->out, "0x%" PRIx64, e->value);
	else if (e->op == TC_OP_FIELD)
		put_field(w, e);
	else if (e->op == TC_OP_LOAD)
		put_element(w, e);
	else if (e->op == TC_OP_GLOBAL && !tc_streq(e->text.data, "REC"))
		put(w, e->text.data);
	else if (e->op == TC_OP_CALL)
		put_call(w, e);
	else if (e->op == TC_OP_LENGTH && e->a->op == TC_OP_ARRAY)
		put_length(w, e->a->field);
	else
		w->refused = true;
	put(w, ")");
}

/* Its arithmetic is all unsigned and 64 bits wide, so narrower types are spelt out. */
static void put_number(struct writer *w, const struct tc_expr *e)
{
	bool can_overflow = e->op == TC_OP_CAST || e->op == TC_OP_SHIFT_LEFT ||
			    (e->op >= TC_OP_ADD && e->op <= TC_OP_MULTIPLY);
	uint64_t sign = e->type.is_signed ? UINT64_C(1) << (8 * e->type.size - 1) : 0;

	w->refused |= e->kind != TC_EXPR_NUMBER || e->depth > MAX_DEPTH;
	if (w->refused)
		return;
	if (e->type.size == 8 || !(can_overflow || (e->op == TC_OP_FIELD && sign))) {
		put_operation(w, e);
		return;
	}
	put(w, "(((");
	put_operation(w, e);
	tc_buf_printf(w->out, " + (0x%" PRIx64 ")) & (0x%" PRIx64 ")) - (0x%" PRIx64 "))", sign,
		      (UINT64_C(1) << 8 * e->type.size) - 1, sign);
}

/* `count`, but no more than the elements of `size` bytes that `bytes` has. */
static void put_count(struct writer *w, const struct tc_expr *count, const struct tc_expr *bytes,
		      unsigned int size)
{
	struct tc_expr length = { .op = TC_OP_LENGTH, .type = { 8, false } };
	struct tc_expr unit = { .op = TC_OP_CONSTANT, .type = length.type, .value = size };
	struct tc_expr most = { .op = TC_OP_DIVIDE, .type = length.type, .a = &length, .b = &unit };

	w->refused |= bytes->op != TC_OP_ARRAY;
	if (w->refused)
		return;
	length.a = (struct tc_expr *)bytes;
	if (!is_dynamic(bytes->field))
		most = (struct tc_expr){ .op = TC_OP_CONSTANT, .value = bytes->field->size / size };
	put_pattern(w, "((a < [b]) ? [a] : [c])",
		    &(struct tc_expr){ .a = (struct tc_expr *)count, .b = &most, .c = &most });
}

static void put_names(struct writer *w, const struct tc_expr *e)
{
	put(w, e->op == TC_OP_FLAGS ? "__print_flags(" : "__print_symbolic(");
	put_number(w, e->a);
	if (e->op == TC_OP_FLAGS) {
		put(w, ", ");
		put_string(w, e->text);
	}
	for (size_t i = 0; i < e->count; i++) {
		tc_buf_printf(w->out, ", { %" PRIu64 ", ", e->names[i].value);
		put_string(w, e->names[i].name);
		put(w, " }");
	}
	/* It wants at least one. */
	put(w, e->count ? ")" : ", { 0, \"0x0\" })");
}

static void put_array(struct writer *w, const struct tc_expr *e)
{
	uint64_t size = e->op == TC_OP_HEX ? 1 : e->c->value;

	if (e->op == TC_OP_HEX) {
		put(w, e->text.size ? "__print_hex(" : "__print_hex_str(");
	} else {
		put(w, "__print_array(");
		w->refused |= e->c->op != TC_OP_CONSTANT || !tc_is_int_size(size);
	}
	put_bytes(w, e->a, "dynamic_array");
	put(w, ", ");
	put_count(w, e->b, e->a, size);
	if (e->op != TC_OP_HEX)
		tc_buf_printf(w->out, ", %" PRIu64, size);
	put(w, ")");
}

static void put_text(struct writer *w, const struct tc_expr *e)
{
	e = tc_expr_uncast(e, w->long_size);
	w->refused |= e->depth > MAX_DEPTH;
	if (w->refused)
		return;
	if (e->op == TC_OP_STRING) {
		put_string(w, e->text);
	} else if (e->op == TC_OP_ARRAY) {
		put_bytes(w, e, "str");
	} else if (e->op == TC_OP_FIELD && e->field->size == w->long_size) {
		put_field(w, e);
	} else if (e->op == TC_OP_CALL) {
		put_call(w, e);
	} else if (e->op == TC_OP_FLAGS || e->op == TC_OP_SYMBOLIC) {
		put_names(w, e);
	} else if (e->op == TC_OP_HEX || e->op == TC_OP_ELEMENTS) {
		put_array(w, e);
	} else if (e->op == TC_OP_BITMASK) {
		put_bytes(w, e->a, "bitmask");
	} else if (e->op == TC_OP_CONSTANT && !e->value) {
		put(w, "\"(null)\"");
	} else if (e->op == TC_OP_CHOOSE) {
		put_pattern(w, "(a ? (", e);
		put_text(w, e->b);
		put(w, ") : (");
		put_text(w, e->c);
		put(w, "))");
	} else {
		w->refused = true;
	}
}

/* The extensions of %p that it knows, and the bytes that each reads. 0 is as many as the width. */
static bool pointer_bytes(const char *extension, uint32_t *size)
{
	struct tc_scan name = tc_scan_of((struct tc_blob){ extension, strlen(extension) });

	if (tc_scan_is_in(name, " M m MF MR mR "))
		*size = 6;
	else if (tc_scan_is_in(name, " I4 i4 I4h I4n I4l I4b "))
		*size = 4;
	else if (tc_scan_is_in(name, " I6 i6 I6c U Ub UB Ul UL "))
		*size = 16;
	else if (tc_scan_is_in(name, " IS ISc ISp ISpc IScp "))
		*size = 28;
	else if (tc_scan_is_in(name, " h hC hD hN "))
		*size = 0;
	else
		return false;
	return true;
}

static void put_pointed_bytes(struct writer *w, const struct tc_print_piece *piece)
{
	const struct tc_expr *bytes = piece->value;
	uint32_t size = 0;

	w->refused |= !pointer_bytes(piece->conversion.extension, &size) ||
		      bytes->op != TC_OP_ARRAY;
	if (w->refused)
		return;
	if (size) {
		w->refused |= piece->width || is_dynamic(bytes->field) ||
			      bytes->field->size != size;
	} else {
		struct tc_expr fixed = { .op = TC_OP_CONSTANT,
					 .value = TC_MAX(piece->conversion.width, 1) };

		w->refused |= !is_dynamic(bytes->field);
		put_count(w, piece->width ? piece->width : &fixed, bytes, 1);
		put(w, ", ");
	}
	put_bytes(w, bytes, "dynamic_array");
}

static void put_arguments(struct writer *w, const struct tc_print_piece *piece)
{
	const struct tc_conversion *conversion = &piece->conversion;
	const struct tc_expr *bare = tc_expr_uncast(piece->value, conversion->type.size);

	put(w, ", ");
	if (tc_conversion_pointer_use(conversion) == TC_POINTER_BYTES) {
		put_pointed_bytes(w, piece);
		return;
	}
	/* A width from a record could ask for gigabytes. */
	w->refused |= piece->width || (piece->precision && conversion->letter != 's');
	if (piece->precision) {
		put_number(w, piece->precision);
		put(w, ", ");
	}
	if (conversion->letter == 's')
		put_text(w, piece->value);
	else if (bare->op == TC_OP_FIELD &&
		 (!bare->type.is_signed || bare->type.size >= conversion->type.size))
		put_field(w, bare);
	else
		put_number(w, bare);
}

static void put_conversion(struct writer *w, const struct tc_conversion *c)
{
	static const char *const sizes[] = { [1] = "hh", [2] = "h", [4] = "", [8] = "ll" };
	bool is_number = tc_is_one_of(c->letter, "duxXo");

	put(w, "%");
	if (c->letter == 'p') {
		bool known = tc_conversion_pointer_use(c) == TC_POINTER_BYTES;

		tc_buf_printf(w->out, "%sp%.*s", *c->extension == 'h' ? "*" : "",
			      known ? (int)sizeof(c->extension) :
				      tc_is_one_of(*c->extension, "sSfF"),
			      c->extension);
		return;
	}
	put(w, c->flags & TC_CONVERSION_LEFT ? "-" : "");
	put(w, c->flags & TC_CONVERSION_PREFIX && is_number ? "#" : "");
	put(w, c->flags & TC_CONVERSION_ZEROS && is_number ? "0" : "");
	if (c->width > 0)
		tc_buf_sdec(w->out, TC_MIN(c->width, MAX_WIDTH));
	if (c->flags & TC_CONVERSION_PRECISION_ARGUMENT)
		put(w, ".*");
	else if (c->precision >= 0)
		tc_buf_printf(w->out, ".%d", TC_MIN(c->precision, MAX_WIDTH));
	put(w, is_number ? sizes[c->type.size] : "");
	/* It has no %c, and would give the argument to the next conversion. */
	tc_buf_putc(w->out, c->letter == 'c' ? 'u' : c->letter);
}

static void put_literal(struct writer *w, struct tc_scan text)
{
	for (const char *c = text.at; c < text.end; c++) {
		if (*c == '%')
			put(w, "%%");
		else if (tc_is_one_of(*c, "\n\t"))
			put(w, *c == '\n' ? "\\n" : "\\t");
		else if (tc_is_one_of(*c, "\"\\"))
			tc_buf_printf(w->out, "\\%c", *c);
		else
			tc_buf_putc(w->out, printable(*c));
	}
}

static void put_print_format(struct writer *w, const struct tc_print_fmt *fmt)
{
	put(w, "\"");
	for (size_t i = 0; i < fmt->nr_pieces; i++) {
		put_literal(w, fmt->pieces[i].literal);
		if (fmt->pieces[i].value)
			put_conversion(w, &fmt->pieces[i].conversion);
	}
	put(w, "\"");
	for (size_t i = 0; i < fmt->nr_pieces && !w->refused; i++) {
		if (fmt->pieces[i].value)
			put_arguments(w, &fmt->pieces[i]);
	}
}

static bool is_number_field(const struct tc_field *field)
{
	return !(field->flags & TC_FIELD_ARRAY) && tc_is_int_size(field->size);
}

static bool can_show(const struct tc_field *field)
{
	return is_dynamic(field) ? field->size == 4 :
				   is_number_field(field) || field->flags & TC_FIELD_STRING ||
					   (field->flags & TC_FIELD_ARRAY && field->size);
}

static void put_fields_as_format(struct writer *w, const struct tc_event *event)
{
	const struct tc_field *first = event->fields + event->nr_common;
	const struct tc_field *end = event->fields + event->nr_fields;
	const char *space = "";

	put(w, "\"");
	for (const struct tc_field *f = first; f < end; f++) {
		const char *conversion = f->flags & TC_FIELD_POINTER ? "0x%llx" : "%llu";

		if (!can_show(f))
			continue;
		if (f->flags & TC_FIELD_SIGNED)
			conversion = f->size == 8 ? "%lld" :
				     f->size == 4 ? "%d" :
				     f->size == 2 ? "%hd" :
						    "%hhd";
		tc_buf_printf(w->out, "%s%s=%s", space, f->name,
			      is_number_field(f) ? conversion : "%s");
		space = " ";
	}
	put(w, "\"");
	for (const struct tc_field *f = first; f < end; f++) {
		const struct tc_expr bytes = { .op = TC_OP_ARRAY, .field = f };

		if (!can_show(f))
			continue;
		put(w, ", ");
		if (is_number_field(f)) {
			tc_buf_printf(w->out, "REC->%s", f->name);
		} else if (f->flags & TC_FIELD_STRING) {
			put_bytes(w, &bytes, "str");
		} else {
			put(w, "__print_hex(");
			put_bytes(w, &bytes, "dynamic_array");
			put(w, ", ");
			if (is_dynamic(f))
				put_length(w, f);
			else
				tc_buf_udec(w->out, f->size);
			put(w, ")");
		}
	}
}

/* Words and `others`, with anything else turned into `stand_in`. */
static void put_words(struct writer *w, struct tc_scan text, const char *others, char stand_in)
{
	for (const char *c = text.at; c < text.end; c++)
		tc_buf_putc(w->out, tc_is_word(*c) || tc_is_one_of(*c, others) ? *c : stand_in);
}

static void put_declaration(struct writer *w, const struct tc_field *field, uint32_t size)
{
	struct tc_scan rest = tc_scan_of((struct tc_blob){ field->type, strlen(field->type) });
	struct tc_scan type = tc_scan_trim(tc_scan_until(&rest, '['));

	put(w, "\tfield:");
	if (type.at == type.end || !tc_is_word(*type.at) || strstr(field->type, "__attribute__"))
		put(w, !is_dynamic(field)		? "u8" :
		       field->flags & TC_FIELD_RELATIVE ? "__rel_loc u8" :
							  "__data_loc u8");
	else /* An underscore could complete a __data_loc. */
		put_words(w, type, " *", 'x');
	tc_buf_printf(w->out, "%s %s", is_dynamic(field) ? "[]" : "", field->name);
	if (!is_dynamic(field) && strchr(field->type, '[')) {
		put(w, "[");
		if (size)
			tc_buf_udec(w->out, TC_MAX(size / field->element_size, 1));
		put(w, "]");
	}
	tc_buf_printf(w->out, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", field->offset, size,
		      !!(field->flags & TC_FIELD_SIGNED));
}

/* The size that the kernel declared, where the schema has made a stack run to the record's end. */
static uint32_t declared_size(const struct tc_field *field)
{
	const char *bounds = strchr(field->type, '[');

	if (field->size || !bounds || !tc_streq(bounds, "[8]") || !tc_streq(field->name, "caller"))
		return field->size;
	return 8 * field->element_size;
}

bool tc_tep_format(const struct tc_event *event, const struct tc_layout *layout, struct tc_buf *out)
{
	struct writer w = { .out = out, .long_size = layout->long_size };
	TC_AUTO(tc_print_fmt) *fmt = NULL;
	size_t start;

	put(&w, "name: ");
	put_words(&w, tc_scan_of((struct tc_blob){ event->name, strlen(event->name) }), "", '_');
	tc_buf_printf(out, "\nID: %u\nformat:\n", event->id);
	for (uint32_t i = 0; i <= event->nr_fields; i++) {
		put(&w, i == event->nr_common ? "\n" : "");
		if (i < event->nr_fields)
			put_declaration(&w, &event->fields[i], declared_size(&event->fields[i]));
	}
	put(&w, "\nprint fmt: ");
	start = out->len;
	tc_error_free(tc_print_fmt_parse(event, layout, &fmt));
	if (fmt)
		put_print_format(&w, fmt);
	if (!fmt || w.refused) {
		out->len = start;
		put_fields_as_format(&w, event);
		w.refused = true;
	}
	put(&w, "\n");
	return !w.refused;
}
