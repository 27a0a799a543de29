/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The span engine: it pairs the events that begin and end something, in one pass. A span whose
 * start or end is not in the trace, or that lost events may have hidden a part of, is left out
 * and counted. Memory grows with the living tasks, the pids and the names, not with the events.
 *
 * The buffers of one file that share a clock are read together. If several of them hold the same
 * events for one CPU, only the first to show them counts. One thread at a time.
 */
#pragma once

#include "spans/paths.h"
#include "stream/stream.h"

enum tc_span_kind {
	TC_SPAN_RUN, /* a task on a CPU, from switch to switch; pid 0 is the CPU being idle */
	TC_SPAN_WAKEUP, /* from sched_wakeup (or else sched_waking) until the task runs */
	TC_SPAN_PREEMPT, /* from being switched out while runnable until the task runs */
	TC_SPAN_SLEEP, /* from being switched out in any other state until the task runs */
	TC_SPAN_CALL, /* of the function graph tracer, or between two probes */
	TC_SPAN_IRQ, /* a handler, an NMI, an x86 vector, an Arm IPI or a PowerPC timer interrupt */
	TC_SPAN_SOFTIRQ,
	TC_SPAN_SYSCALL,
	TC_SPAN_BLOCK, /* a request, from its issue to the device until it is complete */
	TC_SPAN_MARKER, /* from "B|pid|name" to "E" in trace_marker */
	TC_SPAN_PAIR, /* see `between` in the options */
	TC_SPAN_STACK, /* a stack trace, named after the event that it follows; it has no length */
	TC_SPAN_LOCK, /* a wait for a lock of the kernel, or for a futex */
	TC_SPAN_TIMERLAT, /* from a timer's expiry to its interrupt, or to its thread */
	TC_SPAN_OSNOISE, /* what took the CPU from the osnoise or timerlat tracer */
	TC_SPAN_KVM, /* from a virtual CPU's exit to its next entry */
	TC_SPAN_IRQSOFF, /* a CPU had interrupts or preemption off */
	TC_SPAN_WORK, /* a work item waited in its queue, or ran */
	TC_SPAN_RECLAIM, /* a task reclaimed or compacted memory */
	TC_NR_SPAN_KINDS,
};

#define TC_SPAN_BIT(kind) (1U << (kind))
#define TC_SPANS_INTERRUPT (TC_SPAN_BIT(TC_SPAN_IRQ) | TC_SPAN_BIT(TC_SPAN_SOFTIRQ))

/* "run", "wakeup", "preempt", "sleep", "function", "irq", "softirq", "syscall", "block"... */
const char *tc_span_kind_name(enum tc_span_kind kind);
/* A command that would record such spans: "trace-cmd record --preset sched". */
const char *tc_span_record_line(enum tc_span_kind kind);

enum tc_span_flag {
	TC_SPAN_TICKS = 1 << 0, /* `duration` and `self` are in a counter's ticks, not in ns */
	TC_SPAN_BROKEN = 1 << 1, /* only with `keep_broken_runs` */
};

enum tc_irq_context { TC_CONTEXT_TASK, TC_CONTEXT_SOFTIRQ, TC_CONTEXT_IRQ };

struct tc_waker {
	const char *comm; /* NULL if the waker is unknown */
	const char *interrupt; /* the name of the one that was being handled, or NULL if unknown */
	int32_t pid; /* in an interrupt, the task that it happened to interrupt */
	uint16_t cpu;
	uint8_t context;
};

#define TC_SPAN_MAX_KEYS 4
#define TC_SPAN_MAX_SHARED 3

/* Of a field, which says which it is. */
union tc_span_value {
	uint64_t number;
	const char *text;
};

static inline bool tc_field_is_text(const struct tc_field *field)
{
	return field && field->flags & TC_FIELD_STRING;
}

/* Its texts and path live as long as the engine. Equal names have equal pointers. */
struct tc_span {
	/*
	 * On the trace's timeline. A call lasts as long as the kernel measured (rettime less
	 * calltime, as `report` shows), so its ends are near its two events rather than on them.
	 * Under nosleep-time that leaves out its sleeps, which are still between its ends.
	 */
	uint64_t start, end;
	uint64_t duration; /* end - start, except for a call */
	/*
	 * The duration less what was nested: callees in a call, markers in a marker, interrupts in
	 * a run or an interrupt, and the wait after the wakeup in a sleep.
	 */
	uint64_t self;
	uint64_t task; /* tells apart the tasks that had one pid in turn; equal in every pass */
	const char *comm; /* the task's name at the end; "<idle>" for pid 0, "<...>" if unknown */
	/*
	 * Of the function, handler, softirq, system call or marker; "8:0 write" for a request; a
	 * lock's symbol or address; the reason of an exit. Otherwise `comm`.
	 */
	const char *name;
	struct tc_path *path; /* with `paths`: of a call (itself included), stack, sleep or lock */
	int32_t pid; /* for a request or a pair, the task that queued or began it */
	uint16_t cpu; /* where it ended */
	uint16_t start_cpu; /* for a wakeup, where the task was queued */
	uint16_t source; /* of the event that ended it */
	uint16_t depth; /* how many open calls, markers or interrupts were around it */
	uint8_t kind;
	uint8_t flags;
	union {
		struct { /* runs, wakeups, preemptions and sleeps */
			/* As the task last left a CPU: "R+", "S", "D"; NULL for a wakeup, and
			 * for a broken run that lacks its end, whose `prio` is unknown too. */
			const char *state;
			struct tc_waker waker; /* of wakeups and sleeps */
			int32_t prio; /* of a run, the higher (the lower number) of those at its
					 ends */
		} sched;
		struct {
			/* Of the interrupt (-1 if it has none) or system call; a vCPU. */
			int64_t number;
			int64_t result; /* of a system call or handler; a request's error */
			uint64_t address; /* of a function; a request's first sector */
			uint64_t bytes; /* of a request */
			const char *type; /* see tc_span_type() */
		};
		struct {
			uint64_t address;
			struct tc_waker releaser; /* who woke the task to take the lock */
			const char *type;
		} lock;
		struct {
			union tc_span_value key[TC_SPAN_MAX_KEYS], by;
		} pair;
	};
};

/* "mutex", "thread", "waiting"...; NULL for a kind that has no types. Compare it as text. */
static inline const char *tc_span_type(const struct tc_span *span)
{
	if (span->kind == TC_SPAN_LOCK)
		return span->lock.type;
	return span->kind > TC_SPAN_LOCK ? span->type : NULL;
}

/* NULL if it has none, or the trace does not show it. */
static inline const struct tc_waker *tc_span_waker(const struct tc_span *span)
{
	if (span->kind == TC_SPAN_LOCK)
		return span->lock.releaser.comm ? &span->lock.releaser : NULL;
	return (span->kind == TC_SPAN_WAKEUP || span->kind == TC_SPAN_SLEEP) &&
			       span->sched.waker.comm ?
		       &span->sched.waker :
		       NULL;
}

/* One end of a pair. */
struct tc_span_end {
	const struct tc_event *event;
	const struct tc_field *fields[TC_SPAN_MAX_KEYS]; /* of the key; NULL for the CPU */
	/* Those that both events have besides. If they differ, the key may be too short. */
	const struct tc_field *shared[TC_SPAN_MAX_SHARED];
	size_t nr_fields, nr_shared;
	const struct tc_field *by; /* gives a pair's `by`; in one end at most */
	const char *condition; /* or NULL */
};

/*
 * Each is "[SYSTEM:]EVENT.field[,field]...[ if CONDITION]", and must outlive `out`. A field may be
 * common_cpu. A mistake is TC_EUSAGE.
 */
struct tc_error *tc_span_ends_parse(struct tc_schema *schema, const char *first, const char *second,
				    struct tc_span_end out[2]);
/* Sets `by` from "[EVENT.]field", in the first end that has the field. */
struct tc_error *tc_span_ends_group(struct tc_span_end ends[2], const char *text);

/* On the trace's timeline, with both ends included. */
struct tc_time_range {
	uint64_t from, to;
};

struct tc_span_options {
	uint32_t kinds; /* TC_SPAN_BIT() of each kind that is wanted */
	/*
	 * NULL for all; borrowed. It selects spans, not events: by `cpu`, `pid` and `comm`, and
	 * those that lie wholly in its time range. They are as a pass over the whole trace gives
	 * them, and those that cross an end are counted as left out. Its filters are not used.
	 */
	const struct tc_selection *selection;
	bool clip; /* spans that cross an end of the time range are cut to it instead */
	bool paths;
	/* Also the known part of each run that lacks an end, marked TC_SPAN_BROKEN. */
	bool keep_broken_runs;
	uint64_t shortest_wait; /* shorter wakeups and preemptions are neither given nor counted */
	bool bare_exits; /* each funcgraph_exit is a whole call, as under tracing_thresh */
	/* A pair runs from the first event to the next second one with an equal key. */
	struct tc_span_end between[2];
	const struct tc_source *only_source; /* NULL for all */
	const struct tc_source *only_clock_of; /* NULL, or only the buffers with this one's clock */

	/* These are for tc_spans_next() alone. */
	/* Instead of a time range: at least the spans that touch one of these, uncut. Borrowed. */
	const struct tc_time_range *ranges;
	size_t nr_ranges;
	bool revisit; /* causes will be asked for, so a whole pass leaves checkpoints for them */
	bool revisit_all; /* so will critical paths, which need those to follow every kind */
	bool to_the_end; /* the caller takes every batch, so another thread may read ahead */
	bool from_start, dense_checkpoints; /* for tests: use none, or make one for each batch */
	bool all_rows; /* batches hold every row, with those not selected marked TC_ROW_HIDDEN */
	struct tc_pool *pool;
	struct tc_span_parts *parts; /* or NULL: it reads only that `part`. See parts.h. */
	size_t part;
};

bool tc_source_has_data(const struct tc_source *source);
/*
 * For `only_clock_of`, since times of different clocks cannot be put in one table: the first
 * buffer with data, or NULL.
 */
const struct tc_source *tc_spans_default_clock(const struct tc_trace *trace);
/* Whether `only_source` and `only_clock_of` let a buffer be read. */
bool tc_span_options_read(const struct tc_span_options *options, const struct tc_source *source);

/* One of the buffers that are read, to learn their clock from. */
const struct tc_source *tc_span_options_source(const struct tc_span_options *options,
					       const struct tc_trace *trace);

/* Valid until the next call. Spans come as they end, so a callee comes before its caller. */
struct tc_span_batch {
	const struct tc_span *spans;
	size_t nr_spans; /* may be 0 */
	const struct tc_row *rows; /* those that were read for it */
	size_t nr_rows;
	/* The `task` of each that is gone. Of its spans, only requests and pairs can still come. */
	const uint64_t *ended;
	size_t nr_ended;
};

struct tc_span_counts {
	uint64_t whole[TC_NR_SPAN_KINDS]; /* selected and delivered */
	uint64_t broken[TC_NR_SPAN_KINDS]; /* selected, but left out */
	/*
	 * Events that may begin or end such a span, whatever the selection of CPUs and tasks: with
	 * `clip` in the whole trace, and otherwise in the time range or, for runs, before it.
	 */
	uint64_t events[TC_NR_SPAN_KINDS];
	uint64_t call_entries;
	uint64_t repeated; /* events that were passed over since another buffer has them too */
	/* Signs that a key does not tell pairs apart, in the time range. */
	struct {
		uint64_t reopened; /* first events whose key was open */
		uint64_t differing[TC_SPAN_MAX_SHARED]; /* pairs, by the ends' `shared` */
	} clashes;
	const char *limit; /* the last that the trace went past ("1,024 nested calls"), or NULL */
};

struct tc_spans;

/* The trace must outlive the engine. Drive it either by tc_spans_next() or by tc_spans_feed(). */
struct tc_error *tc_spans_new(struct tc_trace *trace, const struct tc_span_options *options,
			      struct tc_spans **out);
void tc_spans_free(struct tc_spans *spans);
TC_DEFINE_AUTO(tc_spans, tc_spans_free)

/*
 * Reads on through a stream of the engine's own, and by checkpoints skips what a time range does
 * not need. `out` is NULL at the end.
 */
struct tc_error *tc_spans_next(struct tc_spans *spans, const struct tc_span_batch **out);
/* Once it is past its `ranges`: from now on it may skip all but the ends of spans of these kinds.
 */
void tc_spans_skip_to_ends(struct tc_spans *spans, uint32_t kinds);

/*
 * For a caller with a stream of its own, which should have `keep_hidden` and `mark_gaps`.
 * Any number of rows will do, even one. Their `comm` is not needed.
 */
struct tc_error *tc_spans_feed(struct tc_spans *spans, const struct tc_row *rows, size_t nr_rows,
			       const struct tc_span_batch **out);
/* After the last row: counts what is still open, and gives the spans that were held back. */
struct tc_error *tc_spans_finish(struct tc_spans *spans, const struct tc_span_batch **out);

/* So far; complete at the end. */
const struct tc_span_counts *tc_spans_counts(const struct tc_spans *spans);
/* Warns through the file's log if the trace went past a limit. */
void tc_spans_warn_of_limit(const struct tc_spans *spans);
/* The selection's time range on the trace's timeline: 0 and UINT64_MAX where it is open. */
void tc_spans_window(const struct tc_spans *spans, uint64_t *from, uint64_t *to);
