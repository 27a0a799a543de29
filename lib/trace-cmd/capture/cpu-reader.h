/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The raw readers of the ring buffers: one for each CPU of each buffer. */
#pragma once

#include "capture/address-tap.h"
#include "capture/sink.h"
#include "kernel/metadata.h"

/* One thread at a time uses a reader; any may ask for its counts. */
struct tc_cpu_reader {
	int fd;
	int pipe[2]; /* -1 where pages are read, not spliced */
	size_t buffer;
	uint32_t cpu;
	const char *instance;
	struct tc_layout layout;
	uint8_t *space;
	size_t space_size;
	uint64_t ring_size; /* in bytes */
	bool mid_page; /* the last read took only the start of a page */
	bool direct; /* full pages may go straight to a sink that can splice */
	uint8_t *ids;
	struct tc_address_tap *tap;
	uint64_t kept, bytes; /* atomic */
	uint64_t lost_before, lost;
	/* In a direct reader, `kept` follows the kernel's count of events read, as of this time. */
	uint64_t kernel_count, counted_at;
};

/* Zeroed has none. */
struct tc_cpu_readers {
	struct tc_cpu_reader *items;
	size_t count;
	uint8_t ids[TC_EVENT_ID_BYTES]; /* a bit for each event id that was met */
	struct tc_address_tap *tap; /* sees all pages but direct ones; borrowed, or NULL */
};

/* `file` is trace_pipe_raw or snapshot_raw. `meta` is borrowed; latency buffers get none. */
struct tc_error *tc_cpu_readers_open(struct tc_cpu_readers *readers, const struct tc_meta *meta,
				     const char *file);
/* Counts only the events that are lost from now on. */
void tc_cpu_readers_forget_losses(struct tc_cpu_readers *readers);
/* Lets full pages go straight to the sink, at the price of not noting their ids. */
void tc_cpu_readers_go_direct(struct tc_cpu_readers *readers);
/* Lets go of the buffers. The counts stay. */
void tc_cpu_readers_close(struct tc_cpu_readers *readers);
void tc_cpu_readers_free(struct tc_cpu_readers *readers);

enum tc_reach {
	TC_REACH_FULL_PAGES,
	TC_REACH_BACKLOG, /* the same, after the kernel has said that there are some */
	TC_REACH_NOW, /* the page that is being written too */
	TC_REACH_END, /* everything, once tracing is off */
};

/* Moves pages into the sink: at most about one ring's worth, however fast it refills. */
struct tc_error *tc_cpu_reader_read(struct tc_cpu_reader *reader, enum tc_reach reach,
				    struct tc_sink *sink, uint64_t *moved);
struct tc_error *tc_cpu_readers_read(struct tc_cpu_readers *readers, enum tc_reach reach,
				     struct tc_sink *sink);
struct tc_cpu_counts tc_cpu_readers_counts(const struct tc_cpu_readers *readers, size_t buffer,
					   uint32_t cpu);
