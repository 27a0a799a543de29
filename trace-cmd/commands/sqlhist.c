/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/io.h"
#include "cli/cat.h"
#include "cli/cli.h"
#include "kernel/synthetic.h"
#include "kernel/tracefs.h"

struct sqlhist_args {
	struct tc_synthetic_request request;
	const char *file, *copy;
};

static struct tc_error *check_args(const struct sqlhist_args *args, bool has_statement)
{
	const struct tc_synthetic_request *request = &args->request;

	if (has_statement == !!args->file)
		return tc_error_new(TC_EUSAGE, "give either an SQL statement or -f FILE");
	if (request->on_maximum && request->on_change)
		return tc_error_new(TC_EUSAGE, "-m cannot go with -c");
	if ((request->snapshot || request->save || request->trace) && !request->on_maximum &&
	    !request->on_change)
		return tc_error_new(TC_EUSAGE, "-s, -S and -T need -m or -c, to say when");
	if (request->execute && args->copy)
		return tc_error_new(TC_EUSAGE,
				    "-e cannot go with -t: a copy of tracefs runs nothing");
	return NULL;
}

static struct tc_error *sqlhist_run(void *context, int argc, char **argv)
{
	struct sqlhist_args *args = context;
	TC_AUTO_BUF commands = { 0 };
	TC_AUTO_BUF sql = { 0 };

	TC_TRY(check_args(args, argc > 0));
	if (args->file && tc_streq(args->file, "-"))
		TC_TRY(tc_read_rest(STDIN_FILENO, &sql, "standard input"));
	else if (args->file)
		TC_TRY(tc_read_file(args->file, &sql));
	for (int i = 0; i < argc; i++)
		tc_buf_printf(&sql, "%s%s", i ? " " : "", argv[i]);
	args->request.sql = tc_buf_str(&sql);
	TC_TRY(tc_buf_error(&sql));
	if (args->copy)
		TC_TRY(tc_tracefs_use_copy(args->copy));
	TC_TRY(tc_synthetic_make(&args->request, &commands));
	return cat_text(commands.data, commands.len);
}

static const struct cli_option sqlhist_options[] = {
	CLI_STR(struct sqlhist_args, request.name, 'n', NULL, "NAME",
		"name the synthetic event (default: Anonymous)"),
	CLI_FLAG(struct sqlhist_args, request.execute, 'e', NULL, "run the commands too"),
	CLI_ONCE(struct sqlhist_args, file, 'f', NULL, "FILE", "read the statement from a file"),
	CLI_STR(struct sqlhist_args, request.on_maximum, 'm', NULL, "VAR",
		"act when VAR reaches a new maximum"),
	CLI_STR(struct sqlhist_args, request.on_change, 'c', NULL, "VAR", "act when VAR changes"),
	CLI_FLAG(struct sqlhist_args, request.snapshot, 's', NULL, "then take a snapshot"),
	CLI_STR(struct sqlhist_args, request.save, 'S', NULL, "FIELD,...",
		"then save these fields of the second event"),
	CLI_FLAG(struct sqlhist_args, request.trace, 'T', NULL,
		 "with -s or -S, emit the event too"),
	CLI_STR(struct sqlhist_args, copy, 't', NULL, "DIR",
		"read the events from a copy of tracefs"),
	CLI_END
};

CLI_COMMAND(cmd_sqlhist) = {
	.name = "sqlhist",
	.summary = "turn SQL into a histogram or a synthetic event in the kernel",
	.operands = "[SQL]...",
	.group = CLI_GROUP_RECORD,
	.options = sqlhist_options,
	CLI_DEFAULTS(struct sqlhist_args, .request.name = "Anonymous"),
	.run = sqlhist_run,
};
