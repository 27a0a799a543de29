/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Works out the arguments of a format for one record. */
#include "render/print.h"

static uint64_t fail(struct tc_print_context *context, const char *why)
{
	context->failure = context->failure ? context->failure : why;
	return 0;
}

static inline uint64_t load(const struct tc_print_context *context, const void *at,
			    struct tc_int_type type)
{
	return tc_int_convert(tc_load(at, type.size, context->swap), type);
}

/* Most operands are leaves, which need no call. */
static inline uint64_t operand(struct tc_print_context *context, const struct tc_expr *e)
{
	if (e->op == TC_OP_CONSTANT)
		return e->value;
	if (e->op == TC_OP_FIELD)
		return load(context, context->data + e->value, e->type);
	return tc_print_evaluate(context, e);
}

static uint64_t measure(struct tc_print_context *context, const struct tc_expr *e)
{
	struct tc_blob bytes = tc_print_evaluate_bytes(context, e->a);

	if (e->op == TC_OP_LENGTH)
		return bytes.size;
	if (e->op == TC_OP_STRING_LENGTH)
		return strnlen(bytes.data, bytes.size);
	if (bytes.size < e->type.size)
		return fail(context, TC_PRINT_OUT_OF_BOUNDS);
	return load(context, bytes.data, e->type);
}

uint64_t tc_print_evaluate(struct tc_print_context *context, const struct tc_expr *e)
{
	uint64_t a, b;

	switch (e->op) {
	case TC_OP_CONSTANT:
	case TC_OP_GLOBAL:
		return e->value;
	case TC_OP_FIELD:
		return load(context, context->data + e->value, e->type);
	case TC_OP_CHOOSE:
		return operand(context, operand(context, e->a) ? e->b : e->c);
	case TC_OP_SEQUENCE:
		operand(context, e->a);
		return operand(context, e->b);
	case TC_OP_LOCAL:
		return context->locals[e->value];
	case TC_OP_ASSIGN:
		return context->locals[e->value] = operand(context, e->a);
	case TC_OP_CAST:
		return tc_int_convert(operand(context, e->a), e->type);
	case TC_OP_BYTE_SWAP:
		return tc_expr_byte_swap(e, operand(context, e->a));
	case TC_OP_LOAD:
	case TC_OP_LENGTH:
	case TC_OP_STRING_LENGTH:
		return measure(context, e);
	case TC_OP_AND_ALSO:
		return operand(context, e->a) && operand(context, e->b);
	case TC_OP_OR_ELSE:
		return operand(context, e->a) || operand(context, e->b);
	default:
		a = operand(context, e->a);
		b = operand(context, e->b);
		if (TC_UNLIKELY(!b && (e->op == TC_OP_DIVIDE || e->op == TC_OP_REMAINDER)))
			return fail(context, "the format divides by zero");
		return tc_expr_arithmetic(e, a, b);
	}
}

/* The branch that this record takes through any choices and sequences. */
static inline const struct tc_expr *resolve(struct tc_print_context *context,
					    const struct tc_expr *e)
{
	while (e->kind != TC_EXPR_NUMBER && (e->op == TC_OP_CHOOSE || e->op == TC_OP_SEQUENCE))
		e = operand(context, e->a) || e->op == TC_OP_SEQUENCE ? e->b : e->c;
	return e;
}

struct tc_blob tc_print_evaluate_bytes(struct tc_print_context *context, const struct tc_expr *e)
{
	struct tc_blob bytes;
	uint64_t distance;

	e = resolve(context, e);
	if (e->op == TC_OP_STRING)
		return (struct tc_blob){ e->text.data, e->text.size + 1 };
	if (e->op == TC_OP_ARRAY) {
		if (TC_UNLIKELY(e->field->offset + e->field->size > context->size))
			fail(context, TC_PRINT_TOO_SHORT);
		return tc_field_bytes(e->field, context->data, context->size);
	}
	bytes = tc_print_evaluate_bytes(context, e->a);
	distance = operand(context, e->b);
	if (distance > bytes.size)
		distance = fail(context, TC_PRINT_OUT_OF_BOUNDS);
	return (struct tc_blob){ (const char *)bytes.data + distance, bytes.size - distance };
}

/* A pointer to a string of the kernel's, which the trace has if it is among its printk formats. */
static void print_constant_string(struct tc_print_context *context, uint64_t address,
				  struct tc_buf *out)
{
	struct tc_blob text = tc_print_constant_string(context, address);

	if (text.data)
		tc_buf_add(out, text.data, text.size);
	else if (address)
		tc_print_hex(address, 0, out);
	else
		tc_buf_puts(out, "(null)");
}

void tc_print_text(struct tc_print_context *context, const struct tc_expr *e, struct tc_buf *out)
{
	struct tc_blob bytes;

	e = resolve(context, e);
	if (e->kind == TC_EXPR_BYTES) {
		bytes = tc_print_evaluate_bytes(context, e);
		tc_buf_add(out, bytes.data, strnlen(bytes.data, bytes.size));
	} else if (e->kind == TC_EXPR_NUMBER) {
		print_constant_string(context, operand(context, e), out);
	} else {
		tc_print_helper(context, e, out);
	}
}

void tc_print_piece(struct tc_print_context *context, const struct tc_print_piece *piece,
		    struct tc_buf *out)
{
	struct tc_conversion conversion = piece->conversion;
	size_t start = out->len;

	if (piece->width)
		tc_print_set_width(&conversion, (int32_t)operand(context, piece->width));
	if (piece->precision)
		tc_print_set_precision(&conversion, (int32_t)operand(context, piece->precision));
	if (conversion.letter == 's') {
		tc_print_text(context, piece->value, out);
		tc_print_fit(&conversion, start, out);
	} else if (conversion.letter != 'p') {
		tc_print_number(&conversion, operand(context, piece->value), out);
	} else if (piece->value->kind == TC_EXPR_NUMBER) {
		tc_print_pointer(context, &conversion, operand(context, piece->value), out);
	} else {
		tc_print_pointed(context, &conversion,
				 tc_print_evaluate_bytes(context, piece->value), out);
	}
}
