/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Export and import. Damage is given as text, for the package to raise or to warn of. */
#include "native.h"

PyObject *input_export(PyObject *self, PyObject *args)
{
	struct tracecmd_export_options options = { .size = sizeof(options) };
	OWNED_SELECTION selection = { 0 };
	struct tracecmd_error *error;
	uint64_t events = 0;
	const char *path;
	int all;

	if (!PyArg_ParseTuple(args, "yzO&p", &path, &options.format, selection_parse, &selection,
			      &all))
		return NULL;
	options.flags = all ? TRACECMD_EXPORT_ALL_COLUMNS : 0;
	WITHOUT_GIL(error = tracecmd_input_export(handle_of(self), path, &selection.chosen,
						  &options, &events));
	if (error && tracecmd_error_code(error) != TRACECMD_EDAMAGED)
		return raise_error(error);
	tracecmd_error_free(error);
	return PyLong_FromUnsignedLongLong(events);
}

/* Gives the counts, the warnings, and the damage or None. */
PyObject *import_trace(PyObject *Py_UNUSED(module), PyObject *args)
{
	__attribute__((cleanup(
		messages_free))) struct messages messages = { .lock = PTHREAD_MUTEX_INITIALIZER };
	struct tracecmd_import_options options = { .size = sizeof(options),
						   .log = keep_message,
						   .log_context = &messages,
						   .cancelled = call_is_cancelled };
	struct tracecmd_import_counts counts = { .size = sizeof(counts) };
	OWNED PyObject *warnings = PyList_New(0);
	const char *path, *output, *kallsyms;
	struct tracecmd_error *error;
	OWNED PyObject *damage = NULL;

	if (!warnings ||
	    !PyArg_ParseTuple(args, "yyyzzI", &path, &output, &kallsyms, &options.machine,
			      &options.compression, &options.file_version))
		return NULL;
	options.kallsyms = *kallsyms ? kallsyms : NULL;
	WITHOUT_GIL(error = tracecmd_import(path, output, &options, &counts));
	if (PyErr_Occurred() || (error && tracecmd_error_code(error) != TRACECMD_EDAMAGED))
		return raise_error(error);
	damage = decode_name(error ? tracecmd_error_message(error) : NULL);
	tracecmd_error_free(error);
	for (size_t i = 0; damage && i < messages.count; i++) {
		if (!append_new(warnings, decode_name(messages.texts[i] ?: "")))
			return NULL;
	}
	return Py_BuildValue("(KKKK)OO", (unsigned long long)counts.events,
			     (unsigned long long)counts.lost, (unsigned long long)counts.unused,
			     (unsigned long long)counts.damaged, warnings, damage);
}
