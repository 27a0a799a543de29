/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "view/walk.h"

#include <inttypes.h>

#include "base/units.h"
#include "spans/transfer.h"
#include "symbols/sample.h"

#define ROWS_AT_ONCE 128U
#define NO_STATE UINT32_MAX /* the kernel's PWR_EVENT_EXIT */
#define DEVICE_DEPTH 8 /* more requests at once than this share the last row */
#define MAX_DEVICES 65536
#define DRAWN_KINDS                                                                                \
	(TC_SPAN_BIT(TC_SPAN_RUN) | TC_SPAN_BIT(TC_SPAN_WAKEUP) | TC_SPAN_BIT(TC_SPAN_PREEMPT) |   \
	 TC_SPAN_BIT(TC_SPAN_SLEEP) | TC_SPAN_BIT(TC_SPAN_CALL) | TC_SPANS_INTERRUPT |             \
	 TC_SPAN_BIT(TC_SPAN_SYSCALL) | TC_SPAN_BIT(TC_SPAN_BLOCK) | TC_SPAN_BIT(TC_SPAN_MARKER))

struct walked_type {
	enum { UNSEEN, PLAIN, IN_SPANS, SAMPLE, IDLE, FREQUENCY } role;
	const struct tc_field *state, *cpu;
};

struct walked_lane {
	uint64_t last_ts;
	/* Of the CPU with this lane's number. `idle` is the state plus 1, or 0. */
	uint64_t idle, idle_since;
};

struct walked_device {
	uint64_t ends[DEVICE_DEPTH];
};

struct tc_walk {
	struct tc_walk_options options;
	struct tc_span_options scope;
	struct tc_spans *engine; /* NULL for a field */
	struct tc_stream *stream;
	struct tc_batch *batch;
	size_t next_row;
	bool ended, failed;
	bool *timed; /* for each source */
	struct walked_type *types;
	struct tc_intern names;
	struct tc_map symbols, idle_names;

	/* What is saved, besides the engine and the stream. */
	uint64_t first_ts;
	struct walked_lane *lanes;
	struct tc_map devices;
};

static inline void give(struct tc_walk *w, struct tc_sighting *seen, enum tc_track_kind kind,
			uint32_t number)
{
	if (!(w->options.kinds & 1U << kind))
		return;
	seen->key = tc_track_key(kind, number);
	w->failed |= !w->options.sink(w->options.context, seen);
}

static inline struct tc_item item_of(uint64_t start, uint64_t end, const char *name, int32_t pid)
{
	start = TC_MIN(start, end);
	return (struct tc_item){ start, end, 1, { { end - start, end - start, name } }, pid, 0 };
}

static const char *keep_name(struct tc_walk *w, const char *text)
{
	const char *name = tc_intern(&w->names, text, strlen(text));

	w->failed |= !name;
	return name ? name : "";
}

static struct walked_device *device_of(struct tc_walk *w, uint64_t number)
{
	struct walked_device *device = tc_map_get(&w->devices, number);

	if (device || w->devices.count == MAX_DEVICES)
		return device;
	device = calloc(1, sizeof(*device));
	if (device && tc_map_put(&w->devices, number, device))
		return device;
	free(device);
	w->failed = true;
	return NULL;
}

/* Its name is "8:0 write". Requests overlap, so each takes the first row that is free. */
static void see_request(struct tc_walk *w, struct tc_sighting *seen)
{
	char *rest;
	uint32_t number = strtoul(seen->item.name, &rest, 10) << TC_MINOR_BITS;
	struct walked_device *device;

	if (*rest == ':')
		number |= strtoul(rest + 1, &rest, 10);
	device = device_of(w, number);
	if (!device)
		return;
	while (seen->item.depth < DEVICE_DEPTH - 1 &&
	       device->ends[seen->item.depth] > seen->item.start)
		seen->item.depth++;
	device->ends[seen->item.depth] = seen->item.end;
	seen->item.name = rest + (*rest == ' ');
	give(w, seen, TC_TRACK_BLOCK, number);
}

static void see_state(struct tc_walk *w, struct tc_sighting *seen)
{
	const struct tc_span *span = seen->span;

	/* Without switches, a run is only a guess from the task of a CPU's last event. */
	if (!span->pid || !tc_spans_counts(w->engine)->events[TC_SPAN_RUN])
		return;
	if (span->kind == TC_SPAN_RUN) {
		give(w, seen, TC_TRACK_RUN, span->cpu);
		seen->item.name = "running";
	} else if (span->kind == TC_SPAN_SLEEP) {
		bool blocked = span->sched.state && span->sched.state[0] == 'D';

		seen->item = item_of(span->start, span->start + span->self,
				     blocked ? "blocked" : "sleeping", span->pid);
	} else {
		seen->item.name = "runnable";
	}
	give(w, seen, TC_TRACK_STATE, span->pid);
}

static void see_span(struct tc_walk *w, const struct tc_span *span)
{
	struct tc_sighting seen = { .item = item_of(span->start, span->end, span->name, span->pid),
				    .span = span };

	if (span->kind <= TC_SPAN_SLEEP) {
		see_state(w, &seen);
	} else if (span->kind == TC_SPAN_BLOCK) {
		see_request(w, &seen);
	} else if (span->kind == TC_SPAN_SYSCALL) {
		give(w, &seen, TC_TRACK_SYSCALL, span->pid);
	} else {
		seen.item.depth = TC_MIN(span->depth, TC_MAX_ITEM_DEPTH - 1);
		if (TC_SPAN_BIT(span->kind) & TC_SPANS_INTERRUPT)
			give(w, &seen, TC_TRACK_IRQ, span->cpu);
		else if (span->kind == TC_SPAN_MARKER)
			give(w, &seen, TC_TRACK_MARKER, span->pid);
		else /* Each CPU has an idle task of its own. */
			give(w, &seen, TC_TRACK_FUNCTION, span->pid ?: ~span->cpu);
	}
}

static struct walked_type type_of(const struct tc_event *event)
{
	static const char *const systems[] = { "sched", "irq", "irq_vectors", "raw_syscalls",
					       "syscalls" };
	struct walked_type type = { PLAIN, tc_event_field(event, "state"),
				    tc_event_field(event, "cpu_id") };
	bool of_power = tc_streq(event->system, "power") && type.state && type.cpu;

	for (size_t i = 0; i < TC_ARRAY_SIZE(systems); i++) {
		if (tc_streq(event->system, systems[i]))
			type.role = IN_SPANS;
	}
	if (tc_event_is_stack(event) || tc_starts_with(event->name, "funcgraph_"))
		type.role = IN_SPANS;
	else if (tc_streq(event->system, TC_SAMPLE_SYSTEM) &&
		 tc_streq(event->name, TC_SAMPLE_EVENT))
		type.role = SAMPLE;
	else if (of_power && tc_streq(event->name, "cpu_idle"))
		type.role = IDLE;
	else if (of_power && tc_streq(event->name, "cpu_frequency"))
		type.role = FREQUENCY;
	return type;
}

static void see_value(struct tc_walk *w, const struct tc_row *row, const struct tc_field *field,
		      enum tc_track_kind kind, uint32_t number)
{
	uint64_t bits = tc_field_number(field, row->data, row->size);
	double value = field->flags & TC_FIELD_SIGNED ? (double)(int64_t)bits : (double)bits;
	struct tc_sighting seen = { .row = row };

	seen.item = (struct tc_item){ row->ts, row->ts, 1, .pid = row->pid };
	seen.item.least = seen.item.most = seen.item.last = value;
	give(w, &seen, kind, number);
}

static void end_idle(struct tc_walk *w, const struct tc_row *row, uint32_t cpu, uint64_t end)
{
	struct walked_lane *lane = &w->lanes[cpu];
	struct tc_sighting seen = { .row = row };
	const char *name;

	if (!lane->idle)
		return;
	name = tc_map_get(&w->idle_names, lane->idle);
	if (!name) {
		struct tc_shown shown;

		snprintf(shown.text, sizeof(shown.text), "state %" PRIu64, lane->idle - 1);
		name = keep_name(w, shown.text);
		w->failed |= !tc_map_put(&w->idle_names, lane->idle, (void *)name);
	}
	seen.item = item_of(lane->idle_since, end, name, 0);
	lane->idle = 0;
	give(w, &seen, TC_TRACK_IDLE, cpu);
}

static void see_power(struct tc_walk *w, const struct tc_row *row, const struct walked_type *type)
{
	uint64_t cpu = tc_field_number(type->cpu, row->data, row->size);
	uint32_t state = tc_field_number(type->state, row->data, row->size);

	if (cpu >= w->options.trace->sources[row->source].buffer->nr_cpus)
		return;
	if (type->role == FREQUENCY) {
		see_value(w, row, type->state, TC_TRACK_FREQUENCY, cpu);
		return;
	}
	end_idle(w, row, cpu, row->ts);
	w->lanes[cpu].idle = state == NO_STATE ? 0 : state + 1;
	w->lanes[cpu].idle_since = row->ts;
}

/* Before a CPU's first event, it reaches back to the trace's start. */
static void see_loss(struct tc_walk *w, const struct tc_row *row, uint64_t since)
{
	struct tc_sighting seen = { .row = row };
	char text[64];

	end_idle(w, row, row->cpu, TC_MAX(since, w->lanes[row->cpu].idle_since));
	if (row->lost > 0)
		snprintf(text, sizeof(text), "%s lost", tc_show_count(row->lost).text);
	else
		snprintf(text, sizeof(text), "%s", row->lost ? "some lost" : "damaged");
	seen.item = item_of(since, row->ts, keep_name(w, text), 0);
	give(w, &seen, TC_TRACK_LOST, row->cpu);
}

static void see_sample(struct tc_walk *w, struct tc_sighting *seen)
{
	const struct tc_row *row = seen->row;
	struct tc_frames frames = tc_frames_decode(row->event, row->data, row->size);
	struct tc_frame_scope scope = tc_row_scope(w->options.trace, row);
	const char *name = seen->item.name;

	if (frames.count)
		name = tc_frame_intern(&scope, tc_frames_get(&frames, 0), &w->names, &w->symbols);
	w->failed |= !name;
	seen->item.name = name ? name : "";
	give(w, seen, TC_TRACK_SAMPLE, row->pid);
}

static void see_row(struct tc_walk *w, const struct tc_row *row)
{
	struct walked_lane *lane =
		&w->lanes[w->options.trace->sources[row->source].first_lane + row->cpu];
	struct tc_sighting seen = { .row = row };
	struct walked_type *type;

	w->first_ts = w->first_ts ?: row->ts;
	if (TC_UNLIKELY(row->lost || row->flags & TC_ROW_AFTER_DAMAGE))
		see_loss(w, row, lane->last_ts ?: w->first_ts);
	lane->last_ts = row->ts;
	seen.item = item_of(row->ts, row->ts, row->event ? row->event->name : "unknown", row->pid);
	give(w, &seen, TC_TRACK_ACTIVITY, 0);
	give(w, &seen, TC_TRACK_CPU_EVENTS, row->cpu);
	if (!row->event)
		return;
	give(w, &seen, TC_TRACK_EVENT, row->event->index);
	type = &w->types[row->event->index];
	if (TC_UNLIKELY(type->role == UNSEEN))
		*type = type_of(row->event);
	if (type->role == IDLE || type->role == FREQUENCY)
		see_power(w, row, type);
	else if (type->role == SAMPLE && row->pid)
		see_sample(w, &seen);
	else if (type->role == PLAIN && row->pid)
		give(w, &seen, TC_TRACK_TASK_EVENTS, row->pid);
}

static void see_spans(struct tc_walk *w, const struct tc_span_batch *batch)
{
	for (size_t i = 0; i < batch->nr_spans; i++)
		see_span(w, &batch->spans[i]);
}

static struct tc_error *see_rows(struct tc_walk *w, const struct tc_row *rows, size_t count,
				 struct tc_stride *stride)
{
	const struct tc_span_batch *batch;

	for (const struct tc_row *row = rows; row < rows + count; row++) {
		if (!w->timed[row->source] || row->flags & TC_ROW_HIDDEN)
			continue;
		stride->first = stride->timed ? TC_MIN(stride->first, row->ts) : row->ts;
		stride->last = TC_MAX(stride->last, row->ts);
		stride->timed = true;
		if (w->engine)
			see_row(w, row);
		else if (row->event && row->event->index == w->options.event->index)
			see_value(w, row, w->options.field, TC_TRACK_FIELD, 0);
	}
	stride->nr_rows += count;
	if (w->engine) {
		TC_TRY(tc_spans_feed(w->engine, rows, count, &batch));
		see_spans(w, batch);
	}
	return NULL;
}

static struct tc_error *finish_walk(struct tc_walk *w)
{
	const struct tc_span_batch *batch;

	w->ended = true;
	if (w->engine) {
		TC_TRY(tc_spans_finish(w->engine, &batch));
		see_spans(w, batch);
	}
	return NULL;
}

struct tc_error *tc_walk_on(struct tc_walk *walk, uint64_t count, bool whole_batches,
			    struct tc_stride *out)
{
	*out = (struct tc_stride){ 0 };
	while (!walk->ended && !walk->failed) {
		size_t left = walk->batch ? walk->batch->nr_rows - walk->next_row : 0;

		if (out->nr_rows >= count && (!left || !whole_batches))
			break;
		if (!left) {
			tc_batch_free(TC_TAKE(walk->batch));
			walk->next_row = 0;
			TC_TRY(tc_stream_next(walk->stream, &walk->batch));
			TC_TRY(walk->batch ? NULL : finish_walk(walk));
			continue;
		}
		left = TC_MIN(left, ROWS_AT_ONCE);
		left = whole_batches ? left : TC_MIN(left, count - out->nr_rows);
		TC_TRY(see_rows(walk, walk->batch->rows + walk->next_row, left, out));
		walk->next_row += left;
	}
	out->ended = walk->ended;
	return walk->failed ? tc_error_nomem() : NULL;
}

static void transfer_device(struct tc_transfer *t, struct tc_walk *w, uint64_t number)
{
	struct walked_device *device = device_of(w, TRANSFER(t, number));

	t->failed |= !device;
	for (size_t i = 0; device && i < DEVICE_DEPTH; i++)
		TRANSFER(t, device->ends[i]);
}

static void transfer_walk(struct tc_transfer *t, struct tc_walk *w)
{
	uint64_t count = w->devices.count;

	if (!w->engine)
		return;
	tc_transfer_state(t);
	TRANSFER(t, w->first_ts);
	for (uint32_t i = 0; i < w->options.trace->nr_lanes; i++) {
		TRANSFER_TIME(t, w->lanes[i].last_ts);
		TRANSFER(t, w->lanes[i].idle);
		TRANSFER_TIME(t, w->lanes[i].idle_since);
	}
	TRANSFER_UP_TO(t, count, MAX_DEVICES);
	if (t->out) {
		tc_map_for_each (entry, &w->devices)
			transfer_device(t, w, entry->key);
	}
	while (!t->out && !t->failed && count--)
		transfer_device(t, w, 0);
}

struct tc_error *tc_walk_save(struct tc_walk *walk, struct tc_buf *out)
{
	TC_AUTO_TRANSFER t = { walk->engine, .out = out };

	transfer_walk(&t, walk);
	TC_TRY_ALLOC(!t.failed);
	TC_TRY(tc_stream_tell(walk->stream, out));
	return tc_buf_error(out);
}

struct tc_error *tc_walk_restore(struct tc_walk *walk, struct tc_blob state)
{
	struct tc_stream_options options = { .mark_gaps = true,
					     .quiet = true,
					     .no_threads = !walk->options.threads };
	TC_AUTO_TRANSFER t = { walk->engine, .in = state.data };

	tc_batch_free(TC_TAKE(walk->batch));
	tc_stream_free(TC_TAKE(walk->stream));
	tc_map_free(&walk->devices, free);
	memset(walk->lanes, 0, walk->options.trace->nr_lanes * sizeof(*walk->lanes));
	walk->ended = false;
	walk->first_ts = 0;
	if (walk->engine)
		tc_spans_reset(walk->engine);
	if (state.size) {
		t.end = t.in + state.size;
		transfer_walk(&t, walk);
		if (t.failed || t.in == t.end)
			return tc_error_new(TC_ECORRUPT, "a checkpoint makes no sense");
		options.position = (struct tc_blob){ t.in, t.end - t.in };
	}
	return tc_stream_new(walk->options.trace, &options, &walk->stream);
}

struct tc_error *tc_walk_new(const struct tc_walk_options *options, struct tc_walk **out)
{
	TC_AUTO(tc_walk) *w = calloc(1, sizeof(*w));
	struct tc_trace *trace = options->trace;

	TC_TRY_ALLOC(w);
	w->options = *options;
	w->scope = (struct tc_span_options){ DRAWN_KINDS, .paths = true, .keep_broken_runs = true,
					     .only_clock_of = tc_spans_default_clock(trace) };
	w->timed = calloc(trace->nr_sources + 1, sizeof(*w->timed));
	w->lanes = calloc(trace->nr_lanes + 1, sizeof(*w->lanes));
	w->types = calloc(tc_schema_nr_events(trace->sources->schema) + 1, sizeof(*w->types));
	TC_TRY_ALLOC(w->timed && w->lanes && w->types);
	for (size_t i = 0; i < trace->nr_sources; i++)
		w->timed[i] = tc_span_options_read(&w->scope, &trace->sources[i]);
	if (!options->field)
		TC_TRY(tc_spans_new(trace, &w->scope, &w->engine));
	*out = TC_TAKE(w);
	return NULL;
}

void tc_walk_free(struct tc_walk *walk)
{
	if (!walk)
		return;
	tc_batch_free(walk->batch);
	tc_stream_free(walk->stream);
	tc_spans_free(walk->engine);
	tc_intern_free(&walk->names);
	tc_map_free(&walk->symbols, NULL);
	tc_map_free(&walk->idle_names, NULL);
	tc_map_free(&walk->devices, free);
	free(walk->timed);
	free(walk->types);
	free(walk->lanes);
	free(walk);
}

double tc_walk_progress(const struct tc_walk *walk)
{
	return tc_stream_progress(walk->stream);
}

const char *tc_walk_limit(const struct tc_walk *walk)
{
	return walk->engine ? tc_spans_counts(walk->engine)->limit : NULL;
}
