/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/remote.h"

#include <signal.h>
#include <sys/signalfd.h>

#include "base/io.h"
#include "capture/spool-sink.h"
#include "kernel/clock.h"
#include "net/agent-client.h"
#include "net/upload.h"

struct agent {
	struct tc_agent_client_options options;
	char *name, *path, *fifo_folder;
	struct tc_guest *guest;
	struct tc_sink *sink;
	struct tc_agent_client *client;
};

struct tc_agents {
	struct agent *agents;
	size_t count;
	struct tc_file_format format;
	const struct tc_context *ctx;
};

/* These may be blocked, but a user must be able to give up on a machine that is not there. */
static int watch_interrupts(void)
{
	sigset_t interrupts;

	sigemptyset(&interrupts);
	sigaddset(&interrupts, SIGINT);
	sigaddset(&interrupts, SIGTERM);
	return signalfd(-1, &interrupts, SFD_CLOEXEC);
}

static bool is_number(const char *text)
{
	return text[0] && !text[strspn(text, "0123456789")];
}

/* A context ID, or the name of a guest of this machine. `out` stays empty if it is neither. */
static struct tc_error *find_vsock(const char *host, uint32_t port, struct tc_guest **guest,
				   struct tc_addresses *out)
{
	bool by_number = is_number(host);
	uint32_t cid = 0;

	if (by_number)
		TC_TRY(tc_address_parse_cid(host, &cid));
	TC_TRY(tc_guest_find(&TC_HOST_FOLDERS_DEFAULT, by_number ? NULL : host, cid, guest));
	if (by_number || *guest)
		out->items[out->count++] = tc_address_vsock(*guest ? (*guest)->cid : cid, port);
	return NULL;
}

struct tc_error *tc_remote_sink_new(const struct tc_remote_options *remote,
				    const struct tc_spool_options *file, struct tc_sink **out)
{
	struct tc_upload_options options = { .transport = remote->vsock ? TC_TRANSPORT_VSOCK :
							  remote->tcp	? TC_TRANSPORT_TCP :
									  TC_TRANSPORT_UDP,
					     .format = file->format,
					     .limits = TC_WAIT_LIMITS_DEFAULT,
					     .ctx = file->ctx };
	const char *given = tc_remote_listener(remote);
	TC_AUTO_FREE char *text =
		tc_format("%s%s", is_number(given) && !remote->vsock ? "localhost:" : "", given);
	TC_AUTO(tc_guest) *guest = NULL;
	struct tc_address_text host;
	TC_AUTO_CLOSE int interrupts = watch_interrupts();
	uint32_t port = 0;

	TC_TRY_ALLOC(text);
	TC_TRY(tc_address_split(text, &host, &port));
	if (remote->vsock)
		TC_TRY(find_vsock(host.text, port, &guest, &options.addresses));
	else
		TC_TRY(tc_address_resolve(host.text, port, &options.addresses));
	if (!options.addresses.count)
		return tc_error_new(TC_EUSAGE, "'%s' is neither a context ID nor a guest",
				    host.text);
	tc_raise_file_limit();
	options.limits.stop_fd = interrupts;
	return tc_upload_sink_new(&options, out);
}

/* trace.dat becomes trace-NAME.dat. */
static char *agent_path(const char *output, const char *name)
{
	const char *base = tc_base_name(output);
	const char *dot = strrchr(base, '.');

	if (!dot || dot == base)
		dot = base + strlen(base);
	return tc_format("%.*s-%s%s", (int)(dot - output), output, name, dot);
}

/* The address is [NAME@]CID, GUEST or HOST, and then perhaps :PORT. */
static struct tc_error *locate(struct agent *agent, const struct tc_remote_agent *own)
{
	struct tc_addresses *addresses = &agent->options.addresses;
	uint32_t port = TC_AGENT_PORT;
	struct tc_address_text host;
	const char *name = own->name, *place = host.text;
	char *at;

	TC_TRY(tc_address_split(own->address, &host, &port));
	if ((at = strrchr(host.text, '@'))) {
		*at = 0;
		place = at + 1;
		name = name || at == host.text ? name : host.text;
	}
	TC_TRY(find_vsock(place, port, &agent->guest, addresses));
	if (!addresses->count && own->proxy)
		return tc_error_new(TC_EUSAGE, "a proxy takes a context ID, such as the host's 2");
	if (!addresses->count)
		TC_TRY(tc_error_hint(tc_address_resolve(place, port, addresses),
				     "nor is it the name of a running guest that has a vsock"));
	if (!name)
		name = agent->guest && agent->guest->name[0] ? agent->guest->name : place;
	if (!name[0] || strchr(name, '/'))
		return tc_error_new(TC_EUSAGE, "'%s' cannot be part of a file name: name the agent",
				    name);
	agent->name = strdup(name);
	TC_TRY_ALLOC(agent->name);
	return NULL;
}

static struct tc_error *prepare(struct agent *agent, const struct tc_remote_agent *own,
				const struct tc_remote_options *remote,
				const struct tc_spool_options *file)
{
	struct tc_agent_client_options *options = &agent->options;

	TC_TRY(locate(agent, own));
	agent->path = agent_path(file->output, agent->name);
	TC_TRY_ALLOC(agent->path);
	if (!remote->no_fifos && !own->proxy &&
	    options->addresses.items[0].any.sa_family == AF_VSOCK) {
		agent->fifo_folder = tc_format(
			TC_FIFO_FOLDER "/%s",
			agent->guest && agent->guest->name[0] ? agent->guest->name : agent->name);
		TC_TRY_ALLOC(agent->fifo_folder);
	}
	options->name = agent->name;
	options->guest = agent->guest;
	options->fifo_folder = agent->fifo_folder;
	options->proxy = own->proxy;
	options->words = &own->words;
	options->sync_interval_ms = remote->tsync_interval;
	options->limits = TC_WAIT_LIMITS_DEFAULT;
	options->ctx = file->ctx;
	return NULL;
}

/* KVM knows the exact offset of a guest's TSC, so that is the clock to use where it can be. */
static struct tc_error *choose_clock(const struct tc_agents *agents, struct tc_plan *plan)
{
	TC_AUTO(tc_error) *unconvertible = NULL;

	for (size_t i = 0; i < agents->count; i++) {
		if (agents->agents[i].options.proxy || !tc_guest_has_tsc(agents->agents[i].guest))
			return NULL;
	}
	if (tc_plan_clock(plan, plan->buffers))
		return NULL;
	unconvertible = tc_clock_tsc_scale(&(struct tc_tsc_scale){ 0 });
	if (unconvertible) {
		tc_log(agents->ctx, TC_LOG_INFO, "time sync cannot use the TSC: %s",
		       unconvertible->text);
		return NULL;
	}
	return tc_plan_set(&plan->buffers[0].clock, TC_CLOCK_TSC2NSEC);
}

static struct tc_error *check_pair(const struct agent *a, const struct agent *b)
{
	if (a->options.proxy && b->options.proxy)
		return tc_error_new(TC_EUSAGE, "a recording can have only one proxy");
	if (tc_streq(a->path, b->path))
		return tc_error_new(TC_EUSAGE, "two agents would write %s: give each a name",
				    a->path);
	return NULL;
}

struct tc_error *tc_agents_new(const struct tc_remote_options *remote,
			       const struct tc_spool_options *file, struct tc_plan *plan,
			       struct tc_agents **out)
{
	TC_AUTO(tc_agents) *agents = NULL;

	*out = NULL;
	if (!remote->nr_agents)
		return NULL;
	agents = calloc(1, sizeof(*agents));
	TC_TRY_ALLOC(agents);
	agents->format = file->format;
	agents->ctx = file->ctx;
	for (size_t i = 0; i < remote->nr_agents; i++) {
		TC_TRY_ALLOC(TC_PUSH(agents->agents, agents->count));
		TC_TRY(prepare(&agents->agents[i], &remote->agents[i], remote, file));
		for (size_t earlier = 0; earlier < i; earlier++)
			TC_TRY(check_pair(&agents->agents[earlier], &agents->agents[i]));
	}
	if (remote->tsync_interval >= 0)
		TC_TRY(choose_clock(agents, plan));
	tc_raise_file_limit();
	*out = TC_TAKE(agents);
	return NULL;
}

struct tc_error *tc_agents_start(struct tc_agents *agents, struct tc_meta *local)
{
	TC_AUTO_CLOSE int interrupts = agents ? watch_interrupts() : -1;

	for (size_t i = 0; agents && i < agents->count; i++) {
		struct agent *agent = &agents->agents[i];
		const struct tc_spool_options spool = { .output = agent->path,
							.format = agents->format,
							.ctx = agents->ctx };

		TC_TRY(tc_spool_sink_new(&spool, &agent->sink));
		agent->options.sink = agent->sink;
		agent->options.limits.stop_fd = interrupts;
		TC_TRY(tc_agent_client_start(&agent->options, local, &agent->client));
	}
	return NULL;
}

struct tc_error *tc_agents_stop(struct tc_agents *agents, struct tc_meta *local)
{
	struct tc_error *err = NULL;

	for (size_t i = 0; agents && i < agents->count; i++) {
		if (agents->agents[i].client)
			tc_agent_client_stop(agents->agents[i].client);
	}
	for (size_t i = 0; agents && i < agents->count; i++) {
		struct agent *agent = &agents->agents[i];
		struct tc_error *own =
			agent->client ? tc_agent_client_finish(agent->client, local) : NULL;

		tc_agent_client_free(TC_TAKE(agent->client));
		if (err && own)
			tc_log(agents->ctx, TC_LOG_WARNING, "%s", own->text);
		err = tc_error_first(err, own);
	}
	return err;
}

void tc_agents_free(struct tc_agents *agents)
{
	if (!agents)
		return;
	for (size_t i = 0; i < agents->count; i++) {
		struct agent *agent = &agents->agents[i];

		tc_agent_client_free(agent->client);
		tc_sink_free(agent->sink);
		tc_guest_free(agent->guest);
		free(agent->name);
		free(agent->path);
		free(agent->fifo_folder);
	}
	free(agents->agents);
	free(agents);
}
