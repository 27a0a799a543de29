/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "table/print.h"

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
	size_t width;
	bool has_value, has_number;
};

struct tc_tables {
	struct tc_tables_options options;
	struct tc_error *err;
	struct tc_buf out;
	struct tc_buf names; /* of all the tables, for the error about `only` */
	size_t nr_printed;
	bool in_object; /* a JSON object of tables is open */
	bool needs_gap; /* text has been printed since the last blank line */

	const struct tc_table *table; /* NULL while one is being skipped */
	uint64_t nr_rows;
	struct tc_buf held; /* text cells that await alignment, each ended by a NUL */
	size_t nr_held;
	struct layout *layouts;
};

struct tc_error *tc_table_format_parse(const char *text, enum tc_table_format *out)
{
	static const char *const names[] = { "text", "csv", "json" };

	for (size_t i = 0; i < TC_ARRAY_SIZE(names); i++) {
		if (tc_streq(text, names[i])) {
			*out = i;
			return NULL;
		}
	}
	return tc_error_new(TC_EUSAGE, "'%s' is not text, csv or json", text);
}

struct tc_error *tc_tables_new(const struct tc_tables_options *options, struct tc_tables **out)
{
	*out = calloc(1, sizeof(**out));
	TC_TRY_ALLOC(*out);
	(*out)->options = *options;
	return NULL;
}

void tc_tables_free(struct tc_tables *tables)
{
	if (!tables)
		return;
	tc_error_free(tables->err);
	tc_buf_free(&tables->out);
	tc_buf_free(&tables->names);
	tc_buf_free(&tables->held);
	free(tables->layouts);
	free(tables);
}

static void flush(struct tc_tables *t)
{
	if (!t->err)
		t->err = tc_buf_error(&t->out);
	if (!t->err && t->out.len)
		t->err = t->options.write(&t->out);
	t->out.len = 0;
}

static bool in_ticks(const struct tc_tables *t, enum tc_unit unit)
{
	return unit == TC_UNIT_TIME ? t->options.times_in_ticks : t->options.durations_in_ticks;
}

struct tc_cell_shown tc_tables_show(const struct tc_tables *tables, enum tc_unit unit,
				    uint64_t value)
{
	/* Rounded, as `report` does it. */
	uint64_t us = value / 1000 + (value % 1000 >= 500);
	struct tc_cell_shown shown;
	size_t size = sizeof(shown.text);

	if (unit == TC_UNIT_COUNT)
		snprintf(shown.text, size, "%s", tc_show_count(value).text);
	else if (unit == TC_UNIT_DURATION && in_ticks(tables, unit))
		snprintf(shown.text, size, "%s ticks", tc_show_count(value).text);
	else if (unit == TC_UNIT_DURATION)
		snprintf(shown.text, size, "%s", tc_show_duration(value).text);
	else if (unit == TC_UNIT_TIME && !in_ticks(tables, unit))
		snprintf(shown.text, size, "%" PRIu64 ".%06" PRIu64, us / 1000000, us % 1000000);
	else
		snprintf(shown.text, size, "%" PRIu64, value);
	return shown;
}

static bool is_printed(const struct tc_tables *t, const struct tc_column *column)
{
	if (t->options.format == TC_TABLE_TEXT)
		return !(column->flags & TC_COLUMN_NOT_IN_TEXT);
	return !(column->flags & TC_COLUMN_ONLY_IN_TEXT) && column->unit != TC_UNIT_BAR;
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

static void put_data_cell(struct tc_tables *t, const struct tc_cell *cell, enum tc_unit unit)
{
	bool json = t->options.format == TC_TABLE_JSON;

	if (cell->type == TC_CELL_INT) {
		tc_buf_sdec(&t->out, cell->i);
	} else if (cell->type == TC_CELL_UINT) {
		tc_buf_udec(&t->out, cell->u);
	} else if (cell->type == TC_CELL_REAL && isfinite(cell->real)) {
		put_real(&t->out, cell->real, unit);
	} else if (cell->type == TC_CELL_TEXT) {
		(json ? tc_escape_json : tc_escape_csv)(&t->out, cell->bytes.data,
							cell->bytes.size);
	} else if (cell->type == TC_CELL_BLOB) {
		tc_buf_fill(&t->out, '"', json);
		put_blob(&t->out, cell->bytes);
		tc_buf_fill(&t->out, '"', json);
	} else if (json) {
		tc_buf_puts(&t->out, "null");
	}
}

static void put_key(struct tc_tables *t, const struct tc_column *column)
{
	struct tc_cell key = tc_cell_text(column->name);
	char with_unit[128];

	if (column->unit == TC_UNIT_DURATION || column->unit == TC_UNIT_TIME) {
		snprintf(with_unit, sizeof(with_unit), "%s_%s", column->name,
			 in_ticks(t, column->unit) ? "ticks" : "ns");
		key = tc_cell_text(with_unit);
	}
	put_data_cell(t, &key, TC_UNIT_NONE);
}

/* NULL `cells` are the headings. */
static void put_data_row(struct tc_tables *t, const struct tc_cell *cells)
{
	bool json = t->options.format == TC_TABLE_JSON;
	const char *separator = "";

	if (json && !t->table->is_record)
		tc_buf_printf(&t->out, "%s\n%s", t->nr_rows ? "," : "",
			      t->in_object ? "    " : "  ");
	tc_buf_fill(&t->out, '{', json);
	for (size_t i = 0; i < t->table->nr_columns; i++) {
		const struct tc_column *column = &t->table->columns[i];

		if (!is_printed(t, column))
			continue;
		tc_buf_puts(&t->out, separator);
		separator = json ? ", " : ",";
		if (json || !cells)
			put_key(t, column);
		if (json)
			tc_buf_puts(&t->out, ": ");
		if (cells)
			put_data_cell(t, &cells[i], column->unit);
	}
	tc_buf_putc(&t->out, json ? '}' : '\n');
}

void tc_tables_sparkline(const struct tc_tables *tables, struct tc_buf *out, const uint64_t *values,
			 size_t count, uint64_t full)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	uint64_t top = TC_MAX(full, 1);

	for (size_t i = 0; i < count; i++)
		top = TC_MAX(top, values[i]);
	for (size_t i = 0; i < count; i++) {
		size_t level = (size_t)ceil((double)values[i] / (double)top * 8);

		if (tables->options.unicode)
			tc_buf_puts(out, blocks[level]);
		else
			tc_buf_putc(out, " .:-=+*%#"[level]);
	}
}

static void hold_real(struct tc_tables *t, double value, const struct tc_column *column)
{
	struct tc_buf *out = &t->held;

	if (column->unit == TC_UNIT_BAR) {
		for (int i = 0; i < BAR_WIDTH && i < value * BAR_WIDTH; i++)
			tc_buf_puts(out, t->options.unicode ? "■" : "#");
		return;
	}
	tc_buf_fill(out, '+', column->flags & TC_COLUMN_SIGN && value > 0);
	if (column->unit == TC_UNIT_PERCENT)
		tc_buf_printf(out, "%.1f%%", value);
	else
		put_real(out, value, column->unit);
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

static void hold_cell(struct tc_tables *t, size_t index, const struct tc_cell *cell)
{
	const struct tc_column *column = &t->table->columns[index];
	struct layout *layout = &t->layouts[index];
	size_t start = t->held.len, length;

	if (cell->type == TC_CELL_INT || cell->type == TC_CELL_UINT) {
		bool negative = cell->type == TC_CELL_INT && cell->i < 0;

		if (negative || (column->flags & TC_COLUMN_SIGN && cell->u))
			tc_buf_putc(&t->held, negative ? '-' : '+');
		tc_buf_puts(&t->held,
			    tc_tables_show(t, column->unit, negative ? -cell->u : cell->u).text);
	} else if (cell->type == TC_CELL_REAL) {
		hold_real(t, cell->real, column);
	} else if (cell->type == TC_CELL_TEXT && cell->bytes.size) {
		hold_text(&t->held, cell->bytes, column->flags & TC_COLUMN_LINES);
	} else if (cell->type == TC_CELL_BLOB) {
		put_blob(&t->held, cell->bytes);
	}
	layout->has_value |= cell->type != TC_CELL_NULL;
	layout->has_number |= cell->type >= TC_CELL_INT && cell->type <= TC_CELL_REAL &&
			      column->unit != TC_UNIT_BAR;
	tc_buf_putc(&t->held, '\0');
	for (size_t at = start; !t->held.failed && at < t->held.len; at += length + 1) {
		size_t width;

		length = strcspn(t->held.data + at, "\n");
		width = TC_MIN(width_of(t->held.data + at, length), MAX_WIDTH);
		layout->width = TC_MAX(layout->width, width);
	}
}

static void end_line(struct tc_tables *t)
{
	while (t->out.len && t->out.data[t->out.len - 1] == ' ')
		t->out.len--;
	tc_buf_putc(&t->out, '\n');
	t->needs_gap = true;
}

static bool takes_room(const struct tc_tables *t, size_t index)
{
	const struct tc_column *column = &t->table->columns[index];

	return is_printed(t, column) &&
	       (t->layouts[index].has_value || !(column->flags & TC_COLUMN_OPTIONAL));
}

/* Prints the `line`th line of each cell from `*cells` on. False if that was the row's last. */
static bool put_line(struct tc_tables *t, const char **cells, size_t line)
{
	bool more = false;

	tc_buf_fill(&t->out, ' ', t->table->indent);
	for (size_t i = 0; i < t->table->nr_columns; i++, *cells += strlen(*cells) + 1) {
		const struct layout *layout = &t->layouts[i];
		const char *text = *cells;
		size_t length = strcspn(text, "\n"), width, padding;

		if (!takes_room(t, i))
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

static void put_held_rows(struct tc_tables *t)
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

static const char *heading_of(const struct tc_column *column)
{
	return column->heading ? column->heading : column->name;
}

static void put_text_record(struct tc_tables *t, const struct tc_cell *cells)
{
	const struct tc_table *table = t->table;
	size_t width = 0;

	for (size_t i = 0; i < table->nr_columns; i++) {
		if (is_printed(t, &table->columns[i]) && cells[i].type != TC_CELL_NULL)
			width = TC_MAX(width, strlen(heading_of(&table->columns[i])));
	}
	for (size_t i = 0; i < table->nr_columns; i++) {
		if (!is_printed(t, &table->columns[i]) || cells[i].type == TC_CELL_NULL)
			continue;
		hold_cell(t, i, &cells[i]);
		tc_buf_printf(&t->out, "%*s%-*s%s", (int)table->indent, "", (int)(width + GAP),
			      heading_of(&table->columns[i]), tc_buf_str(&t->held));
		end_line(t);
		t->held.len = 0;
	}
}

static void begin_text(struct tc_tables *t, const struct tc_table *table)
{
	if (t->needs_gap && !table->indent)
		tc_buf_putc(&t->out, '\n');
	if (table->title) {
		tc_escape_terminal(&t->out, table->title, strlen(table->title), false);
		end_line(t);
	}
	if (table->is_record || table->no_headings)
		return;
	for (size_t i = 0; i < table->nr_columns; i++) {
		struct tc_cell heading = tc_cell_text(heading_of(&table->columns[i]));

		hold_cell(t, i, &heading);
		t->layouts[i].has_value = false;
	}
	t->nr_held++;
}

static void begin_json(struct tc_tables *t, const struct tc_table *table)
{
	if (table->name && !t->options.only) {
		tc_buf_puts(&t->out, t->in_object ? ",\n  " : "{\n  ");
		tc_escape_json(&t->out, table->name, strlen(table->name));
		tc_buf_puts(&t->out, ": ");
		t->in_object = true;
	}
	tc_buf_fill(&t->out, '[', !table->is_record);
}

void tc_table_begin(struct tc_tables *tables, const struct tc_table *table)
{
	const char *only = tables->options.only;

	if (table->name)
		tc_buf_printf(&tables->names, "%s%s", tables->names.len ? ", " : "", table->name);
	if (only ? !table->name || !tc_streq(only, table->name) :
		   tables->options.format == TC_TABLE_CSV && tables->nr_printed)
		return;
	free(tables->layouts);
	tables->layouts = calloc(table->nr_columns + 1, sizeof(*tables->layouts));
	tables->out.failed |= !tables->layouts;
	if (!tables->layouts)
		return;
	tables->table = table;
	tables->nr_rows = 0;
	tables->nr_printed++;
	if (tables->options.format == TC_TABLE_TEXT)
		begin_text(tables, table);
	else if (tables->options.format == TC_TABLE_JSON)
		begin_json(tables, table);
	else
		put_data_row(tables, NULL);
}

bool tc_table_row(struct tc_tables *tables, const struct tc_cell *cells)
{
	if (!tables->table)
		return !tables->err;
	if (tables->options.format != TC_TABLE_TEXT) {
		put_data_row(tables, cells);
	} else if (tables->table->is_record) {
		put_text_record(tables, cells);
	} else {
		for (size_t i = 0; i < tables->table->nr_columns; i++)
			hold_cell(tables, i,
				  is_printed(tables, &tables->table->columns[i]) ? &cells[i] :
										   &TC_NO_CELL);
		if (++tables->nr_held > ROWS_TO_ALIGN)
			put_held_rows(tables);
	}
	tables->nr_rows++;
	if (tables->out.len >= WRITE_SIZE)
		flush(tables);
	return !tables->err;
}

bool tc_table_is_shown(const struct tc_tables *tables)
{
	return tables->table;
}

void tc_table_end(struct tc_tables *tables)
{
	if (!tables->table)
		return;
	put_held_rows(tables);
	if (tables->options.format == TC_TABLE_JSON) {
		if (!tables->table->is_record)
			tc_buf_puts(&tables->out, !tables->nr_rows  ? "]" :
						  tables->in_object ? "\n  ]" :
								      "\n]");
		tc_buf_fill(&tables->out, '\n', !tables->in_object);
	}
	tables->table = NULL;
}

bool tc_tables_are_prose(const struct tc_tables *tables)
{
	return tables->options.format == TC_TABLE_TEXT && !tables->options.only;
}

void tc_tables_say(struct tc_tables *tables, const char *fmt, ...)
{
	TC_AUTO_FREE char *line = NULL;
	va_list args;

	if (!tc_tables_are_prose(tables))
		return;
	va_start(args, fmt);
	if (vasprintf(&line, fmt, args) < 0)
		line = NULL;
	va_end(args);
	tables->out.failed |= !line;
	if (!line)
		return;
	tc_escape_terminal(&tables->out, line, strlen(line), false);
	end_line(tables);
	tables->needs_gap = *line;
}

void tc_tables_gap(struct tc_tables *tables)
{
	if (tables->needs_gap)
		tc_tables_say(tables, "%s", "");
}

struct tc_error *tc_tables_finish(struct tc_tables *tables)
{
	tc_table_end(tables);
	if (tables->options.only && !tables->nr_printed)
		return tc_error_hint(tc_error_new(TC_EUSAGE, "there is no table '%s'",
						  tables->options.only),
				     "the tables are %s", tc_buf_str(&tables->names));
	if (tables->in_object)
		tc_buf_puts(&tables->out, "\n}\n");
	tables->in_object = false;
	flush(tables);
	return TC_TAKE(tables->err);
}
