/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Event: a copy of one row. Its fields and text are made when they are asked for. */
#include "native.h"

struct event {
	PyVarObject ob_base;
	PyObject *input;
	struct tracecmd_row row;
	char bytes[]; /* the row's data, and then its task's name */
};

static PyObject *input_of(PyObject *self)
{
	return ((struct event *)self)->input;
}

static const struct tracecmd_row *row_of(PyObject *self)
{
	return &((struct event *)self)->row;
}

PyObject *event_new(PyObject *input, const struct tracecmd_row *row)
{
	size_t comm_size = strlen(row->comm) + 1;
	PyObject *self = PyType_GenericAlloc((PyTypeObject *)event_type, row->size + comm_size);
	struct event *event = (struct event *)self;

	if (!self)
		return NULL;
	event->input = new_reference(input);
	event->row = *row;
	event->row.data = memcpy(event->bytes, row->data, row->size);
	event->row.comm = memcpy(event->bytes + row->size, row->comm, comm_size);
	return self;
}

static void event_dealloc(PyObject *self)
{
	Py_DECREF(((struct event *)self)->input);
	free_object(self);
}

const struct tracecmd_column *const *columns_of(PyObject *input, const struct tracecmd_event *event)
{
	const struct tracecmd_column *const *list;
	struct tracecmd_error *error =
		tracecmd_columns_list(((struct input *)input)->columns, event, &list);

	if (!error)
		return list;
	raise_error(error);
	return NULL;
}

bool is_own_field(const struct tracecmd_column *column)
{
	return !column->derived && !(tracecmd_field_flags(column->field) & TRACECMD_FIELD_COMMON);
}

static PyObject *number_of(const struct tracecmd_field *field, uint64_t value)
{
	return tracecmd_field_flags(field) & TRACECMD_FIELD_SIGNED ?
		       PyLong_FromLongLong((long long)value) :
		       PyLong_FromUnsignedLongLong(value);
}

static PyObject *numbers_of(const struct tracecmd_row *row, const struct tracecmd_field *field,
			    size_t count)
{
	OWNED PyObject *numbers = PyTuple_New(count);

	for (size_t i = 0; numbers && i < count; i++) {
		PyObject *number = number_of(field, tracecmd_row_element(row, field, i));

		if (!number)
			return NULL;
		PyTuple_SetItem(numbers, i, number);
	}
	return numbers ? new_reference(numbers) : NULL;
}

PyObject *column_value(PyObject *input, const struct tracecmd_row *row,
		       const struct tracecmd_column *column)
{
	const struct tracecmd_field *field = column->field;
	struct tracecmd_error *error;
	const char *bytes;
	size_t size;

	if (column->type == TRACECMD_COLUMN_NUMBER)
		return number_of(field, tracecmd_row_number(row, field));
	if (column->type == TRACECMD_COLUMN_TEXT) {
		error = tracecmd_columns_text(((struct input *)input)->columns, column, row, &bytes,
					      &size);
		return error ? raise_error(error) : decode_text(bytes, size);
	}
	bytes = tracecmd_row_bytes(row, field, &size);
	if (column->type == TRACECMD_COLUMN_BYTES)
		return PyBytes_FromStringAndSize(bytes, size);
	return numbers_of(row, field, size / tracecmd_field_width(field));
}

/* `found` is NULL if `key` names no column. False with an exception. */
static bool find_column(PyObject *self, PyObject *key, const struct tracecmd_column **found)
{
	const struct tracecmd_column *const *list = columns_of(input_of(self), row_of(self)->event);
	const char *name;

	*found = NULL;
	if (!list)
		return false;
	if (!PyArg_Parse(key, "s", &name)) {
		PyErr_Clear();
		return true;
	}
	while (*list && strcmp((*list)->name, name) != 0)
		list++;
	*found = *list;
	return true;
}

static PyObject *event_subscript(PyObject *self, PyObject *key)
{
	const struct tracecmd_column *column;

	if (!find_column(self, key, &column))
		return NULL;
	if (column)
		return column_value(input_of(self), row_of(self), column);
	PyErr_SetObject(PyExc_KeyError, key);
	return NULL;
}

static int event_contains(PyObject *self, PyObject *key)
{
	const struct tracecmd_column *column;

	return find_column(self, key, &column) ? column != NULL : -1;
}

static PyObject *event_get(PyObject *self, PyObject *args)
{
	PyObject *key, *fallback = Py_None;
	const struct tracecmd_column *column;

	if (!PyArg_ParseTuple(args, "O|O:get", &key, &fallback) || !find_column(self, key, &column))
		return NULL;
	return column ? column_value(input_of(self), row_of(self), column) :
			new_reference(fallback);
}

static PyObject *get_fields(PyObject *self, void *Py_UNUSED(closure))
{
	const struct tracecmd_row *row = row_of(self);
	const struct tracecmd_column *const *list = columns_of(input_of(self), row->event);
	OWNED PyObject *fields = list ? PyDict_New() : NULL;

	for (; fields && *list; list++) {
		if (is_own_field(*list) &&
		    !put_named(fields, (*list)->name, column_value(input_of(self), row, *list)))
			return NULL;
	}
	return fields ? new_reference(fields) : NULL;
}

static PyObject *event_keys(PyObject *self, PyObject *Py_UNUSED(args))
{
	OWNED PyObject *fields = get_fields(self, NULL);

	return fields ? PyDict_Keys(fields) : NULL;
}

static PyObject *event_iter(PyObject *self)
{
	OWNED PyObject *keys = event_keys(self, NULL);

	return keys ? PyObject_GetIter(keys) : NULL;
}

/* The GIL stays held, which keeps the shared formatter to one thread. */
static PyObject *format(PyObject *self, bool whole_line)
{
	struct input *input = (struct input *)input_of(self);
	struct tracecmd_error *error = NULL;
	const char *text;
	size_t length;

	if (!input->formatter)
		error = tracecmd_formatter_new(input->handle, NULL, &input->formatter);
	if (!error)
		error = (whole_line ? tracecmd_formatter_line : tracecmd_formatter_body)(
			input->formatter, row_of(self), &text, &length);
	return error ? raise_error(error) : decode_text(text, length);
}

static PyObject *event_str(PyObject *self)
{
	return format(self, true);
}

static PyObject *get_text(PyObject *self, void *Py_UNUSED(closure))
{
	return format(self, false);
}

static PyObject *get_ts(PyObject *self, void *Py_UNUSED(closure))
{
	return PyLong_FromUnsignedLongLong(row_of(self)->ts);
}

static PyObject *get_cpu(PyObject *self, void *Py_UNUSED(closure))
{
	return PyLong_FromUnsignedLong(row_of(self)->cpu);
}

static PyObject *get_pid(PyObject *self, void *Py_UNUSED(closure))
{
	return PyLong_FromLong(row_of(self)->pid);
}

static PyObject *get_tgid(PyObject *self, void *Py_UNUSED(closure))
{
	int32_t tgid = tracecmd_input_tgid(handle_of(input_of(self)), row_of(self)->pid);

	return tgid < 0 ? new_reference(Py_None) : PyLong_FromLong(tgid);
}

static PyObject *get_lost(PyObject *self, void *Py_UNUSED(closure))
{
	return PyLong_FromLongLong(row_of(self)->lost);
}

static PyObject *get_comm(PyObject *self, void *Py_UNUSED(closure))
{
	return decode_name(row_of(self)->comm);
}

static PyObject *get_name(PyObject *self, void *Py_UNUSED(closure))
{
	return decode_name(row_of(self)->event ? tracecmd_event_name(row_of(self)->event) : "");
}

static PyObject *get_system(PyObject *self, void *Py_UNUSED(closure))
{
	return decode_name(row_of(self)->event ? tracecmd_event_system(row_of(self)->event) : "");
}

static PyObject *get_instance(PyObject *self, void *Py_UNUSED(closure))
{
	struct tracecmd_input *handle = handle_of(input_of(self));
	uint32_t buffer = row_of(self)->buffer;

	return decode_name(buffer ? tracecmd_buffer_instance_name(handle, buffer - 1) : "");
}

static PyObject *get_data(PyObject *self, void *Py_UNUSED(closure))
{
	return PyBytes_FromStringAndSize(row_of(self)->data, row_of(self)->size);
}

static PyObject *event_repr(PyObject *self)
{
	const struct tracecmd_row *row = row_of(self);
	OWNED PyObject *name = get_name(self, NULL);
	OWNED PyObject *comm = name ? get_comm(self, NULL) : NULL;
	OWNED PyObject *fields = comm ? get_fields(self, NULL) : NULL;

	if (!fields)
		return NULL;
	return PyUnicode_FromFormat("<Event %R ts=%llu cpu=%u pid=%d comm=%R %R>", name,
				    (unsigned long long)row->ts, row->cpu, row->pid, comm, fields);
}

static PyGetSetDef attributes[] = {
	{ "ts", get_ts, NULL, "The time, in nanoseconds unless the clock is a counter.", NULL },
	{ "cpu", get_cpu, NULL, "The CPU that it happened on.", NULL },
	{ "pid", get_pid, NULL, "The thread that was running.", NULL },
	{ "tgid", get_tgid, NULL, "Its process, or None if the trace does not say.", NULL },
	{ "comm", get_comm, NULL, "The name of that thread.", NULL },
	{ "name", get_name, NULL, "The event type; empty if the file has no format for it.", NULL },
	{ "system", get_system, NULL, "The system of the event type.", NULL },
	{ "instance", get_instance, NULL, "The ftrace instance; empty for the top buffer.", NULL },
	{ "lost", get_lost, NULL, "Events lost on this CPU before it; -1 if not counted.", NULL },
	{ "fields", get_fields, NULL, "A dict of the fields, without the common_ ones.", NULL },
	{ "text", get_text, NULL, "What `trace-cmd report` prints after the name.", NULL },
	{ "data", get_data, NULL, "The bytes of the record.", NULL },
	{ 0 },
};

static PyMethodDef methods[] = {
	{ "get", event_get, METH_VARARGS, "A field, or the default if there is no such field." },
	{ "keys", event_keys, METH_NOARGS, "The names of the fields, without the common_ ones." },
	{ 0 },
};

static PyType_Slot slots[] = {
	{ Py_tp_doc, "One event. event['next_pid'] is a field, and str(event) its report line." },
	{ Py_tp_new, refuse_new },
	{ Py_tp_dealloc, event_dealloc },
	{ Py_tp_getset, attributes },
	{ Py_tp_methods, methods },
	{ Py_tp_iter, event_iter },
	{ Py_tp_repr, event_repr },
	{ Py_tp_str, event_str },
	{ Py_mp_subscript, event_subscript },
	{ Py_sq_contains, event_contains },
	{ 0 },
};

PyType_Spec event_spec = {
	.name = "tracecmd.Event",
	.basicsize = sizeof(struct event),
	.itemsize = 1,
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = slots,
};
