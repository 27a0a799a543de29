/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/loss.h"

#include "ring/encode.h"
#include "ring/page.h"

void tc_event_count_add(struct tc_event_count *tally, const struct tc_layout *layout,
			const void *pages, size_t size)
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

struct tc_error *tc_page_append_with_loss(struct tc_buf *out, const struct tc_layout *layout,
					  const void *page, int64_t lost)
{
	struct tc_ring_encoder encoder = { .layout = *layout };
	struct tc_record record;
	struct tc_page reader;
	size_t start = out->len;

	tc_page_open(&reader, layout, page);
	tc_ring_add_lost(&encoder, lost);
	if (reader.lost)
		tc_ring_add_lost(&encoder, reader.lost);
	while (tc_page_next(&reader, &record))
		TC_TRY(tc_ring_add(&encoder, out, record.ts, record.data, record.size));
	tc_ring_close_page(&encoder, out);
	return out->len == start ? tc_ring_add_empty_page(&encoder, out, reader.ts) : NULL;
}
