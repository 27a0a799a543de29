/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/loss.h"

#include "ring/page.h"

#define COMMIT_OFFSET 8
#define MISSED_EVENTS (UINT64_C(1) << 31)
#define MISSED_STORED (UINT64_C(1) << 30)

void tc_tally_add(struct tc_tally *tally, const struct tc_layout *layout, const void *pages,
		  size_t size)
{
	for (size_t at = 0; at + layout->page_size <= size; at += layout->page_size) {
		struct tc_record record;
		struct tc_page page;

		tc_page_open(&page, layout, (const uint8_t *)pages + at);
		if (page.lost == TC_LOST_UNKNOWN)
			tally->gaps++;
		else
			tally->events += page.lost;
		while (tc_page_next_inline(&page, &record))
			tally->events++;
	}
}

/* Returns where the copy of the records starts, or NULL. */
static char *append_page(struct tc_buf *out, const struct tc_layout *layout, uint64_t ts,
			 struct tc_blob records, int64_t lost)
{
	size_t header = tc_layout_page_header(layout), end = header + records.size;
	char *page = tc_buf_reserve(out, layout->page_size);
	uint64_t commit = records.size | (lost ? MISSED_EVENTS : 0);
	bool swap = tc_layout_swap(layout);

	if (!page)
		return NULL;
	memset(page, 0, layout->page_size);
	memcpy(page + header, records.data, records.size);
	if (lost > 0 && end + layout->long_size <= layout->page_size &&
	    (layout->long_size == 8 || lost <= INT32_MAX)) {
		commit |= MISSED_STORED;
		tc_store(page + end, layout->long_size, lost, swap);
	}
	tc_store64(page, ts, swap);
	tc_store(page + COMMIT_OFFSET, layout->long_size, commit, swap);
	out->len += layout->page_size;
	return page + header;
}

/* Leaves a record's header with its type, and no time. */
static void clear_delta(char *record, const struct tc_layout *layout)
{
	bool swap = tc_layout_swap(layout);

	tc_store32(record, tc_load32(record, swap) & (layout->big_endian ? 31U << 27 : 31U), swap);
}

void tc_page_append_with_loss(struct tc_buf *out, const struct tc_layout *layout, const void *page,
			      int64_t lost)
{
	struct tc_record record, last = { 0 };
	const uint8_t *bytes = page;
	struct tc_page reader;
	uint32_t start, end, count = 0;
	uint64_t ts;
	char *moved;

	tc_page_open(&reader, layout, page);
	start = reader.pos;
	end = reader.end;
	ts = reader.ts;
	for (; tc_page_next(&reader, &record); count++)
		last = record;
	if (reader.fault || layout->old_records) {
		tc_buf_add(out, page, layout->page_size);
		return;
	}
	if (lost < 0 || reader.lost < 0 || __builtin_add_overflow(lost, reader.lost, &lost))
		lost = TC_LOST_UNKNOWN;
	if (lost < 0 || count < 2 || end + layout->long_size <= layout->page_size) {
		append_page(out, layout, ts, (struct tc_blob){ bytes + start, end - start }, lost);
		return;
	}
	append_page(out, layout, ts, (struct tc_blob){ bytes + start, last.offset - start }, lost);
	moved = append_page(out, layout, last.ts,
			    (struct tc_blob){ bytes + last.offset, end - last.offset }, 0);
	if (moved)
		clear_delta(moved, layout);
}
