/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/live.h"

#include <errno.h>
#include <sched.h>

#include "stream/processes.h"

#define IDLE_PAUSE (50 * TC_NSEC_PER_MSEC)
#define BUSY_PAUSE TC_NSEC_PER_MSEC
#define BUSY_BYTES (32U << 10)

static struct tc_error *take_meta(struct tc_sink *sink TC_UNUSED,
				  const struct tc_meta *meta TC_UNUSED)
{
	return NULL;
}

static struct tc_error *take_pages(struct tc_sink *sink, size_t buffer, uint32_t cpu,
				   const void *pages, size_t size)
{
	struct tc_live *live = TC_CONTAINER_OF(sink, struct tc_live, sink);

	live->round_bytes += size;
	TC_TRY(live->pages ? live->pages(live, buffer, cpu, pages, size) : NULL);
	return live->add ? tc_stream_feed(live->stream, buffer, cpu, pages, size) : NULL;
}

static const char *find_task(void *user, int32_t pid)
{
	struct tc_live *live = user;
	char name[TC_TASK_NAME_SIZE];

	if (!live->session || !tc_session_task_name(live->session, pid, name))
		return NULL;
	return tc_intern(&live->names, name, strlen(name));
}

static int32_t find_process(void *user, int32_t pid)
{
	const struct tc_live *live = user;

	return live->session ? tc_session_task_process(live->session, pid) : 0;
}

static struct tc_error *open_stream(struct tc_consumer *consumer, struct tc_session *session,
				    struct tc_sink **sink)
{
	struct tc_live *live = TC_CONTAINER_OF(consumer, struct tc_live, consumer);
	struct sched_param priority = { .sched_priority = live->options.priority };
	struct tc_trace_input input = { 0 };

	live->session = session;
	*sink = &live->sink;
	if (priority.sched_priority && sched_setscheduler(0, SCHED_FIFO, &priority) < 0)
		return tc_error_errno(errno, "cannot take the real-time priority %d",
				      priority.sched_priority);
	TC_TRY(tc_file_from_meta(tc_session_meta(session), "the kernel", live->ctx, &input.file));
	TC_TRY(tc_trace_open(&input, 1, NULL, &live->trace));
	tc_schema_find_tasks_by(live->trace->sources->schema, find_task, live);
	tc_processes_find_by(live->trace->sources->processes, find_process, live);
	TC_TRY(live->begin ? live->begin(live) : NULL);
	live->reading.live = live->reading.quiet = true;
	return tc_stream_new(live->trace, &live->reading, &live->stream);
}

static struct tc_error *deliver(struct tc_live *live, bool last, bool *stop)
{
	tc_stream_end_round(live->stream, last);
	for (;;) {
		TC_AUTO(tc_batch) *batch = NULL;

		TC_TRY(tc_stream_next(live->stream, &batch));
		if (!batch)
			return live->pause ? live->pause(live, stop) : NULL;
		TC_TRY(live->add(live, batch->rows, batch->nr_rows));
	}
}

static uint64_t elapsed(struct tc_live *live)
{
	live->began = live->began ?: tc_now();
	return tc_now() - live->began;
}

/* Intervals end at multiples of `every`, so one that was late does not delay the rest. */
static uint64_t time_left(struct tc_live *live)
{
	uint64_t now = elapsed(live), due;

	if (!live->every)
		return UINT64_MAX;
	due = (live->previous.end / live->every + 1) * live->every;
	return due > now ? due - now : 0;
}

static struct tc_error *end_interval(struct tc_live *live, uint64_t end, bool last, bool *stop)
{
	uint64_t lost = TC_MAX(tc_session_total(live->session).lost, live->lost);

	live->previous = (struct tc_live_interval){ live->previous.number + 1, live->previous.end,
						    end, lost - live->lost, last };
	live->lost = lost;
	return live->interval ? live->interval(live, &live->previous, stop) : NULL;
}

static struct tc_error *pull(struct tc_consumer *consumer, uint64_t *pause, bool *stop)
{
	struct tc_live *live = TC_CONTAINER_OF(consumer, struct tc_live, consumer);
	bool due = !time_left(live), busy;
	uint64_t now = elapsed(live);

	live->round_bytes = 0;
	TC_TRY(tc_session_pull(live->session));
	busy = live->round_bytes > BUSY_BYTES || live->options.wake_at_once;
	if (live->options.busy_poll || live->options.interval_us)
		*pause = live->options.interval_us * TC_NSEC_PER_USEC;
	else
		*pause = busy ? BUSY_PAUSE : IDLE_PAUSE;
	TC_TRY(deliver(live, false, stop));
	if (due && !*stop) {
		/* A row is held back until the round after its own. */
		TC_TRY(tc_session_pull(live->session));
		TC_TRY(deliver(live, false, stop));
		TC_TRY(end_interval(live, now, false, stop));
	}
	*pause = TC_MIN(*pause, time_left(live));
	return NULL;
}

static struct tc_error *note_stop(struct tc_consumer *consumer)
{
	struct tc_live *live = TC_CONTAINER_OF(consumer, struct tc_live, consumer);

	live->stopped = elapsed(live);
	return live->stopping ? live->stopping(live) : NULL;
}

static struct tc_error *finish(struct tc_consumer *consumer)
{
	struct tc_live *live = TC_CONTAINER_OF(consumer, struct tc_live, consumer);

	TC_TRY(deliver(live, true, &(bool){ false }));
	TC_TRY(end_interval(live, live->stopped, true, &(bool){ false }));
	TC_TRY(live->end ? live->end(live) : NULL);
	live->session = NULL;
	return tc_trace_damage(live->trace);
}

struct tc_error *tc_live_init(struct tc_live *live, const struct tc_plan *plan,
			      const struct tc_session_options *options)
{
	live->consumer = (struct tc_consumer){ open_stream, pull, finish, note_stop };
	live->sink = (struct tc_sink){ .begin = take_meta, .pages = take_pages, .end = take_meta };
	live->options = *options;
	for (size_t i = 0; i < plan->nr_buffers; i++) {
		if (tc_is_latency_tracer(plan->buffers[i].tracer))
			return tc_error_new(TC_EUSAGE,
					    "the %s tracer keeps only its worst case: use record",
					    plan->buffers[i].tracer);
	}
	return NULL;
}

void tc_live_free(struct tc_live *live)
{
	tc_stream_free(live->stream);
	tc_trace_close(live->trace);
	tc_intern_free(&live->names);
}
