/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>

#include "base/io.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "record/live.h"
#include "render/formatter.h"

#define FLUSH_SIZE (64U << 10)

struct streamer {
	struct tc_live live;
	struct tc_formatter *formatter;
	struct tc_buf text;
	bool *folded; /* for each CPU: its next row was printed with the one before */
	int fd;
	bool closed; /* the reader of the output has gone, as `head` does */
};

static struct streamer *self(struct tc_live *live)
{
	return TC_CONTAINER_OF(live, struct streamer, live);
}

static struct tc_error *begin(struct tc_live *live)
{
	TC_TRY_ALLOC(self(live)->folded = calloc(live->trace->nr_lanes + 1, sizeof(bool)));
	return tc_formatter_new(live->trace, &(struct tc_formatter_options){ .ctx = &cli_context },
				&self(live)->formatter);
}

static struct tc_error *flush(struct tc_live *live)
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

static bool *folded(struct tc_live *live, const struct tc_row *row)
{
	return &self(live)->folded[live->trace->sources[row->source].first_lane + row->cpu];
}

static struct tc_error *print_rows(struct tc_live *live, struct tc_row *rows, size_t count)
{
	struct streamer *s = self(live);
	char name[TC_TASK_NAME_SIZE];

	for (struct tc_row *row = rows, *end = rows + count; row < end; row++) {
		struct tc_row *next = row + 1, ahead;

		if (*folded(live, row)) {
			*folded(live, row) = false;
			continue;
		}
		while (next < end && next->source != row->source)
			next++;
		if (next == end)
			next = tc_stream_peek(live->stream, row->source, &ahead) ? &ahead : NULL;
		if (row->pid > 0 && tc_session_task_name(live->session, row->pid, name))
			row->comm = name;
		TC_TRY(tc_formatter_line(s->formatter, row, next, &s->text));
		if (next && next->flags & TC_ROW_HIDDEN)
			*folded(live, next) = true;
	}
	return s->text.len < FLUSH_SIZE ? NULL : flush(live);
}

static struct tc_error *end_round(struct tc_live *live, bool *stop)
{
	TC_TRY(flush(live));
	*stop |= self(live)->closed;
	return NULL;
}

static struct tc_error *stream_run(void *context, int argc TC_UNUSED, char **argv)
{
	struct record_args *args = context;
	struct streamer s = {
		.live = { &cli_context, .begin = begin, .add = print_rows, .pause = end_round,
			  .end = flush },
		.fd = args->to_stderr ? STDERR_FILENO : STDOUT_FILENO,
	};
	struct tc_error *err;

	/* Standard output is for the events alone. */
	args->to_stderr = true;
	TC_TRY(record_args_finish(args, *argv));
	TC_TRY(tc_live_init(&s.live, args->plan, &args->session));
	err = recording_run(args, argv, &s.live.consumer);
	tc_formatter_free(s.formatter);
	tc_buf_free(&s.text);
	free(s.folded);
	tc_live_free(&s.live);
	return err;
}

static const struct cli_option stream_options[] = { CLI_INCLUDE_HERE(record_plan_options),
						    CLI_INCLUDE_HERE(record_local_options),
						    CLI_INCLUDE_HERE(record_sample_options),
						    CLI_INCLUDE_HERE(record_bpf_options),
						    CLI_INCLUDE_HERE(record_lifetime_options),
						    CLI_INCLUDE_HERE(record_reader_options),
						    CLI_END };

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
