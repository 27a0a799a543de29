/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/readers.h"

#include <sched.h>
#include <sys/resource.h>

#include "kernel/tracefs.h"

/* A quiet CPU's partial page is saved this often, which bounds what a crash can lose. */
#define FLUSH_INTERVAL (250 * TC_NSEC_PER_MSEC)
/* Older kernels wake a reader for any event, and its own waking makes one. */
#define FALSE_ALARM_PAUSE TC_NSEC_PER_MSEC
/* A function tracer can fill a smaller ring before another CPU has woken up to read it. */
#define SAFE_FUNCTION_RING (4U << 20)
#define URGENT_NICENESS (-20)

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

static bool fills_at_once(const struct tc_cpu_reader *reader)
{
	return reader->ring_size < SAFE_FUNCTION_RING &&
	       (tc_tracefs_holds(reader->instance, "current_tracer", "function") ||
		tc_tracefs_holds(reader->instance, "current_tracer", "function_graph"));
}

/*
 * On the CPU that it reads, and ahead of ordinary tasks, a reader holds up whatever fills the ring.
 * That takes time from the workload, so it is only for a ring that would otherwise overflow.
 */
static void move_to_writer(const struct tc_cpu_reader *reader)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0 || !CPU_ISSET(reader->cpu, &cpus))
		return;
	CPU_ZERO(&cpus);
	CPU_SET(reader->cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) == 0)
		setpriority(PRIO_PROCESS, gettid(), URGENT_NICENESS);
}

static struct tc_error *keep_reading(struct tc_workers *workers, void *argument)
{
	const struct tc_reader_thread *thread = argument;
	bool polls = !thread->options->busy_poll && !thread->options->interval_us;
	uint64_t flushed = tc_now(), moved = 0;
	enum tc_wake wake = TC_WAKE_TIMEOUT;

	if (polls && fills_at_once(thread->reader))
		move_to_writer(thread->reader);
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
