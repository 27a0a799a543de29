/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spans/ahead.h"

#include <time.h>

#define POLL_NS (10 * TC_NSEC_PER_MSEC)
/* A shorter stream ends before a thread would pay. */
#define BATCHES_ALONE 8U
/* To wake a thread costs as much as hundreds of rows, so batches change hands in bundles. */
#define BUNDLE_SIZE 4U
#define NR_BUNDLES 3U
/* Beyond this, a position for each batch costs more than the thread gains. */
#define MAX_LANES_TOLD 512U

struct step {
	struct tc_batch *batch; /* NULL at the end */
	struct tc_error *err;
	struct tc_ahead_place place;
	struct tc_buf position;
};

struct tc_ahead {
	struct tc_background background;
	struct tc_stream *stream;
	enum tc_ahead_mode mode;
	struct tc_ahead_place place;
	uint64_t nr_alone, nr_taken; /* batches before the thread, and from it */
	pthread_t thread;
	sem_t filled, emptied; /* bundles */
	bool holds_bundle, ended;
	struct step steps[NR_BUNDLES * BUNDLE_SIZE];
};

static void forward_log(void *user, enum tc_log_level level, const char *text)
{
	tc_log(((struct tc_background *)user)->asker_ctx, level, "%s", text);
}

static bool is_stopped(void *user)
{
	struct tc_background *b = user;

	if (!b->detached && pthread_equal(pthread_self(), b->asker) && b->asker_ctx &&
	    b->asker_ctx->cancelled && b->asker_ctx->cancelled(b->asker_ctx->user))
		b->stopped = true;
	return b->stopped;
}

void tc_background_init(struct tc_background *background, const struct tc_trace *trace)
{
	*background =
		(struct tc_background){ *trace, .asker_ctx = trace->ctx, .asker = pthread_self() };
	if (trace->ctx)
		background->ctx = *trace->ctx;
	background->ctx.log = forward_log;
	background->ctx.user = background;
	background->ctx.progress = NULL;
	background->ctx.cancelled = is_stopped;
	background->trace.ctx = &background->ctx;
}

bool tc_background_poll(sem_t *done)
{
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_nsec += POLL_NS;
	until.tv_sec += until.tv_nsec / (long)TC_NSEC_PER_SEC;
	until.tv_nsec %= (long)TC_NSEC_PER_SEC;
	return sem_timedwait(done, &until) == 0;
}

struct tc_error *tc_background_wait(const struct tc_background *background, sem_t *done)
{
	while (!tc_background_poll(done))
		TC_TRY(tc_context_check(background->asker_ctx));
	return NULL;
}

static bool is_compressed(const struct tc_trace *trace)
{
	for (size_t i = 0; i < trace->nr_files; i++) {
		if (tc_file_format(trace->files[i]).codec != TC_CODEC_NONE)
			return true;
	}
	return false;
}

struct tc_error *tc_ahead_new(struct tc_trace *trace, const struct tc_stream_options *options,
			      enum tc_ahead_mode mode, struct tc_ahead **out)
{
	TC_AUTO_FREE struct tc_ahead *a = calloc(1, sizeof(*a));

	TC_TRY_ALLOC(a);
	/* Decompressing has first call on a thread. What is learnt of tasks is the caller's too. */
	if (tc_context_threads(trace->ctx) < (is_compressed(trace) ? 3 : 2) || options->naming ||
	    tc_selection_nr_tasks(options->selection) ||
	    (mode == TC_AHEAD_POSITIONS && trace->nr_lanes > MAX_LANES_TOLD))
		mode = TC_AHEAD_NEVER;
	a->mode = mode;
	tc_background_init(&a->background, trace);
	TC_TRY(tc_stream_new(&a->background.trace, options, &a->stream));
	sem_init(&a->filled, 0, 0);
	sem_init(&a->emptied, 0, NR_BUNDLES);
	*out = TC_TAKE(a);
	return NULL;
}

void tc_ahead_free(struct tc_ahead *ahead)
{
	if (!ahead)
		return;
	if (ahead->background.detached) {
		ahead->background.stopped = true;
		sem_post(&ahead->emptied);
		pthread_join(ahead->thread, NULL);
	}
	for (size_t i = 0; i < TC_ARRAY_SIZE(ahead->steps); i++) {
		tc_batch_free(ahead->steps[i].batch);
		tc_error_free(ahead->steps[i].err);
		tc_buf_free(&ahead->steps[i].position);
	}
	tc_stream_free(ahead->stream);
	sem_destroy(&ahead->filled);
	sem_destroy(&ahead->emptied);
	free(ahead);
}

static struct tc_ahead_place place_of(const struct tc_stream *stream)
{
	return (struct tc_ahead_place){ tc_stream_progress(stream),
					tc_stream_next_time(stream) == UINT64_MAX };
}

/* False once there is no more to do. */
static bool take_step(struct tc_ahead *a, struct step *step)
{
	step->err = tc_stream_next(a->stream, &step->batch);
	step->place = place_of(a->stream);
	step->position.len = 0;
	if (step->batch && a->mode == TC_AHEAD_POSITIONS)
		step->err = tc_stream_tell(a->stream, &step->position);
	return step->batch && !step->err;
}

static void *merge_ahead(void *ahead)
{
	struct tc_ahead *a = ahead;
	bool more = true;

	for (size_t next = 0; more;) {
		while (sem_wait(&a->emptied) != 0)
			continue;
		if (a->background.stopped)
			break;
		for (size_t i = 0; i < BUNDLE_SIZE && more; i++)
			more = take_step(a, &a->steps[next++ % TC_ARRAY_SIZE(a->steps)]);
		sem_post(&a->filled);
	}
	return NULL;
}

static struct tc_error *next_from_thread(struct tc_ahead *a, struct tc_batch **out)
{
	struct step *step = &a->steps[a->nr_taken % TC_ARRAY_SIZE(a->steps)];

	if (a->ended)
		return NULL;
	if (a->nr_taken % BUNDLE_SIZE == 0) {
		if (a->holds_bundle)
			sem_post(&a->emptied);
		a->holds_bundle = false;
		TC_TRY(tc_background_wait(&a->background, &a->filled));
		a->holds_bundle = true;
	}
	a->nr_taken++;
	a->place = step->place;
	a->ended = !step->batch || step->err;
	TC_TRY(TC_TAKE(step->err));
	*out = TC_TAKE(step->batch);
	return NULL;
}

struct tc_error *tc_ahead_next(struct tc_ahead *ahead, struct tc_batch **out)
{
	struct tc_background *background = &ahead->background;
	TC_AUTO(tc_batch) *batch = NULL;

	*out = NULL;
	if (ahead->mode != TC_AHEAD_NEVER && ahead->nr_alone++ == BATCHES_ALONE) {
		struct tc_error *err;

		background->detached = true;
		err = tc_thread_start(&ahead->thread, merge_ahead, ahead);
		if (err) {
			background->detached = false;
			return err;
		}
	}
	if (background->detached) {
		TC_TRY(next_from_thread(ahead, &batch));
	} else {
		background->asker = pthread_self();
		TC_TRY(tc_stream_next(ahead->stream, &batch));
		ahead->place = place_of(ahead->stream);
	}
	TC_TRY(tc_context_progress(background->asker_ctx, ahead->place.progress));
	*out = TC_TAKE(batch);
	return NULL;
}

struct tc_error *tc_ahead_tell(struct tc_ahead *ahead, struct tc_buf *out)
{
	const struct step *last;

	if (!ahead->background.detached)
		return tc_stream_tell(ahead->stream, out);
	last = &ahead->steps[(ahead->nr_taken - 1) % TC_ARRAY_SIZE(ahead->steps)];
	tc_buf_add(out, last->position.data, last->position.len);
	return tc_buf_error(out);
}

struct tc_ahead_place tc_ahead_place(const struct tc_ahead *ahead)
{
	return ahead->place;
}
