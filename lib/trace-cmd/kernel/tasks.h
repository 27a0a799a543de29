/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tasks that live now, by /proc. One may end at any moment, and then simply has no answer. */
#pragma once

#include "base/error.h"

/* Adds the ids, as text, of all threads in the process that `pid` is one of; for 0, of all. */
struct tc_error *tc_tasks_list_threads(int32_t pid, struct tc_strings *ids);
/* NULL if there is no such task, or its name is more than a line. The caller frees it. */
char *tc_tasks_read_name(int32_t pid);
/* The id of the process that `pid` is a thread of, or 0 if there is no such task. */
int32_t tc_tasks_read_process(int32_t pid);
/* Sets, for each CPU, the runnable task of the highest priority that is on it, or 0. */
struct tc_error *tc_tasks_find_running(int32_t *by_cpu, uint32_t nr_cpus);
