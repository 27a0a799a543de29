/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/flight.h"

#include <inttypes.h>
#include <malloc.h>

#include "base/units.h"
#include "capture/spool-sink.h"
#include "record/live.h"
#include "record/recent.h"
#include "record/when.h"

/* Kept besides `before` and the threshold, for a latency that goes past it. */
#define SPARE_AGE (5 * TC_NSEC_PER_SEC)
/* The stream and the engines remember each task and name, so now and then they start afresh. */
#define RENEW_AFTER_TASKS 8192U
#define RENEW_INTERVAL (3600 * TC_NSEC_PER_SEC)

/* A trigger whose window has not ended. */
struct open_window {
	struct tc_firing firing;
	struct tc_buf text; /* empty if none is open */
	uint64_t seen; /* by tc_now() */
	uint64_t bytes; /* that had been kept by then */
	uint64_t others; /* triggers inside it */
};

struct tc_flight {
	struct tc_consumer consumer;
	struct tc_flight_options options;
	const struct tc_plan *plan;
	const struct tc_session_options *session_options;
	struct tc_series *series;
	struct tc_session *session;
	struct tc_live live;
	struct tc_recent recent;
	struct open_window open;
	bool replaying;
	uint64_t last_row, deaf_until; /* raw times */
	uint64_t *accepted; /* the raw times of the last `rate` triggers, in a ring */
	uint64_t nr_accepted, nr_refused; /* the latter since the last of the former */
	uint64_t last_tick, last_sweep, last_renewal; /* by tc_now() */
	uint64_t nr_forgotten;
};

struct tc_error *tc_flight_dump(struct tc_series *series, struct tc_session *session)
{
	uint64_t kept_before = tc_session_total(session).kept;
	struct tc_meta *meta = tc_session_meta(session);
	TC_AUTO_FREE char *path = NULL;
	TC_AUTO(tc_sink) *sink = NULL;
	struct tc_spool_options file;

	TC_TRY(tc_series_next(series, &file, &path));
	tc_meta_remove_options(meta, TC_OPTION_SERIES);
	TC_TRY(tc_series_label(series, path, meta));
	TC_TRY(tc_spool_sink_new(&file, &sink));
	TC_TRY(tc_session_dump(session, sink));
	return tc_series_add(series,
			     &(struct tc_saved){ path, tc_session_total(session).kept - kept_before,
						 .bytes = tc_spool_sink_totals(sink).file_bytes });
}

static uint64_t less(uint64_t time, uint64_t by)
{
	return time - TC_MIN(time, by);
}

/* Without a `trigger`, the window has no mark. */
static struct tc_error *save(struct tc_flight *f, struct tc_recent_window window,
			     const struct tc_trigger *trigger, const char *reason)
{
	TC_AUTO(tc_meta) *meta = NULL;
	TC_AUTO_FREE char *path = NULL;
	TC_AUTO_BUF record = { 0 };
	struct tc_spool_options file;
	struct tc_saved saved;

	TC_TRY(tc_series_next(f->series, &file, &path));
	TC_TRY(tc_session_meta_now(f->session, &meta));
	TC_TRY(tc_series_label(f->series, path, meta));
	TC_TRY(trigger ? tc_trigger_encode(trigger, reason, meta, &record) :
			 tc_meta_add_text_option(meta, TC_OPTION_TRIGGER, reason));
	window.mark.record = trigger ? &record : NULL;
	saved = (struct tc_saved){ path, .reason = reason };
	TC_TRY(tc_recent_save(&f->recent, meta, &window, &file, &saved));
	return tc_series_add(f->series, &saved);
}

/* A disk that is full now is no reason to miss the next moment. */
static void close_window(struct tc_flight *f, uint64_t to)
{
	const struct tc_firing *firing = &f->open.firing;
	const struct tc_recent_window window = { less(firing->start, f->options.before),
						 to,
						 { NULL, firing->buffer, firing->cpu,
						   firing->end } };
	TC_AUTO(tc_error) *err = NULL;

	if (f->open.others)
		tc_buf_printf(&f->open.text, ", and %" PRIu64 " more after it", f->open.others);
	err = save(f, window, &firing->trigger, tc_buf_str(&f->open.text));
	if (err)
		tc_log(f->live.ctx, TC_LOG_WARNING, "%s", err->text);
	f->deaf_until = to;
	f->open.text.len = 0;
}

static uint64_t window_end(const struct tc_flight *f)
{
	return f->open.firing.end + f->options.after;
}

static void tell_of_refused(struct tc_flight *f)
{
	if (f->nr_refused)
		tc_log(f->live.ctx, TC_LOG_WARNING, "triggers over the rate, and not saved: %s",
		       tc_show_count(f->nr_refused).text);
	f->nr_refused = 0;
}

static bool is_within_rate(struct tc_flight *f, uint64_t time)
{
	uint64_t *oldest = &f->accepted[f->nr_accepted % f->options.rate];

	if (f->nr_accepted >= f->options.rate && less(time, *oldest) < f->options.period) {
		if (!f->nr_refused++)
			tc_log(f->live.ctx, TC_LOG_WARNING,
			       "the rate limit is reached: no trigger is saved for %s",
			       tc_show_duration(f->options.period - less(time, *oldest)).text);
		return false;
	}
	tell_of_refused(f);
	*oldest = time;
	f->nr_accepted++;
	return true;
}

static struct tc_error *fire(void *user, const struct tc_firing *firing)
{
	struct tc_flight *f = user;

	if (firing->end <= f->deaf_until)
		return NULL;
	if (f->open.text.len && firing->end <= window_end(f)) {
		f->open.others++;
		return NULL;
	}
	if (f->open.text.len)
		close_window(f, window_end(f));
	if (!tc_series_room(f->series) || !is_within_rate(f, firing->end))
		return NULL;
	f->open = (struct open_window){ *firing, f->open.text, tc_now(),
					.bytes = f->recent.bytes_added };
	tc_buf_puts(&f->open.text, firing->text);
	return tc_buf_error(&f->open.text);
}

static struct tc_error *begin(struct tc_live *live)
{
	return tc_when_bind(TC_CONTAINER_OF(live, struct tc_flight, live)->options.when,
			    live->trace, &live->reading);
}

static struct tc_error *add_rows(struct tc_live *live, struct tc_row *rows, size_t count)
{
	struct tc_flight *f = TC_CONTAINER_OF(live, struct tc_flight, live);

	f->last_row = TC_MAX(f->last_row, rows[count - 1].raw_ts);
	return tc_when_feed(f->options.when, rows, count, fire, f);
}

static struct tc_error *keep_pages(struct tc_live *live, size_t buffer, uint32_t cpu,
				   const void *pages, size_t size)
{
	struct tc_flight *f = TC_CONTAINER_OF(live, struct tc_flight, live);

	if (f->replaying)
		return NULL;
	return tc_recent_add(&f->recent, tc_session_meta(f->session), buffer, cpu, pages, size);
}

static struct tc_error *init_live(struct tc_flight *f)
{
	f->live = (struct tc_live){ f->session_options->ctx, .begin = begin, .add = add_rows,
				    .pages = keep_pages };
	return tc_live_init(&f->live, f->plan, f->session_options);
}

/* The recent pages are read again, so that the spans which are open are not lost. */
static struct tc_error *renew(struct tc_flight *f)
{
	struct tc_sink *sink;
	struct tc_error *err;

	tc_when_unbind(f->options.when);
	tc_live_free(&f->live);
	/* The pages that are kept lie among what was freed, so the heap cannot just shrink. */
	malloc_trim(0);
	TC_TRY(init_live(f));
	TC_TRY(f->live.consumer.open(&f->live.consumer, f->session, &sink));
	f->deaf_until = TC_MAX(f->deaf_until, f->last_row);
	f->nr_forgotten = 0;
	f->last_renewal = tc_now();
	f->replaying = true;
	err = tc_recent_replay(&f->recent, tc_session_meta(f->session), sink);
	f->replaying = false;
	return err;
}

/* `now` is that of the tick before, whose rows have all been seen. */
static struct tc_error *forget(struct tc_flight *f, uint64_t now)
{
	tc_recent_expire(&f->recent, now);
	if (less(now, f->last_sweep) <= f->recent.max_age)
		return NULL;
	TC_TRY(tc_session_forget_tasks(f->session, &f->nr_forgotten));
	f->last_sweep = tc_now();
	if (f->nr_forgotten < RENEW_AFTER_TASKS && less(now, f->last_renewal) < RENEW_INTERVAL)
		return NULL;
	return renew(f);
}

static struct tc_flight *self(struct tc_consumer *consumer)
{
	return TC_CONTAINER_OF(consumer, struct tc_flight, consumer);
}

static struct tc_error *open_live(struct tc_consumer *consumer, struct tc_session *session,
				  struct tc_sink **sink)
{
	struct tc_flight *f = self(consumer);

	f->session = session;
	f->last_sweep = f->last_renewal = tc_now();
	return f->live.consumer.open(&f->live.consumer, session, sink);
}

static struct tc_error *tick(struct tc_consumer *consumer, uint64_t *pause, bool *stop)
{
	struct tc_flight *f = self(consumer);
	uint64_t earlier = f->last_tick;

	f->last_tick = tc_now();
	TC_TRY(f->live.consumer.tick(&f->live.consumer, pause, stop));
	if (!f->open.text.len)
		return forget(f, earlier);
	/* A quiet machine has no event to show that the time has passed. */
	if (f->last_row > window_end(f) || less(earlier, f->open.seen) > f->options.after) {
		close_window(f, window_end(f));
	} else if (f->recent.bytes_added - f->open.bytes > f->options.memory / 2) {
		tc_buf_puts(&f->open.text, " (the file ends early, for lack of memory)");
		close_window(f, f->last_row);
	}
	return NULL;
}

/* The last rows are taken now, since a file's metadata comes from the instance. */
static struct tc_error *stopped(struct tc_consumer *consumer)
{
	struct tc_flight *f = self(consumer);
	struct tc_error *err = f->live.consumer.finish(&f->live.consumer);

	if (f->open.text.len)
		close_window(f, window_end(f));
	tell_of_refused(f);
	return err;
}

static struct tc_error *finish(struct tc_consumer *consumer TC_UNUSED)
{
	return NULL;
}

struct tc_error *tc_flight_new(const struct tc_flight_options *options, const struct tc_plan *plan,
			       const struct tc_session_options *session, struct tc_series *series,
			       struct tc_flight **out)
{
	TC_AUTO(tc_flight) *f = malloc(sizeof(*f));
	uint64_t longest = TC_MIN(tc_when_longest(options->when), UINT64_MAX / 2);

	TC_TRY_ALLOC(f);
	*f = (struct tc_flight){
		.consumer = { .open = open_live,
			      .tick = tick,
			      .finish = finish,
			      .stopped = stopped },
		.options = *options,
		.plan = plan,
		.session_options = session,
		.series = series,
		.recent = { options->before + longest + SPARE_AGE, .max_bytes = options->memory },
		.accepted = calloc(options->rate, sizeof(*f->accepted)),
	};
	TC_TRY_ALLOC(f->accepted);
	TC_TRY(init_live(f));
	*out = TC_TAKE(f);
	return NULL;
}

void tc_flight_free(struct tc_flight *f)
{
	if (!f)
		return;
	tc_when_unbind(f->options.when);
	tc_live_free(&f->live);
	tc_recent_free(&f->recent);
	tc_buf_free(&f->open.text);
	free(f->accepted);
	free(f);
}

struct tc_consumer *tc_flight_consumer(struct tc_flight *f)
{
	return &f->consumer;
}

struct tc_error *tc_flight_save_now(struct tc_flight *f)
{
	TC_TRY(tc_session_pull(f->session));
	return save(f,
		    (struct tc_recent_window){ less(f->recent.latest, f->options.before),
					       .to = UINT64_MAX },
		    NULL, "SIGUSR1");
}
