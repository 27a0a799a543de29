/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A recording that is not saved: its pages go through a stream, as they happen. In place of a
 * saved name, a task has the one that it had when it was first met.
 */
#pragma once

#include "base/map.h"
#include "record/recorder.h"
#include "stream/stream.h"

struct tc_live_interval {
	uint64_t number; /* from 1 */
	uint64_t start, end; /* ns since tracing began */
	uint64_t lost; /* events that the kernel dropped meanwhile */
	bool last; /* the recording ended it, and the kernel is restored */
};

/* Embed it in the user's own state, zeroed but for the context and the callbacks. */
struct tc_live {
	const struct tc_context *ctx;
	/* Optional: before tracing starts. `trace` has the formats by now, and it may set
	 * `reading`. */
	struct tc_error *(*begin)(struct tc_live *live);
	/* Without it, the pages are not decoded. */
	struct tc_error *(*add)(struct tc_live *live, struct tc_row *rows, size_t count);
	/* Optional: after each round of rows. It may set `stop`. */
	struct tc_error *(*pause)(struct tc_live *live, bool *stop);
	/* Optional: with tracing off, and the kernel not yet restored. */
	struct tc_error *(*stopping)(struct tc_live *live);
	/* After the last row, with the kernel restored. Optional with `interval`. */
	struct tc_error *(*end)(struct tc_live *live);
	/* Optional: after the rows of each `every` ns, and of the rest. It may set `stop`. */
	struct tc_error *(*interval)(struct tc_live *live, const struct tc_live_interval *interval,
				     bool *stop);
	bool no_symbols; /* for cli_live_run(): the kernel's are not needed */
	uint64_t every; /* 0 for one interval in all */
	/* Optional: sees the pages as they are read. */
	struct tc_error *(*pages)(struct tc_live *live, size_t buffer, uint32_t cpu,
				  const void *pages, size_t size);

	struct tc_consumer consumer; /* for the recorder */
	struct tc_sink sink;
	struct tc_session_options options;
	struct tc_session *session;
	struct tc_trace *trace;
	struct tc_stream_options reading;
	struct tc_stream *stream;
	struct tc_intern names;
	size_t round_bytes;
	struct tc_live_interval previous;
	uint64_t began; /* by tc_now() */
	uint64_t stopped; /* ns since then */
	uint64_t lost; /* before this interval */
};

/* A tracer that gives no events is TC_EUSAGE. */
struct tc_error *tc_live_init(struct tc_live *live, const struct tc_plan *plan,
			      const struct tc_session_options *options);
/* Call it after freeing whatever uses the trace. */
void tc_live_free(struct tc_live *live);
