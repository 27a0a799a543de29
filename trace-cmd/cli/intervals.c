/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/intervals.h"

#include <errno.h>

#include "base/units.h"
#include "cli/output.h"

#define NR_STAMPS TC_ARRAY_SIZE(stamp_columns)

const struct cli_option cli_interval_options[] = {
	CLI_FLAG(struct cli_interval_args, live, 0, "live",
		 "trace this machine instead of reading a file; operands are a command to run"),
	CLI_INCLUDE(struct cli_interval_args, run, cli_live_options), CLI_END
};

struct tc_error *cli_interval_check(const struct cli_interval_args *args,
				    const struct cli_analysis_args *analysis)
{
	if (!args->live && (args->run.every || args->run.duration || args->run.buffer_kb))
		return tc_error_new(TC_EUSAGE, "--every, --duration and -b need --live");
	if (args->live && (analysis->inputs.count || analysis->instance ||
			   analysis->selection.from.set || analysis->selection.to.set))
		return tc_error_new(TC_EUSAGE, "-i, -B, --from, --to and --around are for a file, "
					       "and cannot go with --live");
	return NULL;
}

static const struct tc_column stamp_columns[] = { TC_UINT("interval", NONE),
						  TC_UINT("interval_start_ns", NONE),
						  TC_UINT("interval_end_ns", NONE),
						  TC_UINT("lost_events", NONE) };

static void stamp(const struct tc_live_interval *interval, struct tc_datum *row)
{
	row[0] = tc_datum_uint(interval->number);
	row[1] = tc_datum_uint(interval->start);
	row[2] = tc_datum_uint(interval->end);
	row[3] = tc_datum_uint(interval->lost);
}

static struct tc_error *print_csv(struct cli_tables *t, const struct tc_live_interval *interval,
				  const struct tc_table *table)
{
	size_t count = NR_STAMPS + table->nr_columns;
	TC_AUTO_FREE struct tc_column *columns = calloc(count, sizeof(*columns));
	TC_AUTO_FREE const char **keys = calloc(count, sizeof(*keys));
	TC_AUTO_FREE struct tc_datum *row = calloc(count, sizeof(*row));
	const struct tc_table stamped = { .columns = columns, .nr_columns = count, .keys = keys };
	const struct cli_style style = { .no_headings = interval->number > 1 };
	TC_AUTO_CURSOR cursor = { .table = table };
	bool more = tc_table_next(&cursor);

	TC_TRY_ALLOC(columns && keys && row);
	TC_TRY(TC_TAKE(cursor.err));
	for (size_t i = 0; i < count; i++) {
		columns[i] = i < NR_STAMPS ? stamp_columns[i] : table->columns[i - NR_STAMPS];
		keys[i] = i < NR_STAMPS ? columns[i].name : table->keys[i - NR_STAMPS];
	}
	stamp(interval, row);
	cli_table_begin(t, &stamped, &style);
	/* An interval without rows has one line, for its losses. */
	do {
		if (more)
			memcpy(row + NR_STAMPS, cursor.row, table->nr_columns * sizeof(*row));
	} while (cli_table_row(t, &(struct tc_table_cursor){ .row = row }) && more &&
		 (more = tc_table_next(&cursor)));
	cli_table_end(t);
	return TC_TAKE(cursor.err);
}

static struct tc_error *fill_interval(void *interval, struct tc_table_cursor *cursor)
{
	struct tc_datum row[NR_STAMPS];

	stamp(interval, row);
	return tc_table_add(cursor, row);
}

/* JSON has newlines only between values, each with the next one's indent, and at its end. */
static struct tc_error *write_on_one_line(struct tc_buf *text)
{
	bool ends = text->data[text->len - 1] == '\n', indent = false;
	size_t kept = 0;

	for (size_t i = 0; i < text->len; i++) {
		indent = text->data[i] == '\n' || (indent && text->data[i] == ' ');
		if (!indent)
			text->data[kept++] = text->data[i];
	}
	text->len = kept;
	tc_buf_fill(text, '\n', ends);
	return cli_write(text);
}

static struct tc_error *print_json(const struct tc_live_interval *interval,
				   const struct tc_result *result, const struct tc_table *only)
{
	static const char *const keys[] = { "number", "start_ns", "end_ns", "lost_events" };
	const struct cli_tables_form form = { CLI_TABLE_JSON, .write = write_on_one_line };
	TC_AUTO_FREE struct tc_table *tables = calloc(result->nr_tables + 1, sizeof(*tables));
	struct tc_result whole = { tables, .nr_tables = 1 };
	TC_AUTO(cli_tables) *t = NULL;
	struct tc_error *err;

	TC_TRY_ALLOC(tables);
	tables[0] = (struct tc_table){ "interval",    TC_COLUMNS(stamp_columns),
				       fill_interval, .is_record = true,
				       .keys = keys,  .owner = (void *)interval };
	for (size_t i = 0; i < result->nr_tables; i++) {
		if (!only || only == &result->tables[i])
			tables[whole.nr_tables++] = result->tables[i];
	}
	TC_TRY(cli_tables_open(&form, &t));
	err = cli_print_result(t, &whole, NULL, 0);
	return tc_error_first(err, cli_tables_finish(t));
}

static struct tc_error *print_text(const struct cli_question *q, struct cli_tables *t,
				   const struct tc_live_interval *interval,
				   const struct tc_result *result)
{
	if (interval->number > 1)
		cli_say(t, "%s", "");
	cli_say(t, "==> %.2f s to %.2f s, %s event%s lost <==",
		(double)interval->start / TC_NSEC_PER_SEC, (double)interval->end / TC_NSEC_PER_SEC,
		interval->lost ? tc_show_count(interval->lost).text : "no",
		interval->lost == 1 ? "" : "s");
	if (q->sql)
		return cli_print_table(t, result->tables, &(struct cli_style){ .lines = true });
	return q->print(q, t, result);
}

static struct tc_error *print(const struct cli_question *q, const struct tc_live_interval *interval,
			      const struct tc_result *result)
{
	enum cli_table_format format = q->tables->format;
	const char *name = q->tables->table ?: format == CLI_TABLE_CSV ? q->main_table : NULL;
	const struct tc_table *only = NULL;
	TC_AUTO(cli_tables) *t = NULL;
	struct tc_error *err;

	TC_TRY(name ? tc_result_find(result, name, &only) : NULL);
	if (format == CLI_TABLE_JSON)
		return print_json(interval, result, only);
	TC_TRY(cli_tables_new(q->tables, q->main_table, result, &t));
	err = only && format == CLI_TABLE_CSV ? print_csv(t, interval, only) :
						print_text(q, t, interval, result);
	return tc_error_first(err, cli_tables_finish(t));
}

struct tc_error *cli_print_interval(const struct cli_question *q,
				    const struct tc_live_interval *interval,
				    const struct tc_result *result, bool *stop)
{
	struct tc_error *err = print(q, interval, result);

	if (!err || err->errnum != EPIPE)
		return err;
	tc_error_free(err);
	*stop = true;
	return NULL;
}
