/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A sink that fills one file of a series after another. Each page goes to exactly one, and the
 * readers go on while the last is finished. One thread calls these functions.
 */
#pragma once

#include "capture/session.h"
#include "record/series.h"

struct tc_rotation;

/* When a file ends; 0 for no such limit. */
struct tc_rotation_limit {
	uint64_t bytes; /* of pages, before compression */
	uint64_t time; /* ns */
};

/* The series and the session are borrowed. */
struct tc_error *tc_rotation_new(const struct tc_rotation_limit *limit, struct tc_series *series,
				 struct tc_session *session, struct tc_rotation **out);
/* A file that was not finished stays as a spool. */
void tc_rotation_free(struct tc_rotation *rotation);

/* For the session, whose end finishes the last file. */
struct tc_sink *tc_rotation_sink(struct tc_rotation *rotation);
/*
 * While the session runs: starts the next file if it is due, or at once with `force`, and lowers
 * `pause_ns` to when to look again. It sets `stop` instead if the series has no room for another.
 */
struct tc_error *tc_rotation_tick(struct tc_rotation *rotation, bool force, uint64_t *pause_ns,
				  bool *stop);
