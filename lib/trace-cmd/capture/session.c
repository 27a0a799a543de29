/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/session.h"

#include "base/pool.h"
#include "capture/names.h"
#include "capture/page-queue.h"
#include "capture/readers.h"
#include "capture/side-files.h"
#include "capture/snapshots.h"
#include "capture/why-empty.h"
#include "kernel/clock.h"
#include "kernel/events.h"
#include "kernel/setup.h"
#include "kernel/tracefs.h"
#include "kernel/watch.h"

/* The kernel's default is 128 names, which a build or a script goes through in an instant. */
#define SAVED_NAMES 4096
#define GATHER_INTERVAL (100 * TC_NSEC_PER_MSEC)
#define GATHER_INTERVAL_ROOMY (400 * TC_NSEC_PER_MSEC)
#define WATCH_INTERVAL (250 * TC_NSEC_PER_MSEC)
/* So that the writes of one command make one notice. */
#define WATCH_PAUSE (20 * TC_NSEC_PER_MSEC)
#define SAVE_NAMES_INTERVAL (400 * TC_NSEC_PER_MSEC)
/* Readers wake at this fill. The kernel's default, 50, leaves them half the buffer to be late in.
 */
#define WAKE_PERCENT "20"

struct tc_session {
	const struct tc_plan *plan;
	struct tc_session_options options;
	struct tc_journal *journal;
	struct tc_setup *setup;
	struct tc_meta *meta;
	struct tc_strings modules; /* that were loaded when the symbols were read */
	struct tc_names *names;
	bool roomy_names; /* the kernel keeps at least SAVED_NAMES */
	struct tc_cpu_readers lanes;
	struct tc_workers *workers;
	struct tc_reader *readers;
	struct tc_sink *sink;
	struct tc_watch *watch;
	struct tc_snapshots *snapshots;
	pthread_mutex_t lock; /* of `notices` */
	struct tc_strings notices;
	bool begun, running, extracted;
};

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

static struct tc_error *list_modules(struct tc_strings *modules)
{
	TC_TRY(tc_tracefs_read_lines("", "/proc/modules", modules));
	for (size_t i = 0; i < modules->count; i++)
		modules->items[i][strcspn(modules->items[i], " ")] = '\0';
	return NULL;
}

static bool wants_tsc2nsec(const struct tc_session *s)
{
	const char *clock = tc_plan_clock(s->plan, s->plan->buffers);

	return s->options.tsc2nsec || (clock && tc_streq(clock, TC_CLOCK_TSC2NSEC));
}

static struct tc_error *add_formats(struct tc_meta *meta, bool all)
{
	TC_AUTO_STRINGS events = { 0 };

	if (all)
		TC_TRY(tc_events_available(&events));
	for (size_t i = 0; !all && i < meta->nr_buffers; i++) {
		if (meta->buffers[i].nr_cpus)
			TC_TRY(tc_events_active(meta->buffers[i].name, &events));
	}
	tc_strings_sort(&events);
	return tc_metadata_add_formats(meta, &events);
}

static struct tc_error *describe(struct tc_session *s, const struct tc_strings *buffers)
{
	const struct tc_time_options times = { s->options.date, wants_tsc2nsec(s),
					       s->options.ts_offset };
	size_t index = 0;

	TC_TRY(tc_metadata_new(buffers, &s->meta));
	for (size_t i = 0; i < s->plan->nr_buffers; i++) {
		if (tc_plan_records(s->plan, &s->plan->buffers[i]) || i == 0)
			s->meta->buffers[index++].is_latency =
				tc_is_latency_tracer(s->plan->buffers[i].tracer);
	}
	if (s->options.version)
		TC_TRY(tc_meta_add_text_option(s->meta, TC_OPTION_VERSION, s->options.version));
	TC_TRY(tc_metadata_add_times(s->meta, &times));
	TC_TRY(add_formats(s->meta, s->options.all_formats));
	TC_TRY(tc_metadata_add_extras(s->meta));
	TC_TRY(list_modules(&s->modules));
	return tc_metadata_read_part(s->meta, TC_PART_KALLSYMS);
}

static struct tc_error *apply(struct tc_session *s, struct tc_buf *script,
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

static struct tc_error *create(const struct tc_plan *plan, const struct tc_session_options *options,
			       struct tc_session **out)
{
	*out = calloc(1, sizeof(**out));
	TC_TRY_ALLOC(*out);
	pthread_mutex_init(&(*out)->lock, NULL);
	(*out)->plan = plan;
	(*out)->options = *options;
	return NULL;
}

struct tc_error *tc_session_new(const struct tc_plan *plan,
				const struct tc_session_options *options, struct tc_session **out)
{
	TC_AUTO(tc_session) *s = NULL;
	TC_AUTO_STRINGS buffers = { 0 };

	TC_TRY(create(plan, options, &s));
	TC_TRY(apply(s, NULL, &buffers));
	if (tc_setup_gathered(s->setup)->snapshots.count && !options->keep &&
	    !options->beside.output)
		return tc_error_new(TC_EUNSUPPORTED,
				    "a snapshot cannot be saved from here, and would be lost");
	TC_TRY(describe(s, &buffers));
	TC_TRY(tc_names_new(&s->names));
	TC_TRY(tc_workers_new(&s->workers));
	*out = TC_TAKE(s);
	return NULL;
}

struct tc_error *tc_session_rehearse(const struct tc_plan *plan,
				     const struct tc_session_options *options,
				     struct tc_buf *script)
{
	TC_AUTO(tc_session) *s = NULL;
	TC_AUTO_STRINGS buffers = { 0 };

	TC_TRY(create(plan, options, &s));
	TC_TRY(apply(s, script, &buffers));
	TC_TRY(tc_setup_arm(s->setup));
	return tc_setup_switch(s->setup, true);
}

/* The readers' files must be closed first: the kernel changes no tracer while they are open. */
static struct tc_error *restore_kernel(struct tc_session *s)
{
	struct tc_error *err;

	tc_snapshots_free(TC_TAKE(s->snapshots));
	err = s->journal ? tc_journal_undo(s->journal) : NULL;
	tc_setup_free(TC_TAKE(s->setup));
	tc_journal_free(TC_TAKE(s->journal));
	return err;
}

void tc_session_free(struct tc_session *s)
{
	TC_AUTO(tc_error) *err = NULL;

	if (!s)
		return;
	tc_error_free(tc_session_stop(s));
	err = restore_kernel(s);
	if (err)
		tc_log(s->options.ctx, TC_LOG_WARNING, "%s", err->text);
	tc_workers_free(s->workers);
	free(s->readers);
	tc_cpu_readers_free(&s->lanes);
	tc_names_free(s->names);
	tc_watch_free(s->watch);
	tc_strings_free(&s->notices);
	tc_strings_free(&s->modules);
	tc_meta_free(s->meta);
	free(s);
}

struct tc_meta *tc_session_meta(struct tc_session *s)
{
	return s->meta;
}

static struct tc_error *gather_names(struct tc_workers *workers, void *argument)
{
	struct tc_session *s = argument;
	uint64_t interval = s->roomy_names ? GATHER_INTERVAL_ROOMY : GATHER_INTERVAL, saved = 0;
	uint64_t gathered = tc_now();

	while (tc_workers_wait(workers, tc_names_fd(s->names), interval) != TC_WAKE_STOP) {
		TC_AUTO_BUF text = { 0 };

		if (tc_now() - gathered < interval) {
			TC_TRY(tc_names_catch_up(s->names));
			continue;
		}
		gathered = tc_now();
		TC_TRY(tc_names_gather(s->names));
		if (!s->sink || !s->sink->names || tc_now() - saved < SAVE_NAMES_INTERVAL)
			continue;
		saved = tc_now();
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
	return s->sink && s->sink->notice ? s->sink->notice(s->sink, text) : NULL;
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

static struct tc_error *prepare_watch(struct tc_session *s)
{
	const struct tc_strings *snapshots = &tc_setup_gathered(s->setup)->snapshots;

	TC_TRY(tc_watch_new(add_notice, s, &s->watch));
	for (size_t i = 0; i < s->meta->nr_buffers; i++) {
		if (s->meta->buffers[i].nr_cpus)
			TC_TRY(tc_watch_add(s->watch, s->meta->buffers[i].name));
	}
	if (snapshots->count && !s->options.keep)
		TC_TRY(tc_snapshots_new(s->meta, snapshots, &s->options.beside, &s->snapshots));
	return tc_workers_start(s->workers, "trace-cmd-watch", 0, keep_watch, s);
}

/* Those of this process's threads that are not among `earlier`. */
static struct tc_error *hide_threads(struct tc_session *s, const struct tc_strings *earlier)
{
	TC_AUTO_STRINGS all = { 0 };
	TC_AUTO_STRINGS ours = { 0 };

	TC_TRY(tc_tracefs_list("", "/proc/self/task", &all));
	for (size_t i = 0; i < all.count; i++) {
		if (!tc_strings_has(earlier, all.items[i]))
			TC_TRY_ALLOC(tc_strings_add(&ours, all.items[i]));
	}
	return tc_setup_hide(s->setup, &ours);
}

static struct tc_error *save_process_maps(struct tc_session *s)
{
	for (size_t i = 0; s->options.proc_map && i < s->plan->nr_buffers; i++) {
		for (size_t j = 0; j < s->plan->buffers[i].nr_pids; j++)
			TC_TRY(tc_metadata_add_process_map(s->meta, s->plan->buffers[i].pids[j]));
	}
	return NULL;
}

static struct tc_error *begin(struct tc_session *s, struct tc_sink *sink)
{
	if (sink)
		TC_TRY(sink->begin(sink, s->meta));
	s->sink = sink;
	s->begun = true;
	return NULL;
}

struct tc_error *tc_session_start(struct tc_session *s, struct tc_sink *sink)
{
	TC_AUTO_STRINGS earlier = { 0 };

	if (!s->options.hide_process)
		TC_TRY(tc_tracefs_list("", "/proc/self/task", &earlier));
	TC_TRY(begin(s, sink));
	TC_TRY(save_process_maps(s));
	TC_TRY(tc_names_follow(s->names, s->plan, s->options.command_pid, s->options.ctx));
	TC_TRY(tc_setup_arm(s->setup));
	TC_TRY(tc_cpu_readers_open(&s->lanes, s->meta, "trace_pipe_raw"));
	tc_cpu_readers_forget_losses(&s->lanes);
	TC_TRY(prepare_watch(s));
	/* A snapshot swaps the kernel's counts too, so then the events are counted here. */
	if (!s->options.no_readers && sink->splice && !s->snapshots)
		tc_cpu_readers_go_direct(&s->lanes);
	if (!s->options.no_readers)
		TC_TRY(tc_readers_start(s->workers, &s->lanes, sink, &s->options, &s->readers));
	TC_TRY(tc_workers_start(s->workers, "trace-cmd-names", 0, gather_names, s));
	if (!s->options.trace_self)
		TC_TRY(hide_threads(s, &earlier));
	if (s->options.keep)
		tc_journal_keep(s->journal);
	s->running = true;
	TC_TRY(tc_setup_switch(s->setup, true));
	return tc_watch_start(s->watch);
}

int tc_session_failure_fd(const struct tc_session *s)
{
	return tc_workers_alarm_fd(s->workers);
}

struct tc_error *tc_session_stop(struct tc_session *s)
{
	bool was_running = s->running;
	struct tc_error *err = was_running ? tc_watch_stop(s->watch) : NULL;

	if (was_running)
		err = tc_error_first(err, tc_setup_switch(s->setup, false));
	s->running = false;
	if (s->workers)
		err = tc_error_first(err, tc_workers_stop(s->workers));
	if (was_running && s->sink)
		err = tc_error_first(err, tc_cpu_readers_read(&s->lanes, TC_REACH_END, s->sink));
	if (was_running)
		err = tc_error_first(err, tc_watch_check_all(s->watch));
	/* Without a sink, the pages wait for a last dump. */
	if (!was_running || s->sink)
		tc_cpu_readers_close(&s->lanes);
	return err;
}

/* Symbols are read early, to be safe from a crash, and again only if a module came since. */
static struct tc_error *refresh_symbols(struct tc_session *s, struct tc_meta *meta)
{
	TC_AUTO_STRINGS modules = { 0 };

	TC_TRY(list_modules(&modules));
	for (size_t i = 0; i < modules.count; i++) {
		if (!tc_strings_has(&s->modules, modules.items[i]))
			return tc_metadata_read_part(meta, TC_PART_KALLSYMS);
	}
	return NULL;
}

/* Their notice is about one file, unlike the others, which hold for the rest of the recording. */
static struct tc_error *save_snapshots(struct tc_session *s, struct tc_meta *meta)
{
	TC_AUTO_FREE char *notice = NULL;

	if (s->snapshots)
		TC_TRY(tc_snapshots_save(s->snapshots, meta->parts[TC_PART_CMDLINES], &notice));
	if (!notice)
		return NULL;
	tc_log(s->options.ctx, TC_LOG_WARNING, "%s", notice);
	return tc_meta_add_text_option(meta, TC_OPTION_NOTICE, notice);
}

static struct tc_error *add_notices(struct tc_session *s, struct tc_meta *meta)
{
	struct tc_error *err = NULL;

	pthread_mutex_lock(&s->lock);
	for (size_t i = 0; !err && !(s->sink && s->sink->notice) && i < s->notices.count; i++)
		err = tc_meta_add_text_option(meta, TC_OPTION_NOTICE, s->notices.items[i]);
	pthread_mutex_unlock(&s->lock);
	return err;
}

/* Adds what is known only at the end. */
static struct tc_error *complete(struct tc_session *s, struct tc_meta *meta)
{
	TC_AUTO_BUF names = { 0 };

	TC_TRY(tc_metadata_add_latency_texts(meta));
	TC_TRY(tc_names_gather(s->names));
	TC_TRY(tc_names_spell(s->names, false, &names));
	TC_TRY(tc_meta_set_part(meta, TC_PART_CMDLINES, names.data, names.len));
	TC_TRY(tc_metadata_add_statistics(meta));
	/* For the events that someone else turned on meanwhile. */
	if (!s->options.all_formats)
		TC_TRY(add_formats(meta, false));
	TC_TRY(tc_metadata_add_formats_by_id(meta, s->lanes.ids));
	TC_TRY(tc_metadata_read_part(meta, TC_PART_PRINTK));
	TC_TRY(add_notices(s, meta));
	TC_TRY(refresh_symbols(s, meta));
	return save_snapshots(s, meta);
}

static void *run_restore(void *session)
{
	return restore_kernel(session);
}

/* Either may take seconds, and neither the file nor the machine should wait for the other. */
static struct tc_error *end_while_restoring(struct tc_session *s)
{
	pthread_t thread;
	TC_AUTO(tc_error) *no_thread = tc_thread_start(&thread, run_restore, s);
	void *unrestored = no_thread ? restore_kernel(s) : NULL;
	struct tc_error *err = s->sink->end(s->sink, s->meta);

	if (!no_thread)
		pthread_join(thread, &unrestored);
	if (err && unrestored)
		tc_log(s->options.ctx, TC_LOG_WARNING, "%s", ((struct tc_error *)unrestored)->text);
	return tc_error_first(err, unrestored);
}

static bool is_empty(const struct tc_session *s)
{
	for (size_t i = 0; i < s->lanes.count; i++) {
		if (s->lanes.items[i].bytes)
			return false;
	}
	return s->lanes.count;
}

/* While the kernel is still as it was during the recording. */
static struct tc_error *look_back(struct tc_session *s)
{
	const struct tc_gathered *gathered = tc_setup_gathered(s->setup);

	if (is_empty(s) && !s->snapshots && !gathered->histograms.count)
		tc_explain_empty(s->plan, s->extracted, tc_session_was_disturbed(s),
				 s->options.ctx);
	if (s->options.keep)
		return NULL;
	return tc_save_histograms(&gathered->histograms, s->options.beside.output, s->options.ctx);
}

struct tc_error *tc_session_end(struct tc_session *s)
{
	struct tc_error *err;

	tc_cpu_readers_close(&s->lanes);
	err = s->begun ? look_back(s) : NULL;
	if (!s->begun || !s->sink)
		return tc_error_first(restore_kernel(s), err);
	s->begun = false;
	err = tc_error_first(err, save_process_maps(s));
	err = tc_error_first(err, complete(s, s->meta));
	return tc_error_first(end_while_restoring(s), err);
}

struct tc_cpu_counts tc_session_counts(struct tc_session *s, size_t buffer, uint32_t cpu)
{
	return tc_cpu_readers_counts(&s->lanes, buffer, cpu);
}

struct tc_cpu_counts tc_session_total(struct tc_session *s)
{
	struct tc_cpu_counts total = { 0 };

	for (size_t i = 0; i < s->meta->nr_buffers; i++) {
		for (uint32_t cpu = 0; cpu < s->meta->buffers[i].nr_cpus; cpu++) {
			struct tc_cpu_counts counts = tc_session_counts(s, i, cpu);

			total.kept += counts.kept;
			total.lost += counts.lost;
			total.bytes += counts.bytes;
		}
	}
	return total;
}

bool tc_session_was_disturbed(struct tc_session *s)
{
	bool disturbed;

	pthread_mutex_lock(&s->lock);
	disturbed = s->notices.count;
	pthread_mutex_unlock(&s->lock);
	return disturbed;
}

struct tc_error *tc_session_pull(struct tc_session *s)
{
	return tc_cpu_readers_read(&s->lanes, TC_REACH_NOW, s->sink);
}

struct tc_error *tc_session_dump(struct tc_session *s, struct tc_sink *sink)
{
	TC_AUTO(tc_page_queue) *queue = NULL;
	TC_AUTO(tc_meta) *meta = NULL;

	/* First the pages, before the moment of interest is overwritten. */
	TC_TRY(tc_page_queue_new(s->meta, &queue));
	TC_TRY(tc_cpu_readers_read(&s->lanes, s->running ? TC_REACH_NOW : TC_REACH_END,
				   &queue->sink));
	TC_TRY(s->running ? tc_watch_check_all(s->watch) : NULL);
	TC_TRY(save_process_maps(s));
	TC_TRY(tc_meta_copy(s->meta, &meta));
	TC_TRY(complete(s, meta));
	TC_TRY(sink->begin(sink, meta));
	TC_TRY(tc_page_queue_flush(queue, sink));
	return sink->end(sink, meta);
}

struct tc_error *tc_session_extract(struct tc_session *s, struct tc_sink *sink, bool snapshot)
{
	struct tc_error *err;

	TC_TRY(tc_cpu_readers_open(&s->lanes, s->meta,
				   snapshot ? "snapshot_raw" : "trace_pipe_raw"));
	/* Reading empties the buffer, so what explains the pages is saved before them. */
	TC_TRY(tc_metadata_read_part(s->meta, TC_PART_CMDLINES));
	TC_TRY(tc_metadata_add_latency_texts(s->meta));
	TC_TRY(begin(s, sink));
	s->extracted = true;
	if (snapshot)
		tc_cpu_readers_forget_losses(&s->lanes);
	err = tc_cpu_readers_read(&s->lanes, TC_REACH_END, sink);
	tc_cpu_readers_close(&s->lanes);
	return err;
}

bool tc_session_task_name(struct tc_session *s, int32_t pid, char name[TC_TASK_NAME_SIZE])
{
	return tc_names_find(s->names, pid, name);
}
