/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/socket.h"

#include <errno.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "base/units.h"

/* Where trace-cmd has always put its data ports, and so where firewalls let them through. */
#define FIRST_DATA_PORT 1500
#define LAST_DATA_PORT 6000
#define BYTES_PER_TIMEOUT 16384
#define DATAGRAM_BUFFER (4 << 20)
#define REFUSAL_GRACE (5 * TC_NSEC_PER_SEC)
#define RETRY_PAUSE (10 * TC_NSEC_PER_MSEC)

int tc_poll_timeout(uint64_t deadline)
{
	uint64_t now = tc_now();

	if (now >= deadline)
		return 0;
	return (int)TC_MIN((deadline - now) / TC_NSEC_PER_MSEC + 1, (uint64_t)INT_MAX);
}

static struct tc_error *with_errnum(int errnum, struct tc_error *err)
{
	if (err->code != TC_ENOMEM)
		err->errnum = errnum;
	return err;
}

struct tc_error *tc_error_silent(uint64_t timeout)
{
	return with_errnum(ETIMEDOUT, tc_error_new(TC_EFAILED, "the peer has stalled for %s",
						   tc_show_duration(timeout).text));
}

struct tc_error *tc_error_stopped(void)
{
	return with_errnum(ECANCELED, tc_error_new(TC_EFAILED, "stopped by a signal"));
}

struct tc_error *tc_error_hung_up(void)
{
	return with_errnum(EPIPE, tc_error_new(TC_EFAILED, "the peer hung up"));
}

/* The first of `fds` is left for the one that stops the wait. */
static struct tc_error *poll_until(struct pollfd *fds, size_t count, uint64_t deadline,
				   const struct tc_wait_limits *limits, int *ready)
{
	fds[0] = (struct pollfd){ .fd = limits->stop_fd, .events = POLLIN };
	do {
		if (poll(fds, count, tc_poll_timeout(deadline)) < 0 && errno != EINTR)
			return tc_error_errno(errno, "cannot wait for the peer");
		for (*ready = -1; *ready + 1 < (int)count; ++*ready) {
			if (fds[*ready + 1].revents)
				return *ready < 0 ? tc_error_stopped() : NULL;
		}
	} while (tc_now() < deadline);
	return tc_error_silent(limits->timeout);
}

static struct tc_error *wait_for(int fd, short events, uint64_t deadline,
				 const struct tc_wait_limits *limits)
{
	struct pollfd fds[] = { [1] = { .fd = fd, .events = events } };

	return poll_until(fds, TC_ARRAY_SIZE(fds), deadline, limits, &(int){ 0 });
}

uint64_t tc_deadline(uint64_t limit)
{
	uint64_t deadline;

	return !limit || __builtin_add_overflow(tc_now(), limit, &deadline) ? UINT64_MAX : deadline;
}

struct tc_error *tc_wait_readable(const int *fds, size_t count, uint64_t limit,
				  const struct tc_wait_limits *limits, int *ready)
{
	const struct tc_wait_limits limited = { .timeout = limit, .stop_fd = limits->stop_fd };
	struct pollfd all[4] = { 0 };

	for (size_t i = 0; i < count; i++)
		all[i + 1] = (struct pollfd){ .fd = fds[i], .events = POLLIN };
	return poll_until(all, count + 1, tc_deadline(limit), &limited, ready);
}

bool tc_readable(int fd, uint64_t timeout)
{
	const struct tc_wait_limits limits = { .timeout = timeout, .stop_fd = -1 };
	TC_AUTO(tc_error) *err = wait_for(fd, POLLIN, tc_now() + timeout, &limits);

	return !err;
}

/* Each option only makes things better, so a refusal does not matter. */
static bool set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value)) == 0;
}

static ssize_t write_some(int fd, const void *data, size_t size)
{
	ssize_t n = send(fd, data, size, MSG_NOSIGNAL);

	return n < 0 && errno == ENOTSOCK ? write(fd, data, size) : n;
}

/* Exactly one of `from` and `to` is given. */
static struct tc_error *transfer(int fd, const char *from, char *to, size_t size,
				 const struct tc_wait_limits *limits)
{
	uint64_t deadline = 0;
	size_t renewal = 0;

	for (size_t done = 0; done < size;) {
		ssize_t n = to ? read(fd, to + done, size - done) :
				 write_some(fd, from + done, size - done);

		if (n > 0) {
			done += n;
			continue;
		}
		if (n == 0 || errno == EPIPE || errno == ECONNRESET)
			return tc_error_hung_up();
		if (errno != EAGAIN && errno != EINTR)
			return tc_error_errno(errno, to ? "cannot receive" : "cannot send");
		if (done >= renewal) {
			deadline = tc_now() + limits->timeout;
			renewal = done + BYTES_PER_TIMEOUT;
		}
		/*
		 * Older peers write a message in two pieces, and TCP holds the second until the
		 * first is acknowledged. Delaying that would cost every time sync probe 40 ms, one
		 * way.
		 */
		if (to)
			set_option(fd, IPPROTO_TCP, TCP_QUICKACK, 1);
		TC_TRY(wait_for(fd, to ? POLLIN : POLLOUT, deadline, limits));
	}
	return NULL;
}

struct tc_error *tc_socket_write(int fd, const void *data, size_t size,
				 const struct tc_wait_limits *limits)
{
	return transfer(fd, data, NULL, size, limits);
}

struct tc_error *tc_socket_read(int fd, void *data, size_t size,
				const struct tc_wait_limits *limits)
{
	return transfer(fd, NULL, data, size, limits);
}

/* Probes must not wait to be batched, and a peer that has lost power is found within a minute. */
static void tune_stream(int fd, const struct tc_address *address)
{
	if (address->any.sa_family == AF_VSOCK)
		return;
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 30);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 5);
	set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 6);
}

static struct tc_error *open_socket(const struct tc_address *address, int type, int *fd)
{
	struct tc_error *err;

	*fd = socket(address->any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (*fd >= 0)
		return NULL;
	err = tc_error_errno(errno, "cannot make a socket");
	if (address->any.sa_family == AF_VSOCK && err->errnum == EAFNOSUPPORT)
		return tc_error_hint(err, "vsock needs the module vhost_vsock on a host, and "
					  "vmw_vsock_virtio_transport in a guest");
	return err;
}

struct tc_error *tc_socket_bind(const struct tc_address *address, int type, int *fd)
{
	TC_AUTO_CLOSE int bound = -1;

	TC_TRY(open_socket(address, type, &bound));
	if (address->any.sa_family == AF_INET6)
		set_option(bound, IPPROTO_IPV6, IPV6_V6ONLY, 0);
	if (type == SOCK_STREAM)
		set_option(bound, SOL_SOCKET, SO_REUSEADDR, 1);
	else if (!set_option(bound, SOL_SOCKET, SO_RCVBUFFORCE, DATAGRAM_BUFFER))
		set_option(bound, SOL_SOCKET, SO_RCVBUF, DATAGRAM_BUFFER);
	if (bind(bound, &address->any, tc_address_size(address)) < 0 ||
	    (type == SOCK_STREAM && listen(bound, SOMAXCONN) < 0)) {
		int errnum = errno;

		return tc_error_errno(errnum, "cannot listen on %s", tc_address_show(address).text);
	}
	*fd = tc_take_fd(&bound);
	return NULL;
}

struct tc_error *tc_socket_bind_beside(int control, int type, uint32_t *port, int *fd)
{
	struct tc_address address;

	TC_TRY(tc_address_local(control, &address));
	for (*port = TC_MAX(*port, FIRST_DATA_PORT); *port <= LAST_DATA_PORT; ++*port) {
		struct tc_error *err;

		address = tc_address_with_port(&address, *port);
		err = tc_socket_bind(&address, type, fd);
		if (!err || err->errnum != EADDRINUSE)
			return err;
		tc_error_free(err);
	}
	return tc_error_new(TC_ELIMIT, "no port from %u to %u is free", FIRST_DATA_PORT,
			    LAST_DATA_PORT);
}

struct tc_error *tc_socket_accept_now(int listener, struct tc_address *peer, int *fd)
{
	socklen_t size = sizeof(*peer);

	memset(peer, 0, sizeof(*peer));
	*fd = accept4(listener, &peer->any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (*fd >= 0) {
		tc_address_unmap(peer);
		tune_stream(*fd, peer);
	} else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
		return tc_error_errno(errno, "cannot accept a connection");
	}
	return NULL;
}

struct tc_error *tc_socket_accept(int listener, const struct tc_address *peer,
				  const struct tc_wait_limits *limits, int *fd)
{
	uint64_t deadline = tc_now() + limits->timeout;

	while (tc_now() < deadline) {
		TC_AUTO_CLOSE int accepted = -1;
		struct tc_address from;

		TC_TRY(wait_for(listener, POLLIN, deadline, limits));
		TC_TRY(tc_socket_accept_now(listener, &from, &accepted));
		if (accepted >= 0 && tc_address_same_host(&from, peer)) {
			*fd = tc_take_fd(&accepted);
			return NULL;
		}
	}
	return tc_error_silent(limits->timeout);
}

static struct tc_error *connect_one(const struct tc_address *address, int type,
				    const struct tc_wait_limits *limits, int *fd)
{
	struct tc_address_text shown = tc_address_show(address);
	TC_AUTO_CLOSE int opened = -1;
	int errnum = 0;

	TC_TRY(open_socket(address, type, &opened));
	if (connect(opened, &address->any, tc_address_size(address)) < 0)
		errnum = errno;
	if (errnum == EINPROGRESS) {
		TC_TRY(tc_error_wrap(wait_for(opened, POLLOUT, tc_now() + limits->timeout, limits),
				     "cannot connect to %s", shown.text));
		getsockopt(opened, SOL_SOCKET, SO_ERROR, &errnum, &(socklen_t){ sizeof(errnum) });
	}
	if (errnum)
		return tc_error_errno(errnum, "cannot connect to %s", shown.text);
	if (type == SOCK_STREAM)
		tune_stream(opened, address);
	*fd = tc_take_fd(&opened);
	return NULL;
}

struct tc_error *tc_socket_connect(const struct tc_addresses *addresses,
				   const struct tc_wait_limits *limits, int *fd)
{
	TC_AUTO(tc_error) *first = NULL;

	for (size_t i = 0; i < addresses->count; i++) {
		struct tc_error *err = connect_one(&addresses->items[i], SOCK_STREAM, limits, fd);

		if (!err)
			return NULL;
		first = tc_error_first(first, err);
	}
	return first ? TC_TAKE(first) : tc_error_new(TC_EFAILED, "no address to connect to");
}

struct tc_error *tc_socket_connect_beside(int control, int type, uint32_t port,
					  const struct tc_wait_limits *limits, int *fd)
{
	uint64_t deadline = tc_now() + REFUSAL_GRACE;
	struct tc_address address;

	TC_TRY(tc_address_peer(control, &address));
	if (address.any.sa_family != AF_VSOCK && port > UINT16_MAX)
		return tc_error_new(TC_ECORRUPT, "the peer announced port %u", port);
	address = tc_address_with_port(&address, port);
	for (;;) {
		struct tc_error *err = connect_one(&address, type, limits, fd);

		/* A vsock refuses with a reset. */
		if (!err || (err->errnum != ECONNREFUSED && err->errnum != ECONNRESET) ||
		    tc_now() > deadline)
			return err;
		tc_error_free(err);
		if (tc_readable(limits->stop_fd, RETRY_PAUSE))
			return tc_error_stopped();
	}
}
