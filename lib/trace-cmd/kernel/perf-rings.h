/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One perf event on several CPUs, and the rings that it writes to. Nothing stays in the kernel once
 * they are closed. One thread at a time.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

struct tc_perf_ring {
	int fd;
	uint32_t cpu;
	struct perf_event_mmap_page *map;
	size_t size; /* of the data: a power of two */
	uint64_t head; /* as of tc_perf_rings_mark() */
};

struct tc_perf_rings {
	int epoll; /* readable when a ring has reached its watermark */
	struct tc_perf_ring *items;
	size_t count;
	uint64_t joined[(UINT16_MAX + 1) / 8]; /* a record that wraps around its ring's end */
};

struct tc_error *tc_perf_rings_new(struct tc_perf_rings **out);
void tc_perf_rings_free(struct tc_perf_rings *rings);
TC_DEFINE_AUTO(tc_perf_rings, tc_perf_rings_free)

/* Opens the event for every task on a CPU. One that is offline gets no ring. */
struct tc_error *tc_perf_rings_add(struct tc_perf_rings *rings, const struct perf_event_attr *attr,
				   uint32_t cpu, size_t size);
/* Notes how far the kernel has written. */
void tc_perf_rings_mark(struct tc_perf_rings *rings);

/* `body` follows the header, is aligned to 8 bytes, and lasts for the call. */
typedef struct tc_error *tc_perf_take_fn(void *context, uint32_t cpu,
					 const struct perf_event_header *header,
					 struct tc_blob body);
/* Hands over each ring's records up to the mark, and frees their room. */
struct tc_error *tc_perf_rings_read(struct tc_perf_rings *rings, tc_perf_take_fn *take,
				    void *context);
