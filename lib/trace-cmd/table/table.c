/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "table/table.h"

#define TICKS "_ticks"

static const char *suffix_of(const struct tc_result *result, enum tc_unit unit)
{
	if (unit != TC_UNIT_DURATION && unit != TC_UNIT_TIME)
		return "";
	return (unit == TC_UNIT_TIME ? result->times_in_ticks : result->durations_in_ticks) ?
		       TICKS :
		       "_ns";
}

struct tc_error *tc_result_add(struct tc_result *result, const struct tc_table *table, void *owner,
			       uint64_t omitted)
{
	struct tc_table *added = TC_PUSH(result->tables, result->nr_tables);
	struct tc_column *columns;
	size_t room = 0;
	const char **keys;
	char *text;

	TC_TRY_ALLOC(added);
	*added = *table;
	added->owner = owner;
	added->omitted = omitted;
	added->nr_columns = 0;
	added->columns = columns = calloc(table->nr_columns, sizeof(*columns));
	for (size_t i = 0; i < table->nr_columns; i++)
		room += strlen(table->columns[i].name) + sizeof(TICKS);
	/* Their text follows them. */
	added->keys = keys = malloc(table->nr_columns * sizeof(*keys) + room);
	TC_TRY_ALLOC(columns && keys);
	text = (char *)(keys + table->nr_columns);
	for (size_t i = 0; i < table->nr_columns; i++) {
		const struct tc_column *column = &table->columns[i];

		if (omitted & TC_COLUMN_BIT(i))
			continue;
		keys[added->nr_columns] = text;
		text = stpcpy(stpcpy(text, column->name), suffix_of(result, column->unit)) + 1;
		columns[added->nr_columns++] = *column;
	}
	return NULL;
}

const struct tc_table *tc_result_table(const struct tc_result *result, const char *name)
{
	for (size_t i = 0; i < result->nr_tables; i++) {
		if (tc_streq(name, result->tables[i].name))
			return &result->tables[i];
	}
	return NULL;
}

struct tc_error *tc_result_find(const struct tc_result *result, const char *name,
				const struct tc_table **out)
{
	TC_AUTO_BUF names = { 0 };

	*out = tc_result_table(result, name);
	if (*out && !(*out)->detail)
		return NULL;
	for (size_t i = 0; i < result->nr_tables; i++) {
		if (!result->tables[i].detail)
			tc_buf_printf(&names, "%s%s", names.len ? ", " : "",
				      result->tables[i].name);
	}
	return tc_error_hint(tc_error_new(TC_EUSAGE, "there is no table '%s'", name),
			     "the tables are %s", tc_buf_str(&names));
}

void tc_result_free(struct tc_result *result)
{
	for (size_t i = 0; i < result->nr_tables; i++) {
		free((void *)result->tables[i].keys);
		free((void *)result->tables[i].columns);
	}
	free(result->tables);
	*result = (struct tc_result){ 0 };
}

int tc_table_column(const struct tc_table *table, const char *name)
{
	for (size_t i = 0; i < table->nr_columns; i++) {
		if (tc_streq(table->columns[i].name, name))
			return (int)i;
	}
	return -1;
}

static bool is_copied(const struct tc_datum *value)
{
	return value->type == TC_DATUM_TEXT || value->type == TC_DATUM_BLOB;
}

bool tc_table_part(struct tc_table_cursor *cursor, size_t count, size_t *index)
{
	cursor->nr_parts = count;
	*index = cursor->part;
	return cursor->part < count;
}

struct tc_error *tc_table_add(struct tc_table_cursor *cursor, const struct tc_datum *values)
{
	for (size_t i = 0, left = cursor->table->nr_columns; left; i++) {
		struct tc_datum value = values[i];

		if (i < 64 && cursor->table->omitted & TC_COLUMN_BIT(i))
			continue;
		/* The texts may yet move, so until it is read a value holds its offset. */
		if (is_copied(&value)) {
			value.number = (int64_t)cursor->texts.len;
			tc_buf_add(&cursor->texts, values[i].bytes, value.size);
			tc_buf_putc(&cursor->texts, '\0');
		}
		tc_buf_add(&cursor->values, &value, sizeof(value));
		left--;
	}
	return cursor->values.failed || cursor->texts.failed ? tc_error_nomem() : NULL;
}

bool tc_table_next(struct tc_table_cursor *cursor)
{
	const struct tc_table *table = cursor->table;
	struct tc_datum *row;

	while (cursor->offset == cursor->values.len) {
		if (cursor->part && cursor->part >= cursor->nr_parts)
			return false;
		cursor->offset = cursor->values.len = cursor->texts.len = 0;
		cursor->err = table->fill(table->owner, cursor);
		cursor->part++;
		if (cursor->err)
			cursor->nr_parts = cursor->values.len = 0;
	}
	cursor->row = row = (void *)(cursor->values.data + cursor->offset);
	cursor->offset += table->nr_columns * sizeof(*row);
	for (size_t i = 0; i < table->nr_columns; i++) {
		if (is_copied(&row[i]))
			row[i].bytes = cursor->texts.data + row[i].number;
	}
	return true;
}

struct tc_datum tc_table_get(const struct tc_table_cursor *cursor, const char *name)
{
	int index = tc_table_column(cursor->table, name);

	return index < 0 ? TC_NO_DATUM : cursor->row[index];
}

void tc_table_close(struct tc_table_cursor *cursor)
{
	tc_buf_free(&cursor->values);
	tc_buf_free(&cursor->texts);
	tc_error_free(cursor->err);
	*cursor = (struct tc_table_cursor){ 0 };
}
