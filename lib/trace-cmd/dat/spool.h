/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A recording in progress: a folder, OUTPUT.spool, that holds the metadata and append-only
 * files of pages. Whenever the process dies, the folder holds an unbroken prefix of each CPU's
 * pages, and tc_spool_recover() makes the file from it with the code that finishes a recording.
 * A loss of power takes only the pages since the last sync.
 */
#pragma once

#include "dat/meta.h"

#define TC_SPOOL_SYNC_INTERVAL (2 * TC_NSEC_PER_SEC)
/* The notice that a recovered file gets. */
#define TC_SPOOL_RECOVERED                                                                         \
	"it was restored from a recording that did not finish: its last events may be missing"

struct tc_spool;

struct tc_spool_options {
	const char *output; /* the file to make in the end */
	const char *temp_dir; /* where the folder goes; NULL for beside the output */
	struct tc_file_format format;
	/* Keep only the newest so many bytes of pages a CPU, and at least one page; 0 for all. */
	uint64_t max_cpu_bytes;
	/* Compress the metadata before returning, so that the work is not in the trace. */
	bool pack_first;
	const struct tc_context *ctx;
};

struct tc_spool_totals {
	uint64_t page_bytes; /* before compression */
	uint64_t file_bytes;
};

/*
 * Saves `meta` (copied), which must list every buffer and CPU, and starts the compressors. The
 * folder is locked while the spool lives. One that a dead recording left is never overwritten:
 * it moves aside to OUTPUT.spool.N, with a warning that names `trace-cmd restore`.
 */
struct tc_error *tc_spool_new(const struct tc_spool_options *options, const struct tc_meta *meta,
			      struct tc_spool **out);
/* Unless the spool was finished or discarded, its folder stays. */
void tc_spool_free(struct tc_spool *spool);
TC_DEFINE_AUTO(tc_spool, tc_spool_free)

/*
 * Takes whole pages, and never waits for compression or a sync: they are in the folder, raw, when
 * it returns. One thread at a time for each CPU of each buffer. A failure to write sticks, and
 * comes back from later calls and from tc_spool_finish(); what was written before it can be
 * recovered.
 */
struct tc_error *tc_spool_add_pages(struct tc_spool *spool, size_t buffer, uint32_t cpu,
				    const void *pages, size_t size);
/*
 * The same, for `size` bytes that wait in a pipe. They are not copied through this process, unless
 * the file system cannot splice.
 */
struct tc_error *tc_spool_splice_pages(struct tc_spool *spool, size_t buffer, uint32_t cpu,
				       int pipe, size_t size);
/* What is learnt while recording. Each is saved at once, and is thread-safe. */
struct tc_error *tc_spool_set_part(struct tc_spool *spool, enum tc_part part, const void *data,
				   size_t size);
struct tc_error *tc_spool_add_option(struct tc_spool *spool, uint16_t id, const void *payload,
				     size_t size);
struct tc_error *tc_spool_add_format(struct tc_spool *spool, const char *system, const void *text,
				     size_t size);
struct tc_error *tc_spool_set_latency_text(struct tc_spool *spool, size_t buffer, const void *text,
					   size_t size);
/* So far, with the size on disk for `file_bytes`; once finished, the output's. Thread-safe. */
struct tc_spool_totals tc_spool_totals(struct tc_spool *spool);
const char *tc_spool_folder(const struct tc_spool *spool);

/* Makes the output, by rename, and removes the folder. What is compressed is only copied. */
struct tc_error *tc_spool_finish(struct tc_spool *spool);
/* Removes the folder and makes nothing. */
void tc_spool_discard(struct tc_spool *spool);

/* Adds the path of each folder in `dir` that a dead recording left. */
struct tc_error *tc_spool_find_abandoned(const char *dir, struct tc_strings *folders);
/* The output that the recording in `folder` was to make. The caller frees it. */
struct tc_error *tc_spool_intended_output(const char *folder, char **output);
/*
 * Makes `output` from an abandoned folder, and then removes the folder. After TC_EDAMAGED, `output`
 * has all that was intact and says what it lacks, and the folder stays.
 */
struct tc_error *tc_spool_recover(const char *folder, const char *output,
				  const struct tc_context *ctx, struct tc_spool_totals *totals);
