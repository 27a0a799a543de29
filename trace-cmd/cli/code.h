/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What CPU samples add to a report in words. Without samples, these print nothing. */
#pragma once

#include "cli/tables.h"

/* A summary's table `functions`. */
struct tc_error *cli_tell_functions(struct cli_tables *t, const struct tc_result *result);

/*
 * The rows of a latency's table `code` for one worst case. Call it for each rank in turn, with a
 * cursor that starts zeroed.
 */
struct tc_error *cli_tell_code(struct cli_tables *t, const struct tc_result *result, uint64_t rank,
			       struct tc_table_cursor *code);
