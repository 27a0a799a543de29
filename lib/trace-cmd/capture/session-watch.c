/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The threads beside the readers: one gathers task names, one notices changes to ftrace. */
#include "capture/session-private.h"

#define GATHER_INTERVAL (100 * TC_NSEC_PER_MSEC)
#define GATHER_INTERVAL_ROOMY (400 * TC_NSEC_PER_MSEC)
/* Each new mapping wakes the thread, which then lets others gather for so long. */
#define MAPPING_PAUSE (10 * TC_NSEC_PER_MSEC)
#define WATCH_INTERVAL (250 * TC_NSEC_PER_MSEC)
/* So that the writes of one command make one notice. */
#define WATCH_PAUSE (20 * TC_NSEC_PER_MSEC)
#define SAVE_NAMES_INTERVAL (400 * TC_NSEC_PER_MSEC)

struct tc_error *tc_session_gather_names(struct tc_workers *workers, void *argument)
{
	struct tc_session *s = argument;
	uint64_t interval = s->roomy_names ? GATHER_INTERVAL_ROOMY : GATHER_INTERVAL, saved = 0;
	uint64_t gathered = tc_now();

	while (tc_workers_wait(workers, tc_names_fd(s->names),
			       s->readers.tap ? GATHER_INTERVAL : interval) != TC_WAKE_STOP) {
		TC_AUTO_BUF text = { 0 };

		TC_TRY(tc_session_note_addresses(s));
		if (tc_now() - gathered < interval) {
			tc_workers_wait(workers, -1, s->code ? MAPPING_PAUSE : 0);
			continue;
		}
		gathered = tc_now();
		TC_TRY(tc_names_gather(s->names));
		if (!s->sink || !s->sink->names || tc_now() - saved < SAVE_NAMES_INTERVAL)
			continue;
		saved = tc_now();
		TC_TRY(tc_session_save_code(s));
		TC_TRY(tc_names_spell(s->names, true, &text));
		if (text.len)
			TC_TRY(s->sink->names(s->sink, text.data, text.len));
	}
	return NULL;
}

static struct tc_error *add_notice(void *context, const char *text)
{
	struct tc_session *s = context;
	bool added;

	tc_log(s->options.ctx, TC_LOG_WARNING, "%s", text);
	pthread_mutex_lock(&s->lock);
	added = tc_strings_add(&s->notices, text);
	pthread_mutex_unlock(&s->lock);
	TC_TRY_ALLOC(added);
	return s->sink && s->sink->option ?
		       s->sink->option(s->sink, TC_OPTION_NOTICE, text, strlen(text) + 1) :
		       NULL;
}

static struct tc_error *keep_watch(struct tc_workers *workers, void *argument)
{
	struct tc_session *s = argument;
	enum tc_wake wake;

	while ((wake = tc_workers_wait(workers, tc_watch_fd(s->watch), WATCH_INTERVAL)) !=
	       TC_WAKE_STOP) {
		if (wake == TC_WAKE_READY)
			tc_workers_wait(workers, -1, WATCH_PAUSE);
		TC_TRY(tc_watch_check(s->watch));
		TC_TRY(s->snapshots ? tc_snapshots_drain(s->snapshots) : NULL);
	}
	return NULL;
}

struct tc_error *tc_session_start_watch(struct tc_session *s)
{
	const struct tc_strings *snapshots = &tc_setup_gathered(s->setup)->snapshots;

	TC_TRY(tc_watch_new(add_notice, s, &s->watch));
	for (size_t i = 0; i < s->meta->nr_buffers; i++) {
		if (s->meta->buffers[i].nr_cpus && !tc_metadata_is_own_buffer(s->meta, i))
			TC_TRY(tc_watch_add(s->watch, s->meta->buffers[i].name));
	}
	if (snapshots->count && !s->options.keep)
		TC_TRY(tc_snapshots_new(s->meta, snapshots, &s->options.beside, s->readers.tap,
					&s->snapshots));
	return tc_workers_start(s->workers, "trace-cmd-watch", 0, keep_watch, s);
}

bool tc_session_was_disturbed(struct tc_session *s)
{
	bool disturbed;

	pthread_mutex_lock(&s->lock);
	disturbed = s->notices.count;
	pthread_mutex_unlock(&s->lock);
	return disturbed;
}
