/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The births and renamings of all tasks, from perf's side-band records. Nothing stays in the
 * kernel once the descriptors are closed. One thread at a time.
 */
#pragma once

#include "base/error.h"

#define TC_TASK_NAME_SIZE 16

struct tc_task_news {
	uint64_t time; /* CLOCK_MONOTONIC */
	int32_t pid;
	int32_t parent; /* of a new task, which has its name; otherwise 0 */
	char name[TC_TASK_NAME_SIZE]; /* after an exec or a renaming */
};

struct tc_sideband;

/* Fails without the right to watch every CPU, and on a kernel without perf. */
struct tc_error *tc_sideband_open(struct tc_sideband **out);
void tc_sideband_free(struct tc_sideband *sideband);
TC_DEFINE_AUTO(tc_sideband, tc_sideband_free)

/* Readable when it is time to read, lest records be lost. */
int tc_sideband_fd(const struct tc_sideband *sideband);
/* Hands over all that happened before this call, in time order. */
struct tc_error *tc_sideband_read(struct tc_sideband *sideband,
				  struct tc_error *(*take)(void *context,
							   const struct tc_task_news *news),
				  void *context);
