/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decodes one sub-buffer ("page") of the kernel's ring buffer. The bytes are not trusted. */
#pragma once

#include "base/error.h"
#include "ring/layout.h"

struct tc_record {
	uint64_t ts; /* in the clock's units, not corrected */
	const uint8_t *data; /* the payload, inside the page; may be misaligned */
	uint32_t size;
	uint32_t offset; /* of the record's header in the page */
};

struct tc_page {
	const uint8_t *data;
	uint32_t pos, end; /* of the records that are left */
	uint64_t ts; /* the page's own stamp, and then that of the last record */
	int64_t lost; /* before this page: 0, a count, or TC_LOST_UNKNOWN */
	const char *fault; /* why decoding stopped early at `pos`, or NULL; a static text */
	struct tc_layout layout;
};

/* `data` holds layout->page_size bytes. A bad header sets `fault` and gives no records. */
void tc_page_open(struct tc_page *page, const struct tc_layout *layout, const void *data);
/* The next event, past any time and padding records. False at the end, or with `fault` set. */
bool tc_page_next(struct tc_page *page, struct tc_record *record);
