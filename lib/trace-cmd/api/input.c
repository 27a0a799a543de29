/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Opens and closes handles. */
#include "api/input.h"

#include <errno.h>

#include "symbols/rooted.h"

#define KNOWN_FLAGS                                                                                \
	(TRACECMD_INPUT_NO_PLUGINS | TRACECMD_INPUT_NO_SYSTEM_PLUGINS | TRACECMD_INPUT_RAW_TIMES | \
	 TRACECMD_INPUT_NO_DATE | TRACECMD_INPUT_LINES)

TC_DEFINE_AUTO(tc_api_file, tc_api_file_put)

struct tc_api_file *tc_api_file_get(struct tc_api_file *file)
{
	atomic_fetch_add(&file->references, 1);
	return file;
}

void tc_api_file_put(struct tc_api_file *file)
{
	if (!file || atomic_fetch_sub(&file->references, 1) != 1)
		return;
	tc_api_tep_free(file->tep);
	tc_trace_auto(&file->trace);
	tc_auto_close(&file->owned_fd);
	pthread_mutex_destroy(&file->lock);
	free(file->symfs);
	free(file);
}

static struct tracecmd_input *new_handle(struct tc_api_file *file, size_t buffer)
{
	struct tracecmd_input *handle = calloc(1, sizeof(*handle));

	if (handle) {
		handle->file = tc_api_file_get(file);
		handle->source = &file->trace->sources[buffer];
		pthread_mutex_lock(&file->lock);
		LIST_INSERT_HEAD(&file->handles, handle, link);
		pthread_mutex_unlock(&file->lock);
	}
	return handle;
}

struct tracecmd_input *tc_api_handle_of(struct tc_api_file *file, const struct tep_record *record)
{
	struct tracecmd_input *handle;

	pthread_mutex_lock(&file->lock);
	for (handle = LIST_FIRST(&file->handles); handle && handle != record->priv;)
		handle = LIST_NEXT(handle, link);
	pthread_mutex_unlock(&file->lock);
	return handle;
}

/* Reads `fd` if `path` is NULL. */
static struct tc_error *open_input(const char *path, int fd,
				   const struct tracecmd_input_options *options,
				   struct tracecmd_input **out)
{
	TC_AUTO(tc_api_file) *file = calloc(1, sizeof(*file));
	struct tc_trace_input input = {
		.path = path,
		.clock = { .raw = options->flags & TRACECMD_INPUT_RAW_TIMES,
			   .no_date = options->flags & TRACECMD_INPUT_NO_DATE,
			   .offset = options->ts_offset },
	};
	char name[32];

	TC_TRY_ALLOC(file);
	file->references = 1;
	file->flags = options->flags;
	file->owned_fd = -1;
	pthread_mutex_init(&file->lock, NULL);
	tc_api_context_of_input(&file->ctx, options);
	file->ctx.ctx.lines = options->flags & TRACECMD_INPUT_LINES;
	if (options->symfs) {
		TC_TRY(tc_check_root(options->symfs));
		TC_TRY_ALLOC(file->ctx.ctx.symfs = file->symfs = strdup(options->symfs));
	}
	if (!path) {
		snprintf(name, sizeof(name), "descriptor %d", fd);
		TC_TRY(tc_file_open_fd(fd, name, &file->ctx.ctx, &input.file));
	}
	TC_TRY(tc_trace_open(&input, 1, &(struct tc_trace_options){ .ctx = &file->ctx.ctx },
			     &file->trace));
	TC_TRY_ALLOC(*out = new_handle(file, 0));
	file->owned_fd = fd;
	return NULL;
}

struct tracecmd_error *tracecmd_input_open(const char *path,
					   const struct tracecmd_input_options *options,
					   struct tracecmd_input **handle)
{
	struct tracecmd_input_options given;

	TC_API_REQUIRE(handle);
	*handle = NULL;
	TC_API_REQUIRE(path);
	TC_API_TRY(tc_api_import(&given, sizeof(given), options, "tracecmd_input_options"));
	TC_API_TRY(tc_api_check_flags(given.flags, KNOWN_FLAGS, "tracecmd_input_options"));
	if (given.flags & TRACECMD_INPUT_RAW_TIMES && given.ts_offset)
		return tc_api_error(tc_error_new(TC_EUSAGE, "raw times cannot have an offset"));
	return tc_api_error(open_input(path, -1, &given, handle));
}

static struct tracecmd_input *open_with_flags(const char *path, int fd, int flags)
{
	struct tracecmd_input_options options = { 0 };
	struct tracecmd_input *handle = NULL;
	struct tc_error *err;

	if (flags & TRACECMD_FL_LOAD_NO_PLUGINS)
		options.flags |= TRACECMD_INPUT_NO_PLUGINS;
	if (flags & TRACECMD_FL_LOAD_NO_SYSTEM_PLUGINS)
		options.flags |= TRACECMD_INPUT_NO_SYSTEM_PLUGINS;
	err = open_input(path, fd, &options, &handle);
	if (err)
		tc_api_fail(NULL, err);
	return handle;
}

struct tracecmd_input *tracecmd_open(const char *file, int flags)
{
	return open_with_flags(file, -1, flags);
}

struct tracecmd_input *tracecmd_open_head(const char *file, int flags)
{
	return open_with_flags(file, -1, flags);
}

struct tracecmd_input *tracecmd_open_fd(int fd, int flags)
{
	return open_with_flags(NULL, fd, flags);
}

int tracecmd_init_data(struct tracecmd_input *handle)
{
	return handle ? 0 : tc_api_refuse(EINVAL);
}

void tracecmd_close(struct tracecmd_input *handle)
{
	if (!handle)
		return;
	pthread_mutex_lock(&handle->file->lock);
	LIST_REMOVE(handle, link);
	pthread_mutex_unlock(&handle->file->lock);
	tc_api_peers_free(handle->peers);
	tc_api_rules_free(handle->rules);
	tc_api_cursors_free(handle->cursors);
	tc_api_file_put(handle->file);
	free(handle);
}

void tracecmd_set_private(struct tracecmd_input *handle, void *data)
{
	handle->private = data;
}

void *tracecmd_get_private(struct tracecmd_input *handle)
{
	return handle->private;
}

uint32_t tc_api_nr_cpus(const struct tracecmd_input *handle)
{
	uint32_t own = handle->source->buffer->nr_cpus;

	return TC_MAX(own, tc_file_meta(handle->source->file)->nr_cpus);
}

int tracecmd_buffer_instances(struct tracecmd_input *handle)
{
	return handle->source->buffer_index ? 0 : (int)handle->file->trace->nr_sources - 1;
}

static bool has_instance(struct tracecmd_input *handle, int index)
{
	return (index >= 0 && index < tracecmd_buffer_instances(handle)) || !tc_api_refuse(EINVAL);
}

const char *tracecmd_buffer_instance_name(struct tracecmd_input *handle, int index)
{
	if (!has_instance(handle, index))
		return NULL;
	return handle->file->trace->sources[index + 1].buffer->name;
}

struct tracecmd_input *tracecmd_buffer_instance_handle(struct tracecmd_input *handle, int index)
{
	struct tracecmd_input *instance =
		has_instance(handle, index) ? new_handle(handle->file, index + 1) : NULL;

	if (instance) {
		instance->ts_offset = handle->ts_offset;
		instance->private = handle->private;
	}
	return instance;
}
