/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The arguments of a print format, as trees with C's types, and with constants folded. */
#pragma once

#include "schema/event.h"
#include "schema/types.h"

#define TC_MAX_LOCALS 64U

enum tc_expr_kind {
	TC_EXPR_NUMBER, /* an integer, or a pointer to the kernel's memory */
	TC_EXPR_BYTES, /* a pointer into the record, or to a string literal */
	TC_EXPR_TEXT, /* what a helper writes; it can only be printed */
	TC_EXPR_LIST, /* { a, b }, which only the parser meets */
};

enum tc_op {
	/* Of any kind. */
	TC_OP_CHOOSE, /* a ? b : c */
	TC_OP_SEQUENCE, /* a, b */
	TC_OP_CALL, /* the function `text` of `items`, which `decoder` or a plugin may know */
	TC_OP_UNKNOWN, /* `text` says what */

	/* Numbers. */
	TC_OP_CONSTANT, /* `value` */
	TC_OP_FIELD, /* `field`, or an element of it, at the offset `value` */
	TC_OP_LOCAL, /* the variable with the number `value` */
	TC_OP_ASSIGN, /* a, which is also stored in that variable */
	TC_OP_GLOBAL, /* the kernel's variable or enumerator `text`; `value` stands in for it */
	TC_OP_CAST,
	TC_OP_BYTE_SWAP,
	TC_OP_LOAD, /* the number at the bytes a */
	TC_OP_LENGTH, /* of the bytes a */
	TC_OP_STRING_LENGTH,
	TC_OP_AND_ALSO,
	TC_OP_OR_ELSE,
	/* tc_expr_arithmetic() of a and b. */
	TC_OP_ADD,
	TC_OP_SUBTRACT,
	TC_OP_MULTIPLY,
	TC_OP_DIVIDE,
	TC_OP_REMAINDER,
	TC_OP_AND,
	TC_OP_OR,
	TC_OP_XOR,
	TC_OP_SHIFT_LEFT,
	TC_OP_SHIFT_RIGHT,
	TC_OP_EQUAL,
	TC_OP_UNEQUAL,
	TC_OP_LESS,
	TC_OP_LESS_OR_EQUAL,

	/* Bytes. */
	TC_OP_STRING, /* `text` */
	TC_OP_ARRAY, /* the data of `field` */
	TC_OP_ADVANCE, /* b bytes into a */

	/* Text. */
	TC_OP_FLAGS, /* the `names` of the bits of a, joined by `text` */
	TC_OP_SYMBOLIC, /* the one of `names` for a */
	TC_OP_HEX, /* b bytes of a, joined by `text` */
	TC_OP_ELEMENTS, /* b elements of a, each of c bytes; in braces if `value` is set */
	TC_OP_BITMASK, /* of the bytes a */
	TC_OP_STACK, /* the addresses in the bytes a */
	TC_OP_HEX_DUMP, /* `items` are the arguments of __print_hex_dump() */

	TC_OP_LIST, /* `items` */
};

/* What keeps an expression from being worked out from a trace, from the least to the worst. */
enum tc_gap {
	TC_GAP_NONE,
	TC_GAP_VALUE, /* a variable or a size, for which a made-up number stands in */
	TC_GAP_FUNCTION,
	TC_GAP_MEANING,
};

struct tc_expr_name {
	uint64_t value;
	struct tc_blob name;
};

struct tc_expr {
	uint8_t op, kind, gap;
	struct tc_int_type type; /* of a number, or of the elements of bytes */
	bool signed_operands; /* for tc_expr_arithmetic() */
	bool is_bool; /* what is stored in it becomes 0 or 1 */
	bool has_effect; /* it assigns or calls */
	bool is_pointer; /* a number that points to objects of `stride` bytes; 0 if unknown */
	uint8_t stride;
	uint16_t depth;
	uint32_t weight; /* the nodes of the tree, which bounds the work to evaluate it */
	struct tc_expr *a, *b, *c;
	uint64_t value;
	const struct tc_field *field;
	const struct tc_decoder *decoder;
	struct tc_blob text; /* with a NUL after it */
	union {
		struct tc_expr **items;
		struct tc_expr_name *names;
	};
	size_t count; /* of `items` or `names` */
	const char *missing; /* what the gap is: "the kernel's jiffies" */
};

/* The result of a binary operator. A divisor must not be 0. */
static inline uint64_t tc_expr_arithmetic(const struct tc_expr *e, uint64_t a, uint64_t b)
{
	bool is_signed = e->signed_operands;
	unsigned int shift = b & (8 * e->type.size - 1);

	switch (e->op) {
	case TC_OP_ADD:
		return tc_int_convert(a + b, e->type);
	case TC_OP_SUBTRACT:
		return tc_int_convert(a - b, e->type);
	case TC_OP_MULTIPLY:
		return tc_int_convert(a * b, e->type);
	case TC_OP_DIVIDE:
		if (is_signed && b == UINT64_MAX)
			return tc_int_convert(-a, e->type);
		return is_signed ? (uint64_t)((int64_t)a / (int64_t)b) : a / b;
	case TC_OP_REMAINDER:
		if (is_signed && b == UINT64_MAX)
			return 0;
		return is_signed ? (uint64_t)((int64_t)a % (int64_t)b) : a % b;
	case TC_OP_AND:
		return a & b;
	case TC_OP_OR:
		return a | b;
	case TC_OP_XOR:
		return a ^ b;
	case TC_OP_SHIFT_LEFT:
		return tc_int_convert(a << shift, e->type);
	case TC_OP_SHIFT_RIGHT:
		return is_signed ? (uint64_t)((int64_t)a >> shift) : a >> shift;
	case TC_OP_EQUAL:
		return a == b;
	case TC_OP_UNEQUAL:
		return a != b;
	case TC_OP_LESS:
		return is_signed ? (int64_t)a < (int64_t)b : a < b;
	default:
		return is_signed ? (int64_t)a <= (int64_t)b : a <= b;
	}
}

static inline uint64_t tc_expr_byte_swap(const struct tc_expr *e, uint64_t v)
{
	return __builtin_bswap64(v) >> (64 - 8 * e->type.size);
}

/* What is inside any casts to `size` bytes or more. */
static inline const struct tc_expr *tc_expr_uncast(const struct tc_expr *e, unsigned int size)
{
	while (e->op == TC_OP_CAST && e->type.size >= size)
		e = e->a;
	return e;
}
