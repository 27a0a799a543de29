/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The heads of the critical paths of a latency's worst cases. */
#include "analyze/critical-path.h"
#include "analyze/latency.h"

#define MAX_CASES 20U
#define SEGMENTS_IN_HEAD 3U

bool tc_latency_delays_a_task(const struct tc_latency_kind *kind)
{
	return kind->traits & (TC_LATENCY_WAITS | TC_LATENCY_IN_TASK) || kind->span == TC_SPAN_CALL;
}

static struct tc_error *add_head(struct tc_table_cursor *cursor, struct tc_path_finder *finder,
				 size_t rank, const struct tc_delay *delay)
{
	__attribute__((cleanup(
		tc_records_free))) struct tc_records path = { .size = sizeof(struct tc_path_step) };
	__attribute__((cleanup(tc_records_free))) struct tc_records head = { .size = path.size };
	struct tc_path_step step;

	TC_TRY(tc_critical_path(finder, delay, &path));
	TC_TRY(tc_critical_path_outline(&path, SEGMENTS_IN_HEAD, &head));
	for (size_t i = 0; i < head.count; i++) {
		TC_TRY(tc_records_get(&head, i, &step));
		TC_TRY(tc_step_add_row(cursor, rank, &step, delay->end - delay->start));
	}
	return NULL;
}

static struct tc_error *fill(void *owner, struct tc_table_cursor *cursor)
{
	__attribute__((cleanup(tc_path_finder_free))) struct tc_path_finder finder = { 0 };
	const struct tc_latency *l = owner;
	struct tc_delay delays[MAX_CASES];
	size_t ranks[MAX_CASES], count = 0;

	if (!l->base.was_run || !tc_latency_delays_a_task(l->kind) || !tc_latency_has_switches(l))
		return NULL;
	for (size_t i = 0; i < TC_MIN(l->nr_worst, MAX_CASES); i++) {
		const struct tc_span *span = &l->worst[i];

		if (span->pid <= 0)
			continue;
		ranks[count] = i + 1;
		delays[count++] = (struct tc_delay){ span->start, span->end, span->pid };
	}
	if (count)
		TC_TRY(tc_path_finder_init(&finder, &l->base, delays, count));
	for (size_t i = 0; i < count; i++)
		TC_TRY(add_head(cursor, &finder, ranks[i], &delays[i]));
	return NULL;
}

const struct tc_table tc_latency_paths = { "paths", TC_COLUMNS(tc_step_columns), fill };
