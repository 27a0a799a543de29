/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The receiving end of a recording, once its handshake is over: it waits on the link and on the
 * lanes, and hands what comes to an intake. Not thread-safe.
 */
#pragma once

#include "net/intake.h"
#include "net/link.h"

struct tc_receiver;

enum tc_lane_kind {
	TC_LANE_STREAM, /* one CPU's bare pages, up to a hang-up */
	TC_LANE_LISTENER, /* where the peer will connect such a stream */
	TC_LANE_FIFO, /* the same, but it may never end */
	TC_LANE_PAGE_DATAGRAMS, /* one CPU's bare pages */
	TC_LANE_PACKET_DATAGRAMS, /* the pages of all CPUs */
};

/* Both are borrowed. */
struct tc_error *tc_receiver_new(struct tc_link *link, struct tc_intake *intake,
				 struct tc_receiver **out);
void tc_receiver_free(struct tc_receiver *receiver);
TC_DEFINE_AUTO(tc_receiver, tc_receiver_free)

/* Takes over `fd`, even on failure. Sockets take data only from the host of the link's peer. */
struct tc_error *tc_receiver_add_lane(struct tc_receiver *receiver, enum tc_lane_kind kind,
				      uint32_t cpu, int fd);
/* Up to and with TC_MSG_FIN_DATA. It leaves the head to be parsed. */
struct tc_error *tc_receiver_read_head(struct tc_receiver *receiver);

/*
 * The rest need an intake that has begun. This one takes pages until `fd` has something to read
 * (the link's own, for a peer that sends no messages), or the peer is silent for too long.
 */
struct tc_error *tc_receiver_wait(struct tc_receiver *receiver, int fd);
/*
 * Takes pages and packets until another message comes, or until `wake_fd` (or -1) is readable,
 * which gives TC_MSG_BEAT. Unless a message is `due`, a peer without a heartbeat may be idle.
 * With a `wake_fd`, the end is this side's to ask for, so a stream that ends now ends early.
 */
struct tc_error *tc_receiver_run(struct tc_receiver *receiver, int wake_fd, bool due,
				 struct tc_message *message);
/*
 * Takes the last pages. If the peer ended in good `order`, it waits for each stream's end, and
 * fails with a line for each CPU whose data is not whole.
 */
struct tc_error *tc_receiver_drain(struct tc_receiver *receiver, bool order);
