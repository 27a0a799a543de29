/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An event for each file that the command opens, with its name.
 *
 *	trace-cmd record --bpf opens.bpf.o -e sched_switch make
 */
#include <linux/bpf.h>

#include "records.bpf.h"
#include "traced.bpf.h"

struct open {
	TRACE_HEAD;
	int flags;
	char path[128];
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
	__type(value, struct open);
} opens SEC(".maps");

struct system_call {
	__u64 common, number, args[6];
};

SEC("tracepoint/syscalls/sys_enter_openat")
int note_open(struct system_call *call)
{
	struct open *open = trace_is_traced() ? trace_reserve(&opens, sizeof(*open)) : 0;

	if (!open)
		return 0;
	open->flags = call->args[2];
	bpf_probe_read_user_str(open->path, sizeof(open->path), (void *)call->args[1]);
	bpf_ringbuf_submit(open, 0);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
