/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/flight.h"

#include "base/io.h"
#include "capture/spool-sink.h"

struct tc_error *tc_flight_check(const char *output)
{
	TC_AUTO(tc_outfile) *trial = NULL;
	TC_AUTO_FREE char *path = tc_format("%s.0", output);

	TC_TRY_ALLOC(path);
	return tc_outfile_open(path, &trial);
}

struct tc_error *tc_flight_save(struct tc_flight *flight, struct tc_session *session,
				struct tc_spool_options spool)
{
	TC_AUTO(tc_sink) *sink = NULL;
	uint64_t kept_before = tc_session_total(session).kept;

	do {
		free(flight->path);
		flight->path = tc_format("%s.%u", spool.output, ++flight->number);
		TC_TRY_ALLOC(flight->path);
	} while (access(flight->path, F_OK) == 0);
	spool.output = flight->path;
	TC_TRY(tc_spool_sink_new(&spool, &sink));
	TC_TRY(tc_session_dump(session, sink));
	flight->events = tc_session_total(session).kept - kept_before;
	flight->bytes = tc_spool_sink_totals(sink).file_bytes;
	return NULL;
}
