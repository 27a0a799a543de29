/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Hash tables. Zeroed is empty. Not thread-safe, except for lookups alone. */
#pragma once

#include "base/util.h"

struct tc_map_entry {
	uint64_t key;
	void *value; /* NULL in a free entry */
};

/* From any 64-bit key to a pointer that is not NULL. The caller owns the values. */
struct tc_map {
	struct tc_map_entry *entries;
	size_t cap, count;
};

static inline size_t tc_map_home(const struct tc_map *map, uint64_t key)
{
	key *= UINT64_C(0x9e3779b97f4a7c15);
	return (key ^ key >> 32) & (map->cap - 1);
}

static inline void *tc_map_get(const struct tc_map *map, uint64_t key)
{
	if (!map->cap)
		return NULL;
	for (size_t i = tc_map_home(map, key);; i = (i + 1) & (map->cap - 1)) {
		if (map->entries[i].key == key || !map->entries[i].value)
			return map->entries[i].value;
	}
}

/* Adds or replaces. Returns false when out of memory. */
bool tc_map_put(struct tc_map *map, uint64_t key, void *value);
/*
 * The same for a table that is asked for every event. While it is small it is kept nearly empty,
 * since the processor cannot foresee which keys lie beside their place.
 */
bool tc_map_put_hot(struct tc_map *map, uint64_t key, void *value);
/* Returns the value that the key had, or NULL. */
void *tc_map_remove(struct tc_map *map, uint64_t key);
/* Calls `release`, unless it is NULL, on each value, and empties the map. */
void tc_map_free(struct tc_map *map, void (*release)(void *));
/* The first used entry after `after` (NULL: from the start), in no useful order. */
struct tc_map_entry *tc_map_next(const struct tc_map *map, struct tc_map_entry *after);

#define tc_map_for_each(entry, map)                                                                \
	for (struct tc_map_entry * (entry) = tc_map_next(map, NULL); (entry);                      \
	     (entry) = tc_map_next(map, entry))

uint64_t tc_hash_bytes(const void *data, size_t size);

/* Keeps one copy of each distinct run of bytes, so that equal texts have equal pointers. */
struct tc_intern {
	struct tc_map chains;
};

/* Returns the NUL-terminated copy, valid until tc_intern_free(), or NULL when out of memory. */
const char *tc_intern(struct tc_intern *set, const void *data, size_t size);
void tc_intern_free(struct tc_intern *set);
