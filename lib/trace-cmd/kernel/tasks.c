/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/tasks.h"

#include "kernel/tracefs.h"

struct tc_error *tc_tasks_list_threads(int32_t pid, struct tc_strings *ids)
{
	TC_AUTO_STRINGS names = { 0 };
	char path[32];

	if (pid) {
		snprintf(path, sizeof(path), "/proc/%d/task", pid);
		tc_error_free(tc_tracefs_list("", path, ids));
		return NULL;
	}
	TC_TRY(tc_tracefs_list("", "/proc", &names));
	for (size_t i = 0; i < names.count; i++) {
		pid = (int32_t)strtol(names.items[i], NULL, 10);
		if (pid > 0)
			TC_TRY(tc_tasks_list_threads(pid, ids));
	}
	return NULL;
}

char *tc_tasks_read_name(int32_t pid)
{
	TC_AUTO_FREE char *name = NULL;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	tc_error_free(tc_tracefs_read_text("", path, &name));
	return name && *name && !strchr(name, '\n') ? TC_TAKE(name) : NULL;
}

int32_t tc_tasks_read_process(int32_t pid)
{
	static const char key[] = "\nTgid:";
	TC_AUTO_FREE char *status = NULL;
	const char *line;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	tc_error_free(tc_tracefs_read_text("", path, &status));
	line = status ? strstr(status, key) : NULL;
	return line ? (int32_t)strtol(line + strlen(key), NULL, 10) : 0;
}

/* By the numbers that proc(5) gives the fields of `stat`. False if the task is not runnable. */
static bool read_place(const char *id, long *priority, unsigned long *cpu)
{
	enum { STATE = 3, PRIORITY = 18, PROCESSOR = 39 };
	TC_AUTO_FREE char *path = tc_format("/proc/%s/task/%s/stat", id, id);
	TC_AUTO_FREE char *stat = NULL;
	const char *at;

	if (path)
		tc_error_free(tc_tracefs_read_text("", path, &stat));
	at = stat ? strrchr(stat, ')') : NULL;
	if (!at || !tc_starts_with(at, ") R"))
		return false;
	at++;
	for (int field = STATE; at && field < PROCESSOR; field++) {
		if (field == PRIORITY)
			*priority = strtol(at, NULL, 10);
		at = strchr(at + 1, ' ');
	}
	*cpu = at ? strtoul(at, NULL, 10) : 0;
	return at;
}

struct tc_error *tc_tasks_find_running(int32_t *by_cpu, uint32_t nr_cpus)
{
	TC_AUTO_FREE long *best = calloc(nr_cpus + 1, sizeof(*best));
	TC_AUTO_STRINGS ids = { 0 };

	TC_TRY_ALLOC(best);
	memset(by_cpu, 0, nr_cpus * sizeof(*by_cpu));
	TC_TRY(tc_tracefs_shares_pids() ? tc_tasks_list_threads(0, &ids) : NULL);
	for (size_t i = 0; i < ids.count; i++) {
		unsigned long cpu;
		long priority = 0;

		if (read_place(ids.items[i], &priority, &cpu) && cpu < nr_cpus &&
		    (!by_cpu[cpu] || priority < best[cpu])) {
			by_cpu[cpu] = (int32_t)strtol(ids.items[i], NULL, 10);
			best[cpu] = priority;
		}
	}
	return NULL;
}
