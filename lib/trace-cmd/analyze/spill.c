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

void tc_spill_free(struct tc_spill *spill)
{
	tc_buf_free(&spill->block);
	tc_auto_close(&spill->fd);
	*spill = TC_NO_SPILL;
}

static void write_out(struct tc_spill *spill)
{
	TC_AUTO(tc_error) *err = NULL;

	if (spill->fd < 0)
		tc_error_free(tc_scratch_open(NULL, &spill->fd));
	err = tc_write_all(spill->fd, spill->block.data, spill->block.len, FILE_NAME);
	spill->block.len = 0;
	spill->nr_blocks++;
	spill->block.failed |= err != NULL;
}

static void add_entry(struct tc_spill *spill, struct entry entry)
{
	tc_buf_add(&spill->block, &entry, sizeof(entry));
	if (spill->block.len == BLOCK_SIZE)
		write_out(spill);
}

void tc_spill_add(struct tc_spill *spill, uint32_t owner, uint64_t value)
{
	if (spill->dropped)
		return;
	if (value >> 32)
		add_entry(spill, (struct entry){ UPPER_HALF, value >> 32 });
	add_entry(spill, (struct entry){ owner, (uint32_t)value });
	if (spill->block.failed) {
		tc_spill_free(spill);
		spill->dropped = true;
	}
}

struct tc_error *tc_spill_replay(const struct tc_spill *spill,
				 bool (*each)(void *context, uint32_t owner, uint64_t value),
				 void *context)
{
	TC_AUTO_FREE struct entry *read_back = malloc(BLOCK_SIZE);
	uint64_t upper = 0;

	TC_TRY_ALLOC(read_back);
	for (uint64_t block = 0; block <= spill->nr_blocks; block++) {
		bool in_file = block < spill->nr_blocks;
		const struct entry *entries = in_file ? read_back : (void *)spill->block.data;
		size_t count = (in_file ? BLOCK_SIZE : spill->block.len) / sizeof(*entries);

		if (in_file)
			TC_TRY(tc_pread_all(spill->fd, read_back, BLOCK_SIZE, block * BLOCK_SIZE,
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
