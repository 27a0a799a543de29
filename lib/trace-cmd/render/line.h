/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parallel step: a row and its note to a line of `report`. */
#pragma once

#include "render/renderer.h"

/* The state of one thread. */
struct tc_line_writer {
	const struct tc_renderer *renderer;
	struct tc_print_contexts contexts;
	struct tc_buf bridged; /* the text that the notes refer to */
	uint64_t previous_ts; /* of the line before, or 0 */
	/* The whole seconds change seldom, so their text is kept. */
	uint64_t seconds;
	size_t seconds_length;
	char seconds_text[TC_PIECE_BLOCK];
	struct tc_buf spare;
};

/* Start from a zeroed writer, and free it even after a failure. */
struct tc_error *tc_line_writer_init(struct tc_line_writer *writer,
				     const struct tc_renderer *renderer);
void tc_line_writer_free(struct tc_line_writer *writer);

/* Appends what follows the event's name, without a final newline. */
void tc_line_body(struct tc_line_writer *writer, const struct tc_row *row,
		  const struct tc_note *note, struct tc_buf *out);
/* Appends the lines of the rows that are not hidden, escaped for a terminal. */
void tc_line_write(struct tc_line_writer *writer, const struct tc_row *rows,
		   const struct tc_note *notes, size_t count, struct tc_buf *out);
/* Appends a timestamp of `source` as the lines show it. */
void tc_line_time(struct tc_line_writer *writer, const struct tc_source *source, uint64_t ts,
		  struct tc_buf *out);
