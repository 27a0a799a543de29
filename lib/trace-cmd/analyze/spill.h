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

/* `owner` is below 2^31. */
void tc_spill_add(struct tc_spill *spill, uint32_t owner, uint64_t value);
/* Calls `each` for every sample, in order, unless they were dropped. False from it is TC_ENOMEM. */
struct tc_error *tc_spill_replay(const struct tc_spill *spill,
				 bool (*each)(void *context, uint32_t owner, uint64_t value),
				 void *context);
void tc_spill_free(struct tc_spill *spill);
