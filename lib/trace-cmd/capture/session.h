/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One recording of this machine's kernel: it applies a plan, reads the buffers into a sink, and
 * puts back what it changed, even if the process is killed. One thread calls it.
 */
#pragma once

#include "capture/sink.h"
#include "dat/spool.h"
#include "kernel/plan.h"
#include "kernel/sideband.h"

struct tc_session;

/* Zeroed gives the defaults of `record`. Strings are borrowed for the session's life. */
struct tc_session_options {
	bool keep; /* -k: leave the settings in place */
	bool all_formats; /* -a */
	bool trace_self; /* --no-filter */
	bool hide_process; /* keep all of this process out of the trace, not just our threads */
	bool no_readers; /* the caller empties the buffers, with tc_session_pull() or _dump() */
	bool no_file; /* the events are not saved, so nothing names their user addresses */
	bool no_symbols; /* the kernel's are not read, which saves most of the start */
	bool self_reported; /* the caller says what it found, so no events or histograms are missed
			     */
	bool wake_at_once; /* -s 0: readers wake for each event, not for a part of the buffer */
	bool busy_poll; /* --poll */
	bool date; /* --date */
	bool tsc2nsec;
	int64_t ts_offset; /* --ts-offset */
	bool proc_map;
	bool no_names; /* the events are of another boot, whose pids were other tasks' */
	int priority; /* the readers' SCHED_FIFO priority; 0 for none */
	uint64_t interval_us; /* -s: readers wake by the clock; 0 for when there is data */
	int32_t command_pid; /* of the workload, which has not run yet; 0 for none */
	/*
	 * Snapshots that the plan's triggers take are saved in files beside this
	 * output. Without one, or `keep`, a snapshot trigger is refused.
	 */
	struct tc_spool_options beside;
	const char *version; /* for the file's VERSION option */
	const struct tc_context *ctx;
};

/*
 * Checks the plan against the kernel, takes its buffers, and applies it with tracing off. After
 * an error nothing has changed. The plan is borrowed for the session's life.
 */
struct tc_error *tc_session_new(const struct tc_plan *plan,
				const struct tc_session_options *options, struct tc_session **out);
/* Stops if need be, and restores the kernel. */
void tc_session_free(struct tc_session *session);
TC_DEFINE_AUTO(tc_session, tc_session_free)

/* With a TRACEID option. The caller may change it until it starts, and add options later. */
struct tc_meta *tc_session_meta(struct tc_session *session);
/*
 * Calls the sink's begin(), starts the readers, and turns tracing on. The sink is borrowed; with
 * `no_readers` it may be NULL.
 */
struct tc_error *tc_session_start(struct tc_session *session, struct tc_sink *sink);
/* Becomes readable when a reader or the sink has failed: stop then, to get the error. */
int tc_session_failure_fd(const struct tc_session *session);
/* Turns tracing off, and drains the last partial pages into the sink. */
struct tc_error *tc_session_stop(struct tc_session *session);
/* After stopping: restores the kernel, and calls the sink's end(). */
struct tc_error *tc_session_end(struct tc_session *session);
/* So far; exact once stopped. */
struct tc_cpu_counts tc_session_counts(struct tc_session *session, size_t buffer, uint32_t cpu);
struct tc_cpu_counts tc_session_total(struct tc_session *session);

/* Whether the recording was stopped or changed behind its back, as the log has said. */
bool tc_session_was_disturbed(struct tc_session *session);

/* With `no_readers`: moves what the buffers hold now into the sink. */
struct tc_error *tc_session_pull(struct tc_session *session);
/* With `no_readers`, running or stopped: gives `sink` a whole recording of what they hold now. */
struct tc_error *tc_session_dump(struct tc_session *session, struct tc_sink *sink);
/*
 * Instead of starting and stopping: moves what the buffers, or their snapshots, held before into
 * the sink. The plan should have `no_reset`. Call tc_session_end() next.
 */
struct tc_error *tc_session_extract(struct tc_session *session, struct tc_sink *sink,
				    bool snapshot);
/* While it runs, or stopped: a copy of the metadata, complete for a file that ends now. */
struct tc_error *tc_session_meta_now(struct tc_session *session, struct tc_meta **out);
/*
 * Keeps the threads that this process has now out of the trace, in place of `threads`, which is
 * then their list. Call it first with an empty one, right after starting.
 */
struct tc_error *tc_session_hide_anew(struct tc_session *session, struct tc_strings *threads);
/* Forgets the tasks that were gone at the last call too, and adds their number to `count`. */
struct tc_error *tc_session_forget_tasks(struct tc_session *session, uint64_t *count);
/* Copies a task's name, as far as it is known by now. */
bool tc_session_task_name(struct tc_session *session, int32_t pid, char name[TC_TASK_NAME_SIZE]);
/* The id of a task's process, or 0 if it is not known. */
int32_t tc_session_task_process(struct tc_session *session, int32_t pid);

/* Appends the shell commands that would start this recording, and changes nothing. */
struct tc_error *tc_session_rehearse(const struct tc_plan *plan,
				     const struct tc_session_options *options,
				     struct tc_buf *script);
