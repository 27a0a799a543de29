/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What waits under a key for its end. */
#include "spans/engine.h"

/* More than this many open at once means that their ends are not being recorded. */
#define MAX_PENDING (1U << 20)

struct span_pending *tc_pending_new(struct tc_spans *e)
{
	struct span_pending *pending = malloc(sizeof(*pending));

	e->failed |= !pending;
	if (pending)
		*pending =
			(struct span_pending){ .who = e->task->who, .begun = watch_on(e, e->cpu) };
	return pending;
}

void tc_pending_drop(struct tc_spans *e, struct span_pending *pending, enum tc_span_kind kind)
{
	if (pending)
		tc_spans_count_broken(e, kind, &pending->who, pending->begun.cpu->number);
	free(pending);
}

struct tc_span *tc_pending_draft(struct tc_spans *e, const struct span_pending *pending,
				 enum tc_span_kind kind)
{
	struct tc_span *span;

	if (!pending || !watch_holds(e, &pending->begun)) {
		tc_spans_count_broken(e, kind, pending ? &pending->who : &e->task->who,
				      e->cpu->number);
		return NULL;
	}
	span = tc_spans_draft(e, kind, &pending->who, pending->begun.ts);
	span->start_cpu = pending->begun.cpu->number;
	return span;
}

void tc_pendings_add(struct tc_spans *e, struct pendings *set, uint64_t key,
		     struct span_pending *pending)
{
	struct span_pending *last = tc_map_get(&set->lists, key);

	if (!pending || (!last && !tc_map_put(&set->lists, key, pending))) {
		free(pending);
		e->failed = true;
		return;
	}
	while (last && last->next)
		last = last->next;
	if (last)
		last->next = pending;
	set->count++;
}

struct span_pending *tc_pendings_take(struct tc_spans *e, struct pendings *set, uint64_t key,
				      struct span_pending *pending)
{
	struct span_pending *before = pending ? tc_map_get(&set->lists, key) : NULL;

	if (!before)
		return NULL;
	if (before != pending) {
		while (before->next && before->next != pending)
			before = before->next;
		before->next = pending->next;
	} else {
		tc_map_remove(&set->lists, key);
		e->failed |= pending->next && !tc_map_put(&set->lists, key, pending->next);
	}
	pending->next = NULL;
	set->count--;
	return pending;
}

static void free_list(void *list)
{
	for (struct span_pending *pending = list, *next; pending; pending = next) {
		next = pending->next;
		free(pending);
	}
}

void tc_pendings_free(struct pendings *set)
{
	tc_map_free(&set->lists, free_list);
	set->count = 0;
}

void tc_pendings_drop(struct tc_spans *e, struct pendings *set, enum tc_span_kind kind)
{
	tc_map_for_each (entry, &set->lists) {
		for (const struct span_pending *pending = entry->value; pending;
		     pending = pending->next)
			tc_spans_count_broken(e, kind, &pending->who, pending->begun.cpu->number);
	}
	tc_pendings_free(set);
}

void tc_pendings_make_room(struct tc_spans *e, struct pendings *set, enum tc_span_kind kind)
{
	if (set->count < MAX_PENDING)
		return;
	tc_pendings_drop(e, set, kind);
	tc_spans_hit_limit(e, kind, "1,048,576 open requests or pairs");
}

struct span_pending *tc_pendings_take_first(struct tc_spans *e, struct pendings *set, uint64_t key)
{
	return tc_pendings_take(e, set, key, tc_map_get(&set->lists, key));
}

struct span_pending *tc_pendings_replace(struct tc_spans *e, struct pendings *set, uint64_t key,
					 enum tc_span_kind kind)
{
	tc_pending_drop(e, tc_pendings_take_first(e, set, key), kind);
	tc_pendings_make_room(e, set, kind);
	tc_pendings_add(e, set, key, tc_pending_new(e));
	return tc_map_get(&set->lists, key);
}
