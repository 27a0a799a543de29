/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The time index of a compressed version 7 file: a private, uncompressed section that no option
 * points to. It finds a time without decompressing, and a chunk without trusting those before it.
 *
 *   "TCINDEX1", u32 CPUs, and for each: u64 file offset of its chunk count, u32 chunks, and for
 *   each chunk: u64 stamp of its first page, u32 compressed size, u32 size. Then, unless it is left
 *   out, each chunk's set of event ids. Last, the u32 CRC-32 of all that. Numbers are in the file's
 *   byte order. A CPU's chunks must be adjacent.
 */
#pragma once

#include "base/map.h"
#include "dat/file.h"

#define TC_SECTION_TIME_INDEX 0x4000
#define TC_SECTION_CHECKPOINTS 0x4001
#define TC_TIME_INDEX_DESCRIPTION "time index"

struct tc_index_chunk {
	uint64_t first_ts; /* the stamp of its first page, not corrected */
	uint32_t stored_size, size; /* the two numbers of its header */
	struct tc_id_set ids;
};

/* One CPU of one buffer. */
struct tc_index_cpu {
	uint64_t offset; /* as in the BUFFER option */
	struct tc_index_chunk *chunks;
	size_t nr_chunks;
};

struct tc_index {
	struct tc_index_cpu *cpus;
	size_t nr_cpus;
};

/* Appends the section's contents, whose size depends only on the counts. */
void tc_index_encode(const struct tc_index *index, bool swap, struct tc_buf *out);
/* A bad magic is TC_EFORMAT, and any other fault TC_ECORRUPT. Free `out` even on failure. */
struct tc_error *tc_index_decode(struct tc_blob section, bool swap, struct tc_index *out);
/* Frees both levels of arrays. */
void tc_index_free(struct tc_index *index);

/* index-extras.c: what the span engine's checkpoints need of a file. All are thread-safe. */

/* A hash of some numbers. */
#define TC_HASH(...) tc_hash_bytes((uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

/* Of its layout, options, task names and last bytes, but not of its checkpoints. */
uint64_t tc_file_fingerprint(struct tc_file *file);
/* Of its inode, size and times. 0 for a copy or a pipe, or if it has changed since it was opened.
 */
uint64_t tc_file_identity(const struct tc_file *file);
/* A new descriptor in which to read the section of checkpoints, or -1. */
int tc_file_open_checkpoints(const struct tc_file *file, uint64_t *offset, uint64_t *size);
/* Adds all of `contents` as that section, through `fd`. A failure leaves the file as it was. */
struct tc_error *tc_file_append_checkpoints(struct tc_file *file, int fd, int contents);
/*
 * Keeps `item` until the file is closed, and returns the one that has the key: an earlier one
 * stays. NULL when out of memory. Every call gives the same `release`.
 */
void *tc_file_attach(struct tc_file *file, uint64_t key, void *item, void (*release)(void *));
void *tc_file_attachment(struct tc_file *file, uint64_t key);
