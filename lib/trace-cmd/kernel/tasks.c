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
