/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One ring-buffer page, after a byte that picks the layout. */
#include "ring/page.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

/* Counts the records, on which both decoders must agree, and gives the end of the last. */
static size_t decode(const struct tc_layout *layout, const uint8_t *bytes, uint32_t *end,
		     bool *faulty)
{
	struct tc_record record, twin_record;
	struct tc_page page, twin;
	size_t count = 0;

	tc_page_open(&page, layout, bytes);
	twin = page;
	*end = tc_layout_page_header(layout);
	for (; tc_page_next(&page, &record); count++) {
		require(tc_page_next_inline(&twin, &twin_record));
		require(memcmp(&record, &twin_record, sizeof(record)) == 0);
		require(record.offset >= *end &&
			record.data + record.size <= bytes + layout->page_size);
		*end = page.pos;
	}
	require(!tc_page_next_inline(&twin, &twin_record) && twin.fault == page.fault);
	*faulty = page.fault;
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TC_AUTO_FREE uint8_t *bytes = NULL;
	struct tc_layout layout;
	uint32_t end;
	size_t count;
	bool faulty;

	if (size < 2)
		return 0;
	layout = (struct tc_layout){ data[0] & 1, data[0] & 2, data[0] & 4 ? 8 : 4, size - 1 };
	bytes = malloc(layout.page_size);
	require(bytes);
	memcpy(bytes, data + 1, layout.page_size);
	count = decode(&layout, bytes, &end, &faulty);
	if (end > layout.page_size)
		return 0;
	/* What is salvaged of a page lacks nothing, and is clean unless it is blank. */
	tc_page_cut(bytes, &layout, end);
	require(decode(&layout, bytes, &end, &faulty) == count);
	require(!faulty || (!count && !tc_load64(bytes, false)));
	return 0;
}
