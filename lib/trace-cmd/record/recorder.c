/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/recorder.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>

#include "capture/spool-sink.h"
#include "kernel/metadata.h"
#include "kernel/osnoise.h"
#include "record/workload.h"
#include "version.h"

/* The kernel does not announce that a tracer has stopped itself. */
#define THRESHOLD_INTERVAL (100 * TC_NSEC_PER_MSEC)

struct tc_recorder {
	struct tc_plan *plan;
	struct tc_recorder_options options;
	struct tc_workload *workload;
	struct tc_agents *agents;
	struct tc_session *session;
	struct tc_sink *spool, *upload; /* at most one */
	struct tc_series *series;
	struct tc_flight *flight; /* only with triggers */
	struct tc_rotation *rotation;
	const struct tc_saved *saved;
	uint64_t elapsed;
	int signals;
	sigset_t old_mask;
	bool stop;
};

static bool is_piped(const struct tc_recorder_options *options)
{
	return options->file.output && tc_streq(options->file.output, "-");
}

struct tc_error *tc_recorder_new(struct tc_plan *plan, const struct tc_recorder_options *options,
				 struct tc_recorder **out)
{
	TC_AUTO(tc_recorder) *r = malloc(sizeof(*r));
	const struct tc_spool_options *file = &options->file;

	TC_TRY_ALLOC(r);
	*r = (struct tc_recorder){ plan, *options, .signals = -1 };
	r->options.file.ctx = options->session.ctx;
	r->options.session.version = TC_VERSION;
	r->options.session.no_readers = options->flight || options->consumer;
	r->options.session.no_file = options->consumer;
	r->options.session.beside = (struct tc_spool_options){ file->output, file->temp_dir,
							       file->format,
							       .ctx = options->session.ctx };
	if (is_piped(options))
		r->options.session.beside.output = NULL;
	/* The kernel's default is a clock that neither perf nor BPF has. */
	if ((tc_plan_sampled(plan) || plan->bpf.files.count) &&
	    !tc_plan_clock(plan, plan->buffers) && !plan->no_reset)
		TC_TRY(tc_plan_set(&plan->buffers[0].clock, "mono"));
	TC_TRY(tc_agents_new(&r->options.remote, &r->options.file, plan, &r->agents));
	*out = TC_TAKE(r);
	return NULL;
}

void tc_recorder_free(struct tc_recorder *r)
{
	if (!r)
		return;
	tc_agents_free(r->agents);
	tc_session_free(r->session);
	tc_flight_free(r->flight);
	tc_rotation_free(r->rotation);
	tc_series_free(r->series);
	tc_workload_free(r->workload);
	tc_sink_free(r->spool);
	tc_sink_free(r->upload);
	tc_auto_close(&r->signals);
	free(r);
}

struct tc_error *tc_recorder_rehearse(struct tc_recorder *r, struct tc_buf *script)
{
	return tc_session_rehearse(r->plan, &r->options.session, script);
}

struct tc_recorder_status tc_recorder_status(const struct tc_recorder *r)
{
	return (struct tc_recorder_status){ r->session, r->elapsed,
					    r->spool ? tc_spool_sink_totals(r->spool).file_bytes :
						       0,
					    r->saved };
}

static void tell(const struct tc_recorder *r, enum tc_recorder_stage stage)
{
	struct tc_recorder_status status = tc_recorder_status(r);

	if (r->options.observe)
		r->options.observe(r->options.user, stage, &status);
}

static void tell_of_file(void *user, const struct tc_saved *saved)
{
	struct tc_recorder *r = user;

	r->saved = saved;
	tell(r, TC_RECORDER_SAVED);
	r->saved = NULL;
}

static bool rotates(const struct tc_recorder *r)
{
	return r->options.rotation.bytes || r->options.rotation.time;
}

static struct tc_error *save_now(struct tc_recorder *r)
{
	TC_AUTO(tc_error) *err = NULL;

	if (r->rotation)
		return tc_rotation_tick(r->rotation, true, &(uint64_t){ 0 }, &r->stop);
	if (tc_series_room(r->series))
		err = r->flight ? tc_flight_save_now(r->flight) :
				  tc_flight_dump(r->series, r->session);
	/* A disk that is full now is no reason to miss the next moment. */
	if (err)
		tc_log(r->options.session.ctx, TC_LOG_WARNING, "%s", err->text);
	return NULL;
}

static struct tc_error *catch_signals(struct tc_recorder *r)
{
	struct sigaction hangup;
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGCHLD);
	sigaddset(&caught, SIGPIPE);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* not nohup */
		sigaddset(&caught, SIGHUP);
	if (r->options.flight || rotates(r))
		sigaddset(&caught, SIGUSR1);
	sigprocmask(SIG_BLOCK, &caught, &r->old_mask);
	r->signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
	return r->signals >= 0 ? NULL : tc_error_errno(errno, "cannot catch signals");
}

static struct tc_error *take_signals(struct tc_recorder *r)
{
	struct signalfd_siginfo info;

	while (r->signals >= 0 && read(r->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR1) {
			TC_TRY(save_now(r));
		} else if (info.ssi_signo == SIGCHLD) {
			TC_TRY(tc_workload_reap(r->workload, false));
			r->stop |= r->workload && !tc_workload_pid(r->workload);
		} else {
			r->stop |= info.ssi_signo != SIGPIPE;
		}
	}
	return NULL;
}

static struct tc_error *save_map(void *context, int32_t pid)
{
	const struct tc_recorder *r = context;

	return tc_metadata_add_process_map(tc_session_meta(r->session), pid);
}

static struct tc_error *prepare(struct tc_recorder *r)
{
	struct tc_recorder_options *options = &r->options;
	const struct tc_workload_options workload = {
		.run_as = options->run_as,
		.ends_with_us = true,
		.to_stderr = is_piped(options),
		.signal_mask = options->take_signals ? &r->old_mask : NULL,
		.before_exit = options->session.proc_map ? save_map : NULL,
		.user = r,
		.watch_children = options->session.proc_map && options->map_children,
		.ctx = options->session.ctx,
	};

	if (options->take_signals)
		TC_TRY(catch_signals(r));
	TC_TRY(tc_workload_new(options->argv, &workload, &r->workload));
	options->session.command_pid = tc_workload_pid(r->workload);
	TC_TRY(tc_session_new(r->plan, &options->session, &r->session));
	for (size_t i = 0; i < options->hooks.count; i++)
		TC_TRY(tc_meta_add_text_option(tc_session_meta(r->session), TC_OPTION_HOOK,
					       options->hooks.items[i]));
	return NULL;
}

static struct tc_error *prepare_series(struct tc_recorder *r, struct tc_sink **sink)
{
	struct tc_recorder_options *options = &r->options;

	TC_TRY(tc_series_new(&options->series, &options->file, tell_of_file, r, &r->series));
	if (rotates(r)) {
		TC_TRY(tc_rotation_new(&options->rotation, r->series, r->session, &r->rotation));
		*sink = tc_rotation_sink(r->rotation);
	} else if (options->triggers.when) {
		TC_TRY(tc_flight_new(&options->triggers, r->plan, &options->session, r->series,
				     &r->flight));
		options->consumer = tc_flight_consumer(r->flight);
		return options->consumer->open(options->consumer, r->session, sink);
	}
	return NULL;
}

static struct tc_error *start(struct tc_recorder *r)
{
	const struct tc_recorder_options *options = &r->options;
	struct tc_sink *sink = NULL;

	if (options->consumer)
		TC_TRY(options->consumer->open(options->consumer, r->session, &sink));
	else if (options->flight || rotates(r))
		TC_TRY(prepare_series(r, &sink));
	else if (tc_remote_listener(&options->remote))
		TC_TRY(tc_remote_sink_new(&options->remote, &options->file, &r->upload));
	else
		TC_TRY(tc_spool_sink_new(&options->file, &r->spool));
	tell(r, TC_RECORDER_SET_UP);
	TC_TRY(tc_agents_start(r->agents, tc_session_meta(r->session)));
	tell(r, TC_RECORDER_STARTING);
	TC_TRY(tc_session_start(r->session, sink ?: r->upload ?: r->spool));
	/* After a Ctrl-C during the set-up, the workload is not run. */
	TC_TRY(take_signals(r));
	return r->stop ? NULL : tc_workload_release(r->workload);
}

struct tc_error *tc_recorder_start(struct tc_recorder *r)
{
	struct tc_error *err = prepare(r) ?: start(r);

	if (err && r->session)
		tc_error_free(tc_session_stop(r->session));
	if (err && r->spool)
		tc_spool_sink_discard(r->spool);
	return err;
}

/* The end of a command wakes the recorder, by SIGCHLD. */
static struct tc_error *tend_series(struct tc_recorder *r, uint64_t *pause)
{
	TC_TRY(r->rotation ? tc_rotation_tick(r->rotation, false, pause, &r->stop) : NULL);
	tc_series_run_commands(r->series, false);
	r->stop |= !tc_series_room(r->series);
	return NULL;
}

struct tc_error *tc_recorder_wait(struct tc_recorder *r)
{
	const struct tc_recorder_options *options = &r->options;
	struct pollfd watched[] = { { r->signals, POLLIN, 0 },
				    { tc_session_failure_fd(r->session), POLLIN, 0 } };
	uint64_t began = tc_now(), limit = options->duration ?: UINT64_MAX;

	for (; !r->stop && !watched[1].revents && r->elapsed < limit;
	     r->elapsed = tc_now() - began) {
		uint64_t pause = options->status_interval ?: 3600 * TC_NSEC_PER_SEC;

		if (options->status_interval && r->elapsed >= options->status_interval)
			tell(r, TC_RECORDER_RUNNING);
		if (options->consumer)
			TC_TRY(options->consumer->tick(options->consumer, &pause, &r->stop));
		TC_TRY(r->series ? tend_series(r, &pause) : NULL);
		if (tc_osnoise_may_stop(r->plan))
			pause = TC_MIN(pause, THRESHOLD_INTERVAL);
		r->stop |= tc_osnoise_has_stopped(r->plan);
		pause = r->stop ? 0 : TC_MIN(pause, limit - r->elapsed);
		ppoll(watched, TC_ARRAY_SIZE(watched),
		      &(struct timespec){ (time_t)(pause / TC_NSEC_PER_SEC),
					  (long)(pause % TC_NSEC_PER_SEC) },
		      NULL);
		TC_TRY(take_signals(r));
	}
	return NULL;
}

/* Each step is taken whatever became of those before, so that as little as can be is lost. */
struct tc_error *tc_recorder_stop(struct tc_recorder *r, struct tc_error *err)
{
	struct tc_consumer *consumer = r->options.consumer;

	err = tc_error_first(err, tc_session_stop(r->session));
	if (!err && consumer && consumer->stopped)
		err = consumer->stopped(consumer);
	if (r->options.session.proc_map && tc_workload_pid(r->workload))
		err = tc_error_first(err, save_map(r, tc_workload_pid(r->workload)));
	tc_workload_terminate(r->workload);
	if (r->options.flight && !r->flight && tc_series_room(r->series))
		err = tc_error_first(err, tc_flight_dump(r->series, r->session));
	err = tc_error_first(err, tc_agents_stop(r->agents, tc_session_meta(r->session)));
	err = tc_error_first(err, tc_session_end(r->session));
	if (r->series)
		tc_series_run_commands(r->series, true);
	return err || !consumer ? err : consumer->finish(consumer);
}
