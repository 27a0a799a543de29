/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Flight mode: the ring is read only when asked, each time into a new file, OUTPUT.N. */
#pragma once

#include "capture/session.h"

/* The last file. Zeroed is none; free `path`. */
struct tc_flight {
	unsigned int number;
	char *path;
	uint64_t events, bytes;
};

/* Whether files can be made: better to fail now than when the moment has come. */
struct tc_error *tc_flight_check(const char *output);
/* The session has `no_readers`. No file is overwritten. */
struct tc_error *tc_flight_save(struct tc_flight *flight, struct tc_session *session,
				struct tc_spool_options spool);
