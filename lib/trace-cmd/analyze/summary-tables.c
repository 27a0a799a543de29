/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/summary.h"

#include "schema/syscalls.h"
#include "spans/cpu-stats.h"

static size_t shown(const struct tc_summary *s, size_t count)
{
	return s->ranking.top ? TC_MIN(s->ranking.top, count) : count;
}

static size_t nr_slots(const struct tc_summary *s)
{
	return TC_MIN(s->duration / s->step + 1, TC_TIMELINE_SIZE);
}

static const struct tc_source *source_of(const struct tc_summary *s)
{
	return tc_span_options_source(&s->base.spans, s->base.trace);
}

static const char *unless_empty(const char *text)
{
	return text && *text ? text : NULL;
}

/* A buffer that does not overwrite drops new events, and only its statistics say so. */
uint64_t tc_summary_kernel_losses(const struct tc_summary *s)
{
	uint64_t lost = 0;

	for (size_t i = 0; i < s->base.trace->nr_sources; i++) {
		const struct tc_source *source = &s->base.trace->sources[i];
		struct tc_cpu_stats stats = { 0 };

		if (s->base.spans.only_source && source != s->base.spans.only_source)
			continue;
		while (tc_cpu_stats_next(source, &stats)) {
			if (tc_summary_has_cpu(s, stats.cpu))
				lost += stats.overwritten + stats.commit_overruns + stats.dropped;
		}
	}
	return lost;
}

static const struct tc_column trace_columns[] = {
	TC_TEXT("file"),
	TC_UINT("version", NONE),
	TC_TEXT("compression"),
	TC_TEXT("uname"),
	TC_TEXT("arch"),
	TC_UINT("cpus", NONE),
	TC_TEXT("clock"),
	TC_UINT("start", TIME),
	TC_UINT("end", TIME),
	TC_UINT("duration", DURATION),
	TC_UINT("events", COUNT),
	TC_UINT("lost", COUNT),
	TC_UINT("losses", COUNT),
	TC_UINT("uncounted_losses", COUNT),
	TC_UINT("kernel_lost", COUNT),
	TC_UINT("busy", DURATION),
	TC_UINT("runs_left_out", COUNT),
	TC_DETAIL("long_size", UINT),
	TC_DETAIL("big_endian", UINT),
	TC_DETAIL("is_text", UINT),
	TC_DETAIL("step", UINT),
	TC_DETAIL("selected_cpus", UINT),
	TC_DETAIL("active_cpus", UINT),
	TC_DETAIL("tasks", UINT),
	TC_DETAIL("event_types", UINT),
	TC_DETAIL("top", UINT),
	TC_DETAIL("by_process", UINT),
};

static struct tc_error *fill_trace(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_summary *s = owner;
	const struct tc_source *source = source_of(s);
	const struct tc_option *option =
		tc_meta_option(tc_file_meta(source->file), TC_OPTION_UNAME);
	const char *uname = unless_empty(option ? option->payload.data : NULL);
	struct tc_file_format format = tc_file_format(source->file);

	return TC_TABLE_ADD(
		cursor, tc_datum_name(tc_file_name(source->file)), tc_datum_uint(format.version),
		tc_datum_name(tc_codec_name(format.codec)), tc_datum_name(uname),
		tc_datum_name(tc_arch_name(tc_schema_arch(source->schema, uname))),
		tc_datum_uint(s->nr_cpus), tc_datum_name(unless_empty(source->buffer->clock)),
		tc_datum_uint(s->start), tc_datum_uint(s->start + s->duration),
		tc_datum_uint(s->duration), tc_datum_uint(s->nr_events), tc_datum_uint(s->lost),
		tc_datum_uint(s->nr_losses), tc_datum_uint(s->nr_uncounted_losses),
		tc_datum_uint(tc_summary_kernel_losses(s)),
		TC_DATUM_IF(s->has_runs, tc_datum_uint(s->all.busy)),
		tc_datum_uint(tc_spans_counts(s->base.engine)->broken[TC_SPAN_RUN]),
		tc_datum_uint(source->layout.long_size), tc_datum_uint(source->layout.big_endian),
		tc_datum_uint(source->buffer->is_latency), tc_datum_uint(s->step),
		tc_datum_uint(s->nr_selected_cpus), tc_datum_uint(s->nr_active_cpus),
		tc_datum_uint(s->nr_tasks + s->nr_dropped_tasks), tc_datum_uint(s->nr_event_types),
		tc_datum_uint(s->ranking.top), tc_datum_uint(!!s->processes));
}

/* Two columns, and their values: a time, and its share of `whole`. */
#define SHARE_COLUMNS(name) TC_UINT(name, DURATION), TC_PERCENT(name "_percent")
#define SHARE(known, time, whole)                                                                  \
	TC_DATUM_IF(known, tc_datum_uint(time)), TC_DATUM_IF(known, tc_datum_percent(time, whole))

/* The lines are a uint64_t for each row of the timeline. */
static const struct tc_column cpu_columns[] = {
	TC_UINT("cpu", NONE),	  SHARE_COLUMNS("busy"),	 SHARE_COLUMNS("idle"),
	SHARE_COLUMNS("unknown"), SHARE_COLUMNS("irq"),		 TC_UINT("events", COUNT),
	TC_UINT("lost", COUNT),	  TC_DETAIL("event_line", BLOB), TC_DETAIL("busy_line", BLOB),
};

static struct tc_error *add_cpu(const struct tc_summary *s, const struct tc_summary_cpu *cpu,
				struct tc_table_cursor *cursor)
{
	const struct tc_selection *selection = s->base.spans.selection;
	uint64_t whole = s->duration * (cpu == &s->all ? s->nr_selected_cpus : 1);
	uint64_t unknown = whole - TC_MIN(cpu->busy + cpu->idle, whole);
	size_t line_size = nr_slots(s) * sizeof(uint64_t);
	/* A choice of tasks hides it. */
	bool knows_idle = s->has_runs && !(selection && tc_selection_nr_tasks(selection));

	return TC_TABLE_ADD(cursor,
			    cpu == &s->all ? tc_datum_name("all") : tc_datum_uint(cpu->number),
			    SHARE(s->has_runs, cpu->busy, whole),
			    SHARE(knows_idle, cpu->idle, whole), SHARE(knows_idle, unknown, whole),
			    SHARE(s->has_interrupts, cpu->interrupts, whole),
			    tc_datum_uint(cpu->events), tc_datum_uint(cpu->lost),
			    tc_datum_bytes(TC_DATUM_BLOB, cpu->event_line, line_size),
			    tc_datum_bytes(TC_DATUM_BLOB, cpu->busy_line, line_size));
}

static int compare_cpus(const void *a, const void *b)
{
	const struct tc_summary_cpu *one = *(const struct tc_summary_cpu *const *)a;
	const struct tc_summary_cpu *other = *(const struct tc_summary_cpu *const *)b;

	if (one->busy != other->busy)
		return one->busy > other->busy ? -1 : 1;
	if (one->events != other->events)
		return one->events > other->events ? -1 : 1;
	return one->number < other->number ? -1 : 1;
}

/* By number or, if not all are shown, the busiest first. A detail has only the active ones. */
static struct tc_error *fill_cpus(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_summary *s = owner;
	TC_AUTO_FREE const struct tc_summary_cpu **cpus = calloc(s->nr_cpus + 1, sizeof(*cpus));
	size_t count = 0;

	TC_TRY_ALLOC(cpus);
	for (const struct tc_summary_cpu *cpu = s->cpus; cpu < s->cpus + s->nr_cpus; cpu++) {
		if (tc_summary_has_cpu(s, cpu->number) &&
		    (!cursor->table->detail || cpu->events || cpu->busy))
			cpus[count++] = cpu;
	}
	if (shown(s, count) < count)
		qsort(cpus, count, sizeof(*cpus), compare_cpus);
	for (size_t i = 0; i < shown(s, count); i++)
		TC_TRY(add_cpu(s, cpus[i], cursor));
	return NULL;
}

static struct tc_error *fill_all_cpus(void *owner, struct tc_table_cursor *cursor)
{
	return add_cpu(owner, &((struct tc_summary *)owner)->all, cursor);
}

static const struct tc_column task_columns[] = {
	TC_TEXT("comm"),
	TC_INT("pid"),
	TC_UINT("cpu_time", DURATION),
	TC_PERCENT("cpu_percent"),
	TC_UINT("runs", COUNT),
	TC_UINT("preempted", COUNT),
	TC_UINT("longest_run", DURATION),
	TC_UINT("events", COUNT),
};

static struct tc_error *fill_tasks(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_summary *s = owner;
	const struct tc_summary_task *task;
	size_t i;

	if (!tc_table_part(cursor, shown(s, s->nr_tasks), &i))
		return NULL;
	task = s->tasks[i];
	return TC_TABLE_ADD(cursor, tc_datum_name(task->comm), tc_datum_int(task->pid),
			    SHARE(s->has_runs, task->time, s->duration),
			    TC_DATUM_IF(s->has_runs, tc_datum_uint(task->runs)),
			    TC_DATUM_IF(s->has_runs, tc_datum_uint(task->preempted)),
			    TC_DATUM_IF(s->has_runs, tc_datum_uint(task->longest)),
			    TC_DATUM_IF(!s->has_runs, tc_datum_uint(task->events)));
}

static const struct tc_column event_columns[] = {
	TC_TEXT("event"),	 TC_TEXT("system"),	TC_TEXT("instance"),
	TC_UINT("count", COUNT), TC_PERCENT("percent"),
};

static struct tc_error *fill_events(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_summary *s = owner;

	for (size_t i = 0; i < shown(s, s->nr_event_types); i++) {
		const struct tc_summary_event *type = &s->events[i];

		TC_TRY(TC_TABLE_ADD(cursor,
				    tc_datum_name(type->event ? type->event->name : "(no format)"),
				    tc_datum_name(type->event ? type->event->system : NULL),
				    tc_datum_name(unless_empty(type->source->buffer->name)),
				    SHARE(true, type->count, s->nr_events)));
	}
	return NULL;
}

static const struct tc_column timeline_columns[] = { TC_UINT("start", TIME),
						     TC_UINT("events", COUNT),
						     TC_UINT("busy", DURATION) };

static struct tc_error *fill_timeline(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_summary *s = owner;

	for (size_t i = 0; i < nr_slots(s) && (s->nr_events || s->duration); i++)
		TC_TRY(TC_TABLE_ADD(cursor, tc_datum_uint(s->start + i * s->step),
				    tc_datum_uint(s->all.event_line[i]),
				    TC_DATUM_IF(s->has_runs, tc_datum_uint(s->all.busy_line[i]))));
	return NULL;
}

static const struct tc_column notice_columns[] = { TC_TEXT("kind"), TC_TEXT("text") };

static struct tc_error *fill_notices(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_meta *meta = tc_file_meta(source_of(owner)->file);

	for (size_t i = 0; i < meta->nr_options; i++) {
		const struct tc_option *option = &meta->options[i];
		const char *kind = option->id == TC_OPTION_NOTICE     ? "notice" :
				   option->id == TC_OPTION_INCOMPLETE ? "incomplete" :
				   option->id == TC_OPTION_TRIGGER    ? "trigger" :
									NULL;

		if (kind)
			TC_TRY(TC_TABLE_ADD(cursor, tc_datum_name(kind),
					    tc_datum_name(option->payload.data)));
	}
	return NULL;
}

static const struct tc_table tables[] = {
	{ "trace", TC_COLUMNS(trace_columns), fill_trace, .is_record = true },
	{ "cpus", TC_COLUMNS(cpu_columns), fill_cpus },
	{ "tasks", TC_COLUMNS(task_columns), fill_tasks },
	{ "events", TC_COLUMNS(event_columns), fill_events },
	{ "timeline", TC_COLUMNS(timeline_columns), fill_timeline },
	{ "notices", TC_COLUMNS(notice_columns), fill_notices },
	{ "active_cpus", TC_COLUMNS(cpu_columns), fill_cpus, .detail = true },
	{ "all_cpus", TC_COLUMNS(cpu_columns), fill_all_cpus, .detail = true },
};

const struct tc_table *const tc_summary_tables[] = { &tables[2],
						     &tables[0],
						     &tables[1],
						     &tables[3],
						     &tables[4],
						     &tables[5],
						     &tc_hottest_table,
						     &tc_power_tables[TC_POWER_IDLE],
						     &tc_power_tables[TC_POWER_FREQUENCY],
						     &tc_findings_table,
						     NULL };

struct tc_error *tc_summary_add_tables(struct tc_summary *s, struct tc_result *out)
{
	for (size_t i = 0; i < TC_ARRAY_SIZE(tables); i++)
		TC_TRY(tc_result_add(out, &tables[i], s, 0));
	TC_TRY(tc_hottest_add_table(&s->hottest, s->ranking.top, out));
	TC_TRY(tc_power_add_tables(&s->power, out));
	return tc_result_add(out, &tc_findings_table, s, 0);
}
