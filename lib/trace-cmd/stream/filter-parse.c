/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <ctype.h>
#include <errno.h>

#include "base/regexp.h"
#include "stream/filter-tree.h"

/* These bound the recursion of the parser and of the evaluator. */
#define MAX_DEPTH 100
#define MAX_NODES 8192

/* Unlike in C, bits bind tighter than comparisons, and "!" looser: "!a & 3 == 1" needs no more. */
enum level {
	LEVEL_OR = 1,
	LEVEL_AND,
	LEVEL_COMPARE,
	LEVEL_BIT_OR,
	LEVEL_BIT_XOR,
	LEVEL_BIT_AND,
	LEVEL_SHIFT,
	LEVEL_SUM,
	LEVEL_PRODUCT,
	LEVEL_OPERAND,
};

static const struct {
	const char *text;
	enum level level;
} operators[TC_FILTER_NR_OPS] = {
	[TC_FILTER_OR] = { "||", LEVEL_OR },
	[TC_FILTER_AND] = { "&&", LEVEL_AND },
	[TC_FILTER_EQUAL] = { "==", LEVEL_COMPARE },
	[TC_FILTER_NOT_EQUAL] = { "!=", LEVEL_COMPARE },
	[TC_FILTER_LESS] = { "<", LEVEL_COMPARE },
	[TC_FILTER_LESS_EQUAL] = { "<=", LEVEL_COMPARE },
	[TC_FILTER_GREATER] = { ">", LEVEL_COMPARE },
	[TC_FILTER_GREATER_EQUAL] = { ">=", LEVEL_COMPARE },
	[TC_FILTER_REGEX] = { "=~", LEVEL_COMPARE },
	[TC_FILTER_NOT_REGEX] = { "!~", LEVEL_COMPARE },
	[TC_FILTER_GLOB] = { "~", LEVEL_COMPARE },
	[TC_FILTER_BIT_OR] = { "|", LEVEL_BIT_OR },
	[TC_FILTER_BIT_XOR] = { "^", LEVEL_BIT_XOR },
	[TC_FILTER_BIT_AND] = { "&", LEVEL_BIT_AND },
	[TC_FILTER_SHIFT_LEFT] = { "<<", LEVEL_SHIFT },
	[TC_FILTER_SHIFT_RIGHT] = { ">>", LEVEL_SHIFT },
	[TC_FILTER_ADD] = { "+", LEVEL_SUM },
	[TC_FILTER_SUBTRACT] = { "-", LEVEL_SUM },
	[TC_FILTER_MULTIPLY] = { "*", LEVEL_PRODUCT },
	[TC_FILTER_DIVIDE] = { "/", LEVEL_PRODUCT },
	[TC_FILTER_REMAINDER] = { "%", LEVEL_PRODUCT },
};

struct parser {
	struct tc_filter *filter;
	size_t at;
	unsigned int depth;
};

const char *tc_filter_op_text(enum tc_filter_op op)
{
	return operators[op].text;
}

struct tc_error *tc_filter_error(const struct tc_filter *filter, size_t at, const char *fmt, ...)
{
	TC_AUTO_BUF shown = { 0 };
	struct tc_error *err;
	int column = 0;
	va_list args;

	va_start(args, fmt);
	err = tc_error_vnew(TC_EUSAGE, fmt, args);
	va_end(args);
	for (size_t i = 0; filter->text[i]; i++) {
		unsigned char c = filter->text[i];

		tc_buf_putc(&shown, isspace(c) ? ' ' : (char)c);
		column += i < at && (c & 0xc0) != 0x80;
	}
	return tc_error_hint(tc_error_wrap(err, "filter"), "  %s\n  %*s^", tc_buf_str(&shown),
			     column, "");
}

static const char *skip_space(struct parser *p)
{
	while (isspace((unsigned char)p->filter->text[p->at]))
		p->at++;
	return p->filter->text + p->at;
}

/* Frees the node's text on failure. */
static struct tc_error *add_node(struct parser *p, struct tc_filter_node node)
{
	struct tc_filter *filter = p->filter;

	if (filter->nr_nodes < MAX_NODES && TC_PUSH(filter->nodes, filter->nr_nodes)) {
		filter->nodes[filter->nr_nodes - 1] = node;
		return NULL;
	}
	free(node.text);
	if (filter->nr_nodes < MAX_NODES)
		return tc_error_nomem();
	return tc_filter_error(filter, node.at, "the condition has more than %d parts", MAX_NODES);
}

static size_t last_node(const struct parser *p)
{
	return p->filter->nr_nodes - 1;
}

static struct tc_error *parse_number(struct parser *p)
{
	const char *text = p->filter->text + p->at;
	struct tc_filter_node node = { .op = TC_FILTER_NUMBER, .at = p->at };
	char *end;

	errno = 0;
	node.number = strtoull(text, &end, 0);
	if (errno)
		return tc_filter_error(p->filter, p->at, "the number does not fit in 64 bits");
	if (isalnum((unsigned char)*end) || *end == '_' || *end == '.')
		return tc_filter_error(p->filter, p->at, "this is not a whole number");
	node.is_unsigned = *text != '-' && node.number > INT64_MAX;
	p->at += end - text;
	return add_node(p, node);
}

static struct tc_error *parse_string(struct parser *p)
{
	const char *text = p->filter->text + p->at;
	struct tc_filter_node node = { .op = TC_FILTER_TEXT, .at = p->at };
	TC_AUTO_BUF string = { 0 };
	size_t i;

	for (i = 1; text[i] != text[0]; i++) {
		if (!text[i])
			return tc_filter_error(p->filter, p->at, "this quote is not closed");
		/* Other backslashes stay, for regular expressions. */
		if (text[i] == '\\' && text[i + 1] == text[0])
			i++;
		else if (text[i] == '\\' && text[i + 1])
			tc_buf_putc(&string, text[i++]);
		tc_buf_putc(&string, text[i]);
	}
	p->at += i + 1;
	node.text = tc_buf_take(&string);
	TC_TRY_ALLOC(node.text);
	return add_node(p, node);
}

static struct tc_error *parse_name(struct parser *p)
{
	const char *text = p->filter->text + p->at;
	struct tc_filter_node node = { .op = TC_FILTER_FIELD, .at = p->at };

	while (isalnum((unsigned char)p->filter->text[p->at]) || p->filter->text[p->at] == '_')
		p->at++;
	node.text = strndup(text, p->at - node.at);
	TC_TRY_ALLOC(node.text);
	if (tc_streq(node.text, "CPU"))
		node.op = TC_FILTER_CPU;
	else if (tc_streq(node.text, "COMM"))
		node.op = TC_FILTER_COMM;
	return add_node(p, node);
}

static struct tc_error *parse_level(struct parser *p, enum level level);

static struct tc_error *parse_prefixed(struct parser *p, char prefix)
{
	size_t at = p->at++, zero;

	if (prefix == '!') {
		TC_TRY(parse_level(p, LEVEL_COMPARE));
		return add_node(p,
				(struct tc_filter_node){ TC_FILTER_NOT, last_node(p), .at = at });
	}
	if (prefix == '(') {
		TC_TRY(parse_level(p, LEVEL_OR));
		if (*skip_space(p) != ')')
			return tc_filter_error(p->filter, p->at,
					       "an operator or ')' is missing here");
		p->at++;
		return NULL;
	}
	TC_TRY(add_node(p, (struct tc_filter_node){ TC_FILTER_NUMBER, .at = at }));
	zero = last_node(p);
	TC_TRY(parse_level(p, LEVEL_OPERAND));
	return add_node(p, (struct tc_filter_node){ TC_FILTER_SUBTRACT, zero, last_node(p),
						    .at = at });
}

static struct tc_error *parse_operand(struct parser *p)
{
	const char *text = skip_space(p);

	if (isdigit((unsigned char)text[*text == '-']))
		return parse_number(p);
	if (*text == '"' || *text == '\'')
		return parse_string(p);
	if (isalpha((unsigned char)*text) || *text == '_')
		return parse_name(p);
	if (!*text || !strchr("!(-", *text))
		return tc_filter_error(p->filter, p->at,
				       "a field, a number or a quoted text is missing here");
	if (++p->depth > MAX_DEPTH)
		return tc_filter_error(p->filter, p->at, "the condition is nested too deeply");
	TC_TRY(parse_prefixed(p, *text));
	p->depth--;
	return NULL;
}

/* The longest that the text starts with, or TC_FILTER_NUMBER, which has no level. */
static enum tc_filter_op peek_operator(const char *text)
{
	enum tc_filter_op found = TC_FILTER_NUMBER;

	for (enum tc_filter_op op = TC_FILTER_OR; op < TC_FILTER_NR_OPS; op++) {
		if (tc_starts_with(text, operators[op].text) && (!found || operators[op].text[1]))
			found = op;
	}
	return found;
}

static struct tc_error *compile_regex(const struct tc_filter *filter, size_t at, const char *text,
				      int flags, regex_t **out)
{
	TC_AUTO_FREE regex_t *regex = malloc(sizeof(*regex));
	struct tc_regex_fault fault;

	TC_TRY_ALLOC(regex);
	fault = tc_regex_compile(regex, text, flags | REG_ICASE);
	if (*fault.why)
		return tc_filter_error(filter, at, "a bad regular expression: %s", fault.why);
	*out = TC_TAKE(regex);
	return NULL;
}

static struct tc_error *add_operator(struct parser *p, struct tc_filter_node node)
{
	const struct tc_filter_node *right;

	TC_TRY(add_node(p, node));
	if (node.op < TC_FILTER_REGEX || node.op > TC_FILTER_GLOB)
		return NULL;
	right = &p->filter->nodes[node.right];
	if (right->op != TC_FILTER_TEXT)
		return tc_filter_error(p->filter, right->at, "'%s' needs a quoted pattern",
				       operators[node.op].text);
	if (node.op == TC_FILTER_GLOB)
		return NULL;
	return compile_regex(p->filter, right->at, right->text, 0,
			     &p->filter->nodes[last_node(p)].regex);
}

static struct tc_error *parse_level(struct parser *p, enum level level)
{
	TC_TRY(parse_operand(p));
	for (;;) {
		struct tc_filter_node node = { peek_operator(skip_space(p)), .left = last_node(p) };

		if (operators[node.op].level < level)
			return NULL;
		node.at = p->at;
		p->at += strlen(operators[node.op].text);
		TC_TRY(parse_level(p, operators[node.op].level + 1));
		node.right = last_node(p);
		TC_TRY(add_operator(p, node));
	}
}

static struct tc_error *parse_condition(struct parser *p)
{
	const char *rest;

	TC_TRY(parse_level(p, LEVEL_OR));
	rest = skip_space(p);
	if (!*rest)
		return NULL;
	if (*rest == '=')
		return tc_filter_error(p->filter, p->at, "write '==' to compare");
	return tc_filter_error(p->filter, p->at, "%s",
			       *rest == ')' ? "this ')' has no '('" :
					      "an operator is missing here");
}

/* Reads up to any of the `ends`. */
static struct tc_error *parse_name_pattern(struct parser *p, const char *ends,
					   struct tc_name_pattern *out)
{
	const char *text = skip_space(p);
	size_t length = strcspn(text, ends), at = p->at;
	TC_AUTO_FREE char *whole = NULL;

	p->at += length;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	if (!length)
		return NULL;
	out->text = strndup(text, length);
	TC_TRY_ALLOC(out->text);
	if (!strpbrk(out->text, ".*?+[]()|^$\\") || *out->text == '*' || *out->text == '?')
		return NULL;
	whole = tc_format("^(%s)$", out->text);
	TC_TRY_ALLOC(whole);
	return compile_regex(p->filter, at, whole, REG_EXTENDED, &out->regex);
}

static struct tc_error *parse_event_pattern(struct parser *p)
{
	struct tc_event_pattern *pattern = TC_PUSH(p->filter->patterns, p->filter->nr_patterns);
	const char *text = skip_space(p);

	TC_TRY_ALLOC(pattern);
	pattern->at = p->at;
	pattern->either = text[strcspn(text, "/,:")] != '/';
	if (!pattern->either) {
		TC_TRY(parse_name_pattern(p, "/", &pattern->system));
		p->at++;
	}
	TC_TRY(parse_name_pattern(p, ",:", &pattern->event));
	if (!pattern->system.text && !pattern->event.text)
		return tc_filter_error(p->filter, pattern->at,
				       "the name of an event is missing here");
	return NULL;
}

struct tc_error *tc_filter_parse(const char *text, struct tc_filter **out)
{
	TC_AUTO(tc_filter) *filter = calloc(1, sizeof(*filter));
	struct parser p = { .filter = filter };

	TC_TRY_ALLOC(filter);
	filter->text = strdup(text);
	TC_TRY_ALLOC(filter->text);
	do
		TC_TRY(parse_event_pattern(&p));
	while (text[p.at++] == ',');
	if (text[p.at - 1] == ':')
		TC_TRY(parse_condition(&p));
	*out = TC_TAKE(filter);
	return NULL;
}

static void free_text(char *text, regex_t *regex)
{
	if (regex)
		regfree(regex);
	free(regex);
	free(text);
}

void tc_filter_free(struct tc_filter *filter)
{
	if (!filter)
		return;
	for (size_t i = 0; i < filter->nr_patterns; i++) {
		free_text(filter->patterns[i].system.text, filter->patterns[i].system.regex);
		free_text(filter->patterns[i].event.text, filter->patterns[i].event.regex);
	}
	for (size_t i = 0; i < filter->nr_nodes; i++)
		free_text(filter->nodes[i].text, filter->nodes[i].regex);
	free(filter->patterns);
	free(filter->nodes);
	free(filter->text);
	free(filter);
}
