/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A set of event ids, in which those that differ by a multiple of 256 count as one. */
#pragma once

#include "ring/layout.h"

#define TC_ID_SET_WORDS 4U

/* Zeroed is empty. Of a chunk, that means that it may hold anything. */
struct tc_id_set {
	uint64_t words[TC_ID_SET_WORDS];
};

static inline void tc_id_set_add(struct tc_id_set *set, uint32_t id)
{
	set->words[id / 64 % TC_ID_SET_WORDS] |= UINT64_C(1) << id % 64;
}

static inline bool tc_id_sets_meet(const struct tc_id_set *a, const struct tc_id_set *b)
{
	uint64_t common = 0;

	for (size_t i = 0; i < TC_ID_SET_WORDS; i++)
		common |= a->words[i] & b->words[i];
	return common;
}

/* The ids in whole pages. Empty if they mark a loss or are damaged, which no reader may miss. */
struct tc_id_set tc_id_set_of_pages(const struct tc_layout *layout, const void *pages, size_t size);
