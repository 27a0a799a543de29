/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The event types of one text, by name: typed where a known layout fits, or else inferred. */
#pragma once

#include "import/text/typed.h"

#define TC_MAX_TYPES 16384U

struct tc_type;

/* Zeroed is empty. */
struct tc_types {
	struct tc_intern names;
	struct tc_map by_name;
	struct tc_type **all;
	size_t count;
	struct tc_import_symbols symbols;
};

void tc_types_free(struct tc_types *types);

/* Finds or adds a type. `out` is NULL if there are too many. */
struct tc_error *tc_types_get(struct tc_types *types, struct tc_blob name, struct tc_type **out);
struct tc_error *tc_type_learn(struct tc_type *type, const char *body);
/* TC_FIT_OPEN for any body of an event that is not well known. */
struct tc_error *tc_types_fit(struct tc_types *types, struct tc_blob name, const char *body,
			      enum tc_fit *fit);

/* Sets `name` if `body` is of a tracer's own event, which the kernel prints without one. */
struct tc_error *tc_types_recognise(struct tc_types *types, const char *body, struct tc_blob *name);

/* After all learning: no record is longer. */
size_t tc_types_longest_record(const struct tc_types *types);
/* Adds the formats to the file. */
struct tc_error *tc_types_declare(struct tc_types *types, struct tc_output *out);
/*
 * Makes `out->record` from the `common_size` bytes of `common` and a body. `fits` is false for a
 * body that is unlike the others of a well-known event.
 */
struct tc_error *tc_type_encode(struct tc_types *types, struct tc_type *type, const void *common,
				const char *body, struct tc_output *out,
				const struct tc_task_sink *tasks, bool *fits);
