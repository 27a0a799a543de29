/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/flight-options.h"

#include <ctype.h>

#include "base/units.h"
#include "cli/record-args.h"

#define DEFAULT_BEFORE (5 * TC_NSEC_PER_SEC)
#define DEFAULT_AFTER TC_NSEC_PER_SEC
#define DEFAULT_MEMORY (UINT64_C(128) << 20)
#define DEFAULT_RATE 6
#define DEFAULT_PERIOD (60 * TC_NSEC_PER_SEC)
#define LEAST_SIZE (UINT64_C(64) << 10)
#define SHORTEST_FILE (100 * TC_NSEC_PER_MSEC)
#define LONGEST_TIME (UINT64_C(366) * 24 * 3600 * TC_NSEC_PER_SEC)
#define MAX_RATE 10000
#define MAX_FILES 1000000

static struct tc_error *parse_time(const char *text, uint64_t *ns)
{
	TC_TRY(tc_parse_duration(text, ns));
	return *ns > LONGEST_TIME ? tc_error_new(TC_EUSAGE, "the most is a year") : NULL;
}

static struct tc_error *parse_size(const char *text, uint64_t *bytes)
{
	TC_TRY(tc_parse_size(text, bytes));
	return *bytes < LEAST_SIZE ? tc_error_new(TC_EUSAGE, "the least is 64K") : NULL;
}

static struct tc_error *parse_count(const char *text, int64_t most, uint64_t *out)
{
	int64_t count;

	TC_TRY(tc_parse_int(text, 1, most, &count));
	*out = count;
	return NULL;
}

static struct tc_error *set_before(void *context, const char *text)
{
	struct cli_flight_args *args = context;

	args->has_before = true;
	return parse_time(text, &args->flight.before);
}

static struct tc_error *set_after(void *context, const char *text)
{
	struct cli_flight_args *args = context;

	args->has_after = true;
	return parse_time(text, &args->flight.after);
}

static struct tc_error *set_memory(void *context, const char *text)
{
	return parse_size(text, &((struct cli_flight_args *)context)->flight.memory);
}

static struct tc_error *set_rate(void *context, const char *text)
{
	struct tc_flight_options *flight = &((struct cli_flight_args *)context)->flight;
	const char *slash = strchr(text, '/');
	TC_AUTO_FREE char *count = NULL;
	TC_AUTO_FREE char *time = NULL;

	if (!slash || !slash[1])
		return tc_error_new(TC_EUSAGE, "'%s' is not a rate such as 6/1m or 20/h", text);
	TC_TRY_ALLOC(count = strndup(text, slash - text));
	TC_TRY_ALLOC(
		time = tc_format("%s%s", isalpha((unsigned char)slash[1]) ? "1" : "", slash + 1));
	TC_TRY(parse_count(count, MAX_RATE, &flight->rate));
	return parse_time(time, &flight->period);
}

/* 10M is a size, and 10m a time. */
static struct tc_error *add_rotation(void *context, const char *text)
{
	struct tc_rotation_limit *limit = &((struct cli_flight_args *)context)->rotation;
	bool is_size = strpbrk(text, "kKMGTB");

	if (is_size ? limit->bytes : limit->time)
		return tc_error_new(TC_EUSAGE, "it takes one size and one time at most");
	if (is_size)
		return parse_size(text, &limit->bytes);
	if (!strpbrk(text, "smh"))
		return tc_error_new(TC_EUSAGE,
				    "'%s' is neither a size such as 100M nor a time such as 10m",
				    text);
	TC_TRY(parse_time(text, &limit->time));
	return limit->time < SHORTEST_FILE ? tc_error_new(TC_EUSAGE, "the least is 100ms") : NULL;
}

static struct tc_error *add_keep(void *context, const char *text)
{
	struct tc_series_options *series = &((struct cli_flight_args *)context)->series;
	bool is_size = text[strspn(text, "0123456789")];

	if (is_size ? series->keep_bytes : series->keep_files)
		return tc_error_new(TC_EUSAGE, "it takes one number and one size at most");
	return is_size ? parse_size(text, &series->keep_bytes) :
			 parse_count(text, MAX_FILES, &series->keep_files);
}

static struct tc_error *set_max_files(void *context, const char *text)
{
	return parse_count(text, INT64_MAX, &((struct cli_flight_args *)context)->series.max_files);
}

const struct cli_option cli_flight_options[] = {
	CLI_LIST(struct cli_flight_args, when.conditions, 0, "when", "CONDITION",
		 "with --flight, save a file at 'wakeup > 5ms' or 'EVENT: FILTER'"),
	CLI_INCLUDE(struct cli_flight_args, when.selection, cli_trigger_selection_options),
	CLI_LIST(struct cli_flight_args, when.names, 0, "name", "GLOB",
		 "only the functions, calls, interrupts or devices with this name trigger"),
	CLI_SET(set_before, NULL, 0, "before", "TIME",
		"save this much before a trigger (default: 5s)"),
	CLI_SET(set_after, NULL, 0, "after", "TIME", "save this much after it (default: 1s)"),
	CLI_SET(set_memory, NULL, 0, "memory", "SIZE",
		"the most memory for recent events (default: 128M)"),
	CLI_SET(set_rate, NULL, 0, "rate", "N/TIME", "the most triggers to save (default: 6/1m)"),
	CLI_CALL(add_rotation, 0, "rotate", "LIMIT",
		 "start a new FILE.N after this size or time: 100M, 10m"),
	CLI_CALL(add_keep, 0, "keep", "LIMIT",
		 "delete the oldest FILE.N beyond this number or size: 20, 1G"),
	CLI_SET(set_max_files, NULL, 0, "max-files", "N", "stop after this many FILE.N"),
	CLI_STR(struct cli_flight_args, series.command, 0, "exec", "COMMAND",
		"run this shell command with the name of each FILE.N"),
	CLI_END
};

static struct tc_error *needs(bool given, const char *option, const char *other)
{
	return given ? tc_error_new(TC_EUSAGE, "%s needs %s", option, other) : NULL;
}

static struct tc_error *check_without_when(const struct cli_flight_args *args)
{
	const struct tc_selection *selection = &args->when.selection;

	TC_TRY(needs(args->has_before, "--before", "--when"));
	TC_TRY(needs(args->has_after, "--after", "--when"));
	TC_TRY(needs(args->flight.memory, "--memory", "--when"));
	TC_TRY(needs(args->flight.rate, "--rate", "--when"));
	TC_TRY(needs(args->when.names.count, "--name", "--when"));
	TC_TRY(needs(selection->nr_cpus, "--cpu", "--when; -M chooses the CPUs to trace"));
	return needs(tc_selection_nr_tasks(selection), selection->nr_pids ? "--pid" : "--comm",
		     "--when; -P and --process choose the tasks to trace");
}

static struct tc_error *check_series(const struct record_args *record)
{
	const struct tc_series_options *series = &record->series.series;
	const char *either = "--flight or --rotate";

	if (series->command && !series->command[strspn(series->command, " \t")])
		return tc_error_new(TC_EUSAGE, "--exec: the command is empty");
	if (record->flight || cli_flight_rotates(&record->series))
		return NULL;
	TC_TRY(needs(series->keep_files || series->keep_bytes, "--keep", either));
	TC_TRY(needs(series->max_files, "--max-files", either));
	return needs(series->command, "--exec", either);
}

struct tc_error *cli_flight_finish(struct record_args *record)
{
	struct cli_flight_args *args = &record->series;
	struct tc_flight_options *flight = &args->flight;
	bool needs_top = false;

	TC_TRY(needs(args->when.conditions.count && !record->flight, "--when", "--flight"));
	TC_TRY(check_series(record));
	if (!args->when.conditions.count)
		return check_without_when(args);
	flight->before = args->has_before ? flight->before : DEFAULT_BEFORE;
	flight->after = args->has_after ? flight->after : DEFAULT_AFTER;
	flight->memory = flight->memory ?: DEFAULT_MEMORY;
	flight->period = flight->rate ? flight->period : DEFAULT_PERIOD;
	flight->rate = flight->rate ?: DEFAULT_RATE;
	TC_TRY(tc_when_new(&args->when, &flight->when));
	TC_TRY(tc_when_plan(flight->when, record->plan, &needs_top));
	record->private_buffer |= !needs_top;
	return NULL;
}

void cli_flight_free(struct cli_flight_args *args)
{
	tc_when_free(args->flight.when);
	tc_selection_free(&args->when.selection);
}
