/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Folds need no order. So where a table allows it, each CPU's rows are grouped apart, with no
 * merge and on a thread of their own, and then those groups are folded together. Spans are grouped
 * so in parts of time, if the trace has checkpoints.
 */
#pragma once

#include "sql/groups.h"

/* The finished groups of a table. It may open `rows`, which must then outlive them. */
struct tc_error *tc_sql_gather(const struct tc_sql_grouping *grouping, struct tc_sql_rows *rows,
			       struct tc_sql_groups **out);
