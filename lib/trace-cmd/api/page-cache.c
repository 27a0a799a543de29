/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "api/page-cache.h"

#include <fcntl.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/io.h"
#include "base/map.h"

#define MEMORY_LIMIT (24U << 20)
#define SPILL_LIMIT (UINT64_C(1) << 30)
#define SPILL_NAME "a temporary file"

/* A chunk that has been asked for. */
struct entry {
	TAILQ_ENTRY(entry) link; /* while it is in memory */
	struct tc_chunk *chunk; /* or NULL */
	uint64_t offset;
	size_t size;
	bool spilled;
	uint64_t spill_offset;
};

struct tc_page_cache {
	const struct tc_source *source;
	struct tc_map entries;
	TAILQ_HEAD(, entry) in_memory; /* the least recently used first */
	size_t memory_used;
	bool thrashing; /* a chunk was wanted again after it had left memory */
	int spill_fd;
	uint64_t spill_used, spill_room;
};

struct tc_page_cache *tc_page_cache_new(const struct tc_source *source)
{
	struct tc_page_cache *cache = calloc(1, sizeof(*cache));

	if (cache) {
		cache->source = source;
		cache->spill_fd = -1;
		TAILQ_INIT(&cache->in_memory);
	}
	return cache;
}

static void free_entry(void *entry)
{
	tc_chunk_put(((struct entry *)entry)->chunk);
	free(entry);
}

void tc_page_cache_free(struct tc_page_cache *cache)
{
	if (!cache)
		return;
	tc_map_free(&cache->entries, free_entry);
	tc_auto_close(&cache->spill_fd);
	free(cache);
}

/* It takes a quarter of the free space at most. */
static void open_spill(struct tc_page_cache *cache)
{
	struct statvfs disk;
	struct rlimit limit;

	tc_error_free(tc_scratch_open(NULL, &cache->spill_fd));
	if (cache->spill_fd < 0 || fstatvfs(cache->spill_fd, &disk) < 0 ||
	    getrlimit(RLIMIT_FSIZE, &limit) < 0)
		return;
	cache->spill_room = TC_MIN(SPILL_LIMIT, (uint64_t)disk.f_bavail * disk.f_frsize / 4);
	cache->spill_room = TC_MIN(cache->spill_room, limit.rlim_cur);
}

/* A failure only costs time: the chunk will be decompressed again. */
static void spill(struct tc_page_cache *cache, struct entry *entry)
{
	const struct tc_chunk *chunk = entry->chunk;
	TC_AUTO(tc_error) *err = NULL;

	if (!chunk || !chunk->data || cache->spill_used + chunk->size > cache->spill_room)
		return;
	err = tc_pwrite_all(cache->spill_fd, chunk->data, chunk->size, cache->spill_used,
			    SPILL_NAME);
	if (err) {
		cache->spill_room = 0;
		return;
	}
	entry->spilled = true;
	entry->spill_offset = cache->spill_used;
	cache->spill_used += chunk->size;
}

static void make_room(struct tc_page_cache *cache, size_t size)
{
	struct entry *oldest;

	while (cache->memory_used + size > MEMORY_LIMIT &&
	       (oldest = TAILQ_FIRST(&cache->in_memory))) {
		TAILQ_REMOVE(&cache->in_memory, oldest, link);
		cache->memory_used -= oldest->size;
		spill(cache, oldest);
		tc_chunk_put(TC_TAKE(oldest->chunk));
	}
}

/* NULL when out of memory. */
static struct entry *find_entry(struct tc_page_cache *cache, uint32_t cpu, size_t index)
{
	uint64_t key = (uint64_t)index * TC_MAX_CPUS + cpu;
	struct entry *entry = tc_map_get(&cache->entries, key);
	TC_AUTO_FREE struct entry *added = entry ? NULL : calloc(1, sizeof(*added));

	return added && tc_map_put(&cache->entries, key, added) ? TC_TAKE(added) : entry;
}

/* Afterwards the entry is in memory, or spilled. */
static struct tc_error *use_entry(struct tc_page_cache *cache, uint32_t cpu, size_t index,
				  struct entry *entry)
{
	const struct tc_source *source = cache->source;
	bool seen = entry->size;

	if (entry->chunk) {
		TAILQ_REMOVE(&cache->in_memory, entry, link);
	} else if (entry->spilled) {
		return NULL;
	} else {
		TC_TRY(tc_file_load_chunk(source->file, source->buffer_index, cpu, index,
					  &entry->chunk));
		entry->offset = entry->chunk->offset;
		entry->size = entry->chunk->size;
		if (seen && !cache->thrashing) {
			cache->thrashing = true;
			open_spill(cache);
		}
		make_room(cache, entry->chunk->size);
		cache->memory_used += entry->chunk->size;
	}
	TAILQ_INSERT_TAIL(&cache->in_memory, entry, link);
	return NULL;
}

struct tc_error *tc_page_cache_get(struct tc_page_cache *cache, uint32_t cpu, size_t index,
				   uint64_t offset, struct tc_held_page *page)
{
	const struct tc_source *source = cache->source;
	uint32_t page_size = source->layout.page_size;
	struct entry *entry;
	uint64_t start;

	tc_chunk_put(TC_TAKE(page->chunk));
	page->data = NULL;
	TC_TRY(tc_file_load_page(source->file, source->buffer_index, cpu, offset, &page->chunk));
	if (page->chunk) {
		page->data = page->chunk->data;
		page->offset = page->chunk->offset;
		return NULL;
	}

	TC_TRY_ALLOC(entry = find_entry(cache, cpu, index));
	TC_TRY(use_entry(cache, cpu, index, entry));
	start = (offset - entry->offset) / page_size * page_size;
	page->offset = entry->offset + start;
	if (entry->chunk) {
		page->chunk = entry->chunk;
		tc_chunk_get(page->chunk);
		page->data = start < page->chunk->size ? page->chunk->data + start : NULL;
		return NULL;
	}
	if (!page->copy)
		TC_TRY_ALLOC(page->copy = malloc(page_size));
	TC_TRY(tc_pread_all(cache->spill_fd, page->copy, page_size, entry->spill_offset + start,
			    SPILL_NAME));
	page->data = page->copy;
	return NULL;
}
