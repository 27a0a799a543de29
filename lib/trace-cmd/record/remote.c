/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/remote.h"

#include <signal.h>
#include <sys/signalfd.h>

#include "base/io.h"
#include "base/pool.h"
#include "capture/spool-sink.h"
#include "kernel/clock.h"
#include "net/agent-client.h"
#include "net/text-file.h"
#include "net/upload.h"

#define MAX_AGENTS 1024

struct agent {
	struct tc_agent_client_options options;
	char *name, *path, *fifo_folder;
	struct tc_guest *guest;
	struct tc_sink *sink;
	struct tc_agent_client *client;
	struct tc_error *failure; /* why it takes no part */
	struct tc_meta *local;
	pthread_t starter;
	bool starting;
};

struct tc_agents {
	struct agent *agents;
	size_t count;
	struct tc_key *key; /* or NULL */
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
					     .keys = remote->keys,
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
	if (!remote->vsock)
		options.host = host;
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
	if (!addresses->count) {
		agent->failure =
			tc_error_hint(tc_address_resolve(place, port, addresses),
				      "nor is it the name of a running guest that has a vsock");
		snprintf(agent->options.host.text, sizeof(host.text), "%s", place);
	}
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
	if (!remote->no_fifos && !remote->keys.key && !own->proxy &&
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
	options->synced = remote->synced;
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

static struct tc_error *add_one(struct tc_agents *agents, const struct tc_remote_agent *own,
				const struct tc_remote_options *remote,
				const struct tc_spool_options *file)
{
	struct agent *agent;

	if (agents->count == MAX_AGENTS)
		return tc_error_new(TC_ELIMIT, "a recording can have %d agents", MAX_AGENTS);
	agent = TC_PUSH(agents->agents, agents->count);
	TC_TRY_ALLOC(agent);
	agent->options.key = agents->key;
	TC_TRY(prepare(agent, own, remote, file));
	for (const struct agent *earlier = agents->agents; earlier < agent; earlier++)
		TC_TRY(check_pair(earlier, agent));
	return NULL;
}

static struct tc_error *add_listed(struct tc_agents *agents, const struct tc_remote_agent *list,
				   const struct tc_remote_options *remote,
				   const struct tc_spool_options *file)
{
	size_t before = agents->count, number = 1;
	TC_AUTO_BUF text = { 0 };

	TC_TRY(tc_text_file_read(list->address, false, &text));
	for (char *rest = text.data; rest && rest < text.data + text.len; number++) {
		char *line = strsep(&rest, "\n"), *words;
		struct tc_remote_agent own = { 0 };

		line[strcspn(line, "#")] = 0;
		own.address = strtok_r(line, " \t", &words);
		if (!own.address)
			continue;
		if (strtok_r(NULL, " \t", &words))
			return tc_error_new(TC_EUSAGE,
					    "%s:%zu: a line takes one [NAME@]HOST[:PORT]",
					    list->address, number);
		TC_TRY(tc_error_wrap(add_one(agents, &own, remote, file), "%s:%zu", list->address,
				     number));
		agents->agents[agents->count - 1].options.words = &list->words;
	}
	return agents->count > before ?
		       NULL :
		       tc_error_new(TC_EUSAGE, "%s: it names no host", list->address);
}

static struct tc_error *take_failures(struct tc_agents *agents)
{
	struct tc_error *err = NULL;

	for (size_t i = 0; i < agents->count; i++)
		err = tc_error_join(err, TC_TAKE(agents->agents[i].failure));
	return err;
}

static struct tc_error *check_any_left(struct tc_agents *agents)
{
	for (size_t i = 0; i < agents->count; i++) {
		if (!agents->agents[i].failure)
			return NULL;
	}
	return take_failures(agents);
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
	TC_TRY(tc_key_load(&remote->keys, &agents->key));
	for (size_t i = 0; i < remote->nr_agents; i++) {
		const struct tc_remote_agent *own = &remote->agents[i];

		TC_TRY((own->list ? add_listed : add_one)(agents, own, remote, file));
		if (!own->words.count && i + 1 < remote->nr_agents && own[1].words.count)
			tc_log(file->ctx, TC_LOG_WARNING,
			       "no options follow %s, so it records only markers; with --hosts, machines share theirs",
			       own->address);
	}
	TC_TRY(check_any_left(agents));
	if (remote->tsync_interval >= 0)
		TC_TRY(choose_clock(agents, plan));
	tc_raise_file_limit();
	*out = TC_TAKE(agents);
	return NULL;
}

static void *start_one(void *argument)
{
	struct agent *agent = argument;

	agent->failure = tc_agent_client_start(&agent->options, agent->local, &agent->client);
	return NULL;
}

static struct tc_error *open_file(const struct tc_agents *agents, struct agent *agent)
{
	const struct tc_spool_options spool = { .output = agent->path,
						.format = agents->format,
						.ctx = agents->ctx };

	TC_TRY(tc_spool_sink_new(&spool, &agent->sink));
	agent->options.sink = agent->sink;
	return NULL;
}

static void start_together(struct tc_agents *agents)
{
	struct agent *end = agents->agents + agents->count;

	for (struct agent *agent = agents->agents; agent < end; agent++) {
		struct tc_error *err;

		if (agent->failure || agent->client)
			continue;
		err = tc_thread_start(&agent->starter, start_one, agent);
		agent->starting = !err;
		if (err)
			agent->failure = err;
	}
	for (struct agent *agent = agents->agents; agent < end; agent++) {
		if (agent->starting)
			pthread_join(agent->starter, NULL);
	}
}

struct tc_error *tc_agents_start(struct tc_agents *agents, struct tc_meta *local)
{
	TC_AUTO_CLOSE int interrupts = agents ? watch_interrupts() : -1;

	if (!agents)
		return NULL;
	for (size_t i = 0; i < agents->count; i++) {
		struct agent *agent = &agents->agents[i];

		agent->local = local;
		agent->options.limits.stop_fd = interrupts;
		agent->failure = agent->failure ?: open_file(agents, agent);
		/* A proxy changes `local`, which the others only read. */
		if (!agent->failure && agent->options.proxy)
			start_one(agent);
	}
	start_together(agents);
	TC_TRY(check_any_left(agents));
	for (size_t i = 0; i < agents->count; i++) {
		struct agent *agent = &agents->agents[i];

		if (!agent->failure)
			continue;
		tc_sink_free(TC_TAKE(agent->sink));
		tc_log(agents->ctx, TC_LOG_WARNING, "going on without %s: %s", agent->name,
		       agent->failure->text);
	}
	return NULL;
}

struct tc_error *tc_agents_stop(struct tc_agents *agents, struct tc_meta *local)
{
	for (size_t i = 0; agents && i < agents->count; i++) {
		if (agents->agents[i].client)
			tc_agent_client_stop(agents->agents[i].client);
	}
	for (size_t i = 0; agents && i < agents->count; i++) {
		struct agent *agent = &agents->agents[i];

		if (agent->client)
			agent->failure = tc_agent_client_finish(agent->client, local);
		tc_agent_client_free(TC_TAKE(agent->client));
	}
	return agents ? take_failures(agents) : NULL;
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
		tc_error_free(agent->failure);
		free(agent->name);
		free(agent->path);
		free(agent->fifo_folder);
	}
	tc_key_free(agents->key);
	free(agents->agents);
	free(agents);
}
