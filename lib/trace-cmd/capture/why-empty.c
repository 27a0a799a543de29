/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/why-empty.h"

#include "kernel/events.h"
#include "kernel/tracefs.h"

static bool has_filter(const struct tc_plan_buffer *buffer)
{
	bool found = false;

	for (size_t i = 0; i < buffer->nr_events; i++)
		found |= buffer->events[i].filter != NULL;
	for (size_t i = 0; i < buffer->nr_probes; i++)
		found |= buffer->probes[i].filter != NULL;
	return found;
}

static bool traces_nothing(const char *instance)
{
	TC_AUTO_STRINGS events = { 0 };

	tc_error_free(tc_events_enabled(instance, &events));
	return !events.count && tc_tracefs_holds(instance, "current_tracer", "nop");
}

static const char *likely_cause(const struct tc_plan_buffer *buffer, bool extracted)
{
	if (extracted)
		return traces_nothing(buffer->name) ?
			       "no event or tracer is on: 'trace-cmd start' comes first" :
			       "tracing was off, nothing happened, or the buffer has been read since";
	if (buffer->sample_rate && traces_nothing(buffer->name))
		return "the tasks and CPUs that were sampled were idle";
	if (traces_nothing(buffer->name))
		return "no event or tracer was on, and nothing wrote to trace_marker";
	if (buffer->nr_pids)
		return "the threads of -P did nothing that was traced; other threads were left out";
	if (buffer->follow_command && !buffer->follow_children)
		return "-F follows only the command's first thread: -c adds its threads and children";
	if (has_filter(buffer))
		return "nothing passed the filter of -f";
	if (buffer->functions.count || buffer->graph_functions.count || buffer->module)
		return "the functions of -l, -g or --module were not called";
	if (buffer->follow_command)
		return "the command did nothing that was traced";
	if (!buffer->cpumask)
		return "nothing that was traced happened in that time";
	return "nothing that was traced happened on the CPUs of -M";
}

void tc_explain_empty(const struct tc_plan *plan, bool extracted, bool disturbed,
		      const struct tc_context *ctx)
{
	/* The last is an instance, if there is one: a top buffer beside those is often idle. */
	const struct tc_plan_buffer *buffer = &plan->buffers[plan->nr_buffers - 1];

	/* A machine that only records others is not expected to have events. */
	if (!buffer->used && !buffer->wanted && !*buffer->name && !plan->no_reset)
		return;
	tc_log(ctx, TC_LOG_WARNING, "there are no events; most likely, %s",
	       disturbed ? "tracing was stopped or changed before any came" :
			   likely_cause(buffer, extracted));
}
