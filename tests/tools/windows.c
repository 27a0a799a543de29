/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * windows FILE SEED: holds the spans, counts and causes of random time ranges, read through dense
 * checkpoints, against a pass over the whole trace. Prints how many it compared, or what differs.
 * windows FILE embed: gives the file a section of dense checkpoints.
 */
#include <fcntl.h>
#include <inttypes.h>

#include "analyze/causes.h"
#include "dat/index.h"
#include "spans/checkpoints.h"
#include "support/random.h"

#define ROUNDS 6

enum mode { INSIDE, CLIPPED, TOUCHING, NR_MODES };

struct pass {
	struct tc_spans *engine;
	struct tc_span *spans;
	size_t count;
};

static uint64_t nr_spans, nr_causes;

static void must(struct tc_error *err)
{
	if (!err)
		return;
	fprintf(stderr, "%s\n", err->text);
	_exit(1);
}

static uint64_t hash_text(const char *text)
{
	return text ? tc_hash_bytes(text, strlen(text)) + 1 : 0;
}

static uint64_t hash_span(const struct tc_span *s, bool paths)
{
	uint64_t hash = TC_HASH(s->start, s->end, s->duration, s->self, s->task, hash_text(s->comm),
				hash_text(s->name), s->pid, s->cpu, s->start_cpu, s->source,
				s->depth, s->kind, s->flags);
	const struct tc_waker *waker = tc_span_waker(s) ?: &(struct tc_waker){ 0 };

	for (const struct tc_path *path = s->path; paths && path; path = path->parent)
		hash = TC_HASH(hash, hash_text(path->name));
	hash = TC_HASH(hash, hash_text(tc_span_type(s)), hash_text(waker->comm),
		       hash_text(waker->interrupt), waker->pid, waker->cpu, waker->context);
	if (s->kind == TC_SPAN_PAIR)
		return TC_HASH(hash, hash_text(s->pair.key[0].text));
	if (s->kind == TC_SPAN_LOCK)
		return TC_HASH(hash, s->lock.address);
	if (s->kind > TC_SPAN_SLEEP)
		return TC_HASH(hash, s->number, s->result, s->address, s->bytes);
	return TC_HASH(hash, hash_text(s->sched.state), s->sched.prio);
}

static struct pass read_all(struct tc_trace *trace, const struct tc_span_options *options)
{
	const struct tc_span_batch *batch;
	struct pass pass = { 0 };

	must(tc_spans_new(trace, options, &pass.engine));
	do {
		must(tc_spans_next(pass.engine, &batch));
		for (size_t i = 0; batch && i < batch->nr_spans; i++) {
			if (!TC_PUSH(pass.spans, pass.count))
				abort();
			pass.spans[pass.count - 1] = batch->spans[i];
		}
	} while (batch);
	return pass;
}

static void pass_free(struct pass *pass)
{
	tc_spans_free(pass->engine);
	free(pass->spans);
}

#define AUTO_PASS __attribute__((cleanup(pass_free))) struct pass

static bool cut(struct tc_span *span, enum mode mode, struct tc_time_range range)
{
	if (span->start >= range.from && span->end <= range.to)
		return true;
	if (mode == TOUCHING)
		return span->start <= range.to && span->end >= range.from;
	if (mode == INSIDE || span->start >= range.to || span->end <= range.from)
		return false;
	span->start = TC_MAX(span->start, range.from);
	span->end = TC_MIN(span->end, range.to);
	span->duration = TC_MIN(span->duration, span->end - span->start);
	span->self = TC_MIN(span->self, span->duration);
	return true;
}

/* In any order. With a range, of what is left of the spans once they are cut to it. */
static uint64_t hash_pass(const struct pass *pass, bool paths, enum mode mode,
			  const struct tc_time_range *range, bool with_calls)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < pass->count; i++) {
		struct tc_span span = pass->spans[i];

		if ((with_calls || span.kind != TC_SPAN_CALL) &&
		    (!range || cut(&span, mode, *range)))
			hash += hash_span(&span, paths);
	}
	return hash;
}

static uint64_t hash_counts(const struct pass *pass)
{
	const struct tc_span_counts *counts = tc_spans_counts(pass->engine);

	return TC_HASH(tc_hash_bytes(counts, offsetof(struct tc_span_counts, limit)),
		       hash_text(counts->limit));
}

static void expect(bool holds, const char *what, uint32_t kinds, int mode,
		   struct tc_time_range range)
{
	if (!holds)
		must(tc_error_new(TC_EFAILED,
				  "%s differ: kinds %#x, mode %d, %" PRIu64 " to %" PRIu64, what,
				  kinds, mode, range.from, range.to));
}

static void check_window(struct tc_trace *trace, struct tc_span_options options,
			 const struct pass *whole, enum mode mode, struct tc_time_range range)
{
	struct tc_selection selection = { .from = { .set = true, .value = range.from },
					  .to = { .set = true, .value = range.to } };
	AUTO_PASS quick = { 0 };
	AUTO_PASS slow = { 0 };
	bool paths = options.paths;

	options.selection = mode == TOUCHING ? NULL : &selection;
	options.clip = mode == CLIPPED;
	options.ranges = &range;
	options.nr_ranges = mode == TOUCHING;
	quick = read_all(trace, &options);
	options.from_start = true;
	slow = read_all(trace, &options);
	expect(hash_pass(&quick, paths, mode, NULL, true) ==
		       hash_pass(&slow, paths, mode, NULL, true),
	       "spans", options.kinds, mode, range);
	expect(hash_counts(&quick) == hash_counts(&slow), "counts", options.kinds, mode, range);
	/* Whether a call is inside also goes by its events, which its span does not show. */
	expect(hash_pass(&quick, paths, mode, NULL, mode != INSIDE) ==
		       hash_pass(whole, paths, mode, &range, mode != INSIDE),
	       "cut spans", options.kinds, mode, range);
	nr_spans += quick.count;
}

static uint64_t hash_causes(const struct tc_cause_finder *finder, size_t index, size_t top,
			    size_t count)
{
	__attribute__((cleanup(tc_causes_free))) struct tc_causes causes = { 0 };
	uint64_t hash = 0;

	must(tc_cause_finder_get(finder, index, top, &causes));
	for (size_t i = 0; i < causes.count && i < count; i++, nr_causes++)
		hash = TC_HASH(hash, hash_span(&causes.items[i].span, false), causes.items[i].time,
			       causes.items[i].count);
	return hash;
}

static void check_causes(struct tc_trace *trace, struct tc_span_options options,
			 const struct pass *whole, struct random *random)
{
	TC_AUTO(tc_cause_finder) *quick = NULL;
	struct tc_span spans[2] = { whole->spans[random_below(random, whole->count)] };
	size_t other = random_below(random, whole->count);

	while (whole->spans[other].kind != spans->kind)
		other = (other + 1) % whole->count;
	spans[1] = whole->spans[other];
	must(tc_cause_finder_new(trace, &options, spans, 2, &quick));
	options.from_start = true;
	for (size_t i = 0; i < 2; i++) {
		TC_AUTO(tc_cause_finder) *slow = NULL;

		must(tc_cause_finder_new(trace, &options, &spans[i], 1, &slow));
		expect(hash_causes(quick, i, 0, SIZE_MAX) == hash_causes(slow, 0, 0, SIZE_MAX) &&
			       hash_causes(quick, i, 2, 2) == hash_causes(slow, 0, 0, 2),
		       "causes", TC_SPAN_BIT(spans->kind), TOUCHING,
		       (struct tc_time_range){ spans[i].start, spans[i].end });
	}
}

static void check_round(struct tc_trace *trace, struct random *random, int round)
{
	uint32_t every = TC_SPAN_BIT(TC_NR_SPAN_KINDS) - 1;
	struct tc_span_options options = {
		.kinds = round == 1 ? every :
			 round % 2  ? random_below(random, every) + 1 :
				      TC_SPAN_BIT(random_below(random, TC_NR_SPAN_KINDS)),
		.paths = random_below(random, 2),
		.keep_broken_runs = random_below(random, 2),
		.only_clock_of = tc_spans_default_clock(trace),
		.revisit = round == 0,
		.dense_checkpoints = true,
	};
	AUTO_PASS whole = { 0 };

	if (round == 3 && tc_schema_find(trace->sources->schema, NULL, "sched_waking")) {
		must(tc_span_ends_parse(trace->sources->schema, "sched_waking.comm",
					"sched_waking.comm", options.between));
		options.kinds |= TC_SPAN_BIT(TC_SPAN_PAIR);
	}
	whole = read_all(trace, &options);
	for (int mode = 0; mode < NR_MODES && whole.count; mode++) {
		size_t first = random_below(random, whole.count);
		size_t last = first + random_below(random, (whole.count - first) / 4 + 1);
		uint64_t one = whole.spans[first].start + random_below(random, 2);
		uint64_t other = whole.spans[last].end + random_below(random, 2);

		/* The range's end cuts a broken run short, as the trace's end does. */
		if (mode == INSIDE && options.keep_broken_runs)
			continue;
		check_window(trace, options, &whole, mode,
			     (struct tc_time_range){ TC_MIN(one, other), TC_MAX(one, other) });
	}
	if (whole.count)
		check_causes(trace, options, &whole, random);
}

int main(int argc, char **argv)
{
	TC_AUTO(tc_trace) *trace = NULL;
	struct random random;

	if (argc != 3)
		return 2;
	if (tc_streq(argv[2], "embed")) {
		TC_AUTO_CLOSE int fd = open(argv[1], O_RDWR);

		must(tc_checkpoints_append_dense(fd, NULL));
		return 0;
	}
	random = (struct random){ strtoull(argv[2], NULL, 10) };
	must(tc_trace_open_path(argv[1], NULL, &trace));
	for (int round = 0; round < ROUNDS; round++)
		check_round(trace, &random, round);
	printf("%" PRIu64 " %" PRIu64 "\n", nr_spans, nr_causes);
	return 0;
}
