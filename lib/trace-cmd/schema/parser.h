/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Shared by the files that parse a print format. The first failure sticks, and ends the tokens.
 * No function here returns NULL for an expression: after a failure, it is a dummy.
 */
#pragma once

#include "schema/lexer.h"
#include "schema/print-fmt.h"

#define TC_TYPE_INT ((struct tc_int_type){ 4, true })
#define TC_TYPE_U64 ((struct tc_int_type){ 8, false })

/* The type of a cast or a declaration. */
struct tc_c_type {
	struct tc_int_type base; /* without the stars */
	unsigned int stars;
	bool is_bool;
};

struct tc_local {
	struct tc_scan name;
	struct tc_expr *value; /* TC_OP_LOCAL, or what a name that is no number stands for */
};

struct tc_parser {
	struct tc_lexer lexer;
	const struct tc_event *event;
	struct tc_print_fmt *fmt;
	struct tc_int_type ulong;
	bool big_endian;
	struct tc_error *err;
	unsigned int nesting;
	struct tc_local scope[TC_MAX_LOCALS];
	unsigned int scope_size, nr_locals;
	struct tc_expr dummy;
};

/* print-fmt.c */
struct tc_expr *tc_parser_fail(struct tc_parser *p, const char *fmt, ...) TC_PRINTF(2, 3);
void tc_parser_expect(struct tc_parser *p, const char *token);
/* Zeroed memory that lives as long as the format, or NULL after failing the parser. */
void *tc_parser_alloc(struct tc_parser *p, size_t size);
struct tc_blob tc_parser_keep(struct tc_parser *p, const void *text, size_t size);
/* Guards recursion. If it is true, lower `nesting` on the way out. */
bool tc_parser_descend(struct tc_parser *p);

/* expr.c: these apply C's conversions, and fold constants. */
struct tc_expr *tc_expr_new(struct tc_parser *p, struct tc_expr model);
struct tc_expr *tc_expr_constant(struct tc_parser *p, uint64_t value, struct tc_int_type type);
struct tc_expr *tc_expr_string(struct tc_parser *p, const void *text, size_t size);
struct tc_expr *tc_expr_gap(struct tc_parser *p, enum tc_gap gap, const char *what,
			    struct tc_scan name);
struct tc_expr *tc_expr_unknown(struct tc_parser *p, const char *what);
/* `e` if it is of the kind, and otherwise a gap. */
struct tc_expr *tc_expr_as(struct tc_parser *p, struct tc_expr *e, enum tc_expr_kind kind);
struct tc_expr *tc_expr_field(struct tc_parser *p, const struct tc_field *field);
struct tc_expr *tc_expr_array(struct tc_parser *p, const struct tc_field *field);
struct tc_expr *tc_expr_convert(struct tc_parser *p, struct tc_expr *e, struct tc_int_type type);
struct tc_expr *tc_expr_cast(struct tc_parser *p, struct tc_expr *e, struct tc_c_type type);
struct tc_expr *tc_expr_unary(struct tc_parser *p, char op, struct tc_expr *e);
struct tc_expr *tc_expr_binary(struct tc_parser *p, enum tc_op op, struct tc_expr *a,
			       struct tc_expr *b);
struct tc_expr *tc_expr_choose(struct tc_parser *p, struct tc_expr *condition, struct tc_expr *yes,
			       struct tc_expr *no);
struct tc_expr *tc_expr_sequence(struct tc_parser *p, struct tc_expr *first, struct tc_expr *then);
struct tc_expr *tc_expr_index(struct tc_parser *p, struct tc_expr *array, struct tc_expr *index);
struct tc_expr *tc_expr_new_local(struct tc_parser *p, const struct tc_expr *like);
struct tc_expr *tc_expr_assign(struct tc_parser *p, struct tc_expr *local, struct tc_expr *value);

/* parse-expression.c */
struct tc_expr *tc_parse_expression(struct tc_parser *p);
/* An expression without a comma operator, or a list in braces. */
struct tc_expr *tc_parse_argument(struct tc_parser *p);
/* Arguments up to and with the token `close`, as a list. */
struct tc_expr *tc_parse_list(struct tc_parser *p, const char *close);
const struct tc_field *tc_parse_field_name(struct tc_parser *p);

/* parse-statement.c */
bool tc_parser_at_type(const struct tc_parser *p);
/* In a declaration, it stops before the name. */
struct tc_c_type tc_parse_type(struct tc_parser *p, bool in_declaration);
/* What follows a "{". The value is that of the last statement. */
struct tc_expr *tc_parse_block(struct tc_parser *p);
struct tc_expr *tc_parser_find_local(const struct tc_parser *p, struct tc_scan name);

/* parse-call.c: what follows "name(". */
struct tc_expr *tc_parse_call(struct tc_parser *p, struct tc_scan name);

/* constants.c: the enumerators that kernels leave unresolved in their formats. */
bool tc_kernel_constant(struct tc_scan name, int *value);
