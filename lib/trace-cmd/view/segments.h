/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The inside of the index. A leaf is a run of rows, with the items that those end, merged to a
 * fixed number of cells, and with a checkpoint from which they can be made again exactly. A few
 * neighbours have a parent, with the same number of cells for all of their time. So only a few
 * segments of each level are too coarse for a picture, however unevenly the events lie.
 *
 * Items that start before their segment are never merged. Those that cover a range and end long
 * after it are thus found in the few largest segments that follow.
 *
 * A segment's bytes are a block of items for each track, and then the list of those blocks.
 */
#pragma once

#include <pthread.h>

#include "base/io.h"
#include "view/lod.h"

#define TC_FAN_OUT 4

/* Bytes of the index's file. */
struct tc_extent {
	uint64_t offset, size, crc;
};

struct tc_segment {
	uint64_t first, last; /* the times of its rows */
	uint64_t earliest, latest; /* of its items */
	uint64_t offset; /* of its first block */
	struct tc_extent list;
	uint64_t level;
	uint64_t children[TC_FAN_OUT];
	/* Of a leaf. Its checkpoint may be an earlier one's, if they are large. */
	struct tc_extent checkpoint;
	uint64_t checkpoint_row, first_row, nr_rows; /* UINT64_MAX rows for the last */
};

/* In the order of the tracks' numbers. */
struct tc_block {
	uint64_t track, size;
	uint64_t earliest; /* of its items' starts */
	uint64_t coarseness; /* more than the length of any merged item; 0 if there is none */
	uint64_t offset;
};

struct tc_lod {
	struct tc_trace *trace;
	const struct tc_event *event;
	const struct tc_field *field;
	int fd;
	char *path; /* in the cache, if it was found there */
	struct tc_outfile *file; /* in the cache, while it is built */
	uint64_t name, size;

	/* The builder holds it to change what follows, and a question holds it to read. */
	pthread_rwlock_t lock;
	struct tc_lod_status status;
	struct tc_segment *segments;
	size_t nr_segments;
	uint64_t *roots; /* in the order of time */
	size_t nr_roots;
	struct tc_track *tracks;
	size_t nr_tracks;
	struct tc_map track_numbers; /* by key, from 1 */
	const char **names;
	size_t nr_names;
	struct tc_intern texts;
	struct tc_map name_numbers; /* by the address of one of `texts`, from 1 */
};

/* Reads a segment's blocks. Zeroed is closed. */
struct tc_segment_reader {
	const struct tc_lod *lod;
	struct tc_block *blocks;
	size_t nr_blocks;
	size_t read_ahead; /* bytes */
	struct tc_buf window;
	uint64_t window_offset, end;
};

struct tc_error *tc_segment_open(const struct tc_lod *lod, const struct tc_segment *segment,
				 struct tc_segment_reader *out);
void tc_segment_close(struct tc_segment_reader *reader);
#define TC_AUTO_SEGMENT __attribute__((cleanup(tc_segment_close))) struct tc_segment_reader
/* NULL if it has none for this track. */
const struct tc_block *tc_segment_block(const struct tc_segment_reader *reader, uint64_t track);
/* `add` returns false when out of memory. */
struct tc_error *tc_segment_read(struct tc_segment_reader *reader, const struct tc_block *block,
				 bool (*add)(void *context, const struct tc_item *item),
				 void *context);

/* Appends one segment to the file. Zeroed but for `lod` and the segment's times, it is empty. */
struct tc_segment_writer {
	struct tc_lod *lod;
	struct tc_segment segment;
	struct tc_items items; /* of the next block */
	struct tc_buf bytes, list;
};

/* Readies `items` for a track. Their names must be among the index's. */
void tc_segment_begin_block(struct tc_segment_writer *writer, uint64_t track);
struct tc_error *tc_segment_end_block(struct tc_segment_writer *writer, uint64_t track);
struct tc_error *tc_segment_finish(struct tc_segment_writer *writer);
void tc_segment_writer_free(struct tc_segment_writer *writer);

/* Appends `bytes` to the file, and empties it. `out` may be NULL. */
struct tc_error *tc_lod_append(struct tc_lod *lod, struct tc_buf *bytes, struct tc_extent *out);
struct tc_error *tc_lod_fetch(const struct tc_lod *lod, struct tc_extent extent,
			      struct tc_buf *out);

/* lod.c: these are for whoever holds the lock to write. */

/* The index's own copy of a name. NULL when out of memory. */
const char *tc_lod_name(struct tc_lod *lod, const char *text, size_t size);
struct tc_track *tc_lod_add_track(struct tc_lod *lod, uint64_t key);
/* Into an empty index. False if they make no sense. */
bool tc_lod_load_tables(struct tc_lod *lod, struct tc_blob bytes);
/* Leaves a whole index in the cache, if it may. */
void tc_lod_keep(struct tc_lod *lod);

/* From 1, or 0 if there is no such track. */
static inline uint64_t tc_lod_track_number(const struct tc_lod *lod, uint64_t key)
{
	return (uintptr_t)tc_map_get(&lod->track_numbers, key);
}

static inline void tc_lod_unlock(struct tc_lod **lod)
{
	pthread_rwlock_unlock(&(*lod)->lock);
}

/* Holds the lock, by rdlock or wrlock, to the end of the scope. */
#define TC_LOD_HOLD(lod, how)                                                                      \
	__attribute__((cleanup(tc_lod_unlock), unused)) struct tc_lod *held_ =                     \
		(pthread_rwlock_##how(&(lod)->lock), (lod))
