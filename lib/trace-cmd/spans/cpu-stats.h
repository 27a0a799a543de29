/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernel's counts of lost events, as a file saved them at the end of the recording. */
#pragma once

#include "stream/trace.h"

struct tc_cpu_stats {
	uint32_t cpu;
	uint64_t overwritten;
	uint64_t dropped; /* new events that found the buffer full; no page marks them */
	uint64_t commit_overruns;

	size_t next_option;
	const char *buffer; /* the name in the last heading, up to a newline; NULL before one */
};

/* Steps through the CPUs of one buffer. Start with `stats` zeroed. False after the last. */
bool tc_cpu_stats_next(const struct tc_source *source, struct tc_cpu_stats *stats);
