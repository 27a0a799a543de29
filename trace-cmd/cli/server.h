/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What listen and agent share: a server that gives each client a process of its own. */
#pragma once

#include "cli/cli.h"
#include "net/tls.h"

struct server_args {
	int64_t port, max_clients, max_per_host;
	const char *bind;
	bool daemon;
	uint64_t timeout, idle_timeout;
	struct tc_key_files keys;
};

#define SERVER_DEFAULTS(port_, max_clients_)                                                       \
	{                                                                                          \
		.port = (port_), .max_clients = (max_clients_), .timeout = TC_NET_TIMEOUT,         \
		.idle_timeout = TC_NET_IDLE_TIMEOUT                                                \
	}

/* For a struct tc_key_files, at either end. */
extern const struct cli_option key_options[];
extern const struct cli_option server_options[];

struct server_client {
	int fd;
	const struct tc_key *key; /* or NULL */
	struct tc_tls *tls; /* with a key: the client has shown it */
	struct tc_address address;
	struct tc_wait_limits limits; /* it ends when the server is told to stop */
	struct tc_context ctx; /* it names the client */
};

struct server {
	const struct server_args *args;
	bool vsock;
	const char *tls_greeting; /* optional: said before the TLS handshake */
	const struct tc_addresses *allowed; /* NULL for anyone */
	const char *log_file, *pid_file; /* either may be NULL; the second is for a daemon */
	/* Runs in the client's process, and takes over its `fd` and `tls`. */
	struct tc_error *(*serve)(const struct server_client *client, void *context);
	/* Optional: runs in the server, after a client's process was killed. */
	void (*clean_up)(void);
	void *context;
};

/* Serves until SIGINT, SIGTERM or SIGHUP, and then lets each client's process finish. */
struct tc_error *server_run(const struct server *server);
/* A line for standard output or the log file, written at once. */
void server_say(const char *fmt, ...) TC_PRINTF(1, 2);
