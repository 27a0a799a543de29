/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/cli.h"
#include "kernel/tracefs.h"

struct stack_args {
	bool start, stop, reset;
};

static struct tc_error *stack_run(void *context, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	const struct stack_args *args = context;
	TC_AUTO_STRINGS lines = { 0 };

	if (args->start && args->stop)
		return tc_error_new(TC_EUSAGE, "--start cannot go with --stop");
	TC_TRY(tc_tracefs_require("", "stack_trace"));
	if (args->stop)
		TC_TRY(tc_tracefs_write("", TC_STACK_TRACER_SWITCH, "0"));
	if (args->reset)
		TC_TRY(tc_tracefs_write("", "stack_max_size", "0"));
	if (args->start)
		TC_TRY(tc_tracefs_write("", TC_STACK_TRACER_SWITCH, "1"));
	if (args->start || args->stop || args->reset)
		return NULL;
	printf("(stack tracer %srunning)\n",
	       tc_tracefs_holds("", TC_STACK_TRACER_SWITCH, "1") ? "" : "not ");
	TC_TRY(tc_tracefs_read_lines("", "stack_trace", &lines));
	for (size_t i = 0; i < lines.count; i++)
		puts(lines.items[i]);
	return NULL;
}

static const struct cli_option stack_options[] = {
	CLI_FLAG(struct stack_args, start, 0, "start", "start looking for the deepest stack"),
	CLI_FLAG(struct stack_args, stop, 0, "stop", "stop looking"),
	CLI_FLAG(struct stack_args, reset, 0, "reset", "forget the depth so far"), CLI_END
};

CLI_COMMAND(cmd_stack) = {
	.name = "stack",
	.summary = "find and show the kernel's deepest stack",
	.group = CLI_GROUP_RECORD,
	.options = stack_options,
	.args_size = sizeof(struct stack_args),
	.run = stack_run,
};
