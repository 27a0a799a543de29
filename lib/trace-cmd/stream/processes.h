/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The process of each thread of one file: from its tables, or else from one reading of the events
 * that tell. It is loaded on first use. An id that was given out twice counts for its last process.
 * Thread-safe.
 */
#pragma once

#include "stream/trace.h"

#define TC_NO_PROCESS (-1)

/* NULL when out of memory. */
struct tc_processes *tc_processes_new(struct tc_trace *trace, uint32_t input);
void tc_processes_free(struct tc_processes *processes);

/* For a live trace, before its first use: `find` answers instead, with 0 if it does not know. */
void tc_processes_find_by(struct tc_processes *processes, int32_t (*find)(void *user, int32_t pid),
			  void *user);

/* Whether the file tells the process of any thread. */
bool tc_processes_known(struct tc_processes *processes);
/* The thread's tgid, or TC_NO_PROCESS. */
int32_t tc_processes_find(struct tc_processes *processes, int32_t pid);
/* The same, but a thread of no known process counts as its own. */
int32_t tc_processes_leader(struct tc_processes *processes, int32_t pid);
/* The saved name of the thread's leader, or else `comm`, its own. */
const char *tc_processes_name(struct tc_processes *processes, int32_t pid, const char *comm);
/* Whether `wanted`, an id or a glob for a name, means the process of this thread. */
bool tc_processes_match(struct tc_processes *processes, const char *wanted, int32_t pid,
			const char *comm);
/* Why the loading stopped short, once; or NULL. */
struct tc_error *tc_processes_error(struct tc_processes *processes);
/* Before other threads ask: the loading may take a pass, which only this thread can cancel. */
void tc_processes_load_all(const struct tc_trace *trace);
/* For whoever selects or groups by process. */
void tc_processes_warn_if_unknown(const struct tc_trace *trace, const struct tc_context *ctx);

static inline int32_t tc_trace_tgid(const struct tc_trace *trace, uint32_t source, int32_t pid)
{
	return tc_processes_find(trace->sources[source].processes, pid);
}
