/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Native twins of libtraceevent's stock plugins, and the built-in handlers. A twin prints what its
 * plugin would, on any thread and many times as fast. It is used only if its plugin is loaded,
 * or none can be.
 */
#pragma once

#include "render/renderer.h"

struct tc_twin {
	const char *plugin; /* NULL for a built-in handler */
	const char *system, *name;
	/* They are found once, for the style's `fields`. One that starts with ? may be missing. */
	const char *fields[TC_TWIN_FIELDS];
	/* Optional: its part of the serial step. False when out of memory. */
	bool (*prepare)(struct tc_print_context *context, const struct tc_row *row,
			struct tc_note *note);
	void (*print)(struct tc_print_context *context, const struct tc_row *row,
		      const struct tc_note *note, struct tc_buf *out);
	/* Optional: whether it knows this record. Others get the event's own text instead. */
	bool (*accepts)(const struct tc_row *row, const struct tc_note *note);
	bool is_graph_entry;
	bool format_follows; /* the event's own text comes after the twin's; no `prepare` then */
};

/* Each ends with an empty entry. */
extern const struct tc_twin tc_sched_twins[], tc_function_twins[], tc_graph_twins[],
	tc_small_twins[];

static inline uint64_t tc_twin_number(const struct tc_note *note, const struct tc_row *row,
				      unsigned int field)
{
	return tc_field_number(note->style->fields[field], row->data, row->size);
}

/* The same without sign extension, which addresses must not have. */
static inline uint64_t tc_twin_unsigned(const struct tc_note *note, const struct tc_row *row,
					unsigned int field)
{
	const struct tc_field *f = note->style->fields[field];

	if (TC_UNLIKELY(!f || (uint64_t)f->offset + f->size > row->size))
		return 0;
	return tc_load(row->data + f->offset, f->size, f->swap);
}

struct tc_twin_settings tc_twin_settings_from(const struct tc_strings *settings);
/* Appends "(name=value, ...)" if the record holds the arguments of `function`, which may be NULL.
 */
bool tc_twin_print_arguments(const struct tc_row *row, const struct tc_note *note,
			     const struct tc_field *arguments, const struct tc_symbol *function,
			     struct tc_buf *out);

/* Whether the note is of a graph entry, which tc_graph_fold() may join with the next row. */
static inline bool tc_graph_is_entry(const struct tc_note *note)
{
	return note->style->twin && note->style->twin->is_graph_entry;
}

/* If `next` is the entry's own exit, makes the note that of a leaf and returns true. */
bool tc_graph_fold(const struct tc_row *entry, struct tc_note *note, const struct tc_row *next,
		   const struct tc_style *next_style);

void tc_call_stacks_free(struct tc_call_stacks *stacks);
void tc_task_states_free(struct tc_task_states *states);
