/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* /tmp/perf-PID.map, in which a JIT compiler names its code: "START SIZE NAME", in hexadecimal. */
#pragma once

#include "base/buf.h"
#include "symbols/ranges.h"

/* Named ranges, of which later ones cover earlier ones. Zeroed is empty. */
struct tc_range_names {
	struct tc_ranges ranges;
	const char **names; /* borrowed, or within `text` */
	size_t count;
	struct tc_buf text;
};

/* False when out of memory. */
bool tc_range_names_add(struct tc_range_names *list, uint64_t start, uint64_t size,
			const char *name);
/* NULL if there is none. */
const char *tc_range_names_find(const struct tc_range_names *list, uint64_t address,
				uint64_t *start);
void tc_range_names_free(struct tc_range_names *list);

/* Adds the lines of `list->text`, but for bad ones. */
struct tc_error *tc_perf_map_parse(struct tc_range_names *list);
/*
 * Fills the list from a file, unless that is still of the size that it had the last time. `root`
 * is as for tc_open_rooted().
 */
struct tc_error *tc_perf_map_read(const char *root, const char *path, struct tc_range_names *list);
