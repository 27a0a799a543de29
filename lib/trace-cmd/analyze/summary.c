/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/summary.h"

#include "stream/processes.h"

struct tc_summary_buffer {
	bool on_timeline; /* its clock is the one that is read */
	size_t nr_types;
	uint64_t *by_type; /* by the event's index; the last is for those without a format */
};

bool tc_summary_has_cpu(const struct tc_summary *summary, uint32_t cpu)
{
	const struct tc_selection *selection = summary->base.spans.selection;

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
static void move_to(struct tc_summary *s, uint64_t ts)
{
	uint64_t offset = ts - TC_MIN(ts, s->start);

	for (; offset / s->step >= TC_TIMELINE_SIZE; s->step *= 2) {
		for (uint32_t i = 0; i < s->nr_cpus; i++) {
			halve(s->cpus[i].event_line);
			halve(s->cpus[i].busy_line);
		}
	}
	s->slot = offset / s->step;
	s->slot_start = s->start + s->slot * s->step;
}

static inline size_t slot_of(struct tc_summary *s, uint64_t ts)
{
	if (TC_UNLIKELY(ts - s->slot_start >= s->step))
		move_to(s, ts);
	return s->slot;
}

static struct tc_error *add_task(struct tc_summary *s, uint64_t id, int32_t pid,
				 struct tc_summary_task **out)
{
	struct tc_summary_task **slot;

	slot = TC_PUSH(s->tasks, s->nr_tasks);
	TC_TRY_ALLOC(slot);
	*out = *slot = calloc(1, sizeof(**slot));
	TC_TRY_ALLOC(*out && tc_map_put_hot(&s->by_id, id, *out));
	(*out)->id = id;
	(*out)->pid = pid;
	return NULL;
}

static inline struct tc_error *find_task(struct tc_summary *s, uint64_t id, int32_t pid,
					 struct tc_summary_task **out)
{
	if (s->processes) {
		pid = tc_processes_leader(s->processes, pid);
		id = pid;
	}
	*out = tc_map_get(&s->by_id, id);
	return *out ? NULL : add_task(s, id, pid, out);
}

static void forget_tasks(struct tc_summary *s)
{
	for (size_t i = 0; i < s->nr_tasks; i++)
		free(s->tasks[i]);
	free(TC_TAKE(s->tasks));
	s->nr_tasks = 0;
	tc_map_free(&s->by_id, NULL);
}

static void count_loss(struct tc_summary *s, const struct tc_row *row)
{
	uint64_t count = row->lost > 0 ? row->lost : 0;

	if (row->ts < s->from || row->ts > s->to || !tc_summary_has_cpu(s, row->cpu))
		return;
	if (!s->nr_losses++) {
		s->findings.first_loss = row->ts;
		s->findings.first_loss_cpu = row->cpu;
	}
	s->nr_uncounted_losses += !count;
	s->lost += count;
	s->cpus[row->cpu].lost += count;
}

static struct tc_error *count_row(struct tc_summary *s, const struct tc_row *row)
{
	const struct tc_summary_buffer *buffer = &s->buffers[row->source];
	struct tc_summary_task *task;

	if (TC_UNLIKELY(row->lost))
		count_loss(s, row);
	if (buffer->on_timeline) {
		if (TC_UNLIKELY(!s->started))
			s->slot_start = s->start = TC_MAX(row->ts, s->from);
		s->started = true;
		s->last = TC_MAX(s->last, row->ts);
	}
	if (row->flags & TC_ROW_HIDDEN)
		return NULL;
	buffer->by_type[row->event ? row->event->index : buffer->nr_types]++;
	s->cpus[row->cpu].events++;
	if (buffer->on_timeline)
		s->cpus[row->cpu].event_line[slot_of(s, row->ts)]++;
	if (s->has_runs)
		return NULL;
	TC_TRY(find_task(s, row->pid, row->pid, &task));
	task->events++;
	return NULL;
}

/* Counts the rows up to the first that needs more than that, and returns it. */
static const struct tc_row *count_plain_rows(struct tc_summary *s, const struct tc_row *row,
					     const struct tc_row *end)
{
	const uint64_t slot_start = s->slot_start, step = s->step;
	const uint16_t source = row->source;
	uint64_t *by_type = s->buffers[source].by_type, last = s->last;
	struct tc_summary_cpu *cpus = s->cpus;
	const size_t slot = s->slot;

	if (!s->started || !s->buffers[source].on_timeline)
		return row;
	for (; row < end && row->ts - slot_start < step && row->source == source && !row->lost &&
	       !row->flags && row->event;
	     row++) {
		last = TC_MAX(last, row->ts);
		by_type[row->event->index]++;
		cpus[row->cpu].events++;
		cpus[row->cpu].event_line[slot]++;
	}
	s->last = last;
	return row;
}

static struct tc_error *count_rows(struct tc_summary *s, const struct tc_row *row,
				   const struct tc_row *end)
{
	while (row < end) {
		row = s->has_runs ? count_plain_rows(s, row, end) : row;
		if (row < end)
			TC_TRY(count_row(s, row++));
	}
	return NULL;
}

static void spread(struct tc_summary *s, uint64_t *line, const struct tc_span *run)
{
	uint64_t end = run->end, start = TC_MAX(run->start, s->start);
	size_t slot = slot_of(s, end);

	if (TC_LIKELY(start >= s->slot_start && end >= start)) {
		line[slot] += end - start;
		return;
	}
	for (uint64_t edge = s->slot_start; end > start; slot--, edge -= s->step) {
		line[slot] += end - TC_MAX(start, edge);
		end = edge;
	}
}

static struct tc_error *count_span(struct tc_summary *s, const struct tc_span *span)
{
	struct tc_summary_cpu *cpu = &s->cpus[span->cpu];
	struct tc_summary_task *task;

	if (span->kind == TC_SPAN_WAKEUP || span->kind == TC_SPAN_PREEMPT) {
		if (TC_UNLIKELY(span->duration >= TC_STARVED_NS) && span->pid)
			tc_findings_add_wait(&s->findings, span);
		return NULL;
	}
	if (span->kind == TC_SPAN_LOCK)
		return tc_findings_add_lock(&s->findings, span);
	if (span->kind != TC_SPAN_RUN) {
		tc_storm_add(&cpu->storm, &cpu->worst_storm, span);
		cpu->interrupts += span->self;
		s->has_interrupts = true;
		return NULL;
	}
	if (!span->pid) {
		cpu->idle += span->duration;
		return NULL;
	}
	cpu->busy += span->duration;
	spread(s, cpu->busy_line, span);
	TC_TRY(find_task(s, span->task, span->pid, &task));
	if (!s->processes)
		task->comm = span->comm;
	else if (!task->comm)
		task->comm = tc_processes_name(s->processes, span->pid, span->comm);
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

static void end_tasks(struct tc_summary *s, const struct tc_span_batch *batch)
{
	for (size_t i = 0; s->has_runs && !s->processes && i < batch->nr_ended; i++) {
		struct tc_summary_task *task = tc_map_remove(&s->by_id, batch->ended[i]);

		if (task) {
			task->ended = true;
			s->ranking.nr_ended++;
		}
	}
	s->nr_tasks = tc_ranking_prune(&s->ranking, (void **)s->tasks, s->nr_tasks);
}

/* Not at the start, since it needs the engine. */
static struct tc_error *prepare(struct tc_summary *s)
{
	uint64_t first, last;
	bool whole = true;

	s->buffers = calloc(s->base.trace->nr_sources, sizeof(*s->buffers));
	TC_TRY_ALLOC(s->buffers);
	tc_spans_window(s->base.engine, &s->from, &s->to);
	s->nr_cpus = tc_file_meta(s->base.trace->files[0])->nr_cpus;
	for (size_t i = 0; i < s->base.trace->nr_sources; i++) {
		const struct tc_source *source = &s->base.trace->sources[i];
		struct tc_summary_buffer *buffer = &s->buffers[i];

		buffer->on_timeline = tc_span_options_read(&s->base.spans, source);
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
	tc_power_init(&s->power, s);
	s->step = 1;
	if (!whole)
		return NULL;
	TC_TRY(tc_trace_time_range(s->base.trace, &first, &last));
	first = TC_MAX(first, s->from);
	last = TC_MIN(last, s->to);
	s->step += last > first ? (last - first) / TC_TIMELINE_SIZE : 0;
	return NULL;
}

static struct tc_error *summary_feed(struct tc_analysis *analysis,
				     const struct tc_span_batch *batch)
{
	struct tc_summary *s = (struct tc_summary *)analysis;

	if (!s->step)
		TC_TRY(prepare(s));
	if (!s->has_runs && tc_spans_counts(analysis->engine)->events[TC_SPAN_RUN]) {
		s->has_runs = true;
		forget_tasks(s);
	}
	if (batch->nr_rows)
		TC_TRY(count_rows(s, batch->rows, batch->rows + batch->nr_rows));
	for (size_t i = 0; i < batch->nr_spans; i++)
		TC_TRY(count_span(s, &batch->spans[i]));
	end_tasks(s, batch);
	TC_TRY(tc_power_feed(&s->power, batch->rows, batch->nr_rows));
	return tc_hottest_feed(&s->hottest, analysis->trace, batch->rows, batch->nr_rows);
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

static struct tc_error *list_events(struct tc_summary *s)
{
	free(TC_TAKE(s->events));
	s->nr_events = s->nr_event_types = 0;
	for (size_t i = 0; i < s->base.trace->nr_sources; i++) {
		const struct tc_summary_buffer *buffer = &s->buffers[i];

		for (size_t type = 0; type <= buffer->nr_types; type++) {
			struct tc_summary_event *entry;

			if (!buffer->by_type[type])
				continue;
			entry = TC_PUSH(s->events, s->nr_event_types);
			TC_TRY_ALLOC(entry);
			entry->source = &s->base.trace->sources[i];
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
		const char *name = tc_schema_task(s->base.trace->sources->schema, task->pid);

		task->comm = !task->pid ? "<idle>" : name ? name : "<...>";
	}
	if (s->nr_tasks)
		qsort_r(s->tasks, s->nr_tasks, sizeof(*s->tasks), compare_tasks, NULL);
}

static void add_up_cpus(struct tc_summary *s)
{
	s->all = (struct tc_summary_cpu){ 0 };
	s->nr_selected_cpus = s->nr_active_cpus = 0;
	for (const struct tc_summary_cpu *cpu = s->cpus; cpu < s->cpus + s->nr_cpus; cpu++) {
		if (!tc_summary_has_cpu(s, cpu->number))
			continue;
		s->nr_selected_cpus++;
		s->nr_active_cpus += cpu->events || cpu->busy;
		s->all.events += cpu->events;
		s->all.lost += cpu->lost;
		s->all.busy += cpu->busy;
		s->all.idle += cpu->idle;
		s->all.interrupts += cpu->interrupts;
		for (size_t i = 0; i < TC_TIMELINE_SIZE; i++) {
			s->all.event_line[i] += cpu->event_line[i];
			s->all.busy_line[i] += cpu->busy_line[i];
		}
	}
}

static struct tc_error *sum_up(struct tc_summary *s)
{
	if (!s->step)
		TC_TRY(prepare(s));
	s->duration = TC_MAX(TC_MIN(s->last, s->to), s->start) - s->start;
	add_up_cpus(s);
	list_tasks(s);
	return list_events(s);
}

static struct tc_error *summary_result(struct tc_analysis *analysis, struct tc_result *out)
{
	struct tc_summary *s = (struct tc_summary *)analysis;

	TC_TRY(sum_up(s));
	return tc_summary_add_tables(s, out);
}

static struct tc_error *summary_compare(struct tc_analysis *analysis, struct tc_analysis *baseline,
					struct tc_result *out)
{
	struct tc_summary *s = (struct tc_summary *)analysis;

	TC_TRY(sum_up(s));
	TC_TRY(sum_up((struct tc_summary *)baseline));
	s->baseline = (struct tc_summary *)baseline;
	return tc_summary_add_changes(s, out);
}

static struct tc_error *summary_start(struct tc_analysis *analysis, const void *given)
{
	struct tc_summary *s = (struct tc_summary *)analysis;
	const struct tc_summary_options *options = given;

	s->top = options->top;
	s->ranking = (struct tc_ranking){
		.top = options->compared ? 0 : options->top,
		.compare = compare_tasks,
		.has_ended = task_has_ended,
		.drop = drop_task,
		.context = analysis,
	};
	if (options->by == TC_SUMMARY_BY_PROCESS) {
		s->processes = analysis->trace->sources->processes;
		tc_processes_warn_if_unknown(analysis->trace, analysis->trace->ctx);
	}
	analysis->spans.kinds = TC_SPAN_BIT(TC_SPAN_RUN) | TC_SPANS_INTERRUPT |
				TC_SPAN_BIT(TC_SPAN_WAKEUP) | TC_SPAN_BIT(TC_SPAN_PREEMPT) |
				TC_SPAN_BIT(TC_SPAN_LOCK);
	analysis->spans.shortest_wait = TC_STARVED_NS;
	analysis->spans.all_rows = analysis->spans.clip = true;
	return NULL;
}

static void summary_clear(struct tc_analysis *analysis)
{
	struct tc_summary *s = (struct tc_summary *)analysis;

	for (size_t i = 0; s->buffers && i < analysis->trace->nr_sources; i++)
		free(s->buffers[i].by_type);
	forget_tasks(s);
	tc_hottest_free(&s->hottest);
	tc_power_free(&s->power);
	tc_findings_free(&s->findings);
	free(s->buffers);
	free(s->cpus);
	free(s->events);
}

const struct tc_analysis_type tc_summary_analysis = {
	.name = "summary",
	.size = sizeof(struct tc_summary),
	.options =
		(const struct tc_analysis_option[]){
			{ "top", TC_SETTING_COUNT, offsetof(struct tc_summary_options, top), NULL },
			{ "compared", TC_SETTING_FLAG,
			  offsetof(struct tc_summary_options, compared), NULL },
			{ "by", TC_SETTING_CHOICE, offsetof(struct tc_summary_options, by),
			  (const char *const[]){ "task", "process", NULL } },
			{ 0 },
		},
	.defaults = &(const struct tc_summary_options){ 0 },
	.options_size = sizeof(struct tc_summary_options),
	.tables = tc_summary_tables,
	.start = summary_start,
	.feed = summary_feed,
	.result = summary_result,
	.compare = summary_compare,
	.clear = summary_clear,
};
