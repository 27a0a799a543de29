/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The critical path of a delay. At each moment it is on the delayed task, unless that is blocked
 * until another task wakes it: then it is on that one, and so on down the chain.
 */
#pragma once

#include "analyze/analysis.h"
#include "analyze/history.h"
#include "analyze/records.h"

enum tc_step_state {
	TC_STEP_UNKNOWN,
	TC_STEP_RUNNING,
	TC_STEP_INTERRUPTED,
	TC_STEP_RUNNABLE,
	TC_STEP_BLOCKED,
};

enum tc_blocker {
	TC_BLOCKER_NONE,
	TC_BLOCKER_TASK, /* the waker of a blocked task, or what has a runnable one's CPU */
	TC_BLOCKER_IDLE,
	TC_BLOCKER_IRQ,
	TC_BLOCKER_SOFTIRQ,
	TC_BLOCKER_TIMER,
	TC_BLOCKER_DISK,
	TC_BLOCKER_DISK_QUEUE, /* the request that ends the wait is yet to be issued */
	TC_BLOCKER_WAKEUP, /* it has begun, but the task is in no queue yet */
	TC_BLOCKER_UNKNOWN,
	TC_BLOCKER_LOST,
};

/* What a task was doing. It has no padding, since it is compared and hashed as bytes. */
struct tc_activity {
	const char *comm, *letters, *blocker_name, *lock, *lock_type, *work, *host_comm;
	const struct tc_path *stack;
	int32_t pid, blocker_number; /* a pid, or an interrupt's number or -1 */
	int32_t cpu, host_cpu, host_pid; /* -1 if there is none */
	uint8_t depth, state, blocker;
	uint8_t host_state; /* runnable or blocked, if its virtual CPU was off the host's */
};

enum tc_step_kind {
	TC_STEP_SEGMENT,
	TC_STEP_WAIT, /* for another task, whose steps follow, one deeper */
	TC_STEP_REST, /* in an outline, the segments that it leaves out at this place */
};

struct tc_path_step {
	struct tc_activity activity;
	uint64_t start, end;
	uint64_t time, count; /* of the segments in it */
	enum tc_step_kind kind;
};

/* What the paths of some delays are made from. Zeroed is empty. It must outlive them. */
struct tc_path_finder {
	struct tc_sched_history *history, *host;
	int32_t *vcpus; /* the host's thread for each CPU, or -1 */
};

/* Uses the analysis's trace, host and buffers. Free `finder` even on failure. */
struct tc_error *tc_path_finder_init(struct tc_path_finder *finder,
				     const struct tc_analysis *analysis,
				     const struct tc_delay *delays, size_t count);
void tc_path_finder_free(struct tc_path_finder *finder);
/* Adds the steps of one of those delays to `out`, the last first. */
struct tc_error *tc_critical_path(struct tc_path_finder *finder, const struct tc_delay *delay,
				  struct tc_records *out);
/* Adds to `out`, in order, the `top` longest segments of a path (0 for all) and their waits. */
struct tc_error *tc_critical_path_outline(struct tc_records *path, size_t top,
					  struct tc_records *out);

/* The columns of a step, after a first one for the rank of a worst case. */
#define TC_NR_STEP_COLUMNS 26
extern const struct tc_column tc_step_columns[1 + TC_NR_STEP_COLUMNS];
/* `rank` is 0 for a table without that column. `whole` is the length of the delay. */
struct tc_error *tc_step_add_row(struct tc_table_cursor *cursor, size_t rank,
				 const struct tc_path_step *step, uint64_t whole);
