/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs, wakeups, preemptions and sleeps. */
#include "spans/engine.h"

#include "spans/task-state.h"

enum { NEXT_PID, NEXT_COMM, NEXT_PRIO, PREV_PID, PREV_COMM, PREV_STATE, PREV_PRIO };
enum { MOVED_PID, ORIG_CPU, DEST_CPU };
enum { WOKEN_PID, WOKEN_COMM, TARGET_CPU, SUCCESS };

static const char *state_name(struct tc_spans *e, uint64_t state)
{
	struct tc_map *names = &e->cpu->machine->states;
	const char *name = tc_map_get(names, state);
	struct tc_shown letters;

	if (TC_LIKELY(name))
		return name;
	letters = tc_task_state_letters(e->row->event, state);
	return tc_spans_remember(e, names, state, letters.text, strlen(letters.text));
}

static inline uint64_t run_start(const struct tc_spans *e)
{
	const struct span_cpu *cpu = e->cpu;

	return cpu->running && !cpu->run_broken ? cpu->run_start :
						  TC_MAX(cpu->loss_end, e->first_ts);
}

static void keep_broken_run(struct tc_spans *e, const struct span_task *task, uint64_t end,
			    const char *state, int32_t prio)
{
	struct tc_span *span;

	note_start(e, TC_SPAN_RUN, run_start(e));
	if (!e->options.keep_broken_runs)
		return;
	span = tc_spans_draft(e, TC_SPAN_RUN, &task->who, run_start(e));
	span->end = TC_MAX(end, span->start);
	span->duration = span->end - span->start;
	span->self = difference(span->duration, e->cpu->interrupt_time);
	span->flags |= TC_SPAN_BROKEN;
	span->sched.state = state;
	span->sched.prio = prio;
	tc_spans_add(e, span, task->who.selected);
}

void tc_spans_break_run(struct tc_spans *e, uint64_t until)
{
	struct span_cpu *cpu = e->cpu;

	if (cpu->running && !cpu->run_broken) {
		keep_broken_run(e, cpu->running, until, NULL, 0);
		tc_spans_count_broken(e, TC_SPAN_RUN, &cpu->running->who, cpu->number);
	} else if (cpu->current) {
		keep_broken_run(e, cpu->current, until, NULL, 0);
	}
	cpu->current = NULL;
	cpu->run_broken = true;
	cpu->interrupt_time = 0;
}

static TC_ALWAYS_INLINE void add_run(struct tc_spans *e, const struct span_task *task,
				     const char *state, int32_t prio)
{
	const struct span_cpu *cpu = e->cpu;
	struct tc_span *span;

	if (!wants(e, TC_SPAN_RUN)) {
		note_start(e, TC_SPAN_RUN, cpu->run_start);
		return;
	}
	span = tc_spans_draft(e, TC_SPAN_RUN, &task->who, cpu->run_start);
	span->self = difference(span->duration, cpu->interrupt_time);
	span->sched.state = state;
	span->sched.prio = TC_MIN(cpu->prio, prio);
	tc_spans_add(e, span, task->who.selected);
}

static inline void begin_run(struct tc_spans *e, struct span_task *task)
{
	struct span_cpu *cpu = e->cpu;

	cpu->running = task;
	cpu->run_start = e->now;
	cpu->run_broken = false;
	cpu->interrupt_time = 0;
}

static void end_run(struct tc_spans *e, struct span_task *task, const char *state, int32_t prio)
{
	struct span_cpu *cpu = e->cpu;
	struct span_task *expected = cpu->running;

	if (TC_LIKELY(expected == task && !cpu->run_broken && task->state == TASK_RUNNING)) {
		add_run(e, task, state, prio);
		return;
	}
	if (!expected || cpu->run_broken) {
		keep_broken_run(e, task, e->now, state, prio);
	} else {
		/* A switch is missing, though no loss was marked: a filter, most likely. */
		tc_spans_count_broken(e, TC_SPAN_RUN, &expected->who, cpu->number);
		if (expected->state == TASK_RUNNING && expected->seen.cpu == cpu)
			expected->state = TASK_UNKNOWN;
	}
	if (expected != task)
		tc_spans_count_broken(e, TC_SPAN_RUN, &task->who, cpu->number);
}

static void drop_wakeup(struct tc_spans *e, struct span_task *task)
{
	if (task->wake_state != WAKE_NONE && task->state != TASK_RUNNING)
		tc_spans_count_broken(e, TC_SPAN_WAKEUP, &task->who, task->queued.cpu->number);
	task->wake_state = WAKE_NONE;
}

static enum tc_span_kind absence_of(const struct span_task *task)
{
	return task->state == TASK_ASLEEP ? TC_SPAN_SLEEP : TC_SPAN_PREEMPT;
}

void tc_spans_end_waits(struct tc_spans *e, struct span_task *task)
{
	drop_wakeup(e, task);
	if (task->state == TASK_ASLEEP || task->state == TASK_PREEMPTED)
		tc_spans_count_broken(e, absence_of(task), &task->who, task->left_cpu);
	task->state = TASK_UNKNOWN;
}

static inline void leave_cpu(struct tc_spans *e, struct span_task *task, const char *state,
			     struct tc_path *path)
{
	task->state = state[0] == 'R' ? TASK_PREEMPTED : TASK_ASLEEP;
	task->off_broken = false;
	task->birth_stage = BIRTH_NONE;
	task->left_at = e->now;
	task->left_cpu = e->cpu->number;
	task->left_state = state;
	task->left_path = path;
	e->lane->left = task;
}

static void switch_out(struct tc_spans *e, struct span_task *task, const char *state)
{
	const struct span_frame *interrupt = top_frame(&task->interrupts);
	const struct span_frame *call = top_frame(&task->calls);

	/* Only a softirq can be preempted, on a real-time kernel. */
	if (interrupt && interrupt->kind == TC_SPAN_IRQ)
		tc_spans_break_stack(e, task, &task->interrupts);
	if (!task->who.pid)
		return;
	if (task->state != TASK_RUNNING && task->state != TASK_UNKNOWN)
		tc_spans_end_waits(e, task);
	/* A wakeup that began as the task was going to sleep makes it wait from now. */
	if (task->wake_state == WAKE_BEGUN && task->state == TASK_RUNNING && state[0] != 'R')
		task->woken_at = e->now;
	else
		task->wake_state = WAKE_NONE;
	leave_cpu(e, task, state, call ? call->path : NULL);
	if (tc_task_state_is_dead(state)) {
		task->state = TASK_UNKNOWN;
		task->wake_state = WAKE_NONE;
		tc_spans_end_task(e, task);
	}
}

static TC_ALWAYS_INLINE void add_wakeup(struct tc_spans *e, const struct span_task *task,
					int32_t prio)
{
	struct tc_span *span = tc_spans_draft(e, TC_SPAN_WAKEUP, &task->who, task->woken_at);

	/* The CPU that sched_waking names is only where the task last ran. */
	if (task->wake_state == WAKE_QUEUED)
		span->start_cpu = task->queued.cpu->number;
	span->sched.waker = task->waker;
	span->sched.prio = prio;
	tc_spans_add(e, span, task->who.selected);
}

static TC_ALWAYS_INLINE void add_absence(struct tc_spans *e, const struct span_task *task,
					 int32_t prio, bool woken)
{
	struct tc_span *span = tc_spans_draft(e, absence_of(task), &task->who, task->left_at);

	span->start_cpu = task->left_cpu;
	span->path = task->left_path;
	span->sched.state = task->left_state;
	span->sched.prio = prio;
	if (woken && task->state == TASK_ASLEEP) {
		span->self = TC_MIN(difference(task->woken_at, task->left_at), span->duration);
		span->sched.waker = task->waker;
	}
	tc_spans_add(e, span, task->who.selected);
}

/* The task has been on that CPU since it left its own, and may have run there unseen. */
static void check_visit(struct tc_spans *e, struct span_task *task, uint64_t number)
{
	const struct span_machine *machine = e->cpu->machine;

	if ((task->state != TASK_ASLEEP && task->state != TASK_PREEMPTED) ||
	    number >= machine->nr_cpus || number == task->left_cpu)
		return;
	if (machine->cpus[number].in_loss || machine->cpus[number].loss_end > task->left_at)
		tc_spans_break_task(e, task);
}

/* Whether the CPU that the task was last moved to has had events missing since. */
static inline bool check_move(struct tc_spans *e, struct span_task *task)
{
	const struct span_cpu *cpu = TC_TAKE(task->moved.cpu);

	if (TC_LIKELY(!cpu || (!cpu->in_loss && cpu->losses == task->moved.losses)))
		return false;
	tc_spans_break_task(e, task);
	return true;
}

static void on_migrate(struct tc_spans *e, const struct handler *h)
{
	struct span_machine *machine = e->cpu->machine;
	struct span_task *task = tc_map_get(&machine->tasks, (int32_t)number_of(e, h, MOVED_PID));
	uint64_t destination = number_of(e, h, DEST_CPU);

	if (!task || task->state == TASK_RUNNING)
		return;
	check_visit(e, task, number_of(e, h, ORIG_CPU));
	if (check_move(e, task))
		drop_wakeup(e, task);
	if (h->fields[DEST_CPU] && destination < machine->nr_cpus)
		task->moved = watch_on(e, &machine->cpus[destination]);
}

static bool is_long_enough(const struct tc_spans *e, uint64_t start)
{
	return difference(e->now, start) >= e->options.shortest_wait;
}

static TC_ALWAYS_INLINE void switch_in(struct tc_spans *e, struct span_task *task, int32_t prio)
{
	bool strayed = check_move(e, task);
	bool absent = task->state == TASK_ASLEEP || task->state == TASK_PREEMPTED;
	bool woken = task->wake_state != WAKE_NONE && task->state != TASK_RUNNING;
	bool whole = !woken || (!strayed && watch_holds(e, &task->queued));
	struct span_frame *softirq = top_frame(&task->interrupts);

	if (absent)
		note_start(e, absence_of(task), task->left_at);
	if (woken && whole) {
		note_start(e, TC_SPAN_WAKEUP, task->woken_at);
		if (wants(e, TC_SPAN_WAKEUP) && is_long_enough(e, task->woken_at))
			add_wakeup(e, task, prio);
	} else if (woken || (task->state == TASK_ASLEEP && e->saw_wakeup)) {
		tc_spans_count_broken(e, TC_SPAN_WAKEUP, &task->who, e->cpu->number);
	}
	if (absent && (task->off_broken || !whole))
		tc_spans_count_broken(e, absence_of(task), &task->who, e->cpu->number);
	else if (absent && wants(e, absence_of(task)) &&
		 (task->state == TASK_ASLEEP || is_long_enough(e, task->left_at)))
		add_absence(e, task, prio, woken);
	if (absent && softirq)
		softirq->nested += difference(e->now, task->left_at);
	task->state = TASK_RUNNING;
	task->wake_state = WAKE_NONE;
	task->birth_stage = BIRTH_NONE;
}

static __attribute__((noinline)) void switch_anyhow(struct tc_spans *e, const struct handler *h)
{
	const char *state = state_name(e, number_of(e, h, PREV_STATE));
	int32_t pid = (int32_t)number_of(e, h, PREV_PID);
	struct span_task *task = pid == e->task->who.pid ? e->task : task_here(e, pid);
	struct span_cpu *cpu = e->cpu;

	/* A leader dies under the pid of the thread that took its own by an exec. */
	if (TC_UNLIKELY(task != cpu->running) && tc_task_state_is_dead(state) &&
	    task->state == TASK_RUNNING && cpu->running && !cpu->run_broken &&
	    cpu->running->who.pid && cpu->running->state == TASK_RUNNING)
		task = cpu->running;
	name_task(e, task, h, PREV_COMM);
	end_run(e, task, state, (int32_t)number_of(e, h, PREV_PRIO));
	switch_out(e, task, state);

	task = task_here(e, (int32_t)number_of(e, h, NEXT_PID));
	name_task(e, task, h, NEXT_COMM);
	cpu->prio = (int32_t)number_of(e, h, NEXT_PRIO);
	switch_in(e, task, cpu->prio);
	begin_run(e, task);
}

/*
 * switch_anyhow() for nearly every switch: from the task that was running to one that is known,
 * with no new name, death, open call or loss near. Otherwise it changes nothing, and returns false.
 */
static TC_ALWAYS_INLINE bool switch_plainly(struct tc_spans *e, const struct handler *h)
{
	const uint32_t forms = INT_FIELD(PREV_PID) | INT_FIELD(PREV_PRIO) | COMM_FIELD(PREV_COMM) |
			       INT_FIELD(NEXT_PID) | INT_FIELD(NEXT_PRIO) | COMM_FIELD(NEXT_COMM);
	const uint8_t *data = e->row->data;
	struct span_task *last = e->task, *next;
	struct span_cpu *cpu = e->cpu;
	const char *state;
	int32_t pid;

	if (TC_UNLIKELY((h->forms & forms) != forms || e->row->size < h->whole_size ||
			last != cpu->running || cpu->run_broken || last->state != TASK_RUNNING ||
			last->wake_state || last->interrupts.count || last->calls.count ||
			last->who.pid != int_in(data, h, PREV_PID) ||
			!is_named_so(last, data, h, PREV_COMM)))
		return false;
	state = tc_map_get(&cpu->machine->states, number_of(e, h, PREV_STATE));
	pid = int_in(data, h, NEXT_PID);
	next = pid ? tc_map_get(&cpu->machine->tasks, pid) : cpu->idle;
	if (TC_UNLIKELY(!state || tc_task_state_is_dead(state) || !next ||
			!is_named_so(next, data, h, NEXT_COMM) || !watch_holds(e, &next->seen)))
		return false;
	add_run(e, last, state, int_in(data, h, PREV_PRIO));
	if (last->who.pid)
		leave_cpu(e, last, state, NULL);
	cpu->current = next;
	next->seen = watch_on(e, cpu);
	cpu->prio = int_in(data, h, NEXT_PRIO);
	switch_in(e, next, cpu->prio);
	begin_run(e, next);
	return true;
}

static void on_switch(struct tc_spans *e, const struct handler *h)
{
	e->counts.events[TC_SPAN_RUN]++;
	e->counts.events[TC_SPAN_PREEMPT]++;
	e->counts.events[TC_SPAN_SLEEP]++;
	if (TC_UNLIKELY(!switch_plainly(e, h)))
		switch_anyhow(e, h);
}

static struct tc_waker present_waker(struct tc_spans *e, const struct handler *h)
{
	const struct span_task *task = e->task;
	const struct span_frame *interrupt = top_frame(&task->interrupts);
	struct tc_waker waker = {
		.comm = task->who.comm,
		.pid = task->who.pid,
		.cpu = e->cpu->number,
		.context = context_of(e, h),
	};

	/* Imported text may have no flags, and a trace may have entries but no exits. */
	if (interrupt && waker.context == TC_CONTEXT_TASK && e->saw_interrupt_exit)
		waker.context = interrupt->kind == TC_SPAN_IRQ ? TC_CONTEXT_IRQ :
								 TC_CONTEXT_SOFTIRQ;
	if (interrupt && waker.context != TC_CONTEXT_TASK &&
	    (waker.context == TC_CONTEXT_IRQ) == (interrupt->kind == TC_SPAN_IRQ))
		waker.interrupt = interrupt->name;
	return waker;
}

static void wake(struct tc_spans *e, const struct handler *h, struct span_task *task,
		 enum wake_state stage)
{
	struct span_machine *machine = e->cpu->machine;
	uint64_t target = h->fields[TARGET_CPU] ? number_of(e, h, TARGET_CPU) : UINT64_MAX;
	const struct watch *seen = &task->seen;

	e->counts.events[TC_SPAN_WAKEUP]++;
	e->saw_wakeup = true;
	if (!task->who.pid || (h->fields[SUCCESS] && !number_of(e, h, SUCCESS)))
		return;
	name_task(e, task, h, WOKEN_COMM);
	if (seen->cpu && (seen->cpu->in_loss || seen->cpu->losses != seen->losses))
		tc_spans_break_task(e, task);
	/* The CPU that sched_waking names is where the task last ran. */
	if (stage == WAKE_BEGUN)
		check_visit(e, task, target);
	if (stage == WAKE_BEGUN || (task->moved.cpu && task->moved.cpu->number != target))
		check_move(e, task);
	/* sched_wakeup may come from the target CPU, so sched_waking knows the waker better. */
	if (stage == WAKE_BEGUN || task->wake_state != WAKE_BEGUN ||
	    task->queued.cpu->losses != task->queued.losses) {
		drop_wakeup(e, task);
		task->waker = present_waker(e, h);
		if (task->nr_sections)
			tc_spans_lock_woken(task);
	}
	/* A task that is woken before it has left its CPU never waits. */
	task->wake_state = stage == WAKE_QUEUED && task->state == TASK_RUNNING ? WAKE_NONE : stage;
	task->woken_at = e->now;
	task->queued = watch_on(e, target < machine->nr_cpus ? &machine->cpus[target] : e->cpu);
}

static void on_waking(struct tc_spans *e, const struct handler *h)
{
	wake(e, h, find_task(e, (int32_t)number_of(e, h, WOKEN_PID)), WAKE_BEGUN);
}

static void on_wakeup(struct tc_spans *e, const struct handler *h)
{
	wake(e, h, find_task(e, (int32_t)number_of(e, h, WOKEN_PID)), WAKE_QUEUED);
}

static void on_wakeup_new(struct tc_spans *e, const struct handler *h)
{
	wake(e, h, tc_spans_birth(e, (int32_t)number_of(e, h, WOKEN_PID), BIRTH_WAKEUP),
	     WAKE_QUEUED);
}

#define WAKE_FIELDS "pid", "comm", "target_cpu", "success"

/* Every kind needs these, for the names and lives of tasks. */
const struct rule tc_spans_sched_rules[] = {
	{ NULL,
	  "sched_switch",
	  on_switch,
	  FAMILY_SWITCH,
	  ALL_KINDS,
	  { "next_pid", "next_comm", "next_prio", "prev_pid", "prev_comm", "prev_state",
	    "prev_prio" } },
	{ NULL, "sched_waking", on_waking, FAMILY_WAKING, ALL_KINDS, { WAKE_FIELDS } },
	{ NULL, "sched_wakeup", on_wakeup, FAMILY_WAKEUP, ALL_KINDS, { WAKE_FIELDS } },
	{ NULL, "sched_wakeup_new", on_wakeup_new, FAMILY_WAKEUP_NEW, ALL_KINDS, { WAKE_FIELDS } },
	{ NULL,
	  "sched_migrate_task",
	  on_migrate,
	  FAMILY_MIGRATE,
	  ALL_KINDS,
	  { "pid", "orig_cpu", "dest_cpu" } },
	{ 0 },
};
