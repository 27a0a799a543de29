/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/check-events.h"

#include "base/escape.h"
#include "cli/output.h"
#include "cli/shared-options.h"
#include "kernel/events.h"
#include "kernel/metadata.h"
#include "render/check.h"

struct check_args {
	const char *input;
	bool no_plugins;
};

static const struct cli_option check_options[] = {
	CLI_FLAG(struct check_args, no_plugins, 'N', NULL, "load no plugins"),
	CLI_STR(struct check_args, input, 'i', "input", "FILE",
		"check the formats in this trace, not those of the running kernel"),
	CLI_END
};

struct tc_error *check_events(struct tc_trace *trace, const struct tc_plugin_options *plugins)
{
	TC_AUTO_STRINGS faults = { 0 };
	TC_AUTO_BUF text = { 0 };
	size_t total = 0;

	for (size_t i = 0; i < trace->nr_files; i++) {
		TC_TRY(tc_check_formats(trace->files[i], plugins, &faults));
		total += tc_file_meta(trace->files[i])->nr_formats;
	}
	tc_strings_sort(&faults);
	for (size_t i = 0; i < faults.count; i++) {
		tc_escape_terminal(&text, faults.items[i], strlen(faults.items[i]), false);
		tc_buf_putc(&text, '\n');
	}
	TC_TRY(cli_write(&text));
	if (faults.count)
		return tc_error_new(
			TC_EFAILED,
			"%zu of %zu event formats cannot be printed; report shows their raw fields",
			faults.count, total);
	tc_log(&cli_context, TC_LOG_INFO, "all %zu event formats can be printed", total);
	return tc_trace_damage(trace);
}

static struct tc_error *open_kernel(struct tc_file **out)
{
	TC_AUTO_STRINGS buffers = { 0 };
	TC_AUTO_STRINGS events = { 0 };
	TC_AUTO(tc_meta) *meta = NULL;

	TC_TRY(tc_events_available(&events));
	TC_TRY(tc_metadata_new(&buffers, &meta));
	TC_TRY(tc_metadata_add_formats(meta, &events));
	return tc_file_from_meta(meta, "the running kernel", &cli_context, out);
}

static struct tc_error *check_run(void *parsed, int argc, char **argv)
{
	const struct check_args *args = parsed;
	const struct tc_plugin_options plugins = { .ctx = &cli_context };
	struct tc_trace_input input = { 0 };
	TC_AUTO(tc_trace) *trace = NULL;

	if (args->input || argc)
		TC_TRY(cli_one_input(args->input, argc, argv, &input.path));
	else
		TC_TRY(open_kernel(&input.file));
	TC_TRY(tc_trace_open(&input, 1, &(struct tc_trace_options){ .ctx = &cli_context }, &trace));
	return check_events(trace, args->no_plugins ? NULL : &plugins);
}

CLI_COMMAND(cmd_check_events) = {
	.name = "check-events",
	.summary = "list the event formats that cannot be printed",
	.operands = "[FILE]",
	.group = CLI_GROUP_READ,
	.options = check_options,
	CLI_DEFAULTS(struct check_args, .input = NULL),
	.run = check_run,
};
