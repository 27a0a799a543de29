/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fills a buffer for each field of one event type, without an object for each event. */
#include "native.h"

#define RECENT_TEXTS 4096

/* A text that was seen lately. `bytes` are those of a key of the column's `codes`. */
struct recent {
	const char *bytes;
	size_t length;
	int32_t code;
};

/* What a row has apart from its fields. They are the first columns, in this order. */
enum origin { ORIGIN_TS, ORIGIN_CPU, ORIGIN_PID, ORIGIN_COMM, ORIGIN_FIELD };

struct column {
	enum origin origin;
	const struct tracecmd_column *meaning; /* NULL unless it is ORIGIN_FIELD */
	enum tracecmd_column_type type;
	PyObject *values; /* a bytearray of numbers or codes, or else a list */
	PyObject *codes; /* from the bytes of each distinct text to its code */
	struct recent *recent; /* spares most texts the making of an object to look up */
};

struct table {
	PyObject *input;
	struct column *columns;
	size_t nr_columns, nr_rows;
	struct tracecmd_reader *reader;
};

static size_t item_size(const struct column *column)
{
	return column->type == TRACECMD_COLUMN_TEXT ? sizeof(int32_t) : sizeof(uint64_t);
}

static bool is_packed(const struct column *column)
{
	return column->type == TRACECMD_COLUMN_NUMBER || column->type == TRACECMD_COLUMN_TEXT;
}

static bool add_column(struct table *table, enum origin origin,
		       const struct tracecmd_column *meaning)
{
	struct column *column = &table->columns[table->nr_columns++];

	column->origin = origin;
	column->meaning = meaning;
	column->type = meaning		     ? meaning->type :
		       origin == ORIGIN_COMM ? TRACECMD_COLUMN_TEXT :
					       TRACECMD_COLUMN_NUMBER;
	column->values = is_packed(column) ? PyByteArray_FromStringAndSize(NULL, 0) : PyList_New(0);
	if (!column->values || column->type != TRACECMD_COLUMN_TEXT)
		return column->values;
	column->codes = PyDict_New();
	column->recent = calloc(RECENT_TEXTS, sizeof(*column->recent));
	return column->codes && (column->recent || PyErr_NoMemory());
}

static bool add_columns(struct table *table, const struct tracecmd_event *event, bool all)
{
	const struct tracecmd_column *const *list = columns_of(table->input, event);
	size_t count = 0;

	if (!list)
		return false;
	while (list[count])
		count++;
	table->columns = calloc(ORIGIN_FIELD + count, sizeof(*table->columns));
	if (!table->columns) {
		PyErr_NoMemory();
		return false;
	}
	for (enum origin origin = ORIGIN_TS; origin < ORIGIN_FIELD; origin++) {
		if (!add_column(table, origin, NULL))
			return false;
	}
	for (size_t i = 0; i < count; i++) {
		if (is_own_field(list[i]) && !add_column(table, ORIGIN_FIELD, list[i]))
			return false;
	}
	for (size_t i = 0; all && i < count; i++) {
		if (list[i]->derived && !add_column(table, ORIGIN_FIELD, list[i]))
			return false;
	}
	return true;
}

static void table_free(struct table *table)
{
	for (size_t i = 0; i < table->nr_columns; i++) {
		Py_XDECREF(table->columns[i].values);
		Py_XDECREF(table->columns[i].codes);
		free(table->columns[i].recent);
	}
	free(table->columns);
	tracecmd_reader_free(table->reader);
}

static bool look_up(struct column *column, const char *text, size_t length, struct recent *out)
{
	OWNED PyObject *key = PyBytes_FromStringAndSize(text, length);
	OWNED PyObject *added = NULL;
	PyObject *entry = key ? PyDict_GetItem(column->codes, key) : NULL;

	if (key && !entry) {
		entry = added = Py_BuildValue("On", key, PyDict_Size(column->codes));
		if (added && PyDict_SetItem(column->codes, key, added) < 0)
			return false;
	}
	if (!entry)
		return false;
	*out = (struct recent){ PyBytes_AsString(PyTuple_GetItem(entry, 0)), length,
				PyLong_AsLong(PyTuple_GetItem(entry, 1)) };
	return true;
}

/* Only the two ends count: a clash costs time, and nothing else. */
static size_t recent_slot(const char *text, size_t length)
{
	uint64_t mixed = length;

	if (length >= sizeof(uint32_t)) {
		uint32_t head, tail;

		memcpy(&head, text, sizeof(head));
		memcpy(&tail, text + length - sizeof(tail), sizeof(tail));
		mixed += ((uint64_t)head << 32 | tail) + ((uint64_t)text[length / 2] << 24);
	} else if (length) {
		mixed += (uint64_t)text[0] << 8 ^ (uint64_t)text[length - 1] << 16;
	}
	return (mixed * UINT64_C(0x9e3779b97f4a7c15) >> 52) % RECENT_TEXTS;
}

/* A text that the trace lacks has the code -1, as in pandas. */
static bool fill_texts(const struct input *input, struct column *column,
		       const struct tracecmd_row *rows, size_t count, int32_t *codes)
{
	for (size_t i = 0; i < count; i++) {
		const char *text = rows[i].comm;
		struct tracecmd_error *error = NULL;
		struct recent *recent;
		size_t length;

		if (!column->meaning)
			length = strlen(text);
		else if (!column->meaning->derived)
			text = tracecmd_row_string(&rows[i], column->meaning->field, &length);
		else
			error = tracecmd_columns_text(input->columns, column->meaning, &rows[i],
						      &text, &length);
		if (error)
			return raise_error(error);
		if (!text) {
			codes[i] = -1;
			continue;
		}
		recent = &column->recent[recent_slot(text, length)];
		if ((!recent->bytes || recent->length != length ||
		     memcmp(recent->bytes, text, length) != 0) &&
		    !look_up(column, text, length, recent))
			return false;
		codes[i] = recent->code;
	}
	return true;
}

static void fill_numbers(const struct column *column, const struct tracecmd_row *rows, size_t count,
			 uint64_t *numbers)
{
	for (size_t i = 0; i < count; i++) {
		if (column->origin == ORIGIN_FIELD)
			numbers[i] = tracecmd_row_number(&rows[i], column->meaning->field);
		else if (column->origin == ORIGIN_TS)
			numbers[i] = rows[i].ts;
		else
			numbers[i] = column->origin == ORIGIN_CPU ? rows[i].cpu :
								    (int64_t)rows[i].pid;
	}
}

static bool fill(const struct table *table, struct column *column, const struct tracecmd_row *rows,
		 size_t count)
{
	size_t filled = table->nr_rows;
	void *room;

	if (!is_packed(column)) {
		for (size_t i = 0; i < count; i++) {
			if (!append_new(column->values,
					column_value(table->input, &rows[i], column->meaning)))
				return false;
		}
		return true;
	}
	if (PyByteArray_Resize(column->values, (filled + count) * item_size(column)) < 0)
		return false;
	room = PyByteArray_AsString(column->values) + filled * item_size(column);
	if (column->type == TRACECMD_COLUMN_TEXT)
		return fill_texts((struct input *)table->input, column, rows, count, room);
	fill_numbers(column, rows, count, room);
	return true;
}

static bool fill_table(struct table *table)
{
	struct tracecmd_row rows[BATCH_ROWS];
	size_t count;

	while (read_rows(table->reader, rows, &count)) {
		if (!count)
			return true;
		for (size_t i = 0; i < table->nr_columns; i++) {
			if (!fill(table, &table->columns[i], rows, count))
				return false;
		}
		table->nr_rows += count;
	}
	return false;
}

/* (name, struct format, values, texts). Whatever fits is signed, so that differences are too. */
static PyObject *describe(const struct column *column)
{
	static const char *const names[] = { "ts", "cpu", "pid", "comm" };
	const struct tracecmd_field *field = column->meaning ? column->meaning->field : NULL;
	const char *format = "q";

	if (column->type != TRACECMD_COLUMN_NUMBER)
		format = column->type == TRACECMD_COLUMN_TEXT ? "i" : "";
	else if (field && tracecmd_field_width(field) == sizeof(uint64_t) &&
		 !(tracecmd_field_flags(field) & TRACECMD_FIELD_SIGNED))
		format = "Q";
	return Py_BuildValue("NsON",
			     decode_name(column->meaning ? column->meaning->name :
							   names[column->origin]),
			     format, column->values,
			     column->codes ? PyDict_Keys(column->codes) : new_reference(Py_None));
}

PyObject *input_columns(PyObject *self, PyObject *args)
{
	__attribute__((cleanup(table_free))) struct table table = { .input = self };
	OWNED_SELECTION selection = { 0 };
	OWNED PyObject *result = PyList_New(0);
	const struct tracecmd_event *event;
	struct tracecmd_error *error;
	int all;

	if (!result || !PyArg_ParseTuple(args, "O&p", selection_parse, &selection, &all))
		return NULL;
	error = tracecmd_input_find_event(handle_of(self), selection.chosen.events[0], &event);
	if (!error)
		error = tracecmd_reader_new(handle_of(self), &selection.chosen, &table.reader);
	if (error)
		return raise_error(error);
	if (!add_columns(&table, event, all) || !fill_table(&table))
		return NULL;
	for (size_t i = 0; i < table.nr_columns; i++) {
		if (!append_new(result, describe(&table.columns[i])))
			return NULL;
	}
	return new_reference(result);
}
