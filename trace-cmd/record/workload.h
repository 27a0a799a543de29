/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The command that is traced: forked early, so that its pid can be filtered, and held till then. */
#pragma once

#include <signal.h>

#include "base/error.h"

struct workload;

struct workload_options {
	const char *user; /* or NULL */
	const sigset_t *signal_mask; /* to give it; NULL for the present one */
	/* Optional: called while it, or with `watch_children` a descendant, is about to exit. */
	struct tc_error *(*before_exit)(void *context, int32_t pid);
	void *context;
	bool watch_children;
	bool ends_with_us; /* it gets SIGTERM if this thread ends, even by SIGKILL */
};

/* With no words in `argv` the workload is NULL, which every call accepts. Call it unthreaded. */
struct tc_error *workload_new(char **argv, const struct workload_options *options,
			      struct workload **out);
/* One that was never released exits without running. One that runs is left running. */
void workload_free(struct workload *workload);
TC_DEFINE_AUTO(workload, workload_free)

/* 0 for none, or once it has ended. */
int32_t workload_pid(const struct workload *workload);
/* Lets it run, and fails if it could not be started. */
struct tc_error *workload_release(struct workload *workload);
/* Call it on SIGCHLD, or with `wait` to wait for the end. A failure of the command is a warning. */
struct tc_error *workload_reap(struct workload *workload, bool wait);
/* Asks one that still runs to end. */
void workload_terminate(struct workload *workload);
