/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Who is who: the names of tasks, and the births and deaths that give a pid to another. */

#include "analyze/describe.h"
#include "spans/engine.h"
#include "stream/absent.h"

/* A task's id is its pid, under the count of its births and deaths, under the file's number. */
#define GENERATION (UINT64_C(1) << 32)
#define INPUT_SHIFT 56
#define GENERATION_MASK ((UINT64_C(1) << INPUT_SHIFT) / GENERATION - 1)
#define WORTH_A_SWEEP 1024U

static bool is_selected(const struct tc_selection *selection, const struct identity *who)
{
	bool by_pid = !selection->nr_pids;

	for (size_t i = 0; i < selection->nr_pids; i++)
		by_pid |= selection->pids[i] == who->pid;
	tc_selection_meet(selection, who->pid, who->comm);
	return by_pid && tc_name_is_wanted(&selection->comms, who->comm);
}

void tc_spans_rename(struct tc_spans *e, struct task *task, struct tc_blob comm)
{
	if (!comm.size || (task->who.comm && !task->who.pid))
		return;
	task->who.comm = tc_spans_intern(e, comm.data, comm.size);
	task->who.selected = is_selected(e->options.selection, &task->who);
	memset(task->raw_comm, 0, COMM_SIZE);
}

void tc_spans_use_saved_name(struct tc_spans *e, struct task *task)
{
	const char *name = "<idle>";

	if (task->who.pid)
		name = tc_schema_task(e->cpu->machine->source->schema, task->who.pid);
	if (!task->who.comm && (!name || !*name))
		name = "<...>";
	if (name)
		tc_spans_rename(e, task, (struct tc_blob){ name, strlen(name) });
}

struct task *tc_spans_new_task(struct tc_spans *e, int32_t pid)
{
	struct machine *machine = e->cpu->machine;
	struct task *task = calloc(1, sizeof(*task));

	if (!task || (pid && !tc_map_put(&machine->tasks, pid, task))) {
		free(task);
		e->failed = true;
		return &e->spare_task;
	}
	if (!pid)
		e->cpu->idle = task;
	task->who.pid = pid;
	task->who.id = (uint64_t)machine->source->input << INPUT_SHIFT | (uint32_t)pid;
	task->who.id += GENERATION * (uintptr_t)tc_map_remove(&machine->generations, pid);
	tc_spans_use_saved_name(e, task);
	return task;
}

static void free_stacks(struct task *task)
{
	free(task->calls.frames);
	free(task->interrupts.frames);
	free(task->markers.frames);
}

void tc_spans_free_task(void *task)
{
	if (task)
		free_stacks(task);
	free(task);
}

void tc_spans_break_task(struct tc_spans *e, struct task *task)
{
	tc_spans_break_stack(e, task, &task->calls);
	tc_spans_break_stack(e, task, &task->interrupts);
	tc_spans_break_stack(e, task, &task->markers);
	tc_spans_break_syscall(e, task);
	task->off_broken = true;
	if (task->state == TASK_RUNNING)
		task->state = TASK_UNKNOWN;
	task->seen.cpu = NULL;
}

static void list_as_dead(struct tc_spans *e, struct task *task)
{
	struct machine *machine = e->cpu->machine;

	if (task->listed || !TC_PUSH(machine->dead, machine->nr_dead))
		return;
	machine->dead[machine->nr_dead - 1] = task;
	task->listed = true;
}

void tc_spans_end_task(struct tc_spans *e, struct task *task)
{
	tc_spans_break_task(e, task);
	tc_spans_end_waits(e, task);
	free_stacks(task);
	*task = (struct task){ .who = task->who, .listed = task->listed };
	if (!task->who.pid)
		return;
	tc_buf_add(&e->ended, &task->who.id, sizeof(task->who.id));
	task->who.id += GENERATION;
	list_as_dead(e, task);
}

static void hold(struct task *task, const struct machine *machine)
{
	if (task)
		task->held_in = machine->sweeps;
}

/* Whether anything has been heard of its pid since it ended. */
static bool is_back(const struct task *task)
{
	return task->seen.cpu || task->off_broken || task->birth_stage || task->wake_state;
}

void tc_spans_sweep(struct tc_spans *e, struct machine *machine)
{
	size_t kept = 0;

	if (machine->nr_dead < WORTH_A_SWEEP + 4 * (size_t)e->trace->nr_lanes)
		return;
	machine->sweeps++;
	for (const struct lane *lane = e->lanes; lane < e->lanes + e->trace->nr_lanes; lane++) {
		if (!lane->cpu || lane->cpu->machine != machine)
			continue;
		hold(lane->left, machine);
		hold(lane->cpu->current, machine);
		hold(lane->cpu->running, machine);
	}
	for (size_t i = 0; i < machine->nr_dead; i++) {
		struct task *task = machine->dead[i];
		uintptr_t generation = task->who.id / GENERATION & GENERATION_MASK;

		if (!is_back(task) && task->held_in == machine->sweeps)
			machine->dead[kept++] = task;
		else if (!is_back(task) && generation &&
			 tc_map_put(&machine->generations, task->who.pid, (void *)generation))
			tc_spans_free_task(tc_map_remove(&machine->tasks, task->who.pid));
		else
			task->listed = false;
	}
	machine->nr_dead = kept;
}

/* Up to three events tell of one birth, always in the same order. */
struct task *tc_spans_birth(struct tc_spans *e, int32_t pid, enum birth_stage stage)
{
	struct task *task = find_task(e, pid);

	if (pid && (task->birth_stage == BIRTH_NONE || stage <= task->birth_stage))
		tc_spans_end_task(e, task);
	task->birth_stage = stage;
	return task;
}

enum { PID, NAME, OLD_PID };

static void on_birth(struct tc_spans *e, const struct handler *h, enum birth_stage stage)
{
	int32_t pid = (int32_t)number_of(e, h, PID);

	name_task(e, tc_spans_birth(e, pid, stage), h, NAME);
	e->task->last_child = pid;
}

static void on_newtask(struct tc_spans *e, const struct handler *h)
{
	on_birth(e, h, BIRTH_NEWTASK);
}

static void on_fork(struct tc_spans *e, const struct handler *h)
{
	on_birth(e, h, BIRTH_FORK);
}

/* A thread that execs takes its leader's pid, and goes on with its run and its system call. */
static void take_over(struct tc_spans *e, struct task *leader, struct task *thread)
{
	struct cpu *cpu = e->cpu;

	if (!watch_holds(e, &thread->seen))
		tc_spans_break_task(e, thread);
	/* Otherwise the thread has already been switched in under its new pid. */
	if (cpu->running != leader)
		tc_spans_end_task(e, leader);
	tc_spans_break_syscall(e, leader);
	leader->syscall = thread->syscall;
	leader->seen = watch_on(e, cpu);
	memset(&thread->syscall, 0, sizeof(thread->syscall));
	if (cpu->running == thread) {
		cpu->running = leader;
		leader->state = thread->state;
	}
	tc_spans_end_task(e, thread);
}

static void on_exec(struct tc_spans *e, const struct handler *h)
{
	struct tc_blob file = string_of(e, h, NAME);
	const char *slash = memrchr(file.data, '/', file.size);
	const char *base = slash ? slash + 1 : file.data;
	size_t length = (const char *)file.data + file.size - base;
	struct task *task = find_task(e, (int32_t)number_of(e, h, PID));
	struct task *thread =
		tc_map_get(&e->cpu->machine->tasks, (int32_t)number_of(e, h, OLD_PID));

	if (thread && thread != task && thread->seen.cpu && task->who.pid)
		take_over(e, task, thread);
	tc_spans_rename(e, task, (struct tc_blob){ base, TC_MIN(length, COMM_SIZE - 1) });
	task->named_by_exec = true;
}

static bool is_saved_as(const struct tc_spans *e, int32_t pid, struct tc_blob name)
{
	const char *saved = tc_schema_task(e->cpu->machine->source->schema, pid);

	return saved && strlen(saved) == name.size && memcmp(saved, name.data, name.size) == 0;
}

static void on_rename(struct tc_spans *e, const struct handler *h)
{
	enum { NEW_NAME, RENAMED };
	int32_t child = e->task->last_child;

	/*
	 * Some kernels leave the pid out, though a thread can name another, most often the one that
	 * it has just made. The saved names then tell which it was.
	 */
	if (h->fields[RENAMED])
		name_task(e, find_task(e, (int32_t)number_of(e, h, RENAMED)), h, NEW_NAME);
	else if (is_saved_as(e, e->row->pid, string_of(e, h, NEW_NAME)))
		name_task(e, e->task, h, NEW_NAME);
	else if (child && is_saved_as(e, child, string_of(e, h, NEW_NAME)))
		name_task(e, find_task(e, child), h, NEW_NAME);
}

const struct rule tc_spans_task_rules[] = {
	{ NULL, "task_newtask", on_newtask, FAMILY_NEWTASK, ALL_KINDS, { "pid", "comm" } },
	{ NULL,
	  "sched_process_fork",
	  on_fork,
	  FAMILY_FORK,
	  ALL_KINDS,
	  { "child_pid", "child_comm" } },
	{ NULL,
	  "sched_process_exec",
	  on_exec,
	  FAMILY_SHARED,
	  ALL_KINDS,
	  { "pid", "filename", "old_pid" } },
	{ NULL, "task_rename", on_rename, FAMILY_SHARED, ALL_KINDS, { "newcomm", "pid" } },
	{ 0 },
};
