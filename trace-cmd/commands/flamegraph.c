/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <sys/stat.h>

#include "analyze/flame.h"
#include "base/io.h"
#include "base/units.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "export/flame.h"
#include "stream/absent.h"
#include "table/gathering.h"

struct flamegraph_args {
	struct cli_analysis_args analysis;
	const char *output, *title, *baseline;
	struct tc_strings events;
	bool stacks, off_cpu, cpu_time, folded;
};

static const struct cli_option flamegraph_options[] = {
	CLI_STR(struct flamegraph_args, output, 'o', "output", "FILE",
		"file to write (default: flamegraph.svg; with --folded, standard output)"),
	CLI_FLAG(struct flamegraph_args, cpu_time, 0, "cpu-time",
		 "show where the CPU time went, by the samples of record --sample"),
	CLI_FLAG(struct flamegraph_args, off_cpu, 0, "off-cpu",
		 "show where tasks slept, by the time blocked"),
	CLI_FLAG(struct flamegraph_args, stacks, 0, "stacks",
		 "count stack traces, even if there are function graphs"),
	CLI_LIST(struct flamegraph_args, events, 'e', "event", "EVENT",
		 "count only the stack traces of this event (a glob)"),
	CLI_ONCE(struct flamegraph_args, baseline, 0, "baseline", "FILE",
		 "show what changed since this trace"),
	CLI_FLAG(struct flamegraph_args, folded, 0, "folded", "write folded stacks instead of SVG"),
	CLI_STR(struct flamegraph_args, title, 0, "title", "TEXT",
		"heading of the picture (default: the trace's name)"),
	CLI_INCLUDE(struct flamegraph_args, analysis, cli_analysis_options),
	CLI_END
};

static struct tc_error *check_args(const struct flamegraph_args *args, const char *input,
				   const char *output)
{
	struct stat from, to;

	if (args->off_cpu && (args->stacks || args->events.count))
		return tc_error_new(TC_EUSAGE,
				    "--off-cpu cannot be given with --stacks or --event");
	if (args->cpu_time && (args->off_cpu || args->stacks || args->events.count))
		return tc_error_new(
			TC_EUSAGE,
			"--cpu-time cannot be given with --off-cpu, --stacks or --event");
	if (args->folded && args->title)
		return tc_error_new(TC_EUSAGE, "folded stacks have no title");
	if (stat(input, &from) == 0 && stat(output, &to) == 0 && S_ISREG(to.st_mode) &&
	    from.st_dev == to.st_dev && from.st_ino == to.st_ino)
		return tc_error_new(TC_EUSAGE, "%s is the trace itself, and would be lost", output);
	return NULL;
}

static struct tc_error *write_flame(const struct flamegraph_args *args,
				    const struct tc_result *flame, uint64_t left_out,
				    const char *input, const char *output)
{
	TC_AUTO(tc_outfile) *file = NULL;

	cli_status_clear();
	TC_TRY(tc_outfile_open(output, &file));
	if (args->folded)
		TC_TRY(tc_flame_write_folded(flame, file->fd, output));
	else
		TC_TRY(tc_flame_write_svg(flame,
					  args->title	?:
						  input ? basename(input) :
							  "Several traces",
					  file->fd, output));
	TC_TRY(tc_outfile_commit(file));
	/* The picture says so itself. */
	if (args->folded && left_out)
		cli_warn("%s left out, cut by the trace's ends or by missing events: %s",
			 args->off_cpu ? "sleeps" : "calls", tc_show_count(left_out).text);
	if (!args->folded && !args->output)
		printf("Wrote %s\n", output);
	return NULL;
}

static struct tc_error *measure(const struct flamegraph_args *args, const char *path,
				struct cli_analysis *analysis, struct tc_analysis **out)
{
	const struct tc_flame_options options = {
		.kind = args->cpu_time ? TC_FLAME_CPU_TIME :
			args->off_cpu  ? TC_FLAME_OFF_CPU :
			args->stacks   ? TC_FLAME_STACKS :
					 TC_FLAME_ANY,
		.events = args->events,
	};

	TC_TRY(cli_analysis_open(&args->analysis, path, analysis));
	TC_TRY(tc_analysis_new(&tc_flame_analysis, analysis->trace, &analysis->spans, &options,
			       out));
	TC_TRY(cli_analysis_explain(analysis, tc_analysis_run(*out)));
	if ((*out)->engine)
		cli_warn_of_repeats((*out)->engine);
	return NULL;
}

struct drawing {
	struct flamegraph_args *args;
	const char *output;
	struct tc_analysis *before;
	struct tc_gathering *gathered; /* NULL with one input */
	char kind[32]; /* of what is gathered; empty if nothing is */
	uint64_t left_out;
};

static struct tc_error *gather(struct drawing *d, const char *input, const struct tc_result *result,
			       const char *kind)
{
	if (*d->kind &&
	    (!tc_streq(kind, d->kind) ||
	     result->durations_in_ticks != tc_gathering_result(d->gathered)->durations_in_ticks))
		return tc_error_new(TC_EUNSUPPORTED,
				    "%s: its %s cannot be drawn beside the %s of the first trace",
				    input, kind, d->kind);
	TC_TRY(tc_gathering_add(d->gathered, input, result, d->args->folded ? "stacks" : "frames"));
	snprintf(d->kind, sizeof(d->kind), "%s", kind);
	return tc_gathering_add(d->gathered, input, result, "total");
}

static struct tc_error *draw_one(void *drawing, const char *input)
{
	struct drawing *d = drawing;
	CLI_AUTO_ANALYSIS analysis = { 0 };
	TC_AUTO(tc_analysis) *flame = NULL;
	TC_AUTO_RESULT result = { 0 };
	TC_AUTO_CURSOR total = { 0 };
	uint64_t left_out;

	TC_TRY(tc_selection_watch(&d->args->analysis.selection));
	TC_TRY(measure(d->args, input, &analysis, &flame));
	TC_TRY(tc_analysis_result(flame, d->before, &result));
	TC_TRY(cli_read_record(&result, "total", &total));
	left_out = cli_number(&total, "left_out");
	if (!cli_number(&total, "weight"))
		return cli_analysis_explain(
			&analysis, tc_error_new(TC_EFAILED, "%s: nothing %sis left to draw", input,
						left_out ? "whole " : "that is selected "));
	d->left_out += left_out;
	TC_TRY(d->gathered ? gather(d, input, &result, cli_text(&total, "kind")) :
			     write_flame(d->args, &result, left_out, input, d->output));
	return cli_analysis_finish(&analysis);
}

static struct tc_error *flamegraph_run(void *parsed, int argc, char **argv)
{
	struct flamegraph_args *args = parsed;
	const struct tc_strings *inputs = &args->analysis.inputs;
	struct drawing d = { args, .output = args->output	  ?:
						     args->folded ? "-" :
								    "flamegraph.svg" };
	CLI_AUTO_ANALYSIS baseline = { 0 };
	TC_AUTO(tc_analysis) *before = NULL;
	TC_AUTO(tc_gathering) *gathered = NULL;
	struct tc_error *err;

	TC_TRY(cli_add_inputs(&args->analysis, argc, argv));
	for (size_t i = 0; i < inputs->count; i++)
		TC_TRY(check_args(args, inputs->items[i], d.output));
	if (args->baseline) {
		TC_TRY(check_args(args, args->baseline, d.output));
		TC_TRY(measure(args, args->baseline, &baseline, &before));
	}
	if (inputs->count > 1)
		TC_TRY(tc_gathering_new(&gathered));
	d.before = before;
	d.gathered = gathered;
	err = cli_for_each_input(inputs, draw_one, &d);
	if (*d.kind)
		err = tc_error_join(write_flame(args, tc_gathering_result(gathered), d.left_out,
						NULL, d.output),
				    err);
	return tc_error_join(err, before ? tc_trace_damage(baseline.trace) : NULL);
}

static void flamegraph_cleanup(void *args)
{
	tc_selection_free(&((struct flamegraph_args *)args)->analysis.selection);
}

CLI_COMMAND(cmd_flamegraph) = {
	.name = "flamegraph",
	.summary = "draw CPU samples, function graphs, stacks or sleeps as a flame graph",
	.operands = "[FILE]...",
	.group = CLI_GROUP_ANALYZE,
	.options = flamegraph_options,
	CLI_DEFAULTS(struct flamegraph_args, .output = NULL),
	.run = flamegraph_run,
	.cleanup = flamegraph_cleanup,
};
