/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Counts the command's system calls in a map, and prints a line at the first of each kind.
 *
 *	trace-cmd record --bpf syscalls.bpf.o make
 *	trace-cmd query 'SELECT * FROM bpf_calls ORDER BY value DESC'
 */
#include <linux/bpf.h>

#include "traced.bpf.h"

struct call {
	char comm[16];
	__u32 number;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 10240);
	__type(key, struct call);
	__type(value, __u64);
} calls SEC(".maps");

SEC("raw_tracepoint/sys_enter")
int count_call(struct bpf_raw_tracepoint_args *context)
{
	struct call call = { .number = context->args[1] };
	__u64 zero = 0, *count;

	if (!trace_is_traced())
		return 0;
	bpf_get_current_comm(call.comm, sizeof(call.comm));
	if (bpf_map_update_elem(&calls, &call, &zero, BPF_NOEXIST) == 0)
		bpf_printk("first call of %u", call.number);
	count = bpf_map_lookup_elem(&calls, &call);
	if (count)
		__sync_fetch_and_add(count, 1);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
