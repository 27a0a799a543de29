/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Names one trace's user addresses: from its tables, or else from the files that they point to.
 * All is loaded on first use, and trouble is told to the context, once for each file. Thread-safe,
 * and what it returns lives as long as it does.
 */
#pragma once

#include "symbols/binary.h"

struct tc_space_view;
struct tc_user_names;

/* `ctx` gives `symfs` and `lines`. It and `trace`, a name for messages, are borrowed. */
struct tc_error *tc_user_names_new(const struct tc_context *ctx, const char *trace, bool swap,
				   struct tc_user_names **out);
void tc_user_names_free(struct tc_user_names *names);
/*
 * Before any search: borrows the payload of a MAPPINGS or USER_NAMES option, or the terminated text
 * of a PROCMAPS one, which counts only in a trace that has neither.
 */
struct tc_error *tc_user_names_add(struct tc_user_names *names, struct tc_blob payload,
				   bool is_procmaps);

struct tc_user_place {
	const char *binary; /* its path; NULL in code that was made at run time */
	const struct tc_build_id *build_id;
	uint64_t offset; /* in that file */
	const char *function; /* demangled, or NULL if unknown */
	uint64_t function_offset;
	/* With `lines`: as from tc_binary_lines(), but demangled, and no function is NULL. */
	const struct tc_source_line *lines;
	size_t nr_lines;
};

/* False if nothing is known of it. `ts` is uncorrected. `names` may be NULL. */
bool tc_user_names_find(struct tc_user_names *names, int32_t tid, uint64_t ts, uint64_t address,
			bool is_return, struct tc_user_place *out);
/* The id of the process of a thread, or 0 if unknown. `ts` and `names` are as above. */
int32_t tc_user_names_process(struct tc_user_names *names, int32_t tid, uint64_t ts);
/* For a cache of places: see symbols/spaces.h. `ts` and `names` are as above. */
struct tc_space_view tc_user_names_view(struct tc_user_names *names, int32_t tid, uint64_t ts);
/* Whether places can have lines. `names` may be NULL. */
bool tc_user_names_have_lines(const struct tc_user_names *names);

/* tc_binary_open(), but it refuses another build than `id`, unless that is NULL. */
struct tc_error *tc_binary_open_build(const char *root, const char *path,
				      const struct tc_build_id *id, struct tc_binary **out);
