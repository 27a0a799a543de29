/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <fcntl.h>

#include "dat/file-private.h"
#include "symbols/user.h"

static struct tc_file *file_new(const char *name, const struct tc_context *ctx)
{
	TC_AUTO(tc_file) *file = calloc(1, sizeof(*file));

	if (!file)
		return NULL;
	pthread_mutex_init(&file->lock, NULL);
	pthread_mutex_init(&file->latency_lock, NULL);
	for (int part = 0; part < TC_NR_PARTS; part++)
		pthread_mutex_init(&file->part_locks[part], NULL);
	file->input.fd = -1;
	file->ctx = ctx;
	file->name = strdup(name);
	return file->name ? TC_TAKE(file) : NULL;
}

static struct tc_error *find_user_names(struct tc_file *file)
{
	for (size_t i = 0; i < file->meta->nr_options; i++) {
		const struct tc_option *option = &file->meta->options[i];
		bool is_procmaps = option->id == TC_OPTION_PROCMAPS;

		if (!is_procmaps && option->id != TC_OPTION_MAPPINGS &&
		    option->id != TC_OPTION_USER_NAMES)
			continue;
		if (!file->user_names)
			TC_TRY(tc_user_names_new(file->ctx, file->name, file->swap,
						 &file->user_names));
		TC_TRY(tc_user_names_add(file->user_names, option->payload, is_procmaps));
	}
	return NULL;
}

static struct tc_error *make_schema(struct tc_file *file)
{
	const struct tc_option *uname = tc_meta_option(file->meta, TC_OPTION_UNAME);
	struct tc_schema_source source = {
		file->meta->layout,
		file->meta->formats,
		file->meta->nr_formats,
		tc_file_part_shown,
		file,
		file->ctx,
		NULL,
	};

	TC_TRY(find_user_names(file));
	source.user_names = file->user_names;
	TC_TRY(tc_schema_new(&source, &file->schema));
	return tc_schema_set_uname(file->schema, uname ? uname->payload.data : NULL);
}

static struct tc_error *read_headers(struct tc_file *file)
{
	TC_AUTO_WINDOW w = { .input = &file->input };

	file->outline.size = file->input.size;
	if (file->input.flaw)
		tc_file_note(file, NULL, "%s", file->input.flaw->text);
	TC_TRY(tc_read_start(file, &w));
	return file->format.version == 6 ? tc_read_v6(file, &w) : tc_read_v7(file, &w);
}

static struct tc_error *load(struct tc_file *file)
{
	struct tc_error *err = read_headers(file);

	if (err && file->input.flaw)
		return tc_error_wrap(err, "%s", file->input.flaw->text);
	TC_TRY(err);
	TC_TRY(tc_file_map_chunks(file));
	tc_index_free(&file->index);
	TC_TRY(tc_file_tell_notices(file));
	return make_schema(file);
}

/* Goes on from the opening of the file's input, whose result is `err`. */
static struct tc_error *finish_open(struct tc_file **file, struct tc_error *err,
				    struct tc_file **out)
{
	TC_TRY(tc_error_wrap(err ? err : load(*file), "%s", (*file)->name));
	*out = TC_TAKE(*file);
	return NULL;
}

struct tc_error *tc_file_open_fd(int fd, const char *name, const struct tc_context *ctx,
				 struct tc_file **out)
{
	TC_AUTO(tc_file) *file = file_new(name, ctx);

	TC_TRY_ALLOC(file);
	return finish_open(&file, tc_input_open(&file->input, fd, ctx), out);
}

struct tc_error *tc_file_open(const char *path, const struct tc_context *ctx, struct tc_file **out)
{
	TC_AUTO_CLOSE int fd = -1;

	if (tc_streq(path, "-")) {
		if (isatty(STDIN_FILENO))
			return tc_error_new(TC_EUSAGE, "standard input is a terminal, not a trace");
		return tc_file_open_fd(STDIN_FILENO, "standard input", ctx, out);
	}
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return tc_error_errno(errno, "%s: cannot open", path);
	return tc_file_open_fd(fd, path, ctx, out);
}

struct tc_error *tc_file_open_memory(const void *data, size_t size, const char *name,
				     const struct tc_context *ctx, struct tc_file **out)
{
	TC_AUTO(tc_file) *file = file_new(name, ctx);

	TC_TRY_ALLOC(file);
	return finish_open(&file, tc_input_from_memory(&file->input, data, size), out);
}

struct tc_error *tc_file_from_meta(const struct tc_meta *meta, const char *name,
				   const struct tc_context *ctx, struct tc_file **out)
{
	TC_AUTO(tc_file) *file = file_new(name, ctx);

	TC_TRY_ALLOC(file);
	file->format = (struct tc_file_format){ 7, TC_CODEC_NONE };
	file->swap = tc_layout_swap(&meta->layout);
	TC_TRY(tc_meta_copy(meta, &file->meta));
	TC_TRY(make_schema(file));
	*out = TC_TAKE(file);
	return NULL;
}

struct tc_error *tc_file_parse_head(const void *data, size_t size, struct tc_meta **meta,
				    struct tc_file_format *format)
{
	TC_AUTO(tc_file) *file = file_new("metadata", NULL);
	TC_AUTO(tc_meta) *copy = NULL;

	TC_TRY_ALLOC(file);
	file->head_only = true;
	TC_TRY(tc_input_from_memory(&file->input, data, size));
	TC_TRY(read_headers(file));
	TC_TRY(tc_file_copy_meta(file, &copy));
	if (file->nr_losses)
		return tc_error_new(TC_ECORRUPT, "%s", file->losses[0].cause);
	*meta = TC_TAKE(copy);
	if (format)
		*format = file->format;
	return NULL;
}

static void free_outline(struct tc_outline *outline)
{
	for (size_t i = 0; i < outline->nr_options; i++)
		free((void *)outline->options[i].payload.data);
	for (size_t i = 0; i < outline->nr_systems; i++)
		free(outline->systems[i].name);
	for (size_t i = 0; i < outline->nr_tables; i++) {
		free(outline->tables[i].cpus);
		free(outline->tables[i].clock_text);
	}
	free(outline->options);
	free(outline->sections);
	free(outline->systems);
	free(outline->tables);
	free(outline->version);
	free(outline->codec_version);
}

void tc_file_close(struct tc_file *file)
{
	if (!file)
		return;
	tc_map_free(&file->attachments, file->release_attachment);
	if (file->schema)
		tc_schema_free(file->schema);
	tc_user_names_free(file->user_names);
	for (size_t i = 0; i < file->nr_buffers; i++) {
		struct tc_buffer_data *buffer = &file->buffers[i];

		for (uint32_t cpu = 0; cpu < buffer->nr_cpus; cpu++)
			free(buffer->cpus[cpu].chunks);
		free(buffer->cpus);
		tc_buf_free(&buffer->latency.bytes);
	}
	for (int part = 0; part < TC_NR_PARTS; part++) {
		tc_buf_free(&file->parts[part].bytes);
		pthread_mutex_destroy(&file->part_locks[part]);
	}
	for (size_t i = 0; i < file->nr_losses; i++)
		free(file->losses[i].cause);
	tc_file_free_spares(file);
	free_outline(&file->outline);
	tc_index_free(&file->index);
	tc_meta_free(file->meta);
	tc_input_close(&file->input);
	pthread_mutex_destroy(&file->lock);
	pthread_mutex_destroy(&file->latency_lock);
	free(file->losses);
	free(file->buffers);
	free(file->name);
	free(file);
}

const char *tc_file_name(const struct tc_file *file)
{
	return file->name;
}

const struct tc_context *tc_file_context(const struct tc_file *file)
{
	return file->ctx;
}

struct tc_file_format tc_file_format(const struct tc_file *file)
{
	return file->format;
}

const struct tc_meta *tc_file_meta(const struct tc_file *file)
{
	return file->meta;
}

const struct tc_outline *tc_file_outline(const struct tc_file *file)
{
	return &file->outline;
}

struct tc_schema *tc_file_schema(struct tc_file *file)
{
	return file->schema;
}

struct tc_error *tc_file_copy_meta(struct tc_file *file, struct tc_meta **out)
{
	TC_AUTO(tc_meta) *copy = NULL;

	TC_TRY(tc_meta_copy(file->meta, &copy));
	for (int part = 0; part < TC_NR_PARTS; part++) {
		struct tc_blob blob = tc_file_part(file, part);

		if (blob.size)
			TC_TRY(tc_meta_set_part(copy, part, blob.data, blob.size));
	}
	for (size_t i = 0; i < copy->nr_buffers; i++) {
		struct tc_blob text = tc_file_latency_text(file, i);

		if (copy->buffers[i].is_latency)
			TC_TRY(tc_meta_set_latency_text(copy, i, text.data, text.size));
	}
	*out = TC_TAKE(copy);
	return NULL;
}
