/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "base/io.h"
#include "cli/output.h"

#define MOST_CLIENTS 4096
/* When the machine is out of descriptors or memory, trying again at once would only spin. */
#define BACK_OFF (100 * TC_NSEC_PER_MSEC)

#define LEAST_PER_HOST 4

const struct cli_option key_options[] = {
	CLI_STR(struct tc_key_files, key, 0, "key", "FILE",
		"use TLS, with a key from keygen or the private key of --cert"),
	CLI_STR(struct tc_key_files, cert, 0, "cert", "FILE", "this machine's certificate"),
	CLI_STR(struct tc_key_files, ca, 0, "ca", "FILE",
		"who must have signed the peer's certificate"),
	CLI_END,
};

const struct cli_option server_options[] = {
	CLI_INT(struct server_args, port, 'p', "port", "PORT", 0, UINT32_MAX - 1,
		"the port to listen on; 0 for any that is free"),
	CLI_STR(struct server_args, bind, 0, "bind", "ADDRESS",
		"the local address or context ID to listen on (default: all)"),
	CLI_FLAG(struct server_args, daemon, 'D', "daemon",
		 "go into the background once listening"),
	CLI_INT(struct server_args, max_clients, 0, "max-clients", "N", 1, MOST_CLIENTS,
		"turn clients away while so many are connected"),
	CLI_INT(struct server_args, max_per_host, 0, "max-per-host", "N", 1, MOST_CLIENTS,
		"the same for one address (default: half as many, at least 4)"),
	CLI_INCLUDE(struct server_args, keys, key_options),
	CLI_DURATION(struct server_args, timeout, 0, "timeout", "TIME",
		     "drop a client that stalls for so long (default: 30s)"),
	CLI_DURATION(struct server_args, idle_timeout, 0, "idle-timeout", "TIME",
		     "the same for an older client with no events (default: 24h; 0: never)"),
	CLI_END,
};

struct child {
	pid_t pid;
	struct tc_address address;
};

struct running {
	const struct server *server;
	int listener, stop_signals, child_signals;
	struct tc_key *key; /* or NULL */
	struct child children[MOST_CLIENTS];
	size_t nr_children;
	bool wrote_pid;
};

static void running_free(struct running *running)
{
	tc_auto_close(&running->listener);
	tc_auto_close(&running->stop_signals);
	tc_auto_close(&running->child_signals);
	tc_key_free(running->key);
	if (running->wrote_pid)
		unlink(running->server->pid_file);
}

void server_say(const char *fmt, ...)
{
	TC_AUTO_FREE char *text = NULL;
	TC_AUTO_BUF line = { 0 };
	va_list args;
	int length;

	va_start(args, fmt);
	length = vasprintf(&text, fmt, args);
	va_end(args);
	if (length < 0) {
		text = NULL;
		return;
	}
	tc_escape_terminal(&line, text, length, false);
	tc_buf_putc(&line, '\n');
	/* A log that cannot be written is no reason to lose a recording. */
	tc_error_free(cli_write(&line));
}

static struct tc_error *bind_listener(const struct server *server, int *fd)
{
	uint32_t port = (uint32_t)server->args->port, cid = VMADDR_CID_ANY;
	const char *host = server->args->bind;
	struct tc_addresses found;
	struct tc_error *err;

	if (server->vsock) {
		if (host)
			TC_TRY(tc_address_parse_cid(host, &cid));
		found.items[0] = tc_address_vsock(cid, port ? port : VMADDR_PORT_ANY);
		return tc_socket_bind(found.items, SOCK_STREAM, fd);
	}
	TC_TRY(tc_address_resolve(host ? host : "::", port, &found));
	err = tc_socket_bind(found.items, SOCK_STREAM, fd);
	if (host || !err || (err->errnum != EAFNOSUPPORT && err->errnum != EADDRNOTAVAIL))
		return err;
	tc_error_free(err);
	TC_TRY(tc_address_resolve("0.0.0.0", port, &found));
	return tc_socket_bind(found.items, SOCK_STREAM, fd);
}

/* A client's process inherits `stop_signals`, which then tells of its own signals. */
static struct tc_error *catch_signals(struct running *running)
{
	sigset_t stop, child;
	struct sigaction hangup;

	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&stop, SIGHUP);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	sigprocmask(SIG_BLOCK, &child, NULL);
	running->stop_signals = signalfd(-1, &stop, SFD_NONBLOCK | SFD_CLOEXEC);
	running->child_signals = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
	if (running->stop_signals < 0 || running->child_signals < 0)
		return tc_error_errno(errno, "cannot catch signals");
	return NULL;
}

static struct tc_error *write_pid(const char *path)
{
	TC_AUTO(tc_outfile) *file = NULL;
	char text[16];

	TC_TRY(tc_outfile_open(path, &file));
	TC_TRY(tc_write_all(file->fd, text, snprintf(text, sizeof(text), "%d\n", getpid()), path));
	return tc_outfile_commit(file);
}

/* The first process stays until the daemon is ready, and its pid file written. */
static struct tc_error *detach(struct running *running)
{
	TC_AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	TC_AUTO(tc_error) *err = NULL;
	int ready[2];
	pid_t pid;

	if (null < 0 || pipe2(ready, O_CLOEXEC) < 0 || (pid = fork()) < 0)
		return tc_error_errno(errno, "cannot go into the background");
	if (pid) {
		close(ready[1]);
		_exit(read(ready[0], &(char){ 0 }, 1) < 0);
	}
	setsid();
	if (running->server->pid_file) {
		err = write_pid(running->server->pid_file);
		running->wrote_pid = !err;
	}
	if (err)
		tc_log(&cli_context, TC_LOG_INFO, "%s", err->text);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close(ready[0]);
	close(ready[1]);
	return NULL;
}

static void warn_if_open(const struct running *running, const struct tc_address *address)
{
	int family = address->any.sa_family;
	bool loopback = family == AF_INET ?
				ntohl(address->in.sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
					IN_LOOPBACKNET :
			family == AF_INET6 ? IN6_IS_ADDR_LOOPBACK(&address->in6.sin6_addr) :
					     address->vm.svm_cid == VMADDR_CID_LOCAL;

	if (!running->key && !loopback)
		cli_warn(
			"other machines can reach this port, and without --key nothing is authenticated or encrypted: see trace-cmd-keygen(1)");
}

static struct tc_error *open_server(struct running *running)
{
	const struct server *server = running->server;
	struct tc_address address;
	TC_AUTO_CLOSE int log = -1;

	if (server->args->timeout < 2 * TC_NSEC_PER_SEC)
		return tc_error_new(TC_EUSAGE, "--timeout must be at least 2s, or two heartbeats");
	TC_TRY(tc_key_load(&server->args->keys, &running->key));
	TC_TRY(bind_listener(server, &running->listener));
	TC_TRY(tc_address_local(running->listener, &address));
	if (server->log_file) {
		log = open(server->log_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
		if (log < 0)
			return tc_error_errno(errno, "%s", server->log_file);
	}
	TC_TRY(catch_signals(running));
	tc_raise_file_limit();
	warn_if_open(running, &address);
	if (log < 0)
		server_say("listening on %s", tc_address_show(&address).text);
	if (server->args->daemon)
		TC_TRY(detach(running));
	if (log >= 0) {
		dup2(log, STDOUT_FILENO);
		dup2(log, STDERR_FILENO);
		server_say("listening on %s", tc_address_show(&address).text);
		server_say("running as %d", getpid());
		warn_if_open(running, &address);
	}
	return NULL;
}

static void log_for_client(void *context, enum tc_log_level level, const char *text)
{
	tc_log(&cli_context, level, "%s: %s", tc_address_show(context).text, text);
}

static struct tc_error *serve(const struct server *server, struct server_client *client)
{
	const char *greeting = server->tls_greeting;

	if (client->key && greeting)
		TC_TRY(tc_socket_write(client->fd, greeting, strlen(greeting), &client->limits));
	if (client->key)
		TC_TRY(tc_tls_accept(client->key, client->fd, &client->limits, &client->tls));
	return server->serve(client, server->context);
}

static int run_child(struct running *running, struct server_client *client, pid_t parent)
{
	const struct server *server = running->server;

	close(running->listener);
	close(running->child_signals);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		return 1;
	client->limits = (struct tc_wait_limits){ server->args->timeout, server->args->idle_timeout,
						  running->stop_signals };
	client->ctx = (struct tc_context){ .log = log_for_client, .user = &client->address };
	return cli_report_error(
		tc_error_wrap(serve(server, client), "%s", tc_address_show(&client->address).text));
}

static bool host_has_room(const struct running *running, const struct tc_address *address)
{
	const struct server_args *args = running->server->args;
	int64_t most = args->max_per_host ?: TC_MAX(args->max_clients / 2, LEAST_PER_HOST),
		count = 0;

	for (size_t i = 0; i < running->nr_children; i++)
		count += tc_address_same_host(&running->children[i].address, address);
	if (count >= most)
		cli_warn("%s: refused: --max-per-host is %" PRId64, tc_address_show(address).text,
			 most);
	return count < most;
}

static struct tc_error *admit(struct running *running)
{
	const struct server *server = running->server;
	struct server_client client = { .key = running->key };
	TC_AUTO_CLOSE int fd = -1;
	pid_t parent = getpid(), pid;

	TC_TRY(tc_socket_accept_now(running->listener, &client.address, &fd));
	if (fd < 0)
		return NULL;
	if (server->allowed && !tc_addresses_have_host(server->allowed, &client.address)) {
		cli_warn("%s: refused: it is not the client that was named",
			 tc_address_show(&client.address).text);
		return NULL;
	}
	if ((int64_t)running->nr_children >= server->args->max_clients) {
		cli_warn("%s: refused: --max-clients is %" PRId64,
			 tc_address_show(&client.address).text, server->args->max_clients);
		return NULL;
	}
	if (!host_has_room(running, &client.address))
		return NULL;
	client.fd = fd;
	pid = fork();
	if (pid < 0)
		return tc_error_errno(errno, "cannot start a process for a client");
	if (pid == 0)
		exit(run_child(running, &client, parent));
	running->children[running->nr_children++] = (struct child){ pid, client.address };
	return NULL;
}

static void reap(struct running *running, int flags)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	while (read(running->child_signals, &info, sizeof(info)) > 0)
		continue;
	while (running->nr_children && (pid = waitpid(-1, &status, flags)) > 0) {
		for (size_t i = 0; i < running->nr_children; i++) {
			if (running->children[i].pid == pid)
				running->children[i] = running->children[--running->nr_children];
		}
		if (WIFSIGNALED(status))
			cli_warn("the process %d for a client died: %s", pid,
				 strsignal(WTERMSIG(status)));
		if (WIFSIGNALED(status) && running->server->clean_up)
			running->server->clean_up();
	}
}

struct tc_error *server_run(const struct server *server)
{
	__attribute__((cleanup(running_free))) struct running running = {
		.server = server, .listener = -1, .stop_signals = -1, .child_signals = -1
	};
	enum { STOP, CHILD, CLIENT };

	TC_TRY(open_server(&running));
	for (int ready = -1; ready != STOP;) {
		const int fds[] = { running.stop_signals, running.child_signals, running.listener };
		TC_AUTO(tc_error) *err = NULL;

		TC_TRY(tc_wait_readable(fds, TC_ARRAY_SIZE(fds), 0, &TC_WAIT_LIMITS_DEFAULT,
					&ready));
		if (ready == CHILD)
			reap(&running, WNOHANG);
		else if (ready == CLIENT)
			err = admit(&running);
		if (err) {
			cli_warn("%s", err->text);
			tc_readable(running.stop_signals, BACK_OFF);
		}
	}
	close(tc_take_fd(&running.listener));
	for (size_t i = 0; i < running.nr_children; i++)
		kill(running.children[i].pid, SIGTERM);
	reap(&running, 0);
	return NULL;
}
