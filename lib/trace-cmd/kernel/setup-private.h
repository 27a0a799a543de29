/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the parts of a set-up share. */
#pragma once

#include "kernel/functions.h"
#include "kernel/probe.h"
#include "kernel/setup.h"

/* What a plan says about one event. */
struct tc_event_wish {
	enum { TC_EVENT_LEAVE, TC_EVENT_ON, TC_EVENT_OFF } state;
	const char *filter;
};

/* What a plan says about one of the four files that list functions. */
struct tc_function_wish {
	struct tc_buf text, shown; /* empty if it says nothing */
	struct tc_strings commands; /* such as "vfs_read:stacktrace" */
	size_t count; /* of the functions in `text` */
};

enum { TC_LIST_FILTER, TC_LIST_NOTRACE, TC_LIST_GRAPH, TC_LIST_GRAPH_NOTRACE, TC_NR_LISTS };

struct tc_setup_buffer {
	const struct tc_plan_buffer *plan;
	const char *name;
	bool recorded; /* tc_plan_records() */
	bool reset; /* what it traced before is turned off */
	bool exists; /* before the set-up */
	struct tc_probe *probes; /* as many as the plan's */
	struct tc_event_wish *events; /* as many as the set-up's */
	struct tc_function_wish lists[TC_NR_LISTS];
};

struct tc_setup {
	const struct tc_plan *plan;
	struct tc_setup_options options;
	struct tc_journal *journal;
	struct tc_strings events; /* with the probes to come; sorted */
	struct tc_functions functions;
	struct tc_setup_buffer *buffers; /* as many as the plan's */
	struct tc_gathered gathered;
};

/* The buffer whose files show what `buffer` will offer: the top one, if it is yet to be made. */
static inline const char *tc_setup_model(const struct tc_setup_buffer *buffer)
{
	return buffer->exists ? buffer->name : "";
}

/* Each part checks its names first, and applies them later. */
struct tc_error *tc_setup_check_events(struct tc_setup *setup, struct tc_setup_buffer *buffer);
struct tc_error *tc_setup_apply_events(struct tc_setup *setup, struct tc_setup_buffer *buffer);
struct tc_error *tc_setup_check_functions(struct tc_setup *setup, struct tc_setup_buffer *buffer);
struct tc_error *tc_setup_apply_functions(struct tc_setup *setup, struct tc_setup_buffer *buffer);
struct tc_error *tc_setup_check_settings(struct tc_setup *setup, struct tc_setup_buffer *buffer);
struct tc_error *tc_setup_apply_settings(struct tc_setup *setup, struct tc_setup_buffer *buffer);

/* Whether the buffer will take a stack trace at each function. */
bool tc_setup_wants_function_stacks(const struct tc_setup_buffer *buffer);
/* Call it before a change that makes the kernel allocate a snapshot buffer. */
struct tc_error *tc_setup_expect_snapshot(struct tc_setup *setup, const char *instance,
					  bool by_trigger);
