/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* To and from the formats of other tools. */
#include "api/selection.h"
#include "export/export.h"
#include "import/import.h"

struct tracecmd_error *tracecmd_input_export(struct tracecmd_input *handle, const char *path,
					     const struct tracecmd_selection *selection,
					     const struct tracecmd_export_options *options,
					     uint64_t *events)
{
	TC_AUTO_SELECTION chosen = { 0 };
	struct tracecmd_export_options given;
	struct tc_export_options inner = { .selection = &chosen.rows };
	uint64_t count;

	TC_API_REQUIRE(handle && path);
	TC_API_TRY(tc_api_import(&given, sizeof(given), options, "tracecmd_export_options"));
	TC_API_TRY(tc_api_check_flags(given.flags, TRACECMD_EXPORT_ALL_COLUMNS,
				      "tracecmd_export_options"));
	TC_API_TRY(tc_api_selection_import(handle, selection, &chosen));
	if (chosen.nr_events || chosen.only_source)
		return tc_api_error(tc_error_new(
			TC_EUSAGE,
			"an export has every instance, and picks event types by filters"));
	if (given.format)
		TC_API_TRY(tc_export_format_parse(given.format, &inner.format));
	else if (!tc_export_format_of_path(path, &inner.format))
		return tc_api_error(tc_error_new(
			TC_EUSAGE, "%s: give a format, or end it in .pftrace, .ctf, .json or .csv",
			path));
	inner.all_columns = given.flags & TRACECMD_EXPORT_ALL_COLUMNS;
	inner.ctx = &handle->file->ctx.ctx;
	TC_API_TRY(tc_export(handle->file->trace, path, &inner, events ?: &count));
	return tc_api_error(tc_error_hint(tc_trace_damage(handle->file->trace),
					  "all that was intact is in %s", path));
}

struct tracecmd_error *tracecmd_import(const char *path, const char *output,
				       const struct tracecmd_import_options *options,
				       struct tracecmd_import_counts *counts)
{
	__attribute__((cleanup(tc_import_result_free))) struct tc_import_result result = { 0 };
	struct tracecmd_import_counts sums = { 0 };
	struct tracecmd_import_options given;
	struct tc_import_options inner;
	struct tc_api_context ctx;
	struct tc_error *err;

	TC_API_REQUIRE(path && output);
	TC_API_TRY(tc_api_import(&given, sizeof(given), options, "tracecmd_import_options"));
	if (counts)
		TC_API_TRY(tc_api_export(counts, &sums, sizeof(sums), "tracecmd_import_counts"));
	tc_api_context_of_input(&ctx, &(struct tracecmd_input_options){
					      .log = given.log,
					      .log_context = given.log_context,
					      .threads = given.threads,
					      .progress = given.progress,
					      .progress_context = given.progress_context,
					      .cancelled = given.cancelled,
					      .cancel_context = given.cancel_context,
				      });
	inner = (struct tc_import_options){ .writer = { .ctx = &ctx.ctx },
					    .kallsyms = given.kallsyms,
					    .machine = given.machine };
	TC_API_TRY(tc_api_file_format(given.file_version, given.compression, &inner.writer.format));
	err = tc_import(path, output, &inner, &result);
	sums = (struct tracecmd_import_counts){
		.events = result.events,
		.lost = result.lost,
		.unused = result.unused_lines + result.unused_samples,
		.damaged = result.damaged_lines,
	};
	if (counts)
		err = tc_error_first(err, tc_api_export(counts, &sums, sizeof(sums),
							"tracecmd_import_counts"));
	return tc_api_error(err);
}
