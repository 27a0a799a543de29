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

static struct tc_error *set_json(void *json, const char *value)
{
	*(bool *)json = tc_streq(value, "json");
	if (!*(bool *)json && !tc_streq(value, "text"))
		return tc_error_new(TC_EUSAGE, "'%s' is not text or json", value);
	return NULL;
}

const struct cli_option cli_json_lines_options[] = {
	CLI_SET(set_json, NULL, 0, "format", "text|json", "json prints an object on each line"),
	CLI_END
};
