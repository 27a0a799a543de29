/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/analysis.h"
#include "cli/cat.h"
#include "dat/meta.h"
#include "kernel/cpus.h"
#include "kernel/events.h"
#include "kernel/histogram.h"
#include "kernel/tracefs.h"

struct shown {
	const char *file;
	const char *event; /* a pattern, if `file` is an event's */
};

struct show_args {
	const char *instance;
	int64_t cpu;
	bool pipe, snapshot, name;
	struct shown *settings;
	size_t nr_settings;
	struct cli_tables_args tables;
	bool as_tables;
};

/* The rows without a callback each name a file. */
static struct tc_error *take_setting(void *context, const struct cli_option *row, const char *value,
				     bool *taken)
{
	static const char *const renamed[][2] = {
		{ "buffer_size", "buffer_size_kb" },
		{ "buffer_total_size", "buffer_total_size_kb" },
		{ "buffer_subbuf_size", "buffer_subbuf_size_kb" },
		{ "ftrace_filter", "set_ftrace_filter" },
		{ "ftrace_notrace", "set_ftrace_notrace" },
		{ "ftrace_pid", "set_ftrace_pid" },
		{ "graph_function", "set_graph_function" },
		{ "graph_notrace", "set_graph_notrace" },
		{ "cpumask", "tracing_cpumask" },
		{ "max_latency", "tracing_max_latency" },
	};
	struct show_args *args = context;
	struct shown *shown;

	if (!row->name)
		return NULL;
	args->as_tables |= tc_streq(row->name, "format") || tc_streq(row->name, "table");
	*taken = row->kind == CLI_KIND_CALL && !row->call && !row->letter;
	if (!*taken)
		return NULL;
	shown = TC_PUSH(args->settings, args->nr_settings);
	TC_TRY_ALLOC(shown);
	*shown = (struct shown){ row->name, value };
	for (size_t i = 0; i < TC_ARRAY_SIZE(renamed); i++) {
		if (tc_streq(renamed[i][0], row->name))
			shown->file = renamed[i][1];
	}
	return NULL;
}

static struct tc_error *show_file(const struct show_args *args, const char *file)
{
	TC_AUTO_FREE char *path = NULL;

	TC_TRY(tc_tracefs_require(args->instance, file));
	TC_TRY(tc_tracefs_path(args->instance, file, &path));
	if (args->name)
		puts(path);
	return cat_file(args->instance, file);
}

static struct tc_error *read_histograms(const struct show_args *args, const char *file,
					struct tc_histograms *set)
{
	TC_AUTO_FREE char *path = NULL;

	TC_TRY(tc_tracefs_require(args->instance, file));
	TC_TRY(tc_tracefs_path(args->instance, file, &path));
	return tc_histograms_read(set, path);
}

/* With a `set`, it adds to that instead. */
static struct tc_error *show_event_files(const struct show_args *args, const struct shown *shown,
					 struct tc_histograms *set)
{
	TC_AUTO_STRINGS events = { 0 };
	bool found = false;

	TC_TRY(tc_events_available(&events));
	for (size_t i = 0; i < events.count; i++) {
		struct tc_event_path file = tc_event_file(events.items[i], shown->file);

		if (!tc_event_matches(shown->event, events.items[i]))
			continue;
		found = true;
		TC_TRY(set ? read_histograms(args, file.text, set) : show_file(args, file.text));
	}
	return found ? NULL : tc_event_missing(shown->event, &events);
}

static struct tc_error *show_tables(const struct show_args *args)
{
	TC_AUTO_HISTOGRAMS set = { 0 };
	TC_AUTO_RESULT result = { 0 };
	TC_AUTO(cli_tables) *t = NULL;
	struct tc_error *err = NULL;

	for (size_t i = 0; i < args->nr_settings; i++)
		TC_TRY(show_event_files(args, &args->settings[i], &set));
	if (!set.count)
		return tc_error_hint(tc_error_new(TC_EFAILED, "%s has no histogram",
						  args->settings->event),
				     "'trace-cmd set -e EVENT -R hist:keys=FIELD' starts one");
	if (set.count > 1 && args->tables.format == CLI_TABLE_CSV && !args->tables.table)
		return tc_error_hint(tc_error_new(TC_EUSAGE,
						  "there are %zu histograms, and CSV holds one",
						  set.count),
				     "choose it with --table; --table hists lists them");
	TC_TRY(tc_histograms_result(&set, &result));
	TC_TRY(cli_tables_new(&args->tables, result.tables->name, &result, &t));
	if (!cli_tables_are_prose(t))
		err = cli_print_result(t, &result, NULL, 0);
	for (size_t i = 0; cli_tables_are_prose(t) && !err && i < result.nr_tables; i++)
		err = cli_print_table(t, &result.tables[i], &(struct cli_style){ .lines = true });
	return tc_error_first(err, cli_tables_finish(t));
}

static bool wants_only_histograms(const struct show_args *args)
{
	for (size_t i = 0; i < args->nr_settings; i++) {
		if (!tc_streq(args->settings[i].file, "hist"))
			return false;
	}
	return args->nr_settings && !args->name;
}

static struct tc_error *show_run(void *context, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	const struct show_args *args = context;
	const char *file = args->pipe ? "trace_pipe" : args->snapshot ? "snapshot" : "trace";

	if (args->pipe && args->snapshot)
		return tc_error_new(TC_EUSAGE, "-p cannot go with -s");
	if (args->nr_settings && (args->pipe || args->snapshot || args->cpu >= 0))
		return tc_error_new(TC_EUSAGE,
				    "-p, -s and -c are for the trace, not for a setting");
	if (args->as_tables && !wants_only_histograms(args))
		return tc_error_new(TC_EUSAGE, "--format and --table are for --hist alone");
	TC_TRY(tc_tracefs_check_instance(args->instance));
	if (args->as_tables)
		return show_tables(args);
	for (size_t i = 0; i < args->nr_settings; i++)
		TC_TRY(args->settings[i].event ? show_event_files(args, &args->settings[i], NULL) :
						 show_file(args, args->settings[i].file));
	if (args->nr_settings)
		return NULL;
	if (args->cpu < 0)
		return show_file(args, file);
	TC_TRY(tc_cpu_check((uint32_t)args->cpu));
	return show_file(args, tc_cpu_file((uint32_t)args->cpu, file).text);
}

static void show_cleanup(void *args)
{
	free(((struct show_args *)args)->settings);
}

#define SETTING(name, value, help) CLI_CALL(NULL, 0, name, value, help)

static const struct cli_option show_options[] = {
	CLI_FLAG(struct show_args, pipe, 'p', NULL,
		 "read trace_pipe, which takes events out and waits"),
	CLI_FLAG(struct show_args, snapshot, 's', NULL, "read the snapshot"),
	CLI_INT(struct show_args, cpu, 'c', NULL, "CPU", 0, TC_MAX_CPUS - 1, "read only this CPU"),
	CLI_STR(struct show_args, instance, 'B', NULL, "INSTANCE", "read this instance"),
	CLI_FLAG(struct show_args, name, 'f', NULL, "print the file's path first"),
	SETTING("tracing_on", NULL, "show whether tracing is on"),
	SETTING("current_tracer", NULL, "show the tracer"),
	SETTING("buffer_size", NULL, "show the size of each CPU's buffer, in KiB"),
	SETTING("buffer_total_size", NULL, "show the size of all of them"),
	SETTING("buffer_subbuf_size", NULL, "show the size of the buffer's pages"),
	SETTING("buffer_percent", NULL, "show how full the buffer gets before readers wake"),
	SETTING("ftrace_filter", NULL, "show the functions that are traced"),
	SETTING("ftrace_notrace", NULL, "show those that are not"),
	SETTING("ftrace_pid", NULL, "show the tasks whose functions are traced"),
	SETTING("graph_function", NULL, "show the functions that are graphed"),
	SETTING("graph_notrace", NULL, "show those that are not"),
	SETTING("cpumask", NULL, "show the CPUs that are traced"),
	SETTING("max_latency", NULL, "show the worst latency, in microseconds"),
	SETTING("hist", "EVENT", "show an event's histograms"),
	CLI_INCLUDE(struct show_args, tables.format, cli_table_format_options),
	CLI_STR(struct show_args, tables.table, 0, "table", "NAME",
		"of the histograms, print only this table"),
	SETTING("trigger", "EVENT", "show an event's triggers"),
	CLI_END
};

CLI_COMMAND(cmd_show) = {
	.name = "show",
	.summary = "print the kernel's buffer, or one of its settings",
	.group = CLI_GROUP_RECORD,
	.options = show_options,
	CLI_DEFAULTS(struct show_args, .instance = "", .cpu = -1),
	.intercept = take_setting,
	.run = show_run,
	.cleanup = show_cleanup,
};
