/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Critical paths in words. */
#pragma once

#include "cli/tables.h"

struct tc_error *cli_print_why(struct cli_tables *t, const struct tc_result *result);

/*
 * The rows of a latency's table `paths` for the `worst` case, and the command for the rest. Call it
 * for each case in turn, with a cursor that starts zeroed.
 */
struct tc_error *cli_tell_path(struct cli_tables *t, const struct tc_result *result,
			       const struct tc_table_cursor *worst, struct tc_table_cursor *path);
