/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "table/stored.h"

#include "base/cursor.h"

#define PART_SIZE (64U << 10)

/* As in the file. */
static const uint8_t types[] = { TC_DATUM_NULL, TC_DATUM_INT,  TC_DATUM_UINT,
				 TC_DATUM_REAL, TC_DATUM_TEXT, TC_DATUM_BLOB };

struct tc_stored {
	struct tc_table table;
	struct tc_column columns[TC_MAX_STORED_COLUMNS];
	const char *keys[TC_MAX_STORED_COLUMNS];
	struct tc_cursor *parts; /* each over whole rows */
	size_t nr_parts;
};

static void put_type(struct tc_buf *payload, uint8_t type)
{
	uint8_t code = 0;

	while (types[code] != (type == TC_DATUM_NAME ? TC_DATUM_TEXT : type))
		code++;
	tc_buf_number(payload, 1, code, false);
}

void tc_stored_begin(struct tc_buf *payload, const char *name, const struct tc_column *columns,
		     size_t nr_columns)
{
	tc_buf_add(payload, name, strlen(name) + 1);
	tc_buf_number(payload, 4, nr_columns, false);
	for (size_t i = 0; i < nr_columns; i++) {
		tc_buf_add(payload, columns[i].name, strlen(columns[i].name) + 1);
		put_type(payload, columns[i].type);
	}
}

void tc_stored_add(struct tc_buf *payload, struct tc_datum value)
{
	put_type(payload, value.type);
	if (value.type == TC_DATUM_NAME || value.type == TC_DATUM_TEXT ||
	    value.type == TC_DATUM_BLOB) {
		tc_buf_number(payload, 4, tc_datum_size(&value), false);
		tc_buf_add(payload, value.bytes, tc_datum_size(&value));
	} else if (value.type != TC_DATUM_NULL) {
		tc_buf_number(payload, 8, value.unsigned_number, false);
	}
}

struct tc_error *tc_stored_save(struct tc_meta *meta, const char *name,
				const struct tc_table *table)
{
	struct tc_column columns[TC_MAX_STORED_COLUMNS];
	TC_AUTO_CURSOR cursor = { .table = table };
	TC_AUTO_BUF payload = { 0 };

	if (table->nr_columns > TC_MAX_STORED_COLUMNS)
		return tc_error_new(TC_ELIMIT, "the table %s has more than %d columns", name,
				    TC_MAX_STORED_COLUMNS);
	for (size_t i = 0; i < table->nr_columns; i++)
		columns[i] = (struct tc_column){ .name = table->keys[i],
						 .type = table->columns[i].type };
	tc_stored_begin(&payload, name, columns, table->nr_columns);
	while (tc_table_next(&cursor)) {
		for (size_t i = 0; i < table->nr_columns; i++)
			tc_stored_add(&payload, cursor.row[i]);
	}
	TC_TRY(TC_TAKE(cursor.err));
	TC_TRY(tc_buf_error(&payload));
	return tc_meta_add_option(meta, TC_OPTION_TABLE, payload.data, payload.len);
}

static uint8_t take_type(struct tc_cursor *c)
{
	uint8_t code = tc_cursor_u8(c, "a type");

	if (code < TC_ARRAY_SIZE(types))
		return types[code];
	tc_cursor_fail(c, "there is no type %u", code);
	return TC_DATUM_NULL;
}

static void take_row(struct tc_cursor *c, struct tc_datum *row, size_t nr_columns)
{
	for (size_t i = 0; i < nr_columns; i++) {
		row[i] = (struct tc_datum){ .type = take_type(c) };
		if (row[i].type == TC_DATUM_TEXT || row[i].type == TC_DATUM_BLOB) {
			row[i].size = tc_cursor_u32(c, "the size of a value");
			row[i].bytes = tc_cursor_take(c, row[i].size, "a value");
		} else if (row[i].type != TC_DATUM_NULL) {
			row[i].unsigned_number = tc_cursor_u64(c, "a number");
		}
	}
}

static struct tc_error *fill(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_stored *stored = owner;
	struct tc_datum row[TC_MAX_STORED_COLUMNS];
	size_t index;

	if (!tc_table_part(cursor, stored->nr_parts, &index))
		return NULL;
	for (struct tc_cursor c = stored->parts[index]; tc_cursor_left(&c);) {
		take_row(&c, row, stored->table.nr_columns);
		TC_TRY(tc_table_add(cursor, row));
	}
	return NULL;
}

static void take_columns(struct tc_cursor *c, struct tc_stored *stored)
{
	uint32_t count = tc_cursor_u32(c, "the count of columns");

	if (!count || count > TC_MAX_STORED_COLUMNS)
		tc_cursor_fail(c, "%u columns, but a table has 1 to %d", count,
			       TC_MAX_STORED_COLUMNS);
	for (uint32_t i = 0; i < count && !c->err; i++) {
		stored->columns[i].name = stored->keys[i] = tc_cursor_str(c, "a column's name");
		stored->columns[i].type = take_type(c);
		if (strchr(stored->keys[i], '"'))
			tc_cursor_fail(c, "the name of column %u has a quote", i + 1);
	}
	stored->table.nr_columns = count;
}

struct tc_error *tc_stored_open(struct tc_blob payload, bool swap, struct tc_stored **out)
{
	TC_AUTO(tc_stored) *stored = calloc(1, sizeof(*stored));
	struct tc_cursor c = { .data = payload.data, .size = payload.size, .swap = swap };
	struct tc_datum row[TC_MAX_STORED_COLUMNS];

	TC_TRY_ALLOC(stored);
	stored->table = (struct tc_table){ tc_cursor_str(&c, "the name"), stored->columns,
					   .fill = fill, .keys = stored->keys, .owner = stored };
	take_columns(&c, stored);
	while (!c.err && tc_cursor_left(&c)) {
		struct tc_cursor *part = TC_PUSH(stored->parts, stored->nr_parts);

		TC_TRY_ALLOC(part);
		*part = c;
		while (!c.err && tc_cursor_left(&c) && c.pos - part->pos < PART_SIZE)
			take_row(&c, row, stored->table.nr_columns);
		part->size = c.pos;
	}
	TC_TRY(tc_error_wrap(c.err, "the stored table '%s'", stored->table.name));
	*out = TC_TAKE(stored);
	return NULL;
}

void tc_stored_free(struct tc_stored *stored)
{
	if (stored)
		free(stored->parts);
	free(stored);
}

const struct tc_table *tc_stored_table(const struct tc_stored *stored)
{
	return &stored->table;
}
