/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spans/paths.h"

#define BLOCK_NODES 4096

static struct tc_path *node_at(const struct tc_paths *paths, uint32_t number)
{
	return &paths->blocks[(number - 1) / BLOCK_NODES][(number - 1) % BLOCK_NODES];
}

static uint32_t *find_slot(const struct tc_paths *paths, struct tc_path path)
{
	size_t i = tc_path_hash(path.parent, path.name) * UINT64_C(0x9e3779b97f4a7c15) >> 32;

	for (;; i++) {
		uint32_t *slot = &paths->slots[i & (paths->nr_slots - 1)];

		if (!*slot || memcmp(node_at(paths, *slot), &path, sizeof(path)) == 0)
			return slot;
	}
}

static bool grow_index(struct tc_paths *paths)
{
	size_t nr_slots = TC_MAX(paths->nr_slots * 2, 256);
	uint32_t *slots = nr_slots <= UINT32_MAX ? calloc(nr_slots, sizeof(*slots)) : NULL;

	if (!slots)
		return false;
	free(paths->slots);
	paths->slots = slots;
	paths->nr_slots = nr_slots;
	for (uint32_t number = 1; number <= paths->count; number++)
		*find_slot(paths, *node_at(paths, number)) = number;
	return true;
}

struct tc_path *tc_paths_child(struct tc_paths *paths, struct tc_path *parent, const char *name)
{
	uint32_t *slot;

	if (paths->count >= paths->nr_slots / 2 && !grow_index(paths))
		return NULL;
	slot = find_slot(paths, (struct tc_path){ parent, name });
	if (*slot)
		return node_at(paths, *slot);
	if (paths->count == paths->nr_blocks * BLOCK_NODES) {
		TC_AUTO_FREE struct tc_path *block = malloc(BLOCK_NODES * sizeof(*block));

		if (!block || !TC_PUSH(paths->blocks, paths->nr_blocks))
			return NULL;
		paths->blocks[paths->nr_blocks - 1] = TC_TAKE(block);
	}
	*slot = ++paths->count;
	*node_at(paths, *slot) = (struct tc_path){ parent, name };
	return node_at(paths, *slot);
}

void tc_paths_free(struct tc_paths *paths)
{
	for (size_t i = 0; i < paths->nr_blocks; i++)
		free(paths->blocks[i]);
	free(paths->blocks);
	free(paths->slots);
	*paths = (struct tc_paths){ 0 };
}
