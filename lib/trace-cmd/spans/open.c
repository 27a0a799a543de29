/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spans/open.h"

#include "spans/engine.h"

static void add_open(struct tc_spans *e, enum tc_span_kind kind, const struct span_task *task,
		     uint64_t start)
{
	struct tc_span *span = tc_spans_draft(e, kind, &task->who, start);

	span->flags |= TC_SPAN_BROKEN;
	tc_spans_add(e, span, task->who.selected);
}

static void add_open_run(struct tc_spans *e, uint64_t now)
{
	const struct span_cpu *cpu = e->cpu;

	e->now = cpu->in_loss && cpu->last_ts ? cpu->last_ts : now;
	if (cpu->current && (!cpu->running || cpu->run_broken))
		add_open(e, TC_SPAN_RUN, cpu->current, TC_MAX(cpu->loss_end, e->first_ts));
	else if (cpu->current && cpu->current == cpu->running)
		add_open(e, TC_SPAN_RUN, cpu->current, cpu->run_start);
	e->now = now;
}

static void add_open_wait(struct tc_spans *e, const struct span_task *task, uint64_t since)
{
	if (task->state == TASK_RUNNING || (task->seen.cpu && task->seen.cpu->current == task))
		return;
	if (task->wake_state != WAKE_NONE && task->woken_at >= since) {
		e->cpu = task->queued.cpu;
		add_open(e, TC_SPAN_WAKEUP, task, task->woken_at);
	}
	if (task->state == TASK_PREEMPTED && task->left_at >= since) {
		e->cpu = &e->cpu->machine->cpus[task->left_cpu];
		add_open(e, TC_SPAN_PREEMPT, task, task->left_at);
	}
}

static void add_open_spans(struct tc_spans *e, struct span_machine *machine, uint64_t now)
{
	uint64_t whole_since = 0;

	e->source = machine->source->index;
	for (uint32_t i = 0; i < machine->nr_cpus; i++) {
		e->cpu = &machine->cpus[i];
		add_open_run(e, now);
		whole_since = TC_MAX(whole_since, e->cpu->loss_end);
		if (e->cpu->in_loss && e->cpu->last_ts)
			whole_since = UINT64_MAX;
	}
	tc_map_for_each (entry, &machine->tasks)
		add_open_wait(e, entry->value, whole_since);
}

struct tc_error *tc_spans_open(struct tc_spans *spans, uint64_t now,
			       const struct tc_span_batch **out)
{
	uint64_t last = spans->now;

	for (size_t i = 0; i < spans->nr_machines; i++)
		add_open_spans(spans, &spans->machines[i], now);
	spans->now = last;
	return tc_spans_feed(spans, NULL, 0, out);
}

void tc_spans_assume_running(struct tc_spans *spans, uint32_t cpu, int32_t pid)
{
	if (!spans->nr_machines || cpu >= spans->machines->nr_cpus)
		return;
	spans->cpu = &spans->machines->cpus[cpu];
	if (!spans->cpu->last_ts)
		spans->cpu->current = find_task(spans, pid);
}
