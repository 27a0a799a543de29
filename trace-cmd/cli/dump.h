/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the files of `dump` share. */
#pragma once

#include <inttypes.h>

#include "dat/outline.h"

/* What to show. */
struct dump_choice {
	bool summary, head_page, head_event, ftrace_events, systems, events, kallsyms, printk;
	bool cmd_lines, options, flyrecord, clock, strings, sections;
};

struct dump {
	struct dump_choice show;
	struct tc_file *file;
	const struct tc_meta *meta;
	const struct tc_outline *outline;
	struct tc_buf strings; /* of all the strings sections */
	struct tc_buf out;
};

/* Text from the file, up to its first NUL, escaped. */
void dump_text(struct dump *d, const void *text, size_t size);
void dump_string(struct dump *d, const char *text);
/* The heading of the section at `offset`, if there is one. */
void dump_section_heading(struct dump *d, uint64_t offset);
/* As much of the options as was asked for, and their count. */
void dump_options(struct dump *d);
