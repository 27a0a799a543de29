/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/filter-options.h"

#include "base/units.h"
#include "cli/output.h"

static struct tc_error *add_filter(void *parsed, const char *text)
{
	struct cli_filter_args *args = parsed;
	struct tc_filter_spec *spec = TC_PUSH(args->selection.filters, args->selection.nr_filters);

	TC_TRY_ALLOC(spec);
	*spec = (struct tc_filter_spec){ text, args->negate, .input = (int)args->nr_inputs - 1 };
	return NULL;
}

static struct tc_error *hide_hardirq(void *parsed, const char *value TC_UNUSED)
{
	((struct cli_filter_args *)parsed)->selection.hidden_flags |= TC_FLAG_HARDIRQ;
	return NULL;
}

static struct tc_error *hide_softirq(void *parsed, const char *value TC_UNUSED)
{
	((struct cli_filter_args *)parsed)->selection.hidden_flags |= TC_FLAG_SOFTIRQ;
	return NULL;
}

const struct cli_option cli_filter_options[] = {
	CLI_CALL(add_filter, 'F', "filter", "FILTER",
		 "only events that match: 'EVENTS: EXPRESSION'"),
	CLI_FLAG(struct cli_filter_args, negate, 'v', NULL,
		 "the filters after this leave out what they match"),
	CLI_INCLUDE(struct cli_filter_args, selection, cli_selection_options),
	CLI_CALL(hide_hardirq, 'I', NULL, NULL, "leave out events in hard interrupts"),
	CLI_CALL(hide_softirq, 'S', NULL, NULL, "leave out events in soft interrupts"),
	CLI_END
};

void cli_filter_check(const struct cli_filter_args *args)
{
	size_t count = args->selection.nr_filters;

	if (args->negate && (!count || !args->selection.filters[count - 1].negate))
		cli_warn("-v has no effect: it must come before the -F that it is for");
}

struct tc_error *cli_inputs_add(struct cli_inputs_args *args, const char *path)
{
	struct tc_trace_input *input = TC_PUSH(args->list, args->filter.nr_inputs);

	TC_TRY_ALLOC(input);
	input->path = path;
	return NULL;
}

static struct tc_error *add_input(void *parsed, const char *path)
{
	return cli_inputs_add(parsed, path);
}

/* That of the last input, or before any, that of them all. */
static struct tc_clock_options *current_clock(struct cli_inputs_args *args)
{
	size_t count = args->filter.nr_inputs;

	return count ? &args->list[count - 1].clock : &args->clock;
}

static struct tc_error *set_offset(void *parsed, const char *value)
{
	struct cli_inputs_args *args = parsed;

	if (!args->filter.nr_inputs)
		return tc_error_new(TC_EUSAGE, "must come after the -i that it is for");
	return tc_parse_int(value, INT64_MIN, INT64_MAX, &current_clock(args)->offset);
}

static struct tc_error *set_frequency(void *parsed, const char *value)
{
	int64_t hertz;

	TC_TRY(tc_parse_int(value, 1, INT64_MAX, &hertz));
	current_clock(parsed)->ticks_per_second = hertz;
	return NULL;
}

static size_t last_input(const void *parsed)
{
	return ((const struct cli_inputs_args *)parsed)->filter.nr_inputs;
}

const struct cli_option cli_inputs_options[] = {
	CLI_CALL(add_input, 'i', "input", "FILE", "trace to read; several are merged"),
	CLI_SET(set_offset, last_input, 0, "ts-offset", "N",
		"add N to the times of the last -i file"),
	CLI_SET(set_frequency, last_input, 0, "ts2secs", "HZ",
		"turn a counter of this frequency into seconds"),
	CLI_INCLUDE(struct cli_inputs_args, filter, cli_filter_options), CLI_END
};

struct tc_error *cli_inputs_open(struct cli_inputs_args *args, bool align, struct tc_trace **out)
{
	const struct tc_trace_options options = { .align = align, .ctx = &cli_context };

	cli_filter_check(&args->filter);
	if (!args->filter.nr_inputs)
		TC_TRY(cli_inputs_add(args, "trace.dat"));
	for (size_t i = 0; i < args->filter.nr_inputs; i++) {
		struct tc_clock_options *clock = &args->list[i].clock;

		clock->raw = args->clock.raw;
		clock->no_date = args->clock.no_date;
		if (!clock->ticks_per_second)
			clock->ticks_per_second = args->clock.ticks_per_second;
	}
	return tc_trace_open(args->list, args->filter.nr_inputs, &options, out);
}

void cli_inputs_free(struct cli_inputs_args *args)
{
	free(args->list);
	tc_selection_free(&args->filter.selection);
}
