/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What needs no earlier line is found out ahead, by other threads. */
#pragma once

#include "import/text/columns.h"
#include "import/text/lines.h"
#include "import/text/prefix.h"

struct tc_parsed_line {
	struct tc_line line;
	struct tc_prefix prefix;
	bool has_columns;
	struct tc_line_columns head;
};

/* Sets the rest from `line`. */
void tc_parsed_line_fill(struct tc_parsed_line *parsed);

/* `progress` is from 0 to 1. It may change the lines. */
typedef struct tc_error *tc_lines_visitor(void *user, struct tc_parsed_line *lines, size_t count,
					  double progress);

/* Hands over all lines, in order and on the caller's thread. */
struct tc_error *tc_lines_visit(struct tc_lines *lines, unsigned int threads,
				tc_lines_visitor *visit, void *user);
