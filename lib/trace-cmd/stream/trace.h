/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One or more files on one timeline. Each buffer of each file is a source of rows. */
#pragma once

#include "dat/file.h"

/* A timestamp's corrections: time shift, TSC conversion, date and offsets. */
struct tc_clock;

struct tc_clock_options {
	bool raw; /* no correction at all */
	bool no_date;
	int64_t offset; /* added last */
	uint64_t ticks_per_second; /* converts a counter to nanoseconds; 0 for the file's way */
};

struct tc_source {
	struct tc_file *file;
	struct tc_schema *schema;
	const struct tc_buffer *buffer;
	const struct tc_clock *clock;
	struct tc_processes *processes; /* of its file */
	struct tc_layout layout; /* with this buffer's page size */
	uint32_t index; /* among the trace's sources */
	uint32_t input; /* which file */
	uint32_t buffer_index; /* within the file */
	uint32_t first_lane; /* first_lane + cpu numbers every CPU of every source */
	bool in_ns; /* corrected times are nanoseconds, not a bare counter */
};

/* Read-only once it is opened. The top buffers come first, in input order, then the instances. */
struct tc_trace {
	struct tc_file **files;
	size_t nr_files;
	struct tc_source *sources;
	size_t nr_sources;
	uint32_t nr_lanes;
	const struct tc_context *ctx; /* the first file's */
};

struct tc_trace_input {
	const char *path;
	struct tc_file *file; /* instead of a path: an open file, which the trace takes over */
	struct tc_clock_options clock;
};

struct tc_trace_options {
	bool align; /* times count from the trace's start */
	const struct tc_context *ctx;
};

/* `options` may be NULL. The inputs' open files are taken over even on failure. */
struct tc_error *tc_trace_open(const struct tc_trace_input *inputs, size_t nr_inputs,
			       const struct tc_trace_options *options, struct tc_trace **out);
struct tc_error *tc_trace_open_path(const char *path, const struct tc_context *ctx,
				    struct tc_trace **out);
void tc_trace_close(struct tc_trace *trace);
TC_DEFINE_AUTO(tc_trace, tc_trace_close)

/*
 * The corrected times of the first and last events, without reading those between. 0 if there
 * are none. Either pointer may be NULL.
 */
struct tc_error *tc_trace_time_range(struct tc_trace *trace, uint64_t *first, uint64_t *last);
/* Whether no damage has been met so far. */
bool tc_trace_is_intact(const struct tc_trace *trace);
/* tc_file_damage() of all the files. Call it after reading, and return it as the result. */
struct tc_error *tc_trace_damage(struct tc_trace *trace);

uint64_t tc_clock_correct(const struct tc_clock *clock, uint32_t cpu, uint64_t ts);
