/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Quick ways to build a line. They work in blocks, and so write a little past their text. */
#pragma once

#include "base/buf.h"
#include "base/digits.h"
#include "base/endian.h"

#define TC_ALWAYS_INLINE inline __attribute__((always_inline))
#define TC_PIECE_BLOCK 32U

/* A short text that is prepared once, and copied into many lines. */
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

/*
 * tc_put_sdec() without a branch on the length, which no predictor could learn for pids and
 * durations. It writes at least eight bytes.
 */
static inline char *tc_put_number(char *to, int64_t value)
{
	uint64_t v = value, tens;
	unsigned int zeros;

	if (TC_UNLIKELY(v >= 100000000))
		return tc_put_sdec(to, value);
	/* Halves, quarters and eighths of a word each take their share of the digits at once. */
	v = v / 10000 | v % 10000 << 32;
	tens = v * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
	v = tens | (v - 100 * tens) << 16;
	tens = v * 103 >> 10 & UINT64_C(0x000f000f000f000f);
	v = tens | (v - 10 * tens) << 8;
	zeros = __builtin_ctzll(v | UINT64_C(1) << 56) / 8;
	tc_store64(to, (v | UINT64_C(0x3030303030303030)) >> 8 * zeros, TC_HOST_BIG_ENDIAN);
	return to + 8 - zeros;
}

/* Copies a string literal, and returns its end. */
#define TC_PUT_LITERAL(to, literal) ((char *)mempcpy((to), "" literal, sizeof(literal) - 1))
