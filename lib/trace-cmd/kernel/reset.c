/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/reset.h"

#include "kernel/cpus.h"
#include "kernel/events.h"
#include "kernel/tracefs.h"

/* Adds `more` to `*all`, as another line. */
static void collect(struct tc_error **all, struct tc_error *more)
{
	if (*all && more) {
		*all = tc_error_hint(*all, "%s", more->text);
		tc_error_free(more);
	} else if (more) {
		*all = more;
	}
}

/* Some writes are slow even when they change nothing. */
static struct tc_error *put(const char *instance, const char *file, const char *text)
{
	if (!tc_tracefs_exists(instance, file) || tc_tracefs_holds(instance, file, text))
		return NULL;
	return tc_tracefs_write(instance, file, text);
}

struct tc_error *tc_reset_tracing(const char *instance)
{
	struct tc_error *err = put(instance, "current_tracer", "nop");

	collect(&err, put(instance, "events/enable", "0"));
	return err;
}

/* Writes "!LINE" for each line, the last first. Returns how many the kernel took. */
static size_t take_back(const char *instance, const char *file, const struct tc_strings *lines,
			struct tc_error **err)
{
	size_t taken = 0;

	for (size_t i = lines->count; i--;) {
		TC_AUTO_FREE char *removal = tc_format("!%s", lines->items[i]);
		struct tc_error *refusal = removal ? tc_tracefs_append(instance, file, removal) :
						     tc_error_nomem();

		taken += !refusal;
		collect(err, refusal);
	}
	return taken;
}

/* A histogram cannot go before those that use its variables, so this repeats while it gains. */
static struct tc_error *remove_triggers(const char *instance)
{
	TC_AUTO_STRINGS events = { 0 };
	struct tc_error *err = NULL;
	size_t removed;

	TC_TRY(tc_events_active(instance, &events));
	do {
		tc_error_free(TC_TAKE(err));
		removed = 0;
		for (size_t i = 0; i < events.count; i++) {
			TC_AUTO_STRINGS triggers = { 0 };

			collect(&err, tc_event_triggers(instance, events.items[i], &triggers));
			removed += take_back(instance,
					     tc_event_file(events.items[i], "trigger").text,
					     &triggers, &err);
		}
	} while (err && removed);
	return err;
}

static struct tc_error *remove_filters(const char *instance)
{
	TC_AUTO_STRINGS events = { 0 };
	struct tc_error *err = NULL;

	TC_TRY(tc_events_available(&events));
	for (size_t i = 0; i < events.count; i++) {
		struct tc_event_path file = tc_event_file(events.items[i], "filter");

		if (!tc_tracefs_holds(instance, file.text, "none"))
			collect(&err, put(instance, file.text, "0"));
	}
	return err;
}

/* From "NAME [MODULE]:COMMAND:count=3" to "NAME:COMMAND:3", as it would be written. */
static void respell_command(char *line)
{
	char *colon = strchr(line, ':'), *space = strchr(line, ' ');

	if (space && space < colon)
		memmove(space, colon, strlen(colon) + 1);
	tc_trigger_respell(line);
}

/* Emptying a list of functions leaves its commands, such as "vfs_read:stacktrace". */
static struct tc_error *empty_list(const char *instance, const char *file)
{
	TC_AUTO_STRINGS lines = { 0 };
	TC_AUTO_STRINGS commands = { 0 };
	struct tc_error *err = NULL;

	TC_TRY(tc_tracefs_read_lines(instance, file, &lines));
	for (size_t i = 0; i < lines.count; i++) {
		if (!strchr(lines.items[i], ':') || strstr(lines.items[i], ":mod:"))
			continue;
		respell_command(lines.items[i]);
		TC_TRY_ALLOC(tc_strings_add(&commands, lines.items[i]));
	}
	take_back(instance, file, &commands, &err);
	if (lines.count)
		collect(&err, tc_tracefs_write(instance, file, ""));
	return err;
}

struct tc_error *tc_reset_buffer(const char *instance)
{
	static const char *const lists[] = {
		"set_ftrace_filter", "set_ftrace_notrace",    "set_graph_function",
		"set_graph_notrace", "set_ftrace_pid",	      "set_ftrace_notrace_pid",
		"set_event_pid",     "set_event_notrace_pid",
	};
	static const char *const defaults[][2] = {
		{ "options/stacktrace", "0" },	   { "options/func_stack_trace", "0" },
		{ "options/event-fork", "0" },	   { "options/function-fork", "0" },
		{ "options/function-trace", "1" }, { "max_graph_depth", "0" },
		{ "tracing_max_latency", "0" },	   { "error_log", "" },
	};
	TC_AUTO_FREE char *all_cpus = NULL;
	struct tc_error *err = NULL;

	TC_TRY(tc_cpumask_spell("-1", tc_kernel_cpus(), &all_cpus));
	TC_TRY(tc_tracefs_write(instance, "tracing_on", "0"));
	collect(&err, tc_reset_tracing(instance));
	collect(&err, remove_triggers(instance));
	/* Again, for the events that triggers turned on meanwhile. */
	collect(&err, put(instance, "events/enable", "0"));
	collect(&err, remove_filters(instance));
	for (size_t i = 0; i < TC_ARRAY_SIZE(lists); i++)
		collect(&err, empty_list(instance, lists[i]));
	for (size_t i = 0; i < TC_ARRAY_SIZE(defaults); i++)
		collect(&err, put(instance, defaults[i][0], defaults[i][1]));
	collect(&err, put(instance, "tracing_cpumask", all_cpus));
	if (tc_tracefs_exists(instance, "snapshot"))
		tc_error_free(tc_tracefs_write(instance, "snapshot", "0"));
	if (tc_tracefs_exists(instance, "trace_clock"))
		collect(&err, tc_tracefs_write(instance, "trace_clock", "local"));
	collect(&err, tc_tracefs_write(instance, "trace", ""));
	collect(&err, tc_tracefs_write(instance, "tracing_on", "1"));
	return err;
}

static unsigned int kind_of(const char *definition)
{
	const char *place = strchr(definition, ' ');
	bool user = place && place[1] == '/';

	switch (*definition) {
	case 'p':
		return user ? TC_DYNAMIC_UPROBE : TC_DYNAMIC_KPROBE;
	case 'r':
		return user ? TC_DYNAMIC_URETPROBE : TC_DYNAMIC_KRETPROBE;
	case 'e':
		return TC_DYNAMIC_EPROBE;
	case 's':
		return TC_DYNAMIC_SYNTHETIC;
	case 'f':
	case 't':
		return TC_DYNAMIC_FPROBE;
	default:
		return 0;
	}
}

/* Before Linux 5.0 there is a file for each kind of probe, and none for all. */
static const char *file_of(unsigned int kind)
{
	if (tc_tracefs_exists("", "dynamic_events"))
		return "dynamic_events";
	return kind & (TC_DYNAMIC_UPROBE | TC_DYNAMIC_URETPROBE) ? "uprobe_events" :
								   "kprobe_events";
}

struct tc_error *tc_dynamic_events(unsigned int kinds, struct tc_strings *definitions)
{
	const char *kernel = file_of(TC_DYNAMIC_KPROBE), *user = file_of(TC_DYNAMIC_UPROBE);
	TC_AUTO_STRINGS lines = { 0 };

	TC_TRY(tc_tracefs_read_lines("", kernel, &lines));
	if (!tc_streq(kernel, user))
		TC_TRY(tc_tracefs_read_lines("", user, &lines));
	for (size_t i = 0; i < lines.count; i++) {
		if (kind_of(lines.items[i]) & kinds)
			TC_TRY_ALLOC(tc_strings_add(definitions, lines.items[i]));
	}
	return NULL;
}

struct tc_error *tc_reset_dynamic_events(unsigned int kinds)
{
	TC_AUTO_STRINGS definitions = { 0 };
	TC_AUTO_STRINGS removed = { 0 };
	struct tc_error *err = NULL;

	TC_TRY(tc_dynamic_events(kinds, &definitions));
	/* The newest first, since an event probe sits on an older event. */
	for (size_t i = definitions.count; i--;) {
		const char *definition = definitions.items[i], *name = strchrnul(definition, ':');
		TC_AUTO_FREE char *removal = tc_format("-%.*s", (int)strcspn(name, " \t"), name);

		/* One event may have a line for each of several places. */
		if (removal && tc_strings_has(&removed, removal))
			continue;
		if (!removal || !tc_strings_add(&removed, removal))
			return tc_error_first(err, tc_error_nomem());
		collect(&err, tc_tracefs_append("", file_of(kind_of(definition)), removal));
	}
	return err;
}
