/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the traced kernel laid out its ring buffer. */
#pragma once

#include "base/endian.h"

struct tc_layout {
	bool big_endian;
	bool old_records; /* the record headers of kernels before 2.6.31 */
	uint8_t long_size; /* the kernel's: 4 or 8 */
	uint32_t page_size; /* of one sub-buffer, in bytes */
};

/* A count of lost events, when the kernel knew only that there were some. */
#define TC_LOST_UNKNOWN INT64_C(-1)

static inline bool tc_layout_swap(const struct tc_layout *layout)
{
	return layout->big_endian != TC_HOST_BIG_ENDIAN;
}

/* The bytes before a page's first record. */
static inline uint32_t tc_layout_page_header(const struct tc_layout *layout)
{
	return 8 + layout->long_size;
}
