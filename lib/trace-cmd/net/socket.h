/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Sockets on which no wait is endless. All descriptors are non-blocking and close on exec. A wait
 * that runs out has `errnum` ETIMEDOUT, one that is stopped ECANCELED, and a hang-up EPIPE.
 */
#pragma once

#include "net/address.h"

#define TC_NET_TIMEOUT (30 * TC_NSEC_PER_SEC)
#define TC_NET_IDLE_TIMEOUT (TC_NSEC_PER_SEC * 24 * 3600)

/* How long to wait for a peer. Times are in ns. */
struct tc_wait_limits {
	uint64_t timeout; /* for anything that is due */
	uint64_t idle_timeout; /* for a recording peer that has no heartbeat; 0 for no limit */
	int stop_fd; /* ends every wait by becoming readable; -1 for none */
};

#define TC_WAIT_LIMITS_DEFAULT ((struct tc_wait_limits){ TC_NET_TIMEOUT, TC_NET_IDLE_TIMEOUT, -1 })

/* `limit` ns from now; for 0, never. */
uint64_t tc_deadline(uint64_t limit);
/* The time from now to `deadline` (by tc_now()), for poll(). */
int tc_poll_timeout(uint64_t deadline);
/* Whether `fd` has something to read, or gets it within `timeout` ns. */
bool tc_readable(int fd, uint64_t timeout);
/* Waits for `limit` ns (0: for ever) for one of up to 3 descriptors, and gives its index. */
struct tc_error *tc_wait_readable(const int *fds, size_t count, uint64_t limit,
				  const struct tc_wait_limits *limits, int *ready);
struct tc_error *tc_error_silent(uint64_t timeout) TC_ERROR_RESULT;
struct tc_error *tc_error_stopped(void) TC_ERROR_RESULT;
struct tc_error *tc_error_hung_up(void) TC_ERROR_RESULT;

/* These also take pipes and devices. The timeout starts anew after every 16 KiB. */
struct tc_error *tc_socket_write(int fd, const void *data, size_t size,
				 const struct tc_wait_limits *limits);
struct tc_error *tc_socket_read(int fd, void *data, size_t size,
				const struct tc_wait_limits *limits);

/* `type` is SOCK_STREAM, which also listens, or SOCK_DGRAM. An IPv6 socket takes IPv4 too. */
struct tc_error *tc_socket_bind(const struct tc_address *address, int type, int *fd);
/*
 * A further socket for the peer of `control`, on the same local address. `port` is where the
 * search for a free one starts (0 at first), and gets the one found.
 */
struct tc_error *tc_socket_bind_beside(int control, int type, uint32_t *port, int *fd);
/* A connection that is waiting, or -1 in `fd`. Only a lasting failure is an error. */
struct tc_error *tc_socket_accept_now(int listener, struct tc_address *peer, int *fd);
/* Waits for a connection from the host of `peer`, and turns all others away. */
struct tc_error *tc_socket_accept(int listener, const struct tc_address *peer,
				  const struct tc_wait_limits *limits, int *fd);

/* To the first of `addresses` that answers. */
struct tc_error *tc_socket_connect(const struct tc_addresses *addresses,
				   const struct tc_wait_limits *limits, int *fd);
/* To a port that the peer of `control` announced, and may not have opened yet. */
struct tc_error *tc_socket_connect_beside(int control, int type, uint32_t port,
					  const struct tc_wait_limits *limits, int *fd);
