/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/top.h"

#include "spans/open.h"
#include "stream/processes.h"

/* A longer stretch without events is one interval, so that a stray time cannot make millions. */
#define MAX_SILENT_INTERVALS 100
#define MAX_ERRNO 4095

const char *const tc_top_order_names[] = { "cpu",  "wait",     "wakeup", "switches",
					   "irqs", "syscalls", NULL };

/* A new item is zeroed. NULL when out of memory. */
static void *find_item(struct tc_top_list *list, uint64_t key, size_t size)
{
	void *item = tc_map_get(&list->by_key, key);

	if (item)
		return item;
	item = calloc(1, size);
	if (!item || !TC_PUSH(list->items, list->count)) {
		free(item);
		return NULL;
	}
	list->items[list->count - 1] = item;
	return tc_map_put(&list->by_key, key, item) ? item : NULL;
}

static void free_interval(struct tc_top_interval *interval)
{
	for (struct tc_top_list *l = interval->lists; l < interval->lists + TC_TOP_NR_LISTS; l++) {
		for (size_t i = 0; i < l->count; i++)
			free(l->items[i]);
		free(l->items);
		tc_map_free(&l->by_key, NULL);
	}
}

/* A task that is woken while it is preempted has two waits, which end together. */
static void count_wait(struct tc_top_row *task, uint64_t start, uint64_t end)
{
	if (end != task->wait_end)
		task->wait_start = task->wait_end = end;
	if (start < task->wait_start) {
		task->figures[TC_TOP_BY_WAIT] += task->wait_start - start;
		task->wait_start = start;
	}
}

static struct tc_error *count_handler(struct tc_top_list *list, const struct tc_span *span)
{
	/* Equal names have equal pointers, and none overlaps another. */
	uint64_t key = (uint64_t)(uintptr_t)span->name * 2 + (span->kind == TC_SPAN_SOFTIRQ);
	struct tc_top_handler *handler = find_item(list, key, sizeof(*handler));

	TC_TRY_ALLOC(handler);
	handler->name = span->name;
	handler->kind = span->kind;
	handler->count++;
	handler->errors += span->result < 0 && span->result >= -MAX_ERRNO;
	handler->time += span->self;
	handler->longest = TC_MAX(handler->longest, span->self);
	return NULL;
}

static struct tc_error *count_span(struct tc_top_interval *in, const struct tc_span *span)
{
	uint64_t start = TC_MAX(span->start, in->start);
	struct tc_top_row *task = &in->all;

	if (span->end < in->start || (!span->pid && span->kind == TC_SPAN_RUN))
		return NULL;
	if (span->pid) {
		task = find_item(&in->lists[TC_TOP_TASKS], span->task, sizeof(*task));
		TC_TRY_ALLOC(task);
		task->id = span->task;
		task->pid = span->pid;
		task->comm = span->comm;
	}
	switch (span->kind) {
	case TC_SPAN_RUN:
		task->figures[TC_TOP_BY_CPU] += span->end - start;
		task->figures[TC_TOP_BY_SWITCHES] += span->sched.state != NULL;
		return NULL;
	case TC_SPAN_WAKEUP:
		task->figures[TC_TOP_BY_WAKEUP] =
			TC_MAX(task->figures[TC_TOP_BY_WAKEUP], span->duration);
		count_wait(task, start, span->end);
		return NULL;
	case TC_SPAN_PREEMPT:
		count_wait(task, start, span->end);
		return NULL;
	case TC_SPAN_SYSCALL:
		task->figures[TC_TOP_BY_SYSCALLS]++;
		return count_handler(&in->lists[TC_TOP_SYSCALLS], span);
	default:
		task->figures[TC_TOP_BY_IRQS]++;
		task->irq_time += span->self;
		return count_handler(&in->lists[TC_TOP_INTERRUPTS], span);
	}
}

static struct tc_error *count_spans(struct tc_top *t, const struct tc_span_batch *batch)
{
	for (size_t i = 0; i < batch->nr_spans; i++)
		TC_TRY(count_span(&t->current, &batch->spans[i]));
	return NULL;
}

static void add_row(struct tc_top_row *sum, const struct tc_top_row *task)
{
	for (int i = 0; i < TC_TOP_NR_ORDERS; i++)
		sum->figures[i] = i == TC_TOP_BY_WAKEUP ?
					  TC_MAX(sum->figures[i], task->figures[i]) :
					  sum->figures[i] + task->figures[i];
	sum->irq_time += task->irq_time;
	sum->threads++;
}

static struct tc_error *add_up(struct tc_top *t, struct tc_top_interval *in)
{
	struct tc_processes *processes = t->base.trace->sources->processes;
	const struct tc_top_list *tasks = &in->lists[TC_TOP_TASKS];

	for (size_t i = 0; i < tasks->count; i++) {
		struct tc_top_row *task = tasks->items[i], *process;
		int32_t leader = tc_processes_leader(processes, task->pid);

		task->tgid = tc_processes_find(processes, task->pid);
		process = find_item(&in->lists[TC_TOP_PROCESSES], leader, sizeof(*process));
		TC_TRY_ALLOC(process);
		process->id = process->pid = leader;
		if (task->pid == leader)
			process->comm = task->comm;
		else if (!process->comm)
			process->comm = tc_processes_name(processes, task->pid, task->comm);
		add_row(process, task);
		add_row(&in->all, task);
	}
	return NULL;
}

static struct tc_error *end_interval(struct tc_top *t, uint64_t end)
{
	const uint64_t *events = tc_spans_counts(t->engine)->events;
	const struct tc_span_batch *open;

	TC_TRY(tc_spans_open(t->engine, end, &open));
	TC_TRY(count_spans(t, open));
	TC_TRY(add_up(t, &t->current));
	free_interval(&t->ended);
	t->ended = t->current;
	t->ended.end = end;
	t->current = (struct tc_top_interval){ .start = end };
	t->has_wakeups = events[TC_SPAN_WAKEUP];
	t->has_interrupts = events[TC_SPAN_IRQ] || events[TC_SPAN_SOFTIRQ];
	t->has_syscalls = events[TC_SPAN_SYSCALL];
	return t->options.on_interval ? t->options.on_interval(t->options.user) : NULL;
}

/* An interval includes its end. */
static bool is_past_interval(const struct tc_top *t, uint64_t ts)
{
	return t->options.every && ts > t->current.start &&
	       ts - t->current.start > t->options.every;
}

static struct tc_error *move_to(struct tc_top *t, uint64_t ts)
{
	for (bool silent = false; is_past_interval(t, ts); silent = true) {
		uint64_t count = (ts - t->current.start - 1) / t->options.every;

		if (!silent || count <= MAX_SILENT_INTERVALS)
			count = 1;
		TC_TRY(end_interval(t, t->current.start + count * t->options.every));
	}
	return NULL;
}

static bool has_cpu(const struct tc_selection *selection, uint32_t cpu)
{
	for (size_t i = 0; i < selection->nr_cpus; i++) {
		if (selection->cpus[i] == cpu)
			return true;
	}
	return !selection->nr_cpus;
}

static void count_row(struct tc_top *t, const struct tc_row *row)
{
	if (row->ts < t->from || !has_cpu(&t->selection, row->cpu))
		return;
	t->current.events++;
	t->current.losses += row->lost != 0;
	t->current.lost += TC_MAX(row->lost, 0);
}

static struct tc_error *feed_engine(struct tc_top *t, const struct tc_row *from,
				    const struct tc_row *to)
{
	const struct tc_span_batch *batch;

	TC_TRY(tc_spans_feed(t->engine, from, to - from, &batch));
	return count_spans(t, batch);
}

static struct tc_error *top_feed(struct tc_analysis *analysis, const struct tc_span_batch *batch)
{
	struct tc_top *t = (struct tc_top *)analysis;
	const struct tc_row *unfed = batch->rows, *end = batch->rows + batch->nr_rows;

	for (const struct tc_row *row = unfed; row < end; row++) {
		bool read = tc_span_options_read(&analysis->spans,
						 &analysis->trace->sources[row->source]);

		if (read && !t->started)
			t->current.start = TC_MAX(row->ts, t->from);
		t->started |= read;
		t->last = read ? TC_MAX(t->last, TC_MIN(row->ts, t->to)) : t->last;
		if (!read || row->ts > t->to || is_past_interval(t, row->ts)) {
			TC_TRY(feed_engine(t, unfed, row));
			TC_TRY(move_to(t, t->last));
			unfed = row + (!read || row->ts > t->to);
		}
		if (unfed <= row)
			count_row(t, row);
	}
	return feed_engine(t, unfed, end);
}

static struct tc_error *top_finish(struct tc_analysis *analysis)
{
	struct tc_top *t = (struct tc_top *)analysis;

	return t->last > t->current.start ? end_interval(t, t->last) : NULL;
}

struct tc_error *tc_top_check(struct tc_trace *trace)
{
	const struct tc_event *event = tc_schema_find(trace->sources->schema, NULL, "sched_switch");
	const struct tc_stream_options options = { .events = &event,
						   .nr_events = 1,
						   .quiet = true };
	TC_AUTO(tc_stream) *stream = NULL;
	TC_AUTO(tc_batch) *batch = NULL;

	if (event) {
		TC_TRY(tc_stream_new(trace, &options, &stream));
		TC_TRY(tc_stream_next(stream, &batch));
	}
	if (batch)
		return NULL;
	return tc_error_hint(tc_error_new(TC_EUNSUPPORTED, "%s has no sched_switch events",
					  tc_file_name(trace->files[0])),
			     "record them with: %s", tc_span_record_line(TC_SPAN_RUN));
}

static struct tc_error *top_end(struct tc_analysis *analysis, bool *again TC_UNUSED)
{
	const struct tc_top *t = (struct tc_top *)analysis;

	if (tc_spans_counts(t->engine)->events[TC_SPAN_RUN])
		return NULL;
	return tc_top_check(analysis->trace);
}

static uint32_t count_cpus(const struct tc_top *t)
{
	const struct tc_trace *trace = t->base.trace;
	uint32_t all = tc_file_meta(trace->files[0])->nr_cpus, count = 0;

	for (size_t i = 0; i < trace->nr_sources; i++)
		all = TC_MAX(all, trace->sources[i].buffer->nr_cpus);
	for (uint32_t cpu = 0; cpu < all; cpu++)
		count += has_cpu(&t->selection, cpu);
	return count;
}

static struct tc_error *top_start(struct tc_analysis *analysis, const void *options)
{
	struct tc_top *t = (struct tc_top *)analysis;
	struct tc_span_options spans = analysis->spans;

	t->options = *(const struct tc_top_options *)options;
	if (t->options.every && !tc_span_options_source(&spans, analysis->trace)->in_ns)
		return tc_error_new(TC_EUNSUPPORTED,
				    "the clock of %s only counts, so it has no seconds",
				    tc_file_name(analysis->trace->files[0]));
	if (spans.selection)
		t->selection = *spans.selection;
	TC_TRY(tc_selection_range(&t->selection, analysis->trace, &t->from, &t->to));
	t->selection.from = t->selection.to = (struct tc_time_bound){ 0 };
	t->nr_cpus = count_cpus(t);
	analysis->spans.kinds = 0;
	analysis->stream.selection = NULL;
	analysis->stream.mark_gaps = true;
	spans.selection = &t->selection;
	spans.keep_broken_runs = true;
	spans.kinds = TC_SPAN_BIT(TC_SPAN_RUN) | TC_SPAN_BIT(TC_SPAN_WAKEUP) |
		      TC_SPAN_BIT(TC_SPAN_PREEMPT) | TC_SPANS_INTERRUPT |
		      TC_SPAN_BIT(TC_SPAN_SYSCALL);
	return tc_spans_new(analysis->trace, &spans, &t->engine);
}

static void top_clear(struct tc_analysis *analysis)
{
	struct tc_top *t = (struct tc_top *)analysis;

	free_interval(&t->current);
	free_interval(&t->ended);
	tc_spans_free(t->engine);
}

void tc_top_sort(struct tc_analysis *analysis, enum tc_top_order order)
{
	((struct tc_top *)analysis)->options.sort = order;
}

void tc_top_assume_running(struct tc_analysis *analysis, uint32_t cpu, int32_t pid)
{
	tc_spans_assume_running(((struct tc_top *)analysis)->engine, cpu, pid);
}

const struct tc_analysis_type tc_top_analysis = {
	.name = "top",
	.size = sizeof(struct tc_top),
	.options =
		(const struct tc_analysis_option[]){
			{ "top", TC_SETTING_COUNT, offsetof(struct tc_top_options, top), NULL },
			{ "sort", TC_SETTING_CHOICE, offsetof(struct tc_top_options, sort),
			  tc_top_order_names },
			{ 0 },
		},
	.defaults = &(const struct tc_top_options){ 0 },
	.options_size = sizeof(struct tc_top_options),
	.tables = tc_top_tables,
	.start = top_start,
	.feed = top_feed,
	.finish = top_finish,
	.end = top_end,
	.result = tc_top_add_tables,
	.clear = top_clear,
};
