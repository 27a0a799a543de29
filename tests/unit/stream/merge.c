/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Random traces come out of the stream as a plain sort and a plain selection would give them. */
#include <inttypes.h>

#include "stream/stream.h"
#include "support/check.h"
#include "support/generator.h"
#include "support/random.h"

#define NR_EVENTS 3000

/* An event as it was made. Its payload holds `number`. */
struct made {
	uint64_t ts;
	int64_t lost;
	uint32_t number, source, cpu;
	int32_t pid;
};

static int in_merge_order(const void *a, const void *b)
{
	const struct made *x = a, *y = b;

	if (x->ts != y->ts)
		return x->ts < y->ts ? -1 : 1;
	if (x->source != y->source || x->cpu != y->cpu)
		return (int)(x->source * 1000 + x->cpu) - (int)(y->source * 1000 + y->cpu);
	return (int)x->number - (int)y->number;
}

/* Times tie often, and long payloads make several chunks. */
static struct generator *make_trace(struct random *r, struct made *events)
{
	struct tc_layout layout = { random_below(r, 2), false, 4 << random_below(r, 2), 4096 };
	struct generator *g = generator_new(&layout);
	uint32_t nr_cpus = 1 + random_below(r, random_below(r, 2) ? 3 : 40);
	uint64_t ts = 1000;

	generator_run(g, "event t/e \"u32 number; u8 rest[]\"\ninstance second");
	for (uint32_t i = 0; i < NR_EVENTS; i++) {
		struct made *e = &events[i];
		uint8_t bytes[2000] = { 0 };
		struct tc_blob payload;

		ts += random_below(r, 4) ? 0 : UINT64_C(1) << random_below(r, 30);
		*e = (struct made){ .ts = ts, .number = i, .source = !random_below(r, 5) };
		e->cpu = random_below(r, nr_cpus);
		e->pid = 1 + (int32_t)random_below(r, 3);
		generator_run(g, "instance \"%s\"", e->source ? "second" : "");
		if (!random_below(r, 100)) {
			e->lost = 1 + (int64_t)random_below(r, 9);
			generator_run(g, "lost %u %" PRId64, e->cpu, e->lost);
		}
		payload = generator_payload(g, e->pid, "e number=%u", i);
		memcpy(bytes, payload.data, payload.size);
		generator_add_record(g, e->cpu, ts, bytes, payload.size + random_below(r, 1900));
	}
	qsort(events, NR_EVENTS, sizeof(*events), in_merge_order);
	return g;
}

struct comparison {
	const struct tc_selection *selection;
	const struct made *next, *end;
	int64_t lost[2][40]; /* not yet delivered */
};

static const struct made *next_selected(struct comparison *c)
{
	const struct tc_selection *s = c->selection;

	while (c->next < c->end) {
		const struct made *e = c->next++;

		if ((s->from.set && e->ts < s->from.value) || (s->to.set && e->ts > s->to.value) ||
		    (s->nr_cpus && e->cpu != s->cpus[0]))
			continue;
		c->lost[e->source][e->cpu] += e->lost;
		if (!s->nr_pids || e->pid == s->pids[0])
			return e;
	}
	return NULL;
}

static struct tc_error *compare(void *context, const struct tc_row *rows, size_t count)
{
	struct comparison *c = context;

	for (const struct tc_row *row = rows; row < rows + count; row++) {
		const struct made *e = next_selected(c);
		uint64_t number =
			tc_field_number(tc_event_field(row->event, "number"), row->data, row->size);

		if (!e || number != e->number || row->ts != e->ts || row->cpu != e->cpu ||
		    row->pid != e->pid || row->source != e->source || row->flags ||
		    row->lost != c->lost[e->source][e->cpu])
			return tc_error_new(TC_EFAILED, "event %" PRIu64 " is wrong", number);
		c->lost[e->source][e->cpu] = 0;
	}
	return NULL;
}

/* Each batch comes from a new stream, which starts where the last one stopped. */
static void check_relay(struct tc_trace *trace, struct tc_stream_options options,
			struct comparison c)
{
	TC_AUTO_BUF position = { 0 };

	for (;;) {
		TC_AUTO(tc_stream) *stream = NULL;
		TC_AUTO(tc_batch) *batch = NULL;

		options.position = (struct tc_blob){ position.data, position.len };
		assert_ok(tc_stream_new(trace, &options, &stream));
		assert_ok(tc_stream_next(stream, &batch));
		if (!batch)
			break;
		assert_ok(compare(&c, batch->rows, batch->nr_rows));
		position.len = 0;
		assert_ok(tc_stream_tell(stream, &position));
	}
	cr_assert_null(next_selected(&c));
}

static void check_selection(struct tc_trace *trace, struct tc_pool *pool, const struct made *events,
			    const struct tc_selection *selection)
{
	struct comparison c = { selection, events, .end = events + NR_EVENTS };
	struct tc_stream_options options = { .selection = selection, .pool = pool };
	TC_AUTO(tc_stream) *stream = NULL;

	if (selection->from.set == selection->to.set)
		check_relay(trace, options, c);
	assert_ok(tc_stream_new(trace, &options, &stream));
	assert_ok(tc_stream_drain(stream, compare, &c));
	cr_assert_null(next_selected(&c));
	cr_assert_eq(tc_stream_progress(stream), 1);
}

struct live_cpu {
	struct tc_buf pages;
	size_t fed;
};

/* Feeds the pages that start by `now`, and returns the time of their newest record. */
static uint64_t feed_until(struct tc_stream *stream, const struct tc_source *source, uint32_t cpu,
			   struct live_cpu *lane, uint64_t now)
{
	uint64_t newest = 0;

	for (; lane->fed < lane->pages.len; lane->fed += source->layout.page_size) {
		struct tc_record record;
		struct tc_page page;

		tc_page_open(&page, &source->layout, lane->pages.data + lane->fed);
		if (page.ts > now)
			break;
		while (tc_page_next(&page, &record))
			newest = record.ts;
		assert_ok(tc_stream_feed(stream, source->index, cpu, page.data,
					 source->layout.page_size));
	}
	return newest;
}

/* Each round reads no further than a kernel must have got: to the newest of the round before. */
static void check_live(struct generator *g, const struct made *events,
		       const struct tc_selection *selection)
{
	struct comparison c = { selection, events, .end = events + NR_EVENTS };
	struct tc_stream_options options = { .selection = selection, .live = true };
	struct tc_trace_input input = { 0 };
	TC_AUTO(tc_trace) *trace = NULL;
	TC_AUTO(tc_stream) *stream = NULL;
	struct live_cpu lanes[2][40] = { 0 };
	uint64_t newest = 0;

	assert_ok(tc_file_from_meta(generator_meta(g), "live", NULL, &input.file));
	assert_ok(tc_trace_open(&input, 1, NULL, &trace));
	assert_ok(tc_stream_new(trace, &options, &stream));
	for (size_t next = 0; next <= NR_EVENTS; next += NR_EVENTS / 100) {
		uint64_t now = next < NR_EVENTS ? TC_MAX(events[next].ts, newest) : UINT64_MAX;

		for (uint32_t i = 0; i < 2; i++) {
			for (uint32_t cpu = 0; cpu < trace->sources[i].buffer->nr_cpus; cpu++) {
				uint64_t ts;

				if (!next)
					generator_pages(g, i, cpu, &lanes[i][cpu].pages);
				ts = feed_until(stream, &trace->sources[i], cpu, &lanes[i][cpu],
						now);
				newest = TC_MAX(newest, ts);
				if (next == NR_EVENTS)
					tc_buf_free(&lanes[i][cpu].pages);
			}
		}
		/* Or else the rows would only come at the end. */
		cr_assert(next < NR_EVENTS || selection->nr_cpus ||
			  c.next > events + NR_EVENTS / 2);
		tc_stream_end_round(stream, next == NR_EVENTS);
		assert_ok(tc_stream_drain(stream, compare, &c));
	}
	cr_assert_null(next_selected(&c));
}

Test(merge, of_live_pages_is_the_same)
{
	static struct made events[NR_EVENTS];

	for (uint64_t seed = 0; seed < 6; seed++) {
		struct random r = { seed };
		TC_AUTO(generator) *g = make_trace(&r, events);

		check_live(g, events, &(struct tc_selection){ 0 });
		check_live(g, events, &(struct tc_selection){ .pids = &events->pid, .nr_pids = 1 });
		check_live(g, events,
			   &(struct tc_selection){ .from = { .set = true, .value = events[500].ts },
						   .to = { .set = true, .value = events[2500].ts },
						   .cpus = &events->cpu,
						   .nr_cpus = 1 });
	}
}

Test(merge, is_a_sort_by_time_source_and_cpu)
{
	static struct made events[NR_EVENTS];
	TC_AUTO(tc_pool) *pool = NULL;

	assert_ok(tc_pool_new(3, &pool));
	for (uint64_t seed = 0; seed < 12; seed++) {
		struct random r = { seed };
		TC_AUTO(generator) *g = make_trace(&r, events);
		struct tc_file_format format = { 7, seed % 3 };
		TC_AUTO(tc_trace) *trace = NULL;
		uint64_t first, last;

		assert_ok(tc_trace_open_path(generator_file(g, format), NULL, &trace));
		assert_ok(tc_trace_time_range(trace, &first, &last));
		cr_assert(first == events[0].ts && last == events[NR_EVENTS - 1].ts);
		for (unsigned int turn = 0; turn < 16; turn++) {
			size_t from = random_below(&r, NR_EVENTS),
			       to = from + random_below(&r, NR_EVENTS - from);
			struct tc_selection selection = {
				.from = { .set = turn & 1, .value = events[from].ts },
				.to = { .set = turn & 2, .value = events[to].ts },
				.cpus = &events[from].cpu,
				.nr_cpus = !!(turn & 4),
				.pids = &events[to].pid,
				.nr_pids = !!(turn & 8),
			};

			check_selection(trace, seed & 1 ? pool : NULL, events, &selection);
		}
		assert_ok(tc_trace_damage(trace));
	}
}
