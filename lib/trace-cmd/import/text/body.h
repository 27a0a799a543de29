/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the event in what follows a line's columns. The kernel prints many without their names. */
#pragma once

#include "import/text/scan.h"

struct tc_body {
	struct tc_blob name;
	const char *text; /* what follows the name; of a system call, its arguments or its result */
	bool is_whole; /* nothing can follow */
	bool had_arguments; /* those of a function, which `text` leaves out */
};

/* What an event is called when its text gives no name. */
#define TC_UNNAMED_EVENT "text"

/* `out` points into `text` or `scratch`, which the caller checks for failure. */
void tc_body_identify(const char *text, struct tc_buf *scratch, struct tc_body *out);
/* The same for the inside of one of function_graph's comments. */
void tc_body_identify_comment(struct tc_blob comment, struct tc_buf *scratch, struct tc_body *out);

enum tc_stack_kind { TC_STACK_NONE, TC_STACK_KERNEL, TC_STACK_USER };

/* Whether a stack starts here. `frame` is its first frame if that is on this line, or empty. */
enum tc_stack_kind tc_body_stack(const char *text, struct tc_blob *frame);
/* "ffffffff8100 schedule+0x1c ([kernel.kallsyms])", of a call chain in `perf script`. */
enum tc_stack_kind tc_body_perf_frame(const char *line, struct tc_blob *frame);
/* " => frame". */
bool tc_body_frame(const char *line, struct tc_blob *frame);
