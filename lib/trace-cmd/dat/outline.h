/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where things lie in an open file, as its own headers say. For `dump`; read-only. */
#pragma once

#include "dat/file.h"

#define TC_SECTION_HEADER_BYTES 16
#define TC_SECTION_IS_COMPRESSED 1

/* Of version 7. The ids are those of the options that point to them, and 0 is for options. */
struct tc_outline_section {
	uint64_t offset; /* of its header */
	uint64_t size; /* of what follows the header */
	uint32_t description; /* an offset into the strings */
	uint16_t id, flags;
};

/* Any option, even one that only gives structure. The payload has an uncounted NUL after it. */
struct tc_outline_option {
	uint16_t id;
	struct tc_blob payload;
	uint64_t section; /* the offset of the one that holds it, in version 7 */
};

/* Its formats follow those of the system before it in the metadata. */
struct tc_outline_system {
	char *name;
	uint32_t nr_formats;
};

struct tc_outline_cpu {
	uint64_t offset, size;
};

/* What a version 6 file has for one buffer. */
struct tc_outline_table {
	bool is_latency;
	struct tc_outline_cpu *cpus;
	size_t nr_cpus;
	char *clock_text; /* or NULL */
};

struct tc_outline {
	uint64_t size; /* of the file */
	char *version, *codec_version; /* as written */
	struct tc_outline_section *sections; /* in file order */
	size_t nr_sections;
	struct tc_outline_option *options; /* in the order of their chain */
	size_t nr_options;
	size_t nr_ftrace_formats; /* the first of the metadata's */
	struct tc_outline_system *systems;
	size_t nr_systems;
	/* Version 6 only: */
	bool has_options;
	struct tc_outline_table *tables;
	size_t nr_tables;
};

const struct tc_outline *tc_file_outline(const struct tc_file *file);
/* Appends the contents of a section of metadata, decompressed. */
struct tc_error *tc_file_read_section(struct tc_file *file,
				      const struct tc_outline_section *section, struct tc_buf *out);
/* The two sizes that start a compressed section of metadata. False for any other section. */
bool tc_file_frame_sizes(const struct tc_file *file, const struct tc_outline_section *section,
			 uint32_t *stored_size, uint32_t *size);
