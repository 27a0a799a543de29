/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A summary's tables in words and drawings. */
#include "base/units.h"
#include "cli/analysis.h"
#include "cli/code.h"

enum { CPUS, TASKS, EVENTS };

struct view {
	struct tc_table_cursor trace, all_cpus;
	uint64_t most_events; /* in one step of the timeline */
};

static void close_view(struct view *v)
{
	tc_table_close(&v->trace);
	tc_table_close(&v->all_cpus);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void describe_machine(const struct tc_table_cursor *trace, struct tc_buf *out)
{
	const char *name = cli_text(trace, cli_has(trace, "uname") ? "uname" : "arch");
	unsigned int nr_cpus = cli_number(trace, "cpus");

	if (name)
		tc_buf_puts(out, name);
	else
		tc_buf_printf(out, "%u-bit %s-endian",
			      (unsigned int)cli_number(trace, "long_size") * 8,
			      cli_number(trace, "big_endian") ? "big" : "little");
	tc_buf_printf(out, ", %u CPU%s", nr_cpus, plural(nr_cpus));
}

static void describe_losses(const struct tc_table_cursor *trace, struct tc_buf *out)
{
	uint64_t lost = cli_number(trace, "lost"), places = cli_number(trace, "losses");
	uint64_t counted = cli_number(trace, "kernel_lost");

	if (lost)
		tc_buf_printf(out, "%s%s event%s",
			      cli_number(trace, "uncounted_losses") ? "more than " : "",
			      tc_show_count(lost).text, plural(lost));
	else
		tc_buf_puts(out, places	 ? "an unknown number of events" :
				 counted ? "none marked" :
					   "none");
	if (places)
		tc_buf_printf(out, ", in %s place%s", tc_show_count(places).text, plural(places));
	if (counted > lost)
		tc_buf_printf(out, "; the kernel counted %s in the whole recording",
			      tc_show_count(counted).text);
}

static struct tc_error *tell_trace(struct cli_tables *t, const struct tc_result *result,
				   const struct view *v)
{
	const struct tc_table_cursor *trace = &v->trace;
	TC_AUTO_CURSOR notice = { .table = tc_result_table(result, "notices") };
	const char *codec = cli_text(trace, "compression"), *clock = cli_text(trace, "clock");
	bool plain = tc_streq(codec, tc_codec_name(TC_CODEC_NONE));
	size_t nr_types = cli_number(trace, "event_types");
	TC_AUTO_BUF text = { 0 };

	cli_say(t, "File      %s (version %s%s%s)", cli_text(trace, "file"),
		cli_shown_at(t, trace, "version"), plain ? "" : ", ", plain ? "" : codec);
	describe_machine(trace, &text);
	cli_say(t, "Machine   %s", tc_buf_str(&text));
	cli_say(t, "Clock     %s%s", clock ? clock : "not recorded",
		result->times_in_ticks ? ", a counter: times are in its ticks" : "");
	if (nr_types || cli_number(trace, "duration"))
		cli_say(t, "Duration  %s, from %s to %s", cli_shown_at(t, trace, "duration"),
			cli_shown_at(t, trace, "start"), cli_shown_at(t, trace, "end"));
	cli_say(t, "Events    %s of %zu type%s", cli_shown_at(t, trace, "events"), nr_types,
		plural(nr_types));
	text.len = 0;
	describe_losses(trace, &text);
	cli_say(t, "Lost      %s", tc_buf_str(&text));
	while (tc_table_next(&notice)) {
		const char *kind = cli_text(&notice, "kind");

		cli_say(t, "%-9s %s",
			tc_streq(kind, "notice")  ? "Notice" :
			tc_streq(kind, "trigger") ? "Trigger" :
						    "Missing",
			cli_text(&notice, "text"));
	}
	if (cli_number(trace, "is_text"))
		cli_say(t, "The file holds a latency tracer's text: trace-cmd report shows it.");
	if (nr_types) {
		text.len = 0;
		cli_sparkline(t, &text, tc_datum_blob(tc_table_get(&v->all_cpus, "event_line")), 0);
		cli_say(t, "Activity  |%s| events, %s a column", tc_buf_str(&text),
			cli_show(t, TC_UNIT_DURATION, cli_number(trace, "step")).text);
	}
	return tc_error_first(TC_TAKE(notice.err), tc_buf_error(&text));
}

static void draw_cpu(const struct cli_tables *t, const struct tc_table_cursor *cpu,
		     const void *view, struct tc_buf *out)
{
	const struct view *v = view;
	uint64_t nr_cpus = cpu == &v->all_cpus ? cli_number(&v->trace, "selected_cpus") : 1;
	bool timed = cli_has(cpu, "busy");

	tc_buf_putc(out, '|');
	cli_sparkline(t, out, tc_datum_blob(tc_table_get(cpu, timed ? "busy_line" : "event_line")),
		      timed ? cli_number(&v->trace, "step") * nr_cpus : v->most_events);
	tc_buf_putc(out, '|');
}

/* `counted` names the column of the trace that has the length of the whole list. */
static struct tc_error *tell_list(struct cli_tables *t, const struct view *v,
				  const struct tc_table *table, const struct cli_style *style,
				  const char *counted)
{
	uint64_t count = cli_number(&v->trace, counted), top = cli_number(&v->trace, "top");

	if (!count)
		return NULL;
	cli_table_begin(t, table, style);
	if (style->draw && cli_has(&v->trace, "busy") && cli_number(&v->trace, "selected_cpus") > 1)
		cli_table_row(t, &v->all_cpus);
	TC_TRY(cli_table_rows(t, table));
	cli_table_end(t);
	if (top && top < count)
		cli_say(t, "and %s more", tc_show_count(count - top).text);
	return NULL;
}

/* A line for each CPU, with its shares. */
static struct tc_error *tell_residency(struct cli_tables *t, const struct tc_table *table,
				       const char *title, uint64_t top)
{
	TC_AUTO_CURSOR row = { .table = table };
	bool more = table && tc_table_next(&row);
	TC_AUTO_BUF text = { 0 };

	if (more) {
		cli_say_gap(t);
		cli_say(t, "%s", title);
	}
	for (uint64_t told = 0; more && (!top || told < top); told++) {
		uint64_t cpu = cli_number(&row, "cpu");

		for (text.len = 0; more && cli_number(&row, "cpu") == cpu;
		     more = tc_table_next(&row)) {
			tc_buf_puts(&text, text.len ? ", " : "");
			if (cli_has(&row, "khz"))
				tc_buf_printf(&text, "%.0f MHz",
					      (double)cli_number(&row, "khz") / 1000);
			else
				tc_buf_printf(&text, "state %s", cli_shown_at(t, &row, "state"));
			tc_buf_printf(&text, " %.1f%%", tc_table_get(&row, "percent").real);
		}
		cli_say(t, "CPU %-3u %s", (unsigned int)cpu, tc_buf_str(&text));
	}
	if (more)
		cli_say(t, "and more: --table %s", table->name);
	return tc_error_first(TC_TAKE(row.err), tc_buf_error(&text));
}

static struct tc_error *tell_findings(struct cli_tables *t, const struct tc_result *result)
{
	TC_AUTO_CURSOR finding = { .table = tc_result_table(result, "findings") };

	for (bool first = true; tc_table_next(&finding); first = false) {
		if (first) {
			cli_say_gap(t);
			cli_say(t, "What looks wrong");
		}
		cli_say(t, "%s.", cli_text(&finding, "text"));
		cli_say(t, "    %s", cli_text(&finding, "command"));
	}
	return TC_TAKE(finding.err);
}

static struct tc_error *tell(struct cli_tables *t, const struct tc_result *result,
			     const struct view *v, const struct cli_style *styles)
{
	uint64_t left_out = cli_number(&v->trace, "runs_left_out");

	TC_TRY(tell_trace(t, result, v));
	TC_TRY(tell_list(t, v, tc_result_table(result, "active_cpus"), &styles[CPUS],
			 "active_cpus"));
	TC_TRY(tell_list(t, v, tc_result_table(result, "tasks"), &styles[TASKS], "tasks"));
	TC_TRY(cli_tell_functions(t, result));
	TC_TRY(tell_list(t, v, tc_result_table(result, "events"), &styles[EVENTS], "event_types"));
	TC_TRY(tell_residency(t, tc_result_table(result, "idle_states"), "Time in idle states",
			      cli_number(&v->trace, "top")));
	TC_TRY(tell_residency(t, tc_result_table(result, "frequencies"), "Time at frequencies",
			      cli_number(&v->trace, "top")));
	if (left_out) {
		cli_say_gap(t);
		cli_say(t, "Left out: %s run%s cut by the trace's ends or by missing events.",
			tc_show_count(left_out).text, plural(left_out));
	} else if (!cli_has(&v->trace, "busy") && !tc_result_table(result, "functions")) {
		cli_say_gap(t);
		cli_say(t, "CPU time needs sched_switch events: %s",
			tc_span_record_line(TC_SPAN_RUN));
	}
	return tell_findings(t, result);
}

/* clang-format off */
#define SHARE(name) { name, CLI_HIDDEN, NULL }, { name "_percent", CLI_OPTIONAL, name }
/* clang-format on */

static struct tc_error *print(struct cli_tables *t, const struct tc_result *result,
			      const struct view *v)
{
	static const struct cli_column events[] = { { "instance", CLI_OPTIONAL, NULL },
						    { "percent", 0, "share" },
						    { 0 } };
	static const struct cli_column timeline[] = { { "busy", CLI_OPTIONAL, NULL }, { 0 } };
	bool prose = cli_tables_are_prose(t);
	unsigned int timed = cli_has(&v->trace, "busy") ? 0 : CLI_HIDDEN;
	unsigned int lost = prose && !cli_number(&v->trace, "lost") ? CLI_HIDDEN : CLI_OPTIONAL;
	const struct cli_column cpus[] = {
		{ "cpu", 0, "CPU" }, SHARE("busy"),	     SHARE("idle"), SHARE("unknown"),
		SHARE("irq"),	     { "lost", lost, NULL }, { 0 }
	};
	const struct cli_column tasks[] = {
		{ "comm", 0, cli_number(&v->trace, "by_process") ? "process" : "task" },
		{ "cpu_time", timed, "CPU time" },
		{ "cpu_percent", timed, "of a CPU" },
		{ "runs", timed, NULL },
		{ "preempted", timed, NULL },
		{ "longest_run", timed, "longest run" },
		{ "events", CLI_OPTIONAL, NULL },
		{ 0 },
	};
	const struct cli_style styles[] = {
		[CPUS] = { "cpus", cpus, timed ? "events over time" : "busy over time", draw_cpu,
			   .context = v },
		[TASKS] = { "tasks", .columns = tasks },
		[EVENTS] = { "events", .columns = events },
		{ "timeline", .columns = timeline },
	};

	return prose ? tell(t, result, v, styles) :
		       cli_print_result(t, result, styles, TC_ARRAY_SIZE(styles));
}

/* clang-format off */
#define CHANGE(name, heading) { name, 0, heading }, { "baseline_" name, 0, "before" }, \
	{ name "_change_percent", CLI_SIGNED, "change" }
/* clang-format on */

static struct tc_error *tell_totals(struct cli_tables *t, const struct tc_result *result)
{
	static const char *const figures[][2] = { { "duration", "Duration" },
						  { "events", "Events" },
						  { "lost", "Lost" },
						  { "busy", "Busy" },
						  { "irq", "In irqs" } };
	TC_AUTO_CURSOR total = { 0 };

	TC_TRY(cli_read_record(result, "total", &total));
	cli_say(t, "Baseline  %s", cli_text(&total, "baseline_file"));
	for (size_t i = 0; i < TC_ARRAY_SIZE(figures); i++) {
		const char *name = figures[i][0];
		/* The figure, the baseline's and the change. */
		const struct tc_datum *three = &total.row[tc_table_column(total.table, name)];
		char change[48] = "";

		if (three[0].type == TC_DATUM_NULL || three[1].type == TC_DATUM_NULL)
			continue;
		if (three[2].type != TC_DATUM_NULL)
			snprintf(change, sizeof(change), " (%+.1f%%)", three[2].real);
		cli_say(t, "%-9s %s, before %s%s", figures[i][1], cli_shown_at(t, &total, name),
			cli_show(t, cli_unit(&total, name), three[1].unsigned_number).text, change);
	}
	return NULL;
}

static struct tc_error *print_change(struct cli_tables *t, const struct tc_result *result)
{
	static const struct cli_column tasks[] = { { "comm", 0, "task" },
						   CHANGE("cpu_time", "CPU time"),
						   { "cpu_percent", 0, "of a CPU" },
						   { "baseline_cpu_percent", 0, "before" },
						   CHANGE("runs", NULL),
						   { 0 } };
	static const struct cli_column events[] = { CHANGE("count", NULL), { 0 } };
	static const struct cli_style styles[] = { { "tasks", .columns = tasks },
						   { "events", .columns = events } };

	if (!cli_tables_are_prose(t))
		return cli_print_result(t, result, styles, TC_ARRAY_SIZE(styles));
	TC_TRY(tell_totals(t, result));
	for (size_t i = 0; i < TC_ARRAY_SIZE(styles); i++) {
		TC_AUTO_CURSOR rows = { .table = tc_result_table(result, styles[i].table) };

		if (tc_table_next(&rows))
			TC_TRY(cli_print_table(t, rows.table, &styles[i]));
		TC_TRY(TC_TAKE(rows.err));
	}
	return tell_findings(t, result);
}

struct tc_error *cli_print_summary(struct cli_tables *t, const struct tc_result *result)
{
	__attribute__((cleanup(close_view))) struct view v = { 0 };
	TC_AUTO_CURSOR step = { .table = tc_result_table(result, "timeline") };

	if (tc_result_table(result, "total"))
		return print_change(t, result);
	TC_TRY(cli_read_record(result, "trace", &v.trace));
	TC_TRY(cli_read_record(result, "all_cpus", &v.all_cpus));
	while (tc_table_next(&step))
		v.most_events = TC_MAX(v.most_events, cli_number(&step, "events"));
	return step.err ? TC_TAKE(step.err) : print(t, result, &v);
}
