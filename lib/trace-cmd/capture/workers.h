/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The threads of a recording: they stop together, and the first to fail raises an alarm. */
#pragma once

#include "base/error.h"

struct tc_workers;

struct tc_error *tc_workers_new(struct tc_workers **out);
/* Stops the threads. */
void tc_workers_free(struct tc_workers *workers);

/* `priority` is for SCHED_FIFO, or 0. `run` returns soon after tc_workers_wait() says to stop. */
struct tc_error *tc_workers_start(struct tc_workers *workers, const char *name, int priority,
				  struct tc_error *(*run)(struct tc_workers *workers,
							  void *argument),
				  void *argument);
/* Readable once a thread has failed. */
int tc_workers_alarm_fd(const struct tc_workers *workers);
/* Waits for the threads, and returns the first error of any. */
struct tc_error *tc_workers_stop(struct tc_workers *workers);

enum tc_wake { TC_WAKE_STOP, TC_WAKE_READY, TC_WAKE_TIMEOUT };

/* For the threads: sleeps until it is time to stop, `fd` (or -1) is readable, or time is up. */
enum tc_wake tc_workers_wait(struct tc_workers *workers, int fd, uint64_t timeout_ns);
