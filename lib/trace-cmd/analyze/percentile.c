/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/percentile.h"

/* The map's values are counts, not pointers. */
#define COUNT_OF(value) ((uintptr_t)(value))

/* Each bit more in a value's length adds this many places to a dense sketch. */
#define DENSE_STEP (UINT64_C(1) << (TC_DENSE_BITS - 1))
#define DENSE_SIZE ((64 - TC_DENSE_BITS + 2) * DENSE_STEP)

struct tc_rank tc_rank_of_percentile(uint64_t count, unsigned int percent)
{
	uint64_t rank = count / 100 * percent + (count % 100 * percent + 99) / 100;

	return (struct tc_rank){ TC_MAX(rank, 1), 0, UINT64_MAX };
}

void tc_sketch_init(struct tc_sketch *sketch, uint64_t low, uint64_t high, uint32_t limit)
{
	*sketch = (struct tc_sketch){ .low = low, .high = high, .limit = limit, .bits = 64 };
}

bool tc_sketch_expect(struct tc_sketch *sketch, uint64_t count)
{
	if (count < DENSE_SIZE)
		return true;
	sketch->bits = TC_DENSE_BITS;
	sketch->dense = calloc(DENSE_SIZE, sizeof(*sketch->dense));
	return sketch->dense;
}

bool tc_sketch_settle(struct tc_sketch *sketch)
{
	TC_AUTO_FREE uint64_t *dense = TC_TAKE(sketch->dense);

	for (uint64_t i = 0; dense && i < DENSE_SIZE; i++) {
		uint64_t shift = i < DENSE_STEP ? 0 : i / DENSE_STEP - 1;

		if (dense[i] &&
		    !tc_count_in_map(&sketch->counts, (i - shift * DENSE_STEP) << shift, dense[i]))
			return false;
	}
	return true;
}

void tc_sketch_free(struct tc_sketch *sketch)
{
	free(TC_TAKE(sketch->dense));
	tc_map_free(&sketch->counts, NULL);
}

/* The bits of `offset` that are not kept. */
static uint64_t dropped_bits(uint64_t offset, uint32_t bits)
{
	unsigned int length = tc_bucket_of(offset);

	return length > bits ? (UINT64_C(1) << (length - bits)) - 1 : 0;
}

static inline bool count(struct tc_map *counts, uint64_t offset, uint32_t bits, uintptr_t more)
{
	return tc_count_in_map(counts, offset & ~dropped_bits(offset, bits), more);
}

static bool coarsen(struct tc_sketch *sketch)
{
	struct tc_map coarser = { 0 };
	unsigned int longest = 0;
	bool done = true;

	tc_map_for_each (entry, &sketch->counts)
		longest = TC_MAX(longest, tc_bucket_of(entry->key));
	sketch->bits = TC_MIN(sketch->bits, longest) - 1;
	tc_map_for_each (entry, &sketch->counts)
		done &= count(&coarser, entry->key, sketch->bits, COUNT_OF(entry->value));
	tc_map_free(&sketch->counts, NULL);
	sketch->counts = coarser;
	return done;
}

bool tc_sketch_count(struct tc_sketch *sketch, uint64_t value)
{
	while (TC_UNLIKELY(sketch->counts.count >= sketch->limit)) {
		if (!coarsen(sketch))
			return false;
	}
	return count(&sketch->counts, value - sketch->low, sketch->bits, 1);
}

static int compare_keys(const void *a, const void *b)
{
	const struct tc_map_entry *one = a, *other = b;

	return (one->key > other->key) - (one->key < other->key);
}

struct tc_error *tc_sketch_narrow(const struct tc_sketch *sketch, struct tc_rank *rank)
{
	TC_AUTO_FREE struct tc_map_entry *sorted =
		calloc(sketch->counts.count + 1, sizeof(*sorted));
	size_t nr_sorted = 0;

	TC_TRY_ALLOC(sorted);
	tc_map_for_each (entry, &sketch->counts)
		sorted[nr_sorted++] = *entry;
	qsort(sorted, nr_sorted, sizeof(*sorted), compare_keys);
	for (const struct tc_map_entry *entry = sorted; entry < sorted + nr_sorted; entry++) {
		if (rank->rank <= COUNT_OF(entry->value)) {
			uint64_t width = dropped_bits(entry->key, sketch->bits);

			rank->low = sketch->low + entry->key;
			rank->high = rank->low + TC_MIN(width, sketch->high - rank->low);
			return NULL;
		}
		rank->rank -= COUNT_OF(entry->value);
	}
	return tc_error_new(TC_EFAILED, "the input changed while it was being read");
}

void tc_sketch_histogram(const struct tc_sketch *sketch, uint64_t *buckets)
{
	tc_map_for_each (entry, &sketch->counts)
		buckets[tc_bucket_of(entry->key)] += COUNT_OF(entry->value);
}
