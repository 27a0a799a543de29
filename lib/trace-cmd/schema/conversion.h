/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The conversions of the kernel's printf. */
#pragma once

#include "schema/types.h"

/* The kernel's own limit on a precision. Widths are cut to it too. */
#define TC_MAX_WIDTH 32767

enum tc_conversion_flag {
	TC_CONVERSION_LEFT = 1 << 0, /* - */
	TC_CONVERSION_PLUS = 1 << 1, /* + */
	TC_CONVERSION_SPACE = 1 << 2,
	TC_CONVERSION_PREFIX = 1 << 3, /* # */
	TC_CONVERSION_ZEROS = 1 << 4, /* 0 */
	TC_CONVERSION_WIDTH_ARGUMENT = 1 << 5, /* * */
	TC_CONVERSION_PRECISION_ARGUMENT = 1 << 6, /* .* */
};

struct tc_conversion {
	char letter; /* one of "duxXocsp", or 0 for none */
	uint8_t flags;
	struct tc_int_type type; /* what a number is converted to */
	int16_t width, precision; /* -1 if not given */
	char extension[8]; /* the letters and digits after %p */
};

/*
 * Takes the next literal text and the conversion after it, which is none at the end and for "%%".
 * False if the kernel does not know the conversion.
 */
bool tc_conversion_next(struct tc_scan *format, unsigned int long_size, struct tc_scan *literal,
			struct tc_conversion *out);

enum tc_pointer_use {
	TC_POINTER_VALUE, /* it shows the pointer, or the symbol there */
	TC_POINTER_BYTES, /* it shows the bytes pointed to */
	TC_POINTER_OBJECT, /* it takes knowledge that only the kernel has */
};

enum tc_pointer_use tc_conversion_pointer_use(const struct tc_conversion *conversion);
