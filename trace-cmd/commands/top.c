/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>

#include "base/units.h"
#include "cli/analysis.h"
#include "cli/live.h"
#include "cli/screen.h"
#include "cli/shared-options.h"
#include "cli/top-view.h"
#include "kernel/presets.h"
#include "kernel/tasks.h"
#include "record/recent.h"

#define ROWS_IN_TEXT 10
#define DEFAULT_HISTORY (10 * TC_NSEC_PER_SEC)
#define MAX_HISTORY_BYTES (64U << 20)
#define LONG_WAIT (3600 * TC_NSEC_PER_SEC)

struct top_args {
	struct cli_analysis_args analysis;
	struct cli_live_args live;
	const char *input, *output;
	size_t list;
	enum tc_top_order sort;
	int64_t top, count;
	uint64_t history;
	bool json, batch, has_list, no_irqs, no_syscalls;
};

struct top_run {
	const struct top_args *args;
	struct cli_top_view view;
	bool on_screen, done;
	int64_t nr_intervals;

	struct tc_live live;
	bool knows_running;
	uint64_t forgot_at; /* by tc_now() */
	struct tc_recent recent;
	struct tc_series *series; /* once a file has been asked for */
	struct tc_strings saved; /* a line for each */
};

static struct top_run *run_of(struct tc_live *live)
{
	return TC_CONTAINER_OF(live, struct top_run, live);
}

static void tell_saved(void *user, const struct tc_saved *saved)
{
	struct top_run *run = user;

	snprintf(run->view.notice, sizeof(run->view.notice), "Saved %s: %s events, %s", saved->path,
		 tc_show_count(saved->events).text, tc_show_size(saved->bytes).text);
	tc_strings_add(&run->saved, run->view.notice);
}

static struct tc_error *save(struct top_run *run)
{
	struct tc_spool_options file = { .output = run->args->output ?: "trace.dat",
					 .format = TC_FILE_FORMAT_DEFAULT,
					 .ctx = &cli_context };
	uint64_t latest = run->recent.latest, history = run->recent.max_age;
	const struct tc_recent_window window = { .from = latest - TC_MIN(latest, history),
						 .to = latest };
	TC_AUTO(tc_meta) *meta = NULL;
	TC_AUTO_FREE char *path = NULL;
	struct tc_saved saved = { 0 };

	if (!run->series)
		TC_TRY(tc_series_new(&(struct tc_series_options){ 0 }, &file, tell_saved, run,
				     &run->series));
	TC_TRY(tc_series_next(run->series, &file, &path));
	TC_TRY(tc_session_meta_now(run->live.session, &meta));
	TC_TRY(tc_recent_save(&run->recent, meta, &window, &file, &saved));
	saved.path = path;
	return tc_series_add(run->series, &saved);
}

/* A file that cannot be saved is no reason to stop watching. */
static struct tc_error *save_and_tell(struct top_run *run)
{
	TC_AUTO(tc_error) *err = NULL;

	snprintf(run->view.notice, sizeof(run->view.notice), "Saving");
	TC_TRY(cli_top_draw(&run->view));
	err = save(run);
	if (err)
		snprintf(run->view.notice, sizeof(run->view.notice), "Not saved: %.*s",
			 (int)strcspn(err->text, "\n"), err->text);
	return NULL;
}

/* Takes the keys that come in the next `ns`, or during a pause. */
static struct tc_error *take_keys(struct top_run *run, uint64_t ns)
{
	for (uint64_t began = tc_now(); !run->done;) {
		uint64_t left = run->view.paused ? LONG_WAIT : ns - TC_MIN(tc_now() - began, ns);
		int key = cli_screen_key(TC_MIN(left, LONG_WAIT));
		enum cli_top_action action;

		if (key == CLI_KEY_NONE && !left)
			break;
		if (key == CLI_KEY_NONE)
			continue;
		action = cli_top_press(&run->view, key);
		run->done = action == CLI_TOP_QUIT;
		if (action == CLI_TOP_NEXT) {
			run->view.paused = true;
			break;
		}
		TC_TRY(action == CLI_TOP_SAVE ? save_and_tell(run) : NULL);
		TC_TRY(cli_top_draw(&run->view));
	}
	return NULL;
}

static struct tc_error *print_interval(struct top_run *run)
{
	struct tc_error *err = cli_top_print(&run->view, run->args->json, !run->args->has_list);

	if (!err || err->errnum != EPIPE)
		return err;
	run->done = true;
	tc_error_free(err);
	return NULL;
}

static struct tc_error *show_interval(void *user)
{
	struct top_run *run = user;

	if (run->done)
		return NULL;
	run->view.has_interval = true;
	TC_TRY(run->on_screen ? cli_top_draw(&run->view) : print_interval(run));
	if (run->on_screen && run->view.is_replay)
		TC_TRY(take_keys(run, run->args->live.every));
	run->done |= ++run->nr_intervals == run->args->count;
	return NULL;
}

static struct tc_error *start(struct top_run *run, struct tc_trace *trace,
			      const struct tc_span_options *scope)
{
	const struct top_args *args = run->args;
	size_t usual_top = args->json || run->on_screen ? 0 : ROWS_IN_TEXT;
	const struct tc_top_options options = { .top = args->top < 0 ? usual_top :
								       (size_t)args->top,
						.every = args->live.every,
						.on_interval = show_interval,
						.user = run };

	TC_TRY(tc_analysis_new(&tc_top_analysis, trace, scope, &options, &run->view.analysis));
	if (!run->on_screen)
		return NULL;
	TC_TRY(tc_error_hint(cli_screen_open(), "--batch prints lines instead"));
	return cli_top_draw(&run->view);
}

static struct tc_error *replay_rows(struct top_run *run, struct tc_trace *trace)
{
	struct tc_stream_options reading = run->view.analysis->stream;
	TC_AUTO(tc_stream) *stream = NULL;

	reading.quiet = true;
	TC_TRY(tc_stream_new(trace, &reading, &stream));
	while (!run->done) {
		TC_AUTO(tc_batch) *batch = NULL;

		TC_TRY(tc_stream_next(stream, &batch));
		if (!batch)
			break;
		TC_TRY(tc_analysis_feed(run->view.analysis, batch->rows, batch->nr_rows));
	}
	TC_TRY(tc_analysis_finish(run->view.analysis));
	run->view.at_end = true;
	while (run->on_screen && !run->done) {
		TC_TRY(cli_top_draw(&run->view));
		TC_TRY(take_keys(run, LONG_WAIT));
	}
	return NULL;
}

static struct tc_error *replay(struct top_run *run)
{
	CLI_AUTO_ANALYSIS input = { 0 };
	struct tc_error *err;

	run->view.is_replay = true;
	TC_TRY(cli_analysis_open(&run->args->analysis, run->args->input, &input));
	TC_TRY(tc_top_check(input.trace));
	err = start(run, input.trace, &input.spans) ?: replay_rows(run, input.trace);
	cli_screen_close();
	tc_analysis_free(run->view.analysis);
	return err ?: cli_analysis_finish(&input);
}

static struct tc_error *begin_live(struct tc_live *live)
{
	struct top_run *run = run_of(live);

	TC_TRY(start(run, live->trace,
		     &(struct tc_span_options){ .selection = &run->args->analysis.selection }));
	live->reading = run->view.analysis->stream;
	return NULL;
}

static struct tc_error *keep_pages(struct tc_live *live, size_t buffer, uint32_t cpu,
				   const void *pages, size_t size)
{
	return tc_recent_add(&run_of(live)->recent, tc_session_meta(live->session), buffer, cpu,
			     pages, size);
}

static struct tc_error *add_rows(struct tc_live *live, struct tc_row *rows, size_t count)
{
	return tc_analysis_feed(run_of(live)->view.analysis, rows, count);
}

/* A task that has a CPU to itself may cause no event at all. */
static struct tc_error *find_running(struct top_run *run)
{
	uint32_t nr_cpus = tc_session_meta(run->live.session)->nr_cpus;
	TC_AUTO_FREE int32_t *pids = calloc(nr_cpus + 1, sizeof(*pids));

	run->knows_running = true;
	TC_TRY_ALLOC(pids);
	TC_TRY(tc_tasks_find_running(pids, nr_cpus));
	for (uint32_t cpu = 0; cpu < nr_cpus; cpu++) {
		if (pids[cpu])
			tc_top_assume_running(run->view.analysis, cpu, pids[cpu]);
	}
	return NULL;
}

/* Pages, and the names of tasks that were gone before both the interval and the history began. */
static struct tc_error *forget_the_past(struct top_run *run)
{
	uint64_t now = tc_now(), needed = TC_MAX(run->recent.max_age, run->args->live.every);

	tc_recent_expire(&run->recent, now);
	if ((now - run->forgot_at) / 2 < needed)
		return NULL;
	run->forgot_at = now;
	return tc_session_forget_tasks(run->live.session, &(uint64_t){ 0 });
}

static struct tc_error *end_round(struct tc_live *live, bool *stop)
{
	struct top_run *run = run_of(live);

	TC_TRY(run->knows_running ? NULL : find_running(run));
	TC_TRY(forget_the_past(run));
	TC_TRY(run->on_screen ? take_keys(run, 0) : NULL);
	*stop |= run->done;
	return NULL;
}

static struct tc_error *leave_screen(struct tc_live *live)
{
	run_of(live)->done |= run_of(live)->on_screen;
	cli_screen_close();
	return NULL;
}

static struct tc_error *end_live(struct tc_live *live)
{
	return tc_analysis_finish(run_of(live)->view.analysis);
}

static struct tc_error *watch(struct top_run *run)
{
	const struct top_args *args = run->args;
	TC_AUTO(tc_plan) *plan = NULL;
	struct tc_error *err;

	TC_TRY(tc_plan_new(&plan));
	TC_TRY(tc_plan_add_preset(plan->buffers, "sched"));
	TC_TRY(args->no_syscalls ? NULL : tc_plan_add_preset(plan->buffers, "syscalls"));
	for (size_t i = 0; args->no_irqs && i < plan->buffers->nr_events; i++) {
		struct tc_plan_event *event = &plan->buffers->events[i];

		event->exclude = tc_starts_with(event->pattern, "irq") ||
				 tc_starts_with(event->pattern, "ipi:");
	}
	run->recent.max_age = args->history ?: DEFAULT_HISTORY;
	run->forgot_at = tc_now();
	run->recent.max_bytes = MAX_HISTORY_BYTES;
	run->live = (struct tc_live){ .begin = begin_live,
				      .pages = run->on_screen ? keep_pages : NULL,
				      .add = add_rows,
				      .pause = end_round,
				      .stopping = leave_screen,
				      .end = end_live };
	err = cli_live_run(&args->live, plan, (char *[]){ NULL }, &run->live);
	cli_screen_close();
	for (size_t i = 0; i < run->saved.count; i++)
		puts(run->saved.items[i]);
	tc_strings_free(&run->saved);
	tc_series_free(run->series);
	tc_recent_free(&run->recent);
	tc_analysis_free(run->view.analysis);
	tc_live_free(&run->live);
	return err;
}

static struct tc_error *check_args(const struct top_args *args, bool on_screen)
{
	const struct tc_selection *selection = &args->analysis.selection;
	bool saves = args->output || args->history;

	if (args->input && (args->live.duration || args->live.buffer_kb || args->no_irqs ||
			    args->no_syscalls || saves))
		return tc_error_new(TC_EUSAGE, "-i takes no -b, -o, --duration, --history, "
					       "--no-irqs or --no-syscalls: they are for tracing");
	if (!args->input && (selection->from.set || selection->to.set || args->analysis.instance))
		return tc_error_new(TC_EUSAGE, "-B, --from, --to and --around need -i FILE");
	if (saves && !on_screen)
		return tc_error_new(TC_EUSAGE, "-o and --history are for the key s, on a terminal");
	if ((args->no_irqs && (args->list == TC_TOP_INTERRUPTS || args->sort == TC_TOP_BY_IRQS)) ||
	    (args->no_syscalls &&
	     (args->list == TC_TOP_SYSCALLS || args->sort == TC_TOP_BY_SYSCALLS)))
		return tc_error_new(TC_EUSAGE, "--table or --sort asks for what is not traced");
	return NULL;
}

static struct tc_error *top_run(void *parsed, int argc, char **argv)
{
	struct top_args *args = parsed;
	struct top_run run = {
		.args = args,
		.view = { .list = args->list, .sort = args->sort },
		.on_screen = !args->batch && !args->json && cli_screen_is_possible(),
	};

	TC_TRY(argc ? cli_one_input(args->input, argc, argv, &args->input) : NULL);
	TC_TRY(check_args(args, run.on_screen));
	return args->input ? replay(&run) : watch(&run);
}

static struct tc_error *set_list(void *parsed, const char *word)
{
	struct top_args *args = parsed;

	args->has_list = true;
	return cli_top_find_list(word, &args->list);
}

static struct tc_error *set_sort(void *parsed, const char *word)
{
	struct top_args *args = parsed;

	for (args->sort = 0; tc_top_order_names[args->sort]; args->sort++) {
		if (tc_streq(word, tc_top_order_names[args->sort]))
			return NULL;
	}
	return tc_error_new(TC_EUSAGE, "'%s' is not cpu, wait, wakeup, switches, irqs or syscalls",
			    word);
}

static struct tc_error *set_history(void *parsed, const char *text)
{
	struct top_args *args = parsed;

	TC_TRY(tc_parse_duration(text, &args->history));
	return args->history ? NULL : tc_error_new(TC_EUSAGE, "it must be more than 0");
}

static const struct cli_option top_options[] = {
	CLI_SET(set_list, NULL, 0, "table", "tasks|processes|interrupts|syscalls",
		"the list to show (default: tasks)"),
	CLI_SET(set_sort, NULL, 0, "sort", "cpu|wait|wakeup|switches|irqs|syscalls",
		"the order of tasks and processes (default: cpu)"),
	CLI_INT(struct top_args, top, 'n', "top", "N", 0, INT32_MAX,
		"rows to show in each list; 0 for all"),
	CLI_FLAG(struct top_args, batch, 0, "batch", "print lines, even on a terminal"),
	CLI_INCLUDE(struct top_args, json, cli_json_lines_options),
	CLI_INT(struct top_args, count, 0, "count", "N", 1, INT64_MAX, "stop after N intervals"),
	CLI_INCLUDE(struct top_args, live, cli_live_options),
	CLI_FLAG(struct top_args, no_irqs, 0, "no-irqs", "do not trace interrupts"),
	CLI_FLAG(struct top_args, no_syscalls, 0, "no-syscalls",
		 "do not trace system calls, which cost the most"),
	CLI_STR(struct top_args, output, 'o', "output", "FILE",
		"the key s saves to FILE.N (default: trace.dat)"),
	CLI_SET(set_history, NULL, 0, "history", "TIME", "how much it saves (default: 10s)"),
	CLI_STR(struct top_args, input, 'i', "input", "FILE", "replay a trace instead of tracing"),
	CLI_ONCE(struct top_args, analysis.instance, 'B', "instance", "NAME",
		 "replay only this instance; '' is the top buffer"),
	CLI_INCLUDE(struct top_args, analysis.selection, cli_selection_options),
	CLI_END
};

static void top_cleanup(void *args)
{
	tc_selection_free(&((struct top_args *)args)->analysis.selection);
}

CLI_COMMAND(cmd_top) = {
	.name = "top",
	.summary = "watch which tasks use the CPUs, and which wait for them",
	.operands = "[FILE]",
	.group = CLI_GROUP_RECORD,
	.options = top_options,
	CLI_DEFAULTS(struct top_args, .top = -1, .live.every = TC_NSEC_PER_SEC),
	.run = top_run,
	.cleanup = top_cleanup,
};
