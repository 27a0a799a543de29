/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Unaligned loads and stores. `swap` is true when the data's byte order is not this machine's. */
#pragma once

#include "base/util.h"

#define TC_HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

#define TC_DEFINE_ACCESSORS(bits)                                                                  \
	static inline uint##bits##_t tc_load##bits(const void *p, bool swap)                       \
	{                                                                                          \
		uint##bits##_t v;                                                                  \
                                                                                                   \
		memcpy(&v, p, sizeof(v));                                                          \
		return swap ? __builtin_bswap##bits(v) : v;                                        \
	}                                                                                          \
	static inline void tc_store##bits(void *p, uint##bits##_t v, bool swap)                    \
	{                                                                                          \
		v = swap ? __builtin_bswap##bits(v) : v;                                           \
		memcpy(p, &v, sizeof(v));                                                          \
	}

/* tc_load16(), tc_store16() and so on. */
TC_DEFINE_ACCESSORS(16)
TC_DEFINE_ACCESSORS(32)
TC_DEFINE_ACCESSORS(64)

/* `size` is 1, 2, 4 or 8; any other gives 0. */
static inline uint64_t tc_load(const void *p, size_t size, bool swap)
{
	switch (size) {
	case 1:
		return *(const uint8_t *)p;
	case 2:
		return tc_load16(p, swap);
	case 4:
		return tc_load32(p, swap);
	case 8:
		return tc_load64(p, swap);
	default:
		return 0;
	}
}

/* `size` is 1, 2, 4 or 8; any other stores nothing. */
static inline void tc_store(void *p, size_t size, uint64_t v, bool swap)
{
	if (size == 1)
		*(uint8_t *)p = (uint8_t)v;
	else if (size == 2)
		tc_store16(p, (uint16_t)v, swap);
	else if (size == 4)
		tc_store32(p, (uint32_t)v, swap);
	else if (size == 8)
		tc_store64(p, v, swap);
}

/* Reads the low `size` bytes of `v` as a signed number. */
static inline int64_t tc_sign_extend(uint64_t v, size_t size)
{
	unsigned int shift = size && size < 8 ? 64 - 8 * size : 0;

	return (int64_t)(v << shift) >> shift;
}
