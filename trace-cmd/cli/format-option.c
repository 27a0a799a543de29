/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/format-option.h"

static struct tc_error *set_format(void *format, const char *value)
{
	static const char *const names[] = { "text", "csv", "json" };

	for (size_t i = 0; i < TC_ARRAY_SIZE(names); i++) {
		if (tc_streq(value, names[i])) {
			*(enum cli_table_format *)format = i;
			return NULL;
		}
	}
	return tc_error_new(TC_EUSAGE, "'%s' is not text, csv or json", value);
}

const struct cli_option cli_table_format_options[] = {
	CLI_SET(set_format, NULL, 0, "format", "text|csv|json",
		"form of the output (default: text)"),
	CLI_END
};
