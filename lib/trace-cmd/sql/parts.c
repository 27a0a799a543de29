/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sql/parts.h"

#include "spans/parts.h"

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
	TC_TRY(tc_sql_rows_prepare(&part->rows, grouping->table, &part->request,
				   grouping->conditions, grouping->nr_conditions));
	TC_TRY(tc_sql_rows_settle(&part->rows));
	part->has_rows = part->rows.scan->has_given_rows;
	TC_TRY(tc_sql_groups_add_rows(part->groups, &part->rows));
	return tc_sql_groups_finish(part->groups);
}

static void clear_part(struct part *part)
{
	tc_sql_groups_free(TC_TAKE(part->groups));
	tc_sql_rows_close(&part->rows);
}

static void run_part(struct tc_job *job)
{
	struct part *part = TC_CONTAINER_OF(job, struct part, job);

	part->err = read_part(part);
	tc_sql_rows_close(&part->rows);
	sem_post(&part->done);
}

static void end_work(struct work *w)
{
	w->background.stopped = true;
	tc_pool_free(w->pool);
	for (struct part *part = w->parts; part < w->parts + PARTS_AT_ONCE; part++) {
		clear_part(part);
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

static struct tc_error *add_cpus(struct tc_sql_groups *groups,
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

static struct tc_error *read_time(void *parts, size_t index)
{
	return read_part(&((struct part *)parts)[index]);
}

/* `done` is false if `whole` has to be read after all. */
static struct tc_error *add_times(struct tc_sql_groups *groups,
				  const struct tc_sql_grouping *grouping,
				  const struct tc_sql_request *request, struct tc_sql_scan *whole,
				  bool *done)
{
	TC_AUTO_FREE struct part *parts = NULL;
	struct tc_span_parts times;
	struct tc_error *err;

	if (!whole->split(whole, &times))
		return NULL;
	TC_TRY_ALLOC(parts = calloc(times.count, sizeof(*parts)));
	for (size_t i = 0; i < times.count; i++) {
		parts[i] = (struct part){ .grouping = grouping, .request = *request };
		parts[i].request.parts = &times;
		parts[i].request.part = i;
	}
	err = tc_span_parts_read(&times, read_time, parts, done);
	for (size_t i = 0; i < times.count; i++) {
		if (*done && !err)
			err = tc_sql_groups_add_groups(groups, parts[i].groups) ?:
				      whole->join(whole, parts[i].rows.scan);
		clear_part(&parts[i]);
	}
	return err;
}

static struct tc_error *add_rows(struct tc_sql_groups *groups,
				 const struct tc_sql_grouping *grouping,
				 const struct tc_sql_request *request, struct tc_sql_rows *rows)
{
	struct tc_sql_table *table = grouping->table;
	bool folds = tc_sql_groups_fold(groups), done = false;

	if (folds && table->splits && table->splits(table, request))
		return add_cpus(groups, grouping, request);
	TC_TRY(tc_sql_rows_prepare(rows, table, request, grouping->conditions,
				   grouping->nr_conditions));
	if (folds && rows->scan->split)
		TC_TRY(add_times(groups, grouping, request, rows->scan, &done));
	if (done)
		return NULL;
	TC_TRY(tc_sql_rows_settle(rows));
	return tc_sql_groups_add_rows(groups, rows);
}

struct tc_error *tc_sql_gather(const struct tc_sql_grouping *grouping, struct tc_sql_rows *rows,
			       struct tc_sql_groups **out)
{
	struct tc_sql_request request = tc_sql_request_for(grouping->columns, grouping->conditions,
							   grouping->nr_conditions);
	TC_AUTO(tc_sql_groups) *groups = NULL;

	request.to_the_end = true;
	TC_TRY(tc_sql_groups_new(grouping, TC_SQL_GROUPS_BUDGET, &groups));
	TC_TRY(add_rows(groups, grouping, &request, rows));
	TC_TRY(tc_sql_groups_finish(groups));
	*out = TC_TAKE(groups);
	return NULL;
}
