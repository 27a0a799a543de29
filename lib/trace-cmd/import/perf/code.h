/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a perf.data says of code: its CPU samples, and the mappings that name user addresses. */
#pragma once

#include "import/output.h"
#include "import/perf/record.h"
#include "symbols/collector.h"

/* Start with `out` and `file`. */
struct tc_perf_code {
	struct tc_output *out;
	const struct tc_perf_file *file;
	struct tc_collector *collector;
	struct tc_map processes; /* from a thread that the collector knows to its pid */

	/* Of the CPU samples, from the first reading. */
	uint64_t nr_samples;
	double counts, time; /* the sum of their periods, and the nanoseconds that it stands for */
	bool lacks_time, has_copied_stacks, has_kernel_frames;
	struct tc_map
		renamed; /* the threads whose name changes, to the one that was last written */

	size_t buffer;
	uint16_t sample_id, rename_id;
};

void tc_perf_code_free(struct tc_perf_code *code);

/* Whether the samples of this event are the file's measure of CPU time. */
bool tc_perf_is_cpu_time(const struct tc_perf_file *file, const struct tc_perf_attr *attr);
/* Takes note of such a sample, and appends its addresses as a call chain, whether it has one or
 * not. */
void tc_perf_code_count(struct tc_perf_code *code, const struct tc_perf_sample *sample,
			uint16_t misc, struct tc_buf *chain);
/* The thread gets a name while perf records. */
struct tc_error *tc_perf_code_expect_rename(struct tc_perf_code *code, int32_t tid);
/* One half of a call chain, which has the kernel's frames and the program's, each after a mark. */
void tc_perf_chain_half(const struct tc_perf_file *file, struct tc_blob chain, bool user,
			struct tc_stack *out);

/* The rest is for after tc_output_start() and the file's own formats, in the order of time. */
struct tc_error *tc_perf_code_start(struct tc_perf_code *code);
struct tc_error *tc_perf_code_fork(struct tc_perf_code *code, uint64_t ts, int32_t pid, int32_t tid,
				   int32_t parent);
/* `stack` is a user stack of the thread `tid`. It may be empty. */
struct tc_error *tc_perf_code_use(struct tc_perf_code *code, uint64_t ts, int32_t tid,
				  const struct tc_stack *stack);
/* `name` is the thread's at that time, from the output's `names`, or NULL. */
struct tc_error *tc_perf_code_write(struct tc_perf_code *code, const struct tc_perf_sample *sample,
				    const char *name);
struct tc_error *tc_perf_code_finish(struct tc_perf_code *code);
