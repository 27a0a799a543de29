/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The client of one agent. It receives in a thread of its own; one other thread makes the calls. */
#pragma once

#include "capture/sink.h"
#include "net/guests.h"
#include "net/tls.h"

struct tc_agent_client;

/* What it points to is borrowed for the client's life. */
struct tc_agent_client_options {
	struct tc_addresses addresses;
	const char *name; /* for messages and the GUEST option */
	const struct tc_guest *guest; /* if the agent runs in a guest of this machine */
	const char *fifo_folder; /* to try first; NULL for sockets */
	bool proxy; /* the agent runs on this machine's host */
	const struct tc_key *key; /* or NULL */
	struct tc_address_text host; /* that its certificate must be for; may be empty */
	bool plain; /* do not offer the extensions */
	const struct tc_strings *words; /* options of record */
	int64_t sync_interval_ms; /* 0: at the start and the end; below 0: never */
	struct tc_sink *sink; /* for the agent's recording */
	struct tc_wait_limits limits; /* `stop_fd` counts only until the agent has answered */
	const struct tc_context *ctx;
	void (*synced)(const char *name, const char *error); /* optional */
};

/* Returns once the agent is tracing. `local` is the metadata of this machine's recording. */
struct tc_error *tc_agent_client_start(const struct tc_agent_client_options *options,
				       struct tc_meta *local, struct tc_agent_client **out);
/* Without tc_agent_client_finish(), it hangs up and does not end the sink. */
void tc_agent_client_free(struct tc_agent_client *client);
TC_DEFINE_AUTO(tc_agent_client, tc_agent_client_free)

/* Tells the agent to stop, and does not wait. */
void tc_agent_client_stop(struct tc_agent_client *client);
/* Ends the sink and links `local` to it, with what has arrived even if the agent failed. */
struct tc_error *tc_agent_client_finish(struct tc_agent_client *client, struct tc_meta *local);
