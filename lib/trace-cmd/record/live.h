/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A recording that is not saved: its pages go through a stream, as they happen. In place of a
 * saved name, a task has the one that it had when it was first met.
 */
#pragma once

#include "base/map.h"
#include "record/recorder.h"
#include "stream/stream.h"

/* Embed it in the user's own state, zeroed but for the context and the callbacks. */
struct tc_live {
	const struct tc_context *ctx;
	/* Before tracing starts. `trace` has the formats by now, and it may set `reading`. */
	struct tc_error *(*begin)(struct tc_live *live);
	struct tc_error *(*add)(struct tc_live *live, struct tc_row *rows, size_t count);
	/* Optional: after each round of rows. It may set `stop`. */
	struct tc_error *(*pause)(struct tc_live *live, bool *stop);
	/* After the last row, with the kernel restored. */
	struct tc_error *(*end)(struct tc_live *live);

	struct tc_consumer consumer; /* for the recorder */
	struct tc_sink sink;
	struct tc_session_options options;
	struct tc_session *session;
	struct tc_trace *trace;
	struct tc_stream_options reading;
	struct tc_stream *stream;
	struct tc_intern names;
	size_t round_bytes;
};

/* A tracer that gives no events is TC_EUSAGE. */
struct tc_error *tc_live_init(struct tc_live *live, const struct tc_plan *plan,
			      const struct tc_session_options *options);
/* Call it after freeing whatever uses the trace. */
void tc_live_free(struct tc_live *live);
