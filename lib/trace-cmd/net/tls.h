/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* TLS 1.3 between two ends that share a key, or that each have a certificate. */
#pragma once

#include "net/socket.h"

#define TC_SHARED_KEY_SIZE 32

/* Paths. `key` alone is a shared key; with the other two, it is a certificate's private key. */
struct tc_key_files {
	const char *key, *cert, *ca;
};

/* Any number of threads may use one. */
struct tc_key;

/* Gives NULL if no file is named. */
struct tc_error *tc_key_load(const struct tc_key_files *files, struct tc_key **out);
void tc_key_free(struct tc_key *key);
TC_DEFINE_AUTO(tc_key, tc_key_free)

/* One connection, which borrows its socket and its key. One thread may read while one writes. */
struct tc_tls;

/* Both return once each end has accepted the other. A plain client is told why it is refused. */
struct tc_error *tc_tls_accept(const struct tc_key *key, int fd,
			       const struct tc_wait_limits *limits, struct tc_tls **out);
/* The server's certificate must be for `host`, a name or an address, unless that is empty. */
struct tc_error *tc_tls_connect(const struct tc_key *key, int fd, const char *host,
				const struct tc_wait_limits *limits, struct tc_tls **out);
void tc_tls_free(struct tc_tls *tls);
TC_DEFINE_AUTO(tc_tls, tc_tls_free)

struct tc_error *tc_tls_write(struct tc_tls *tls, const void *data, size_t size,
			      const struct tc_wait_limits *limits);
struct tc_error *tc_tls_read(struct tc_tls *tls, void *data, size_t size,
			     const struct tc_wait_limits *limits);
/* Whether there are bytes to read that have left the socket, so that poll() does not see them. */
bool tc_tls_pending(struct tc_tls *tls);
