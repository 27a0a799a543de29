/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/percentile.h"

#include "support/check.h"
#include "support/random.h"

#define COUNT 5000
#define LIMIT 1024

static uint64_t find(const uint64_t *values, size_t count, unsigned int percent)
{
	struct tc_rank rank = tc_rank_of_percentile(count, percent);

	for (int passes = 1; rank.low != rank.high; passes++) {
		struct tc_sketch sketch;
		bool added = true;

		cr_assert_leq(passes, 16);
		tc_sketch_init(&sketch, rank.low, rank.high, LIMIT);
		for (size_t i = 0; i < count; i++)
			added &= tc_sketch_add(&sketch, values[i]);
		cr_assert(added && sketch.counts.count <= LIMIT);
		assert_ok(tc_sketch_narrow(&sketch, &rank));
		tc_sketch_free(&sketch);
	}
	return rank.low;
}

Test(percentile, is_the_value_of_nearest_rank)
{
	static const unsigned int percents[] = { 1, 50, 99, 100 };
	static uint64_t values[COUNT];
	struct random random = { 7 };

	for (int round = 0; round < 24; round++) {
		size_t count = round < 3 ? round + 1 : COUNT - round;
		uint64_t base = round % 2 ? UINT64_MAX - UINT32_MAX : 0;

		for (size_t i = 0; i < count; i++)
			values[i] = base + (random_next(&random) >>
					    (base ? 32U + round : random_below(&random, 64)));
		for (size_t p = 0; p < TC_ARRAY_SIZE(percents); p++) {
			uint64_t found = find(values, count, percents[p]);
			size_t below = 0, up_to = 0;

			for (size_t i = 0; i < count; i++) {
				below += values[i] < found;
				up_to += values[i] <= found;
			}
			cr_assert(below * 100 < count * percents[p] &&
					  up_to * 100 >= count * percents[p],
				  "round %d, p%u", round, percents[p]);
		}
	}
}
