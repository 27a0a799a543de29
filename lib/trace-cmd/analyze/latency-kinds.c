/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a latency measurement is of, and what its rows are. */
#include "analyze/latency.h"
#include "base/suggest.h"
#include "base/units.h"

#define BY(what) (1U << TC_BY_##what)
#define COMMON_BYS (BY(TYPE) - 1)
#define BY_STACKS (BY(CALLER) | BY(STACK))

/* A new kind needs only its row. cli/latency.c may have better words for it than its name. */
static const struct tc_latency_kind kinds[] = {
	{ "wakeup", TC_SPAN_WAKEUP, TC_LATENCY_WAITS, "wakeup events", BY(WAKER) },
	{ "preempt", TC_SPAN_PREEMPT, TC_LATENCY_WAITS, "sched_switch events", 0 },
	{ "sleep", TC_SPAN_SLEEP, TC_LATENCY_IN_TASK, "sched_switch events",
	  BY_STACKS | BY(WAKER) },
	{ "lock", TC_SPAN_LOCK, TC_LATENCY_IN_TASK, "lock contention events or futex waits",
	  BY(TYPE) | BY(LOCK) | BY_STACKS | BY(WAKER) },
	{ "irq", TC_SPAN_IRQ, TC_LATENCY_NESTS, "interrupt events", 0 },
	{ "syscall", TC_SPAN_SYSCALL, TC_LATENCY_IN_TASK | TC_LATENCY_RETURNS, "system call events",
	  0 },
	{ "function", TC_SPAN_CALL, TC_LATENCY_NESTS, "function graph events", 0 },
	{ "block", TC_SPAN_BLOCK, TC_LATENCY_OUTLIVES | TC_LATENCY_RETURNS, "block request events",
	  0 },
	{ "marker", TC_SPAN_MARKER, TC_LATENCY_IN_TASK | TC_LATENCY_NESTS,
	  "B|pid|name and E markers, which programs write to trace_marker", 0 },
	{ "timerlat", TC_SPAN_TIMERLAT, TC_LATENCY_NESTS, "records of the timerlat tracer",
	  BY(TYPE) },
	{ "osnoise", TC_SPAN_OSNOISE, TC_LATENCY_OUTLIVES, "osnoise events", BY(TYPE) },
	{ "irqsoff", TC_SPAN_IRQSOFF, TC_LATENCY_OUTLIVES, "irq_disable or preempt_disable events",
	  BY(TYPE) },
	{ "kvm", TC_SPAN_KVM, TC_LATENCY_IN_TASK, "kvm_exit and kvm_entry events", BY(TYPE) },
	{ "workqueue", TC_SPAN_WORK, TC_LATENCY_IN_TASK, "workqueue events", BY(TYPE) },
	{ "reclaim", TC_SPAN_RECLAIM, TC_LATENCY_IN_TASK | TC_LATENCY_RETURNS,
	  "reclaim or compaction events", 0 },
};

static const struct tc_latency_kind between = { "between", TC_SPAN_PAIR,
						TC_LATENCY_OUTLIVES | TC_LATENCY_IN_TASK,
						"such events", 0 };

const char *const tc_latency_bys[] = {
	[TC_BY_DEFAULT] = "",	     [TC_BY_TASK] = "task",   [TC_BY_COMM] = "comm",
	[TC_BY_PROCESS] = "process", [TC_BY_NAME] = "name",   [TC_BY_CPU] = "cpu",
	[TC_BY_TYPE] = "type",	     [TC_BY_LOCK] = "lock",   [TC_BY_CALLER] = "caller",
	[TC_BY_STACK] = "stack",     [TC_BY_WAKER] = "waker", [TC_BY_FIELD] = NULL,
};

struct tc_error *tc_latency_kind_find(const char *name, const struct tc_latency_kind **out)
{
	struct tc_suggest nearest = { .wanted = name };
	TC_AUTO_BUF list = { 0 };

	for (size_t i = 0; i < TC_ARRAY_SIZE(kinds); i++) {
		if (tc_streq(name, kinds[i].name)) {
			*out = &kinds[i];
			return NULL;
		}
		tc_suggest_offer(&nearest, kinds[i].name);
		tc_buf_printf(&list, "%s%s", i ? ", " : "", kinds[i].name);
	}
	return tc_error_hint(
		tc_suggest_hint(&nearest,
				tc_error_new(TC_EUSAGE, "'%s' is not a kind of latency", name)),
		"the kinds are %s", tc_buf_str(&list));
}

static struct tc_error *choose_by(struct tc_latency *latency)
{
	const struct tc_latency_kind *kind = latency->kind;
	const char *word = latency->options.by;
	TC_AUTO_BUF list = { 0 };

	latency->by = kind->traits & TC_LATENCY_WAITS ? TC_BY_TASK : TC_BY_NAME;
	if (!word)
		return NULL;
	for (latency->by = TC_BY_TASK; latency->by < TC_BY_FIELD; latency->by++) {
		if (!((COMMON_BYS | kind->bys) & 1U << latency->by))
			continue;
		if (tc_streq(word, tc_latency_bys[latency->by]))
			return NULL;
		if (latency->by > TC_BY_NAME)
			tc_buf_printf(&list, "%s%s", list.len ? ", " : "",
				      tc_latency_bys[latency->by]);
	}
	if (kind == &between)
		return tc_span_ends_group(latency->base.spans.between, word);
	return tc_error_hint(tc_error_new(TC_EUSAGE, "by: '%s' is not task, comm or name", word),
			     "%s can also be grouped by %s", kind->name, tc_buf_str(&list));
}

struct tc_error *tc_latency_choose(struct tc_latency *latency)
{
	const struct tc_latency_options *options = &latency->options;
	struct tc_span_options *spans = &latency->base.spans;
	struct tc_trace *trace = latency->base.trace;

	if (options->between.count != (options->kind ? 0 : 2))
		return tc_error_new(TC_EUSAGE,
				    "latency needs either a kind, or two fields to time between");
	latency->kind = &between;
	if (options->kind)
		TC_TRY(tc_latency_kind_find(options->kind, &latency->kind));
	else
		TC_TRY(tc_error_wrap(tc_span_ends_parse(trace->sources->schema,
							options->between.items[0],
							options->between.items[1], spans->between),
				     "%s", tc_file_name(trace->files[0])));
	spans->kinds = latency->kind->span == TC_SPAN_IRQ ? TC_SPANS_INTERRUPT :
							    TC_SPAN_BIT(latency->kind->span);
	spans->paths |= !!(latency->kind->bys & BY_STACKS);
	return choose_by(latency);
}

void tc_latency_warn_of_clashes(const struct tc_latency *latency)
{
	const struct tc_span_counts *counts = tc_spans_counts(latency->base.engine);
	const struct tc_span_end *ends = latency->base.spans.between;
	const struct tc_file *file = latency->base.trace->files[0];
	const uint64_t *differing = counts->clashes.differing;
	size_t most = 0;

	for (size_t i = 1; i < ends->nr_shared; i++)
		most = differing[i] > differing[most] ? i : most;
	if (differing[most])
		tc_log(tc_file_context(file), TC_LOG_WARNING,
		       "%s: keys may collide: the two events differ in %s in %s of the pairs; "
		       "if that tells them apart, add it to both keys",
		       tc_file_name(file), ends->shared[most]->name,
		       tc_show_count(differing[most]).text);
	if (counts->clashes.reopened)
		tc_log(tc_file_context(file), TC_LOG_WARNING,
		       "%s: keys collide: %s of the %s events came while their key was open, and "
		       "the earlier was left out; a longer key or a condition may tell them apart",
		       tc_file_name(file), tc_show_count(counts->clashes.reopened).text,
		       ends->event->name);
}
