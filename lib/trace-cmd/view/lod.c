/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The index's tables, and their place in the user's cache. */
#include <fcntl.h>

#include "dat/index.h"
#include "spans/cache.h"
#include "spans/transfer.h"
#include "view/segments.h"

/* Raise it when the items, a walk's state or the index's bytes change. */
#define VERSION 2
/* A shorter trace is indexed in a few milliseconds. */
#define WORTH_KEEPING (4U << 20)
#define MAX_LEVEL 32

const char *tc_lod_name(struct tc_lod *lod, const char *text, size_t size)
{
	const char *name = tc_intern(&lod->texts, text, size);

	if (!name || tc_map_get(&lod->name_numbers, (uintptr_t)name))
		return name;
	if (!TC_PUSH(lod->names, lod->nr_names))
		return NULL;
	lod->names[lod->nr_names - 1] = name;
	return tc_map_put(&lod->name_numbers, (uintptr_t)name, tc_number_as_value(lod->nr_names)) ?
		       name :
		       NULL;
}

struct tc_track *tc_lod_add_track(struct tc_lod *lod, uint64_t key)
{
	struct tc_track *track = TC_PUSH(lod->tracks, lod->nr_tracks);

	if (!track || !tc_map_put(&lod->track_numbers, key, tc_number_as_value(lod->nr_tracks)))
		return NULL;
	*track = (struct tc_track){ key, .tgid = (int32_t)key, .depth = 1 };
	return track;
}

static void transfer_extent(struct tc_transfer *t, struct tc_extent *extent)
{
	TRANSFER(t, extent->offset);
	TRANSFER(t, extent->size);
	TRANSFER(t, extent->crc);
}

static void transfer_segment(struct tc_transfer *t, struct tc_lod *lod, size_t index)
{
	struct tc_segment *s = &lod->segments[index];

	TRANSFER(t, s->first);
	TRANSFER(t, s->last);
	TRANSFER(t, s->earliest);
	TRANSFER(t, s->latest);
	TRANSFER(t, s->offset);
	transfer_extent(t, &s->list);
	TRANSFER_UP_TO(t, s->level, index ? MAX_LEVEL : 0);
	for (size_t i = 0; s->level && i < TC_FAN_OUT; i++) {
		TRANSFER_UP_TO(t, s->children[i], index - 1);
		tc_transfer_require(t, lod->segments[s->children[i]].level == s->level - 1);
	}
	transfer_extent(t, &s->checkpoint);
	TRANSFER(t, s->first_row);
	TRANSFER_UP_TO(t, s->checkpoint_row, s->first_row);
	TRANSFER(t, s->nr_rows);
}

static const char *transfer_text(struct tc_transfer *t, struct tc_lod *lod, const char *text)
{
	uint64_t size = tc_transfer_number(t, text ? strlen(text) + 1 : 0, UINT64_MAX);

	if (t->out) {
		tc_buf_puts(t->out, text ? text : "");
		return text;
	}
	tc_transfer_require(t, size <= (uint64_t)(t->end - t->in) + 1);
	if (!size-- || t->failed)
		return NULL;
	text = tc_lod_name(lod, (const char *)t->in, size);
	t->in += size;
	t->failed |= !text;
	return text;
}

static void transfer_track(struct tc_transfer *t, struct tc_lod *lod, size_t index)
{
	uint64_t key = tc_transfer_number(t, t->out ? lod->tracks[index].key : 0,
					  tc_track_key(TC_TRACK_FIELD, 0));
	struct tc_track *track = t->out ? &lod->tracks[index] : tc_lod_add_track(lod, key);

	t->failed |= !track;
	if (!track)
		return;
	track->comm = transfer_text(t, lod, track->comm);
	track->tgid = (int32_t)tc_transfer_number(t, (uint32_t)track->tgid, UINT32_MAX);
	TRANSFER_UP_TO(t, track->depth, TC_MAX_ITEM_DEPTH);
	tc_transfer_require(t,
			    tc_track_kind(key) != TC_TRACK_EVENT ||
				    tc_schema_event_at(lod->trace->sources->schema, (uint32_t)key));
}

static void transfer_tables(struct tc_transfer *t, struct tc_lod *lod)
{
	uint64_t count = tc_transfer_number(t, lod->nr_names, UINT64_MAX);

	for (size_t i = 0; i < count && !t->failed; i++)
		transfer_text(t, lod, t->out ? lod->names[i] : NULL);
	lod->status.limit = transfer_text(t, lod, lod->status.limit);
	count = tc_transfer_number(t, lod->nr_tracks, UINT64_MAX);
	for (size_t i = 0; i < count && !t->failed; i++)
		transfer_track(t, lod, i);
	count = tc_transfer_number(t, lod->nr_segments, UINT64_MAX);
	for (size_t i = 0; i < count && !t->failed; i++) {
		t->failed = !t->out && !TC_PUSH(lod->segments, lod->nr_segments);
		if (!t->failed)
			transfer_segment(t, lod, i);
	}
	count = tc_transfer_number(t, lod->nr_roots, lod->nr_segments);
	for (size_t i = 0; i < count && !t->failed; i++) {
		t->failed = !t->out && !TC_PUSH(lod->roots, lod->nr_roots);
		if (!t->failed)
			TRANSFER_UP_TO(t, lod->roots[i], lod->nr_segments - 1);
	}
}

/* In the cache; 0 if it does not belong there. */
static uint64_t name_of(const struct tc_lod *lod)
{
	const struct tc_trace *trace = lod->trace;
	uint64_t identity = tc_file_identity(trace->files[0]), size = 0;

	for (const struct tc_source *s = trace->sources; s < trace->sources + trace->nr_sources;
	     s++) {
		for (uint32_t cpu = 0; cpu < s->buffer->nr_cpus; cpu++)
			size += tc_file_cpu_size(s->file, s->buffer_index, cpu);
	}
	/* Those two options change the names of frames. */
	if (!identity || size < WORTH_KEEPING ||
	    (trace->ctx && (trace->ctx->symfs || trace->ctx->lines)))
		return 0;
	return TC_HASH(identity, tc_file_fingerprint(trace->files[0]), VERSION,
		       TC_SPANS_STATE_VERSION, TC_NR_TRACK_KINDS,
		       lod->field ? lod->event->index + 1 : 0,
		       lod->field ? lod->field - lod->event->fields : 0);
}

/* The file ends with its tables, and then their struct tc_extent as this machine has it. */
void tc_lod_keep(struct tc_lod *lod)
{
	TC_AUTO_BUF bytes = { 0 };
	struct tc_transfer t = { .out = &bytes };
	TC_AUTO(tc_outfile) *file = TC_TAKE(lod->file);
	TC_AUTO(tc_error) *err = NULL;
	struct tc_extent tables;

	/* A later reader would pass over the damage, and not tell of it. */
	if (!file || !tc_file_is_intact(lod->trace->files[0]) || name_of(lod) != lod->name)
		return;
	transfer_tables(&t, lod);
	err = tc_lod_append(lod, &bytes, &tables);
	if (err)
		return;
	tc_buf_add(&bytes, &tables, sizeof(tables));
	err = tc_lod_append(lod, &bytes, NULL);
	if (!err)
		tc_cache_commit(file);
}

bool tc_lod_load_tables(struct tc_lod *lod, struct tc_blob bytes)
{
	struct tc_transfer t = { .in = bytes.data,
				 .end = (const uint8_t *)bytes.data + bytes.size };

	transfer_tables(&t, lod);
	lod->status.progress = 1;
	lod->status.reached = UINT64_MAX;
	return !t.failed;
}

static bool load(struct tc_lod *lod)
{
	TC_AUTO(tc_error) *err = NULL;
	TC_AUTO_BUF bytes = { 0 };
	struct tc_extent tables;

	lod->fd = lod->name ? tc_cache_open(lod->name, &lod->path, &lod->size) : -1;
	if (lod->fd < 0 || lod->size < sizeof(tables))
		return false;
	err = tc_pread_all(lod->fd, &tables, sizeof(tables), lod->size - sizeof(tables), lod->path);
	if (err || tables.size > lod->size || (err = tc_lod_fetch(lod, tables, &bytes)))
		return false;
	return tc_lod_load_tables(lod, (struct tc_blob){ bytes.data, bytes.len });
}

static struct tc_lod *new_empty(struct tc_trace *trace, const struct tc_event *event,
				const struct tc_field *field)
{
	struct tc_lod *lod = malloc(sizeof(*lod));

	if (!lod)
		return NULL;
	*lod = (struct tc_lod){ trace, event, field, .fd = -1, .lock = PTHREAD_RWLOCK_INITIALIZER };
	lod->name = name_of(lod);
	return lod;
}

struct tc_error *tc_lod_new(struct tc_trace *trace, const struct tc_event *event,
			    const struct tc_field *field, struct tc_lod **out)
{
	TC_AUTO(tc_lod) *lod = new_empty(trace, event, field);

	TC_TRY_ALLOC(lod);
	if (!load(lod)) {
		tc_lod_free(lod);
		TC_TRY_ALLOC(lod = new_empty(trace, event, field));
		lod->file = lod->name ? tc_cache_create(lod->name) : NULL;
		if (lod->file)
			lod->fd = fcntl(lod->file->fd, F_DUPFD_CLOEXEC, 0);
		else
			TC_TRY(tc_scratch_open(NULL, &lod->fd));
	}
	*out = TC_TAKE(lod);
	return NULL;
}

void tc_lod_free(struct tc_lod *lod)
{
	if (!lod)
		return;
	tc_auto_close(&lod->fd);
	if (lod->file)
		tc_outfile_free(lod->file);
	pthread_rwlock_destroy(&lod->lock);
	tc_map_free(&lod->track_numbers, NULL);
	tc_map_free(&lod->name_numbers, NULL);
	tc_intern_free(&lod->texts);
	free(lod->path);
	free(lod->segments);
	free(lod->roots);
	free(lod->tracks);
	free(lod->names);
	free(lod);
}

struct tc_lod_status tc_lod_status(struct tc_lod *lod)
{
	TC_LOD_HOLD(lod, rdlock);
	struct tc_lod_status status = lod->status;

	status.nr_tracks = lod->nr_tracks;
	return status;
}

struct tc_error *tc_lod_tracks(struct tc_lod *lod, struct tc_track **out, size_t *count)
{
	TC_LOD_HOLD(lod, rdlock);

	TC_TRY_ALLOC(*out = calloc(lod->nr_tracks + 1, sizeof(**out)));
	for (*count = 0; *count < lod->nr_tracks; ++*count)
		(*out)[*count] = lod->tracks[*count];
	return NULL;
}
