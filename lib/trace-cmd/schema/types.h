/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The integer types of C and of the kernel, by name. */
#pragma once

#include "schema/text.h"

struct tc_int_type {
	uint8_t size; /* in bytes; 0 if the type is unknown */
	bool is_signed;
};

/* From a type's words, such as "const unsigned long" or "u32". A pointer is an unsigned long. */
struct tc_int_type tc_int_type_parse(struct tc_scan text, unsigned int long_size);

/* Values are kept in 64 bits, extended as their type says. This converts one to `type`. */
static inline uint64_t tc_int_convert(uint64_t v, struct tc_int_type type)
{
	unsigned int shift = (64 - 8 * type.size) & 63;

	return type.is_signed ? (uint64_t)((int64_t)(v << shift) >> shift) : v << shift >> shift;
}

static inline bool tc_is_int_size(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}
