/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The options that involve other machines, as a client takes them and as an agent does. */
#include "base/escape.h"
#include "cli/output.h"
#include "cli/record-args.h"
#include "cli/server.h"
#include "version.h"

static void tell_sync_error(const char *name, const char *error)
{
	TC_AUTO_FREE char *text = tc_format("agent %s: %s", name, error);
	TC_AUTO_BUF line = { 0 };

	if (!text)
		return;
	tc_escape_terminal(&line, text, strlen(text), false);
	fprintf(stderr, "%s\n", tc_buf_str(&line));
}

static struct tc_error *add_remote(struct record_args *args, const char *address, bool proxy)
{
	struct tc_remote_agent *agent = TC_PUSH(args->remote.agents, args->remote.nr_agents);

	TC_TRY_ALLOC(agent);
	agent->address = address;
	agent->proxy = proxy;
	args->for_agent = true;
	args->remote.synced = tell_sync_error;
	return NULL;
}

static struct tc_error *add_agent(void *args, const char *address)
{
	return add_remote(args, address, false);
}

static struct tc_error *add_proxy(void *args, const char *address)
{
	return add_remote(args, address, true);
}

static struct tc_error *add_hosts(void *context, const char *path)
{
	struct record_args *args = context;

	TC_TRY(add_remote(args, path, false));
	args->remote.agents[args->remote.nr_agents - 1].list = true;
	return NULL;
}

static struct tc_error *name_agent(void *context, const char *name)
{
	struct record_args *args = context;

	if (!args->for_agent || args->remote.agents[args->remote.nr_agents - 1].list)
		return tc_error_new(TC_EUSAGE, "it must follow the -A or --proxy that it names");
	args->remote.agents[args->remote.nr_agents - 1].name = name;
	return NULL;
}

const struct cli_option record_remote_options[] = {
	CLI_STR(struct record_args, remote.host, 'N', NULL, "HOST:PORT",
		"send the recording to a listener, over UDP"),
	CLI_FLAG(struct record_args, remote.tcp, 't', NULL, "with -N, use TCP"),
	CLI_STR(struct record_args, remote.vsock, 'V', NULL, "CID:PORT",
		"send the recording to a listener, over vsock"),
	CLI_CALL(add_agent, 'A', NULL, "ADDRESS",
		 "trace a guest or a host too, with the options after this"),
	CLI_CALL(add_hosts, 0, "hosts", "FILE", "as -A, for the address on each line of FILE"),
	CLI_INCLUDE(struct record_args, remote.keys, key_options),
	CLI_CALL(add_proxy, 0, "proxy", "CID:PORT", "as -A, from a guest to the agent on its host"),
	CLI_SET(name_agent, record_args_machine, 0, "name", "NAME",
		"name the last agent, and so its file"),
	CLI_FLAG(struct record_args, remote.no_fifos, 0, "no-fifos",
		 "use sockets even if the guest has virtio FIFOs"),
	CLI_FLAG(struct record_args, remote.no_fifos, 0, "nofifos", "the same as --no-fifos"),
	CLI_INT(struct record_args, remote.tsync_interval, 0, "tsync-interval", "MS", INT32_MIN,
		INT32_MAX, "compare clocks this often; 0: at both ends; negative: never"),
	CLI_END
};

static bool is_in(const struct cli_option *table, const struct cli_option *row)
{
	while (table->kind != CLI_KIND_END && table->help != row->help)
		table++;
	return table->kind != CLI_KIND_END;
}

struct tc_error *record_args_intercept(void *context, const struct cli_option *row,
				       const char *value, bool *taken)
{
	struct record_args *args = context;
	TC_AUTO_FREE char *word = NULL;
	struct tc_strings *words;

	if (!is_in(record_plan_options, row) && !is_in(record_local_options, row) &&
	    !(row->name && (tc_streq(row->name, "persistent") || tc_streq(row->name, "verbose")))) {
		args->reading_name = row->name;
		args->reading_letter = row->letter;
	}
	if (!args->for_agent)
		return NULL;
	if (row->name && (tc_streq(row->name, "uprobe") || tc_streq(row->name, "usdt") ||
			  tc_streq(row->name, "vmlinux")))
		return tc_error_new(TC_EUSAGE, "an agent opens no file that a client names");
	/* After an agent, this is its name, and not the --name of --when. */
	if (row->name && tc_streq(row->name, "name") && !is_in(record_remote_options, row)) {
		const char *earlier = args->remote.agents[args->remote.nr_agents - 1].name;

		if (earlier && !tc_streq(earlier, value))
			tc_log(&cli_context, TC_LOG_WARNING,
			       "--name: given again, so '%s' replaces '%s'", value, earlier);
		*taken = true;
		return name_agent(args, value);
	}
	/* How to read applies on both machines, and what to trace only on the agent's. */
	*taken = is_in(record_plan_options, row);
	if (!*taken && !is_in(record_reader_options, row))
		return NULL;
	words = &args->remote.agents[args->remote.nr_agents - 1].words;
	word = row->letter ? tc_format("-%c", row->letter) : tc_format("--%s", row->name);
	TC_TRY_ALLOC(word && tc_strings_add(words, word) &&
		     (!value || tc_strings_add(words, value)));
	return NULL;
}

/* Older clients pass these on too, but act on them themselves. */
static struct tc_error *leave_to_client(void *args TC_UNUSED, const char *value TC_UNUSED)
{
	return NULL;
}

static const struct cli_option agent_options[] = {
	CLI_INCLUDE_HERE(record_plan_options),
	CLI_INCLUDE_HERE(record_reader_options),
	CLI_CALL(leave_to_client, 'q', "quiet", NULL, ""),
	CLI_CALL(leave_to_client, 0, "name", "NAME", ""),
	CLI_CALL(leave_to_client, 0, "tsync-interval", "MS", ""),
	CLI_CALL(leave_to_client, 0, "file-version", "N", ""),
	CLI_CALL(leave_to_client, 0, "compression", "NAME", ""),
	CLI_CALL(leave_to_client, 0, "nofifos", NULL, ""),
	CLI_CALL(leave_to_client, 0, "verbose", "[LEVEL]", ""),
	CLI_END
};

struct tc_error *record_parse_remote(int argc, char **argv, struct tc_plan **plan,
				     struct tc_session_options *options)
{
	static const struct cli_command command = {
		.name = "agent",
		.options = agent_options,
		.args_size = sizeof(struct record_args),
		.init = record_args_init,
		.cleanup = record_args_cleanup,
	};
	__attribute__((cleanup(cli_parsed_free))) struct cli_parsed parsed = { 0 };
	struct record_args *args;

	TC_TRY(tc_error_hint(cli_parse(&command, argc, argv, &parsed),
			     "an agent takes only the options that say what to trace, and how"));
	if (parsed.help)
		return tc_error_new(TC_EUSAGE, "an agent takes no --help from a client");
	args = parsed.args;
	/* A client may want only this machine's markers. */
	if (!tc_plan_traces(args->plan->buffers) && !args->plan->no_reset)
		TC_TRY(tc_plan_set(&args->plan->buffers[0].tracer, "nop"));
	TC_TRY(record_args_finish(args, false));
	*options = args->session;
	options->version = TC_VERSION;
	*plan = TC_TAKE(args->plan);
	return NULL;
}
