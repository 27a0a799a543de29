/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/copy.h"

#include <inttypes.h>

#include "dat/writer.h"
#include "ring/encode.h"
#include "stream/copy-meta.h"

/* Marks a row that was written ahead of its turn. No stream here delivers hidden rows. */
#define ROW_TAKEN TC_ROW_HIDDEN

/* A stream and the place in it. There is one for the whole trace, or one for each CPU. */
struct feed {
	struct tc_stream *stream;
	struct tc_selection selection; /* borrows all but `cpus`, which may point to `cpu` */
	uint32_t cpu;
	struct tc_batch *batch, *ahead;
	size_t next_row;
};

struct copy {
	struct tc_trace *trace;
	struct tc_file *file;
	const struct tc_copy_options *options;
	struct tc_split_limit limit;
	struct tc_meta *meta;
	size_t *places;
	struct tc_meta_sections sections; /* shared by the files, unless each is trimmed */
	struct feed *feeds;
	size_t nr_feeds;
	uint64_t *last_files; /* for each lane, the file that its stack would belong in */
	struct tc_split_totals totals; /* with the file that is being written */
	uint64_t progress_due; /* in events */

	struct tc_outfile **pieces; /* of a split: they all get their names at its end */
	size_t nr_pieces;
	struct tc_writer *writer;
	struct tc_usage *usage;
};

/* What one feed has given the current file. */
struct gauge {
	uint64_t events, pages, start;
	bool started;
	struct tc_ring_encoder encoder;
	struct tc_buf page;
};

static struct tc_error *copy_init(struct copy *c)
{
	if (c->trace->nr_files != 1)
		return tc_error_new(TC_EUSAGE, "only one file can be copied at a time");
	c->file = c->trace->files[0];
	c->places = calloc(tc_file_meta(c->file)->nr_buffers, sizeof(*c->places));
	c->last_files = calloc(c->trace->nr_lanes + 1, sizeof(*c->last_files));
	TC_TRY_ALLOC(c->places && c->last_files);
	return tc_copy_meta(c->file, c->options, c->places, &c->meta);
}

static void copy_free(struct copy *c)
{
	for (size_t i = 0; i < c->nr_feeds; i++) {
		tc_batch_free(c->feeds[i].batch);
		tc_batch_free(c->feeds[i].ahead);
		tc_stream_free(c->feeds[i].stream);
	}
	for (size_t i = 0; i < c->nr_pieces; i++)
		tc_outfile_free(c->pieces[i]);
	free(c->pieces);
	free(c->feeds);
	tc_meta_sections_free(&c->sections);
	tc_meta_free(c->meta);
	free(c->places);
	free(c->last_files);
}

static struct tc_error *new_writer(struct copy *c, const char *path, const struct tc_meta *meta,
				   struct tc_writer **out)
{
	struct tc_writer_options options = {
		.format = c->options->format,
		.ctx = c->options->ctx,
		.append = c->options->append,
		.held = c->nr_pieces ? &c->pieces[c->nr_pieces - 1] : NULL,
		.sections = c->options->trim ? NULL : &c->sections,
	};

	TC_TRY(tc_writer_new(path, meta, &options, out));
	c->writer = *out;
	return NULL;
}

/* A page goes as it is, unless it is faulty or follows damage: then its records are packed anew. */
static struct tc_error *copy_page(struct copy *c, const struct tc_source *source, uint32_t cpu,
				  const struct tc_chunk *chunk, const uint8_t *data, bool *gap)
{
	size_t place = c->places[source->buffer_index];
	struct tc_record record;
	struct tc_page page;

	tc_page_open(&page, &source->layout, data);
	while (tc_page_next_inline(&page, &record))
		continue;
	if (!page.fault && !*gap)
		return tc_writer_add_pages(c->writer, place, cpu, data, source->layout.page_size);

	tc_page_open(&page, &source->layout, data);
	TC_TRY(tc_writer_add_lost(c->writer, place, cpu, page.lost));
	for (; tc_page_next(&page, &record); *gap = false) {
		TC_TRY(tc_writer_add_lost(c->writer, place, cpu, *gap ? TC_LOST_UNKNOWN : 0));
		TC_TRY(tc_writer_add_record(c->writer, place, cpu, record.ts, record.data,
					    record.size));
	}
	if (page.fault) {
		tc_chunk_note_fault(chunk, &page);
		*gap = true;
	}
	return NULL;
}

static struct tc_error *copy_cpu(struct copy *c, const struct tc_source *source, uint32_t cpu,
				 uint64_t *done, uint64_t total)
{
	size_t nr_chunks = tc_file_nr_chunks(c->file, source->buffer_index, cpu);
	bool gap = false;

	for (size_t i = 0; i < nr_chunks; i++) {
		TC_AUTO(tc_chunk) *chunk = NULL;

		TC_TRY(tc_file_load_chunk(c->file, source->buffer_index, cpu, i, &chunk));
		gap |= !chunk->data;
		for (size_t at = 0; chunk->data && at < chunk->size; at += source->layout.page_size)
			TC_TRY(copy_page(c, source, cpu, chunk, chunk->data + at, &gap));
		TC_TRY(tc_context_progress(c->options->ctx, (double)++*done / (double)total));
	}
	return NULL;
}

static bool is_kept(const struct copy *c, const struct tc_source *source)
{
	return c->places[source->buffer_index] != TC_BUFFER_DROPPED;
}

static struct tc_error *copy_all_pages(struct copy *c, const char *path)
{
	const struct tc_source *sources = c->trace->sources, *end = sources + c->trace->nr_sources;
	TC_AUTO(tc_writer) *writer = NULL;
	uint64_t done = 0, total = 0;

	TC_TRY(new_writer(c, path, c->meta, &writer));
	for (const struct tc_source *s = sources; s < end; s++) {
		for (uint32_t cpu = 0; is_kept(c, s) && cpu < s->buffer->nr_cpus; cpu++)
			total += tc_file_nr_chunks(c->file, s->buffer_index, cpu);
	}
	for (const struct tc_source *s = sources; s < end; s++) {
		for (uint32_t cpu = 0; is_kept(c, s) && cpu < s->buffer->nr_cpus; cpu++)
			TC_TRY(copy_cpu(c, s, cpu, &done, total));
	}
	return tc_writer_finish(writer);
}

/* For the whole trace if `source` is NULL. */
static struct tc_error *add_feed(struct copy *c, const struct tc_source *source, uint32_t cpu)
{
	struct feed *feed = &c->feeds[c->nr_feeds++];
	struct tc_stream_options options = {
		.selection = &feed->selection,
		.events = c->options->events,
		.nr_events = c->options->nr_events,
		.only_source = source,
		.quiet = true,
		.no_threads = source,
	};

	if (c->options->selection)
		feed->selection = *c->options->selection;
	if (source) {
		feed->cpu = cpu;
		feed->selection.cpus = &feed->cpu;
		feed->selection.nr_cpus = 1;
	}
	return tc_stream_new(c->trace, &options, &feed->stream);
}

static bool cpu_is_selected(const struct tc_selection *selection, uint32_t cpu)
{
	for (size_t i = 0; selection && i < selection->nr_cpus; i++) {
		if (selection->cpus[i] == cpu)
			return true;
	}
	return !selection || !selection->nr_cpus;
}

static struct tc_error *add_feeds(struct copy *c)
{
	bool per_cpu = c->limit.unit == TC_SPLIT_PAGES || (c->limit.unit && c->limit.per_cpu);

	c->feeds = calloc(per_cpu ? c->trace->nr_lanes + 1 : 1, sizeof(*c->feeds));
	TC_TRY_ALLOC(c->feeds);
	for (size_t i = 0; per_cpu && i < c->trace->nr_sources; i++) {
		const struct tc_source *source = &c->trace->sources[i];

		for (uint32_t cpu = 0; is_kept(c, source) && cpu < source->buffer->nr_cpus; cpu++) {
			if (cpu_is_selected(c->options->selection, cpu) &&
			    tc_file_nr_chunks(c->file, source->buffer_index, cpu))
				TC_TRY(add_feed(c, source, cpu));
		}
	}
	return c->nr_feeds ? NULL : add_feed(c, NULL, 0);
}

static struct tc_error *next_batch(struct copy *c, struct feed *feed)
{
	double sum = 0;

	tc_batch_free(TC_TAKE(feed->batch));
	feed->next_row = 0;
	feed->batch = TC_TAKE(feed->ahead);
	if (!feed->batch)
		TC_TRY(tc_stream_next(feed->stream, &feed->batch));
	if (c->totals.events < c->progress_due)
		return NULL;
	c->progress_due = c->totals.events + c->nr_feeds - 1;
	for (size_t i = 0; i < c->nr_feeds; i++)
		sum += tc_stream_progress(c->feeds[i].stream);
	return tc_context_progress(c->options->ctx, sum / (double)c->nr_feeds);
}

/* The next row to write, without taking it, or NULL at the end. */
static struct tc_error *peek(struct copy *c, struct feed *feed, struct tc_row **out)
{
	for (;; feed->next_row++) {
		if (!feed->batch || feed->next_row == feed->batch->nr_rows)
			TC_TRY(next_batch(c, feed));
		*out = feed->batch ? &feed->batch->rows[feed->next_row] : NULL;
		if (!*out || (!((*out)->flags & ROW_TAKEN) &&
			      is_kept(c, &c->trace->sources[(*out)->source])))
			return NULL;
	}
}

static uint64_t *last_file_of(const struct copy *c, const struct tc_row *row)
{
	return &c->last_files[c->trace->sources[row->source].first_lane + row->cpu];
}

static int64_t lost_before(const struct tc_row *row)
{
	return row->flags & TC_ROW_AFTER_DAMAGE ? TC_LOST_UNKNOWN : row->lost;
}

static struct tc_error *write_row(struct copy *c, struct tc_row *row)
{
	size_t place = c->places[c->trace->sources[row->source].buffer_index];

	if (lost_before(row))
		TC_TRY(tc_writer_add_lost(c->writer, place, row->cpu, lost_before(row)));
	if (c->usage)
		TC_TRY(tc_usage_add(c->usage, row));
	row->flags |= ROW_TAKEN;
	*last_file_of(c, row) = c->totals.files;
	c->totals.events++;
	return tc_writer_add_record(c->writer, place, row->cpu, row->raw_ts, row->data, row->size);
}

/* Packs the row as the writer will, keeping only the last page. */
static struct tc_error *count_pages(const struct copy *c, struct gauge *g, const struct tc_row *row)
{
	const struct tc_layout *layout = &c->trace->sources[row->source].layout;

	g->encoder.layout = *layout;
	tc_ring_add_lost(&g->encoder, lost_before(row));
	TC_TRY(tc_ring_add(&g->encoder, &g->page, row->raw_ts, row->data, row->size));
	g->pages += !g->pages || g->page.len > layout->page_size;
	g->page.len = layout->page_size;
	return NULL;
}

static struct tc_error *measure(const struct copy *c, struct gauge *g, const struct tc_row *row,
				bool *fits)
{
	if (!g->started)
		g->start = row->ts;
	g->started = true;
	*fits = true;
	if (c->limit.unit == TC_SPLIT_EVENTS) {
		*fits = ++g->events <= c->limit.amount;
	} else if (c->limit.unit == TC_SPLIT_TIME) {
		*fits = row->ts <= g->start || row->ts - g->start <= c->limit.amount;
	} else if (c->limit.unit == TC_SPLIT_PAGES) {
		TC_TRY(count_pages(c, g, row));
		*fits = g->pages <= c->limit.amount;
	}
	return NULL;
}

/* Writes the stacks that directly follow, on their CPUs, the last events of the current file. */
static struct tc_error *write_stacks(struct copy *c, struct tc_batch *batch, size_t first)
{
	for (size_t i = first; batch && i < batch->nr_rows; i++) {
		struct tc_row *row = &batch->rows[i];

		if (row->flags & ROW_TAKEN || *last_file_of(c, row) != c->totals.files)
			continue;
		if (row->event && !lost_before(row) && tc_event_is_stack(row->event))
			TC_TRY(write_row(c, row));
		else
			*last_file_of(c, row) = 0;
	}
	return NULL;
}

static struct tc_error *write_share(struct copy *c, struct feed *feed, struct gauge *gauge)
{
	for (;;) {
		struct tc_row *row;
		bool fits;

		TC_TRY(peek(c, feed, &row));
		if (!row)
			return NULL;
		TC_TRY(measure(c, gauge, row, &fits));
		if (!fits)
			break;
		TC_TRY(write_row(c, row));
	}
	if (!feed->ahead)
		TC_TRY(tc_stream_next(feed->stream, &feed->ahead));
	TC_TRY(write_stacks(c, feed->batch, feed->next_row));
	return write_stacks(c, feed->ahead, 0);
}

static struct tc_error *write_file(struct copy *c, const char *path)
{
	bool from_start = c->totals.files++ == 0 && c->feeds->selection.from.set;
	TC_AUTO(tc_usage) *usage = NULL;
	TC_AUTO(tc_meta) *trimmed = NULL;
	TC_AUTO(tc_writer) *writer = NULL;
	uint64_t from = 0, to;

	if (from_start)
		TC_TRY(tc_selection_range(&c->feeds->selection, c->trace, &from, &to));
	if (c->options->trim) {
		TC_TRY(tc_meta_copy(c->meta, &trimmed));
		TC_TRY(tc_usage_new(c->file, &usage));
	}
	c->usage = usage;
	TC_TRY(new_writer(c, path, trimmed ? trimmed : c->meta, &writer));
	for (size_t i = 0; i < c->nr_feeds; i++) {
		struct gauge gauge = { .started = from_start, .start = from };
		struct tc_error *err = write_share(c, &c->feeds[i], &gauge);

		tc_buf_free(&gauge.page);
		TC_TRY(err);
	}
	if (usage)
		TC_TRY(tc_usage_fill(usage, trimmed));
	return tc_writer_finish(writer);
}

static bool selects_all(const struct tc_copy_options *options)
{
	const struct tc_selection *s = options->selection;

	if (options->nr_events)
		return false;
	return !s || (!s->from.set && !s->to.set && !s->nr_cpus && !tc_selection_nr_tasks(s) &&
		      !s->nr_filters && !s->hidden_flags);
}

/* The text of a latency tracer has no records to choose from. */
static struct tc_error *check_cuttable(const struct copy *c)
{
	bool has_text = false, has_pages = false;

	for (size_t i = 0; i < c->trace->nr_sources; i++) {
		const struct tc_source *source = &c->trace->sources[i];

		has_text |= is_kept(c, source) && source->buffer->is_latency;
		for (uint32_t cpu = 0; is_kept(c, source) && cpu < source->buffer->nr_cpus; cpu++)
			has_pages |= tc_file_nr_chunks(c->file, source->buffer_index, cpu) > 0;
	}
	if (!has_text || (selects_all(c->options) && !c->limit.unit))
		return NULL;
	if (!has_pages)
		return tc_error_new(TC_EUNSUPPORTED,
				    "%s holds a latency tracer's text, which cannot be cut",
				    tc_file_name(c->file));
	tc_log(c->options->ctx, TC_LOG_WARNING, "%s: the latency tracer's text is kept whole",
	       tc_file_name(c->file));
	return NULL;
}

struct tc_error *tc_trace_copy(struct tc_trace *trace, const char *path,
			       const struct tc_copy_options *options)
{
	__attribute__((cleanup(copy_free))) struct copy c = { .trace = trace, .options = options };

	TC_TRY(copy_init(&c));
	if (selects_all(options) && !options->trim)
		return copy_all_pages(&c, path);
	TC_TRY(check_cuttable(&c));
	TC_TRY(add_feeds(&c));
	return write_file(&c, path);
}

struct tc_error *tc_trace_split(struct tc_trace *trace, const char *base,
				const struct tc_copy_options *options,
				const struct tc_split_limit *limit, struct tc_split_totals *totals)
{
	__attribute__((cleanup(copy_free))) struct copy c = { .trace = trace,
							      .options = options,
							      .limit = *limit };
	struct tc_row *left = NULL;

	if (limit->unit && !limit->amount)
		return tc_error_new(TC_EUSAGE, "the limit of a file must be more than 0");
	TC_TRY(copy_init(&c));
	TC_TRY(check_cuttable(&c));
	TC_TRY(add_feeds(&c));
	do {
		TC_AUTO_FREE char *path =
			tc_format("%s.%0*" PRIu64, base, limit->repeat ? 4 : 1, c.totals.files + 1);

		TC_TRY_ALLOC(path && TC_PUSH(c.pieces, c.nr_pieces));
		TC_TRY(write_file(&c, path));
		left = NULL;
		for (size_t i = 0; limit->repeat && !left && i < c.nr_feeds; i++)
			TC_TRY(peek(&c, &c.feeds[i], &left));
	} while (left);
	*totals = c.totals;
	for (size_t i = 0; i + 1 < c.nr_pieces; i++)
		TC_TRY(tc_outfile_commit_unsynced(c.pieces[i]));
	return tc_outfile_commit(c.pieces[c.nr_pieces - 1]);
}
