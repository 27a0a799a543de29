/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/recording.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>

#include "cli/output.h"
#include "kernel/metadata.h"
#include "kernel/tracefs.h"
#include "record/daemon.h"
#include "record/workload.h"
#include "version.h"

#define FOREVER UINT64_MAX

struct recording {
	struct record_args *args;
	struct record_mode *mode;
	struct daemon *daemon;
	struct workload *workload;
	struct remote_agents *agents;
	struct tc_session *session;
	int signals;
	sigset_t old_mask;
	bool stop;
};

static void recording_free(struct recording *r)
{
	remote_agents_free(r->agents);
	tc_session_free(r->session);
	workload_free(r->workload);
	daemon_free(r->daemon);
	tc_auto_close(&r->signals);
}

/* They stay blocked to the end, so that a second Ctrl-C cannot cut the file short. */
static struct tc_error *catch_signals(struct recording *r)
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
	if (r->mode->signalled)
		sigaddset(&caught, SIGUSR1);
	sigprocmask(SIG_BLOCK, &caught, &r->old_mask);
	r->signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
	return r->signals >= 0 ? NULL : tc_error_errno(errno, "cannot catch signals");
}

static struct tc_error *take_signals(struct recording *r)
{
	struct signalfd_siginfo info;

	while (read(r->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR1) {
			TC_TRY(r->mode->signalled(r->mode));
		} else if (info.ssi_signo == SIGCHLD) {
			TC_TRY(workload_reap(r->workload, false));
			r->stop |= r->workload && !workload_pid(r->workload);
		} else {
			r->stop |= info.ssi_signo != SIGPIPE;
		}
	}
	return NULL;
}

static struct tc_error *save_map(void *context, int32_t pid)
{
	const struct recording *r = context;

	return tc_metadata_add_process_map(tc_session_meta(r->session), pid);
}

static struct tc_error *prepare(struct recording *r, char **argv)
{
	struct record_args *args = r->args;
	const struct workload_options workload = {
		.user = args->user,
		.ends_with_us = true,
		.signal_mask = &r->old_mask,
		.before_exit = args->session.proc_map ? save_map : NULL,
		.context = r,
		.watch_children = args->session.proc_map && args->follow_children,
	};

	TC_TRY(catch_signals(r));
	TC_TRY(workload_new(argv, &workload, &r->workload));
	args->session.command_pid = workload_pid(r->workload);
	TC_TRY(tc_session_new(args->plan, &args->session, &r->session));
	for (size_t i = 0; i < args->hooks.count; i++)
		TC_TRY(tc_meta_add_text_option(tc_session_meta(r->session), TC_OPTION_HOOK,
					       args->hooks.items[i]));
	return NULL;
}

static struct tc_error *start(struct recording *r)
{
	struct tc_sink *sink = NULL;

	TC_TRY(r->mode->open(r->mode, r->session, &sink));
	TC_TRY(remote_agents_start(r->agents, tc_session_meta(r->session)));
	record_say_tracers(r->args);
	TC_TRY(tc_session_start(r->session, sink));
	/* After a Ctrl-C during the set-up, the command is not run. */
	TC_TRY(take_signals(r));
	if (!r->stop)
		TC_TRY(workload_release(r->workload));
	if (!r->workload && !r->daemon)
		record_say(r->args, "Hit Ctrl^C to stop recording");
	daemon_ready(r->daemon);
	return NULL;
}

static struct tc_error *wait_for_end(struct recording *r)
{
	struct pollfd watched[] = { { r->signals, POLLIN, 0 },
				    { tc_session_failure_fd(r->session), POLLIN, 0 } };
	uint64_t began = tc_now(), limit = r->args->duration ? r->args->duration : FOREVER;

	for (uint64_t elapsed = 0; !r->stop && !watched[1].revents && elapsed < limit;
	     elapsed = tc_now() - began) {
		uint64_t pause = 3600 * TC_NSEC_PER_SEC;

		if (r->mode->tick)
			TC_TRY(r->mode->tick(r->mode, elapsed, &pause, &r->stop));
		pause = r->stop ? 0 : TC_MIN(pause, limit - elapsed);
		ppoll(watched, TC_ARRAY_SIZE(watched),
		      &(struct timespec){ (time_t)(pause / TC_NSEC_PER_SEC),
					  (long)(pause % TC_NSEC_PER_SEC) },
		      NULL);
		TC_TRY(take_signals(r));
	}
	return NULL;
}

/* Each step is taken whatever became of those before, so that as little as can be is lost. */
static struct tc_error *end(struct recording *r, struct tc_error *err)
{
	err = tc_error_first(err, tc_session_stop(r->session));
	cli_status_clear();
	if (r->args->session.proc_map && workload_pid(r->workload))
		err = tc_error_first(err, save_map(r, workload_pid(r->workload)));
	workload_terminate(r->workload);
	if (r->mode->stopped)
		err = tc_error_first(err, r->mode->stopped(r->mode));
	err = tc_error_first(err, remote_agents_stop(r->agents, tc_session_meta(r->session)));
	err = tc_error_first(err, tc_session_end(r->session));
	return err ? err : r->mode->finish(r->mode);
}

static struct tc_error *rehearse(const struct record_args *args)
{
	TC_AUTO_BUF script = { 0 };

	TC_TRY(tc_session_rehearse(args->plan, &args->session, &script));
	return cli_write(&script);
}

struct tc_error *recording_run(struct record_args *args, char **argv, struct record_mode *mode)
{
	__attribute__((cleanup(recording_free))) struct recording r = { args, mode, .signals = -1 };
	struct tc_file_format format;
	struct tc_error *err;
	const char *root;

	args->session.version = TC_VERSION;
	args->session.ctx = &cli_context;
	TC_TRY(cli_format_resolve(&args->format, TC_FILE_FORMAT_DEFAULT, &format));
	args->session.beside = (struct tc_spool_options){ args->output ?: "trace.dat",
							  args->temp_dir, format,
							  .ctx = &cli_context };
	TC_TRY(remote_agents_new(&args->remote, args->output, format, args->plan, &r.agents));
	TC_TRY(tc_tracefs_root(&root));
	if (args->dry_run)
		return rehearse(args);
	if (args->daemonize)
		TC_TRY(daemon_start(&r.daemon));
	TC_TRY(prepare(&r, argv));
	err = start(&r);
	if (!err)
		return end(&r, wait_for_end(&r));
	tc_error_free(tc_session_stop(r.session));
	if (mode->abandon)
		mode->abandon(mode);
	return err;
}
