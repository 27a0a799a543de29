/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The merge. It runs on one thread for every event of every command, so it is kept lean. */
#include "stream/merge.h"

#define BATCH_ROWS 2048
/* Long records make short batches, since their text is as long again. */
#define BATCH_PAYLOAD (256U << 10)
/* A batch ends early once it alone keeps this much of chunks alive. */
#define BATCH_BYTES (1U << 20)
/* What all lanes together may hold. Batches under way can hold as much again. */
#define LANE_BUDGET (32U << 20)
#define MAX_LANES_LOADING_AHEAD 32
#define MAX_OWN_THREADS 8U
#define MAX_PLAIN_SIZE (4 * TC_RECORD_MAX_SHORT)
#define NR_IDS 65536

struct batch {
	struct tc_batch public;
	struct tc_chunk **chunks;
	size_t nr_chunks, bytes, payload;
	struct tc_row *end; /* of the rows that may be filled */
	struct tc_row rows[BATCH_ROWS];
};

void tc_batch_free(struct tc_batch *batch)
{
	struct batch *own;

	if (!batch)
		return;
	own = TC_CONTAINER_OF(batch, struct batch, public);
	for (size_t i = 0; i < own->nr_chunks; i++)
		tc_chunk_put(own->chunks[i]);
	free(own->chunks);
	free(own);
}

static struct tc_merge_kind *add_kind(struct tc_stream *s, const struct tc_runner *r, uint32_t id)
{
	const struct tc_source *source = r->lane.source;
	struct tc_merge_kind *kind = calloc(1, sizeof(*kind));
	struct tc_error *err = kind ? NULL : tc_error_nomem();

	if (kind) {
		kind->next = s->kinds;
		s->kinds = kind;
		kind->event = id < NR_IDS ? tc_schema_event(source->schema, id) : NULL;
		err = tc_rules_init(&kind->rules, &s->selector, source->input, kind->event);
	}
	if (!kind || err) {
		s->group.err = tc_error_first(s->group.err, err);
		return NULL;
	}
	kind->wanted = !s->options.nr_events;
	for (size_t i = 0; i < s->options.nr_events; i++)
		kind->wanted |= kind->event && s->options.events[i] == kind->event;
	if (s->naming && kind->event)
		kind->namer = tc_namer_for(kind->event);
	kind->passed_over = !kind->namer.count && !kind->rules.nr_rules &&
			    (!kind->wanted || (kind->rules.must_match && !kind->rules.is_stack));
	return r->input->kinds[id] = kind;
}

/* That of the runner's next record. NULL after a failure. */
static inline struct tc_merge_kind *kind_of(struct tc_stream *s, const struct tc_runner *r)
{
	const struct tc_record *record = &r->lane.record;
	uint32_t id = TC_LIKELY(record->size >= TC_COMMON_SIZE) ? tc_load16(record->data, r->swap) :
								  NR_IDS;
	struct tc_merge_kind *kind = r->input->kinds[id];

	return TC_LIKELY(kind) ? kind : add_kind(s, r, id);
}

static bool at_stack(struct tc_stream *s, const struct tc_runner *r)
{
	const struct tc_merge_kind *kind = kind_of(s, r);

	return kind && kind->rules.is_stack;
}

/* For a runner whose record is outside the time range: a stack still goes with its event. */
static uint64_t key_out_of_range(struct tc_stream *s, struct tc_runner *r)
{
	struct tc_lane *lane = &r->lane;
	bool more = true;

	if (lane->ts < s->from) {
		do {
			/* What was lost before an earlier record is outside the range too. */
			lane->lost = 0;
			lane->after_damage = false;
			more = tc_lane_advance(lane);
		} while (more && (lane->ts < s->from || at_stack(s, r)));
	}
	if (more &&
	    (lane->ts <= s->to || (r->history.contexts[r->history.last].verdict && at_stack(s, r))))
		return tc_time_key(lane->ts);
	if (more)
		tc_lane_close(lane);
	return TC_ENDED;
}

static inline uint64_t key_of(struct tc_stream *s, struct tc_runner *r)
{
	if (TC_UNLIKELY(r->lane.ts - s->from > s->to - s->from))
		return key_out_of_range(s, r);
	return tc_time_key(r->lane.ts);
}

static inline uint64_t next_key(struct tc_stream *s, struct tc_runner *r)
{
	return TC_LIKELY(tc_lane_advance(&r->lane)) ? key_of(s, r) : TC_ENDED;
}

/* next_key() for a sparse stream. */
static __attribute__((noinline)) uint64_t next_wanted_key(struct tc_stream *s, struct tc_runner *r)
{
	while (tc_lane_advance(&r->lane)) {
		const struct tc_merge_kind *kind = kind_of(s, r);

		if (!kind || !kind->passed_over)
			return key_of(s, r);
		/* As select_row() would, for the sake of a stack that follows. */
		if (!kind->rules.is_stack)
			tc_history_add(&r->history, kind->event ? r->lane.record.data[2] : 0,
				       (struct tc_past){ .verdict = kind->rules.must_match ?
									    TC_VERDICT_UNNAMED :
									    TC_VERDICT_SHOWN });
	}
	return TC_ENDED;
}

static inline void name_row(struct tc_runner *r, const struct tc_merge_kind *kind,
			    struct tc_row *row)
{
	struct tc_tasks *tasks = &r->input->tasks;

	if (kind->namer.count && !kind->namer.renames)
		tc_tasks_learn(tasks, &kind->namer, row);
	if (r->pid != row->pid || !r->task) {
		r->pid = row->pid;
		r->task = tc_tasks_get(tasks, row->pid);
	}
	row->comm = r->task->name;
	if (TC_UNLIKELY(kind->namer.renames))
		tc_tasks_learn(tasks, &kind->namer, row);
}

/* Whether to deliver the row. */
static bool select_row(struct tc_stream *s, struct tc_runner *r, const struct tc_merge_kind *kind,
		       struct tc_row *row)
{
	uint8_t flags = kind->event ? row->data[2] : 0;
	struct tc_past owner = { 0 }, past = { .verdict = TC_VERDICT_SHOWN };

	if (kind->rules.is_stack)
		owner = tc_history_owner(&r->history, flags);
	if (s->selector.active)
		past.verdict = tc_selector_judge(&s->selector, &kind->rules, &r->input->tasks,
						 r->lane.source->schema, row, owner.verdict);
	past.delivered = kind->wanted &&
			 (past.verdict == TC_VERDICT_SHOWN || s->options.keep_hidden);
	if (past.verdict != TC_VERDICT_SHOWN)
		row->flags |= TC_ROW_HIDDEN;
	if (!kind->rules.is_stack)
		tc_history_add(&r->history, flags, past);
	else if (owner.verdict && !owner.delivered)
		row->flags |= TC_ROW_ORPHAN;
	return past.delivered;
}

/* A chunk that only one batch needs counts against it; the lane's first is shared with others. */
static void hold_chunk(struct tc_stream *s, struct tc_runner *r, struct batch *batch,
		       struct tc_row *row)
{
	struct tc_chunk **slot = TC_PUSH(batch->chunks, batch->nr_chunks);

	if (!slot) {
		s->group.err = tc_error_first(s->group.err, tc_error_nomem());
		batch->end = row;
		return;
	}
	*slot = r->lane.chunk;
	tc_chunk_get(*slot);
	if (r->held_in == s->nr_batches)
		batch->bytes += (*slot)->size;
	r->held_in = s->nr_batches;
	r->held = *slot;
	if (batch->bytes >= BATCH_BYTES)
		batch->end = row;
}

static inline void fill_row(const struct tc_runner *r, const struct tc_merge_kind *kind,
			    struct tc_row *row)
{
	const struct tc_lane *lane = &r->lane;

	row->ts = lane->ts;
	row->raw_ts = lane->record.ts;
	row->data = lane->record.data;
	row->event = kind->event;
	row->comm = NULL;
	row->lost = lane->lost;
	row->size = lane->record.size;
	/* A chunk has some slack after its end, so these loads are safe. */
	row->pid = row->size >= TC_COMMON_SIZE ? (int32_t)tc_load32(row->data + 4, r->swap) : 0;
	row->id = tc_load16(row->data, r->swap);
	row->cpu = lane->cpu;
	row->source = r->source;
	row->flags = lane->after_damage ? TC_ROW_AFTER_DAMAGE : 0;
}

/* `last` was filled from the record before a gap, and `row` is the next free one. */
static struct tc_row *mark_gap(const struct tc_stream *s, struct tc_runner *r, struct tc_row *last,
			       struct tc_row *row)
{
	static const uint8_t nothing[TC_COMMON_SIZE];

	r->lane.new_gap = false;
	if (!s->options.mark_gaps)
		return row;
	if (last == row)
		*row++ = (struct tc_row){ last->ts,
					  last->raw_ts,
					  nothing,
					  .comm = last->comm,
					  .size = sizeof(nothing),
					  .pid = last->pid,
					  .cpu = last->cpu,
					  .source = last->source,
					  .flags = TC_ROW_HIDDEN };
	last->flags |= TC_ROW_BEFORE_LOSS;
	return row;
}

/* Whether take_plain_rows() can deal with the runner's next record. */
static inline bool is_plain(const struct tc_stream *s, const struct tc_runner *r)
{
	const struct tc_lane *lane = &r->lane;

	return r->plain_format && r->held == lane->chunk && r->held_in == s->nr_batches &&
	       !lane->lost && !lane->after_damage &&
	       lane->record.size - TC_COMMON_SIZE <= MAX_PLAIN_SIZE - TC_COMMON_SIZE;
}

/* Takes the winner's record, and returns the next free row. */
static struct tc_row *take_row(struct tc_stream *s, struct batch *batch, struct tc_row *row)
{
	size_t player = tc_tournament_winner(&s->order);
	struct tc_runner *r = &s->runners[player];
	const struct tc_merge_kind *kind = kind_of(s, r);
	struct tc_row *filled = row;
	uint64_t key;

	if (TC_UNLIKELY(!kind))
		return batch->end = row;
	fill_row(r, kind, row);
	if (s->naming)
		name_row(r, kind, row);
	if (!s->selective || select_row(s, r, kind, row)) {
		if (TC_UNLIKELY(r->held != r->lane.chunk || r->held_in != s->nr_batches))
			hold_chunk(s, r, batch, row);
		r->lane.lost = 0;
		r->lane.after_damage = false;
		batch->payload += row->size;
		if (TC_UNLIKELY(batch->payload >= BATCH_PAYLOAD))
			batch->end = row;
		row++;
	}
	key = TC_UNLIKELY(s->passes_over) ? next_wanted_key(s, r) : next_key(s, r);
	if (TC_UNLIKELY(r->lane.new_gap))
		row = mark_gap(s, r, filled, row);
	tc_tournament_play(&s->order, player, key);
	r->plain_in = key != TC_ENDED && is_plain(s, r) ? s->nr_batches : 0;
	return row;
}

/*
 * take_row() for as long as nothing is to be checked: a short record that is wanted, with another
 * behind it in its page, of a chunk that the batch already holds.
 */
static TC_ALWAYS_INLINE struct tc_row *take_plain_rows(struct tc_stream *s, struct tc_row *row,
						       const struct tc_row *end, bool naming)
{
	const struct tc_tournament order = s->order;
	const uint64_t batch = s->nr_batches;
	struct tc_runner *runners = s->runners;

	for (size_t player = tc_tournament_winner(&order); row < end; row++) {
		struct tc_runner *r = &runners[player];
		struct tc_lane *lane = &r->lane;
		const uint8_t *data = lane->record.data;
		const struct tc_merge_kind *kind;
		struct tc_record next;
		uint16_t id;

		if (TC_UNLIKELY(r->plain_in != batch ||
				!tc_page_peek_short(&lane->page, TC_COMMON_SIZE, &next)))
			break;
		id = tc_load16(data, false);
		kind = r->kinds[id];
		if (TC_UNLIKELY(!kind || !kind->wanted ||
				!tc_tournament_fits(&order, next.ts + lane->clock_offset)))
			break;
		*row = (struct tc_row){ lane->ts,
					lane->record.ts,
					data,
					kind->event,
					.size = lane->record.size,
					.pid = (int32_t)tc_load32(data + 4, false),
					.id = id,
					.cpu = lane->cpu,
					.source = r->source };
		if (naming)
			name_row(r, kind, row);
		tc_page_take_short(&lane->page, &next);
		lane->record = next;
		lane->ts = next.ts + lane->clock_offset;
		player = tc_tournament_play_quickly(&order, player, lane->ts);
	}
	return row;
}

static __attribute__((noinline)) struct tc_row *take_nameless_rows(struct tc_stream *s,
								   struct tc_row *row,
								   const struct tc_row *end)
{
	return take_plain_rows(s, row, end, false);
}

static __attribute__((noinline)) struct tc_row *take_named_rows(struct tc_stream *s,
								struct tc_row *row,
								const struct tc_row *end)
{
	return take_plain_rows(s, row, end, true);
}

/*
 * Live lanes that had run dry go on. Their last rows are gone, so a stand-in marks a gap, at the
 * time up to which nothing was missing.
 */
static struct tc_row *wake_lanes(struct tc_stream *s, struct batch *batch, struct tc_row *row)
{
	for (size_t i = 0; i < s->nr_runners && row < batch->end; i++) {
		struct tc_runner *r = &s->runners[i];
		bool had_rows = r->lane.record.data;

		if (r->lane.chunk || !r->lane.fed.len)
			continue;
		*row = (struct tc_row){
			s->now, r->lane.record.ts, .cpu = r->lane.cpu, .source = r->source,
			.comm = s->naming ? tc_tasks_get(&r->input->tasks, 0)->name : NULL
		};
		tc_tournament_play(&s->order, i, next_key(s, r));
		if (r->lane.new_gap && had_rows)
			row = mark_gap(s, r, row, row);
		r->lane.new_gap = false;
	}
	return row;
}

static void fill_batch(struct tc_stream *s, struct batch *batch)
{
	struct tc_row *row = batch->rows;

	batch->end = row + BATCH_ROWS;
	if (s->options.live)
		row = wake_lanes(s, batch, row);
	while (row < batch->end && tc_tournament_lowest(&s->order) < s->horizon) {
		row = take_row(s, batch, row);
		if (s->runners[tc_tournament_winner(&s->order)].plain_in == s->nr_batches)
			row = (s->naming ? take_named_rows : take_nameless_rows)(s, row,
										 batch->end);
	}
	if (row > batch->rows)
		s->now = row[-1].ts;
	batch->public = (struct tc_batch){ batch->rows, row - batch->rows };
}

struct tc_error *tc_stream_start(struct tc_stream *s)
{
	bool resumed = s->options.position.size;

	if (s->started || s->options.live)
		return NULL;
	s->started = true;
	if (resumed)
		TC_TRY(tc_stream_resume(s, s->options.position));
	for (size_t i = 0; i < s->nr_runners; i++) {
		struct tc_lane *lane = &s->runners[i].lane;
		const struct tc_source *source = lane->source;
		uint64_t size = tc_file_cpu_size(source->file, source->buffer_index, lane->cpu);

		if (s->from && !resumed)
			TC_TRY(tc_lane_seek(lane, s->from));
		s->total_bytes += size - size / lane->nr_chunks * lane->next_chunk;
		if (!resumed)
			tc_lane_load_ahead(lane);
	}
	for (size_t i = 0; i < s->nr_runners; i++) {
		struct tc_runner *r = &s->runners[i];
		uint64_t key = r->lane.chunk ? key_of(s, r) : next_key(s, r);

		tc_tournament_play(&s->order, i, key);
		r->lane.new_gap = false;
	}
	return NULL;
}

struct tc_error *tc_stream_next(struct tc_stream *stream, struct tc_batch **out)
{
	TC_AUTO(tc_batch) *batch = NULL;

	*out = NULL;
	TC_TRY(tc_stream_start(stream));
	if (stream->horizon && !stream->group.err) {
		struct batch *own = malloc(sizeof(*own));

		TC_TRY_ALLOC(own);
		memset(own, 0, offsetof(struct batch, rows));
		batch = &own->public;
		stream->nr_batches++;
		fill_batch(stream, own);
	}
	if (stream->group.err) {
		for (size_t i = 0; i < stream->nr_runners; i++)
			tc_tournament_play(&stream->order, i, TC_ENDED);
		stream->horizon = 0;
		return TC_TAKE(stream->group.err);
	}
	TC_TRY(stream->options.quiet ?
		       tc_context_check(stream->group.ctx) :
		       tc_context_progress(stream->group.ctx, tc_stream_progress(stream)));
	if (batch && batch->nr_rows)
		*out = TC_TAKE(batch);
	return NULL;
}

struct tc_error *tc_stream_drain(struct tc_stream *stream,
				 struct tc_error *(*add)(void *context, const struct tc_row *rows,
							 size_t count),
				 void *context)
{
	for (;;) {
		TC_AUTO(tc_batch) *batch = NULL;

		TC_TRY(tc_stream_next(stream, &batch));
		if (!batch)
			return NULL;
		TC_TRY(add(context, batch->rows, batch->nr_rows));
	}
}

static struct tc_error *add_inputs(struct tc_stream *s)
{
	s->inputs = calloc(s->trace->nr_files + 1, sizeof(*s->inputs));
	TC_TRY_ALLOC(s->inputs);
	for (size_t i = 0; i < s->trace->nr_files; i++) {
		s->inputs[i].tasks.processes = s->trace->sources[i].processes;
		s->inputs[i].tasks.schema = tc_file_schema(s->trace->files[i]);
		s->inputs[i].tasks.follow_renames = s->options.naming == TC_NAMING_CURRENT;
		s->inputs[i].kinds = calloc(NR_IDS + 1, sizeof(*s->inputs[i].kinds));
		TC_TRY_ALLOC(s->inputs[i].kinds);
	}
	return NULL;
}

/* If so, a row's own type decides on it, and nothing depends on the rows before. */
static bool selects_only_by_type(const struct tc_stream *s)
{
	for (size_t i = 0; i < s->options.nr_events; i++) {
		if (tc_event_is_stack(s->options.events[i]))
			return false;
	}
	return !s->options.live && !s->selector.active && !s->from &&
	       !s->selector.selection->to.set;
}

static struct tc_error *add_runners(struct tc_stream *s, const struct tc_selection *selection)
{
	bool chosen[TC_MAX_CPUS] = { false }, plain = selects_only_by_type(s);
	bool worth_threads = false;

	for (size_t i = 0; i < selection->nr_cpus; i++) {
		if (selection->cpus[i] < TC_MAX_CPUS)
			chosen[selection->cpus[i]] = true;
	}
	for (size_t i = 0; i < s->trace->nr_sources; i++) {
		const struct tc_source *source = &s->trace->sources[i];

		if (s->options.only_source && s->options.only_source != source)
			continue;
		for (uint32_t cpu = 0; cpu < source->buffer->nr_cpus; cpu++) {
			struct tc_runner *r;

			if ((selection->nr_cpus && !chosen[cpu]) ||
			    (!s->options.live &&
			     !tc_file_nr_chunks(source->file, source->buffer_index, cpu)))
				continue;
			r = TC_PUSH(s->runners, s->nr_runners);
			TC_TRY_ALLOC(r);
			tc_lane_init(&r->lane, &s->group, source, cpu);
			r->input = &s->inputs[source->input];
			r->source = source->index;
			r->swap = tc_layout_swap(&source->layout);
			r->kinds = r->input->kinds;
			r->plain_format = plain && !r->swap && !source->layout.big_endian &&
					  !source->layout.old_records && r->lane.clock_only_adds;
			/* To read a plain chunk costs less than to wake a thread for it. */
			worth_threads |= r->lane.nr_chunks > 1 &&
					 tc_file_format(source->file).codec != TC_CODEC_NONE;
		}
	}
	s->lanes = calloc(s->trace->nr_lanes + 1, sizeof(*s->lanes));
	TC_TRY_ALLOC(s->lanes);
	for (size_t i = 0; i < s->nr_runners; i++) {
		struct tc_lane *lane = &s->runners[i].lane;

		s->lanes[lane->source->first_lane + lane->cpu] = lane;
	}
	s->group.window = LANE_BUDGET / TC_MAX(s->nr_runners, 1);
	if (s->nr_runners > MAX_LANES_LOADING_AHEAD || s->options.no_threads)
		return NULL;
	if (worth_threads && !s->options.pool)
		TC_TRY(tc_pool_new(TC_MIN(tc_context_threads(s->trace->ctx),
					  TC_MIN(s->nr_runners + 1, MAX_OWN_THREADS)),
				   &s->own_pool));
	s->group.pool = s->options.pool ?: s->own_pool;
	return NULL;
}

static struct tc_error *copy_options(struct tc_stream *s, const struct tc_stream_options *options)
{
	const struct tc_event **events = calloc(options->nr_events + 1, sizeof(*events));

	TC_TRY_ALLOC(events);
	for (size_t i = 0; i < options->nr_events; i++)
		events[i] = options->events[i];
	s->options = *options;
	s->options.events = events;
	return NULL;
}

struct tc_error *tc_stream_new(struct tc_trace *trace, const struct tc_stream_options *options,
			       struct tc_stream **out)
{
	static const struct tc_selection everything;
	const struct tc_selection *selection = options && options->selection ? options->selection :
									       &everything;
	TC_AUTO(tc_stream) *s = calloc(1, sizeof(*s));

	TC_TRY_ALLOC(s);
	s->trace = trace;
	s->group.ctx = options && options->ctx ? options->ctx : trace->ctx;
	if (options)
		TC_TRY(copy_options(s, options));
	s->horizon = s->options.live ? 0 : TC_ENDED;
	if (s->options.live && (selection->from.relative || selection->to.relative))
		return tc_error_new(TC_EUSAGE, "a live trace has no start to count a time from");
	TC_TRY(tc_selector_init(&s->selector, selection, trace));
	s->naming = s->options.naming != TC_NAMING_NONE || s->selector.needs_names;
	s->selective = s->selector.active || s->options.nr_events || selection->to.set;
	TC_TRY(tc_selection_range(selection, trace, &s->from, &s->to));
	TC_TRY(add_inputs(s));
	TC_TRY(add_runners(s, selection));
	tc_stream_plan_sparse(s);
	TC_TRY(tc_tournament_init(&s->order, s->nr_runners));
	if (s->options.position.size)
		TC_TRY(tc_stream_start(s));
	*out = TC_TAKE(s);
	return NULL;
}

void tc_stream_free(struct tc_stream *stream)
{
	if (!stream)
		return;
	for (size_t i = 0; i < stream->nr_runners; i++)
		tc_lane_close(&stream->runners[i].lane);
	while (stream->kinds) {
		struct tc_merge_kind *kind = stream->kinds;

		stream->kinds = kind->next;
		tc_rules_free(&kind->rules);
		free(kind);
	}
	for (size_t i = 0; stream->inputs && i < stream->trace->nr_files; i++) {
		tc_tasks_free(&stream->inputs[i].tasks);
		free(stream->inputs[i].kinds);
	}
	tc_selector_free(&stream->selector);
	tc_error_free(stream->group.err);
	free((void *)stream->options.events);
	free(stream->inputs);
	free(stream->runners);
	free(stream->lanes);
	tc_tournament_free(&stream->order);
	tc_pool_free(stream->own_pool);
	free(stream);
}

uint64_t tc_stream_next_time(const struct tc_stream *stream)
{
	uint64_t key = tc_tournament_lowest(&stream->order);

	return key == TC_ENDED ? UINT64_MAX : key;
}

struct tc_error *tc_stream_feed(struct tc_stream *stream, uint32_t source, uint32_t cpu,
				const void *pages, size_t size)
{
	const struct tc_source *from = &stream->trace->sources[source];
	struct tc_lane *lane = stream->lanes[from->first_lane + cpu];
	struct tc_record record;
	struct tc_page page;

	if (!lane || lane->closed || !size)
		return NULL;
	tc_page_open(&page, &from->layout, (const char *)pages + size - from->layout.page_size);
	while (tc_page_next_inline(&page, &record))
		continue;
	if (!page.fault)
		stream->fed_horizon =
			TC_MAX(stream->fed_horizon,
			       tc_time_key(tc_clock_correct(from->clock, cpu, page.ts)) + 1);
	tc_buf_add(&lane->fed, pages, size);
	return tc_buf_error(&lane->fed);
}

void tc_stream_end_round(struct tc_stream *stream, bool last)
{
	stream->horizon = last ? TC_ENDED : stream->next_horizon;
	stream->next_horizon = stream->fed_horizon;
}

bool tc_stream_peek(struct tc_stream *stream, uint32_t source, struct tc_row *out)
{
	const struct tc_runner *first = NULL;
	const struct tc_merge_kind *kind;

	for (size_t i = 0; i < stream->nr_runners; i++) {
		const struct tc_runner *r = &stream->runners[i];

		if (r->source == source && r->lane.chunk && (!first || r->lane.ts < first->lane.ts))
			first = r;
	}
	kind = first ? kind_of(stream, first) : NULL;
	if (kind)
		fill_row(first, kind, out);
	return kind;
}

const char *tc_stream_task_name(struct tc_stream *stream, uint32_t input, int32_t pid)
{
	return tc_tasks_get(&stream->inputs[input].tasks, pid)->name;
}

double tc_stream_progress(const struct tc_stream *stream)
{
	if (!stream->started)
		return 0;
	if (tc_tournament_lowest(&stream->order) == TC_ENDED ||
	    stream->group.bytes_read >= stream->total_bytes)
		return 1;
	return (double)stream->group.bytes_read / (double)stream->total_bytes;
}
