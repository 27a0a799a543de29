/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/buf.h"

#include "base/digits.h"
#include "base/endian.h"

void tc_buf_free(struct tc_buf *b)
{
	free(b->data);
	*b = (struct tc_buf){ 0 };
}

char *tc_buf_grow(struct tc_buf *b, size_t n)
{
	char *data = NULL;
	size_t cap = 0;

	if (!b->failed && n < SIZE_MAX / 4 && b->cap < SIZE_MAX / 4) {
		cap = TC_MAX(b->len + n + 64, b->cap * 2);
		data = realloc(b->data, cap);
	}
	if (!data) {
		b->failed = true;
		return NULL;
	}
	b->data = data;
	b->cap = cap;
	return data + b->len;
}

void tc_buf_printf(struct tc_buf *b, const char *fmt, ...)
{
	for (size_t need = 64; tc_buf_reserve(b, need);) {
		size_t room = b->cap - b->len;
		va_list args;
		int n;

		va_start(args, fmt);
		n = vsnprintf(b->data + b->len, room, fmt, args);
		va_end(args);
		if (n < 0) {
			b->failed = true;
			return;
		}
		need = n;
		if (need < room) {
			b->len += need;
			return;
		}
	}
}

void tc_buf_udec(struct tc_buf *b, uint64_t v)
{
	char *to = tc_buf_reserve(b, TC_DIGITS_MAX);

	if (to)
		b->len = tc_put_udec(to, v) - b->data;
}

void tc_buf_sdec(struct tc_buf *b, int64_t v)
{
	char *to = tc_buf_reserve(b, TC_DIGITS_MAX);

	if (to)
		b->len = tc_put_sdec(to, v) - b->data;
}

void tc_buf_hex(struct tc_buf *b, uint64_t v)
{
	char *to = tc_buf_reserve(b, TC_DIGITS_MAX);

	if (to)
		b->len = tc_put_hex(to, v) - b->data;
}

void tc_buf_number(struct tc_buf *b, size_t size, uint64_t v, bool swap)
{
	char *to = tc_buf_reserve(b, size);

	if (to) {
		tc_store(to, size, v, swap);
		b->len += size;
	}
}

const char *tc_buf_str(struct tc_buf *b)
{
	char *end = tc_buf_reserve(b, 0);

	if (!end || b->failed)
		return "";
	*end = '\0';
	return b->data;
}

char *tc_buf_take(struct tc_buf *b)
{
	char *text;

	tc_buf_str(b);
	text = b->failed ? NULL : TC_TAKE(b->data);
	tc_buf_free(b);
	return text;
}
