/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The names of tasks. The kernel keeps only the latest few, so they are gathered while recording.
 * It saves none while its list is being read, so perf's side-band records fill the gaps. Every call
 * is thread-safe.
 */
#pragma once

#include "base/buf.h"
#include "kernel/plan.h"
#include "kernel/sideband.h"

struct tc_names;

struct tc_error *tc_names_new(struct tc_names **out);
void tc_names_free(struct tc_names *names);

/* Opens the side band. `listener` gets every record too, and may not call back. */
struct tc_error *tc_names_listen(struct tc_names *names, const struct tc_sideband_options *options,
				 tc_news_fn *listener, void *context);
/* Then starts to follow the tasks that the plan may trace. */
struct tc_error *tc_names_follow(struct tc_names *names, const struct tc_plan *plan,
				 int32_t command_pid);
/* Readable when tc_names_catch_up() is due; or -1. */
int tc_names_fd(const struct tc_names *names);
/* Takes in the side-band records. */
struct tc_error *tc_names_catch_up(struct tc_names *names);
/* That, and what the kernel has saved now. */
struct tc_error *tc_names_gather(struct tc_names *names);
/* Appends them as saved_cmdlines would. With `only_news`, nothing unless they changed since. */
struct tc_error *tc_names_spell(struct tc_names *names, bool only_news, struct tc_buf *out);
/* Follows a task that has joined those of the plan. */
struct tc_error *tc_names_add(struct tc_names *names, int32_t pid);
/* Appends the process of each named thread, as the payload of a TC_OPTION_MAPPINGS. */
struct tc_error *tc_names_spell_processes(struct tc_names *names, struct tc_buf *out);
/* Forgets the tasks that were gone at the last call too, and adds their number to `count`. */
struct tc_error *tc_names_forget(struct tc_names *names, uint64_t *count);
/* Copies a name. One that is not known yet is asked of /proc. */
bool tc_names_find(struct tc_names *names, int32_t pid, char name[TC_TASK_NAME_SIZE]);
/* The id of a task's process, or 0. Likewise. */
int32_t tc_names_find_process(struct tc_names *names, int32_t pid);
