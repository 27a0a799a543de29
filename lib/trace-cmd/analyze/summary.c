/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/summary.h"

#include "analyze/ranking.h"
#include "spans/cpu-stats.h"

struct buffer_counts {
	bool on_timeline; /* its clock is the one that is read */
	size_t nr_types;
	uint64_t *by_type; /* by the event's index; the last is for those without a format */
};

struct gathering {
	struct tc_summary *summary;
	struct buffer_counts *buffers;
	struct tc_map tasks;
	struct tc_ranking ranking;
	uint64_t from, to;
	bool started;
	/* The place on the timeline of the last time that was looked up. */
	uint64_t slot_start;
	size_t slot;
};

bool tc_summary_has_cpu(const struct tc_summary *summary, uint32_t cpu)
{
	const struct tc_selection *selection = summary->options.selection;

	for (size_t i = 0; selection && i < selection->nr_cpus; i++) {
		if (selection->cpus[i] == cpu)
			return true;
	}
	return !selection || !selection->nr_cpus;
}

static void halve(uint64_t *line)
{
	for (size_t i = 0; i < TC_TIMELINE_SIZE; i++)
		line[i] = 2 * i < TC_TIMELINE_SIZE ? line[2 * i] + line[2 * i + 1] : 0;
}

/* The timeline's step doubles whenever the trace proves longer than was thought. */
static void move_to(struct gathering *g, uint64_t ts)
{
	struct tc_summary *s = g->summary;
	uint64_t offset = ts - TC_MIN(ts, s->start);

	for (; offset / s->step >= TC_TIMELINE_SIZE; s->step *= 2) {
		for (uint32_t i = 0; i < s->nr_cpus; i++) {
			halve(s->cpus[i].event_line);
			halve(s->cpus[i].busy_line);
		}
	}
	g->slot = offset / s->step;
	g->slot_start = s->start + g->slot * s->step;
}

static inline size_t slot_of(struct gathering *g, uint64_t ts)
{
	if (TC_UNLIKELY(ts - g->slot_start >= g->summary->step))
		move_to(g, ts);
	return g->slot;
}

static struct tc_error *add_task(struct gathering *g, uint64_t id, int32_t pid,
				 struct tc_summary_task **out)
{
	struct tc_summary *s = g->summary;
	struct tc_summary_task **slot;

	slot = TC_PUSH(s->tasks, s->nr_tasks);
	TC_TRY_ALLOC(slot);
	*out = *slot = calloc(1, sizeof(**slot));
	TC_TRY_ALLOC(*out && tc_map_put(&g->tasks, id, *out));
	(*out)->id = id;
	(*out)->pid = pid;
	return NULL;
}

static inline struct tc_error *find_task(struct gathering *g, uint64_t id, int32_t pid,
					 struct tc_summary_task **out)
{
	*out = tc_map_get(&g->tasks, id);
	return *out ? NULL : add_task(g, id, pid, out);
}

static void forget_tasks(struct tc_summary *s)
{
	for (size_t i = 0; i < s->nr_tasks; i++)
		free(s->tasks[i]);
	free(TC_TAKE(s->tasks));
	s->nr_tasks = 0;
}

static void count_loss(struct gathering *g, const struct tc_row *row)
{
	struct tc_summary *s = g->summary;
	uint64_t count = row->lost > 0 ? row->lost : 0;

	if (row->ts < g->from || row->ts > g->to || !tc_summary_has_cpu(s, row->cpu))
		return;
	s->nr_losses++;
	s->nr_uncounted_losses += !count;
	s->lost += count;
	s->cpus[row->cpu].lost += count;
}

static struct tc_error *count_row(struct gathering *g, const struct tc_row *row)
{
	const struct buffer_counts *buffer = &g->buffers[row->source];
	struct tc_summary *s = g->summary;
	struct tc_summary_task *task;

	if (TC_UNLIKELY(row->lost))
		count_loss(g, row);
	if (buffer->on_timeline) {
		if (TC_UNLIKELY(!g->started))
			g->slot_start = s->start = TC_MAX(row->ts, g->from);
		g->started = true;
		s->end = TC_MAX(s->end, row->ts);
	}
	if (row->flags & TC_ROW_HIDDEN)
		return NULL;
	buffer->by_type[row->event ? row->event->index : buffer->nr_types]++;
	s->cpus[row->cpu].events++;
	if (buffer->on_timeline)
		s->cpus[row->cpu].event_line[slot_of(g, row->ts)]++;
	if (s->has_runs)
		return NULL;
	TC_TRY(find_task(g, row->pid, row->pid, &task));
	task->events++;
	return NULL;
}

static void spread(struct gathering *g, uint64_t *line, const struct tc_span *run)
{
	uint64_t end = run->end, start = TC_MAX(run->start, g->summary->start);
	size_t slot = slot_of(g, end);

	for (uint64_t edge = g->slot_start; end > start; slot--, edge -= g->summary->step) {
		line[slot] += end - TC_MAX(start, edge);
		end = edge;
	}
}

static struct tc_error *count_span(struct gathering *g, const struct tc_span *span)
{
	struct tc_summary_cpu *cpu = &g->summary->cpus[span->cpu];
	struct tc_summary_task *task;

	if (span->kind != TC_SPAN_RUN) {
		cpu->interrupts += span->self;
		g->summary->has_interrupts = true;
		return NULL;
	}
	if (!span->pid) {
		cpu->idle += span->duration;
		return NULL;
	}
	cpu->busy += span->duration;
	spread(g, cpu->busy_line, span);
	TC_TRY(find_task(g, span->task, span->pid, &task));
	task->comm = span->comm;
	task->time += span->duration;
	task->longest = TC_MAX(task->longest, span->duration);
	task->runs++;
	task->preempted += span->sched.state[0] == 'R';
	return NULL;
}

static int compare_tasks(const void *a, const void *b, void *context TC_UNUSED)
{
	const struct tc_summary_task *one = *(struct tc_summary_task *const *)a;
	const struct tc_summary_task *other = *(struct tc_summary_task *const *)b;

	if (one->time + one->events != other->time + other->events)
		return one->time + one->events > other->time + other->events ? -1 : 1;
	return (one->id > other->id) - (one->id < other->id);
}

static bool task_has_ended(const void *row)
{
	return ((const struct tc_summary_task *)row)->ended;
}

static void drop_task(void *row, void *summary)
{
	((struct tc_summary *)summary)->nr_dropped_tasks++;
	free(row);
}

static void end_tasks(struct gathering *g, const struct tc_span_batch *batch)
{
	struct tc_summary *s = g->summary;

	for (size_t i = 0; s->has_runs && i < batch->nr_ended; i++) {
		struct tc_summary_task *task = tc_map_remove(&g->tasks, batch->ended[i]);

		if (task) {
			task->ended = true;
			g->ranking.nr_ended++;
		}
	}
	s->nr_tasks = tc_ranking_prune(&g->ranking, (void **)s->tasks, s->nr_tasks);
}

static struct tc_error *read_trace(struct gathering *g)
{
	struct tc_summary *s = g->summary;
	const struct tc_span_counts *counts = tc_spans_counts(s->engine);
	const struct tc_span_batch *batch;

	for (;;) {
		TC_TRY(tc_spans_next(s->engine, &batch));
		if (!batch)
			break;
		if (!s->has_runs && counts->events[TC_SPAN_RUN]) {
			s->has_runs = true;
			forget_tasks(s);
			tc_map_free(&g->tasks, NULL);
		}
		for (size_t i = 0; i < batch->nr_rows; i++)
			TC_TRY(count_row(g, &batch->rows[i]));
		for (size_t i = 0; i < batch->nr_spans; i++)
			TC_TRY(count_span(g, &batch->spans[i]));
		end_tasks(g, batch);
	}
	s->end = TC_MAX(TC_MIN(s->end, g->to), s->start);
	tc_spans_warn_of_limit(s->engine);
	s->runs_left_out = counts->broken[TC_SPAN_RUN];
	return NULL;
}

static struct tc_error *prepare(struct gathering *g)
{
	struct tc_summary *s = g->summary;
	uint64_t first, last;
	bool whole = true;

	tc_spans_window(s->engine, &g->from, &g->to);
	s->nr_cpus = tc_file_meta(s->trace->files[0])->nr_cpus;
	for (size_t i = 0; i < s->trace->nr_sources; i++) {
		const struct tc_source *source = &s->trace->sources[i];
		struct buffer_counts *buffer = &g->buffers[i];

		buffer->on_timeline = tc_span_options_read(&s->options, source);
		buffer->nr_types = tc_schema_nr_events(source->schema);
		buffer->by_type = calloc(buffer->nr_types + 1, sizeof(*buffer->by_type));
		TC_TRY_ALLOC(buffer->by_type);
		s->nr_cpus = TC_MAX(s->nr_cpus, source->buffer->nr_cpus);
		whole &= buffer->on_timeline;
	}
	s->cpus = calloc(s->nr_cpus + 1, sizeof(*s->cpus));
	TC_TRY_ALLOC(s->cpus);
	for (uint32_t i = 0; i < s->nr_cpus; i++)
		s->cpus[i].number = i;
	s->step = 1;
	if (!whole)
		return NULL;
	TC_TRY(tc_trace_time_range(s->trace, &first, &last));
	first = TC_MAX(first, g->from);
	last = TC_MIN(last, g->to);
	s->step += last > first ? (last - first) / TC_TIMELINE_SIZE : 0;
	return NULL;
}

static int compare_events(const void *a, const void *b)
{
	const struct tc_summary_event *one = a, *other = b;

	if (one->count != other->count)
		return one->count > other->count ? -1 : 1;
	if (one->source != other->source)
		return one->source < other->source ? -1 : 1;
	return strcmp(one->event ? one->event->name : "", other->event ? other->event->name : "");
}

static struct tc_error *list_events(struct gathering *g)
{
	struct tc_summary *s = g->summary;

	for (size_t i = 0; i < s->trace->nr_sources; i++) {
		const struct buffer_counts *buffer = &g->buffers[i];

		for (size_t type = 0; type <= buffer->nr_types; type++) {
			struct tc_summary_event *entry;

			if (!buffer->by_type[type])
				continue;
			entry = TC_PUSH(s->events, s->nr_event_types);
			TC_TRY_ALLOC(entry);
			entry->source = &s->trace->sources[i];
			entry->count = buffer->by_type[type];
			if (type < buffer->nr_types)
				entry->event = tc_schema_event_at(entry->source->schema, type);
			s->nr_events += entry->count;
		}
	}
	if (s->nr_event_types)
		qsort(s->events, s->nr_event_types, sizeof(*s->events), compare_events);
	return NULL;
}

static void list_tasks(struct tc_summary *s)
{
	for (size_t i = 0; i < s->nr_tasks && !s->has_runs; i++) {
		struct tc_summary_task *task = s->tasks[i];
		const char *name = tc_schema_task(s->trace->sources->schema, task->pid);

		task->comm = !task->pid ? "<idle>" : name ? name : "<...>";
	}
	if (s->nr_tasks)
		qsort_r(s->tasks, s->nr_tasks, sizeof(*s->tasks), compare_tasks, NULL);
}

/* A buffer that does not overwrite drops new events, and only its statistics say so. */
static void count_kernel_losses(struct tc_summary *s)
{
	for (size_t i = 0; i < s->trace->nr_sources; i++) {
		const struct tc_source *source = &s->trace->sources[i];
		struct tc_cpu_stats stats = { 0 };

		if (s->options.only_source && source != s->options.only_source)
			continue;
		while (tc_cpu_stats_next(source, &stats)) {
			if (tc_summary_has_cpu(s, stats.cpu))
				s->kernel_lost +=
					stats.overwritten + stats.commit_overruns + stats.dropped;
		}
	}
}

static struct tc_error *gather(struct gathering *g)
{
	struct tc_summary *s = g->summary;

	TC_TRY_ALLOC(g->buffers);
	TC_TRY(tc_spans_new(s->trace, &s->options, &s->engine));
	TC_TRY(prepare(g));
	TC_TRY(read_trace(g));
	list_tasks(s);
	count_kernel_losses(s);
	return list_events(g);
}

struct tc_error *tc_summary_new(struct tc_trace *trace, const struct tc_span_options *options,
				size_t top, struct tc_summary **out)
{
	TC_AUTO(tc_summary) *summary = calloc(1, sizeof(*summary));
	struct gathering g = {
		.summary = summary,
		.ranking = { .top = top,
			     .compare = compare_tasks,
			     .has_ended = task_has_ended,
			     .drop = drop_task,
			     .context = summary },
	};
	struct tc_error *err;

	TC_TRY_ALLOC(summary);
	summary->trace = trace;
	summary->top = top;
	summary->options = *options;
	summary->options.kinds = TC_SPAN_BIT(TC_SPAN_RUN) | TC_SPANS_INTERRUPT;
	summary->options.all_rows = summary->options.clip = true;
	g.buffers = calloc(trace->nr_sources, sizeof(*g.buffers));
	err = gather(&g);
	for (size_t i = 0; g.buffers && i < trace->nr_sources; i++)
		free(g.buffers[i].by_type);
	free(g.buffers);
	tc_map_free(&g.tasks, NULL);
	if (!err)
		*out = TC_TAKE(summary);
	return err;
}

void tc_summary_free(struct tc_summary *summary)
{
	if (!summary)
		return;
	forget_tasks(summary);
	free(summary->cpus);
	free(summary->events);
	tc_spans_free(summary->engine);
	free(summary);
}
