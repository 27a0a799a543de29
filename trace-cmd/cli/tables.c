/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/tables.h"

#include <inttypes.h>
#include <math.h>

#include "base/digits.h"
#include "base/escape.h"
#include "base/units.h"

#define ROWS_TO_ALIGN 1000U
#define WRITE_SIZE (64U << 10)
#define BAR_WIDTH 30
#define GAP 2U
/* A longer cell pushes the rest of its row along, rather than widening every row. */
#define MAX_WIDTH 100U

struct layout {
	const char *heading;
	enum tc_unit unit;
	unsigned int flags;
	size_t width;
	bool has_value, has_number;
};

struct cli_tables {
	struct cli_tables_form form;
	struct tc_error *err;
	struct tc_buf out;
	bool in_object; /* a JSON object of tables is open */
	bool needs_gap; /* text has been printed since the last blank line */

	const struct tc_table *table; /* NULL between tables */
	const struct cli_style *style;
	size_t nr_columns; /* in text, with the drawing */
	struct tc_buf drawn;
	uint64_t nr_rows;
	struct tc_buf held; /* text cells that await alignment, each ended by a NUL */
	size_t nr_held;
	struct layout *layouts;
};

struct tc_error *cli_tables_open(const struct cli_tables_form *form, struct cli_tables **out)
{
	*out = calloc(1, sizeof(**out));
	TC_TRY_ALLOC(*out);
	(*out)->form = *form;
	return NULL;
}

void cli_tables_free(struct cli_tables *t)
{
	if (!t)
		return;
	tc_error_free(t->err);
	tc_buf_free(&t->out);
	tc_buf_free(&t->drawn);
	tc_buf_free(&t->held);
	free(t->layouts);
	free(t);
}

static void flush(struct cli_tables *t)
{
	if (!t->err)
		t->err = tc_buf_error(&t->out);
	if (!t->err && t->out.len)
		t->err = t->form.write(&t->out);
	t->out.len = 0;
}

static bool in_ticks(const struct cli_tables *t, enum tc_unit unit)
{
	return unit == TC_UNIT_TIME ? t->form.times_in_ticks : t->form.durations_in_ticks;
}

struct cli_shown cli_show(const struct cli_tables *t, enum tc_unit unit, uint64_t value)
{
	/* Rounded, as `report` does it. */
	uint64_t us = value / 1000 + (value % 1000 >= 500);
	struct cli_shown shown;
	size_t size = sizeof(shown.text);

	if (unit == TC_UNIT_COUNT)
		memcpy(shown.text, tc_show_count(value).text, sizeof(struct tc_shown));
	else if (unit == TC_UNIT_DURATION && in_ticks(t, unit))
		snprintf(shown.text, size, "%s ticks", tc_show_count(value).text);
	else if (unit == TC_UNIT_DURATION)
		memcpy(shown.text, tc_show_duration(value).text, sizeof(struct tc_shown));
	else if (unit == TC_UNIT_TIME && !in_ticks(t, unit))
		snprintf(shown.text, size, "%" PRIu64 ".%06" PRIu64, us / 1000000, us % 1000000);
	else
		*tc_put_udec(shown.text, value) = '\0';
	return shown;
}

static void put_real(struct tc_buf *out, double value, enum tc_unit unit)
{
	char text[32];

	if (unit == TC_UNIT_PERCENT) {
		tc_buf_printf(out, "%.3f", value);
		return;
	}
	snprintf(text, sizeof(text), "%.15g", value);
	if (strtod(text, NULL) != value)
		snprintf(text, sizeof(text), "%.17g", value);
	tc_buf_puts(out, text);
}

static void put_blob(struct tc_buf *out, struct tc_blob blob)
{
	for (size_t i = 0; i < blob.size; i++) {
		char digits[2];

		tc_put_hex_fixed(digits, ((const uint8_t *)blob.data)[i], sizeof(digits));
		tc_buf_add(out, digits, sizeof(digits));
	}
}

static void put_data_value(struct cli_tables *t, struct tc_datum value, enum tc_unit unit)
{
	bool json = t->form.format == CLI_TABLE_JSON;

	if (value.type == TC_DATUM_INT) {
		tc_buf_sdec(&t->out, value.number);
	} else if (value.type == TC_DATUM_UINT) {
		tc_buf_udec(&t->out, value.unsigned_number);
	} else if (value.type == TC_DATUM_REAL && isfinite(value.real)) {
		put_real(&t->out, value.real, unit);
	} else if (value.type == TC_DATUM_TEXT || value.type == TC_DATUM_NAME) {
		(json ? tc_escape_json : tc_escape_csv)(&t->out, value.bytes,
							tc_datum_size(&value));
	} else if (value.type == TC_DATUM_BLOB) {
		tc_buf_fill(&t->out, '"', json);
		put_blob(&t->out, tc_datum_blob(value));
		tc_buf_fill(&t->out, '"', json);
	} else if (json) {
		tc_buf_puts(&t->out, "null");
	}
}

/* NULL `values` are the headings. */
static void put_data_row(struct cli_tables *t, const struct tc_datum *values)
{
	bool json = t->form.format == CLI_TABLE_JSON;
	const char *separator = "";

	if (json && !t->table->is_record)
		tc_buf_printf(&t->out, "%s\n%s", t->nr_rows ? "," : "",
			      t->in_object ? "    " : "  ");
	tc_buf_fill(&t->out, '{', json);
	for (size_t i = 0; i < t->table->nr_columns; i++) {
		if (t->table->columns[i].detail)
			continue;
		tc_buf_puts(&t->out, separator);
		separator = json ? ", " : ",";
		if (json || !values)
			put_data_value(t, tc_datum_name(t->table->keys[i]), TC_UNIT_NONE);
		if (json)
			tc_buf_puts(&t->out, ": ");
		if (values)
			put_data_value(t, values[i], t->table->columns[i].unit);
	}
	tc_buf_putc(&t->out, json ? '}' : '\n');
}

void cli_sparkline(const struct cli_tables *t, struct tc_buf *out, struct tc_blob values,
		   uint64_t full)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	uint64_t top = TC_MAX(full, 1), value;

	for (size_t at = 0; at < values.size; at += sizeof(value)) {
		memcpy(&value, (const char *)values.data + at, sizeof(value));
		top = TC_MAX(top, value);
	}
	for (size_t at = 0; at < values.size; at += sizeof(value)) {
		size_t level;

		memcpy(&value, (const char *)values.data + at, sizeof(value));
		level = (size_t)ceil((double)value / (double)top * 8);
		if (t->form.unicode)
			tc_buf_puts(out, blocks[level]);
		else
			tc_buf_putc(out, " .:-=+*%#"[level]);
	}
}

void cli_bar(const struct cli_tables *t, struct tc_buf *out, uint64_t value, uint64_t full)
{
	for (int i = 0; i < BAR_WIDTH && i < (double)value / (double)full * BAR_WIDTH; i++)
		tc_buf_puts(out, t->form.unicode ? "■" : "#");
}

static void hold_text(struct tc_buf *out, struct tc_blob text, bool lines)
{
	const char *at = text.data, *end = at + text.size;

	while (lines && end > at && end[-1] == '\n')
		end--;
	/* A tab would undo the alignment. */
	for (const char *tab; at < end && (tab = memchr(at, '\t', end - at)); at = tab + 1) {
		tc_escape_terminal(out, at, tab - at, lines);
		tc_buf_puts(out, "\\x09");
	}
	tc_escape_terminal(out, at, end - at, lines);
}

/* In terminal cells: East Asian characters and emoji take two. */
static size_t width_of(const char *text, size_t size)
{
	size_t width = 0;

	for (const uint8_t *p = (const uint8_t *)text; p < (const uint8_t *)text + size; p++)
		width += (*p & 0xc0) == 0x80 ? 0 : (*p >= 0xe3 && *p <= 0xed) || *p == 0xf0 ? 2 : 1;
	return width;
}

static void hold_cell(struct cli_tables *t, size_t index, struct tc_datum value)
{
	struct layout *layout = &t->layouts[index];
	size_t start = t->held.len, length;

	if (layout->flags & CLI_HIDDEN)
		value = TC_NO_DATUM;
	if (value.type == TC_DATUM_INT || value.type == TC_DATUM_UINT) {
		bool negative = value.type == TC_DATUM_INT && value.number < 0;
		uint64_t size = negative ? -value.unsigned_number : value.unsigned_number;

		tc_buf_fill(&t->held, '-', negative);
		tc_buf_puts(&t->held, cli_show(t, layout->unit, size).text);
		layout->has_number = true;
	} else if (value.type == TC_DATUM_REAL) {
		tc_buf_fill(&t->held, '+', layout->flags & CLI_SIGNED && value.real > 0);
		if (layout->unit == TC_UNIT_PERCENT)
			tc_buf_printf(&t->held, "%.1f%%", value.real);
		else
			put_real(&t->held, value.real, layout->unit);
		layout->has_number = true;
	} else if (value.type == TC_DATUM_BLOB) {
		put_blob(&t->held, tc_datum_blob(value));
	} else if (value.type != TC_DATUM_NULL) {
		hold_text(&t->held, tc_datum_blob(value), t->style->lines);
	}
	layout->has_value |= value.type != TC_DATUM_NULL;
	tc_buf_putc(&t->held, '\0');
	for (size_t at = start; !t->held.failed && at < t->held.len; at += length + 1) {
		size_t width;

		length = strcspn(t->held.data + at, "\n");
		width = TC_MIN(width_of(t->held.data + at, length), MAX_WIDTH);
		layout->width = TC_MAX(layout->width, width);
	}
}

static void end_line(struct cli_tables *t)
{
	while (t->out.len && t->out.data[t->out.len - 1] == ' ')
		t->out.len--;
	tc_buf_putc(&t->out, '\n');
	t->needs_gap = true;
}

/* Prints the `line`th line of each cell from `*cells` on. False if that was the row's last. */
static bool put_line(struct cli_tables *t, const char **cells, size_t line)
{
	bool more = false;

	tc_buf_fill(&t->out, ' ', t->style->indent);
	for (size_t i = 0; i < t->nr_columns; i++, *cells += strlen(*cells) + 1) {
		const struct layout *layout = &t->layouts[i];
		const char *text = *cells;
		size_t length = strcspn(text, "\n"), width, padding;

		if (layout->flags & CLI_HIDDEN ||
		    (layout->flags & CLI_OPTIONAL && !layout->has_value))
			continue;
		for (size_t skipped = 0; skipped < line; skipped++) {
			text += length + !!text[length];
			length = strcspn(text, "\n");
		}
		more |= text[length] != '\0';
		width = width_of(text, length);
		padding = layout->width - TC_MIN(width, layout->width);
		tc_buf_fill(&t->out, ' ', layout->has_number ? padding : 0);
		tc_buf_add(&t->out, text, length);
		tc_buf_fill(&t->out, ' ', GAP + (layout->has_number ? 0 : padding));
	}
	end_line(t);
	return more;
}

static void put_held_rows(struct cli_tables *t)
{
	const char *row = t->held.data;

	t->out.failed |= t->held.failed;
	for (; t->nr_held && !t->held.failed; t->nr_held--) {
		const char *cells = row;

		for (size_t line = 0; put_line(t, &cells, line); line++)
			cells = row;
		row = cells;
	}
	t->nr_held = t->held.len = 0;
}

static void put_text_record(struct cli_tables *t, const struct tc_datum *values)
{
	size_t width = 0;

	for (size_t i = 0; i < t->table->nr_columns; i++) {
		t->layouts[i].flags |= values[i].type == TC_DATUM_NULL ? CLI_HIDDEN : 0;
		if (!(t->layouts[i].flags & CLI_HIDDEN))
			width = TC_MAX(width, strlen(t->layouts[i].heading));
	}
	for (size_t i = 0; i < t->table->nr_columns; i++) {
		if (t->layouts[i].flags & CLI_HIDDEN)
			continue;
		hold_cell(t, i, values[i]);
		tc_buf_printf(&t->out, "%-*s%s", (int)(width + GAP), t->layouts[i].heading,
			      tc_buf_str(&t->held));
		end_line(t);
		t->held.len = 0;
	}
}

static void begin_text(struct cli_tables *t, const struct tc_table *table,
		       const struct cli_style *style)
{
	t->nr_columns = table->nr_columns + !!style->draw;
	t->layouts[table->nr_columns].heading = style->drawing;
	for (size_t i = 0; i < table->nr_columns; i++) {
		const struct tc_column *column = &table->columns[i];

		t->layouts[i] = (struct layout){ column->name, column->unit,
						 .flags = column->detail ? CLI_HIDDEN : 0 };
	}
	for (const struct cli_column *column = style->columns; column && column->name; column++) {
		int index = tc_table_column(table, column->name);

		if (index >= 0)
			t->layouts[index].flags = column->flags;
		if (index >= 0 && column->heading)
			t->layouts[index].heading = column->heading;
	}
	tc_buf_fill(&t->out, '\n', t->needs_gap && !style->indent);
	if (table->is_record || style->no_headings)
		return;
	for (size_t i = 0; i < t->nr_columns; i++) {
		hold_cell(t, i, tc_datum_name(t->layouts[i].heading));
		t->layouts[i].has_value = false;
	}
	t->nr_held++;
}

void cli_table_begin(struct cli_tables *t, const struct tc_table *table,
		     const struct cli_style *style)
{
	free(t->layouts);
	t->layouts = calloc(table->nr_columns + 1, sizeof(*t->layouts));
	t->out.failed |= !t->layouts;
	if (!t->layouts)
		return;
	t->table = table;
	t->style = style;
	t->nr_rows = 0;
	if (t->form.format == CLI_TABLE_TEXT)
		begin_text(t, table, style);
	else if (t->form.format == CLI_TABLE_JSON)
		tc_buf_fill(&t->out, '[', !table->is_record);
	else if (!style->no_headings)
		put_data_row(t, NULL);
}

bool cli_table_row(struct cli_tables *t, const struct tc_table_cursor *row)
{
	if (!t->table)
		return false;
	if (t->form.format != CLI_TABLE_TEXT) {
		put_data_row(t, row->row);
	} else if (t->table->is_record) {
		put_text_record(t, row->row);
	} else {
		for (size_t i = 0; i < t->table->nr_columns; i++)
			hold_cell(t, i, row->row[i]);
		if (t->style->draw) {
			t->drawn.len = 0;
			t->style->draw(t, row, t->style->context, &t->drawn);
			hold_cell(t, t->table->nr_columns, tc_datum_name(tc_buf_str(&t->drawn)));
			t->out.failed |= t->drawn.failed;
		}
		if (++t->nr_held > ROWS_TO_ALIGN)
			put_held_rows(t);
	}
	t->nr_rows++;
	if (t->out.len >= WRITE_SIZE)
		flush(t);
	return !t->err;
}

struct tc_error *cli_table_rows(struct cli_tables *t, const struct tc_table *table)
{
	TC_AUTO_CURSOR cursor = { .table = table };

	while (tc_table_next(&cursor) && cli_table_row(t, &cursor))
		continue;
	return TC_TAKE(cursor.err);
}

void cli_table_end(struct cli_tables *t)
{
	if (!t->table)
		return;
	put_held_rows(t);
	if (t->form.format == CLI_TABLE_JSON) {
		if (!t->table->is_record)
			tc_buf_puts(&t->out, !t->nr_rows ? "]" : t->in_object ? "\n  ]" : "\n]");
		tc_buf_fill(&t->out, '\n', !t->in_object);
	}
	t->table = NULL;
}

struct tc_error *cli_print_table(struct cli_tables *t, const struct tc_table *table,
				 const struct cli_style *style)
{
	TC_AUTO_CURSOR cursor = { .table = table };
	/* Most failures come with the first row, and should not follow half a table. */
	bool more = tc_table_next(&cursor);

	if (!cursor.err && table->nr_columns) {
		cli_table_begin(t, table, style);
		while (more && cli_table_row(t, &cursor))
			more = tc_table_next(&cursor);
		cli_table_end(t);
	}
	return TC_TAKE(cursor.err);
}

struct tc_error *cli_print_result(struct cli_tables *t, const struct tc_result *result,
				  const struct cli_style *styles, size_t nr_styles)
{
	static const struct cli_style plain;

	for (size_t i = 0; i < result->nr_tables; i++) {
		const struct tc_table *table = &result->tables[i];
		const struct cli_style *style = &plain;

		if (table->detail || (t->form.only && !tc_streq(t->form.only, table->name)))
			continue;
		for (size_t k = 0; k < nr_styles; k++)
			style = tc_streq(styles[k].table, table->name) ? &styles[k] : style;
		if (t->form.format == CLI_TABLE_JSON && !t->form.only) {
			tc_buf_printf(&t->out, "%s\n  \"%s\": ", t->in_object ? "," : "{",
				      table->name);
			t->in_object = true;
		}
		TC_TRY(cli_print_table(t, table, style));
	}
	if (t->in_object)
		tc_buf_puts(&t->out, "\n}\n");
	t->in_object = false;
	return NULL;
}

struct tc_error *cli_read_record(const struct tc_result *result, const char *name,
				 struct tc_table_cursor *out)
{
	out->table = tc_result_table(result, name);
	return tc_table_next(out) ? NULL : TC_TAKE(out->err);
}

bool cli_tables_are_prose(const struct cli_tables *t)
{
	return t->form.format == CLI_TABLE_TEXT && !t->form.only;
}

void cli_say(struct cli_tables *t, const char *fmt, ...)
{
	TC_AUTO_FREE char *line = NULL;
	va_list args;

	va_start(args, fmt);
	if (vasprintf(&line, fmt, args) < 0)
		line = NULL;
	va_end(args);
	t->out.failed |= !line;
	if (!line)
		return;
	tc_escape_terminal(&t->out, line, strlen(line), false);
	end_line(t);
	t->needs_gap = *line;
}

void cli_say_gap(struct cli_tables *t)
{
	if (t->needs_gap)
		cli_say(t, "%s", "");
}

struct tc_error *cli_tables_finish(struct cli_tables *t)
{
	flush(t);
	return TC_TAKE(t->err);
}
