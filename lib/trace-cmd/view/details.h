/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What there is to say about single items. It is found by reading their part of the trace again. */
#pragma once

#include "view/lod.h"

/* Its texts are not escaped. It is valid for one call of the function that is given it. */
struct tc_detail {
	uint64_t key;
	struct tc_item item;
	const char *kind, *comm;
	uint32_t cpu;
	struct tc_strings fields; /* a name, its text, the next name... */
	struct tc_strings stack; /* the innermost frame first */
	struct tc_waker waker; /* without a `comm` if there is none */
	uint64_t woken_at;
};

typedef void tc_detail_taker(void *context, const struct tc_detail *detail);

/* Of the item at this depth that has `time`, or else the nearest within `slack`; if there is one.
 */
struct tc_error *tc_detail_at(struct tc_lod *lod, uint64_t key, uint32_t depth, uint64_t time,
			      uint64_t slack, tc_detail_taker *take, void *context);
/* Of each span and sample that touches `range`, up to `limit` of them. */
struct tc_error *tc_details_in(struct tc_lod *lod, struct tc_time_range range, size_t limit,
			       tc_detail_taker *take, void *context);
