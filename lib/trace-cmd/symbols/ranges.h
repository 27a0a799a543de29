/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Ranges of addresses, of which later ones cover earlier ones. Zeroed is empty. */
#pragma once

#include "base/util.h"

#define TC_NO_RANGE SIZE_MAX

struct tc_ranges {
	struct tc_range {
		uint64_t start, end;
	} * items;
	size_t count;
	/* A segment tree over the first `indexed`, as sorted pairs of a node and a range. */
	size_t indexed;
	uint64_t *bounds, *pairs;
	size_t nr_bounds, nr_pairs;
};

/* Its number is the count before the call. These two return false when out of memory. */
bool tc_ranges_add(struct tc_ranges *ranges, uint64_t start, uint64_t size);
/* Makes searches as quick as they get, once no more will be added. */
bool tc_ranges_finish(struct tc_ranges *ranges);
/* The last of the first `limit` that holds `address`, or TC_NO_RANGE. */
size_t tc_ranges_find(const struct tc_ranges *ranges, uint64_t address, size_t limit);
void tc_ranges_free(struct tc_ranges *ranges);

/* How many of the sorted `numbers` are at most `key`. */
size_t tc_count_up_to(const uint64_t *numbers, size_t count, uint64_t key);
