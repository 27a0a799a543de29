/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads a body by one of the patterns of known.h. */
#pragma once

#include "import/scan.h"

#define TC_MAX_STEPS 10
#define TC_MAX_FIELD_NAME 16
#define TC_SYSCALL_ARGUMENTS 6
/* A name in a fixed array is at most this long. */
#define TC_MAX_CHARS 63

/* The letters of task states that any kernel has had. A state's number has a bit for each. */
#define TC_STATE_LETTERS "SDTtXZPIxKWNnH"
#define TC_STATE_PREEMPTED (1U << (sizeof(TC_STATE_LETTERS) - 1))

enum tc_syntax {
	TC_SYNTAX_DECIMAL,
	TC_SYNTAX_PADDED, /* to three digits */
	TC_SYNTAX_HEX,
	TC_SYNTAX_CHOICE,
	TC_SYNTAX_STATE,
	TC_SYNTAX_DEVICE,
	TC_SYNTAX_SYMBOL,
	TC_SYNTAX_ARGUMENTS,
	TC_SYNTAX_PRINTK, /* no text: the address of the format "%s\n" */
	/* The rest are text, as short as lets the pattern fit. */
	TC_SYNTAX_CHARS, /* in a fixed array */
	TC_SYNTAX_STRING,
	TC_SYNTAX_TAIL, /* after the fixed fields */
};

struct tc_field_kind {
	const char *name;
	enum tc_syntax syntax;
	const char *type;
	uint32_t size; /* of one element */
	bool is_signed;
	const char *conversion, *arguments; /* of the print format; @ is the field */
};

struct tc_step {
	struct tc_text before;
	const struct tc_field_kind *kind;
	char name[TC_MAX_FIELD_NAME];
	struct tc_text choices; /* each after a space */
	int same_as; /* an earlier step that sets this field too, or -1 */
};

struct tc_pattern {
	struct tc_step steps[TC_MAX_STEPS];
	size_t nr_steps;
	struct tc_text after;
	bool only_reads;
};

/* The texts point into the body. */
struct tc_match {
	struct tc_text texts[TC_MAX_STEPS];
	uint64_t numbers[TC_MAX_STEPS];
	struct tc_text extra; /* " key=value" pairs after the pattern's end */
};

/* `text` is one of known.c's, and is trusted. */
void tc_pattern_compile(const char *text, struct tc_pattern *pattern);
bool tc_pattern_match(const struct tc_pattern *pattern, const char *body, bool with_extra,
		      struct tc_match *match);
/* Reads the text of a TC_SYNTAX_ARGUMENTS. */
bool tc_take_arguments(const char **at, uint64_t values[TC_SYSCALL_ARGUMENTS]);
