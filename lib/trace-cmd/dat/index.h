/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The time index of a compressed version 7 file: a private, uncompressed section that no option
 * points to. It finds a time without decompressing, and a chunk without trusting those before it.
 *
 *   "TCINDEX1", u32 CPUs, and for each: u64 file offset of its chunk count, u32 chunks, and for
 *   each chunk: u64 stamp of its first page, u32 compressed size, u32 size. Last, the u32 CRC-32
 *   of all that. Numbers are in the file's byte order. A CPU's chunks must be adjacent.
 */
#pragma once

#include "base/buf.h"

#define TC_SECTION_TIME_INDEX 0x4000
#define TC_TIME_INDEX_DESCRIPTION "time index"

struct tc_index_chunk {
	uint64_t first_ts; /* the stamp of its first page, not corrected */
	uint32_t stored_size, size; /* the two numbers of its header */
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
