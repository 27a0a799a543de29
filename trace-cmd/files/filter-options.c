/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "files/filter-options.h"

#include "cli/output.h"

enum { IN_HARDIRQ = 0x08, IN_SOFTIRQ = 0x10 };

static struct tc_error *add_filter(void *parsed, const char *text)
{
	struct cli_filter_args *args = parsed;

	return cli_add_filter(&args->selection, text, args->negate, (int)args->inputs_so_far - 1);
}

static struct tc_error *hide_hardirq(void *parsed, const char *value TC_UNUSED)
{
	((struct cli_filter_args *)parsed)->selection.hidden_flags |= IN_HARDIRQ;
	return NULL;
}

static struct tc_error *hide_softirq(void *parsed, const char *value TC_UNUSED)
{
	((struct cli_filter_args *)parsed)->selection.hidden_flags |= IN_SOFTIRQ;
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

void cli_show_progress(void *what, double fraction)
{
	cli_progress(what, fraction);
}
