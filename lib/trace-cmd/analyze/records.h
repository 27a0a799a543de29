/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A list of records of one size. All but its first few megabytes wait in a temporary file. */
#pragma once

#include "base/buf.h"

/* Start with `{ .size = sizeof(record) }`. One thread at a time. */
struct tc_records {
	size_t size, count;
	struct tc_buf head, tail, cache;
	size_t nr_written, cached; /* blocks; `cached` counts from 1 */
	int fd; /* once a block is written */
};

struct tc_error *tc_records_add(struct tc_records *records, const void *record);
/* Copies one out. It is fast in order, either way. */
struct tc_error *tc_records_get(struct tc_records *records, size_t index, void *out);
/* Leaves it empty, and ready for use. */
void tc_records_free(struct tc_records *records);
