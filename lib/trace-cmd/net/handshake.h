/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The messages that open a recording. As in message.h, decoders trust nothing. */
#pragma once

#include "net/message.h"

/* Before the first message, listen and its client exchange these in turn; the last has no NUL. */
#define TC_GREETING "tracecmd"
#define TC_VERSION_OFFER "-1V3"
#define TC_VERSION_ANSWER "V3"
#define TC_VERSION_MAGIC "766679\0"
#define TC_VERSION_AGREED "OK"

/* A listener with a key says this instead, and TLS takes the place of the rest. */
#define TC_GREETING_TLS "tracetls"

#define TC_AGENT_PORT 823

enum tc_transport { TC_TRANSPORT_UDP, TC_TRANSPORT_TCP, TC_TRANSPORT_VSOCK };

enum tc_sync_protocol { TC_SYNC_NONE, TC_SYNC_PTP, TC_SYNC_KVM, TC_NR_SYNC_PROTOCOLS };

#define TC_SYNC_NAME_SIZE 16

const char *tc_sync_protocol_name(enum tc_sync_protocol protocol);
/* The protocol's name in a field of fixed size. An unknown one fails the cursor. */
void tc_sync_protocol_put(struct tc_buf *out, enum tc_sync_protocol protocol);
enum tc_sync_protocol tc_sync_protocol_take(struct tc_cursor *c);

struct tc_ports {
	uint32_t items[TC_NET_MAX_CPUS];
	uint32_t count;
};

/* TC_MSG_TINIT, from a client of listen. */
struct tc_upload_request {
	uint32_t nr_cpus, page_size;
	enum tc_transport transport;
	bool extended;
};

/* TC_MSG_RINIT. When extended, it has one port under UDP, and otherwise none. */
struct tc_upload_response {
	bool extended;
	uint64_t token; /* for datagrams */
	struct tc_ports ports;
};

/* TC_MSG_TRACE_REQ or TC_MSG_TRACE_PROXY, from a client of an agent. */
struct tc_trace_request {
	bool proxy, fifos, extended;
	uint64_t trace_id;
	uint32_t nr_cpus; /* the client's, for a proxy */
	uint32_t sync_interval_ms; /* for an extended proxy */
	bool offers[TC_NR_SYNC_PROTOCOLS];
	struct tc_strings words; /* the options of record */
};

/* TC_MSG_TRACE_RESP. When extended, it has no ports. */
struct tc_trace_response {
	bool fifos, extended;
	uint32_t nr_cpus, page_size;
	uint64_t trace_id;
	enum tc_sync_protocol protocol;
	uint32_t sync_port;
	struct tc_ports ports;
};

struct tc_error *tc_upload_request_encode(const struct tc_upload_request *request,
					  struct tc_buf *out);
struct tc_error *tc_upload_request_decode(const struct tc_message *message,
					  struct tc_upload_request *out);
struct tc_error *tc_upload_response_encode(const struct tc_upload_response *response,
					   struct tc_buf *out);
struct tc_error *tc_upload_response_decode(const struct tc_message *message,
					   struct tc_upload_response *out);
struct tc_error *tc_trace_request_encode(const struct tc_trace_request *request,
					 struct tc_buf *out);
/* The caller frees `words`, even on failure. */
struct tc_error *tc_trace_request_decode(const struct tc_message *message,
					 struct tc_trace_request *out);
struct tc_error *tc_trace_response_encode(const struct tc_trace_response *response,
					  struct tc_buf *out);
struct tc_error *tc_trace_response_decode(const struct tc_message *message,
					  struct tc_trace_response *out);

/* TC_ELIMIT unless a peer with so many CPUs can be served. */
struct tc_error *tc_net_check_cpus(uint32_t nr_cpus, bool extended);
