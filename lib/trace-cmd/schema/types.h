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
