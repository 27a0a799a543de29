/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/spill.h"

#include "base/io.h"

#define BLOCK_SIZE (128U << 10)
#define FILE_NAME "a temporary file"
/* In an entry's owner: its value is the upper half of the next entry's. */
#define UPPER_HALF (1U << 31)

struct entry {
	uint32_t owner, value;
};

void tc_samples_free(struct tc_samples *samples)
{
	tc_buf_free(&samples->block);
	tc_auto_close(&samples->fd);
	*samples = TC_NO_SAMPLES;
}

static void spill(struct tc_samples *samples)
{
	TC_AUTO(tc_error) *err = NULL;

	if (samples->fd < 0)
		samples->fd = tc_open_scratch();
	err = tc_write_all(samples->fd, samples->block.data, samples->block.len, FILE_NAME);
	samples->block.len = 0;
	samples->nr_blocks++;
	samples->block.failed |= err != NULL;
}

static void add_entry(struct tc_samples *samples, struct entry entry)
{
	tc_buf_add(&samples->block, &entry, sizeof(entry));
	if (samples->block.len == BLOCK_SIZE)
		spill(samples);
}

void tc_samples_add(struct tc_samples *samples, uint32_t owner, uint64_t value)
{
	if (samples->dropped)
		return;
	if (value >> 32)
		add_entry(samples, (struct entry){ UPPER_HALF, value >> 32 });
	add_entry(samples, (struct entry){ owner, (uint32_t)value });
	if (samples->block.failed) {
		tc_samples_free(samples);
		samples->dropped = true;
	}
}

struct tc_error *tc_samples_replay(const struct tc_samples *samples,
				   bool (*each)(void *context, uint32_t owner, uint64_t value),
				   void *context)
{
	TC_AUTO_FREE struct entry *read_back = malloc(BLOCK_SIZE);
	uint64_t upper = 0;

	TC_TRY_ALLOC(read_back);
	for (uint64_t block = 0; block <= samples->nr_blocks; block++) {
		bool in_file = block < samples->nr_blocks;
		const struct entry *entries = in_file ? read_back : (void *)samples->block.data;
		size_t count = (in_file ? BLOCK_SIZE : samples->block.len) / sizeof(*entries);

		if (in_file)
			TC_TRY(tc_pread_all(samples->fd, read_back, BLOCK_SIZE, block * BLOCK_SIZE,
					    FILE_NAME));
		for (size_t i = 0; i < count; i++) {
			if (entries[i].owner == UPPER_HALF) {
				upper = (uint64_t)entries[i].value << 32;
				continue;
			}
			TC_TRY_ALLOC(each(context, entries[i].owner, upper | entries[i].value));
			upper = 0;
		}
	}
	return NULL;
}
