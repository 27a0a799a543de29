/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Numbers to text, for hot paths. Each writes at `to` without a NUL and returns the end. */
#pragma once

#include "base/util.h"

/* Room for any 64-bit number in decimal, with its sign. */
#define TC_DIGITS_MAX 21

extern const char tc_digit_pairs[200], tc_digit_quads[40000];
extern const uint64_t tc_powers_of_ten[20];

static inline unsigned int tc_dec_length(uint64_t v)
{
	/* 1233 / 4096 is just above log10(2). */
	unsigned int guess = (64 - __builtin_clzll(v | 1)) * 1233 >> 12;

	return guess + ((v | 1) >= tc_powers_of_ten[guess]);
}

/* The last `width` digits of `v`, with leading zeros. */
static inline char *tc_put_dec_fixed(char *to, uint64_t v, unsigned int width)
{
	unsigned int left = width;

	for (; left >= 2; v /= 100) {
		left -= 2;
		memcpy(to + left, tc_digit_pairs + 2 * (v % 100), 2);
	}
	if (left)
		*to = (char)('0' + v % 10);
	return to + width;
}

static inline char *tc_put_udec(char *to, uint64_t v)
{
	return tc_put_dec_fixed(to, v, tc_dec_length(v));
}

static inline char *tc_put_sdec(char *to, int64_t v)
{
	if (v >= 0)
		return tc_put_udec(to, v);
	*to = '-';
	return tc_put_udec(to + 1, -(uint64_t)v);
}

static inline unsigned int tc_hex_length(uint64_t v)
{
	return (67 - __builtin_clzll(v | 1)) / 4;
}

static inline char *tc_put_hex_fixed(char *to, uint64_t v, unsigned int width)
{
	for (unsigned int left = width; left; v >>= 4)
		to[--left] = "0123456789abcdef"[v & 15];
	return to + width;
}

static inline char *tc_put_hex(char *to, uint64_t v)
{
	return tc_put_hex_fixed(to, v, tc_hex_length(v));
}
