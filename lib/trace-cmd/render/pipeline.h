/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A whole report. One thread reads batches and prepares their rows, workers format them, and the
 * text is written in order: so it is the same for any number of threads.
 */
#pragma once

#include "render/formatter.h"

struct tc_pipeline_options {
	struct tc_formatter_options text;
	const struct tc_selection *selection; /* NULL for all */
	bool wakeups; /* -w */
	bool check_times; /* --ts-check: warn of each time that goes back on its CPU */
};

/* `name` is that of the output, for messages. Damage is left to tc_trace_damage(). */
struct tc_error *tc_pipeline_run(struct tc_trace *trace, const struct tc_pipeline_options *options,
				 int fd, const char *name);
