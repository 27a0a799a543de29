/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The state of a stream. For its own use. */
#pragma once

#include "base/tournament.h"
#include "stream/lane.h"
#include "stream/select.h"

/* What the stream does with one event type of one input. */
struct tc_merge_kind {
	const struct tc_event *event;
	bool wanted;
	bool passed_over; /* it need not be merged */
	struct tc_namer namer;
	struct tc_rules rules;
	struct tc_merge_kind *next;
};

struct tc_merge_input {
	struct tc_merge_kind **kinds; /* by id, and then that of records too short to have one */
	struct tc_tasks tasks;
	struct tc_chunk_needs needs; /* of a sparse stream */
};

/* A lane, with what the merge keeps for it. */
struct tc_runner {
	struct tc_lane lane;
	struct tc_merge_input *input;
	struct tc_merge_kind **kinds; /* the input's */
	uint64_t plain_in; /* the batch that can take its next record the quick way */
	struct tc_history history;
	uint64_t held_in; /* the last batch to take a reference to the lane's chunk */
	const struct tc_chunk *held;
	struct tc_task *task; /* that of `pid`, or NULL */
	int32_t pid;
	uint16_t source;
	bool swap;
	bool plain_format; /* its records and its stream allow that at all */
};

struct tc_stream {
	struct tc_trace *trace;
	struct tc_stream_options options; /* with its own copy of the events */
	struct tc_selector selector;
	bool selective; /* a row may be left out */
	bool naming;
	bool passes_over; /* some kinds */
	uint64_t from, to;
	struct tc_merge_input *inputs;
	struct tc_merge_kind *kinds;
	struct tc_lane_group group;
	struct tc_runner *runners;
	size_t nr_runners;
	struct tc_lane **lanes; /* by the trace's numbers; NULL for those that are not read */
	struct tc_tournament order; /* of the runners */
	uint64_t horizon; /* only records with lower keys may be delivered yet */
	/* For a live stream: the next two horizons, and the time of the last row. */
	uint64_t next_horizon, fed_horizon, now;
	struct tc_pool *own_pool;
	uint64_t nr_batches, total_bytes;
	bool started;
};

/* Once it has its runners: clears the option `sparse`, or else acts on it. */
void tc_stream_plan_sparse(struct tc_stream *s);
/* Puts the runners at their first records, unless that was done. */
struct tc_error *tc_stream_start(struct tc_stream *s);
/* The same, at the records of a position. They are yet to enter the tournament. */
struct tc_error *tc_stream_resume(struct tc_stream *s, struct tc_blob position);
