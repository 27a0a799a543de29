/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/symbol-options.h"

#include "cli/output.h"
#include "symbols/rooted.h"

static struct tc_error *set_symfs(void *args TC_UNUSED, const char *folder)
{
	cli_context.symfs = folder;
	return tc_check_root(folder);
}

static struct tc_error *set_lines(void *args TC_UNUSED, const char *value TC_UNUSED)
{
	cli_context.lines = true;
	return NULL;
}

const struct cli_option cli_symbol_options[] = {
	CLI_SET(set_symfs, NULL, 0, "symfs", "DIR", "look for the traced binaries under DIR"),
	CLI_CALL(set_lines, 0, "lines", NULL,
		 "give user frames their file, line and inlined calls"),
	CLI_END
};
