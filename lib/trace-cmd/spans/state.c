/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a checkpoint holds: a routine for each struct of engine.h, which saves it or loads it. */
#include "spans/transfer.h"

/* A struct that grows stops the build here, until its routine and the version have been seen to. */
#define COVERS(type, size)                                                                         \
	_Static_assert(sizeof(void *) != 8 || sizeof(struct type) == (size),                       \
		       "transfer the new state of " #type ", and raise TC_SPANS_STATE_VERSION")

/* Whether a part that most tasks lack follows. */
static bool present(struct tc_transfer *t, bool is_there)
{
	return tc_transfer_number(t, is_there, 1);
}

static void transfer_watch(struct tc_transfer *t, struct watch *watch)
{
	COVERS(watch, 24);
	uint64_t number = watch->cpu ? watch->cpu->number + 1U : 0;

	if (!TRANSFER_UP_TO(t, number, t->machine->nr_cpus))
		return;
	watch->cpu = &t->machine->cpus[number - 1];
	TRANSFER_TIME(t, watch->ts);
	TRANSFER(t, watch->losses);
}

static void transfer_identity(struct tc_transfer *t, struct identity *who)
{
	COVERS(identity, 24);
	uint32_t pid = who->pid, generation = who->id >> 32;

	who->pid = (int32_t)TRANSFER(t, pid);
	who->id = (uint64_t)TRANSFER(t, generation) << 32 | pid;
	TRANSFER_NAME(t, who->comm);
	if (!t->out)
		who->selected = tc_spans_selects(t->engine, who);
}

static void transfer_frame(struct tc_transfer *t, struct span_frame *frame, uint32_t place,
			   uint32_t kinds)
{
	COVERS(span_frame, 64);
	TRANSFER_TIME(t, frame->start);
	TRANSFER(t, frame->nested);
	TRANSFER_TIME(t, frame->first_callee);
	TRANSFER(t, frame->key);
	TRANSFER_NAME(t, frame->name);
	TRANSFER_PATH(t, frame->path);
	TRANSFER(t, frame->depth);
	TRANSFER_UP_TO(t, frame->parent, place);
	TRANSFER_UP_TO(t, frame->level, place);
	TRANSFER_CPU(t, frame->cpu);
	TRANSFER_UP_TO(t, frame->kind, TC_NR_SPAN_KINDS - 1);
	tc_transfer_require(t, TC_SPAN_BIT(frame->kind) & kinds);
	if (!t->engine->options.paths)
		frame->path = NULL;
}

static void transfer_stack(struct tc_transfer *t, struct span_stack *stack, uint32_t kinds)
{
	COVERS(span_stack, 24);
	uint32_t count = tc_transfer_number(t, stack->count, MAX_DEPTH);

	if (!count)
		return;
	if (!t->out) {
		stack->frames = calloc(count, sizeof(*stack->frames));
		stack->count = stack->capacity = stack->frames ? count : 0;
		t->failed |= !stack->frames;
	}
	TRANSFER_UP_TO(t, stack->nr_broken, stack->count);
	for (uint32_t i = 0; i < stack->count; i++)
		transfer_frame(t, &stack->frames[i], i, kinds);
	/* The pass that saved it may have followed more kinds than this one does. */
	if (!(t->engine->tracked & kinds))
		stack->count = stack->nr_broken = 0;
}

static void transfer_waker(struct tc_transfer *t, struct tc_waker *waker)
{
	COVERS(tc_waker, 24);
	TRANSFER_NAME(t, waker->comm);
	TRANSFER_TEXT(t, waker->interrupt);
	TRANSFER(t, waker->pid);
	TRANSFER_CPU(t, waker->cpu);
	TRANSFER_UP_TO(t, waker->context, TC_CONTEXT_IRQ);
}

static void transfer_section(struct tc_transfer *t, struct span_section *section)
{
	COVERS(span_section, 80);
	TRANSFER_UP_TO(t, section->kind, TC_SPAN_RECLAIM);
	tc_transfer_require(t, section->kind >= TC_SPAN_LOCK);
	TRANSFER_TIME(t, section->start);
	TRANSFER(t, section->key);
	TRANSFER(t, section->number);
	TRANSFER_NAME(t, section->name);
	TRANSFER_TEXT(t, section->type);
	tc_transfer_require(t, section->type || section->kind == TC_SPAN_RECLAIM);
	TRANSFER_PATH(t, section->path);
	if (present(t, section->waker.comm))
		transfer_waker(t, &section->waker);
	TRANSFER_CPU(t, section->cpu);
	TRANSFER(t, section->context);
	TRANSFER(t, section->sleeps);
	TRANSFER(t, section->broken);
	if (!(t->engine->tracked & TC_SPAN_BIT(TC_SPAN_STACK)))
		section->path = NULL;
}

static void transfer_sections(struct tc_transfer *t, struct span_task *task)
{
	uint32_t count =
		tc_transfer_number(t, task->nr_sections, (uint64_t)MAX_SECTIONS * TC_NR_SPAN_KINDS);

	if (!t->out && count) {
		task->sections = calloc(count, sizeof(*task->sections));
		task->nr_sections = task->section_capacity = task->sections ? count : 0;
		t->failed |= !task->sections;
	}
	for (uint32_t i = 0; i < task->nr_sections;) {
		transfer_section(t, &task->sections[i]);
		if (t->out || t->engine->tracked & TC_SPAN_BIT(task->sections[i].kind))
			i++;
		else
			tc_section_remove(task, &task->sections[i]);
	}
}

static void transfer_waits(struct tc_transfer *t, struct span_task *task)
{
	TRANSFER_UP_TO(t, task->state, TASK_ASLEEP);
	TRANSFER(t, task->off_broken);
	if (task->state == TASK_PREEMPTED || task->state == TASK_ASLEEP) {
		TRANSFER_CPU(t, task->left_cpu);
		TRANSFER_TIME(t, task->left_at);
		TRANSFER_NAME(t, task->left_state);
		TRANSFER_PATH(t, task->left_path);
	}
	if (!(t->engine->tracked & PATH_KINDS))
		task->left_path = NULL;
	transfer_watch(t, &task->moved);
	if (!TRANSFER_UP_TO(t, task->wake_state, WAKE_QUEUED))
		return;
	TRANSFER_TIME(t, task->woken_at);
	transfer_watch(t, &task->queued);
	tc_transfer_require(t, task->queued.cpu);
	transfer_waker(t, &task->waker);
}

static void transfer_calls(struct tc_transfer *t, struct span_task *task)
{
	transfer_stack(t, &task->calls, TC_SPAN_BIT(TC_SPAN_CALL));
	if (!present(t, task->graph_clock.known || task->graph_clock.first_entry ||
				task->graph_clock.last_exit))
		return;
	TRANSFER(t, task->graph_clock.known);
	TRANSFER(t, task->graph_clock.offset);
	TRANSFER_TIME(t, task->graph_clock.first_entry);
	TRANSFER_TIME(t, task->graph_clock.last_exit);
}

static void transfer_syscall(struct tc_transfer *t, struct span_task *task)
{
	TRANSFER(t, task->syscall.closing);
	if (!TRANSFER(t, task->syscall.entered))
		return;
	TRANSFER(t, task->syscall.broken);
	TRANSFER(t, task->named_by_exec);
	TRANSFER_TIME(t, task->syscall.start);
	TRANSFER(t, task->syscall.number);
	TRANSFER_NAME(t, task->syscall.name);
	TRANSFER_TEXT(t, task->syscall.event_name);
	TRANSFER_CPU(t, task->syscall.cpu);
}

/* `raw_comm` only spares work, and `held_in` means nothing between sweeps. */
static void transfer_task(struct tc_transfer *t, struct span_task *task)
{
	COVERS(span_task, 344);
	transfer_identity(t, &task->who);
	transfer_watch(t, &task->seen);
	TRANSFER_UP_TO(t, task->birth_stage, BIRTH_WAKEUP);
	TRANSFER(t, task->listed);
	TRANSFER(t, task->last_child);
	transfer_waits(t, task);
	transfer_calls(t, task);
	transfer_stack(t, &task->interrupts, TC_SPANS_INTERRUPT);
	transfer_stack(t, &task->markers, TC_SPAN_BIT(TC_SPAN_MARKER));
	transfer_syscall(t, task);
	transfer_sections(t, task);
}

static void load_task(struct tc_transfer *t)
{
	struct span_machine *machine = t->machine;
	struct span_task *task = calloc(1, sizeof(*task));

	if (task)
		transfer_task(t, task);
	if (!task || !task->who.pid || tc_map_get(&machine->tasks, task->who.pid) ||
	    !tc_map_put_hot(&machine->tasks, task->who.pid, task)) {
		tc_spans_free_task(task);
		t->failed = true;
	} else if (task->listed && TC_PUSH(machine->dead, machine->nr_dead)) {
		machine->dead[machine->nr_dead - 1] = task;
	}
}

static void transfer_tasks(struct tc_transfer *t)
{
	struct span_machine *machine = t->machine;
	uint64_t count = tc_transfer_number(t, machine->tasks.count, UINT64_MAX);

	if (t->out) {
		tc_map_for_each (entry, &machine->tasks)
			transfer_task(t, entry->value);
	}
	while (!t->out && !t->failed && count--)
		load_task(t);
}

static void transfer_generations(struct tc_transfer *t, struct tc_map *generations)
{
	uint64_t count = tc_transfer_number(t, generations->count, UINT64_MAX);
	struct tc_map_entry loaded = { 0 }, *entry = t->out ? NULL : &loaded;

	while (!t->failed && count--) {
		entry = t->out ? tc_map_next(generations, entry) : entry;
		TRANSFER(t, entry->key);
		entry->value = (void *)(uintptr_t)tc_transfer_number(t, (uintptr_t)entry->value,
								     UINT32_MAX);
		t->failed |= !t->out &&
			     (!entry->value || !tc_map_put(generations, entry->key, entry->value));
	}
}

/* One of the machine's tasks, the CPU's idle one, or none. */
static void transfer_reference(struct tc_transfer *t, const struct span_cpu *cpu,
			       struct span_task **task)
{
	int32_t pid = *task ? (*task)->who.pid : 0;

	if (!present(t, *task))
		return;
	*task = TRANSFER(t, pid) ? tc_map_get(&t->machine->tasks, pid) : cpu->idle;
	tc_transfer_require(t, *task);
}

static void transfer_cpu(struct tc_transfer *t, struct span_cpu *cpu)
{
	COVERS(span_cpu, 152);
	if (present(t, cpu->idle)) {
		cpu->idle = t->out ? cpu->idle : calloc(1, sizeof(*cpu->idle));
		if (cpu->idle)
			transfer_task(t, cpu->idle);
		tc_transfer_require(t, cpu->idle && !cpu->idle->who.pid);
	}
	transfer_reference(t, cpu, &cpu->current);
	transfer_reference(t, cpu, &cpu->running);
	TRANSFER_TIME(t, cpu->run_start);
	TRANSFER(t, cpu->interrupt_time);
	TRANSFER(t, cpu->prio);
	TRANSFER(t, cpu->run_broken);
	TRANSFER(t, cpu->in_loss);
	TRANSFER(t, cpu->losses);
	TRANSFER_TIME(t, cpu->loss_end);
	TRANSFER_TIME(t, cpu->last_ts);
	TRANSFER(t, cpu->timer_sequence);
	TRANSFER(t, cpu->timer_latency);
	for (size_t i = 0; i < NR_FAMILIES; i++)
		TRANSFER(t, cpu->owners[i]);
}

static void transfer_pending(struct tc_transfer *t, struct span_pending *pending, uint64_t *key)
{
	COVERS(span_pending, 104);
	TRANSFER(t, *key);
	transfer_identity(t, &pending->who);
	transfer_watch(t, &pending->begun);
	tc_transfer_require(t, pending->begun.cpu);
	TRANSFER(t, pending->first_sector);
	TRANSFER(t, pending->nr_sectors);
	TRANSFER(t, pending->sectors_left);
	TRANSFER(t, pending->value);
	TRANSFER_TEXT(t, pending->text);
	TRANSFER(t, pending->requeued);
}

static void transfer_pendings(struct tc_transfer *t, struct pendings *set)
{
	uint64_t count = tc_transfer_number(t, set->count, UINT64_MAX), key = 0;
	struct span_pending *last = NULL;

	if (t->out) {
		tc_map_for_each (entry, &set->lists) {
			for (struct span_pending *each = entry->value; each; each = each->next)
				transfer_pending(t, each, &entry->key);
		}
		return;
	}
	/* Those of one key come together, so that no list has to be walked. */
	for (; count && !t->failed; count--, set->count++) {
		struct span_pending *pending = calloc(1, sizeof(*pending));
		uint64_t last_key = key;

		if (pending)
			transfer_pending(t, pending, &key);
		if (pending && last && key == last_key) {
			last->next = pending;
		} else if (!pending || tc_map_get(&set->lists, key) ||
			   !tc_map_put(&set->lists, key, pending)) {
			free(pending);
			t->failed = true;
			return;
		}
		last = pending;
	}
}

/* Its tables of names only spare work. */
static void transfer_machine(struct tc_transfer *t, struct span_machine *machine)
{
	COVERS(span_machine, 448);
	t->machine = machine;
	transfer_tasks(t);
	transfer_generations(t, &machine->generations);
	for (uint32_t i = 0; i < machine->nr_cpus; i++)
		transfer_cpu(t, &machine->cpus[i]);
	transfer_pendings(t, &machine->inserted);
	transfer_pendings(t, &machine->requests);
	transfer_pendings(t, &machine->pairs);
	transfer_pendings(t, &machine->works);
	transfer_pendings(t, &machine->disabled);
}

static void transfer_sample(struct tc_transfer *t, struct sample *sample)
{
	COVERS(sample, 128);
	struct tc_span *span = &sample->span;
	struct identity who = { span->task, span->comm, span->pid, sample->selected };

	if (!TRANSFER(t, sample->held))
		return;
	TRANSFER(t, sample->of_user);
	transfer_identity(t, &who);
	sample->selected = who.selected;
	span->task = who.id;
	span->comm = who.comm;
	span->pid = who.pid;
	span->kind = TC_SPAN_STACK;
	span->end = TRANSFER_TIME(t, span->start);
	span->start_cpu = TRANSFER_CPU(t, span->cpu);
	TRANSFER_UP_TO(t, span->source, t->engine->trace->nr_sources - 1);
	TRANSFER_UP_TO(t, span->flags, TC_SPAN_TICKS);
	TRANSFER_NAME(t, span->name);
	TRANSFER_PATH(t, span->path);
	tc_transfer_require(t, span->path);
}

static void transfer_lane(struct tc_transfer *t, struct span_lane *lane)
{
	COVERS(span_lane, 448);
	struct tc_schema *schema = lane->cpu->machine->source->schema;

	t->machine = lane->cpu->machine;
	TRANSFER(t, lane->used);
	TRANSFER(t, lane->lost);
	transfer_reference(t, lane->cpu, &lane->left);
	for (size_t i = 0; i < TC_ARRAY_SIZE(lane->samples); i++) {
		uint64_t number = lane->last_event[i] ? lane->last_event[i]->index + 1 : 0;

		if (TRANSFER_UP_TO(t, number, tc_schema_nr_events(schema)))
			lane->last_event[i] = tc_schema_event_at(schema, number - 1);
		transfer_sample(t, &lane->samples[i]);
	}
}

/* The counts of spans are not state: they are those of the range that is asked for. */
void tc_transfer_counts(struct tc_transfer *t)
{
	COVERS(tc_span_counts, 512);
	struct tc_span_counts *counts = &t->engine->counts;

	for (size_t kind = 0; kind < TC_NR_SPAN_KINDS; kind++)
		TRANSFER(t, counts->events[kind]);
	TRANSFER(t, counts->call_entries);
	tc_spans_forget_untracked(t->engine);
	TRANSFER(t, counts->repeated);
	TRANSFER_TEXT(t, counts->limit);
}

void tc_transfer_state(struct tc_transfer *t)
{
	struct tc_spans *e = t->engine;

	TRANSFER(t, e->now);
	TRANSFER(t, e->first_ts);
	TRANSFER(t, e->started);
	TRANSFER(t, e->saw_interrupt_exit);
	TRANSFER(t, e->saw_wakeup);
	tc_transfer_counts(t);
	for (size_t i = 0; i < e->nr_machines; i++)
		transfer_machine(t, &e->machines[i]);
	for (uint32_t i = 0; i < e->trace->nr_lanes; i++) {
		if (e->lanes[i].cpu)
			transfer_lane(t, &e->lanes[i]);
	}
}
