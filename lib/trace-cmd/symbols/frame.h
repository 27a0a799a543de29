/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A frame of a stack, and its name. */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "schema/schema.h"
#include "symbols/user.h"

struct tc_frame {
	uint64_t address;
	bool user;
	/* The rest is for a user frame. */
	bool is_return; /* it is the address after a call */
	uint8_t level; /* below tc_frame_levels(): 0 is the innermost inlined function */
	int32_t process; /* as its record says, or 0 */
};

#define TC_SYMBOL_CACHE_BITS 14

/* One thread's, for one schema. Zeroed is empty, since nothing has the address 0. */
struct tc_symbol_cache {
	struct tc_cached_symbol {
		uint64_t address;
		struct tc_symbol symbol; /* without a name if there is none */
	} entries[1 << TC_SYMBOL_CACHE_BITS];
};

/* tc_schema_symbol() through a cache. NULL if none; valid until the next call. */
static inline const struct tc_symbol *tc_symbol_cache_find(struct tc_symbol_cache *cache,
							   struct tc_schema *schema,
							   uint64_t address)
{
	struct tc_cached_symbol *cached = &cache->entries[address * UINT64_C(0x9e3779b97f4a7c15) >>
							  (64 - TC_SYMBOL_CACHE_BITS)];

	if (TC_UNLIKELY(cached->address != address)) {
		cached->address = address;
		if (!tc_schema_symbol(schema, address, &cached->symbol))
			cached->symbol.name = NULL;
	}
	return cached->symbol.name ? &cached->symbol : NULL;
}

/* Where an address was seen. What a user address means depends on the task and the moment. */
struct tc_frame_scope {
	struct tc_schema *schema; /* of the trace's source */
	int32_t pid;
	uint64_t ts; /* uncorrected */
	struct tc_symbol_cache *cache; /* or NULL */
};

/* The function that a frame is in, if the trace knows. Every reader's names come from here. */
bool tc_frame_symbol(const struct tc_frame_scope *scope, struct tc_frame frame,
		     struct tc_symbol *out);
/* All that is known of a user frame: its binary, build id, offset, function and lines. */
bool tc_frame_place(const struct tc_frame_scope *scope, struct tc_frame frame,
		    struct tc_user_place *out);
/* How many functions it stands for: 1, and more only for inlined ones under the context's `lines`.
 */
unsigned int tc_frame_levels(const struct tc_frame_scope *scope, struct tc_frame frame);
/*
 * Appends that function's name, not escaped: "parse", or with lines "parse (main.c:42)". Without
 * one it is "libfoo.so+0x1234", or else "0x" and the address.
 */
void tc_frame_put_name(const struct tc_frame_scope *scope, struct tc_frame frame,
		       struct tc_buf *out);
/*
 * The same text, kept in `names`. `known` is the caller's cache, one for each kernel, and owns no
 * values. NULL when out of memory.
 */
const char *tc_frame_intern(const struct tc_frame_scope *scope, struct tc_frame frame,
			    struct tc_intern *names, struct tc_map *known);
