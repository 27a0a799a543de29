/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Time sync with one peer, in a thread: a round of exchanges at the start, at each interval, and
 * at the end. A failure is a warning, and leaves the samples so far. Every call accepts NULL.
 */
#pragma once

#include "net/exchange.h"

struct tc_sync;

/* What it points to is borrowed for the sync's life. */
struct tc_sync_options {
	enum tc_sync_protocol protocol;
	bool drive;
	uint32_t nr_cpus; /* the follower's */
	uint64_t interval; /* the driver's, in ns; 0 for none */
	struct tc_stamper *stamper;
	const struct tc_guest *guest;
	struct tc_wait_limits limits;
	const struct tc_context *ctx;
	struct tc_tls *tls; /* taken over; or NULL */
};

/* Takes over `fd`, and returns after the first round. */
struct tc_error *tc_sync_start(int fd, const struct tc_sync_options *options, struct tc_sync **out);
/* Without tc_sync_finish(), it breaks off. */
void tc_sync_free(struct tc_sync *sync);
TC_DEFINE_AUTO(tc_sync, tc_sync_free)

/* Has a driver begin the last round. */
void tc_sync_stop(struct tc_sync *sync);
/* Waits for the last round or, without good `order`, breaks off. */
void tc_sync_finish(struct tc_sync *sync, bool order);
/* Once finished, adds a driver's samples and their error to the follower's file. */
struct tc_error *tc_sync_save(const struct tc_sync *sync, uint64_t driver_id,
			      struct tc_meta *follower);
