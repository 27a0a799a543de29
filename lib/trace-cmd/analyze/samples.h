/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads CPU samples from rows, and names their frames. One thread at a time. */
#pragma once

#include "spans/paths.h"
#include "stream/stream.h"

#define TC_SAMPLES_RECORD_LINE "trace-cmd record --sample"

/* Zeroed is empty. */
struct tc_sample_reader {
	const struct tc_trace *trace;
	const struct tc_event **events; /* the sample's format, of each file that has it */
	size_t nr_events;
	struct tc_sample_input *inputs;
	struct tc_intern names;
	struct tc_paths paths;

	/* The sample that was read last. Equal names have equal pointers, and last to the end. */
	uint64_t period;
	const char **frames; /* from the innermost out; "[no stack]" if it has none */
	size_t nr_frames, nr_kernel;
};

struct tc_error *tc_sample_reader_init(struct tc_sample_reader *reader,
				       const struct tc_trace *trace);
void tc_sample_reader_free(struct tc_sample_reader *reader);
#define TC_AUTO_SAMPLE_READER                                                                      \
	__attribute__((cleanup(tc_sample_reader_free))) struct tc_sample_reader

/* Makes a stream give only samples, under the names that their tasks had then. */
static inline void tc_samples_only(const struct tc_sample_reader *reader,
				   struct tc_stream_options *options)
{
	options->events = reader->events;
	options->nr_events = reader->nr_events;
	options->naming = TC_NAMING_CURRENT;
	options->keep_hidden = options->mark_gaps = false;
}

/* Whether it is a sample, and selected. */
static inline bool tc_row_is_sample(const struct tc_sample_reader *reader, const struct tc_row *row)
{
	for (size_t i = 0; i < reader->nr_events; i++) {
		if (row->event == reader->events[i])
			return !(row->flags & TC_ROW_HIDDEN);
	}
	return false;
}

struct tc_error *tc_sample_read(struct tc_sample_reader *reader, const struct tc_row *row);
/* The frames of the last sample, as a node of `paths`. NULL when out of memory. */
struct tc_path *tc_sample_path(struct tc_sample_reader *reader);
/* The row's `comm`, kept in `names`. NULL when out of memory. */
const char *tc_sample_task(struct tc_sample_reader *reader, const struct tc_row *row);
