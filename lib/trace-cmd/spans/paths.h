/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A tree of call paths, in which equal paths are one node. Samples make millions, so a node costs
 * only its two pointers and a few bytes of index. Zeroed is empty. Not thread-safe.
 */
#pragma once

#include "base/map.h"

struct tc_path {
	struct tc_path *parent; /* the caller; NULL for an outermost frame */
	const char *name; /* borrowed, and compared as a pointer: intern it */
};

struct tc_paths {
	struct tc_path **blocks;
	uint32_t *slots; /* a hash table of the nodes' numbers, which count from 1 */
	size_t count, nr_blocks, nr_slots;
};

static inline uint64_t tc_path_hash(const struct tc_path *parent, const char *name)
{
	return (uintptr_t)parent * UINT64_C(0xff51afd7ed558ccd) + (uintptr_t)name;
}

/* Finds or adds a node, which lives as long as the tree. NULL when out of memory. */
struct tc_path *tc_paths_child(struct tc_paths *paths, struct tc_path *parent, const char *name);
void tc_paths_free(struct tc_paths *paths);
