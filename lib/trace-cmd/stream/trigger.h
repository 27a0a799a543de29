/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The event trace_cmd:trigger, by which a flight recorder marks the moment that it saved. */
#pragma once

#include "stream/trace.h"

struct tc_trigger {
	uint64_t ts; /* when it ended; only from tc_trigger_find() */
	uint64_t duration; /* of a latency; 0 for an event */
	int32_t task; /* that was delayed, or that made the event; or 0 */
};

/* Adds the event's format and a TC_OPTION_TRIGGER, and appends the record but for its pid. */
struct tc_error *tc_trigger_encode(const struct tc_trigger *trigger, const char *text,
				   struct tc_meta *meta, struct tc_buf *record);
/* The trace's first. `out` is zeroed if it has none. */
struct tc_error *tc_trigger_find(struct tc_trace *trace, struct tc_trigger *out);
