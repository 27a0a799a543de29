/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/why.h"

#include <inttypes.h>

#include "analyze/analysis.h"
#include "base/escape.h"
#include "base/units.h"

#define INDENT 3
#define SHARE_WIDTH 17

/* A wait has no share, since the segments under it have its time. */
static void tell_step(struct cli_tables *t, const struct tc_table_cursor *step, int indent,
		      bool in_path)
{
	int depth = in_path ? 2 * (int)cli_number(step, "depth") : 0;
	char start[64] = "", share[64] = "", times[64] = "";

	if (in_path && !indent)
		snprintf(start, sizeof(start), "%s ", cli_shown_at(t, step, "start"));
	if (!cli_number(step, "is_wait"))
		snprintf(share, sizeof(share), "%9s %6.1f%%", cli_shown_at(t, step, "duration"),
			 tc_table_get(step, "percent").real);
	if (!in_path && cli_number(step, "segments") > 1)
		snprintf(times, sizeof(times), ", %s times", cli_shown_at(t, step, "segments"));
	cli_say(t, "%*s%s%*s  %*s%s%s", indent, "", start, SHARE_WIDTH, share, depth, "",
		cli_text(step, "sentence"), times);
	if (cli_has(step, "brief"))
		cli_say(t, "%*sat %s", indent + (int)strlen(start) + SHARE_WIDTH + depth + 6, "",
			cli_text(step, "brief"));
}

/* Of the causes, `record` is left with the line that would fill the longest gap. */
static struct tc_error *tell_steps(struct cli_tables *t, const struct tc_table *table, bool in_path,
				   const char **record, uint64_t *count)
{
	TC_AUTO_CURSOR step = { .table = table };

	for (*count = 0; tc_table_next(&step); ++*count) {
		tell_step(t, &step, 0, in_path);
		if (!in_path && !*record)
			*record = cli_text(&step, "record");
	}
	return TC_TAKE(step.err);
}

static struct tc_error *tell_why(struct cli_tables *t, const struct tc_result *result)
{
	TC_AUTO_CURSOR delay = { 0 };
	const char *record = NULL;
	uint64_t count;

	TC_TRY(cli_read_record(result, "delay", &delay));
	cli_say(t, "The %s: %s of %s-%d, from %s to %s", cli_text(&delay, "chosen"),
		cli_shown_at(t, &delay, "duration"), cli_text(&delay, "comm"),
		(int)cli_number(&delay, "pid"), cli_shown_at(t, &delay, "start"),
		cli_shown_at(t, &delay, "end"));
	cli_say_gap(t);
	cli_say(t, "Critical path, in %s segment%s", cli_shown_at(t, &delay, "segments"),
		cli_number(&delay, "segments") == 1 ? "" : "s");
	TC_TRY(tell_steps(t, tc_result_table(result, "outline"), true, &record, &count));
	cli_say_gap(t);
	cli_say(t, "Where the time went");
	TC_TRY(tell_steps(t, tc_result_table(result, "causes"), false, &record, &count));
	if (count < cli_number(&delay, "causes"))
		cli_say(t, "and %s more (--top 0 shows all)",
			tc_show_count(cli_number(&delay, "causes") - count).text);
	if (record) {
		cli_say_gap(t);
		cli_say(t, "To fill in what is unknown: %s", record);
	}
	return NULL;
}

struct tc_error *cli_print_why(struct cli_tables *t, const struct tc_result *result)
{
	static const struct cli_column sparse[] = {
		{ "task_state", CLI_OPTIONAL, NULL },
		{ "blocker_pid", CLI_OPTIONAL, NULL },
		{ "lock", CLI_OPTIONAL, NULL },
		{ "work", CLI_OPTIONAL, NULL },
		{ "host_state", CLI_OPTIONAL, NULL },
		{ "host_cpu", CLI_OPTIONAL, NULL },
		{ "host_comm", CLI_OPTIONAL, NULL },
		{ "host_pid", CLI_OPTIONAL, NULL },
		{ "record", CLI_OPTIONAL, NULL },
		{ "stack", CLI_OPTIONAL, NULL },
		{ 0 },
	};
	static const struct cli_style styles[] = { { "segments", .columns = sparse },
						   { "waits", .columns = sparse },
						   { "causes", .columns = sparse } };

	return cli_tables_are_prose(t) ? tell_why(t, result) :
					 cli_print_result(t, result, styles, TC_ARRAY_SIZE(styles));
}

static void put_time(struct tc_buf *out, const char *option, uint64_t time, bool in_ticks)
{
	if (in_ticks)
		tc_buf_printf(out, " %s %" PRIu64, option, time);
	else
		tc_buf_printf(out, " %s %" PRIu64 ".%09" PRIu64, option,
			      (uint64_t)(time / TC_NSEC_PER_SEC),
			      (uint64_t)(time % TC_NSEC_PER_SEC));
}

static void put_input(struct tc_buf *out, const struct tc_trace *trace)
{
	tc_buf_puts(out, " -i");
	tc_escape_shell_word(out, tc_file_name(trace->files[0]));
}

struct tc_error *cli_tell_path(struct cli_tables *t, const struct tc_result *result,
			       const struct tc_table_cursor *worst, struct tc_table_cursor *path)
{
	const struct tc_analysis *analysis = worst->table->owner;
	uint64_t rank = cli_number(worst, "rank");
	TC_AUTO_BUF command = { 0 };

	if (!path->table) {
		path->table = tc_result_table(result, "paths");
		if (!path->table || !tc_table_next(path))
			path->row = NULL;
	}
	if (!path->row || cli_number(path, "rank") != rank)
		return TC_TAKE(path->err);
	cli_say(t, "%*sCritical path:", INDENT, "");
	while (path->row && cli_number(path, "rank") == rank) {
		tell_step(t, path, INDENT, true);
		if (!tc_table_next(path))
			path->row = NULL;
	}
	tc_buf_printf(&command, "trace-cmd why --pid %d", (int)cli_number(worst, "pid"));
	put_time(&command, "--from", cli_number(worst, "start"), result->times_in_ticks);
	put_time(&command, "--to", cli_number(worst, "end"), result->times_in_ticks);
	if (analysis->spans.only_source) {
		tc_buf_puts(&command, " -B");
		tc_escape_shell_word(&command, analysis->spans.only_source->buffer->name);
	}
	if (analysis->host || !tc_streq(tc_file_name(analysis->trace->files[0]), "trace.dat"))
		put_input(&command, analysis->trace);
	if (analysis->host)
		put_input(&command, analysis->host);
	cli_say(t, "%*sAll of it: %s", INDENT, "", tc_buf_str(&command));
	return tc_error_first(TC_TAKE(path->err), tc_buf_error(&command));
}
