/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/upload.h"

#include <errno.h>

#include "net/sender.h"

/* Setting up the kernel can take longer than a listener waits for a new client to speak. */
#define STALE_CONNECTION (5 * TC_NSEC_PER_SEC)

struct connection {
	struct tc_link *link;
	struct tc_sender *sender;
};

struct upload {
	struct tc_sink sink;
	struct tc_upload_options options;
	struct tc_address_text name;
	struct tc_key *key; /* or NULL */
	struct tc_link *early;
	uint64_t early_time;
	/* By buffer. A listener with the extensions needs only one, `first`, for them all. */
	struct connection *connections;
	size_t nr_buffers, first;
	bool extended;
};

static struct upload *upload_of(struct tc_sink *sink)
{
	return TC_CONTAINER_OF(sink, struct upload, sink);
}

static struct tc_error *hear(int fd, const char *expected, size_t size,
			     const struct tc_wait_limits *limits)
{
	char heard[sizeof(TC_GREETING)];

	TC_TRY(tc_socket_read(fd, heard, size, limits));
	if (memcmp(heard, expected, size) != 0)
		return tc_error_new(TC_EFORMAT, "this is not a listener of protocol version 3");
	return NULL;
}

static struct tc_error *hear_greeting(const struct upload *upload, int fd)
{
	char heard[sizeof(TC_GREETING)] = "";
	struct tc_error *err =
		tc_socket_read(fd, heard, strlen(TC_GREETING), &upload->options.limits);

	if (err && err->errnum == EPIPE)
		return tc_error_hint(err, "it may have too many clients: see its log");
	if (err || tc_streq(heard, upload->key ? TC_GREETING_TLS : TC_GREETING))
		return err;
	if (tc_streq(heard, TC_GREETING_TLS))
		return tc_error_new(TC_EFAILED,
				    "it serves only clients that have its key: give --key");
	if (tc_streq(heard, TC_GREETING))
		return tc_error_new(TC_EFAILED,
				    "this listener has no key, so nothing is sent to it");
	return tc_error_new(TC_EFORMAT, "this is not a listener of protocol version 3");
}

static struct tc_error *dial(const struct upload *upload, struct tc_link **out)
{
	const struct tc_wait_limits *limits = &upload->options.limits;
	TC_AUTO(tc_link) *link = NULL;
	struct tc_tls *tls = NULL;
	struct tc_error *err;
	int fd;

	TC_TRY(tc_socket_connect(&upload->options.addresses, limits, &fd));
	TC_TRY(tc_link_new(fd, limits, &link));
	err = hear_greeting(upload, fd);
	if (!err && upload->key)
		err = tc_tls_connect(upload->key, fd, upload->options.host.text, limits, &tls);
	TC_TRY(tc_error_wrap(err, "%s", upload->name.text));
	tc_link_set_tls(link, tls);
	tc_link_ignore_stop(link);
	*out = TC_TAKE(link);
	return NULL;
}

static struct tc_error *open_link(struct upload *upload, struct tc_link **link)
{
	const struct tc_wait_limits *limits = &upload->options.limits;
	int fd;

	if (upload->early && (tc_now() - upload->early_time > STALE_CONNECTION ||
			      tc_readable(tc_link_fd(upload->early), 0)))
		tc_link_free(TC_TAKE(upload->early));
	*link = TC_TAKE(upload->early);
	if (!*link)
		TC_TRY(dial(upload, link));
	if (upload->key) {
		tc_link_set_extended(*link, true, upload->options.ctx);
		return NULL;
	}
	fd = tc_link_fd(*link);
	TC_TRY(tc_socket_write(fd, TC_VERSION_OFFER, sizeof(TC_VERSION_OFFER), limits));
	TC_TRY(hear(fd, TC_VERSION_ANSWER, sizeof(TC_VERSION_ANSWER), limits));
	TC_TRY(tc_socket_write(fd, TC_VERSION_MAGIC, sizeof(TC_VERSION_MAGIC), limits));
	return hear(fd, TC_VERSION_AGREED, strlen(TC_VERSION_AGREED), limits);
}

static struct tc_error *negotiate(struct upload *upload, struct connection *connection,
				  const struct tc_buffer *buffer, bool offer,
				  struct tc_upload_response *response)
{
	const struct tc_upload_request request = { TC_MAX(buffer->nr_cpus, 1), buffer->page_size,
						   upload->options.transport, offer };
	TC_AUTO_BUF bytes = { 0 };
	struct tc_message message;

	TC_TRY(open_link(upload, &connection->link));
	TC_TRY(tc_upload_request_encode(&request, &bytes));
	TC_TRY(tc_link_send(connection->link, &bytes));
	TC_TRY(tc_link_expect(connection->link, TC_MSG_RINIT, &message));
	TC_TRY(tc_upload_response_decode(&message, response));
	if (upload->key && (!response->extended || response->ports.count))
		return tc_error_new(TC_ECORRUPT, "the listener wants the events outside TLS");
	if (response->extended ? !offer : response->ports.count != request.nr_cpus)
		return tc_error_new(TC_ECORRUPT, "the listener gave %u ports for %u CPUs",
				    response->ports.count, request.nr_cpus);
	tc_link_set_extended(connection->link, response->extended, upload->options.ctx);
	return NULL;
}

static struct tc_error *start_sending(struct upload *upload, struct connection *connection,
				      const struct tc_upload_response *response)
{
	bool udp = upload->options.transport == TC_TRANSPORT_UDP;
	uint32_t nr_ports = response->extended ? 1 : tc_sender_cpus(connection->sender);

	TC_TRY(tc_sender_send_head(connection->sender, connection->link));
	TC_TRY(tc_link_send_plain(connection->link, TC_MSG_FIN_DATA, NULL, 0));
	for (uint32_t i = 0; i < TC_MIN(nr_ports, response->ports.count); i++) {
		int fd;

		TC_TRY(tc_socket_connect_beside(
			tc_link_fd(connection->link), udp ? SOCK_DGRAM : SOCK_STREAM,
			response->ports.items[i], &upload->options.limits, &fd));
		if (response->extended)
			tc_sender_set_datagram_socket(connection->sender, fd, response->token);
		else
			tc_sender_set_lane(connection->sender, i, fd, udp);
	}
	if (!response->extended)
		return NULL;
	TC_TRY(tc_link_start_heartbeat(connection->link));
	return tc_link_expect(connection->link, TC_MSG_CONT, &(struct tc_message){ 0 });
}

/* Without the extensions a connection carries one buffer, so each gets a file of its own. */
static struct tc_error *begin_plain(struct upload *upload, const struct tc_meta *meta,
				    struct tc_upload_response *response)
{
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		if (meta->buffers[i].is_latency)
			return tc_error_new(TC_EUNSUPPORTED,
					    "this listener cannot take a latency tracer's text");
		if (upload->options.transport == TC_TRANSPORT_UDP &&
		    meta->buffers[i].page_size > UINT16_MAX)
			return tc_error_new(TC_EUNSUPPORTED,
					    "pages of %u bytes do not fit in a datagram: use -t",
					    meta->buffers[i].page_size);
	}
	TC_TRY(start_sending(upload, &upload->connections[upload->first], response));
	for (size_t i = upload->first + 1; i < meta->nr_buffers; i++) {
		struct connection *connection = &upload->connections[i];

		TC_TRY(tc_sender_new(meta, i, upload->options.format, &connection->sender));
		TC_TRY(negotiate(upload, connection, &meta->buffers[i], false, response));
		TC_TRY(start_sending(upload, connection, response));
	}
	if (upload->options.transport == TC_TRANSPORT_UDP)
		tc_log(upload->options.ctx, TC_LOG_INFO,
		       "this listener cannot tell what UDP loses; -t loses nothing");
	return NULL;
}

static struct tc_error *begin_sending(struct upload *upload, const struct tc_meta *meta)
{
	TC_AUTO(tc_sender) *whole = NULL;
	struct tc_upload_response response;
	struct connection *first;

	upload->connections = calloc(meta->nr_buffers, sizeof(*upload->connections));
	TC_TRY_ALLOC(upload->connections);
	upload->nr_buffers = meta->nr_buffers;
	upload->first = meta->nr_buffers > 1 && !meta->buffers[0].nr_cpus;
	first = &upload->connections[upload->first];
	TC_TRY(tc_sender_new(meta, TC_ALL_BUFFERS, upload->options.format, &whole));
	if (upload->first)
		TC_TRY(tc_sender_new(meta, upload->first, upload->options.format, &first->sender));
	TC_TRY(negotiate(upload, first, &meta->buffers[upload->first], !upload->options.plain,
			 &response));
	upload->extended = response.extended;
	if (upload->extended || !first->sender) {
		tc_sender_free(first->sender);
		first->sender = TC_TAKE(whole);
	}
	if (!upload->extended)
		return begin_plain(upload, meta, &response);
	return tc_link_explain(first->link, start_sending(upload, first, &response));
}

static struct tc_error *upload_begin(struct tc_sink *sink, const struct tc_meta *meta)
{
	struct upload *upload = upload_of(sink);

	return tc_error_wrap(begin_sending(upload, meta), "%s", upload->name.text);
}

static struct tc_error *upload_pages(struct tc_sink *sink, size_t buffer, uint32_t cpu,
				     const void *pages, size_t size)
{
	struct upload *upload = upload_of(sink);
	struct connection *connection =
		&upload->connections[upload->extended ? upload->first : buffer];

	return tc_error_wrap(
		tc_link_explain(connection->link,
				tc_sender_pages(connection->sender, buffer, cpu, pages, size)),
		"%s", upload->name.text);
}

static struct tc_error *upload_names(struct tc_sink *sink, const void *text, size_t size)
{
	struct upload *upload = upload_of(sink);
	struct connection *first = &upload->connections[upload->first];

	return tc_error_wrap(tc_link_explain(first->link,
					     tc_sender_names(first->sender, text, size)),
			     "%s", upload->name.text);
}

/* An older listener gives no sign that the file is saved, other than to hang up. */
static struct tc_error *await_receipt(struct upload *upload, struct tc_link *link)
{
	TC_AUTO(tc_error) *err = tc_link_expect(link, TC_MSG_CLOSE_RESP, &(struct tc_message){ 0 });

	return err && !upload->extended && err->errnum == EPIPE ? NULL : TC_TAKE(err);
}

static struct tc_error *end_connection(struct upload *upload, struct connection *connection,
				       const struct tc_meta *meta)
{
	TC_TRY(tc_link_explain(connection->link, tc_sender_end(connection->sender, meta, true)));
	TC_TRY(tc_link_explain(connection->link,
			       tc_link_send_plain(connection->link, TC_MSG_CLOSE, NULL, 0)));
	return await_receipt(upload, connection->link);
}

static struct tc_error *upload_end(struct tc_sink *sink, const struct tc_meta *meta)
{
	struct upload *upload = upload_of(sink);
	struct tc_error *err = NULL;

	tc_sender_warn_of_unsent(upload->connections[upload->first].sender, meta,
				 upload->options.ctx);
	for (size_t i = 0; i < upload->nr_buffers; i++) {
		if (upload->connections[i].link)
			err = tc_error_first(err,
					     end_connection(upload, &upload->connections[i], meta));
	}
	return tc_error_wrap(err, "%s", upload->name.text);
}

static void upload_release(struct tc_sink *sink)
{
	struct upload *upload = upload_of(sink);

	for (size_t i = 0; i < upload->nr_buffers; i++) {
		tc_sender_free(upload->connections[i].sender);
		tc_link_free(upload->connections[i].link);
	}
	free(upload->connections);
	tc_link_free(upload->early);
	tc_key_free(upload->key);
	free(upload);
}

struct tc_error *tc_upload_sink_new(const struct tc_upload_options *options, struct tc_sink **out)
{
	struct upload *upload = malloc(sizeof(*upload));
	TC_AUTO(tc_sink) *sink = NULL;

	TC_TRY_ALLOC(upload);
	*upload = (struct upload){
		.sink = { .begin = upload_begin,
			  .pages = upload_pages,
			  .names = upload_names,
			  .end = upload_end,
			  .release = upload_release },
		.options = *options,
		.name = tc_address_show(&options->addresses.items[0]),
		.early_time = tc_now(),
	};
	sink = &upload->sink;
	if (options->keys.key && options->transport == TC_TRANSPORT_UDP)
		return tc_error_new(TC_EUSAGE, "a key cannot protect UDP: add -t");
	TC_TRY(tc_key_load(&options->keys, &upload->key));
	TC_TRY(dial(upload, &upload->early));
	upload->options.limits.stop_fd = -1;
	*out = TC_TAKE(sink);
	return NULL;
}
