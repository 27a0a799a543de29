/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Numbers kept for another look, which is far cheaper than reading a trace again. They take 8
 * bytes each, in a nameless file in $TMPDIR or /var/tmp once they outgrow a small buffer. If that
 * cannot be written they are dropped, and the owner must get them anew. Not thread-safe.
 */
#pragma once

#include "base/buf.h"

struct tc_spill {
	struct tc_buf block;
	int fd;
	uint64_t nr_blocks; /* in the file */
	bool dropped;
};

#define TC_NO_SPILL ((struct tc_spill){ .fd = -1 })

#define TC_SPILL_BLOCK_SIZE (128U << 10)
/* In an entry's owner: its value is the upper half of the next entry's. */
#define TC_SPILL_UPPER_HALF (1U << 31)

struct tc_spill_entry {
	uint32_t owner, value;
};

void tc_spill_add_slowly(struct tc_spill *spill, uint32_t owner, uint64_t value);

/* `owner` is below 2^31. */
static inline void tc_spill_add(struct tc_spill *spill, uint32_t owner, uint64_t value)
{
	struct tc_spill_entry entry = { owner, (uint32_t)value };
	struct tc_buf *block = &spill->block;

	if (TC_UNLIKELY(value >> 32 ||
			block->len + sizeof(entry) >= TC_MIN(block->cap, TC_SPILL_BLOCK_SIZE))) {
		tc_spill_add_slowly(spill, owner, value);
		return;
	}
	memcpy(block->data + block->len, &entry, sizeof(entry));
	block->len += sizeof(entry);
}

/* Block `index`, up to `nr_blocks`. It is read into `room`, of a block's size, if need be. */
struct tc_error *tc_spill_read(const struct tc_spill *spill, uint64_t index, void *room,
			       const struct tc_spill_entry **entries, size_t *count);

/* Calls `each` for every sample, in order, unless they were dropped. False from it is TC_ENOMEM. */
static inline struct tc_error *tc_spill_replay(const struct tc_spill *spill,
					       bool (*each)(void *context, uint32_t owner,
							    uint64_t value),
					       void *context)
{
	TC_AUTO_FREE void *room = malloc(TC_SPILL_BLOCK_SIZE);
	uint64_t upper = 0;

	TC_TRY_ALLOC(room);
	for (uint64_t block = 0; block <= spill->nr_blocks; block++) {
		const struct tc_spill_entry *entry;
		size_t count;

		TC_TRY(tc_spill_read(spill, block, room, &entry, &count));
		for (size_t left = count; left; left--, entry++) {
			if (TC_UNLIKELY(entry->owner == TC_SPILL_UPPER_HALF)) {
				upper = (uint64_t)entry->value << 32;
				continue;
			}
			TC_TRY_ALLOC(each(context, entry->owner, upper | entry->value));
			upper = 0;
		}
	}
	return NULL;
}

void tc_spill_free(struct tc_spill *spill);
