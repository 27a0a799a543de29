/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/members.h"

#include <errno.h>
#include <fts.h>
#include <sys/wait.h>

#include "base/process-name.h"
#include "base/suggest.h"
#include "kernel/tasks.h"
#include "kernel/tracefs.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* Of cgroups version 2 and 1. */
static const char *const thread_files[] = { "cgroup.threads", "tasks" };

static int32_t id_of(const char *text)
{
	return (int32_t)strtol(text, NULL, 10);
}

/* A cgroup may be removed at any moment, and then has no threads. */
static struct tc_error *list_cgroup(char *folder, struct tc_strings *ids)
{
	FTS *walk = fts_open((char *[]){ folder, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);

	if (!walk)
		return tc_error_errno(errno, "%s", folder);
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		for (size_t i = 0; i < TC_ARRAY_SIZE(thread_files); i++) {
			if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP &&
			    tc_streq(entry->fts_name, thread_files[i]))
				tc_error_free(tc_tracefs_read_lines("", entry->fts_path, ids));
		}
	}
	fts_close(walk);
	return NULL;
}

struct tc_error *tc_members_list(const struct tc_plan_buffer *buffer, struct tc_strings *ids)
{
	TC_AUTO_STRINGS all = { 0 };
	TC_AUTO_STRINGS ours = { 0 };

	for (size_t i = 0; i < buffer->processes.count; i++)
		TC_TRY(tc_tasks_list_threads(id_of(buffer->processes.items[i]), &all));
	for (size_t i = 0; i < buffer->cgroups.count; i++)
		TC_TRY(list_cgroup(buffer->cgroups.items[i], &all));
	TC_TRY(tc_tasks_list_threads(getpid(), &ours));
	tc_strings_sort(&ours);
	tc_strings_sort(&all);
	for (size_t i = 0; i < all.count; i++) {
		if (id_of(all.items[i]) > 0 && !tc_strings_search(&ours, all.items[i]))
			TC_TRY_ALLOC(tc_strings_add(ids, all.items[i]));
	}
	return NULL;
}

/* To ftrace an empty list means every task, so it gets the id of one that has ended. */
static struct tc_error *add_nobody(struct tc_plan_buffer *buffer)
{
	pid_t pid = fork();

	if (pid == 0)
		_exit(0);
	if (pid < 0)
		return tc_error_errno(errno, "cannot fork");
	waitpid(pid, NULL, 0);
	return tc_plan_add_pid(buffer, pid);
}

/* `added` has only the processes or cgroups that are new to `buffer`. */
static struct tc_error *add_threads(struct tc_plan_buffer *buffer,
				    const struct tc_plan_buffer *added)
{
	TC_AUTO_STRINGS ids = { 0 };

	TC_TRY(tc_members_list(added, &ids));
	for (size_t i = 0; i < ids.count; i++)
		TC_TRY(tc_plan_add_pid(buffer, id_of(ids.items[i])));
	buffer->follow_children = true;
	return buffer->nr_pids ? NULL : add_nobody(buffer);
}

static struct tc_error *check_namespace(void)
{
	if (tc_tracefs_shares_pids())
		return NULL;
	return tc_error_hint(
		tc_error_new(TC_EUNSUPPORTED,
			     "it cannot work in a container: ftrace knows only the host's pids"),
		"use the host's pid namespace, as with docker run --pid=host");
}

static struct tc_error *find_named(const char *wanted, struct tc_strings *found)
{
	struct tc_suggest nearest = { .wanted = wanted };
	TC_AUTO_STRINGS all = { 0 };

	TC_TRY(tc_tracefs_list("", "/proc", &all));
	for (size_t i = 0; i < all.count; i++) {
		int32_t pid = id_of(all.items[i]);
		TC_AUTO_FREE char *name = pid > 0 && pid != getpid() ? tc_tasks_read_name(pid) :
								       NULL;

		if (name && tc_process_has_name(wanted, name))
			TC_TRY_ALLOC(tc_strings_add(found, all.items[i]));
		else if (name)
			tc_suggest_offer(&nearest, name);
	}
	if (found->count)
		return NULL;
	return tc_suggest_hint(&nearest,
			       tc_error_new(TC_EUSAGE, "no running process is named '%s'", wanted));
}

struct tc_error *tc_members_add_process(struct tc_plan_buffer *buffer, const char *wanted)
{
	TC_AUTO_STRINGS found = { 0 };
	char leader[16];
	int32_t pid;

	TC_TRY(check_namespace());
	if (tc_process_is_id(wanted, &pid)) {
		pid = tc_tasks_read_process(pid);
		if (!pid)
			return tc_error_new(TC_EUSAGE, "there is no process %s", wanted);
		snprintf(leader, sizeof(leader), "%d", pid);
		TC_TRY_ALLOC(tc_strings_add(&found, leader));
	} else {
		TC_TRY(find_named(wanted, &found));
	}
	for (size_t i = 0; i < found.count; i++)
		TC_TRY_ALLOC(tc_strings_add(&buffer->processes, found.items[i]));
	return add_threads(buffer, &(struct tc_plan_buffer){ .processes = found });
}

/* The whole path, which the caller frees, or NULL if that is no cgroup. */
static char *find_cgroup(const char *root, const char *path)
{
	TC_AUTO_FREE char *folder = tc_format("%s%s", root, path);

	for (size_t i = 0; folder && *path && i < TC_ARRAY_SIZE(thread_files); i++) {
		TC_AUTO_FREE char *file = tc_format("%s/%s", folder, thread_files[i]);

		if (file && access(file, R_OK) == 0)
			return realpath(folder, NULL);
	}
	return NULL;
}

struct tc_error *tc_members_add_cgroup(struct tc_plan_buffer *buffer, const char *path)
{
	TC_AUTO_FREE char *folder = find_cgroup(CGROUP_ROOT "/", path) ?: find_cgroup("", path);

	TC_TRY(check_namespace());
	if (!folder)
		return tc_error_hint(tc_error_new(TC_EUSAGE,
						  "'%s' is not a cgroup, here or in " CGROUP_ROOT,
						  path),
				     "/proc/PID/cgroup has the path of a process's cgroup");
	TC_TRY_ALLOC(tc_strings_add(&buffer->cgroups, folder));
	return add_threads(buffer, &(struct tc_plan_buffer){ .cgroups = { &folder, 1 } });
}

static struct tc_error *admit_to(const char *instance, const char *file,
				 const struct tc_strings *ids)
{
	TC_AUTO_STRINGS present = { 0 };
	TC_AUTO_BUF text = { 0 };

	if (!tc_tracefs_exists(instance, file))
		return NULL;
	TC_TRY(tc_tracefs_read_lines(instance, file, &present));
	tc_strings_sort(&present);
	for (size_t i = 0; i < ids->count; i++) {
		if (!tc_strings_search(&present, ids->items[i]))
			tc_buf_printf(&text, "%s%s", text.len ? " " : "", ids->items[i]);
	}
	TC_TRY(tc_buf_error(&text));
	return text.len ? tc_tracefs_append(instance, file, tc_buf_str(&text)) : NULL;
}

struct tc_error *tc_members_admit(const struct tc_plan_buffer *buffer, const struct tc_strings *ids)
{
	TC_TRY(admit_to(buffer->name, "set_event_pid", ids));
	return admit_to(buffer->name, "set_ftrace_pid", ids);
}
