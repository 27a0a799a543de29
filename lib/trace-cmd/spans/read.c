/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads a trace into the engine: all of it, or the slices that a time range needs. */
#include "spans/directory.h"
#include "spans/parts.h"
#include "spans/transfer.h"

/* Few enough that their spans are still in the CPU's cache when the caller reads them. */
#define ROWS_AT_ONCE 128U

static enum tc_ahead_mode ahead_mode(const struct tc_spans *e)
{
	if (!e->options.to_the_end || e->wanted_slices || e->options.parts)
		return TC_AHEAD_NEVER;
	return e->checkpointer ? TC_AHEAD_POSITIONS : TC_AHEAD_ROWS;
}

/* The stream leaves out no CPU, task or event: any row may show where a task or a loss was. */
static struct tc_error *open_stream(struct tc_spans *e, struct tc_blob position)
{
	struct tc_stream_options options = {
		.selection = &e->row_selection,
		.only_source = e->options.only_source,
		.keep_hidden = e->options.all_rows,
		.mark_gaps = true,
		.naming = e->naming,
		.position = position,
		.pool = e->options.pool,
		.no_threads = e->options.parts,
	};

	tc_batch_free(TC_TAKE(e->rows));
	tc_ahead_free(TC_TAKE(e->stream));
	return tc_ahead_new(e->trace, &options, ahead_mode(e), &e->stream);
}

/* `rows` is NULL afterwards at the end. */
static struct tc_error *next_batch(struct tc_spans *e)
{
	if (e->rows && e->checkpointer)
		tc_checkpointer_see(e, e->rows);
	if (e->rows && e->options.parts)
		e->options.parts->rows_read += e->rows->nr_rows;
	tc_batch_free(TC_TAKE(e->rows));
	e->next_row = 0;
	TC_TRY(tc_ahead_next(e->stream, &e->rows));
	if (!e->rows || !e->options.all_rows ||
	    (!e->from && e->to == UINT64_MAX && !e->selected_cpus))
		return NULL;
	for (struct tc_row *row = e->rows->rows; row < e->rows->rows + e->rows->nr_rows; row++) {
		if (row->ts < e->from || row->ts > e->to ||
		    (e->selected_cpus && !e->selected_cpus[row->cpu]))
			row->flags |= TC_ROW_HIDDEN;
	}
	return NULL;
}

struct tc_error *tc_spans_restore(struct tc_spans *e, struct tc_blob checkpoint)
{
	TC_AUTO_TRANSFER t = { e, .in = checkpoint.data };

	t.end = t.in + checkpoint.size;
	tc_spans_reset(e);
	tc_transfer_state(&t);
	if (t.failed || t.in == t.end)
		return tc_error_new(TC_ECORRUPT, "a checkpoint makes no sense");
	TC_TRY(open_stream(e, (struct tc_blob){ t.in, t.end - t.in }));
	return next_batch(e);
}

/* Gets the state back after a checkpoint has spoilt it, and delivers nothing twice. */
static struct tc_error *start_over(struct tc_spans *e)
{
	struct tc_span_counts counts = e->counts;
	const struct tc_span_batch *batch;
	uint64_t left = e->nr_rows;

	tc_spans_reset(e);
	TC_TRY(open_stream(e, (struct tc_blob){ 0 }));
	while (left) {
		TC_TRY(next_batch(e));
		if (!e->rows)
			break;
		e->next_row = TC_MIN(left, e->rows->nr_rows);
		left -= e->next_row;
		TC_TRY(tc_spans_feed(e, e->rows->rows, e->next_row, &batch));
	}
	memcpy(e->counts.whole, counts.whole, sizeof(counts.whole));
	memcpy(e->counts.broken, counts.broken, sizeof(counts.broken));
	e->counts.clashes = counts.clashes;
	return NULL;
}

/* If the checkpoint is of no use, the reading goes on from where it was, without any. */
static struct tc_error *jump(struct tc_spans *e, size_t slice)
{
	const struct tc_directory *directory = TC_TAKE(e->directory);
	TC_AUTO_BUF bytes = { 0 };
	struct tc_error *err;

	if (!tc_directory_fetch(directory, slice, &bytes))
		return NULL;
	err = tc_spans_restore(e, (struct tc_blob){ bytes.data, bytes.len });
	if (err && err->code == TC_ECORRUPT) {
		tc_error_free(err);
		return start_over(e);
	}
	e->directory = directory;
	e->slice = slice;
	e->nr_rows = directory->slices[slice].first_row;
	return err;
}

static void mark_slices(struct tc_spans *e, struct tc_time_range range)
{
	const struct tc_slice *slices = e->directory->slices;
	size_t first = 0;

	for (size_t i = 1; i < e->directory->nr_slices && slices[i - 1].reached < range.from; i++)
		first = slices[i].first_ts <= range.from ? i : first;
	e->wanted_slices[first] = true;
	for (size_t i = first + 1; i < e->directory->nr_slices; i++) {
		/* A reader of rows learns from one on each side that the trace goes on. */
		e->wanted_slices[i] |= !reads_past_range(e) ||
				       (e->options.all_rows && slices[i - 1].first_ts <= range.to);
		for (size_t kind = 0; kind < TC_NR_SPAN_KINDS; kind++)
			e->wanted_slices[i] |= wants(e, kind) &&
					       slices[i].earliest[kind] <= range.to;
	}
}

void tc_spans_skip_to_ends(struct tc_spans *spans, uint32_t kinds)
{
	const struct tc_directory *directory = spans->directory;

	for (size_t i = spans->slice + 1; directory && i < directory->nr_slices; i++) {
		bool wanted = false;

		for (size_t kind = 0; kind < TC_NR_SPAN_KINDS; kind++)
			wanted |= kinds & TC_SPAN_BIT(kind) &&
				  directory->slices[i].earliest[kind] <= spans->to;
		spans->wanted_slices[i] &= wanted;
	}
}

static struct tc_error *begin_part(struct tc_spans *e)
{
	const struct tc_span_parts *parts = e->options.parts;
	const struct tc_slice *slices = parts->directory->slices;
	size_t first = parts->slices[e->options.part];
	TC_AUTO_BUF bytes = { 0 };

	if (e->options.part + 1 < parts->count)
		e->end_row = slices[parts->slices[e->options.part + 1]].first_row;
	if (!first)
		return NULL;
	if (!tc_directory_fetch(parts->directory, first, &bytes))
		return tc_error_new(TC_ECORRUPT, "a checkpoint is damaged");
	TC_TRY(tc_spans_restore(e, (struct tc_blob){ bytes.data, bytes.len }));
	e->nr_rows = slices[first].first_row;
	for (size_t i = 0; i < e->nr_machines; i++) {
		tc_map_for_each (entry, &e->machines[i].tasks) {
			struct span_task *task = entry->value;

			TC_TRY_ALLOC(tc_map_put(&e->inherited, task->who.id, e));
		}
	}
	return NULL;
}

static struct tc_error *plan(struct tc_spans *e)
{
	if (e->options.parts)
		return begin_part(e);
	if (!tc_checkpoints_apply(e->trace))
		return NULL;
	if (!e->from && e->to == UINT64_MAX && (e->options.revisit || e->leaves_checkpoints))
		return tc_checkpoints_leave(e);
	if (e->options.from_start || (!e->from && (e->to == UINT64_MAX || !reads_past_range(e))))
		return NULL;
	TC_TRY(tc_checkpoints_get(e, &e->directory));
	if (!e->directory)
		return NULL;
	e->wanted_slices = calloc(e->directory->nr_slices, sizeof(*e->wanted_slices));
	TC_TRY_ALLOC(e->wanted_slices);
	for (size_t i = 0; i < e->options.nr_ranges; i++)
		mark_slices(e, e->options.ranges[i]);
	if (!e->options.nr_ranges)
		mark_slices(e, (struct tc_time_range){ e->from, e->to });
	return NULL;
}

/* Nothing that is wanted is left: the counts become those of the whole trace. */
static void skip_rest(struct tc_spans *e)
{
	const struct tc_directory *directory = TC_TAKE(e->directory);
	struct tc_span_counts counts = e->counts;
	TC_AUTO_TRANSFER t = { .engine = e };
	TC_AUTO_BUF bytes = { 0 };

	if (!tc_directory_fetch(directory, directory->nr_slices, &bytes))
		return;
	t.in = (const uint8_t *)bytes.data;
	t.end = t.in + bytes.len;
	tc_transfer_counts(&t);
	e->finished = !t.failed;
	if (t.failed)
		e->counts = counts;
}

static uint64_t rows_left_in_slice(const struct tc_spans *e)
{
	if (!e->directory || e->slice + 1 == e->directory->nr_slices)
		return e->end_row - e->nr_rows;
	return e->directory->slices[e->slice + 1].first_row - e->nr_rows;
}

static struct tc_error *skip_unwanted(struct tc_spans *e)
{
	size_t slice;

	while (!rows_left_in_slice(e))
		e->slice++;
	slice = e->slice;
	while (slice < e->directory->nr_slices && !e->wanted_slices[slice])
		slice++;
	if (slice == e->directory->nr_slices)
		skip_rest(e);
	else if (slice != e->slice)
		return jump(e, slice);
	return NULL;
}

/* The events that count are those of the range. Switches tell what the trace can answer. */
static void enter_range(struct tc_spans *e)
{
	for (size_t kind = 0; kind < TC_NR_SPAN_KINDS; kind++) {
		if (kind != TC_SPAN_RUN)
			e->counts.events[kind] = 0;
	}
	e->before_range = false;
}

static size_t count_before_range(struct tc_spans *e, const struct tc_row *rows, size_t count)
{
	size_t before = 0;

	while (before < count && rows[before].ts < e->from)
		before++;
	if (count && !before)
		enter_range(e);
	return before ? before : count;
}

static struct tc_error *finish(struct tc_spans *e, const struct tc_span_batch **out)
{
	e->finished = true;
	tc_ahead_free(TC_TAKE(e->stream));
	if (e->before_range)
		enter_range(e);
	TC_TRY(tc_spans_finish(e, out));
	if (e->checkpointer && !e->building)
		tc_checkpoints_keep(e);
	return NULL;
}

static void end_part(struct tc_spans *e)
{
	e->finished = true;
	tc_batch_free(TC_TAKE(e->rows));
	tc_ahead_free(TC_TAKE(e->stream));
}

struct tc_error *tc_spans_next(struct tc_spans *spans, const struct tc_span_batch **out)
{
	const struct tc_row *rows;
	size_t count;

	*out = NULL;
	if (spans->finished)
		return NULL;
	if (!spans->stream && !spans->wanted_slices)
		TC_TRY(plan(spans));
	if (spans->directory)
		TC_TRY(skip_unwanted(spans));
	if (spans->nr_rows == spans->end_row)
		end_part(spans);
	if (spans->finished)
		return tc_spans_feed(spans, NULL, 0, out);
	if (!spans->stream)
		TC_TRY(open_stream(spans, (struct tc_blob){ 0 }));
	if (!spans->rows || spans->next_row == spans->rows->nr_rows)
		TC_TRY(next_batch(spans));
	if (!spans->rows)
		return finish(spans, out);
	if (spans->checkpointer && !spans->started)
		tc_checkpoints_widen(spans, spans->rows);
	rows = spans->rows->rows + spans->next_row;
	count = TC_MIN(spans->rows->nr_rows - spans->next_row, ROWS_AT_ONCE);
	count = TC_MIN(count, rows_left_in_slice(spans));
	if (spans->before_range)
		count = count_before_range(spans, rows, count);
	spans->next_row += count;
	spans->nr_rows += count;
	return tc_spans_feed(spans, rows, count, out);
}
