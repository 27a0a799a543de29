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
	const struct tc_log *log;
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
 * any. A row's `comm` is used if it has one. No graph entry is folded with its exit.
 */
struct tc_error *tc_formatter_line(struct tc_formatter *formatter, const struct tc_row *row,
				   struct tc_buf *out);
