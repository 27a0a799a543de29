/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/live.h"

#include <errno.h>
#include <sched.h>

#include "cli/output.h"
#include "ring/page.h"

#define IDLE_PAUSE (50 * TC_NSEC_PER_MSEC)
#define BUSY_PAUSE TC_NSEC_PER_MSEC
#define BUSY_ROWS 1000

struct live_row {
	struct tc_row row;
	size_t order; /* keeps rows of one time as they were */
};

static struct live *self(struct tc_consumer *mode)
{
	return TC_CONTAINER_OF(mode, struct live, mode);
}

static void free_round(const struct live *live, struct live_round *round)
{
	for (size_t i = 0; round->pages && i < live->queue->count; i++)
		tc_buf_free(&round->pages[i]);
	free(round->pages);
	free(round->rows);
}

static struct tc_error *add_row(struct live_round *round, const struct tc_row *row)
{
	struct live_row *slot = TC_PUSH(round->rows, round->nr_rows);

	TC_TRY_ALLOC(slot);
	*slot = (struct live_row){ *row, round->nr_rows };
	round->newest = TC_MAX(round->newest, row->ts);
	return NULL;
}

static struct tc_error *decode_lane(struct live *live, size_t lane, struct live_round *round)
{
	const struct tc_source *source = &live->trace->sources[lane / live->queue->nr_cpus];
	const struct tc_buf *pages = &round->pages[lane];
	int64_t *lost = &live->lost[lane];

	for (size_t at = 0; at < pages->len; at += source->layout.page_size) {
		struct tc_record record;
		struct tc_page page;
		struct tc_row row;

		tc_page_open(&page, &source->layout, pages->data + at);
		*lost = *lost < 0 || page.lost < 0 ? TC_LOST_UNKNOWN : *lost + page.lost;
		while (tc_page_next(&page, &record)) {
			if (!tc_row_init(&row, source, lane % live->queue->nr_cpus, record.ts,
					 record.data, record.size))
				continue;
			row.lost = *lost;
			*lost = 0;
			TC_TRY(add_row(round, &row));
		}
	}
	return NULL;
}

static int compare_rows(const void *first, const void *second)
{
	const struct live_row *a = first, *b = second;

	if (a->row.ts != b->row.ts)
		return a->row.ts < b->row.ts ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

/* Takes the queue's pages, and sorts their rows in with those that were held back. */
static struct tc_error *collect(struct live *live, struct live_round *round)
{
	round->pages = calloc(live->queue->count, sizeof(*round->pages));
	TC_TRY_ALLOC(round->pages);
	for (size_t i = live->held.nr_delivered; i < live->held.nr_rows; i++)
		TC_TRY(add_row(round, &live->held.rows[i].row));
	for (size_t lane = 0; lane < live->queue->count; lane++) {
		round->pages[lane] = live->queue->cpus[lane];
		live->queue->cpus[lane] = (struct tc_buf){ 0 };
		TC_TRY(decode_lane(live, lane, round));
	}
	if (round->nr_rows)
		qsort(round->rows, round->nr_rows, sizeof(*round->rows), compare_rows);
	return NULL;
}

static struct tc_error *deliver_row(struct live *live, struct live_round *round)
{
	struct tc_row *row = &round->rows[round->nr_delivered++].row;
	size_t next = round->nr_delivered;

	while (next < round->nr_rows && round->rows[next].row.source != row->source)
		next++;
	return live->row(live, row, next < round->nr_rows ? &round->rows[next].row : NULL);
}

/* Every CPU has been read since the newest row of the last round, so up to there none is missing.
 */
static struct tc_error *deliver(struct live *live, bool last, bool *stop)
{
	struct live_round round = { .newest = live->held.newest };
	uint64_t safe = last ? UINT64_MAX : live->held.newest;
	struct tc_error *err = collect(live, &round);

	while (!err && round.nr_delivered < round.nr_rows &&
	       round.rows[round.nr_delivered].row.ts <= safe)
		err = deliver_row(live, &round);
	free_round(live, &live->held);
	live->held = round;
	if (err)
		live->held.nr_delivered = round.nr_rows;
	return err || !live->pause ? err : live->pause(live, stop);
}

static struct tc_error *open_queue(struct tc_consumer *mode, struct tc_session *session,
				   struct tc_sink **sink)
{
	struct live *live = self(mode);
	struct sched_param priority = { .sched_priority = live->args->session.priority };
	struct tc_trace_input input = { 0 };

	live->session = session;
	if (priority.sched_priority && sched_setscheduler(0, SCHED_FIFO, &priority) < 0)
		return tc_error_errno(errno, "cannot take the real-time priority %d",
				      priority.sched_priority);
	TC_TRY(tc_page_queue_new(tc_session_meta(session), &live->queue));
	live->lost = calloc(live->queue->count, sizeof(*live->lost));
	TC_TRY_ALLOC(live->lost);
	TC_TRY(tc_file_from_meta(tc_session_meta(session), "the kernel", &cli_context,
				 &input.file));
	TC_TRY(tc_trace_open(&input, 1, &(struct tc_trace_options){ .ctx = &cli_context },
			     &live->trace));
	*sink = &live->queue->sink;
	return live->begin(live, live->trace);
}

static struct tc_error *pull(struct tc_consumer *mode, uint64_t *pause, bool *stop)
{
	struct live *live = self(mode);
	const struct tc_session_options *options = &live->args->session;

	TC_TRY(tc_session_pull(live->session));
	TC_TRY(deliver(live, false, stop));
	if (options->busy_poll || options->interval_us)
		*pause = options->interval_us * TC_NSEC_PER_USEC;
	else
		*pause = live->held.nr_rows > BUSY_ROWS || options->wake_at_once ? BUSY_PAUSE :
										   IDLE_PAUSE;
	return NULL;
}

static struct tc_error *finish(struct tc_consumer *mode)
{
	struct live *live = self(mode);
	bool stop = false;

	TC_TRY(deliver(live, true, &stop));
	return live->end(live);
}

struct tc_error *live_run(struct live *live, struct record_args *args, char **argv)
{
	live->mode = (struct tc_consumer){ .open = open_queue, .tick = pull, .finish = finish };
	live->args = args;
	TC_TRY(record_args_finish(args, *argv));
	for (size_t i = 0; i < args->plan->nr_buffers; i++) {
		if (tc_is_latency_tracer(args->plan->buffers[i].tracer))
			return tc_error_new(TC_EUSAGE,
					    "the %s tracer keeps only its worst case: use record",
					    args->plan->buffers[i].tracer);
	}
	return recording_run(args, argv, &live->mode);
}

void live_free(struct live *live)
{
	free_round(live, &live->held);
	free(live->lost);
	tc_page_queue_free(live->queue);
	tc_trace_close(live->trace);
}
