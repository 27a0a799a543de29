/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Input: an open file, and its metadata. */
#include "native.h"

/* The library logs from any thread, maybe while the GIL is held by one that waits for it. */
void keep_message(void *context, enum tracecmd_log_level level, const char *text)
{
	struct messages *messages = context;

	if (level != TRACECMD_LOG_WARNING)
		return;
	pthread_mutex_lock(&messages->lock);
	if (messages->count < MAX_MESSAGES)
		messages->texts[messages->count++] = strdup(text);
	pthread_mutex_unlock(&messages->lock);
}

void messages_free(struct messages *messages)
{
	while (messages->count)
		free(messages->texts[--messages->count]);
	pthread_mutex_destroy(&messages->lock);
}

static PyObject *input_take_message(PyObject *self, PyObject *Py_UNUSED(args))
{
	struct messages *messages = &((struct input *)self)->messages;
	char *text = NULL;
	PyObject *message;

	pthread_mutex_lock(&messages->lock);
	if (messages->count) {
		text = messages->texts[0];
		memmove(messages->texts, messages->texts + 1, --messages->count * sizeof(text));
	}
	pthread_mutex_unlock(&messages->lock);
	message = decode_name(text);
	free(text);
	return message;
}

static PyObject *input_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
	struct tracecmd_input_options options = { .size = sizeof(options),
						  .log = keep_message,
						  .cancelled = call_is_cancelled };
	OWNED PyObject *self = PyType_GenericAlloc(type, 0);
	struct input *input = (struct input *)self;
	struct tracecmd_error *error;
	const char *path, *symfs;
	int plugins, lines;

	if (!self)
		return NULL;
	pthread_mutex_init(&input->messages.lock, NULL);
	if (!PyArg_ParseTuple(args, "ypyp", &path, &plugins, &symfs, &lines))
		return NULL;
	options.log_context = &input->messages;
	options.flags = plugins ? 0 : TRACECMD_INPUT_NO_PLUGINS;
	options.flags |= lines ? TRACECMD_INPUT_LINES : 0;
	options.symfs = *symfs ? symfs : NULL;
	WITHOUT_GIL(error = tracecmd_input_open(path, &options, &input->handle));
	if (!error)
		error = tracecmd_columns_new(input->handle, &input->columns);
	return error ? raise_error(error) : new_reference(self);
}

static void input_dealloc(PyObject *self)
{
	struct input *input = (struct input *)self;

	tracecmd_formatter_free(input->formatter);
	tracecmd_columns_free(input->columns);
	tracecmd_close(input->handle);
	messages_free(&input->messages);
	free_object(self);
}

static PyObject *input_info(PyObject *self, PyObject *Py_UNUSED(args))
{
	struct tracecmd_info info = { .size = sizeof(info) };
	struct tracecmd_error *error;
	OWNED PyObject *instances = NULL;

	WITHOUT_GIL(error = tracecmd_input_info(handle_of(self), &info));
	if (error)
		return raise_error(error);
	instances = PyTuple_New(info.nr_instances);
	for (uint32_t i = 0; instances && i < info.nr_instances; i++) {
		PyObject *name = decode_name(tracecmd_buffer_instance_name(handle_of(self), i));

		if (!name)
			return NULL;
		PyTuple_SetItem(instances, i, name);
	}
	return Py_BuildValue(
		"{sN sN sN sN sK sK sI ss sI sI sI sO sN}", "uname", decode_name(info.uname),
		"recorder", decode_name(info.recorder), "clock", decode_name(info.clock),
		"nanoseconds", PyBool_FromLong(info.flags & TRACECMD_INFO_NANOSECONDS), "first_ts",
		(unsigned long long)info.first_ts, "last_ts", (unsigned long long)info.last_ts,
		"file_version", info.file_version, "compression", info.compression, "cpus",
		info.nr_cpus, "page_size", info.page_size, "long_size", info.long_size, "instances",
		instances, "latency_text", decode_text(info.latency_text, info.latency_text_size));
}

static PyObject *input_damage(PyObject *self, PyObject *Py_UNUSED(args))
{
	struct tracecmd_error *error = tracecmd_input_damage(handle_of(self));
	PyObject *text = decode_name(error ? tracecmd_error_message(error) : NULL);

	tracecmd_error_free(error);
	return text;
}

static PyObject *input_count(PyObject *self, PyObject *args)
{
	struct tracecmd_counts counts = { .size = sizeof(counts) };
	OWNED_SELECTION selection = { 0 };
	struct tracecmd_error *error;

	if (!PyArg_ParseTuple(args, "O&", selection_parse, &selection))
		return NULL;
	WITHOUT_GIL(error = tracecmd_input_count(handle_of(self), &selection.chosen, &counts));
	if (error)
		return raise_error(error);
	return Py_BuildValue("KKK", (unsigned long long)counts.events,
			     (unsigned long long)counts.lost,
			     (unsigned long long)counts.uncounted_losses);
}

static PyObject *describe_event(const struct tracecmd_event *event)
{
	OWNED PyObject *fields = PyDict_New();
	const struct tracecmd_field *field;

	for (size_t i = 0; fields && (field = tracecmd_event_field_at(event, i)); i++) {
		if (!(tracecmd_field_flags(field) & TRACECMD_FIELD_COMMON) &&
		    !put_named(fields, tracecmd_field_name(field),
			       decode_name(tracecmd_field_type(field))))
			return NULL;
	}
	return Py_BuildValue("NNIO", decode_name(tracecmd_event_system(event)),
			     decode_name(tracecmd_event_name(event)), tracecmd_event_id(event),
			     fields);
}

static PyObject *input_event_types(PyObject *self, PyObject *Py_UNUSED(args))
{
	OWNED PyObject *types = PyList_New(0);

	for (size_t i = 0; types && i < tracecmd_input_nr_events(handle_of(self)); i++) {
		const struct tracecmd_event *event = tracecmd_input_event_at(handle_of(self), i);

		if (event && !append_new(types, describe_event(event)))
			return NULL;
	}
	return types ? new_reference(types) : NULL;
}

static PyObject *input_symbol(PyObject *self, PyObject *args)
{
	unsigned long long address;
	char name[1024];
	bool found;

	if (!PyArg_ParseTuple(args, "K", &address))
		return NULL;
	found = tracecmd_input_symbol(handle_of(self), address, name, sizeof(name), NULL);
	return decode_name(found ? name : NULL);
}

static PyObject *input_tgid(PyObject *self, PyObject *args)
{
	int pid;

	if (!PyArg_ParseTuple(args, "i", &pid))
		return NULL;
	return PyLong_FromLong(tracecmd_input_tgid(handle_of(self), pid));
}

static PyMethodDef methods[] = {
	{ "analyze", input_analyze, METH_VARARGS, NULL },
	{ "arrow", input_arrow, METH_VARARGS, NULL },
	{ "checkpoints", input_checkpoints, METH_NOARGS, NULL },
	{ "columns", input_columns, METH_VARARGS, NULL },
	{ "count", input_count, METH_VARARGS, NULL },
	{ "damage", input_damage, METH_NOARGS, NULL },
	{ "event_types", input_event_types, METH_NOARGS, NULL },
	{ "export", input_export, METH_VARARGS, NULL },
	{ "info", input_info, METH_NOARGS, NULL },
	{ "query", input_query, METH_VARARGS, NULL },
	{ "query_arrow", input_query_arrow, METH_VARARGS, NULL },
	{ "reader", input_reader, METH_VARARGS, NULL },
	{ "symbol", input_symbol, METH_VARARGS, NULL },
	{ "take_message", input_take_message, METH_NOARGS, NULL },
	{ "tgid", input_tgid, METH_VARARGS, NULL },
	{ 0 },
};

static PyType_Slot slots[] = {
	{ Py_tp_new, input_new },
	{ Py_tp_dealloc, input_dealloc },
	{ Py_tp_methods, methods },
	{ 0 },
};

PyType_Spec input_spec = {
	.name = "tracecmd._native.Input",
	.basicsize = sizeof(struct input),
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = slots,
};
