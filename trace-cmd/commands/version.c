/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "version.h"
#include "cli/cli.h"

static struct tc_error *version_run(void *args TC_UNUSED, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	puts(TC_VERSION_LINE);
	return NULL;
}

CLI_COMMAND(cmd_version) = {
	.name = "version",
	.summary = "print the version",
	.group = CLI_GROUP_HIDDEN,
	.run = version_run,
};
