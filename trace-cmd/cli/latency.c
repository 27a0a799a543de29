/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tables of a latency measurement in words and drawings. */
#include <inttypes.h>

#include "analyze/describe.h"
#include "analyze/latency.h"
#include "base/units.h"
#include "cli/analysis.h"
#include "cli/code.h"
#include "cli/why.h"
#include "schema/syscalls.h"

#define INDENT 3
#define MAX_ERRNO 4095

struct words {
	const char *title, *singular, *plural;
	const char *heading; /* over the names; NULL for the kind's own */
	const char *task_is; /* between a case and its task; NULL for " in " */
};

static const struct words words_of[TC_NR_SPAN_KINDS] = {
	[TC_SPAN_WAKEUP] = { .title = "Wakeup latency, from being woken to running",
			     "wakeup",
			     "wakeups",
			     "task" },
	[TC_SPAN_PREEMPT] = { .title = "Preemption latency, from being preempted to running again",
			      "preemption",
			      "preemptions",
			      "task" },
	[TC_SPAN_IRQ] = { .title = "Time in interrupt handlers and softirqs",
			  "interrupt",
			  "interrupts",
			  "interrupt",
			  ", interrupting " },
	[TC_SPAN_SYSCALL] = { .title = "Time in system calls, asleep or not",
			      "system call",
			      "system calls" },
	[TC_SPAN_CALL] = { .title = "Time in kernel functions, asleep or not", "call", "calls" },
	[TC_SPAN_BLOCK] = { .title = "Block request latency, from issue to completion",
			    "request",
			    "requests",
			    "device",
			    ", for " },
	[TC_SPAN_MARKER] = { .title = "Time between B| and E| markers",
			     "marked span",
			     "marked spans" },
	[TC_SPAN_PAIR] = { .title = "Time between two events",
			   "pair",
			   "pairs",
			   "cpu",
			   ", begun by " },
	[TC_SPAN_SLEEP] = { .title = "Time asleep, until running again",
			    "sleep",
			    "sleeps",
			    "sleep",
			    ": " },
	[TC_SPAN_LOCK] = { .title = "Time waiting for locks and futexes", "wait", "waits", "lock" },
	[TC_SPAN_TIMERLAT] = { .title =
				       "Timer latency, from expiry to the interrupt and to the thread",
			       "sample",
			       "samples",
			       "timer" },
	[TC_SPAN_OSNOISE] = { .title = "Noise that took the CPU from the tracer",
			      "interference",
			      "interferences",
			      "source" },
	[TC_SPAN_KVM] = { .title = "Time from a virtual CPU's exit to its next entry",
			  "exit",
			  "exits",
			  "reason" },
	[TC_SPAN_IRQSOFF] = { .title = "Time with interrupts or preemption off",
			      "section",
			      "sections",
			      "section",
			      ", begun by " },
	[TC_SPAN_WORK] = { .title = "Time that work items waited in their queues, and ran",
			   "wait or run",
			   "waits and runs",
			   "function" },
	[TC_SPAN_RECLAIM] = { .title = "Time in direct reclaim and compaction",
			      "stall",
			      "stalls",
			      "stall" },
};

struct view {
	struct cli_tables *t;
	const struct tc_result *result;
	const struct tc_table_cursor *about;
	enum tc_span_kind kind;
	struct words words;
};

static void say_title(const struct view *v)
{
	const char *key = cli_text(v->about, "key");

	if (v->kind == TC_SPAN_PAIR)
		cli_say(v->t, "Time from %s to the next %s with the same %s",
			cli_text(v->about, "first_event"), cli_text(v->about, "second_event"),
			key ? key : "CPU");
	else
		cli_say(v->t, "%s", v->words.title);
}

static void say_counts(const struct view *v, const struct tc_table_cursor *about,
		       const char *prefix)
{
	const char *limit = cli_text(about, "limit");
	char left_out[160] = "";

	if (cli_number(about, "left_out") && limit)
		snprintf(left_out, sizeof(left_out),
			 "; %s more left out, past the limit of %s or with an end missing",
			 cli_shown_at(v->t, about, "left_out"), limit);
	else if (cli_number(about, "left_out"))
		snprintf(left_out, sizeof(left_out), "; %s more left out, %s",
			 cli_shown_at(v->t, about, "left_out"),
			 v->kind == TC_SPAN_PAIR ? "unmatched or broken by lost events" :
						   "cut by the trace's ends or by missing events");
	cli_say(v->t, "%s%s %s%s", prefix, cli_shown_at(v->t, about, "count"),
		cli_number(about, "count") == 1 ? v->words.singular : v->words.plural, left_out);
}

/* For when spans began or ended, but none did both. */
static void advise(const struct view *v)
{
	if (!cli_number(v->about, "left_out") || v->kind == TC_SPAN_PAIR ||
	    v->kind == TC_SPAN_MARKER || cli_has(v->about, "limit") ||
	    !cli_number(v->about, "has_causes"))
		return;
	if (cli_number(v->about, "in_time_range"))
		cli_say(v->t, "Only those that lie wholly in the time range count.");
	else
		cli_say(v->t, "To record both ends: %s", tc_span_record_line(v->kind));
}

/* `all` names the table whose row goes first, if there are several groups. */
static struct tc_error *tell_groups(const struct view *v, const char *all,
				    const struct cli_style *style)
{
	uint64_t count = cli_number(v->about, "groups"), top = cli_number(v->about, "top");
	const struct tc_table *groups = tc_result_table(v->result, "groups");

	cli_table_begin(v->t, groups, style);
	if (count > 1)
		TC_TRY(cli_table_rows(v->t, tc_result_table(v->result, all)));
	TC_TRY(cli_table_rows(v->t, groups));
	cli_table_end(v->t);
	if (top && top < count)
		cli_say(v->t, "and %s more (--top 0 shows all)", tc_show_count(count - top).text);
	return NULL;
}

static void draw_shape(const struct cli_tables *t, const struct tc_table_cursor *group,
		       const void *context TC_UNUSED, struct tc_buf *out)
{
	cli_sparkline(t, out, tc_datum_blob(tc_table_get(group, "buckets")), 0);
}

static void draw_bar(const struct cli_tables *t, const struct tc_table_cursor *bucket,
		     const void *context TC_UNUSED, struct tc_buf *out)
{
	cli_bar(t, out, cli_number(bucket, "count"), cli_number(bucket, "largest"));
}

static const struct cli_column unnamed[] = { { "name", CLI_HIDDEN, NULL },
					     { "pid", CLI_HIDDEN, NULL },
					     { 0 } };
static const struct cli_style histogram = { "histogram", unnamed, "", draw_bar, .indent = 2 };

static struct tc_error *tell_histograms(const struct view *v, const char *table)
{
	TC_AUTO_CURSOR bucket = { .table = tc_result_table(v->result, table) };

	while (tc_table_next(&bucket)) {
		if (cli_number(&bucket, "is_first")) {
			cli_table_end(v->t);
			cli_say_gap(v->t);
			if (cli_has(&bucket, "pid"))
				cli_say(v->t, "Histogram of %s-%d", cli_text(&bucket, "name"),
					(int)cli_number(&bucket, "pid"));
			else if (cli_has(&bucket, "name"))
				cli_say(v->t, "Histogram of %s", cli_text(&bucket, "name"));
			else
				cli_say(v->t, "Histogram of all %s", v->words.plural);
			cli_table_begin(v->t, bucket.table, &histogram);
		}
		cli_table_row(v->t, &bucket);
	}
	cli_table_end(v->t);
	return TC_TAKE(bucket.err);
}

static void describe_result(struct tc_buf *out, int64_t result)
{
	const char *name = result < 0 && result >= -MAX_ERRNO ? tc_errno_name(-result) : NULL;

	if (name)
		tc_buf_printf(out, "-%s", name);
	else if (result > INT32_MAX || result < INT32_MIN)
		tc_buf_printf(out, "%#" PRIx64, (uint64_t)result);
	else
		tc_buf_sdec(out, result);
}

static void describe_case(const struct view *v, const struct tc_table_cursor *worst,
			  struct tc_buf *out)
{
	unsigned int cpu = cli_number(worst, "cpu"), start_cpu = cli_number(worst, "start_cpu");
	int64_t result = tc_table_get(worst, "result").number;

	if (cli_has(worst, "prio")) {
		tc_describe_task(out, cli_text(worst, "comm"), (int)cli_number(worst, "pid"));
		tc_buf_printf(out, " (prio %d) waited for CPU %u", (int)cli_number(worst, "prio"),
			      cpu);
		return;
	}
	tc_buf_printf(out, "%s%s", v->kind == TC_SPAN_PAIR ? "key " : "", cli_text(worst, "name"));
	if (cli_number(worst, "bytes"))
		tc_buf_printf(out, " of %s at sector %" PRIu64,
			      tc_show_size(cli_number(worst, "bytes")).text,
			      cli_number(worst, "sector"));
	if (result && v->kind == TC_SPAN_RECLAIM) {
		tc_buf_printf(out, " of %s pages", tc_show_count(result).text);
	} else if (result || v->kind == TC_SPAN_SYSCALL) {
		tc_buf_puts(out, " = ");
		describe_result(out, result);
	}
	tc_buf_puts(out, v->words.task_is ? v->words.task_is : " in ");
	tc_describe_task(out, cli_text(worst, "comm"), (int)cli_number(worst, "pid"));
	tc_buf_printf(out, " on CPU %u", start_cpu);
	if (cpu != start_cpu)
		tc_buf_printf(out, ", ending on CPU %u", cpu);
}

/* The causes of one case on one CPU: the first few, and the sum of the rest. */
struct shares {
	uint64_t whole, known, times[TC_LATENCY_MAIN_CAUSES + 1];
	size_t count;
	struct tc_buf texts; /* each ended by a NUL */
};

static void add_share(struct shares *shares, const struct tc_table_cursor *cause)
{
	uint64_t time = cli_number(cause, "time");
	struct tc_buf *text = &shares->texts;

	if (!time && !cli_has(cause, "name"))
		return;
	shares->known += time;
	shares->times[shares->count++] = time;
	if (!cli_has(cause, "name")) {
		tc_buf_printf(text, "%s more%c", tc_show_count(cli_number(cause, "count")).text,
			      '\0');
		return;
	}
	tc_describe_task(text, cli_text(cause, "name"), (int)cli_number(cause, "pid"));
	if (cli_number(cause, "pid") && cli_has(cause, "prio"))
		tc_buf_printf(text, " (prio %d)", (int)cli_number(cause, "prio"));
	if (cli_number(cause, "count") > 1)
		tc_buf_printf(text, ", %s times", tc_show_count(cli_number(cause, "count")).text);
	tc_buf_putc(text, '\0');
}

static void put_share(struct cli_tables *t, uint64_t time, uint64_t whole, const char *text)
{
	const struct tc_datum row[] = { tc_datum_uint(time), tc_datum_percent(time, whole),
					tc_datum_name(text) };

	cli_table_row(t, &(struct tc_table_cursor){ .row = row });
}

static struct tc_error *tell_shares(struct cli_tables *t, const struct shares *shares)
{
	static const struct tc_column columns[] = { TC_UINT("time", DURATION), TC_PERCENT("share"),
						    TC_TEXT("cause") };
	static const struct tc_table table = { TC_COLUMNS(columns) };
	static const struct cli_style style = { .no_headings = true, .indent = INDENT + 2 };
	const char *text = shares->texts.data;

	TC_TRY(tc_buf_error(&shares->texts));
	cli_table_begin(t, &table, &style);
	for (size_t i = 0; i < shares->count; i++, text += strlen(text) + 1)
		put_share(t, shares->times[i], shares->whole, text);
	if (shares->known < shares->whole)
		put_share(t, shares->whole - shares->known, shares->whole, "not in the trace");
	cli_table_end(t);
	return NULL;
}

static void clear_shares(struct shares *shares)
{
	tc_buf_free(&shares->texts);
}

/* While there are `more`, `cause` is on the first row that has not been told. */
static struct tc_error *tell_causes(const struct view *v, const struct tc_table_cursor *worst,
				    struct tc_table_cursor *cause, bool *more)
{
	__attribute__((cleanup(clear_shares))) struct shares here = { .whole = cli_number(
									      worst, "duration") };
	__attribute__((cleanup(clear_shares))) struct shares before = { .whole = here.whole };
	unsigned int cpu = cli_number(worst, "cpu"), start_cpu = cli_number(worst, "start_cpu");
	uint64_t rank = cli_number(worst, "rank");
	bool waits = cli_has(worst, "prio");

	for (; *more && cli_number(cause, "rank") == rank; *more = tc_table_next(cause))
		add_share(!waits || cli_number(cause, "cpu") == cpu ? &here : &before, cause);
	TC_TRY(TC_TAKE(cause->err));
	if (!waits)
		return here.count > (!cli_number(v->about, "in_task") &&
				     v->kind != TC_SPAN_TIMERLAT) ?
			       tell_shares(v->t, &here) :
			       NULL;
	if (!here.whole || !cli_number(v->about, "has_causes"))
		return NULL;
	if (start_cpu != cpu) {
		cli_say(v->t, "%*sMeanwhile CPU %u, where it was first queued, ran:", INDENT, "",
			start_cpu);
		TC_TRY(tell_shares(v->t, &before));
	}
	cli_say(v->t, "%*sMeanwhile CPU %u ran:", INDENT, "", cpu);
	return tell_shares(v->t, &here);
}

/* `steal` is at the first row that is still to be told, if there is `more`. */
static void tell_steal(const struct view *v, uint64_t rank, struct tc_table_cursor *steal,
		       bool *more)
{
	for (size_t told = 0; *more && cli_number(steal, "rank") == rank; told++) {
		if (told < 3)
			cli_say(v->t,
				"%*svCPU %s was %s for %s from %s: the host's CPU %s ran %s (%s).",
				INDENT, "", cli_shown_at(v->t, steal, "vcpu"),
				cli_text(steal, "state"), cli_shown_at(v->t, steal, "time"),
				cli_shown_at(v->t, steal, "start"),
				cli_shown_at(v->t, steal, "host_cpu"), cli_text(steal, "comm"),
				cli_shown_at(v->t, steal, "pid"));
		else if (told == 3)
			cli_say(v->t, "%*sThe host ran others too: --table steal", INDENT, "");
		*more = tc_table_next(steal);
	}
}

static struct tc_error *tell_worst(const struct view *v)
{
	TC_AUTO_CURSOR worst = { .table = tc_result_table(v->result, "worst") };
	TC_AUTO_CURSOR cause = { .table = tc_result_table(v->result, "main_causes") };
	TC_AUTO_CURSOR code = { 0 };
	TC_AUTO_CURSOR path = { 0 };
	TC_AUTO_CURSOR steal = { .table = tc_result_table(v->result, "steal") };
	bool stolen = steal.table && tc_table_next(&steal);
	bool more = tc_table_next(&cause);
	TC_AUTO_BUF text = { 0 };

	if (!tc_table_next(&worst))
		return TC_TAKE(worst.err);
	cli_say_gap(v->t);
	cli_say(v->t, "Worst cases");
	do {
		text.len = 0;
		describe_case(v, &worst, &text);
		cli_say(v->t, "%s. %s from %s: %s", cli_shown_at(v->t, &worst, "rank"),
			cli_shown_at(v->t, &worst, "duration"), cli_shown_at(v->t, &worst, "start"),
			tc_buf_str(&text));
		if (cli_has(&worst, "waker_name"))
			cli_say(v->t, "%*s%s by %s.", INDENT, "",
				v->kind == TC_SPAN_LOCK ? "Released" : "Woken",
				cli_text(&worst, "waker_name"));
		TC_TRY(tell_causes(v, &worst, &cause, &more));
		TC_TRY(cli_tell_code(v->t, v->result, cli_number(&worst, "rank"), &code));
		tell_steal(v, cli_number(&worst, "rank"), &steal, &stolen);
		TC_TRY(TC_TAKE(steal.err));
		TC_TRY(cli_tell_path(v->t, v->result, &worst, &path));
	} while (tc_table_next(&worst));
	if (cli_number(v->about, "in_task") && !cli_number(v->about, "has_switches") &&
	    cli_number(v->about, "has_causes"))
		cli_say(v->t,
			"To see where their time went, also record: -e sched_switch -e sched_waking");
	return tc_error_first(TC_TAKE(worst.err), tc_buf_error(&text));
}

/* clang-format off */
#define OPTIONAL(name) { name, CLI_OPTIONAL, NULL }
/* clang-format on */

static struct tc_error *print_measurement(const struct view *v, bool each)
{
	static const struct cli_column worst[] = {
		OPTIONAL("prio"),	   OPTIONAL("waker"),
		OPTIONAL("waker_pid"),	   OPTIONAL("waker_cpu"),
		OPTIONAL("waker_context"), OPTIONAL("waker_interrupt"),
		OPTIONAL("result"),	   OPTIONAL("sector"),
		OPTIONAL("bytes"),	   { 0 },
	};
	static const struct cli_column others[] = { OPTIONAL("pid"), OPTIONAL("cpu"), { 0 } };
	const struct cli_column groups[] = {
		{ "name", 0, v->words.heading }, OPTIONAL("pid"), OPTIONAL("self"), { 0 }
	};
	const struct cli_style styles[] = {
		{ "groups", groups, "histogram", .draw = draw_shape },
		histogram,
		{ "histograms", others, "", .draw = draw_bar },
		{ "worst", .columns = worst },
		{ "causes", .columns = others },
	};

	if (!cli_tables_are_prose(v->t))
		return cli_print_result(v->t, v->result, styles, TC_ARRAY_SIZE(styles));
	say_title(v);
	say_counts(v, v->about, "");
	if (!cli_number(v->about, "groups")) {
		advise(v);
		return NULL;
	}
	TC_TRY(tell_groups(v, "all", styles));
	if (cli_number(v->about, "binned"))
		cli_say(v->t,
			"The kernel counted by powers of two, so p50, p99 and max are upper bounds.");
	TC_TRY(tell_histograms(v, "histogram"));
	if (each)
		TC_TRY(tell_histograms(v, "histograms"));
	return tell_worst(v);
}

/* Text has room for the count, the percentiles, the maximum and the figure that is sorted by. */
static struct tc_error *print_change(const struct view *v)
{
	const struct tc_table *table = tc_result_table(v->result, "groups");
	TC_AUTO_FREE struct cli_column *columns = calloc(table->nr_columns + 1, sizeof(*columns));
	const struct cli_style styles[] = { { "groups", .columns = columns },
					    { "total", .columns = columns } };
	TC_AUTO_CURSOR baseline = { 0 };

	TC_TRY_ALLOC(columns);
	columns[0] = (struct cli_column){ "name", 0, v->words.heading };
	/* Each figure has three columns: now, before, and the change. */
	for (size_t i = 1; i + 2 < table->nr_columns; i += 3) {
		const char *name = table->columns[i].name;
		bool sorted = tc_streq(name, cli_text(v->about, "sort"));
		bool percentile = tc_streq(name, "p50") || tc_streq(name, "p99");
		bool shown = sorted || !(tc_streq(name, "total") || tc_streq(name, "self"));

		columns[i] = (struct cli_column){ name, shown ? 0 : CLI_HIDDEN, NULL };
		columns[i + 1] =
			(struct cli_column){ table->columns[i + 1].name, columns[i].flags, "was" };
		columns[i + 2] =
			(struct cli_column){ table->columns[i + 2].name,
					     sorted || percentile ? CLI_SIGNED : CLI_HIDDEN,
					     "change" };
	}
	if (!cli_tables_are_prose(v->t))
		return cli_print_result(v->t, v->result, styles, TC_ARRAY_SIZE(styles));
	TC_TRY(cli_read_record(v->result, "baseline", &baseline));
	say_title(v);
	say_counts(v, v->about, "Now:      ");
	say_counts(v, &baseline, "Baseline: ");
	return tell_groups(v, "total", styles);
}

struct tc_error *cli_print_latency(struct cli_tables *t, const struct tc_result *result, bool each)
{
	TC_AUTO_CURSOR about = { 0 };
	struct view v = { .t = t, .result = result, .about = &about };

	TC_TRY(cli_read_record(result, "about", &about));
	v.kind = cli_number(&about, "span_kind");
	v.words = words_of[v.kind];
	if (v.kind == TC_SPAN_CALL && cli_number(&about, "has_probes"))
		v.words.title = "Time in functions, asleep or not";
	if (!v.words.title)
		v.words = (struct words){ cli_text(&about, "kind"), "span", .plural = "spans" };
	if (cli_number(&about, "by_label") || tc_streq(cli_text(&about, "by"), "process"))
		v.words.heading = cli_text(&about, "by");
	else if (!tc_streq(cli_text(&about, "by"), "name"))
		v.words.heading = "task";
	else if (cli_has(&about, "key") || !v.words.heading)
		v.words.heading = cli_text(&about, cli_has(&about, "key") ? "key" : "kind");
	return tc_result_table(result, "baseline") ? print_change(&v) : print_measurement(&v, each);
}
