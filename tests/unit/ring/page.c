/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pages written out word by word, as the kernel's documentation describes them. */
#include "ring/page.h"

#include "support/check.h"

#define HEADER(type, delta) ((type) | (delta) << 5)

static const struct tc_layout layout = { .long_size = 8, .page_size = 128 };
static uint8_t bytes[128];

static struct tc_page open_words(const uint32_t *words, size_t size, uint32_t flags)
{
	struct tc_page page;

	tc_store64(bytes, 1000, TC_HOST_BIG_ENDIAN);
	tc_store64(bytes + 8, (int64_t)(int32_t)(size | flags), TC_HOST_BIG_ENDIAN);
	for (size_t i = 0; i < size / 4; i++)
		tc_store32(bytes + 16 + 4 * i, words[i], TC_HOST_BIG_ENDIAN);
	tc_page_open(&page, &layout, bytes);
	return page;
}

static void expect_record(struct tc_page *page, uint64_t ts, uint32_t size)
{
	struct tc_record record;

	cr_assert(tc_page_next_inline(page, &record));
	cr_assert_eq(record.ts, ts);
	cr_assert_eq(record.size, size);
}

Test(page, every_kind_of_record_moves_time)
{
	const uint32_t words[] = {
		HEADER(1, 1),
		0, /* a short event */
		HEADER(30, 2),
		1, /* a time extension */
		HEADER(0, 3),
		12,
		0,
		0, /* a long event */
		HEADER(29, 4),
		8,
		0, /* a discarded one */
		HEADER(1, 0),
		0,
		HEADER(31, 7),
		0, /* an absolute time */
		HEADER(1, 1),
		0,
		HEADER(29, 0),
		HEADER(1, 1),
		0, /* padding to the end */
	};
	struct tc_page page = open_words(words, sizeof(words), 0);

	expect_record(&page, 1001, 4);
	expect_record(&page, 1006 + (1 << 27), 8);
	expect_record(&page, 1010 + (1 << 27), 4);
	expect_record(&page, 8, 4);
	cr_assert(!tc_page_next(&page, &(struct tc_record){ 0 }) && !page.fault);
}

Test(page, a_bad_record_is_a_fault_after_the_good_ones)
{
	static const uint32_t bad[][2] = {
		{ HEADER(5, 0), 0 },
		{ HEADER(0, 0), 3 },
		{ HEADER(0, 0), UINT32_MAX },
		{ HEADER(29, 1), 0 },
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(bad); i++) {
		struct tc_page page =
			open_words((uint32_t[]){ HEADER(1, 1), 0, bad[i][0], bad[i][1] }, 16, 0);

		expect_record(&page, 1001, 4);
		cr_assert(!tc_page_next_inline(&page, &(struct tc_record){ 0 }) && page.fault);
	}
}

Test(page, cutting_keeps_the_count_of_lost_events)
{
	struct tc_page page;

	tc_store64(bytes + 32, 77, TC_HOST_BIG_ENDIAN);
	page = open_words((uint32_t[]){ HEADER(1, 1), 0, HEADER(1, 1), 0 }, 16, 3U << 30);
	cr_assert_eq(page.lost, 77);
	tc_page_cut(bytes, &layout, 24);
	tc_page_open(&page, &layout, bytes);
	cr_assert_eq(page.lost, 77);
	expect_record(&page, 1001, 4);
	cr_assert(!tc_page_next(&page, &(struct tc_record){ 0 }) && !page.fault);
	cr_assert_eq(open_words(NULL, 0, 1U << 31).lost, TC_LOST_UNKNOWN);
}
