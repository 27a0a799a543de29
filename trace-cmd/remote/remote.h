/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The part of `record` that involves other machines: -N, -V, -t, -A, --proxy, time sync. */
#pragma once

#include "capture/sink.h"
#include "cli/cli.h"
#include "kernel/plan.h"

/* One -A or --proxy. */
struct remote_agent_args {
	const char *address;
	const char *name; /* --name, or NULL */
	bool proxy;
	/* The options of `record` that followed it, up to the next -A or -B, as words. */
	struct tc_strings words;
};

struct remote_args {
	const char *host; /* -N */
	const char *vsock; /* -V */
	bool tcp; /* -t */
	bool no_fifos; /* --no-fifos */
	int64_t tsync_interval; /* ms; 0: at the start and the end; below 0: never */
	struct remote_agent_args *agents;
	size_t nr_agents;
};

/* The sink for -N or -V, connected. */
struct tc_error *remote_sink_new(const struct remote_args *args, struct tc_file_format format,
				 struct tc_sink **out);

/* The agents of one recording. Every call accepts NULL, which stands for none. */
struct remote_agents;

/* Before the plan is applied: may choose the clock that time sync needs. Contacts no agent. */
struct tc_error *remote_agents_new(const struct remote_args *args, const char *output,
				   struct tc_file_format format, struct tc_plan *plan,
				   struct remote_agents **out);
/* Before local tracing starts. `local` has this machine's trace id and clock. */
struct tc_error *remote_agents_start(struct remote_agents *agents, struct tc_meta *local);
/* After it stops: finishes each agent's file, and adds what links them to `local`. */
struct tc_error *remote_agents_stop(struct remote_agents *agents, struct tc_meta *local);
void remote_agents_free(struct remote_agents *agents);
TC_DEFINE_AUTO(remote_agents, remote_agents_free)
