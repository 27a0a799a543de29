/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The lines of a text as its writer meant them: UTF-16 and UTF-32 become UTF-8, any line ending
 * ends a line, and byte-order marks, terminal escapes, NULs and trailing blanks are dropped. The
 * deflated part of `atrace -z` is inflated.
 */
#pragma once

#include "dat/input.h"

/* Longer lines are cut. With its fields, an event this long still fits a 16-bit offset. */
#define TC_MAX_LINE 24000U

struct tc_line {
	const char *text; /* NUL-terminated; valid until the next line is read */
	size_t length;
	uint64_t number; /* from 1 */
	bool too_long;
	bool unterminated; /* the text ended without a line ending */
	bool interrupted; /* it ended in ^C or the like, which `text` leaves out */
};

struct tc_lines;

/* `input` is borrowed. */
struct tc_error *tc_lines_open(const struct tc_input *input, struct tc_lines **out);
void tc_lines_free(struct tc_lines *lines);
TC_DEFINE_AUTO(tc_lines, tc_lines_free)

/* At the end, `line->text` is NULL. */
struct tc_error *tc_lines_next(struct tc_lines *lines, struct tc_line *line);
/* How much of the input has been read, from 0 to 1. */
double tc_lines_progress(const struct tc_lines *lines);
/* Why the text ended early, or NULL; a static text. */
const char *tc_lines_damage(const struct tc_lines *lines);
