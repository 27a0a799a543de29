/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An open trace.dat, of any version, byte order and compression. Every call is thread-safe. */
#pragma once

#include "dat/meta.h"

struct tc_file;

/*
 * `path` may be "-" or a pipe, and the file may be wrapped in gzip, xz or zstd. One that is
 * damaged still opens if its records can be given meaning: see tc_file_damage(). Errors name
 * the file. `log` may be NULL, and is borrowed for the file's life.
 */
struct tc_error *tc_file_open(const char *path, const struct tc_log *log, struct tc_file **out);
/* The descriptor stays the caller's. `name` is for messages. */
struct tc_error *tc_file_open_fd(int fd, const char *name, const struct tc_log *log,
				 struct tc_file **out);
/* The bytes are copied. */
struct tc_error *tc_file_open_memory(const void *data, size_t size, const char *name,
				     const struct tc_log *log, struct tc_file **out);
/* A file with this metadata (copied) and no records, to give meaning to live ones. */
struct tc_error *tc_file_from_meta(const struct tc_meta *meta, const char *name,
				   const struct tc_log *log, struct tc_file **out);
/* Reads the start of a file, up to where the CPU data would begin, as network peers send it. */
struct tc_error *tc_file_parse_head(const void *data, size_t size, struct tc_meta **meta,
				    struct tc_file_format *format);
void tc_file_close(struct tc_file *file);
TC_DEFINE_AUTO(tc_file, tc_file_close)

const char *tc_file_name(const struct tc_file *file);
struct tc_file_format tc_file_format(const struct tc_file *file);
/* Its `parts` and latency texts may not be loaded: use the calls below for those. */
const struct tc_meta *tc_file_meta(const struct tc_file *file);
/* Loaded on first use. Empty if absent, or unreadable (which counts as damage). */
struct tc_blob tc_file_part(struct tc_file *file, enum tc_part part);
struct tc_blob tc_file_latency_text(struct tc_file *file, size_t buffer);
/* A copy with every part loaded, to hand to a writer. */
struct tc_error *tc_file_copy_meta(struct tc_file *file, struct tc_meta **out);
struct tc_schema *tc_file_schema(struct tc_file *file);

/* A run of whole pages of one CPU: a compressed chunk, or a slice of uncompressed data. */
struct tc_chunk {
	const uint8_t *data; /* NULL if the chunk is damaged; the file has taken note */
	size_t size;
	uint64_t offset; /* in the file, or the virtual offset of compressed data */
};

/* Chunks are numbered in time order for each CPU of each buffer. */
size_t tc_file_nr_chunks(struct tc_file *file, size_t buffer, uint32_t cpu);
/* The chunk starts with one reference. Damage is no error: it gives a chunk without data. */
struct tc_error *tc_file_load_chunk(struct tc_file *file, size_t buffer, uint32_t cpu, size_t index,
				    struct tc_chunk **out);
void tc_chunk_get(struct tc_chunk *chunk);
void tc_chunk_put(struct tc_chunk *chunk);
TC_DEFINE_AUTO(tc_chunk, tc_chunk_put)

/* TC_EDAMAGED with a line for each loss met so far (its CPU, time range and cause), or NULL. */
struct tc_error *tc_file_damage(struct tc_file *file);
