/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/profile-plan.h"

#include "analyze/legacy/profile.h"
#include "kernel/tracefs.h"

static struct tc_error *add_first(struct tc_plan_buffer *buffer, const char *system,
				  const char *name, bool stack, bool optional)
{
	TC_AUTO_FREE char *pattern = tc_format("%s:%s", system ? system : "*", name);
	struct tc_plan_event *slot, event;

	TC_TRY_ALLOC(pattern);
	TC_TRY(tc_plan_add_event(buffer, pattern, &slot));
	slot->optional = optional;
	TC_TRY_ALLOC(!stack || tc_strings_add(&slot->triggers, "stacktrace"));
	event = *slot;
	memmove(buffer->events + 1, buffer->events, (buffer->nr_events - 1) * sizeof(event));
	buffer->events[0] = event;
	return NULL;
}

struct tc_error *tc_plan_add_profile(struct tc_plan_buffer *buffer, bool may_graph)
{
	static const struct {
		const char *system, *name;
		bool stack;
	} events[] = {
		{ "sched", "sched_switch", true },
		{ "sched", "sched_wakeup", true },
		{ "sched", "sched_process_exec", false },
		{ "exceptions", "page_fault_user", false },
		{ "irq", "irq_handler_*", false },
		{ "irq", "softirq_*", false },
		{ "raw_syscalls", "*", false },
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(events); i++)
		TC_TRY(add_first(buffer, events[i].system, events[i].name, events[i].stack, true));
	if (buffer->tracer || !may_graph || !tc_tracefs_exists("", "max_graph_depth"))
		return NULL;
	TC_TRY(tc_plan_set(&buffer->tracer, "function_graph"));
	return buffer->max_graph_depth ? NULL : tc_plan_set(&buffer->max_graph_depth, "1");
}

struct tc_error *tc_plan_add_hook(struct tc_plan_buffer *buffer, const char *text)
{
	__attribute__((cleanup(tc_hook_free))) struct tc_hook hook = { 0 };

	TC_TRY(tc_hook_parse(text, &hook));
	TC_TRY(add_first(buffer, hook.start_system, hook.start_event, hook.stack, false));
	return add_first(buffer, hook.end_system, hook.end_event, false, false);
}
