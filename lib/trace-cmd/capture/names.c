/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/names.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "base/map.h"
#include "kernel/tasks.h"
#include "kernel/tracefs.h"
#include "symbols/tables.h"

struct tc_names {
	pthread_mutex_t lock;
	struct tc_map saved; /* by ftrace, which has a task's name as of its events */
	struct tc_map followed; /* the latest name, for the tasks that ftrace missed */
	struct tc_map gone; /* a set of pids, as of the last tc_names_forget() */
	struct tc_map tgids; /* of the tasks that the side band told of, or that were asked for */
	struct tc_map untold; /* a set: tasks whose process could not be found */
	struct tc_intern texts;
	struct tc_sideband *sideband;
	tc_news_fn *listener;
	void *listener_context;
	bool all_tasks; /* are followed, not just some and their descendants */
	bool changed;
	bool proc_agrees; /* a pid in /proc is the same task as in the trace */
};

struct tc_error *tc_names_new(struct tc_names **out)
{
	*out = calloc(1, sizeof(**out));
	TC_TRY_ALLOC(*out);
	(*out)->proc_agrees = tc_tracefs_shares_pids();
	pthread_mutex_init(&(*out)->lock, NULL);
	return NULL;
}

void tc_names_free(struct tc_names *names)
{
	if (!names)
		return;
	tc_sideband_free(names->sideband);
	tc_map_free(&names->saved, NULL);
	tc_map_free(&names->followed, NULL);
	tc_map_free(&names->tgids, NULL);
	tc_map_free(&names->gone, NULL);
	tc_map_free(&names->untold, NULL);
	tc_intern_free(&names->texts);
	pthread_mutex_destroy(&names->lock);
	free(names);
}

/* With the lock held. */
static struct tc_error *learn(struct tc_names *names, struct tc_map *map, int32_t pid,
			      const char *name)
{
	const char *kept = tc_intern(&names->texts, name, strlen(name));

	if (map == &names->followed)
		tc_map_remove(&names->gone, pid);
	names->changed |= kept != tc_map_get(map, pid);
	TC_TRY_ALLOC(kept && tc_map_put(map, pid, (void *)kept));
	return NULL;
}

static struct tc_error *ask_proc(struct tc_names *names, int32_t pid)
{
	TC_AUTO_FREE char *name = names->proc_agrees ? tc_tasks_read_name(pid) : NULL;

	/* /proc adds to a worker's name what it works on. */
	if (name && tc_starts_with(name, "kworker/") && name[strlen("kworker/")] != 'R')
		name[strcspn(name, "-+")] = '\0';
	if (name && strlen(name) >= TC_TASK_NAME_SIZE)
		name[TC_TASK_NAME_SIZE - 1] = '\0';
	return name ? learn(names, &names->followed, pid, name) : NULL;
}

struct tc_error *tc_names_listen(struct tc_names *names, const struct tc_sideband_options *options,
				 tc_news_fn *listener, void *context)
{
	if (!names->proc_agrees)
		return tc_error_new(TC_EUNSUPPORTED,
				    "in a container, perf and ftrace number the tasks differently");
	names->listener = listener;
	names->listener_context = context;
	return tc_sideband_open(options, &names->sideband);
}

struct tc_error *tc_names_follow(struct tc_names *names, const struct tc_plan *plan,
				 int32_t command_pid)
{
	TC_AUTO_STRINGS all = { 0 };

	for (size_t i = 0; i < plan->nr_buffers; i++) {
		const struct tc_plan_buffer *buffer = &plan->buffers[i];

		names->all_tasks |= tc_plan_records(plan, buffer) && !buffer->nr_pids &&
				    !buffer->follow_command;
		for (size_t j = 0; j < buffer->nr_pids; j++)
			TC_TRY(ask_proc(names, buffer->pids[j]));
	}
	TC_TRY(ask_proc(names, command_pid ? command_pid : getpid()));
	if (names->all_tasks)
		TC_TRY(tc_tasks_list_threads(0, &all));
	for (size_t i = 0; i < all.count; i++)
		TC_TRY(ask_proc(names, (int32_t)strtol(all.items[i], NULL, 10)));
	return NULL;
}

int tc_names_fd(const struct tc_names *names)
{
	return names->sideband ? tc_sideband_fd(names->sideband) : -1;
}

static struct tc_error *take_news(void *context, const struct tc_task_news *news)
{
	struct tc_names *names = context;
	bool is_new = news->kind == TC_NEWS_FORK;
	const char *known = tc_map_get(&names->followed, is_new ? news->parent : news->pid);
	const char *name = is_new ? known : news->name;

	TC_TRY(names->listener(names->listener_context, news));
	if (news->pid > 0 && news->tgid > 0 && (known || names->all_tasks))
		TC_TRY_ALLOC(tc_map_put(&names->tgids, news->pid, (void *)(uintptr_t)news->tgid));
	if (news->pid <= 0 || !name || !*name || strchr(name, '\n') || !(known || names->all_tasks))
		return NULL;
	return learn(names, &names->followed, news->pid, name);
}

static struct tc_error *catch_up(struct tc_names *names)
{
	return names->sideband ? tc_sideband_read(names->sideband, take_news, names) : NULL;
}

struct tc_error *tc_names_catch_up(struct tc_names *names)
{
	struct tc_error *err;

	pthread_mutex_lock(&names->lock);
	err = catch_up(names);
	pthread_mutex_unlock(&names->lock);
	return err;
}

struct tc_error *tc_names_gather(struct tc_names *names)
{
	TC_AUTO_STRINGS lines = { 0 };
	struct tc_error *err;

	TC_TRY(tc_tracefs_read_lines("", "saved_cmdlines", &lines));
	pthread_mutex_lock(&names->lock);
	err = catch_up(names);
	for (size_t i = 0; !err && i < lines.count; i++) {
		char *name;
		long pid = strtol(lines.items[i], &name, 10);

		if (pid > 0 && pid <= INT32_MAX && *name++ == ' ' && *name &&
		    !tc_streq(name, "<...>"))
			err = learn(names, &names->saved, (int32_t)pid, name);
	}
	pthread_mutex_unlock(&names->lock);
	return err;
}

static void spell(const struct tc_map *map, const struct tc_map *except, struct tc_buf *out)
{
	tc_map_for_each (entry, map) {
		if (except && tc_map_get(except, entry->key))
			continue;
		tc_buf_udec(out, entry->key);
		tc_buf_putc(out, ' ');
		tc_buf_puts(out, entry->value);
		tc_buf_putc(out, '\n');
	}
}

struct tc_error *tc_names_spell(struct tc_names *names, bool only_news, struct tc_buf *out)
{
	pthread_mutex_lock(&names->lock);
	if (names->changed || !only_news) {
		spell(&names->saved, NULL, out);
		spell(&names->followed, &names->saved, out);
	}
	names->changed &= !only_news;
	pthread_mutex_unlock(&names->lock);
	return tc_buf_error(out);
}

static const char *look_up(const struct tc_names *names, int32_t pid)
{
	return tc_map_get(&names->saved, pid) ?: tc_map_get(&names->followed, pid);
}

struct tc_error *tc_names_add(struct tc_names *names, int32_t pid)
{
	struct tc_error *err;

	pthread_mutex_lock(&names->lock);
	err = ask_proc(names, pid);
	pthread_mutex_unlock(&names->lock);
	return err;
}

static void spell_processes(const struct tc_names *names, const struct tc_map *map,
			    const struct tc_map *except, struct tc_buf *out)
{
	tc_map_for_each (entry, map) {
		struct tc_code_record thread = { TC_CODE_FORK, .tid = (int32_t)entry->key };

		if (except && tc_map_get(except, entry->key))
			continue;
		thread.pid = (int32_t)(uintptr_t)tc_map_get(&names->tgids, entry->key) ?:
				     tc_tasks_read_process(thread.tid);
		if (thread.pid)
			tc_code_encode(&thread, false, out);
	}
}

struct tc_error *tc_names_spell_processes(struct tc_names *names, struct tc_buf *out)
{
	if (!names->proc_agrees)
		return NULL;
	pthread_mutex_lock(&names->lock);
	spell_processes(names, &names->saved, NULL, out);
	spell_processes(names, &names->followed, &names->saved, out);
	pthread_mutex_unlock(&names->lock);
	return tc_buf_error(out);
}

/* Copies the entries that stay to `to`, one of the maps of `fresh`. False when out of memory. */
static bool carry_over(const struct tc_names *names, const struct tc_map *from,
		       struct tc_names *fresh, struct tc_map *to)
{
	tc_map_for_each (entry, from) {
		bool gone = kill((pid_t)entry->key, 0) < 0 && errno == ESRCH;
		const void *value = entry->value;

		if (gone && tc_map_get(&names->gone, entry->key))
			continue;
		if (to != &fresh->tgids)
			value = tc_intern(&fresh->texts, value, strlen(value));
		if (!value || !tc_map_put(to, entry->key, (void *)value) ||
		    (gone && !tc_map_put(&fresh->gone, entry->key, fresh)))
			return false;
	}
	return true;
}

#define SWAP(a, b)                                                                                 \
	do {                                                                                       \
		typeof(a) held = (a);                                                              \
		(a) = (b);                                                                         \
		(b) = held;                                                                        \
	} while (0)

struct tc_error *tc_names_forget(struct tc_names *names, uint64_t *count)
{
	struct tc_names *fresh;
	bool done;

	if (!names->proc_agrees)
		return NULL;
	TC_TRY(tc_names_new(&fresh));
	pthread_mutex_lock(&names->lock);
	done = carry_over(names, &names->saved, fresh, &fresh->saved) &&
	       carry_over(names, &names->followed, fresh, &fresh->followed) &&
	       carry_over(names, &names->tgids, fresh, &fresh->tgids);
	if (done) {
		*count += names->sideband ? names->followed.count - fresh->followed.count :
					    names->saved.count - fresh->saved.count;
		SWAP(names->saved, fresh->saved);
		SWAP(names->followed, fresh->followed);
		SWAP(names->tgids, fresh->tgids);
		SWAP(names->gone, fresh->gone);
		SWAP(names->untold, fresh->untold);
		SWAP(names->texts, fresh->texts);
	}
	pthread_mutex_unlock(&names->lock);
	tc_names_free(fresh);
	return done ? NULL : tc_error_nomem();
}

bool tc_names_find(struct tc_names *names, int32_t pid, char name[TC_TASK_NAME_SIZE])
{
	const char *known;

	pthread_mutex_lock(&names->lock);
	if (!tc_map_get(&names->saved, pid))
		tc_error_free(catch_up(names));
	if (!look_up(names, pid))
		tc_error_free(ask_proc(names, pid));
	known = look_up(names, pid);
	if (known)
		snprintf(name, TC_TASK_NAME_SIZE, "%s", known);
	pthread_mutex_unlock(&names->lock);
	return known;
}

int32_t tc_names_find_process(struct tc_names *names, int32_t pid)
{
	int32_t tgid;

	pthread_mutex_lock(&names->lock);
	tgid = (int32_t)(uintptr_t)tc_map_get(&names->tgids, pid);
	if (!tgid && names->proc_agrees && !tc_map_get(&names->untold, pid)) {
		tc_error_free(catch_up(names));
		tgid = (int32_t)(uintptr_t)tc_map_get(&names->tgids, pid) ?:
			       tc_tasks_read_process(pid);
		if (tgid)
			tc_map_put(&names->tgids, pid, (void *)(uintptr_t)tgid);
		else
			tc_map_put(&names->untold, pid, names);
	}
	pthread_mutex_unlock(&names->lock);
	return tgid;
}
