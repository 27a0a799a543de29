/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A handle's position on each CPU, and libtraceevent's records made from what lies there. */
#pragma once

#include "api/cursor.h"
#include "api/input.h"

struct tc_api_cursors {
	struct tc_page_cache *cache;
	uint64_t moves; /* rises when positions change, so that a walk can tell what a callback did
			 */
	uint32_t count;
	struct tc_cpu_cursor cpus[];
};

/* Makes handle->cursors, unless it is there. */
struct tc_error *tc_api_need_cursors(struct tracecmd_input *handle);
/*
 * Copies the record that was peeked at, whose time in the handle is `ts`, and moves past it. `copy`
 * is NULL, or a record to use again if it is large enough and has no other holder.
 */
struct tc_error *tc_api_take_record(struct tracecmd_input *handle, struct tc_cpu_cursor *cursor,
				    enum tc_direction direction, uint64_t ts,
				    struct tep_record **copy);
TC_DEFINE_AUTO(tep_record, tracecmd_free_record)

/* False if the record is of no CPU of the source. */
bool tc_api_record_row(const struct tc_source *source, const struct tep_record *record,
		       struct tc_row *row);
