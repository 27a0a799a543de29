/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What the importers share. Each reads its whole input into the sorter first, since formats, page
 * size and order depend on all of it; then it starts the file, and writes what the sorter gives.
 */
#pragma once

#include "base/map.h"
#include "dat/input.h"
#include "import/import.h"
#include "import/sorter.h"
#include "import/text/scan.h"
#include "stream/stream.h"

/* Offsets among the fields that start every record. */
#define TC_COMMON_PID 4U
#define TC_COMMON_TGID 8U

#define TC_IMPORT_MAX_FRAMES 1024U

struct tc_output {
	const char *input_name, *path;
	const struct tc_import_options *options;
	struct tc_import_result *result;
	struct tc_sorter *sorter;
	struct tc_map tasks; /* from a pid to its name */
	struct tc_intern names;
	struct tc_buf kallsyms; /* it starts with the file that the options name */
	uint64_t nr_sorted, nr_drained;

	/* Set these before tc_output_start(). */
	bool has_tgid; /* records have a common_tgid */
	uint32_t last_id; /* the highest event id that is taken */

	struct tc_meta *meta;
	struct tc_writer *writer;
	bool swap;
	uint32_t common_size;
	uint16_t stack_ids[2]; /* of kernel_stack and user_stack, once they have formats */
	struct tc_buf record;
};

void tc_output_free(struct tc_output *out);

/* Tells the user something about the input. */
void tc_output_warn(const struct tc_output *out, const char *fmt, ...) TC_PRINTF(2, 3);
/* `fraction` of the input has been read. */
struct tc_error *tc_output_progress(const struct tc_output *out, double fraction);

/* tc_sorter_add() and tc_sorter_drain(), with progress. */
struct tc_error *tc_output_sort(struct tc_output *out, uint64_t ts, struct tc_blob head,
				struct tc_blob tail);
struct tc_error *tc_output_drain(struct tc_output *out, tc_sorter_visit *visit, void *context);

/* Makes `meta` and `writer`, with the smallest pages that hold a record of `longest` bytes. */
struct tc_error *tc_output_start(struct tc_output *out, struct tc_layout layout, size_t longest,
				 uint32_t nr_cpus, const char *clock);
struct tc_error *tc_output_record(struct tc_output *out, size_t buffer, uint32_t cpu, uint64_t ts,
				  struct tc_blob record);

struct tc_stack {
	bool user;
	int32_t tgid;
	uint32_t count;
	uint64_t frames[TC_IMPORT_MAX_FRAMES];
};

/* The size of the record for a stack of `count` frames, at most. */
size_t tc_output_stack_size(size_t count);
/* `common` holds `common_size` bytes; the id in it is replaced. */
struct tc_error *tc_output_stack(struct tc_output *out, size_t buffer, uint32_t cpu, uint64_t ts,
				 const void *common, const struct tc_stack *stack);

/* Sets the name that the file saves for `pid`. */
struct tc_error *tc_output_name_task(struct tc_output *out, int32_t pid, struct tc_blob name);
/* Any of these may be NULL. The option `machine` wins over this one. */
struct tc_error *tc_output_set_uname(struct tc_output *out, const char *host, const char *release,
				     const char *machine);
struct tc_error *tc_output_finish(struct tc_output *out);

/* The importers. Errors do not name the input. */
struct tc_error *tc_import_text(const struct tc_input *input, struct tc_output *out);
struct tc_error *tc_import_vmcore(const struct tc_input *input, struct tc_output *out);
struct tc_error *tc_import_perf(const struct tc_input *input, struct tc_output *out);
