/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/format-option.h"

static struct tc_error *set_format(void *format, const char *value)
{
	return tc_table_format_parse(value, format);
}

const struct cli_option cli_table_format_options[] = {
	CLI_SET(set_format, NULL, 0, "format", "text|csv|json",
		"form of the output (default: text)"),
	CLI_END
};
