/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/ranges.h"

/* So few are quicker to look through than to index. */
#define FEW 32
/* A pair has 32 bits for a node, of which there are four for each range. */
#define MAX_RANGES (1U << 28)

size_t tc_count_up_to(const uint64_t *numbers, size_t count, uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (numbers[middle] <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static int by_value(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

/* A leaf stands for the addresses below one bound, down to the bound before it. */
static uint64_t leaf(const struct tc_ranges *ranges, uint64_t address)
{
	return ranges->nr_bounds + 1 + tc_count_up_to(ranges->bounds, ranges->nr_bounds, address);
}

static bool add_pair(struct tc_ranges *ranges, uint64_t node, size_t range)
{
	uint64_t *pair = TC_PUSH(ranges->pairs, ranges->nr_pairs);

	if (pair)
		*pair = node << 32 | range;
	return pair;
}

static bool build(struct tc_ranges *ranges)
{
	free(TC_TAKE(ranges->pairs));
	free(ranges->bounds);
	ranges->indexed = ranges->nr_pairs = ranges->nr_bounds = 0;
	ranges->bounds = calloc(ranges->count, 2 * sizeof(uint64_t));
	if (!ranges->bounds)
		return false;
	for (size_t i = 0; i < ranges->count; i++) {
		ranges->bounds[2 * i] = ranges->items[i].start;
		ranges->bounds[2 * i + 1] = ranges->items[i].end;
	}
	qsort(ranges->bounds, 2 * ranges->count, sizeof(uint64_t), by_value);
	for (size_t i = 0; i < 2 * ranges->count; i++) {
		if (!i || ranges->bounds[i] != ranges->bounds[ranges->nr_bounds - 1])
			ranges->bounds[ranges->nr_bounds++] = ranges->bounds[i];
	}
	for (size_t i = 0; i < ranges->count; i++) {
		uint64_t low = leaf(ranges, ranges->items[i].start);
		uint64_t high = leaf(ranges, ranges->items[i].end);

		for (; low < high; low = (low + 1) / 2, high /= 2) {
			if ((low & 1 && !add_pair(ranges, low, i)) ||
			    (high & 1 && !add_pair(ranges, high - 1, i)))
				return false;
		}
	}
	if (ranges->pairs)
		qsort(ranges->pairs, ranges->nr_pairs, sizeof(uint64_t), by_value);
	ranges->indexed = ranges->count;
	return true;
}

bool tc_ranges_add(struct tc_ranges *ranges, uint64_t start, uint64_t size)
{
	struct tc_range *range;

	if (ranges->count == MAX_RANGES ||
	    (ranges->count > FEW + ranges->indexed * 3 / 2 && !build(ranges)))
		return false;
	range = TC_PUSH(ranges->items, ranges->count);
	if (range)
		*range = (struct tc_range){ start, start + TC_MIN(size, UINT64_MAX - start) };
	return range;
}

bool tc_ranges_finish(struct tc_ranges *ranges)
{
	return ranges->count <= ranges->indexed + FEW || build(ranges);
}

size_t tc_ranges_find(const struct tc_ranges *ranges, uint64_t address, size_t limit)
{
	size_t end = 0;

	for (limit = TC_MIN(limit, ranges->count); limit > ranges->indexed; limit--) {
		const struct tc_range *range = &ranges->items[limit - 1];

		if (address >= range->start && address < range->end)
			return limit - 1;
	}
	for (uint64_t node = limit ? leaf(ranges, address) : 0; node; node /= 2) {
		size_t at =
			tc_count_up_to(ranges->pairs, ranges->nr_pairs, node << 32 | (limit - 1));

		if (at && ranges->pairs[at - 1] >> 32 == node)
			end = TC_MAX(end, (size_t)(uint32_t)ranges->pairs[at - 1] + 1);
	}
	return end ? end - 1 : TC_NO_RANGE;
}

void tc_ranges_free(struct tc_ranges *ranges)
{
	free(ranges->items);
	free(ranges->bounds);
	free(ranges->pairs);
	*ranges = (struct tc_ranges){ 0 };
}
