/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns ftrace text, console dumps, perf.data, CTF and crash cores into a trace.dat. */
#pragma once

#include "dat/writer.h"

struct tc_import_options {
	struct tc_writer_options
		writer; /* its log also gets what a reader of the result must know */
	const char *kallsyms; /* a file that names addresses, or NULL */
	const char *vmlinux; /* for a core without kallsyms or BTF, or NULL */
	const char *machine; /* as uname -m spells it, where the input does not say; or NULL */
	bool date; /* show the times of a CTF trace as the time of day */
	size_t max_shown; /* unused lines to keep in the result */
};

/* A line that gave no event. */
struct tc_unused_line {
	uint64_t number; /* from 1 */
	const char *damage; /* why it could not be used, if it looked like an event; static */
	char *text; /* cut short, and not escaped */
};

/* Zeroed is empty. */
struct tc_import_result {
	const char *kind; /* "ftrace text", "perf.data" and so on; static */
	uint64_t events; /* written, with stacks and the exits of folded calls */
	uint32_t event_types, cpus;
	uint64_t lost; /* events that the input says were lost, where it gives a number */

	/* Text: lines = event_lines + other_lines + unused_lines. */
	uint64_t lines;
	uint64_t event_lines; /* events, their stack frames and continuations */
	uint64_t other_lines; /* headers, marks of lost events, blank lines, HTML */
	uint64_t unused_lines;
	uint64_t damaged_lines; /* those of the unused ones that looked like events */
	struct tc_unused_line *shown; /* the first ones, damaged lines before others */
	size_t nr_shown;

	/* perf.data */
	uint64_t samples, unused_samples;
};

/*
 * `path` may be "-", a pipe, a folder of CTF, or compressed. With TC_EDAMAGED the output was
 * written from all that was intact. `result` is filled in even on failure, and is the caller's to
 * free.
 */
struct tc_error *tc_import(const char *path, const char *output,
			   const struct tc_import_options *options,
			   struct tc_import_result *result);
/* For struct tc_context. What the core lacks is not an error: the file that it makes says so. */
struct tc_error *tc_import_core(int fd, const struct tc_context *ctx, int *out);
void tc_import_result_free(struct tc_import_result *result);
