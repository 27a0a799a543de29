/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tables of the worst cases of a latency measurement, and of their causes. */
#include "analyze/causes.h"
#include "analyze/describe.h"
#include "analyze/latency.h"

static const struct tc_column case_columns[] = {
	TC_UINT("rank", NONE),
	TC_UINT("duration", DURATION),
	TC_UINT("start", TIME),
	TC_UINT("end", TIME),
	TC_TEXT("name"),
	TC_TEXT("comm"),
	TC_INT("pid"),
	TC_UINT("start_cpu", NONE),
	TC_UINT("cpu", NONE),
	TC_INT("prio"),
	TC_TEXT("waker"),
	TC_INT("waker_pid"),
	TC_UINT("waker_cpu", NONE),
	TC_TEXT("waker_context"),
	TC_TEXT("waker_interrupt"),
	TC_INT("result"),
	TC_UINT("sector", NONE),
	TC_UINT("bytes", BYTES),
	TC_DETAIL("waker_name", TEXT),
};

static struct tc_error *fill_worst(void *owner, struct tc_table_cursor *cursor)
{
	static const char *const contexts[] = { "task", "softirq", "irq" };
	const struct tc_latency *l = owner;
	bool waits = l->kind->traits & TC_LATENCY_WAITS, block = l->kind->span == TC_SPAN_BLOCK;
	TC_AUTO_BUF name = { 0 };
	TC_AUTO_BUF waker_name = { 0 };
	const struct tc_waker *waker;
	const struct tc_span *span;
	bool woken;
	size_t i;

	if (!tc_table_part(cursor, l->nr_worst, &i))
		return NULL;
	span = &l->worst[i];
	waker = tc_span_waker(span);
	woken = waker;
	tc_latency_name(l, span, &name);
	if (woken)
		tc_describe_waker(&waker_name, waker);
	TC_TRY_ALLOC(!name.failed && !waker_name.failed);
	return TC_TABLE_ADD(
		cursor, tc_datum_uint(i + 1), tc_datum_uint(span->duration),
		tc_datum_uint(span->start), tc_datum_uint(span->end),
		tc_datum_bytes(TC_DATUM_TEXT, name.data, name.len), tc_datum_name(span->comm),
		tc_datum_int(span->pid), tc_datum_uint(span->start_cpu), tc_datum_uint(span->cpu),
		TC_DATUM_IF(waits, tc_datum_int(span->sched.prio)),
		tc_datum_name(woken ? waker->comm : NULL),
		TC_DATUM_IF(woken, tc_datum_int(waker->pid)),
		TC_DATUM_IF(woken, tc_datum_uint(waker->cpu)),
		tc_datum_name(woken ? contexts[waker->context] : NULL),
		tc_datum_name(woken ? waker->interrupt : NULL),
		TC_DATUM_IF(l->kind->traits & TC_LATENCY_RETURNS, tc_datum_int(span->result)),
		TC_DATUM_IF(block, tc_datum_uint(span->address)),
		TC_DATUM_IF(block, tc_datum_uint(span->bytes)),
		TC_DATUM_IF(woken, tc_datum_bytes(TC_DATUM_TEXT, waker_name.data, waker_name.len)));
}

/* A rival is a task that had the CPU, rather than something that the task itself did. */
static void describe_cause(struct tc_buf *out, const struct tc_span *cause, bool rival)
{
	if (rival) {
		tc_buf_puts(out, cause->comm);
	} else if (cause->kind == TC_SPAN_TIMERLAT) {
		tc_buf_puts(out, "until the timer's interrupt");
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

static const struct tc_column cause_columns[] = {
	TC_UINT("rank", NONE),	 TC_TEXT("kind"),	 TC_TEXT("name"),
	TC_INT("pid"),		 TC_UINT("cpu", NONE),	 TC_UINT("time", DURATION),
	TC_UINT("count", COUNT), TC_DETAIL("prio", INT),
};

/* `name` is NULL for the sum of several causes, which its `count` then counts. */
static struct tc_error *add_cause(struct tc_table_cursor *cursor, size_t rank, bool waits,
				  const struct tc_cause *cause, struct tc_buf *name)
{
	const struct tc_span *span = &cause->span;
	bool rival = waits && span->kind == TC_SPAN_RUN;

	if (name) {
		name->len = 0;
		describe_cause(name, span, rival);
	}
	return TC_TABLE_ADD(
		cursor, tc_datum_uint(rank), tc_datum_name(tc_span_kind_name(span->kind)),
		TC_DATUM_IF(name, tc_datum_bytes(TC_DATUM_TEXT, name->data, name->len)),
		TC_DATUM_IF(rival, tc_datum_int(span->pid)),
		TC_DATUM_IF(waits, tc_datum_uint(span->cpu)), tc_datum_uint(cause->time),
		tc_datum_uint(cause->count),
		TC_DATUM_IF(rival && span->sched.state, tc_datum_int(span->sched.prio)));
}

/* A detail has only the longest on each CPU of a wait, or of another case, and the sum of the rest.
 */
static struct tc_error *fill_causes(void *owner, struct tc_table_cursor *cursor)
{
	struct tc_latency *l = owner;
	__attribute__((cleanup(tc_causes_free))) struct tc_causes causes = { 0 };
	bool waits = l->kind->traits & TC_LATENCY_WAITS;
	size_t top = cursor->table->detail ? TC_LATENCY_MAIN_CAUSES : 0, seen[2] = { 0 }, i;
	struct tc_cause rest[2] = { 0 };
	TC_AUTO_BUF name = { 0 };

	/* Without switches, a task that slept would seem to have run. */
	if (!l->base.was_run ||
	    (l->kind->traits & TC_LATENCY_IN_TASK && !tc_latency_has_switches(l)) ||
	    !tc_table_part(cursor, l->nr_worst, &i))
		return NULL;
	if (!l->causes)
		TC_TRY(tc_cause_finder_new(l->base.trace, &l->base.spans, l->worst, l->nr_worst,
					   &l->causes));
	TC_TRY(tc_cause_finder_get(l->causes, i, top, &causes));
	for (const struct tc_cause *c = causes.items; c && c < causes.items + causes.count; c++) {
		bool side = waits && c->span.cpu != l->worst[i].cpu;

		if (!top || seen[side]++ < top) {
			TC_TRY(add_cause(cursor, i + 1, waits, c, &name));
			continue;
		}
		rest[side].span.cpu = c->span.cpu;
		rest[side].time += c->time;
		rest[side].count++;
	}
	for (size_t side = 0; side < TC_ARRAY_SIZE(rest); side++) {
		if (rest[side].count)
			TC_TRY(add_cause(cursor, i + 1, waits, &rest[side], NULL));
	}
	return tc_buf_error(&name);
}

const struct tc_table tc_latency_worst = { "worst", TC_COLUMNS(case_columns), fill_worst };
const struct tc_table tc_latency_causes = { "causes", TC_COLUMNS(cause_columns), fill_causes };
const struct tc_table tc_latency_main_causes = { "main_causes", TC_COLUMNS(cause_columns),
						 fill_causes, .detail = true };
