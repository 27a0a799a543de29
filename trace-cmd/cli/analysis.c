/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/analysis.h"

#include "cli/output.h"
#include "cli/shared-options.h"
#include "cli/symbol-options.h"
#include "stream/absent.h"

const struct cli_option cli_analysis_options[] = {
	CLI_LIST(struct cli_analysis_args, inputs, 'i', "input", "FILE",
		 "trace to read (default: trace.dat); may be repeated"),
	CLI_ONCE(struct cli_analysis_args, instance, 'B', "instance", "NAME",
		 "read only this instance; '' is the top buffer"),
	CLI_INCLUDE(struct cli_analysis_args, selection, cli_selection_options),
	CLI_INCLUDE_HERE(cli_symbol_options),
	CLI_THREADS,
	CLI_END
};

const struct cli_option cli_tables_options[] = {
	CLI_INCLUDE(struct cli_tables_args, format, cli_table_format_options),
	CLI_STR(struct cli_tables_args, table, 0, "table", "NAME", "print only this table"),
	CLI_INT(struct cli_tables_args, top, 'n', "top", "N", 0, INT32_MAX,
		"rows to print in each list; 0 for all"),
	CLI_END
};

static struct tc_error *choose_instance(struct cli_analysis *analysis, const char *name)
{
	const struct tc_trace *trace = analysis->trace;
	TC_AUTO_BUF names = { 0 };

	for (size_t i = 0; i < trace->nr_sources; i++) {
		const char *candidate = trace->sources[i].buffer->name;

		if (tc_streq(candidate, name)) {
			analysis->spans.only_source = &trace->sources[i];
			return NULL;
		}
		tc_buf_printf(&names, "%s'%s'", i ? ", " : "", candidate);
	}
	return tc_error_hint(tc_error_new(TC_EUSAGE, "%s has no instance '%s'",
					  tc_file_name(trace->files[0]), name),
			     "its buffers are %s", tc_buf_str(&names));
}

static void choose_clock(struct cli_analysis *analysis)
{
	analysis->spans.only_clock_of = tc_spans_default_clock(analysis->trace);
	for (size_t i = 0; i < analysis->trace->nr_sources; i++) {
		const struct tc_source *source = &analysis->trace->sources[i];

		if (tc_source_has_data(source) && !tc_span_options_read(&analysis->spans, source))
			cli_warn(
				"the instance %s has a clock of its own, so its events are not timed "
				"here: use -B %s",
				source->buffer->name, source->buffer->name);
	}
}

struct tc_error *cli_analysis_open(const struct cli_analysis_args *args, const char *path,
				   struct cli_analysis *out)
{
	out->spans.selection = &args->selection;
	cli_show_progress("reading");
	TC_TRY(tc_trace_open_path(path, &cli_context, &out->trace));
	if (args->instance)
		TC_TRY(choose_instance(out, args->instance));
	else
		choose_clock(out);
	return NULL;
}

struct tc_error *cli_analysis_finish(const struct cli_analysis *analysis)
{
	const struct tc_absent_options options = { .only_source = analysis->spans.only_source,
						   .as_spans = true,
						   .ctx = &cli_context };

	return tc_selection_finish(analysis->spans.selection, analysis->trace, &options);
}

struct tc_error *cli_analysis_explain(const struct cli_analysis *analysis, struct tc_error *err)
{
	if (err && (err->code == TC_EFAILED || err->code == TC_EUNSUPPORTED))
		tc_error_free(cli_analysis_finish(analysis));
	return err;
}

void cli_analysis_close(struct cli_analysis *analysis)
{
	if (analysis->trace)
		tc_trace_close(analysis->trace);
}

void cli_warn_of_repeats(const struct tc_spans *engine)
{
	if (tc_spans_counts(engine)->repeated)
		cli_warn("several buffers hold the same kinds of event, and only the first to show "
			 "them is timed: -B chooses a buffer");
}

size_t cli_tables_top(const struct cli_tables_args *args, size_t in_text)
{
	if (args->top >= 0)
		return args->top;
	return args->format == CLI_TABLE_TEXT && !args->table ? in_text : 0;
}

static bool locale_is_utf8(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < TC_ARRAY_SIZE(variables); i++) {
		const char *value = getenv(variables[i]);

		if (value && *value)
			return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
	}
	return false;
}

static struct tc_error *write_tables(struct tc_buf *text)
{
	cli_status_clear();
	return cli_write(text);
}

struct tc_error *cli_tables_new(const struct cli_tables_args *args, const char *main_table,
				const struct tc_result *result, struct cli_tables **out)
{
	const struct cli_tables_form form = {
		.format = args->format,
		.only = args->table || args->format != CLI_TABLE_CSV ? args->table : main_table,
		.durations_in_ticks = result && result->durations_in_ticks,
		.times_in_ticks = result && result->times_in_ticks,
		.unicode = locale_is_utf8(),
		.write = write_tables,
	};
	const struct tc_table *table;

	if (result && form.only)
		TC_TRY(tc_result_find(result, form.only, &table));
	return cli_tables_open(&form, out);
}
