/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/address.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>

#include "base/pool.h"
#include "base/units.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
/* It has to fit in a file name, with room to spare. */
#define MAX_NAME_LENGTH 128

struct tc_address tc_address_vsock(uint32_t cid, uint32_t port)
{
	return (struct tc_address){
		.vm = { .svm_family = AF_VSOCK, .svm_cid = cid, .svm_port = port }
	};
}

void tc_address_unmap(struct tc_address *address)
{
	struct sockaddr_in in = { .sin_family = AF_INET, .sin_port = address->in6.sin6_port };

	if (address->any.sa_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&address->in6.sin6_addr))
		return;
	memcpy(&in.sin_addr, &address->in6.sin6_addr.s6_addr[12], sizeof(in.sin_addr));
	*address = (struct tc_address){ .in = in };
}

static struct tc_error *socket_end(int fd, bool peer, struct tc_address *out)
{
	socklen_t size = sizeof(*out);

	memset(out, 0, sizeof(*out));
	if ((peer ? getpeername(fd, &out->any, &size) : getsockname(fd, &out->any, &size)) < 0)
		return tc_error_errno(errno, "cannot get a socket's address");
	tc_address_unmap(out);
	return NULL;
}

struct tc_error *tc_address_local(int fd, struct tc_address *out)
{
	return socket_end(fd, false, out);
}

struct tc_error *tc_address_peer(int fd, struct tc_address *out)
{
	return socket_end(fd, true, out);
}

socklen_t tc_address_size(const struct tc_address *address)
{
	if (address->any.sa_family == AF_VSOCK)
		return sizeof(address->vm);
	return address->any.sa_family == AF_INET ? sizeof(address->in) : sizeof(address->in6);
}

uint32_t tc_address_port(const struct tc_address *address)
{
	if (address->any.sa_family == AF_VSOCK)
		return address->vm.svm_port;
	return ntohs(address->any.sa_family == AF_INET ? address->in.sin_port :
							 address->in6.sin6_port);
}

struct tc_address tc_address_with_port(const struct tc_address *address, uint32_t port)
{
	struct tc_address result = *address;

	if (address->any.sa_family == AF_VSOCK)
		result.vm.svm_port = port;
	else if (address->any.sa_family == AF_INET)
		result.in.sin_port = htons(port);
	else
		result.in6.sin6_port = htons(port);
	return result;
}

bool tc_address_same_host(const struct tc_address *a, const struct tc_address *b)
{
	if (a->any.sa_family != b->any.sa_family)
		return false;
	if (a->any.sa_family == AF_VSOCK)
		return a->vm.svm_cid == b->vm.svm_cid;
	if (a->any.sa_family == AF_INET)
		return a->in.sin_addr.s_addr == b->in.sin_addr.s_addr;
	return IN6_ARE_ADDR_EQUAL(&a->in6.sin6_addr, &b->in6.sin6_addr) &&
	       (a->in6.sin6_scope_id == b->in6.sin6_scope_id || !a->in6.sin6_scope_id ||
		!b->in6.sin6_scope_id);
}

bool tc_addresses_have_host(const struct tc_addresses *list, const struct tc_address *address)
{
	for (size_t i = 0; i < list->count; i++) {
		if (tc_address_same_host(&list->items[i], address))
			return true;
	}
	return false;
}

struct tc_address_text tc_address_host(const struct tc_address *address)
{
	struct tc_address_text host = { "unknown" };

	if (address->any.sa_family != AF_VSOCK)
		getnameinfo(&address->any, tc_address_size(address), host.text, sizeof(host.text),
			    NULL, 0, NI_NUMERICHOST);
	else if (address->vm.svm_cid == VMADDR_CID_ANY)
		snprintf(host.text, sizeof(host.text), "*");
	else
		snprintf(host.text, sizeof(host.text), "%u", address->vm.svm_cid);
	return host;
}

struct tc_address_text tc_address_show(const struct tc_address *address)
{
	bool ipv6 = address->any.sa_family == AF_INET6;
	struct tc_address_text shown;

	snprintf(shown.text, sizeof(shown.text), "%s%s%.128s%s:%u",
		 address->any.sa_family == AF_VSOCK ? "vsock " : "", ipv6 ? "[" : "",
		 tc_address_host(address).text, ipv6 ? "]" : "", tc_address_port(address));
	return shown;
}

/* The thread owns it, and answers on `fd`, since the asker may have stopped waiting. */
struct lookup {
	struct tc_address address;
	int fd;
};

static void *look_up(void *argument)
{
	TC_AUTO_FREE struct lookup *lookup = argument;
	char name[MAX_NAME_LENGTH];

	if (getnameinfo(&lookup->address.any, tc_address_size(&lookup->address), name, sizeof(name),
			NULL, 0, NI_NAMEREQD) == 0)
		send(lookup->fd, name, strlen(name), MSG_NOSIGNAL);
	close(lookup->fd);
	return NULL;
}

struct tc_address_text tc_address_name(const struct tc_address *address, uint64_t timeout)
{
	TC_AUTO_FREE struct lookup *lookup = malloc(sizeof(*lookup));
	TC_AUTO(tc_error) *err = NULL;
	TC_AUTO_CLOSE int answer = -1;
	struct tc_address_text name = { "" };
	pthread_t thread;
	int ends[2];

	if (address->any.sa_family == AF_VSOCK || !lookup ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return tc_address_host(address);
	answer = ends[0];
	*lookup = (struct lookup){ *address, ends[1] };
	err = tc_thread_start(&thread, look_up, lookup);
	if (err) {
		close(ends[1]);
		return tc_address_host(address);
	}
	lookup = NULL;
	pthread_detach(thread);
	if (poll(&(struct pollfd){ .fd = answer, .events = POLLIN }, 1,
		 (int)(timeout / TC_NSEC_PER_MSEC)) <= 0 ||
	    read(answer, name.text, MAX_NAME_LENGTH) <= 0 ||
	    name.text[strspn(name.text, NAME_CHARACTERS)])
		return tc_address_host(address);
	return name;
}

struct tc_error *tc_address_split(const char *text, struct tc_address_text *host, uint32_t *port)
{
	const char *start = text, *end = strrchr(text, ':'), *rest;
	int64_t number;

	if (text[0] == '[') {
		start++;
		end = strchr(text, ']');
		if (!end || (end[1] && end[1] != ':'))
			return tc_error_new(TC_EUSAGE, "'%s' is not [ADDRESS]:PORT", text);
		rest = end + 1;
	} else {
		if (!end || (*port && strchr(text, ':') != end))
			end = text + strlen(text);
		rest = end;
	}
	if (end == start || (size_t)(end - start) >= sizeof(host->text))
		return tc_error_new(TC_EUSAGE, "'%s' names no machine", text);
	snprintf(host->text, sizeof(host->text), "%.*s", (int)(end - start), start);
	if (!*rest)
		return *port ? NULL : tc_error_new(TC_EUSAGE, "'%s' has no :PORT", text);
	TC_TRY(tc_error_wrap(tc_parse_int(rest + 1, 1, UINT32_MAX - 1, &number), "the port of '%s'",
			     text));
	*port = (uint32_t)number;
	return NULL;
}

struct tc_error *tc_address_resolve(const char *host, uint32_t port, struct tc_addresses *out)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int status;

	if (port > UINT16_MAX)
		return tc_error_new(TC_EUSAGE, "port %u is above %u", port, UINT16_MAX);
	status = getaddrinfo(host, NULL, &hints, &found);
	if (status)
		return tc_error_new(TC_EFAILED, "cannot resolve '%s': %s", host,
				    status == EAI_SYSTEM ? strerror(errno) : gai_strerror(status));
	out->count = 0;
	for (struct addrinfo *a = found; a && out->count < TC_ARRAY_SIZE(out->items);
	     a = a->ai_next) {
		struct tc_address address = { 0 };

		memcpy(&address, a->ai_addr, TC_MIN(a->ai_addrlen, sizeof(address)));
		tc_address_unmap(&address);
		if (!tc_addresses_have_host(out, &address))
			out->items[out->count++] = tc_address_with_port(&address, port);
	}
	freeaddrinfo(found);
	return NULL;
}

struct tc_error *tc_address_parse_cid(const char *text, uint32_t *cid)
{
	int64_t number;

	TC_TRY(tc_error_wrap(tc_parse_int(text, 0, UINT32_MAX - 1, &number), "vsock context ID"));
	*cid = (uint32_t)number;
	return NULL;
}
