/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Spans whose ends are matched by a key: block requests, and pairs of any two events. */
#include "analyze/engine.h"

#include "base/suggest.h"

/* More than this many open at once means that their ends are not being recorded. */
#define MAX_PENDING (1U << 20)
/* A request that is merged into another is never issued, so its note must go some time. */
#define MAX_INSERTED (1U << 14)
#define SECTOR_SIZE 512U
#define MINOR_BITS 20

struct pending {
	struct identity who;
	struct watch begun;
	uint64_t first_sector, nr_sectors, sectors_left;
};

static void drop(struct tc_spans *e, struct pending *pending, enum tc_span_kind kind)
{
	if (pending)
		tc_spans_count_broken(e, kind, &pending->who, pending->begun.cpu->number);
	free(pending);
}

void tc_spans_drop_pending(struct tc_spans *e, struct tc_map *pending, enum tc_span_kind kind)
{
	tc_map_for_each (entry, pending)
		drop(e, entry->value, kind);
	tc_map_free(pending, NULL);
}

/* Takes over `pending`. Of two with one key, the earlier is given up. */
static void keep(struct tc_spans *e, struct tc_map *map, enum tc_span_kind kind, uint64_t key,
		 struct pending *pending)
{
	if (map->count == MAX_PENDING)
		tc_spans_drop_pending(e, map, kind);
	drop(e, tc_map_remove(map, key), kind);
	if (!pending || !tc_map_put(map, key, pending)) {
		free(pending);
		e->failed = true;
	}
}

static struct pending *new_pending(struct tc_spans *e, uint64_t sector, uint64_t nr_sectors)
{
	struct pending *pending = malloc(sizeof(*pending));

	if (pending)
		*pending = (struct pending){ e->task->who, watch_on(e, e->cpu), sector, nr_sectors,
					     nr_sectors };
	return pending;
}

/* The span of `pending`, which may be NULL, or NULL if it is broken. */
static struct tc_span *draft(struct tc_spans *e, const struct pending *pending,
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

enum { DEV, SECTOR, NR_SECTOR, RWBS, ERROR, ERRORS };

struct request {
	const char *operation;
	uint64_t device, sector, nr_sectors;
};

static struct request read_request(struct tc_spans *e, const struct handler *h)
{
	static const struct {
		char letter;
		const char *name;
	} operations[] = {
		{ 'D', "discard" }, { 'W', "write" }, { 'R', "read" }, { 'F', "flush" }
	};
	struct request request = { "other", number_of(e, h, DEV), number_of(e, h, SECTOR),
				   number_of(e, h, NR_SECTOR) };
	struct tc_blob letters = string_of(e, h, RWBS);

	/* A request without data has the sector 0 when it is issued, and -1 when it completes. */
	if (!request.nr_sectors)
		request.sector = 0;
	for (size_t i = 0; i < TC_ARRAY_SIZE(operations); i++) {
		if (memchr(letters.data, operations[i].letter, letters.size)) {
			request.operation = operations[i].name;
			break;
		}
	}
	return request;
}

static uint64_t key_of(const struct request *request)
{
	uint64_t parts[] = { request->device, request->sector, !request->nr_sectors,
			     (uint8_t)request->operation[0] };

	return tc_hash_bytes(parts, sizeof(parts));
}

/* A queued request is often issued by a worker, so this notes whose it is. */
static void on_insert(struct tc_spans *e, const struct handler *h)
{
	struct tc_map *inserted = &e->cpu->machine->inserted;
	struct request request = read_request(e, h);

	if (inserted->count == MAX_INSERTED)
		tc_map_free(inserted, free);
	free(tc_map_remove(inserted, key_of(&request)));
	keep(e, inserted, TC_SPAN_BLOCK, key_of(&request), new_pending(e, 0, 0));
}

static void on_issue(struct tc_spans *e, const struct handler *h)
{
	struct machine *machine = e->cpu->machine;
	struct request request = read_request(e, h);
	TC_AUTO_FREE struct pending *inserted = tc_map_remove(&machine->inserted, key_of(&request));
	struct pending *pending = new_pending(e, request.sector, request.nr_sectors);

	e->counts.events[TC_SPAN_BLOCK]++;
	if (pending && inserted && watch_holds(e, &inserted->begun))
		pending->who = inserted->who;
	keep(e, &machine->requests, TC_SPAN_BLOCK, key_of(&request), pending);
}

/* The device did not take the request, which will be issued again. */
static void on_requeue(struct tc_spans *e, const struct handler *h)
{
	struct request request = read_request(e, h);

	free(tc_map_remove(&e->cpu->machine->requests, key_of(&request)));
}

static void on_complete(struct tc_spans *e, const struct handler *h)
{
	struct tc_map *requests = &e->cpu->machine->requests;
	struct request request = read_request(e, h);
	TC_AUTO_FREE struct pending *pending = tc_map_remove(requests, key_of(&request));
	struct tc_span *span;
	char name[48];
	int length;

	e->counts.events[TC_SPAN_BLOCK]++;
	/* The write that asked for a flush completes too, without ever being issued. */
	if (!pending && !request.nr_sectors)
		return;
	if (pending && request.nr_sectors < pending->sectors_left) {
		pending->sectors_left -= request.nr_sectors;
		request.sector += request.nr_sectors;
		keep(e, requests, TC_SPAN_BLOCK, key_of(&request), TC_TAKE(pending));
		return;
	}
	span = draft(e, pending, TC_SPAN_BLOCK);
	if (!span)
		return;
	length = snprintf(name, sizeof(name), "%u:%u %s", (uint32_t)request.device >> MINOR_BITS,
			  (uint32_t)request.device & ((1U << MINOR_BITS) - 1), request.operation);
	span->name = tc_spans_intern(e, name, length);
	span->address = pending->first_sector;
	span->bytes = pending->nr_sectors * SECTOR_SIZE;
	span->result = (int64_t)number_of(e, h, h->fields[ERROR] ? ERROR : ERRORS);
	tc_spans_add(e, span, pending->who.selected);
}

#define BLOCK TC_SPAN_BIT(TC_SPAN_BLOCK)
#define REQUEST_FIELDS "dev", "sector", "nr_sector", "rwbs", "error", "errors"

const struct rule tc_spans_block_rules[] = {
	{ NULL, "block_rq_insert", on_insert, FAMILY_INSERT, BLOCK, { REQUEST_FIELDS } },
	{ NULL, "block_rq_issue", on_issue, FAMILY_ISSUE, BLOCK, { REQUEST_FIELDS } },
	{ NULL, "block_rq_requeue", on_requeue, FAMILY_ISSUE, BLOCK, { REQUEST_FIELDS } },
	{ NULL, "block_rq_complete", on_complete, FAMILY_COMPLETE, BLOCK, { REQUEST_FIELDS } },
	{ 0 },
};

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

void tc_spans_pair_start(struct tc_spans *e)
{
	const char *text;
	uint64_t key = pair_key(e, e->options.between[0].field, &text);

	keep(e, &e->cpu->machine->pairs, TC_SPAN_PAIR, key, new_pending(e, 0, 0));
}

void tc_spans_pair_end(struct tc_spans *e)
{
	const char *text;
	uint64_t key = pair_key(e, e->options.between[1].field, &text);
	TC_AUTO_FREE struct pending *pending = tc_map_remove(&e->cpu->machine->pairs, key);
	struct tc_span *span = draft(e, pending, TC_SPAN_PAIR);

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
