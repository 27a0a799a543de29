/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Block requests. Their events have no id, so a request is known by its device, operation and
 * sector, and those that are alike wait in a list, the oldest first.
 */
#include "spans/engine.h"
#include "spans/labels.h"

#define MAX_ALIKE 1024U
/* A request that is merged into another is never issued, so its note must go some time. */
#define MAX_INSERTED (1U << 16)
#define STALE_AFTER TC_NSEC_PER_SEC
#define SECTOR_SIZE 512U
#define MINOR_BITS 20

enum { DEV, SECTOR, NR_SECTOR, RWBS, ERROR, ERRORS };

enum trait {
	FLUSH = 1 << 0,
	APPEND = 1 << 1, /* issued at its zone's start, and completed at the sector written */
	ON_ZONE = 1 << 2, /* it has a sector but no data */
	ASKS_FLUSH = 1 << 3, /* without data it may complete and never have been issued */
};

/* The letters of the kernel's blk_fill_rwbs(), each before those that it begins with. */
static const struct operation {
	const char *letters, *name;
	unsigned int traits;
} operations[] = {
	{ "R", "read", 0 },
	{ "WZ", "write zeroes", 0 },
	{ "W", "write", ASKS_FLUSH },
	{ "DE", "secure erase", 0 },
	{ "D", "discard", 0 },
	{ "F", "flush", FLUSH },
	{ "ZA", "zone append", APPEND },
	{ "ZRA", "zone reset all", 0 },
	{ "ZR", "zone reset", ON_ZONE },
	{ "ZF", "zone finish", ON_ZONE },
	{ "ZO", "zone open", ON_ZONE },
	{ "ZC", "zone close", ON_ZONE },
	{ "", "other", ASKS_FLUSH },
};

struct request {
	const struct operation *operation;
	uint64_t device, sector, nr_sectors;
};

/* An F before the operation asks for a flush first, and the letters after it are flags. */
static const struct operation *operation_of(struct tc_blob rwbs)
{
	const struct operation *operation = operations;
	char text[8] = "";
	bool preflush;

	memcpy(text, rwbs.data, TC_MIN(rwbs.size, sizeof(text) - 1));
	preflush = text[0] == 'F' && text[1] && strchr("RWDZ", text[1]);
	while (!tc_starts_with(text + preflush, operation->letters))
		operation++;
	return operation;
}

struct tc_shown tc_request_label(uint32_t device, struct tc_blob rwbs)
{
	struct tc_shown label;

	snprintf(label.text, sizeof(label.text), "%u:%u %s", device >> MINOR_BITS,
		 device & ((1U << MINOR_BITS) - 1), operation_of(rwbs)->name);
	return label;
}

static struct request read_request(struct tc_spans *e, const struct handler *h)
{
	struct request request = { operation_of(string_of(e, h, RWBS)), number_of(e, h, DEV),
				   number_of(e, h, SECTOR), number_of(e, h, NR_SECTOR) };

	/* A request without data has the sector 0 when it is issued, and -1 when it completes. */
	if (!request.nr_sectors && !(request.operation->traits & ON_ZONE))
		request.sector = 0;
	return request;
}

static uint64_t key_of(const struct request *request)
{
	uint64_t parts[] = { request->device,
			     request->operation->traits & APPEND ? 0 : request->sector,
			     !request->nr_sectors, request->operation - operations };

	return tc_hash_bytes(parts, sizeof(parts));
}

static struct span_pending *first_alike(const struct pendings *set, const struct request *request)
{
	return tc_map_get(&set->lists, key_of(request));
}

static struct span_pending *take(struct tc_spans *e, struct pendings *set,
				 const struct request *request, struct span_pending *pending)
{
	return tc_pendings_take(e, set, key_of(request), pending);
}

static void forget_stale_notes(struct tc_spans *e, struct pendings *inserted)
{
	struct pendings fresh = { 0 };

	tc_map_for_each (entry, &inserted->lists) {
		for (struct span_pending *note = entry->value, *next; note; note = next) {
			next = TC_TAKE(note->next);
			if (difference(e->now, note->begun.ts) < STALE_AFTER)
				tc_pendings_add(e, &fresh, entry->key, note);
			else
				free(note);
		}
	}
	tc_map_free(&inserted->lists, NULL);
	*inserted = fresh;
	if (fresh.count > MAX_INSERTED / 2) {
		tc_pendings_free(inserted);
		tc_spans_hit_limit(e, TC_SPAN_BLOCK,
				   "32,768 queued requests whose tasks are remembered");
	}
}

/* A queued request is often issued by a worker, so this notes whose it is. */
static void on_insert(struct tc_spans *e, const struct handler *h)
{
	struct pendings *inserted = &e->cpu->machine->inserted;
	struct request request = read_request(e, h);
	struct span_pending *first = first_alike(inserted, &request);
	size_t count = 0;

	for (struct span_pending *note = first; note; note = note->next, count++) {
		if (note->requeued) {
			note->requeued = false;
			return;
		}
	}
	while (first &&
	       (count-- >= MAX_ALIKE || difference(e->now, first->begun.ts) >= STALE_AFTER)) {
		free(take(e, inserted, &request, first));
		first = first_alike(inserted, &request);
	}
	if (inserted->count >= MAX_INSERTED)
		forget_stale_notes(e, inserted);
	tc_pendings_add(e, inserted, key_of(&request), tc_pending_new(e));
}

static void give_up(struct tc_spans *e, const struct request *request, struct span_pending *pending)
{
	tc_pending_drop(e, take(e, &e->cpu->machine->requests, request, pending), TC_SPAN_BLOCK);
}

/* A hardware queue has one flush in flight at most, and a CPU has one such queue. */
static struct span_pending *flush_from_here(const struct tc_spans *e, const struct request *request,
					    struct span_pending *list)
{
	if (!(request->operation->traits & FLUSH))
		return NULL;
	while (list && list->begun.cpu != e->cpu)
		list = list->next;
	return list;
}

static void on_issue(struct tc_spans *e, const struct handler *h)
{
	struct span_machine *machine = e->cpu->machine;
	struct request request = read_request(e, h);
	TC_AUTO_FREE struct span_pending *note =
		take(e, &machine->inserted, &request, first_alike(&machine->inserted, &request));
	struct span_pending *pending = tc_pending_new(e), *first;
	size_t count = 0;

	e->counts.events[TC_SPAN_BLOCK]++;
	if (!pending)
		return;
	pending->first_sector = request.sector;
	pending->nr_sectors = pending->sectors_left = request.nr_sectors;
	if (note && watch_holds(e, &note->begun))
		pending->who = note->who;
	tc_pendings_make_room(e, &machine->requests, TC_SPAN_BLOCK);
	give_up(e, &request,
		flush_from_here(e, &request, first_alike(&machine->requests, &request)));
	first = first_alike(&machine->requests, &request);
	for (const struct span_pending *alike = first; alike; alike = alike->next)
		count++;
	if (count >= MAX_ALIKE) {
		give_up(e, &request, first);
		tc_spans_hit_limit(e, TC_SPAN_BLOCK, "1,024 open requests for one sector");
	}
	tc_pendings_add(e, &machine->requests, key_of(&request), pending);
}

/* The device did not take the request, which is queued and issued again for the same task. */
static void on_requeue(struct tc_spans *e, const struct handler *h)
{
	struct span_machine *machine = e->cpu->machine;
	struct request request = read_request(e, h);
	struct span_pending *pending = first_alike(&machine->requests, &request);

	if (!pending)
		return;
	while (pending->next)
		pending = pending->next;
	take(e, &machine->requests, &request, pending);
	pending->requeued = true;
	pending->begun = watch_on(e, e->cpu);
	if (machine->inserted.count >= MAX_INSERTED)
		forget_stale_notes(e, &machine->inserted);
	tc_pendings_add(e, &machine->inserted, key_of(&request), pending);
}

static bool any_cpu_lost_events(const struct span_machine *machine, uint64_t since)
{
	for (const struct span_cpu *cpu = machine->cpus; cpu < machine->cpus + machine->nr_cpus;
	     cpu++) {
		if (cpu->loss_end > since || (cpu->in_loss && cpu->last_ts))
			return true;
	}
	return false;
}

/* The oldest of the request's size, or else the oldest. For an append, only those of its zone. */
static struct span_pending *best_match(const struct request *request, struct span_pending *list)
{
	bool append = request->operation->traits & APPEND;
	struct span_pending *best = NULL;

	for (; list; list = list->next) {
		if (append && list->first_sector > request->sector)
			continue;
		if (append && best && list->first_sector != best->first_sector)
			best = list->first_sector > best->first_sector ? list : best;
		else if (!best || (best->sectors_left != request->nr_sectors &&
				   list->sectors_left == request->nr_sectors))
			best = list;
	}
	return best;
}

static struct span_pending *take_completed(struct tc_spans *e, const struct request *request)
{
	struct span_machine *machine = e->cpu->machine;
	struct span_pending *first = first_alike(&machine->requests, request), *flush;

	/* One whose completion was lost would take the next one's, and so on for ever. */
	while (first && first->next && any_cpu_lost_events(machine, first->begun.ts)) {
		give_up(e, request, first);
		first = first_alike(&machine->requests, request);
	}
	flush = flush_from_here(e, request, first);
	return take(e, &machine->requests, request, flush ? flush : best_match(request, first));
}

static void on_complete(struct tc_spans *e, const struct handler *h)
{
	struct request request = read_request(e, h);
	TC_AUTO_FREE struct span_pending *pending = take_completed(e, &request);
	struct tc_span *span;
	struct tc_shown name;

	e->counts.events[TC_SPAN_BLOCK]++;
	if (!pending && !request.nr_sectors && request.operation->traits & ASKS_FLUSH)
		return;
	if (pending && request.nr_sectors < pending->sectors_left) {
		pending->sectors_left -= request.nr_sectors;
		request.sector += request.nr_sectors;
		tc_pendings_add(e, &e->cpu->machine->requests, key_of(&request), TC_TAKE(pending));
		return;
	}
	span = tc_pending_draft(e, pending, TC_SPAN_BLOCK);
	if (!pending || !span)
		return;
	name = tc_request_label((uint32_t)request.device, string_of(e, h, RWBS));
	span->name = tc_spans_intern(e, name.text, strlen(name.text));
	span->address = request.operation->traits & APPEND ? request.sector : pending->first_sector;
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
