/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A result that is kept beside the checkpoints in the user's cache. No failure here is an error. */
#pragma once

#include "stream/trace.h"
#include "table/stored.h"

/* Zeroed is empty. */
struct tc_kept {
	struct tc_result result;
	struct tc_buf bytes;
	struct tc_stored **tables;
	size_t nr_tables;
};

/*
 * Of the trace as it is on disk, of this build of the program, and of `question`: a hash of all
 * else that the result depends on. 0 if the trace is too short to be worth it, or is no file.
 */
uint64_t tc_kept_key(const struct tc_trace *trace, uint64_t question);
/* Fills in `result`, or returns false. Free `kept` in either case. */
bool tc_kept_load(uint64_t key, struct tc_kept *kept);
void tc_kept_free(struct tc_kept *kept);
/* Unless it is large. */
void tc_kept_save(uint64_t key, const struct tc_result *result);
