/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The server's side of listen, for one client. */
#pragma once

#include "net/intake.h"
#include "net/tls.h"

struct tc_listener_options {
	/* Called once the client has described its recording. */
	struct tc_error *(*open)(void *context, struct tc_file_format format, struct tc_sink **out);
	void *context;
	struct tc_wait_limits limits;
	const struct tc_context *ctx;
	struct tc_quota quota; /* optional */
	struct tc_tls *tls; /* taken over; NULL for a plain client */
};

struct tc_listener_outcome {
	bool saved; /* the sink's end() succeeded, even if there is an error */
	bool incomplete; /* the file says so */
	struct tc_intake_totals totals;
};

/* Takes over `fd`. Whatever goes wrong, what had arrived is saved if it can be. */
struct tc_error *tc_listener_serve(int fd, const struct tc_listener_options *options,
				   struct tc_listener_outcome *outcome);
