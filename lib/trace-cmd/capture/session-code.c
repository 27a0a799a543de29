/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parts of a session that say which code ran: CPU samples, and the names of user addresses. */
#include <inttypes.h>

#include "capture/session-private.h"
#include "kernel/tracefs.h"

/* Partial pages are saved this often, which bounds what a crash can lose. */
#define FLUSH_INTERVAL (250 * TC_NSEC_PER_MSEC)

static bool has_user_addresses(const struct tc_plan_buffer *buffer)
{
	for (size_t i = 0; i < buffer->nr_probes; i++) {
		if (buffer->probes[i].kind != TC_PROBE_KPROBE &&
		    buffer->probes[i].kind != TC_PROBE_KRETPROBE)
			return true;
	}
	return tc_tracefs_holds(buffer->name, "options/userstacktrace", "1");
}

/* The first buffer whose events need mappings, or NULL. */
static const struct tc_plan_buffer *find_tapped(const struct tc_session *s)
{
	for (size_t i = 0; i < s->plan->nr_buffers; i++) {
		const struct tc_plan_buffer *buffer = &s->plan->buffers[i];

		if (tc_plan_records(s->plan, buffer) &&
		    (s->options.proc_map || has_user_addresses(buffer)))
			return buffer;
	}
	return NULL;
}

static struct tc_error *check_sampling(const struct tc_session *s, const char *clock, bool shared)
{
	if (!tc_tracefs_shares_pids())
		return tc_error_hint(
			tc_error_new(
				TC_EUNSUPPORTED,
				"in a container, perf and ftrace number the tasks differently"),
			"use the host's pid namespace");
	if (shared && !s->options.tsc2nsec)
		return NULL;
	return tc_error_hint(tc_error_new(TC_EUSAGE, "perf cannot stamp samples with the clock %s",
					  shared ? TC_CLOCK_TSC2NSEC : clock),
			     "-C takes mono, mono_raw, boot, tai or perf for this");
}

struct tc_error *tc_session_plan_code(struct tc_session *s)
{
	const struct tc_plan_buffer *sampled = tc_plan_sampled(s->plan);
	const struct tc_plan_buffer *tapped = s->options.no_file ? NULL : find_tapped(s);
	const struct tc_plan_buffer *timekeeper = sampled ?: tapped;
	struct tc_user_code_options code = { .unwind = sampled && sampled->unwind_dwarf,
					     .ctx = s->options.ctx };
	TC_AUTO_FREE char *clock = NULL;

	s->sideband.clock = TC_PERF_CLOCK_MONOTONIC;
	if (!timekeeper)
		return NULL;
	TC_TRY(tc_clock_current(timekeeper->name, &clock));
	if (!tc_clock_for_perf(clock, &s->sideband.clock))
		code.other_clock = timekeeper->name;
	if (sampled)
		TC_TRY(tc_error_wrap(check_sampling(s, clock, !code.other_clock), "--sample"));
	s->sideband.mappings = !s->options.no_file || code.unwind;
	if (s->sideband.mappings)
		TC_TRY(tc_user_code_new(&code, &s->code));
	if (tapped)
		TC_TRY(tc_address_tap_new(s->meta, &s->readers.tap));
	if (!sampled)
		return NULL;
	return tc_error_wrap(
		tc_sampler_new(&(struct tc_sampler_options){ sampled, s->options.command_pid,
							     s->sideband.clock, s->names, s->code },
			       s->meta, clock, &s->sampler),
		"--sample");
}

/* Every side-band record comes through here, in time order and one at a time. */
static struct tc_error *take_news(void *context, const struct tc_task_news *news)
{
	struct tc_session *s = context;

	TC_TRY(s->code ? tc_user_code_learn(s->code, news) : NULL);
	return s->sampler ? tc_sampler_learn(s->sampler, news) : NULL;
}

struct tc_error *tc_session_follow_tasks(struct tc_session *s)
{
	TC_AUTO(tc_error) *refusal = tc_names_listen(s->names, &s->sideband, take_news, s);

	if (refusal && s->sampler)
		return tc_error_wrap(TC_TAKE(refusal), "--sample");
	if (refusal && s->code) {
		tc_log(s->options.ctx, TC_LOG_WARNING, "user addresses will have no names: %s",
		       refusal->text);
		tc_user_code_free(TC_TAKE(s->code));
		tc_address_tap_free(TC_TAKE(s->readers.tap));
	}
	if (refusal) {
		tc_log(s->options.ctx, TC_LOG_INFO, "%s: a short-lived task may lack its name",
		       refusal->text);
		return NULL;
	}
	TC_TRY(tc_names_follow(s->names, s->plan, s->options.command_pid));
	return s->code ? tc_user_code_scan_if_due(s->code) : NULL;
}

struct tc_error *tc_session_read_samples(struct tc_workers *workers, void *argument)
{
	struct tc_session *s = argument;
	struct tc_sink *sink = s->options.no_readers ? NULL : s->sink;
	uint64_t flushed = tc_now();

	while (tc_workers_wait(workers, tc_sampler_fd(s->sampler), FLUSH_INTERVAL) !=
	       TC_WAKE_STOP) {
		bool due = tc_now() - flushed >= FLUSH_INTERVAL;

		TC_TRY(tc_sampler_read(s->sampler, due ? TC_REACH_NOW : TC_REACH_FULL_PAGES, sink));
		flushed = due ? tc_now() : flushed;
	}
	return NULL;
}

struct tc_error *tc_session_note_addresses(struct tc_session *s)
{
	TC_AUTO_BUF used = s->readers.tap ? tc_address_tap_take(s->readers.tap) :
					    (struct tc_buf){ 0 };

	TC_TRY(tc_names_catch_up(s->names));
	if (!s->code)
		return NULL;
	TC_TRY(tc_user_code_scan_if_due(s->code));
	return tc_user_code_use(s->code, (const struct tc_used_address *)used.data,
				used.len / sizeof(struct tc_used_address));
}

static bool saves_at_once(const struct tc_session *s)
{
	return s->sink && s->sink->option;
}

struct tc_error *tc_session_save_code(struct tc_session *s)
{
	return s->code && saves_at_once(s) ? tc_user_code_flush(s->code, s->sink, s->snapshots) :
					     NULL;
}

static struct tc_error *tell_of_gaps(struct tc_session *s, struct tc_meta *meta)
{
	uint64_t lost = tc_user_code_lost(s->code);
	TC_AUTO_BUF text = { 0 };

	if (lost)
		tc_buf_printf(&text,
			      "%" PRIu64 " records of new tasks and mappings were lost: some user "
			      "addresses may have no name, or a wrong one",
			      lost);
	else if (s->readers.tap && tc_address_tap_overflowed(s->readers.tap))
		tc_buf_puts(&text, "user addresses came too fast: some may have no name");
	else
		return NULL;
	tc_log(s->options.ctx, TC_LOG_WARNING, "%s", tc_buf_str(&text));
	return tc_meta_add_text_option(meta, TC_OPTION_NOTICE, tc_buf_str(&text));
}

static struct tc_error *tell_of_last_losses(struct tc_session *s, struct tc_meta *meta)
{
	uint64_t lost = s->sampler && !s->running ?
				tc_own_buffer_lost_last(tc_sampler_buffer(s->sampler)) :
				0;
	char text[80];

	snprintf(text, sizeof(text), "CPU samples lost at the end of the recording: %" PRIu64,
		 lost);
	return lost ? tc_meta_add_text_option(meta, TC_OPTION_NOTICE, text) : NULL;
}

struct tc_error *tc_session_complete_code(struct tc_session *s, struct tc_meta *meta)
{
	TC_TRY(tell_of_last_losses(s, meta));
	if (!s->code)
		return NULL;
	TC_TRY(s->snapshots ? tc_snapshots_drain(s->snapshots) : NULL);
	TC_TRY(tc_session_note_addresses(s));
	TC_TRY(tell_of_gaps(s, meta));
	if (saves_at_once(s))
		return tc_session_save_code(s);
	TC_TRY(tc_user_code_flush(s->code, NULL, true));
	return tc_user_code_add_tables(s->code, meta);
}
