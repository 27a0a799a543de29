/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The viewer over HTTP. Each connection has a thread, which answers its questions in turn. */
#include "cli/view.h"

#if TC_HAVE_MICROHTTPD

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <signal.h>
#include <spawn.h>
#include <sys/random.h>
#include <sys/wait.h>

#include "base/shared-library.h"
#include "cli/output.h"
#include "export/viewer-files.h"

#define FUNCTIONS(X)                                                                               \
	X(MHD_start_daemon)                                                                        \
	X(MHD_stop_daemon)                                                                         \
	X(MHD_get_connection_info)                                                                 \
	X(MHD_get_connection_values)                                                               \
	X(MHD_lookup_connection_value)                                                             \
	X(MHD_create_response_from_buffer)                                                         \
	X(MHD_add_response_header)                                                                 \
	X(MHD_queue_response)                                                                      \
	X(MHD_destroy_response)
TC_SHARED_LIBRARY(mhd, "libmicrohttpd.so.12", "libmicrohttpd12", FUNCTIONS)

#define TOKEN_BYTES 16
#define MAX_CONNECTIONS 64U
#define IDLE_SECONDS 60U
#define REQUEST_MEMORY ((size_t)256 << 10)
#define JSON "application/json"

struct view_server {
	struct viewer *view;
	char root[2 * TOKEN_BYTES + sizeof("/")]; /* "/TOKEN" */
};

/* `location` may be NULL. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       const char *type, struct tc_blob body, const char *location)
{
	const char *const headers[][2] = {
		{ MHD_HTTP_HEADER_CONTENT_TYPE, type },
		{ MHD_HTTP_HEADER_LOCATION, location },
		{ MHD_HTTP_HEADER_CACHE_CONTROL, "no-store" },
		{ "Content-Security-Policy",
		  "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'" },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "Referrer-Policy", "no-referrer" },
		{ "X-Content-Type-Options", "nosniff" },
	};
	struct MHD_Response *response = mhd.MHD_create_response_from_buffer(
		body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	for (size_t i = 0; i < TC_ARRAY_SIZE(headers); i++) {
		if (headers[i][1])
			mhd.MHD_add_response_header(response, headers[i][0], headers[i][1]);
	}
	result = mhd.MHD_queue_response(connection, status, response);
	mhd.MHD_destroy_response(response);
	return result;
}

/* The lines after the first are advice. */
static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned int status,
			      const char *text)
{
	const char *end = strchrnul(text, '\n');
	TC_AUTO_FREE char *first = strndup(text, end - text);
	TC_AUTO_BUF json = { 0 };

	view_put(&json, "{\"error\":");
	view_put_text(&json, first);
	if (*end) {
		view_put_name(&json, "hint");
		view_put_text(&json, end + 1);
	}
	tc_buf_putc(&json, '}');
	return respond(connection, status, JSON, (struct tc_blob){ json.data, json.len }, NULL);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind TC_UNUSED,
				     const char *name, const char *value)
{
	struct view_question *q = context;

	q->out.failed |= !tc_strings_add(&q->parameters, name) ||
			 !tc_strings_add(&q->parameters, value ? value : "");
	return q->out.failed ? MHD_NO : MHD_YES;
}

static unsigned int status_of(const struct tc_error *err)
{
	switch (err->code) {
	case TC_EFORMAT:
		return MHD_HTTP_NOT_FOUND;
	case TC_ESYSTEM:
	case TC_ENOMEM:
	case TC_ECORRUPT:
		return MHD_HTTP_INTERNAL_SERVER_ERROR;
	default:
		return MHD_HTTP_BAD_REQUEST;
	}
}

static enum MHD_Result answer(struct viewer *view, struct MHD_Connection *connection,
			      const char *name)
{
	VIEW_AUTO_QUESTION q = { .view = view };
	TC_AUTO(tc_error) *err = NULL;

	q.fd = mhd.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
		       ->connect_fd;
	mhd.MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &q);
	err = view_answer(&q, name);
	if (err && err->code == TC_ECANCELLED) {
		tc_log(&cli_context, TC_LOG_INFO, "a question for %s was abandoned", name);
		return MHD_NO;
	}
	if (err)
		return refuse(connection, status_of(err), err->text);
	return respond(connection, MHD_HTTP_OK, JSON, (struct tc_blob){ q.out.data, q.out.len },
		       NULL);
}

/* With any port, since a tunnel may begin at another. A name that DNS can move here is not. */
static bool is_loopback(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };

	for (size_t i = 0; host && i < TC_ARRAY_SIZE(names); i++) {
		const char *port;

		if (!tc_starts_with(host, names[i]))
			continue;
		port = host + strlen(names[i]);
		return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
	}
	return false;
}

/* The time that it takes does not tell how much of the token was right. */
static bool has_token(const struct view_server *server, const char *path)
{
	size_t length = strlen(server->root);
	unsigned int difference = 0;

	if (strlen(path) < length)
		return false;
	for (size_t i = 0; i < length; i++)
		difference |= (unsigned char)(path[i] ^ server->root[i]);
	return !difference && (!path[length] || path[length] == '/');
}

/* NULL if the request may be answered. */
static const char *objection(const struct view_server *server, struct MHD_Connection *connection,
			     const char *path)
{
	const char *host = mhd.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
	const char *origin = mhd.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Origin");

	if (!is_loopback(host))
		return "the viewer answers only under the names 127.0.0.1, localhost and [::1]";
	if (origin &&
	    (!tc_starts_with(origin, "http://") || !tc_streq(origin + strlen("http://"), host)))
		return "the viewer answers only its own page";
	if (!has_token(server, path))
		return "the address lacks the viewer's token\n"
		       "open the whole address that trace-cmd view printed";
	return NULL;
}

/* NOLINTBEGIN(readability-non-const-parameter) */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version TC_UNUSED,
			      const char *body TC_UNUSED, size_t *body_size, void **state)
/* NOLINTEND(readability-non-const-parameter) */
{
	struct view_server *server = context;
	const char *refusal = objection(server, connection, path);

	if (*body_size)
		return MHD_NO;
	if (refusal)
		return refuse(connection, MHD_HTTP_FORBIDDEN, refusal);
	if (!tc_streq(method, MHD_HTTP_METHOD_GET) && !tc_streq(method, MHD_HTTP_METHOD_HEAD))
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "the viewer only reads");
	/* An answer to the first call would end the connection. */
	if (!*state) {
		*state = server;
		return MHD_YES;
	}
	path += strlen(server->root);
	if (!*path++) {
		TC_AUTO_FREE char *page = tc_format("%s/", server->root);

		return respond(connection, MHD_HTTP_FOUND, NULL, (struct tc_blob){ "", 0 }, page);
	}
	if (tc_starts_with(path, "api/"))
		return answer(server->view, connection, path + strlen("api/"));
	for (const struct tc_viewer_file *file = tc_viewer_files; file->name; file++) {
		if (tc_streq(file->name, *path ? path : "index.html"))
			return respond(connection, MHD_HTTP_OK, file->media_type,
				       (struct tc_blob){ file->data, file->size }, NULL);
	}
	return refuse(connection, MHD_HTTP_NOT_FOUND, "the viewer has no such file");
}

static struct tc_error *make_token(struct view_server *server)
{
	uint8_t bytes[TOKEN_BYTES];

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		return tc_error_errno(errno, "cannot make a token");
	server->root[0] = '/';
	for (size_t i = 0; i < TOKEN_BYTES; i++)
		snprintf(server->root + 1 + 2 * i, 3, "%02x", bytes[i]);
	return NULL;
}

static struct tc_error *listen_on(uint16_t *port, int *fd)
{
	struct sockaddr_in address = { AF_INET, htons(*port),
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);

	*fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0 ||
	    bind(*fd, (struct sockaddr *)&address, size) != 0 || listen(*fd, SOMAXCONN) != 0 ||
	    getsockname(*fd, (struct sockaddr *)&address, &size) != 0)
		return tc_error_errno(errno, "cannot listen on port %u", *port);
	*port = ntohs(address.sin_port);
	return NULL;
}

/* The shell leaves it running by itself. False if there is no screen to show it on. */
static bool open_browser(const char *address)
{
	char *const argv[] = { "sh", "-c",
			       "${BROWSER:-xdg-open} \"$0\" </dev/null >/dev/null 2>&1 &",
			       (char *)address, NULL };
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t shell;

	if (!getenv("BROWSER") && !getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY"))
		return false;
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	if (posix_spawn(&shell, "/bin/sh", NULL, &attributes, argv, environ) == 0)
		waitpid(shell, NULL, 0);
	posix_spawnattr_destroy(&attributes);
	return true;
}

static struct tc_error *announce(const struct view_server *server, uint16_t port, bool browser)
{
	TC_AUTO_FREE char *address = tc_format("http://127.0.0.1:%u%s/", port, server->root);

	TC_TRY_ALLOC(address);
	puts(address);
	TC_TRY(cli_flush());
	if (!(browser && open_browser(address)) && getenv("SSH_CONNECTION"))
		fprintf(stderr,
			"To open it on your own machine, first: ssh -N -L %u:127.0.0.1:%u HOST\n",
			port, port);
	if (isatty(STDERR_FILENO))
		fputs("Press Ctrl-C to stop.\n", stderr);
	return NULL;
}

struct tc_error *view_serve(struct viewer *view, uint16_t port, bool browser)
{
	struct view_server server = { .view = view };
	TC_AUTO_CLOSE int fd = -1;
	struct MHD_Daemon *daemon;
	struct tc_error *err;
	sigset_t endings;
	int ending;

	TC_TRY(tc_error_hint(mhd_load(), "'view -o page.html' works without it"));
	TC_TRY(make_token(&server));
	TC_TRY(listen_on(&port, &fd));
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigaddset(&endings, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &endings, NULL);
	TC_TRY(view_start(view));
	daemon = mhd.MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
		NULL, handle, &server, MHD_OPTION_LISTEN_SOCKET, tc_take_fd(&fd),
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
		IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, REQUEST_MEMORY, MHD_OPTION_END);
	if (!daemon)
		return tc_error_new(TC_EFAILED, "cannot start the server");
	err = announce(&server, port, browser);
	if (!err)
		sigwait(&endings, &ending);
	view_stop(view);
	mhd.MHD_stop_daemon(daemon);
	return err;
}

#else

struct tc_error *view_serve(struct viewer *view TC_UNUSED, uint16_t port TC_UNUSED,
			    bool browser TC_UNUSED)
{
	return tc_error_hint(tc_error_new(TC_EUNSUPPORTED,
					  "this build has no libmicrohttpd, so it cannot serve"),
			     "'view -o page.html' works without it");
}

#endif
