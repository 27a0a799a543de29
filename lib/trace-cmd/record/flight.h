/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Flight mode: files of a series are saved only when asked for, or when a condition holds. */
#pragma once

#include "capture/session.h"
#include "record/series.h"

struct tc_consumer;
struct tc_flight;
struct tc_when;

struct tc_flight_options {
	struct tc_when *when; /* borrowed */
	uint64_t before, after; /* ns, from the trigger's start and its end */
	uint64_t memory; /* the most bytes of recent events */
	uint64_t rate, period; /* at most so many triggers in any so many ns */
};

/* Without conditions: moves what the ring holds to the next file. The session has `no_readers`. */
struct tc_error *tc_flight_dump(struct tc_series *series, struct tc_session *session);

/* With them, the ring is read all the time. All that is given is borrowed. */
struct tc_error *tc_flight_new(const struct tc_flight_options *options, const struct tc_plan *plan,
			       const struct tc_session_options *session, struct tc_series *series,
			       struct tc_flight **out);
void tc_flight_free(struct tc_flight *flight);
TC_DEFINE_AUTO(tc_flight, tc_flight_free)

struct tc_consumer *tc_flight_consumer(struct tc_flight *flight);
/* Saves the last `before`, at once and whatever the rate. */
struct tc_error *tc_flight_save_now(struct tc_flight *flight);
