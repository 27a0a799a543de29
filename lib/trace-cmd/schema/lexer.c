/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/lexer.h"

static size_t punctuation_length(struct tc_scan s)
{
	char first = s.at[0], second = tc_scan_left(s) > 1 ? s.at[1] : 0;

	if (first == second && tc_is_one_of(first, "<>"))
		return tc_scan_left(s) > 2 && s.at[2] == '=' ? 3 : 2;
	if ((first == second && tc_is_one_of(first, "&|")) || (first == '-' && second == '>'))
		return 2;
	return second == '=' && tc_is_one_of(first, "<>=!+-*/%&|^") ? 2 : 1;
}

static enum tc_token take_quoted(struct tc_scan *s)
{
	char quote = *s->at++;

	while (s->at < s->end) {
		char c = *s->at++;

		if (c == quote)
			return quote == '"' ? TC_TOKEN_STRING : TC_TOKEN_CHAR;
		if (c == '\\' && s->at < s->end)
			s->at++;
	}
	return TC_TOKEN_UNCLOSED;
}

void tc_lexer_advance(struct tc_lexer *lexer)
{
	struct tc_scan *s = &lexer->rest;

	*s = tc_scan_trim(*s);
	lexer->text.at = s->at;
	if (s->at == s->end) {
		lexer->token = TC_TOKEN_END;
	} else if (tc_is_word(*s->at)) {
		lexer->token = tc_is_digit(*s->at) ? TC_TOKEN_NUMBER : TC_TOKEN_NAME;
		while (s->at < s->end && tc_is_word(*s->at))
			s->at++;
	} else if (tc_is_one_of(*s->at, "\"'")) {
		lexer->token = take_quoted(s);
	} else {
		lexer->token = TC_TOKEN_PUNCTUATION;
		s->at += punctuation_length(*s);
	}
	lexer->text.end = s->at;
}

bool tc_lexer_accept(struct tc_lexer *lexer, const char *text)
{
	if (!tc_lexer_is(lexer, text))
		return false;
	tc_lexer_advance(lexer);
	return true;
}

void tc_lexer_skip_group(struct tc_lexer *lexer)
{
	long depth = 0;

	do {
		if (lexer->token == TC_TOKEN_PUNCTUATION)
			depth += tc_is_one_of(*lexer->text.at, "([{") -
				 tc_is_one_of(*lexer->text.at, ")]}");
		tc_lexer_advance(lexer);
	} while (depth > 0 && lexer->token != TC_TOKEN_END);
}

bool tc_token_number(struct tc_scan text, unsigned int long_size, uint64_t *value,
		     struct tc_int_type *type)
{
	unsigned int base = *text.at == '0' ? 8 : 10, longs = 0;
	bool is_unsigned = false;

	if (tc_scan_accept(&text, "0x") || tc_scan_accept(&text, "0X"))
		base = 16;
	else if (tc_scan_accept(&text, "0b"))
		base = 2;
	if (!tc_scan_number(&text, base, value))
		return false;
	for (; text.at < text.end; text.at++) {
		if (!tc_is_one_of(*text.at, "uUlL"))
			return false;
		is_unsigned |= tc_is_one_of(*text.at, "uU");
		longs += tc_is_one_of(*text.at, "lL");
	}
	type->size = longs > 1 ? 8 : longs ? long_size : 4;
	/* A decimal number grows rather than lose its sign. */
	if (*value > (is_unsigned || base != 10 ? UINT32_MAX : INT32_MAX))
		type->size = 8;
	type->is_signed = !is_unsigned && *value <= (type->size == 8 ? INT64_MAX : INT32_MAX);
	return true;
}

/* `s` is what follows a backslash, and is not empty. */
static char take_escape(struct tc_scan *s)
{
	static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
	bool is_hex = *s->at == 'x';
	struct tc_scan digits = { s->at + is_hex, s->at + TC_MIN(tc_scan_left(*s), 3) };
	uint64_t value;
	char c;

	if ((is_hex || tc_is_digit(*s->at)) && tc_scan_number(&digits, is_hex ? 16 : 8, &value)) {
		s->at = digits.at;
		return (char)value;
	}
	c = *s->at++;
	return tc_is_one_of(c, letters) ? meanings[strchr(letters, c) - letters] : c;
}

void tc_token_unquote(struct tc_scan text, struct tc_buf *out)
{
	text.at++;
	text.end--;
	while (text.at < text.end) {
		char c = *text.at++;

		tc_buf_putc(out, c == '\\' && text.at < text.end ? take_escape(&text) : c);
	}
}
