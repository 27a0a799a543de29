/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/hottest.h"

struct tc_hot_function {
	const char *name;
	bool kernel;
	uint64_t self, total, samples;
	uint64_t last; /* the number of the last sample in `total`, which recursion must not repeat
			*/
};

static struct tc_error *find_function(struct tc_hottest *h, const char *name, bool kernel,
				      struct tc_hot_function **out)
{
	uint64_t key = (uint64_t)(uintptr_t)name << 1 | kernel;
	struct tc_hot_function **slot;

	*out = tc_map_get(&h->by_name, key);
	if (*out)
		return NULL;
	TC_TRY_ALLOC(slot = TC_PUSH(h->functions, h->nr_functions));
	*out = *slot = malloc(sizeof(**slot));
	TC_TRY_ALLOC(*out && tc_map_put(&h->by_name, key, *out));
	**out = (struct tc_hot_function){ .name = name, .kernel = kernel };
	return NULL;
}

static struct tc_error *count_sample(struct tc_hottest *h, const struct tc_row *row)
{
	const struct tc_sample_reader *sample = &h->reader;

	TC_TRY(tc_sample_read(&h->reader, row));
	h->samples++;
	h->time += sample->period;
	for (size_t i = 0; i < sample->nr_frames; i++) {
		struct tc_hot_function *function;

		TC_TRY(find_function(h, sample->frames[i], i < sample->nr_kernel, &function));
		if (!i) {
			function->self += sample->period;
			function->samples++;
		}
		if (function->last != h->samples)
			function->total += sample->period;
		function->last = h->samples;
	}
	return NULL;
}

struct tc_error *tc_hottest_feed(struct tc_hottest *hottest, const struct tc_trace *trace,
				 const struct tc_row *rows, size_t nr_rows)
{
	if (!hottest->reader.trace)
		TC_TRY(tc_sample_reader_init(&hottest->reader, trace));
	for (size_t i = 0; hottest->reader.nr_events && i < nr_rows; i++) {
		if (rows[i].pid && tc_row_is_sample(&hottest->reader, &rows[i]))
			TC_TRY(count_sample(hottest, &rows[i]));
	}
	return NULL;
}

static const struct tc_column columns[] = {
	TC_TEXT("function"),	    TC_TEXT("mode"),
	TC_UINT("self", DURATION),  TC_PERCENT("self_percent"),
	TC_UINT("total", DURATION), TC_PERCENT("total_percent"),
	TC_UINT("samples", COUNT),  TC_DETAIL("functions", UINT),
};

static struct tc_error *fill(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_hottest *h = owner;
	const struct tc_hot_function *f;
	size_t i;

	if (!tc_table_part(cursor, TC_MIN(h->top, h->nr_functions), &i))
		return NULL;
	f = h->functions[i];
	return TC_TABLE_ADD(cursor, tc_datum_name(f->name),
			    tc_datum_name(f->kernel ? "kernel" : "user"), tc_datum_uint(f->self),
			    tc_datum_percent(f->self, h->time), tc_datum_uint(f->total),
			    tc_datum_percent(f->total, h->time), tc_datum_uint(f->samples),
			    tc_datum_uint(h->nr_functions));
}

const struct tc_table tc_hottest_table = { "functions", TC_COLUMNS(columns), fill };

static int hotter_first(const void *a, const void *b)
{
	const struct tc_hot_function *one = *(struct tc_hot_function *const *)a;
	const struct tc_hot_function *other = *(struct tc_hot_function *const *)b;

	if (one->self != other->self)
		return one->self > other->self ? -1 : 1;
	if (one->total != other->total)
		return one->total > other->total ? -1 : 1;
	return one->name == other->name ? one->kernel - other->kernel :
					  strcmp(one->name, other->name);
}

struct tc_error *tc_hottest_add_table(struct tc_hottest *hottest, size_t top, struct tc_result *out)
{
	if (!hottest->reader.nr_events)
		return NULL;
	hottest->top = top ? top : SIZE_MAX;
	if (hottest->nr_functions)
		qsort(hottest->functions, hottest->nr_functions, sizeof(*hottest->functions),
		      hotter_first);
	return tc_result_add(out, &tc_hottest_table, hottest, 0);
}

void tc_hottest_free(struct tc_hottest *hottest)
{
	for (size_t i = 0; i < hottest->nr_functions; i++)
		free(hottest->functions[i]);
	free(hottest->functions);
	tc_map_free(&hottest->by_name, NULL);
	tc_sample_reader_free(&hottest->reader);
}
