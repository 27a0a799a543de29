/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The latest pages of a live recording, kept so that a part can be saved. One thread at a time. */
#pragma once

#include "capture/session.h"
#include "record/series.h"

/* Start with the two limits, and the rest zeroed. */
struct tc_recent {
	uint64_t max_age; /* ns since a page was added */
	uint64_t max_bytes;

	struct tc_recent_page *oldest, *newest;
	uint64_t bytes, bytes_added;
	uint64_t latest; /* the raw time of the newest event */
	uint64_t crowded_out; /* that of the newest one that `max_bytes` has dropped, or 0 */
};

/* What to save. */
struct tc_recent_window {
	uint64_t from, to; /* raw times, both included */
	/*
	 * Optional: a record to put before this CPU's first one from `ts` on. It gets the time,
	 * flags and pid of that one.
	 */
	struct {
		struct tc_buf *record;
		size_t buffer;
		uint32_t cpu;
		uint64_t ts;
	} mark;
};

void tc_recent_free(struct tc_recent *recent);
/* Whole pages, as a sink gets them. They are copied, and the oldest go if there is no room. */
struct tc_error *tc_recent_add(struct tc_recent *recent, const struct tc_meta *meta, size_t buffer,
			       uint32_t cpu, const void *pages, size_t size);
/* Drops the pages that were older than `max_age` at `now`, a time of tc_now(). */
void tc_recent_expire(struct tc_recent *recent, uint64_t now);
/* Gives a sink's pages() all that are kept. */
struct tc_error *tc_recent_replay(const struct tc_recent *recent, const struct tc_meta *meta,
				  struct tc_sink *sink);
/*
 * Makes a file of the window, or with NULL of all that is kept, and sets the figures of `saved`.
 * `meta` is from tc_session_meta_now(), and gets a notice if `max_bytes` has cut the window short.
 */
struct tc_error *tc_recent_save(const struct tc_recent *recent, struct tc_meta *meta,
				const struct tc_recent_window *window,
				const struct tc_spool_options *file, struct tc_saved *saved);
