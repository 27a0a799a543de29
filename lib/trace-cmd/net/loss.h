/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Accounts for pages that the network dropped, in the ring buffer's own marks for lost events. */
#pragma once

#include "base/buf.h"
#include "ring/layout.h"

/* What a run of one CPU's pages stands for. */
struct tc_event_count {
	uint64_t events; /* its records, and those that it marks as lost */
	uint32_t gaps; /* its marks without a count */
};

void tc_event_count_add(struct tc_event_count *tally, const struct tc_layout *layout,
			const void *pages, size_t size);
/*
 * Appends `page` with `lost` more events (or TC_LOST_UNKNOWN) marked as lost before it. A page
 * that has no room for the count becomes two.
 */
struct tc_error *tc_page_append_with_loss(struct tc_buf *out, const struct tc_layout *layout,
					  const void *page, int64_t lost);
