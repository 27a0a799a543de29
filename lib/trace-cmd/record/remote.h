/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The other machines of a recording: a listener that takes it, and agents that record too. */
#pragma once

#include "capture/sink.h"
#include "dat/spool.h"
#include "kernel/plan.h"
#include "net/tls.h"

struct tc_remote_agent {
	const char *address;
	const char *name; /* or NULL */
	bool proxy;
	bool list; /* `address` is the path of a file that has one on each line */
	/* What it is to trace, in the words of the protocol. */
	struct tc_strings words;
};

struct tc_remote_options {
	const char *host, *vsock; /* a listener: HOST:PORT or CID:PORT, or neither */
	bool tcp; /* to `host`, instead of UDP */
	bool no_fifos; /* use sockets even if a guest has virtio FIFOs */
	int64_t tsync_interval; /* ms; 0: at the start and the end; below 0: never */
	struct tc_remote_agent *agents;
	size_t nr_agents;
	struct tc_key_files keys; /* for the listener and every agent */
	/* Optional: is told each agent's sync error, as a line of text, when its file is finished.
	 */
	void (*synced)(const char *name, const char *error);
};

static inline const char *tc_remote_listener(const struct tc_remote_options *remote)
{
	return remote->host ?: remote->vsock;
}

/* The sink for the listener, connected. */
struct tc_error *tc_remote_sink_new(const struct tc_remote_options *remote,
				    const struct tc_spool_options *file, struct tc_sink **out);

/* The agents of one recording. Every call accepts NULL, which stands for none. */
struct tc_agents;

/* Before the plan is applied: may choose the clock that time sync needs. Contacts no agent. */
struct tc_error *tc_agents_new(const struct tc_remote_options *remote,
			       const struct tc_spool_options *file, struct tc_plan *plan,
			       struct tc_agents **out);
/*
 * Before local tracing starts, starts them all at once. `local` has this machine's trace id and
 * clock. It fails only if all of them do; tc_agents_stop() returns the other failures.
 */
struct tc_error *tc_agents_start(struct tc_agents *agents, struct tc_meta *local);
/* After it stops: finishes each agent's file, and adds what links them to `local`. */
struct tc_error *tc_agents_stop(struct tc_agents *agents, struct tc_meta *local);
void tc_agents_free(struct tc_agents *agents);
TC_DEFINE_AUTO(tc_agents, tc_agents_free)
