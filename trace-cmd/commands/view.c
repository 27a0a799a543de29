/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/view.h"

#include <sys/stat.h>

#include "cli/inputs.h"
#include "cli/shared-options.h"
#include "cli/symbol-options.h"

struct view_args {
	struct cli_analysis_args analysis; /* only its inputs and its time range */
	const char *output;
	int64_t port;
	bool no_browser;
};

static const struct cli_option view_options[] = {
	CLI_LIST(struct view_args, analysis.inputs, 'i', "input", "FILE",
		 "trace to read (default: trace.dat); may be repeated"),
	CLI_INT(struct view_args, port, 'p', "port", "PORT", 1, UINT16_MAX,
		"listen on this port of 127.0.0.1 (default: any that is free)"),
	CLI_FLAG(struct view_args, no_browser, 0, "no-browser", "only print the address"),
	CLI_STR(struct view_args, output, 'o', "output", "FILE",
		"write a time range as one page, instead of serving"),
	CLI_INCLUDE(struct view_args, analysis.selection, cli_range_options),
	CLI_INCLUDE_HERE(cli_symbol_options),
	CLI_THREADS,
	CLI_END
};

static struct tc_error *check_output(const struct view_args *args)
{
	const struct tc_strings *inputs = &args->analysis.inputs;
	struct stat input, output;

	if (args->port || args->no_browser)
		return tc_error_new(TC_EUSAGE, "-o starts no server, so %s cannot go with it",
				    args->port ? "--port" : "--no-browser");
	for (size_t i = 0; i < inputs->count && stat(args->output, &output) == 0; i++) {
		if (stat(inputs->items[i], &input) == 0 && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return tc_error_new(TC_EUSAGE, "%s is a trace that is being read",
					    args->output);
	}
	return NULL;
}

static struct tc_error *view_run(void *parsed, int argc, char **argv)
{
	__attribute__((
		cleanup(view_close))) struct viewer view = { .lock = PTHREAD_MUTEX_INITIALIZER };
	struct view_args *args = parsed;
	const struct tc_selection *selection = &args->analysis.selection;
	struct tc_error *damage = NULL;
	struct tc_time_range range;

	TC_TRY(cli_add_inputs(&args->analysis, argc, argv));
	if (args->output)
		TC_TRY(check_output(args));
	TC_TRY(view_open(&view, &args->analysis.inputs));
	TC_TRY(tc_selection_range(selection, view.merged ? view.merged : view.files->trace,
				  &range.from, &range.to));
	if (range.from > view.end || range.to < view.start)
		return tc_error_new(TC_EFAILED, "the time range lies outside the trace");
	range = (struct tc_time_range){ TC_MAX(range.from, view.start),
					TC_MIN(range.to, view.end) };
	if (args->output)
		TC_TRY(view_write_snapshot(&view, range, args->output));
	else if (selection->from.set || selection->to.set)
		return tc_error_new(TC_EUSAGE, "a time range is for -o: the server shows it all");
	else
		TC_TRY(view_serve(&view, args->port, !args->no_browser));
	for (size_t i = 0; i < view.nr_files; i++)
		damage = tc_error_join(damage, tc_trace_damage(view.files[i].trace));
	return damage;
}

static void view_cleanup(void *args)
{
	tc_selection_free(&((struct view_args *)args)->analysis.selection);
}

CLI_COMMAND(cmd_view) = {
	.name = "view",
	.summary = "show traces on a timeline, in a browser",
	.operands = "[FILE]...",
	.group = CLI_GROUP_ANALYZE,
	.options = view_options,
	CLI_DEFAULTS(struct view_args, .port = 0),
	.run = view_run,
	.cleanup = view_cleanup,
};
