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

/* Drops the records from the offset `end` on. Lost events stay marked, with their count. */
void tc_page_cut(void *data, const struct tc_layout *layout, uint32_t end);

/* The largest record type that gives the payload's size, in words. */
#define TC_RECORD_MAX_SHORT 28U
#define TC_PAGE_PREFETCH 768

/*
 * For a little-endian page with today's headers: the next record, if it is the common one, a short
 * event, and has at least `least` bytes. A caller that wants it then takes it.
 */
static inline bool tc_page_peek_short(const struct tc_page *page, uint32_t least,
				      struct tc_record *record)
{
	uint32_t pos = page->pos, left = page->end - pos, word, size;

	if (TC_UNLIKELY(left < 4))
		return false;
	word = tc_load32(page->data + pos, TC_HOST_BIG_ENDIAN);
	size = (word & 31) * 4;
	*record = (struct tc_record){ page->ts + (word >> 5), page->data + pos + 4, size, pos };
	return TC_LIKELY(size - least <= TC_RECORD_MAX_SHORT * 4 - least && size < left - 3);
}

static inline void tc_page_take_short(struct tc_page *page, const struct tc_record *record)
{
	/* Each header tells where the next is, and another processor may have read the page. */
	__builtin_prefetch(record->data + TC_PAGE_PREFETCH);
	__builtin_prefetch(record->data + TC_PAGE_PREFETCH + 64);
	page->ts = record->ts;
	page->pos = record->offset + 4 + record->size;
}

/* tc_page_next() for hot loops: the common record needs no call. */
static inline bool tc_page_next_inline(struct tc_page *page, struct tc_record *record)
{
	struct tc_record next;

	if (TC_UNLIKELY(page->layout.big_endian || page->layout.old_records ||
			!tc_page_peek_short(page, 1, &next)))
		return tc_page_next(page, record);
	tc_page_take_short(page, &next);
	*record = next;
	return true;
}
