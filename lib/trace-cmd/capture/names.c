/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/names.h"

#include <pthread.h>

#include "base/map.h"
#include "kernel/tracefs.h"

struct tc_names {
	pthread_mutex_t lock;
	struct tc_map by_pid;
	struct tc_intern texts;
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
	tc_map_free(&names->by_pid, NULL);
	tc_intern_free(&names->texts);
	pthread_mutex_destroy(&names->lock);
	free(names);
}

static bool learn(struct tc_names *names, int32_t pid, const char *name)
{
	const char *kept;
	bool stored;

	pthread_mutex_lock(&names->lock);
	kept = tc_intern(&names->texts, name, strlen(name));
	names->changed |= kept != tc_map_get(&names->by_pid, pid);
	stored = kept && tc_map_put(&names->by_pid, pid, (void *)kept);
	pthread_mutex_unlock(&names->lock);
	return stored;
}

struct tc_error *tc_names_gather(struct tc_names *names)
{
	TC_AUTO_STRINGS lines = { 0 };

	TC_TRY(tc_tracefs_read_lines("", "saved_cmdlines", &lines));
	for (size_t i = 0; i < lines.count; i++) {
		char *name;
		long pid = strtol(lines.items[i], &name, 10);

		if (pid > 0 && pid <= INT32_MAX && *name++ == ' ' && *name &&
		    !tc_streq(name, "<...>"))
			TC_TRY_ALLOC(learn(names, (int32_t)pid, name));
	}
	return NULL;
}

struct tc_error *tc_names_spell(struct tc_names *names, bool only_news, struct tc_buf *out)
{
	pthread_mutex_lock(&names->lock);
	if (names->changed || !only_news) {
		tc_map_for_each (entry, &names->by_pid) {
			tc_buf_udec(out, entry->key);
			tc_buf_putc(out, ' ');
			tc_buf_puts(out, entry->value);
			tc_buf_putc(out, '\n');
		}
	}
	names->changed &= !only_news;
	pthread_mutex_unlock(&names->lock);
	return tc_buf_error(out);
}

bool tc_names_find(struct tc_names *names, int32_t pid, char *name, size_t size)
{
	TC_AUTO_FREE char *living = NULL;
	const char *known;
	char path[32];

	pthread_mutex_lock(&names->lock);
	known = tc_map_get(&names->by_pid, pid);
	pthread_mutex_unlock(&names->lock);
	if (!known) {
		if (!names->proc_agrees)
			return false;
		snprintf(path, sizeof(path), "/proc/%d/comm", pid);
		tc_error_free(tc_tracefs_read_text("", path, &living));
		if (!living || !*living || strchr(living, '\n'))
			return false;
		learn(names, pid, living);
	}
	snprintf(name, size, "%s", known ? known : living);
	return true;
}
