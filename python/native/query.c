/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs SQL or an analysis, and gives whole tables. */
#include "native.h"

static PyObject *value_of(const struct tracecmd_value *value)
{
	switch (value->type) {
	case TRACECMD_VALUE_INTEGER:
		return PyLong_FromLongLong(value->integer);
	case TRACECMD_VALUE_UNSIGNED:
		return PyLong_FromUnsignedLongLong(value->integer);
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

static PyObject *describe(const struct tracecmd_query *query, size_t column)
{
	return Py_BuildValue("Nii", decode_name(tracecmd_query_column_name(query, column)),
			     (int)tracecmd_query_column_type(query, column),
			     (int)tracecmd_query_column_unit(query, column));
}

/* The current row, or the name, type and unit of each column. */
static PyObject *tuple_of(struct tracecmd_query *query, bool names)
{
	size_t count = tracecmd_query_nr_columns(query);
	OWNED PyObject *tuple = PyTuple_New(count);

	for (size_t i = 0; tuple && i < count; i++) {
		PyObject *item = names ? describe(query, i) :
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

/* A NULL `name` is the main table, which goes under "". */
static bool put_table(PyObject *tables, struct tracecmd_analysis *analysis, const char *name)
{
	struct tracecmd_query *query;
	struct tracecmd_error *error = tracecmd_analysis_table(analysis, name, &query);
	PyObject *table = error ? raise_error(error) : collect(query);

	tracecmd_query_free(query);
	return put_named(tables, name ? name : "", table);
}

/* Gives a dict with one table, "" being the main one, or for None with all. With the path of
 * a picture, it draws that instead. */
PyObject *input_analyze(PyObject *self, PyObject *args)
{
	struct tracecmd_analysis_options options = { .size = sizeof(options) };
	OWNED_SELECTION selection = { 0 };
	OWNED PyObject *tables = PyDict_New();
	struct tracecmd_analysis *analysis;
	PyObject *arguments, *baseline;
	struct tracecmd_error *error;
	const char *name, *table, *picture = NULL, *title = NULL;
	bool ok = true;

	if (!tables ||
	    !PyArg_ParseTuple(args, "sO!O&Oz|yz", &name, &PyList_Type, &arguments, selection_parse,
			      &selection, &baseline, &table, &picture, &title))
		return NULL;
	if (baseline != Py_None && Py_TYPE(baseline) != Py_TYPE(self))
		return PyErr_Format(PyExc_TypeError, "%R is no baseline", baseline);
	options.baseline = baseline == Py_None ? NULL : handle_of(baseline);
	options.arguments = parse_texts(&selection, arguments);
	if (!options.arguments)
		return NULL;
	WITHOUT_GIL(error = tracecmd_analysis_new(handle_of(self), name, &selection.chosen,
						  &options, &analysis));
	if (error)
		return raise_error(error);
	if (picture) {
		WITHOUT_GIL(error = tracecmd_analysis_draw(analysis, picture, title));
		tracecmd_analysis_free(analysis);
		return error ? raise_error(error) : new_reference(tables);
	}
	if (table)
		ok = put_table(tables, analysis, *table ? table : NULL);
	for (size_t i = 0; ok && !table && (name = tracecmd_analysis_table_name(analysis, i)); i++)
		ok = put_table(tables, analysis, name);
	tracecmd_analysis_free(analysis);
	return ok ? new_reference(tables) : NULL;
}
