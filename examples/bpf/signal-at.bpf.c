/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Sends the command a signal at its Nth system call, to see what a sudden end leaves behind.
 *
 *	trace-cmd record --destructive --bpf signal-at.bpf.o --bpf-set nth=500 ./save
 */
#include <linux/bpf.h>

#include "traced.bpf.h"

const volatile __u64 nth = 100;
const volatile int signal = 9; /* SIGKILL */

__u64 nr_calls;

SEC("raw_tracepoint/sys_enter")
int send_signal(void *context)
{
	if (trace_is_traced() && ++nr_calls == nth) {
		bpf_printk("signal %d", signal);
		bpf_send_signal(signal);
	}
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
