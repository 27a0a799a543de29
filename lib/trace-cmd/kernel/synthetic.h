/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Histograms and synthetic events in the kernel, made from SQL by libtracefs: see tracefs_sql(3).
 */
#pragma once

#include "base/buf.h"

struct tc_synthetic_request {
	const char *sql;
	const char *name; /* of the synthetic event */
	/* At most one of these: act when this field reaches a new maximum, or changes. */
	const char *on_maximum, *on_change;
	bool snapshot; /* the action: take a snapshot */
	const char *save; /* or save these fields, between commas */
	bool trace; /* and emit the event, which without another action is implied */
	bool execute; /* or only tell how */
};

/* Appends the shell commands that make it. Bad SQL is TC_EUSAGE. */
struct tc_error *tc_synthetic_make(const struct tc_synthetic_request *request,
				   struct tc_buf *commands);
