/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ring/encode.h"

#include "ring/page.h"

#define DELTA_BITS 27
#define MAX_DELTA ((UINT32_C(1) << DELTA_BITS) - 1)
#define MAX_EXTENDED_DELTA ((UINT64_C(1) << (DELTA_BITS + 32)) - 1)
#define LOST_EVENTS (UINT32_C(1) << 31)
#define LOST_COUNT_STORED (UINT32_C(1) << 30)

enum { TYPE_TIME_EXTEND = 30, OLD_TYPE_TIME_EXTEND = 1, OLD_TYPE_EVENT = 3, OLD_MAX_SHORT = 7 };

uint32_t tc_ring_max_payload(const struct tc_layout *layout)
{
	uint32_t overhead = tc_layout_page_header(layout) + 8;

	return layout->page_size > overhead ? (layout->page_size - overhead) & ~UINT32_C(3) : 0;
}

/* The five bits of a record's header. `words` is 0 for an event whose length follows. */
static uint32_t type_bits(const struct tc_layout *layout, bool is_event, uint32_t words)
{
	uint32_t old_type = is_event ? OLD_TYPE_EVENT : OLD_TYPE_TIME_EXTEND;

	if (!layout->old_records)
		return is_event ? words : TYPE_TIME_EXTEND;
	return layout->big_endian ? old_type << 3 | words : words << 2 | old_type;
}

static void put_word(struct tc_ring_encoder *e, char *page, uint32_t word)
{
	tc_store32(page + e->used, word, tc_layout_swap(&e->layout));
	e->used += 4;
}

static void put_header(struct tc_ring_encoder *e, char *page, uint32_t bits, uint32_t delta)
{
	put_word(e, page, e->layout.big_endian ? bits << DELTA_BITS | delta : delta << 5 | bits);
}

static char *last_page(const struct tc_ring_encoder *e, const struct tc_buf *pages)
{
	return pages->data + pages->len - e->layout.page_size;
}

void tc_ring_close_page(struct tc_ring_encoder *e, struct tc_buf *pages)
{
	uint32_t long_size = e->layout.long_size, commit;
	bool swap = tc_layout_swap(&e->layout);
	char *page;

	if (!e->used)
		return;
	page = last_page(e, pages);
	commit = e->used - tc_layout_page_header(&e->layout);
	if (e->page_lost)
		commit |= LOST_EVENTS;
	/* As in the kernel, the count is left out if the page's one record leaves no room. */
	if (e->page_lost > 0 && e->layout.page_size - e->used >= long_size &&
	    (long_size == 8 || e->page_lost <= UINT32_MAX)) {
		commit |= LOST_COUNT_STORED;
		tc_store(page + e->used, long_size, e->page_lost, swap);
	}
	tc_store(page + 8, long_size, commit, swap);
	e->used = 0;
}

static struct tc_error *open_page(struct tc_ring_encoder *e, struct tc_buf *pages, uint64_t ts)
{
	tc_ring_close_page(e, pages);
	if (e->layout.page_size < tc_layout_page_header(&e->layout))
		return tc_error_new(TC_ELIMIT, "a page of %u bytes is too small",
				    e->layout.page_size);
	tc_buf_fill(pages, 0, e->layout.page_size);
	TC_TRY(tc_buf_error(pages));
	tc_store64(last_page(e, pages), ts, tc_layout_swap(&e->layout));
	e->used = tc_layout_page_header(&e->layout);
	e->ts = ts;
	e->page_lost = e->lost;
	e->lost = 0;
	return NULL;
}

static bool fits_open_page(const struct tc_ring_encoder *e, uint64_t ts, uint32_t length)
{
	if (!e->used || e->lost || ts < e->ts || ts - e->ts > MAX_EXTENDED_DELTA)
		return false;
	if (ts - e->ts > MAX_DELTA)
		length += 8;
	if (e->page_lost > 0)
		length += e->layout.long_size;
	return length <= e->layout.page_size - e->used;
}

struct tc_error *tc_ring_add(struct tc_ring_encoder *e, struct tc_buf *pages, uint64_t ts,
			     const void *data, size_t size)
{
	uint32_t max_short = e->layout.old_records ? OLD_MAX_SHORT : TC_RECORD_MAX_SHORT;
	uint32_t padded = TC_ROUND_UP(size, 4), words = padded / 4 <= max_short ? padded / 4 : 0;
	uint32_t length = padded + (words ? 4 : 8);
	uint64_t delta;
	char *page;

	if (size > e->layout.page_size ||
	    tc_layout_page_header(&e->layout) + length > e->layout.page_size)
		return tc_error_new(TC_ELIMIT, "a record of %zu bytes does not fit a page of %u",
				    size, e->layout.page_size);
	if (!fits_open_page(e, ts, length))
		TC_TRY(open_page(e, pages, ts));
	page = last_page(e, pages);
	delta = ts - e->ts;
	if (delta > MAX_DELTA) {
		put_header(e, page, type_bits(&e->layout, false, 0), delta & MAX_DELTA);
		put_word(e, page, delta >> DELTA_BITS);
		delta = 0;
	}
	put_header(e, page, type_bits(&e->layout, true, words), delta);
	if (!words)
		put_word(e, page, padded + 4);
	if (size)
		memcpy(page + e->used, data, size);
	e->used += padded;
	e->ts = ts;
	return NULL;
}

void tc_ring_add_lost(struct tc_ring_encoder *e, int64_t count)
{
	if (count < 0 || e->lost < 0 || __builtin_add_overflow(e->lost, count, &e->lost))
		e->lost = TC_LOST_UNKNOWN;
}

struct tc_error *tc_ring_add_empty_page(struct tc_ring_encoder *e, struct tc_buf *pages,
					uint64_t ts)
{
	TC_TRY(open_page(e, pages, ts));
	tc_ring_close_page(e, pages);
	return NULL;
}
