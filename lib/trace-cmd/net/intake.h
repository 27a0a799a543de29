/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Checks what a peer sent of a recording, and passes it to a sink. It does no I/O of its own, and
 * is not thread-safe.
 */
#pragma once

#include "capture/sink.h"
#include "net/message.h"

/* The CPUs of all buffers of one recording. */
#define TC_NET_MAX_LANES 16384U

struct tc_intake;

struct tc_intake_totals {
	uint64_t page_bytes;
	uint64_t lost_events; /* on the way, and counted */
	uint64_t lost_pages; /* on the way, with an unknown number of events */
};

/* The top buffer of a peer without the extensions has `nr_cpus`. */
struct tc_error *tc_intake_new(uint32_t nr_cpus, struct tc_intake **out);
void tc_intake_free(struct tc_intake *intake);
TC_DEFINE_AUTO(tc_intake, tc_intake_free)

/* Is asked before pages are stored, with the bytes that there will then be. An error ends it. */
struct tc_quota {
	struct tc_error *(*check)(void *context, uint64_t page_bytes);
	void *context;
};

void tc_intake_set_quota(struct tc_intake *intake, struct tc_quota quota);
/* From now on pages come in datagrams with this token, and some may not come. */
void tc_intake_expect_datagrams(struct tc_intake *intake, uint64_t token);
/* Sets `taken` if the message is one that carries a recording, and is in its turn. */
struct tc_error *tc_intake_message(struct tc_intake *intake, const struct tc_message *message,
				   bool *taken);
/* Anyone may have sent it: one that makes no sense is dropped. */
struct tc_error *tc_intake_datagram(struct tc_intake *intake, const void *data, size_t size);

/* The bytes of the head so far, until it is parsed. */
struct tc_buf *tc_intake_head(struct tc_intake *intake);
/* Does nothing if the head came as a packet. After a failure it can be called again. */
struct tc_error *tc_intake_parse_head(struct tc_intake *intake);
/* Once the head is parsed. The caller may add options until the end. */
struct tc_meta *tc_intake_meta(struct tc_intake *intake);
struct tc_file_format tc_intake_format(const struct tc_intake *intake);

/* Calls begin() of the sink, which is borrowed. */
struct tc_error *tc_intake_begin(struct tc_intake *intake, struct tc_sink *sink);
/* Whole pages of the top buffer. */
struct tc_error *tc_intake_pages(struct tc_intake *intake, uint32_t cpu, const void *pages,
				 size_t size);
/* So many pages of the top buffer were dropped before this CPU's next ones. */
void tc_intake_note_dropped(struct tc_intake *intake, uint32_t cpu, uint64_t pages);
/*
 * Has the file say that it lacks data, with a line for each of `cause`, which may be NULL. The
 * whole recording was `cut_short`, or else the lines name the CPUs.
 */
struct tc_error *tc_intake_note_incomplete(struct tc_intake *intake, const struct tc_error *cause,
					   bool cut_short);
/* Calls end() of the sink. The file tells of what was lost on the way. */
struct tc_error *tc_intake_end(struct tc_intake *intake);
struct tc_intake_totals tc_intake_totals(const struct tc_intake *intake);
