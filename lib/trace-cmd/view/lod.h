/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The level-of-detail index of a trace of one file. It answers for any time range, at any
 * resolution, in a time that depends on the answer's size and not on the trace's. One thread
 * builds it, and meanwhile any may ask about the part that is done.
 */
#pragma once

#include "view/walk.h"

#define TC_LOD_MAX_THREAD_TRACKS 200000U

struct tc_track {
	uint64_t key;
	const char *comm; /* of a thread: its last name, or NULL. It lives as long as the index. */
	int32_t tgid; /* of a thread: its own pid until the index is whole */
	uint32_t depth;
};

struct tc_lod_status {
	double progress;
	uint64_t reached; /* the time up to which it answers; UINT64_MAX once it is whole */
	size_t nr_tracks;
	const char *limit; /* one that the trace went past, or NULL */
};

struct tc_lod;

/* Of every track or, with a field, of that alone. It is whole at once if the cache has it. */
struct tc_error *tc_lod_new(struct tc_trace *trace, const struct tc_event *event,
			    const struct tc_field *field, struct tc_lod **out);
void tc_lod_free(struct tc_lod *lod);
TC_DEFINE_AUTO(tc_lod, tc_lod_free)

/* Reads the whole trace, unless the index is whole. The trace's context can cancel it. */
struct tc_error *tc_lod_build(struct tc_lod *lod);
struct tc_lod_status tc_lod_status(struct tc_lod *lod);
/* A copy, which the caller frees. */
struct tc_error *tc_lod_tracks(struct tc_lod *lod, struct tc_track **out, size_t *count);

/* Set the first four members, and zero the rest. Free it even after a failure. */
struct tc_tiles {
	struct tc_time_range range;
	uint64_t pixel; /* the length below which items are merged; 0 for none */
	const uint64_t *keys; /* no two are equal */
	size_t nr_keys;

	/* For each key, the items that touch the range; a counter has the one before it first. */
	struct tc_items *lists;
	uint64_t reached; /* as in the status */
	struct tc_walk *walk; /* which holds some of the names */
};

struct tc_error *tc_lod_tiles(struct tc_lod *lod, struct tc_tiles *tiles);
void tc_tiles_free(struct tc_tiles *tiles);
#define TC_AUTO_TILES __attribute__((cleanup(tc_tiles_free))) struct tc_tiles

#define TC_ANY_TRACK UINT64_MAX

/*
 * Reads again the parts of the trace in which a track's items that touch `range` end. The sink sees
 * all their items, of every track. It may set `enough`, to end the reading soon.
 */
struct tc_error *tc_lod_revisit(struct tc_lod *lod, uint64_t key, struct tc_time_range range,
				bool (*sink)(void *context, const struct tc_sighting *seen),
				void *context, const bool *enough);
