/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/parquet.h"

#include <errno.h>
#include <inttypes.h>

#include "cli/output.h"

#define HOW_TO_INSTALL                                                                             \
	"Parquet needs python3 with pyarrow ('pip install pyarrow', or conda-forge's) "            \
	"and with the package tracecmd: see tracecmd(3py)"

/* -c would look for modules in the current folder, which may be anyone's. */
static const char launcher[] =
	"import sys\n"
	"sys.path[:] = filter(None, sys.path)\n"
	"try:\n"
	"    import tracecmd._parquet\n"
	"except ImportError as error:\n"
	"    sys.exit(f'trace-cmd: {sys.executable}: {error}\\n  ' + \"" HOW_TO_INSTALL "\")\n"
	"sys.exit(tracecmd._parquet.main(sys.argv[1:]))\n";

/* Appends a word and its terminator. */
#define ADD_WORD(words, ...) (tc_buf_printf(words, __VA_ARGS__), tc_buf_putc(words, 0))

static void add_texts(struct tc_buf *words, const char *key, const struct tc_strings *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		ADD_WORD(words, "%s=%s", key, texts->items[i]);
}

static void add_bound(struct tc_buf *words, const char *key, const struct tc_time_bound *bound)
{
	if (bound->set)
		ADD_WORD(words, "%s=%d,%" PRIu64 ",%" PRIu64, key, bound->relative, bound->value,
			 bound->ticks);
}

static void add_selection(struct tc_buf *words, const struct tc_selection *selection)
{
	add_bound(words, "from", &selection->from);
	add_bound(words, "to", &selection->to);
	for (size_t i = 0; i < selection->nr_cpus; i++)
		ADD_WORD(words, "cpu=%" PRIu32, selection->cpus[i]);
	for (size_t i = 0; i < selection->nr_pids; i++)
		ADD_WORD(words, "pid=%" PRId32, selection->pids[i]);
	add_texts(words, "comm", &selection->comms);
	add_texts(words, "process", &selection->processes);
}

static struct tc_error *check(const struct cli_inputs_args *inputs, const char *output)
{
	const struct cli_filter_args *filter = &inputs->filter;
	bool shifts = inputs->clock.ticks_per_second;

	if (tc_streq(output, "-"))
		return tc_error_new(TC_EUSAGE, "parquet makes a folder: name it with -o");
	if (filter->selection.nr_filters || filter->selection.hidden_flags || filter->negate)
		return tc_error_new(TC_EUSAGE,
				    "parquet takes no -F, -v, -I or -S: pick tables with --table");
	for (size_t i = 0; i < filter->nr_inputs; i++) {
		shifts |= inputs->list[i].clock.offset || inputs->list[i].clock.ticks_per_second;
		if (tc_streq(inputs->list[i].path, "-"))
			return tc_error_new(TC_EUSAGE, "parquet reads files, not standard input");
	}
	if (shifts || cli_context.threads)
		return tc_error_new(TC_EUSAGE,
				    "parquet takes no --ts-offset, --ts2secs or --threads");
	return NULL;
}

struct tc_error *cli_export_parquet(const struct cli_inputs_args *inputs, const char *output,
				    const struct tc_strings *tables, bool all_columns)
{
	TC_AUTO_FREE char **argv = NULL;
	TC_AUTO_BUF words = { 0 };
	size_t argc = 0;

	TC_TRY(check(inputs, output));
	ADD_WORD(&words, "python3%c-c%c%s", 0, 0, launcher);
	ADD_WORD(&words, "output=%s", output);
	for (size_t i = 0; i < inputs->filter.nr_inputs; i++)
		ADD_WORD(&words, "input=%s", inputs->list[i].path);
	add_texts(&words, "table", tables);
	add_selection(&words, &inputs->filter.selection);
	if (all_columns)
		ADD_WORD(&words, "all_columns=");
	if (cli_context.lines)
		ADD_WORD(&words, "lines=");
	if (cli_context.symfs)
		ADD_WORD(&words, "symfs=%s", cli_context.symfs);
	TC_TRY(tc_buf_error(&words));
	for (size_t at = 0; at < words.len; at += strlen(words.data + at) + 1) {
		TC_TRY_ALLOC(TC_PUSH(argv, argc));
		argv[argc - 1] = words.data + at;
	}
	TC_TRY_ALLOC(TC_PUSH(argv, argc));
	argv[argc - 1] = NULL;
	execvp("python3", argv);
	return tc_error_hint(tc_error_errno(errno, "cannot run python3"), HOW_TO_INSTALL);
}
