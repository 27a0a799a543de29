/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What summary, latency and flamegraph share: their input, and the form of their tables. */
#pragma once

#include "analyze/analysis.h"
#include "cli/format-option.h"

/* -i, -B, --threads and the selection. Free `selection` in the command's `cleanup`. */
struct cli_analysis_args {
	struct tc_strings inputs;
	const char *instance;
	struct tc_selection selection;
};

extern const struct cli_option cli_analysis_options[];

/* An open trace, and how to read its spans. Zeroed is closed. */
struct cli_analysis {
	struct tc_trace *trace;
	struct tc_span_options spans;
};

/* `args` must outlive `out`, which is to be closed even on failure. */
struct tc_error *cli_analysis_open(const struct cli_analysis_args *args, const char *path,
				   struct cli_analysis *out);
/* The command's result: warns of what was selected in vain, and returns the damage. */
struct tc_error *cli_analysis_finish(const struct cli_analysis *analysis);
/* Returns `err`. If that is a failure to find anything, the same warnings may say why. */
struct tc_error *cli_analysis_explain(const struct cli_analysis *analysis, struct tc_error *err);
void cli_analysis_close(struct cli_analysis *analysis);
#define CLI_AUTO_ANALYSIS __attribute__((cleanup(cli_analysis_close))) struct cli_analysis
/* Warns if the engine passed over events because several buffers have them. */
void cli_warn_of_repeats(const struct tc_spans *engine);

/* --format, --table and --top. Start with `top` at -1. */
struct cli_tables_args {
	enum cli_table_format format;
	const char *table;
	int64_t top;
};

extern const struct cli_option cli_tables_options[];

/* How many rows to print, 0 being all: by default `in_text` for text, and all otherwise. */
size_t cli_tables_top(const struct cli_tables_args *args, size_t in_text);
/*
 * Standard output for the tables of `result`, or for a lone table if that is NULL. CSV holds the
 * one named `main_table`, unless --table names another.
 */
struct tc_error *cli_tables_new(const struct cli_tables_args *args, const char *main_table,
				const struct tc_result *result, struct cli_tables **out);

/* The result of an analysis of this kind, as a report in words or as its tables. */
struct tc_error *cli_print_summary(struct cli_tables *t, const struct tc_result *result);
/* With `each`, a report has the histogram of each group. */
struct tc_error *cli_print_latency(struct cli_tables *t, const struct tc_result *result, bool each);
