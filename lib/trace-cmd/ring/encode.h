/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Packs one CPU's records into ring-buffer pages, as the kernel would have. */
#pragma once

#include "base/buf.h"
#include "ring/layout.h"

/* What every event starts with, as its format has it. */
#define TC_COMMON_FIELDS                                                                           \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"                     \
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"                     \
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"             \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"

/*
 * Start with { .layout = ... }. Pages are appended to a buffer, which must be the same in every
 * call. While `used` is not 0 its last page is open: it may move, but must stay the last.
 */
struct tc_ring_encoder {
	struct tc_layout layout;
	uint32_t used; /* bytes of the open page, with its header */
	uint64_t ts; /* of the last record */
	int64_t page_lost; /* before the open page */
	int64_t lost; /* before the next record */
};

/* The largest payload that a page can hold. */
uint32_t tc_ring_max_payload(const struct tc_layout *layout);

/* The payload is padded with zeros to whole words. One that is too large is TC_ELIMIT. */
struct tc_error *tc_ring_add(struct tc_ring_encoder *encoder, struct tc_buf *pages, uint64_t ts,
			     const void *data, size_t size);
/* Marks `count` more events (or TC_LOST_UNKNOWN) as lost before the next record. */
void tc_ring_add_lost(struct tc_ring_encoder *encoder, int64_t count);
/* Completes the open page, if there is one. A loss that no record has followed yet is kept. */
void tc_ring_close_page(struct tc_ring_encoder *encoder, struct tc_buf *pages);
/* Appends a page without records, which carries the loss if one is waiting. */
struct tc_error *tc_ring_add_empty_page(struct tc_ring_encoder *encoder, struct tc_buf *pages,
					uint64_t ts);
