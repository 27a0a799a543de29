/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The fields of the kernel's records in a perf.data. Failures are left in the cursor. */
#pragma once

#include "import/perf/file.h"

/* What a record does not hold is 0. The blobs point into it. */
struct tc_perf_sample {
	const struct tc_perf_attr *attr; /* NULL if the record names no known event */
	int32_t pid, tid;
	uint64_t time, ip;
	uint64_t period; /* or else that of its event */
	uint32_t cpu;
	struct tc_blob chain; /* 64-bit addresses and marks of context */
	struct tc_blob raw; /* a tracepoint's record */
};

void tc_perf_read_sample(const struct tc_perf_file *file, struct tc_cursor *c,
			 struct tc_perf_sample *sample);
/* For any other record: reads the task, time and CPU from its end, without moving the cursor. */
void tc_perf_read_trailer(const struct tc_perf_file *file, struct tc_cursor *c,
			  struct tc_perf_sample *sample);
