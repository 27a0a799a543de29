/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/summary.h"

#include "base/units.h"
#include "schema/syscalls.h"

/* A summary, and the sums over its selected CPUs. */
struct view {
	const struct tc_summary *summary;
	struct tc_tables *tables;
	const struct tc_source *source;
	size_t top;
	uint64_t duration;
	size_t nr_slots;
	struct tc_summary_cpu all;
	uint32_t nr_cpus;
	bool knows_idle; /* no choice of tasks has hidden it */
};

static void add_up(struct view *v)
{
	const struct tc_summary *s = v->summary;

	for (const struct tc_summary_cpu *cpu = s->cpus; cpu < s->cpus + s->nr_cpus; cpu++) {
		if (!tc_summary_has_cpu(s, cpu->number))
			continue;
		v->nr_cpus++;
		v->all.events += cpu->events;
		v->all.lost += cpu->lost;
		v->all.busy += cpu->busy;
		v->all.idle += cpu->idle;
		v->all.interrupts += cpu->interrupts;
		for (size_t i = 0; i < TC_TIMELINE_SIZE; i++) {
			v->all.event_line[i] += cpu->event_line[i];
			v->all.busy_line[i] += cpu->busy_line[i];
		}
	}
}

static const char *uname_of(const struct view *v)
{
	const struct tc_option *uname =
		tc_meta_option(tc_file_meta(v->source->file), TC_OPTION_UNAME);

	return uname && *(const char *)uname->payload.data ? uname->payload.data : NULL;
}

static const char *clock_of(const struct view *v)
{
	return *v->source->buffer->clock ? v->source->buffer->clock : NULL;
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void describe_machine(const struct view *v, struct tc_buf *out)
{
	const struct tc_layout *layout = &v->source->layout;
	const char *uname = uname_of(v);
	const char *arch = uname ? NULL : tc_arch_name(tc_schema_arch(v->source->schema, NULL));

	if (uname || arch)
		tc_buf_puts(out, uname ? uname : arch);
	else
		tc_buf_printf(out, "%u-bit %s-endian", layout->long_size * 8U,
			      layout->big_endian ? "big" : "little");
	tc_buf_printf(out, ", %u CPU%s", v->summary->nr_cpus, plural(v->summary->nr_cpus));
}

static void describe_losses(const struct tc_summary *s, struct tc_buf *out)
{
	if (s->lost)
		tc_buf_printf(out, "%s%s event%s", s->nr_uncounted_losses ? "more than " : "",
			      tc_show_count(s->lost).text, plural(s->lost));
	else
		tc_buf_puts(out, s->nr_losses	? "an unknown number of events" :
				 s->kernel_lost ? "none marked" :
						  "none");
	if (s->nr_losses)
		tc_buf_printf(out, ", in %s place%s", tc_show_count(s->nr_losses).text,
			      plural(s->nr_losses));
	if (s->kernel_lost > s->lost)
		tc_buf_printf(out, "; the kernel counted %s in the whole recording",
			      tc_show_count(s->kernel_lost).text);
}

static bool is_notice(const struct tc_option *option)
{
	return option->id == TC_OPTION_NOTICE || option->id == TC_OPTION_INCOMPLETE;
}

static void tell_notices(const struct view *v)
{
	const struct tc_meta *meta = tc_file_meta(v->source->file);

	for (size_t i = 0; i < meta->nr_options; i++) {
		const struct tc_option *option = &meta->options[i];

		if (is_notice(option))
			tc_tables_say(v->tables, "%-9s %s",
				      option->id == TC_OPTION_NOTICE ? "Notice" : "Missing",
				      (const char *)option->payload.data);
	}
}

static void print_notices(const struct view *v)
{
	static const struct tc_column columns[] = { { .name = "kind" }, { .name = "text" } };
	static const struct tc_table table = { "notices", TC_COLUMNS(columns) };
	const struct tc_meta *meta = tc_file_meta(v->source->file);

	tc_table_begin(v->tables, &table);
	for (size_t i = 0; i < meta->nr_options; i++) {
		const struct tc_option *option = &meta->options[i];
		struct tc_cell cells[] = {
			tc_cell_text(option->id == TC_OPTION_NOTICE ? "notice" : "incomplete"),
			tc_cell_text(is_notice(option) ? option->payload.data : NULL),
		};

		if (is_notice(option))
			tc_table_row(v->tables, cells);
	}
	tc_table_end(v->tables);
}

static struct tc_error *tell_trace(const struct view *v)
{
	const struct tc_summary *s = v->summary;
	struct tc_file_format format = tc_file_format(v->source->file);
	struct tc_tables *t = v->tables;
	TC_AUTO_BUF text = { 0 };

	tc_tables_say(t, "File      %s (version %u%s%s)", tc_file_name(v->source->file),
		      format.version, format.codec == TC_CODEC_NONE ? "" : ", ",
		      format.codec == TC_CODEC_NONE ? "" : tc_codec_name(format.codec));
	describe_machine(v, &text);
	tc_tables_say(t, "Machine   %s", tc_buf_str(&text));
	tc_tables_say(t, "Clock     %s%s", clock_of(v) ? clock_of(v) : "not recorded",
		      v->source->in_ns ? "" : ", a counter: times are in its ticks");
	if (s->nr_events || v->duration)
		tc_tables_say(t, "Duration  %s, from %s to %s",
			      tc_tables_show(t, TC_UNIT_DURATION, v->duration).text,
			      tc_tables_show(t, TC_UNIT_TIME, s->start).text,
			      tc_tables_show(t, TC_UNIT_TIME, s->end).text);
	tc_tables_say(t, "Events    %s of %zu type%s", tc_show_count(s->nr_events).text,
		      s->nr_event_types, plural(s->nr_event_types));
	text.len = 0;
	describe_losses(s, &text);
	tc_tables_say(t, "Lost      %s", tc_buf_str(&text));
	tell_notices(v);
	if (v->source->buffer->is_latency)
		tc_tables_say(t,
			      "The file holds a latency tracer's text: trace-cmd report shows it.");
	if (s->nr_events) {
		text.len = 0;
		tc_tables_sparkline(t, &text, v->all.event_line, v->nr_slots, 0);
		tc_tables_say(t, "Activity  |%s| events, %s a column", tc_buf_str(&text),
			      tc_tables_show(t, TC_UNIT_DURATION, s->step).text);
	}
	return tc_buf_error(&text);
}

static void print_trace(const struct view *v)
{
	static const struct tc_column columns[] = {
		{ .name = "file" },
		{ .name = "version" },
		{ .name = "compression" },
		{ .name = "uname" },
		{ .name = "arch" },
		{ .name = "cpus" },
		{ .name = "clock" },
		{ .name = "start", .unit = TC_UNIT_TIME },
		{ .name = "end", .unit = TC_UNIT_TIME },
		{ .name = "duration", .unit = TC_UNIT_DURATION },
		{ .name = "events", .unit = TC_UNIT_COUNT },
		{ .name = "lost", .unit = TC_UNIT_COUNT },
		{ .name = "losses", .unit = TC_UNIT_COUNT },
		{ .name = "uncounted_losses", .unit = TC_UNIT_COUNT },
		{ .name = "kernel_lost", .unit = TC_UNIT_COUNT },
		{ .name = "busy", .unit = TC_UNIT_DURATION },
		{ .name = "runs_left_out", .unit = TC_UNIT_COUNT },
	};
	static const struct tc_table table = { "trace", TC_COLUMNS(columns), .is_record = true };
	const struct tc_summary *s = v->summary;
	struct tc_file_format format = tc_file_format(v->source->file);
	struct tc_cell cells[] = {
		tc_cell_text(tc_file_name(v->source->file)),
		tc_cell_uint(format.version),
		tc_cell_text(tc_codec_name(format.codec)),
		tc_cell_text(uname_of(v)),
		tc_cell_text(tc_arch_name(tc_schema_arch(v->source->schema, uname_of(v)))),
		tc_cell_uint(s->nr_cpus),
		tc_cell_text(clock_of(v)),
		tc_cell_uint(s->start),
		tc_cell_uint(s->end),
		tc_cell_uint(v->duration),
		tc_cell_uint(s->nr_events),
		tc_cell_uint(s->lost),
		tc_cell_uint(s->nr_losses),
		tc_cell_uint(s->nr_uncounted_losses),
		tc_cell_uint(s->kernel_lost),
		s->has_runs ? tc_cell_uint(v->all.busy) : TC_NO_CELL,
		tc_cell_uint(s->runs_left_out),
	};

	tc_table_begin(v->tables, &table);
	tc_table_row(v->tables, cells);
	tc_table_end(v->tables);
}

static size_t shown(const struct view *v, size_t count)
{
	return v->top ? TC_MIN(v->top, count) : count;
}

static void end_table(const struct view *v, size_t count)
{
	tc_table_end(v->tables);
	if (shown(v, count) < count)
		tc_tables_say(v->tables, "and %s more",
			      tc_show_count(count - shown(v, count)).text);
}

/* Two cells: the time, and its share of `whole`. */
static void set_time(struct tc_cell *cells, bool known, uint64_t time, uint64_t whole)
{
	cells[0] = known ? tc_cell_uint(time) : TC_NO_CELL;
	cells[1] = known ? tc_cell_percent(time, whole) : TC_NO_CELL;
}

#define TIME_COLUMNS(name_)                                                                        \
	{ .name = (name_), .unit = TC_UNIT_DURATION, .flags = TC_COLUMN_NOT_IN_TEXT },             \
	{                                                                                          \
		.name = name_ "_percent", .unit = TC_UNIT_PERCENT, .flags = TC_COLUMN_OPTIONAL,    \
		.heading = (name_)                                                                 \
	}

static struct tc_error *put_cpu(const struct view *v, const struct tc_summary_cpu *cpu)
{
	const struct tc_summary *s = v->summary;
	uint64_t nr_cpus = cpu == &v->all ? v->nr_cpus : 1, whole = v->duration * nr_cpus;
	uint64_t known = TC_MIN(cpu->busy + cpu->idle, whole), tallest = 0;
	struct tc_cell cells[12] = { cpu == &v->all ? tc_cell_text("all") :
						      tc_cell_uint(cpu->number) };
	TC_AUTO_BUF line = { 0 };

	for (size_t i = 0; i < v->nr_slots; i++)
		tallest = TC_MAX(tallest, v->all.event_line[i]);
	tc_buf_putc(&line, '|');
	tc_tables_sparkline(v->tables, &line, s->has_runs ? cpu->busy_line : cpu->event_line,
			    v->nr_slots, s->has_runs ? s->step * nr_cpus : tallest);
	tc_buf_putc(&line, '|');
	set_time(&cells[1], s->has_runs, cpu->busy, whole);
	set_time(&cells[3], s->has_runs && v->knows_idle, cpu->idle, whole);
	set_time(&cells[5], s->has_runs && v->knows_idle, whole - known, whole);
	set_time(&cells[7], s->has_interrupts, cpu->interrupts, whole);
	cells[9] = tc_cell_uint(cpu->events);
	cells[10] = s->lost || !tc_tables_are_prose(v->tables) ? tc_cell_uint(cpu->lost) :
								 TC_NO_CELL;
	cells[11] = tc_cell_text(tc_buf_str(&line));
	tc_table_row(v->tables, cells);
	return tc_buf_error(&line);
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

static struct tc_error *print_cpus(const struct view *v)
{
	const struct tc_summary *s = v->summary;
	const struct tc_column columns[] = {
		{ .name = "cpu", .heading = "CPU" },
		TIME_COLUMNS("busy"),
		TIME_COLUMNS("idle"),
		TIME_COLUMNS("unknown"),
		TIME_COLUMNS("irq"),
		{ .name = "events", .unit = TC_UNIT_COUNT },
		{ .name = "lost", .unit = TC_UNIT_COUNT, .flags = TC_COLUMN_OPTIONAL },
		{ .name = s->has_runs ? "busy over time" : "events over time",
		  .flags = TC_COLUMN_ONLY_IN_TEXT },
	};
	const struct tc_table table = { "cpus", TC_COLUMNS(columns) };
	TC_AUTO_FREE const struct tc_summary_cpu **cpus = calloc(s->nr_cpus + 1, sizeof(*cpus));
	bool prose = tc_tables_are_prose(v->tables);
	struct tc_error *err = NULL;
	size_t count = 0;

	TC_TRY_ALLOC(cpus);
	for (const struct tc_summary_cpu *cpu = s->cpus; cpu < s->cpus + s->nr_cpus; cpu++) {
		if (tc_summary_has_cpu(s, cpu->number) && (!prose || cpu->events || cpu->busy))
			cpus[count++] = cpu;
	}
	if (shown(v, count) < count)
		qsort(cpus, count, sizeof(*cpus), compare_cpus);
	tc_table_begin(v->tables, &table);
	if (prose && s->has_runs && v->nr_cpus > 1)
		err = put_cpu(v, &v->all);
	for (size_t i = 0; i < shown(v, count) && !err; i++)
		err = put_cpu(v, cpus[i]);
	end_table(v, count);
	return err;
}

static void print_tasks(const struct view *v)
{
	const struct tc_summary *s = v->summary;
	const unsigned int timed = s->has_runs ? 0 : TC_COLUMN_NOT_IN_TEXT;
	const struct tc_column columns[] = {
		{ .name = "comm", .heading = "task" },
		{ .name = "pid" },
		{ "cpu_time", TC_UNIT_DURATION, timed, "CPU time" },
		{ "cpu_percent", TC_UNIT_PERCENT, timed, "of a CPU" },
		{ "runs", TC_UNIT_COUNT, timed, NULL },
		{ "preempted", TC_UNIT_COUNT, timed, NULL },
		{ "longest_run", TC_UNIT_DURATION, timed, "longest run" },
		{ "events", TC_UNIT_COUNT, TC_COLUMN_OPTIONAL, NULL },
	};
	const struct tc_table table = { "tasks", TC_COLUMNS(columns) };

	tc_table_begin(v->tables, &table);
	for (size_t i = 0; i < shown(v, s->nr_tasks); i++) {
		const struct tc_summary_task *task = s->tasks[i];
		struct tc_cell cells[TC_ARRAY_SIZE(columns)] = { tc_cell_text(task->comm),
								 tc_cell_int(task->pid) };

		if (s->has_runs) {
			set_time(&cells[2], true, task->time, v->duration);
			cells[4] = tc_cell_uint(task->runs);
			cells[5] = tc_cell_uint(task->preempted);
			cells[6] = tc_cell_uint(task->longest);
		} else {
			cells[7] = tc_cell_uint(task->events);
		}
		tc_table_row(v->tables, cells);
	}
	end_table(v, s->nr_tasks + s->nr_dropped_tasks);
}

static void print_events(const struct view *v)
{
	static const struct tc_column columns[] = {
		{ .name = "event" },
		{ .name = "system" },
		{ .name = "instance", .flags = TC_COLUMN_OPTIONAL },
		{ .name = "count", .unit = TC_UNIT_COUNT },
		{ .name = "percent", .unit = TC_UNIT_PERCENT, .heading = "share" },
	};
	static const struct tc_table table = { "events", TC_COLUMNS(columns) };
	const struct tc_summary *s = v->summary;

	tc_table_begin(v->tables, &table);
	for (size_t i = 0; i < shown(v, s->nr_event_types); i++) {
		const struct tc_summary_event *type = &s->events[i];
		const char *instance = type->source->buffer->name;
		struct tc_cell cells[] = {
			tc_cell_text(type->event ? type->event->name : "(no format)"),
			tc_cell_text(type->event ? type->event->system : NULL),
			tc_cell_text(*instance ? instance : NULL),
			tc_cell_uint(type->count),
			tc_cell_percent(type->count, s->nr_events),
		};

		tc_table_row(v->tables, cells);
	}
	end_table(v, s->nr_event_types);
}

static void print_timeline(const struct view *v)
{
	static const struct tc_column columns[] = {
		{ .name = "start", .unit = TC_UNIT_TIME },
		{ .name = "events", .unit = TC_UNIT_COUNT },
		{ .name = "busy", .unit = TC_UNIT_DURATION, .flags = TC_COLUMN_OPTIONAL },
	};
	static const struct tc_table table = { "timeline", TC_COLUMNS(columns) };
	const struct tc_summary *s = v->summary;

	tc_table_begin(v->tables, &table);
	for (size_t i = 0; i < v->nr_slots && (s->nr_events || v->duration); i++) {
		struct tc_cell cells[] = {
			tc_cell_uint(s->start + i * s->step),
			tc_cell_uint(v->all.event_line[i]),
			s->has_runs ? tc_cell_uint(v->all.busy_line[i]) : TC_NO_CELL,
		};

		tc_table_row(v->tables, cells);
	}
	tc_table_end(v->tables);
}

static void tell_limits(const struct view *v)
{
	const struct tc_summary *s = v->summary;

	if (s->runs_left_out) {
		tc_tables_gap(v->tables);
		tc_tables_say(v->tables,
			      "Left out: %s run%s cut by the trace's ends or by missing events.",
			      tc_show_count(s->runs_left_out).text, plural(s->runs_left_out));
	} else if (!s->has_runs) {
		tc_tables_gap(v->tables);
		tc_tables_say(v->tables, "CPU time needs sched_switch events: %s",
			      tc_span_record_line(TC_SPAN_RUN));
	}
}

struct tc_error *tc_summary_print(const struct tc_summary *summary, struct tc_tables *tables)
{
	const struct tc_selection *selection = summary->options.selection;
	bool prose = tc_tables_are_prose(tables);
	struct view v = {
		.summary = summary,
		.tables = tables,
		.source = tc_span_options_source(&summary->options, summary->trace),
		.top = summary->top,
		.duration = summary->end - summary->start,
		.knows_idle = !selection || (!selection->nr_pids && !selection->comms.count),
	};

	v.nr_slots = TC_MIN(v.duration / summary->step + 1, TC_TIMELINE_SIZE);
	add_up(&v);
	if (prose)
		TC_TRY(tell_trace(&v));
	else
		print_trace(&v);
	if (!prose || v.all.events || v.all.busy)
		TC_TRY(print_cpus(&v));
	if (!prose || summary->nr_tasks)
		print_tasks(&v);
	if (!prose || summary->nr_events)
		print_events(&v);
	if (!prose) {
		print_timeline(&v);
		print_notices(&v);
	}
	tell_limits(&v);
	return NULL;
}
