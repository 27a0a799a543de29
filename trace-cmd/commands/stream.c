/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>

#include "base/io.h"
#include "cli/filter-options.h"
#include "cli/format-option.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "export/export.h"
#include "record/live.h"
#include "render/formatter.h"

#define FLUSH_SIZE (64U << 10)

struct stream_args {
	struct record_args record; /* first, for the tables that describe it */
	struct cli_filter_args filter;
	bool json;
};

/* A row that was printed with the one before it. The selection may yet leave it out. */
struct folded_row {
	const struct tc_event *event; /* NULL for none */
	uint64_t ts;
};

struct streamer {
	struct tc_live live;
	const struct stream_args *args;
	struct tc_formatter *formatter;
	struct tc_json_lines *json;
	struct tc_buf text;
	struct folded_row *folded; /* for each CPU */
	int fd;
	bool closed; /* the reader of the output has gone, as `head` does */
};

static struct streamer *self(struct tc_live *live)
{
	return TC_CONTAINER_OF(live, struct streamer, live);
}

static struct tc_error *begin(struct tc_live *live)
{
	struct streamer *s = self(live);

	live->reading.selection = &s->args->filter.selection;
	if (s->args->json || live->reading.selection->comms.count)
		live->reading.naming = TC_NAMING_CURRENT;
	if (s->args->json)
		return tc_json_lines_new(live->trace, &s->json);
	TC_TRY_ALLOC(s->folded = calloc(live->trace->nr_lanes + 1, sizeof(*s->folded)));
	return tc_formatter_new(live->trace, &(struct tc_formatter_options){ .ctx = &cli_context },
				&s->formatter);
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

static struct folded_row *folded(struct tc_live *live, const struct tc_row *row)
{
	return &self(live)->folded[live->trace->sources[row->source].first_lane + row->cpu];
}

static struct tc_error *print_text(struct tc_live *live, struct tc_row *row, struct tc_row *end)
{
	struct folded_row printed = *folded(live, row);
	struct tc_row *next = row + 1, ahead;

	folded(live, row)->event = NULL;
	if (printed.event && printed.event == row->event && printed.ts == row->ts)
		return NULL;
	while (next < end && next->source != row->source)
		next++;
	if (next == end)
		next = tc_stream_peek(live->stream, row->source, &ahead) ? &ahead : NULL;
	TC_TRY(tc_formatter_line(self(live)->formatter, row, next, &self(live)->text));
	if (next && next->flags & TC_ROW_HIDDEN)
		*folded(live, next) = (struct folded_row){ next->event, next->ts };
	return NULL;
}

static struct tc_error *print_rows(struct tc_live *live, struct tc_row *rows, size_t count)
{
	struct streamer *s = self(live);
	char name[TC_TASK_NAME_SIZE];

	for (struct tc_row *row = rows, *end = rows + count; row < end; row++) {
		/* A task that was chosen by its name is shown with that name. */
		if (row->pid > 0 && !live->reading.selection->comms.count &&
		    tc_session_task_name(live->session, row->pid, name))
			row->comm = name;
		TC_TRY(s->json ? tc_json_lines_add(s->json, row, &s->text) :
				 print_text(live, row, end));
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
		.args = context,
		.fd = args->to_stderr ? STDERR_FILENO : STDOUT_FILENO,
	};
	struct tc_error *err;

	/* Standard output is for the events alone. */
	args->to_stderr = true;
	TC_TRY(record_args_finish(args, *argv));
	TC_TRY(tc_live_init(&s.live, args->plan, &args->session));
	err = recording_run(args, argv, &s.live.consumer);
	tc_formatter_free(s.formatter);
	tc_json_lines_free(s.json);
	tc_buf_free(&s.text);
	free(s.folded);
	tc_live_free(&s.live);
	return err;
}

static void stream_cleanup(void *context)
{
	struct stream_args *args = context;

	tc_selection_free(&args->filter.selection);
	record_args_cleanup(&args->record);
}

/* -F, -v and --process keep their meanings in `record`, whose tables come first. */
static const struct cli_option stream_options[] = {
	CLI_INCLUDE(struct stream_args, json, cli_json_lines_options),
	CLI_INCLUDE_HERE(record_plan_options),
	CLI_INCLUDE_HERE(record_local_options),
	CLI_INCLUDE_HERE(record_sample_options),
	CLI_INCLUDE_HERE(record_bpf_options),
	CLI_INCLUDE_HERE(record_lifetime_options),
	CLI_INCLUDE_HERE(record_reader_options),
	CLI_INCLUDE(struct stream_args, filter, cli_filter_options),
	CLI_END
};

CLI_COMMAND(cmd_stream) = {
	.name = "stream",
	.summary = "trace, and print the events as they happen",
	.operands = "[COMMAND [ARGUMENT]...]",
	.group = CLI_GROUP_RECORD,
	.options = stream_options,
	.runs_program = true,
	CLI_DEFAULTS(struct stream_args, CLI_FILTER_DEFAULTS(filter)),
	.init = record_args_init,
	.run = stream_run,
	.cleanup = stream_cleanup,
};
