/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A sink that keeps pages in memory, for one thread that also takes them out. */
#pragma once

#include "capture/sink.h"

struct tc_page_queue {
	struct tc_sink sink;
	struct tc_buf *cpus; /* CPU `c` of buffer `b` is at b * nr_cpus + c */
	size_t count;
	uint32_t nr_cpus;
};

/* Sized for these buffers and CPUs. Free it with tc_sink_free(). */
struct tc_error *tc_page_queue_new(const struct tc_meta *meta, struct tc_page_queue **out);
/* Passes all the pages on, and empties the queue. */
struct tc_error *tc_page_queue_flush(struct tc_page_queue *queue, struct tc_sink *sink);

static inline void tc_page_queue_free(struct tc_page_queue *queue)
{
	tc_sink_free(queue ? &queue->sink : NULL);
}
TC_DEFINE_AUTO(tc_page_queue, tc_page_queue_free)
