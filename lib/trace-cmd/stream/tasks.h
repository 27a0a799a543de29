/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The names of one input's tasks, from the file and from its events. */
#pragma once

#include "base/map.h"
#include "stream/stream.h"

#define TC_COMM_SIZE 16

struct tc_task {
	const char *name; /* never NULL */
	bool learnt; /* from an event */
	bool settled; /* no event may change the name */
	char heard[TC_COMM_SIZE]; /* the field that last named it, to pass quickly over repeats */
	/* For the selection: the name that it last judged, and its verdict. */
	const char *judged;
	bool selected;
};

/* Start with the first two members set. */
struct tc_tasks {
	struct tc_schema *schema;
	bool follow_renames;
	struct tc_processes *processes; /* needed only to select by process */
	struct tc_map by_pid;
	struct tc_intern names;
	struct tc_task unknown; /* stands in when memory runs out */
};

/* The fields by which an event type names tasks. */
struct tc_namer {
	struct {
		const struct tc_field *pid, *name;
	} pairs[2];
	unsigned int count;
	bool renames; /* the name holds only after the event */
	bool is_exec; /* the name is the program's path */
	bool lacks_pid; /* a rename that may be of any thread of the process */
};

void tc_tasks_free(struct tc_tasks *tasks);
/* The name that holds whatever events say, or NULL. */
const char *tc_tasks_saved_name(struct tc_schema *schema, int32_t pid);
struct tc_task *tc_tasks_add(struct tc_tasks *tasks, int32_t pid);

/* Never NULL, and valid for as long as `tasks`. */
static inline struct tc_task *tc_tasks_get(struct tc_tasks *tasks, int32_t pid)
{
	struct tc_task *task = tc_map_get(&tasks->by_pid, (uint32_t)pid);

	return TC_LIKELY(task) ? task : tc_tasks_add(tasks, pid);
}

void tc_tasks_rename(struct tc_tasks *tasks, struct tc_task *task, struct tc_blob text);

static inline bool tc_system_names_tasks(const char *system)
{
	return tc_streq(system, "sched") || tc_streq(system, "task");
}

struct tc_namer tc_namer_for(const struct tc_event *event);
void tc_tasks_learn(struct tc_tasks *tasks, const struct tc_namer *namer, const struct tc_row *row);
