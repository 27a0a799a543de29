/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ring/id-set.h"

#include "ring/page.h"

struct tc_id_set tc_id_set_of_pages(const struct tc_layout *layout, const void *pages, size_t size)
{
	bool swap = tc_layout_swap(layout);
	struct tc_id_set set = { 0 };

	for (size_t at = 0; at < size; at += layout->page_size) {
		struct tc_record record;
		struct tc_page page;

		tc_page_open(&page, layout, (const char *)pages + at);
		while (tc_page_next_inline(&page, &record)) {
			if (TC_LIKELY(record.size >= sizeof(uint16_t)))
				tc_id_set_add(&set, tc_load16(record.data, swap));
		}
		if (page.lost || page.fault)
			return (struct tc_id_set){ 0 };
	}
	return set;
}
