/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A growing byte buffer. Zeroed is empty. Running out of memory sticks: append freely, then call
 * tc_buf_error() before using the bytes.
 */
#pragma once

#include "base/error.h"

struct tc_buf {
	char *data;
	size_t len, cap;
	bool failed;
};

void tc_buf_free(struct tc_buf *b);
#define TC_AUTO_BUF __attribute__((cleanup(tc_buf_free))) struct tc_buf

char *tc_buf_grow(struct tc_buf *b, size_t n);

/* Returns room for `n` bytes at the end, or NULL. Write there, then add to `len`. */
static inline char *tc_buf_reserve(struct tc_buf *b, size_t n)
{
	return TC_LIKELY(n < b->cap - b->len) ? b->data + b->len : tc_buf_grow(b, n);
}

static inline void tc_buf_add(struct tc_buf *b, const void *data, size_t n)
{
	char *to = tc_buf_reserve(b, n);

	if (TC_LIKELY(to && n)) {
		memcpy(to, data, n);
		b->len += n;
	}
}

static inline void tc_buf_putc(struct tc_buf *b, char c)
{
	tc_buf_add(b, &c, 1);
}

static inline void tc_buf_puts(struct tc_buf *b, const char *text)
{
	tc_buf_add(b, text, strlen(text));
}

static inline void tc_buf_fill(struct tc_buf *b, char c, size_t n)
{
	char *to = tc_buf_reserve(b, n);

	if (TC_LIKELY(to)) {
		memset(to, c, n);
		b->len += n;
	}
}

static inline struct tc_error *tc_buf_error(const struct tc_buf *b)
{
	return b->failed ? tc_error_nomem() : NULL;
}

void tc_buf_printf(struct tc_buf *b, const char *fmt, ...) TC_PRINTF(2, 3);
/* Numbers as text, without printf. Hexadecimal is lower case, with no prefix. */
void tc_buf_udec(struct tc_buf *b, uint64_t v);
void tc_buf_sdec(struct tc_buf *b, int64_t v);
void tc_buf_hex(struct tc_buf *b, uint64_t v);
/* A binary number of 1, 2, 4 or 8 bytes. */
void tc_buf_number(struct tc_buf *b, size_t size, uint64_t v, bool swap);
/* The bytes with a NUL after them, valid until the next append. "" after a failure. */
const char *tc_buf_str(struct tc_buf *b);
/* Hands the NUL-terminated bytes to the caller and empties the buffer. NULL after a failure. */
char *tc_buf_take(struct tc_buf *b);
