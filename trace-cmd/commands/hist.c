/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* `hist` and `mem`. */
#include "analyze/legacy/hist.h"
#include "base/escape.h"
#include "cli/inputs.h"
#include "cli/legacy.h"
#include "cli/output.h"
#include "cli/shared-options.h"
#include "stream/absent.h"

struct hist_args {
	struct cli_analysis_args analysis; /* its inputs and selection */
	struct tc_hist_options options;
	size_t nr_printed;
};

static const struct cli_option input_options[] = {
	CLI_LIST(struct hist_args, analysis.inputs, 'i', "input", "FILE",
		 "trace to read (default: trace.dat); may be repeated"),
	CLI_INCLUDE(struct hist_args, analysis.selection, cli_selection_options), CLI_END
};

static const struct cli_option hist_options[] = { CLI_FLAG(struct hist_args, options.all_pids, 'P',
							   "all-pids", "add up all tasks"),
						  CLI_INCLUDE_HERE(input_options), CLI_END };

static struct tc_error *analyze(const struct tc_analysis_type *type, struct hist_args *args,
				const char *path, struct tc_trace **trace, struct tc_analysis **out,
				struct tc_buf *heading)
{
	TC_TRY(tc_selection_watch(&args->analysis.selection));
	TC_TRY(tc_trace_open_path(path, &cli_context, trace));
	if ((*trace)->sources[0].buffer->is_latency && (*trace)->nr_sources == 1)
		return tc_error_hint(tc_error_new(TC_EUNSUPPORTED,
						  "%s holds a latency tracer's text, not events",
						  path),
				     "'trace-cmd report' shows it");
	TC_TRY(tc_analysis_new(type, *trace,
			       &(struct tc_span_options){ .selection = &args->analysis.selection },
			       &args->options, out));
	if (args->analysis.inputs.count > 1) {
		tc_buf_puts(heading, args->nr_printed++ ? "\n==> " : "==> ");
		tc_escape_terminal(heading, path, strlen(path), false);
		tc_buf_puts(heading, " <==\n");
	}
	return tc_analysis_run(*out);
}

static struct tc_error *hist_one(void *parsed, const char *path)
{
	struct hist_args *args = parsed;
	TC_AUTO(tc_trace) *trace = NULL;
	TC_AUTO(tc_analysis) *analysis = NULL;
	TC_AUTO_BUF text = { 0 };

	TC_TRY(analyze(&tc_hist_analysis, args, path, &trace, &analysis, &text));
	TC_TRY(cli_put_hist(analysis, &text));
	TC_TRY(cli_write(&text));
	return cli_finish_reading(trace, &args->analysis.selection);
}

static struct tc_error *mem_one(void *parsed, const char *path)
{
	struct hist_args *args = parsed;
	TC_AUTO(tc_trace) *trace = NULL;
	TC_AUTO(tc_analysis) *analysis = NULL;
	TC_AUTO_BUF text = { 0 };
	bool found;

	TC_TRY(analyze(&tc_mem_analysis, args, path, &trace, &analysis, &text));
	TC_TRY(cli_put_mem(analysis, &found, &text));
	TC_TRY(cli_write(&text));
	if (!found)
		cli_warn(
			"no allocations were found; to get them: trace-cmd record -e 'kmalloc*' -e kfree -e 'kmem_cache_*'");
	return cli_finish_reading(trace, &args->analysis.selection);
}

static struct tc_error *hist_run(void *parsed, int argc, char **argv)
{
	struct hist_args *args = parsed;

	TC_TRY(cli_add_inputs(&args->analysis, argc, argv));
	return cli_for_each_input(&args->analysis.inputs, hist_one, args);
}

static struct tc_error *mem_run(void *parsed, int argc, char **argv)
{
	struct hist_args *args = parsed;

	TC_TRY(cli_add_inputs(&args->analysis, argc, argv));
	return cli_for_each_input(&args->analysis.inputs, mem_one, args);
}

static void cleanup(void *args)
{
	tc_selection_free(&((struct hist_args *)args)->analysis.selection);
}

CLI_COMMAND(cmd_hist) = {
	.name = "hist",
	.summary = "count events and functions, with their callers",
	.operands = "[FILE]...",
	.group = CLI_GROUP_ANALYZE,
	.options = hist_options,
	CLI_DEFAULTS(struct hist_args, .nr_printed = 0),
	.run = hist_run,
	.cleanup = cleanup,
};

CLI_COMMAND(cmd_mem) = {
	.name = "mem",
	.summary = "show which kernel functions allocate and waste memory",
	.operands = "[FILE]...",
	.group = CLI_GROUP_ANALYZE,
	.options = input_options,
	CLI_DEFAULTS(struct hist_args, .nr_printed = 0),
	.run = mem_run,
	.cleanup = cleanup,
};
