/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/parser.h"

static const struct binary_operator {
	const char *token;
	uint8_t precedence, op;
	bool reversed; /* a > b is b < a */
} operators[] = {
	{ "|", 3, TC_OP_OR, false },
	{ "||", 1, TC_OP_OR_ELSE, false },
	{ "&", 5, TC_OP_AND, false },
	{ "&&", 2, TC_OP_AND_ALSO, false },
	{ "^", 4, TC_OP_XOR, false },
	{ "==", 6, TC_OP_EQUAL, false },
	{ "!=", 6, TC_OP_UNEQUAL, false },
	{ "<", 7, TC_OP_LESS, false },
	{ ">", 7, TC_OP_LESS, true },
	{ "<=", 7, TC_OP_LESS_OR_EQUAL, false },
	{ ">=", 7, TC_OP_LESS_OR_EQUAL, true },
	{ "<<", 8, TC_OP_SHIFT_LEFT, false },
	{ ">>", 8, TC_OP_SHIFT_RIGHT, false },
	{ "+", 9, TC_OP_ADD, false },
	{ "-", 9, TC_OP_SUBTRACT, false },
	{ "*", 10, TC_OP_MULTIPLY, false },
	{ "/", 10, TC_OP_DIVIDE, false },
	{ "%", 10, TC_OP_REMAINDER, false },
};

static struct tc_expr *parse_unary(struct tc_parser *p);

static const struct binary_operator *find_operator(struct tc_scan token)
{
	for (size_t i = 0; token.at < token.end && i < TC_ARRAY_SIZE(operators); i++) {
		if (*token.at == *operators[i].token && tc_scan_is(token, operators[i].token))
			return &operators[i];
	}
	return NULL;
}

/* In the kernel, the common fields are the members of the record's `ent`. */
static const struct tc_field *accept_common_field(struct tc_parser *p)
{
	static const char *const members[] = { "type", "flags", "preempt_count", "pid" };
	struct tc_lexer ahead = p->lexer;
	char name[32];

	if (!tc_lexer_accept(&ahead, "ent") || !tc_lexer_accept(&ahead, "."))
		return NULL;
	for (size_t i = 0; i < TC_ARRAY_SIZE(members); i++) {
		if (!tc_lexer_accept(&ahead, members[i]))
			continue;
		snprintf(name, sizeof(name), "common_%s", members[i]);
		if (tc_event_field(p->event, name))
			p->lexer = ahead;
		return tc_event_field(p->event, name);
	}
	return NULL;
}

const struct tc_field *tc_parse_field_name(struct tc_parser *p)
{
	const struct tc_field *common = accept_common_field(p);

	if (common)
		return common;
	for (uint32_t i = 0; i < p->event->nr_fields; i++) {
		if (tc_lexer_accept(&p->lexer, p->event->fields[i].name))
			return &p->event->fields[i];
	}
	tc_parser_fail(p, "the event has no field '%.*s'", TC_SCAN_ARGS(p->lexer.text));
	return NULL;
}

/* Passes "REC->", in however many parentheses the kernel's macros have put the REC. */
static bool accept_record(struct tc_parser *p)
{
	struct tc_lexer ahead = p->lexer;
	unsigned int depth = 0;

	while (depth < 4 && tc_lexer_accept(&ahead, "("))
		depth++;
	if (!tc_lexer_accept(&ahead, "REC"))
		return false;
	while (depth && tc_lexer_accept(&ahead, ")"))
		depth--;
	if (depth || !tc_lexer_accept(&ahead, "->"))
		return false;
	p->lexer = ahead;
	return true;
}

static struct tc_expr *parse_quoted(struct tc_parser *p)
{
	TC_AUTO_BUF text = { 0 };
	bool is_char = p->lexer.token == TC_TOKEN_CHAR;

	do {
		tc_token_unquote(p->lexer.text, &text);
		tc_lexer_advance(&p->lexer);
	} while (!is_char && p->lexer.token == TC_TOKEN_STRING);
	if (text.failed)
		return tc_parser_fail(p, "out of memory");
	if (is_char)
		return tc_expr_constant(p, (uint8_t)*tc_buf_str(&text), TC_TYPE_INT);
	return tc_expr_string(p, text.data, text.len);
}

static struct tc_expr *parse_name(struct tc_parser *p)
{
	struct tc_scan name = p->lexer.text;
	struct tc_expr *local = tc_parser_find_local(p, name);
	int value;

	tc_lexer_advance(&p->lexer);
	if (tc_lexer_accept(&p->lexer, "("))
		return tc_parse_call(p, name);
	if (local)
		return local;
	if (tc_kernel_constant(name, &value))
		return tc_expr_constant(p, value, TC_TYPE_INT);
	/* "p" is where the kernel's helpers write. */
	if (!tc_scan_is(name, "p")) {
		if (!TC_PUSH(p->fmt->unknown_names, p->fmt->nr_unknown_names))
			return tc_parser_fail(p, "out of memory");
		p->fmt->unknown_names[p->fmt->nr_unknown_names - 1] = name;
	}
	return tc_expr_gap(p, TC_GAP_VALUE, "the kernel's value of ", name);
}

static struct tc_expr *parse_primary(struct tc_parser *p)
{
	struct tc_int_type type;
	struct tc_expr *e;
	uint64_t value;

	if (accept_record(p)) {
		const struct tc_field *field = tc_parse_field_name(p);

		return field ? tc_expr_field(p, field) : &p->dummy;
	}
	if (p->lexer.token == TC_TOKEN_NAME)
		return parse_name(p);
	if (p->lexer.token == TC_TOKEN_STRING || p->lexer.token == TC_TOKEN_CHAR)
		return parse_quoted(p);
	if (p->lexer.token == TC_TOKEN_NUMBER) {
		if (!tc_token_number(p->lexer.text, p->ulong.size, &value, &type))
			return tc_parser_fail(p, "'%.*s' is not an integer",
					      TC_SCAN_ARGS(p->lexer.text));
		tc_lexer_advance(&p->lexer);
		return tc_expr_constant(p, value, type);
	}
	if (!tc_lexer_accept(&p->lexer, "("))
		return tc_parser_fail(p, "expected a value");
	e = tc_lexer_accept(&p->lexer, "{") ? tc_parse_block(p) : tc_parse_expression(p);
	tc_parser_expect(p, ")");
	return e;
}

static struct tc_expr *parse_member(struct tc_parser *p, struct tc_expr *object)
{
	struct tc_scan name = p->lexer.text;

	tc_lexer_advance(&p->lexer);
	/* Old kernels wrap a time and unwrap it at once: ((ktime_t){ .tv64 = REC->now }).tv64. */
	if (object->op == TC_OP_LIST && object->count == 1 && tc_scan_is(name, "tv64")) {
		p->fmt->is_plain = false;
		return object->items[0];
	}
	return tc_expr_gap(p, TC_GAP_MEANING, "the place of the structure member ", name);
}

static struct tc_expr *parse_postfix(struct tc_parser *p, struct tc_expr *e)
{
	for (;;) {
		if (tc_lexer_accept(&p->lexer, "[")) {
			e = tc_expr_index(p, e, tc_parse_expression(p));
			tc_parser_expect(p, "]");
		} else if (tc_lexer_accept(&p->lexer, ".") || tc_lexer_accept(&p->lexer, "->")) {
			e = parse_member(p, e);
		} else {
			return e;
		}
	}
}

/*
 * Passes the "(" of a cast. The kernel's typedefs are not all known, so a lone name in parentheses
 * is a type if only a type can stand there.
 */
static bool accept_cast(struct tc_parser *p)
{
	const struct tc_lexer before = p->lexer;
	struct tc_lexer ahead;
	bool has_star = false;

	if (!tc_lexer_accept(&p->lexer, "("))
		return false;
	if (tc_parser_at_type(p))
		return true;
	ahead = p->lexer;
	if (ahead.token == TC_TOKEN_NAME && !tc_parser_find_local(p, ahead.text)) {
		tc_lexer_advance(&ahead);
		while (tc_lexer_accept(&ahead, "*"))
			has_star = true;
		if (tc_lexer_accept(&ahead, ")") && ahead.token != TC_TOKEN_END &&
		    (has_star || ahead.token != TC_TOKEN_PUNCTUATION ||
		     tc_scan_is_in(ahead.text, " ( ~ ! ")))
			return true;
	}
	p->lexer = before;
	return false;
}

/* Sizes that the kernel's interfaces with user space fix. */
static unsigned int structure_size(struct tc_lexer type)
{
	if (!tc_lexer_accept(&type, "struct"))
		return 0;
	if (tc_lexer_is(&type, "sockaddr_in6"))
		return 28;
	return tc_scan_is_in(type.text, " sockaddr sockaddr_in in6_addr ") ? 16 : 0;
}

static uint64_t size_of(const struct tc_expr *e)
{
	if (e->op == TC_OP_ARRAY)
		return e->field->size;
	if (e->op == TC_OP_STRING)
		return e->text.size + 1;
	return e->kind == TC_EXPR_NUMBER && !e->gap ? e->type.size : 0;
}

static struct tc_expr *parse_sizeof(struct tc_parser *p)
{
	struct tc_expr model;
	uint64_t size;

	if (accept_cast(p)) {
		unsigned int known = structure_size(p->lexer);
		struct tc_c_type type = tc_parse_type(p, false);

		tc_parser_expect(p, ")");
		size = type.stars ? p->ulong.size : known ? known : type.base.size;
	} else {
		size = size_of(parse_unary(p));
	}
	if (size)
		return tc_expr_constant(p, size, p->ulong);
	model = (struct tc_expr){ .op = TC_OP_CAST,
				  .type = p->ulong,
				  .gap = TC_GAP_VALUE,
				  .missing = "the size of a kernel structure",
				  .a = tc_expr_constant(p, 1, p->ulong) };
	return tc_expr_new(p, model);
}

static struct tc_expr *parse_cast(struct tc_parser *p)
{
	struct tc_c_type type = tc_parse_type(p, false);

	tc_parser_expect(p, ")");
	/* A compound literal, such as (const char *[]){ "a", "b" }. */
	if (tc_lexer_accept(&p->lexer, "{"))
		return parse_postfix(p, tc_parse_list(p, "}"));
	return tc_expr_cast(p, parse_unary(p), type);
}

static struct tc_expr *parse_unary(struct tc_parser *p)
{
	struct tc_expr *e;

	if (!tc_parser_descend(p))
		return &p->dummy;
	if (tc_scan_left(p->lexer.text) == 1 && tc_is_one_of(*p->lexer.text.at, "-+!~*&")) {
		char op = *p->lexer.text.at;

		tc_lexer_advance(&p->lexer);
		e = tc_expr_unary(p, op, parse_unary(p));
	} else if (tc_lexer_accept(&p->lexer, "sizeof")) {
		e = parse_sizeof(p);
	} else if (tc_lexer_accept(&p->lexer, "__extension__")) {
		e = parse_unary(p);
	} else {
		e = accept_cast(p) ? parse_cast(p) : parse_postfix(p, parse_primary(p));
	}
	p->nesting--;
	return e;
}

static struct tc_expr *parse_binary(struct tc_parser *p, unsigned int min_precedence)
{
	struct tc_expr *left = parse_unary(p);

	for (;;) {
		const struct binary_operator *found = find_operator(p->lexer.text);
		struct tc_expr *right;

		if (!found || found->precedence < min_precedence)
			return left;
		tc_lexer_advance(&p->lexer);
		right = parse_binary(p, found->precedence + 1);
		left = found->reversed ? tc_expr_binary(p, found->op, right, left) :
					 tc_expr_binary(p, found->op, left, right);
	}
}

/* What follows the "?". */
static struct tc_expr *parse_choice(struct tc_parser *p, struct tc_expr *condition)
{
	struct tc_expr *yes = condition;

	if (!tc_lexer_is(&p->lexer, ":")) {
		yes = tc_parse_expression(p);
	} else if (condition->has_effect && condition->kind == TC_EXPR_NUMBER) {
		yes = tc_expr_new_local(p, condition);
		condition = tc_expr_assign(p, yes, condition);
	}
	tc_parser_expect(p, ":");
	return tc_expr_choose(p, condition, yes, tc_parse_argument(p));
}

static struct tc_expr *parse_assignment(struct tc_parser *p)
{
	struct tc_expr *e = parse_binary(p, 1);
	const struct binary_operator *compound = NULL;
	struct tc_scan token = p->lexer.text;

	if (tc_lexer_accept(&p->lexer, "?"))
		return parse_choice(p, e);
	if (tc_lexer_accept(&p->lexer, "="))
		return tc_expr_assign(p, e, tc_parse_argument(p));
	if (p->lexer.token == TC_TOKEN_PUNCTUATION && *--token.end == '=')
		compound = find_operator(token);
	if (!compound)
		return e;
	tc_lexer_advance(&p->lexer);
	return tc_expr_assign(p, e, tc_expr_binary(p, compound->op, e, tc_parse_argument(p)));
}

struct tc_expr *tc_parse_argument(struct tc_parser *p)
{
	struct tc_expr *e;

	if (!tc_parser_descend(p))
		return &p->dummy;
	e = tc_lexer_accept(&p->lexer, "{") ? tc_parse_list(p, "}") : parse_assignment(p);
	p->nesting--;
	return e;
}

struct tc_expr *tc_parse_expression(struct tc_parser *p)
{
	struct tc_expr *e = tc_parse_argument(p);

	while (tc_lexer_accept(&p->lexer, ","))
		e = tc_expr_sequence(p, e, tc_parse_argument(p));
	return e;
}

struct tc_expr *tc_parse_list(struct tc_parser *p, const char *close)
{
	struct tc_expr list = { .op = TC_OP_LIST, .kind = TC_EXPR_LIST };
	TC_AUTO_FREE struct tc_expr **items = NULL;

	while (!p->err && !tc_lexer_is(&p->lexer, close)) {
		if (!TC_PUSH(items, list.count))
			return tc_parser_fail(p, "out of memory");
		if (tc_lexer_accept(&p->lexer, ".")) {
			tc_lexer_advance(&p->lexer);
			tc_parser_expect(p, "=");
		}
		items[list.count - 1] = tc_parse_argument(p);
		if (!tc_lexer_accept(&p->lexer, ","))
			break;
	}
	tc_parser_expect(p, close);
	list.items = (struct tc_expr **)tc_parser_keep(p, items, list.count * sizeof(*items)).data;
	return tc_expr_new(p, list);
}
