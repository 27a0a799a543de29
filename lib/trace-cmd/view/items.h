/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a timeline draws: tracks, and the items on them. */
#pragma once

#include "spans/spans.h"

enum tc_track_kind {
	/* Of a CPU. */
	TC_TRACK_RUN,
	TC_TRACK_IRQ,
	TC_TRACK_IDLE,
	TC_TRACK_FREQUENCY,
	TC_TRACK_CPU_EVENTS,
	TC_TRACK_LOST,
	/* Of a device, by its major number and 20 bits of its minor. */
	TC_TRACK_BLOCK,
	/* Of an event type, by its index. */
	TC_TRACK_EVENT,
	/* Of a thread. */
	TC_TRACK_STATE,
	TC_TRACK_SYSCALL,
	TC_TRACK_FUNCTION,
	TC_TRACK_MARKER,
	TC_TRACK_SAMPLE,
	TC_TRACK_TASK_EVENTS, /* those that no other track shows */
	/* These have the number 0. */
	TC_TRACK_ACTIVITY,
	TC_TRACK_FIELD,
	TC_NR_TRACK_KINDS,
};

#define TC_MINOR_BITS 20
#define TC_MAX_ITEM_DEPTH 1024U

/* A track is known by a key: its kind and a number. */
static inline uint64_t tc_track_key(enum tc_track_kind kind, uint32_t number)
{
	return (uint64_t)kind << 32 | number;
}

static inline enum tc_track_kind tc_track_kind(uint64_t key)
{
	return key >> 32;
}

static inline bool tc_track_is_counter(uint64_t key)
{
	return tc_track_kind(key) == TC_TRACK_FREQUENCY || tc_track_kind(key) == TC_TRACK_FIELD;
}

static inline bool tc_track_is_of_thread(uint64_t key)
{
	return tc_track_kind(key) >= TC_TRACK_STATE && tc_track_kind(key) <= TC_TRACK_TASK_EVENTS;
}

/* For a struct tc_map. It must not be 0. */
static inline void *tc_number_as_value(uintptr_t number)
{
	return (void *)number; /* NOLINT(performance-no-int-to-ptr) */
}

/* A span, an event or a counter's new value; or several of them that lie close together. */
struct tc_item {
	uint64_t start, end, count;
	union {
		struct {
			uint64_t busy, longest; /* of their lengths */
			const char *name; /* this and `pid` are the longest one's */
		};
		struct {
			double least, most, last;
		};
	};
	int32_t pid;
	uint32_t depth;
};

/* Gathers the items of one track, at a resolution. Zeroed is empty, and merges nothing. */
struct tc_items {
	struct tc_item *items;
	size_t count;
	bool is_counter;
	uint64_t cell; /* items are merged while together they are shorter than this */
	uint64_t from; /* but not those that start before this */
	uint32_t *open; /* for each depth: the number, from 1, of the item that may take in more */
	size_t nr_depths, capacity;
};

/* False when out of memory. */
bool tc_items_add(struct tc_items *list, const struct tc_item *item);
/* Empties it, and keeps its memory. */
void tc_items_clear(struct tc_items *list);
void tc_items_free(struct tc_items *list);
