/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What the tasks and CPUs of a machine did during some delays. It is read once, and then played
 * backwards: at each moment, every task and CPU shows the spans that were open just before it.
 */
#pragma once

#include "spans/spans.h"

#define TC_HISTORY_NESTING 4U

struct tc_delay {
	uint64_t start, end;
	int32_t pid;
};

/* What went on where a task was woken. */
struct tc_waking {
	uint64_t at; /* when the wakeup began, which may be before the task was queued */
	const char *timer; /* the function of the one that was expiring, or NULL */
	const char *request; /* the name of the block request that had just completed, or NULL */
	uint64_t issued; /* of that request */
};

struct tc_episode {
	struct tc_span span; /* with no `comm` if there has been none */
	struct tc_waking waking; /* of a sleep or wakeup that has a waker */
	uint64_t known_at; /* it never falls from one to the next */
};

/* The first of each kind to end at or after the present moment. */
struct tc_task_history {
	struct tc_episode absence, wakeup;
	struct tc_span lock, work;
	const char *comm;
	uint64_t ran_until;
	uint16_t cpu; /* of that run */
};

struct tc_cpu_history {
	struct tc_span run, interrupts[TC_HISTORY_NESTING];
};

struct tc_sched_history;

/*
 * Reads only the parts of the trace that the delays need. Of `scope`, the selection is not used.
 * A pid may be -1, for a machine that the delayed task is not on.
 */
struct tc_error *tc_history_read(struct tc_trace *trace, const struct tc_span_options *scope,
				 const struct tc_delay *delays, size_t count,
				 struct tc_sched_history **out);
/* The texts and paths of its spans go with it. */
void tc_history_free(struct tc_sched_history *history);
bool tc_history_has_switches(const struct tc_sched_history *history);

/* Before each playing of one of the delays. */
void tc_history_rewind(struct tc_sched_history *history, const struct tc_delay *delay);
/* Goes back to `now`, and raises `since` to when the last span before that ended. */
struct tc_error *tc_history_seek(struct tc_sched_history *history, uint64_t now, uint64_t *since);
/* Never NULL; valid until the next seek. */
const struct tc_task_history *tc_history_task(const struct tc_sched_history *history, int32_t pid);
const struct tc_cpu_history *tc_history_cpus(const struct tc_sched_history *history, size_t *count);
/* When the first loss of events began that ends from now on; UINT64_MAX if there is none. */
uint64_t tc_history_next_loss(const struct tc_sched_history *history);
/* Whether events were lost at any time in the delay. */
bool tc_history_has_loss(const struct tc_sched_history *history);
