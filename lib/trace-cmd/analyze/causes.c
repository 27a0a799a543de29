/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/causes.h"

#include "base/io.h"

#define BLOCK_SPANS 512U
/* Further blocks go to a scratch file, if there can be one. */
#define BLOCKS_IN_MEMORY 64U
#define MAX_NESTING 8U

#define WAITS (TC_SPAN_BIT(TC_SPAN_WAKEUP) | TC_SPAN_BIT(TC_SPAN_PREEMPT))
#define OF_A_TASK                                                                                  \
	(TC_SPAN_BIT(TC_SPAN_SYSCALL) | TC_SPAN_BIT(TC_SPAN_MARKER) | TC_SPAN_BIT(TC_SPAN_SLEEP) | \
	 TC_SPAN_BIT(TC_SPAN_PAIR) | TC_SPAN_BIT(TC_SPAN_LOCK) | TC_SPAN_BIT(TC_SPAN_KVM) |        \
	 TC_SPAN_BIT(TC_SPAN_WORK) | TC_SPAN_BIT(TC_SPAN_RECLAIM))
#define OF_A_CPU (WAITS | TC_SPAN_BIT(TC_SPAN_TIMERLAT))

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
};

/* Spans that may be causes, in the order in which they ended. */
struct span_block {
	struct tc_span *spans; /* NULL if they are in the scratch file */
	size_t count;
	struct tc_time_range range;
};

struct tc_cause_finder {
	struct tc_span *targets;
	struct tc_time_range *ranges; /* those of the targets, merged and in order */
	size_t nr_ranges;
	struct tc_map owners; /* the CPUs of the targets that are waits, or else their pids */
	struct tc_spans *engine;
	struct span_block *blocks;
	size_t nr_blocks;
	int scratch;
};

static struct tc_error *charge(struct search *s, const struct tc_span *span, uint64_t time)
{
	bool sleep = span->kind == TC_SPAN_SLEEP, on_cpu = TC_SPAN_BIT(s->target.kind) & WAITS;
	bool numbered = TC_SPAN_BIT(span->kind) &
			(TC_SPANS_INTERRUPT | TC_SPAN_BIT(TC_SPAN_OSNOISE));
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

/* Between a timer's interrupt and its thread. The kernel has left out what was nested in each. */
static struct tc_error *on_noise(struct search *s, const struct tc_span *span)
{
	uint64_t *taken = s->tracks[0].taken;
	uint64_t time = overlap(
		s, TC_MAX(span->start, s->target.end - TC_MIN(s->target.self, s->target.end)),
		span->end);

	if (span->cpu != s->target.cpu || span->end > s->target.end ||
	    tc_streq(s->target.type, "irq"))
		return NULL;
	time = TC_MIN(time, s->target.self - *taken);
	*taken += time;
	return charge(s, span, time);
}

static struct tc_error *visit(struct search *s, const struct tc_span *span)
{
	const struct tc_span *target = &s->target;
	bool absence = span->kind == TC_SPAN_SLEEP || span->kind == TC_SPAN_PREEMPT;
	bool running = TC_SPAN_BIT(span->kind) & (TC_SPANS_INTERRUPT | TC_SPAN_BIT(TC_SPAN_RUN));

	if (target->kind == TC_SPAN_TIMERLAT)
		return on_noise(s, span);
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

static uint32_t kinds_to_read(enum tc_span_kind kind)
{
	uint32_t bit = TC_SPAN_BIT(kind), on_cpu = TC_SPAN_BIT(TC_SPAN_RUN) | TC_SPANS_INTERRUPT;

	if (bit & WAITS)
		return on_cpu;
	if (kind == TC_SPAN_TIMERLAT)
		return TC_SPAN_BIT(TC_SPAN_OSNOISE);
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

static int compare_ranges(const void *a, const void *b)
{
	const struct tc_time_range *one = a, *other = b;

	return (one->from > other->from) - (one->from < other->from);
}

/* Equal if they touch. */
static int compare_touching(const void *a, const void *b)
{
	const struct tc_time_range *one = a, *other = b;

	return (one->from > other->to) - (one->to < other->from);
}

static struct tc_time_range range_of(const struct tc_span *span)
{
	return (struct tc_time_range){ span->start, span->end };
}

static bool touches(struct tc_time_range range, const struct tc_span *span)
{
	return range.from <= span->end && range.to >= span->start;
}

static bool may_be_cause(const struct tc_cause_finder *f, const struct tc_span *span)
{
	struct tc_time_range range = range_of(span);

	return tc_map_get(&f->owners,
			  TC_SPAN_BIT(f->targets->kind) & OF_A_CPU ? span->cpu : span->pid) &&
	       bsearch(&range, f->ranges, f->nr_ranges, sizeof(range), compare_touching);
}

static uint64_t offset_of(const struct tc_cause_finder *f, const struct span_block *block)
{
	return (uint64_t)(block - f->blocks - BLOCKS_IN_MEMORY) * BLOCK_SPANS *
	       sizeof(struct tc_span);
}

static void spill(struct tc_cause_finder *f, struct span_block *block)
{
	TC_AUTO(tc_error) *err = NULL;

	if (f->nr_blocks == BLOCKS_IN_MEMORY + 1)
		tc_error_free(tc_scratch_open(NULL, &f->scratch));
	if (f->scratch < 0)
		return;
	err = tc_pwrite_all(f->scratch, block->spans, BLOCK_SPANS * sizeof(*block->spans),
			    offset_of(f, block), "a temporary file");
	if (!err)
		free(TC_TAKE(block->spans));
}

static struct tc_error *remember(struct tc_cause_finder *f, const struct tc_span *span)
{
	struct span_block *block = f->nr_blocks ? &f->blocks[f->nr_blocks - 1] : NULL;

	if (!block || block->count == BLOCK_SPANS) {
		block = TC_PUSH(f->blocks, f->nr_blocks);
		TC_TRY_ALLOC(block);
		block->range = range_of(span);
		block->spans = malloc(BLOCK_SPANS * sizeof(*span));
		TC_TRY_ALLOC(block->spans);
	}
	block->range.from = TC_MIN(block->range.from, span->start);
	block->range.to = TC_MAX(block->range.to, span->end);
	block->spans[block->count++] = *span;
	if (block->count == BLOCK_SPANS)
		spill(f, block);
	return NULL;
}

static struct tc_error *add_targets(struct tc_cause_finder *f, const struct tc_span *spans,
				    size_t count)
{
	f->targets = calloc(count, sizeof(*f->targets));
	f->ranges = calloc(count, sizeof(*f->ranges));
	TC_TRY_ALLOC(f->targets && f->ranges);
	for (size_t i = 0; i < count; i++) {
		bool wait = TC_SPAN_BIT(spans[i].kind) & OF_A_CPU;

		f->targets[i] = spans[i];
		f->ranges[i] = range_of(&spans[i]);
		TC_TRY_ALLOC(tc_map_put(&f->owners, wait ? spans[i].cpu : spans[i].pid, f) &&
			     (!wait || tc_map_put(&f->owners, spans[i].start_cpu, f)));
	}
	qsort(f->ranges, count, sizeof(*f->ranges), compare_ranges);
	f->nr_ranges = 1;
	for (size_t i = 1; i < count; i++) {
		struct tc_time_range *last = &f->ranges[f->nr_ranges - 1];

		if (f->ranges[i].from <= last->to)
			last->to = TC_MAX(last->to, f->ranges[i].to);
		else
			f->ranges[f->nr_ranges++] = f->ranges[i];
	}
	return NULL;
}

struct tc_error *tc_cause_finder_new(struct tc_trace *trace, const struct tc_span_options *options,
				     const struct tc_span *spans, size_t count,
				     struct tc_cause_finder **out)
{
	struct tc_span_options reading = {
		.kinds = count && !options->bare_exits ? kinds_to_read(spans->kind) : 0,
		.keep_broken_runs = true,
		.between = { options->between[0], options->between[1] },
		.only_source = options->only_source,
		.only_clock_of = options->only_clock_of,
		.from_start = options->from_start,
		.dense_checkpoints = options->dense_checkpoints,
		.pool = options->pool,
	};
	TC_AUTO(tc_cause_finder) *f = calloc(1, sizeof(*f));
	const struct tc_span_batch *batch;

	TC_TRY_ALLOC(f);
	f->scratch = -1;
	if (reading.kinds) {
		TC_TRY(add_targets(f, spans, count));
		reading.ranges = f->ranges;
		reading.nr_ranges = f->nr_ranges;
		TC_TRY(tc_spans_new(trace, &reading, &f->engine));
		do {
			TC_TRY(tc_spans_next(f->engine, &batch));
			for (size_t i = 0; batch && i < batch->nr_spans; i++) {
				if (may_be_cause(f, &batch->spans[i]))
					TC_TRY(remember(f, &batch->spans[i]));
			}
		} while (batch);
	}
	*out = TC_TAKE(f);
	return NULL;
}

static struct tc_error *visit_blocks(const struct tc_cause_finder *f, struct search *s)
{
	TC_AUTO_FREE struct tc_span *spilled = malloc(BLOCK_SPANS * sizeof(*spilled));

	TC_TRY_ALLOC(spilled);
	for (const struct span_block *block = f->blocks; block < f->blocks + f->nr_blocks;
	     block++) {
		const struct tc_span *spans = block->spans ? block->spans : spilled;

		if (!touches(block->range, &s->target))
			continue;
		if (!block->spans)
			TC_TRY(tc_pread_all(f->scratch, spilled, block->count * sizeof(*spilled),
					    offset_of(f, block), "a temporary file"));
		for (size_t i = 0; i < block->count; i++) {
			if (touches(range_of(&spans[i]), &s->target))
				TC_TRY(visit(s, &spans[i]));
		}
	}
	return NULL;
}

/* Brings the `top` longest of each track to the front, in order. */
static void sort_top(struct tc_causes *causes, const struct tc_span *target, size_t top)
{
	bool wait = TC_SPAN_BIT(target->kind) & WAITS;
	struct tc_cause *items = causes->items;
	size_t counts[2] = { 0 }, last[2] = { 0 }, front = 0;

	for (size_t i = 0; i < causes->count; i++) {
		size_t track = wait && items[i].span.cpu != target->cpu, at;
		struct tc_cause cause;

		if (counts[track] == top && compare_causes(&items[i], &items[last[track]]) >= 0)
			continue;
		cause = items[i];
		at = counts[track] == top ? last[track] : front++;
		counts[track] += counts[track] < top;
		items[i] = items[at];
		for (; at && compare_causes(&cause, &items[at - 1]) < 0; at--)
			items[at] = items[at - 1];
		items[at] = cause;
		for (at = 0; at < front; at++)
			last[wait && items[at].span.cpu != target->cpu] = at;
	}
}

struct tc_error *tc_cause_finder_get(const struct tc_cause_finder *finder, size_t index, size_t top,
				     struct tc_causes *out)
{
	struct search s = { .causes = out };
	struct tc_error *err;

	*out = (struct tc_causes){ 0 };
	if (!finder->targets)
		return NULL;
	s.target = finder->targets[index];
	err = finder->nr_blocks ? visit_blocks(finder, &s) : NULL;
	if (!err && s.target.kind == TC_SPAN_TIMERLAT)
		err = charge(&s, &s.target, s.target.duration - s.target.self);
	tc_map_free(&s.places, NULL);
	if (top)
		sort_top(out, &s.target, top);
	else if (out->count)
		qsort(out->items, out->count, sizeof(*out->items), compare_causes);
	return err;
}

void tc_cause_finder_free(struct tc_cause_finder *finder)
{
	if (!finder)
		return;
	for (size_t i = 0; i < finder->nr_blocks; i++)
		free(finder->blocks[i].spans);
	tc_auto_close(&finder->scratch);
	tc_spans_free(finder->engine);
	tc_map_free(&finder->owners, NULL);
	free(finder->blocks);
	free(finder->ranges);
	free(finder->targets);
	free(finder);
}

void tc_causes_free(struct tc_causes *causes)
{
	free(causes->items);
	*causes = (struct tc_causes){ 0 };
}
