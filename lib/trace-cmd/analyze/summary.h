/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a trace of one file holds, and where its CPU time went, from one pass. */
#pragma once

#include "analyze/analysis.h"
#include "analyze/findings.h"
#include "analyze/hottest.h"
#include "analyze/power.h"
#include "analyze/ranking.h"

/* trace-cmd-summary(1) describes its tables. */
extern const struct tc_analysis_type tc_summary_analysis;

enum tc_summary_by { TC_SUMMARY_BY_TASK, TC_SUMMARY_BY_PROCESS };

struct tc_summary_options {
	size_t top; /* the most rows in a list; 0 for all */
	bool compared; /* it is, or will be given, a baseline */
	enum tc_summary_by by; /* what a row of `tasks` is */
};

/* The rest is for the analysis's own files. */

#define TC_TIMELINE_SIZE 40U

struct tc_summary_cpu {
	uint32_t number;
	uint64_t events, lost;
	uint64_t busy, idle; /* in whole runs, their interrupts included */
	uint64_t interrupts;
	struct tc_storm storm, worst_storm;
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
	struct tc_analysis base;
	struct tc_processes *processes; /* if `tasks` are grouped by them */
	uint64_t from, to; /* the selection's time range */
	uint64_t start, last; /* of the events; the former cut to that range */
	uint64_t step; /* of the timelines, which begin at `start` */
	uint64_t lost, nr_losses, nr_uncounted_losses; /* as the pages mark them */
	bool started, has_runs, has_interrupts;
	struct tc_summary_buffer *buffers;
	struct tc_summary_cpu *cpus; /* by number */
	uint32_t nr_cpus;
	struct tc_summary_task **tasks;
	size_t nr_tasks, nr_dropped_tasks; /* the latter were too far down to be shown */
	struct tc_map by_id;
	struct tc_ranking ranking;
	struct tc_hottest hottest;
	struct tc_power power;
	struct tc_findings findings;
	size_t top;
	/* The place on the timeline of the last time that was looked up. */
	uint64_t slot_start;
	size_t slot;

	/* As of the last result. */
	uint64_t duration, nr_events;
	struct tc_summary_event *events; /* the commonest first */
	size_t nr_event_types;
	struct tc_summary_cpu all; /* the sums of the selected CPUs */
	uint32_t nr_selected_cpus, nr_active_cpus;
	const struct tc_summary *baseline;
};

struct tc_error *tc_summary_add_tables(struct tc_summary *s, struct tc_result *out);
struct tc_error *tc_summary_add_changes(struct tc_summary *s, struct tc_result *out);
/* As the kernel counted them, in the whole recording. */
uint64_t tc_summary_kernel_losses(const struct tc_summary *s);
extern const struct tc_table *const tc_summary_tables[];
/* Whether the selection has this CPU. */
bool tc_summary_has_cpu(const struct tc_summary *summary, uint32_t cpu);
