/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The records of one CPU of one source, in order. For the stream's own use. */
#pragma once

#include "stream/clock.h"
#include "stream/stream.h"

/* What the lanes of a stream share. */
struct tc_lane_group {
	const struct tc_context *ctx;
	struct tc_pool *pool; /* NULL unless chunks are loaded ahead */
	size_t window; /* the most that a lane may hold of a chunk */
	uint64_t bytes_read;
	struct tc_error *err; /* the first failure, after which lanes just end */
};

/* A chunk that has none of these need not be read. */
struct tc_chunk_needs {
	struct tc_id_set events;
	struct tc_id_set stacks; /* among them: one may belong to an event of the chunk before */
};

struct tc_lane {
	struct tc_record record; /* the next one */
	uint64_t ts; /* its corrected time */
	struct tc_page page;
	uint64_t clock_offset;
	bool clock_only_adds;
	/* What was met since the owner last cleared them: */
	bool after_damage;
	int64_t lost;
	bool new_gap; /* either of them; cleared on its own */

	struct tc_chunk *chunk; /* holds `record` */
	size_t page_start; /* in `chunk` */
	size_t chunk_index, chunk_start; /* where `chunk` is from */
	/* What to load next: a chunk, and the place in it if it is taken a window at a time. */
	size_t next_chunk, next_start, nr_chunks;
	const struct tc_chunk_needs *needs; /* NULL for every chunk */
	struct tc_buf fed; /* live pages, which are its next chunk */
	bool closed;
	const struct tc_source *source;
	uint32_t cpu;
	struct tc_lane_group *group;

	struct tc_job job; /* loads `next_chunk` into the next two */
	struct tc_chunk *ahead;
	struct tc_error *ahead_err;
	bool job_submitted;
};

/* A lane must not move once it is set up. */
void tc_lane_init(struct tc_lane *lane, struct tc_lane_group *group, const struct tc_source *source,
		  uint32_t cpu);
/* Lets go of its memory; it has no more records afterwards. */
void tc_lane_close(struct tc_lane *lane);
/* Before the first record: skips the chunks that end before the corrected time `from`. */
struct tc_error *tc_lane_seek(struct tc_lane *lane, uint64_t from);
/* Or goes to the record at these offsets, in a chunk and in a page. False if there is none. */
bool tc_lane_resume(struct tc_lane *lane, uint64_t chunk, uint32_t page, uint32_t record);
/* Chooses the next chunk and, if there is a pool, starts to load it. */
void tc_lane_load_ahead(struct tc_lane *lane);
bool tc_lane_turn_page(struct tc_lane *lane);

/* Moves to the next record. False at the end. */
static inline bool tc_lane_advance(struct tc_lane *lane)
{
	if (TC_UNLIKELY(!tc_page_next_inline(&lane->page, &lane->record)) &&
	    !tc_lane_turn_page(lane))
		return false;
	if (TC_LIKELY(lane->clock_only_adds))
		lane->ts = lane->record.ts + lane->clock_offset;
	else
		lane->ts = tc_clock_correct(lane->source->clock, lane->cpu, lane->record.ts);
	return true;
}
