/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/cli.h"
#include "cli/output.h"
#include "render/plugins.h"

static struct tc_error *options_run(void *args TC_UNUSED, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	TC_AUTO(tep_handle) *tep = tep_alloc();
	TC_AUTO(tc_plugins) *plugins = NULL;
	TC_AUTO_BUF text = { 0 };

	TC_TRY_ALLOC(tep);
	TC_TRY(tc_plugins_load(tep, &(struct tc_plugin_options){ .ctx = &cli_context }, &plugins));
	TC_TRY(tc_plugins_describe_options(&text));
	return cli_write(&text);
}

CLI_COMMAND(cmd_options) = {
	.name = "options",
	.summary = "list the plugin options that report's -O can set",
	.group = CLI_GROUP_READ,
	.run = options_run,
};
