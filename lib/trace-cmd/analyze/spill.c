/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/spill.h"

#include "base/io.h"

#define FILE_NAME "a temporary file"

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

static void add_entry(struct tc_spill *spill, struct tc_spill_entry entry)
{
	tc_buf_add(&spill->block, &entry, sizeof(entry));
	if (spill->block.len == TC_SPILL_BLOCK_SIZE)
		write_out(spill);
}

void tc_spill_add_slowly(struct tc_spill *spill, uint32_t owner, uint64_t value)
{
	if (spill->dropped)
		return;
	if (value >> 32)
		add_entry(spill, (struct tc_spill_entry){ TC_SPILL_UPPER_HALF, value >> 32 });
	add_entry(spill, (struct tc_spill_entry){ owner, (uint32_t)value });
	if (spill->block.failed) {
		tc_spill_free(spill);
		spill->dropped = true;
	}
}

struct tc_error *tc_spill_read(const struct tc_spill *spill, uint64_t index, void *room,
			       const struct tc_spill_entry **entries, size_t *count)
{
	bool in_file = index < spill->nr_blocks;

	*entries = in_file ? room : (void *)spill->block.data;
	*count = (in_file ? TC_SPILL_BLOCK_SIZE : spill->block.len) / sizeof(**entries);
	return in_file ? tc_pread_all(spill->fd, room, TC_SPILL_BLOCK_SIZE,
				      index * TC_SPILL_BLOCK_SIZE, FILE_NAME) :
			 NULL;
}
