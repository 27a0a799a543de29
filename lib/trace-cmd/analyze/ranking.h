/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A table with a row for each task would grow with every process that ever ran. If only its top
 * rows are shown, a task that has ended below that many other ended ones can be dropped.
 */
#pragma once

#include "base/util.h"

/* Zeroed drops nothing. */
struct tc_ranking {
	size_t top; /* 0 keeps every row */
	int (*compare)(const void *a, const void *b, void *context); /* as for qsort_r() */
	bool (*has_ended)(const void *row);
	void (*drop)(void *row, void *context);
	void *context;
	size_t nr_ended; /* the owner counts each row that ends */
};

/* Once many of `rows` have ended, sorts them and drops what it can. Returns how many are left. */
size_t tc_ranking_prune(struct tc_ranking *ranking, void **rows, size_t count);
