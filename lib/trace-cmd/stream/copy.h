/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Copies a trace, or a selection of it, to new files. Records keep their bytes and raw times, and
 * the file keeps the options that correct those times. Where damaged data was skipped, the copy
 * has a mark of lost events; ask tc_trace_damage() afterwards.
 */
#pragma once

#include "stream/stream.h"

/* A buffer to keep, and its name in the copy. "" is the top buffer. */
struct tc_copy_buffer {
	const char *from, *to;
};

struct tc_copy_options {
	struct tc_file_format format;
	const struct tc_selection *selection; /* NULL for all */
	const struct tc_event *const *events; /* only these event types, if any are given */
	size_t nr_events;
	/* With none, every buffer is kept as it is. A wrong or repeated name is TC_EUSAGE. */
	const struct tc_copy_buffer *buffers;
	size_t nr_buffers;
	bool trim; /* keep only the formats, symbols and printk formats that the records use */
	const struct tc_context *ctx;
	struct tc_error *(*append)(int fd, const struct tc_context *ctx); /* for the writer */
};

/* The trace must have one file. `path` may be that file. */
struct tc_error *tc_trace_copy(struct tc_trace *trace, const char *path,
			       const struct tc_copy_options *options);

enum tc_split_unit { TC_SPLIT_NONE, TC_SPLIT_TIME, TC_SPLIT_EVENTS, TC_SPLIT_PAGES };

/* Where a file ends. A stack stays with its event, even if that takes a file over the limit. */
struct tc_split_limit {
	enum tc_split_unit unit;
	/* Time counts from the file's first event, or in the first file from the range's start. */
	uint64_t amount;
	bool per_cpu; /* for each CPU of each buffer on its own, as pages always are */
	bool repeat; /* further files take the rest */
};

struct tc_split_totals {
	uint64_t files, events;
};

/* Writes BASE.1, or with `repeat` BASE.0001 and so on. The first is made even without events. */
struct tc_error *tc_trace_split(struct tc_trace *trace, const char *base,
				const struct tc_copy_options *options,
				const struct tc_split_limit *limit, struct tc_split_totals *totals);
