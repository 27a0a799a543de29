/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Brings a live spool to the disk, from a thread of its own, so that no reader waits for that. It
 * goes file by file: to sync the whole file system would disturb the workload that is traced.
 */
#include <errno.h>
#include <time.h>

#include "base/io.h"
#include "dat/spool-private.h"

/* So many bytes that are both packed and raw bring on an early round, for the chunks alone. */
#define MAX_DOUBLED ((uint64_t)32 << 20)

struct round {
	struct tc_spool *spool;
	bool chunks_only;
	bool last; /* it goes on although the spool is stopping */
	struct tc_strings paths;
};

static bool add_path(struct round *r, char *path)
{
	TC_AUTO_FREE char *owned = path;

	return owned && tc_strings_add(&r->paths, owned);
}

static struct tc_error *list_lane(struct round *r, struct spool_lane *lane)
{
	const struct tc_spool_dir *dir = &r->spool->dir;
	uint64_t retired = lane->retired, from;

	lane->round.packed = lane->packed;
	lane->round.written = r->chunks_only ? lane->synced : lane->written;
	if (lane->round.packed > retired)
		TC_TRY_ALLOC(add_path(r, tc_spool_packed_path(dir, lane->buffer, lane->cpu)));
	from = TC_MAX(retired, lane->round.packed);
	from = TC_MAX(from, lane->synced);
	while (from < lane->round.written) {
		from -= from % lane->segment_size;
		TC_TRY_ALLOC(add_path(r, tc_spool_raw_path(dir, lane->buffer, lane->cpu, from)));
		from += lane->segment_size;
	}
	return NULL;
}

static struct tc_error *sync_metadata(struct round *r)
{
	struct tc_spool *s = r->spool;
	TC_AUTO_BUF names = { 0 };
	bool journal_synced;

	pthread_mutex_lock(&s->lock);
	if (!s->names_synced)
		tc_buf_add(&names, s->dir.meta->parts[TC_PART_CMDLINES].data,
			   s->dir.meta->parts[TC_PART_CMDLINES].size);
	journal_synced = s->journal_synced;
	s->journal_synced = s->names_synced = true;
	pthread_mutex_unlock(&s->lock);
	TC_TRY(tc_buf_error(&names));
	for (int part = 0; !s->start_synced && part < TC_NR_PARTS; part++)
		TC_TRY_ALLOC(add_path(r, tc_spool_part_path(&s->dir, part)));
	if (!journal_synced)
		TC_TRY_ALLOC(add_path(r, tc_format("%s/journal", s->dir.path)));
	if (!s->start_synced)
		TC_TRY(tc_sync_parent(s->dir.path));
	s->start_synced = true;
	return names.len ?
		       tc_spool_dir_keep_names(&s->dir, (struct tc_blob){ names.data, names.len }) :
		       NULL;
}

static bool goes_on(const struct round *r)
{
	return r->last || !r->spool->stopping;
}

static struct tc_error *sync_files(struct round *r)
{
	for (size_t i = 0; i < r->paths.count && goes_on(r); i++)
		tc_sync_start_path(r->paths.items[i]);
	for (size_t i = 0; i < r->paths.count && goes_on(r); i++) {
		TC_AUTO(tc_error) *err = tc_sync_path(r->paths.items[i]);

		/* An empty part has no file, and a segment may have gone for the size limit. */
		if (err && err->errnum != ENOENT)
			return TC_TAKE(err);
	}
	return r->paths.count && goes_on(r) ? tc_sync_path(r->spool->dir.path) : NULL;
}

static struct tc_error *run_round(struct round *r)
{
	struct tc_spool *s = r->spool;

	if (!r->chunks_only)
		TC_TRY(sync_metadata(r));
	for (size_t i = 0; i < s->nr_lanes; i++)
		TC_TRY(list_lane(r, &s->lanes[i]));
	TC_TRY(sync_files(r));
	for (struct spool_lane *lane = s->lanes; lane < s->lanes + s->nr_lanes && goes_on(r);
	     lane++) {
		lane->synced = lane->round.written;
		while (lane->retired < lane->round.packed) {
			TC_TRY(tc_spool_retire_segment(s, lane));
			s->doubled_bytes -= lane->segment_size;
		}
	}
	return NULL;
}

static struct tc_error *sync_round(struct round r)
{
	struct tc_error *err = run_round(&r);

	tc_strings_free(&r.paths);
	return err;
}

static struct tc_error *keep_synced(struct tc_spool *s)
{
	for (uint64_t due = tc_now() + TC_SPOOL_SYNC_INTERVAL; !s->stopping;) {
		const struct timespec until = { (time_t)(due / TC_NSEC_PER_SEC),
						(long)(due % TC_NSEC_PER_SEC) };
		bool early;

		if (s->doubled_bytes < MAX_DOUBLED)
			sem_clockwait(&s->sync_now, CLOCK_MONOTONIC, &until);
		early = tc_now() < due;
		if (s->stopping || (early && s->doubled_bytes < MAX_DOUBLED))
			continue;
		if (!early)
			due = tc_now() + TC_SPOOL_SYNC_INTERVAL;
		TC_TRY(sync_round((struct round){ s, .chunks_only = early }));
	}
	return NULL;
}

static void *run_syncer(void *argument)
{
	pthread_setname_np(pthread_self(), "trace-cmd-disk");
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){ 0 });
	tc_error_free(tc_spool_fail(argument, keep_synced(argument)));
	return NULL;
}

struct tc_error *tc_spool_start_syncer(struct tc_spool *s)
{
	TC_TRY(tc_thread_start(&s->syncer, run_syncer, s));
	s->syncer_running = true;
	return NULL;
}

void tc_spool_stop_syncer(struct tc_spool *s)
{
	if (!s->syncer_running)
		return;
	sem_post(&s->sync_now);
	pthread_join(s->syncer, NULL);
	s->syncer_running = false;
}

void tc_spool_note_packed(struct tc_spool *s, struct spool_lane *lane)
{
	uint64_t before = atomic_fetch_add(&s->doubled_bytes, lane->segment_size);

	lane->packed += lane->segment_size;
	if (before < MAX_DOUBLED && before + lane->segment_size >= MAX_DOUBLED)
		sem_post(&s->sync_now);
}

struct tc_error *tc_spool_sync_rest(struct tc_spool *s)
{
	/* A round that was cut short may have taken these for done. */
	s->start_synced = s->journal_synced = false;
	return sync_round((struct round){ s, .last = true });
}
