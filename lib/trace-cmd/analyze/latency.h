/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * How long spans took, by task or name. Every figure is exact, and memory grows with the number
 * of groups, not of spans: the percentiles are found by going over the durations again.
 */
#pragma once

#include "analyze/analysis.h"
#include "analyze/causes.h"
#include "analyze/percentile.h"
#include "analyze/ranking.h"
#include "analyze/spill.h"

/*
 * Its tables are total, groups, histogram, histograms, worst and causes. The last reads parts of
 * the trace again, so it is empty unless the analysis was run. A comparison has the first two.
 */
extern const struct tc_analysis_type tc_latency_analysis;

enum tc_latency_by {
	TC_BY_DEFAULT,
	TC_BY_TASK,
	TC_BY_COMM,
	TC_BY_PROCESS,
	TC_BY_NAME,
	TC_BY_CPU,
	/* Only some kinds have these. */
	TC_BY_TYPE,
	TC_BY_LOCK,
	TC_BY_CALLER,
	TC_BY_STACK,
	TC_BY_WAKER,
	TC_BY_FIELD,
};

/* The figures of a group. */
enum tc_figure {
	TC_FIGURE_COUNT,
	TC_FIGURE_P50,
	TC_FIGURE_P99,
	TC_FIGURE_MAX,
	TC_FIGURE_TOTAL,
	TC_FIGURE_SELF,
	TC_NR_FIGURES,
};

/* The names of enum tc_latency_by; and "", then those of the figures. NULL ends each. */
extern const char *const tc_latency_bys[], *const tc_latency_sorts[];

#define TC_LATENCY_WORST 3
#define TC_LATENCY_MAX_WORST 10000
#define TC_LATENCY_MAIN_CAUSES 6U

struct tc_latency_options {
	const char *kind;
	struct tc_strings between; /* instead of a kind: see tc_span_ends_parse() */
	struct tc_strings names; /* globs for the names of the spans that count */
	const char *by; /* one of tc_latency_bys[], a field of a pair's events, or NULL */
	unsigned int sort; /* in tc_latency_sorts[]; by default max, or p99 if `compared` */
	size_t top; /* how many groups to show; 0 for all */
	size_t worst;
	bool compared; /* it is to have a baseline, or to be one */
	bool binned; /* it gets tc_latency_add_bin(), and no spans */
};

enum tc_latency_trait {
	TC_LATENCY_WAITS =
		1 << 0, /* a task waits for a CPU: it has a priority, and maybe a waker */
	TC_LATENCY_IN_TASK = 1 << 1, /* its causes are what its task did */
	TC_LATENCY_NESTS = 1 << 2,
	TC_LATENCY_OUTLIVES = 1 << 3, /* it may end after its task has */
	TC_LATENCY_RETURNS = 1 << 4, /* it has a result */
};

struct tc_latency_kind {
	const char *name;
	enum tc_span_kind span; /* with TC_SPAN_IRQ come the softirqs */
	unsigned int traits;
	const char *events; /* what the trace must hold */
	unsigned int bys; /* a bit for each enum tc_latency_by that not every kind has */
};

/* By name: "wakeup". An unknown one is TC_EUSAGE. */
struct tc_error *tc_latency_kind_find(const char *name, const struct tc_latency_kind **out);

/* Spans that something else has counted, all in one bucket of the histogram. */
struct tc_latency_bin {
	const char *name; /* of their row */
	int32_t pid;
	unsigned int bucket;
	uint64_t count, total;
};

/* The percentiles and the maximum are then the most that they can be. */
struct tc_error *tc_latency_add_bin(struct tc_analysis *analysis, const struct tc_latency_bin *bin);
/* Replaces one that is fed, after its result, by an empty one. Spans that are open go on in that.
 */
struct tc_error *tc_latency_restart(struct tc_analysis **analysis);

/* The rest is for the analysis's own files. */
struct tc_latency_group {
	const char *name;
	uint64_t task; /* only when grouped by task; `pid` also by process */
	int32_t pid;
	bool ended; /* its task has */
	uint32_t number; /* in the order of their first spans */
	uint64_t figures[TC_NR_FIGURES];
	uint64_t *buckets; /* TC_NR_BUCKETS; this and the percentiles only if the group is shown */
	struct tc_latency_search *search;
	uint64_t *bounds; /* if binned: for each bucket, what none of its spans is above */
};

/* One reading of the trace. */
struct tc_latency_pass {
	struct tc_latency *latency;
	bool first;
	struct tc_map names; /* its engine's names to the result's, or to `unwanted` */
	struct tc_map labels; /* the same, if the rows are not by name */
	struct tc_map groups; /* by tc_latency_label_id(), where that alone decides */
	struct tc_buf text;
};

/* The durations of a part that was merged. */
struct tc_latency_part {
	struct tc_spill spill;
	uint32_t *numbers; /* by the number that a group had there: the one that it has now */
	size_t nr_numbers;
};

struct tc_latency {
	struct tc_analysis base;
	struct tc_latency_options options; /* with the defaults filled in */
	const struct tc_latency_kind *kind;
	enum tc_latency_by by;
	enum tc_figure sort;
	struct tc_latency_pass pass;
	struct tc_latency_group **groups;
	size_t nr_groups;
	struct tc_latency_group dropped; /* the sum of those that were too far down to be shown */
	size_t nr_dropped;
	struct tc_span *worst; /* the longest first; of calls, the outermost unless named */
	size_t nr_worst;
	struct tc_cause_finder *causes; /* of those, once they have been asked for */
	bool in_ticks;
	struct tc_intern names;
	struct tc_map by_key;
	struct tc_spill spill;
	struct tc_latency_part *parts;
	size_t nr_parts;
	struct tc_ranking ranking;

	/* As of the last result, which sorts the groups, the largest first. */
	struct tc_latency_group all;
	size_t nr_shown;
	uint64_t left_out, left_out_before; /* the second, before a restart */
	struct tc_latency *baseline;
	struct tc_latency_change *changes;
	size_t nr_changes;
};

static inline bool tc_latency_has_switches(const struct tc_latency *latency)
{
	return tc_spans_counts(latency->base.engine)->events[TC_SPAN_RUN];
}

/* Appends the name by which a span is grouped and selected. */
void tc_latency_name(const struct tc_latency *latency, const struct tc_span *span,
		     struct tc_buf *out);
/* Appends the name of its row, for TC_BY_NAME or any after it. */
void tc_latency_label(const struct tc_latency *latency, const struct tc_span *span,
		      enum tc_latency_by by, struct tc_buf *out);
/* Spans of one engine with equal ids have equal labels. */
uint64_t tc_latency_label_id(const struct tc_span *span, enum tc_latency_by by);
/* The innermost function of its stack that is not the scheduler's or a lock's, or NULL. */
const char *tc_latency_caller(const struct tc_span *span);
/* A stack from that function on. */
const struct tc_path *tc_latency_skip_plumbing(const struct tc_path *path);
/* Whether its spans have a critical path. */
bool tc_latency_delays_a_task(const struct tc_latency_kind *kind);
/* Sets `kind`, `by` and the spans to read, from the options. */
struct tc_error *tc_latency_choose(struct tc_latency *latency);
/* If binned: sets the percentiles of each group, and of the whole. */
void tc_latency_bound_percentiles(struct tc_latency *latency);
void tc_latency_warn_of_clashes(const struct tc_latency *latency);
/* With a `baseline`, the tables of the change. */
struct tc_error *tc_latency_add_tables(struct tc_latency *latency, struct tc_result *out);
extern const struct tc_table *const tc_latency_tables[];
extern const struct tc_table tc_latency_paths;
extern const struct tc_table tc_latency_worst, tc_latency_causes, tc_latency_main_causes;
