/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/relay.h"

#include <inttypes.h>
#include <stdatomic.h>

/* Enough that workers have some left while the caller works on one or delivers. */
#define SLOTS_PER_THREAD 3U

/* One batch. A leg starts the next once it has read, so only one reads at a time. */
struct leg {
	struct tc_job job, work;
	struct tc_relay *relay;
	size_t slot;
	bool found;
	struct tc_error *err;
};

struct tc_relay {
	struct tc_pool *pool;
	const struct tc_context *outer;
	struct tc_context inner;
	pthread_t caller;
	_Atomic float progress;
	atomic_bool stopped, reading;
	uint64_t reading_time; /* on a CPU: no number of threads ends sooner */
	const struct tc_relay_ops *ops;
	void *user;
	size_t count;
	struct leg *legs; /* a ring */

	pthread_mutex_t lock; /* for the rest */
	size_t started, delivered;
	bool stalled; /* the next leg waits for a delivery */
};

static void note_progress(void *user, double fraction)
{
	((struct tc_relay *)user)->progress = (float)fraction;
}

static bool is_stopped(void *user)
{
	struct tc_relay *relay = user;
	const struct tc_context *outer = relay->outer;

	if (outer && outer->cancelled && pthread_equal(pthread_self(), relay->caller) &&
	    outer->cancelled(outer->user))
		relay->stopped = true;
	return relay->stopped;
}

/* Called with the lock held. */
static void start_leg(struct tc_relay *relay)
{
	relay->stalled = relay->started - relay->delivered == relay->count;
	if (!relay->stalled)
		tc_pool_submit(relay->pool, &relay->legs[relay->started++ % relay->count].job);
}

static void run_work(struct tc_job *job)
{
	const struct leg *leg = TC_CONTAINER_OF(job, struct leg, work);
	struct tc_relay *relay = leg->relay;

	relay->ops->work(relay->user, leg->slot);
	if (relay->reading)
		tc_pool_linger(relay->pool);
}

static void run_leg(struct tc_job *job)
{
	struct leg *leg = TC_CONTAINER_OF(job, struct leg, job);
	struct tc_relay *relay = leg->relay;
	uint64_t began = tc_thread_cpu_time();

	leg->found = false;
	leg->err = tc_context_check(&relay->inner);
	relay->reading = true;
	if (!leg->err)
		leg->err = relay->ops->read(relay->user, leg->slot, &leg->found);
	relay->reading = false;
	relay->reading_time += tc_thread_cpu_time() - began;
	if (leg->err || !leg->found)
		return;
	/* The next leg is urgent, so this thread mostly reads on, with its state in cache. */
	tc_pool_submit(relay->pool, &leg->work);
	pthread_mutex_lock(&relay->lock);
	start_leg(relay);
	pthread_mutex_unlock(&relay->lock);
}

static struct tc_error *deliver_all(struct tc_relay *relay)
{
	for (;;) {
		struct leg *leg = &relay->legs[relay->delivered % relay->count];

		while (!tc_pool_step(relay->pool, &leg->job) ||
		       !tc_pool_step(relay->pool, &leg->work))
			TC_TRY(tc_context_check(&relay->inner));
		TC_TRY(TC_TAKE(leg->err));
		TC_TRY(tc_context_progress(relay->outer, relay->progress));
		if (!leg->found)
			return NULL;
		TC_TRY(relay->ops->deliver(relay->user, leg->slot));
		pthread_mutex_lock(&relay->lock);
		relay->delivered++;
		if (relay->stalled)
			start_leg(relay);
		pthread_mutex_unlock(&relay->lock);
	}
}

static struct tc_error *run_alone(struct tc_relay *relay)
{
	for (;;) {
		bool found = false;

		TC_TRY(relay->ops->read(relay->user, 0, &found));
		TC_TRY(tc_context_progress(relay->outer, relay->progress));
		if (!found)
			return NULL;
		relay->ops->work(relay->user, 0);
		TC_TRY(relay->ops->deliver(relay->user, 0));
	}
}

struct tc_error *tc_relay_run(struct tc_relay *relay, const struct tc_relay_ops *ops, void *user)
{
	struct tc_error *err;

	relay->ops = ops;
	relay->user = user;
	if (!relay->pool)
		return run_alone(relay);
	pthread_mutex_lock(&relay->lock);
	start_leg(relay);
	pthread_mutex_unlock(&relay->lock);
	err = deliver_all(relay);
	relay->stopped = true;
	/* In order, since each may yet start the next. */
	for (size_t i = 0; i < relay->count; i++) {
		struct leg *leg = &relay->legs[(relay->delivered + i) % relay->count];

		tc_pool_wait(relay->pool, &leg->job);
		tc_pool_wait(relay->pool, &leg->work);
		tc_error_free(TC_TAKE(leg->err));
	}
	tc_log(relay->outer, TC_LOG_DEBUG, "reading in order took %" PRIu64 " ns",
	       relay->reading_time);
	return err;
}

struct tc_error *tc_relay_new(struct tc_pool *pool, const struct tc_context *ctx,
			      struct tc_relay **out)
{
	struct tc_relay *relay = malloc(sizeof(*relay));

	TC_TRY_ALLOC(relay);
	*relay = (struct tc_relay){
		.pool = pool,
		.outer = ctx,
		.inner = { .user = relay, .progress = note_progress, .cancelled = is_stopped },
		.caller = pthread_self(),
		.count = pool ? SLOTS_PER_THREAD * tc_pool_threads(pool) : 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	relay->legs = calloc(relay->count, sizeof(*relay->legs));
	if (!relay->legs) {
		tc_relay_free(relay);
		return tc_error_nomem();
	}
	for (size_t i = 0; i < relay->count; i++)
		relay->legs[i] = (struct leg){ .job = { run_leg, .urgent = true },
					       .work.run = run_work,
					       .relay = relay,
					       .slot = i };
	*out = relay;
	return NULL;
}

void tc_relay_free(struct tc_relay *relay)
{
	if (!relay)
		return;
	free(relay->legs);
	free(relay);
}

size_t tc_relay_nr_slots(const struct tc_relay *relay)
{
	return relay->count;
}

const struct tc_context *tc_relay_context(const struct tc_relay *relay)
{
	return &relay->inner;
}
