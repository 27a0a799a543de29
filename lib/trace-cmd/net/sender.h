/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The sending end of a recording, once its handshake is over. On an extended link everything goes
 * as packets. Otherwise there is only the head, and one buffer's bare pages on a lane for each CPU.
 * The calls that mirror struct tc_sink follow its rules for threads.
 */
#pragma once

#include "dat/meta.h"
#include "net/link.h"

struct tc_sender;

#define TC_ALL_BUFFERS SIZE_MAX

/*
 * Sends the buffer `only` as the top one, and passes over the others; or TC_ALL_BUFFERS. It
 * encodes the head now, which is slow, so that no peer has to wait for that.
 */
struct tc_error *tc_sender_new(const struct tc_meta *meta, size_t only,
			       struct tc_file_format format, struct tc_sender **out);
void tc_sender_free(struct tc_sender *sender);
TC_DEFINE_AUTO(tc_sender, tc_sender_free)

/* The top buffer as the peer sees it. */
uint32_t tc_sender_cpus(const struct tc_sender *sender);
uint32_t tc_sender_page_size(const struct tc_sender *sender);

/* All of the head but its TC_MSG_FIN_DATA. The link is borrowed from now on. */
struct tc_error *tc_sender_send_head(struct tc_sender *sender, struct tc_link *link);
/* These take over `fd` (-1 closes a lane), and come before the first pages. */
void tc_sender_set_lane(struct tc_sender *sender, uint32_t cpu, int fd, bool datagrams);
void tc_sender_set_datagram_socket(struct tc_sender *sender, int fd, uint64_t token);

struct tc_error *tc_sender_pages(struct tc_sender *sender, size_t buffer, uint32_t cpu,
				 const void *pages, size_t size);
struct tc_error *tc_sender_names(struct tc_sender *sender, const void *text, size_t size);
/* Closes the lanes, if `linger` only once the peer has read them. Sends what is new in `meta`. */
struct tc_error *tc_sender_end(struct tc_sender *sender, const struct tc_meta *meta, bool linger);
/* Warns of each late notice in `meta` that the peer has no way to take. */
void tc_sender_warn_of_unsent(const struct tc_sender *sender, const struct tc_meta *meta,
			      const struct tc_context *ctx);
