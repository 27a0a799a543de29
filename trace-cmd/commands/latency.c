/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/latency.h"

#include "cli/live-answers.h"
#include "cli/output.h"

#define ROWS_IN_TEXT 15
#define KINDS                                                                                      \
	"wakeup|preempt|sleep|lock|irq|syscall|function|block|marker|timerlat|osnoise|irqsoff|"    \
	"kvm|workqueue|reclaim"

struct latency_args {
	struct cli_analysis_args analysis;
	struct cli_tables_args tables;
	const char *between[2];
	const char *baseline;
	struct tc_strings names;
	const char *by;
	unsigned int sort;
	int64_t worst; /* -1 if not given */
	bool histograms, in_kernel;
	struct cli_interval_args intervals;
	struct tc_strings operands;
};

static struct tc_error *set_between(void *parsed, const char *value)
{
	struct latency_args *args = parsed;

	if (args->between[0])
		return tc_error_new(TC_EUSAGE,
				    "it takes two values, once: --between A.field B.field");
	args->between[0] = value;
	return NULL;
}

static struct tc_error *set_sort(void *parsed, const char *value)
{
	struct latency_args *args = parsed;

	for (args->sort = 1; tc_latency_sorts[args->sort]; args->sort++) {
		if (tc_streq(value, tc_latency_sorts[args->sort]))
			return NULL;
	}
	return tc_error_new(TC_EUSAGE, "'%s' is not max, p99, p50, total, self or count", value);
}

static const struct cli_option latency_options[] = {
	CLI_CALL(set_between, 0, "between", "EVENT.field",
		 "instead of a kind: from this event to a second one, which follows"),
	CLI_ONCE(struct latency_args, baseline, 0, "baseline", "FILE",
		 "show what changed since this trace"),
	CLI_ONCE(struct latency_args, by, 0, "by",
		 "task|comm|process|name|cpu|type|lock|caller|stack|waker",
		 "what a row is; or a field of the events of --between"),
	CLI_LIST(struct latency_args, names, 0, "name", "GLOB",
		 "only the functions, calls, interrupts or devices with this name"),
	CLI_SET(set_sort, NULL, 0, "sort", "max|p99|p50|total|self|count",
		"order of the rows (default: max)"),
	CLI_INT(struct latency_args, worst, 0, "worst", "N", 0, TC_LATENCY_MAX_WORST,
		"worst cases to explain (default: 3)"),
	CLI_FLAG(struct latency_args, histograms, 0, "histograms", "draw a histogram for each row"),
	CLI_INCLUDE(struct latency_args, intervals, cli_interval_options),
	CLI_FLAG(struct latency_args, in_kernel, 0, "in-kernel",
		 "with --live: let the kernel count, and read no events"),
	CLI_INCLUDE(struct latency_args, analysis, cli_analysis_options),
	CLI_INCLUDE(struct latency_args, tables, cli_tables_options),
	CLI_END
};

static struct tc_error *latency_operand(void *parsed, const char *text)
{
	struct latency_args *args = parsed;

	if (args->between[0] && !args->between[1])
		args->between[1] = text;
	else
		TC_TRY_ALLOC(tc_strings_add(&args->operands, text));
	return NULL;
}

static struct tc_error *resolve_kind(struct latency_args *args, struct tc_latency_options *options)
{
	int first = args->between[0] ? 0 : 1;
	const struct tc_latency_kind *kind;

	if (args->between[0] && !args->between[1])
		return tc_error_new(TC_EUSAGE, "--between takes two values, such as "
					       "sched_waking.pid sched_switch.next_pid");
	if ((int)args->operands.count < first)
		return tc_error_hint(tc_error_new(TC_EUSAGE, "latency of what?"),
				     "give one of " KINDS ", or --between A.field B.field");
	if (first) {
		options->kind = args->operands.items[0];
		TC_TRY(tc_latency_kind_find(options->kind, &kind));
	} else {
		options->between =
			(struct tc_strings){ .items = (char **)args->between, .count = 2 };
	}
	if (args->intervals.live)
		return NULL;
	return cli_add_inputs(&args->analysis, (int)args->operands.count - first,
			      args->operands.items + first);
}

static struct tc_error *resolve_table(const struct latency_args *args,
				      struct tc_latency_options *options)
{
	options->names = args->names;
	options->by = args->by;
	options->sort = args->sort;
	options->top = cli_tables_top(&args->tables, ROWS_IN_TEXT);
	options->worst = args->worst < 0 ? TC_LATENCY_WORST : args->worst;
	options->compared = args->baseline;
	if (args->baseline && (args->worst >= 0 || args->histograms))
		return tc_error_new(TC_EUSAGE, "--baseline shows no worst cases or histograms");
	return NULL;
}

static void check(const struct cli_question *q, struct tc_analysis *analysis)
{
	const struct latency_args *args = q->context;

	if (args->names.count && !((struct tc_latency *)analysis)->nr_groups)
		cli_warn(
			"%s has nothing to time that --name matches; --by name, without it, lists the names",
			tc_file_name(analysis->trace->files[0]));
}

static struct tc_error *print(const struct cli_question *q, struct cli_tables *t,
			      const struct tc_result *result)
{
	return cli_print_latency(t, result, ((const struct latency_args *)q->context)->histograms);
}

static struct tc_error *ask_live(const struct latency_args *args, const struct cli_question *q,
				 struct tc_latency_options *options)
{
	size_t first = !!options->kind, count = args->operands.count - first;
	TC_AUTO_FREE char **command = calloc(count + 1, sizeof(*command));

	TC_TRY_ALLOC(command);
	if (args->baseline)
		return tc_error_new(TC_EUSAGE, "--baseline cannot go with --live");
	if (args->in_kernel && args->worst > 0)
		return tc_error_new(TC_EUSAGE,
				    "--in-kernel reads no events, so it has no worst cases");
	for (size_t i = 0; i < count; i++)
		command[i] = args->operands.items[first + i];
	options->binned = args->in_kernel;
	return cli_ask_latency_live(q, &args->intervals.run, options, command);
}

static struct tc_error *latency_run(void *parsed, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	struct latency_args *args = parsed;
	struct tc_latency_options options = { 0 };
	const struct cli_question q = { &args->analysis,      &args->tables,  "groups",
					&tc_latency_analysis, &options,	      args->baseline,
					.check = check,	      .print = print, .context = args };

	TC_TRY(cli_interval_check(&args->intervals, &args->analysis));
	if (args->in_kernel && !args->intervals.live)
		return tc_error_new(TC_EUSAGE, "--in-kernel needs --live");
	TC_TRY(resolve_kind(args, &options));
	TC_TRY(resolve_table(args, &options));
	return args->intervals.live ? ask_live(args, &q, &options) : cli_ask(&q);
}

static void latency_cleanup(void *args)
{
	tc_strings_free(&((struct latency_args *)args)->operands);
	tc_selection_free(&((struct latency_args *)args)->analysis.selection);
}

CLI_COMMAND(cmd_latency) = {
	.name = "latency",
	.summary = "show what was slow, and why",
	.operands = KINDS " [FILE]...",
	.group = CLI_GROUP_ANALYZE,
	.options = latency_options,
	.operand = latency_operand,
	CLI_DEFAULTS(struct latency_args, .tables.top = -1, .worst = -1),
	.run = latency_run,
	.cleanup = latency_cleanup,
};
