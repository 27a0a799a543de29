/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A position between two records of one CPU, which can move either way. */
#pragma once

#include "api/page-cache.h"

enum tc_direction { TC_BACKWARD = -1, TC_FORWARD = 1 };

/* Set `source` and `cpu` in a zeroed one, which is then at the start. */
struct tc_cpu_cursor {
	const struct tc_source *source;
	uint32_t cpu;
	bool at_end; /* which end it is at, while it has no page */
	size_t chunk_index;
	bool has_whole_chunk; /* and not only the one page */
	struct tc_held_page page;
	int64_t lost; /* before the page's first record */
	struct tc_record *records; /* of the page */
	size_t nr_records, capacity;
	size_t position; /* the records of the page that are before it */
};

void tc_cpu_cursor_free(struct tc_cpu_cursor *cursor);
/* Goes to where a walk in `direction` starts. */
void tc_cpu_cursor_rewind(struct tc_cpu_cursor *cursor, enum tc_direction direction);

/* For tc_cpu_cursor_peek(), when the record is on another page. */
struct tc_error *tc_cpu_cursor_peek_far(struct tc_cpu_cursor *cursor, enum tc_direction direction,
					const struct tc_record **out);

/*
 * The record on one side of the position, or NULL at that end; valid until the next call. To move
 * past it, add `direction` to `position`.
 */
static inline struct tc_error *tc_cpu_cursor_peek(struct tc_cpu_cursor *cursor,
						  enum tc_direction direction,
						  const struct tc_record **out)
{
	size_t index = cursor->position - (direction == TC_BACKWARD);

	if (TC_UNLIKELY(index >= cursor->nr_records))
		return tc_cpu_cursor_peek_far(cursor, direction, out);
	*out = &cursor->records[index];
	return NULL;
}

/* Goes to just before the record at `offset`, in the chunk `index`. `out` is NULL without one. */
struct tc_error *tc_cpu_cursor_find(struct tc_cpu_cursor *cursor, struct tc_page_cache *cache,
				    size_t index, uint64_t offset, const struct tc_record **out);
/* Goes to just before the first record whose corrected time is `ts` or later. */
struct tc_error *tc_cpu_cursor_seek(struct tc_cpu_cursor *cursor, uint64_t ts);

static inline uint64_t tc_cpu_cursor_time(const struct tc_cpu_cursor *cursor, uint64_t raw_ts)
{
	return tc_clock_correct(cursor->source->clock, cursor->cpu, raw_ts);
}
