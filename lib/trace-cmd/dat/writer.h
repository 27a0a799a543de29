/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The one writer of trace.dat files. Pages and records may come for the CPUs in any order, and in
 * time order for each; memory use and open files do not grow with the data. The file appears by
 * rename when it is finished. Not thread-safe.
 */
#pragma once

#include "dat/write-meta.h"
#include "dat/write-store.h"

/* The bytes of pages that are compressed together. Larger chunks save little, and seek slowly. */
#define TC_CHUNK_SIZE ((size_t)256 << 10)

/* The size of a whole chunk of pages of this size. */
static inline size_t tc_writer_chunk_size(uint32_t page_size)
{
	return TC_MAX(TC_CHUNK_SIZE / page_size, 1) * page_size;
}

struct tc_writer;

struct tc_writer_options {
	struct tc_file_format format;
	const struct tc_context *ctx;
	/* Optional: sections of this metadata and codec, to use and to fill in. Borrowed. */
	struct tc_meta_sections *sections;
	struct tc_outfile **held; /* optional: gets the finished file, for the caller to commit */
	const struct tc_outfile *into; /* optional: an open file to write, in place of the path */
	/* Optional: may add sections to a whole version 7 file, before it gets its name. */
	struct tc_error *(*append)(int fd, const struct tc_context *ctx);
};

/*
 * `meta` is borrowed until the writer is freed, and is written last: until then it may gain
 * formats, options, parts, buffers and CPUs, but its layout and page sizes must stay.
 */
struct tc_error *tc_writer_new(const char *path, const struct tc_meta *meta,
			       const struct tc_writer_options *options, struct tc_writer **out);
/* Without tc_writer_finish(), it leaves nothing behind. */
void tc_writer_free(struct tc_writer *writer);
TC_DEFINE_AUTO(tc_writer, tc_writer_free)

/* `size` is a multiple of the buffer's page size. */
struct tc_error *tc_writer_add_pages(struct tc_writer *writer, size_t buffer, uint32_t cpu,
				     const void *pages, size_t size);
/* `data` is a whole payload, common fields included, in the trace's byte order. */
struct tc_error *tc_writer_add_record(struct tc_writer *writer, size_t buffer, uint32_t cpu,
				      uint64_t ts, const void *data, size_t size);
/* Marks `count` events (or TC_LOST_UNKNOWN) as lost before this CPU's next record. */
struct tc_error *tc_writer_add_lost(struct tc_writer *writer, size_t buffer, uint32_t cpu,
				    int64_t count);
/*
 * Takes a chunk that lies in the file at `path`, already in the output's compression. It is not
 * read until tc_writer_finish(). `chunk->file` is ignored.
 */
struct tc_error *tc_writer_add_stored(struct tc_writer *writer, size_t buffer, uint32_t cpu,
				      const struct tc_stored_chunk *chunk, const char *path);
/* By now the metadata must have every CPU that was given data. */
struct tc_error *tc_writer_finish(struct tc_writer *writer);
/* The size of the finished file. */
uint64_t tc_writer_file_size(const struct tc_writer *writer);

/*
 * The start of a file, as network peers expect it: version 6 up to the end of the options, or
 * version 7 with a closed chain of options and no BUFFER. tc_file_parse_head() reads it.
 */
struct tc_error *tc_writer_encode_head(const struct tc_meta *meta, struct tc_file_format format,
				       struct tc_buf *out);
