/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs SQL, and gives the names of the columns and all the rows. */
#include "native.h"

static PyObject *value_of(const struct tracecmd_value *value)
{
	switch (value->type) {
	case TRACECMD_VALUE_INTEGER:
		return PyLong_FromLongLong(value->integer);
	case TRACECMD_VALUE_REAL:
		return PyFloat_FromDouble(value->real);
	case TRACECMD_VALUE_TEXT:
		return decode_text(value->size ? value->bytes : "", value->size);
	case TRACECMD_VALUE_BLOB:
		return PyBytes_FromStringAndSize(value->bytes, value->size);
	default:
		return new_reference(Py_None);
	}
}

/* The current row, or the names of the columns. */
static PyObject *tuple_of(struct tracecmd_query *query, bool names)
{
	size_t count = tracecmd_query_nr_columns(query);
	OWNED PyObject *tuple = PyTuple_New(count);

	for (size_t i = 0; tuple && i < count; i++) {
		PyObject *item = names ? decode_name(tracecmd_query_column_name(query, i)) :
					 value_of(tracecmd_query_value(query, i));

		if (!item)
			return NULL;
		PyTuple_SetItem(tuple, i, item);
	}
	return tuple ? new_reference(tuple) : NULL;
}

static PyObject *collect(struct tracecmd_query *query)
{
	OWNED PyObject *rows = PyList_New(0);

	while (rows && PyErr_CheckSignals() == 0) {
		struct tracecmd_error *error;
		bool found;

		WITHOUT_GIL(error = tracecmd_query_next(query, &found));
		if (error)
			return raise_error(error);
		if (!found)
			return Py_BuildValue("NO", tuple_of(query, true), rows);
		if (!append_new(rows, tuple_of(query, false)))
			break;
	}
	return NULL;
}

PyObject *input_query(PyObject *self, PyObject *args)
{
	OWNED_SELECTION selection = { 0 };
	struct tracecmd_query *query;
	struct tracecmd_error *error;
	PyObject *result;
	const char *sql;

	if (!PyArg_ParseTuple(args, "yO&", &sql, selection_parse, &selection))
		return NULL;
	WITHOUT_GIL(error = tracecmd_query_new(handle_of(self), sql, &selection.chosen, &query));
	if (error)
		return raise_error(error);
	result = collect(query);
	tracecmd_query_free(query);
	return result;
}
