/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/causes.h"

/* Read on each side of the span, for the ends of the interrupts that cross its own. */
#define MARGIN (20 * TC_NSEC_PER_MSEC)
#define MAX_NESTING 8U

#define WAITS (TC_SPAN_BIT(TC_SPAN_WAKEUP) | TC_SPAN_BIT(TC_SPAN_PREEMPT))
#define OF_A_TASK (TC_SPAN_BIT(TC_SPAN_SYSCALL) | TC_SPAN_BIT(TC_SPAN_MARKER))

/* One CPU or task. Spans come innermost first, so each gives up what those inside it took. */
struct track {
	uint64_t taken[MAX_NESTING + 1]; /* by the finished interrupts of each depth */
	uint64_t last_switch;
};

struct search {
	struct tc_span target;
	struct tc_causes *causes;
	struct tc_map places; /* of the causes, from 1, by a hash of what sets them apart */
	struct track tracks[2];
	struct tc_span nearest;
	uint64_t distance;
};

static struct tc_error *charge(struct search *s, const struct tc_span *span, uint64_t time)
{
	bool sleep = span->kind == TC_SPAN_SLEEP, on_cpu = TC_SPAN_BIT(s->target.kind) & WAITS;
	bool numbered = TC_SPAN_BIT(span->kind) & TC_SPANS_INTERRUPT;
	const struct tc_waker *waker = sleep ? &span->sched.waker : &(struct tc_waker){ 0 };
	uint64_t parts[] = {
		span->kind,
		on_cpu ? span->cpu : 0,
		numbered ? (uint64_t)span->number : (uint64_t)span->pid,
		numbered || span->kind == TC_SPAN_CALL ? (uintptr_t)span->name : 0,
		sleep ? (uintptr_t)span->sched.state : 0,
		waker->context != TC_CONTEXT_TASK ? (uintptr_t)waker->interrupt + waker->context :
						    (uint64_t)waker->pid << 2,
	};
	uint64_t key = tc_hash_bytes(parts, sizeof(parts));
	uintptr_t place = (uintptr_t)tc_map_get(&s->places, key);

	if (!time)
		return NULL;
	if (!place) {
		struct tc_cause *cause = TC_PUSH(s->causes->items, s->causes->count);

		TC_TRY_ALLOC(cause);
		cause->span = *span;
		place = s->causes->count;
		TC_TRY_ALLOC(tc_map_put(&s->places, key, (void *)place));
	}
	s->causes->items[place - 1].time += time;
	s->causes->items[place - 1].count++;
	return NULL;
}

static uint64_t overlap(const struct search *s, uint64_t start, uint64_t end)
{
	start = TC_MAX(start, s->target.start);
	end = TC_MIN(end, s->target.end);
	return end > start ? end - start : 0;
}

static struct tc_error *on_running(struct search *s, struct track *track,
				   const struct tc_span *span)
{
	/* The part of a preempted softirq that was in an earlier run has gone to that run. */
	uint64_t time = overlap(s, TC_MAX(span->start, track->last_switch), span->end), inner = 0;
	size_t below = span->kind == TC_SPAN_RUN ? 0 : TC_MIN(span->depth + 1U, MAX_NESTING);

	for (size_t depth = below; depth <= MAX_NESTING; depth++) {
		inner += track->taken[depth];
		track->taken[depth] = 0;
	}
	if (span->kind == TC_SPAN_RUN)
		track->last_switch = span->end;
	else
		track->taken[below - 1] += time;
	return charge(s, span, time - TC_MIN(inner, time));
}

static struct tc_error *on_absence(struct search *s, const struct tc_span *span)
{
	uint64_t woken = span->start + (span->kind == TC_SPAN_SLEEP ? span->self : 0);
	struct tc_span wait = *span;

	s->tracks[0].last_switch = span->end;
	wait.kind = TC_SPAN_PREEMPT;
	TC_TRY(charge(s, span, overlap(s, span->start, woken)));
	return charge(s, &wait, overlap(s, woken, span->end));
}

static struct tc_error *visit(struct search *s, const struct tc_span *span)
{
	const struct tc_span *target = &s->target;
	bool absence = span->kind == TC_SPAN_SLEEP || span->kind == TC_SPAN_PREEMPT;
	bool running = TC_SPAN_BIT(span->kind) & (TC_SPANS_INTERRUPT | TC_SPAN_BIT(TC_SPAN_RUN));

	if (TC_SPAN_BIT(target->kind) & WAITS) {
		if (running && (span->cpu == target->cpu || span->cpu == target->start_cpu))
			return on_running(s, &s->tracks[span->cpu != target->cpu], span);
		return NULL;
	}
	if (span->pid != target->pid || (!span->pid && span->cpu != target->cpu))
		return NULL;
	if (span->kind == TC_SPAN_CALL && span->start >= target->start &&
	    span->end <= target->end && span->depth >= target->depth)
		return charge(s, span, span->self);
	if (absence)
		return on_absence(s, span);
	return running ? on_running(s, &s->tracks[0], span) : NULL;
}

/* A call's place on the timeline depends a little on where the reading began: find it again. */
static struct tc_error *find_call(struct search *s, const struct tc_span *span)
{
	const struct tc_span *target = &s->target;
	uint64_t distance = TC_MAX(span->end, target->end) - TC_MIN(span->end, target->end);

	if (span->pid == target->pid && span->address == target->address &&
	    span->duration == target->duration && distance < s->distance) {
		s->nearest = *span;
		s->distance = distance;
	}
	return NULL;
}

static struct tc_error *scan(struct tc_trace *trace, const struct tc_span_options *options,
			     struct search *s,
			     struct tc_error *(*each)(struct search *, const struct tc_span *))
{
	const struct tc_span_batch *batch;

	tc_spans_free(TC_TAKE(s->causes->engine));
	TC_TRY(tc_spans_new(trace, options, &s->causes->engine));
	do {
		TC_TRY(tc_spans_next(s->causes->engine, &batch));
		for (size_t i = 0; batch && i < batch->nr_spans; i++)
			TC_TRY(each(s, &batch->spans[i]));
	} while (batch);
	return NULL;
}

static uint32_t kinds_to_read(enum tc_span_kind kind)
{
	uint32_t bit = TC_SPAN_BIT(kind), on_cpu = TC_SPAN_BIT(TC_SPAN_RUN) | TC_SPANS_INTERRUPT;

	if (bit & WAITS)
		return on_cpu;
	if (bit & OF_A_TASK)
		return on_cpu | bit | TC_SPAN_BIT(TC_SPAN_SLEEP) | TC_SPAN_BIT(TC_SPAN_PREEMPT);
	if (bit & TC_SPANS_INTERRUPT)
		return TC_SPANS_INTERRUPT;
	return kind == TC_SPAN_CALL ? bit : 0;
}

static int compare_causes(const void *a, const void *b)
{
	const struct tc_cause *one = a, *other = b;

	if (one->time != other->time)
		return one->time > other->time ? -1 : 1;
	if (one->span.end != other->span.end)
		return one->span.end < other->span.end ? -1 : 1;
	return one->span.kind - other->span.kind;
}

struct tc_error *tc_causes_find(struct tc_trace *trace, const struct tc_span_options *options,
				const struct tc_span *span, struct tc_causes *out)
{
	struct tc_selection around = {
		.from = { .set = true, .value = span->start - TC_MIN(span->start, MARGIN) },
		.to = { .set = true, .value = span->end + TC_MIN(UINT64_MAX - span->end, MARGIN) },
	};
	struct tc_span_options reading = {
		.kinds = kinds_to_read(span->kind),
		.selection = &around,
		.keep_broken_runs = true,
		.only_source = options->only_source,
		.only_clock_of = options->only_clock_of,
		.pool = options->pool,
	};
	struct search s = { .target = *span, .causes = out, .nearest = *span, .distance = MARGIN };
	struct tc_error *err;

	*out = (struct tc_causes){ 0 };
	if (!reading.kinds || options->bare_exits)
		return NULL;
	if (span->kind == TC_SPAN_CALL) {
		TC_TRY(scan(trace, &reading, &s, find_call));
		s.target = s.nearest;
	}
	err = scan(trace, &reading, &s, visit);
	tc_map_free(&s.places, NULL);
	if (out->count)
		qsort(out->items, out->count, sizeof(*out->items), compare_causes);
	return err;
}

void tc_causes_free(struct tc_causes *causes)
{
	free(causes->items);
	tc_spans_free(causes->engine);
	*causes = (struct tc_causes){ 0 };
}
