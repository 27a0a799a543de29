/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/output.h"
#include "cli/recording.h"
#include "cli/starting.h"

static struct tc_error *refuse_with(bool given, const char *option, const char *other)
{
	return given ? tc_error_new(TC_EUSAGE, "%s cannot go with %s", option, other) : NULL;
}

static struct tc_error *check_args(const struct record_args *args)
{
	const struct tc_session_options *session = &args->session;
	const struct tc_remote_options *remote = &args->remote;
	const char *listener = tc_remote_listener(remote);
	bool triggers = args->series.flight.when, rotates = cli_flight_rotates(&args->series);

	if (args->flight) {
		TC_TRY(refuse_with(listener || remote->nr_agents, "--flight", "-N, -V or -A"));
		TC_TRY(refuse_with(!triggers &&
					   (args->max_kb || args->priority || session->busy_poll ||
					    session->interval_us || session->wake_at_once),
				   "--flight reads only when asked, and", "-m, -r, -s or --poll"));
		TC_TRY(refuse_with(args->max_kb, "--when", "-m"));
	}
	if (rotates) {
		TC_TRY(refuse_with(listener || remote->nr_agents, "--rotate", "-N, -V or -A"));
		TC_TRY(refuse_with(args->flight || args->max_kb || session->proc_map, "--rotate",
				   "--flight, -m or --proc-map"));
	}
	TC_TRY(refuse_with(listener && (args->max_kb || args->temp_dir), "-N or -V",
			   "-m or --temp"));
	for (size_t i = 0; i < args->plan->nr_buffers; i++) {
		bool worst_case = tc_is_latency_tracer(args->plan->buffers[i].tracer);

		TC_TRY(refuse_with(worst_case && listener, "a latency tracer", "-N or -V"));
		TC_TRY(refuse_with(worst_case && (triggers || rotates), "a latency tracer",
				   "--when or --rotate"));
	}
	if (remote->host && remote->vsock)
		return tc_error_new(TC_EUSAGE, "-N and -V cannot go together");
	if ((remote->keys.key || remote->keys.cert || remote->keys.ca) && !listener &&
	    !remote->nr_agents)
		return tc_error_new(TC_EUSAGE, "--key, --cert and --ca need -N, -V, -A or --hosts");
	if (remote->tcp && !remote->host)
		return tc_error_new(TC_EUSAGE, "-t needs -N");
	if (!*args->output)
		return tc_error_new(TC_EUSAGE, "-o needs the name of a file");
	if (args->global_irqs || args->by_comm)
		cli_warn("-G and --by-comm shape a profile when it is printed: give them to "
			 "'trace-cmd report --profile'");
	return NULL;
}

/* Standard output is then for the trace alone. */
static struct tc_error *settle_pipe(struct record_args *args)
{
	if (!tc_streq(args->output, "-"))
		return NULL;
	args->to_stderr = true;
	TC_TRY(refuse_with(args->flight || cli_flight_rotates(&args->series) || args->daemonize ||
				   args->remote.nr_agents || tc_remote_listener(&args->remote),
			   "-o -", "--flight, --rotate, --daemonize, -N, -V or -A"));
	return isatty(STDOUT_FILENO) ?
		       tc_error_new(TC_EUSAGE, "-o - would write a trace to the terminal") :
		       NULL;
}

static struct tc_error *record_run(void *context, int argc, char **argv)
{
	TC_TRY(cli_flight_finish(context));
	TC_TRY(record_args_finish(context, argc > 0));
	TC_TRY(check_args(context));
	TC_TRY(settle_pipe(context));
	if (((struct record_args *)context)->quiet)
		((struct record_args *)context)->remote.synced = NULL;
	if (((struct record_args *)context)->persistent)
		return starting_run_persistent(context, argv);
	return recording_run(context, argv, NULL);
}

static const struct cli_option record_options[] = {
	CLI_STR(struct record_args, output, 'o', NULL, "FILE",
		"the file to write, or - for a pipe (default: trace.dat)"),
	CLI_INCLUDE_HERE(record_plan_options),
	CLI_INCLUDE_HERE(record_local_options),
	CLI_INCLUDE_HERE(record_sample_options),
	CLI_INCLUDE_HERE(record_bpf_options),
	CLI_INCLUDE_HERE(record_lifetime_options),
	CLI_FLAG(struct record_args, flight, 0, "flight",
		 "keep only the ring, and write FILE.N on each SIGUSR1 and at the end"),
	CLI_INCLUDE(struct record_args, series, cli_flight_options),
	CLI_FLAG(struct record_args, persistent, 0, "persistent",
		 "trace into the buffer that outlives a reboot, and leave it running"),
	CLI_FLAG(struct record_args, daemonize, 0, "daemonize",
		 "go into the background once recording"),
	CLI_INCLUDE(struct record_args, format, cli_format_options),
	CLI_INT(struct record_args, max_kb, 'm', NULL, "KB", 1, INT64_C(1) << 40,
		"keep only the newest KB of each CPU"),
	CLI_STR(struct record_args, temp_dir, 0, "temp", "DIR",
		"keep the pages here while recording"),
	CLI_FLAG(struct record_args, session.proc_map, 0, "proc-map",
		 "save the address maps of the command and of -P"),
	CLI_INCLUDE_HERE(record_reader_options),
	CLI_INCLUDE_HERE(record_profile_options),
	CLI_INCLUDE_HERE(record_remote_options),
	CLI_END
};

CLI_COMMAND(cmd_record) = {
	.name = "record",
	.summary = "record a trace into a trace.dat file",
	.operands = "[COMMAND [ARGUMENT]...]",
	.group = CLI_GROUP_RECORD,
	.options = record_options,
	.runs_program = true,
	CLI_DEFAULTS(struct record_args, .output = "trace.dat"),
	.init = record_args_init,
	.intercept = record_args_intercept,
	.run = record_run,
	.cleanup = record_args_cleanup,
};
