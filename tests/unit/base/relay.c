/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <criterion/criterion.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/relay.h"

#define MAX_THREADS 5U
#define NR_BATCHES 500U
#define NEVER UINT32_MAX

struct counting {
	struct tc_relay *relay;
	pthread_t caller;
	_Atomic uint32_t read, delivered;
	uint32_t bad_read, bad_delivery, endless_read; /* the batches at which these happen */
	_Atomic bool wants_to_stop;
	uint32_t slots[3 * MAX_THREADS];
};

static struct tc_error *read_number(void *user, size_t slot, bool *found)
{
	struct counting *c = user;

	if (c->read == c->bad_read)
		return tc_error_new(TC_ECORRUPT, "cannot read");
	while (c->read == c->endless_read) {
		c->wants_to_stop = true;
		TC_TRY(tc_context_check(tc_relay_context(c->relay)));
	}
	*found = c->read < NR_BATCHES;
	c->slots[slot] = c->read++;
	return NULL;
}

static void triple(void *user, size_t slot)
{
	((struct counting *)user)->slots[slot] *= 3;
}

static struct tc_error *check_number(void *user, size_t slot)
{
	struct counting *c = user;

	cr_assert(pthread_equal(pthread_self(), c->caller));
	cr_assert_eq(c->slots[slot], 3 * c->delivered);
	if (c->delivered == c->bad_delivery)
		return tc_error_new(TC_EFAILED, "cannot deliver");
	c->delivered++;
	return NULL;
}

static bool is_cancelled(void *user)
{
	struct counting *c = user;

	cr_assert(pthread_equal(pthread_self(), c->caller));
	return atomic_exchange(&c->wants_to_stop, false);
}

/* The code of the relay's error, or -1. */
static int run_counting(struct counting *c, unsigned int threads, void (*work)(void *, size_t))
{
	const struct tc_relay_ops ops = { read_number, work, check_number };
	struct tc_context ctx = { .user = c, .cancelled = is_cancelled };
	TC_AUTO(tc_pool) *pool = NULL;
	TC_AUTO(tc_error) *err = NULL;

	c->caller = pthread_self();
	cr_assert_null(tc_pool_new(threads, &pool));
	cr_assert_null(tc_relay_new(pool, &ctx, &c->relay));
	cr_assert_leq(tc_relay_nr_slots(c->relay), TC_ARRAY_SIZE(c->slots));
	err = tc_relay_run(c->relay, &ops, c);
	tc_relay_free(c->relay);
	return err ? (int)err->code : -1;
}

/* `delivered` may be NEVER, for any number. */
static void expect(uint32_t bad_read, uint32_t bad_delivery, uint32_t endless_read, int code,
		   uint32_t delivered)
{
	for (unsigned int threads = 1; threads <= MAX_THREADS; threads++) {
		struct counting c = { .bad_read = bad_read,
				      .bad_delivery = bad_delivery,
				      .endless_read = endless_read };

		cr_assert_eq(run_counting(&c, threads, triple), code);
		cr_assert(delivered == NEVER || c.delivered == delivered);
	}
}

Test(relay, delivers_every_batch_in_order_on_the_callers_thread)
{
	expect(NEVER, NEVER, NEVER, -1, NR_BATCHES);
}

Test(relay, delivers_what_came_before_a_failure)
{
	expect(77, NEVER, NEVER, TC_ECORRUPT, 77);
	expect(NEVER, 77, NEVER, TC_EFAILED, 77);
}

Test(relay, cancels_a_read_on_any_thread)
{
	expect(NEVER, NEVER, 40, TC_ECANCELLED, NEVER);
	expect(NEVER, NEVER, 41, TC_ECANCELLED, NEVER);
}

/* On a worker, the last batch lasts until all else is over and the caller has asked to stop. */
static void stop_in_the_last(void *user, size_t slot)
{
	struct counting *c = user;
	bool on_worker = !pthread_equal(pthread_self(), c->caller);

	if (c->slots[slot] == NR_BATCHES - 1) {
		while (on_worker && (c->read <= NR_BATCHES || c->delivered < NR_BATCHES - 1))
			sched_yield();
		c->wants_to_stop = true;
		while (on_worker && c->wants_to_stop)
			sched_yield();
	}
	triple(user, slot);
}

Test(relay, heeds_a_cancellation_after_the_last_read)
{
	for (int round = 0; round < 50; round++) {
		struct counting c = { .bad_read = NEVER,
				      .bad_delivery = NEVER,
				      .endless_read = NEVER };

		cr_assert_eq(run_counting(&c, MAX_THREADS, stop_in_the_last), TC_ECANCELLED);
	}
}
