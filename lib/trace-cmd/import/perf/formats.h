/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* perf's "tracing data": the kernel's own descriptions of the recorded events. */
#pragma once

#include "dat/meta.h"

/* All of it points into the data. Zeroed is empty; free `formats`. */
struct tc_perf_formats {
	struct tc_layout layout;
	struct tc_format_text *formats;
	size_t nr_formats;
	struct tc_blob kallsyms, printk, cmdlines;
};

struct tc_error *tc_perf_formats_parse(struct tc_blob data, struct tc_perf_formats *out);
