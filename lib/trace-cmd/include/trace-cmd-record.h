/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Recording this machine's kernel, as `trace-cmd record` does it. It needs the rights to tracefs.
 * A recording is for one thread at a time, and runs threads of its own.
 */
#ifndef TRACE_CMD_RECORD_H
#define TRACE_CMD_RECORD_H

#include "trace-cmd-base.h"

TRACECMD_BEGIN_DECLS

/* tracecmd_recording_new(3). */
struct tracecmd_recording;

enum tracecmd_recording_flags {
	TRACECMD_RECORD_CHILDREN = 1 << 0, /* record -c */
	TRACECMD_RECORD_STACKS = 1 << 1, /* -T */
	TRACECMD_RECORD_DATE = 1 << 2, /* --date */
	TRACECMD_RECORD_IGNORE_MISSING = 1 << 3, /* -i */
};

/* Lists of strings end with NULL. */
struct tracecmd_recording_options {
	size_t size;
	const char *instance; /* -B */
	const char *tracer; /* -p */
	const char *clock; /* -C */
	const char *const *functions; /* -l */
	const char *const *graph_functions; /* -g */
	const char *const *trace_options; /* -O */
	const int32_t *pids; /* -P */
	size_t nr_pids;
	const char *compression; /* as for a writer */
	tracecmd_log_fn *log;
	void *log_context;
	uint64_t buffer_kb; /* -b */
	uint32_t file_version;
	uint32_t flags;
};

struct tracecmd_recording_totals {
	size_t size;
	uint64_t events, lost;
};

/* The kernel is not touched until the recording starts. */
struct tracecmd_error *tracecmd_recording_new(const char *path,
					      const struct tracecmd_recording_options *options,
					      struct tracecmd_recording **recording);
/* As -e PATTERN -f FILTER. `filter` may be NULL. */
struct tracecmd_error *tracecmd_recording_add_event(struct tracecmd_recording *recording,
						    const char *pattern, const char *filter);
/* When it returns, events are being recorded. After an error, the kernel is as it was. */
struct tracecmd_error *tracecmd_recording_start(struct tracecmd_recording *recording);
/* Puts the kernel back as it was, and makes the file. `totals` may be NULL. */
struct tracecmd_error *tracecmd_recording_stop(struct tracecmd_recording *recording,
					       struct tracecmd_recording_totals *totals);
/* One that still runs is stopped first, and its file is made if that can be done. */
void tracecmd_recording_free(struct tracecmd_recording *recording);

TRACECMD_END_DECLS

#endif
