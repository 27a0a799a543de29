/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/tables.h"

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
	TC_TEXT("name"),  TC_UINT("time", DURATION), { .name = "value" },
	TC_INT("unused"), TC_DETAIL("detail", INT),
};
static const struct cli_column optional[] = { { "unused", CLI_OPTIONAL, NULL }, { 0 } };
static const struct cli_style style = { .columns = optional, .lines = true };

static struct tc_error *fill(void *owner TC_UNUSED, struct tc_table_cursor *cursor)
{
	const struct tc_datum blob = tc_datum_bytes(TC_DATUM_BLOB, "\x01\xab", 2);
	const struct tc_datum rows[][TC_ARRAY_SIZE(columns)] = {
		{ tc_datum_name("日本\tx"), tc_datum_uint(1250), tc_datum_real(0.1) },
		{ tc_datum_name("-a,\"\nb\n"), tc_datum_int(-5), tc_datum_real(NAN) },
		{ blob, TC_NO_DATUM, tc_datum_uint(UINT64_MAX), TC_NO_DATUM, tc_datum_int(7) },
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(rows); i++)
		TC_TRY(tc_table_add(cursor, rows[i]));
	return NULL;
}

static const char *print(enum cli_table_format format)
{
	TC_AUTO(cli_tables) *tables = NULL;
	TC_AUTO_RESULT result = { 0 };

	assert_ok(tc_result_add(&result, &(struct tc_table){ TC_COLUMNS(columns), fill }, NULL, 0));
	assert_ok(cli_tables_open(&(struct cli_tables_form){ format, .write = keep }, &tables));
	assert_ok(cli_print_table(tables, result.tables, &style));
	assert_ok(cli_tables_finish(tables));
	return tc_buf_str(&printed);
}

Test(table, text_aligns_wide_characters_and_lines)
{
	cr_assert_str_eq(print(CLI_TABLE_TEXT), "name          time                 value\n"
						"日本\\x09x  1.25 us                   0.1\n"
						"-a,\"         -5 ns                   nan\n"
						"b\n"
						"01ab                18446744073709551615\n");
}

Test(table, csv_is_exact_and_holds_no_formula)
{
	cr_assert_str_eq(print(CLI_TABLE_CSV), "name,time_ns,value,unused\n"
					       "\"日本\tx\",1250,0.1,\n"
					       "\"'-a,\"\"\nb\n\",-5,,\n"
					       "01ab,,18446744073709551615,\n");
}

Test(table, json_is_valid_for_any_value)
{
	cr_assert_str_eq(
		print(CLI_TABLE_JSON),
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

static struct tc_error *fill_endlessly(void *count, struct tc_table_cursor *cursor)
{
	const struct tc_datum row[TC_ARRAY_SIZE(columns)] = { tc_datum_name("a row of the table") };

	cr_assert(tc_table_part(cursor, 10000, count));
	return tc_table_add(cursor, row);
}

Test(table, a_long_table_is_written_as_it_goes_and_stops_at_a_failure)
{
	size_t count = 0;
	const struct tc_table table = { TC_COLUMNS(columns), fill_endlessly, .owner = &count };
	TC_AUTO(cli_tables) *tables = NULL;

	assert_ok(cli_tables_open(&(struct cli_tables_form){ .write = refuse }, &tables));
	assert_ok(cli_print_table(tables, &table, &style));
	cr_assert_lt(count, 9999);
	assert_fails(cli_tables_finish(tables), TC_ESYSTEM, "full");
}
