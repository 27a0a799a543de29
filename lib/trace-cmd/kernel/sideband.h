/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The births, renamings, mappings and ends of all tasks, from perf's side-band records. Nothing
 * stays in the kernel once the descriptors are closed. One thread at a time.
 */
#pragma once

#include "kernel/clock.h"

#define TC_TASK_NAME_SIZE 16

/* Executable memory. */
struct tc_code_range {
	uint64_t start, size, offset;
	uint64_t inode; /* 0 without a file */
	char *path; /* as its process sees it, or a name such as "[vdso]" or "//anon" */
};

enum tc_news_kind {
	TC_NEWS_FORK, /* of a thread or a process, which has its parent's name */
	TC_NEWS_NAME,
	TC_NEWS_EXEC,
	TC_NEWS_MAP,
	TC_NEWS_EXIT,
	TC_NEWS_LOST, /* a ring was full */
};

struct tc_task_news {
	enum tc_news_kind kind;
	uint64_t time;
	int32_t pid, tgid; /* the thread, and its process */
	int32_t parent, parent_tgid; /* FORK: the thread that made it, and its process */
	char name[TC_TASK_NAME_SIZE]; /* NAME and EXEC */
	struct tc_code_range code; /* MAP */
	uint64_t lost; /* LOST: how many records */
};

/* What the news point to lasts for the call. */
typedef struct tc_error *tc_news_fn(void *context, const struct tc_task_news *news);

struct tc_sideband_options {
	bool mappings; /* tell of them too, and at once, while their files are still there */
	struct tc_perf_clock clock;
};

struct tc_sideband;

/* Fails without the right to watch every CPU, and on a kernel without perf. */
struct tc_error *tc_sideband_open(const struct tc_sideband_options *options,
				  struct tc_sideband **out);
void tc_sideband_free(struct tc_sideband *sideband);
TC_DEFINE_AUTO(tc_sideband, tc_sideband_free)

/* Readable when it is time to read, lest records be lost. */
int tc_sideband_fd(const struct tc_sideband *sideband);
/* Hands over all that happened before this call, in time order. */
struct tc_error *tc_sideband_read(struct tc_sideband *sideband, tc_news_fn *take, void *context);
