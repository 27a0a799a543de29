/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gives the records of a ring buffer their time, CPU and task, and counts those that do not fit. */
#pragma once

#include <bpf/bpf_helpers.h>

/* The first members of a record. */
#define TRACE_HEAD                                                                                 \
	__u64 ts;                                                                                  \
	__u32 cpu, tid

struct trace_head {
	TRACE_HEAD;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} trace_cmd_drops SEC(".maps");

static __always_inline void trace_count_drop(void)
{
	__u32 zero = 0;
	__u64 *drops = bpf_map_lookup_elem(&trace_cmd_drops, &zero);

	if (drops)
		__sync_fetch_and_add(drops, 1);
}

/* As bpf_ringbuf_reserve(), for a struct that starts with TRACE_HEAD, which it fills in. */
static __always_inline void *trace_reserve(void *ring, __u64 size)
{
	struct trace_head *head = bpf_ringbuf_reserve(ring, size, 0);

	if (!head) {
		trace_count_drop();
		return 0;
	}
	head->ts = bpf_ktime_get_ns();
	head->cpu = bpf_get_smp_processor_id();
	head->tid = (__u32)bpf_get_current_pid_tgid();
	return head;
}
