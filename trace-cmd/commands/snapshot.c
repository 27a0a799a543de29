/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/cat.h"
#include "cli/cli.h"
#include "dat/meta.h"
#include "kernel/cpus.h"
#include "kernel/tracefs.h"

struct snapshot_args {
	const char *instance;
	int64_t cpu;
	bool take, clear, release;
};

static struct tc_error *snapshot_run(void *context, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	const struct snapshot_args *args = context;
	struct tc_cpu_path file = { "snapshot" };

	if (args->release && (args->take || args->clear))
		return tc_error_new(TC_EUSAGE, "-f cannot go with -s or -r");
	if (args->release && args->cpu >= 0)
		return tc_error_new(TC_EUSAGE,
				    "-f frees the snapshot of every CPU, so it takes no -c");
	TC_TRY(tc_tracefs_check_instance(args->instance));
	if (args->cpu >= 0) {
		TC_TRY(tc_cpu_check((uint32_t)args->cpu));
		file = tc_cpu_file((uint32_t)args->cpu, "snapshot");
	}
	if (!args->take && !args->clear && !args->release)
		return cat_file(args->instance, file.text);
	if (args->clear || args->release)
		TC_TRY(tc_tracefs_append(args->instance, file.text, args->release ? "0" : "2"));
	return args->take ? tc_tracefs_write(args->instance, file.text, "1") : NULL;
}

static const struct cli_option snapshot_options[] = {
	CLI_FLAG(struct snapshot_args, take, 's', NULL, "take a snapshot"),
	CLI_FLAG(struct snapshot_args, clear, 'r', NULL, "empty the snapshot"),
	CLI_FLAG(struct snapshot_args, release, 'f', NULL, "free the snapshot's memory"),
	CLI_INT(struct snapshot_args, cpu, 'c', NULL, "CPU", 0, TC_MAX_CPUS - 1,
		"only for this CPU"),
	CLI_STR(struct snapshot_args, instance, 'B', NULL, "INSTANCE", "for this instance"),
	CLI_END
};

CLI_COMMAND(cmd_snapshot) = {
	.name = "snapshot",
	.summary = "take, show, empty or free a snapshot of the kernel's buffer",
	.group = CLI_GROUP_RECORD,
	.options = snapshot_options,
	CLI_DEFAULTS(struct snapshot_args, .instance = "", .cpu = -1),
	.run = snapshot_run,
};
