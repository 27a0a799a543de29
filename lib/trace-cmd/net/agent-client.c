/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/agent-client.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>

#include "base/pool.h"
#include "net/option-records.h"
#include "net/receiver.h"
#include "net/sync.h"

struct tc_agent_client {
	struct tc_agent_client_options options;
	struct tc_context ctx; /* it names the agent */
	struct tc_link *link;
	struct tc_trace_response response;
	struct tc_intake *intake;
	struct tc_receiver *receiver;
	int fifos[TC_NET_MAX_CPUS];
	uint32_t nr_fifos;
	struct tc_stamper *stamper;
	struct tc_sync *sync;

	pthread_t thread;
	bool running;
	int stop; /* an eventfd */
	/* The thread's results. */
	struct tc_error *err;
	bool cut_short;
	struct tc_buf own_options; /* from a proxy, for this machine's file */
};

static void write_log(void *context, enum tc_log_level level, const char *text)
{
	const struct tc_agent_client *client = context;

	tc_log(client->options.ctx, level, "agent %s: %s", client->options.name, text);
}

static void open_fifos(struct tc_agent_client *client)
{
	while (client->options.fifo_folder && client->nr_fifos < TC_NET_MAX_CPUS) {
		TC_AUTO_FREE char *path = tc_format("%s/" TC_FIFO_NAME "%u.out",
						    client->options.fifo_folder, client->nr_fifos);
		/* With a writer of our own it never reads as ended, whoever else has it open. */
		int fd = path ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
		char stale[4096];

		if (fd < 0)
			return;
		client->fifos[client->nr_fifos++] = fd;
		/* What a recording that died left there would put the pages out of step. */
		for (int i = 0; i < 1024 && read(fd, stale, sizeof(stale)) > 0; i++)
			continue;
	}
}

/* Unless the user chose the agent's clock, it is this machine's. */
static struct tc_error *choose_words(const struct tc_agent_client *client,
				     const struct tc_meta *local, struct tc_strings *words)
{
	const struct tc_strings *given = client->options.words;
	bool proxy = client->options.proxy, chosen = false;

	for (size_t i = 0; i < given->count; i++)
		chosen |= tc_starts_with(given->items[i], "-C");
	if (!chosen)
		TC_TRY_ALLOC(tc_strings_add(words, "-C") &&
			     tc_strings_add(words, tc_meta_clock(local)));
	/* Under a proxy, this machine's file gets the agent's conversions in place of its own. */
	if (proxy && tc_meta_option(local, TC_OPTION_DATE))
		TC_TRY_ALLOC(tc_strings_add(words, "--date"));
	if (proxy && !chosen && tc_meta_option(local, TC_OPTION_TSC2NSEC))
		TC_TRY_ALLOC(tc_strings_add(words, "--tsc2nsec"));
	for (size_t i = 0; i < given->count; i++)
		TC_TRY_ALLOC(tc_strings_add(words, given->items[i]));
	return NULL;
}

static void choose_offers(struct tc_agent_client *client, const struct tc_meta *local,
			  struct tc_trace_request *request)
{
	const struct tc_agent_client_options *options = &client->options;
	TC_AUTO(tc_error) *err = NULL;

	if (options->sync_interval_ms < 0)
		return;
	request->sync_interval_ms = TC_MIN(options->sync_interval_ms, (int64_t)UINT32_MAX);
	err = tc_stamper_new(tc_meta_clock(local), &local->layout, &client->stamper);
	if (err)
		tc_log(&client->ctx, TC_LOG_WARNING, "cannot read the trace clock: %s", err->text);
	request->offers[TC_SYNC_PTP] = !err;
	request->offers[TC_SYNC_KVM] = tc_streq(tc_meta_clock(local), TC_CLOCK_TSC) &&
				       (options->proxy ? !err : tc_guest_has_tsc(options->guest));
}

static struct tc_error *secure(const struct tc_agent_client *client, int fd, struct tc_tls **tls)
{
	const struct tc_agent_client_options *options = &client->options;

	*tls = NULL;
	return options->key ?
		       tc_tls_connect(options->key, fd, options->host.text, &options->limits, tls) :
		       NULL;
}

static struct tc_error *negotiate(struct tc_agent_client *client, const struct tc_meta *local,
				  struct tc_trace_request *request)
{
	struct tc_trace_response *response = &client->response;
	TC_AUTO_BUF bytes = { 0 };
	struct tc_message message;
	struct tc_error *err;
	struct tc_tls *tls;
	int fd;

	open_fifos(client);
	request->fifos = client->nr_fifos > 0;
	TC_TRY(choose_words(client, local, &request->words));
	choose_offers(client, local, request);
	TC_TRY(tc_trace_request_encode(request, &bytes));
	TC_TRY(tc_socket_connect(&client->options.addresses, &client->options.limits, &fd));
	TC_TRY(tc_link_new(fd, &client->options.limits, &client->link));
	TC_TRY(secure(client, fd, &tls));
	tc_link_set_tls(client->link, tls);
	tc_link_set_extended(client->link, request->extended, &client->ctx);
	TC_TRY(tc_link_send(client->link, &bytes));
	err = tc_link_expect(client->link, TC_MSG_TRACE_RESP, &message);
	if (err && err->errnum == EPIPE)
		return tc_error_hint(err,
				     "it may refuse this machine or these options: see its log");
	TC_TRY(err);
	TC_TRY(tc_trace_response_decode(&message, response));
	if ((response->protocol != TC_SYNC_NONE && !request->offers[response->protocol]) ||
	    (response->extended && !request->extended))
		return tc_error_new(TC_ECORRUPT, "it chose a protocol that was not offered");
	if (client->options.key && (!response->extended || response->ports.count))
		return tc_error_new(TC_ECORRUPT, "it wants to send the events outside TLS");
	if (response->fifos && client->nr_fifos < response->nr_cpus)
		return tc_error_hint(tc_error_new(TC_EFAILED,
						  "it has %u CPUs, but there are %u FIFOs",
						  response->nr_cpus, client->nr_fifos),
				     "run 'trace-cmd setup-guest' again, or pass --no-fifos");
	tc_link_set_extended(client->link, response->extended, &client->ctx);
	tc_link_ignore_stop(client->link);
	client->options.limits.stop_fd = -1;
	return tc_link_start_heartbeat(client->link);
}

static struct tc_error *connect_port(struct tc_agent_client *client, uint32_t port, int *fd)
{
	return tc_socket_connect_beside(tc_link_fd(client->link), SOCK_STREAM, port,
					&client->options.limits, fd);
}

static struct tc_error *start_sync(struct tc_agent_client *client, const struct tc_meta *local)
{
	const struct tc_agent_client_options *given = &client->options;
	struct tc_sync_options options = {
		.protocol = client->response.protocol,
		.drive = !given->proxy,
		.nr_cpus = given->proxy ? local->nr_cpus : client->response.nr_cpus,
		.interval = given->sync_interval_ms * TC_NSEC_PER_MSEC,
		.stamper = client->stamper,
		.guest = given->guest,
		.limits = given->limits,
		.ctx = &client->ctx,
	};
	TC_AUTO_CLOSE int fd = -1;

	if (options.protocol == TC_SYNC_NONE) {
		if (given->sync_interval_ms >= 0)
			tc_log(&client->ctx, TC_LOG_WARNING, "no time sync: its times are its own");
		return NULL;
	}
	tc_log(&client->ctx, TC_LOG_INFO, "time sync by %s",
	       tc_sync_protocol_name(options.protocol));
	TC_TRY(tc_error_wrap(connect_port(client, client->response.sync_port, &fd), "time sync"));
	TC_TRY(tc_error_wrap(secure(client, fd, &options.tls), "time sync"));
	return tc_sync_start(tc_take_fd(&fd), &options, &client->sync);
}

static struct tc_error *open_lanes(struct tc_agent_client *client)
{
	const struct tc_trace_response *response = &client->response;

	if (response->fifos)
		tc_log(&client->ctx, TC_LOG_INFO, "its events come through FIFOs");
	for (uint32_t cpu = 0; response->fifos && cpu < response->nr_cpus; cpu++)
		TC_TRY(tc_receiver_add_lane(client->receiver, TC_LANE_FIFO, cpu,
					    tc_take_fd(&client->fifos[cpu])));
	for (uint32_t cpu = 0; cpu < response->ports.count; cpu++) {
		int fd;

		TC_TRY(connect_port(client, response->ports.items[cpu], &fd));
		TC_TRY(tc_receiver_add_lane(client->receiver, TC_LANE_STREAM, cpu, fd));
	}
	return NULL;
}

static struct tc_error *begin_receiving(struct tc_agent_client *client, struct tc_meta *local)
{
	TC_TRY(tc_intake_new(client->response.nr_cpus, &client->intake));
	TC_TRY(tc_receiver_new(client->link, client->intake, &client->receiver));
	TC_TRY(tc_receiver_read_head(client->receiver));
	TC_TRY(open_lanes(client));
	if (client->options.proxy)
		tc_head_close_chain(tc_intake_head(client->intake));
	TC_TRY(tc_intake_parse_head(client->intake));
	if (client->sync)
		tc_meta_drop_conversions(client->options.proxy ? local :
								 tc_intake_meta(client->intake));
	return tc_intake_begin(client->intake, client->options.sink);
}

static struct tc_error *read_batch(struct tc_agent_client *client, struct tc_buf *batch)
{
	for (;;) {
		struct tc_message message;

		TC_TRY(tc_receiver_run(client->receiver, -1, true, &message));
		if (message.command == TC_MSG_FIN_DATA)
			return tc_buf_error(batch);
		if (message.command != TC_MSG_SEND_DATA || batch->len > TC_MESSAGE_MAX_EXTENDED)
			return tc_message_unexpected(&message);
		tc_buf_add(batch, message.body.data, message.body.size);
	}
}

static struct tc_error *finish_proxy(struct tc_agent_client *client)
{
	TC_AUTO_BUF rest = { 0 };

	TC_TRY(read_batch(client, &rest));
	TC_TRY(tc_head_decode_rest(rest.data, rest.len, tc_intake_meta(client->intake)));
	TC_TRY(tc_link_send_plain(client->link, TC_MSG_CONT, NULL, 0));
	return read_batch(client, &client->own_options);
}

static struct tc_error *receive(struct tc_agent_client *client)
{
	struct tc_message message;

	TC_TRY(tc_receiver_run(client->receiver, client->stop, false, &message));
	if (message.command != TC_MSG_BEAT)
		return tc_message_unexpected(&message);
	TC_TRY(tc_link_explain(client->link,
			       tc_link_send_plain(client->link, TC_MSG_CLOSE, NULL, 0)));
	tc_sync_stop(client->sync);
	if (client->options.proxy)
		TC_TRY(finish_proxy(client));
	TC_TRY(tc_receiver_run(client->receiver, -1, true, &message));
	return message.command == TC_MSG_CLOSE_RESP ? NULL : tc_message_unexpected(&message);
}

static void *run(void *argument)
{
	struct tc_agent_client *client = argument;
	struct tc_error *err = receive(client);

	/* If the agent still lives, this makes it restore its kernel. */
	shutdown(tc_link_fd(client->link), SHUT_RDWR);
	if (err && !tc_readable(client->stop, 0))
		tc_log(&client->ctx, TC_LOG_WARNING, "its recording ends here: %s", err->text);
	client->cut_short = err;
	client->err = tc_error_first(err, tc_receiver_drain(client->receiver, !err));
	return NULL;
}

static struct tc_error *start(struct tc_agent_client *client, struct tc_meta *local)
{
	struct tc_trace_request request = { .proxy = client->options.proxy,
					    .extended = !client->options.plain,
					    .trace_id = tc_meta_trace_id(local),
					    .nr_cpus = local->nr_cpus };
	struct tc_error *err = negotiate(client, local, &request);

	tc_strings_free(&request.words);
	TC_TRY(err);
	TC_TRY(start_sync(client, local));
	TC_TRY(begin_receiving(client, local));
	client->stop = eventfd(0, EFD_CLOEXEC);
	if (client->stop < 0)
		return tc_error_errno(errno, "cannot start receiving");
	TC_TRY(tc_thread_start(&client->thread, run, client));
	client->running = true;
	return NULL;
}

struct tc_error *tc_agent_client_start(const struct tc_agent_client_options *options,
				       struct tc_meta *local, struct tc_agent_client **out)
{
	TC_AUTO(tc_agent_client) *client = calloc(1, sizeof(*client));

	TC_TRY_ALLOC(client);
	client->options = *options;
	client->ctx = (struct tc_context){ .log = write_log, .user = client };
	client->stop = -1;
	TC_TRY(tc_error_wrap(start(client, local), "agent %s", options->name));
	*out = TC_TAKE(client);
	return NULL;
}

void tc_agent_client_stop(struct tc_agent_client *client)
{
	eventfd_write(client->stop, 1);
}

static void join(struct tc_agent_client *client)
{
	tc_agent_client_stop(client);
	pthread_join(client->thread, NULL);
	client->running = false;
}

static struct tc_error *link_files(struct tc_agent_client *client, struct tc_meta *local)
{
	struct tc_meta *remote = tc_intake_meta(client->intake);
	uint64_t id = client->response.trace_id;
	uint8_t stored[8];

	/* An older agent leaves it to its client to store this. */
	tc_store64(stored, id, tc_layout_swap(&remote->layout));
	if (!tc_meta_trace_id(remote))
		TC_TRY(tc_meta_add_option(remote, TC_OPTION_TRACEID, stored, sizeof(stored)));
	if (client->options.proxy)
		return tc_option_records_decode(client->own_options.data, client->own_options.len,
						local);
	TC_TRY(tc_sync_save(client->sync, tc_meta_trace_id(local), remote));
	if (client->sync)
		TC_TRY(tc_meta_copy_conversions(remote, local));
	return tc_guest_describe(client->options.guest, client->options.name,
				 tc_meta_trace_id(remote), client->response.nr_cpus, local);
}

static void tell_sync_error(struct tc_agent_client *client, const struct tc_meta *shifted)
{
	const struct tc_option *option = tc_meta_option(shifted, TC_OPTION_SYNC_ERROR);

	if (option && client->options.synced)
		client->options.synced(client->options.name, option->payload.data);
}

struct tc_error *tc_agent_client_finish(struct tc_agent_client *client, struct tc_meta *local)
{
	struct tc_error *err, *unsaved;

	join(client);
	tc_sync_finish(client->sync, !client->err);
	unsaved = tc_intake_note_incomplete(client->intake, client->err, client->cut_short);
	err = tc_error_first(TC_TAKE(client->err), link_files(client, local));
	tell_sync_error(client, client->options.proxy ? local : tc_intake_meta(client->intake));
	unsaved = unsaved ?: tc_intake_end(client->intake);
	err = tc_error_first(unsaved, tc_error_hint(err, "what had arrived is in its file"));
	return tc_error_wrap(err, "agent %s", client->options.name);
}

void tc_agent_client_free(struct tc_agent_client *client)
{
	if (!client)
		return;
	if (client->running) {
		tc_sync_finish(client->sync, false);
		tc_agent_client_stop(client);
		shutdown(tc_link_fd(client->link), SHUT_RDWR);
		join(client);
	}
	tc_sync_free(client->sync);
	tc_stamper_free(client->stamper);
	tc_receiver_free(client->receiver);
	tc_intake_free(client->intake);
	tc_link_free(client->link);
	for (uint32_t i = 0; i < client->nr_fifos; i++)
		tc_auto_close(&client->fifos[i]);
	tc_auto_close(&client->stop);
	tc_error_free(client->err);
	tc_buf_free(&client->own_options);
	free(client);
}
