/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Applies a session's plan, and the settings that serve its own reading. */
#include "capture/session-private.h"
#include "kernel/tracefs.h"

/* The kernel's default is 128 names, which a build or a script goes through in an instant. */
#define SAVED_NAMES 4096
/* Readers wake at this fill. The default, 50, leaves them only half the buffer to be late in. */
#define WAKE_PERCENT "20"

/* A setting that serves only this recorder, and so is put back even with `keep`. */
static struct tc_error *borrow_setting(struct tc_session *s, const char *instance, const char *file,
				       const char *value, const char *before)
{
	return tc_journal_change(s->journal, &(struct tc_change){ instance, file, value,
								  .undo = before, .always = true });
}

static struct tc_error *tune_wakeups(struct tc_session *s, const char *instance)
{
	TC_AUTO_FREE char *percent = NULL;

	if (s->options.no_readers || s->options.busy_poll || s->options.interval_us ||
	    !tc_tracefs_exists(instance, "buffer_percent"))
		return NULL;
	TC_TRY(tc_tracefs_read_text(instance, "buffer_percent", &percent));
	if (s->options.wake_at_once)
		return borrow_setting(s, instance, "buffer_percent", "0", percent);
	return tc_streq(percent, "50") ?
		       borrow_setting(s, instance, "buffer_percent", WAKE_PERCENT, percent) :
		       NULL;
}

/* Resizing drops the names that are there, so it is only for a recorder that resets the top. */
static struct tc_error *tune_names(struct tc_session *s)
{
	TC_AUTO_FREE char *size = NULL;
	char wanted[16];

	if (!tc_tracefs_exists("", "saved_cmdlines_size"))
		return NULL;
	TC_TRY(tc_tracefs_read_text("", "saved_cmdlines_size", &size));
	s->roomy_names = strtoul(size, NULL, 10) >= SAVED_NAMES;
	if (s->roomy_names || s->plan->cmdlines_size || s->plan->no_reset ||
	    !tc_plan_records(s->plan, s->plan->buffers))
		return NULL;
	s->roomy_names = true;
	snprintf(wanted, sizeof(wanted), "%d", SAVED_NAMES);
	return tc_journal_set(s->journal, "", "saved_cmdlines_size", wanted);
}

static struct tc_error *list_buffers(const struct tc_plan *plan, struct tc_strings *names)
{
	for (size_t i = 0; i < plan->nr_buffers; i++) {
		if (tc_plan_records(plan, &plan->buffers[i]))
			TC_TRY_ALLOC(tc_strings_add(names, plan->buffers[i].name));
	}
	return NULL;
}

struct tc_error *tc_session_apply(struct tc_session *s, struct tc_buf *script,
				  struct tc_strings *buffers)
{
	const struct tc_setup_options options = { .roomy = !s->options.no_readers,
						  .command_pid = s->options.command_pid,
						  .ctx = s->options.ctx };

	TC_TRY(list_buffers(s->plan, buffers));
	TC_TRY(tc_journal_new(script, &s->journal));
	TC_TRY(tc_setup_new(s->plan, &options, s->journal, &s->setup));
	TC_TRY(tc_setup_apply(s->setup));
	for (size_t i = 0; i < buffers->count; i++)
		TC_TRY(tune_wakeups(s, buffers->items[i]));
	return tune_names(s);
}
