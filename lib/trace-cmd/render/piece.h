/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Quick ways to build a line. They work in blocks, and so write a little past their text. */
#pragma once

#include "base/buf.h"
#include "base/digits.h"
#include "base/endian.h"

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

#define TC_EIGHT_DIGITS 100000000U
#define TC_ZERO_DIGITS UINT64_C(0x3030303030303030)

/* A number's eight digits, the first in the lowest byte. */
static TC_ALWAYS_INLINE uint64_t tc_eight_digits(uint32_t value)
{
	uint64_t high = tc_load32(tc_digit_quads + (size_t)(value / 10000) * 4, TC_HOST_BIG_ENDIAN);
	uint64_t low = tc_load32(tc_digit_quads + (size_t)(value % 10000) * 4, TC_HOST_BIG_ENDIAN);

	return high | low << 32;
}

static TC_ALWAYS_INLINE char *tc_put_digits(char *to, uint64_t digits)
{
	unsigned int zeros = __builtin_ctzll((digits ^ TC_ZERO_DIGITS) | UINT64_C(1) << 56) / 8;

	tc_store64(to, digits >> 8 * zeros, TC_HOST_BIG_ENDIAN);
	return to + 8 - zeros;
}

/*
 * tc_put_sdec() without a branch on the length, which no predictor could learn for pids and
 * durations. It writes at least eight bytes.
 */
static TC_ALWAYS_INLINE char *tc_put_number(char *to, int64_t value)
{
	if (TC_UNLIKELY((uint64_t)value >= TC_EIGHT_DIGITS))
		return tc_put_sdec(to, value);
	return tc_put_digits(to, tc_eight_digits(value));
}

/* The same for tc_put_udec(), and for numbers as long as times. */
static TC_ALWAYS_INLINE char *tc_put_long_number(char *to, uint64_t value)
{
	if (value < TC_EIGHT_DIGITS)
		return tc_put_number(to, (int64_t)value);
	to = tc_put_number(to, (int64_t)(value / TC_EIGHT_DIGITS));
	tc_store64(to, tc_eight_digits(value % TC_EIGHT_DIGITS), TC_HOST_BIG_ENDIAN);
	return to + 8;
}

/* And for those that mostly have one digit. */
static TC_ALWAYS_INLINE char *tc_put_short_number(char *to, uint32_t value)
{
	if (value > 9)
		return tc_put_number(to, value);
	*to = (char)('0' + value);
	return to + 1;
}

/* strnlen() of eight bytes. */
static inline size_t tc_before_nul(const uint8_t *text)
{
	const uint64_t each = UINT64_C(0x0101010101010101);
	uint64_t word = tc_load64(text, TC_HOST_BIG_ENDIAN);
	uint64_t nuls = (word - each) & ~word & each << 7;

	return (__builtin_ctzll(nuls >> 7 | UINT64_C(1) << 63) + 1) / 8;
}

/* Copies a string literal, and returns its end. */
#define TC_PUT_LITERAL(to, literal) ((char *)mempcpy((to), "" literal, sizeof(literal) - 1))
