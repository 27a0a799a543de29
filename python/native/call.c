/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lets Ctrl-C end a call to the library. */
#include "native.h"

/* Taking the GIL from a busy thread costs 5 ms, so it is not done at each of the library's checks.
 */
#define MS_BETWEEN_CHECKS 20

static _Thread_local struct native_call *current;
static _Thread_local int64_t next_check;

void call_begin(struct native_call *call)
{
	*call = (struct native_call){ .state = PyEval_SaveThread(), .outer = current };
	current = call;
}

void call_end(struct native_call *call)
{
	current = call->outer;
	PyEval_RestoreThread(call->state);
}

bool call_is_cancelled(void *Py_UNUSED(unused))
{
	struct native_call *call = current;
	struct timespec now;
	int64_t ms;

	if (!call || call->raised)
		return call;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
	if (ms < next_check)
		return false;
	next_check = ms + MS_BETWEEN_CHECKS;
	/* A handler may use the library too, and holds the GIL while it does. */
	current = NULL;
	PyEval_RestoreThread(call->state);
	call->raised = PyErr_CheckSignals() < 0;
	call->state = PyEval_SaveThread();
	current = call;
	return call->raised;
}
