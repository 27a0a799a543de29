/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What the formatter and the pipeline share. A row becomes text in two steps. The first runs on
 * one thread, in time order, and leaves in a note all that depends on earlier rows. The second
 * (line.h) needs only the row and its note, so any thread can run it.
 */
#pragma once

#include <regex.h>
#include <stdatomic.h>

#include "render/arguments.h"
#include "render/formatter.h"
#include "render/labels.h"
#include "render/printer.h"
#include "render/user-code.h"

#define TC_TWIN_FIELDS 8

struct tc_note;
struct tc_twin;

/* How one event type of one file is printed. Its parts run in this order, if it has them. */
struct tc_style {
	const struct tc_event *event; /* NULL for unknown ids */
	struct tc_render_input *input;
	struct tc_piece *column; /* ": name: ", padded */

	const struct tc_twin *twin;
	const struct tc_field *fields[TC_TWIN_FIELDS]; /* as the twin lists them */
	struct tep_event *handled; /* by a plugin, through the bridge */
	/* Unless the twin or the handler has said all, one of: */
	struct tep_event *helped; /* its format, which calls a plugin's helpers */
	struct tc_printer *printer; /* its format */
	bool raw; /* its fields: by request, rather than for want of a printer */

	bool needs_preparing; /* through the bridge */
	/* The twin's, if it has one. */
	bool (*prepare)(struct tc_print_context *context, const struct tc_row *row,
			struct tc_note *note);
	const struct tc_field *migrate_disable, *lock_depth; /* the flags of some old kernels */
	atomic_bool warned;
	struct tc_user_code_fields user_code;
};

struct tc_note {
	struct tc_style *style;
	const struct tc_piece *task;
	union {
		struct {
			const char *state;
		} sched;
		struct {
			const char *name; /* NULL if it has not been looked up, or there is none */
			uint32_t name_length, indent;
		} function;
		struct {
			uint64_t duration, value;
		} leaf;
		struct {
			size_t start, length; /* in the bridged text */
		} bridged;
	};
	uint64_t wakeup_latency;
	bool is_leaf; /* a graph entry that took in its exit */
	bool has_value; /* the leaf's exit had a return value */
	bool said_all; /* the bridged text is the whole body */
	bool has_wakeup_latency;
};

/* The settings of the function and graph twins. */
struct tc_twin_settings {
	bool parent, indent, offset;
	bool tail, depth, skip_value, decimal_value, hex_value;
};

/* The state of one file. Workers read only the members before `labels`. */
struct tc_render_input {
	struct tc_file *file;
	struct tc_twin_settings settings;
	char flag_letters[256][4]; /* for each value of common_flags */
	struct tc_btf *btf; /* set before the first style that needs it is */

	struct tc_labels labels;
	struct tc_bridge *bridge; /* NULL under -N */
	struct tc_style **styles; /* by the event's index, made on first use */
	struct tc_style *unknown_style;
	bool btf_tried;
	struct tc_call_stacks *call_stacks;
	struct tc_task_states *task_states;
};

/* What one thread needs to print the rows of every source. Zeroed is empty. */
struct tc_print_contexts {
	struct tc_print_context **by_source;
	struct tc_map by_schema;
};

struct tc_event_patterns {
	regex_t *items;
	size_t count;
};

struct tc_renderer {
	struct tc_trace *trace;
	struct tc_formatter_options options;
	struct tc_render_input *inputs;
	struct tc_piece **source_labels; /* all empty if there is one source */
	struct tc_event_patterns raw_events, plain_events;
	struct tc_print_contexts contexts; /* of the serial step */
};

struct tc_error *tc_renderer_new(struct tc_trace *trace, const struct tc_formatter_options *options,
				 struct tc_renderer **out);
void tc_renderer_free(struct tc_renderer *renderer);
TC_DEFINE_AUTO(tc_renderer, tc_renderer_free)

struct tc_error *tc_print_contexts_init(struct tc_print_contexts *contexts,
					const struct tc_trace *trace);
void tc_print_contexts_free(struct tc_print_contexts *contexts);

bool tc_event_pattern_matches(const regex_t *pattern, const char *system, const char *name);
/* The style of an event type, or of unknown ids for NULL. Only tc_renderer_style() calls it. */
struct tc_error *tc_style_new(struct tc_renderer *renderer, struct tc_render_input *input,
			      const struct tc_event *event, struct tc_style **out);
void tc_style_free(struct tc_style *style);

static inline struct tc_error *tc_renderer_style(struct tc_renderer *renderer,
						 const struct tc_row *row, struct tc_style **out)
{
	const struct tc_source *source = &renderer->trace->sources[row->source];
	struct tc_render_input *input = &renderer->inputs[source->input];
	struct tc_style **slot = TC_LIKELY(row->event) ? &input->styles[row->event->index] :
							 &input->unknown_style;

	if (TC_UNLIKELY(!*slot))
		TC_TRY(tc_style_new(renderer, input, row->event, slot));
	*out = *slot;
	return NULL;
}

struct tc_error *tc_style_prepare(const struct tc_row *row, struct tc_note *note,
				  struct tc_buf *bridged);

/* The serial step. What plugins print is appended to `bridged`, which goes with the note. */
static inline struct tc_error *tc_renderer_prepare(struct tc_renderer *renderer,
						   const struct tc_row *row, struct tc_note *note,
						   struct tc_buf *bridged)
{
	struct tc_style *style;

	TC_TRY(tc_renderer_style(renderer, row, &style));
	*note = (struct tc_note){ style, .task = tc_labels_get(&style->input->labels, row->pid) };
	TC_TRY_ALLOC(note->task);
	if (style->prepare) {
		TC_TRY_ALLOC(style->prepare(renderer->contexts.by_source[row->source], row, note));
		return NULL;
	}
	return style->needs_preparing ? tc_style_prepare(row, note, bridged) : NULL;
}

/* Appends the "cpus=N" line that starts a file's report. */
void tc_print_file_heading(const struct tc_trace *trace, size_t input, struct tc_buf *out);
/* A basic regular expression for names, or for `whole` ones, in either case. regfree() it. */
struct tc_error *tc_event_pattern_compile(const char *text, bool whole, regex_t *out);
