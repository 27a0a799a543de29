/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Pages of one buffer in any order, in bounded memory. The chunks that were decompressed last stay
 * in memory, and once that proves too little, those that leave it go to a temporary file.
 */
#pragma once

#include "stream/trace.h"

struct tc_page_cache;

/* One page, inside `chunk` or else in `copy`. Whoever holds it frees both. */
struct tc_held_page {
	struct tc_chunk *chunk;
	uint8_t *copy;
	const uint8_t *data; /* NULL if there is no page */
	uint64_t offset; /* as in struct tc_chunk */
};

/* NULL when out of memory. */
struct tc_page_cache *tc_page_cache_new(const struct tc_source *source);
void tc_page_cache_free(struct tc_page_cache *cache);
/* Replaces `page` by the one that holds `offset`, which tc_file_find_chunk() has placed. */
struct tc_error *tc_page_cache_get(struct tc_page_cache *cache, uint32_t cpu, size_t index,
				   uint64_t offset, struct tc_held_page *page);
