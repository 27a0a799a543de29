/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/legacy/profile.h"
#include "base/io.h"
#include "cli/legacy.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "record/live.h"

struct profiler {
	struct tc_live live;
	const struct record_args *args;
	struct tc_analysis *profile;
	struct tc_outfile *file; /* NULL without -o */
	int fd;
};

static struct profiler *self(struct tc_live *live)
{
	return TC_CONTAINER_OF(live, struct profiler, live);
}

static struct tc_error *begin(struct tc_live *live)
{
	struct profiler *p = self(live);
	/* The hooks are among the trace's options. */
	const struct tc_profile_options options = { .global_irqs = p->args->global_irqs,
						    .by_comm = p->args->by_comm };

	if (p->args->output) {
		TC_TRY(tc_outfile_open(p->args->output, &p->file));
		p->fd = p->file->fd;
	}
	return tc_analysis_new(&tc_profile_analysis, live->trace, &(struct tc_span_options){ 0 },
			       &options, &p->profile);
}

static struct tc_error *add_rows(struct tc_live *live, struct tc_row *rows, size_t count)
{
	return tc_analysis_feed(self(live)->profile, rows, count);
}

static struct tc_error *print_profile(struct tc_live *live)
{
	struct profiler *p = self(live);
	TC_AUTO_BUF text = { 0 };

	TC_TRY(tc_analysis_finish(p->profile));
	TC_TRY(cli_put_profile(p->profile, &text));
	TC_TRY(tc_write_all(p->fd, text.data, text.len, p->file ? p->file->path : "the output"));
	return p->file ? tc_outfile_commit(p->file) : NULL;
}

static struct tc_error *profile_run(void *context, int argc TC_UNUSED, char **argv)
{
	struct record_args *args = context;
	struct profiler p = {
		.live = { &cli_context, .begin = begin, .add = add_rows, .end = print_profile },
		.args = args,
		.fd = args->to_stderr ? STDERR_FILENO : STDOUT_FILENO,
	};
	struct tc_error *err;

	args->profile = args->to_stderr = true;
	TC_TRY(record_args_finish(args, *argv));
	TC_TRY(tc_live_init(&p.live, args->plan, &args->session));
	err = recording_run(args, argv, &p.live.consumer);
	tc_analysis_free(p.profile);
	tc_outfile_free(p.file);
	tc_live_free(&p.live);
	return err;
}

static const struct cli_option profile_options[] = { CLI_STR(struct record_args, output, 'o', NULL,
							     "FILE", "write the profile here"),
						     CLI_INCLUDE_HERE(record_profile_options),
						     CLI_INCLUDE_HERE(record_plan_options),
						     CLI_INCLUDE_HERE(record_local_options),
						     CLI_INCLUDE_HERE(record_lifetime_options),
						     CLI_INCLUDE_HERE(record_reader_options),
						     CLI_END };

CLI_COMMAND(cmd_profile) = {
	.name = "profile",
	.summary = "trace, and sum up where tasks spent their time",
	.operands = "[COMMAND [ARGUMENT]...]",
	.group = CLI_GROUP_RECORD,
	.options = profile_options,
	.runs_program = true,
	.args_size = sizeof(struct record_args),
	.init = record_args_init,
	.run = profile_run,
	.cleanup = record_args_cleanup,
};
