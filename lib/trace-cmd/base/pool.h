/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A pool of threads that run jobs in the order submitted. Every call is thread-safe. */
#pragma once

#include <pthread.h>

#include "base/error.h"

struct tc_pool;

/* Embed it in the job's own state, zeroed, and set `run`. It may be reused once waited for. */
struct tc_job {
	void (*run)(struct tc_job *job);
	struct tc_job *next;
	int state;
	bool urgent; /* it goes before those in the queue */
};

/* The CPUs that this process may run on. */
unsigned int tc_cpu_count(void);
/* How many threads to use. */
unsigned int tc_context_threads(const struct tc_context *ctx);

/* Starts a thread with every signal blocked, so that signals reach only the program's threads. */
struct tc_error *tc_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/*
 * `threads` counts the caller, who runs jobs while it waits; 0 means tc_cpu_count(). For one
 * thread the pool is NULL, which every call accepts: jobs then run as they are submitted.
 */
struct tc_error *tc_pool_new(unsigned int threads, struct tc_pool **out);
/* Runs the jobs that are left first. */
void tc_pool_free(struct tc_pool *pool);
TC_DEFINE_AUTO(tc_pool, tc_pool_free)

unsigned int tc_pool_threads(const struct tc_pool *pool);
void tc_pool_submit(struct tc_pool *pool, struct tc_job *job);
/*
 * Returns once `job` has run; at once if it was never submitted. It runs other jobs meanwhile, so a
 * job may call it only if no job that waits is in the queue.
 */
void tc_pool_wait(struct tc_pool *pool, struct tc_job *job);
/* For a thread that expects a job at any moment, sooner than it could sleep and be woken. */
void tc_pool_linger(struct tc_pool *pool);
/* A part of tc_pool_wait(): runs one job, or sleeps a little. Whether `job` has run. */
bool tc_pool_step(struct tc_pool *pool, struct tc_job *job);
