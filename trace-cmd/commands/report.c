/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "analyze/legacy/profile.h"
#include "cli/check-events.h"
#include "cli/filter-options.h"
#include "cli/legacy.h"
#include "cli/listings.h"
#include "cli/output.h"
#include "cli/symbol-options.h"
#include "render/pipeline.h"
#include "render/renderer.h"

#define PIPE_SIZE (1 << 20)

struct report_args {
	struct cli_inputs_args inputs;
	bool align_times, test_filters;

	struct tc_formatter_options text;
	struct tc_strings plugin_settings, raw_events, plain_events;
	bool wakeups, check_times, check_events;

	bool profile;
	struct tc_profile_options profiling;

	struct listing_args listing;
};

static struct tc_error *set_quiet(void *args, const char *value TC_UNUSED)
{
	return cli_set_verbosity(args, "error");
}

#define FLAG(member, ...) CLI_FLAG(struct report_args, member, __VA_ARGS__)
#define LIST(member, ...) CLI_LIST(struct report_args, member, __VA_ARGS__)

static const struct cli_option report_options[] = {
	CLI_INCLUDE(struct report_args, inputs, cli_inputs_options),
	FLAG(test_filters, 'T', "filter-test", "show how the filters were understood, and exit"),

	FLAG(text.latency, 'l', NULL, "the latency layout, with flags"),
	FLAG(text.flags, 0, "flags", "add the flags column to the default layout"),
	FLAG(text.raw, 'R', NULL, "show the raw fields of every event"),
	LIST(raw_events, 'r', NULL, "REGEX", "show the raw fields of these events"),
	FLAG(wakeups, 'w', NULL, "show wakeup latencies"),

	FLAG(text.no_plugins, 'N', NULL, "load no plugins"),
	FLAG(text.local_plugins, 'L', NULL, "load only the user's own plugins"),
	LIST(plain_events, 'n', NULL, "REGEX", "use no plugin for these events"),
	LIST(plugin_settings, 'O', NULL, "SETTING", "set a plugin option: [PLUGIN:]NAME[=VALUE]"),

	FLAG(text.nanoseconds, 't', NULL, "show times to the nanosecond"),
	FLAG(text.wall_clock, 0, "date", "show dates and times of day (needs record --date)"),
	FLAG(inputs.clock.no_date, 0, "nodate", "ignore the offset that record --date saved"),
	FLAG(inputs.clock.raw, 0, "raw-ts", "show times without any correction"),
	FLAG(align_times, 0, "align-ts", "count times from the start of the trace"),
	FLAG(text.time_difference, 0, "ts-diff", "show the time since the line before"),
	FLAG(check_times, 0, "ts-check", "warn of times that go back"),

	FLAG(profile, 0, "profile", "show where tasks spent their time, instead of the events"),
	FLAG(profiling.global_irqs, 'G', NULL, "profile interrupts by CPU, not by task"),
	LIST(profiling.hooks, 'H', NULL, "HOOK", "profile the time between two more events"),
	FLAG(profiling.by_comm, 0, "by-comm", "profile tasks of one name together"),

	FLAG(listing.byte_order, 'e', NULL, "show the file's byte order"),
	FLAG(listing.symbols, 'f', NULL, "list the kernel symbols"),
	FLAG(listing.printks, 'P', NULL, "list the trace_printk() formats"),
	FLAG(listing.event_names, 'E', NULL, "list the event types"),
	FLAG(listing.formats, 0, "events", "show the event formats"),
	CLI_STR(struct report_args, listing.format_pattern, 0, "event", "REGEX",
		"show the event formats that match [SYSTEM:]EVENT"),
	FLAG(check_events, 0, "check-events", "check that every event format can be printed"),
	FLAG(listing.cpus, 0, "cpus", "list the CPUs that have events"),
	FLAG(listing.first_event, 0, "first-event", "show the time of each CPU's first event"),
	FLAG(listing.last_event, 0, "last-event", "show the time of each CPU's last event"),
	FLAG(listing.statistics, 0, "stat", "show the kernel's buffer statistics"),
	FLAG(listing.uname, 0, "uname", "show the traced system"),
	FLAG(listing.version, 0, "version", "show the version of the recorder"),

	CLI_INCLUDE_HERE(cli_symbol_options),
	CLI_THREADS,
	CLI_CALL(set_quiet, 'q', NULL, NULL, "show no warnings"),
	CLI_SET(cli_set_verbosity, NULL, 'V', NULL, "[LEVEL]", "the same as --verbose"),
	CLI_END
};

static struct tc_error *check_dates(const struct report_args *args, const struct tc_trace *trace)
{
	if (args->inputs.clock.no_date || args->inputs.clock.raw || args->align_times)
		return tc_error_new(TC_EUSAGE,
				    "--date cannot go with --nodate, --raw-ts or --align-ts");
	for (size_t i = 0; i < trace->nr_files; i++) {
		if (!tc_meta_option(tc_file_meta(trace->files[i]), TC_OPTION_DATE))
			return tc_error_new(
				TC_EFAILED,
				"%s has no time of day: it was not recorded with --date",
				tc_file_name(trace->files[i]));
	}
	tzset();
	return NULL;
}

static struct tc_error *print_events(struct report_args *args, struct tc_trace *trace)
{
	struct tc_pipeline_options options = { .text = args->text,
					       .selection = &args->inputs.filter.selection,
					       .wakeups = args->wakeups,
					       .check_times = args->check_times };
	struct stat output;

	/* A pager or the terminal may show the text, so only a file leaves room for progress. */
	if (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode))
		cli_show_progress("reporting");
	/* Fewer switches between this process and the next; harmless if it is no pipe. */
	fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_SIZE);
	return tc_pipeline_run(trace, &options, STDOUT_FILENO, "standard output");
}

static struct tc_error *print_profile(struct report_args *args, struct tc_trace *trace)
{
	struct tc_span_options scope = { .selection = &args->inputs.filter.selection };
	TC_AUTO(tc_analysis) *profile = NULL;
	TC_AUTO_BUF text = { 0 };

	TC_TRY(tc_analysis_new(&tc_profile_analysis, trace, &scope, &args->profiling, &profile));
	TC_TRY(tc_analysis_run(profile));
	for (size_t i = 0; i < trace->nr_files; i++)
		tc_print_file_heading(trace, i, &text);
	TC_TRY(cli_put_profile(profile, &text));
	return cli_write(&text);
}

static struct tc_error *print_filters(const struct report_args *args, struct tc_trace *trace)
{
	TC_AUTO_BUF text = { 0 };

	TC_TRY(tc_selection_describe(&args->inputs.filter.selection, trace, &text));
	return cli_write(&text);
}

static struct tc_error *report(struct report_args *args, struct tc_trace *trace)
{
	const struct tc_plugin_options plugins = { .local_only = args->text.local_plugins,
						   .settings = &args->plugin_settings,
						   .ctx = &cli_context };

	if (args->check_events)
		return check_events(trace, args->text.no_plugins ? NULL : &plugins);
	if (args->text.wall_clock)
		TC_TRY(check_dates(args, trace));
	if (listing_is_wanted(&args->listing))
		return listing_print(trace, &args->listing, &args->text);
	if (args->test_filters && args->inputs.filter.selection.nr_filters)
		return print_filters(args, trace);
	return args->profile ? print_profile(args, trace) : print_events(args, trace);
}

static struct tc_error *report_run(void *parsed, int argc, char **argv)
{
	struct report_args *args = parsed;
	TC_AUTO(tc_trace) *trace = NULL;

	if (!args->profile &&
	    (args->profiling.hooks.count || args->profiling.global_irqs || args->profiling.by_comm))
		cli_warn("-G, -H and --by-comm have no effect without --profile");
	args->text.bare_times = args->inputs.clock.raw;
	args->text.plugin_settings = &args->plugin_settings;
	args->text.raw_events = &args->raw_events;
	args->text.plain_events = &args->plain_events;
	args->text.ctx = &cli_context;
	for (int i = 0; i < argc; i++)
		TC_TRY(cli_inputs_add(&args->inputs, argv[i]));
	TC_TRY(cli_inputs_open(&args->inputs, args->align_times, &trace));
	TC_TRY(report(args, trace));
	return cli_finish_reading(trace, &args->inputs.filter.selection);
}

static void report_cleanup(void *parsed)
{
	cli_inputs_free(&((struct report_args *)parsed)->inputs);
}

CLI_COMMAND(cmd_report) = {
	.name = "report",
	.summary = "show the events of a trace as text",
	.operands = "[FILE]...",
	.group = CLI_GROUP_READ,
	.options = report_options,
	CLI_DEFAULTS(struct report_args, CLI_FILTER_DEFAULTS(inputs.filter)),
	.run = report_run,
	.cleanup = report_cleanup,
};
