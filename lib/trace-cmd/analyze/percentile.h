/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Exact percentiles in bounded memory. A sketch counts each distinct value, and when there are too
 * many it keeps only their leading bits. That still places a rank in a narrow range, which another
 * pass over the values narrows again, until one value is left. Not thread-safe.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"

/* Bucket 0 holds 0, and bucket N the values from 2^(N-1) to 2^N - 1. */
#define TC_NR_BUCKETS 65U

static inline unsigned int tc_bucket_of(uint64_t value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

static inline uint64_t tc_bucket_low(unsigned int bucket)
{
	return bucket ? UINT64_C(1) << (bucket - 1) : 0;
}

/* The `rank`th smallest, from 1, of the values from `low` to `high`; found once those are equal. */
struct tc_rank {
	uint64_t rank, low, high;
};

/* The nearest-rank percentile of `count` values, of which there is at least one. */
struct tc_rank tc_rank_of_percentile(uint64_t count, unsigned int percent);

/* For a map whose values are counts, not pointers. False when out of memory. */
static inline bool tc_count_in_map(struct tc_map *counts, uint64_t key, uintptr_t more)
{
	for (size_t i = tc_map_home(counts, key); counts->cap && counts->entries[i].value;
	     i = (i + 1) & (counts->cap - 1)) {
		if (counts->entries[i].key == key) {
			counts->entries[i].value =
				(void *)((uintptr_t)counts->entries[i].value + more);
			return true;
		}
	}
	return tc_map_put(counts, key, (void *)more);
}

#define TC_DENSE_BITS 7U

struct tc_sketch {
	struct tc_map counts; /* by the leading bits of value - low */
	uint64_t *dense; /* NULL, or where they are counted until tc_sketch_settle() */
	uint64_t low, high;
	uint32_t limit, bits;
};

/* It ignores values outside [low, high], and keeps at most `limit` counts: 1,024 or more. */
void tc_sketch_init(struct tc_sketch *sketch, uint64_t low, uint64_t high, uint32_t limit);
/*
 * For a new one of all values that is to get `count`: if those are many, it counts their leading
 * bits in an array from the start. False when out of memory, here and below.
 */
bool tc_sketch_expect(struct tc_sketch *sketch, uint64_t count);
/* After the last value. */
bool tc_sketch_settle(struct tc_sketch *sketch);
void tc_sketch_free(struct tc_sketch *sketch);
bool tc_sketch_count(struct tc_sketch *sketch, uint64_t value);

static inline bool tc_sketch_add(struct tc_sketch *sketch, uint64_t value)
{
	if (sketch->dense) {
		unsigned int shift =
			64 - TC_DENSE_BITS - __builtin_clzll(value | 1U << (TC_DENSE_BITS - 1));

		sketch->dense[(shift << (TC_DENSE_BITS - 1)) + (value >> shift)]++;
		return true;
	}
	return value - sketch->low > sketch->high - sketch->low || tc_sketch_count(sketch, value);
}

/* Narrows `rank`, whose range is the sketch's. */
struct tc_error *tc_sketch_narrow(const struct tc_sketch *sketch, struct tc_rank *rank);
/* Adds to TC_NR_BUCKETS counts. The sketch's range must start at 0. */
void tc_sketch_histogram(const struct tc_sketch *sketch, uint64_t *buckets);
