/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a task begins and ends itself, but need not nest; and of those, work items and reclaim. */
#include "spans/engine.h"

struct span_section *tc_section_find(const struct span_task *task, enum tc_span_kind kind,
				     uint64_t key)
{
	for (size_t i = task->nr_sections; i--;) {
		if (task->sections[i].kind == kind && task->sections[i].key == key)
			return &task->sections[i];
	}
	return NULL;
}

void tc_section_remove(struct span_task *task, struct span_section *section)
{
	task->nr_sections--;
	memmove(section, section + 1,
		(task->sections + task->nr_sections - section) * sizeof(*section));
}

static void break_section(struct tc_spans *e, const struct span_task *task,
			  struct span_section *section)
{
	if (!section->broken)
		tc_spans_count_broken(e, section->kind, &task->who, section->cpu);
	section->broken = true;
}

void tc_spans_break_sections(struct tc_spans *e, struct span_task *task)
{
	for (size_t i = 0; i < task->nr_sections; i++)
		break_section(e, task, &task->sections[i]);
}

/* The oldest of a kind, if the task has as many as it may. */
static struct span_section *find_surplus(const struct span_task *task, enum tc_span_kind kind)
{
	size_t count = 0;

	for (size_t i = task->nr_sections; i--;) {
		if (task->sections[i].kind == kind && ++count == MAX_SECTIONS)
			return &task->sections[i];
	}
	return NULL;
}

struct span_section *tc_section_begin(struct tc_spans *e, enum tc_span_kind kind, uint64_t key,
				      const char *name)
{
	struct span_task *task = e->task;
	struct span_section *section = tc_section_find(task, kind, key) ?: find_surplus(task, kind);

	e->counts.events[kind]++;
	if (section) {
		break_section(e, task, section);
		tc_section_remove(task, section);
	}
	if (task->nr_sections == task->section_capacity) {
		section = reallocarray(task->sections, task->nr_sections + 1, sizeof(*section));
		e->failed |= !section;
		if (!section)
			return &e->spare_section;
		task->sections = section;
		task->section_capacity++;
	}
	section = &task->sections[task->nr_sections++];
	*section = (struct span_section){
		.start = e->now, .key = key, .name = name, .cpu = e->cpu->number, .kind = kind
	};
	return section;
}

struct tc_span *tc_section_end(struct tc_spans *e, enum tc_span_kind kind, uint64_t key)
{
	struct span_section *section = tc_section_find(e->task, kind, key);
	struct tc_span *span = NULL;

	e->counts.events[kind]++;
	if (!section) {
		tc_spans_count_broken(e, kind, &e->task->who, e->cpu->number);
		return NULL;
	}
	if (!section->broken) {
		span = tc_spans_draft(e, kind, &e->task->who, section->start);
		span->name = section->name;
		span->path = section->path;
		span->start_cpu = section->cpu;
		if (kind == TC_SPAN_LOCK) {
			span->lock.address = section->number;
			span->lock.releaser = section->waker;
			span->lock.type = section->type;
		} else {
			span->number = (int64_t)section->number;
			span->type = section->type;
		}
	}
	tc_section_remove(e->task, section);
	return span;
}

enum { WORK, FUNCTION };

static void on_queue_work(struct tc_spans *e, const struct handler *h)
{
	e->counts.events[TC_SPAN_WORK]++;
	tc_pendings_replace(e, &e->cpu->machine->works, number_of(e, h, WORK), TC_SPAN_WORK);
}

/* The wait is the worker's, since what it did meanwhile is what kept the item waiting. */
static void on_work_start(struct tc_spans *e, const struct handler *h)
{
	uint64_t work = number_of(e, h, WORK), function = number_of(e, h, FUNCTION);
	TC_AUTO_FREE struct span_pending *queued =
		tc_pendings_take_first(e, &e->cpu->machine->works, work);
	const char *name = tc_spans_symbol(e, function);
	struct span_section *section;
	struct tc_span *span;

	if (queued)
		queued->who = e->task->who;
	span = tc_pending_draft(e, queued, TC_SPAN_WORK);
	if (span) {
		span->name = name;
		span->type = "waiting";
		tc_spans_add(e, span, e->task->who.selected);
	}
	section = tc_section_begin(e, TC_SPAN_WORK, work, name);
	section->type = "running";
}

static void on_work_end(struct tc_spans *e, const struct handler *h)
{
	struct tc_span *span = tc_section_end(e, TC_SPAN_WORK, number_of(e, h, WORK));

	if (span)
		tc_spans_add(e, span, e->task->who.selected);
}

static const char *reclaim_name(const struct handler *h)
{
	return strchr(h->rule->pattern, '*') ? h->name : "compaction";
}

static uint64_t reclaim_key(const struct handler *h)
{
	return tc_hash_bytes(reclaim_name(h), strlen(reclaim_name(h)));
}

static void on_reclaim_begin(struct tc_spans *e, const struct handler *h)
{
	const char *name = tc_spans_intern(e, reclaim_name(h), strlen(reclaim_name(h)));

	tc_section_begin(e, TC_SPAN_RECLAIM, reclaim_key(h), name)->number =
		h->fields[1] ? number_of(e, h, 1) : UINT64_MAX;
}

static void on_reclaim_end(struct tc_spans *e, const struct handler *h)
{
	struct tc_span *span = tc_section_end(e, TC_SPAN_RECLAIM, reclaim_key(h));

	if (!span)
		return;
	span->result = (int64_t)number_of(e, h, 1);
	tc_spans_add(e, span, e->task->who.selected);
}

#define WORKS FAMILY_WORK, TC_SPAN_BIT(TC_SPAN_WORK)
#define RECLAIMS FAMILY_RECLAIM, TC_SPAN_BIT(TC_SPAN_RECLAIM)

const struct rule tc_spans_section_rules[] = {
	{ NULL, "workqueue_queue_work", on_queue_work, WORKS, { "work" } },
	{ NULL, "workqueue_execute_start", on_work_start, WORKS, { "work", "function" } },
	{ NULL, "workqueue_execute_end", on_work_end, WORKS, { "work" } },
	{ NULL, "mm_vmscan_*_begin", on_reclaim_begin, RECLAIMS, { "common_pid", "order" } },
	{ NULL, "mm_vmscan_*_end", on_reclaim_end, RECLAIMS, { "common_pid", "nr_reclaimed" } },
	{ NULL, "mm_compaction_begin", on_reclaim_begin, RECLAIMS, { "common_pid" } },
	{ NULL, "mm_compaction_end", on_reclaim_end, RECLAIMS, { "common_pid" } },
	{ 0 },
};
