/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads a body by one of the patterns of known.h. */
#pragma once

#include "import/text/kinds.h"

#define TC_MAX_STEPS 20
#define TC_MAX_FIELD_NAME 32
/* A name in a fixed array is at most this long. */
#define TC_MAX_CHARS 63

struct tc_step {
	struct tc_blob before;
	const struct tc_field_kind *kind;
	char name[TC_MAX_FIELD_NAME];
	struct tc_blob alias; /* a second name for the field, or empty */
	struct tc_blob conversion;
	int width; /* that blanks fill: on the left, or if negative on the right */
	const char *words; /* of a choice or of flags */
	int same_as; /* an earlier step that sets this field too, or -1 */
};

struct tc_pattern {
	struct tc_step steps[TC_MAX_STEPS];
	size_t nr_steps;
	struct tc_blob after;
	bool only_reads;
};

/* The texts point into the body. */
struct tc_match {
	struct tc_blob texts[TC_MAX_STEPS];
	uint64_t numbers[TC_MAX_STEPS];
	struct tc_blob extra; /* " key=value" pairs after the pattern's end */
};

/* `text` is one of known.c's, and is trusted. */
void tc_pattern_compile(const char *text, struct tc_pattern *pattern);

/* The kind of an event's field, or NULL if it is not known to have one of that name. */
typedef const struct tc_field_kind *tc_kind_finder(const void *context, const char *name);

/*
 * Makes a pattern for bodies that give each field's raw value after its name, as the kernel's
 * option `fields` and `report -R` do. It points into `body`. False if that is no list of keys.
 */
bool tc_pattern_of_keys(const char *body, tc_kind_finder *find, const void *context,
			struct tc_pattern *pattern);

bool tc_pattern_match(const struct tc_pattern *pattern, const char *body, bool with_extra,
		      struct tc_match *match);
