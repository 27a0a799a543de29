/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tokens of C, as they appear in a print format. */
#pragma once

#include "base/buf.h"
#include "schema/types.h"

enum tc_token {
	TC_TOKEN_END,
	TC_TOKEN_NAME,
	TC_TOKEN_NUMBER,
	TC_TOKEN_CHAR,
	TC_TOKEN_STRING,
	TC_TOKEN_PUNCTUATION,
	TC_TOKEN_UNCLOSED, /* a quote without its end */
};

/* Set `rest`, and advance to the first token. Copy it to look ahead. */
struct tc_lexer {
	enum tc_token token;
	struct tc_scan text; /* of the token, with any quotes */
	struct tc_scan rest;
};

void tc_lexer_advance(struct tc_lexer *lexer);

static inline bool tc_lexer_is(const struct tc_lexer *lexer, const char *text)
{
	return tc_scan_is(lexer->text, text);
}

/* Passes the token if it is `text`. */
bool tc_lexer_accept(struct tc_lexer *lexer, const char *text);
/* Passes a token, or from an opening bracket of any kind, all up to its closing one. */
void tc_lexer_skip_group(struct tc_lexer *lexer);

/* The value and the type that C gives a number token. False if it is not an integer. */
bool tc_token_number(struct tc_scan text, unsigned int long_size, uint64_t *value,
		     struct tc_int_type *type);
/* Appends the characters that a quoted token stands for. */
void tc_token_unquote(struct tc_scan text, struct tc_buf *out);
