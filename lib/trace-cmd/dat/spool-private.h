/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the threads of a live spool share. */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>

#include "base/pool.h"
#include "dat/spool-folder.h"

#define MAX_PACKERS 16U

/* One CPU of one buffer. */
struct spool_lane {
	uint32_t buffer, cpu, page_size;
	int fd; /* of the last segment, or -1 */
	bool cannot_splice;
	struct tc_buf *chunk_ids; /* the folder's; only its packer adds to them */
	uint64_t segment_size;
	_Atomic uint64_t written; /* bytes of pages */
	_Atomic uint64_t packed; /* of those, how many are in chunks */
	_Atomic uint64_t retired; /* or no longer raw: packed and synced, or over the size limit */
	uint64_t synced; /* or on the disk, in either form */
	struct {
		uint64_t written, packed;
	} round; /* as they were when the syncer's round began */
};

/* Packs every `nr_packers`th lane. */
struct packer {
	struct tc_spool *spool;
	pthread_t thread;
	_Atomic pid_t tid;
	sem_t work;
	_Atomic uint64_t arrived; /* bytes, in its lanes */
};

struct tc_spool {
	struct tc_spool_dir dir;
	struct tc_layout layout;
	const struct tc_context *ctx;
	struct spool_lane *lanes;
	size_t nr_lanes, nr_buffers;
	size_t *first_lanes; /* of each buffer, and then `nr_lanes` */
	bool packs_pages;

	struct packer packers[MAX_PACKERS];
	size_t nr_packers, nr_running;
	atomic_bool stopping;
	/* The first packer compresses this copy of the metadata into `sections`, and frees it. */
	struct tc_meta *meta_to_pack;
	struct tc_meta_sections sections;
	double first_pace; /* of packing, in bytes a nanosecond; 0 if unknown */

	pthread_t syncer;
	bool syncer_running, start_synced;
	sem_t sync_now;
	_Atomic uint64_t doubled_bytes; /* of pages that are both packed and raw */

	pthread_mutex_t lock; /* for the metadata in `dir`, and what follows */
	bool stale[TC_NR_META_SECTIONS];
	bool journal_synced, names_synced;

	struct tc_error *_Atomic failure;
	_Atomic uint64_t page_bytes, disk_bytes;
};

/* spool.c: a copy of the first failure, which `err` becomes if there was none. */
struct tc_error *tc_spool_fail(struct tc_spool *s, struct tc_error *err);
struct tc_error *tc_spool_retire_segment(struct tc_spool *s, struct spool_lane *lane);

/* spool-sync.c */
struct tc_error *tc_spool_start_syncer(struct tc_spool *s);
/* Once `stopping` is set. It leaves its round unfinished. */
void tc_spool_stop_syncer(struct tc_spool *s);
/* The lane's next segment is in a chunk. Its raw file goes once that is on the disk. */
void tc_spool_note_packed(struct tc_spool *s, struct spool_lane *lane);
/* A whole round, for a spool that is left unfinished, after its threads have stopped. */
struct tc_error *tc_spool_sync_rest(struct tc_spool *s);
