/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/agent.h"

#include "cli/record-args.h"
#include "cli/server.h"
#include "kernel/tracefs.h"
#include "net/handshake.h"
#include "net/stamper.h"

struct agent_args {
	struct server_args server;
	const char *client, *instance;
	int64_t proxy_cid;
	bool tcp;
};

static const struct cli_option agent_options[] = {
	CLI_INCLUDE(struct agent_args, server, server_options),
	CLI_STR(struct agent_args, client, 'N', "client", "HOST",
		"listen on TCP, not a vsock, and serve only HOST"),
	CLI_FLAG(struct agent_args, tcp, 0, "tcp", "listen on TCP, and serve whoever has the key"),
	CLI_INT(struct agent_args, proxy_cid, 'P', "proxy", "CID", 0, UINT32_MAX - 1,
		"on a host: serve only this guest, which runs record --proxy"),
	CLI_STR(struct agent_args, instance, 'B', "instance", "INSTANCE",
		"record in this instance, and leave the top buffer alone"),
	CLI_END,
};

static struct tc_error *serve(const struct server_client *client, void *context)
{
	const struct agent_args *args = context;
	const struct tc_agent_options options = { .parse = record_parse_remote,
						  .instance = args->instance,
						  .proxy = args->proxy_cid >= 0,
						  .limits = client->limits,
						  .ctx = &client->ctx,
						  .key = client->key,
						  .tls = client->tls };

	server_say("Connected with %s", tc_address_show(&client->address).text);
	TC_TRY(tc_agent_serve(client->fd, &options));
	server_say("Finished with %s", tc_address_show(&client->address).text);
	return NULL;
}

static struct tc_error *agent_run(void *parsed, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	struct agent_args *args = parsed;
	struct tc_addresses allowed = { 0 };
	struct server server = { .args = &args->server,
				 .vsock = !args->client && !args->tcp,
				 .serve = serve,
				 .clean_up = tc_stamper_sweep,
				 .context = args };
	const char *root;

	if (args->tcp && !args->server.keys.key)
		return tc_error_new(TC_EUSAGE,
				    "agent: --tcp needs --key; without one, use -N HOST");
	if (!server.vsock && args->proxy_cid >= 0)
		return tc_error_new(TC_EUSAGE,
				    "agent: -P needs a vsock, so it cannot go with -N or --tcp");
	if (args->instance && (!args->instance[0] || strchr(args->instance, '/')))
		return tc_error_new(TC_EUSAGE, "agent: '%s' cannot name an instance",
				    args->instance);
	if (args->client)
		TC_TRY(tc_address_resolve(args->client, 0, &allowed));
	if (args->proxy_cid >= 0)
		allowed.items[allowed.count++] = tc_address_vsock(args->proxy_cid, 0);
	if (args->client || args->proxy_cid >= 0)
		server.allowed = &allowed;
	/* Better now than when the first client comes. */
	TC_TRY(tc_tracefs_root(&root));
	return server_run(&server);
}

CLI_COMMAND(cmd_agent) = {
	.name = "agent",
	.summary = "let another machine record this one",
	.group = CLI_GROUP_REMOTE,
	.options = agent_options,
	CLI_DEFAULTS(struct agent_args, .server = SERVER_DEFAULTS(TC_AGENT_PORT, 8),
		     .proxy_cid = -1),
	.run = agent_run,
};
