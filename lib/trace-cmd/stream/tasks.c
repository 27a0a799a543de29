/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/tasks.h"

#define UNKNOWN_NAME "<...>"

void tc_tasks_free(struct tc_tasks *tasks)
{
	tc_map_free(&tasks->by_pid, free);
	tc_intern_free(&tasks->names);
}

const char *tc_tasks_saved_name(struct tc_schema *schema, int32_t pid)
{
	const char *saved = pid ? tc_schema_task(schema, pid) : "<idle>";

	return saved && !tc_streq(saved, UNKNOWN_NAME) ? saved : NULL;
}

struct tc_task *tc_tasks_add(struct tc_tasks *tasks, int32_t pid)
{
	const char *saved = tc_tasks_saved_name(tasks->schema, pid);
	struct tc_task *task = calloc(1, sizeof(*task));

	if (!task || !tc_map_put_hot(&tasks->by_pid, (uint32_t)pid, task)) {
		free(task);
		tasks->unknown = (struct tc_task){ .name = UNKNOWN_NAME, .settled = true };
		return &tasks->unknown;
	}
	task->name = saved ? saved : UNKNOWN_NAME;
	task->settled = !pid || (!tasks->follow_renames && saved);
	return task;
}

struct tc_namer tc_namer_for(const struct tc_event *event)
{
	static const char *const fields[][2] = {
		{ "prev_pid", "prev_comm" },
		{ "next_pid", "next_comm" },
		{ "parent_pid", "parent_comm" },
		{ "child_pid", "child_comm" },
		{ "pid", "comm" },
	};
	struct tc_namer namer = { 0 };

	if (!tc_system_names_tasks(event->system))
		return namer;
	if (tc_streq(event->name, "task_rename")) {
		const struct tc_field *pid = tc_event_field(event, "pid");

		namer.pairs[0].pid = pid ? pid : tc_event_field(event, "common_pid");
		namer.pairs[0].name = tc_event_field(event, "newcomm");
		namer.count = namer.pairs[0].pid && namer.pairs[0].name;
		namer.renames = true;
		namer.lacks_pid = !pid;
		return namer;
	}
	/* A thread that execs takes its leader's pid, so `pid` is named and `old_pid` is not. */
	if (tc_streq(event->name, "sched_process_exec")) {
		namer.pairs[0].pid = tc_event_field(event, "pid");
		namer.pairs[0].name = tc_event_field(event, "filename");
		namer.count = namer.pairs[0].pid && namer.pairs[0].name;
		namer.is_exec = true;
		return namer;
	}
	for (size_t i = 0; i < TC_ARRAY_SIZE(fields) && namer.count < TC_ARRAY_SIZE(namer.pairs);
	     i++) {
		namer.pairs[namer.count].pid = tc_event_field(event, fields[i][0]);
		namer.pairs[namer.count].name = tc_event_field(event, fields[i][1]);
		namer.count += namer.pairs[namer.count].pid && namer.pairs[namer.count].name;
	}
	return namer;
}

void tc_tasks_rename(struct tc_tasks *tasks, struct tc_task *task, struct tc_blob text)
{
	const char *name = text.size ? tc_intern(&tasks->names, text.data, text.size) : NULL;

	if (name) {
		task->name = name;
		task->learnt = true;
		task->settled = !tasks->follow_renames;
	}
}

/* The kernel names a task after the last part of the path, unless that is only a descriptor. */
static void learn_program(struct tc_tasks *tasks, struct tc_task *task, struct tc_blob path)
{
	static const char descriptors[] = "/dev/fd/";
	const char *start = path.data, *slash = path.size ? memrchr(start, '/', path.size) : NULL;
	size_t folder = slash ? (size_t)(slash + 1 - start) : 0;

	if (!path.size ||
	    (folder == strlen(descriptors) && memcmp(start, descriptors, folder) == 0))
		return;
	task->heard[0] = '\0';
	tc_tasks_rename(tasks, task,
			(struct tc_blob){ start + folder,
					  TC_MIN(path.size - folder, (size_t)TC_COMM_SIZE - 1) });
}

/* Only the saved name can show that a task renamed itself, and not another thread. */
static bool is_saved_name(struct tc_tasks *tasks, const struct tc_field *field,
			  const struct tc_row *row)
{
	struct tc_blob text = tc_field_string(field, row->data, row->size);
	const char *saved = tc_schema_task(tasks->schema, row->pid);

	return saved && text.size && text.size == strlen(saved) &&
	       memcmp(text.data, saved, text.size) == 0;
}

static void learn(struct tc_tasks *tasks, struct tc_task *task, const struct tc_field *field,
		  const struct tc_row *row)
{
	if (field->size == TC_COMM_SIZE && (uint64_t)field->offset + TC_COMM_SIZE <= row->size) {
		if (memcmp(task->heard, row->data + field->offset, TC_COMM_SIZE) == 0)
			return;
		memcpy(task->heard, row->data + field->offset, TC_COMM_SIZE);
	} else {
		task->heard[0] = '\0';
	}
	tc_tasks_rename(tasks, task, tc_field_string(field, row->data, row->size));
}

void tc_tasks_learn(struct tc_tasks *tasks, const struct tc_namer *namer, const struct tc_row *row)
{
	for (unsigned int i = 0; i < namer->count; i++) {
		int32_t pid = (int32_t)tc_field_number(namer->pairs[i].pid, row->data, row->size);
		struct tc_task *task = tc_tasks_get(tasks, pid);
		const struct tc_field *name = namer->pairs[i].name;

		if (task->settled || (namer->lacks_pid && !is_saved_name(tasks, name, row)))
			continue;
		if (!namer->is_exec)
			learn(tasks, task, name, row);
		else if (tasks->follow_renames)
			learn_program(tasks, task, tc_field_string(name, row->data, row->size));
	}
}
