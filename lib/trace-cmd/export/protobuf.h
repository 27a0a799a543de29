/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Appends the fields of a protocol buffer. */
#pragma once

#include "base/buf.h"
#include "base/endian.h"

#define TC_PB_VARINT_MAX 10

enum { TC_PB_VARINT = 0, TC_PB_BYTES = 2 };

static inline char *tc_pb_short_varint(char *to, uint64_t v)
{
	for (; v > 127; v >>= 7)
		*to++ = (char)(v | 128);
	*to++ = (char)v;
	return to;
}

/* The same with no branch on the length, which for pids and times no predictor could learn. */
static inline char *tc_pb_varint(char *to, uint64_t v)
{
	unsigned int last = (63 - __builtin_clzll(v | 1)) * 37 >> 8; /* divided by 7 */

	if (TC_UNLIKELY(v >> 56))
		return tc_pb_short_varint(to, v);
	/* Spreads each 7 bits to a byte. */
	v = (v & 0x000000000fffffff) | (v & 0x00fffffff0000000) << 4;
	v = (v & 0x00003fff00003fff) | (v & 0x0fffc0000fffc000) << 2;
	v = (v & 0x007f007f007f007f) | (v & 0x3f803f803f803f80) << 1;
	tc_store64(to, v | (0x8080808080808080 & ((UINT64_C(1) << 8 * last) - 1)),
		   TC_HOST_BIG_ENDIAN);
	return to + last + 1;
}

static inline void tc_pb_tagged(struct tc_buf *out, uint32_t field, int type, uint64_t v)
{
	char *to = tc_buf_reserve(out, 2 * TC_PB_VARINT_MAX);

	if (TC_LIKELY(to))
		out->len = tc_pb_varint(tc_pb_short_varint(to, field << 3 | type), v) - out->data;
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
	extra = tc_pb_short_varint(varint, length) - varint - 1;
	if (!tc_buf_reserve(out, extra))
		return;
	memmove(out->data + start + extra, out->data + start, length);
	memcpy(out->data + start - 1, varint, extra + 1);
	out->len += extra;
}
