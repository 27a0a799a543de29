/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For a session that outlasts its files, its threads and the tasks that it has seen. */
#include "capture/session-private.h"
#include "kernel/tracefs.h"

struct tc_error *tc_session_meta_now(struct tc_session *s, struct tc_meta **out)
{
	TC_AUTO(tc_meta) *meta = NULL;

	TC_TRY(s->running ? tc_watch_check_all(s->watch) : NULL);
	TC_TRY(tc_session_save_maps(s));
	TC_TRY(tc_meta_copy(s->meta, &meta));
	TC_TRY(tc_session_complete(s, meta));
	*out = TC_TAKE(meta);
	return NULL;
}

struct tc_error *tc_session_hide_anew(struct tc_session *s, struct tc_strings *threads)
{
	TC_AUTO_STRINGS earlier = *threads;

	*threads = (struct tc_strings){ 0 };
	if (s->options.trace_self || !s->options.hide_process)
		return NULL;
	TC_TRY(tc_tracefs_list("", "/proc/self/task", threads));
	if (!earlier.count)
		return NULL;
	return tc_setup_hide_instead(s->setup, threads, &earlier);
}

struct tc_error *tc_session_forget_tasks(struct tc_session *s, uint64_t *count)
{
	return tc_names_forget(s->names, count);
}
