/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Reading a trace without libtraceevent: metadata, rows in batches, their text, and SQL. Times are
 * corrected as `trace-cmd report` corrects them, and are nanoseconds unless the clock is a bare
 * counter. Readers, formatters and queries keep their file open, even after tracecmd_close().
 * Each is for one thread at a time, and several may work on one file at once.
 */
#ifndef TRACE_CMD_READ_H
#define TRACE_CMD_READ_H

#include "trace-cmd-base.h"

TRACECMD_BEGIN_DECLS

struct tep_record;

/* tracecmd_input_open(3). */
struct tracecmd_input;

enum tracecmd_input_flags {
	TRACECMD_INPUT_NO_PLUGINS = 1 << 0,
	TRACECMD_INPUT_NO_SYSTEM_PLUGINS = 1 << 1,
	TRACECMD_INPUT_RAW_TIMES = 1 << 2, /* no correction at all */
	TRACECMD_INPUT_NO_DATE = 1 << 3,
	TRACECMD_INPUT_LINES = 1 << 4, /* user frames get source lines; from level 3 */
};

struct tracecmd_input_options {
	size_t size;
	tracecmd_log_fn *log;
	void *log_context;
	int64_t ts_offset; /* added to every time */
	uint32_t flags;
	uint32_t threads; /* that read ahead or compress, the caller included; 0 for one a CPU */
	/* From level 2. Long calls on the file call these often, from the thread that made them. */
	void (*progress)(void *context, double fraction);
	void *progress_context;
	bool (*cancelled)(void *context); /* true ends the call with TRACECMD_ECANCELLED */
	void *cancel_context;
	const char *symfs; /* from level 3: the folder that stands for "/" for traced binaries */
};

/* Its strings last as long as the file is open. */
struct tracecmd_info {
	size_t size;
	const char *uname; /* NULL if the file does not say, like the next two */
	const char *recorder; /* the version of the program that made the file */
	const char *clock;
	const char *instance; /* "" for the top buffer */
	const char *compression; /* "none", "zstd" or "zlib" */
	const char *latency_text; /* what a latency tracer gave instead of events, or NULL */
	size_t latency_text_size;
	uint64_t first_ts, last_ts; /* of the events of the whole file; 0 if there are none */
	uint32_t file_version;
	uint32_t nr_cpus;
	uint32_t page_size; /* of a sub-buffer, in bytes */
	uint32_t long_size; /* the kernel's, in bytes */
	uint32_t nr_instances; /* without the top buffer */
	uint32_t flags;
};

enum tracecmd_info_flags {
	TRACECMD_INFO_BIG_ENDIAN = 1 << 0,
	TRACECMD_INFO_NANOSECONDS = 1 << 1, /* times are not a bare counter */
};

struct tracecmd_counts {
	size_t size;
	uint64_t events;
	uint64_t lost; /* the sum of the counted losses */
	uint64_t uncounted_losses; /* places where the kernel lost an unknown number */
};

/* The handle works with every call of trace-cmd.h too. Close it with tracecmd_close(). */
struct tracecmd_error *tracecmd_input_open(const char *path,
					   const struct tracecmd_input_options *options,
					   struct tracecmd_input **handle);
void tracecmd_close(struct tracecmd_input *handle);
struct tracecmd_error *tracecmd_input_info(struct tracecmd_input *handle,
					   struct tracecmd_info *info);
/* TRACECMD_EDAMAGED, with a line for each damaged place met so far, or NULL. */
struct tracecmd_error *tracecmd_input_damage(struct tracecmd_input *handle);
/* Moves the position of tracecmd_read_data() and the iterators to the first event from `ts` on. */
struct tracecmd_error *tracecmd_input_seek(struct tracecmd_input *handle, uint64_t ts);
/* Copies the name of the kernel symbol that holds `address`. `offset` may be NULL. */
bool tracecmd_input_symbol(struct tracecmd_input *handle, uint64_t address, char *name, size_t size,
			   uint64_t *offset);
/* The process of a thread, or -1 if the trace does not say. */
int32_t tracecmd_input_tgid(struct tracecmd_input *handle, int32_t pid);

/* tracecmd_event_field(3). Event types and fields never change, and last as long as their file. */
struct tracecmd_event;
struct tracecmd_field;

enum tracecmd_field_flags {
	TRACECMD_FIELD_SIGNED = 1 << 0,
	TRACECMD_FIELD_POINTER = 1 << 1,
	TRACECMD_FIELD_ARRAY = 1 << 2,
	TRACECMD_FIELD_STRING = 1 << 3, /* an array of char */
	TRACECMD_FIELD_COMMON = 1 << 4, /* every event type has it */
};

size_t tracecmd_input_nr_events(struct tracecmd_input *handle);
/* NULL past the end, and for a format that cannot be parsed. */
const struct tracecmd_event *tracecmd_input_event_at(struct tracecmd_input *handle, size_t index);
/* `name` is "EVENT" or "SYSTEM:EVENT". */
struct tracecmd_error *tracecmd_input_find_event(struct tracecmd_input *handle, const char *name,
						 const struct tracecmd_event **event);
uint32_t tracecmd_event_id(const struct tracecmd_event *event);
const char *tracecmd_event_system(const struct tracecmd_event *event);
const char *tracecmd_event_name(const struct tracecmd_event *event);
/* The kernel's format file, which is not terminated. */
const char *tracecmd_event_format(const struct tracecmd_event *event, size_t *length);
/* NULL if there is none by that name, or past the end. */
const struct tracecmd_field *tracecmd_event_field(const struct tracecmd_event *event,
						  const char *name);
const struct tracecmd_field *tracecmd_event_field_at(const struct tracecmd_event *event,
						     size_t index);
const char *tracecmd_field_name(const struct tracecmd_field *field);
const char *tracecmd_field_type(const struct tracecmd_field *field);
uint32_t tracecmd_field_flags(const struct tracecmd_field *field);
/* In bytes: of the number, or of one element of the array. */
size_t tracecmd_field_width(const struct tracecmd_field *field);

/* One event. Calls take the size of the caller's struct, so that it can grow. */
struct tracecmd_row {
	uint64_t ts;
	int64_t lost; /* on this CPU just before it: 0, a count, or TRACECMD_LOST_UNKNOWN */
	const struct tracecmd_event *event; /* NULL if the file has no format for it */
	const void *data; /* in the trace's byte order, and maybe misaligned */
	const char *comm;
	uint32_t size; /* of `data` */
	int32_t pid;
	uint32_t cpu;
	uint32_t buffer; /* 0 for the top one, or 1 + the index of an instance */
};

/* These never read outside the row: what is not there is 0, or empty. Texts are not terminated. */
uint64_t tracecmd_row_number(const struct tracecmd_row *row, const struct tracecmd_field *field);
uint64_t tracecmd_row_element(const struct tracecmd_row *row, const struct tracecmd_field *field,
			      size_t index);
const void *tracecmd_row_bytes(const struct tracecmd_row *row, const struct tracecmd_field *field,
			       size_t *size);
const char *tracecmd_row_string(const struct tracecmd_row *row, const struct tracecmd_field *field,
				size_t *length);
/* The row borrows the record's data. */
struct tracecmd_error *tracecmd_row_from_record(struct tracecmd_input *handle,
						const struct tep_record *record,
						struct tracecmd_row *row, size_t row_size);

/* tracecmd_columns_new(3), from level 2: what fields mean, as SQL and the exports show them. */
struct tracecmd_columns;

enum tracecmd_column_type {
	TRACECMD_COLUMN_NUMBER, /* read with tracecmd_row_number() */
	TRACECMD_COLUMN_NUMBERS, /* tracecmd_row_element() */
	TRACECMD_COLUMN_BYTES, /* tracecmd_row_bytes() */
	TRACECMD_COLUMN_TEXT, /* tracecmd_columns_text() */
};

/* Only the library makes these, so the struct can grow. */
struct tracecmd_column {
	const char *name;
	const struct tracecmd_field *field; /* NULL if it comes from several */
	enum tracecmd_column_type type;
	bool derived; /* it is not the field itself, but such as FIELD_name */
};

struct tracecmd_error *tracecmd_columns_new(struct tracecmd_input *handle,
					    struct tracecmd_columns **columns);
/* The list ends with NULL, and lasts as long as `columns`. It is empty if `event` is NULL. */
struct tracecmd_error *tracecmd_columns_list(struct tracecmd_columns *columns,
					     const struct tracecmd_event *event,
					     const struct tracecmd_column *const **list);
/* The text is not terminated, and lasts until the next call. It is NULL if the trace lacks it. */
struct tracecmd_error *tracecmd_columns_text(struct tracecmd_columns *columns,
					     const struct tracecmd_column *column,
					     const struct tracecmd_row *row, const char **text,
					     size_t *length);
void tracecmd_columns_free(struct tracecmd_columns *columns);

/* tracecmd_reader_new(3). An event must pass every part. Lists of strings end with NULL. */
struct tracecmd_selection {
	size_t size;
	const char *const *events; /* "EVENT" or "SYSTEM:EVENT" */
	const char *const *filters; /* as for report -F; an event passes if one matches */
	const char *const *excludes; /* as for report -v -F */
	const char *const *comms; /* globs */
	const char *instance; /* "" for the top buffer alone */
	const uint32_t *cpus;
	size_t nr_cpus;
	const int32_t *pids;
	size_t nr_pids;
	uint64_t start; /* the first time to include */
	uint64_t end; /* the first time to leave out; 0 for none */
	const char *const *processes; /* ids, or globs for names */
};

struct tracecmd_reader;

/* It reads all the buffers of the file, or only its own if `handle` is that of an instance. */
struct tracecmd_error *tracecmd_reader_new(struct tracecmd_input *handle,
					   const struct tracecmd_selection *selection,
					   struct tracecmd_reader **reader);
/*
 * The next rows in time order, `capacity` at most; `count` is 0 only at the end. Their `data`
 * lasts until the next call on the reader, and their `comm` until it seeks or is freed.
 */
struct tracecmd_error *tracecmd_reader_read(struct tracecmd_reader *reader,
					    struct tracecmd_row *rows, size_t row_size,
					    size_t capacity, size_t *count);
/* Forwards or back, to the first selected event from `ts` on. */
struct tracecmd_error *tracecmd_reader_seek(struct tracecmd_reader *reader, uint64_t ts);
void tracecmd_reader_free(struct tracecmd_reader *reader);
/* Reads through the selection to count it. */
struct tracecmd_error *tracecmd_input_count(struct tracecmd_input *handle,
					    const struct tracecmd_selection *selection,
					    struct tracecmd_counts *counts);

/* tracecmd_formatter_new(3). */
struct tracecmd_formatter;

enum tracecmd_formatter_flags {
	TRACECMD_FORMAT_NO_PLUGINS = 1 << 0, /* report -N */
	TRACECMD_FORMAT_RAW = 1 << 1, /* -R */
	TRACECMD_FORMAT_NANOSECONDS = 1 << 2, /* -t */
	TRACECMD_FORMAT_LATENCY = 1 << 3, /* -l */
};

struct tracecmd_formatter_options {
	size_t size;
	uint64_t flags;
};

struct tracecmd_error *tracecmd_formatter_new(struct tracecmd_input *handle,
					      const struct tracecmd_formatter_options *options,
					      struct tracecmd_formatter **formatter);
/*
 * The text is terminated, has no final newline, and lasts until the next call. `length` may be
 * NULL. A line is escaped for a terminal; a body, which is what follows the event's name, is not.
 */
struct tracecmd_error *tracecmd_formatter_line(struct tracecmd_formatter *formatter,
					       const struct tracecmd_row *row, const char **text,
					       size_t *length);
struct tracecmd_error *tracecmd_formatter_body(struct tracecmd_formatter *formatter,
					       const struct tracecmd_row *row, const char **text,
					       size_t *length);
void tracecmd_formatter_free(struct tracecmd_formatter *formatter);

/* tracecmd_query_new(3). */
struct tracecmd_query;

enum tracecmd_value_type {
	TRACECMD_VALUE_NULL,
	TRACECMD_VALUE_INTEGER,
	TRACECMD_VALUE_REAL,
	TRACECMD_VALUE_TEXT,
	TRACECMD_VALUE_BLOB,
	TRACECMD_VALUE_UNSIGNED, /* cast `integer` to uint64_t; never from SQL */
};

struct tracecmd_value {
	enum tracecmd_value_type type;
	int64_t integer;
	double real;
	const void *bytes; /* of a text, which is not terminated, or of a blob */
	size_t size;
};

struct tracecmd_error *tracecmd_query_new(struct tracecmd_input *handle, const char *sql,
					  const struct tracecmd_selection *selection,
					  struct tracecmd_query **query);
size_t tracecmd_query_nr_columns(const struct tracecmd_query *query);
const char *tracecmd_query_column_name(const struct tracecmd_query *query, size_t column);
/* Steps to the next row of the result. `found` is false at the end. */
struct tracecmd_error *tracecmd_query_next(struct tracecmd_query *query, bool *found);
/* Valid until the next step. NULL if there is no such row or column. */
const struct tracecmd_value *tracecmd_query_value(struct tracecmd_query *query, size_t column);
void tracecmd_query_free(struct tracecmd_query *query);

/* tracecmd_analysis_new(3), from level 2: the tables of summary, latency and the like. */
struct tracecmd_analysis;

enum tracecmd_unit {
	TRACECMD_UNIT_NONE,
	TRACECMD_UNIT_COUNT,
	TRACECMD_UNIT_DURATION_NS,
	TRACECMD_UNIT_DURATION_TICKS,
	TRACECMD_UNIT_TIME_NS,
	TRACECMD_UNIT_TIME_TICKS,
	TRACECMD_UNIT_PERCENT,
	TRACECMD_UNIT_BYTES,
};

struct tracecmd_analysis_options {
	size_t size;
	const char *const *arguments; /* each is OPTION=VALUE, or a value of the first option */
	struct tracecmd_input *baseline; /* the tables then show the change from this trace */
};

/* Reads the trace. `name` is that of a command, such as "summary". */
struct tracecmd_error *tracecmd_analysis_new(struct tracecmd_input *handle, const char *name,
					     const struct tracecmd_selection *selection,
					     const struct tracecmd_analysis_options *options,
					     struct tracecmd_analysis **analysis);
/*
 * Adds the tables of `one` to `*all`, which starts as NULL, with a first column `file`. `one` and
 * its trace can then be freed. No query of `*all` may be open.
 */
struct tracecmd_error *tracecmd_analysis_gather(struct tracecmd_analysis **all,
						struct tracecmd_analysis *one);
/* NULL past the end. */
const char *tracecmd_analysis_table_name(const struct tracecmd_analysis *analysis, size_t index);
/* A NULL `table` is the main one. The query keeps the analysis, and shares its one thread. */
struct tracecmd_error *tracecmd_analysis_table(struct tracecmd_analysis *analysis,
					       const char *table, struct tracecmd_query **query);
/* Writes a "flamegraph" as SVG. `title` may be NULL. */
struct tracecmd_error *tracecmd_analysis_draw(struct tracecmd_analysis *analysis, const char *path,
					      const char *title);
void tracecmd_analysis_free(struct tracecmd_analysis *analysis);
/* Of the values that are not null. TRACECMD_VALUE_NULL in SQL, where each has its own. */
enum tracecmd_value_type tracecmd_query_column_type(const struct tracecmd_query *query,
						    size_t column);
enum tracecmd_unit tracecmd_query_column_unit(const struct tracecmd_query *query, size_t column);

TRACECMD_END_DECLS

#endif
