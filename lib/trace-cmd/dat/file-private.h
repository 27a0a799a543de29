/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the files of the reader share. */
#pragma once

#include <inttypes.h>
#include <pthread.h>

#include "base/map.h"
#include "dat/index.h"
#include "dat/input.h"
#include "dat/outline.h"

#define TC_CHUNK_HEADER_BYTES 8
#define TC_CHUNK_COUNT_BYTES 4
#define TC_SPARE_CHUNKS 16

enum tc_storage {
	TC_STORED_PLAIN,
	TC_STORED_FRAME, /* two sizes and one compressed frame */
	TC_STORED_CHUNKS, /* a count, and so many of those */
};

/* A part or a latency text, which is read when it is first wanted. */
struct tc_lazy {
	bool pending;
	enum tc_storage storage;
	uint8_t prefix; /* the size of the length that comes before the contents, if any */
	uint64_t offset, size;
	struct tc_buf bytes;
	struct tc_blob contents;
};

/* A "position" counts the bytes of one CPU's pages, once decompressed. */
struct tc_chunk_entry {
	uint64_t offset; /* of its header */
	uint64_t position;
	uint64_t first_ts; /* if the CPU is indexed */
	struct tc_id_set ids; /* likewise */
	uint32_t stored_size, size; /* both 0 for a stretch in which no chunk could be found */
};

struct tc_cpu_data {
	uint64_t offset, size; /* as the file claims */
	uint64_t room; /* from `offset` to the next CPU's data, or to the end of the file */
	uint64_t length; /* the position of its end */
	uint64_t base; /* what tc_chunk.offset has at position 0 */
	bool compressed, indexed;
	struct tc_chunk_entry *chunks; /* if it is compressed */
	size_t nr_chunks;
};

/* Beside each buffer of the metadata. */
struct tc_buffer_data {
	struct tc_cpu_data *cpus;
	uint32_t nr_cpus;
	uint32_t slice; /* the size of the chunks of uncompressed data */
	struct tc_lazy latency;
};

/* Where in one CPU's data events are missing. */
struct tc_spot {
	size_t buffer;
	uint32_t cpu;
	uint64_t start, end; /* positions */
};

struct tc_loss {
	bool has_spot;
	struct tc_spot spot;
	char *cause;
};

/* The working memory of one thread that decompresses. */
struct tc_expander {
	struct tc_expander *next;
	struct tc_coder *coder;
	struct tc_buf stored;
};

/* All but the lazy texts, and what `lock` guards, is constant once the file is open. */
struct tc_file {
	char *name;
	const struct tc_context *ctx;
	struct tc_input input;
	struct tc_file_format format;
	bool swap;
	bool head_only; /* no CPU data is expected, and any damage is an error */
	struct tc_meta *meta;
	struct tc_schema *schema;
	struct tc_user_names *user_names;
	struct tc_outline outline;
	struct tc_index index; /* only while opening */
	struct tc_buffer_data *buffers;
	size_t nr_buffers;
	uint32_t nr_lanes;

	pthread_mutex_t part_locks[TC_NR_PARTS], latency_lock; /* taken before `lock` */
	struct tc_lazy parts[TC_NR_PARTS];

	pthread_mutex_t lock;
	struct tc_map attachments; /* what later modules keep with the file */
	void (*release_attachment)(void *);
	struct tc_loss *losses;
	size_t nr_losses;
	bool more_losses; /* than could be kept */
	struct tc_expander *expanders;
	struct tc_chunk *spares[TC_SPARE_CHUNKS];
	size_t next_spare;
};

static inline struct tc_layout tc_file_buffer_layout(const struct tc_file *file, size_t buffer)
{
	struct tc_layout layout = file->meta->layout;

	layout.page_size = file->meta->buffers[buffer].page_size;
	return layout;
}

/* read-common.c: what both versions hold. */
struct tc_error *tc_read_start(struct tc_file *file, struct tc_window *w);
struct tc_error *tc_read_header_info(struct tc_file *file, struct tc_window *w);
struct tc_error *tc_read_ftrace_formats(struct tc_file *file, struct tc_window *w);
struct tc_error *tc_read_event_formats(struct tc_file *file, struct tc_window *w);
/* Reads the length and payload of an option, into the outline and, if it belongs there, meta. */
struct tc_error *tc_read_option(struct tc_file *file, struct tc_window *w, uint16_t id);
struct tc_cursor tc_option_cursor(const struct tc_file *file,
				  const struct tc_outline_option *option);
struct tc_error *tc_check_cpu_count(uint64_t count);
/* As tc_meta_add_buffer(), with room for where its CPUs' data lies. */
struct tc_error *tc_file_add_buffer(struct tc_file *file, const char *name, const char *clock,
				    uint32_t page_size, uint32_t nr_cpus, size_t *buffer);
struct tc_error *tc_file_place_cpu(struct tc_file *file, size_t buffer, uint32_t cpu,
				   struct tc_outline_cpu place, bool compressed);
/* The size of the length that comes before a part's contents. */
uint8_t tc_part_prefix(enum tc_part part);
const char *tc_part_name(enum tc_part part);

/* read-v6.c and read-v7.c go on from tc_read_start(). */
struct tc_error *tc_read_v6(struct tc_file *file, struct tc_window *w);
struct tc_error *tc_read_v7(struct tc_file *file, struct tc_window *w);
/* salvage.c: finds the CPUs of a section of pages whose BUFFER option is lost. */
struct tc_error *tc_salvage_buffer(struct tc_file *file, const struct tc_outline_section *section,
				   const char *name);

/* chunk-table.c: cuts every CPU's data into chunks. */
struct tc_error *tc_file_map_chunks(struct tc_file *file);
enum tc_chunk_probe {
	TC_PROBE_NOTHING,
	TC_PROBE_HEADER, /* two sizes that fit, but no frame after them */
	TC_PROBE_CHUNK, /* or a link */
};
/* What seems to start at `offset`. */
enum tc_chunk_probe tc_file_probe_chunk(const struct tc_file *file, uint64_t offset,
					uint32_t page_size, struct tc_chunk_entry *out);
/* NULL if there is no such CPU. */
const struct tc_cpu_data *tc_file_cpu(const struct tc_file *file, size_t buffer, uint32_t cpu);
/* The last chunk that starts at or before `position`; the CPU must have one. */
size_t tc_file_chunk_at(const struct tc_file *file, size_t buffer, uint32_t cpu, uint64_t position);

/* chunk.c: decompresses the frame at `offset`. `observer` may be NULL. */
struct tc_error *tc_file_expand(struct tc_file *file, uint64_t offset, uint32_t stored_size,
				void *to, size_t size, struct tc_observer *observer);
uint64_t tc_chunk_position(const struct tc_chunk *chunk);
void tc_file_free_spares(struct tc_file *file);

/* lazy.c: appends what is stored in `size` bytes at `offset`; after a failure, what was intact. */
struct tc_error *tc_file_read_stored(struct tc_file *file, enum tc_storage storage, uint64_t offset,
				     uint64_t size, struct tc_buf *out);
/* tc_file_part(), for a schema. `observer` may be NULL. */
struct tc_blob tc_file_part_shown(void *context, enum tc_part part, struct tc_observer *observer);

/* scan.c: the nearest event in the pages that start before `position`, or at or after it. */
struct tc_error *tc_file_event_before(struct tc_file *file, size_t buffer, uint32_t cpu,
				      uint64_t position, struct tc_stamp *out);
struct tc_error *tc_file_event_after(struct tc_file *file, size_t buffer, uint32_t cpu,
				     uint64_t position, struct tc_stamp *out);

/* damage.c. `spot` is NULL for damage that is not to one CPU's events. */
void tc_file_note(struct tc_file *file, const struct tc_spot *spot, const char *fmt, ...)
	TC_PRINTF(3, 4);
/* Notes and frees an error that tells of damage, and returns any other. */
struct tc_error *tc_file_tolerate(struct tc_file *file, const struct tc_spot *spot,
				  struct tc_error *err);
/* Logs each TC_OPTION_NOTICE as a warning. */
struct tc_error *tc_file_tell_notices(const struct tc_file *file);
