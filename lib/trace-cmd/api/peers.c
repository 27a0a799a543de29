/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Hosts and their guests. */
#include <errno.h>

#include "api/input.h"
#include "base/cursor.h"
#include "net/timeline.h"

/* A GUEST option. */
struct guest {
	const char *name;
	uint64_t trace_id;
	uint32_t nr_cpus;
	int *pids;
};

struct tracecmd_cpu_map {
	struct tracecmd_input *guest;
	int host_pid;
	void *private;
};

struct tc_api_peers {
	struct guest *guests; /* that the file names */
	size_t nr_guests;
	/* The host and the guests that were mapped together form a ring. */
	struct tc_api_peers *next;
	struct tracecmd_cpu_map *maps; /* by CPU, if this is such a guest */
	uint32_t nr_maps;
};

TC_DEFINE_AUTO(tc_api_peers, tc_api_peers_free)

static struct tc_cursor option_cursor(const struct tc_meta *meta, const struct tc_option *option)
{
	return (struct tc_cursor){ .data = option->payload.data,
				   .size = option->payload.size,
				   .swap = tc_layout_swap(&meta->layout) };
}

unsigned long long tracecmd_get_traceid(struct tracecmd_input *handle)
{
	return tc_meta_trace_id(tc_file_meta(handle->source->file));
}

/* A fault of the option is left in the cursor. */
static struct tc_error *parse_guest(struct tc_cursor *c, struct guest *guest)
{
	guest->name = tc_cursor_str(c, "name");
	guest->trace_id = tc_cursor_u64(c, "trace id");
	guest->nr_cpus = tc_cursor_u32(c, "CPU count");
	if (guest->nr_cpus > TC_MAX_CPUS)
		tc_cursor_fail(c, "it has %u CPUs", guest->nr_cpus);
	if (c->err)
		return NULL;
	TC_TRY_ALLOC(guest->pids = calloc(guest->nr_cpus + 1, sizeof(*guest->pids)));
	for (uint32_t i = 0; i < guest->nr_cpus && !c->err; i++) {
		uint32_t cpu = tc_cursor_u32(c, "CPU"), pid = tc_cursor_u32(c, "pid");

		if (cpu < guest->nr_cpus)
			guest->pids[cpu] = (int)pid;
		else
			tc_cursor_fail(c, "it has no CPU %u", cpu);
	}
	return NULL;
}

static struct tc_error *need_peers(struct tracecmd_input *handle)
{
	const struct tc_meta *meta = tc_file_meta(handle->source->file);
	TC_AUTO(tc_api_peers) *peers = NULL;

	if (handle->peers)
		return NULL;
	TC_TRY_ALLOC(peers = calloc(1, sizeof(*peers)));
	peers->next = peers;
	for (size_t i = 0; i < meta->nr_options; i++) {
		struct tc_cursor c = option_cursor(meta, &meta->options[i]);
		struct guest *guest;

		if (meta->options[i].id != TC_OPTION_GUEST)
			continue;
		TC_TRY_ALLOC(guest = TC_PUSH(peers->guests, peers->nr_guests));
		TC_TRY(parse_guest(&c, guest));
		if (!c.err)
			continue;
		tc_log(&handle->file->ctx.ctx, TC_LOG_WARNING, "%s: a guest is left out: %s",
		       tc_file_name(handle->source->file), c.err->text);
		tc_error_free(c.err);
		free(guest->pids);
		peers->nr_guests--;
	}
	handle->peers = TC_TAKE(peers);
	return NULL;
}

static void unmap(struct tc_api_peers *peers)
{
	struct tc_api_peers *before = peers;

	while (before->next != peers)
		before = before->next;
	before->next = peers->next;
	peers->next = peers;
	free(TC_TAKE(peers->maps));
	peers->nr_maps = 0;
}

void tc_api_peers_free(struct tc_api_peers *peers)
{
	if (!peers)
		return;
	unmap(peers);
	for (size_t i = 0; i < peers->nr_guests; i++)
		free(peers->guests[i].pids);
	free(peers->guests);
	free(peers);
}

static const struct guest *find_guest(const struct tc_api_peers *host, uint64_t trace_id)
{
	for (size_t i = 0; i < host->nr_guests; i++) {
		if (host->guests[i].trace_id == trace_id)
			return &host->guests[i];
	}
	return NULL;
}

int tracecmd_get_guest_cpumap(struct tracecmd_input *handle, unsigned long long trace_id,
			      const char **name, int *vcpu_count, const int **cpu_pid)
{
	struct tc_error *err = need_peers(handle);
	const struct guest *guest;

	if (err)
		return tc_api_input_fail(handle, err);
	guest = find_guest(handle->peers, trace_id);
	if (!guest)
		return tc_api_refuse(ENOENT);
	if (name)
		*name = guest->name;
	if (vcpu_count)
		*vcpu_count = (int)guest->nr_cpus;
	if (cpu_pid)
		*cpu_pid = guest->pids;
	return 0;
}

static struct tc_error *map_guest(struct tc_api_peers *host, struct tracecmd_input *handle,
				  const struct guest *guest)
{
	struct tc_api_peers *peers;

	TC_TRY(need_peers(handle));
	peers = handle->peers;
	unmap(peers);
	TC_TRY_ALLOC(peers->maps = calloc(guest->nr_cpus + 1, sizeof(*peers->maps)));
	peers->nr_maps = guest->nr_cpus;
	for (uint32_t cpu = 0; cpu < guest->nr_cpus; cpu++)
		peers->maps[cpu] = (struct tracecmd_cpu_map){ handle, guest->pids[cpu], NULL };
	peers->next = host->next;
	host->next = peers;
	return NULL;
}

int tracecmd_map_vcpus(struct tracecmd_input **handles, int nr_handles)
{
	struct tc_error *err;
	int mapped = 0;

	if (!handles || nr_handles < 1)
		return tc_api_refuse(EINVAL);
	err = need_peers(handles[0]);
	for (int i = 1; i < nr_handles && !err; i++) {
		const struct guest *guest =
			find_guest(handles[0]->peers, tracecmd_get_traceid(handles[i]));

		if (guest && handles[i] != handles[0]) {
			err = map_guest(handles[0]->peers, handles[i], guest);
			mapped++;
		}
	}
	return err ? tc_api_input_fail(handles[0], err) : mapped;
}

struct tracecmd_cpu_map *tracecmd_get_cpu_map(struct tracecmd_input *handle, int cpu)
{
	const struct tc_api_peers *peers = handle->peers;

	return peers && cpu >= 0 && (uint32_t)cpu < peers->nr_maps ? &peers->maps[cpu] : NULL;
}

struct tracecmd_cpu_map *tracecmd_map_find_by_host_pid(struct tracecmd_input *handle, int host_pid)
{
	const struct tc_api_peers *peers = handle->peers;

	while (peers) {
		for (uint32_t cpu = 0; cpu < peers->nr_maps; cpu++) {
			if (peers->maps[cpu].host_pid == host_pid)
				return &peers->maps[cpu];
		}
		peers = peers->next == handle->peers ? NULL : peers->next;
	}
	return NULL;
}

struct tracecmd_input *tracecmd_map_get_guest(struct tracecmd_cpu_map *map)
{
	return map->guest;
}

int tracecmd_map_get_host_pid(struct tracecmd_cpu_map *map)
{
	return map->host_pid;
}

void tracecmd_map_set_private(struct tracecmd_cpu_map *map, void *data)
{
	map->private = data;
}

void *tracecmd_map_get_private(struct tracecmd_cpu_map *map)
{
	return map->private;
}
