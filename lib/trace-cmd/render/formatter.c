/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/formatter.h"

#include "render/line.h"
#include "render/twins.h"

struct tc_formatter {
	struct tc_renderer *renderer;
	struct tc_line_writer writer;
};

struct tc_error *tc_formatter_new(struct tc_trace *trace,
				  const struct tc_formatter_options *options,
				  struct tc_formatter **out)
{
	TC_AUTO(tc_formatter) *formatter = calloc(1, sizeof(*formatter));

	TC_TRY_ALLOC(formatter);
	TC_TRY(tc_renderer_new(trace, options, &formatter->renderer));
	TC_TRY(tc_line_writer_init(&formatter->writer, formatter->renderer));
	*out = TC_TAKE(formatter);
	return NULL;
}

void tc_formatter_free(struct tc_formatter *formatter)
{
	if (!formatter)
		return;
	tc_line_writer_free(&formatter->writer);
	tc_renderer_free(formatter->renderer);
	free(formatter);
}

static struct tc_error *prepare(struct tc_formatter *formatter, const struct tc_row *row,
				struct tc_note *note)
{
	formatter->writer.bridged.len = 0;
	return tc_renderer_prepare(formatter->renderer, row, note, &formatter->writer.bridged);
}

struct tc_error *tc_formatter_body(struct tc_formatter *formatter, const struct tc_row *row,
				   struct tc_buf *out)
{
	struct tc_note note;

	TC_TRY(prepare(formatter, row, &note));
	tc_line_body(&formatter->writer, row, &note, out);
	return tc_buf_error(out);
}

static struct tc_error *fold(struct tc_formatter *formatter, const struct tc_row *entry,
			     struct tc_note *note, const struct tc_row *next, bool *folded)
{
	struct tc_style *next_style;

	*folded = false;
	if (!next || !tc_graph_is_entry(note))
		return NULL;
	TC_TRY(tc_renderer_style(formatter->renderer, next, &next_style));
	*folded = tc_graph_fold(entry, note, next, next_style);
	return NULL;
}

struct tc_error *tc_formatter_line(struct tc_formatter *formatter, const struct tc_row *row,
				   struct tc_row *next, struct tc_buf *out)
{
	TC_AUTO_FREE struct tc_piece *label = NULL;
	struct tc_row shown = *row;
	struct tc_note note;
	bool folded;

	TC_TRY(prepare(formatter, row, &note));
	TC_TRY(fold(formatter, row, &note, next, &folded));
	if (folded)
		next->flags |= TC_ROW_HIDDEN;
	if (row->comm) {
		label = tc_label_new(row->comm, row->pid, formatter->renderer->options.latency);
		TC_TRY_ALLOC(label);
		note.task = label;
	}
	shown.flags &= ~TC_ROW_HIDDEN;
	tc_line_write(&formatter->writer, &shown, &note, 1, out);
	return tc_buf_error(out);
}

struct tc_error *tc_formatter_leaf(struct tc_formatter *formatter, const struct tc_row *entry,
				   const struct tc_row *next, struct tc_buf *out, bool *folded)
{
	struct tc_note note;

	TC_TRY(prepare(formatter, entry, &note));
	TC_TRY(fold(formatter, entry, &note, next, folded));
	tc_line_body(&formatter->writer, entry, &note, out);
	return tc_buf_error(out);
}
