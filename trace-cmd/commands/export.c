/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/export.h"

#include <inttypes.h>

#include "cli/filter-options.h"
#include "cli/output.h"
#include "cli/parquet.h"
#include "cli/symbol-options.h"

struct export_args {
	struct cli_inputs_args inputs;
	const char *output, *format;
	struct tc_strings tables;
	bool all_columns;
};

static struct tc_error *add_input(void *parsed, const char *path)
{
	return cli_inputs_add(&((struct export_args *)parsed)->inputs, path);
}

static const struct cli_option export_options[] = {
	CLI_INCLUDE(struct export_args, inputs, cli_inputs_options),
	CLI_STR(struct export_args, output, 'o', "output", "FILE",
		"file or folder to write (default: standard output)"),
	CLI_STR(struct export_args, format, 0, "format", "perfetto|ctf|json|csv|pprof|parquet",
		"format to write (default: by the output's extension)"),
	CLI_FLAG(struct export_args, all_columns, 0, "all-columns",
		 "add FIELD_name and the other derived columns"),
	CLI_LIST(struct export_args, tables, 0, "table", "NAME",
		 "for parquet: write only this table"),
	CLI_INCLUDE_HERE(cli_symbol_options),
	CLI_THREADS,
	CLI_END
};

static bool wants_parquet(const struct export_args *args)
{
	if (args->format)
		return tc_streq(args->format, "parquet");
	return tc_streq(strrchr(args->output, '.') ?: "", ".parquet");
}

static struct tc_error *choose_format(const struct export_args *args, enum tc_export_format *out)
{
	bool to_stdout = tc_streq(args->output, "-");

	if (args->format)
		TC_TRY(tc_export_format_parse(args->format, out));
	else if (!tc_export_format_of_path(args->output, out))
		return tc_error_hint(
			tc_error_new(
				TC_EUSAGE,
				"which format? Give --format perfetto, ctf, json, csv, pprof or parquet"),
			"or an output (-o) that ends in .pftrace, .ctf, .json, .csv, .pprof or .parquet");
	if (to_stdout && tc_export_makes_folder(*out))
		return tc_error_new(TC_EUSAGE, "%s makes a folder: name it with -o", args->format);
	if (to_stdout && (*out == TC_EXPORT_PERFETTO || *out == TC_EXPORT_PPROF) &&
	    isatty(STDOUT_FILENO))
		return tc_error_new(TC_EUSAGE, "%s is not text: name a file with -o", args->format);
	return NULL;
}

static struct tc_error *export_run(void *parsed, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	struct export_args *args = parsed;
	struct tc_export_options options = {
		.selection = &args->inputs.filter.selection,
		.all_columns = args->all_columns,
		.ctx = &cli_context,
	};
	TC_AUTO(tc_trace) *trace = NULL;
	uint64_t events;

	if (wants_parquet(args))
		return cli_export_parquet(&args->inputs, args->output, &args->tables,
					  args->all_columns);
	if (args->tables.count)
		return tc_error_new(
			TC_EUSAGE,
			"--table is for --format parquet; -F picks events for the others");
	TC_TRY(choose_format(args, &options.format));
	TC_TRY(cli_inputs_open(&args->inputs, false, &trace));
	if (tc_export_makes_folder(options.format))
		cli_defer_signals();
	/* What reads standard output may be showing it on the same terminal. */
	if (!tc_streq(args->output, "-"))
		cli_show_progress("exporting");
	TC_TRY(tc_export(trace, args->output, &options, &events));
	if (!events)
		cli_warn("no event was selected, so the export has none");
	tc_log(&cli_context, TC_LOG_INFO, "wrote %" PRIu64 " events", events);
	return cli_finish_reading(trace, options.selection);
}

static void export_cleanup(void *parsed)
{
	cli_inputs_free(&((struct export_args *)parsed)->inputs);
}

CLI_COMMAND(cmd_export) = {
	.name = "export",
	.summary = "write a trace for Perfetto or pprof, or as CTF, JSON, CSV or Parquet",
	.operands = "[FILE]...",
	.group = CLI_GROUP_FILES,
	.options = export_options,
	.operand = add_input,
	CLI_DEFAULTS(struct export_args, .output = "-", CLI_FILTER_DEFAULTS(inputs.filter)),
	.run = export_run,
	.cleanup = export_cleanup,
};
