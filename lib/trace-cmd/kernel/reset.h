/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns ftrace off for good: nothing here is logged for undoing. */
#pragma once

#include "base/error.h"

/* The kinds of dynamic event. */
enum tc_dynamic_kind {
	TC_DYNAMIC_KPROBE = 1 << 0,
	TC_DYNAMIC_KRETPROBE = 1 << 1,
	TC_DYNAMIC_UPROBE = 1 << 2,
	TC_DYNAMIC_URETPROBE = 1 << 3,
	TC_DYNAMIC_EPROBE = 1 << 4,
	TC_DYNAMIC_SYNTHETIC = 1 << 5,
	TC_DYNAMIC_FPROBE = 1 << 6, /* and tracepoint probes */
	TC_DYNAMIC_ALL = (1 << 7) - 1,
};

/* Adds the definitions of these kinds, each as "TYPE:GROUP/NAME ...". */
struct tc_error *tc_dynamic_events(unsigned int kinds, struct tc_strings *definitions);

/*
 * These go on after a failure, and the error has a line for each. A file that this kernel lacks
 * is no failure.
 */

/* Stops what a buffer traces: its tracer and its events. */
struct tc_error *tc_reset_tracing(const char *instance);
/* That, and its triggers, filters, tasks, clock, CPUs, snapshot and contents. */
struct tc_error *tc_reset_buffer(const char *instance);
struct tc_error *tc_reset_dynamic_events(unsigned int kinds);
