/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes a trace's events in the formats of other tools, in one pass and in flat memory. */
#pragma once

#include "stream/stream.h"

enum tc_export_format {
	TC_EXPORT_PERFETTO,
	TC_EXPORT_CTF,
	TC_EXPORT_JSON,
	TC_EXPORT_CSV,
	TC_EXPORT_PPROF
};

/* "perfetto", "ctf", "json", "csv" or "pprof". Any other is TC_EUSAGE. */
struct tc_error *tc_export_format_parse(const char *name, enum tc_export_format *out);
/* By the path's extension. False if that says nothing. */
bool tc_export_format_of_path(const char *path, enum tc_export_format *out);
/* Whether the output is a folder of files. */
bool tc_export_makes_folder(enum tc_export_format format);

struct tc_export_options {
	enum tc_export_format format;
	const struct tc_selection *selection; /* NULL for all */
	bool all_columns; /* see TC_COLUMNS_ALL */
	const struct tc_context *ctx;
};

/*
 * The output appears by rename. A folder replaces only an empty one, or an earlier export that has
 * gained no files. `events` gets how many were written. Damage is left to tc_trace_damage().
 */
struct tc_error *tc_export(struct tc_trace *trace, const char *path,
			   const struct tc_export_options *options, uint64_t *events);

/* The lines of a JSON export, for rows of the caller's own. */
struct tc_json_lines;

/* Free `out` even on failure, and before the trace. */
struct tc_error *tc_json_lines_new(struct tc_trace *trace, struct tc_json_lines **out);
void tc_json_lines_free(struct tc_json_lines *lines);
/* The row must have its `comm`. */
struct tc_error *tc_json_lines_add(struct tc_json_lines *lines, struct tc_row *row,
				   struct tc_buf *out);
