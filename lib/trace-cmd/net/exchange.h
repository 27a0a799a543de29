/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The time sync protocols. One exchange gives one sample for one CPU of the follower, whose times
 * are to be shifted. The driver, whose timeline it joins, gets the sample.
 */
#pragma once

#include "net/guests.h"
#include "net/handshake.h"
#include "net/link.h"
#include "net/stamper.h"

struct tc_exchange {
	struct tc_link *link;
	struct tc_stamper *stamper; /* all but kvm's driver need one */
	const struct tc_guest *guest; /* for kvm's driver */
	uint64_t budget; /* the ns after which ptp's follower stops probing */
	uint32_t series;
	uint64_t error; /* for ptp's driver: the most ns by which any sample so far can be wrong */
};

struct tc_sync_message {
	enum tc_sync_protocol protocol;
	uint32_t id;
	struct tc_blob payload;
};

struct tc_error *tc_sync_message_decode(const struct tc_message *message,
					struct tc_sync_message *out);
struct tc_error *tc_sync_message_send(struct tc_link *link, const struct tc_sync_message *message);
/* One of another protocol is an error. */
struct tc_error *tc_sync_message_receive(struct tc_link *link, enum tc_sync_protocol protocol,
					 struct tc_sync_message *out);
/* So is one with another id, or with fewer than `size` bytes. */
struct tc_error *tc_sync_message_check(const struct tc_sync_message *message, uint32_t id,
				       size_t size);

struct tc_error *tc_ptp_drive(struct tc_exchange *exchange, struct tc_shift_sample *sample);
struct tc_error *tc_ptp_follow(struct tc_exchange *exchange);
/*
 * The best estimate from `count` probes. `trips` holds the follower's times of sending and of
 * return in turn, and `arrivals` the driver's; 0 is unknown. False if no probe is complete.
 */
bool tc_ptp_estimate(const uint64_t *trips, const uint64_t *arrivals, size_t count,
		     struct tc_shift_sample *sample);

struct tc_error *tc_kvm_drive(struct tc_exchange *exchange, uint32_t cpu,
			      struct tc_shift_sample *sample);
struct tc_error *tc_kvm_follow(struct tc_exchange *exchange);
