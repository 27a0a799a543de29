/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/readers.h"

/* A quiet CPU's partial page is saved this often, which bounds what a crash can lose. */
#define FLUSH_INTERVAL (250 * TC_NSEC_PER_MSEC)
/* Older kernels wake a reader for any event, and its own waking makes one. */
#define FALSE_ALARM_PAUSE TC_NSEC_PER_MSEC

struct tc_reader_thread {
	struct tc_cpu_reader *reader;
	struct tc_sink *sink;
	const struct tc_session_options *options;
};

static enum tc_wake rest(struct tc_workers *workers, const struct tc_reader_thread *thread,
			 bool false_alarm)
{
	const struct tc_session_options *options = thread->options;

	if (options->busy_poll)
		return tc_workers_wait(workers, -1, 0);
	if (options->interval_us)
		return tc_workers_wait(workers, -1, options->interval_us * TC_NSEC_PER_USEC);
	if (false_alarm)
		tc_workers_wait(workers, -1, FALSE_ALARM_PAUSE);
	return tc_workers_wait(workers, thread->reader->fd, FLUSH_INTERVAL);
}

static struct tc_error *keep_reading(struct tc_workers *workers, void *argument)
{
	const struct tc_reader_thread *thread = argument;
	bool polls = !thread->options->busy_poll && !thread->options->interval_us;
	uint64_t flushed = tc_now(), moved = 0;
	enum tc_wake wake = TC_WAKE_TIMEOUT;

	while ((wake = rest(workers, thread, wake == TC_WAKE_READY && !moved)) != TC_WAKE_STOP) {
		uint64_t now = tc_now();

		TC_TRY(tc_cpu_reader_read(thread->reader,
					  polls && wake == TC_WAKE_TIMEOUT ? TC_REACH_FULL_PAGES :
									     TC_REACH_BACKLOG,
					  thread->sink, &moved));
		if (!moved && (now - flushed >= FLUSH_INTERVAL || thread->options->wake_at_once))
			TC_TRY(tc_cpu_reader_read(thread->reader, TC_REACH_NOW, thread->sink,
						  &moved));
		if (moved)
			flushed = now;
	}
	return NULL;
}

struct tc_error *tc_readers_start(struct tc_workers *workers, struct tc_cpu_readers *readers,
				  struct tc_sink *sink, const struct tc_session_options *options,
				  struct tc_reader_thread **out)
{
	struct tc_reader_thread *threads = calloc(readers->count + 1, sizeof(*threads));

	TC_TRY_ALLOC(threads);
	*out = threads;
	for (size_t i = 0; i < readers->count; i++) {
		threads[i] = (struct tc_reader_thread){ &readers->items[i], sink, options };
		TC_TRY(tc_workers_start(workers, "trace-cmd-read", options->priority, keep_reading,
					&threads[i]));
	}
	return NULL;
}
