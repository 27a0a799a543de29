/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Samples of what the CPUs run, from perf's cpu-clock. One thread at a time. */
#pragma once

#include "kernel/clock.h"

#define TC_DEFAULT_SAMPLE_RATE 999
/* The kernel's timer takes no period under 10 us. */
#define TC_MAX_SAMPLE_RATE 100000
#define TC_MAX_USER_REGISTERS 32

/* Where a task was in user space, for an unwinder. */
struct tc_user_state {
	uint64_t pc; /* 0 for a task of the kernel */
	uint64_t registers[TC_MAX_USER_REGISTERS]; /* by their DWARF numbers */
	unsigned int nr_registers; /* 0 for a 32-bit task */
	uint64_t stack_address;
	struct tc_blob stack;
};

struct tc_taken_sample {
	uint32_t cpu;
	int32_t pid, tgid;
	uint64_t time, period; /* ns */
	const uint64_t *kernel, *user; /* from the innermost frame out */
	size_t nr_kernel, nr_user;
	struct tc_user_state state; /* instead of `user`, with `user_state` */
};

struct tc_sampling_options {
	uint32_t rate; /* for each CPU, a second */
	bool user_state;
	uint64_t least_kb; /* for each CPU's ring, which otherwise follows the rate */
	const char *cpumask; /* as -M takes it; NULL for all */
	struct tc_perf_clock clock;
	/* What a sample points to lasts for the call. An idle CPU has none. */
	struct tc_error *(*take)(void *context, const struct tc_taken_sample *sample);
	/* For the samples that found the ring full, or that the kernel throttled. */
	void (*lose)(void *context, uint32_t cpu, uint64_t count);
	void *context;
};

struct tc_sampling;

/* It is off at first. */
struct tc_error *tc_sampling_open(const struct tc_sampling_options *options,
				  struct tc_sampling **out);
void tc_sampling_free(struct tc_sampling *sampling);
TC_DEFINE_AUTO(tc_sampling, tc_sampling_free)

struct tc_error *tc_sampling_switch(struct tc_sampling *sampling, bool on);
/* Readable when it is time to read. */
int tc_sampling_fd(const struct tc_sampling *sampling);
/* Two steps, so that the caller can learn in between what happened before the samples. */
void tc_sampling_mark(struct tc_sampling *sampling);
struct tc_error *tc_sampling_read(struct tc_sampling *sampling);
/* Once off and read: tells of the losses that no record came after. */
void tc_sampling_settle(struct tc_sampling *sampling);
