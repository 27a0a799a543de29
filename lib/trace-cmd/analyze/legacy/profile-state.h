/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What the files of the profile share. Each input has one tally, whose levels are: owner (all,
 * a CPU or a task), event type, value, and then the frames of stacks from the innermost out.
 * A frame's key is its address, and its data its name or NULL.
 */
#pragma once

#include "analyze/legacy/profile.h"
#include "analyze/legacy/tally.h"

/* The top half of an owner's key, in the order of printing. The rest is a CPU, a pid or a number.
 */
enum tc_profile_owner { TC_OWNER_ALL, TC_OWNER_CPU, TC_OWNER_GROUP, TC_OWNER_TASK };
/* The top half of an event type's key, in the order of printing. The rest is the event's id. */
enum tc_profile_rank { TC_RANK_SWITCH, TC_RANK_WAKEUP, TC_RANK_OTHER };

static inline uint64_t tc_profile_key(unsigned int top, uint32_t rest)
{
	return (uint64_t)top << 32 | rest;
}

/* Two event types, of which one starts what the other ends if a field of each is equal. */
struct tc_profile_pair {
	const struct tc_event *start, *end;
	const struct tc_field *start_match, *end_match;
	const struct tc_field *pid; /* of the start; NULL for its own task */
	bool global, pinned;
	bool nests; /* otherwise a start replaces an equal one that has not ended */
};

enum tc_profile_role {
	TC_ROLE_COUNTED,
	TC_ROLE_PAIRED,
	TC_ROLE_SWITCH,
	TC_ROLE_WAKEUP,
	TC_ROLE_EXEC,
	TC_ROLE_STACK
};

struct tc_profile_kind {
	enum tc_profile_role role;
	/* Counted: the value. Switch: as named in profile-setup.c. Wakeup: pid and success.
	 * Exec: old_pid. */
	const struct tc_field *fields[5];
};

struct tc_profile_input {
	struct tc_schema *schema;
	struct tc_tally tally, groups; /* the groups are made for each result */
	struct tc_profile_pair *pairs;
	size_t nr_pairs;
	struct tc_intern functions;
	struct tc_map kinds; /* by id */
	struct tc_map states; /* whether each prev_state met so far is runnable */
};

/* A start that waits for its end. */
struct tc_profile_open {
	struct tc_profile_open *older; /* in the same list */
	const struct tc_profile_pair *pair;
	struct tc_tally_node *value;
	uint64_t ts, stack_ts;
	uint64_t serial; /* 0 once it has ended */
	uint32_t lane;
	struct tc_event_stack stack;
	struct tc_profile_open *next_made;
};

/* The data of a task's node. */
struct tc_profile_task {
	const char *name; /* as the scheduler gave it, or NULL */
	struct tc_profile_open *off_cpu, *woken;
};

/* What the next stack of one CPU and context belongs to: a start, a counted event, or nothing. */
struct tc_profile_target {
	struct tc_profile_open *open;
	uint64_t serial;
	struct tc_tally_node *value;
	struct tc_event_stack stack; /* of the counted event, until it is sure to be whole */
};

struct tc_profile_lane {
	struct tc_profile_target targets[TC_NR_CONTEXTS];
	uint64_t lost_at; /* the serial at its last loss */
};

struct tc_profile {
	struct tc_analysis base;
	bool by_comm;
	struct tc_profile_input *inputs;
	struct tc_profile_lane *lanes;
	struct tc_intern names;
	struct tc_profile_open *made, *spare;
	uint64_t serial, lost_at;
	struct tc_profile_line *owners, *events; /* of the last result */
	size_t nr_owners, nr_events;
};

/* profile.c */
struct tc_error *tc_profile_feed(struct tc_analysis *analysis, const struct tc_span_batch *batch);
/* Counts the stacks that are still held back. */
struct tc_error *tc_profile_settle(struct tc_analysis *analysis);

/* profile-tables.c */
extern const struct tc_table *const tc_profile_tables[];
struct tc_error *tc_profile_result(struct tc_analysis *analysis, struct tc_result *out);

/* profile-setup.c */
struct tc_error *tc_profile_kind_new(struct tc_profile_input *input, const struct tc_event *event,
				     struct tc_profile_kind **out);
