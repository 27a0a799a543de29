/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Type names, and the statements that the kernel's macros put within ({ }). */
#include "schema/parser.h"

static const char qualifiers[] = " const volatile static register __force __user __iomem __rcu ";
static const char basic_types[] = " unsigned signed long short int char ";
static const char tags[] = " struct union enum ";
static const char typeofs[] = " typeof __typeof __typeof__ ";

static struct tc_expr *parse_statement(struct tc_parser *p);

struct tc_expr *tc_parser_find_local(const struct tc_parser *p, struct tc_scan name)
{
	for (unsigned int i = p->scope_size; i--;) {
		if (tc_scan_left(p->scope[i].name) == tc_scan_left(name) &&
		    memcmp(p->scope[i].name.at, name.at, tc_scan_left(name)) == 0)
			return p->scope[i].value;
	}
	return NULL;
}

bool tc_parser_at_type(const struct tc_parser *p)
{
	struct tc_scan word = p->lexer.text;

	if (p->lexer.token != TC_TOKEN_NAME || tc_scan_is(word, "REC") ||
	    tc_parser_find_local(p, word))
		return false;
	return tc_int_type_parse(word, p->ulong.size).size || tc_scan_is_in(word, qualifiers) ||
	       tc_scan_is_in(word, tags) || tc_scan_is_in(word, typeofs) ||
	       tc_scan_is_in(word, " void __auto_type ") ||
	       (tc_scan_left(word) > 2 && memcmp(word.end - 2, "_t", 2) == 0);
}

static void skip_qualifiers(struct tc_parser *p)
{
	for (;;) {
		if (tc_lexer_accept(&p->lexer, "__attribute__"))
			tc_lexer_skip_group(&p->lexer);
		else if (tc_scan_is_in(p->lexer.text, qualifiers))
			tc_lexer_advance(&p->lexer);
		else
			return;
	}
}

static struct tc_c_type parse_typeof(struct tc_parser *p)
{
	struct tc_c_type type = { 0 };

	tc_parser_expect(p, "(");
	if (!tc_parser_descend(p))
		return type;
	if (tc_parser_at_type(p)) {
		type = tc_parse_type(p, false);
	} else {
		const struct tc_expr *e = tc_parse_expression(p);

		type = (struct tc_c_type){ .base = e->type,
					   .stars = e->kind != TC_EXPR_NUMBER,
					   .is_bool = e->is_bool };
	}
	p->nesting--;
	tc_parser_expect(p, ")");
	return type;
}

static struct tc_c_type parse_base_type(struct tc_parser *p)
{
	struct tc_scan words = p->lexer.text;

	tc_lexer_advance(&p->lexer);
	if (tc_scan_is_in(words, typeofs))
		return parse_typeof(p);
	if (tc_scan_is_in(words, tags)) {
		if (p->lexer.token == TC_TOKEN_NAME)
			tc_lexer_advance(&p->lexer);
		if (tc_lexer_is(&p->lexer, "{"))
			tc_lexer_skip_group(&p->lexer);
	} else if (tc_scan_is_in(words, basic_types)) {
		for (; tc_scan_is_in(p->lexer.text, basic_types); tc_lexer_advance(&p->lexer))
			words.end = p->lexer.text.end;
	}
	return (struct tc_c_type){ .base = tc_int_type_parse(words, p->ulong.size),
				   .is_bool = tc_scan_is_in(words, " bool _Bool ") };
}

struct tc_c_type tc_parse_type(struct tc_parser *p, bool in_declaration)
{
	struct tc_c_type type;
	bool is_void;

	skip_qualifiers(p);
	is_void = tc_lexer_is(&p->lexer, "void");
	type = parse_base_type(p);
	for (skip_qualifiers(p); tc_lexer_accept(&p->lexer, "*"); skip_qualifiers(p))
		type.stars++;
	/* GNU C counts a void pointer in bytes. */
	if (is_void && type.stars)
		type.base.size = 1;
	if (!in_declaration && tc_lexer_is(&p->lexer, "["))
		tc_lexer_skip_group(&p->lexer);
	return type;
}

static struct tc_expr *nothing(struct tc_parser *p)
{
	return tc_expr_constant(p, 0, TC_TYPE_INT);
}

/* One name of a declaration. Returns what sets it. */
static struct tc_expr *parse_declarator(struct tc_parser *p, struct tc_c_type type)
{
	struct tc_local local = { .name = p->lexer.text };
	struct tc_expr *first;

	if (p->lexer.token != TC_TOKEN_NAME)
		return tc_parser_fail(p, "expected a name");
	tc_lexer_advance(&p->lexer);
	if (tc_lexer_is(&p->lexer, "["))
		tc_lexer_skip_group(&p->lexer);
	skip_qualifiers(p);
	first = tc_lexer_accept(&p->lexer, "=") ? tc_parse_argument(p) : nothing(p);
	if (first->kind != TC_EXPR_LIST)
		first = tc_expr_cast(p, first, type);
	if (first->kind == TC_EXPR_NUMBER) {
		local.value = tc_expr_new_local(p, first);
		first = tc_expr_assign(p, local.value, first);
	} else {
		local.value = first;
		first = nothing(p);
	}
	if (p->scope_size == TC_MAX_LOCALS)
		return tc_parser_fail(p, "an argument may have %u variables", TC_MAX_LOCALS);
	p->scope[p->scope_size++] = local;
	return first;
}

static struct tc_expr *parse_declaration(struct tc_parser *p)
{
	struct tc_c_type type = tc_parse_type(p, true);
	struct tc_expr *e = parse_declarator(p, type);

	while (tc_lexer_accept(&p->lexer, ","))
		e = tc_expr_sequence(p, e, parse_declarator(p, type));
	tc_parser_expect(p, ";");
	return e;
}

/* A statement whose value is not wanted. */
static struct tc_expr *parse_branch(struct tc_parser *p)
{
	return tc_expr_sequence(p, parse_statement(p), nothing(p));
}

static struct tc_expr *parse_condition(struct tc_parser *p)
{
	struct tc_expr *e;

	tc_parser_expect(p, "(");
	e = tc_parse_expression(p);
	tc_parser_expect(p, ")");
	return e;
}

static struct tc_expr *parse_if(struct tc_parser *p)
{
	struct tc_expr *condition = parse_condition(p), *yes = parse_branch(p);

	return tc_expr_choose(p, condition, yes,
			      tc_lexer_accept(&p->lexer, "else") ? parse_branch(p) : nothing(p));
}

/* Only do ... while (0), so that every format ends. */
static struct tc_expr *parse_do(struct tc_parser *p)
{
	struct tc_expr *body = parse_branch(p), *again;

	tc_parser_expect(p, "while");
	again = parse_condition(p);
	if (again->op != TC_OP_CONSTANT || again->value)
		return tc_parser_fail(p, "loops are not supported");
	tc_parser_expect(p, ";");
	return body;
}

static struct tc_expr *parse_any_statement(struct tc_parser *p)
{
	struct tc_lexer ahead;
	struct tc_expr *e;

	skip_qualifiers(p);
	if (tc_scan_is_in(p->lexer.text, " extern _Static_assert ")) {
		while (p->lexer.token != TC_TOKEN_END && !tc_lexer_is(&p->lexer, ";"))
			tc_lexer_skip_group(&p->lexer);
	}
	if (tc_lexer_accept(&p->lexer, ";"))
		return nothing(p);
	if (tc_lexer_accept(&p->lexer, "{"))
		return tc_parse_block(p);
	if (tc_lexer_accept(&p->lexer, "if"))
		return parse_if(p);
	if (tc_lexer_accept(&p->lexer, "do"))
		return parse_do(p);
	if (tc_scan_is_in(p->lexer.text, " for while switch goto return asm __asm__ "))
		return tc_parser_fail(p, "'%.*s' is not supported", TC_SCAN_ARGS(p->lexer.text));
	ahead = p->lexer;
	tc_lexer_advance(&ahead);
	if (tc_parser_at_type(p) ||
	    (p->lexer.token == TC_TOKEN_NAME && ahead.token == TC_TOKEN_NAME))
		return parse_declaration(p);
	e = tc_parse_expression(p);
	tc_parser_expect(p, ";");
	return e;
}

static struct tc_expr *parse_statement(struct tc_parser *p)
{
	struct tc_expr *e;

	if (!tc_parser_descend(p))
		return &p->dummy;
	e = parse_any_statement(p);
	p->nesting--;
	return e;
}

struct tc_expr *tc_parse_block(struct tc_parser *p)
{
	unsigned int outer_scope = p->scope_size;
	struct tc_expr *e = nothing(p);

	p->fmt->is_plain = false;
	while (!p->err && !tc_lexer_accept(&p->lexer, "}"))
		e = tc_expr_sequence(p, e, parse_statement(p));
	p->scope_size = outer_scope;
	return e;
}
