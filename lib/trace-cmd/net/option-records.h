/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Options as a file stores them, which is how a proxy agent sends those that it learns last. */
#pragma once

#include "dat/meta.h"

/* False for the options that give a file its structure, which no peer may add. */
bool tc_net_option_is_content(uint32_t id);

/* Both are in the byte order of `meta`. */
void tc_option_records_encode(const struct tc_meta *meta, struct tc_buf *out);
/* Adds the options to `meta`, up to a DONE or the end of the bytes. */
struct tc_error *tc_option_records_decode(const void *data, size_t size, struct tc_meta *meta);

/*
 * An older proxy ends its head with a link to an options section that it sends when the recording
 * is over. The first of these closes the chain instead, and the second reads that section.
 */
void tc_head_close_chain(struct tc_buf *head);
struct tc_error *tc_head_decode_rest(const void *data, size_t size, struct tc_meta *meta);
