/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A recording that is not saved: its events become rows, in time order, as they happen. */
#pragma once

#include "capture/page-queue.h"
#include "cli/recording.h"

struct live_row;

/* The rows of one pull from the kernel, and the pages that they point into. */
struct live_round {
	struct tc_buf *pages; /* one for each lane of the queue */
	struct live_row *rows;
	size_t nr_rows, nr_delivered;
	uint64_t newest; /* of any row so far */
};

/* Embed it in the command's own state, zeroed, and set the callbacks. */
struct live {
	/* Before tracing starts, with a trace that has the formats and no records. */
	struct tc_error *(*begin)(struct live *live, struct tc_trace *trace);
	/* `next` is the next row of its buffer that has been read, or NULL. */
	struct tc_error *(*row)(struct live *live, struct tc_row *row, struct tc_row *next);
	/* Optional: after each round of rows. It may set `stop`. */
	struct tc_error *(*pause)(struct live *live, bool *stop);
	/* After the last row, with the kernel restored. */
	struct tc_error *(*end)(struct live *live);

	struct tc_consumer mode;
	struct record_args *args;
	struct tc_session *session;
	struct tc_trace *trace;
	struct tc_page_queue *queue;
	struct live_round held; /* rows that an earlier one, on another CPU, may yet precede */
	int64_t *lost; /* for each lane, since its last row */
};

struct tc_error *live_run(struct live *live, struct record_args *args, char **argv);
/* Call it after freeing whatever uses the trace. */
void live_free(struct live *live);
