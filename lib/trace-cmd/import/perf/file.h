/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The container of perf.data, in file and pipe mode and either byte order. */
#pragma once

#include "base/map.h"
#include "dat/input.h"
#include "symbols/build-id.h"

/* What the records of one event hold. */
struct tc_perf_attr {
	uint32_t type;
	uint64_t config; /* of a tracepoint, the id of its format */
	uint64_t sample_type, read_format;
	uint64_t period, frequency; /* of its samples; one is 0 */
	bool sample_id_all;
	int32_t clock; /* a CLOCK_ number, or -1 for perf's own */
};

/* Zeroed is empty. In pipe mode it fills in as the records are read. */
struct tc_perf_file {
	bool swap;
	struct tc_perf_attr *attrs;
	size_t nr_attrs;
	struct tc_map by_id; /* from the id in a record to an index into `attrs`, plus one */
	struct tc_buf tracing_data;
	struct tc_map build_ids; /* by the hash of a path */
	char *host, *release, *machine;
	uint32_t nr_cpus;
};

void tc_perf_file_free(struct tc_perf_file *file);

/* It is empty if the file gives none. */
struct tc_build_id tc_perf_build_id(const struct tc_perf_file *file, const char *path);

/* `start` holds 8 bytes. */
bool tc_perf_has_magic(const void *start);

/*
 * Gets each of the kernel's records. `body` covers what follows its header; leave its error in it.
 * `fraction` is how much of the file has been read.
 */
typedef struct tc_error *tc_perf_visit(void *context, uint32_t type, uint16_t misc,
				       struct tc_cursor *body, double fraction);

/* With TC_EDAMAGED, all the records before the damage were visited. */
struct tc_error *tc_perf_file_read(const struct tc_input *input, struct tc_perf_file *file,
				   tc_perf_visit *visit, void *context);
