/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The event of a CPU sample, for whoever writes one. tc_frames_decode() reads its stack. */
#pragma once

#include "base/buf.h"
#include "ring/layout.h"

#define TC_SAMPLE_SYSTEM "trace_cmd"
#define TC_SAMPLE_EVENT "cpu_sample"
#define TC_SAMPLE_INSTANCE "samples"

struct tc_cpu_sample {
	int32_t pid; /* the thread */
	uint8_t flags; /* common_flags */
	uint64_t period; /* the nanoseconds of CPU time that it stands for */
	/* Each from the innermost out: where the CPU was, and then return addresses. */
	const uint64_t *kernel, *user;
	size_t nr_kernel, nr_user;
};

/* The text of its format file, which the caller frees. NULL when out of memory. */
char *tc_sample_format(uint16_t id);
/* Appends the record for tc_ring_add(). The outermost frames give way if a page is too small. */
void tc_sample_encode(const struct tc_cpu_sample *sample, uint16_t id,
		      const struct tc_layout *layout, struct tc_buf *out);
