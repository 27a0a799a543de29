/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The worst cases of a latency measurement and their causes, in words or as tables. */
#include <inttypes.h>

#include "analyze/causes.h"
#include "analyze/describe.h"
#include "analyze/latency.h"
#include "base/units.h"
#include "schema/syscalls.h"

#define CAUSES_IN_TEXT 6U
#define INDENT 3
#define MAX_ERRNO 4095

static bool is_wait(const struct tc_span *span)
{
	return span->kind == TC_SPAN_WAKEUP || span->kind == TC_SPAN_PREEMPT;
}

static bool is_in_task(const struct tc_span *span)
{
	return span->kind == TC_SPAN_SYSCALL || span->kind == TC_SPAN_MARKER;
}

static struct tc_error *find_causes(const struct tc_latency *latency, const struct tc_span *span,
				    struct tc_causes *out)
{
	/* Without switches, a task that slept would seem to have run. */
	if (is_in_task(span) && !latency->has_switches)
		return NULL;
	return tc_causes_find(latency->trace, &latency->options.spans, span, out);
}

/* Whether the cause is a task that had the CPU, rather than something that the task itself did. */
static bool is_rival(const struct tc_span *worst, const struct tc_span *cause)
{
	return cause->kind == TC_SPAN_RUN && is_wait(worst);
}

static void describe_cause(struct tc_buf *out, const struct tc_span *worst,
			   const struct tc_span *cause)
{
	if (is_rival(worst, cause)) {
		tc_buf_puts(out, cause->comm);
	} else if (cause->kind == TC_SPAN_RUN) {
		tc_buf_puts(out, "running");
	} else if (cause->kind == TC_SPAN_PREEMPT) {
		tc_buf_puts(out, "waiting for a CPU");
	} else if (cause->kind == TC_SPAN_SLEEP) {
		tc_buf_printf(out, "asleep (%s)", cause->sched.state);
		if (cause->sched.waker.comm) {
			tc_buf_puts(out, ", woken by ");
			tc_describe_waker(out, &cause->sched.waker);
		}
	} else {
		tc_describe_name(out, cause);
	}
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

static void describe_case(struct tc_buf *out, const struct tc_latency *latency,
			  const struct tc_span *span)
{
	if (is_wait(span)) {
		tc_describe_task(out, span->comm, span->pid);
		tc_buf_printf(out, " (prio %d) waited for CPU %u", span->sched.prio, span->cpu);
		return;
	}
	if (span->kind == TC_SPAN_PAIR)
		tc_buf_puts(out, "key ");
	tc_latency_name(latency, span, out);
	if (span->kind == TC_SPAN_BLOCK && span->bytes)
		tc_buf_printf(out, " of %s at sector %" PRIu64, tc_show_size(span->bytes).text,
			      span->address);
	if (span->kind == TC_SPAN_SYSCALL || (span->kind == TC_SPAN_BLOCK && span->result)) {
		tc_buf_puts(out, " = ");
		describe_result(out, span->result);
	}
	tc_buf_puts(out, span->kind == TC_SPAN_BLOCK		      ? ", for " :
			 span->kind == TC_SPAN_PAIR		      ? ", begun by " :
			 TC_SPAN_BIT(span->kind) & TC_SPANS_INTERRUPT ? ", interrupting " :
									" in ");
	tc_describe_task(out, span->comm, span->pid);
	tc_buf_printf(out, " on CPU %u", span->start_cpu);
	if (span->cpu != span->start_cpu)
		tc_buf_printf(out, ", ending on CPU %u", span->cpu);
}

static void put_share(struct tc_tables *tables, const struct tc_span *worst, uint64_t time,
		      const char *text)
{
	tc_table_row(tables,
		     (struct tc_cell[]){ tc_cell_uint(time), tc_cell_percent(time, worst->duration),
					 tc_cell_text(text) });
}

/* Of a wait, only the causes on `cpu`. */
static struct tc_error *tell_causes(const struct tc_span *worst, const struct tc_causes *causes,
				    uint32_t cpu, struct tc_tables *tables)
{
	static const struct tc_column columns[] = {
		{ .name = "time", .unit = TC_UNIT_DURATION },
		{ .name = "share", .unit = TC_UNIT_PERCENT },
		{ .name = "cause" },
	};
	static const struct tc_table table = { TC_COLUMNS(columns), .no_headings = true,
					       .indent = INDENT + 2 };
	uint64_t known = 0, rest = 0;
	TC_AUTO_BUF text = { 0 };
	size_t count = 0;

	tc_table_begin(tables, &table);
	for (size_t i = 0; i < causes->count; i++) {
		const struct tc_cause *cause = &causes->items[i];

		if (is_wait(worst) && cause->span.cpu != cpu)
			continue;
		known += cause->time;
		if (++count > CAUSES_IN_TEXT) {
			rest += cause->time;
			continue;
		}
		describe_cause(&text, worst, &cause->span);
		if (is_rival(worst, &cause->span) && cause->span.pid) {
			tc_buf_printf(&text, "-%d", cause->span.pid);
			if (cause->span.sched.state)
				tc_buf_printf(&text, " (prio %d)", cause->span.sched.prio);
		}
		if (cause->count > 1)
			tc_buf_printf(&text, ", %s times", tc_show_count(cause->count).text);
		put_share(tables, worst, cause->time, tc_buf_str(&text));
		text.len = 0;
	}
	if (rest) {
		tc_buf_printf(&text, "%s more", tc_show_count(count - CAUSES_IN_TEXT).text);
		put_share(tables, worst, rest, tc_buf_str(&text));
	}
	if (known < worst->duration)
		put_share(tables, worst, worst->duration - known, "not in the trace");
	tc_table_end(tables);
	return tc_buf_error(&text);
}

static struct tc_error *tell_wait(const struct tc_span *span, const struct tc_causes *causes,
				  struct tc_tables *tables)
{
	TC_AUTO_BUF waker = { 0 };

	if (span->sched.waker.comm) {
		tc_describe_waker(&waker, &span->sched.waker);
		tc_tables_say(tables, "%*sWoken by %s.", INDENT, "", tc_buf_str(&waker));
	}
	if (!span->duration)
		return tc_buf_error(&waker);
	if (span->start_cpu != span->cpu) {
		tc_tables_say(tables,
			      "%*sMeanwhile CPU %u, where it was first queued, ran:", INDENT, "",
			      span->start_cpu);
		TC_TRY(tell_causes(span, causes, span->start_cpu, tables));
	}
	tc_tables_say(tables, "%*sMeanwhile CPU %u ran:", INDENT, "", span->cpu);
	TC_TRY(tell_causes(span, causes, span->cpu, tables));
	return tc_buf_error(&waker);
}

static struct tc_error *tell_case(const struct tc_latency *latency, size_t index,
				  struct tc_tables *tables)
{
	const struct tc_span *span = &latency->worst[index];
	__attribute__((cleanup(tc_causes_free))) struct tc_causes causes = { 0 };
	TC_AUTO_BUF text = { 0 };

	TC_TRY(find_causes(latency, span, &causes));
	describe_case(&text, latency, span);
	tc_tables_say(tables, "%zu. %s from %s: %s", index + 1,
		      tc_tables_show(tables, TC_UNIT_DURATION, span->duration).text,
		      tc_tables_show(tables, TC_UNIT_TIME, span->start).text, tc_buf_str(&text));
	TC_TRY(tc_buf_error(&text));
	if (is_wait(span))
		return tell_wait(span, &causes, tables);
	if (causes.count > 1 || (causes.count && is_in_task(span)))
		return tell_causes(span, &causes, 0, tables);
	return NULL;
}

static struct tc_error *put_case(const struct tc_latency *latency, size_t index,
				 struct tc_tables *tables)
{
	static const char *const contexts[] = { "task", "softirq", "irq" };
	const struct tc_span *span = &latency->worst[index];
	const struct tc_waker *waker = &span->sched.waker;
	bool woken = is_wait(span) && waker->comm, block = span->kind == TC_SPAN_BLOCK;
	TC_AUTO_BUF name = { 0 };

	tc_latency_name(latency, span, &name);
	tc_table_row(tables,
		     (struct tc_cell[]){
			     tc_cell_uint(index + 1),
			     tc_cell_uint(span->duration),
			     tc_cell_uint(span->start),
			     tc_cell_uint(span->end),
			     tc_cell_text(tc_buf_str(&name)),
			     tc_cell_text(span->comm),
			     tc_cell_int(span->pid),
			     tc_cell_uint(span->start_cpu),
			     tc_cell_uint(span->cpu),
			     is_wait(span) ? tc_cell_int(span->sched.prio) : TC_NO_CELL,
			     tc_cell_text(woken ? waker->comm : NULL),
			     woken ? tc_cell_int(waker->pid) : TC_NO_CELL,
			     woken ? tc_cell_uint(waker->cpu) : TC_NO_CELL,
			     tc_cell_text(woken ? contexts[waker->context] : NULL),
			     tc_cell_text(woken ? waker->interrupt : NULL),
			     block || span->kind == TC_SPAN_SYSCALL ? tc_cell_int(span->result) :
								      TC_NO_CELL,
			     block ? tc_cell_uint(span->address) : TC_NO_CELL,
			     block ? tc_cell_uint(span->bytes) : TC_NO_CELL,
		     });
	return tc_buf_error(&name);
}

static struct tc_error *put_causes(const struct tc_latency *latency, size_t index,
				   struct tc_tables *tables)
{
	const struct tc_span *worst = &latency->worst[index];
	__attribute__((cleanup(tc_causes_free))) struct tc_causes causes = { 0 };
	TC_AUTO_BUF name = { 0 };

	TC_TRY(find_causes(latency, worst, &causes));
	for (const struct tc_cause *c = causes.items; c && c < causes.items + causes.count; c++) {
		name.len = 0;
		describe_cause(&name, worst, &c->span);
		tc_table_row(tables,
			     (struct tc_cell[]){
				     tc_cell_uint(index + 1),
				     tc_cell_text(tc_span_kind_name(c->span.kind)),
				     tc_cell_text(tc_buf_str(&name)),
				     is_rival(worst, &c->span) ? tc_cell_int(c->span.pid) :
								 TC_NO_CELL,
				     is_wait(worst) ? tc_cell_uint(c->span.cpu) : TC_NO_CELL,
				     tc_cell_uint(c->time),
				     tc_cell_uint(c->count),
			     });
	}
	return tc_buf_error(&name);
}

#define OPTIONAL(name_)                                                                            \
	{                                                                                          \
		.name = (name_), .flags = TC_COLUMN_OPTIONAL                                       \
	}

static const struct tc_column case_columns[] = {
	{ .name = "rank" },
	{ .name = "duration", .unit = TC_UNIT_DURATION },
	{ .name = "start", .unit = TC_UNIT_TIME },
	{ .name = "end", .unit = TC_UNIT_TIME },
	{ .name = "name" },
	{ .name = "comm" },
	{ .name = "pid" },
	{ .name = "start_cpu" },
	{ .name = "cpu" },
	OPTIONAL("prio"),
	OPTIONAL("waker"),
	OPTIONAL("waker_pid"),
	OPTIONAL("waker_cpu"),
	OPTIONAL("waker_context"),
	OPTIONAL("waker_interrupt"),
	OPTIONAL("result"),
	OPTIONAL("sector"),
	OPTIONAL("bytes"),
};

static const struct tc_column cause_columns[] = {
	{ .name = "rank" },
	{ .name = "kind" },
	{ .name = "name" },
	OPTIONAL("pid"),
	OPTIONAL("cpu"),
	{ .name = "time", .unit = TC_UNIT_DURATION },
	{ .name = "count", .unit = TC_UNIT_COUNT },
};

struct tc_error *tc_latency_print_worst(const struct tc_latency *latency, struct tc_tables *tables)
{
	static const struct tc_table cases = { "worst", TC_COLUMNS(case_columns) };
	static const struct tc_table causes = { "causes", TC_COLUMNS(cause_columns) };

	if (tc_tables_are_prose(tables)) {
		if (!latency->nr_worst)
			return NULL;
		tc_tables_gap(tables);
		tc_tables_say(tables, "Worst cases");
		for (size_t i = 0; i < latency->nr_worst; i++)
			TC_TRY(tell_case(latency, i, tables));
		if (is_in_task(latency->worst) && !latency->has_switches)
			tc_tables_say(tables, "To see where their time went, also record: "
					      "-e sched_switch -e sched_waking");
		return NULL;
	}
	tc_table_begin(tables, &cases);
	for (size_t i = 0; i < latency->nr_worst; i++)
		TC_TRY(put_case(latency, i, tables));
	tc_table_end(tables);
	tc_table_begin(tables, &causes);
	for (size_t i = 0; i < latency->nr_worst && tc_table_is_shown(tables); i++)
		TC_TRY(put_causes(latency, i, tables));
	tc_table_end(tables);
	return NULL;
}
