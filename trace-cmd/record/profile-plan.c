/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What --profile and -H trace. */
#include "analyze/legacy/profile.h"
#include "kernel/tracefs.h"
#include "record/args.h"

const struct cli_option record_profile_options[] = {
	CLI_FLAG(struct record_args, profile, 0, "profile", "trace what report --profile needs"),
	CLI_FLAG(struct record_args, only_named, 'S', NULL,
		 "for a profile, trace only what the command line names"),
	CLI_LIST(struct record_args, hooks, 'H', NULL, "HOOK",
		 "time from one event to another: START,FIELD/END,FIELD"),
	CLI_FLAG(struct record_args, global_irqs, 'G', NULL,
		 "in a profile, count interrupts for their CPU, not for a task"),
	CLI_FLAG(struct record_args, by_comm, 0, "by-comm",
		 "in a profile, add up tasks of one name"),
	CLI_END
};

/* It goes before the events of the command line, which may then leave it out with -v. */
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

static struct tc_error *add_defaults(struct tc_plan_buffer *buffer, bool may_graph)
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

static struct tc_error *add_hook_events(struct tc_plan_buffer *buffer, const char *text)
{
	__attribute__((cleanup(tc_hook_free))) struct tc_hook hook = { 0 };

	TC_TRY(tc_error_wrap(tc_hook_parse(text, &hook), "-H"));
	TC_TRY(add_first(buffer, hook.start_system, hook.start_event, hook.stack, false));
	return add_first(buffer, hook.end_system, hook.end_event, false, false);
}

struct tc_error *record_plan_profile(struct record_args *args)
{
	struct tc_plan_buffer *buffer = args->plan->buffers;

	if (args->only_named && !args->profile)
		return tc_error_new(TC_EUSAGE, "-S needs --profile");
	if (!tc_plan_records(args->plan, buffer))
		buffer++;
	/* Before Linux 6.10, only the top buffer can graph functions. */
	if (args->profile && !args->only_named)
		TC_TRY(add_defaults(buffer, !*buffer->name && !args->private_buffer));
	for (size_t i = 0; i < args->hooks.count; i++)
		TC_TRY(add_hook_events(buffer, args->hooks.items[i]));
	return NULL;
}
