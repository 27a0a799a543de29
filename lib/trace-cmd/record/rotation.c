/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/rotation.h"

#include <pthread.h>

#include "capture/spool-sink.h"

#define LOOK_INTERVAL (20 * TC_NSEC_PER_MSEC)
/* Far longer than an event waits in the ring, so that no task is forgotten before its last. */
#define SWEEP_INTERVAL (10 * TC_NSEC_PER_SEC)

struct rotated_file {
	struct tc_sink *spool;
	char *path;
};

struct tc_rotation {
	struct tc_sink sink;
	struct tc_rotation_limit limit;
	struct tc_series *series;
	struct tc_session *session;
	pthread_rwlock_t lock; /* held to read by whoever uses `file`, and to write to replace it */
	struct rotated_file file;
	struct tc_buf names; /* the latest, which a new spool needs in case it must be restored */
	struct tc_strings threads;
	uint64_t due, last_sweep; /* by tc_now() */
};

static struct tc_rotation *self(struct tc_sink *sink)
{
	return TC_CONTAINER_OF(sink, struct tc_rotation, sink);
}

static void free_file(struct rotated_file *file)
{
	tc_sink_free(TC_TAKE(file->spool));
	free(TC_TAKE(file->path));
}

static struct tc_error *begin_file(struct tc_rotation *r, const struct tc_meta *meta,
				   struct rotated_file *file)
{
	struct tc_spool_options options;

	TC_TRY(tc_series_next(r->series, &options, &file->path));
	/* Only the first file can have its metadata packed before events come. */
	options.pack_first &= !r->due;
	TC_TRY(tc_spool_sink_new(&options, &file->spool));
	return file->spool->begin(file->spool, meta);
}

static struct tc_error *end_file(struct tc_rotation *r, const struct rotated_file *file,
				 struct tc_meta *meta)
{
	TC_TRY(tc_series_label(r->series, file->path, meta));
	TC_TRY(file->spool->end(file->spool, meta));
	return tc_series_add(
		r->series,
		&(struct tc_saved){ file->path, TC_UNCOUNTED,
				    .bytes = tc_spool_sink_totals(file->spool).file_bytes });
}

static struct tc_error *begin(struct tc_sink *sink, const struct tc_meta *meta)
{
	return begin_file(self(sink), meta, &self(sink)->file);
}

static struct tc_error *add_pages(struct tc_sink *sink, size_t buffer, uint32_t cpu,
				  const void *pages, size_t size)
{
	struct tc_rotation *r = self(sink);
	struct tc_error *err;

	pthread_rwlock_rdlock(&r->lock);
	err = r->file.spool->pages(r->file.spool, buffer, cpu, pages, size);
	pthread_rwlock_unlock(&r->lock);
	return err;
}

static struct tc_error *splice_pages(struct tc_sink *sink, size_t buffer, uint32_t cpu, int pipe,
				     size_t size)
{
	struct tc_rotation *r = self(sink);
	struct tc_error *err;

	pthread_rwlock_rdlock(&r->lock);
	err = r->file.spool->splice(r->file.spool, buffer, cpu, pipe, size);
	pthread_rwlock_unlock(&r->lock);
	return err;
}

/* Only one thread gives names. */
static struct tc_error *set_names(struct tc_sink *sink, const void *text, size_t size)
{
	struct tc_rotation *r = self(sink);
	struct tc_error *err;

	pthread_rwlock_rdlock(&r->lock);
	r->names.len = 0;
	tc_buf_add(&r->names, text, size);
	err = tc_buf_error(&r->names) ?: r->file.spool->names(r->file.spool, text, size);
	pthread_rwlock_unlock(&r->lock);
	return err;
}

static struct tc_error *end(struct tc_sink *sink, const struct tc_meta *meta)
{
	TC_AUTO(tc_meta) *copy = NULL;

	TC_TRY(tc_meta_copy(meta, &copy));
	return end_file(self(sink), &self(sink)->file, copy);
}

struct tc_error *tc_rotation_new(const struct tc_rotation_limit *limit, struct tc_series *series,
				 struct tc_session *session, struct tc_rotation **out)
{
	struct tc_rotation *r = malloc(sizeof(*r));

	TC_TRY_ALLOC(r);
	*r = (struct tc_rotation){
		.sink = { begin, add_pages, splice_pages, set_names, .end = end },
		.limit = *limit,
		.series = series,
		.session = session,
		/* Otherwise busy readers could put off the change for ever. */
		.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
	};
	*out = r;
	return NULL;
}

void tc_rotation_free(struct tc_rotation *r)
{
	if (!r)
		return;
	free_file(&r->file);
	tc_buf_free(&r->names);
	tc_strings_free(&r->threads);
	free(r);
}

struct tc_sink *tc_rotation_sink(struct tc_rotation *r)
{
	return &r->sink;
}

/* `file` becomes the one that the readers fill, and is set to the one that they did. */
static struct tc_error *exchange(struct tc_rotation *r, struct rotated_file *file)
{
	struct rotated_file next = *file;
	struct tc_error *err;

	pthread_rwlock_wrlock(&r->lock);
	*file = r->file;
	r->file = next;
	err = r->names.len ? next.spool->names(next.spool, r->names.data, r->names.len) : NULL;
	pthread_rwlock_unlock(&r->lock);
	return err;
}

/* Each spool has threads of its own, whose ids may go to other tasks once it is finished. */
static struct tc_error *rotate(struct tc_rotation *r)
{
	__attribute__((cleanup(free_file))) struct rotated_file file = { 0 };
	TC_AUTO(tc_meta) *meta = NULL;

	TC_TRY(begin_file(r, tc_session_meta(r->session), &file));
	TC_TRY(tc_session_hide_anew(r->session, &r->threads));
	TC_TRY(exchange(r, &file));
	TC_TRY(tc_session_meta_now(r->session, &meta));
	TC_TRY(end_file(r, &file, meta));
	TC_TRY(tc_session_hide_anew(r->session, &r->threads));
	return NULL;
}

struct tc_error *tc_rotation_tick(struct tc_rotation *r, bool force, uint64_t *pause, bool *stop)
{
	uint64_t now = tc_now(), bytes = tc_spool_sink_totals(r->file.spool).page_bytes;

	if (!r->due) {
		r->due = r->limit.time ? now + r->limit.time : UINT64_MAX;
		TC_TRY(tc_session_hide_anew(r->session, &r->threads));
	}
	if (!force && now < r->due && bytes < (r->limit.bytes ?: UINT64_MAX)) {
		*pause = TC_MIN(*pause,
				TC_MIN(r->due - now, r->limit.bytes ? LOOK_INTERVAL : *pause));
		return NULL;
	}
	*pause = 0;
	*stop |= tc_series_room(r->series) <= 1;
	if (*stop)
		return NULL;
	/* A change that is a little late does not put off the rest. */
	if (r->limit.time)
		r->due = (now >= r->due && now - r->due < r->limit.time ? r->due : now) +
			 r->limit.time;
	TC_TRY(rotate(r));
	if (now - r->last_sweep < SWEEP_INTERVAL)
		return NULL;
	r->last_sweep = now;
	return tc_session_forget_tasks(r->session, &(uint64_t){ 0 });
}
