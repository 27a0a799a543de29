/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tables as streams of Apache Arrow, from level 3. See tracecmd_input_arrow(3). */
#ifndef TRACE_CMD_ARROW_H
#define TRACE_CMD_ARROW_H

#include "trace-cmd-read.h"

TRACECMD_BEGIN_DECLS

/* Arrow's C interfaces, under the guards by which every program that declares them shares them. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
	const char *format, *name, *metadata;
	int64_t flags, n_children;
	struct ArrowSchema **children, *dictionary;
	void (*release)(struct ArrowSchema *schema);
	void *private_data;
};

struct ArrowArray {
	int64_t length, null_count, offset, n_buffers, n_children;
	const void **buffers;
	struct ArrowArray **children, *dictionary;
	void (*release)(struct ArrowArray *array);
	void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
	int (*get_schema)(struct ArrowArrayStream *stream, struct ArrowSchema *out);
	int (*get_next)(struct ArrowArrayStream *stream, struct ArrowArray *out);
	const char *(*get_last_error)(struct ArrowArrayStream *stream);
	void (*release)(struct ArrowArrayStream *stream);
	void *private_data;
};
#endif

enum tracecmd_arrow_flags {
	TRACECMD_ARROW_ALL_COLUMNS = 1 << 0, /* without `columns`: also those left out by default */
};

struct tracecmd_arrow_options {
	size_t size;
	const char *const *columns; /* ends with NULL; NULL for the default ones */
	/* Only the rows whose `ts` is in this range, with spans whole. 0 is no end. */
	uint64_t ts_start, ts_end;
	uint64_t flags;
};

/* A table of trace-cmd-query(1). The stream keeps the file open until it is released. */
struct tracecmd_error *tracecmd_input_arrow(struct tracecmd_input *handle, const char *table,
					    const struct tracecmd_selection *selection,
					    const struct tracecmd_arrow_options *options,
					    struct ArrowArrayStream *stream);
/* The rows that are left of SQL or of an analysis's table. It takes `query`, even on failure. */
struct tracecmd_error *tracecmd_query_arrow(struct tracecmd_query *query,
					    struct ArrowArrayStream *stream);
/* Rising times from which spans can be read at once. `count` may exceed `capacity`. */
struct tracecmd_error *tracecmd_input_checkpoints(struct tracecmd_input *handle, uint64_t *times,
						  size_t capacity, size_t *count);

TRACECMD_END_DECLS

#endif
