/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <dirent.h>
#include <inttypes.h>

#include "base/units.h"
#include "cli/filter-options.h"
#include "cli/output.h"
#include "spans/checkpoints.h"
#include "stream/copy.h"

#define MAX_STALE_NAMED 8

struct split_args {
	const char *input, *output;
	struct tc_split_limit limit;
	struct cli_filter_args filter;
	struct tc_copy_buffer *buffers;
	size_t nr_buffers;
	bool trim;
	struct cli_format_args format;
};

static struct tc_error *set_limit(void *parsed, enum tc_split_unit unit, const char *value,
				  uint64_t scale)
{
	struct tc_split_limit *limit = &((struct split_args *)parsed)->limit;
	int64_t count;

	if (limit->unit)
		return tc_error_new(TC_EUSAGE, "only one of -s, -m, -u, -e and -p can be given");
	TC_TRY(tc_parse_int(value, 1, (int64_t)(INT64_MAX / scale), &count));
	limit->unit = unit;
	limit->amount = count * scale;
	return NULL;
}

static struct tc_error *by_seconds(void *args, const char *value)
{
	return set_limit(args, TC_SPLIT_TIME, value, TC_NSEC_PER_SEC);
}

static struct tc_error *by_milliseconds(void *args, const char *value)
{
	return set_limit(args, TC_SPLIT_TIME, value, TC_NSEC_PER_MSEC);
}

static struct tc_error *by_microseconds(void *args, const char *value)
{
	return set_limit(args, TC_SPLIT_TIME, value, TC_NSEC_PER_USEC);
}

static struct tc_error *by_events(void *args, const char *value)
{
	return set_limit(args, TC_SPLIT_EVENTS, value, 1);
}

static struct tc_error *by_pages(void *args, const char *value)
{
	return set_limit(args, TC_SPLIT_PAGES, value, 1);
}

static struct tc_error *keep_cpu(void *parsed, const char *value)
{
	struct tc_selection *selection = &((struct split_args *)parsed)->filter.selection;
	int64_t cpu;

	TC_TRY(tc_parse_int(value, 0, TC_MAX_CPUS - 1, &cpu));
	TC_TRY_ALLOC(TC_PUSH(selection->cpus, selection->nr_cpus));
	selection->cpus[selection->nr_cpus - 1] = cpu;
	return NULL;
}

/* The top buffer's name is empty, and --top has no value. */
static struct tc_error *keep_buffer(void *parsed, const char *name)
{
	struct split_args *args = parsed;
	struct tc_copy_buffer *buffer = TC_PUSH(args->buffers, args->nr_buffers);

	TC_TRY_ALLOC(buffer);
	buffer->from = buffer->to = name ? name : "";
	return NULL;
}

static struct tc_error *make_top(void *parsed, const char *value TC_UNUSED)
{
	struct split_args *args = parsed;

	if (!args->nr_buffers || !*args->buffers[args->nr_buffers - 1].from)
		return tc_error_new(TC_EUSAGE, "must come after the -B that it is for");
	args->buffers[args->nr_buffers - 1].to = "";
	return NULL;
}

static struct tc_error *rename_buffer(void *parsed, const char *name)
{
	struct split_args *args = parsed;

	if (!args->nr_buffers)
		return tc_error_new(TC_EUSAGE, "must come after the --top or -B that it is for");
	args->buffers[args->nr_buffers - 1].to = name;
	return NULL;
}

static size_t last_buffer(const void *parsed)
{
	return ((const struct split_args *)parsed)->nr_buffers;
}

static const struct cli_option split_options[] = {
	CLI_STR(struct split_args, input, 'i', "input", "FILE",
		"trace to read (default: trace.dat)"),
	CLI_STR(struct split_args, output, 'o', "output", "FILE",
		"write FILE.1, or FILE.0001 and on (default: the input's name)"),
	CLI_CALL(by_seconds, 's', NULL, "N", "end a file after N seconds"),
	CLI_CALL(by_milliseconds, 'm', NULL, "N", "end a file after N milliseconds"),
	CLI_CALL(by_microseconds, 'u', NULL, "N", "end a file after N microseconds"),
	CLI_CALL(by_events, 'e', NULL, "N", "end a file after N events"),
	CLI_CALL(by_pages, 'p', NULL, "N", "end a file after N pages of each CPU"),
	CLI_FLAG(struct split_args, limit.repeat, 'r', NULL, "go on with more files, to the end"),
	CLI_FLAG(struct split_args, limit.per_cpu, 'c', NULL, "apply the limit to each CPU"),
	CLI_CALL(keep_cpu, 'C', NULL, "CPU", "only this CPU"),
	CLI_INCLUDE(struct split_args, filter, cli_filter_options),
	CLI_CALL(keep_buffer, 'B', NULL, "INSTANCE", "keep this instance (default: all buffers)"),
	CLI_CALL(keep_buffer, 0, "top", NULL, "keep the top buffer"),
	CLI_CALL(make_top, 't', NULL, NULL, "make the instance before this the top buffer"),
	CLI_SET(rename_buffer, last_buffer, 'b', NULL, "NAME", "rename the buffer before this"),
	CLI_FLAG(struct split_args, trim, 0, "trim",
		 "keep only the formats and symbols that the events use"),
	CLI_INCLUDE(struct split_args, format, cli_format_options),
	CLI_THREADS,
	CLI_END
};

static struct tc_error *set_range(struct tc_selection *selection, int argc, char **argv)
{
	if (argc > 2)
		return tc_error_new(TC_EUSAGE, "only a start and an end can be given, not '%s'",
				    argv[2]);
	for (int i = 0; i < argc; i++) {
		struct tc_time_bound *bound = i ? &selection->to : &selection->from;
		struct tc_error *err;

		if (bound->set)
			return tc_error_new(TC_EUSAGE, "the %s is given twice",
					    i ? "end" : "start");
		err = tc_error_wrap(tc_time_bound_parse(argv[i], bound), i ? "end" : "start");
		if (err && access(argv[i], F_OK) == 0)
			err = tc_error_hint(err, "the input goes after -i");
		TC_TRY(err);
		/* A plain 0 stands for the trace's own start or end. */
		bound->set = bound->relative || bound->value;
	}
	return NULL;
}

/* `name` is `stem`, a dot and a number, and is not among the `count` files that were written. */
static bool is_stale(const char *name, const char *stem, bool repeat, uint64_t count)
{
	const char *digits;
	char own[32];
	uint64_t number;

	if (!tc_starts_with(name, stem) || name[strlen(stem)] != '.')
		return false;
	digits = name + strlen(stem) + 1;
	if (!*digits || digits[strspn(digits, "0123456789")])
		return false;
	number = strtoull(digits, NULL, 10);
	snprintf(own, sizeof(own), "%0*" PRIu64, repeat ? 4 : 1, number);
	return !number || number > count || !tc_streq(own, digits);
}

static void warn_of_stale_files(const char *base, bool repeat, uint64_t count)
{
	const char *stem = tc_base_name(base);
	TC_AUTO_FREE char *folder = tc_format("%.*s.", (int)(stem - base), base);
	struct dirent **entries = NULL;
	int nr_entries = folder ? scandir(folder, &entries, NULL, versionsort) : 0;
	TC_AUTO_BUF names = { 0 };
	const char *last = NULL;
	size_t found = 0;

	for (int i = 0; i < nr_entries; i++) {
		if (!is_stale(entries[i]->d_name, stem, repeat, count))
			continue;
		last = entries[i]->d_name;
		if (found++ < MAX_STALE_NAMED)
			tc_buf_printf(&names, " %s", last);
	}
	if (found > MAX_STALE_NAMED)
		tc_buf_printf(&names, " and %zu more, up to %s", found - MAX_STALE_NAMED, last);
	if (found)
		cli_warn("%s.* also matches what this split did not write:%s", base,
			 tc_buf_str(&names));
	for (int i = 0; i < nr_entries; i++)
		free(entries[i]);
	free(entries);
}

static struct tc_error *split_run(void *parsed, int argc, char **argv)
{
	struct split_args *args = parsed;
	struct tc_copy_options options = {
		.selection = &args->filter.selection,
		.buffers = args->buffers,
		.nr_buffers = args->nr_buffers,
		.trim = args->trim,
		.ctx = &cli_context,
		.append = tc_checkpoints_append,
	};
	const char *base = args->output ? args->output : args->input;
	TC_AUTO(tc_trace) *trace = NULL;
	struct tc_split_totals totals;

	if (tc_streq(base, "-"))
		return tc_error_new(TC_EUSAGE, "name the files to write, with -o");
	TC_TRY(set_range(&args->filter.selection, argc, argv));
	TC_TRY(tc_trace_open_path(args->input, &cli_context, &trace));
	TC_TRY(cli_format_resolve(&args->format, tc_file_format(trace->files[0]), &options.format));
	cli_filter_check(&args->filter);
	cli_show_progress("splitting");
	cli_defer_signals();
	TC_TRY(tc_trace_split(trace, base, &options, &args->limit, &totals));
	warn_of_stale_files(base, args->limit.repeat, totals.files);
	if (!totals.events && !trace->sources->buffer->is_latency)
		cli_warn("no event was selected, so the file has none");
	tc_log(&cli_context, TC_LOG_INFO, "wrote %" PRIu64 " events to %" PRIu64 " file%s",
	       totals.events, totals.files, totals.files == 1 ? "" : "s");
	return cli_finish_reading(trace, &args->filter.selection);
}

static void split_cleanup(void *parsed)
{
	struct split_args *args = parsed;

	free(args->buffers);
	tc_selection_free(&args->filter.selection);
}

CLI_COMMAND(cmd_split) = {
	.name = "split",
	.summary = "cut a trace into smaller files",
	.operands = "[START [END]]",
	.group = CLI_GROUP_FILES,
	.options = split_options,
	CLI_DEFAULTS(struct split_args, .input = "trace.dat", CLI_FILTER_DEFAULTS(filter)),
	.run = split_run,
	.cleanup = split_cleanup,
};
