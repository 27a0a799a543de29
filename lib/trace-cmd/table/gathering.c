/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "table/gathering.h"

#include <errno.h>
#include <unistd.h>

#include "base/io.h"
#include "base/map.h"

#define PART_SIZE (256U << 10)
#define FILE_NAME "a temporary file"

/* Rows of one file, each value as a struct cell and then its bytes, if it has any. */
struct part {
	const char *file;
	uint64_t offset, size;
};

struct cell {
	uint64_t value; /* or the number of bytes */
	uint16_t column, type;
	uint32_t ends_row;
};

struct pile {
	const struct tc_gathering *all;
	struct tc_column *columns;
	const char **keys;
	size_t nr_columns, nr_keys;
	struct part *parts;
	size_t nr_parts;
};

struct tc_gathering {
	struct tc_result result; /* the owner of each table is its pile */
	struct tc_intern names;
	int fd;
	uint64_t size;
};

struct tc_error *tc_gathering_new(struct tc_gathering **out)
{
	TC_AUTO(tc_gathering) *all = calloc(1, sizeof(*all));

	TC_TRY_ALLOC(all);
	all->fd = -1;
	TC_TRY(tc_scratch_open(NULL, &all->fd));
	*out = TC_TAKE(all);
	return NULL;
}

void tc_gathering_free(struct tc_gathering *all)
{
	if (!all)
		return;
	for (size_t i = 0; i < all->result.nr_tables; i++) {
		struct pile *pile = all->result.tables[i].owner;

		free(pile->columns);
		free(pile->keys);
		free(pile->parts);
		free(pile);
	}
	free(all->result.tables);
	tc_intern_free(&all->names);
	tc_auto_close(&all->fd);
	free(all);
}

const struct tc_result *tc_gathering_result(const struct tc_gathering *all)
{
	return &all->result;
}

static bool has_bytes(enum tc_datum_type type)
{
	return type == TC_DATUM_TEXT || type == TC_DATUM_NAME || type == TC_DATUM_BLOB;
}

static struct tc_error *fill(void *owner, struct tc_table_cursor *cursor)
{
	const struct pile *pile = owner;
	TC_AUTO_FREE struct tc_datum *row = calloc(pile->nr_columns, sizeof(*row));
	TC_AUTO_FREE char *data = NULL;
	const struct part *part;
	size_t index;

	if (!tc_table_part(cursor, pile->nr_parts, &index))
		return NULL;
	part = &pile->parts[index];
	data = malloc(part->size);
	TC_TRY_ALLOC(row && data);
	TC_TRY(tc_pread_all(pile->all->fd, data, part->size, part->offset, FILE_NAME));
	row[0] = tc_datum_name(part->file);
	for (size_t at = 0; at < part->size;) {
		struct cell cell;

		memcpy(&cell, data + at, sizeof(cell));
		at += sizeof(cell);
		row[cell.column] =
			(struct tc_datum){ .type = cell.type, .unsigned_number = cell.value };
		if (has_bytes(cell.type)) {
			row[cell.column] = tc_datum_bytes(cell.type, data + at, cell.value);
			at += cell.value;
		}
		if (cell.ends_row)
			TC_TRY(tc_table_add(cursor, row));
	}
	return NULL;
}

static const char *keep(struct tc_gathering *all, const char *text)
{
	return tc_intern(&all->names, text, strlen(text));
}

static struct tc_error *add_column(struct tc_gathering *all, struct tc_table *table,
				   struct tc_column column, const char *key)
{
	struct pile *pile = table->owner;
	struct tc_column *added = TC_PUSH(pile->columns, pile->nr_columns);
	const char **added_key = TC_PUSH(pile->keys, pile->nr_keys);

	table->columns = pile->columns;
	table->keys = pile->keys;
	TC_TRY_ALLOC(added && added_key);
	*added = column;
	TC_TRY_ALLOC((added->name = keep(all, column.name)) && (*added_key = keep(all, key)));
	table->nr_columns++;
	return NULL;
}

static struct tc_error *find_table(struct tc_gathering *all, const char *name,
				   struct tc_table **out)
{
	TC_AUTO_FREE struct pile *pile = NULL;

	*out = (struct tc_table *)tc_result_table(&all->result, name);
	if (*out)
		return NULL;
	TC_TRY_ALLOC((pile = calloc(1, sizeof(*pile))) && (name = keep(all, name)));
	pile->all = all;
	TC_TRY_ALLOC(*out = TC_PUSH(all->result.tables, all->result.nr_tables));
	**out = (struct tc_table){ name, .fill = fill, .owner = TC_TAKE(pile) };
	return add_column(all, *out, (struct tc_column)TC_TEXT("file"), "file");
}

/* Sets the place in `to` of a column of `from`. SQL may give two columns one name. */
static struct tc_error *place_column(struct tc_gathering *all, struct tc_table *to,
				     const struct tc_table *from, size_t index, size_t *place)
{
	struct tc_column column = from->columns[index];
	const char *key = from->keys[index];
	bool is_time = column.unit == TC_UNIT_TIME;
	bool in_ticks = is_time ? all->result.times_in_ticks : all->result.durations_in_ticks;
	size_t namesakes = 0;

	if (tc_streq(key, "file")) {
		*place = 0;
		if (column.type == TC_DATUM_TEXT)
			return NULL;
		column.name = key = "field_file";
	}
	for (size_t i = 0; i < index; i++)
		namesakes += tc_streq(from->keys[i], from->keys[index]);
	for (*place = 1; *place < to->nr_columns; ++*place) {
		if (tc_streq(to->keys[*place], key) && !namesakes--)
			return NULL;
	}
	/* A clock unlike the first file's gives bare numbers, whose key has their unit. */
	if ((is_time || column.unit == TC_UNIT_DURATION) &&
	    in_ticks != tc_streq(key + strlen(column.name), "_ticks"))
		column = (struct tc_column)TC_UINT(key, NONE);
	return add_column(all, to, column, key);
}

static struct tc_error *write_part(struct tc_gathering *all, struct pile *pile, const char *file,
				   struct tc_buf *rows)
{
	struct part *part;

	TC_TRY(tc_buf_error(rows));
	if (!rows->len)
		return NULL;
	if (lseek(all->fd, (off_t)all->size, SEEK_SET) < 0)
		return tc_error_errno(errno, FILE_NAME);
	TC_TRY(tc_scratch_hint(NULL, tc_write_all(all->fd, rows->data, rows->len, FILE_NAME)));
	TC_TRY_ALLOC(part = TC_PUSH(pile->parts, pile->nr_parts));
	*part = (struct part){ file, all->size, rows->len };
	all->size += rows->len;
	rows->len = 0;
	return NULL;
}

static void put_cell(struct tc_buf *rows, const struct tc_datum *value, size_t column, bool last)
{
	struct cell cell = { has_bytes(value->type) ? tc_datum_size(value) : value->unsigned_number,
			     column, value->type == TC_DATUM_NAME ? TC_DATUM_TEXT : value->type,
			     last };

	tc_buf_add(rows, &cell, sizeof(cell));
	if (has_bytes(value->type))
		tc_buf_add(rows, value->bytes, cell.value);
}

static struct tc_error *add_table(struct tc_gathering *all, const char *file,
				  const struct tc_table *from)
{
	TC_AUTO_FREE size_t *places = calloc(from->nr_columns + 1, sizeof(*places));
	TC_AUTO_CURSOR cursor = { .table = from };
	TC_AUTO_BUF rows = { 0 };
	struct tc_table *to;
	size_t last = 0;

	TC_TRY_ALLOC(places);
	TC_TRY(find_table(all, from->name, &to));
	for (size_t i = 0; i < from->nr_columns; i++) {
		if (!from->columns[i].detail)
			TC_TRY(place_column(all, to, from, i, &places[i]));
		last = places[i] ? i : last;
	}
	while (tc_table_next(&cursor)) {
		for (size_t i = 0; i < from->nr_columns; i++) {
			if (places[i])
				put_cell(&rows, &cursor.row[i], places[i], i == last);
		}
		if (rows.len >= PART_SIZE)
			TC_TRY(write_part(all, to->owner, file, &rows));
	}
	return cursor.err ? TC_TAKE(cursor.err) : write_part(all, to->owner, file, &rows);
}

struct tc_error *tc_gathering_add(struct tc_gathering *all, const char *file,
				  const struct tc_result *result, const char *only)
{
	TC_TRY_ALLOC(file = keep(all, file));
	if (!all->result.nr_tables) {
		all->result.durations_in_ticks = result->durations_in_ticks;
		all->result.times_in_ticks = result->times_in_ticks;
	}
	for (size_t i = 0; i < result->nr_tables; i++) {
		const struct tc_table *table = &result->tables[i];

		if (only ? tc_streq(table->name, only) : !table->detail)
			TC_TRY(add_table(all, file, table));
	}
	return NULL;
}
