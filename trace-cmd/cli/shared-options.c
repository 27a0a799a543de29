/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/shared-options.h"

#include "base/units.h"
#include "cli/output.h"
#include "stream/absent.h"

#define AROUND_WIDTH "100ms"

/* The selection whose range came from --around. */
static const struct tc_selection *centred;

static struct tc_error *two_ranges(void)
{
	return tc_error_new(TC_EUSAGE, "--around cannot be given with --from or --to");
}

static struct tc_error *set_from(void *args, const char *value)
{
	struct tc_selection *selection = args;

	return selection == centred ? two_ranges() : tc_time_bound_parse(value, &selection->from);
}

static struct tc_error *set_to(void *args, const char *value)
{
	struct tc_selection *selection = args;

	return selection == centred ? two_ranges() : tc_time_bound_parse(value, &selection->to);
}

static struct tc_error *set_around(void *args, const char *value)
{
	const char *comma = strchrnul(value, ',');
	TC_AUTO_FREE char *time = strndup(value, comma - value);
	struct tc_selection *selection = args;
	struct tc_time_bound middle, width;
	uint64_t half;

	TC_TRY_ALLOC(time);
	if (selection != centred && (selection->from.set || selection->to.set))
		return two_ranges();
	TC_TRY(tc_time_bound_parse(time, &middle));
	TC_TRY(tc_error_wrap(tc_time_bound_parse(*comma ? comma + 1 : AROUND_WIDTH, &width),
			     "the width"));
	centred = selection;
	selection->from = selection->to = middle;
	half = width.value / 2;
	selection->from.value -= TC_MIN(half, middle.value);
	selection->to.value += TC_MIN(half, UINT64_MAX - middle.value);
	if (middle.ticks) {
		half = (width.ticks ?: width.value) / 2;
		selection->from.ticks -= TC_MIN(half, middle.ticks - 1);
		selection->to.ticks += TC_MIN(half, UINT64_MAX - middle.ticks);
	}
	return NULL;
}

static struct tc_error *add_cpu_range(struct tc_selection *selection, char *range)
{
	char *dash = strchr(range + 1, '-');
	int64_t first, last;

	if (dash)
		*dash = '\0';
	TC_TRY(tc_parse_int(range, 0, TC_MAX_CPUS - 1, &first));
	TC_TRY(tc_parse_int(dash ? dash + 1 : range, first, TC_MAX_CPUS - 1, &last));
	for (int64_t cpu = first; cpu <= last; cpu++) {
		uint32_t *slot = TC_PUSH(selection->cpus, selection->nr_cpus);

		TC_TRY_ALLOC(slot);
		*slot = cpu;
	}
	return NULL;
}

static struct tc_error *split_list(const char *value, const char *separators,
				   struct tc_strings *items)
{
	size_t before = items->count;

	TC_TRY_ALLOC(tc_strings_split(items, value, separators));
	return items->count > before ? NULL : tc_error_new(TC_EUSAGE, "the list is empty");
}

static struct tc_error *add_cpus(void *args, const char *value)
{
	TC_AUTO_STRINGS ranges = { 0 };

	TC_TRY(split_list(value, ",:", &ranges));
	for (size_t i = 0; i < ranges.count; i++)
		TC_TRY(add_cpu_range(args, ranges.items[i]));
	return NULL;
}

static struct tc_error *add_pids(void *args, const char *value)
{
	struct tc_selection *selection = args;
	TC_AUTO_STRINGS pids = { 0 };

	TC_TRY(split_list(value, ",:", &pids));
	for (size_t i = 0; i < pids.count; i++) {
		int32_t *slot;
		int64_t pid;

		TC_TRY(tc_parse_int(pids.items[i], 0, INT32_MAX, &pid));
		slot = TC_PUSH(selection->pids, selection->nr_pids);
		TC_TRY_ALLOC(slot);
		*slot = (int32_t)pid;
	}
	return tc_selection_watch(selection);
}

static struct tc_error *add_comms(void *args, const char *value)
{
	struct tc_selection *selection = args;

	TC_TRY(split_list(value, ",", &selection->comms));
	return tc_selection_watch(selection);
}

static struct tc_error *add_processes(void *args, const char *value)
{
	struct tc_selection *selection = args;

	TC_TRY(split_list(value, ",", &selection->processes));
	return tc_selection_watch(selection);
}

const struct cli_option cli_range_options[] = {
	CLI_SET(set_from, NULL, 0, "from", "TIME",
		"start at TIME: seconds, or +1.5s from the start"),
	CLI_SET(set_to, NULL, 0, "to", "TIME", "end at TIME"),
	CLI_SET(set_around, NULL, 0, "around", "TIME[,WIDTH]",
		"only the " AROUND_WIDTH ", or WIDTH, with TIME in the middle"),
	CLI_END
};

const struct cli_option cli_selection_options[] = {
	CLI_INCLUDE_HERE(cli_range_options),
	CLI_CALL(add_cpus, 0, "cpu", "LIST", "only these CPUs: 0,2-3"),
	CLI_CALL(add_pids, 0, "pid", "LIST", "only the tasks with these ids"),
	CLI_CALL(add_comms, 0, "comm", "LIST", "only the tasks with these names (globs)"),
	CLI_CALL(add_processes, 0, "process", "LIST",
		 "only the threads of these processes: ids or names"),
	CLI_END
};

const struct cli_option cli_trigger_selection_options[] = {
	CLI_CALL(add_cpus, 0, "cpu", "LIST", "only these CPUs trigger: 0,2-3"),
	CLI_CALL(add_pids, 0, "pid", "LIST", "only the tasks with these ids trigger"),
	CLI_CALL(add_comms, 0, "comm", "LIST", "only the tasks with these names (globs) trigger"),
	CLI_END
};

struct tc_error *cli_finish_reading(struct tc_trace *trace, const struct tc_selection *selection)
{
	return tc_selection_finish(selection, trace,
				   &(struct tc_absent_options){ .ctx = &cli_context });
}

const struct cli_option cli_format_options[] = {
	CLI_INT(struct cli_format_args, version, 0, "file-version", "6|7", 6, 7,
		"version of the file to write"),
	CLI_STR(struct cli_format_args, compression, 0, "compression", "zstd|zlib|none|any",
		"compression of the file to write"),
	CLI_END
};

struct tc_error *cli_format_resolve(const struct cli_format_args *args,
				    struct tc_file_format fallback, struct tc_file_format *out)
{
	*out = fallback;
	if (args->compression)
		TC_TRY(tc_error_wrap(tc_codec_parse(args->compression, &out->codec),
				     "--compression"));
	if (args->version)
		out->version = args->version;
	else if (out->codec != TC_CODEC_NONE)
		out->version = 7;
	if (out->version == 7)
		return NULL;
	if (out->codec != TC_CODEC_NONE && args->compression && !tc_streq(args->compression, "any"))
		return tc_error_new(TC_EUSAGE, "a version 6 file cannot be compressed");
	out->codec = TC_CODEC_NONE;
	return NULL;
}

struct tc_error *cli_one_input(const char *option, int argc, char **argv, const char **path)
{
	if (argc + !!option > 1)
		return tc_error_new(TC_EUSAGE, "only one input can be given, and '%s' is another",
				    argv[argc - 1]);
	*path = option ? option : argc ? argv[0] : "trace.dat";
	return NULL;
}
