/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What each thread had mapped at each time. Zeroed is empty. Searches alone are thread-safe. */
#pragma once

#include "base/map.h"
#include "symbols/tables.h"

/* Wherever two are equal, an address means the same. */
struct tc_space_view {
	const void *space;
	size_t nr_mappings;
};

struct tc_spaces {
	struct tc_map threads, processes; /* by id; of the processes, the latest to have it */
	struct tc_space_process *all;
};

/* Takes in a map, fork, exec or exit. One that is out of order counts as late as those before it.
 */
struct tc_error *tc_spaces_apply(struct tc_spaces *spaces, const struct tc_code_record *record);
/* Makes searches as quick as they get, once no more will be applied. */
struct tc_error *tc_spaces_finish(struct tc_spaces *spaces);
/* The id of a thread's process, or 0. */
int32_t tc_spaces_process(const struct tc_spaces *spaces, int32_t tid, uint64_t ts);
/* The mappings that a thread had. */
struct tc_space_view tc_spaces_view(const struct tc_spaces *spaces, int32_t tid, uint64_t ts);
/* The file that was mapped at `address`, and the place in it. */
bool tc_spaces_find(const struct tc_spaces *spaces, int32_t tid, uint64_t ts, uint64_t address,
		    uint64_t *file, uint64_t *offset);
void tc_spaces_free(struct tc_spaces *spaces);
