/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Making a trace.dat, from formats and records or from another trace. The file appears by rename
 * once it is whole. A writer copies all that it is given, and is for one thread at a time.
 */
#ifndef TRACE_CMD_WRITE_H
#define TRACE_CMD_WRITE_H

#include "trace-cmd-read.h"

TRACECMD_BEGIN_DECLS

/* tracecmd_writer_new(3). */
struct tracecmd_writer;

enum tracecmd_byte_order { TRACECMD_NATIVE_ENDIAN, TRACECMD_LITTLE_ENDIAN, TRACECMD_BIG_ENDIAN };

struct tracecmd_writer_options {
	size_t size;
	const char *compression; /* "none", "zstd" or "zlib"; zstd, unless the version is 6 */
	const char *clock; /* "local" */
	const char *uname; /* none */
	uint32_t file_version; /* 6 or 7; 7 */
	uint32_t nr_cpus; /* at least so many; otherwise the highest one used, plus 1 */
	uint32_t page_size; /* 4096; a record must fit in a page */
	uint32_t long_size; /* of the kernel that the formats describe: 4 or 8; this program's */
	uint32_t byte_order; /* of the records */
	uint32_t threads; /* that compress; one a CPU */
};

struct tracecmd_error *tracecmd_writer_new(const char *path,
					   const struct tracecmd_writer_options *options,
					   struct tracecmd_writer **writer);
/* `text` is what the kernel has in events/SYSTEM/EVENT/format. */
struct tracecmd_error *tracecmd_writer_add_format(struct tracecmd_writer *writer,
						  const char *system, const char *text,
						  size_t length);
struct tracecmd_error *tracecmd_writer_add_task(struct tracecmd_writer *writer, int32_t pid,
						const char *name);
/* `module` is NULL in the core kernel. */
struct tracecmd_error *tracecmd_writer_add_symbol(struct tracecmd_writer *writer, uint64_t address,
						  const char *name, const char *module);
/* A trace_printk() format, or a constant string, that records point to. */
struct tracecmd_error *tracecmd_writer_add_string(struct tracecmd_writer *writer, uint64_t address,
						  const char *text);
/* Gives the `buffer` for its records. That of the top buffer is 0. */
struct tracecmd_error *tracecmd_writer_add_instance(struct tracecmd_writer *writer,
						    const char *name, uint32_t *buffer);
/* `data` is a whole record, common fields first. Time must not go back on one CPU of a buffer. */
struct tracecmd_error *tracecmd_writer_add_record(struct tracecmd_writer *writer, uint32_t buffer,
						  uint32_t cpu, uint64_t ts, const void *data,
						  size_t size);
/* Marks `count` events, or TRACECMD_LOST_UNKNOWN, as lost before this CPU's next record. */
struct tracecmd_error *tracecmd_writer_add_lost(struct tracecmd_writer *writer, uint32_t buffer,
						uint32_t cpu, int64_t count);
struct tracecmd_error *tracecmd_writer_finish(struct tracecmd_writer *writer);
/* Without tracecmd_writer_finish(), it leaves nothing behind. */
void tracecmd_writer_free(struct tracecmd_writer *writer);

/* tracecmd_input_copy(3). */
enum tracecmd_copy_flags {
	TRACECMD_COPY_TRIM = 1 << 0, /* keep only the formats and symbols that the records use */
};

struct tracecmd_copy_options {
	size_t size;
	const char *compression; /* as for a writer */
	/* Called now and then, from the caller's thread, with a fraction from 0 to 1. */
	void (*progress)(void *context, double fraction);
	void *progress_context;
	uint32_t file_version;
	uint32_t flags;
};

/* After TRACECMD_EDAMAGED, the copy exists and has all that was intact. */
struct tracecmd_error *tracecmd_input_copy(struct tracecmd_input *handle, const char *path,
					   const struct tracecmd_selection *selection,
					   const struct tracecmd_copy_options *options);

/* tracecmd_import(3), from level 2. */
enum tracecmd_export_flags {
	TRACECMD_EXPORT_ALL_COLUMNS = 1 << 0,
};

struct tracecmd_export_options {
	size_t size;
	const char *format; /* "perfetto", "ctf", "json" or "csv"; by the path's extension */
	uint64_t flags;
};

/* `events` may be NULL. After TRACECMD_EDAMAGED, the output has all that was intact. */
struct tracecmd_error *tracecmd_input_export(struct tracecmd_input *handle, const char *path,
					     const struct tracecmd_selection *selection,
					     const struct tracecmd_export_options *options,
					     uint64_t *events);

struct tracecmd_import_options {
	size_t size;
	const char *kallsyms; /* a file that names addresses */
	const char *machine; /* as uname -m prints it */
	const char *compression; /* as for a writer, like the next two */
	uint32_t file_version;
	uint32_t threads;
	tracecmd_log_fn *log; /* as for an input, like the rest */
	void *log_context;
	void (*progress)(void *context, double fraction);
	void *progress_context;
	bool (*cancelled)(void *context);
	void *cancel_context;
};

struct tracecmd_import_counts {
	size_t size;
	uint64_t events;
	uint64_t lost; /* as the input says */
	uint64_t unused; /* lines or samples that gave no event */
	uint64_t damaged; /* those of the lines that looked like events */
};

/* `counts` may be NULL. After TRACECMD_EDAMAGED, the output has all that was intact. */
struct tracecmd_error *tracecmd_import(const char *path, const char *output,
				       const struct tracecmd_import_options *options,
				       struct tracecmd_import_counts *counts);

TRACECMD_END_DECLS

#endif
