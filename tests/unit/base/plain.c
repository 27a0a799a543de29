/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <criterion/criterion.h>
#include <ctype.h>

#include "base/plain.h"

/* Two rounds of the widest vectors, and a tail. */
#define SIZE 600U

Test(plain, each_width_judges_every_byte_at_every_place)
{
	char text[SIZE];

	memset(text, 'a', sizeof(text));
	for (size_t at = 0; at < SIZE; text[at++] = 'a') {
		for (int byte = 0; byte <= UINT8_MAX; byte++) {
			bool plain = isprint(byte) || byte == '\t' || byte == '\n';

			text[at] = (char)byte;
			if (tc_is_plain_text(text, SIZE) != plain ||
			    tc_is_plain_text_portably(text, SIZE) != plain)
				cr_assert_fail("byte %d at %zu", byte, at);
		}
		cr_assert(tc_is_plain_text(text, at) && tc_is_plain_text_portably(text, at));
	}
}
