/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/spool-sink.h"
#include "cli/instances.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "kernel/persistent.h"
#include "kernel/reset.h"
#include "kernel/tracefs.h"
#include "version.h"

struct extract_args {
	struct record_args record;
	struct instance_args instances;
	struct tc_strings options;
	const char *tracer;
	bool snapshot, keep, persistent;
};

/* A plan that only pauses the buffers, and sets -O while they are read. */
static struct tc_error *make_plan(const struct extract_args *args, const struct tc_strings *names)
{
	struct tc_plan_buffer *buffer;

	args->record.plan->no_reset = true;
	for (size_t i = 0; i < names->count; i++) {
		if (args->snapshot)
			TC_TRY(tc_tracefs_require(names->items[i], "snapshot"));
		TC_TRY(tc_plan_buffer(args->record.plan, names->items[i], &buffer));
		buffer->wanted = true;
		for (size_t j = 0; j < args->options.count; j++)
			TC_TRY_ALLOC(tc_strings_add(&buffer->options, args->options.items[j]));
	}
	return NULL;
}

static struct tc_error *choose_text(const struct extract_args *args, struct tc_buffer *buffer)
{
	TC_AUTO_FREE char *tracer = NULL;

	TC_TRY(tc_tracefs_read_text(buffer->name, "current_tracer", &tracer));
	buffer->is_latency = tc_is_latency_tracer(args->tracer);
	if (args->tracer && !tc_streq(args->tracer, tracer))
		cli_warn("-p %s: the tracer that runs is %s", args->tracer, tracer);
	else if (!args->tracer && !args->snapshot && tc_is_latency_tracer(tracer))
		cli_warn("for the worst case of the %s tracer, give -p %s", tracer, tracer);
	return NULL;
}

static struct tc_error *save(struct extract_args *args, const struct tc_strings *names,
			     struct tc_sink *sink)
{
	struct record_args *record = &args->record;
	TC_AUTO(tc_session) *session = NULL;
	struct tc_error *err = NULL;
	struct tc_meta *meta;

	TC_TRY(tc_session_new(record->plan, &record->session, &session));
	meta = tc_session_meta(session);
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		if (meta->buffers[i].nr_cpus)
			TC_TRY(choose_text(args, &meta->buffers[i]));
	}
	TC_TRY(tc_session_extract(session, sink, args->snapshot));
	for (size_t i = 0; !args->keep && !args->snapshot && i < names->count; i++)
		err = tc_error_first(err, tc_reset_tracing(names->items[i]));
	TC_TRY(tc_error_first(tc_session_end(session), err));
	recording_say_losses(record, session, "start with a larger -b, or use record");
	recording_say_total(record, session, record->output, tc_spool_sink_totals(sink).file_bytes);
	return NULL;
}

static struct tc_error *choose_buffers(struct extract_args *args, struct tc_strings *names)
{
	const struct instance_args *given = &args->instances;
	const char *root;

	if (!args->persistent)
		return instances_resolve(given, names);
	if (given->all || given->top || given->names.count)
		return tc_error_new(TC_EUSAGE, "--persistent cannot go with -B, -a or -t");
	TC_TRY(tc_tracefs_root(&root));
	return tc_persistent_instances(0, names);
}

/* What this boot knows of tasks and of the time of day does not hold for an earlier one. */
static struct tc_error *mind_earlier_boot(struct tc_session_options *session,
					  const struct tc_strings *names)
{
	const char *earlier = NULL;
	size_t count = 0;

	for (size_t i = 0; i < names->count; i++) {
		if (tc_holds_earlier_boot(names->items[i])) {
			earlier = names->items[i];
			count++;
		}
	}
	if (earlier && session->date)
		return tc_error_new(
			TC_EUSAGE,
			"--date: the instance %s holds an earlier boot, whose time of day is not known",
			earlier);
	session->no_names = count == names->count;
	if (earlier && !session->no_names)
		cli_warn(
			"the instance %s holds an earlier boot, and its tasks may get the names of this one's; --persistent saves it alone",
			earlier);
	return NULL;
}

static struct tc_error *extract_run(void *context, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	struct extract_args *args = context;
	struct record_args *record = &args->record;
	struct tc_spool_options spool = { record->output, record->temp_dir, .ctx = &cli_context };
	TC_AUTO_STRINGS names = { 0 };
	TC_AUTO(tc_sink) *sink = NULL;

	record->session.no_readers = record->session.all_formats = true;
	record->session.version = TC_VERSION;
	record->session.ctx = &cli_context;
	TC_TRY(cli_format_resolve(&record->format, TC_FILE_FORMAT_DEFAULT, &spool.format));
	TC_TRY(choose_buffers(args, &names));
	if (!names.count)
		return tc_error_new(TC_EFAILED,
				    "-a: there are no instances; add -t for the top buffer");
	TC_TRY(mind_earlier_boot(&record->session, &names));
	TC_TRY(make_plan(args, &names));
	recording_warn_of_spools(spool.output, spool.temp_dir);
	TC_TRY(tc_spool_sink_new(&spool, &sink));
	return save(args, &names, sink);
}

static const struct cli_option extract_options[] = {
	CLI_STR(struct extract_args, record.output, 'o', NULL, "FILE",
		"the file to write (default: trace.dat)"),
	CLI_INCLUDE(struct extract_args, instances, instance_options),
	CLI_FLAG(struct extract_args, persistent, 0, "persistent",
		 "read the buffers that outlive a reboot"),
	CLI_FLAG(struct extract_args, snapshot, 's', NULL, "read the snapshot buffer"),
	CLI_FLAG(struct extract_args, keep, 'k', NULL, "leave the tracer and the events on"),
	CLI_STR(struct extract_args, tracer, 'p', NULL, "TRACER",
		"with a latency tracer, save the text of its worst case"),
	CLI_LIST(struct extract_args, options, 'O', NULL, "OPTION",
		 "set an ftrace option while that text is read"),
	CLI_FLAG(struct extract_args, record.session.date, 0, "date",
		 "relate timestamps to the time of day"),
	CLI_FLAG(struct extract_args, record.session.tsc2nsec, 0, "tsc2nsec",
		 "convert the clock's counts to nanoseconds"),
	CLI_INT(struct extract_args, record.session.ts_offset, 0, "ts-offset", "N", INT64_MIN,
		INT64_MAX, "add this to the timestamps, in the clock's units"),
	CLI_INCLUDE(struct extract_args, record.format, cli_format_options),
	CLI_STR(struct extract_args, record.temp_dir, 0, "temp", "DIR",
		"keep the pages here until the file is complete"),
	CLI_FLAG(struct extract_args, record.quiet, 'q', "quiet", "print only warnings and errors"),
	CLI_FLAG(struct extract_args, record.to_stderr, 0, "stderr", "print on standard error"),
	CLI_END
};

CLI_COMMAND(cmd_extract) = {
	.name = "extract",
	.summary = "move what the kernel's buffer holds into a trace.dat file",
	.group = CLI_GROUP_RECORD,
	.options = extract_options,
	CLI_DEFAULTS(struct extract_args, .record.output = "trace.dat"),
	.init = record_args_init,
	.run = extract_run,
	.cleanup = record_args_cleanup,
};
