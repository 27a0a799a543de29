/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The task column of one file's lines: saved names, and those that printed events give. */
#pragma once

#include "base/map.h"
#include "render/bridge.h"
#include "render/piece.h"

#define TC_RECENT_LABELS 512U

struct tc_label {
	struct tc_piece *label; /* "bash-7", padded and escaped; lives until tc_labels_free() */
	struct tc_piece *nameless_label; /* what lines showed before the name was learnt */
	char *learnt;
	bool named;
};

/* Set the first three members, and zero the rest. One thread only. */
struct tc_labels {
	struct tc_schema *schema;
	struct tc_bridge *bridge; /* or NULL */
	bool latency; /* the layout of -l */
	struct tc_map by_pid;
	/* Named tasks, by the low bits of their pids. A name, once known, stays. */
	struct tc_recent_label {
		uint64_t key; /* the pid plus one, or 0 */
		const struct tc_piece *label;
	} recent[TC_RECENT_LABELS];
};

void tc_labels_free(struct tc_labels *labels);

/* The column for any name, to free(). NULL when out of memory. */
struct tc_piece *tc_label_new(const char *name, int32_t pid, bool latency);

const struct tc_piece *tc_labels_find(struct tc_labels *labels, int32_t pid);
bool tc_labels_learn_new(struct tc_labels *labels, int32_t pid, struct tc_blob name);

/* The label of a task that was lately found to have a name, or NULL. */
static inline const struct tc_piece *tc_labels_named(const struct tc_labels *labels, uint32_t pid)
{
	const struct tc_recent_label *recent = &labels->recent[pid % TC_RECENT_LABELS];

	return recent->key == (uint64_t)pid + 1 ? recent->label : NULL;
}

/* NULL when out of memory. */
static inline const struct tc_piece *tc_labels_get(struct tc_labels *labels, int32_t pid)
{
	return tc_labels_named(labels, pid) ?: tc_labels_find(labels, pid);
}

/* Takes a name from two fields of a row, unless the task has one. False when out of memory. */
static TC_ALWAYS_INLINE bool tc_labels_learn(struct tc_labels *labels, const struct tc_row *row,
					     const struct tc_field *pid_field,
					     const struct tc_field *name)
{
	int32_t pid = (int32_t)tc_field_number(pid_field, row->data, row->size);

	return TC_LIKELY(tc_labels_named(labels, pid)) ||
	       tc_labels_learn_new(labels, pid, tc_field_string(name, row->data, row->size));
}
