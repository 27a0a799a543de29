/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/pipeline.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/io.h"
#include "base/relay.h"
#include "render/line.h"
#include "render/twins.h"
#include "render/wakeups.h"

/* The serial step cannot feed more workers than this, and each holds memory. */
#define MAX_THREADS 16U
/*
 * How many batches a graph entry looks ahead for the next row of its buffer. It takes a busy
 * second buffer to need more than one, and past the limit the call is shown in two lines.
 */
#define MAX_AHEAD 32U

/* One batch on its way to the output. */
struct job {
	struct tc_batch *batch; /* until it is formatted */
	struct tc_note *notes;
	size_t notes_cap;
	struct tc_line_writer writer;
	struct tc_buf text;
};

/* One CPU of one source. */
struct lane {
	int64_t lost; /* before rows that were hidden */
	uint64_t last_ts;
};

struct pipeline {
	const struct tc_pipeline_options *options;
	struct tc_trace *trace;
	int fd;
	const char *name;
	struct tc_pool *pool;
	struct tc_relay *relay;
	struct tc_stream *stream;
	struct tc_renderer *renderer;
	struct tc_wakeups *wakeups;

	struct lane *lanes;
	size_t nr_lanes_with_loss;
	uint64_t previous_ts;
	struct tc_batch *ahead[MAX_AHEAD];
	size_t nr_ahead;
	bool ended;

	struct tc_job symbols_job;
	struct tc_schema *symbols_schema;

	struct job *jobs; /* one for each of the relay's slots */
	size_t nr_jobs;
};

static void free_pipeline(struct pipeline *p)
{
	for (size_t i = 0; i < p->nr_jobs; i++) {
		struct job *job = &p->jobs[i];

		tc_batch_free(job->batch);
		free(job->notes);
		tc_line_writer_free(&job->writer);
		tc_buf_free(&job->text);
	}
	free(p->jobs);
	for (size_t i = 0; i < p->nr_ahead; i++)
		tc_batch_free(p->ahead[i]);
	free(p->lanes);
	tc_wakeups_free(p->wakeups);
	tc_renderer_free(p->renderer);
	if (p->stream)
		tc_stream_free(p->stream);
	tc_pool_free(p->pool);
	tc_relay_free(p->relay);
}

static void format_batch(void *user, size_t slot)
{
	struct job *job = &((struct pipeline *)user)->jobs[slot];
	/* A copy, since it changes with every line, and shares a cache line with the next job. */
	struct tc_buf text = job->text;

	tc_line_write(&job->writer, job->batch->rows, job->notes, job->batch->nr_rows, &text);
	job->text = text;
	tc_batch_free(TC_TAKE(job->batch));
}

/* The batch that is `index` after the current one, or NULL. */
static struct tc_error *peek_batch(struct pipeline *p, size_t index, struct tc_batch **out)
{
	if (index == p->nr_ahead && index < MAX_AHEAD && !p->ended) {
		TC_TRY(tc_stream_next(p->stream, &p->ahead[index]));
		p->ended = !p->ahead[index];
		p->nr_ahead += !p->ended;
	}
	*out = index < p->nr_ahead ? p->ahead[index] : NULL;
	return NULL;
}

static void load_symbols(struct tc_job *job)
{
	tc_schema_load_symbols(TC_CONTAINER_OF(job, struct pipeline, symbols_job)->symbols_schema);
}

/*
 * Symbols take most of a small trace's time. The tracers' own events nearly all need them, so if
 * the first batch has one, they load while the plugins do.
 */
static struct tc_error *foresee_symbols(struct pipeline *p)
{
	struct tc_batch *batch = NULL;

	TC_TRY(peek_batch(p, 0, &batch));
	for (size_t i = 0; batch && i < batch->nr_rows; i++) {
		const struct tc_row *row = &batch->rows[i];

		if (row->flags & TC_ROW_HIDDEN || !row->event ||
		    !tc_streq(row->event->system, "ftrace"))
			continue;
		p->symbols_schema = p->trace->sources[row->source].schema;
		p->symbols_job.run = load_symbols;
		tc_pool_submit(p->pool, &p->symbols_job);
		break;
	}
	return NULL;
}

static struct tc_error *start(struct pipeline *p)
{
	const struct tc_pipeline_options *options = p->options;
	unsigned int threads = tc_context_threads(p->trace->ctx);
	/* Hidden rows are needed to tell which graph entries are leaves. */
	struct tc_stream_options reading = { .selection = options->selection,
					     .keep_hidden = true,
					     .sparse = !options->check_times };

	threads = TC_MIN(threads, MAX_THREADS);
	TC_TRY(tc_pool_new(threads, &p->pool));
	TC_TRY(tc_relay_new(p->pool, p->trace->ctx, &p->relay));
	reading.pool = p->pool;
	reading.ctx = tc_relay_context(p->relay);
	TC_TRY(tc_stream_new(p->trace, &reading, &p->stream));
	if (p->pool && !options->text.raw)
		TC_TRY(foresee_symbols(p));
	TC_TRY(tc_renderer_new(p->trace, &options->text, &p->renderer));
	if (options->wakeups)
		TC_TRY(tc_wakeups_new(p->trace, &p->wakeups));
	p->lanes = calloc(p->trace->nr_lanes + 1, sizeof(*p->lanes));
	p->jobs = calloc(tc_relay_nr_slots(p->relay), sizeof(*p->jobs));
	TC_TRY_ALLOC(p->lanes && p->jobs);
	p->nr_jobs = tc_relay_nr_slots(p->relay);
	for (size_t i = 0; i < p->nr_jobs; i++)
		TC_TRY(tc_line_writer_init(&p->jobs[i].writer, p->renderer));
	return NULL;
}

static struct tc_error *write_text(const struct pipeline *p, struct tc_buf *text)
{
	TC_TRY(tc_buf_error(text));
	TC_TRY(tc_write_all(p->fd, text->data, text->len, p->name));
	text->len = 0;
	return NULL;
}

/* The headings, and the text of latency tracers, which has no records. */
static struct tc_error *write_start(const struct pipeline *p)
{
	TC_AUTO_BUF text = { 0 };

	for (size_t i = 0; i < p->trace->nr_files; i++)
		tc_print_file_heading(p->trace, i, &text);
	for (size_t i = 0; i < p->trace->nr_sources; i++) {
		const struct tc_source *source = &p->trace->sources[i];
		struct tc_blob latency;

		if (!source->buffer->is_latency)
			continue;
		latency = tc_file_latency_text(source->file, source->buffer_index);
		tc_escape_terminal(&text, latency.data, latency.size, true);
		tc_buf_putc(&text, '\n');
	}
	return write_text(p, &text);
}

static struct tc_error *take_batch(struct pipeline *p, struct tc_batch **out)
{
	TC_TRY(peek_batch(p, 0, out));
	if (*out)
		memmove(p->ahead, p->ahead + 1, --p->nr_ahead * sizeof(p->ahead[0]));
	return NULL;
}

/* Shows a call on one line if the next row of its buffer is its exit. */
static struct tc_error *fold_leaf(struct pipeline *p, struct tc_batch *batch, size_t index,
				  struct tc_note *note)
{
	const struct tc_row *entry = &batch->rows[index++];
	struct tc_style *style;

	for (size_t ahead = 0; batch; index = 0) {
		for (; index < batch->nr_rows; index++) {
			struct tc_row *next = &batch->rows[index];

			if (next->source != entry->source)
				continue;
			TC_TRY(tc_renderer_style(p->renderer, next, &style));
			if (tc_graph_fold(entry, note, next, style))
				next->flags |= TC_ROW_HIDDEN;
			return NULL;
		}
		TC_TRY(peek_batch(p, ahead++, &batch));
	}
	return NULL;
}

static struct lane *lane_of(const struct pipeline *p, const struct tc_row *row)
{
	return &p->lanes[p->trace->sources[row->source].first_lane + row->cpu];
}

/* A loss before a hidden row is told before the next row that its CPU shows. */
static void carry_loss(struct pipeline *p, struct tc_row *row)
{
	struct lane *lane = lane_of(p, row);
	int64_t lost = tc_lost_sum(lane->lost, row->lost);

	p->nr_lanes_with_loss -= lane->lost != 0;
	lane->lost = row->flags & TC_ROW_HIDDEN ? lost : 0;
	p->nr_lanes_with_loss += lane->lost != 0;
	row->lost = lost;
}

static void check_time(const struct pipeline *p, const struct tc_row *row)
{
	struct lane *lane = lane_of(p, row);

	if (row->ts < lane->last_ts)
		tc_log(p->options->text.ctx, TC_LOG_WARNING,
		       "Record on cpu %u went backwards: %" PRIu64 " to %" PRIu64
		       " delta: -%" PRIu64,
		       row->cpu, lane->last_ts, row->ts, lane->last_ts - row->ts);
	lane->last_ts = row->ts;
}

static struct tc_error *prepare_batch(struct pipeline *p, struct job *job)
{
	struct tc_batch *batch = job->batch;

	if (job->notes_cap < batch->nr_rows) {
		free(job->notes);
		job->notes = malloc(batch->nr_rows * sizeof(*job->notes));
		job->notes_cap = job->notes ? batch->nr_rows : 0;
		TC_TRY_ALLOC(job->notes);
	}
	job->writer.bridged.len = 0;
	job->writer.previous_ts = p->previous_ts;
	for (size_t i = 0; i < batch->nr_rows; i++) {
		struct tc_row *row = &batch->rows[i];
		struct tc_note *note = &job->notes[i];

		if (TC_UNLIKELY(row->lost || p->nr_lanes_with_loss))
			carry_loss(p, row);
		if (TC_UNLIKELY(p->options->check_times))
			check_time(p, row);
		if (row->flags & TC_ROW_HIDDEN)
			continue;
		p->previous_ts = row->ts;
		TC_TRY(tc_renderer_prepare(p->renderer, row, note, &job->writer.bridged));
		if (tc_graph_is_entry(note))
			TC_TRY(fold_leaf(p, batch, i, note));
		if (TC_UNLIKELY(p->wakeups))
			TC_TRY(tc_wakeups_see(p->wakeups, row, note));
	}
	return NULL;
}

static struct tc_error *read_batch(void *user, size_t slot, bool *found)
{
	struct pipeline *p = user;
	struct job *job = &p->jobs[slot];

	TC_TRY(take_batch(p, &job->batch));
	*found = job->batch;
	return job->batch ? prepare_batch(p, job) : NULL;
}

static struct tc_error *write_batch(void *user, size_t slot)
{
	struct pipeline *p = user;

	return write_text(p, &p->jobs[slot].text);
}

static const struct tc_relay_ops steps = { read_batch, format_batch, write_batch };

struct tc_error *tc_pipeline_run(struct tc_trace *trace, const struct tc_pipeline_options *options,
				 int fd, const char *name)
{
	__attribute__((cleanup(free_pipeline))) struct pipeline p = {
		.options = options, .trace = trace, .fd = fd, .name = name
	};
	TC_AUTO_BUF summary = { 0 };

	TC_TRY(start(&p));
	TC_TRY(write_start(&p));
	TC_TRY(tc_relay_run(p.relay, &steps, &p));
	if (p.wakeups)
		tc_wakeups_summarize(p.wakeups, &summary);
	return write_text(&p, &summary);
}
