/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/snapshots.h"

#include <inttypes.h>
#include <pthread.h>

#include "capture/side-files.h"
#include "capture/spool-sink.h"

struct tc_snapshots {
	struct tc_sink intake; /* begins a file at the first page */
	pthread_mutex_t lock;
	struct tc_spool_options options;
	struct tc_meta *meta;
	struct tc_cpu_readers readers;
	struct tc_sink *file;
	char *path;
	uint64_t saved; /* events, in earlier files */
};

static struct tc_error *take_pages(struct tc_sink *sink, size_t buffer, uint32_t cpu,
				   const void *pages, size_t size)
{
	struct tc_snapshots *s = TC_CONTAINER_OF(sink, struct tc_snapshots, intake);
	struct tc_spool_options options = s->options;

	if (!s->file) {
		TC_AUTO(tc_sink) *file = NULL;

		free(s->path);
		options.output = s->path = tc_side_file_path(s->options.output, "snapshot");
		TC_TRY_ALLOC(s->path);
		TC_TRY(tc_spool_sink_new(&options, &file));
		TC_TRY(file->begin(file, s->meta));
		s->file = TC_TAKE(file);
	}
	return s->file->pages(s->file, buffer, cpu, pages, size);
}

struct tc_error *tc_snapshots_new(const struct tc_meta *meta, const struct tc_strings *instances,
				  const struct tc_spool_options *options,
				  struct tc_address_tap *tap, struct tc_snapshots **out)
{
	struct tc_snapshots *s = *out = malloc(sizeof(*s));

	TC_TRY_ALLOC(s);
	*s = (struct tc_snapshots){ .intake.pages = take_pages,
				    .lock = PTHREAD_MUTEX_INITIALIZER,
				    .options = *options,
				    .readers.tap = tap };
	s->options.max_cpu_bytes = 0;
	s->options.pack_first = false;
	TC_TRY(tc_meta_copy(meta, &s->meta));
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		s->meta->buffers[i].is_latency = false;
		if (!tc_strings_has(instances, meta->buffers[i].name))
			s->meta->buffers[i].nr_cpus = 0;
	}
	return tc_cpu_readers_open(&s->readers, s->meta, "snapshot_raw");
}

void tc_snapshots_free(struct tc_snapshots *s)
{
	if (!s)
		return;
	tc_cpu_readers_free(&s->readers);
	tc_sink_free(s->file);
	tc_meta_free(s->meta);
	free(s->path);
	free(s);
}

struct tc_error *tc_snapshots_drain(struct tc_snapshots *s)
{
	struct tc_error *err;

	pthread_mutex_lock(&s->lock);
	err = tc_cpu_readers_read(&s->readers, TC_REACH_END, &s->intake);
	pthread_mutex_unlock(&s->lock);
	return err;
}

static struct tc_error *save(struct tc_snapshots *s, struct tc_blob names,
			     struct tc_user_code *code, char **notice)
{
	TC_AUTO(tc_sink) *file = TC_TAKE(s->file);
	uint64_t before = s->saved;

	if (!file)
		return NULL;
	s->saved = 0;
	for (size_t i = 0; i < s->readers.count; i++)
		s->saved += s->readers.items[i].kept;
	TC_TRY(tc_meta_set_part(s->meta, TC_PART_CMDLINES, names.data, names.size));
	TC_TRY(tc_metadata_add_formats_by_id(s->meta, s->readers.ids));
	TC_TRY(tc_metadata_read_part(s->meta, TC_PART_PRINTK));
	TC_TRY(code ? tc_user_code_add_tables(code, s->meta) : NULL);
	TC_TRY(file->end(file, s->meta));
	tc_meta_remove_options(s->meta, TC_OPTION_MAPPINGS);
	tc_meta_remove_options(s->meta, TC_OPTION_USER_NAMES);
	*notice = tc_format("a snapshot took %" PRIu64 " events out of the buffer: they are in %s",
			    s->saved - before, s->path);
	TC_TRY_ALLOC(*notice);
	return NULL;
}

struct tc_error *tc_snapshots_save(struct tc_snapshots *s, struct tc_blob names,
				   struct tc_user_code *code, char **notice)
{
	struct tc_error *err = tc_snapshots_drain(s);

	pthread_mutex_lock(&s->lock);
	err = tc_error_first(err, save(s, names, code, notice));
	pthread_mutex_unlock(&s->lock);
	return err;
}
