/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What waits under a key for its end, and the pairs of any two events. */
#include "spans/engine.h"

#include "base/suggest.h"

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
	e->counts.limit = "1,048,576 open requests or pairs";
}

/* `text` is set if the key is no number. */
static uint64_t pair_key(struct tc_spans *e, const struct tc_field *field, const char **text)
{
	struct tc_blob bytes;

	e->counts.events[TC_SPAN_PAIR]++;
	*text = NULL;
	if (!field)
		return e->cpu->number;
	if (!(field->flags & TC_FIELD_STRING))
		return tc_field_number(field, e->row->data, e->row->size);
	bytes = tc_field_string(field, e->row->data, e->row->size);
	*text = tc_spans_intern(e, bytes.data, bytes.size);
	return (uintptr_t)*text;
}

static struct span_pending *take_pair(struct tc_spans *e, uint64_t key)
{
	struct pendings *pairs = &e->cpu->machine->pairs;

	return tc_pendings_take(e, pairs, key, tc_map_get(&pairs->lists, key));
}

/* Of two with one key, the earlier is given up. */
void tc_spans_pair_start(struct tc_spans *e)
{
	struct pendings *pairs = &e->cpu->machine->pairs;
	const char *text;
	uint64_t key = pair_key(e, e->options.between[0].field, &text);

	tc_pending_drop(e, take_pair(e, key), TC_SPAN_PAIR);
	tc_pendings_make_room(e, pairs, TC_SPAN_PAIR);
	tc_pendings_add(e, pairs, key, tc_pending_new(e));
}

void tc_spans_pair_end(struct tc_spans *e)
{
	const char *text;
	uint64_t key = pair_key(e, e->options.between[1].field, &text);
	TC_AUTO_FREE struct span_pending *pending = take_pair(e, key);
	struct tc_span *span = tc_pending_draft(e, pending, TC_SPAN_PAIR);

	if (!span)
		return;
	if (text)
		span->name = text;
	else
		span->number = (int64_t)key;
	tc_spans_add(e, span, pending->who.selected);
}

static struct tc_error *unknown_event(struct tc_schema *schema, const char *name)
{
	struct tc_suggest nearest = { .wanted = name };

	for (size_t i = 0; i < tc_schema_nr_events(schema); i++) {
		const char *system, *candidate;

		tc_schema_event_names(schema, i, &system, &candidate);
		tc_suggest_offer(&nearest, candidate);
	}
	return tc_error_hint(
		tc_suggest_hint(&nearest,
				tc_error_new(TC_EUSAGE, "the trace has no event '%s'", name)),
		"if the name is right, record it with: trace-cmd record -e %s", name);
}

static struct tc_error *unknown_field(const struct tc_event *event, const char *name)
{
	TC_AUTO_BUF list = { 0 };

	for (uint32_t i = event->nr_common; i < event->nr_fields; i++)
		tc_buf_printf(&list, "%s, ", event->fields[i].name);
	return tc_error_hint(tc_error_new(TC_EUSAGE, "%s has no field '%s'", event->name, name),
			     "its fields are %scommon_pid and common_cpu", tc_buf_str(&list));
}

struct tc_error *tc_span_end_parse(struct tc_schema *schema, const char *text,
				   struct tc_span_end *out)
{
	TC_AUTO_FREE char *copy = strdup(text);
	char *name, *field;

	TC_TRY_ALLOC(copy);
	field = strrchr(copy, '.');
	if (!field)
		return tc_error_new(TC_EUSAGE, "'%s' is not EVENT.field, such as sched_waking.pid",
				    text);
	*field++ = '\0';
	name = strpbrk(copy, ":/.");
	if (name)
		*name++ = '\0';
	out->event = tc_schema_find(schema, name ? copy : NULL, name ? name : copy);
	if (!out->event)
		return unknown_event(schema, name ? name : copy);
	out->field = tc_event_field(out->event, field);
	if (!out->field)
		return tc_streq(field, "common_cpu") ? NULL : unknown_field(out->event, field);
	if ((out->field->flags & (TC_FIELD_ARRAY | TC_FIELD_STRING)) == TC_FIELD_ARRAY)
		return tc_error_new(TC_EUSAGE, "%s is an array, not a number or a text", text);
	return NULL;
}
