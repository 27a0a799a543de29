/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/cursor.h"

#include <inttypes.h>

#include "base/endian.h"

void tc_cursor_fail(struct tc_cursor *c, const char *fmt, ...)
{
	va_list args;

	if (c->err)
		return;
	va_start(args, fmt);
	c->err = tc_error_vnew(TC_ECORRUPT, fmt, args);
	va_end(args);
}

const void *tc_cursor_take(struct tc_cursor *c, uint64_t n, const char *what)
{
	if (n > tc_cursor_left(c))
		tc_cursor_fail(c, "%s: need %" PRIu64 " bytes at %#" PRIx64 ", have %zu", what, n,
			       c->base + c->pos, tc_cursor_left(c));
	if (c->err || !c->data)
		return NULL;
	c->pos += n;
	return c->data + c->pos - n;
}

static uint64_t take_number(struct tc_cursor *c, size_t size, const char *what)
{
	const void *p = tc_cursor_take(c, size, what);

	return p ? tc_load(p, size, c->swap) : 0;
}

uint8_t tc_cursor_u8(struct tc_cursor *c, const char *what)
{
	return take_number(c, 1, what);
}

uint16_t tc_cursor_u16(struct tc_cursor *c, const char *what)
{
	return take_number(c, 2, what);
}

uint32_t tc_cursor_u32(struct tc_cursor *c, const char *what)
{
	return take_number(c, 4, what);
}

uint64_t tc_cursor_u64(struct tc_cursor *c, const char *what)
{
	return take_number(c, 8, what);
}

const char *tc_cursor_str(struct tc_cursor *c, const char *what)
{
	size_t left = tc_cursor_left(c);
	size_t length = left ? strnlen((const char *)c->data + c->pos, left) : 0;
	const char *text;

	if (length == left)
		tc_cursor_fail(c, "%s: the text at %#" PRIx64 " does not end", what,
			       c->base + c->pos);
	text = tc_cursor_take(c, length + 1, what);
	return text ? text : "";
}
