/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The lines that frame a trace's events, and what they tell. */
#pragma once

#include "import/text/scan.h"

/* Zeroed is nothing known. */
struct tc_text_header {
	bool is_kernel, is_report, is_dump, is_android;
	uint32_t nr_cpus;
	uint64_t overwritten; /* events that the buffer no longer held */
	char release[65];
};

/* False if the line, which has no prefix, is none of those. */
bool tc_text_header_read(struct tc_text_header *header, const char *line);
