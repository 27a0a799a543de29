/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Appends the fields of a protocol buffer. */
#pragma once

#include "base/buf.h"

#define TC_PB_VARINT_MAX 10

enum { TC_PB_VARINT = 0, TC_PB_BYTES = 2 };

static inline char *tc_pb_varint(char *to, uint64_t v)
{
	for (; v > 127; v >>= 7)
		*to++ = (char)(v | 128);
	*to++ = (char)v;
	return to;
}

static inline void tc_pb_tagged(struct tc_buf *out, uint32_t field, int type, uint64_t v)
{
	char *to = tc_buf_reserve(out, 2 * TC_PB_VARINT_MAX);

	if (TC_LIKELY(to))
		out->len = tc_pb_varint(tc_pb_varint(to, field << 3 | type), v) - out->data;
}

/* A signed number must come sign-extended. */
static inline void tc_pb_number(struct tc_buf *out, uint32_t field, uint64_t v)
{
	tc_pb_tagged(out, field, TC_PB_VARINT, v);
}

/* Opens a message or a string, to be closed by tc_pb_end() with what this returns. */
static inline size_t tc_pb_begin(struct tc_buf *out, uint32_t field)
{
	tc_pb_tagged(out, field, TC_PB_BYTES, 0);
	return out->len;
}

/* One byte was left for the length, which is nearly always enough. */
static inline void tc_pb_end(struct tc_buf *out, size_t start)
{
	size_t length = out->len - start, extra;
	char varint[TC_PB_VARINT_MAX];

	if (TC_UNLIKELY(out->failed))
		return;
	if (TC_LIKELY(length <= 127)) {
		out->data[start - 1] = (char)length;
		return;
	}
	extra = tc_pb_varint(varint, length) - varint - 1;
	if (!tc_buf_reserve(out, extra))
		return;
	memmove(out->data + start + extra, out->data + start, length);
	memcpy(out->data + start - 1, varint, extra + 1);
	out->len += extra;
}
