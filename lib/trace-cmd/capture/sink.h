/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a recording goes: a spool, a socket, or the screen. Embed it in the sink's own state. */
#pragma once

#include "dat/meta.h"

/* A buffer's counts for one CPU. */
struct tc_cpu_counts {
	uint64_t kept, lost; /* events */
	uint64_t bytes; /* of pages */
};

struct tc_sink {
	/* Before tracing starts. `meta` lists every buffer and CPU, and is only borrowed. */
	struct tc_error *(*begin)(struct tc_sink *sink, const struct tc_meta *meta);
	/* Whole pages. The CPUs may call at once, each from one thread at a time. */
	struct tc_error *(*pages)(struct tc_sink *sink, size_t buffer, uint32_t cpu,
				  const void *pages, size_t size);
	/* Optional: the same, for pages that wait in a pipe. It takes them all, or fails. */
	struct tc_error *(*splice)(struct tc_sink *sink, size_t buffer, uint32_t cpu, int pipe,
				   size_t size);
	/* Optional: all task names so far, as saved_cmdlines has them, when they change. */
	struct tc_error *(*names)(struct tc_sink *sink, const void *text, size_t size);
	/*
	 * After the last pages. `meta` is that of begin(), with the final task names and printk
	 * formats, any latency text, and more options (statistics, date) and formats at the end.
	 */
	struct tc_error *(*end)(struct tc_sink *sink, const struct tc_meta *meta);
	/* Without end(), the recording failed. */
	void (*release)(struct tc_sink *sink);
	/* Optional: saves a notice or a table at once. Without it, they are among end()'s options.
	 */
	struct tc_error *(*option)(struct tc_sink *sink, uint16_t id, const void *payload,
				   size_t size);
};

static inline void tc_sink_free(struct tc_sink *sink)
{
	if (sink)
		sink->release(sink);
}
TC_DEFINE_AUTO(tc_sink, tc_sink_free)
