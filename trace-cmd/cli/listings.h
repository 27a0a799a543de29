/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What `report` can show of a file instead of its events. */
#pragma once

#include "render/formatter.h"

struct listing_args {
	bool byte_order, symbols, printks, event_names, formats;
	const char *format_pattern;
	bool cpus, first_event, last_event;
	bool statistics, uname, version;
};

bool listing_is_wanted(const struct listing_args *args);
/* Prints, for each file, the first kind of listing that is wanted. */
struct tc_error *listing_print(struct tc_trace *trace, const struct listing_args *args,
			       const struct tc_formatter_options *text_options);
