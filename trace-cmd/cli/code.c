/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/code.h"

#include "analyze/describe.h"
#include "base/units.h"

#define SPOTS_IN_TEXT 3U

static void draw_name(const struct cli_tables *t TC_UNUSED, const struct tc_table_cursor *row,
		      const void *context TC_UNUSED, struct tc_buf *out)
{
	tc_buf_puts(out, cli_text(row, "function"));
}

struct tc_error *cli_tell_functions(struct cli_tables *t, const struct tc_result *result)
{
	static const struct cli_column columns[] = {
		{ "function", CLI_HIDDEN, NULL },	{ "self", 0, "CPU time" },
		{ "self_percent", 0, "share" },		{ "total", CLI_HIDDEN, NULL },
		{ "total_percent", 0, "with callees" }, { 0 },
	};
	/* The name goes last, since one of C++ can fill a line. */
	static const struct cli_style style = { "functions", columns, "function",
						.draw = draw_name };
	TC_AUTO_CURSOR row = { .table = tc_result_table(result, "functions") };
	uint64_t told = 0, count = 0;

	while (row.table && tc_table_next(&row)) {
		if (!told++)
			cli_table_begin(t, row.table, &style);
		count = cli_number(&row, "functions");
		cli_table_row(t, &row);
	}
	if (told)
		cli_table_end(t);
	if (told < count)
		cli_say(t, "and %s more", tc_show_count(count - told).text);
	return TC_TAKE(row.err);
}

static void draw_spot(const struct cli_tables *t TC_UNUSED, const struct tc_table_cursor *row,
		      const void *context TC_UNUSED, struct tc_buf *out)
{
	tc_describe_task(out, cli_text(row, "comm"), (int)cli_number(row, "pid"));
	tc_buf_printf(out, " in %s", cli_text(row, "brief"));
}

struct tc_error *cli_tell_code(struct cli_tables *t, const struct tc_result *result, uint64_t rank,
			       struct tc_table_cursor *code)
{
	static const struct cli_column columns[] = {
		{ "rank", CLI_HIDDEN, NULL },
		{ "comm", CLI_HIDDEN, NULL },
		{ "pid", CLI_HIDDEN, NULL },
		{ "cpu", CLI_HIDDEN, NULL },
		{ "function", CLI_HIDDEN, NULL },
		{ "stack", CLI_HIDDEN, NULL },
		{ 0 },
	};
	static const struct cli_style style = { "code",	   columns,	"",
						draw_spot, .indent = 5, .no_headings = true };
	size_t told = 0;

	if (!code->table) {
		code->table = tc_result_table(result, "code");
		if (!code->table || !tc_table_next(code))
			code->row = NULL;
	}
	while (code->row && cli_number(code, "rank") == rank) {
		if (!told) {
			cli_say(t, "   CPU samples in that time:");
			cli_table_begin(t, code->table, &style);
		}
		if (told++ < SPOTS_IN_TEXT)
			cli_table_row(t, code);
		if (!tc_table_next(code))
			code->row = NULL;
	}
	if (told)
		cli_table_end(t);
	return TC_TAKE(code->err);
}
