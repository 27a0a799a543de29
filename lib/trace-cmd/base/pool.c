/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/pool.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#define NAP_NS 20000000
#define LINGER_YIELDS 300

enum { JOB_IDLE, JOB_QUEUED, JOB_RUNNING };

struct tc_pool {
	pthread_mutex_t lock;
	pthread_cond_t queued, changed; /* for workers, and for those who wait for a job */
	struct tc_job *first, **last;
	unsigned int nr_idle; /* workers that wait for `queued` */
	bool closing;
	atomic_uint nr_queued;
	atomic_bool lingering; /* one thread at a time does */
	unsigned int nr_workers;
	pthread_t workers[];
};

unsigned int tc_cpu_count(void)
{
	cpu_set_t set;
	long online;

	if (sched_getaffinity(0, sizeof(set), &set) == 0)
		return CPU_COUNT(&set);
	online = sysconf(_SC_NPROCESSORS_ONLN);
	return online > 0 ? online : 1;
}

struct tc_error *tc_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	static const int faults[] = { SIGBUS, SIGFPE, SIGILL, SIGSEGV };
	sigset_t blocked, before;
	int failure;

	sigfillset(&blocked);
	for (size_t i = 0; i < TC_ARRAY_SIZE(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	failure = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure ? tc_error_errno(failure, "cannot start a thread") : NULL;
}

/* Called with the lock held, for a job that is in the queue. */
static void run_queued(struct tc_pool *pool, struct tc_job *job)
{
	struct tc_job **link = &pool->first;

	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	if (!*link)
		pool->last = link;
	pool->nr_queued--;
	job->state = JOB_RUNNING;
	pthread_mutex_unlock(&pool->lock);
	job->run(job);
	pthread_mutex_lock(&pool->lock);
	job->state = JOB_IDLE;
	pthread_cond_broadcast(&pool->changed);
}

static void *work(void *argument)
{
	struct tc_pool *pool = argument;

	pthread_mutex_lock(&pool->lock);
	while (pool->first || !pool->closing) {
		if (pool->first) {
			run_queued(pool, pool->first);
			continue;
		}
		pool->nr_idle++;
		pthread_cond_wait(&pool->queued, &pool->lock);
		pool->nr_idle--;
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

unsigned int tc_context_threads(const struct tc_context *ctx)
{
	return ctx && ctx->threads ? ctx->threads : tc_cpu_count();
}

struct tc_error *tc_pool_new(unsigned int threads, struct tc_pool **out)
{
	TC_AUTO(tc_pool) *pool = NULL;

	*out = NULL;
	threads = threads ? threads : tc_cpu_count();
	if (threads == 1)
		return NULL;
	pool = calloc(1, sizeof(*pool) + threads * sizeof(*pool->workers));
	TC_TRY_ALLOC(pool);
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->queued, NULL);
	pthread_cond_init(&pool->changed, NULL);
	pool->last = &pool->first;
	for (; pool->nr_workers < threads - 1; pool->nr_workers++)
		TC_TRY(tc_thread_start(&pool->workers[pool->nr_workers], work, pool));
	*out = TC_TAKE(pool);
	return NULL;
}

void tc_pool_free(struct tc_pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->queued);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned int i = 0; i < pool->nr_workers; i++)
		pthread_join(pool->workers[i], NULL);
	pthread_cond_destroy(&pool->changed);
	pthread_cond_destroy(&pool->queued);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

unsigned int tc_pool_threads(const struct tc_pool *pool)
{
	return pool ? pool->nr_workers + 1 : 1;
}

void tc_pool_submit(struct tc_pool *pool, struct tc_job *job)
{
	if (!pool) {
		job->run(job);
		return;
	}
	pthread_mutex_lock(&pool->lock);
	job->state = JOB_QUEUED;
	if (job->urgent && pool->first) {
		job->next = pool->first;
		pool->first = job;
	} else {
		job->next = NULL;
		*pool->last = job;
		pool->last = &job->next;
	}
	pool->nr_queued++;
	pthread_cond_signal(pool->nr_idle ? &pool->queued : &pool->changed);
	pthread_mutex_unlock(&pool->lock);
}

void tc_pool_linger(struct tc_pool *pool)
{
	if (!pool || atomic_exchange(&pool->lingering, true))
		return;
	for (int i = 0; i < LINGER_YIELDS && !pool->nr_queued; i++)
		sched_yield();
	pool->lingering = false;
}

static void nap(struct tc_pool *pool)
{
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec += (until.tv_nsec + NAP_NS) / (long)TC_NSEC_PER_SEC;
	until.tv_nsec = (until.tv_nsec + NAP_NS) % (long)TC_NSEC_PER_SEC;
	pthread_cond_timedwait(&pool->changed, &pool->lock, &until);
}

bool tc_pool_step(struct tc_pool *pool, struct tc_job *job)
{
	bool done;

	if (!pool)
		return true;
	pthread_mutex_lock(&pool->lock);
	if (job->state == JOB_QUEUED)
		run_queued(pool, job);
	else if (job->state == JOB_RUNNING && pool->first)
		run_queued(pool, pool->first);
	else if (job->state == JOB_RUNNING)
		nap(pool);
	done = job->state == JOB_IDLE;
	pthread_mutex_unlock(&pool->lock);
	return done;
}

void tc_pool_wait(struct tc_pool *pool, struct tc_job *job)
{
	while (!tc_pool_step(pool, job))
		continue;
}
