/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* function_graph's text: what a line says, and the calls that each task has open. */
#pragma once

#include "base/map.h"
#include "import/text/scan.h"

enum tc_call_kind {
	TC_CALL_ENTRY,
	TC_CALL_LEAF, /* an entry and its exit */
	TC_CALL_EXIT,
	TC_CALL_COMMENT, /* another event */
	TC_CALL_ARROW, /* marks an interrupt, which has its own calls */
};

#define TC_MAX_CALL_DEPTH 1024U

struct tc_call_line {
	enum tc_call_kind kind;
	uint32_t depth;
	struct tc_blob text; /* the function, which an exit may leave out, or the comment */
	bool has_duration, has_return, has_arguments;
	uint64_t duration; /* in nanoseconds */
	uint64_t return_value;
};

/* `body` starts at the duration column. */
bool tc_call_parse(const char *body, struct tc_call_line *line);

struct tc_open_call {
	const char *function; /* NULL if the entry was not seen */
	uint64_t ts;
};

/* Zeroed is empty. A task is named by any 64-bit key. */
struct tc_calls {
	struct tc_map tasks;
	struct tc_intern functions;
};

void tc_calls_free(struct tc_calls *calls);
/* Deeper calls stay as they are. */
struct tc_error *tc_calls_enter(struct tc_calls *calls, uint64_t key, uint32_t depth,
				struct tc_blob function, uint64_t ts);
/* The function of the task's call at `depth`, or NULL. */
const char *tc_calls_at(const struct tc_calls *calls, uint64_t key, uint32_t depth);
/* Ends the task's call at `depth`, and any deeper ones. */
struct tc_open_call tc_calls_leave(struct tc_calls *calls, uint64_t key, uint32_t depth);
/* Gives the open calls of one task to another. */
struct tc_error *tc_calls_move(struct tc_calls *calls, uint64_t from, uint64_t to);
/* After lost events, no open call can be trusted. */
void tc_calls_forget(struct tc_calls *calls);
