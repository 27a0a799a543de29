/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "base/io.h"
#include "base/units.h"
#include "capture/spool-sink.h"
#include "cli/output.h"
#include "record/recording.h"
#include "record/tally.h"

#define STATUS_INTERVAL (500 * TC_NSEC_PER_MSEC)

struct recorder {
	struct record_mode mode;
	const struct record_args *args;
	struct tc_spool_options spool;
	struct tc_session *session;
	struct tc_sink *sink;
	unsigned int nr_dumps; /* the number of the last flight file */
};

static struct recorder *self(struct record_mode *mode)
{
	return TC_CONTAINER_OF(mode, struct recorder, mode);
}

static const char *listener(const struct record_args *args)
{
	return args->remote.host ? args->remote.host : args->remote.vsock;
}

static struct tc_error *open_sink(struct record_mode *mode, struct tc_session *session,
				  struct tc_sink **sink)
{
	struct recorder *r = self(mode);

	r->session = session;
	if (listener(r->args)) {
		TC_TRY(remote_sink_new(&r->args->remote, r->spool.format, &r->sink));
	} else {
		tally_warn_of_spools(r->spool.output, r->spool.temp_dir);
		TC_TRY(tc_spool_sink_new(&r->spool, &r->sink));
	}
	*sink = r->sink;
	return NULL;
}

static uint64_t file_size(const struct recorder *r)
{
	return listener(r->args) || !r->sink ? 0 : tc_spool_sink_totals(r->sink).file_bytes;
}

static struct tc_error *show_status(struct record_mode *mode, uint64_t elapsed, uint64_t *pause,
				    bool *stop TC_UNUSED)
{
	const struct recorder *r = self(mode);
	struct tc_cpu_counts total;

	if (r->args->quiet || !isatty(STDERR_FILENO))
		return NULL;
	*pause = STATUS_INTERVAL;
	/* A short command has the terminal to itself. */
	if (elapsed < STATUS_INTERVAL)
		return NULL;
	total = tally_total(r->session);
	cli_status("recording: %.1f s, %s, %s events, %s lost", (double)elapsed / TC_NSEC_PER_SEC,
		   tc_show_size(listener(r->args) ? total.bytes : file_size(r)).text,
		   tc_show_count(total.kept).text, tc_show_count(total.lost).text);
	return NULL;
}

static void discard(struct record_mode *mode)
{
	if (self(mode)->sink && !listener(self(mode)->args))
		tc_spool_sink_discard(self(mode)->sink);
}

static struct tc_error *sum_up(struct record_mode *mode)
{
	const struct recorder *r = self(mode);

	tally_say_losses(
		r->args, r->session,
		"raise -b, trace less (-f, -l, -F), or let the readers go first with -r 50");
	tally_say_total(r->args, r->session,
			listener(r->args) ? listener(r->args) : r->spool.output, file_size(r));
	return NULL;
}

static struct tc_error *open_flight(struct record_mode *mode, struct tc_session *session,
				    struct tc_sink **sink TC_UNUSED)
{
	struct recorder *r = self(mode);
	TC_AUTO(tc_outfile) *trial = NULL;
	TC_AUTO_FREE char *path = tc_format("%s.0", r->args->output);

	TC_TRY_ALLOC(path);
	r->session = session;
	/* Better to fail now than when the moment has come. */
	TC_TRY(tc_outfile_open(path, &trial));
	record_say(r->args, "'kill -USR1 %d' saves the ring buffer to %s.N", getpid(),
		   r->args->output);
	return NULL;
}

static struct tc_error *dump(struct record_mode *mode)
{
	struct recorder *r = self(mode);
	struct tc_spool_options spool = r->spool;
	TC_AUTO(tc_sink) *sink = NULL;
	TC_AUTO_FREE char *path = NULL;
	uint64_t kept_before = tally_total(r->session).kept;

	do {
		free(path);
		path = tc_format("%s.%u", r->args->output, ++r->nr_dumps);
		TC_TRY_ALLOC(path);
	} while (access(path, F_OK) == 0);
	spool.output = path;
	TC_TRY(tc_spool_sink_new(&spool, &sink));
	TC_TRY(tc_session_dump(r->session, sink));
	record_say(r->args, "%s: %" PRIu64 " events, %s", path,
		   tally_total(r->session).kept - kept_before,
		   tc_show_size(tc_spool_sink_totals(sink).file_bytes).text);
	return NULL;
}

/* A disk that is full now is no reason to miss the next moment. */
static struct tc_error *dump_and_go_on(struct record_mode *mode)
{
	TC_AUTO(tc_error) *err = dump(mode);

	if (err)
		cli_warn("%s", err->text);
	return NULL;
}

static struct tc_error *end_flight(struct record_mode *mode TC_UNUSED)
{
	return NULL;
}

static struct tc_error *refuse_with(bool given, const char *option, const char *other)
{
	return given ? tc_error_new(TC_EUSAGE, "%s cannot go with %s", option, other) : NULL;
}

static struct tc_error *check_args(const struct record_args *args)
{
	const struct tc_session_options *session = &args->session;
	const struct remote_args *remote = &args->remote;

	if (args->flight) {
		TC_TRY(refuse_with(listener(args) || remote->nr_agents, "--flight",
				   "-N, -V or -A"));
		TC_TRY(refuse_with(args->max_kb || args->priority || session->busy_poll ||
					   session->interval_us || session->wake_at_once,
				   "--flight reads only when asked, and", "-m, -r, -s or --poll"));
	}
	TC_TRY(refuse_with(listener(args) && (args->max_kb || args->temp_dir), "-N or -V",
			   "-m or --temp"));
	for (size_t i = 0; i < args->plan->nr_buffers; i++)
		TC_TRY(refuse_with(listener(args) &&
					   tc_is_latency_tracer(args->plan->buffers[i].tracer),
				   "a latency tracer", "-N or -V"));
	if (remote->tcp && !remote->host)
		return tc_error_new(TC_EUSAGE, "-t needs -N");
	if (!*args->output || tc_streq(args->output, "-"))
		return tc_error_new(TC_EUSAGE, "-o needs the name of a file");
	if (args->global_irqs || args->by_comm)
		cli_warn("-G and --by-comm shape a profile when it is printed: give them to "
			 "'trace-cmd report --profile'");
	return NULL;
}

static struct tc_error *record_run(void *context, int argc, char **argv)
{
	static const struct record_mode to_sink = {
		.open = open_sink, .tick = show_status, .abandon = discard, .finish = sum_up
	};
	static const struct record_mode flight = { .open = open_flight,
						   .signalled = dump_and_go_on,
						   .stopped = dump,
						   .finish = end_flight };
	struct record_args *args = context;
	struct recorder r = {
		.mode = args->flight ? flight : to_sink,
		.args = args,
		.spool = { args->output, args->temp_dir,
			   .max_cpu_bytes = (uint64_t)args->max_kb << 10, .pack_first = true,
			   .ctx = &cli_context },
	};
	struct tc_error *err;

	args->session.no_readers = args->flight;
	TC_TRY(record_args_finish(args, argc > 0));
	TC_TRY(check_args(args));
	TC_TRY(cli_format_resolve(&args->format, TC_FILE_FORMAT_DEFAULT, &r.spool.format));
	err = recording_run(args, argv, &r.mode);
	tc_sink_free(r.sink);
	return err;
}

static const struct cli_option record_options[] = {
	CLI_STR(struct record_args, output, 'o', NULL, "FILE",
		"the file to write (default: trace.dat)"),
	CLI_INCLUDE_HERE(record_plan_options),
	CLI_INCLUDE_HERE(record_local_options),
	CLI_INCLUDE_HERE(record_lifetime_options),
	CLI_FLAG(struct record_args, flight, 0, "flight",
		 "keep only the ring, and write FILE.N on each SIGUSR1 and at the end"),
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
