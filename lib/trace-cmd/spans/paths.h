/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A tree of call paths, in which equal paths are one node. Zeroed is empty. Not thread-safe. */
#pragma once

#include "base/map.h"

struct tc_path {
	struct tc_path *parent; /* the caller; NULL for an outermost frame */
	const char *name; /* borrowed, and compared as a pointer: intern it */
	uint64_t weight; /* for the tree's owner; 0 to begin with */
};

struct tc_paths {
	struct tc_map nodes; /* the values are the nodes */
};

/* Finds or adds a node, which lives as long as the tree. NULL when out of memory. */
struct tc_path *tc_paths_child(struct tc_paths *paths, struct tc_path *parent, const char *name);
void tc_paths_free(struct tc_paths *paths);
