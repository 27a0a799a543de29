/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The files of a spool. Each is only appended to, or replaced by rename, so any prefix of the
 * work is a valid state. Numbers are little-endian, except inside blocks and pages.
 *
 *   journal          "TCSPOOL1", then entries: u32 kind, u32 number, u64 size, and that many
 *                    bytes. Its lock shows that the recording is alive.
 *   part-N           one enum tc_part
 *   part-4.synced    older task names, in case a loss of power takes those in part-4
 *   B-C.packed       the oldest pages of CPU C of buffer B: for each chunk, the u64 stamp of its
 *                    first page and a block as a trace.dat has it
 *   B-C-OFFSET.raw   the pages from byte OFFSET of all that this CPU gave. It is removed only
 *                    after its chunk is in B-C.packed, on the disk.
 */
#pragma once

#include "base/map.h"
#include "dat/spool.h"
#include "dat/write-meta.h"

#define TC_SPOOL_SWAP TC_HOST_BIG_ENDIAN
#define TC_SPOOL_STAMP_SIZE 8U

/* Zeroed, but for `journal` at -1, is closed. */
struct tc_spool_dir {
	char *path;
	int journal; /* locked */
	char *output;
	struct tc_file_format format;
	uint64_t max_cpu_bytes;
	struct tc_meta *meta;
	bool abandoned; /* so a loss of power may have left zeros anywhere near the ends */
	bool torn_parts;
	/* By tc_spool_lane_key(): a tc_buf with the tc_id_set of each chunk that this process
	 * packed. */
	struct tc_map chunk_ids;
};

static inline uint64_t tc_spool_lane_key(size_t buffer, uint32_t cpu)
{
	return (uint64_t)buffer << 32 | cpu;
}

/* Close the folder after any of these, even if it failed. */
struct tc_error *tc_spool_dir_create(struct tc_spool_dir *dir,
				     const struct tc_spool_options *options,
				     const struct tc_meta *meta);
struct tc_error *tc_spool_dir_open(struct tc_spool_dir *dir, const char *path);
void tc_spool_dir_close(struct tc_spool_dir *dir);
/* Deletes the spool's files, and the folder if nothing else is in it. */
void tc_spool_dir_remove(struct tc_spool_dir *dir);

enum tc_spool_entry {
	TC_SPOOL_SETUP = 1,
	TC_SPOOL_BUFFER, /* u32 page size, u32 CPUs, the name, the clock */
	TC_SPOOL_FORMAT, /* the system, and the text */
	TC_SPOOL_OPTION, /* the number is its id */
	TC_SPOOL_LATENCY, /* the number is the buffer */
	TC_SPOOL_READY, /* the metadata that the recording began with is complete */
};

/* These change `meta` and the folder. `name`, unless it is NULL, goes before `data` with a NUL. */
struct tc_error *tc_spool_dir_add(struct tc_spool_dir *dir, enum tc_spool_entry kind,
				  uint32_t number, const char *name, struct tc_blob data);
struct tc_error *tc_spool_dir_set_part(struct tc_spool_dir *dir, enum tc_part part,
				       struct tc_blob data, bool sync);
struct tc_error *tc_spool_dir_keep_names(const struct tc_spool_dir *dir, struct tc_blob names);

/* The caller frees these. NULL when out of memory. */
char *tc_spool_part_path(const struct tc_spool_dir *dir, int part);
char *tc_spool_packed_path(const struct tc_spool_dir *dir, size_t buffer, uint32_t cpu);
char *tc_spool_raw_path(const struct tc_spool_dir *dir, size_t buffer, uint32_t cpu,
			uint64_t offset);

/* Makes `output` from what the folder holds. `sections` and `totals` may be NULL. */
struct tc_error *tc_spool_dir_assemble(const struct tc_spool_dir *dir, const char *output,
				       struct tc_meta_sections *sections,
				       const struct tc_context *ctx,
				       struct tc_spool_totals *totals);
