/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The life of a recording: it sets up the kernel and any agents, runs a workload, and restores
 * the kernel. The events go to a file, a listener, a series of files or a consumer. One thread
 * calls it.
 */
#pragma once

#include "record/flight.h"
#include "record/remote.h"
#include "record/rotation.h"

struct tc_recorder;

/* Takes the events instead of a file, with tc_session_pull(). Embed it in its own state. */
struct tc_consumer {
	/* With the kernel set up and tracing off. The sink stays its own to free. */
	struct tc_error *(*open)(struct tc_consumer *consumer, struct tc_session *session,
				 struct tc_sink **sink);
	/* While tc_recorder_wait() runs. It sets when to be called next, or `stop`. */
	struct tc_error *(*tick)(struct tc_consumer *consumer, uint64_t *pause_ns, bool *stop);
	/* After the last pages, with the kernel restored, unless something has failed. */
	struct tc_error *(*finish)(struct tc_consumer *consumer);
	/* Optional, before that: tracing is off, and the kernel is still set up. */
	struct tc_error *(*stopped)(struct tc_consumer *consumer);
};

enum tc_recorder_stage {
	TC_RECORDER_SET_UP, /* the kernel is, and no file has been begun */
	TC_RECORDER_STARTING, /* the agents run, and tracing comes next */
	TC_RECORDER_RUNNING, /* at each `status_interval` */
	TC_RECORDER_SAVED, /* a file of a series is complete */
};

struct tc_recorder_status {
	struct tc_session *session; /* for its counts */
	uint64_t elapsed; /* ns */
	uint64_t file_bytes; /* 0 for a listener, a consumer or a series */
	const struct tc_saved *saved; /* at TC_RECORDER_SAVED */
};

/* What they point to is borrowed for the recorder's life. */
struct tc_recorder_options {
	/* Its `ctx` serves the whole recording. The recorder sets `beside` and `version`. */
	struct tc_session_options session;
	struct tc_spool_options file; /* it also names a series, and the side and agents' files */
	struct tc_remote_options remote;
	bool flight; /* keep only the ring, and save it on SIGUSR1 and at the end */
	struct tc_flight_options triggers; /* with `flight` and a `when`: save on those instead */
	struct tc_rotation_limit rotation;
	struct tc_series_options series; /* for either */
	struct tc_consumer *consumer;
	struct tc_strings hooks; /* to note in the file, for a profile */

	char **argv; /* the workload, or NULL. With one, start unthreaded and take signals. */
	const char *run_as; /* its user, or NULL */
	bool map_children; /* with `session.proc_map`, save its descendants' maps too */

	/* SIGINT, SIGTERM and SIGHUP end the wait. They stay blocked, so none can cut the file. */
	bool take_signals;
	uint64_t duration, status_interval; /* ns, or 0 */
	/* Optional. */
	void (*observe)(void *user, enum tc_recorder_stage stage,
			const struct tc_recorder_status *status);
	void *user;
};

/* Changes nothing but, for samples and time sync, the clock of the plan, which is borrowed. */
struct tc_error *tc_recorder_new(struct tc_plan *plan, const struct tc_recorder_options *options,
				 struct tc_recorder **out);
/* One that was not stopped restores the kernel, and leaves its spool to be restored. */
void tc_recorder_free(struct tc_recorder *recorder);
TC_DEFINE_AUTO(tc_recorder, tc_recorder_free)

/* Instead of starting: appends the shell commands that would, and changes nothing. */
struct tc_error *tc_recorder_rehearse(struct tc_recorder *recorder, struct tc_buf *script);
/* Turns tracing on and lets the workload run. After an error, only free the recorder. */
struct tc_error *tc_recorder_start(struct tc_recorder *recorder);
/* Until the workload or the duration ends, a signal comes, a reader fails or the consumer stops. */
struct tc_error *tc_recorder_wait(struct tc_recorder *recorder);
/* Restores the kernel and finishes the files. `err`, of the wait or NULL, is returned first. */
struct tc_error *tc_recorder_stop(struct tc_recorder *recorder, struct tc_error *err);
/* Once started; exact once stopped. */
struct tc_recorder_status tc_recorder_status(const struct tc_recorder *recorder);
