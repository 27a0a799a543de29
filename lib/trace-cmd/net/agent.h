/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The server's side of agent, for one client: it records this machine, and sends the result. */
#pragma once

#include "capture/session.h"
#include "net/tls.h"

struct tc_agent_options {
	/* Turns the client's words into a plan, and refuses all that a client must not ask. */
	struct tc_error *(*parse)(int argc, char **argv, struct tc_plan **plan,
				  struct tc_session_options *options);
	const char *instance; /* to use in place of the top buffer, or NULL */
	bool proxy; /* the client may be a guest of this machine, and ask for its time to be shifted
		     */
	struct tc_wait_limits limits;
	const struct tc_context *ctx;
	const struct tc_key *key; /* or NULL */
	struct tc_tls *tls; /* taken over: the connection, if there is a key */
};

/* Takes over `fd`. However it ends, the kernel is put back. SIGPIPE is to be ignored. */
struct tc_error *tc_agent_serve(int fd, const struct tc_agent_options *options);
