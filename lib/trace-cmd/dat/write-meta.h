/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The metadata sections of a file as they are stored. Version 6 has the same bytes, unframed. */
#pragma once

#include "dat/meta.h"

enum tc_meta_section {
	TC_META_HEADERS,
	TC_META_FTRACE_FORMATS,
	TC_META_EVENT_FORMATS,
	TC_META_KALLSYMS,
	TC_META_PRINTK,
	TC_META_CMDLINES,
	TC_META_BTF,
	TC_META_MODULES,
	TC_NR_META_SECTIONS,
};

/*
 * Compressing a kernel's symbols takes longer than all else in a small file, so sections can be
 * prepared ahead and used for many files. Zeroed is empty. Whoever keeps one must empty the
 * bodies that no longer match the metadata.
 */
struct tc_meta_sections {
	struct tc_buf bodies[TC_NR_META_SECTIONS];
};

void tc_meta_sections_free(struct tc_meta_sections *sections);
/* Encodes and compresses the bodies that are empty. An absent BTF or module list stays so. */
struct tc_error *tc_meta_sections_fill(struct tc_meta_sections *sections,
				       const struct tc_meta *meta, enum tc_codec codec);

enum tc_meta_section tc_meta_section_of(enum tc_part part);
/* Appends one section's contents, uncompressed. */
struct tc_error *tc_meta_section_encode(const struct tc_meta *meta, enum tc_meta_section section,
					struct tc_buf *out);

/* The bytes of a block before its frame: the u32 size of the frame, and the u32 size of the data.
 */
#define TC_BLOCK_HEADER_SIZE 8U

/* Appends a block, the form of a compressed section or chunk. */
struct tc_error *tc_block_compress(struct tc_coder *coder, const void *data, size_t size, bool swap,
				   struct tc_buf *out);
