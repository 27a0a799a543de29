/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Who is who: the names of tasks, and the births and deaths that give a pid to another. */

#include "spans/engine.h"
#include "stream/absent.h"

/* A task's id is its pid, under the count of its births and deaths, under the file's number. */
#define GENERATION (UINT64_C(1) << 32)
#define INPUT_SHIFT 56
#define GENERATION_MASK ((UINT64_C(1) << INPUT_SHIFT) / GENERATION - 1)
#define WORTH_A_SWEEP 1024U

bool tc_spans_selects(const struct tc_spans *e, const struct identity *who)
{
	const struct tc_selection *selection = e->options.selection;

	return !tc_selection_nr_tasks(selection) ||
	       tc_selection_meet(selection, e->trace->sources[who->id >> INPUT_SHIFT].processes,
				 who->pid, who->comm);
}

void tc_spans_rename(struct tc_spans *e, struct span_task *task, struct tc_blob comm)
{
	if (!comm.size || (task->who.comm && !task->who.pid))
		return;
	task->who.comm = tc_spans_intern(e, comm.data, comm.size);
	task->who.selected = tc_spans_selects(e, &task->who);
	memset(task->raw_comm, 0, COMM_SIZE);
}

void tc_spans_name_task(struct tc_spans *e, struct span_task *task, const struct handler *h,
			size_t index)
{
	tc_spans_rename(e, task, string_of(e, h, index));
	if (reaches(e, h->comm_ends[index]))
		memcpy(task->raw_comm, e->row->data + h->comm_ends[index] - COMM_SIZE, COMM_SIZE);
}

void tc_spans_use_saved_name(struct tc_spans *e, struct span_task *task)
{
	const char *name = "<idle>";

	if (task->who.pid)
		name = tc_schema_task(e->cpu->machine->source->schema, task->who.pid);
	if (!task->who.comm && (!name || !*name))
		name = "<...>";
	if (name)
		tc_spans_rename(e, task, (struct tc_blob){ name, strlen(name) });
}

struct span_task *tc_spans_new_task(struct tc_spans *e, int32_t pid)
{
	struct span_machine *machine = e->cpu->machine;
	struct span_task *task = calloc(1, sizeof(*task));

	if (!task || (pid && !tc_map_put_hot(&machine->tasks, pid, task))) {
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

static void free_stacks(struct span_task *task)
{
	free(task->calls.frames);
	free(task->interrupts.frames);
	free(task->markers.frames);
	free(task->sections);
}

void tc_spans_free_task(void *task)
{
	if (task)
		free_stacks(task);
	free(task);
}

void tc_spans_break_task(struct tc_spans *e, struct span_task *task)
{
	tc_spans_break_stack(e, task, &task->calls);
	tc_spans_break_stack(e, task, &task->interrupts);
	tc_spans_break_stack(e, task, &task->markers);
	tc_spans_break_syscall(e, task);
	tc_spans_break_sections(e, task);
	task->off_broken = true;
	if (task->state == TASK_RUNNING)
		task->state = TASK_UNKNOWN;
	task->seen.cpu = NULL;
}

static bool is_worth_a_sweep(const struct tc_spans *e, const struct span_machine *machine)
{
	return machine->nr_dead >= WORTH_A_SWEEP + 4 * (size_t)e->trace->nr_lanes;
}

static void list_as_dead(struct tc_spans *e, struct span_task *task)
{
	struct span_machine *machine = e->cpu->machine;

	if (task->listed || !TC_PUSH(machine->dead, machine->nr_dead))
		return;
	machine->dead[machine->nr_dead - 1] = task;
	task->listed = true;
	e->sweep_due |= is_worth_a_sweep(e, machine);
}

void tc_spans_end_task(struct tc_spans *e, struct span_task *task)
{
	tc_spans_break_task(e, task);
	tc_spans_end_waits(e, task);
	free_stacks(task);
	*task = (struct span_task){ .who = task->who, .listed = task->listed };
	if (!task->who.pid)
		return;
	tc_buf_add(tc_map_get(&e->inherited, task->who.id) ? &e->ended_inherited : &e->ended,
		   &task->who.id, sizeof(task->who.id));
	task->who.id += GENERATION;
	list_as_dead(e, task);
}

static void hold(struct span_task *task, const struct span_machine *machine)
{
	if (task)
		task->held_in = machine->sweeps;
}

/* Whether anything has been heard of its pid since it ended. */
static bool is_back(const struct span_task *task)
{
	return task->seen.cpu || task->off_broken || task->birth_stage || task->wake_state;
}

void tc_spans_sweep(struct tc_spans *e, struct span_machine *machine)
{
	size_t kept = 0;

	if (!is_worth_a_sweep(e, machine))
		return;
	machine->sweeps++;
	for (struct span_lane *lane = e->lanes; lane < e->lanes + e->trace->nr_lanes; lane++) {
		if (!lane->cpu || lane->cpu->machine != machine)
			continue;
		if (lane->left && lane->left->listed && !is_back(lane->left))
			lane->left = NULL;
		hold(lane->cpu->current, machine);
		hold(lane->cpu->running, machine);
	}
	for (size_t i = 0; i < machine->nr_dead; i++) {
		struct span_task *task = machine->dead[i];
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
struct span_task *tc_spans_birth(struct tc_spans *e, int32_t pid, enum birth_stage stage)
{
	struct span_task *task = find_task(e, pid);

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
static void take_over(struct tc_spans *e, struct span_task *leader, struct span_task *thread)
{
	struct span_cpu *cpu = e->cpu;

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
	struct span_task *task = find_task(e, (int32_t)number_of(e, h, PID));
	struct span_task *thread =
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
