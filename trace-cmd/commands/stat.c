/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/cat.h"
#include "cli/instances.h"
#include "kernel/clock.h"
#include "kernel/cpus.h"
#include "kernel/events.h"
#include "kernel/reset.h"
#include "kernel/tracefs.h"

struct stat_args {
	struct instance_args instances;
	bool options;
};

static void add_section(struct tc_buf *out, const char *heading, const char *indent,
			const struct tc_strings *lines)
{
	if (lines->count)
		tc_buf_printf(out, "\n%s:\n", heading);
	for (size_t i = 0; i < lines->count; i++)
		tc_buf_printf(out, "%s%s\n", indent, lines->items[i]);
}

static struct tc_error *add_file(struct tc_buf *out, const char *heading, const char *indent,
				 const char *instance, const char *file)
{
	TC_AUTO_STRINGS lines = { 0 };

	TC_TRY(tc_tracefs_read_lines(instance, file, &lines));
	add_section(out, heading, indent, &lines);
	return NULL;
}

/* "HEADING: VALUE", unless the file is missing or holds what is usual. */
static struct tc_error *add_unusual(struct tc_buf *out, const char *heading, const char *instance,
				    const char *file, const char *usual)
{
	TC_AUTO_STRINGS lines = { 0 };

	TC_TRY(tc_tracefs_read_lines(instance, file, &lines));
	if (lines.count && !tc_streq(lines.items[0], usual))
		tc_buf_printf(out, "\n%s: %s\n", heading, lines.items[0]);
	return NULL;
}

/* The parts of the listing that come from a walk over the events, in the kernel's order. */
struct event_lists {
	struct tc_buf systems, events, filters, triggers;
};

static void event_lists_free(struct event_lists *lists)
{
	tc_buf_free(&lists->systems);
	tc_buf_free(&lists->events);
	tc_buf_free(&lists->filters);
	tc_buf_free(&lists->triggers);
}

static struct tc_error *list_event(struct event_lists *lists, const char *instance,
				   const char *event, bool active)
{
	TC_AUTO_STRINGS triggers = { 0 };
	TC_AUTO_FREE char *filter = NULL;

	TC_TRY(tc_event_filter(instance, event, &filter));
	if (filter)
		tc_buf_printf(&lists->filters, "  %s \"%s\"\n", event, filter);
	if (active)
		TC_TRY(tc_tracefs_read_lines(instance, tc_event_file(event, "trigger").text,
					     &triggers));
	for (size_t i = 0; i < triggers.count; i++)
		tc_buf_printf(&lists->triggers, "  %s \"%s\"\n", event, triggers.items[i]);
	return NULL;
}

static struct tc_error *list_system(struct event_lists *lists, const char *instance,
				    const char *system, const struct tc_strings *enabled,
				    const struct tc_strings *active)
{
	TC_AUTO_STRINGS events = { 0 };
	TC_AUTO_BUF names = { 0 };
	size_t nr_enabled = 0;

	TC_TRY(tc_events_of_system(system, &events));
	for (size_t i = 0; i < events.count; i++) {
		const char *event = events.items[i];

		TC_TRY(list_event(lists, instance, event, tc_strings_search(active, event)));
		if (!tc_strings_search(enabled, event))
			continue;
		nr_enabled++;
		tc_buf_printf(&names, "        %s\n", event + strlen(system) + 1);
	}
	if (nr_enabled && nr_enabled == events.count)
		tc_buf_printf(&lists->systems, "   %s\n", system);
	else if (nr_enabled)
		tc_buf_printf(&lists->events, "    %s\n%s", system, tc_buf_str(&names));
	return NULL;
}

static void add_list(struct tc_buf *out, const char *heading, struct tc_buf *list)
{
	if (list->len)
		tc_buf_printf(out, "%s:\n%s", heading, tc_buf_str(list));
}

static struct tc_error *add_events(struct tc_buf *out, const char *instance)
{
	__attribute__((cleanup(event_lists_free))) struct event_lists lists = { 0 };
	TC_AUTO_STRINGS systems = { 0 };
	TC_AUTO_STRINGS enabled = { 0 };
	TC_AUTO_STRINGS active = { 0 };

	TC_TRY(tc_events_systems(&systems));
	TC_TRY(tc_events_enabled(instance, &enabled));
	TC_TRY(tc_events_active(instance, &active));
	for (size_t i = 0; i < systems.count; i++) {
		if (!tc_streq(systems.items[i], TC_TRACER_SYSTEM))
			TC_TRY(list_system(&lists, instance, systems.items[i], &enabled, &active));
	}
	tc_buf_puts(out, "\nEvents:\n");
	if (!enabled.count) {
		tc_buf_puts(out, " All disabled\n");
	} else if (tc_tracefs_holds(instance, "events/enable", "1")) {
		tc_buf_puts(out, " All enabled\n");
	} else {
		add_list(out, " Individual systems", &lists.systems);
		add_list(out, " Individual events", &lists.events);
	}
	add_list(out, "\nFilters", &lists.filters);
	add_list(out, "\nTriggers", &lists.triggers);
	return NULL;
}

static struct tc_error *add_buffer(struct tc_buf *out, const char *instance)
{
	TC_AUTO_FREE char *size = NULL;
	TC_AUTO_FREE char *clock = NULL;
	TC_AUTO_FREE char *all_cpus = NULL;

	TC_TRY(tc_tracefs_read_text(instance, "buffer_size_kb", &size));
	if (!strstr(size, "expanded")) {
		tc_buf_printf(out, "\nBuffer size in kilobytes (per cpu):\n   %s\n", size);
		TC_TRY(add_file(out, "Buffer total size in kilobytes", "   ", instance,
				"buffer_total_size_kb"));
	}
	TC_TRY(tc_clock_current(instance, &clock));
	if (!tc_streq(clock, "local"))
		tc_buf_printf(out, "\nClock: %s\n", clock);
	TC_TRY(tc_cpumask_spell("-1", tc_kernel_cpus(), &all_cpus));
	TC_TRY(add_unusual(out, "CPU mask", instance, "tracing_cpumask", all_cpus));
	return add_unusual(out, "Max Latency", instance, "tracing_max_latency", "0");
}

static struct tc_error *add_dynamic_events(struct tc_buf *out)
{
	static const struct {
		const char *heading;
		unsigned int kinds;
	} sections[] = {
		{ "Kprobe events", TC_DYNAMIC_KPROBE | TC_DYNAMIC_KRETPROBE },
		{ "Uprobe events", TC_DYNAMIC_UPROBE | TC_DYNAMIC_URETPROBE },
		{ "Function probe events", TC_DYNAMIC_FPROBE },
		{ "Event probes", TC_DYNAMIC_EPROBE },
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(sections); i++) {
		TC_AUTO_STRINGS definitions = { 0 };

		TC_TRY(tc_dynamic_events(sections[i].kinds, &definitions));
		add_section(out, sections[i].heading, "   ", &definitions);
	}
	return add_file(out, "Synthetic events", "   ", "", "synthetic_events");
}

static struct tc_error *add_instance(struct tc_buf *out, const char *instance, bool with_options)
{
	static const char *const function_lists[][2] = {
		{ "Function Filter", "set_ftrace_filter" },
		{ "Function No Trace", "set_ftrace_notrace" },
		{ "Function Graph Filter", "set_graph_function" },
		{ "Function Graph No Trace", "set_graph_notrace" },
	};
	TC_AUTO_STRINGS lines = { 0 };

	TC_TRY(add_unusual(out, "Tracer", instance, "current_tracer", "nop"));
	TC_TRY(add_events(out, instance));
	for (size_t i = 0; i < TC_ARRAY_SIZE(function_lists); i++)
		TC_TRY(add_file(out, function_lists[i][0], "   ", instance, function_lists[i][1]));
	TC_TRY(add_buffer(out, instance));
	if (!*instance)
		TC_TRY(add_dynamic_events(out));
	TC_TRY(add_file(out, "Filtered event PIDs", "", instance, "set_event_pid"));
	TC_TRY(add_file(out, "Filtered function tracer PIDs", "", instance, "set_ftrace_pid"));
	if (with_options)
		TC_TRY(tc_tracefs_options(instance, &lines));
	add_section(out, "Options", "   ", &lines);
	tc_buf_printf(out, "\nTracing is %s\n\n",
		      tc_tracefs_holds(instance, "tracing_on", "0") ? "disabled" : "enabled");
	TC_TRY(add_file(out, "Error log", "", instance, "error_log"));
	tc_strings_free(&lines);
	if (!*instance)
		TC_TRY(tc_tracefs_instances(&lines));
	add_section(out, "Instances", " ", &lines);
	return NULL;
}

static struct tc_error *stat_run(void *context, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	const struct stat_args *args = context;
	TC_AUTO_STRINGS names = { 0 };
	TC_AUTO_BUF text = { 0 };

	TC_TRY(instances_resolve(&args->instances, &names));
	for (size_t i = 0; i < names.count; i++) {
		if (*names.items[i])
			tc_buf_printf(&text, "%sInstance: %s\n", i ? "---------------\n" : "",
				      names.items[i]);
		TC_TRY(add_instance(&text, names.items[i], args->options));
	}
	if (tc_tracefs_holds("", TC_STACK_TRACER_SWITCH, "1"))
		tc_buf_puts(&text, "Stack tracing is enabled\n\n");
	TC_TRY(tc_buf_error(&text));
	return cat_text(text.data, text.len);
}

static const struct cli_option stat_options[] = {
	CLI_INCLUDE(struct stat_args, instances, instance_options),
	CLI_FLAG(struct stat_args, options, 'o', NULL, "list ftrace's options too"), CLI_END
};

CLI_COMMAND(cmd_stat) = {
	.name = "stat",
	.summary = "show what is being traced, and how",
	.group = CLI_GROUP_RECORD,
	.options = stat_options,
	.args_size = sizeof(struct stat_args),
	.run = stat_run,
};
