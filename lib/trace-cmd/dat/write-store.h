/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a writer's chunks wait until the file can be laid out. Not thread-safe. */
#pragma once

#include "base/io.h"
#include "base/map.h"
#include "ring/id-set.h"

/* Whole pages: a compressed block, or as they are if the file has no compression. */
struct tc_stored_chunk {
	uint64_t first_ts; /* the stamp of its first page */
	uint64_t offset; /* in the file that holds it */
	uint32_t length; /* there, with a block's header */
	uint32_t size; /* of the pages */
	struct tc_id_set ids; /* of its events, if it is compressed */
	uint32_t file; /* 0 for the scratch file, or else 1 + an index into `paths` */
};

/* The chunks of one CPU of one buffer, in time order. */
struct tc_stored_cpu {
	struct tc_stored_chunk *chunks;
	size_t nr_chunks;
	uint64_t length, size; /* the sums over the chunks */
};

struct tc_chunk_store {
	const char *output;
	const char *name; /* of the scratch file, for messages */
	int scratch; /* a file without a name, or -1 */
	uint64_t scratch_size;
	struct tc_strings paths;
	struct tc_map cpus;
};

/* `output` is borrowed. Close the store even on failure. */
struct tc_error *tc_chunk_store_open(struct tc_chunk_store *store, const char *output);
void tc_chunk_store_close(struct tc_chunk_store *store);

/* Never NULL: a CPU without data has no chunks. */
const struct tc_stored_cpu *tc_chunk_store_cpu(const struct tc_chunk_store *store, size_t buffer,
					       uint32_t cpu);
/* Appends a chunk whose bytes are `data`. Its `offset` and `file` are filled in. */
struct tc_error *tc_chunk_store_add(struct tc_chunk_store *store, size_t buffer, uint32_t cpu,
				    struct tc_stored_chunk chunk, const void *data);
/* Appends a chunk that lies in another file, and must stay there until it is copied. */
struct tc_error *tc_chunk_store_adopt(struct tc_chunk_store *store, size_t buffer, uint32_t cpu,
				      struct tc_stored_chunk chunk, const char *path);
/* Makes a CPU's last chunk its first. */
void tc_chunk_store_rotate(struct tc_chunk_store *store, size_t buffer, uint32_t cpu);

/*
 * Writes a CPU's chunks at the position of `out`, once only. With `gap`, that many zeros follow
 * each `page_size` bytes.
 */
struct tc_error *tc_chunk_store_copy(struct tc_chunk_store *store, const struct tc_stored_cpu *cpu,
				     uint32_t page_size, uint32_t gap,
				     const struct tc_outfile *out);
