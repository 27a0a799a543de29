/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The life of a recording: set up, run until the command ends or a signal comes, and restore. */
#pragma once

#include "record/args.h"

/* What becomes of the events. Embed it in the mode's own state. */
struct record_mode {
	/* With the kernel set up. It may leave `sink` NULL, and otherwise frees it later itself. */
	struct tc_error *(*open)(struct record_mode *mode, struct tc_session *session,
				 struct tc_sink **sink);
	/* Optional: called while recording. It sets when to be called next, or `stop`. */
	struct tc_error *(*tick)(struct record_mode *mode, uint64_t elapsed_ns, uint64_t *pause_ns,
				 bool *stop);
	/* Optional: called on SIGUSR1. */
	struct tc_error *(*signalled)(struct record_mode *mode);
	/* Optional: with tracing off, before the kernel is restored. */
	struct tc_error *(*stopped)(struct record_mode *mode);
	/* Optional: instead of that, if the command could not be started. */
	void (*abandon)(struct record_mode *mode);
	/* Last, after success. */
	struct tc_error *(*finish)(struct record_mode *mode);
};

/* Runs `argv`, if it has any words, or for --dry-run prints what it would change. */
struct tc_error *recording_run(struct record_args *args, char **argv, struct record_mode *mode);
