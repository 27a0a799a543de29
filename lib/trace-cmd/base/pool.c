/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/pool.h"

#include <sched.h>
#include <signal.h>

enum { JOB_IDLE, JOB_QUEUED, JOB_RUNNING };

struct tc_pool {
	pthread_mutex_t lock;
	pthread_cond_t queued, finished;
	struct tc_job *first, **last;
	bool closing;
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
	job->state = JOB_RUNNING;
	pthread_mutex_unlock(&pool->lock);
	job->run(job);
	pthread_mutex_lock(&pool->lock);
	job->state = JOB_IDLE;
	pthread_cond_broadcast(&pool->finished);
}

static void *work(void *argument)
{
	struct tc_pool *pool = argument;

	pthread_mutex_lock(&pool->lock);
	while (pool->first || !pool->closing) {
		if (pool->first)
			run_queued(pool, pool->first);
		else
			pthread_cond_wait(&pool->queued, &pool->lock);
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
	pthread_cond_init(&pool->finished, NULL);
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
	pthread_cond_destroy(&pool->finished);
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
	job->next = NULL;
	*pool->last = job;
	pool->last = &job->next;
	pthread_cond_signal(&pool->queued);
	pthread_mutex_unlock(&pool->lock);
}

void tc_pool_wait(struct tc_pool *pool, struct tc_job *job)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	while (job->state != JOB_IDLE) {
		if (job->state == JOB_QUEUED)
			run_queued(pool, job);
		else if (pool->first)
			run_queued(pool, pool->first);
		else
			pthread_cond_wait(&pool->finished, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
}
