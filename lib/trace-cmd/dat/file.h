/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An open trace.dat, of any version, byte order and compression. Every call is thread-safe. */
#pragma once

#include "dat/meta.h"
#include "ring/id-set.h"
#include "ring/page.h"

/* Limits beyond those of meta.h. */
#define TC_MAX_LANES (1U << 18) /* the CPUs of all buffers together */
#define TC_MAX_CHUNK_SIZE (64U << 20)
#define TC_MAX_PART_SIZE (1U << 30) /* one block of metadata, or one latency text */
#define TC_MIN_PAGE_SIZE 64U

struct tc_file;

/*
 * `path` may be "-" or a pipe, and the file may be wrapped in gzip, xz or zstd. One that is
 * damaged still opens if its records can be given meaning: see tc_file_damage(). Errors name
 * the file. `ctx` may be NULL, and is borrowed for the file's life. It gets the file's notices.
 */
struct tc_error *tc_file_open(const char *path, const struct tc_context *ctx, struct tc_file **out);
/* The descriptor stays the caller's. `name` is for messages. */
struct tc_error *tc_file_open_fd(int fd, const char *name, const struct tc_context *ctx,
				 struct tc_file **out);
/* The bytes are copied. */
struct tc_error *tc_file_open_memory(const void *data, size_t size, const char *name,
				     const struct tc_context *ctx, struct tc_file **out);
/* A file with this metadata (copied) and no records, to give meaning to live ones. */
struct tc_error *tc_file_from_meta(const struct tc_meta *meta, const char *name,
				   const struct tc_context *ctx, struct tc_file **out);
/* Reads the start of a file, up to where the CPU data would begin, as network peers send it. */
struct tc_error *tc_file_parse_head(const void *data, size_t size, struct tc_meta **meta,
				    struct tc_file_format *format);
void tc_file_close(struct tc_file *file);
TC_DEFINE_AUTO(tc_file, tc_file_close)

const char *tc_file_name(const struct tc_file *file);
/* The one that it was opened with, or NULL. */
const struct tc_context *tc_file_context(const struct tc_file *file);
struct tc_file_format tc_file_format(const struct tc_file *file);
/* Its `parts` and latency texts may not be loaded: use the calls below for those. */
const struct tc_meta *tc_file_meta(const struct tc_file *file);
/* Loaded on first use, with an uncounted NUL. Empty if absent, or unreadable (that is damage). */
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
/* False if there is no such chunk, or the time index says that it has none of these events. */
bool tc_file_chunk_may_hold(struct tc_file *file, size_t buffer, uint32_t cpu, size_t index,
			    const struct tc_id_set *ids);
/*
 * The chunk starts with one reference, and must lose its last before the file is closed. Damage
 * is no error: it gives a chunk without data. A page that the file's end cuts keeps its whole
 * records.
 */
struct tc_error *tc_file_load_chunk(struct tc_file *file, size_t buffer, uint32_t cpu, size_t index,
				    struct tc_chunk **out);
/* The same for just the page that holds `offset`. Gives NULL if the CPU's data is compressed. */
struct tc_error *tc_file_load_page(struct tc_file *file, size_t buffer, uint32_t cpu,
				   uint64_t offset, struct tc_chunk **out);
/* A new chunk with a copy of some whole pages of an intact one, to hold less memory. */
struct tc_error *tc_chunk_copy_part(const struct tc_chunk *chunk, size_t start, size_t size,
				    struct tc_chunk **out);
/* A new chunk with a copy of live pages, for a file from tc_file_from_meta(). */
struct tc_error *tc_chunk_of_pages(struct tc_file *file, struct tc_blob pages,
				   struct tc_chunk **out);
void tc_chunk_get(struct tc_chunk *chunk);
void tc_chunk_put(struct tc_chunk *chunk);
TC_DEFINE_AUTO(tc_chunk, tc_chunk_put)

/* Whoever decodes a page of `chunk` and meets a `fault` says so, and it counts as damage. */
void tc_chunk_note_fault(const struct tc_chunk *chunk, const struct tc_page *page);

/* The bytes of one CPU's pages, once decompressed. */
uint64_t tc_file_cpu_size(struct tc_file *file, size_t buffer, uint32_t cpu);
/* Finds the chunk that holds `offset`, which counts as in struct tc_chunk. It reads nothing. */
bool tc_file_find_chunk(struct tc_file *file, size_t buffer, uint64_t offset, uint32_t *cpu,
			size_t *index);

/* A time that a CPU may lack. It is not corrected. */
struct tc_stamp {
	bool found;
	uint64_t ts;
};

/* The stamp of a chunk's first page. Only compressed data without an index is loaded for it. */
struct tc_error *tc_file_chunk_stamp(struct tc_file *file, size_t buffer, uint32_t cpu,
				     size_t index, struct tc_stamp *out);
struct tc_error *tc_file_first_event(struct tc_file *file, size_t buffer, uint32_t cpu,
				     struct tc_stamp *out);
struct tc_error *tc_file_last_event(struct tc_file *file, size_t buffer, uint32_t cpu,
				    struct tc_stamp *out);

/* Frees a TC_ECORRUPT error and counts it as damage to the file. Returns any other as it is. */
struct tc_error *tc_file_note_damage(struct tc_file *file, struct tc_error *err);

/* Appends a CPU's raw time, in the form that the user knows it. */
struct tc_time_printer {
	void (*print)(const void *context, size_t buffer, uint32_t cpu, uint64_t ts,
		      struct tc_buf *out);
	const void *context;
};

/* No damage was met so far. The file may still say of itself that it is incomplete. */
bool tc_file_is_intact(struct tc_file *file);
/*
 * TC_EDAMAGED with a line for each TC_OPTION_INCOMPLETE, and for each loss met so far (its CPU,
 * time range and cause), or NULL.
 */
struct tc_error *tc_file_damage(struct tc_file *file);
/* The same, with times as `printer` gives them instead of as seconds that are not corrected. */
struct tc_error *tc_file_damage_with(struct tc_file *file, const struct tc_time_printer *printer);
/* Reads all that is in the file, so that tc_file_damage() knows of all that can be detected. */
struct tc_error *tc_file_verify(struct tc_file *file);

/* The word in brackets in the text of a trace_clock file. Empty if there is none. */
struct tc_blob tc_selected_clock(struct tc_blob text);
