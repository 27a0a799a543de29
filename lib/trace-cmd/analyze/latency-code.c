/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/latency-code.h"

#include "analyze/flame.h"
#include "analyze/samples.h"

/* The frames that are told of each half of a stack. */
#define KERNEL_FRAMES 2U
#define FRAMES 5U

/* The samples of one task in one function, during one case. */
struct spot {
	size_t rank, order;
	int32_t pid;
	uint16_t cpu;
	const char *comm;
	uint64_t samples;
	/* The stack that over half of them have, if one does: Boyer and Moore's vote. */
	const struct tc_path *path;
	size_t nr_kernel;
	uint64_t lead;
};

struct code_search {
	const struct tc_latency *latency;
	struct tc_sample_reader reader;
	/* By their starts. Those before `first` are over, and those from `next` have not begun. */
	const struct tc_span **cases;
	size_t first, next;
	uint64_t *samples; /* of each case */
	struct spot *spots;
	size_t nr_spots;
	struct tc_map places; /* of the spots, from 1, by a hash of what sets them apart */
};

static void free_search(struct code_search *s)
{
	tc_sample_reader_free(&s->reader);
	tc_map_free(&s->places, NULL);
	free(s->cases);
	free(s->samples);
	free(s->spots);
}

static bool concerns(const struct tc_latency *l, const struct tc_span *span,
		     const struct tc_row *row)
{
	if (l->kind->traits & TC_LATENCY_WAITS)
		return row->pid != span->pid &&
		       (row->cpu == span->cpu || row->cpu == span->start_cpu);
	return row->pid == span->pid;
}

static struct tc_error *charge(struct code_search *s, size_t rank, const struct tc_row *row,
			       const struct tc_path *path)
{
	uint64_t parts[] = { rank, (uint32_t)row->pid, row->cpu, (uintptr_t)path->name };
	uint64_t key = tc_hash_bytes(parts, sizeof(parts));
	uintptr_t place = (uintptr_t)tc_map_get(&s->places, key);
	struct spot *spot;

	if (!place) {
		TC_TRY_ALLOC(spot = TC_PUSH(s->spots, s->nr_spots));
		place = s->nr_spots;
		*spot = (struct spot){ rank, place, row->pid, .cpu = row->cpu };
		TC_TRY_ALLOC(tc_map_put(&s->places, key, (void *)place));
	}
	spot = &s->spots[place - 1];
	TC_TRY_ALLOC(spot->comm = tc_sample_task(&s->reader, row));
	spot->samples++;
	s->samples[rank]++;
	if (!spot->lead) {
		spot->path = path;
		spot->nr_kernel = s->reader.nr_kernel;
	}
	spot->lead = spot->path == path ? spot->lead + 1 : spot->lead - 1;
	return NULL;
}

static struct tc_error *visit(struct code_search *s, const struct tc_row *row)
{
	const struct tc_latency *l = s->latency;
	const struct tc_path *path = NULL;

	while (s->next < l->nr_worst && s->cases[s->next]->start <= row->ts)
		s->next++;
	for (size_t i = s->first; i < s->next; i++) {
		const struct tc_span *span = s->cases[i];

		if (span->end < row->ts) {
			s->cases[i] = s->cases[s->first++];
		} else if (concerns(l, span, row)) {
			if (!path) {
				TC_TRY(tc_sample_read(&s->reader, row));
				TC_TRY_ALLOC(path = tc_sample_path(&s->reader));
			}
			TC_TRY(charge(s, span - l->worst, row, path));
		}
	}
	return NULL;
}

static struct tc_error *visit_rows(void *search, const struct tc_row *rows, size_t count)
{
	struct code_search *s = search;

	for (size_t i = 0; i < count; i++) {
		if (rows[i].pid && tc_row_is_sample(&s->reader, &rows[i]))
			TC_TRY(visit(s, &rows[i]));
	}
	return NULL;
}

static int by_start(const void *a, const void *b)
{
	const struct tc_span *one = *(const struct tc_span *const *)a;
	const struct tc_span *other = *(const struct tc_span *const *)b;

	return (one->start > other->start) - (one->start < other->start);
}

static int by_rank(const void *a, const void *b)
{
	const struct spot *one = a, *other = b;

	if (one->rank != other->rank)
		return one->rank < other->rank ? -1 : 1;
	if (one->samples != other->samples)
		return one->samples > other->samples ? -1 : 1;
	return one->order < other->order ? -1 : 1;
}

static struct tc_error *find_spots(struct code_search *s)
{
	const struct tc_latency *l = s->latency;
	struct tc_selection range = { .from.set = true, .to.set = true };
	struct tc_stream_options options = { &range, .quiet = true, .pool = l->base.spans.pool };
	TC_AUTO(tc_stream) *stream = NULL;

	TC_TRY(tc_sample_reader_init(&s->reader, l->base.trace));
	s->cases = calloc(l->nr_worst, sizeof(*s->cases));
	s->samples = calloc(l->nr_worst, sizeof(*s->samples));
	TC_TRY_ALLOC(s->cases && s->samples);
	for (size_t i = 0; i < l->nr_worst; i++) {
		s->cases[i] = &l->worst[i];
		range.to.value = TC_MAX(range.to.value, l->worst[i].end);
	}
	qsort(s->cases, l->nr_worst, sizeof(*s->cases), by_start);
	range.from.value = s->cases[0]->start;
	tc_samples_only(&s->reader, &options);
	TC_TRY(tc_stream_new(l->base.trace, &options, &stream));
	TC_TRY(tc_stream_drain(stream, visit_rows, s));
	if (s->nr_spots)
		qsort(s->spots, s->nr_spots, sizeof(*s->spots), by_rank);
	return NULL;
}

/* "leaf < caller < ...". A deep kernel stack gives way to the program that called it. */
static void put_brief(struct tc_buf *out, const struct spot *spot)
{
	const struct tc_path *path = spot->path, *user = path;
	size_t told = 0;

	for (size_t i = 0; user && i < spot->nr_kernel; i++)
		user = user->parent;
	for (; path && told < FRAMES; path = path->parent, told++) {
		if (told == KERNEL_FRAMES && user && spot->nr_kernel > KERNEL_FRAMES) {
			tc_buf_puts(out, " < ...");
			path = user;
		}
		tc_buf_printf(out, "%s%s", told ? " < " : "", path->name);
	}
	tc_buf_puts(out, path ? " < ..." : "");
}

static const struct tc_column columns[] = {
	TC_UINT("rank", NONE), TC_TEXT("comm"),	    TC_INT("pid"),
	TC_UINT("cpu", NONE),  TC_TEXT("function"), TC_UINT("samples", COUNT),
	TC_PERCENT("percent"), TC_TEXT("stack"),    TC_DETAIL("brief", TEXT),
};

static struct tc_error *fill(void *owner, struct tc_table_cursor *cursor)
{
	__attribute__((cleanup(free_search))) struct code_search s = { .latency = owner };
	TC_AUTO_BUF stack = { 0 };
	TC_AUTO_BUF brief = { 0 };

	if (!s.latency->nr_worst)
		return NULL;
	TC_TRY(find_spots(&s));
	for (size_t i = 0; i < s.nr_spots; i++) {
		const struct spot *spot = &s.spots[i];

		stack.len = brief.len = 0;
		tc_put_folded(&stack, spot->comm, spot->path);
		put_brief(&brief, spot);
		TC_TRY_ALLOC(!stack.failed && !brief.failed);
		TC_TRY(TC_TABLE_ADD(cursor, tc_datum_uint(spot->rank + 1),
				    tc_datum_bytes(TC_DATUM_TEXT, spot->comm, strlen(spot->comm)),
				    tc_datum_int(spot->pid), tc_datum_uint(spot->cpu),
				    tc_datum_bytes(TC_DATUM_TEXT, spot->path->name,
						   strlen(spot->path->name)),
				    tc_datum_uint(spot->samples),
				    tc_datum_percent(spot->samples, s.samples[spot->rank]),
				    tc_datum_bytes(TC_DATUM_TEXT, stack.data, stack.len),
				    tc_datum_bytes(TC_DATUM_TEXT, brief.data, brief.len)));
	}
	return NULL;
}

const struct tc_table tc_latency_code = { "code", TC_COLUMNS(columns), fill };

struct tc_error *tc_latency_add_code(struct tc_latency *latency, struct tc_result *out)
{
	bool runs = latency->kind->traits & (TC_LATENCY_WAITS | TC_LATENCY_IN_TASK) ||
		    latency->kind->span == TC_SPAN_CALL;
	TC_AUTO_SAMPLE_READER reader = { 0 };

	TC_TRY(tc_sample_reader_init(&reader, latency->base.trace));
	if (!runs || !reader.nr_events || !latency->base.was_run)
		return NULL;
	return tc_result_add(out, &tc_latency_code, latency, 0);
}
