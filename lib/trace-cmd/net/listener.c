/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/listener.h"

#include <errno.h>

#include "base/units.h"
#include "net/handshake.h"
#include "net/receiver.h"

#define MAX_WORD 64
#define MAX_OFFERS 4
#define MAX_OLD_OPTIONS 16
/* Version 1 does not mark the end of its head, so that is tried at each pause of this length. */
#define OLD_PAUSE (50 * TC_NSEC_PER_MSEC)
#define UNNUMBERED "it came in UDP datagrams without numbers: what the network lost is not known"

struct client {
	const struct tc_listener_options *options;
	bool old; /* it speaks version 1, which has no messages */
	struct tc_upload_request request;
	struct tc_link *link;
	struct tc_intake *intake;
	struct tc_receiver *receiver;
	struct tc_sink *sink;
};

static void client_free(struct client *client)
{
	tc_sink_free(client->sink);
	tc_receiver_free(client->receiver);
	tc_intake_free(client->intake);
	tc_link_free(client->link);
}

static struct tc_error *say(struct client *client, const void *data, size_t size)
{
	return tc_socket_write(tc_link_fd(client->link), data, size, &client->options->limits);
}

static struct tc_error *hear(struct client *client, void *data, size_t size)
{
	return tc_socket_read(tc_link_fd(client->link), data, size, &client->options->limits);
}

static struct tc_error *not_a_client(void)
{
	return tc_error_new(TC_EFORMAT, "this is not 'trace-cmd record'");
}

static struct tc_error *hear_word(struct client *client, char word[MAX_WORD])
{
	for (size_t i = 0; i < MAX_WORD; i++) {
		TC_TRY(hear(client, &word[i], 1));
		if (!word[i])
			return NULL;
		if (word[i] < ' ' || word[i] > '~')
			break;
	}
	return not_a_client();
}

static struct tc_error *parse_number(const char *word, uint32_t max, uint32_t *out)
{
	int64_t number;
	TC_AUTO(tc_error) *invalid = tc_parse_int(word, 0, max, &number);

	if (invalid)
		return not_a_client();
	*out = (uint32_t)number;
	return NULL;
}

static struct tc_error *hear_number(struct client *client, uint32_t max, uint32_t *out)
{
	char word[MAX_WORD];

	TC_TRY(hear_word(client, word));
	return parse_number(word, max, out);
}

static struct tc_error *hear_old_request(struct client *client, const char *cpus)
{
	uint32_t nr_options = 0, size = 0;

	client->old = true;
	TC_TRY(parse_number(cpus, UINT32_MAX, &client->request.nr_cpus));
	TC_TRY(tc_net_check_cpus(client->request.nr_cpus, false));
	TC_TRY(hear_number(client, TC_MAX_PAGE_SIZE, &client->request.page_size));
	TC_TRY(hear_number(client, MAX_OLD_OPTIONS, &nr_options));
	for (uint32_t i = 0; i < nr_options; i++) {
		char option[MAX_WORD + 1] = "";

		TC_TRY(hear_number(client, MAX_WORD, &size));
		TC_TRY(hear(client, option, size));
		if (tc_streq(option, "TCP"))
			client->request.transport = TC_TRANSPORT_TCP;
	}
	return NULL;
}

/* Data ports would be outside TLS. */
static struct tc_error *hear_secure_request(struct client *client)
{
	struct tc_message message;

	tc_link_set_extended(client->link, true, NULL);
	TC_TRY(tc_link_receive(client->link, &message));
	if (message.command != TC_MSG_TINIT)
		return tc_message_unexpected(&message);
	TC_TRY(tc_upload_request_decode(&message, &client->request));
	if (!client->request.extended || client->request.transport == TC_TRANSPORT_UDP)
		return tc_error_new(
			TC_EFAILED,
			"with a key, events cannot come by UDP or on ports of their own");
	return NULL;
}

static struct tc_error *hear_request(struct client *client)
{
	char word[MAX_WORD];
	struct tc_message message;

	TC_TRY(say(client, TC_GREETING, strlen(TC_GREETING)));
	for (int offers = 0; offers < MAX_OFFERS; offers++) {
		TC_TRY(hear_word(client, word));
		if (!tc_starts_with(word, "-1V"))
			return hear_old_request(client, word);
		TC_TRY(say(client, TC_VERSION_ANSWER, sizeof(TC_VERSION_ANSWER)));
		if (!tc_streq(word, TC_VERSION_OFFER))
			continue;
		TC_TRY(hear(client, word, sizeof(TC_VERSION_MAGIC)));
		if (memcmp(word, TC_VERSION_MAGIC, sizeof(TC_VERSION_MAGIC)) != 0)
			break;
		TC_TRY(say(client, TC_VERSION_AGREED, strlen(TC_VERSION_AGREED)));
		TC_TRY(tc_link_expect(client->link, TC_MSG_TINIT, &message));
		return tc_upload_request_decode(&message, &client->request);
	}
	return not_a_client();
}

static struct tc_error *open_lanes(struct client *client, struct tc_ports *ports)
{
	const struct tc_upload_request *request = &client->request;
	bool udp = request->transport == TC_TRANSPORT_UDP;
	enum tc_lane_kind kind = !udp		   ? TC_LANE_LISTENER :
				 request->extended ? TC_LANE_PACKET_DATAGRAMS :
						     TC_LANE_PAGE_DATAGRAMS;
	uint32_t count = request->extended ? udp : request->nr_cpus, port = 0;

	for (ports->count = 0; ports->count < count; ports->count++) {
		int fd;

		TC_TRY(tc_socket_bind_beside(tc_link_fd(client->link),
					     udp ? SOCK_DGRAM : SOCK_STREAM, &port, &fd));
		TC_TRY(tc_receiver_add_lane(client->receiver, kind, ports->count, fd));
		ports->items[ports->count] = port++;
	}
	return NULL;
}

static struct tc_error *respond(struct client *client)
{
	/* The token tells recordings apart, where one reuses another's port. It is no secret. */
	struct tc_upload_response response = { client->request.extended, .token = tc_now() };
	TC_AUTO_BUF bytes = { 0 };

	TC_TRY(open_lanes(client, &response.ports));
	if (client->old) {
		for (uint32_t i = 0; i < response.ports.count; i++)
			tc_buf_printf(&bytes, "%s%u", i ? "," : "", response.ports.items[i]);
		tc_buf_putc(&bytes, 0);
	} else {
		TC_TRY(tc_upload_response_encode(&response, &bytes));
	}
	if (response.extended)
		tc_link_set_extended(client->link, true, NULL);
	if (response.extended && response.ports.count)
		tc_intake_expect_datagrams(client->intake, response.token);
	return tc_link_send(client->link, &bytes);
}

static struct tc_error *read_old_head(struct client *client)
{
	int fd = tc_link_fd(client->link);

	for (;;) {
		TC_AUTO(tc_error) *incomplete = NULL;
		char data[TC_MESSAGE_MAX];
		struct tc_message message = { TC_MSG_SEND_DATA, .body = { data, 1 } };
		ssize_t more;

		TC_TRY(hear(client, data, 1));
		more = read(fd, data + 1, sizeof(data) - 1);
		message.body.size += TC_MAX(more, 0);
		TC_TRY(tc_intake_message(client->intake, &message, &(bool){ false }));
		if (tc_readable(fd, OLD_PAUSE) && recv(fd, data, 1, MSG_PEEK) > 0)
			continue;
		incomplete = tc_intake_parse_head(client->intake);
		if (!incomplete)
			return NULL;
	}
}

static struct tc_error *begin(struct client *client)
{
	static const char *const transports[] = { "UDP", "TCP", "vsock" };
	const struct tc_listener_options *options = client->options;

	TC_TRY(options->tls ? hear_secure_request(client) : hear_request(client));
	tc_log(options->ctx, TC_LOG_INFO, "%u CPUs, pages of %u bytes, over %s%s",
	       client->request.nr_cpus, client->request.page_size,
	       transports[client->request.transport],
	       client->request.extended ? ", compressed" : "");
	TC_TRY(tc_intake_new(client->request.nr_cpus, &client->intake));
	tc_intake_set_quota(client->intake, options->quota);
	TC_TRY(tc_receiver_new(client->link, client->intake, &client->receiver));
	TC_TRY(respond(client));
	if (client->old) {
		TC_TRY(read_old_head(client));
	} else {
		TC_TRY(tc_receiver_read_head(client->receiver));
		TC_TRY(tc_intake_parse_head(client->intake));
	}
	if (client->request.transport == TC_TRANSPORT_UDP && !client->request.extended)
		TC_TRY(tc_meta_add_text_option(tc_intake_meta(client->intake), TC_OPTION_NOTICE,
					       UNNUMBERED));
	TC_TRY(options->open(options->context, tc_intake_format(client->intake), &client->sink));
	return tc_intake_begin(client->intake, client->sink);
}

/* Version 1 ends by hanging up. */
static struct tc_error *await_old_end(struct client *client)
{
	char byte;

	TC_TRY(tc_receiver_wait(client->receiver, tc_link_fd(client->link)));
	if (read(tc_link_fd(client->link), &byte, 1) < 0 && errno != EAGAIN)
		return tc_error_errno(errno, "cannot read");
	return NULL;
}

static struct tc_error *receive(struct client *client)
{
	struct tc_message message;

	if (client->old)
		return await_old_end(client);
	if (client->request.extended)
		TC_TRY(tc_link_send_plain(client->link, TC_MSG_CONT, NULL, 0));
	TC_TRY(tc_receiver_run(client->receiver, -1, false, &message));
	if (message.command != TC_MSG_CLOSE)
		return tc_message_unexpected(&message);
	return tc_link_start_heartbeat(client->link);
}

/* The file is safe by now, so it does not matter whether this arrives. */
static void send_receipt(struct client *client, const struct tc_intake_totals *totals)
{
	char text[80];

	snprintf(text, sizeof(text), "UDP lost %s events on the way; -t loses none",
		 tc_show_count(totals->lost_events).text);
	if (totals->lost_events)
		tc_error_free(tc_link_send_plain(client->link, TC_MSG_WARNING, text, strlen(text)));
	tc_error_free(tc_link_send_plain(client->link, TC_MSG_CLOSE_RESP, NULL, 0));
}

static struct tc_error *serve(struct client *client, struct tc_listener_outcome *outcome)
{
	struct tc_error *err, *unsaved;
	bool cut_short;

	TC_TRY(begin(client));
	err = receive(client);
	cut_short = err;
	err = tc_error_first(err, tc_receiver_drain(client->receiver, !err));
	outcome->totals = tc_intake_totals(client->intake);
	unsaved = tc_intake_note_incomplete(client->intake, err, cut_short) ?:
			  tc_intake_end(client->intake);
	outcome->incomplete = tc_meta_option(tc_intake_meta(client->intake), TC_OPTION_INCOMPLETE);
	outcome->saved = !unsaved;
	if (!err && !unsaved && client->request.extended)
		send_receipt(client, &outcome->totals);
	return tc_error_first(unsaved, err);
}

struct tc_error *tc_listener_serve(int fd, const struct tc_listener_options *options,
				   struct tc_listener_outcome *outcome)
{
	__attribute__((cleanup(client_free))) struct client client = { .options = options };
	TC_AUTO(tc_tls) *tls = options->tls;

	*outcome = (struct tc_listener_outcome){ 0 };
	TC_TRY(tc_link_new(fd, &options->limits, &client.link));
	tc_link_set_tls(client.link, TC_TAKE(tls));
	return tc_link_say_goodbye(client.link, serve(&client, outcome));
}
