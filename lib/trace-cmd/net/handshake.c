/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/handshake.h"

#include "base/units.h"
#include "dat/meta.h"

/* Offered as an option of TINIT or a parameter of a request, which older peers pass over. */
#define EXTENSION_OPTION "extended-1"
/* Accepted by this after the fixed part of the answer: "ext1". */
#define EXTENSION_MAGIC 0x65787431U
#define FLAG_FIFOS 1U

enum { PARAMETER_WORDS, PARAMETER_PROTOCOLS, PARAMETER_EXTENSION = 0x100 };

static const char *const protocol_names[TC_NR_SYNC_PROTOCOLS] = { "none", "ptp", "kvm" };
static const char *const transport_options[] = {
	[TC_TRANSPORT_TCP] = "tcp", [TC_TRANSPORT_VSOCK] = "vsock"
};

const char *tc_sync_protocol_name(enum tc_sync_protocol protocol)
{
	return protocol_names[protocol];
}

void tc_sync_protocol_put(struct tc_buf *out, enum tc_sync_protocol protocol)
{
	tc_buf_puts(out, protocol_names[protocol]);
	tc_buf_fill(out, 0, TC_SYNC_NAME_SIZE - strlen(protocol_names[protocol]));
}

enum tc_sync_protocol tc_sync_protocol_take(struct tc_cursor *c)
{
	const char *name = tc_cursor_take(c, TC_SYNC_NAME_SIZE, "time sync protocol");

	if (!name || !name[0])
		return TC_SYNC_NONE;
	for (int i = 0; i < TC_NR_SYNC_PROTOCOLS; i++) {
		if (strncmp(name, protocol_names[i], TC_SYNC_NAME_SIZE) == 0)
			return i;
	}
	tc_cursor_fail(c, "unknown time sync protocol '%.*s'", TC_SYNC_NAME_SIZE, name);
	return TC_SYNC_NONE;
}

struct tc_error *tc_net_check_cpus(uint32_t nr_cpus, bool extended)
{
	uint32_t limit = extended ? TC_MAX_CPUS : TC_NET_MAX_CPUS;

	if (nr_cpus && nr_cpus <= limit)
		return NULL;
	return tc_error_new(TC_ELIMIT, "%u CPUs is outside the limits of 1 to %u", nr_cpus, limit);
}

static void put_string(struct tc_buf *out, const char *text)
{
	tc_buf_add(out, text, strlen(text) + 1);
}

static void put_ports(struct tc_buf *out, const struct tc_ports *ports)
{
	for (uint32_t i = 0; i < ports->count; i++) {
		tc_buf_udec(out, ports->items[i]);
		tc_buf_putc(out, 0);
	}
}

static struct tc_error *take_ports(struct tc_blob body, uint32_t count, struct tc_ports *out)
{
	struct tc_cursor c = tc_message_cursor(body);

	out->count = 0;
	if (count)
		TC_TRY(tc_net_check_cpus(count, false));
	while (out->count < count) {
		const char *text = tc_cursor_str(&c, "port");
		TC_AUTO(tc_error) *invalid = NULL;
		int64_t port;

		TC_TRY(c.err);
		/* Half of all vsock ports are negative when printed as an int. */
		invalid = tc_parse_int(text, INT32_MIN, UINT32_MAX, &port);
		if (invalid)
			return tc_error_new(TC_ECORRUPT, "port: %s", invalid->text);
		out->items[out->count++] = (uint32_t)port;
	}
	return NULL;
}

static bool take_extension(struct tc_cursor *c)
{
	return tc_cursor_left(c) >= 4 && tc_cursor_u32(c, "extension") == EXTENSION_MAGIC;
}

struct tc_error *tc_upload_request_encode(const struct tc_upload_request *request,
					  struct tc_buf *out)
{
	const char *transport = transport_options[request->transport];
	size_t start = tc_message_begin(out, TC_MSG_TINIT, 12);

	tc_put_be32(out, request->nr_cpus);
	tc_put_be32(out, request->page_size);
	tc_put_be32(out, (transport != NULL) + request->extended);
	if (transport)
		put_string(out, transport);
	if (request->extended)
		put_string(out, EXTENSION_OPTION);
	return tc_message_end(out, start);
}

struct tc_error *tc_upload_request_decode(const struct tc_message *message,
					  struct tc_upload_request *out)
{
	struct tc_cursor c = tc_message_cursor(message->fixed);
	uint32_t nr_options;

	*out = (struct tc_upload_request){ .nr_cpus = tc_cursor_u32(&c, "CPU count") };
	out->page_size = tc_cursor_u32(&c, "page size");
	nr_options = tc_cursor_u32(&c, "option count");
	TC_TRY(c.err);
	c = tc_message_cursor(message->body);
	for (uint32_t i = 0; i < nr_options; i++) {
		const char *option = tc_cursor_str(&c, "option");

		TC_TRY(c.err);
		if (tc_streq(option, transport_options[TC_TRANSPORT_TCP]))
			out->transport = TC_TRANSPORT_TCP;
		else if (tc_streq(option, transport_options[TC_TRANSPORT_VSOCK]))
			out->transport = TC_TRANSPORT_VSOCK;
		else if (tc_streq(option, EXTENSION_OPTION))
			out->extended = true;
	}
	return tc_net_check_cpus(out->nr_cpus, out->extended);
}

struct tc_error *tc_upload_response_encode(const struct tc_upload_response *response,
					   struct tc_buf *out)
{
	size_t start = tc_message_begin(out, TC_MSG_RINIT, response->extended ? 16 : 4);

	tc_put_be32(out, response->ports.count);
	if (response->extended) {
		tc_put_be32(out, EXTENSION_MAGIC);
		tc_put_be64(out, response->token);
	}
	put_ports(out, &response->ports);
	return tc_message_end(out, start);
}

struct tc_error *tc_upload_response_decode(const struct tc_message *message,
					   struct tc_upload_response *out)
{
	struct tc_cursor c = tc_message_cursor(message->fixed);
	uint32_t nr_ports = tc_cursor_u32(&c, "port count");

	out->extended = take_extension(&c);
	out->token = out->extended ? tc_cursor_u64(&c, "token") : 0;
	TC_TRY(c.err);
	return take_ports(message->body, nr_ports, &out->ports);
}

/* Empties `value`. */
static void put_parameter(struct tc_buf *out, uint32_t id, struct tc_buf *value)
{
	tc_put_be32(out, id);
	tc_put_be32(out, value->len);
	tc_buf_add(out, value->data, value->len);
	value->len = 0;
}

struct tc_error *tc_trace_request_encode(const struct tc_trace_request *request, struct tc_buf *out)
{
	size_t start = request->proxy ? tc_message_begin(out, TC_MSG_TRACE_PROXY, 24) :
					tc_message_begin(out, TC_MSG_TRACE_REQ, 16);
	TC_AUTO_BUF value = { 0 };

	tc_put_be32(out, request->fifos ? FLAG_FIFOS : 0);
	tc_put_be32(out, 0);
	tc_put_be64(out, request->trace_id);
	if (request->proxy) {
		tc_put_be32(out, request->nr_cpus);
		tc_put_be32(out, 0);
	}
	if (request->words.count) {
		tc_put_be32(&value, request->words.count);
		for (size_t i = 0; i < request->words.count; i++)
			put_string(&value, request->words.items[i]);
		put_parameter(out, PARAMETER_WORDS, &value);
	}
	for (int i = 0; i < TC_NR_SYNC_PROTOCOLS; i++) {
		if (request->offers[i])
			put_string(&value, protocol_names[i]);
	}
	if (value.len) {
		tc_buf_putc(&value, 0);
		put_parameter(out, PARAMETER_PROTOCOLS, &value);
	}
	if (request->extended) {
		tc_put_be32(&value, EXTENSION_MAGIC);
		tc_put_be32(&value, request->sync_interval_ms);
		put_parameter(out, PARAMETER_EXTENSION, &value);
	}
	TC_TRY(tc_buf_error(&value));
	return tc_error_wrap(tc_message_end(out, start), "the options for the agent");
}

static struct tc_error *take_parameter(uint32_t id, struct tc_blob value,
				       struct tc_trace_request *out)
{
	struct tc_cursor c = tc_message_cursor(value);

	if (id == PARAMETER_WORDS) {
		for (uint32_t left = tc_cursor_u32(&c, "argument count"); left; left--) {
			const char *word = tc_cursor_str(&c, "argument");

			TC_TRY(c.err);
			TC_TRY_ALLOC(tc_strings_add(&out->words, word));
		}
	} else if (id == PARAMETER_PROTOCOLS) {
		while (tc_cursor_left(&c) && !c.err) {
			const char *name = tc_cursor_str(&c, "time sync protocol");

			for (int i = TC_SYNC_PTP; i < TC_NR_SYNC_PROTOCOLS; i++)
				out->offers[i] |= tc_streq(name, protocol_names[i]);
		}
	} else if (id == PARAMETER_EXTENSION && take_extension(&c)) {
		out->extended = true;
		out->sync_interval_ms = tc_cursor_u32(&c, "time sync interval");
	}
	return c.err;
}

struct tc_error *tc_trace_request_decode(const struct tc_message *message,
					 struct tc_trace_request *out)
{
	struct tc_cursor c = tc_message_cursor(message->fixed);

	*out = (struct tc_trace_request){ .proxy = message->command == TC_MSG_TRACE_PROXY };
	out->fifos = tc_cursor_u32(&c, "flags") & FLAG_FIFOS;
	tc_cursor_u32(&c, "argument count");
	out->trace_id = tc_cursor_u64(&c, "trace id");
	if (out->proxy)
		out->nr_cpus = tc_cursor_u32(&c, "CPU count");
	TC_TRY(c.err);
	for (c = tc_message_cursor(message->body); tc_cursor_left(&c);) {
		uint32_t id = tc_cursor_u32(&c, "parameter id");
		struct tc_blob value = { .size = tc_cursor_u32(&c, "parameter size") };

		value.data = tc_cursor_take(&c, value.size, "parameter");
		TC_TRY(c.err);
		TC_TRY(take_parameter(id, value, out));
	}
	return out->proxy ? tc_net_check_cpus(out->nr_cpus, true) : NULL;
}

struct tc_error *tc_trace_response_encode(const struct tc_trace_response *response,
					  struct tc_buf *out)
{
	size_t start = tc_message_begin(out, TC_MSG_TRACE_RESP, response->extended ? 44 : 40);

	tc_put_be32(out, response->fifos ? FLAG_FIFOS : 0);
	tc_put_be32(out, response->nr_cpus);
	tc_put_be32(out, response->page_size);
	tc_put_be64(out, response->trace_id);
	tc_sync_protocol_put(out, response->protocol);
	tc_put_be32(out, response->sync_port);
	if (response->extended)
		tc_put_be32(out, EXTENSION_MAGIC);
	put_ports(out, &response->ports);
	return tc_message_end(out, start);
}

struct tc_error *tc_trace_response_decode(const struct tc_message *message,
					  struct tc_trace_response *out)
{
	struct tc_cursor c = tc_message_cursor(message->fixed);

	out->fifos = tc_cursor_u32(&c, "flags") & FLAG_FIFOS;
	out->nr_cpus = tc_cursor_u32(&c, "CPU count");
	out->page_size = tc_cursor_u32(&c, "page size");
	out->trace_id = tc_cursor_u64(&c, "trace id");
	out->protocol = tc_sync_protocol_take(&c);
	out->sync_port = tc_cursor_u32(&c, "time sync port");
	out->extended = take_extension(&c);
	TC_TRY(c.err);
	TC_TRY(tc_net_check_cpus(out->nr_cpus, out->extended));
	return take_ports(message->body, out->extended || out->fifos ? 0 : out->nr_cpus,
			  &out->ports);
}
