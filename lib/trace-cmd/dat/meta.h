/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Everything in a trace.dat but the ring-buffer pages, in memory, whatever the file's version.
 * It owns all that it points to, and the setters copy. Not thread-safe.
 */
#pragma once

#include "base/buf.h"
#include "codec/codec.h"
#include "schema/schema.h"

/* Limits, well above real files. A header that claims more is refused. */
#define TC_MAX_CPUS 8192U
#define TC_MAX_BUFFERS 4096U
#define TC_MAX_FILE_SIZE (UINT64_C(1) << 40)
#define TC_MAX_PAGE_SIZE (16U << 20)

enum tc_option_id {
	TC_OPTION_DONE,
	TC_OPTION_DATE,
	TC_OPTION_CPUSTAT,
	TC_OPTION_BUFFER,
	TC_OPTION_TRACECLOCK,
	TC_OPTION_UNAME,
	TC_OPTION_HOOK,
	TC_OPTION_OFFSET,
	TC_OPTION_CPUCOUNT,
	TC_OPTION_VERSION,
	TC_OPTION_PROCMAPS,
	TC_OPTION_TRACEID,
	TC_OPTION_TIME_SHIFT,
	TC_OPTION_GUEST,
	TC_OPTION_TSC2NSEC,
	TC_OPTION_STRINGS,
	TC_OPTION_HEADER_INFO,
	TC_OPTION_FTRACE_EVENTS,
	TC_OPTION_EVENT_FORMATS,
	TC_OPTION_KALLSYMS,
	TC_OPTION_PRINTK,
	TC_OPTION_CMDLINES,
	TC_OPTION_BUFFER_TEXT,
	TC_OPTION_BTF,
	TC_OPTION_LAST_BOOT_INFO,
	TC_OPTION_MODULES,
	/* Ours, which other readers pass over. Each is a line of text for the user, and its NUL. */
	TC_OPTION_NOTICE = 0x4000, /* what befell the recording, such as tracing being stopped */
	TC_OPTION_INCOMPLETE, /* data that was recorded, but did not reach the file */
	/* Ours too: tables, which may repeat and add up. See symbols/tables.h. */
	TC_OPTION_MAPPINGS = 0x4002,
	TC_OPTION_USER_NAMES,
	TC_OPTION_TABLE = 0x4008, /* see table/stored.h */
	/* Ours, and texts. */
	TC_OPTION_TRIGGER = 0x400c, /* why a flight recorder saved the file */
	TC_OPTION_SERIES, /* the file's name, under which a limit on its series may delete it */
};

/* The payload is in the trace's byte order, with an uncounted NUL after it. */
struct tc_option {
	uint16_t id;
	struct tc_blob payload;
};

/* One ftrace instance. */
struct tc_buffer {
	char *name; /* "" for the top one */
	char *clock; /* "" if unknown */
	uint32_t page_size;
	uint32_t nr_cpus; /* the highest CPU, plus one */
	bool is_latency; /* it holds a latency tracer's text instead of pages */
	struct tc_blob latency_text;
};

struct tc_meta {
	struct tc_layout layout; /* with the top buffer's page size */
	uint8_t user_long_size;
	uint32_t nr_cpus; /* of the machine */
	struct tc_blob parts[TC_NR_PARTS];
	struct tc_format_text *formats;
	size_t nr_formats;
	/* In file order, without those that only give structure: DONE, BUFFER, CPUCOUNT, 15 to
	 * 23, 25. */
	struct tc_option *options;
	size_t nr_options;
	/* The top buffer is always first, even if it is empty. */
	struct tc_buffer *buffers;
	size_t nr_buffers;
};

/* It starts with a top buffer of `nr_cpus`, and nothing else. */
struct tc_error *tc_meta_new(const struct tc_layout *layout, uint32_t nr_cpus,
			     struct tc_meta **out);
struct tc_error *tc_meta_copy(const struct tc_meta *meta, struct tc_meta **out);
void tc_meta_free(struct tc_meta *meta);
TC_DEFINE_AUTO(tc_meta, tc_meta_free)

struct tc_error *tc_meta_set_part(struct tc_meta *meta, enum tc_part part, const void *data,
				  size_t size);
/* Sets header_page and header_event to what a kernel with this layout would have. */
struct tc_error *tc_meta_set_default_headers(struct tc_meta *meta);
struct tc_error *tc_meta_add_format(struct tc_meta *meta, const char *system, const void *text,
				    size_t size);
struct tc_error *tc_meta_add_option(struct tc_meta *meta, uint16_t id, const void *payload,
				    size_t size);
/* The payload is the text and its NUL. */
struct tc_error *tc_meta_add_text_option(struct tc_meta *meta, uint16_t id, const char *text);
void tc_meta_remove_options(struct tc_meta *meta, uint16_t id);
/* The first option with this id, or NULL. */
const struct tc_option *tc_meta_option(const struct tc_meta *meta, uint16_t id);
/* Appends an instance; the name "" describes the top buffer anew instead. */
struct tc_error *tc_meta_add_buffer(struct tc_meta *meta, const char *name, const char *clock,
				    uint32_t page_size, uint32_t nr_cpus);
struct tc_error *tc_meta_set_latency_text(struct tc_meta *meta, size_t buffer, const void *text,
					  size_t size);
/* A schema over `meta`, which must outlive it and not change. */
struct tc_error *tc_meta_schema(const struct tc_meta *meta, const struct tc_context *ctx,
				struct tc_schema **out);

/* How a file is to be stored. */
struct tc_file_format {
	unsigned int version; /* 6 or 7 */
	enum tc_codec codec; /* version 6 has none */
};

#define TC_FILE_FORMAT_DEFAULT ((struct tc_file_format){ 7, TC_CODEC_ZSTD })
