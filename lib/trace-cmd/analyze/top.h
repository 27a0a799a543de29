/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Who used the CPUs and who waited for them, interval by interval. A run or a wait counts in each
 * interval that it touches, for its part in it. The result is that of the last interval to end.
 */
#pragma once

#include "analyze/analysis.h"
#include "base/map.h"

/* trace-cmd-top(1) describes its tables. */
extern const struct tc_analysis_type tc_top_analysis;

enum tc_top_order {
	TC_TOP_BY_CPU,
	TC_TOP_BY_WAIT,
	TC_TOP_BY_WAKEUP,
	TC_TOP_BY_SWITCHES,
	TC_TOP_BY_IRQS,
	TC_TOP_BY_SYSCALLS,
	TC_TOP_NR_ORDERS,
};

extern const char *const tc_top_order_names[]; /* ended by NULL */

struct tc_top_options {
	size_t top; /* the most rows in a list; 0 for all */
	enum tc_top_order sort;
	uint64_t every; /* ns; 0 for one interval in all */
	/* Optional: an interval has ended, and tc_analysis_result() gives it. */
	struct tc_error *(*on_interval)(void *user);
	void *user;
};

/* For the next result. */
void tc_top_sort(struct tc_analysis *analysis, enum tc_top_order order);
/* As tc_spans_assume_running(). */
void tc_top_assume_running(struct tc_analysis *analysis, uint32_t cpu, int32_t pid);
/* For tc_analysis_feed()'s callers: refuses a file that has no switches, as a run would. */
struct tc_error *tc_top_check(struct tc_trace *trace);

/* The rest is for the analysis's own files. */

/* A task, a process, or the sum of all. */
struct tc_top_row {
	const char *comm;
	uint64_t id;
	int32_t pid, tgid;
	uint64_t threads;
	uint64_t figures[TC_TOP_NR_ORDERS];
	uint64_t irq_time;
	uint64_t wait_start, wait_end; /* of its last wait */
};

/* An interrupt or a system call. */
struct tc_top_handler {
	const char *name;
	uint8_t kind;
	uint64_t count, errors, time, longest;
};

struct tc_top_list {
	void **items;
	size_t count;
	struct tc_map by_key;
};

enum { TC_TOP_TASKS, TC_TOP_PROCESSES, TC_TOP_INTERRUPTS, TC_TOP_SYSCALLS, TC_TOP_NR_LISTS };

struct tc_top_interval {
	uint64_t start, end;
	uint64_t events, lost, losses;
	struct tc_top_row all;
	struct tc_top_list lists[TC_TOP_NR_LISTS];
};

struct tc_top {
	struct tc_analysis base;
	struct tc_top_options options;
	/* An engine of its own, since the rows must stop at the end of each interval. */
	struct tc_spans *engine;
	struct tc_selection selection; /* the caller's, without its time range */
	uint64_t from, to, last;
	uint32_t nr_cpus;
	bool started, has_interrupts, has_syscalls, has_wakeups;
	struct tc_top_interval current, ended;
};

extern const struct tc_table *const tc_top_tables[];
struct tc_error *tc_top_add_tables(struct tc_analysis *analysis, struct tc_result *out);
