/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The user's BPF objects. All that they put in the kernel hangs on this process's descriptors, and
 * goes with them. One thread at a time.
 */
#pragma once

#include "dat/meta.h"
#include "kernel/plan.h"

#define TC_BPF_INSTANCE "bpf"
#define TC_BPF_SYSTEM "bpf"
#define TC_BPF_PRINTK_EVENT "bpf_trace:bpf_trace_printk"

struct tc_bpf;

struct tc_bpf_traits {
	bool prints; /* with bpf_printk() */
	size_t nr_rings;
};

/* Reads and checks the files, and sets their variables. The kernel is not touched. */
struct tc_error *tc_bpf_open(const struct tc_plan_bpf *plan, const struct tc_context *ctx,
			     struct tc_bpf **out, struct tc_bpf_traits *traits);
void tc_bpf_free(struct tc_bpf *bpf);
TC_DEFINE_AUTO(tc_bpf, tc_bpf_free)

/*
 * Has the kernel verify the programs, and adds an event for each ring buffer to `meta`. `traced`
 * are the threads that trace_is_traced() is true for.
 */
struct tc_error *tc_bpf_load(struct tc_bpf *bpf, const int32_t *traced, size_t nr_traced,
			     struct tc_meta *meta);
struct tc_error *tc_bpf_attach(struct tc_bpf *bpf);
void tc_bpf_detach(struct tc_bpf *bpf);

/* An event, as its format describes it. */
struct tc_bpf_record {
	uint64_t ts; /* CLOCK_MONOTONIC */
	uint32_t cpu, size;
};

/* Readable when a ring buffer has records. */
int tc_bpf_fd(const struct tc_bpf *bpf);
/* Appends each record and then its bytes, padded to 8: about a ring's worth of each at most. */
struct tc_error *tc_bpf_read(struct tc_bpf *bpf, struct tc_buf *records);
/* Adds what the programs have counted so far to the count of each CPU of `meta`. */
struct tc_error *tc_bpf_count_dropped(const struct tc_bpf *bpf, uint64_t *counts);
/* Adds the maps and the global variables as tables, and notices of records that were altered. */
struct tc_error *tc_bpf_save(const struct tc_bpf *bpf, struct tc_meta *meta);
