/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Arrow streams in capsules. Their consumer may call from any thread, with the GIL or without. */
#include <errno.h>

#include "native.h"

#define CAPSULE_NAME "arrow_array_stream"

struct wrapped {
	struct ArrowArrayStream inner;
	PyObject *input; /* which takes the library's messages */
	PyObject *check; /* passes on warnings and damage, and may raise */
	char *error; /* of an exception */
};

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
	struct wrapped *w = stream->private_data;

	return w->inner.get_schema(&w->inner, out);
}

/* No exception can cross the consumer, so it becomes text. Ctrl-C is raised again after it. */
static void keep_exception(struct wrapped *w)
{
	bool interrupted = PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
	OWNED PyObject *type = NULL;
	OWNED PyObject *value = NULL;
	OWNED PyObject *traceback = NULL;
	OWNED PyObject *text = NULL;
	OWNED PyObject *bytes = NULL;

	PyErr_Fetch(&type, &value, &traceback);
	PyErr_NormalizeException(&type, &value, &traceback);
	text = PyObject_Str(value);
	bytes = text ? PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace") : NULL;
	free(w->error);
	w->error = strdup(bytes && !interrupted ? PyBytes_AsString(bytes) : "interrupted");
	PyErr_Clear();
	if (interrupted)
		PyErr_SetInterrupt();
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
	PyGILState_STATE gil = PyGILState_Ensure();
	struct wrapped *w = stream->private_data;
	int status;

	WITHOUT_GIL(status = w->inner.get_next(&w->inner, out));
	if (!status && !PyErr_Occurred())
		Py_XDECREF(PyObject_CallNoArgs(w->check));
	if (PyErr_Occurred()) {
		keep_exception(w);
		if (out->release)
			out->release(out);
		status = EIO;
	}
	PyGILState_Release(gil);
	return status;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
	struct wrapped *w = stream->private_data;

	return w->error ?: w->inner.get_last_error(&w->inner);
}

static void release(struct ArrowArrayStream *stream)
{
	struct wrapped *w = stream->private_data;

	w->inner.release(&w->inner);
	if (Py_IsInitialized()) {
		PyGILState_STATE gil = PyGILState_Ensure();

		Py_DECREF(w->check);
		Py_DECREF(w->input);
		PyGILState_Release(gil);
	}
	free(w->error);
	free(w);
	stream->release = NULL;
}

static void free_capsule(PyObject *capsule)
{
	struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, CAPSULE_NAME);

	if (stream->release)
		stream->release(stream);
	free(stream);
}

static PyObject *capsule_of(struct ArrowArrayStream *inner, PyObject *input, PyObject *check)
{
	struct ArrowArrayStream *stream = malloc(sizeof(*stream));
	struct wrapped *w = stream ? malloc(sizeof(*w)) : NULL;
	PyObject *capsule = w ? PyCapsule_New(stream, CAPSULE_NAME, free_capsule) : NULL;

	if (!capsule) {
		inner->release(inner);
		free(stream);
		free(w);
		return PyErr_NoMemory();
	}
	*w = (struct wrapped){ *inner, new_reference(input), new_reference(check), NULL };
	*stream = (struct ArrowArrayStream){ get_schema, get_next, get_last_error, release, w };
	return capsule;
}

PyObject *input_arrow(PyObject *self, PyObject *args)
{
	struct tracecmd_arrow_options options = { .size = sizeof(options) };
	OWNED_SELECTION selection = { 0 };
	struct ArrowArrayStream stream;
	unsigned long long start, end;
	struct tracecmd_error *error;
	PyObject *columns, *check;
	const char *table;
	int all;

	if (!PyArg_ParseTuple(args, "yO&OpKKO", &table, selection_parse, &selection, &columns, &all,
			      &start, &end, &check))
		return NULL;
	if (columns != Py_None) {
		options.columns = parse_texts(&selection, columns);
		if (!options.columns)
			return NULL;
	}
	options.flags = all ? TRACECMD_ARROW_ALL_COLUMNS : 0;
	options.ts_start = start;
	options.ts_end = end;
	WITHOUT_GIL(error = tracecmd_input_arrow(handle_of(self), table, &selection.chosen,
						 &options, &stream));
	return error ? raise_error(error) : capsule_of(&stream, self, check);
}

PyObject *input_query_arrow(PyObject *self, PyObject *args)
{
	OWNED_SELECTION selection = { 0 };
	struct ArrowArrayStream stream;
	struct tracecmd_query *query;
	struct tracecmd_error *error;
	const char *sql;
	PyObject *check;

	if (!PyArg_ParseTuple(args, "yO&O", &sql, selection_parse, &selection, &check))
		return NULL;
	WITHOUT_GIL(error = tracecmd_query_new(handle_of(self), sql, &selection.chosen, &query));
	if (!error)
		WITHOUT_GIL(error = tracecmd_query_arrow(query, &stream));
	return error ? raise_error(error) : capsule_of(&stream, self, check);
}

PyObject *input_checkpoints(PyObject *self, PyObject *Py_UNUSED(args))
{
	OWNED PyObject *list = PyList_New(0);
	size_t capacity, count = 0;
	struct tracecmd_error *error =
		tracecmd_input_checkpoints(handle_of(self), NULL, 0, &capacity);
	uint64_t *times;
	bool ok = list;

	if (error)
		return raise_error(error);
	times = calloc(capacity + 1, sizeof(*times));
	if (!times)
		return PyErr_NoMemory();
	error = tracecmd_input_checkpoints(handle_of(self), times, capacity, &count);
	for (size_t i = 0; ok && !error && i < count && i < capacity; i++)
		ok = append_new(list, PyLong_FromUnsignedLongLong(times[i]));
	free(times);
	if (error)
		return raise_error(error);
	return ok ? new_reference(list) : NULL;
}
