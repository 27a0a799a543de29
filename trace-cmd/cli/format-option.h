/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The --format option of the commands that print tables. */
#pragma once

#include "cli/cli.h"
#include "cli/tables.h"

/* For CLI_INCLUDE(), on a member that is an enum cli_table_format. */
extern const struct cli_option cli_table_format_options[];
/* For a command that prints as it goes: --format, for a bool that says JSON. */
extern const struct cli_option cli_json_lines_options[];
