/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The threads of the processes and cgroups that a buffer follows. Ftrace itself adds those that
 * they start. This program's own never count.
 */
#pragma once

#include "kernel/plan.h"

/* These add the threads that there are now to the buffer's pids. `wanted` is an id or a glob. */
struct tc_error *tc_members_add_process(struct tc_plan_buffer *buffer, const char *wanted);
/* `path` is a folder, or a path under /sys/fs/cgroup. The cgroups below it count too. */
struct tc_error *tc_members_add_cgroup(struct tc_plan_buffer *buffer, const char *path);

/* Sets the empty `ids` to those of the threads now, as text, sorted. */
struct tc_error *tc_members_list(const struct tc_plan_buffer *buffer, struct tc_strings *ids);
/* Has ftrace trace those of `ids` that it does not yet. */
struct tc_error *tc_members_admit(const struct tc_plan_buffer *buffer,
				  const struct tc_strings *ids);

static inline bool tc_members_wanted(const struct tc_plan_buffer *buffer)
{
	return buffer->processes.count || buffer->cgroups.count;
}
