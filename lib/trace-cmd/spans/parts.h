/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A pass over a whole trace, read side by side in parts that each begin at a checkpoint. The spans
 * of the parts, one after the other, are those of a single engine.
 */
#pragma once

#include "spans/ahead.h"
#include "spans/spans.h"

#define TC_MAX_SPAN_PARTS 64U

/* It must not move: a part's engine has it as `parts`, and `background.trace` as its trace. */
struct tc_span_parts {
	struct tc_background background;
	const struct tc_directory *directory;
	size_t count;
	size_t slices[TC_MAX_SPAN_PARTS + 1]; /* the first of each part, and then their count */
	_Atomic uint64_t rows_read;
};

/* For an unread engine. False if it has one thread, a time range or no checkpoints. */
bool tc_spans_split(struct tc_spans *whole, struct tc_span_parts *out);
/*
 * Calls `read` for each part, on a thread of its own. If the trace or a checkpoint proves damaged,
 * `sound` is false: the parts are then to be dropped, and the whole engine read instead.
 */
struct tc_error *tc_span_parts_read(struct tc_span_parts *parts,
				    struct tc_error *(*read)(void *user, size_t part), void *user,
				    bool *sound);
/*
 * For each part in turn: the whole engine takes over its counts, texts and paths. A part does not
 * tell of the end of a task that earlier parts knew, so `out` has those, until `part` is freed.
 */
struct tc_error *tc_spans_join(struct tc_spans *whole, struct tc_spans *part,
			       struct tc_span_batch *out);
