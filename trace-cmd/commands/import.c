/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/import.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/shared-options.h"
#include "spans/checkpoints.h"

struct import_args {
	const char *input, *output, *kallsyms, *symfs, *vmlinux, *machine;
	int64_t show;
	bool quiet, date;
	struct cli_format_args format;
};

static const struct cli_option import_options[] = {
	CLI_STR(struct import_args, input, 'i', "input", "FILE", "the same as the operand"),
	CLI_STR(struct import_args, output, 'o', "output", "FILE",
		"file to write (default: trace.dat)"),
	CLI_STR(struct import_args, kallsyms, 0, "kallsyms", "FILE",
		"the traced machine's /proc/kallsyms, to name addresses"),
	CLI_STR(struct import_args, symfs, 0, "symfs", "DIR",
		"look for the binaries of a perf.data under this folder"),
	CLI_STR(struct import_args, vmlinux, 0, "vmlinux", "FILE",
		"the kernel's debug file, for a core without kallsyms or BTF"),
	CLI_STR(struct import_args, machine, 0, "machine", "ARCH",
		"the traced machine's uname -m, to name system calls"),
	CLI_FLAG(struct import_args, date, 0, "date",
		 "give a CTF trace the time of day, as record --date does"),
	CLI_INT(struct import_args, show, 0, "show-unused", "N", 0, 100000,
		"unused lines to show (default: 5)"),
	CLI_FLAG(struct import_args, quiet, 'q', "quiet", "leave out the summary"),
	CLI_INCLUDE(struct import_args, format, cli_format_options),
	CLI_THREADS,
	CLI_END,
};

static void add_count(struct tc_buf *text, uint64_t count, const char *noun)
{
	tc_buf_printf(text, "%s %s%s", tc_show_count(count).text, noun, count == 1 ? "" : "s");
}

static void describe(struct tc_buf *text, const char *output, const struct tc_import_result *result)
{
	tc_escape_terminal(text, output, strlen(output), false);
	tc_buf_puts(text, ": ");
	add_count(text, result->events, "event");
	tc_buf_puts(text, " of ");
	add_count(text, result->event_types, "type");
	tc_buf_puts(text, " on ");
	add_count(text, result->cpus, "CPU");
	tc_buf_printf(text, ", from %s", result->kind);
	if (result->lost)
		tc_buf_printf(text, " that had lost %s", tc_show_count(result->lost).text);
	tc_buf_putc(text, '\n');
	if (result->samples) {
		add_count(text, result->samples, "sample");
		tc_buf_printf(text, ": %s used, %s unused\n",
			      tc_show_count(result->samples - result->unused_samples).text,
			      tc_show_count(result->unused_samples).text);
		return;
	}
	if (!result->lines)
		return;
	add_count(text, result->lines, "line");
	tc_buf_printf(text, ": %s of events, %s of headers or blank, %s unused\n",
		      tc_show_count(result->event_lines).text,
		      tc_show_count(result->other_lines).text,
		      tc_show_count(result->unused_lines).text);
}

static void list_unused(struct tc_buf *text, const struct tc_import_result *result)
{
	for (size_t i = 0; i < result->nr_shown; i++) {
		const struct tc_unused_line *line = &result->shown[i];

		tc_buf_printf(text, "  line %" PRIu64, line->number);
		if (line->damage)
			tc_buf_printf(text, " (%s)", line->damage);
		tc_buf_puts(text, ": ");
		tc_escape_terminal(text, line->text ? line->text : "",
				   line->text ? strlen(line->text) : 0, false);
		tc_buf_putc(text, '\n');
	}
}

/* It goes to standard error, since the trace may go to standard output. */
static void summarize(const struct import_args *args, const struct tc_import_result *result,
		      bool written)
{
	TC_AUTO_BUF text = { 0 };

	if (written && !args->quiet)
		describe(&text, tc_streq(args->output, "-") ? "standard output" : args->output,
			 result);
	if ((written && !args->quiet) || result->damaged_lines)
		list_unused(&text, result);
	cli_status_clear();
	fputs(tc_buf_str(&text), stderr);
}

static struct tc_error *import_run(void *parsed, int argc, char **argv)
{
	const struct import_args *args = parsed;
	__attribute__((cleanup(tc_import_result_free))) struct tc_import_result result = { 0 };
	struct tc_import_options options = {
		.writer = { .ctx = &cli_context, .append = tc_checkpoints_append },
		.kallsyms = args->kallsyms,
		.vmlinux = args->vmlinux,
		.machine = args->machine,
		.date = args->date,
		.max_shown = args->show,
	};
	struct tc_error *err;
	const char *input;

	if (!args->input && !argc)
		return tc_error_new(TC_EUSAGE, "import: name the file to read, or - for a pipe");
	TC_TRY(cli_one_input(args->input, argc, argv, &input));
	TC_TRY(cli_format_resolve(&args->format, TC_FILE_FORMAT_DEFAULT, &options.writer.format));
	if (tc_streq(args->output, "-") && isatty(STDOUT_FILENO))
		return tc_error_new(TC_EUSAGE, "standard output is a terminal");
	cli_context.symfs = args->symfs;
	cli_show_progress("importing");
	err = tc_import(input, args->output, &options, &result);
	summarize(args, &result, !err || err->code == TC_EDAMAGED);
	return err;
}

CLI_COMMAND(cmd_import) = {
	.name = "import",
	.summary = "make a trace.dat from ftrace text, perf.data, CTF or a crash core",
	.operands = "FILE",
	.group = CLI_GROUP_FILES,
	.options = import_options,
	CLI_DEFAULTS(struct import_args, .output = "trace.dat", .show = 5),
	.run = import_run,
};
