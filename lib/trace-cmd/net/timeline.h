/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The options that put a guest's file on its host's timeline. */
#pragma once

#include "dat/meta.h"
#include "kernel/clock.h"
#include "stream/clock.h"

/* Ours, and a text: how far the times that TIME_SHIFT gives can be wrong. */
#define TC_OPTION_SYNC_ERROR 0x4010

/* Zeroed is empty. */
struct tc_time_shift {
	bool interpolate; /* the offset drifts between samples, instead of stepping */
	struct tc_shift_cpu *cpus;
	uint32_t nr_cpus;
};

struct tc_error *tc_time_shift_init(struct tc_time_shift *shift, uint32_t nr_cpus);
void tc_time_shift_free(struct tc_time_shift *shift);
/* In time order. When a CPU has too many they are thinned, so a long recording stays covered. */
struct tc_error *tc_time_shift_add(struct tc_time_shift *shift, uint32_t cpu,
				   const struct tc_shift_sample *sample);

/* The kernel's name for the clock of the first buffer in use. */
const char *tc_meta_clock(const struct tc_meta *meta);
/* 0 if there is none. */
uint64_t tc_meta_trace_id(const struct tc_meta *meta);
/* Adds a TIME_SHIFT, unless there are no samples. A CPU without any gets those of another. */
struct tc_error *tc_meta_add_time_shift(struct tc_meta *guest, uint64_t host_id,
					const struct tc_time_shift *shift);
/* Adds a GUEST. `pids` has the host's thread for each of the guest's CPUs, or -1. */
struct tc_error *tc_meta_add_guest(struct tc_meta *host, const char *name, uint64_t guest_id,
				   const int32_t *pids, uint32_t nr_cpus);
/* Removes any GUEST that names this trace. */
void tc_meta_remove_guest(struct tc_meta *host, uint64_t guest_id);
/*
 * Readers apply TSC2NSEC, DATE and OFFSET after the shift, when a guest's times have become its
 * host's. So the guest's own have to go, and those of the host take their place.
 */
void tc_meta_drop_conversions(struct tc_meta *guest);
struct tc_error *tc_meta_copy_conversions(struct tc_meta *guest, const struct tc_meta *host);
