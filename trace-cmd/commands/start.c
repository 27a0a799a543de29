/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* `start` and `set`: they change ftrace for good, unless they fail part of the way. */
#include "cli/output.h"
#include "cli/starting.h"

struct start_args {
	struct record_args record;
	bool fork;
};

static struct tc_error *start_run(void *context, int argc, char **argv)
{
	struct start_args *start = context;

	TC_TRY(record_args_finish(&start->record, argc > 0));
	return starting_run(&start->record, argv, !start->fork);
}

/* Scripts give `start` the options that they give `record`. */
static struct tc_error *warn_of_reading(void *args TC_UNUSED, const struct cli_option *row,
					const char *value TC_UNUSED, bool *taken)
{
	*taken = row->kind == CLI_KIND_CALL && !row->call && row->letter != 'h';
	if (*taken)
		cli_warn("%s%s has no effect here: it is for record or extract",
			 row->name ? "--" : "-",
			 row->name ? row->name : (char[]){ row->letter, '\0' });
	return NULL;
}

#define FOR_RECORD(letter, name, value)                                                            \
	CLI_CALL(NULL, letter, name, value, "only warns: this command reads no buffer")

static const struct cli_option set_options[] = {
	CLI_INCLUDE(struct start_args, record, record_plan_options),
	CLI_INCLUDE(struct start_args, record, record_local_options),
	CLI_FLAG(struct start_args, fork, 0, "fork", "do not wait for the command to end"),
	FOR_RECORD('m', NULL, "KB"), CLI_END
};

static const struct cli_option start_options[] = {
	CLI_INCLUDE_HERE(set_options),
	CLI_FLAG(struct start_args, record.profile, 0, "profile",
		 "trace what report --profile needs"),
	CLI_FLAG(struct start_args, record.only_named, 'S', NULL,
		 "with --profile, trace only what the command line names"),
	CLI_LIST(struct start_args, record.hooks, 'H', NULL, "HOOK",
		 "trace the two events of a hook"),
	FOR_RECORD('k', NULL, NULL),
	FOR_RECORD('a', NULL, NULL),
	FOR_RECORD('r', NULL, "PRIORITY"),
	FOR_RECORD(0, "poll", NULL),
	FOR_RECORD(0, "no-filter", NULL),
	FOR_RECORD(0, "date", NULL),
	FOR_RECORD(0, "tsc2nsec", NULL),
	FOR_RECORD(0, "file-version", "6|7"),
	FOR_RECORD(0, "compression", "NAME"),
	CLI_END
};

CLI_COMMAND(cmd_start) = {
	.name = "start",
	.summary = "start tracing into the kernel's buffer, without recording to a file",
	.operands = "[COMMAND [ARGUMENT]...]",
	.group = CLI_GROUP_RECORD,
	.options = start_options,
	.runs_program = true,
	.args_size = sizeof(struct start_args),
	.init = record_args_init,
	.intercept = warn_of_reading,
	.run = start_run,
	.cleanup = record_args_cleanup,
};

CLI_COMMAND(cmd_set) = {
	.name = "set",
	.summary = "change ftrace's settings, and leave the rest as they are",
	.operands = "[COMMAND [ARGUMENT]...]",
	.group = CLI_GROUP_RECORD,
	.options = set_options,
	.runs_program = true,
	CLI_DEFAULTS(struct start_args, .record.settings_only = true),
	.init = record_args_init,
	.intercept = warn_of_reading,
	.run = start_run,
	.cleanup = record_args_cleanup,
};
