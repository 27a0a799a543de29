/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* tracecmd._native: the part of the Python package that handles events one by one. */
#pragma once

#define Py_LIMITED_API 0x03090000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <pthread.h>
#include <trace-cmd.h>

/* Rows that one call to the library reads. */
#define BATCH_ROWS 512
/* The library's warnings that can wait for Python to take them. */
#define MAX_MESSAGES 64

/* A call to the library, during which other threads and signal handlers run. */
struct native_call {
	PyThreadState *state;
	struct native_call *outer; /* the one that a signal handler interrupted */
	bool raised;
};

void call_begin(struct native_call *call);
void call_end(struct native_call *call);
/* The library's `cancelled`: runs the signal handlers, and tells whether one raised. */
bool call_is_cancelled(void *unused);

#define WITHOUT_GIL(statement)                                                                     \
	do {                                                                                       \
		struct native_call call_;                                                          \
		call_begin(&call_);                                                                \
		statement;                                                                         \
		call_end(&call_);                                                                  \
	} while (0)

/* Gives up a reference at the end of the scope. */
#define OWNED __attribute__((cleanup(release_object)))

static inline void release_object(PyObject **object)
{
	Py_XDECREF(*object);
}

static inline PyObject *new_reference(PyObject *object)
{
	Py_INCREF(object);
	return object;
}

struct messages {
	pthread_mutex_t lock;
	char *texts[MAX_MESSAGES];
	size_t count;
};

/* The library's log function, whose context is a struct messages. */
void keep_message(void *context, enum tracecmd_log_level level, const char *text);
void messages_free(struct messages *messages);

/* An open file. Readers and events hold a reference, so it lasts as long as any of them. */
struct input {
	PyObject ob_base;
	struct tracecmd_input *handle;
	struct tracecmd_formatter *formatter; /* made when first needed */
	struct tracecmd_columns *columns; /* for whichever thread holds the GIL */
	struct messages messages;
};

static inline struct tracecmd_input *handle_of(PyObject *input)
{
	return ((struct input *)input)->handle;
}

extern PyType_Spec input_spec, reader_spec, event_spec;
extern PyObject *reader_type, *event_type;

/* Frees `error`, raises its exception unless a signal handler has raised one, and returns NULL. */
PyObject *raise_error(struct tracecmd_error *error);
/* Bytes that are not UTF-8 are kept, as surrogates. NULL gives None. */
PyObject *decode_text(const char *text, size_t length);
PyObject *decode_name(const char *text);
/* These take over `value`, which may be the NULL of a failure. False with an exception set. */
bool append_new(PyObject *list, PyObject *value);
bool put_named(PyObject *dict, const char *name, PyObject *value);
/* For types whose objects only the extension makes. */
PyObject *refuse_new(PyTypeObject *type, PyObject *args, PyObject *keywords);
/* The last step of a deallocator. */
void free_object(PyObject *self);

/* A selection, with the arrays that it points to. Its texts are borrowed from the tuple. */
struct selection {
	struct tracecmd_selection chosen;
	void *arrays[8]; /* its seven lists, and the arguments of an analysis or the columns */
	size_t nr_arrays;
};

/* For "O&": takes the tuple that tracecmd._selection makes. */
int selection_parse(PyObject *tuple, void *out);
/* A list of bytes as an array that ends with NULL, and is freed with the selection. */
const char *const *parse_texts(struct selection *selection, PyObject *list);
void selection_free(struct selection *selection);
#define OWNED_SELECTION __attribute__((cleanup(selection_free))) struct selection

/* The columns of an event type, which may be NULL. NULL with an exception. */
const struct tracecmd_column *const *columns_of(PyObject *input,
						const struct tracecmd_event *event);
/* Whether it is one of the type's own fields: neither common nor derived. */
bool is_own_field(const struct tracecmd_column *column);
/* An int, a str, bytes, a tuple of ints, or None for a text that the trace lacks. */
PyObject *column_value(PyObject *input, const struct tracecmd_row *row,
		       const struct tracecmd_column *column);

/* The row is copied. */
PyObject *event_new(PyObject *input, const struct tracecmd_row *row);
/* Reads up to BATCH_ROWS, letting other threads and signal handlers run. False with an exception.
 */
bool read_rows(struct tracecmd_reader *reader, struct tracecmd_row *rows, size_t *count);

/* Methods of Input. */
PyObject *input_reader(PyObject *self, PyObject *args);
PyObject *input_columns(PyObject *self, PyObject *args);
PyObject *input_query(PyObject *self, PyObject *args);
PyObject *input_analyze(PyObject *self, PyObject *args);
PyObject *input_arrow(PyObject *self, PyObject *args);
PyObject *input_query_arrow(PyObject *self, PyObject *args);
PyObject *input_checkpoints(PyObject *self, PyObject *args);
PyObject *input_export(PyObject *self, PyObject *args);

PyObject *import_trace(PyObject *module, PyObject *args);
