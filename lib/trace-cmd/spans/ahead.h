/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading a trace on other threads than the one that asked, which alone may hear of its progress.
 */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>

#include "stream/stream.h"

/* It must not move once it is set up. */
struct tc_background {
	struct tc_trace trace; /* for streams on any thread: the asker's, with `ctx` */
	struct tc_context ctx;
	const struct tc_context *asker_ctx;
	pthread_t asker;
	bool detached; /* the asker does not read, so it may be any thread */
	atomic_bool stopped; /* once it is set, the streams end with TC_ECANCELLED */
};

void tc_background_init(struct tc_background *background, const struct tc_trace *trace);
/* Takes one from `done`, if that comes within a few milliseconds. */
bool tc_background_poll(sem_t *done);
/* For the asker: takes one from `done`, unless the work is cancelled first. */
struct tc_error *tc_background_wait(const struct tc_background *background, sem_t *done);

/* A stream that, once it proves long, may merge its next batches on a thread of its own. */
struct tc_ahead;

/* Where the stream stood after the last batch that was handed out. */
struct tc_ahead_place {
	double progress;
	bool at_end;
};

enum tc_ahead_mode {
	TC_AHEAD_NEVER, /* the caller may stop early, and must not hear of damage beyond there */
	TC_AHEAD_ROWS,
	TC_AHEAD_POSITIONS, /* tc_ahead_tell() will be called too */
};

struct tc_error *tc_ahead_new(struct tc_trace *trace, const struct tc_stream_options *options,
			      enum tc_ahead_mode mode, struct tc_ahead **out);
void tc_ahead_free(struct tc_ahead *ahead);
/* As tc_stream_next() and tc_stream_tell(). */
struct tc_error *tc_ahead_next(struct tc_ahead *ahead, struct tc_batch **out);
struct tc_error *tc_ahead_tell(struct tc_ahead *ahead, struct tc_buf *out);
struct tc_ahead_place tc_ahead_place(const struct tc_ahead *ahead);
