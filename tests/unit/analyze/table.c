/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "table/print.h"

#include <math.h>

#include "support/check.h"

static struct tc_buf printed;

static struct tc_error *keep(struct tc_buf *text)
{
	tc_buf_add(&printed, text->data, text->len);
	text->len = 0;
	return NULL;
}

static void forget(void)
{
	tc_buf_free(&printed);
}

TestSuite(table, .fini = forget);

static const struct tc_column columns[] = {
	{ .name = "name", .flags = TC_COLUMN_LINES },
	{ .name = "time", .unit = TC_UNIT_DURATION },
	{ .name = "value" },
	{ .name = "unused", .flags = TC_COLUMN_OPTIONAL },
};
static const struct tc_table table = { TC_COLUMNS(columns) };

static const char *print(enum tc_table_format format)
{
	const struct tc_cell blob = { .type = TC_CELL_BLOB, .bytes = { "\x01\xab", 2 } };
	const struct tc_cell rows[][TC_ARRAY_SIZE(columns)] = {
		{ tc_cell_text("日本\tx"), tc_cell_uint(1250), tc_cell_real(0.1) },
		{ tc_cell_text("-a,\"\nb\n"), tc_cell_int(-5), tc_cell_real(NAN) },
		{ blob, TC_NO_CELL, tc_cell_uint(UINT64_MAX) },
	};
	TC_AUTO(tc_tables) *tables = NULL;

	assert_ok(tc_tables_new(&(struct tc_tables_options){ format, .write = keep }, &tables));
	tc_table_begin(tables, &table);
	for (size_t i = 0; i < TC_ARRAY_SIZE(rows); i++)
		cr_assert(tc_table_row(tables, rows[i]));
	assert_ok(tc_tables_finish(tables));
	return tc_buf_str(&printed);
}

Test(table, text_aligns_wide_characters_and_lines)
{
	cr_assert_str_eq(print(TC_TABLE_TEXT), "name          time                 value\n"
					       "日本\\x09x  1.25 us                   0.1\n"
					       "-a,\"         -5 ns                   nan\n"
					       "b\n"
					       "01ab                18446744073709551615\n");
}

Test(table, csv_is_exact_and_holds_no_formula)
{
	cr_assert_str_eq(print(TC_TABLE_CSV), "name,time_ns,value,unused\n"
					      "\"日本\tx\",1250,0.1,\n"
					      "\"'-a,\"\"\nb\n\",-5,,\n"
					      "01ab,,18446744073709551615,\n");
}

Test(table, json_is_valid_for_any_value)
{
	cr_assert_str_eq(
		print(TC_TABLE_JSON),
		"[\n"
		"  {\"name\": \"日本\\tx\", \"time_ns\": 1250, \"value\": 0.1, \"unused\": null},\n"
		"  {\"name\": \"-a,\\\"\\nb\\n\", \"time_ns\": -5, \"value\": null, "
		"\"unused\": null},\n"
		"  {\"name\": \"01ab\", \"time_ns\": null, \"value\": 18446744073709551615, "
		"\"unused\": null}\n"
		"]\n");
}

static struct tc_error *refuse(struct tc_buf *text TC_UNUSED)
{
	return tc_error_new(TC_ESYSTEM, "the disk is full");
}

Test(table, a_long_table_is_written_as_it_goes_and_stops_at_a_failure)
{
	const struct tc_cell row[TC_ARRAY_SIZE(columns)] = { tc_cell_text("a row of the table") };
	TC_AUTO(tc_tables) *tables = NULL;
	size_t count = 0;

	assert_ok(tc_tables_new(&(struct tc_tables_options){ .write = refuse }, &tables));
	tc_table_begin(tables, &table);
	while (tc_table_row(tables, row))
		cr_assert_lt(++count, 10000);
	assert_fails(tc_tables_finish(tables), TC_ESYSTEM, "full");
}
