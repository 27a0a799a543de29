/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The trace clocks, and how they relate to nanoseconds and to the time of day. */
#pragma once

#include <time.h>

#include "base/error.h"

/* Not the kernel's: the CPU's counter, with what converts it to nanoseconds saved in the file. */
#define TC_CLOCK_TSC2NSEC "tsc2nsec"
#define TC_CLOCK_TSC "x86-tsc"

/* The kernel's clock behind one that a user named. NULL stays NULL. */
const char *tc_clock_kernel_name(const char *clock);
struct tc_error *tc_clock_list(struct tc_strings *clocks);
/* The caller frees it. */
struct tc_error *tc_clock_current(const char *instance, char **clock);

/* What perf stamps its records with: a POSIX clock, or else the trace clock "perf". */
struct tc_perf_clock {
	bool has_id;
	clockid_t id;
};

#define TC_PERF_CLOCK_MONOTONIC ((struct tc_perf_clock){ true, CLOCK_MONOTONIC })

/* False, leaving `out` alone, if perf does not have this trace clock. */
bool tc_clock_for_perf(const char *clock, struct tc_perf_clock *out);

/* A buffer's clock, in its own units, some microseconds before CLOCK_MONOTONIC was read. */
struct tc_clock_pair {
	uint64_t ts, monotonic;
};

struct tc_error *tc_clock_read_pair(const char *instance, struct tc_clock_pair *pair);

/* Nanoseconds are (ticks * multiplier) >> shift. */
struct tc_tsc_scale {
	uint32_t multiplier, shift;
};

/* From the kernel's perf interface. */
struct tc_error *tc_clock_tsc_scale(struct tc_tsc_scale *scale);
/*
 * The time of day less the buffer's clock, in microseconds. It writes nothing into the buffer.
 * `scale` may be NULL, unless the clock is a counter.
 */
struct tc_error *tc_clock_date_offset(const char *instance, const struct tc_tsc_scale *scale,
				      int64_t *offset);
