/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "base/units.h"
#include "net/option-records.h"
#include "net/sender.h"
#include "net/sync.h"

enum gate { GATE_CLOSED, GATE_OPEN, GATE_FAILED };

struct agent {
	struct tc_sink sink;
	const struct tc_agent_options *options;
	struct tc_context ctx; /* to this machine's, and to the client */
	struct tc_link *link;
	struct tc_address peer;
	struct tc_trace_request request;
	struct tc_trace_response response;

	struct tc_plan *plan;
	struct tc_session *session;
	size_t buffer;
	struct tc_sender *sender;
	int listeners[TC_NET_MAX_CPUS]; /* one for each of the response's ports */

	struct tc_guest *guest; /* a proxy's client */
	struct tc_stamper *stamper;
	struct tc_sync *sync;
	struct tc_meta *for_client; /* the options for the own file of a proxy's client */

	/* The client learns that tracing is on before it opens its lanes, so the readers wait. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	enum gate gate;
};

static struct agent *agent_of(struct tc_sink *sink)
{
	return TC_CONTAINER_OF(sink, struct agent, sink);
}

static void set_gate(struct agent *agent, enum gate gate)
{
	pthread_mutex_lock(&agent->lock);
	agent->gate = gate;
	pthread_cond_broadcast(&agent->changed);
	pthread_mutex_unlock(&agent->lock);
}

static bool pass_gate(struct agent *agent, bool wait)
{
	bool open;

	pthread_mutex_lock(&agent->lock);
	while (wait && agent->gate == GATE_CLOSED)
		pthread_cond_wait(&agent->changed, &agent->lock);
	open = agent->gate == GATE_OPEN;
	pthread_mutex_unlock(&agent->lock);
	return open;
}

static void agent_free(struct agent *agent)
{
	set_gate(agent, GATE_FAILED);
	tc_session_free(agent->session);
	tc_sync_free(agent->sync);
	tc_stamper_free(agent->stamper);
	tc_guest_free(agent->guest);
	tc_meta_free(agent->for_client);
	tc_sender_free(agent->sender);
	for (uint32_t i = 0; i < agent->response.ports.count; i++)
		tc_auto_close(&agent->listeners[i]);
	tc_plan_free(agent->plan);
	tc_strings_free(&agent->request.words);
	tc_link_free(agent->link);
	free(agent);
}
TC_DEFINE_AUTO(agent, agent_free)

static void write_log(void *context, enum tc_log_level level, const char *text)
{
	struct agent *agent = context;

	tc_log(agent->options->ctx, level, "%s", text);
	if (level == TC_LOG_WARNING && agent->request.extended)
		tc_error_free(tc_link_send_plain(agent->link, TC_MSG_WARNING, text, strlen(text)));
}

static struct tc_error *hear_request(struct agent *agent)
{
	struct tc_message message;

	TC_TRY(tc_address_peer(tc_link_fd(agent->link), &agent->peer));
	TC_TRY(tc_link_receive(agent->link, &message));
	if (message.command != TC_MSG_TRACE_REQ && message.command != TC_MSG_TRACE_PROXY) {
		tc_error_free(tc_link_send_plain(agent->link, TC_MSG_NOT_SUPP, NULL, 0));
		return tc_message_unexpected(&message);
	}
	TC_TRY(tc_trace_request_decode(&message, &agent->request));
	tc_link_set_extended(agent->link, agent->request.extended, NULL);
	if (agent->options->key && (!agent->request.extended || agent->request.fifos))
		return tc_error_new(
			TC_EFAILED,
			"with a key, events cannot go through FIFOs or ports of their own");
	if (agent->request.proxy && !agent->options->proxy)
		return tc_error_new(TC_EFAILED,
				    "this agent is no proxy: it was started without -P");
	return tc_link_start_heartbeat(agent->link);
}

static struct tc_error *open_session(struct agent *agent)
{
	const struct tc_agent_options *options = agent->options;
	const struct tc_strings *words = &agent->request.words;
	struct tc_session_options session = { 0 };
	struct tc_meta *meta;

	TC_TRY(options->parse((int)words->count, words->items, &agent->plan, &session));
	if (agent->plan->nr_buffers > 1)
		return tc_error_new(TC_EUSAGE, "an agent records one buffer, so it takes no -B");
	if (agent->plan->buffers[0].module && strchr(agent->plan->buffers[0].module, '/'))
		return tc_error_new(TC_EUSAGE, "--module takes a name, not a path");
	agent->plan->buffers[0].used = true;
	if (options->instance)
		TC_TRY(tc_plan_move_top(agent->plan, options->instance));
	session.ctx = &agent->ctx;
	/* A client may ask for anything but to leave this kernel changed. */
	session.keep = false;
	session.hide_process = true;
	TC_TRY(tc_session_new(agent->plan, &session, &agent->session));
	meta = tc_session_meta(agent->session);
	agent->buffer = meta->nr_buffers - 1;
	if (meta->buffers[agent->buffer].is_latency && !agent->request.extended)
		return tc_error_new(TC_EUNSUPPORTED,
				    "this client cannot take a latency tracer's text");
	if (!agent->request.proxy)
		return NULL;
	TC_TRY(tc_guest_find(&TC_HOST_FOLDERS_DEFAULT, NULL, agent->peer.vm.svm_cid,
			     &agent->guest));
	return tc_guest_describe(agent->guest, agent->guest ? agent->guest->name : "",
				 agent->request.trace_id, agent->request.nr_cpus, meta);
}

static void choose_protocol(struct agent *agent, const struct tc_meta *meta)
{
	const struct tc_trace_request *request = &agent->request;
	TC_AUTO(tc_error) *err = NULL;
	bool kvm = request->offers[TC_SYNC_KVM] && agent->peer.any.sa_family == AF_VSOCK &&
		   tc_streq(tc_meta_clock(meta), TC_CLOCK_TSC) &&
		   (!request->proxy || tc_guest_has_tsc(agent->guest));

	if (!kvm && !request->offers[TC_SYNC_PTP])
		return;
	if (!kvm || !request->proxy)
		err = tc_stamper_new(tc_meta_clock(meta), &meta->layout, &agent->stamper);
	if (err)
		tc_log(&agent->ctx, TC_LOG_WARNING, "no time sync: %s", err->text);
	else
		agent->response.protocol = kvm ? TC_SYNC_KVM : TC_SYNC_PTP;
}

/* All of them or none. */
static bool open_fifos(struct agent *agent)
{
	uint32_t nr_cpus = agent->response.nr_cpus, cpu;

	for (cpu = 0; cpu < nr_cpus; cpu++) {
		TC_AUTO_FREE char *path = tc_format(TC_VIRTIO_PORTS "/" TC_FIFO_NAME "%u", cpu);
		int fd = path ? open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;

		if (fd < 0)
			break;
		tc_sender_set_lane(agent->sender, cpu, fd, false);
	}
	if (cpu == nr_cpus)
		return true;
	tc_log(&agent->ctx, TC_LOG_INFO, "no FIFO for CPU %u, so sockets carry the data", cpu);
	while (cpu--)
		tc_sender_set_lane(agent->sender, cpu, -1, false);
	return false;
}

/* An older client wants ports listed even when it is not going to use them. */
static struct tc_error *open_ports(struct agent *agent, int *sync_listener)
{
	struct tc_trace_response *response = &agent->response;
	struct tc_ports *ports = &response->ports;
	int control = tc_link_fd(agent->link);
	uint32_t port = 0;

	TC_TRY(tc_net_check_cpus(response->nr_cpus, response->extended));
	for (; !response->extended && ports->count < response->nr_cpus; ports->count++) {
		TC_TRY(tc_socket_bind_beside(control, SOCK_STREAM, &port,
					     &agent->listeners[ports->count]));
		ports->items[ports->count] = port++;
	}
	if (response->protocol == TC_SYNC_NONE)
		return NULL;
	response->sync_port = port;
	return tc_socket_bind_beside(control, SOCK_STREAM, &response->sync_port, sync_listener);
}

/* A stranger who comes to the port first is turned away, and the client is still awaited. */
static struct tc_error *accept_sync(struct agent *agent, int listener, int *fd, struct tc_tls **tls)
{
	const struct tc_agent_options *options = agent->options;

	for (uint64_t deadline = tc_deadline(options->limits.timeout); tc_now() < deadline;) {
		TC_AUTO(tc_error) *refusal = NULL;

		TC_TRY(tc_socket_accept(listener, &agent->peer, &options->limits, fd));
		if (options->key)
			refusal = tc_tls_accept(options->key, *fd, &options->limits, tls);
		if (!refusal)
			return NULL;
		close(tc_take_fd(fd));
		tc_log(options->ctx, TC_LOG_WARNING, "time sync: %s", refusal->text);
	}
	return tc_error_silent(options->limits.timeout);
}

static struct tc_error *start_sync(struct agent *agent, int listener)
{
	const struct tc_trace_request *request = &agent->request;
	struct tc_sync_options options = {
		.protocol = agent->response.protocol,
		.drive = request->proxy,
		.nr_cpus = request->proxy ? request->nr_cpus : agent->response.nr_cpus,
		.interval = request->sync_interval_ms * TC_NSEC_PER_MSEC,
		.stamper = agent->stamper,
		.guest = agent->guest,
		.limits = agent->options->limits,
		.ctx = agent->options->ctx,
	};
	int fd = -1;

	TC_TRY(tc_error_wrap(accept_sync(agent, listener, &fd, &options.tls), "time sync"));
	return tc_sync_start(fd, &options, &agent->sync);
}

static struct tc_error *agent_begin(struct tc_sink *sink, const struct tc_meta *meta)
{
	struct agent *agent = agent_of(sink);
	struct tc_trace_response *response = &agent->response;
	TC_AUTO_CLOSE int sync_listener = -1;
	TC_AUTO_BUF bytes = { 0 };

	TC_TRY(tc_sender_new(meta, agent->buffer, TC_FILE_FORMAT_DEFAULT, &agent->sender));
	response->extended = agent->request.extended;
	response->nr_cpus = tc_sender_cpus(agent->sender);
	response->page_size = tc_sender_page_size(agent->sender);
	response->trace_id = tc_meta_trace_id(meta);
	response->fifos = agent->request.fifos && agent->peer.any.sa_family == AF_VSOCK &&
			  open_fifos(agent);
	choose_protocol(agent, meta);
	TC_TRY(open_ports(agent, &sync_listener));
	TC_TRY(tc_trace_response_encode(response, &bytes));
	TC_TRY(tc_link_send(agent->link, &bytes));
	if (sync_listener >= 0)
		TC_TRY(start_sync(agent, sync_listener));
	return tc_sender_send_head(agent->sender, agent->link);
}

static struct tc_error *agent_pages(struct tc_sink *sink, size_t buffer, uint32_t cpu,
				    const void *pages, size_t size)
{
	struct agent *agent = agent_of(sink);

	if (!pass_gate(agent, true))
		return tc_error_hung_up();
	return tc_sender_pages(agent->sender, buffer, cpu, pages, size);
}

static struct tc_error *agent_names(struct tc_sink *sink, const void *text, size_t size)
{
	struct agent *agent = agent_of(sink);

	return pass_gate(agent, false) ? tc_sender_names(agent->sender, text, size) : NULL;
}

static struct tc_error *agent_end(struct tc_sink *sink, const struct tc_meta *meta)
{
	struct agent *agent = agent_of(sink);

	TC_TRY(tc_meta_new(&meta->layout, 0, &agent->for_client));
	if (agent->sync)
		TC_TRY(tc_meta_copy_conversions(agent->for_client, meta));
	tc_sender_warn_of_unsent(agent->sender, meta, &agent->ctx);
	return tc_sender_end(agent->sender, meta, false);
}

static struct tc_error *open_lanes(struct agent *agent)
{
	TC_TRY(tc_link_send_plain(agent->link, TC_MSG_FIN_DATA, NULL, 0));
	for (uint32_t cpu = 0; !agent->response.fifos && cpu < agent->response.ports.count; cpu++) {
		TC_AUTO_CLOSE int listener = tc_take_fd(&agent->listeners[cpu]);
		int fd;

		TC_TRY(tc_error_wrap(tc_socket_accept(listener, &agent->peer,
						      &agent->options->limits, &fd),
				     "the connection for CPU %u", cpu));
		tc_sender_set_lane(agent->sender, cpu, fd, false);
	}
	set_gate(agent, GATE_OPEN);
	return NULL;
}

static struct tc_cpu_counts total_counts(struct agent *agent)
{
	struct tc_cpu_counts total = { 0 };

	for (uint32_t cpu = 0; cpu < agent->response.nr_cpus; cpu++) {
		struct tc_cpu_counts counts = tc_session_counts(agent->session, agent->buffer, cpu);

		total.kept += counts.kept;
		total.lost += counts.lost;
	}
	return total;
}

/* A client without a heartbeat shows that it lives by taking events. */
static struct tc_error *await_word(struct agent *agent, bool *session_failed)
{
	const struct tc_wait_limits *limits = &agent->options->limits;
	const int fds[] = { tc_session_failure_fd(agent->session), tc_link_fd(agent->link) };
	bool beats = agent->request.extended;

	for (;;) {
		uint64_t kept = total_counts(agent).kept;
		int ready = -1;
		struct tc_error *err = tc_wait_readable(
			fds, TC_ARRAY_SIZE(fds), beats ? limits->timeout : limits->idle_timeout,
			limits, &ready);

		*session_failed = !err && ready == 0;
		if (!err || err->errnum != ETIMEDOUT || beats || total_counts(agent).kept == kept)
			return err;
		tc_error_free(err);
	}
}

/* Also returns when the session has failed, which stopping it then reports. */
static struct tc_error *await_close(struct agent *agent)
{
	struct tc_message message = { .command = TC_MSG_BEAT };

	while (tc_message_is_filler(&message)) {
		bool session_failed = false;

		if (!tc_link_pending(agent->link))
			TC_TRY(await_word(agent, &session_failed));
		if (session_failed)
			return NULL;
		TC_TRY(tc_link_receive(agent->link, &message));
	}
	return message.command == TC_MSG_CLOSE ? NULL : tc_message_unexpected(&message);
}

static void report_counts(struct agent *agent)
{
	struct tc_cpu_counts total = total_counts(agent);

	tc_log(&agent->ctx, total.lost ? TC_LOG_WARNING : TC_LOG_INFO,
	       "%s events kept, %s events lost", tc_show_count(total.kept).text,
	       tc_show_count(total.lost).text);
}

/* The head held the GUEST option already, so the second batch of metadata is empty. */
static struct tc_error *finish_proxy(struct agent *agent)
{
	TC_AUTO_BUF records = { 0 };

	TC_TRY(tc_sync_save(agent->sync, agent->response.trace_id, agent->for_client));
	tc_option_records_encode(agent->for_client, &records);
	TC_TRY(tc_buf_error(&records));
	TC_TRY(tc_link_send_plain(agent->link, TC_MSG_FIN_DATA, NULL, 0));
	TC_TRY(tc_link_expect(agent->link, TC_MSG_CONT, &(struct tc_message){ 0 }));
	TC_TRY(tc_link_send_data(agent->link, records.data, records.len));
	return tc_link_send_plain(agent->link, TC_MSG_FIN_DATA, NULL, 0);
}

static struct tc_error *serve(struct agent *agent)
{
	struct tc_error *err;

	TC_TRY(hear_request(agent));
	TC_TRY(open_session(agent));
	TC_TRY(tc_session_start(agent->session, &agent->sink));
	TC_TRY(open_lanes(agent));
	tc_log(&agent->ctx, TC_LOG_INFO, "recording through %s; time sync: %s",
	       agent->response.fifos ? "FIFOs" : "sockets",
	       tc_sync_protocol_name(agent->response.protocol));
	err = await_close(agent);
	err = tc_error_first(err, tc_session_stop(agent->session));
	report_counts(agent);
	tc_sync_finish(agent->sync, !err);
	/* When the client hears of the end, nothing of the recording is left in this kernel. */
	tc_stamper_free(TC_TAKE(agent->stamper));
	TC_TRY(tc_error_first(err, tc_session_end(agent->session)));
	tc_session_free(TC_TAKE(agent->session));
	if (agent->request.proxy)
		TC_TRY(finish_proxy(agent));
	return tc_link_send_plain(agent->link, TC_MSG_CLOSE_RESP, NULL, 0);
}

struct tc_error *tc_agent_serve(int fd, const struct tc_agent_options *options)
{
	TC_AUTO(tc_tls) *tls = options->tls;
	TC_AUTO(tc_link) *link = NULL;
	TC_AUTO(agent) *agent = NULL;

	TC_TRY(tc_link_new(fd, &options->limits, &link));
	tc_link_set_tls(link, TC_TAKE(tls));
	agent = malloc(sizeof(*agent));
	TC_TRY_ALLOC(agent);
	*agent = (struct agent){
		.sink = { .begin = agent_begin,
			  .pages = agent_pages,
			  .names = agent_names,
			  .end = agent_end },
		.options = options,
		.ctx = { write_log, agent },
		.link = TC_TAKE(link),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	return tc_link_say_goodbye(agent->link, serve(agent));
}
