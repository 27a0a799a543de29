/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reader: gives lists of events. */
#include "native.h"

struct reader {
	PyObject ob_base;
	PyObject *input;
	struct tracecmd_reader *reader;
	struct tracecmd_row rows[BATCH_ROWS];
};

PyObject *input_reader(PyObject *self, PyObject *args)
{
	OWNED PyObject *object = PyType_GenericAlloc((PyTypeObject *)reader_type, 0);
	struct reader *reader = (struct reader *)object;
	OWNED_SELECTION selection = { 0 };
	struct tracecmd_error *error;

	if (!object || !PyArg_ParseTuple(args, "O&", selection_parse, &selection))
		return NULL;
	reader->input = new_reference(self);
	error = tracecmd_reader_new(handle_of(self), &selection.chosen, &reader->reader);
	return error ? raise_error(error) : new_reference(object);
}

static void reader_dealloc(PyObject *self)
{
	struct reader *reader = (struct reader *)self;

	tracecmd_reader_free(reader->reader);
	Py_XDECREF(reader->input);
	free_object(self);
}

/* Its one caller is a generator, which no two threads can run at once. */
static PyObject *reader_read(PyObject *self, PyObject *Py_UNUSED(args))
{
	struct reader *reader = (struct reader *)self;
	OWNED PyObject *events = NULL;
	size_t count;

	if (!read_rows(reader->reader, reader->rows, &count))
		return NULL;
	events = PyList_New(count);
	for (size_t i = 0; events && i < count; i++) {
		PyObject *event = event_new(reader->input, &reader->rows[i]);

		if (!event)
			return NULL;
		PyList_SetItem(events, i, event);
	}
	return events ? new_reference(events) : NULL;
}

bool read_rows(struct tracecmd_reader *reader, struct tracecmd_row *rows, size_t *count)
{
	struct tracecmd_error *error;

	WITHOUT_GIL(error = tracecmd_reader_read(reader, rows, sizeof(*rows), BATCH_ROWS, count));
	if (error)
		raise_error(error);
	return !error && PyErr_CheckSignals() == 0;
}

static PyMethodDef methods[] = {
	{ "read", reader_read, METH_NOARGS, NULL },
	{ 0 },
};

static PyType_Slot slots[] = {
	{ Py_tp_new, refuse_new },
	{ Py_tp_dealloc, reader_dealloc },
	{ Py_tp_methods, methods },
	{ 0 },
};

PyType_Spec reader_spec = {
	.name = "tracecmd._native.Reader",
	.basicsize = sizeof(struct reader),
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = slots,
};
