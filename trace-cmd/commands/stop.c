/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* `stop`, `restart` and `clear`: each writes one file of some buffers. */
#include "cli/instances.h"

static struct tc_error *stop_run(void *args, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	return instances_write(args, "tracing_on", "0");
}

static struct tc_error *restart_run(void *args, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	return instances_write(args, "tracing_on", "1");
}

static struct tc_error *clear_run(void *context, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	struct instance_args *args = context;

	args->top |= args->all;
	return instances_write(args, "trace", "");
}

static const struct cli_option clear_options[] = {
	CLI_FLAG(struct instance_args, all, 'a', NULL, "clear every instance, and the top buffer"),
	CLI_INCLUDE_HERE(instance_options), CLI_END
};

CLI_COMMAND(cmd_stop) = {
	.name = "stop",
	.summary = "stop the kernel from writing to its buffer",
	.group = CLI_GROUP_RECORD,
	.options = instance_options,
	.args_size = sizeof(struct instance_args),
	.run = stop_run,
};

CLI_COMMAND(cmd_restart) = {
	.name = "restart",
	.summary = "let the kernel write to its buffer again",
	.group = CLI_GROUP_RECORD,
	.options = instance_options,
	.args_size = sizeof(struct instance_args),
	.run = restart_run,
};

CLI_COMMAND(cmd_clear) = {
	.name = "clear",
	.summary = "empty the kernel's buffer",
	.group = CLI_GROUP_RECORD,
	.options = clear_options,
	.args_size = sizeof(struct instance_args),
	.run = clear_run,
};
