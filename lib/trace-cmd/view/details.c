/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "view/details.h"

#include <inttypes.h>

#include "base/units.h"
#include "render/formatter.h"
#include "view/segments.h"

/* The search for one item narrows its range by about half this much at each step. */
#define SEARCH_WIDTH 256

struct last_wakeup {
	struct tc_waker waker;
	uint64_t start, end;
};

struct describer {
	struct tc_trace *trace;
	tc_detail_taker *take;
	void *context;
	struct tc_time_range range;
	uint64_t key; /* with `wanted`, the one item to describe; or TC_ANY_TRACK */
	struct tc_item wanted;
	size_t left;
	bool enough;
	struct tc_error *err;

	struct tc_formatter *formatter;
	struct tc_intern texts;
	struct tc_map wakeups; /* by pid */
	struct tc_detail detail;
	bool awaits_stack; /* the detail is an event's, and its stack may follow */
	uint16_t source;
	struct tc_event_stack stack;
};

static void free_describer(struct describer *d)
{
	tc_error_free(d->err);
	tc_formatter_free(d->formatter);
	tc_intern_free(&d->texts);
	tc_map_free(&d->wakeups, free);
	tc_strings_free(&d->detail.fields);
	tc_strings_free(&d->detail.stack);
	tc_buf_free(&d->stack.frames);
}

static void require(struct describer *d, bool allocated)
{
	if (!allocated && !d->err)
		d->err = tc_error_nomem();
}

/* The walk's own are gone when it ends. */
static const char *kept(struct describer *d, const char *text)
{
	const char *copy = text ? tc_intern(&d->texts, text, strlen(text)) : NULL;

	require(d, copy || !text);
	return copy;
}

static void add_field(struct describer *d, const char *name, const char *text)
{
	require(d,
		tc_strings_add(&d->detail.fields, name) && tc_strings_add(&d->detail.fields, text));
}

static void add_number(struct describer *d, const char *name, int64_t number)
{
	struct tc_shown shown;

	snprintf(shown.text, sizeof(shown.text), "%" PRId64, number);
	add_field(d, name, shown.text);
}

static void note_wakeup(struct describer *d, const struct tc_span *span)
{
	struct last_wakeup *wakeup = malloc(sizeof(*wakeup));

	free(tc_map_remove(&d->wakeups, span->pid));
	if (!wakeup || !tc_map_put(&d->wakeups, span->pid, wakeup)) {
		free(wakeup);
		require(d, false);
		return;
	}
	*wakeup = (struct last_wakeup){ span->sched.waker, span->start, span->end };
	wakeup->waker.comm = kept(d, wakeup->waker.comm);
	wakeup->waker.interrupt = kept(d, wakeup->waker.interrupt);
}

static void describe_scheduling(struct describer *d, const struct tc_span *span)
{
	const struct last_wakeup *wakeup = tc_map_get(&d->wakeups, span->pid);

	if (span->sched.state)
		add_field(d, span->kind == TC_SPAN_RUN ? "end state" : "state", span->sched.state);
	if (span->sched.state || span->kind != TC_SPAN_RUN)
		add_number(d, "priority", span->sched.prio);
	if (span->flags & TC_SPAN_BROKEN)
		add_field(d, "incomplete", "the trace lacks its start or its end");
	if (tc_span_waker(span)) {
		d->detail.waker = span->sched.waker;
		d->detail.woken_at = span->start + (span->kind == TC_SPAN_SLEEP ? span->self : 0);
	} else if (span->kind == TC_SPAN_RUN && wakeup && wakeup->end == span->start) {
		d->detail.waker = wakeup->waker;
		d->detail.woken_at = wakeup->start;
	}
}

static void describe_span(struct describer *d, const struct tc_span *span)
{
	d->detail.kind = tc_span_kind_name(span->kind);
	d->detail.comm = span->comm;
	d->detail.cpu = span->cpu;
	if (span->kind <= TC_SPAN_SLEEP)
		describe_scheduling(d, span);
	if (span->kind == TC_SPAN_BLOCK) {
		add_number(d, "sector", (int64_t)span->address);
		add_number(d, "bytes", (int64_t)span->bytes);
		add_number(d, "error", span->result);
	} else if (span->kind == TC_SPAN_SYSCALL) {
		add_number(d, "result", span->result);
	} else if (span->kind == TC_SPAN_IRQ && span->number >= 0) {
		add_number(d, "number", span->number);
	}
	if (span->self != span->duration && span->kind != TC_SPAN_SLEEP)
		add_field(d, "self time",
			  (span->flags & TC_SPAN_TICKS ? tc_show_count(span->self) :
							 tc_show_duration(span->self))
				  .text);
	for (const struct tc_path *path = span->path; path; path = path->parent)
		require(d, tc_strings_add(&d->detail.stack, path->name));
}

static void add_stack(struct describer *d, const struct tc_row *row)
{
	tc_event_stack_add(&d->stack, tc_row_scope(d->trace, row), row->event, row->data,
			   row->size);
}

static void describe_row(struct describer *d, const struct tc_row *row)
{
	const char *comm =
		tc_schema_task(d->trace->sources[row->source].schema, d->detail.item.pid);
	enum tc_track_kind kind = tc_track_kind(d->detail.key);
	TC_AUTO_BUF text = { 0 };

	d->detail.comm = d->detail.item.pid ? comm ?: "<...>" : "<idle>";
	d->detail.cpu = row->cpu;
	if (kind == TC_TRACK_IDLE || kind == TC_TRACK_LOST) {
		d->detail.kind = kind == TC_TRACK_IDLE ? "idle" : "lost";
		d->detail.cpu = (uint32_t)d->detail.key;
		return;
	}
	d->detail.kind = kind == TC_TRACK_SAMPLE ? "sample" : "event";
	if (row->event && row->event->stack.callers) {
		add_stack(d, row);
		return;
	}
	if (!d->formatter && !d->err)
		d->err = tc_formatter_new(d->trace, NULL, &d->formatter);
	if (!d->err)
		d->err = tc_formatter_body(d->formatter, row, &text);
	add_field(d, "text", tc_buf_str(&text));
	d->awaits_stack = true;
	d->source = row->source;
}

static void deliver(struct describer *d)
{
	TC_AUTO_BUF name = { 0 };

	for (size_t i = 0; i < tc_event_stack_count(&d->stack); i++) {
		name.len = 0;
		tc_frame_put_name(&d->stack.scope, tc_event_stack_frame(&d->stack, i), &name);
		require(d, tc_strings_add(&d->detail.stack, tc_buf_str(&name)));
	}
	if (!d->err)
		d->take(d->context, &d->detail);
	tc_event_stack_clear(&d->stack);
	tc_strings_free(&d->detail.fields);
	tc_strings_free(&d->detail.stack);
	d->awaits_stack = false;
	d->enough = !--d->left;
}

static void await_stack(struct describer *d, const struct tc_sighting *seen)
{
	/* That is the first track on which a row is seen. */
	if (tc_track_kind(seen->key) != TC_TRACK_ACTIVITY || seen->row->cpu != d->detail.cpu ||
	    seen->row->source != d->source)
		return;
	if (tc_event_is_stack(seen->row->event))
		add_stack(d, seen->row);
	else
		deliver(d);
}

static bool is_wanted(const struct describer *d, const struct tc_sighting *seen)
{
	const struct tc_item *item = &seen->item;

	if (d->key != TC_ANY_TRACK)
		return seen->key == d->key && item->start == d->wanted.start &&
		       item->end == d->wanted.end && item->depth == d->wanted.depth &&
		       item->pid == d->wanted.pid;
	return item->end >= d->range.from && item->start <= d->range.to &&
	       (seen->span || tc_track_kind(seen->key) == TC_TRACK_SAMPLE ||
		tc_track_kind(seen->key) == TC_TRACK_IDLE ||
		tc_track_kind(seen->key) == TC_TRACK_LOST);
}

/* The wakeup that ends a wait is kept for the run that starts there. */
static bool see_wakeup(void *context, const struct tc_sighting *seen)
{
	struct describer *d = context;

	if (seen->span && seen->span->kind == TC_SPAN_WAKEUP &&
	    (d->key == TC_ANY_TRACK || seen->span->end == d->wanted.start))
		note_wakeup(d, seen->span);
	return true;
}

static bool see(void *context, const struct tc_sighting *seen)
{
	struct describer *d = context;

	if (d->awaits_stack) {
		await_stack(d, seen);
	} else if (!d->enough && is_wanted(d, seen)) {
		d->detail = (struct tc_detail){ seen->key, .item = seen->item };
		d->detail.item.name = kept(d, seen->item.name);
		if (seen->span)
			describe_span(d, seen->span);
		else
			describe_row(d, seen->row);
		if (!d->awaits_stack)
			deliver(d);
	}
	return d->key != TC_ANY_TRACK || see_wakeup(d, seen);
}

static uint64_t distance(const struct tc_item *item, uint64_t time)
{
	return time < item->start ? item->start - time : time - TC_MIN(time, item->end);
}

/* `out` has a count of 0 if there is none. Its name is not valid. */
static struct tc_error *nearest(struct tc_lod *lod, uint64_t key, uint32_t depth, uint64_t time,
				struct tc_time_range range, struct tc_item *out)
{
	TC_AUTO_TILES tiles = { range, (range.to - range.from) / SEARCH_WIDTH, &key, .nr_keys = 1 };

	*out = (struct tc_item){ 0 };
	TC_TRY(tc_lod_tiles(lod, &tiles));
	for (size_t i = 0; i < tiles.lists->count; i++) {
		const struct tc_item *item = &tiles.lists->items[i];

		/* Of two that meet at the time, it is the one that starts there. */
		if (item->depth == depth &&
		    (!out->count || distance(item, time) < distance(out, time) ||
		     (item->start == time && out->end == time && item->end > time)))
			*out = *item;
	}
	return NULL;
}

struct tc_error *tc_detail_at(struct tc_lod *lod, uint64_t key, uint32_t depth, uint64_t time,
			      uint64_t slack, tc_detail_taker *take, void *context)
{
	__attribute__((cleanup(free_describer))) struct describer d = { lod->trace, take, context,
									.key = key, .left = 1 };
	struct tc_time_range range = { time - TC_MIN(time, slack),
				       time + TC_MIN(slack, UINT64_MAX - time) };

	if (tc_track_is_counter(key))
		return NULL;
	do {
		TC_TRY(nearest(lod, key, depth, time, range, &d.wanted));
		range = (struct tc_time_range){ d.wanted.start, d.wanted.end };
	} while (d.wanted.count > 1);
	if (!d.wanted.count)
		return NULL;
	if (tc_track_kind(key) == TC_TRACK_RUN || tc_track_kind(key) == TC_TRACK_STATE)
		TC_TRY(tc_lod_revisit(lod, tc_track_key(TC_TRACK_STATE, d.wanted.pid),
				      (struct tc_time_range){ range.from, range.from }, see_wakeup,
				      &d, &d.enough));
	TC_TRY(tc_lod_revisit(lod, key, (struct tc_time_range){ range.to, range.to }, see, &d,
			      &d.enough));
	if (d.awaits_stack)
		deliver(&d);
	return TC_TAKE(d.err);
}

struct tc_error *tc_details_in(struct tc_lod *lod, struct tc_time_range range, size_t limit,
			       tc_detail_taker *take, void *context)
{
	__attribute__((cleanup(free_describer))) struct describer d = {
		lod->trace, take, context, range, TC_ANY_TRACK, .left = limit
	};

	TC_TRY(tc_lod_revisit(lod, TC_ANY_TRACK, range, see, &d, &d.enough));
	if (d.awaits_stack)
		deliver(&d);
	return TC_TAKE(d.err);
}
