/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/pool.h"
#include "capture/page-queue.h"
#include "capture/session-private.h"
#include "capture/why-empty.h"
#include "kernel/tracefs.h"

static struct tc_error *create(const struct tc_plan *plan, const struct tc_session_options *options,
			       struct tc_session **out)
{
	*out = calloc(1, sizeof(**out));
	TC_TRY_ALLOC(*out);
	pthread_mutex_init(&(*out)->lock, NULL);
	(*out)->plan = plan;
	(*out)->options = *options;
	return plan->bpf.files.count ? tc_bpf_recorder_new(plan, options->ctx, &(*out)->bpf) : NULL;
}

struct tc_error *tc_session_new(const struct tc_plan *plan,
				const struct tc_session_options *options, struct tc_session **out)
{
	TC_AUTO(tc_session) *s = NULL;
	TC_AUTO_STRINGS buffers = { 0 };

	TC_TRY(create(plan, options, &s));
	TC_TRY(tc_session_apply(s, NULL, &buffers));
	if (tc_setup_gathered(s->setup)->snapshots.count && !options->keep &&
	    !options->beside.output)
		return tc_error_new(TC_EUNSUPPORTED,
				    "a snapshot cannot be saved from here, and would be lost");
	TC_TRY(tc_session_describe(s, &buffers));
	TC_TRY(tc_names_new(&s->names));
	TC_TRY(tc_session_plan_code(s));
	if (s->bpf)
		TC_TRY(tc_bpf_recorder_load(s->bpf, s->meta, s->journal, options->command_pid));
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
	TC_TRY(tc_session_apply(s, script, &buffers));
	TC_TRY(tc_setup_arm(s->setup));
	if (s->bpf)
		tc_buf_puts(script, "# The programs of --bpf are loaded and attached here.\n");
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
	tc_bpf_recorder_free(TC_TAKE(s->bpf));
	err = restore_kernel(s);
	if (err)
		tc_log(s->options.ctx, TC_LOG_WARNING, "%s", err->text);
	tc_workers_free(s->workers);
	free(s->threads);
	tc_cpu_readers_free(&s->readers);
	tc_address_tap_free(s->readers.tap);
	tc_sampler_free(s->sampler);
	tc_user_code_free(s->code);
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
	TC_TRY(s->sampler ? tc_sampler_hide(s->sampler, &ours) : NULL);
	return tc_setup_hide(s->setup, &ours);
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
	TC_TRY(tc_session_save_maps(s));
	TC_TRY(tc_session_follow_tasks(s));
	TC_TRY(tc_setup_arm(s->setup));
	TC_TRY(tc_cpu_readers_open(&s->readers, s->meta, "trace_pipe_raw"));
	tc_cpu_readers_forget_losses(&s->readers);
	TC_TRY(tc_session_start_watch(s));
	/* A snapshot swaps the kernel's counts too, so then the events are counted here. */
	if (!s->options.no_readers && sink->splice && !s->snapshots && !s->readers.tap)
		tc_cpu_readers_go_direct(&s->readers);
	if (!s->options.no_readers)
		TC_TRY(tc_readers_start(s->workers, &s->readers, sink, &s->options, &s->threads));
	TC_TRY(tc_workers_start(s->workers, "trace-cmd-names", 0, tc_session_gather_names, s));
	if (s->sampler)
		TC_TRY(tc_workers_start(s->workers, "trace-cmd-perf", s->options.priority,
					tc_session_read_samples, s));
	TC_TRY(s->bpf ? tc_bpf_recorder_start(s->bpf, s->workers, s->options.priority,
					      s->options.no_readers ? NULL : sink) :
			NULL);
	TC_TRY(tc_session_follow_members(s));
	if (!s->options.trace_self)
		TC_TRY(hide_threads(s, &earlier));
	if (s->options.keep)
		tc_journal_keep(s->journal);
	TC_TRY(s->bpf ? tc_bpf_recorder_attach(s->bpf) : NULL);
	s->running = true;
	TC_TRY(tc_setup_switch(s->setup, true));
	TC_TRY(s->sampler ? tc_sampler_switch(s->sampler, true) : NULL);
	return tc_watch_start(s->watch);
}

int tc_session_failure_fd(const struct tc_session *s)
{
	return tc_workers_alarm_fd(s->workers);
}

static struct tc_error *read_all(struct tc_session *s, enum tc_reach reach, struct tc_sink *sink)
{
	TC_TRY(tc_cpu_readers_read(&s->readers, reach, sink));
	TC_TRY(s->bpf ? tc_bpf_recorder_read(s->bpf, reach, sink) : NULL);
	return s->sampler ? tc_sampler_read(s->sampler, reach, sink) : NULL;
}

struct tc_error *tc_session_stop(struct tc_session *s)
{
	bool was_running = s->running;
	struct tc_error *err = was_running ? tc_watch_stop(s->watch) : NULL;

	if (s->bpf)
		tc_bpf_recorder_detach(s->bpf);
	if (was_running && s->sampler)
		err = tc_error_first(err, tc_sampler_switch(s->sampler, false));
	if (was_running)
		err = tc_error_first(err, tc_setup_switch(s->setup, false));
	s->running = false;
	if (s->workers)
		err = tc_error_first(err, tc_workers_stop(s->workers));
	if (was_running && s->sink)
		err = tc_error_first(err, read_all(s, TC_REACH_END, s->sink));
	if (was_running)
		err = tc_error_first(err, tc_watch_check_all(s->watch));
	/* Without a sink, the pages wait for a last dump. */
	if (!was_running || s->sink)
		tc_cpu_readers_close(&s->readers);
	return err;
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
	for (size_t i = 0; i < s->readers.count; i++) {
		if (s->readers.items[i].bytes)
			return false;
	}
	for (uint32_t cpu = 0; s->sampler && cpu < s->meta->nr_cpus; cpu++) {
		if (tc_own_buffer_counts(tc_sampler_buffer(s->sampler), cpu).bytes)
			return false;
	}
	return s->readers.count;
}

/* While the kernel is still as it was during the recording. */
static void look_back(struct tc_session *s)
{
	const struct tc_gathered *gathered = tc_setup_gathered(s->setup);

	if (s->options.self_reported)
		return;
	if (is_empty(s) && !s->bpf && !s->snapshots && !gathered->histograms.count)
		tc_explain_empty(s->plan, s->extracted, tc_session_was_disturbed(s),
				 s->options.ctx);
	if (gathered->histograms.count && s->options.no_file && !s->options.keep)
		tc_log(s->options.ctx, TC_LOG_WARNING,
		       "the triggers' histograms go with them: record saves them, and -k keeps them");
}

struct tc_error *tc_session_end(struct tc_session *s)
{
	struct tc_error *err;

	tc_cpu_readers_close(&s->readers);
	if (s->begun)
		look_back(s);
	if (!s->begun || !s->sink)
		return restore_kernel(s);
	s->begun = false;
	err = tc_session_save_maps(s);
	err = tc_error_first(err, tc_session_complete(s, s->meta));
	return tc_error_first(end_while_restoring(s), err);
}

struct tc_cpu_counts tc_session_counts(struct tc_session *s, size_t buffer, uint32_t cpu)
{
	const struct tc_own_buffer *own[] = { s->sampler ? tc_sampler_buffer(s->sampler) : NULL,
					      s->bpf ? tc_bpf_recorder_buffer(s->bpf) : NULL };

	for (size_t i = 0; i < TC_ARRAY_SIZE(own); i++) {
		if (own[i] && tc_own_buffer_index(own[i]) == buffer)
			return tc_own_buffer_counts(own[i], cpu);
	}
	return tc_cpu_readers_counts(&s->readers, buffer, cpu);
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

struct tc_error *tc_session_pull(struct tc_session *s)
{
	return read_all(s, TC_REACH_NOW, s->sink);
}

struct tc_error *tc_session_dump(struct tc_session *s, struct tc_sink *sink)
{
	TC_AUTO(tc_page_queue) *queue = NULL;
	TC_AUTO(tc_meta) *meta = NULL;

	/* First the pages, before the moment of interest is overwritten. */
	TC_TRY(tc_page_queue_new(s->meta, &queue));
	TC_TRY(read_all(s, s->running ? TC_REACH_NOW : TC_REACH_END, &queue->sink));
	TC_TRY(s->running ? tc_watch_check_all(s->watch) : NULL);
	TC_TRY(tc_session_save_maps(s));
	TC_TRY(tc_meta_copy(s->meta, &meta));
	TC_TRY(tc_session_complete(s, meta));
	TC_TRY(sink->begin(sink, meta));
	TC_TRY(tc_page_queue_flush(queue, sink));
	return sink->end(sink, meta);
}

struct tc_error *tc_session_extract(struct tc_session *s, struct tc_sink *sink, bool snapshot)
{
	struct tc_error *err;

	/* What was mapped when the events happened is not known. */
	tc_user_code_free(TC_TAKE(s->code));
	tc_address_tap_free(TC_TAKE(s->readers.tap));
	TC_TRY(tc_cpu_readers_open(&s->readers, s->meta,
				   snapshot ? "snapshot_raw" : "trace_pipe_raw"));
	/* Reading empties the buffer, so what explains the pages is saved before them. */
	TC_TRY(s->options.no_names ? NULL : tc_metadata_read_part(s->meta, TC_PART_CMDLINES));
	TC_TRY(tc_metadata_add_latency_texts(s->meta));
	TC_TRY(begin(s, sink));
	s->extracted = true;
	if (snapshot)
		tc_cpu_readers_forget_losses(&s->readers);
	err = tc_cpu_readers_read(&s->readers, TC_REACH_END, sink);
	tc_cpu_readers_close(&s->readers);
	return err;
}

bool tc_session_task_name(struct tc_session *s, int32_t pid, char name[TC_TASK_NAME_SIZE])
{
	return tc_names_find(s->names, pid, name);
}
