/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * How long spans took, by task or name. Every figure is exact, and memory grows with the number
 * of groups, not of spans: the percentiles are found by going over the durations again.
 */
#pragma once

#include "analyze/percentile.h"
#include "analyze/ranking.h"
#include "analyze/spill.h"
#include "spans/spans.h"
#include "table/print.h"

/* A kind of latency that a user can ask about. */
struct tc_latency_kind {
	const char *name;
	enum tc_span_kind span; /* with TC_SPAN_IRQ come the softirqs */
	const char *title; /* what is measured */
	const char *singular, *plural;
	const char *events; /* what the trace must hold */
};

/* By name: "wakeup". An unknown one is TC_EUSAGE. */
struct tc_error *tc_latency_kind_find(const char *name, const struct tc_latency_kind **out);
extern const struct tc_latency_kind tc_latency_between;

enum tc_latency_by { TC_BY_DEFAULT, TC_BY_TASK, TC_BY_COMM, TC_BY_NAME };

/* The figures of a group, in the order of the names that tc_figure_name() gives. */
enum tc_figure {
	TC_FIGURE_COUNT,
	TC_FIGURE_P50,
	TC_FIGURE_P99,
	TC_FIGURE_MAX,
	TC_FIGURE_TOTAL,
	TC_FIGURE_SELF,
	TC_NR_FIGURES,
};

const char *tc_figure_name(enum tc_figure figure);

struct tc_latency_options {
	const struct tc_latency_kind *kind;
	struct tc_span_options spans; /* but for `kinds` */
	const struct tc_strings *names; /* NULL, or globs for the names of the spans that count */
	enum tc_latency_by by;
	enum tc_figure sort;
	size_t top; /* how many groups to show; 0 for all */
	size_t nr_worst;
};

struct tc_latency_group {
	const char *name;
	uint64_t task; /* only when grouped by task, as is `pid` */
	int32_t pid;
	bool ended; /* its task has */
	uint32_t number; /* in the order of their first spans */
	uint64_t figures[TC_NR_FIGURES];
	uint64_t *buckets; /* TC_NR_BUCKETS; this and the percentiles only if the group is shown */
	struct tc_latency_search *search;
};

struct tc_latency {
	struct tc_trace *trace;
	struct tc_latency_options options; /* with the defaults filled in */
	struct tc_latency_group all;
	struct tc_latency_group **groups; /* sorted, the largest first */
	size_t nr_groups, nr_shown;
	size_t nr_dropped; /* groups that were too far down to be shown */
	struct tc_span *worst; /* the longest first; of calls, the outermost unless named */
	size_t nr_worst;
	uint64_t left_out;
	bool in_ticks, times_in_ticks;
	bool has_switches;

	struct tc_spans *engine;
	struct tc_intern names;
	struct tc_map by_key;
	struct tc_spill spill;
	struct tc_ranking ranking;
};

/*
 * The trace, and what the options point to, must outlive the result. A trace without the events
 * is TC_EUNSUPPORTED, with the command that would record them.
 */
struct tc_error *tc_latency_measure(struct tc_trace *trace,
				    const struct tc_latency_options *options,
				    struct tc_latency **out);
void tc_latency_free(struct tc_latency *latency);
TC_DEFINE_AUTO(tc_latency, tc_latency_free)

/* Appends the name by which a span is grouped and selected. */
void tc_latency_name(const struct tc_latency *latency, const struct tc_span *span,
		     struct tc_buf *out);

/* The tables total, groups, histogram and histograms; the last in text only if `each`. */
struct tc_error *tc_latency_print(const struct tc_latency *latency, bool each,
				  struct tc_tables *tables);
/* The tables worst and causes, for which it reads parts of the trace again. */
struct tc_error *tc_latency_print_worst(const struct tc_latency *latency, struct tc_tables *tables);
/*
 * The tables total and groups of a comparison, the `top` (0: all) largest changes first. Both
 * must show all their groups, and not be grouped by task.
 */
struct tc_error *tc_latency_print_change(const struct tc_latency *before,
					 const struct tc_latency *after, size_t top,
					 struct tc_tables *tables);
