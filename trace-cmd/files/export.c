/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/export.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/units.h"
#include "cli/output.h"
#include "files/filter-options.h"

struct export_args {
	struct tc_trace_input *inputs;
	struct cli_filter_args filter; /* counts the inputs */
	const char *output, *format;
	int64_t threads;
};

static struct tc_error *add_input(void *parsed, const char *path)
{
	struct export_args *args = parsed;

	TC_TRY_ALLOC(TC_PUSH(args->inputs, args->filter.inputs_so_far));
	args->inputs[args->filter.inputs_so_far - 1].path = path;
	return NULL;
}

static struct tc_error *last_clock(struct export_args *args, struct tc_clock_options **out)
{
	if (!args->filter.inputs_so_far)
		return tc_error_new(TC_EUSAGE, "must come after the input that it is for");
	*out = &args->inputs[args->filter.inputs_so_far - 1].clock;
	return NULL;
}

static struct tc_error *set_offset(void *args, const char *value)
{
	struct tc_clock_options *clock = NULL;

	TC_TRY(last_clock(args, &clock));
	return tc_parse_int(value, INT64_MIN, INT64_MAX, &clock->offset);
}

static struct tc_error *set_frequency(void *args, const char *value)
{
	struct tc_clock_options *clock = NULL;
	int64_t hertz;

	TC_TRY(last_clock(args, &clock));
	TC_TRY(tc_parse_int(value, 1, INT64_MAX, &hertz));
	clock->ticks_per_second = hertz;
	return NULL;
}

static const struct cli_option export_options[] = {
	CLI_CALL(add_input, 'i', "input", "FILE", "trace to read; several share a timeline"),
	CLI_STR(struct export_args, output, 'o', "output", "FILE",
		"file or folder to write (default: standard output)"),
	CLI_STR(struct export_args, format, 0, "format", "perfetto|ctf|json|csv",
		"format to write (default: by the output's extension)"),
	CLI_INCLUDE(struct export_args, filter, cli_filter_options),
	CLI_CALL(set_offset, 0, "ts-offset", "N", "add N to the times of the input before this"),
	CLI_CALL(set_frequency, 0, "ts2secs", "HZ", "the frequency of that input's counter clock"),
	CLI_THREADS(struct export_args, threads),
	CLI_END
};

static struct tc_error *choose_format(const struct export_args *args, enum tc_export_format *out)
{
	bool to_stdout = tc_streq(args->output, "-");

	if (args->format)
		TC_TRY(tc_export_format_parse(args->format, out));
	else if (!tc_export_format_of_path(args->output, out))
		return tc_error_hint(
			tc_error_new(TC_EUSAGE,
				     "which format? Give --format perfetto, ctf, json or csv"),
			"or an output (-o) that ends in .pftrace, .ctf, .json or .csv");
	if (to_stdout && tc_export_makes_folder(*out))
		return tc_error_new(TC_EUSAGE, "%s makes a folder: name it with -o", args->format);
	if (to_stdout && *out == TC_EXPORT_PERFETTO && isatty(STDOUT_FILENO))
		return tc_error_new(TC_EUSAGE, "perfetto is not text: name a file with -o");
	return NULL;
}

static struct tc_error *protect_inputs(const struct export_args *args)
{
	struct stat output, input;

	if (stat(args->output, &output) < 0 || !S_ISREG(output.st_mode))
		return NULL;
	for (size_t i = 0; i < args->filter.inputs_so_far; i++) {
		if (stat(args->inputs[i].path, &input) == 0 && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return tc_error_new(TC_EUSAGE, "%s is an input, and would be lost",
					    args->output);
	}
	return NULL;
}

static struct tc_error *export_run(void *parsed, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	const struct tc_trace_options opening = { .log = &cli_log };
	struct export_args *args = parsed;
	struct tc_export_options options = {
		.selection = &args->filter.selection,
		.threads = args->threads,
		.log = &cli_log,
		/* What reads standard output may be showing it on the same terminal. */
		.progress = tc_streq(args->output, "-") ? NULL : cli_show_progress,
		.progress_context = "exporting",
	};
	TC_AUTO(tc_trace) *trace = NULL;
	uint64_t events;

	if (!args->inputs)
		TC_TRY(add_input(args, "trace.dat"));
	TC_TRY(choose_format(args, &options.format));
	TC_TRY(protect_inputs(args));
	TC_TRY(tc_trace_open(args->inputs, args->filter.inputs_so_far, &opening, &trace));
	TC_TRY(tc_export(trace, args->output, &options, &events));
	if (!events)
		cli_warn("no event was selected, so the export has none");
	tc_log(&cli_log, TC_LOG_INFO, "wrote %" PRIu64 " events", events);
	return tc_trace_damage(trace);
}

static void export_cleanup(void *parsed)
{
	struct export_args *args = parsed;

	tc_selection_free(&args->filter.selection);
	free(args->inputs);
}

CLI_COMMAND(cmd_export) = {
	.name = "export",
	.summary = "write a trace for Perfetto, as CTF, or as JSON or CSV",
	.operands = "[FILE]...",
	.group = CLI_GROUP_FILES,
	.options = export_options,
	.operand = add_input,
	CLI_DEFAULTS(struct export_args, .output = "-", CLI_FILTER_DEFAULTS(filter)),
	.run = export_run,
	.cleanup = export_cleanup,
};
