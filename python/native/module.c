/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The module, and the conversions that its types share. */
#include "native.h"

PyObject *reader_type, *event_type;

PyObject *decode_text(const char *text, size_t length)
{
	return text ? PyUnicode_DecodeUTF8(text, length, "surrogateescape") :
		      new_reference(Py_None);
}

PyObject *decode_name(const char *text)
{
	return decode_text(text, text ? strlen(text) : 0);
}

bool append_new(PyObject *list, PyObject *value)
{
	OWNED PyObject *owned = value;

	return owned && PyList_Append(list, owned) == 0;
}

bool put_named(PyObject *dict, const char *name, PyObject *value)
{
	OWNED PyObject *owned = value;
	OWNED PyObject *key = owned ? decode_name(name) : NULL;

	return key && PyDict_SetItem(dict, key, owned) == 0;
}

PyObject *raise_error(struct tracecmd_error *error)
{
	OWNED PyObject *errors = PyErr_Occurred() ? NULL :
						    PyImport_ImportModule("tracecmd._errors");
	OWNED PyObject *exception = NULL;

	if (errors)
		exception = PyObject_CallMethod(errors, "exception_for", "iiN",
						(int)tracecmd_error_code(error),
						tracecmd_error_errno(error),
						decode_name(tracecmd_error_message(error)));
	tracecmd_error_free(error);
	if (exception)
		PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
	return NULL;
}

PyObject *refuse_new(PyTypeObject *type, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords))
{
	return PyErr_Format(PyExc_TypeError, "only a Trace can make a %R", type);
}

void free_object(PyObject *self)
{
	PyTypeObject *type = Py_TYPE(self);

	PyObject_Free(self);
	Py_DECREF(type);
}

static void *add_array(struct selection *selection, PyObject *list, size_t item_size, size_t *count)
{
	void *array;

	*count = PyList_Size(list);
	array = calloc(*count + 1, item_size);
	if (!array)
		return PyErr_NoMemory();
	selection->arrays[selection->nr_arrays++] = array;
	return array;
}

const char *const *parse_texts(struct selection *selection, PyObject *list)
{
	size_t count;
	const char **texts = add_array(selection, list, sizeof(*texts), &count);

	for (size_t i = 0; texts && i < count; i++) {
		if (!PyArg_Parse(PyList_GetItem(list, i), "y", &texts[i]))
			return NULL;
	}
	return texts;
}

static const void *parse_numbers(struct selection *selection, PyObject *list, size_t *count)
{
	int *numbers = add_array(selection, list, sizeof(*numbers), count);

	for (size_t i = 0; numbers && i < *count; i++) {
		if (!PyArg_Parse(PyList_GetItem(list, i), "i", &numbers[i]))
			return NULL;
	}
	return numbers;
}

int selection_parse(PyObject *tuple, void *out)
{
	struct selection *selection = out;
	struct tracecmd_selection *chosen = &selection->chosen;
	PyObject *events, *filters, *excludes, *comms, *cpus, *pids, *processes;
	PyTypeObject *list = &PyList_Type;
	unsigned long long start, end;

	if (!PyArg_ParseTuple(tuple, "O!O!O!O!O!O!zKKO!", list, &events, list, &filters, list,
			      &excludes, list, &comms, list, &cpus, list, &pids, &chosen->instance,
			      &start, &end, list, &processes))
		return 0;
	chosen->size = sizeof(*chosen);
	chosen->start = start;
	chosen->end = end;
	chosen->events = parse_texts(selection, events);
	chosen->filters = chosen->events ? parse_texts(selection, filters) : NULL;
	chosen->excludes = chosen->filters ? parse_texts(selection, excludes) : NULL;
	chosen->comms = chosen->excludes ? parse_texts(selection, comms) : NULL;
	chosen->cpus = chosen->comms ? parse_numbers(selection, cpus, &chosen->nr_cpus) : NULL;
	chosen->pids = chosen->cpus ? parse_numbers(selection, pids, &chosen->nr_pids) : NULL;
	chosen->processes = chosen->pids ? parse_texts(selection, processes) : NULL;
	return chosen->processes != NULL;
}

void selection_free(struct selection *selection)
{
	while (selection->nr_arrays)
		free(selection->arrays[--selection->nr_arrays]);
}

/* The type is kept for the life of the process. */
static PyObject *add_type(PyObject *module, PyType_Spec *spec)
{
	PyObject *type = PyType_FromSpec(spec);

	if (!type || PyObject_SetAttrString(module, strrchr(spec->name, '.') + 1, type) < 0) {
		Py_XDECREF(type);
		return NULL;
	}
	return type;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
	static PyMethodDef functions[] = { { "import_trace", import_trace, METH_VARARGS, NULL },
					   { 0 } };
	static PyModuleDef definition = {
		PyModuleDef_HEAD_INIT,
		.m_name = "tracecmd._native",
		.m_size = -1,
		.m_methods = functions,
	};
	OWNED PyObject *module = PyModule_Create(&definition);

	if (!module || !add_type(module, &input_spec) ||
	    PyModule_AddStringConstant(module, "VERSION", PROJECT_VERSION) < 0)
		return NULL;
	reader_type = add_type(module, &reader_spec);
	event_type = reader_type ? add_type(module, &event_spec) : NULL;
	return event_type ? new_reference(module) : NULL;
}
