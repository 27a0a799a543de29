/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/latency.h"

#include "cli/analysis.h"
#include "cli/output.h"
#include "cli/shared-options.h"
#include "stream/absent.h"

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
	bool histograms;
	char *operands[3];
	int nr_operands;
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
		 "task|comm|name|cpu|type|lock|caller|stack|waker",
		 "what a row is; or a field of the events of --between"),
	CLI_LIST(struct latency_args, names, 0, "name", "GLOB",
		 "only the functions, calls, interrupts or devices with this name"),
	CLI_SET(set_sort, NULL, 0, "sort", "max|p99|p50|total|self|count",
		"order of the rows (default: max)"),
	CLI_INT(struct latency_args, worst, 0, "worst", "N", 0, TC_LATENCY_MAX_WORST,
		"worst cases to explain (default: 3)"),
	CLI_FLAG(struct latency_args, histograms, 0, "histograms", "draw a histogram for each row"),
	CLI_INCLUDE(struct latency_args, analysis, cli_analysis_options),
	CLI_INCLUDE(struct latency_args, tables, cli_tables_options),
	CLI_END
};

static struct tc_error *latency_operand(void *parsed, const char *text)
{
	struct latency_args *args = parsed;

	if (args->between[0] && !args->between[1])
		args->between[1] = text;
	else if (args->nr_operands < (int)TC_ARRAY_SIZE(args->operands))
		args->operands[args->nr_operands++] = (char *)text;
	return NULL;
}

static struct tc_error *resolve_kind(struct latency_args *args, struct tc_latency_options *options,
				     const char **path)
{
	int first = args->between[0] ? 0 : 1;
	const struct tc_latency_kind *kind;

	if (args->between[0] && !args->between[1])
		return tc_error_new(TC_EUSAGE, "--between takes two values, such as "
					       "sched_waking.pid sched_switch.next_pid");
	if (args->nr_operands < first)
		return tc_error_hint(tc_error_new(TC_EUSAGE, "latency of what?"),
				     "give one of " KINDS ", or --between A.field B.field");
	if (first) {
		options->kind = args->operands[0];
		TC_TRY(tc_latency_kind_find(options->kind, &kind));
	} else {
		options->between =
			(struct tc_strings){ .items = (char **)args->between, .count = 2 };
	}
	return cli_one_input(args->analysis.input, args->nr_operands - first,
			     args->operands + first, path);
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

static struct tc_error *measure(const struct latency_args *args,
				const struct tc_latency_options *options, const char *path,
				struct cli_analysis *analysis, struct tc_analysis **out)
{
	TC_TRY(cli_analysis_open(&args->analysis, path, analysis));
	TC_TRY(tc_analysis_new(&tc_latency_analysis, analysis->trace, &analysis->spans, options,
			       out));
	TC_TRY(cli_analysis_explain(analysis, tc_analysis_run(*out)));
	cli_warn_of_repeats((*out)->engine);
	if (args->names.count && !((struct tc_latency *)*out)->nr_groups)
		cli_warn(
			"%s has nothing to time that --name matches; --by name, without it, lists the names",
			path);
	return NULL;
}

/* A task that was met in one of two traces may be missing from the other. */
static struct tc_error *finish_afresh(struct latency_args *args,
				      const struct cli_analysis *analysis)
{
	TC_TRY(tc_selection_watch(&args->analysis.selection));
	return cli_analysis_finish(analysis);
}

static struct tc_error *latency_run(void *parsed, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	struct latency_args *args = parsed;
	struct tc_latency_options options = { 0 };
	CLI_AUTO_ANALYSIS analysis = { 0 };
	CLI_AUTO_ANALYSIS baseline = { 0 };
	TC_AUTO(tc_analysis) *now = NULL;
	TC_AUTO(tc_analysis) *before = NULL;
	TC_AUTO_RESULT result = { 0 };
	TC_AUTO(cli_tables) *tables = NULL;
	const char *path = NULL;
	struct tc_error *err;

	TC_TRY(resolve_kind(args, &options, &path));
	TC_TRY(resolve_table(args, &options));
	TC_TRY(measure(args, &options, path, &analysis, &now));
	if (args->baseline)
		TC_TRY(measure(args, &options, args->baseline, &baseline, &before));
	TC_TRY(tc_analysis_result(now, before, &result));
	TC_TRY(cli_tables_new(&args->tables, "groups", &result, &tables));
	TC_TRY(cli_print_latency(tables, &result, args->histograms));
	TC_TRY(cli_tables_finish(tables));
	if (!args->baseline)
		return cli_analysis_finish(&analysis);
	err = finish_afresh(args, &analysis);
	return tc_error_join(err, finish_afresh(args, &baseline));
}

static void latency_cleanup(void *args)
{
	tc_selection_free(&((struct latency_args *)args)->analysis.selection);
}

CLI_COMMAND(cmd_latency) = {
	.name = "latency",
	.summary = "show what was slow, and why",
	.operands = KINDS " [FILE]",
	.group = CLI_GROUP_ANALYZE,
	.options = latency_options,
	.operand = latency_operand,
	CLI_DEFAULTS(struct latency_args, .tables.top = -1, .worst = -1),
	.run = latency_run,
	.cleanup = latency_cleanup,
};
