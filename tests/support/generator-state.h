/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the generator's own files share. */
#pragma once

#include "base/map.h"
#include "support/generator.h"

struct generator {
	struct tc_meta *meta;
	size_t buffer; /* the current one */
	struct tc_map lanes;
	struct tc_event **events;
	size_t nr_events;
	uint32_t next_id;

	struct tc_buf parts[TC_NR_PARTS];
	bool changed[TC_NR_PARTS]; /* since it was copied to `meta` */
	struct tc_intern names;
	struct tc_map symbols, strings; /* from an interned name to its address, on the heap */

	struct tc_buf payload;
	struct tc_strings temporary_files;
	struct tc_blob line; /* the statement being run, for messages */
};

/* The words of a statement, without quotes and escapes. Each has an uncounted NUL after it. */
struct words {
	struct tc_blob *items;
	size_t count;
};

_Noreturn void generator_fail(const struct generator *g, const char *fmt, ...) TC_PRINTF(2, 3);
void generator_check(const struct generator *g, struct tc_error *err);

static inline void generator_need(bool allocated)
{
	if (!allocated)
		abort();
}

/* generator-events.c */
void generator_define_event(struct generator *g, const char *full_name, const char *fields,
			    const char *print_fmt);
void generator_add_format(struct generator *g, const char *system, struct tc_blob text);
const struct tc_event *generator_find_event(struct generator *g, const char *name);
void generator_free_events(struct generator *g);

/* generator-values.c */
void generator_add_symbol(struct generator *g, uint64_t address, const char *name,
			  const char *module);
void generator_add_string(struct generator *g, uint64_t address, const char *text);
uint64_t generator_number(struct generator *g, const char *text);
/* Appends the items of BYTES. */
void generator_pack(struct generator *g, struct tc_blob items, bool aligned, struct tc_buf *out);
/* Makes g->payload from an event's name and its FIELD=VALUE words. */
void generator_fill(struct generator *g, int32_t pid, const struct tc_blob *words, size_t count);

/* known-events.c */
struct known_event {
	const char *name, *fields, *print_fmt;
};

/* It ends with a NULL name. */
extern const struct known_event known_events[];
