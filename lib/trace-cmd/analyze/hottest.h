/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The functions in which CPU samples fell, for a summary. Idle CPUs do not count. */
#pragma once

#include "analyze/samples.h"
#include "table/table.h"

/* Zeroed is empty. */
struct tc_hottest {
	struct tc_sample_reader reader;
	struct tc_map by_name;
	struct tc_hot_function **functions;
	size_t nr_functions, top;
	uint64_t samples, time;
};

extern const struct tc_table tc_hottest_table;

struct tc_error *tc_hottest_feed(struct tc_hottest *hottest, const struct tc_trace *trace,
				 const struct tc_row *rows, size_t nr_rows);
/* Adds the table `functions`, with `top` rows or for 0 all, if the trace can have samples. */
struct tc_error *tc_hottest_add_table(struct tc_hottest *hottest, size_t top,
				      struct tc_result *out);
void tc_hottest_free(struct tc_hottest *hottest);
