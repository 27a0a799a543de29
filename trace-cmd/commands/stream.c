/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>

#include "base/io.h"
#include "cli/output.h"
#include "record/live.h"
#include "render/formatter.h"

#define FLUSH_SIZE (64U << 10)

struct streamer {
	struct live live;
	struct tc_formatter *formatter;
	struct tc_buf text;
	int fd;
	bool closed; /* the reader of the output has gone, as `head` does */
};

static struct streamer *self(struct live *live)
{
	return TC_CONTAINER_OF(live, struct streamer, live);
}

static struct tc_error *begin(struct live *live, struct tc_trace *trace)
{
	return tc_formatter_new(trace, &(struct tc_formatter_options){ .ctx = &cli_context },
				&self(live)->formatter);
}

static struct tc_error *flush(struct live *live)
{
	struct streamer *s = self(live);
	struct tc_error *err =
		s->closed ? NULL : tc_write_all(s->fd, s->text.data, s->text.len, "the output");

	s->text.len = 0;
	if (!err || err->errnum != EPIPE)
		return err;
	s->closed = true;
	tc_error_free(err);
	return NULL;
}

static struct tc_error *print_row(struct live *live, struct tc_row *row, struct tc_row *next)
{
	struct streamer *s = self(live);
	char name[TC_TASK_NAME_SIZE];

	if (row->flags & TC_ROW_HIDDEN)
		return NULL;
	if (row->pid > 0 && tc_session_task_name(live->session, row->pid, name))
		row->comm = name;
	TC_TRY(tc_formatter_line(s->formatter, row, next, &s->text));
	return s->text.len < FLUSH_SIZE ? NULL : flush(live);
}

static struct tc_error *end_round(struct live *live, bool *stop)
{
	TC_TRY(flush(live));
	*stop |= self(live)->closed;
	return NULL;
}

static struct tc_error *stream_run(void *context, int argc TC_UNUSED, char **argv)
{
	struct record_args *args = context;
	struct streamer s = {
		.live = { .begin = begin, .row = print_row, .pause = end_round, .end = flush },
		.fd = args->to_stderr ? STDERR_FILENO : STDOUT_FILENO,
	};
	struct tc_error *err;

	/* Standard output is for the events alone. */
	args->to_stderr = true;
	err = live_run(&s.live, args, argv);
	tc_formatter_free(s.formatter);
	tc_buf_free(&s.text);
	live_free(&s.live);
	return err;
}

static const struct cli_option stream_options[] = {
	CLI_INCLUDE_HERE(record_plan_options), CLI_INCLUDE_HERE(record_local_options),
	CLI_INCLUDE_HERE(record_lifetime_options), CLI_INCLUDE_HERE(record_reader_options), CLI_END
};

CLI_COMMAND(cmd_stream) = {
	.name = "stream",
	.summary = "trace, and print the events as they happen",
	.operands = "[COMMAND [ARGUMENT]...]",
	.group = CLI_GROUP_RECORD,
	.options = stream_options,
	.runs_program = true,
	.args_size = sizeof(struct record_args),
	.init = record_args_init,
	.run = stream_run,
	.cleanup = record_args_cleanup,
};
