/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The corrections that a file's options and the user ask for. Constant once the trace is open. */
#pragma once

#include "stream/trace.h"

#define TC_SHIFT_INTERPOLATE 1 /* among the flags of a TIME_SHIFT */

/* Near the guest's `time`, the host's is ((guest's * scale) >> fraction_bits) + offset. */
struct tc_shift_sample {
	uint64_t time;
	int64_t offset;
	uint64_t scale, fraction_bits;
};

struct tc_shift_cpu {
	struct tc_shift_sample *samples; /* in time order */
	size_t count;
};

/* In the order in which they apply. */
struct tc_clock {
	struct tc_shift_cpu *shifts;
	size_t nr_shifts;
	bool interpolate;
	double ns_per_tick; /* if not 0, instead of the next two */
	uint32_t multiplier, shift; /* unless `multiplier` is 0 */
	uint64_t offset; /* wraps, to subtract */
	bool in_ns;
};

/* Free `clock` even on failure. */
struct tc_error *tc_clock_init(struct tc_clock *clock, struct tc_file *file, size_t buffer,
			       const struct tc_clock_options *options);
void tc_clock_free(struct tc_clock *clock);

/* The last time of a CPU's pages that is at most `ts` once it is corrected. */
uint64_t tc_clock_uncorrect(const struct tc_clock *clock, uint32_t cpu, uint64_t ts);

static inline bool tc_clock_only_adds(const struct tc_clock *clock)
{
	return !clock->nr_shifts && !clock->multiplier && clock->ns_per_tick == 0;
}
