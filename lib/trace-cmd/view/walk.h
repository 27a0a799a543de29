/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Reads a trace of one file, and turns its rows and spans into items. A walk that goes on from a
 * saved state gives the items that the first one gave. One thread at a time.
 */
#pragma once

#include "view/items.h"

/* An item, with what it came from: a span, or else a row. Valid for one call of the sink. */
struct tc_sighting {
	uint64_t key;
	struct tc_item item; /* its name lives as long as the walk */
	const struct tc_span *span;
	const struct tc_row *row;
};

struct tc_walk_options {
	struct tc_trace *trace;
	/* If set, the only track is TC_TRACK_FIELD, with this field's values. */
	const struct tc_event *event;
	const struct tc_field *field;
	bool threads; /* it may start some to read ahead */
	uint32_t kinds; /* a bit for each kind of track that the sink wants */
	bool (*sink)(void *context, const struct tc_sighting *seen); /* false when out of memory */
	void *context;
};

/* Zeroed, it is that of no rows. */
struct tc_stride {
	uint64_t nr_rows, first, last; /* the times of those that are on the timeline's clock */
	bool timed, ended;
};

struct tc_walk;

struct tc_error *tc_walk_new(const struct tc_walk_options *options, struct tc_walk **out);
void tc_walk_free(struct tc_walk *walk);
TC_DEFINE_AUTO(tc_walk, tc_walk_free)

/*
 * Reads `count` rows or, with `whole_batches`, on to where the state can be saved. At the trace's
 * end it also gives what was still open.
 */
struct tc_error *tc_walk_on(struct tc_walk *walk, uint64_t count, bool whole_batches,
			    struct tc_stride *out);
struct tc_error *tc_walk_save(struct tc_walk *walk, struct tc_buf *out);
/* It comes before any reading. An empty state is the trace's start. */
struct tc_error *tc_walk_restore(struct tc_walk *walk, struct tc_blob state);
double tc_walk_progress(const struct tc_walk *walk);
/* The limit of the span engine that the trace went past, or NULL. */
const char *tc_walk_limit(const struct tc_walk *walk);
