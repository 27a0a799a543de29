/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <sys/statvfs.h>

#include "base/units.h"
#include "capture/spool-sink.h"
#include "cli/server.h"
#include "net/handshake.h"
#include "net/listener.h"

#define PID_FILE "/var/run/trace-cmd-net.pid"
/* A client waits for the greeting meanwhile. */
#define NAME_TIMEOUT (2 * TC_NSEC_PER_SEC)
#define DISK_CHECK_STEP (1U << 20)

struct listen_args {
	struct server_args server;
	bool vsock;
	const char *folder, *prefix, *log_file;
	uint64_t max_size; /* 0 for no limit */
};

static struct tc_error *set_max_size(void *context, const char *text)
{
	struct listen_args *args = context;

	TC_TRY(tc_parse_size(text, &args->max_size));
	return args->max_size ? NULL : tc_error_new(TC_EUSAGE, "it must be above 0");
}

static const struct cli_option listen_options[] = {
	CLI_INCLUDE(struct listen_args, server, server_options),
	CLI_FLAG(struct listen_args, vsock, 'V', "vsock", "listen on a vsock, not the network"),
	CLI_STR(struct listen_args, folder, 'd', "directory", "DIR", "where the files go"),
	CLI_STR(struct listen_args, prefix, 'o', "output", "NAME",
		"name the files NAME.HOST:PORT.dat (default: trace)"),
	CLI_STR(struct listen_args, log_file, 'l', "log", "FILE", "append all messages to FILE"),
	CLI_SET(set_max_size, NULL, 0, "max-size", "SIZE",
		"end a recording at SIZE of events, such as 2G"),
	CLI_END,
};

struct recording {
	const struct server_client *client;
	const struct listen_args *args;
	char *stem, *path;
	uint64_t checked_bytes;
};

/* As a disk fills, the largest recording is the first to end, and there is room to finish it. */
static struct tc_error *check_quota(void *context, uint64_t bytes)
{
	struct recording *recording = context;
	uint64_t most = recording->args->max_size;
	struct statvfs disk;

	if (most && bytes > most)
		return tc_error_new(TC_ELIMIT, "the listener's --max-size is %s",
				    tc_show_size(most).text);
	if (bytes < recording->checked_bytes + DISK_CHECK_STEP)
		return NULL;
	if (statvfs(recording->args->folder, &disk) == 0 && disk.f_blocks &&
	    bytes > (uint64_t)disk.f_bavail * disk.f_frsize)
		return tc_error_new(TC_ELIMIT,
				    "at %s, it is larger than the room left on the listener's disk",
				    tc_show_size(bytes).text);
	recording->checked_bytes = bytes;
	return NULL;
}

/* Ports come round again, and an earlier recording is not to be lost to that. */
static struct tc_error *open_sink(void *context, struct tc_file_format format, struct tc_sink **out)
{
	struct recording *recording = context;
	struct tc_spool_options options = { .format = format, .ctx = &recording->client->ctx };

	recording->path = tc_format("%s.dat", recording->stem);
	for (unsigned int n = 1; recording->path && access(recording->path, F_OK) == 0; n++) {
		free(recording->path);
		recording->path = tc_format("%s.%u.dat", recording->stem, n);
	}
	TC_TRY_ALLOC(recording->path);
	options.output = recording->path;
	return tc_spool_sink_new(&options, out);
}

static void report_outcome(const struct recording *recording,
			   const struct tc_listener_outcome *outcome, bool failed)
{
	const struct tc_intake_totals *totals = &outcome->totals;
	const struct tc_context *ctx = &recording->client->ctx;

	if (totals->lost_events)
		tc_log(ctx, TC_LOG_WARNING, "%s events lost over UDP",
		       tc_show_count(totals->lost_events).text);
	if (totals->lost_pages)
		tc_log(ctx, TC_LOG_WARNING, "%s pages of events lost over UDP",
		       tc_show_count(totals->lost_pages).text);
	server_say("Saved %s: %s of events%s%s", recording->path,
		   tc_show_size(totals->page_bytes).text, outcome->incomplete ? ", incomplete" : "",
		   failed ? ", cut short" : "");
}

static struct tc_error *serve(const struct server_client *client, void *context)
{
	const struct listen_args *args = context;
	struct tc_address_text host = tc_address_name(&client->address, NAME_TIMEOUT);
	uint32_t port = tc_address_port(&client->address);
	const char *mark = args->vsock ? "V" : "";
	struct recording recording = {
		client, args, .stem = tc_format("%s.%s%s:%u", args->prefix, mark, host.text, port)
	};
	const struct tc_listener_options options = {
		open_sink,  &recording, client->limits, &client->ctx, { check_quota, &recording },
		client->tls
	};
	struct tc_listener_outcome outcome;
	struct tc_error *err;

	TC_TRY_ALLOC(recording.stem);
	server_say("Connected with %s%s:%u", mark, host.text, port);
	err = tc_listener_serve(client->fd, &options, &outcome);
	if (outcome.saved)
		report_outcome(&recording, &outcome, err);
	free(recording.stem);
	free(recording.path);
	return err;
}

static struct tc_error *listen_run(void *parsed, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	struct listen_args *args = parsed;
	TC_AUTO_FREE char *prefix = NULL;
	TC_AUTO_FREE char *folder = NULL;
	const struct server server = { .args = &args->server,
				       .vsock = args->vsock,
				       .tls_greeting = TC_GREETING_TLS,
				       .log_file = args->log_file,
				       .pid_file = PID_FILE,
				       .serve = serve,
				       .context = args };

	if (args->server.port < 0)
		return tc_error_new(TC_EUSAGE, "listen: -p PORT is required");
	if (args->folder && args->prefix[0] != '/') {
		args->prefix = prefix = tc_format("%s/%s", args->folder, args->prefix);
		TC_TRY_ALLOC(prefix);
	}
	folder = tc_format("%.*s.",
			   strchr(args->prefix, '/') ?
				   (int)(strrchr(args->prefix, '/') + 1 - args->prefix) :
				   0,
			   args->prefix);
	TC_TRY_ALLOC(folder);
	if (access(folder, W_OK | X_OK) < 0)
		return tc_error_errno(errno, "cannot make files named %s.*", args->prefix);
	args->folder = folder;
	return server_run(&server);
}

CLI_COMMAND(cmd_listen) = {
	.name = "listen",
	.summary = "store the recordings that other machines send",
	.group = CLI_GROUP_REMOTE,
	.options = listen_options,
	CLI_DEFAULTS(struct listen_args, .server = SERVER_DEFAULTS(-1, 256), .prefix = "trace"),
	.run = listen_run,
};
