/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The task column of one file's lines: saved names, and those that printed events give. */
#pragma once

#include "base/map.h"
#include "render/bridge.h"
#include "render/piece.h"

struct tc_task_name {
	struct tc_piece *label; /* "bash-7", padded and escaped; lives until tc_tasks_free() */
	struct tc_piece *nameless_label; /* what lines showed before the name was learnt */
	char *learnt;
	bool named;
};

/* Set the first three members, and zero the rest. One thread only. */
struct tc_tasks {
	struct tc_schema *schema;
	struct tc_bridge *bridge; /* or NULL */
	bool latency; /* the layout of -l */
	struct tc_map by_pid;
};

void tc_tasks_free(struct tc_tasks *tasks);

/* The column for any name, to free(). NULL when out of memory. */
struct tc_piece *tc_task_label_new(const char *name, int32_t pid, bool latency);

const struct tc_piece *tc_tasks_find_label(struct tc_tasks *tasks, int32_t pid);
bool tc_tasks_learn_new(struct tc_tasks *tasks, int32_t pid, struct tc_blob name);

static inline const struct tc_task_name *tc_tasks_named(const struct tc_tasks *tasks, int32_t pid)
{
	const struct tc_task_name *task = tc_map_get(&tasks->by_pid, (uint32_t)pid);

	return task && task->named ? task : NULL;
}

/* NULL when out of memory. */
static inline const struct tc_piece *tc_tasks_label(struct tc_tasks *tasks, int32_t pid)
{
	const struct tc_task_name *task = tc_tasks_named(tasks, pid);

	return TC_LIKELY(task) ? task->label : tc_tasks_find_label(tasks, pid);
}

/* Takes a name from two fields of a row, unless the task has one. False when out of memory. */
static inline bool tc_tasks_learn(struct tc_tasks *tasks, const struct tc_row *row,
				  const struct tc_field *pid_field, const struct tc_field *name)
{
	int32_t pid = (int32_t)tc_field_number(pid_field, row->data, row->size);

	return TC_LIKELY(tc_tasks_named(tasks, pid)) ||
	       tc_tasks_learn_new(tasks, pid, tc_field_string(name, row->data, row->size));
}
