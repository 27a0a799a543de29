/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The names of a dead kernel's tasks, and which of them were running. */
#include "import/vmcore/vmcore.h"

#define COMM_SIZE 16U
#define MAX_SAVED_NAMES (1U << 22)

static void name_task(struct tc_vmcore *vm, uint64_t pid, const char *name)
{
	if (!*vm->fault)
		tc_vmcore_check(vm, tc_output_name_task(vm->out, (int32_t)pid,
							(struct tc_blob){ name, strlen(name) }));
}

static void read_threads(struct tc_vmcore *vm, uint64_t process)
{
	uint64_t head = tc_vmcore_get(vm, process, "task_struct.signal") +
			tc_vmcore_offset(vm, "signal_struct.thread_head");
	TC_AUTO_OBJECTS threads = tc_vmcore_list(vm, head, "task_struct.thread_node");

	for (size_t i = 0; i < threads.count; i++) {
		uint64_t pid = tc_vmcore_get(vm, threads.items[i], "task_struct.pid");

		name_task(vm, pid, tc_vmcore_get_chars(vm, threads.items[i], "task_struct.comm"));
	}
}

static void read_living(struct tc_vmcore *vm)
{
	uint64_t head =
		tc_vmcore_symbol(vm, "init_task") + tc_vmcore_offset(vm, "task_struct.tasks");
	TC_AUTO_OBJECTS processes = tc_vmcore_list(vm, head, "task_struct.tasks");

	tc_vmcore_missed(vm, "the names of some tasks");
	for (size_t i = 0; i < processes.count && tc_vmcore_check(vm, tc_context_check(vm->ctx));
	     i++) {
		read_threads(vm, processes.items[i]);
		tc_vmcore_missed(vm, "the names of a process's threads");
	}
}

/* saved_cmdlines. A slot counts only while its pid points back to it. */
static void read_saved(struct tc_vmcore *vm)
{
	uint64_t saved = tc_vmcore_pointer(vm, tc_vmcore_symbol(vm, "savedcmd"));
	uint64_t count = tc_vmcore_get(vm, saved, "saved_cmdlines_buffer.cmdline_num");
	uint64_t pids = tc_vmcore_get(vm, saved, "saved_cmdlines_buffer.map_cmdline_to_pid");
	uint64_t slots = saved + tc_vmcore_offset(vm, "saved_cmdlines_buffer.map_pid_to_cmdline");
	uint64_t pid_mask = tc_vmcore_size(vm, "saved_cmdlines_buffer.map_pid_to_cmdline") / 4 - 2;
	uint64_t names = saved + tc_vmcore_offset(vm, "saved_cmdlines_buffer.saved_cmdlines");

	/* It was a pointer before it became an array without a size. */
	if (tc_vmcore_size(vm, "saved_cmdlines_buffer.saved_cmdlines"))
		names = tc_vmcore_pointer(vm, names);
	if (count > MAX_SAVED_NAMES)
		tc_vmcore_fail(vm, "their table has an impossible size");
	for (uint64_t slot = 0; slot < count && !*vm->fault && !vm->err; slot++) {
		uint64_t pid = tc_vmcore_number(vm, pids + 4 * slot, 4);
		char name[COMM_SIZE + 1] = "";

		if (pid > INT32_MAX ||
		    tc_vmcore_number(vm, slots + 4 * (pid & pid_mask), 4) != slot)
			continue;
		tc_vmcore_read(vm, names + slot * COMM_SIZE, name, COMM_SIZE);
		name_task(vm, pid, name);
	}
	tc_vmcore_missed(vm, "the saved names of tasks");
}

void tc_vmcore_read_task_names(struct tc_vmcore *vm)
{
	/* Where both have a pid, the kernel's own text shows the saved name. */
	read_living(vm);
	read_saved(vm);
}

void tc_vmcore_tell_running_tasks(struct tc_vmcore *vm)
{
	uint64_t queues = tc_vmcore_symbol(vm, "runqueues");
	TC_AUTO_BUF text = { 0 };
	uint32_t idle = 0;

	if (tc_vmcore_missed(vm, "the running tasks"))
		return;
	for (uint32_t cpu = 0; cpu < vm->out->meta->nr_cpus; cpu++) {
		uint64_t task = tc_vmcore_get(vm, tc_vmcore_per_cpu(vm, queues, cpu), "rq.curr");
		int32_t pid = task ? (int32_t)tc_vmcore_get(vm, task, "task_struct.pid") : 0;
		const char *name = pid ? tc_vmcore_get_chars(vm, task, "task_struct.comm") : NULL;

		if (tc_vmcore_missed(vm, "the task of CPU %u", cpu))
			continue;
		if (name)
			tc_buf_printf(&text, "%sCPU %u ran %s-%d", text.len ? ", " : "", cpu, name,
				      pid);
		idle += !name;
	}
	if (idle && text.len)
		tc_buf_printf(&text, ", and %u other CPU%s idle", idle,
			      idle == 1 ? " was" : "s were");
	else if (idle)
		tc_buf_printf(&text, "%u CPU%s idle", idle, idle == 1 ? " was" : "s were");
	if (text.len)
		tc_vmcore_notice(vm, "at the end, %s", tc_buf_str(&text));
	tc_vmcore_check(vm, tc_buf_error(&text));
}
