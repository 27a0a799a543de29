/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/library.h"
#include "cli/output.h"
#include "cli/shared-options.h"

struct convert_args {
	const char *input, *output;
	struct cli_format_args format;
};

static const struct cli_option convert_options[] = {
	CLI_STR(struct convert_args, input, 'i', "input", "FILE",
		"trace to read (default: trace.dat)"),
	CLI_STR(struct convert_args, output, 'o', "output", "FILE", "file to write"),
	CLI_INCLUDE(struct convert_args, format, cli_format_options), CLI_THREADS, CLI_END
};

static struct tc_error *find_output(const struct convert_args *args, int argc, char **argv,
				    const char **path)
{
	*path = args->output ? args->output : argv[0];
	if (argc + !!args->output > 1)
		return tc_error_hint(tc_error_new(TC_EUSAGE, "only one output can be given"),
				     "the input goes after -i: convert -i INPUT -o OUTPUT");
	if (!*path)
		return tc_error_new(TC_EUSAGE, "name the file to write, with -o");
	if (tc_streq(*path, "-") && isatty(STDOUT_FILENO))
		return tc_error_new(TC_EUSAGE, "a trace cannot be written to a terminal");
	return NULL;
}

static struct tc_error *convert_run(void *parsed, int argc, char **argv)
{
	const struct convert_args *args = parsed;
	struct tracecmd_copy_options options = {
		.size = sizeof(options),
	};
	TC_AUTO(tracecmd_input) *input = NULL;
	struct tc_file_format format;
	const char *output;

	TC_TRY(find_output(args, argc, argv, &output));
	TC_TRY(cli_format_resolve(&args->format, TC_FILE_FORMAT_DEFAULT, &format));
	options.file_version = format.version;
	options.compression = tc_codec_name(format.codec);
	TC_TRY(cli_open_input(args->input, &input));
	cli_show_progress("converting");
	options.progress = cli_context.progress;
	options.progress_context = cli_context.user;
	return tc_api_unwrap(tracecmd_input_copy(input, output, NULL, &options));
}

CLI_COMMAND(cmd_convert) = {
	.name = "convert",
	.summary = "rewrite a trace in another file version or compression",
	.operands = "[OUTPUT]",
	.group = CLI_GROUP_FILES,
	.options = convert_options,
	CLI_DEFAULTS(struct convert_args, .input = "trace.dat"),
	.run = convert_run,
};
