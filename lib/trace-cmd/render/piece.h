/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A short text that is prepared once and copied into many lines, in blocks of a fixed size. */
#pragma once

#include "base/buf.h"

#define TC_PIECE_BLOCK 32U

struct tc_piece {
	size_t length;
	char text[]; /* zeros fill its last block */
};

/* A copy of what `text` holds, to free(). NULL when out of memory, or if `text` has failed. */
static inline struct tc_piece *tc_piece_new(const struct tc_buf *text)
{
	struct tc_piece *piece;

	if (text->failed)
		return NULL;
	piece = calloc(1, sizeof(*piece) + text->len + TC_PIECE_BLOCK);
	if (piece && text->len) {
		piece->length = text->len;
		memcpy(piece->text, text->data, text->len);
	}
	return piece;
}

/* Returns the end of the text. It may write up to TC_PIECE_BLOCK bytes past that. */
static inline char *tc_put_piece(char *to, const struct tc_piece *piece)
{
	size_t at = 0, length = piece->length;

	do {
		memcpy(to + at, piece->text + at, TC_PIECE_BLOCK);
		at += TC_PIECE_BLOCK;
	} while (TC_UNLIKELY(at < length));
	return to + length;
}

/* Copies a string literal, and returns its end. */
#define TC_PUT_LITERAL(to, literal) ((char *)mempcpy((to), "" literal, sizeof(literal) - 1))
