/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/labels.h"

#include "base/escape.h"

#define NAME_WIDTH 16U
#define LATENCY_NAME_WIDTH 8U

static void free_task(void *value)
{
	struct tc_label *task = value;

	free(task->label);
	free(task->nameless_label);
	free(task->learnt);
	free(task);
}

void tc_labels_free(struct tc_labels *labels)
{
	tc_map_free(&labels->by_pid, free_task);
}

/* As much of the name as fits, without cutting a character in two. */
static size_t fitting_length(const char *name, size_t length, size_t width)
{
	size_t at = 0;

	while (at < length) {
		size_t step = tc_utf8_length(name + at, length - at);

		step = step ? step : 1;
		if (at + step > width)
			break;
		at += step;
	}
	return at;
}

struct tc_piece *tc_label_new(const char *name, int32_t pid, bool latency)
{
	size_t width = latency ? LATENCY_NAME_WIDTH : NAME_WIDTH, length = strlen(name);
	TC_AUTO_BUF text = { 0 };

	if (latency)
		length = fitting_length(name, length, width);
	tc_buf_fill(&text, ' ', width - TC_MIN(length, width));
	tc_escape_terminal(&text, name, length, false);
	tc_buf_printf(&text, "-%-5d ", pid);
	return tc_piece_new(&text);
}

static struct tc_label *find_task(struct tc_labels *labels, int32_t pid)
{
	struct tc_label *task = tc_map_get(&labels->by_pid, (uint32_t)pid);
	const char *saved;

	if (task)
		return task;
	task = calloc(1, sizeof(*task));
	if (!task)
		return NULL;
	saved = pid ? tc_schema_task(labels->schema, pid) : "<idle>";
	task->named = saved;
	task->label = tc_label_new(saved ? saved : "<...>", pid, labels->latency);
	if (task->label && tc_map_put(&labels->by_pid, (uint32_t)pid, task))
		return task;
	free_task(task);
	return NULL;
}

static bool set_name(struct tc_labels *labels, struct tc_label *task, int32_t pid,
		     struct tc_blob name)
{
	TC_AUTO_FREE char *copy = strndup(name.data, name.size);
	struct tc_piece *label = copy ? tc_label_new(copy, pid, labels->latency) : NULL;

	if (!label)
		return false;
	*task = (struct tc_label){ label, task->label, TC_TAKE(copy), true };
	return true;
}

/* The task, with any name that a plugin has learnt. */
static struct tc_label *find_current(struct tc_labels *labels, int32_t pid)
{
	struct tc_label *task = find_task(labels, pid);
	const char *name;

	if (task && task->named)
		labels->recent[(uint32_t)pid % TC_RECENT_LABELS] =
			(struct tc_recent_label){ (uint64_t)(uint32_t)pid + 1, task->label };
	if (!task || task->named || !labels->bridge)
		return task;
	name = tc_bridge_task_name(labels->bridge, pid);
	if (name && !set_name(labels, task, pid, (struct tc_blob){ name, strlen(name) }))
		return NULL;
	return task;
}

const struct tc_piece *tc_labels_find(struct tc_labels *labels, int32_t pid)
{
	const struct tc_label *task = find_current(labels, pid);

	return task ? task->label : NULL;
}

bool tc_labels_learn_new(struct tc_labels *labels, int32_t pid, struct tc_blob name)
{
	struct tc_label *task = find_current(labels, pid);

	if (!task || task->named)
		return task;
	if (!set_name(labels, task, pid, name))
		return false;
	if (labels->bridge)
		tc_bridge_name_task(labels->bridge, pid, task->learnt);
	return true;
}
