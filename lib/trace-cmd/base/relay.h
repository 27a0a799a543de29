/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Batches that are read in order, worked on at once, and delivered in order. Any thread may read,
 * and reading goes before all other work, since it sets the pace.
 */
#pragma once

#include "base/pool.h"

/* `slot` tells the user's states for batches apart. Each is used again once it is delivered. */
struct tc_relay_ops {
	/* On any thread, one at a time. It may wait for the pool's other jobs. */
	struct tc_error *(*read)(void *user, size_t slot, bool *found);
	void (*work)(void *user, size_t slot);
	/* On the caller's thread, while later batches are read. */
	struct tc_error *(*deliver)(void *user, size_t slot);
};

struct tc_relay;

/* It borrows both; either may be NULL. */
struct tc_error *tc_relay_new(struct tc_pool *pool, const struct tc_context *ctx,
			      struct tc_relay **out);
void tc_relay_free(struct tc_relay *relay);
size_t tc_relay_nr_slots(const struct tc_relay *relay);
/* For `read`: it passes progress and cancellation to and from the caller's thread. */
const struct tc_context *tc_relay_context(const struct tc_relay *relay);
/* Once. What was read before a failure is delivered, and no call is under way when it returns. */
struct tc_error *tc_relay_run(struct tc_relay *relay, const struct tc_relay_ops *ops, void *user);
