/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a trace of one file holds, and where its CPU time went, from one pass. */
#pragma once

#include "spans/spans.h"
#include "table/print.h"

#define TC_TIMELINE_SIZE 40U

struct tc_summary_cpu {
	uint32_t number;
	uint64_t events, lost;
	uint64_t busy, idle; /* in whole runs, their interrupts included */
	uint64_t interrupts;
	uint64_t event_line[TC_TIMELINE_SIZE], busy_line[TC_TIMELINE_SIZE];
};

/* Without sched_switch events, only `events` is known; with them, only the rest. */
struct tc_summary_task {
	const char *comm;
	uint64_t id;
	int32_t pid;
	uint64_t time, runs, longest, preempted;
	uint64_t events;
	bool ended;
};

struct tc_summary_event {
	const struct tc_source *source;
	const struct tc_event *event; /* NULL for those without a format */
	uint64_t count;
};

struct tc_summary {
	struct tc_trace *trace;
	struct tc_span_options options;
	uint64_t start, end; /* of the events, cut to the selection's time range */
	uint64_t step; /* of the timelines, which begin at `start` */
	uint64_t nr_events;
	uint64_t lost, nr_losses, nr_uncounted_losses; /* as the pages mark them */
	uint64_t kernel_lost; /* overwritten or dropped, by the statistics of the whole recording */
	bool has_runs, has_interrupts;
	uint64_t runs_left_out;

	struct tc_summary_cpu *cpus; /* by number */
	uint32_t nr_cpus;
	struct tc_summary_task **tasks; /* the busiest first */
	size_t nr_tasks, nr_dropped_tasks; /* the latter were too far down to be shown */
	size_t top;
	struct tc_summary_event *events; /* the commonest first */
	size_t nr_event_types;
	struct tc_spans *engine;
};

/*
 * The trace, and what `options` point to, must outlive the result. Their `kinds` are not used.
 * Each table is to show `top` rows at most; 0 is all.
 */
struct tc_error *tc_summary_new(struct tc_trace *trace, const struct tc_span_options *options,
				size_t top, struct tc_summary **out);
void tc_summary_free(struct tc_summary *summary);
TC_DEFINE_AUTO(tc_summary, tc_summary_free)

/* The tables trace, cpus, tasks, events, timeline and notices. */
struct tc_error *tc_summary_print(const struct tc_summary *summary, struct tc_tables *tables);
/* Whether the selection has this CPU. */
bool tc_summary_has_cpu(const struct tc_summary *summary, uint32_t cpu);
