/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ring/encode.h"

#include "ring/page.h"
#include "support/check.h"

static const struct tc_layout usual = { .long_size = 8, .page_size = 4096 };
static const uint8_t zeros[4096];

static size_t count_records(const struct tc_layout *layout, const char *data, struct tc_page *page)
{
	struct tc_record record;
	size_t count = 0;

	tc_page_open(page, layout, data);
	while (tc_page_next(page, &record))
		count++;
	cr_assert_null(page->fault);
	return count;
}

Test(encode, the_bytes_are_the_kernels)
{
	static const uint8_t expected[] = {
		0,    0, 0, 0,	0, 0, 0, 100, /* the stamp */
		0xc0, 0, 0, 24, /* lost events, with their count, and 24 bytes */
		0x08, 0, 0, 0,	1, 2, 3, 0, /* one word, padded */
		0xf0, 0, 0, 5,	0, 0, 0, 1, /* time goes on by 2^27 + 5 */
		0x08, 0, 0, 0,	4, 5, 6, 7, /* one word */
		0,    0, 0, 9, /* the count */
	};
	struct tc_ring_encoder e = {
		.layout = { .big_endian = true, .long_size = 4, .page_size = 64 }
	};
	TC_AUTO_BUF pages = { 0 };

	tc_ring_add_lost(&e, 4);
	tc_ring_add_lost(&e, 5);
	assert_ok(tc_ring_add(&e, &pages, 100, "\1\2\3", 3));
	assert_ok(tc_ring_add(&e, &pages, 100 + (1 << 27) + 5, "\4\5\6\7", 4));
	tc_ring_close_page(&e, &pages);
	cr_assert_eq(pages.len, 64);
	cr_assert_arr_eq(pages.data, expected, sizeof(expected));
}

/* 112 bytes is the longest payload with a short header, and so the easiest to misjudge. */
Test(encode, every_size_near_the_end_of_a_page_fits_or_moves_on)
{
	for (uint32_t size = 104; size <= 120; size += 4) {
		for (uint32_t room = 100; room <= 132; room += 4) {
			bool fits = size + (size <= 112 ? 4 : 8) <= room;
			struct tc_ring_encoder e = { .layout = usual };
			TC_AUTO_BUF pages = { 0 };
			struct tc_page page;

			assert_ok(tc_ring_add(&e, &pages, 1, zeros, 4080 - 8 - room));
			assert_ok(tc_ring_add(&e, &pages, 2, zeros, size));
			tc_ring_close_page(&e, &pages);
			cr_assert_eq(pages.len, fits ? 4096 : 8192);
			cr_assert_eq(count_records(&usual, pages.data, &page), 1 + fits);
		}
	}
}

Test(encode, a_full_page_keeps_the_mark_of_a_loss_without_its_count)
{
	struct tc_ring_encoder e = { .layout = usual };
	uint32_t largest = tc_ring_max_payload(&usual);
	TC_AUTO_BUF pages = { 0 };
	struct tc_page page;

	assert_fails(tc_ring_add(&e, &pages, 1, zeros, largest + 1), TC_ELIMIT, "4073 bytes");
	tc_ring_add_lost(&e, 7);
	assert_ok(tc_ring_add(&e, &pages, 1, zeros, largest));
	tc_ring_close_page(&e, &pages);
	cr_assert_eq(count_records(&usual, pages.data, &page), 1);
	cr_assert_eq(page.lost, TC_LOST_UNKNOWN);
}

Test(encode, a_time_that_goes_back_or_leaps_starts_a_page)
{
	const uint64_t times[] = { 50, 40, UINT64_MAX };
	struct tc_ring_encoder e = { .layout = usual };
	TC_AUTO_BUF pages = { 0 };
	struct tc_page page;

	for (size_t i = 0; i < TC_ARRAY_SIZE(times); i++)
		assert_ok(tc_ring_add(&e, &pages, times[i], zeros, 8));
	tc_ring_close_page(&e, &pages);
	for (size_t i = 0; i < TC_ARRAY_SIZE(times); i++) {
		cr_assert_eq(count_records(&usual, pages.data + i * 4096, &page), 1);
		cr_assert_eq(page.ts, times[i]);
	}
}
