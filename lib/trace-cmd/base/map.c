/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/map.h"

#include "base/endian.h"

#define HOT_SPARSENESS 16U
#define HOT_MAX_CAPACITY 8192U

static struct tc_map_entry *find_entry(const struct tc_map *map, uint64_t key)
{
	size_t i = tc_map_home(map, key);

	while (map->entries[i].value && map->entries[i].key != key)
		i = (i + 1) & (map->cap - 1);
	return &map->entries[i];
}

static bool grow(struct tc_map *map)
{
	struct tc_map grown = { .cap = map->cap ? map->cap * 2 : 16, .count = map->count };

	grown.entries = calloc(grown.cap, sizeof(*grown.entries));
	if (!grown.entries)
		return false;
	tc_map_for_each (entry, map)
		*find_entry(&grown, entry->key) = *entry;
	free(map->entries);
	*map = grown;
	return true;
}

bool tc_map_put(struct tc_map *map, uint64_t key, void *value)
{
	struct tc_map_entry *entry;

	if (map->count >= map->cap / 2 && !grow(map))
		return false;
	entry = find_entry(map, key);
	map->count += !entry->value;
	*entry = (struct tc_map_entry){ key, value };
	return true;
}

bool tc_map_put_hot(struct tc_map *map, uint64_t key, void *value)
{
	while (map->count >= map->cap / HOT_SPARSENESS && map->cap < HOT_MAX_CAPACITY) {
		if (!grow(map))
			return false;
	}
	return tc_map_put(map, key, value);
}

void *tc_map_remove(struct tc_map *map, uint64_t key)
{
	void *value = tc_map_get(map, key);
	size_t mask = map->cap - 1, hole;

	if (!value)
		return NULL;
	/* Later entries of the run move back, so that lookups never stop at the hole. */
	hole = find_entry(map, key) - map->entries;
	for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
		if (((i - tc_map_home(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole] = (struct tc_map_entry){ 0 };
	map->count--;
	return value;
}

struct tc_map_entry *tc_map_next(const struct tc_map *map, struct tc_map_entry *after)
{
	for (size_t i = after ? after - map->entries + 1 : 0; i < map->cap; i++) {
		if (map->entries[i].value)
			return &map->entries[i];
	}
	return NULL;
}

void tc_map_free(struct tc_map *map, void (*release)(void *))
{
	if (release) {
		tc_map_for_each (entry, map)
			release(entry->value);
	}
	free(map->entries);
	*map = (struct tc_map){ 0 };
}

/* From 1 to 8 bytes as a little-endian number, by loads that overlap instead of a call. */
static inline uint64_t load_short(const uint8_t *p, size_t n)
{
	if (n < 4)
		return p[0] | p[n / 2] << 8 * (n / 2) | p[n - 1] << 8 * (n - 1);
	return tc_load32(p, TC_HOST_BIG_ENDIAN) | (uint64_t)tc_load32(p + n - 4, TC_HOST_BIG_ENDIAN)
							  << 8 * (n - 4);
}

uint64_t tc_hash_bytes(const void *data, size_t size)
{
	const uint8_t *p = data;
	uint64_t hash = size;

	while (size) {
		size_t n = TC_MIN(size, sizeof(hash));
		uint64_t word = load_short(p, n);

		hash = (hash ^ word) * UINT64_C(0xff51afd7ed558ccd);
		hash ^= hash >> 29;
		p += n;
		size -= n;
	}
	return hash;
}

struct interned {
	struct interned *next; /* with the same hash */
	size_t size;
	char data[];
};

const char *tc_intern(struct tc_intern *set, const void *data, size_t size)
{
	uint64_t hash = tc_hash_bytes(data, size);
	struct interned *first = tc_map_get(&set->chains, hash), *item;

	for (item = first; item; item = item->next) {
		if (item->size == size && memcmp(item->data, data, size) == 0)
			return item->data;
	}
	item = malloc(sizeof(*item) + size + 1);
	if (!item || !tc_map_put(&set->chains, hash, item)) {
		free(item);
		return NULL;
	}
	item->next = first;
	item->size = size;
	memcpy(item->data, data, size);
	item->data[size] = '\0';
	return item->data;
}

static void free_chain(void *first)
{
	for (struct interned *item = first, *next; item; item = next) {
		next = item->next;
		free(item);
	}
}

void tc_intern_free(struct tc_intern *set)
{
	tc_map_free(&set->chains, free_chain);
}
