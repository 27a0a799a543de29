/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/library.h"

#include "cli/output.h"

static void pass_on(void *context TC_UNUSED, enum tracecmd_log_level level, const char *text)
{
	cli_context.log(cli_context.user,
			level == TRACECMD_LOG_WARNING ? TC_LOG_WARNING :
			level == TRACECMD_LOG_INFO    ? TC_LOG_INFO :
							TC_LOG_DEBUG,
			text);
}

struct tc_error *cli_open_input(const char *path, struct tracecmd_input **out)
{
	const struct tracecmd_input_options options = { .size = sizeof(options),
							.log = pass_on,
							.threads = cli_context.threads };

	return tc_api_unwrap(tracecmd_input_open(path, &options, out));
}
