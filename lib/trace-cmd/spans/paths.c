/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spans/paths.h"

struct tc_path *tc_paths_child(struct tc_paths *paths, struct tc_path *parent, const char *name)
{
	uint64_t key = (uintptr_t)parent * UINT64_C(0xff51afd7ed558ccd) + (uintptr_t)name;
	struct tc_path *node;

	/* Nodes are never removed, so one whose key is taken can use the next. */
	for (; (node = tc_map_get(&paths->nodes, key)); key++) {
		if (node->parent == parent && node->name == name)
			return node;
	}
	node = malloc(sizeof(*node));
	if (!node || !tc_map_put(&paths->nodes, key, node)) {
		free(node);
		return NULL;
	}
	*node = (struct tc_path){ .parent = parent, .name = name };
	return node;
}

void tc_paths_free(struct tc_paths *paths)
{
	tc_map_free(&paths->nodes, free);
}
