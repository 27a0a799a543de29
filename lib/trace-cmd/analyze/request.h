/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An analysis of a whole trace that is asked for in text, as SQL and the public API do. */
#pragma once

#include "analyze/analysis.h"

/* Zeroed is empty. Free it even after a failure. */
struct tc_request {
	struct tc_analysis_settings settings;
	struct tc_analysis *analysis;
	struct tc_result result;
	bool confined; /* no argument may name a file */
	char *host_path;
	struct tc_trace *host;
};

struct tc_error *tc_request_init(struct tc_request *request, const struct tc_analysis_type *type);
/* `argument` is OPTION=VALUE, or a value of the first option. host=PATH names a guest's host. */
struct tc_error *tc_request_set(struct tc_request *request, const char *argument);
struct tc_error *tc_request_run(struct tc_request *request, struct tc_trace *trace,
				const struct tc_span_options *scope);
/* Fills in `result`. The baseline, if any, has been run too. */
struct tc_error *tc_request_answer(struct tc_request *request, struct tc_request *baseline);
void tc_request_free(struct tc_request *request);
