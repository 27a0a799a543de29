/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/watch.h"

#include <pthread.h>
#include <sys/inotify.h>

#include "base/map.h"
#include "base/units.h"
#include "kernel/events.h"
#include "kernel/tracefs.h"

/* Triggers may switch tracing all the time. */
#define MAX_NOTICES 16

/* A write to one of these may leave no mark on it. */
enum write { WRITE_SWITCH, WRITE_CLEAR, WRITE_SNAPSHOT, NR_WRITES };
static const char *const written_files[NR_WRITES] = { "tracing_on", "trace", "snapshot" };

static const struct setting_file {
	const char *name;
	bool slow; /* the kernel walks all its functions */
	const char *unless; /* an option under which the kernel changes the file itself */
} setting_files[] = {
	{ .name = "set_event" },
	{ .name = "current_tracer" },
	{ .name = "trace_clock" },
	{ .name = "tracing_cpumask" },
	{ .name = "set_event_pid", .unless = "options/event-fork" },
	{ .name = "set_ftrace_pid", .unless = "options/function-fork" },
	{ .name = "buffer_size_kb" },
	{ .name = "trace_options" },
	{ .name = "set_ftrace_filter", .slow = true },
	{ .name = "set_ftrace_notrace", .slow = true },
	{ .name = "set_graph_function" },
	{ .name = "max_graph_depth" },
};

struct setting {
	char *file;
	bool slow;
	uint64_t digest;
};

struct buffer {
	char *name;
	bool off;
	int watches[NR_WRITES];
	bool written[NR_WRITES];
	struct setting *settings;
	size_t nr_settings;
};

struct tc_watch {
	pthread_mutex_t lock;
	tc_watch_listener listener;
	void *context;
	int inotify; /* -1 on a kernel without it, where only a check sees a change */
	struct buffer *buffers;
	size_t nr_buffers;
	uint64_t started;
	bool running;
	unsigned int nr_notices;
};

struct tc_error *tc_watch_new(tc_watch_listener listener, void *context, struct tc_watch **out)
{
	*out = malloc(sizeof(**out));
	TC_TRY_ALLOC(*out);
	**out = (struct tc_watch){ PTHREAD_MUTEX_INITIALIZER, listener, context,
				   .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
	return NULL;
}

void tc_watch_free(struct tc_watch *watch)
{
	if (!watch)
		return;
	for (size_t i = 0; i < watch->nr_buffers; i++) {
		for (size_t j = 0; j < watch->buffers[i].nr_settings; j++)
			free(watch->buffers[i].settings[j].file);
		free(watch->buffers[i].settings);
		free(watch->buffers[i].name);
	}
	free(watch->buffers);
	tc_auto_close(&watch->inotify);
	free(watch);
}

/* A function's commands are left out, since the kernel counts them down. */
static uint64_t digest(const struct buffer *buffer, const char *file)
{
	TC_AUTO_STRINGS lines = { 0 };
	uint64_t sum = 0;

	tc_error_free(tc_tracefs_read_lines(buffer->name, file, &lines));
	for (size_t i = 0; i < lines.count; i++) {
		if (!tc_streq(file, "set_ftrace_filter") || !strchr(lines.items[i], ':'))
			sum += tc_hash_bytes(lines.items[i], strlen(lines.items[i]));
	}
	return sum;
}

static struct tc_error *add_setting(struct buffer *buffer, const char *file, bool slow)
{
	struct setting *setting = TC_PUSH(buffer->settings, buffer->nr_settings);

	TC_TRY_ALLOC(setting && (setting->file = strdup(file)));
	setting->slow = slow;
	setting->digest = digest(buffer, file);
	return NULL;
}

struct tc_error *tc_watch_add(struct tc_watch *watch, const char *instance)
{
	struct buffer *buffer = TC_PUSH(watch->buffers, watch->nr_buffers);
	bool has_tracer = !tc_tracefs_holds(instance, "current_tracer", "nop");
	TC_AUTO_STRINGS events = { 0 };

	TC_TRY_ALLOC(buffer && (buffer->name = strdup(instance)));
	for (size_t i = 0; i < TC_ARRAY_SIZE(setting_files); i++) {
		const struct setting_file *file = &setting_files[i];

		if (tc_tracefs_exists(instance, file->name) && (has_tracer || !file->slow) &&
		    !(file->unless && tc_tracefs_holds(instance, file->unless, "1")))
			TC_TRY(add_setting(buffer, file->name, file->slow));
	}
	TC_TRY(tc_events_active(instance, &events));
	for (size_t i = 0; i < events.count; i++)
		TC_TRY(add_setting(buffer, tc_event_file(events.items[i], "filter").text, true));
	return NULL;
}

struct tc_error *tc_watch_start(struct tc_watch *watch)
{
	uint64_t now = tc_now();

	for (size_t i = 0; i < watch->nr_buffers * NR_WRITES; i++) {
		struct buffer *buffer = &watch->buffers[i / NR_WRITES];
		TC_AUTO_FREE char *path = NULL;

		TC_TRY(tc_tracefs_path(buffer->name, written_files[i % NR_WRITES], &path));
		buffer->watches[i % NR_WRITES] = inotify_add_watch(watch->inotify, path, IN_MODIFY);
	}
	pthread_mutex_lock(&watch->lock);
	/* A buffer that was never used grows to its size when our threads are hidden from it. */
	for (size_t i = 0; i < watch->nr_buffers; i++) {
		struct buffer *buffer = &watch->buffers[i];

		for (size_t j = 0; j < buffer->nr_settings; j++) {
			if (tc_streq(buffer->settings[j].file, "buffer_size_kb"))
				buffer->settings[j].digest = digest(buffer, "buffer_size_kb");
		}
	}
	watch->started = now;
	watch->running = true;
	pthread_mutex_unlock(&watch->lock);
	return NULL;
}

int tc_watch_fd(const struct tc_watch *watch)
{
	return watch->inotify;
}

static struct tc_error *tell(struct tc_watch *watch, const struct buffer *buffer, const char *what,
			     const char *detail)
{
	TC_AUTO_FREE char *notice =
		tc_format("%s%s%s%s by %s into the recording%s", *buffer->name ? "instance " : "",
			  buffer->name, *buffer->name ? ": " : "", what,
			  tc_show_duration(tc_now() - watch->started).text, detail);

	TC_TRY_ALLOC(notice);
	if (watch->nr_notices > MAX_NOTICES)
		return NULL;
	return watch->listener(watch->context, watch->nr_notices++ < MAX_NOTICES ?
						       notice :
						       "tracing was stopped or changed more often");
}

static void note_writes(struct tc_watch *watch)
{
	struct inotify_event event; /* those of a file have no name after them */

	while (read(watch->inotify, &event, sizeof(event)) == sizeof(event)) {
		for (size_t i = 0; i < watch->nr_buffers * NR_WRITES; i++) {
			struct buffer *buffer = &watch->buffers[i / NR_WRITES];

			buffer->written[i % NR_WRITES] |= (event.mask & IN_MODIFY) &&
							  buffer->watches[i % NR_WRITES] ==
								  event.wd;
		}
	}
}

static const char *who_stopped(const struct buffer *buffer)
{
	if (buffer->written[WRITE_SWITCH])
		return ": a program wrote to tracing_on";
	if (tc_tracefs_holds(buffer->name, "current_tracer", "timerlat") ||
	    tc_tracefs_holds(buffer->name, "current_tracer", "osnoise"))
		return ": the tracer reached its stop threshold, or a traceoff trigger fired";
	return ": a traceoff trigger fired, or the kernel stopped it";
}

static struct tc_error *check_switch(struct tc_watch *watch, struct buffer *buffer)
{
	bool was_off = buffer->off;

	buffer->off = tc_tracefs_holds(buffer->name, "tracing_on", "0");
	note_writes(watch);
	if (buffer->off != was_off)
		TC_TRY(buffer->off ?
			       tell(watch, buffer, "tracing was stopped", who_stopped(buffer)) :
			       tell(watch, buffer, "tracing was started again", ""));
	else if (buffer->written[WRITE_SWITCH] && !was_off &&
		 tc_tracefs_holds(buffer->name, "tracing_on", "1"))
		TC_TRY(tell(watch, buffer, "tracing may have been off for a moment",
			    who_stopped(buffer)));
	else if (!was_off)
		return NULL; /* A write that came just now is for the next check. */
	buffer->written[WRITE_SWITCH] = false;
	return NULL;
}

static struct tc_error *check_writes(struct tc_watch *watch, struct buffer *buffer)
{
	TC_TRY(check_switch(watch, buffer));
	if (buffer->written[WRITE_CLEAR])
		TC_TRY(tell(watch, buffer, "the buffer was cleared",
			    ": the events that had not been read are gone"));
	if (buffer->written[WRITE_SNAPSHOT])
		TC_TRY(tell(watch, buffer, "the snapshot was taken, cleared or freed",
			    ": taking one moves the events that had not been read into it"));
	buffer->written[WRITE_CLEAR] = buffer->written[WRITE_SNAPSHOT] = false;
	return NULL;
}

static struct tc_error *check_settings(struct tc_watch *watch, struct buffer *buffer, bool all)
{
	const size_t most_named = 5;
	TC_AUTO_BUF files = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < buffer->nr_settings; i++) {
		struct setting *setting = &buffer->settings[i];
		uint64_t now = all || !setting->slow ? digest(buffer, setting->file) :
						       setting->digest;

		if (now != setting->digest && count++ < most_named)
			tc_buf_printf(&files, "%s %s", files.len ? "," : ":", setting->file);
		setting->digest = now;
	}
	if (count > most_named)
		tc_buf_printf(&files, " and %zu more", count - most_named);
	return count ? tell(watch, buffer, "the settings were changed", tc_buf_str(&files)) : NULL;
}

enum depth { ONLY_WRITES, CHEAP_SETTINGS, ALL_SETTINGS };

static struct tc_error *check(struct tc_watch *watch, enum depth depth)
{
	struct tc_error *err = NULL;

	pthread_mutex_lock(&watch->lock);
	for (size_t i = 0; !err && watch->started && i < watch->nr_buffers; i++) {
		if (watch->running)
			err = check_writes(watch, &watch->buffers[i]);
		if (!err && depth != ONLY_WRITES)
			err = check_settings(watch, &watch->buffers[i], depth == ALL_SETTINGS);
	}
	if (watch->started && !watch->running)
		note_writes(watch);
	watch->running &= depth != ONLY_WRITES;
	pthread_mutex_unlock(&watch->lock);
	return err;
}

struct tc_error *tc_watch_check(struct tc_watch *watch)
{
	return check(watch, CHEAP_SETTINGS);
}

struct tc_error *tc_watch_check_all(struct tc_watch *watch)
{
	return check(watch, ALL_SETTINGS);
}

struct tc_error *tc_watch_stop(struct tc_watch *watch)
{
	return check(watch, ONLY_WRITES);
}
