/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Rows to text, one at a time, with the printers that `report` uses. One thread at a time. */
#pragma once

#include "stream/stream.h"

struct tc_formatter;

/* Zeroed gives `report`'s default text. */
struct tc_formatter_options {
	bool no_plugins; /* -N */
	bool raw; /* -R */
	bool nanoseconds; /* -t */
	bool latency; /* -l */
	bool flags; /* --flags: the latency flags, in the default layout */
	bool time_difference; /* --ts-diff */
	bool bare_times; /* times are integers, whatever the clock */
	bool wall_clock; /* times are dates, in the local time zone */
	bool local_plugins; /* -L */
	/* Any of the lists may be NULL. They are borrowed for the formatter's life. */
	const struct tc_strings *plugin_settings; /* -O */
	/* Basic regular expressions, each for the whole name of an event or a system. */
	const struct tc_strings *raw_events; /* -r */
	const struct tc_strings *plain_events; /* -n */
	const struct tc_context *ctx;
};

/* `options` may be NULL. The trace must outlive the formatter. */
struct tc_error *tc_formatter_new(struct tc_trace *trace,
				  const struct tc_formatter_options *options,
				  struct tc_formatter **out);
void tc_formatter_free(struct tc_formatter *formatter);
TC_DEFINE_AUTO(tc_formatter, tc_formatter_free)

/* Appends what follows the event's name: not escaped, and without a final newline. */
struct tc_error *tc_formatter_body(struct tc_formatter *formatter, const struct tc_row *row,
				   struct tc_buf *out);
/*
 * Appends the whole line, escaped for a terminal, after a line for lost events if there were
 * any. A row's `comm` is used if it has one. `next` is the next row of its buffer, or NULL: if that
 * is the exit of this graph entry, the line shows the whole call, and `next` gets TC_ROW_HIDDEN.
 */
struct tc_error *tc_formatter_line(struct tc_formatter *formatter, const struct tc_row *row,
				   struct tc_row *next, struct tc_buf *out);
/*
 * The body of a graph entry, as one whole call if `next` is its exit: `folded` then says that
 * `next` needs no line of its own.
 */
struct tc_error *tc_formatter_leaf(struct tc_formatter *formatter, const struct tc_row *entry,
				   const struct tc_row *next, struct tc_buf *out, bool *folded);
