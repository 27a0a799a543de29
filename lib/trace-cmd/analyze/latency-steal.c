/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/latency-steal.h"

#include "analyze/guest.h"
#include "analyze/latency.h"

/* A time off the host's CPU, cut to a worst case. */
struct absence {
	uint64_t start, end;
	uint32_t rank;
	uint16_t cpu; /* of the host, where it ran next */
	bool preempted;
};

/* What one task of the host ran during the absences of one case. */
struct theft {
	struct absence first;
	uint64_t task, time;
	const char *comm;
	int32_t pid;
};

struct search {
	const struct tc_latency *latency;
	struct tc_time_range *ranges; /* by rank, as are the next */
	int32_t *vcpus; /* -1 if unknown */
	struct absence *absences;
	size_t nr_absences;
	uint64_t longest;
	struct theft *thefts;
	size_t nr_thefts;
	struct tc_map places; /* in `thefts`, plus one */
	struct tc_spans *engine;
};

static void free_search(struct search *s)
{
	free(s->ranges);
	free(s->vcpus);
	free(s->absences);
	free(s->thefts);
	tc_map_free(&s->places, NULL);
	tc_spans_free(s->engine);
}

static struct tc_error *note_absence(struct search *s, const struct tc_span *span)
{
	for (uint32_t i = 0; i < s->latency->nr_worst; i++) {
		struct absence cut = { TC_MAX(span->start, s->ranges[i].from),
				       TC_MIN(span->end, s->ranges[i].to), i, span->cpu,
				       span->kind == TC_SPAN_PREEMPT };
		struct absence *added;

		if (span->pid != s->vcpus[i] || cut.start >= cut.end)
			continue;
		TC_TRY_ALLOC(added = TC_PUSH(s->absences, s->nr_absences));
		*added = cut;
		s->longest = TC_MAX(s->longest, cut.end - cut.start);
	}
	return NULL;
}

static struct tc_error *charge(struct search *s, const struct tc_span *run, struct absence cut)
{
	uint64_t identity[] = { run->task, cut.rank, cut.cpu, cut.preempted };
	uint64_t key = tc_hash_bytes(identity, sizeof(identity));
	uintptr_t place = (uintptr_t)tc_map_get(&s->places, key);

	if (!place) {
		struct theft *added = TC_PUSH(s->thefts, s->nr_thefts);

		place = s->nr_thefts;
		TC_TRY_ALLOC(added && tc_map_put(&s->places, key, (void *)place));
		*added = (struct theft){ cut, run->task, 0, run->comm, run->pid };
	}
	/* It may have called exec since its first turn. */
	s->thefts[place - 1].comm = run->comm;
	s->thefts[place - 1].time += cut.end - cut.start;
	return NULL;
}

static struct tc_error *note_run(struct search *s, const struct tc_span *run)
{
	size_t low = 0, high = s->nr_absences;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (s->absences[middle].start + s->longest <= run->start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < s->nr_absences && s->absences[low].start < run->end; low++) {
		struct absence cut = s->absences[low];

		cut.start = TC_MAX(cut.start, run->start);
		cut.end = TC_MIN(cut.end, run->end);
		if (cut.cpu == run->cpu && cut.start < cut.end)
			TC_TRY(charge(s, run, cut));
	}
	return NULL;
}

static struct tc_error *read_host(struct search *s, uint32_t kinds,
				  struct tc_error *(*note)(struct search *, const struct tc_span *))
{
	struct tc_trace *host = s->latency->base.host;
	const struct tc_span_options options = { .kinds = kinds,
						 .keep_broken_runs = true,
						 .only_clock_of = tc_spans_default_clock(host),
						 .ranges = s->ranges,
						 .nr_ranges = s->latency->nr_worst,
						 .pool = s->latency->base.spans.pool };
	const struct tc_span_batch *batch;

	tc_spans_free(TC_TAKE(s->engine));
	TC_TRY(tc_spans_new(host, &options, &s->engine));
	do {
		TC_TRY(tc_spans_next(s->engine, &batch));
		for (size_t i = 0; batch && i < batch->nr_spans; i++)
			TC_TRY(note(s, &batch->spans[i]));
	} while (batch);
	return NULL;
}

static int by_start(const void *a, const void *b)
{
	const struct absence *one = a, *other = b;

	return (one->start > other->start) - (one->start < other->start);
}

static int by_rank(const void *a, const void *b)
{
	const struct theft *one = a, *other = b;

	if (one->first.rank != other->first.rank)
		return one->first.rank < other->first.rank ? -1 : 1;
	if (one->time != other->time)
		return one->time > other->time ? -1 : 1;
	return by_start(&one->first, &other->first);
}

static struct tc_error *find_thefts(struct search *s)
{
	const struct tc_latency *l = s->latency;

	s->ranges = calloc(l->nr_worst, sizeof(*s->ranges));
	s->vcpus = calloc(l->nr_worst, sizeof(*s->vcpus));
	TC_TRY_ALLOC(s->ranges && s->vcpus);
	for (size_t i = 0; i < l->nr_worst; i++) {
		s->ranges[i] = (struct tc_time_range){ l->worst[i].start, l->worst[i].end };
		if (!tc_guest_vcpu_task(l->base.host, l->base.trace, l->worst[i].cpu, &s->vcpus[i]))
			s->vcpus[i] = -1;
	}
	TC_TRY(read_host(s, TC_SPAN_BIT(TC_SPAN_PREEMPT) | TC_SPAN_BIT(TC_SPAN_SLEEP),
			 note_absence));
	if (!s->nr_absences)
		return NULL;
	qsort(s->absences, s->nr_absences, sizeof(*s->absences), by_start);
	TC_TRY(read_host(s, TC_SPAN_BIT(TC_SPAN_RUN), note_run));
	if (s->nr_thefts)
		qsort(s->thefts, s->nr_thefts, sizeof(*s->thefts), by_rank);
	return NULL;
}

static const struct tc_column columns[] = {
	TC_UINT("rank", NONE),	   TC_UINT("vcpu", NONE),     TC_TEXT("state"),
	TC_UINT("host_cpu", NONE), TC_TEXT("comm"),	      TC_INT("pid"),
	TC_UINT("start", TIME),	   TC_UINT("time", DURATION), TC_PERCENT("percent"),
};

static struct tc_error *fill(void *owner, struct tc_table_cursor *cursor)
{
	__attribute__((cleanup(free_search))) struct search s = { .latency = owner };

	if (s.latency->nr_worst)
		TC_TRY(find_thefts(&s));
	for (size_t i = 0; i < s.nr_thefts; i++) {
		const struct theft *theft = &s.thefts[i];
		const struct tc_span *worst = &s.latency->worst[theft->first.rank];

		TC_TRY(TC_TABLE_ADD(cursor, tc_datum_uint(theft->first.rank + 1),
				    tc_datum_uint(worst->cpu),
				    tc_datum_name(theft->first.preempted ? "preempted" : "asleep"),
				    tc_datum_uint(theft->first.cpu),
				    tc_datum_bytes(TC_DATUM_TEXT, theft->comm, strlen(theft->comm)),
				    tc_datum_int(theft->pid), tc_datum_uint(theft->first.start),
				    tc_datum_uint(theft->time),
				    tc_datum_percent(theft->time, worst->end - worst->start)));
	}
	return NULL;
}

const struct tc_table tc_latency_steal = { "steal", TC_COLUMNS(columns), fill };
