/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The command that is traced: forked early, so that its pid can be filtered, and held till then. */
#pragma once

#include <signal.h>

#include "base/error.h"

struct tc_workload;

struct tc_workload_options {
	const char *run_as; /* a user, or NULL */
	const sigset_t *signal_mask; /* to give it; NULL for the present one */
	/* Optional: called while it, or with `watch_children` a descendant, is about to exit. */
	struct tc_error *(*before_exit)(void *user, int32_t pid);
	void *user;
	bool watch_children;
	bool to_stderr; /* its standard output goes there */
	bool ends_with_us; /* it gets SIGTERM if this thread ends, even by SIGKILL */
	const struct tc_context *ctx;
};

/* With no `argv`, or no words in it, the workload is NULL, which all calls accept. Call unthreaded.
 */
struct tc_error *tc_workload_new(char **argv, const struct tc_workload_options *options,
				 struct tc_workload **out);
/* One that was never released exits without running. One that runs is left running. */
void tc_workload_free(struct tc_workload *workload);
TC_DEFINE_AUTO(tc_workload, tc_workload_free)

/* 0 for none, or once it has ended. */
int32_t tc_workload_pid(const struct tc_workload *workload);
/* Lets it run, and fails if it could not be started. */
struct tc_error *tc_workload_release(struct tc_workload *workload);
/* Call it on SIGCHLD, or with `wait` to wait for the end. A failure of the command is a warning. */
struct tc_error *tc_workload_reap(struct tc_workload *workload, bool wait);
/* Asks one that still runs to end. */
void tc_workload_terminate(struct tc_workload *workload);
