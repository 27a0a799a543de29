/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kinds of field that a pattern can have: how each is read, kept and printed. */
#pragma once

#include "import/draft.h"

#define TC_SYSCALL_ARGUMENTS 6
#define TC_MAX_ADDRESS_SIZE 16

/* The letters of task states that any kernel has had. A state's number has a bit for each. */
#define TC_STATE_LETTERS "SDTtXZPIxKWNnH"
#define TC_STATE_PREEMPTED (1U << (sizeof(TC_STATE_LETTERS) - 1))

enum tc_syntax {
	TC_SYNTAX_DECIMAL,
	TC_SYNTAX_PADDED, /* to three digits */
	TC_SYNTAX_HEX,
	TC_SYNTAX_OCTAL,
	TC_SYNTAX_RAW, /* decimal of either sign, or hexadecimal after 0x */
	TC_SYNTAX_POINTER,
	TC_SYNTAX_SECONDS, /* with nine decimals, of a field in nanoseconds */
	TC_SYNTAX_CHOICE,
	TC_SYNTAX_FLAGS,
	TC_SYNTAX_STATE,
	TC_SYNTAX_DEVICE,
	TC_SYNTAX_IO_PRIORITY,
	TC_SYNTAX_SYMBOL,
	TC_SYNTAX_ARGUMENTS,
	TC_SYNTAX_INTERNET, /* an IP address */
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
	uint32_t size; /* of one element, or of an IP address */
	bool is_signed;
	const char *conversion, *arguments; /* of the print format; @ is the field */
};

/* `name` is trusted to be that of a kind. */
const struct tc_field_kind *tc_field_kind(struct tc_blob name);

/* Reads a value that is not text. `words` are those of a choice or of flags, each after a space. */
bool tc_take_value(const char **at, const struct tc_field_kind *kind, const char *words,
		   uint64_t *value);
/* These read the text of a value that has more than 64 bits. */
bool tc_take_arguments(const char **at, uint64_t values[TC_SYSCALL_ARGUMENTS]);
bool tc_take_internet(const char **at, size_t size, uint8_t bytes[TC_MAX_ADDRESS_SIZE]);

/* Adds what the print format needs for the field `name`, unless that is a task's state. */
void tc_print_arguments(struct tc_buf *out, const struct tc_field_kind *kind, const char *words,
			const char *name);
