/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/span-plan.h"

#include "kernel/presets.h"

#define NAMES "?task:task_newtask ?task:task_rename ?sched:sched_process_exec"
#define SCHEDULER "sched:sched_switch sched:sched_wakeup sched:sched_wakeup_new ?sched:sched_waking"

enum { SYMBOLS = 1 << 0, BY_TASK = 1 << 1 /* a task's own events are enough for its spans */ };

static const struct source {
	const char *kind, *preset, *events, *tracer;
	unsigned int traits;
} sources[] = {
	{ "run", .events = "sched:sched_switch", .traits = BY_TASK },
	{ "wakeup", .events = SCHEDULER, .traits = BY_TASK },
	{ "preempt", .events = "sched:sched_switch", .traits = BY_TASK },
	{ "sleep", .events = SCHEDULER, .traits = BY_TASK },
	{ "irq", .preset = "irq" },
	{ "softirq", .preset = "irq" },
	{ "syscall", .preset = "syscalls", .traits = BY_TASK },
	{ "block", .preset = "block" },
	{ "lock", .preset = "lock", .traits = SYMBOLS | BY_TASK },
	{ "reclaim", .preset = "reclaim", .traits = BY_TASK },
	{ "kvm", .events = "kvm:kvm_exit kvm:kvm_entry", .traits = BY_TASK },
	{ "workqueue", .events = "workqueue", .traits = SYMBOLS },
	{ "irqsoff", .events = "preemptirq", .traits = SYMBOLS },
	{ "timerlat", .events = "osnoise", .tracer = "timerlat" },
	{ "osnoise", .events = "osnoise", .tracer = "osnoise" },
	{ "function", .tracer = "function_graph", .traits = SYMBOLS | BY_TASK },
	{ 0 },
};

static const struct source *find_source(const char *kind)
{
	const struct source *source = sources;

	while (source->kind && !tc_streq(source->kind, kind))
		source++;
	return source;
}

bool tc_spans_need_symbols(const char *kind)
{
	return find_source(kind)->traits & SYMBOLS;
}

struct tc_error *tc_plan_add_spans(struct tc_plan_buffer *buffer, const char *kind)
{
	const struct source *source = find_source(kind);

	if (tc_streq(kind, "marker"))
		return tc_error_new(TC_EUSAGE, "programs write their markers to the top buffer, "
					       "which --live leaves alone: record them instead");
	if (!source->kind)
		return tc_error_new(TC_EUSAGE, "spans of the kind '%s' cannot be traced live",
				    kind);
	if (tc_streq(kind, "function") && !buffer->functions.count)
		return tc_error_new(TC_EUSAGE, "to time functions live, name them: "
					       "trace-cmd latency function --live --name GLOB");
	TC_TRY(source->preset ? tc_plan_add_preset(buffer, source->preset) : NULL);
	TC_TRY(source->events ? tc_plan_add_events(buffer, source->events) : NULL);
	TC_TRY(source->tracer ? tc_plan_set(&buffer->tracer, source->tracer) : NULL);
	return tc_plan_add_events(buffer, NAMES);
}

static struct tc_error *add_pair(struct tc_plan_buffer *buffer, const struct tc_strings *ends)
{
	for (size_t i = 0; i < ends->count; i++) {
		TC_AUTO_FREE char *event = strndup(ends->items[i], strcspn(ends->items[i], ". "));

		TC_TRY_ALLOC(event);
		TC_TRY(tc_plan_add_event(buffer, event, NULL));
	}
	return tc_plan_add_events(buffer, NAMES);
}

struct tc_error *tc_plan_add_latency(struct tc_plan_buffer *buffer,
				     const struct tc_latency_options *options,
				     const struct tc_selection *selection)
{
	const char *kind = options->kind, *by = options->by ?: "";

	if (!kind)
		return add_pair(buffer, &options->between);
	for (size_t i = 0; tc_streq(kind, "function") && i < options->names.count; i++)
		TC_TRY_ALLOC(tc_strings_add(&buffer->functions, options->names.items[i]));
	TC_TRY(tc_plan_add_spans(buffer, kind));
	if (tc_streq(kind, "sleep") && (tc_streq(by, "caller") || tc_streq(by, "stack")))
		TC_TRY(tc_plan_add_events(buffer, "sched:sched_switch@stacktrace"));
	if (!(find_source(kind)->traits & BY_TASK) ||
	    selection->nr_pids < tc_selection_nr_tasks(selection))
		return NULL;
	for (size_t i = 0; i < selection->nr_pids; i++)
		TC_TRY(tc_plan_add_pid(buffer, selection->pids[i]));
	return NULL;
}
