/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells the traced tasks from all others. trace-cmd marks the first, and children inherit that. */
#pragma once

#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} trace_cmd_tasks SEC(".maps");

/* Whether the current task is the command, one of -P or --process, or a descendant. */
static __always_inline int trace_is_traced(void)
{
	return bpf_task_storage_get(&trace_cmd_tasks, bpf_get_current_task_btf(), 0, 0) != 0;
}

SEC("tp_btf/sched_process_fork")
int trace_cmd_fork(void **tasks)
{
	if (bpf_task_storage_get(&trace_cmd_tasks, tasks[0], 0, 0))
		bpf_task_storage_get(&trace_cmd_tasks, tasks[1], 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	return 0;
}
