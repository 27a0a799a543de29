/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/recording.h"

#include <inttypes.h>
#include <libgen.h>
#include <malloc.h>

#include "base/escape.h"
#include "base/units.h"
#include "cli/daemon.h"
#include "cli/output.h"
#include "kernel/tracefs.h"

#define LARGE_BLOCK (128 << 10)
#define STATUS_INTERVAL (500 * TC_NSEC_PER_MSEC)

void recording_say_losses(const struct record_args *args, struct tc_session *session,
			  const char *advice)
{
	const struct tc_meta *meta = tc_session_meta(session);
	uint64_t lost = tc_session_total(session).lost;

	if (lost && args->quiet)
		cli_warn("%" PRIu64 " events lost: %s", lost, advice);
	for (size_t i = 0; lost && i < meta->nr_buffers; i++) {
		const char *heading = meta->buffers[i].name;

		for (uint32_t cpu = 0; cpu < meta->buffers[i].nr_cpus; cpu++) {
			uint64_t here = tc_session_counts(session, i, cpu).lost;

			if (!here)
				continue;
			if (*heading)
				record_say(args, "Buffer: %s", heading);
			heading = "";
			record_say(args, "CPU %u: %" PRIu64 " events lost", cpu, here);
		}
	}
	if (lost)
		record_say(args, "To lose fewer, %s.", advice);
}

void recording_say_total(const struct record_args *args, struct tc_session *session,
			 const char *place, uint64_t file_size)
{
	const struct tc_meta *meta = tc_session_meta(session);
	struct tc_cpu_counts total = tc_session_total(session);
	TC_AUTO_BUF line = { 0 };
	bool has_records = false, has_text = false;

	for (size_t i = 0; i < meta->nr_buffers; i++) {
		has_text |= meta->buffers[i].is_latency;
		has_records |= !meta->buffers[i].is_latency && meta->buffers[i].nr_cpus;
	}
	tc_escape_terminal(&line, place, strlen(place), false);
	tc_buf_puts(&line, ": ");
	if (has_text)
		tc_buf_printf(&line, "the worst latency%s", has_records ? ", " : "");
	if (has_records && args->max_kb)
		tc_buf_printf(&line, "the newest %" PRId64 " KiB a CPU, of ", args->max_kb);
	if (has_records)
		tc_buf_printf(&line, "%" PRIu64 " event%s %s, ", total.kept,
			      total.kept == 1 ? "" : "s", args->max_kb ? "read" : "kept");
	if (has_records && total.lost)
		tc_buf_printf(&line, "%" PRIu64 " lost", total.lost);
	else if (has_records)
		tc_buf_puts(&line, "none lost");
	if (tc_session_was_disturbed(session))
		tc_buf_puts(&line, " while tracing ran as set up (it was stopped or changed)");
	if (file_size)
		tc_buf_printf(&line, ", %s", tc_show_size(file_size).text);
	record_say(args, "%s", tc_buf_str(&line));
}

void recording_warn_of_spools(const char *output, const char *temp_dir)
{
	const char *base = tc_base_name(output);
	TC_AUTO_FREE char *own = tc_format("%s.spool", base);
	TC_AUTO_FREE char *copy = strdup(output);
	TC_AUTO_STRINGS folders = { 0 };

	if (!own || !copy)
		return;
	tc_error_free(tc_spool_find_abandoned(temp_dir ? temp_dir : dirname(copy), &folders));
	for (size_t i = 0; i < folders.count; i++) {
		const char *folder = folders.items[i];

		/* The new spool speaks up for the one that is in its way. */
		if (!tc_streq(tc_base_name(folder), own))
			cli_warn("%s holds a recording that did not finish: 'trace-cmd restore' "
				 "makes its file",
				 folder);
	}
}

static void show_status(const struct record_args *args, const struct tc_recorder_status *status)
{
	struct tc_cpu_counts total = tc_session_total(status->session);
	uint64_t size = tc_remote_listener(&args->remote) ? total.bytes : status->file_bytes;

	cli_status("recording: %.1f s, %s, %s events, %s lost",
		   (double)status->elapsed / TC_NSEC_PER_SEC, tc_show_size(size).text,
		   tc_show_count(total.kept).text, tc_show_count(total.lost).text);
}

static void say_saved(const struct record_args *args, const struct tc_saved *saved)
{
	TC_AUTO_BUF line = { 0 };

	tc_buf_printf(&line, "%s: ", saved->path);
	if (saved->events != TC_UNCOUNTED)
		tc_buf_printf(&line, "%" PRIu64 " events, ", saved->events);
	tc_buf_puts(&line, tc_show_size(saved->bytes).text);
	if (saved->reason) {
		tc_buf_puts(&line, ", for ");
		tc_escape_terminal(&line, saved->reason, strlen(saved->reason), false);
	}
	record_say(args, "%s", tc_buf_str(&line));
}

static void observe(void *user, enum tc_recorder_stage stage,
		    const struct tc_recorder_status *status)
{
	const struct record_args *args = user;

	if (stage == TC_RECORDER_SET_UP && args->series.flight.when)
		record_say(args, "Each trigger, and 'kill -USR1 %d', saves a file %s.N", getpid(),
			   args->output);
	else if (stage == TC_RECORDER_SET_UP && args->flight)
		record_say(args, "'kill -USR1 %d' saves the ring buffer to %s.N", getpid(),
			   args->output);
	else if (stage == TC_RECORDER_SET_UP && !args->live && !tc_remote_listener(&args->remote))
		recording_warn_of_spools(args->output, args->temp_dir);
	else if (stage == TC_RECORDER_STARTING)
		record_say_tracers(args);
	else if (stage == TC_RECORDER_RUNNING)
		show_status(args, status);
	else if (stage == TC_RECORDER_SAVED)
		say_saved(args, status->saved);
}

static void sum_up(const struct record_args *args, struct tc_recorder_status status)
{
	if (args->live) {
		recording_say_losses(args, status.session,
				     "raise -b, trace less, or record to a file");
	} else if (args->series.flight.when) {
		recording_say_losses(args, status.session, "raise -b, or trace less");
	} else if (!args->flight) {
		TC_AUTO_FREE char *series =
			cli_flight_rotates(&args->series) ? tc_format("%s.N", args->output) : NULL;

		recording_say_losses(
			args, status.session,
			"raise -b, trace less (-f, -l, -F), or let the readers go first with -r 50");
		recording_say_total(args, status.session,
				    tc_remote_listener(&args->remote) ?:
					    series		      ?:
									args->output,
				    status.file_bytes);
	}
}

struct tc_error *recording_run(struct record_args *args, char **argv, struct tc_consumer *consumer)
{
	bool shows_status = !consumer && !args->flight && !cli_flight_rotates(&args->series) &&
			    !args->quiet && isatty(STDERR_FILENO);
	struct tc_recorder_options options = {
		.session = args->session,
		.file = { args->output ?: "trace.dat", args->temp_dir,
			  .max_cpu_bytes = (uint64_t)args->max_kb << 10, .pack_first = true },
		.remote = args->remote,
		.flight = args->flight,
		.triggers = args->series.flight,
		.rotation = args->series.rotation,
		.series = args->series.series,
		.consumer = consumer,
		.hooks = args->hooks,
		.argv = argv,
		.run_as = args->user,
		.map_children = args->follow_children,
		.take_signals = true,
		.duration = args->duration,
		.status_interval = shows_status ? STATUS_INTERVAL : 0,
		.observe = observe,
		.user = args,
	};
	/* Declared first, so that the pid file outlasts the recorder. */
	TC_AUTO(daemon) *daemon = NULL;
	TC_AUTO(tc_recorder) *recorder = NULL;
	TC_AUTO_BUF script = { 0 };
	struct tc_error *err;
	const char *root;

	/* Each file has new threads, and each thread's arena would keep the large blocks it freed.
	 */
	if (cli_flight_rotates(&args->series))
		mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	args->live = consumer;
	options.session.ctx = &cli_context;
	TC_TRY(cli_format_resolve(&args->format, TC_FILE_FORMAT_DEFAULT, &options.file.format));
	TC_TRY(tc_recorder_new(args->plan, &options, &recorder));
	TC_TRY(tc_tracefs_root(&root));
	if (args->dry_run)
		return tc_recorder_rehearse(recorder, &script) ?: cli_write(&script);
	if (args->daemonize)
		TC_TRY(daemon_start(&daemon));
	TC_TRY(tc_recorder_start(recorder));
	if (!*argv && !daemon)
		record_say(args, "Hit Ctrl^C to stop recording");
	daemon_ready(daemon);
	err = tc_recorder_wait(recorder);
	cli_status_clear();
	TC_TRY(tc_recorder_stop(recorder, err));
	sum_up(args, tc_recorder_status(recorder));
	return NULL;
}
