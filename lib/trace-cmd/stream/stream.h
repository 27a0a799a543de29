/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A trace's events in time order, in batches. One thread calls a stream; several streams may read
 * one trace at once. Damage never stops a stream: ask tc_trace_damage() at the end.
 */
#pragma once

#include "base/pool.h"
#include "stream/trace.h"
#include "symbols/stack.h"

/* The fields that every record starts with: id, flags, preemption count and pid. */
#define TC_COMMON_SIZE 8

enum tc_row_flag {
	TC_ROW_HIDDEN = 1 << 0, /* not selected, and delivered only because of `keep_hidden` */
	TC_ROW_AFTER_DAMAGE = 1 << 1, /* damaged data of this CPU was skipped before it */
	TC_ROW_ORPHAN = 1 << 2, /* a stack whose own event was not delivered */
	TC_ROW_BEFORE_LOSS = 1 << 3, /* see `mark_gaps` */
};

struct tc_row {
	uint64_t ts; /* corrected */
	uint64_t raw_ts;
	const uint8_t *data; /* the payload; valid while its batch is */
	const struct tc_event *event; /* NULL if the id has no format */
	const char *comm; /* see enum tc_naming; lives as long as the stream */
	/*
	 * Events that the kernel lost on this CPU since its last delivered row: 0, a count, or
	 * TC_LOST_UNKNOWN. Losses before rows that were not selected are carried forward.
	 */
	int64_t lost;
	uint32_t size; /* under TC_COMMON_SIZE only if `event` is NULL */
	int32_t pid;
	uint16_t id;
	uint16_t cpu;
	uint16_t source; /* an index into the trace's sources */
	uint8_t flags;
};

/* A task, a soft interrupt, an interrupt and an NMI: a later one may part an event from its stack.
 */
#define TC_NR_CONTEXTS 4

static inline unsigned int tc_context_of(uint8_t common_flags)
{
	if (common_flags & TC_FLAG_NMI)
		return 3;
	return common_flags & TC_FLAG_HARDIRQ ? 2 : !!(common_flags & TC_FLAG_SOFTIRQ);
}

/* For naming the addresses in a row. */
static inline struct tc_frame_scope tc_row_scope(const struct tc_trace *trace,
						 const struct tc_row *row)
{
	return (struct tc_frame_scope){ trace->sources[row->source].schema, row->pid, row->raw_ts,
					NULL };
}

struct tc_batch {
	struct tc_row *rows; /* the holder may change them */
	size_t nr_rows; /* never 0 */
};

/* Thread-safe. Every batch must be freed before its stream. */
void tc_batch_free(struct tc_batch *batch);
TC_DEFINE_AUTO(tc_batch, tc_batch_free)

/* What goes in a row's `comm`. Pid 0 is "<idle>", and an unknown task "<...>". */
enum tc_naming {
	TC_NAMING_NONE, /* NULL, unless the selection needs names */
	TC_NAMING_SAVED, /* the file's saved name, or else the first that an event gave */
	TC_NAMING_CURRENT, /* the name at that moment, as scheduler and task events tell it */
};

/* An end of a time range, as typed: absolute, or counted from the first event. */
struct tc_time_bound {
	bool set, relative;
	uint64_t value;
	uint64_t ticks; /* for a clock that only counts, if not 0: a number typed without a unit */
};

/* "1234.5" is absolute seconds, "+1.5s" is relative. */
struct tc_error *tc_time_bound_parse(const char *text, struct tc_time_bound *out);

/* An expression of report's -F: "sched_switch: next_pid == 1". */
struct tc_filter_spec {
	const char *text;
	bool negate; /* it hides what it matches */
	int input; /* the one file that it applies to, or -1 for all */
};

/* Which rows to deliver. Zeroed is all of them. A stack goes with its event. */
struct tc_selection {
	struct tc_time_bound from, to; /* both ends are included */
	uint32_t *cpus;
	size_t nr_cpus;
	int32_t *pids;
	size_t nr_pids;
	struct tc_strings comms; /* globs */
	struct tc_strings processes; /* ids, or globs for names */
	/* The pids and names also pick the events whose field `pid` or `next_pid` is such a task.
	 */
	bool with_targets;
	uint8_t hidden_flags; /* hides the events that have any of these bits in common_flags */
	struct tc_filter_spec *filters;
	size_t nr_filters;
	struct tc_sightings *sightings; /* optional: see tc_selection_watch() */
};

/* How many pids, names and processes it has. A task need only be one of them. */
static inline size_t tc_selection_nr_tasks(const struct tc_selection *selection)
{
	return selection->nr_pids + selection->comms.count + selection->processes.count;
}

/* Frees the arrays, but not the filters' texts. */
void tc_selection_free(struct tc_selection *selection);
/* The corrected times that the range includes; 0 and UINT64_MAX for open ends. */
struct tc_error *tc_selection_range(const struct tc_selection *selection, struct tc_trace *trace,
				    uint64_t *from, uint64_t *to);
/* Appends the text of report's -T: a line for each event that each filter covers. */
struct tc_error *tc_selection_describe(const struct tc_selection *selection, struct tc_trace *trace,
				       struct tc_buf *out);

/* Adds one count of lost events to another; either may be TC_LOST_UNKNOWN. */
static inline int64_t tc_lost_sum(int64_t a, int64_t b)
{
	int64_t sum;

	return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? TC_LOST_UNKNOWN : sum;
}

struct tc_stream_options {
	const struct tc_selection *selection; /* NULL for all; borrowed for the stream's life */
	/* Only these event types, if any are given; cheaper than a filter. */
	const struct tc_event *const *events;
	size_t nr_events;
	const struct tc_source *only_source; /* NULL for all */
	/* Rows that fail the pids, names or filters are delivered too, marked TC_ROW_HIDDEN. */
	bool keep_hidden;
	/*
	 * A CPU's last event before lost or damaged ones is marked TC_ROW_BEFORE_LOSS. If it is not
	 * selected, a TC_ROW_HIDDEN row with its time and CPU but no `event` stands in for it.
	 */
	bool mark_gaps;
	bool quiet; /* it is not the main pass, so it tells the trace's context of no progress */
	/*
	 * The caller neither peeks nor tells, and keeps hidden rows only to see a call's exit. So
	 * if rows are chosen by their type, the stream need not merge the others, nor read their
	 * chunks.
	 */
	bool sparse;
	const struct tc_context *ctx; /* for progress and cancellation, if not the trace's */
	enum tc_naming naming;
	/*
	 * Where to start, from tc_stream_tell(); borrowed by tc_stream_new() alone. With the same
	 * files and options, the rows are those that the other stream had left. One that does not
	 * fit the files is TC_ECORRUPT.
	 */
	struct tc_blob position;
	bool live; /* the pages come from tc_stream_feed(), and the trace only explains them */
	/* Chunks are loaded ahead by this pool, or, if compressed, by the context's threads. */
	struct tc_pool *pool;
	bool no_threads; /* or by none, for one of many streams */
};

struct tc_stream;

/* `options` may be NULL. A bad filter is TC_EUSAGE. */
struct tc_error *tc_stream_new(struct tc_trace *trace, const struct tc_stream_options *options,
			       struct tc_stream **out);
void tc_stream_free(struct tc_stream *stream);
TC_DEFINE_AUTO(tc_stream, tc_stream_free)

/* The next batch, which the caller frees, or NULL at the end: if live, that of the round. */
struct tc_error *tc_stream_next(struct tc_stream *stream, struct tc_batch **out);
/* Hands every batch to `add`, until the end or an error. */
struct tc_error *tc_stream_drain(struct tc_stream *stream,
				 struct tc_error *(*add)(void *context, const struct tc_row *rows,
							 size_t count),
				 void *context);
/* Appends the position after the last batch: some 30 bytes a CPU, and the task names learnt. */
struct tc_error *tc_stream_tell(struct tc_stream *stream, struct tc_buf *out);
/* After a batch: the time of the next record, selected or not, or UINT64_MAX at the end. */
uint64_t tc_stream_next_time(const struct tc_stream *stream);
/* The next record of a source that has been read, selected or not; valid until the next batch. */
bool tc_stream_peek(struct tc_stream *stream, uint32_t source, struct tc_row *out);

/* Gives a live stream whole pages of one of a source's CPUs. They are copied. */
struct tc_error *tc_stream_feed(struct tc_stream *stream, uint32_t source, uint32_t cpu,
				const void *pages, size_t size);
/*
 * Says that every CPU has been read once more. So no row can now be missing before the newest of
 * the round before, and rows up to there are delivered; after the `last` round, all.
 */
void tc_stream_end_round(struct tc_stream *stream, bool last);

/* The name of `pid` in one input, as of the end of the last batch. Never NULL. */
const char *tc_stream_task_name(struct tc_stream *stream, uint32_t input, int32_t pid);
/* How much of the data has been read, from 0 to 1. */
double tc_stream_progress(const struct tc_stream *stream);

/* Fills a row from a record that did not come through a stream. False if it is too short. */
bool tc_row_init(struct tc_row *row, const struct tc_source *source, uint32_t cpu, uint64_t raw_ts,
		 const void *data, uint32_t size);
