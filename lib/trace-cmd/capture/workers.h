/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The threads of a recording: they stop together, and the first to fail raises an alarm. */
#pragma once

#include "base/error.h"

struct tc_crew;

struct tc_error *tc_crew_new(struct tc_crew **out);
/* Stops the threads. */
void tc_crew_free(struct tc_crew *crew);

/* `priority` is for SCHED_FIFO, or 0. `run` returns soon after tc_crew_wait() says to stop. */
struct tc_error *tc_crew_start(struct tc_crew *crew, const char *name, int priority,
			       struct tc_error *(*run)(struct tc_crew *crew, void *argument),
			       void *argument);
/* Readable once a thread has failed. */
int tc_crew_alarm_fd(const struct tc_crew *crew);
/* Waits for the threads, and returns the first error of any. */
struct tc_error *tc_crew_stop(struct tc_crew *crew);

enum tc_wake { TC_WAKE_STOP, TC_WAKE_READY, TC_WAKE_TIMEOUT };

/* For the threads: sleeps until it is time to stop, `fd` (or -1) is readable, or time is up. */
enum tc_wake tc_crew_wait(struct tc_crew *crew, int fd, uint64_t timeout_ns);
