/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* IPv4, IPv6 and vsock addresses. Every call is thread-safe. */
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
/* It needs the two above. */
#include <linux/vm_sockets.h>

#include "base/error.h"

/* An IPv4 address is always AF_INET, never mapped into IPv6. */
struct tc_address {
	union {
		struct sockaddr any;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
		struct sockaddr_vm vm;
	};
};

/* What one name resolved to, in the resolver's order. */
struct tc_addresses {
	struct tc_address items[16];
	size_t count;
};

struct tc_address_text {
	char text[272];
};

struct tc_address tc_address_vsock(uint32_t cid, uint32_t port);
/* The two ends of a socket. */
struct tc_error *tc_address_local(int fd, struct tc_address *out);
struct tc_error *tc_address_peer(int fd, struct tc_address *out);
/* For an address that the kernel filled in. */
void tc_address_unmap(struct tc_address *address);

socklen_t tc_address_size(const struct tc_address *address);
uint32_t tc_address_port(const struct tc_address *address);
struct tc_address tc_address_with_port(const struct tc_address *address, uint32_t port);
bool tc_address_same_host(const struct tc_address *a, const struct tc_address *b);
bool tc_addresses_have_host(const struct tc_addresses *list, const struct tc_address *address);

/* In numbers: 10.0.0.1, ::1, or a vsock's context ID. */
struct tc_address_text tc_address_host(const struct tc_address *address);
/* With the port: 10.0.0.1:80, [::1]:80, vsock 3:80. */
struct tc_address_text tc_address_show(const struct tc_address *address);
/*
 * The host's name, if the resolver gives one in `timeout` ns that is safe in a file name, and
 * otherwise its number.
 */
struct tc_address_text tc_address_name(const struct tc_address *address, uint64_t timeout);

/*
 * Splits HOST, HOST:PORT or [HOST]:PORT. `port` keeps its value if the text has none; if that is
 * 0, one is required, and so the last colon of a bare IPv6 address starts it.
 */
struct tc_error *tc_address_split(const char *text, struct tc_address_text *host, uint32_t *port);
struct tc_error *tc_address_resolve(const char *host, uint32_t port, struct tc_addresses *out);
/* A context ID in decimal. */
struct tc_error *tc_address_parse_cid(const char *text, uint32_t *cid);
