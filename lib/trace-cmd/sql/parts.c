/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sql/parts.h"

#include "spans/ahead.h"

/* Neither depends on the number of threads, so that no sum's rounding does. */
#define PARTS_AT_ONCE 8U
#define PART_BUDGET (1U << 20)

struct part {
	struct tc_job job;
	const struct tc_sql_grouping *grouping;
	struct tc_sql_request request;
	struct tc_sql_rows rows;
	struct tc_sql_groups *groups;
	struct tc_error *err;
	bool has_rows;
	sem_t done;
};

struct work {
	struct tc_background background;
	struct tc_pool *pool;
	struct part parts[PARTS_AT_ONCE];
	uint32_t *cpus; /* those with events */
	size_t nr_cpus;
};

static struct tc_error *read_part(struct part *part)
{
	const struct tc_sql_grouping *grouping = part->grouping;

	TC_TRY(tc_sql_groups_new(grouping, PART_BUDGET, &part->groups));
	TC_TRY(tc_sql_rows_open_request(&part->rows, grouping->table, &part->request,
					grouping->conditions, grouping->nr_conditions));
	part->has_rows = part->rows.scan->has_given_rows;
	TC_TRY(tc_sql_groups_add_rows(part->groups, &part->rows));
	tc_sql_rows_close(&part->rows);
	return tc_sql_groups_finish(part->groups);
}

static void run_part(struct tc_job *job)
{
	struct part *part = TC_CONTAINER_OF(job, struct part, job);

	part->err = read_part(part);
	sem_post(&part->done);
}

static void end_work(struct work *w)
{
	w->background.stopped = true;
	tc_pool_free(w->pool);
	for (struct part *part = w->parts; part < w->parts + PARTS_AT_ONCE; part++) {
		tc_sql_groups_free(part->groups);
		tc_sql_rows_close(&part->rows);
		tc_error_free(part->err);
		sem_destroy(&part->done);
	}
	free(w->cpus);
}

static struct tc_error *list_cpus(struct work *w, const struct tc_trace *trace)
{
	TC_AUTO_FREE bool *used = calloc(TC_MAX_CPUS, sizeof(*used));

	TC_TRY_ALLOC(used);
	for (const struct tc_source *s = trace->sources; s < trace->sources + trace->nr_sources;
	     s++) {
		for (uint32_t cpu = 0; cpu < s->buffer->nr_cpus; cpu++)
			used[cpu] |= tc_file_nr_chunks(s->file, s->buffer_index, cpu) != 0;
	}
	for (uint32_t cpu = 0; cpu < TC_MAX_CPUS; cpu++) {
		if (!used[cpu])
			continue;
		TC_TRY_ALLOC(TC_PUSH(w->cpus, w->nr_cpus));
		w->cpus[w->nr_cpus - 1] = cpu;
	}
	return NULL;
}

static void begin_part(struct work *w, size_t index)
{
	struct part *part = &w->parts[index % PARTS_AT_ONCE];

	part->request.cpu = w->cpus[index];
	tc_pool_submit(w->pool, &part->job);
}

static struct tc_error *add_parts(struct tc_sql_groups *groups,
				  const struct tc_sql_grouping *grouping,
				  const struct tc_sql_request *request)
{
	__attribute__((cleanup(end_work))) struct work w = { 0 };
	struct tc_sql_table *table = grouping->table;
	const struct tc_trace *trace = table->context->trace;
	size_t threads, begun = 0;
	bool has_rows = false;

	tc_background_init(&w.background, trace);
	for (struct part *part = w.parts; part < w.parts + PARTS_AT_ONCE; part++) {
		*part = (struct part){ { .run = run_part }, grouping, .request = *request };
		part->request.part_of = &w.background.trace;
		sem_init(&part->done, 0, 0);
	}
	TC_TRY(list_cpus(&w, trace));
	threads = TC_MIN(TC_MIN(tc_context_threads(trace->ctx), w.nr_cpus), PARTS_AT_ONCE);
	/* The caller is not one of them, since it must watch for a cancellation. */
	TC_TRY(tc_pool_new(threads > 1 ? threads + 1 : 1, &w.pool));
	for (size_t i = 0; i < w.nr_cpus; i++) {
		struct part *part = &w.parts[i % PARTS_AT_ONCE];

		while (begun < TC_MIN(i + (w.pool ? PARTS_AT_ONCE : 1), w.nr_cpus))
			begin_part(&w, begun++);
		TC_TRY(tc_context_progress(trace->ctx, (double)i / (double)w.nr_cpus));
		TC_TRY(tc_background_wait(&w.background, &part->done));
		tc_pool_wait(w.pool, &part->job);
		TC_TRY(TC_TAKE(part->err));
		TC_TRY(tc_sql_groups_add_groups(groups, part->groups));
		tc_sql_groups_free(TC_TAKE(part->groups));
		has_rows |= part->has_rows;
	}
	if (!has_rows && tc_sql_wants_all(table->context, request))
		tc_sql_tell_no_events(table);
	return tc_context_progress(trace->ctx, 1);
}

struct tc_error *tc_sql_gather(const struct tc_sql_grouping *grouping, struct tc_sql_rows *rows,
			       struct tc_sql_groups **out)
{
	struct tc_sql_request request = tc_sql_request_for(grouping->columns, grouping->conditions,
							   grouping->nr_conditions);
	struct tc_sql_table *table = grouping->table;
	TC_AUTO(tc_sql_groups) *groups = NULL;

	request.to_the_end = true;
	TC_TRY(tc_sql_groups_new(grouping, TC_SQL_GROUPS_BUDGET, &groups));
	if (tc_sql_groups_fold(groups) && table->splits && table->splits(table, &request)) {
		TC_TRY(add_parts(groups, grouping, &request));
	} else {
		TC_TRY(tc_sql_rows_open_request(rows, table, &request, grouping->conditions,
						grouping->nr_conditions));
		TC_TRY(tc_sql_groups_add_rows(groups, rows));
	}
	TC_TRY(tc_sql_groups_finish(groups));
	*out = TC_TAKE(groups);
	return NULL;
}
