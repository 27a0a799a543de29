/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Lays a file out, front to back, so that it can go down a pipe. All metadata and the time index
 * come before the data: a file that is cut short can still be read.
 */
#pragma once

#include "dat/write-meta.h"
#include "dat/write-store.h"

struct tc_file_contents {
	const struct tc_meta *meta;
	struct tc_file_format format;
	const struct tc_meta_sections *sections; /* filled */
	struct tc_chunk_store *store;
};

/* TC_EUNSUPPORTED if a file of this format cannot hold the trace. */
struct tc_error *tc_write_check(const struct tc_meta *meta, struct tc_file_format format);
/* `size` gets the number of bytes written. */
struct tc_error *tc_write_file(const struct tc_file_contents *contents,
			       const struct tc_outfile *out, uint64_t *size);
/* Appends only the start of the file: see tc_writer_encode_head(). `store` is not used. */
struct tc_error *tc_write_head(const struct tc_file_contents *contents, struct tc_buf *out);
