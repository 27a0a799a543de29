/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/bpf-recorder.h"

#include <inttypes.h>
#include <pthread.h>

#include "kernel/bpf.h"
#include "kernel/clock.h"
#include "kernel/tracefs.h"

#define PRINTK_SWITCH "events/bpf_trace/bpf_trace_printk/enable"
#define FLUSH_INTERVAL (250 * TC_NSEC_PER_MSEC)
/* Records gather for so long, so that each does not cost a wakeup. */
#define PAUSE TC_NSEC_PER_MSEC
/* A program that is interrupted hands in its record after later ones, so these wait so long. */
#define HOLD_TIME (20 * TC_NSEC_PER_MSEC)

struct tc_bpf_recorder {
	const struct tc_plan *plan;
	const struct tc_context *ctx;
	struct tc_bpf_traits traits;
	struct tc_sink *sink;
	const char *top_printed; /* what PRINTK_SWITCH held before the programs were loaded */
	uint32_t nr_cpus;
	bool attached;
	pthread_mutex_t lock; /* of the rest */
	struct tc_bpf *bpf;
	struct tc_own_buffer *own;
	struct tc_buf waiting; /* as tc_bpf_read() leaves them */
	uint64_t *dropped; /* by CPU, as far as it is marked */
};

struct tc_error *tc_bpf_recorder_new(const struct tc_plan *plan, const struct tc_context *ctx,
				     struct tc_bpf_recorder **out)
{
	struct tc_bpf_recorder *r = *out = malloc(sizeof(*r));

	TC_TRY_ALLOC(r);
	*r = (struct tc_bpf_recorder){ plan, ctx, .lock = PTHREAD_MUTEX_INITIALIZER };
	return tc_bpf_open(&plan->bpf, ctx, &r->bpf, &r->traits);
}

void tc_bpf_recorder_free(struct tc_bpf_recorder *r)
{
	if (!r)
		return;
	tc_bpf_free(r->bpf);
	tc_own_buffer_free(r->own);
	tc_buf_free(&r->waiting);
	free(r->dropped);
	free(r);
}

static struct tc_error *add_buffer(struct tc_bpf_recorder *r, struct tc_meta *meta)
{
	const struct tc_plan_buffer *buffer = &r->plan->buffers[r->plan->bpf.buffer];
	TC_AUTO_FREE char *clock = NULL;

	TC_TRY(tc_clock_current(buffer->name, &clock));
	if (!tc_streq(clock, "mono") || tc_meta_option(meta, TC_OPTION_TSC2NSEC))
		return tc_error_new(
			TC_EUSAGE,
			"BPF records need the clock mono, which is that of bpf_ktime_get_ns()");
	r->nr_cpus = meta->nr_cpus;
	TC_TRY_ALLOC(r->dropped = calloc(r->nr_cpus, sizeof(*r->dropped)));
	return tc_own_buffer_new(meta, TC_BPF_INSTANCE, clock, buffer->size_kb, &r->own);
}

struct tc_error *tc_bpf_recorder_load(struct tc_bpf_recorder *r, struct tc_meta *meta,
				      struct tc_journal *journal, int32_t command_pid)
{
	TC_AUTO_BUF pids = { 0 };

	if (r->traits.nr_rings)
		TC_TRY(tc_error_wrap(add_buffer(r, meta), "--bpf"));
	tc_buf_add(&pids, &command_pid, command_pid ? sizeof(command_pid) : 0);
	for (size_t i = 0; i < r->plan->nr_buffers; i++)
		tc_buf_add(&pids, r->plan->buffers[i].pids,
			   r->plan->buffers[i].nr_pids * sizeof(int32_t));
	TC_TRY(tc_buf_error(&pids));
	/* The kernel turns the event on in the top buffer whenever it verifies a program that
	 * prints. */
	if (r->traits.prints) {
		r->top_printed = tc_tracefs_holds("", PRINTK_SWITCH, "1") ? "1" : "0";
		TC_TRY(tc_journal_change(journal, &(struct tc_change){ "", PRINTK_SWITCH,
								       .undo = r->top_printed,
								       .always = true }));
	}
	return tc_bpf_load(r->bpf, (const int32_t *)pids.data, pids.len / sizeof(int32_t), meta);
}

static size_t stride(const struct tc_bpf_record *record)
{
	return sizeof(*record) + TC_ROUND_UP((size_t)record->size, 8);
}

static int by_time(const void *a, const void *b)
{
	const struct tc_bpf_record *x = *(const struct tc_bpf_record *const *)a;
	const struct tc_bpf_record *y = *(const struct tc_bpf_record *const *)b;

	if (x->ts != y->ts)
		return x->ts < y->ts ? -1 : 1;
	return (x > y) - (x < y);
}

/* Moves the waiting records up to a time into the buffer. */
static struct tc_error *release(struct tc_bpf_recorder *r, uint64_t until)
{
	TC_AUTO_FREE const void **due = NULL;
	TC_AUTO_BUF all = r->waiting;
	const struct tc_bpf_record *record;
	size_t count = 0;

	r->waiting = (struct tc_buf){ 0 };
	for (size_t at = 0; at < all.len; at += stride(record)) {
		record = (const struct tc_bpf_record *)(all.data + at);
		if (record->ts > until) {
			tc_buf_add(&r->waiting, record, stride(record));
			continue;
		}
		TC_TRY_ALLOC(TC_PUSH(due, count));
		due[count - 1] = record;
	}
	if (count)
		qsort(due, count, sizeof(*due), by_time);
	for (size_t i = 0; i < count; i++) {
		record = due[i];
		TC_TRY(tc_own_buffer_add(r->own, record->cpu, record->ts, record + 1,
					 record->size));
	}
	return tc_buf_error(&r->waiting);
}

static struct tc_error *take_in(struct tc_bpf_recorder *r, uint64_t until)
{
	TC_AUTO_FREE uint64_t *dropped = calloc(r->nr_cpus, sizeof(*dropped));

	TC_TRY_ALLOC(dropped);
	TC_TRY(tc_bpf_read(r->bpf, &r->waiting));
	TC_TRY(tc_bpf_count_dropped(r->bpf, dropped));
	/* A ring was full, so the gap lies after all that it held. */
	if (memcmp(dropped, r->dropped, r->nr_cpus * sizeof(*dropped)) != 0)
		until = UINT64_MAX;
	TC_TRY(release(r, until));
	for (uint32_t cpu = 0; cpu < r->nr_cpus; cpu++) {
		if (dropped[cpu] > r->dropped[cpu])
			tc_own_buffer_lose(r->own, cpu, dropped[cpu] - r->dropped[cpu]);
		r->dropped[cpu] = dropped[cpu];
	}
	return NULL;
}

static struct tc_error *read_until(struct tc_bpf_recorder *r, uint64_t until, enum tc_reach reach,
				   struct tc_sink *sink)
{
	struct tc_error *err;

	pthread_mutex_lock(&r->lock);
	err = take_in(r, until);
	if (!err && sink)
		err = tc_own_buffer_read(r->own, reach, sink);
	pthread_mutex_unlock(&r->lock);
	return err;
}

static struct tc_error *keep_reading(struct tc_workers *workers, void *argument)
{
	struct tc_bpf_recorder *r = argument;
	uint64_t flushed = tc_now();

	while (tc_workers_wait(workers, tc_bpf_fd(r->bpf), FLUSH_INTERVAL) != TC_WAKE_STOP) {
		uint64_t now = tc_now();
		bool due = now - flushed >= FLUSH_INTERVAL;

		TC_TRY(read_until(r, now - HOLD_TIME, due ? TC_REACH_NOW : TC_REACH_FULL_PAGES,
				  r->sink));
		flushed = due ? now : flushed;
		tc_workers_wait(workers, -1, PAUSE);
	}
	return NULL;
}

struct tc_error *tc_bpf_recorder_start(struct tc_bpf_recorder *r, struct tc_workers *workers,
				       int priority, struct tc_sink *sink)
{
	r->sink = sink;
	return r->own ? tc_workers_start(workers, "trace-cmd-bpf", priority, keep_reading, r) :
			NULL;
}

struct tc_error *tc_bpf_recorder_attach(struct tc_bpf_recorder *r)
{
	struct tc_error *err;

	if (r->top_printed && !tc_tracefs_holds("", PRINTK_SWITCH, r->top_printed))
		TC_TRY(tc_tracefs_write("", PRINTK_SWITCH, r->top_printed));
	pthread_mutex_lock(&r->lock);
	err = tc_bpf_attach(r->bpf);
	pthread_mutex_unlock(&r->lock);
	r->attached = true;
	return err;
}

void tc_bpf_recorder_detach(struct tc_bpf_recorder *r)
{
	if (r->attached)
		tc_bpf_detach(r->bpf);
	r->attached = false;
}

struct tc_error *tc_bpf_recorder_read(struct tc_bpf_recorder *r, enum tc_reach reach,
				      struct tc_sink *sink)
{
	return r->own ? read_until(r, UINT64_MAX, reach, sink) : NULL;
}

const struct tc_own_buffer *tc_bpf_recorder_buffer(const struct tc_bpf_recorder *r)
{
	return r->own;
}

struct tc_error *tc_bpf_recorder_complete(struct tc_bpf_recorder *r, struct tc_meta *meta)
{
	uint64_t lost = r->own && !r->attached ? tc_own_buffer_lost_last(r->own) : 0;
	uint64_t dropped = 0;
	struct tc_error *err;
	char text[80];

	snprintf(text, sizeof(text), "BPF records lost at the end of the recording: %" PRIu64,
		 lost);
	TC_TRY(lost ? tc_meta_add_text_option(meta, TC_OPTION_NOTICE, text) : NULL);
	pthread_mutex_lock(&r->lock);
	err = tc_bpf_save(r->bpf, meta);
	for (uint32_t cpu = 0; cpu < r->nr_cpus; cpu++)
		dropped += r->dropped[cpu];
	pthread_mutex_unlock(&r->lock);
	if (dropped)
		tc_log(r->ctx, TC_LOG_WARNING,
		       "BPF records that found their ring buffer full: %" PRIu64
		       "; raise its max_entries",
		       dropped);
	return err;
}
