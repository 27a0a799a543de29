/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/osnoise.h"

#include <inttypes.h>

#include "kernel/tracefs.h"

/* The buffer that runs it, or NULL. */
static const struct tc_plan_buffer *find_tracer(const struct tc_plan *plan, const char *tracer)
{
	for (size_t i = 0; i < plan->nr_buffers; i++) {
		if (plan->buffers[i].tracer && tc_streq(plan->buffers[i].tracer, tracer))
			return &plan->buffers[i];
	}
	return NULL;
}

struct tc_error *tc_osnoise_check(const struct tc_plan *plan)
{
	const struct tc_plan_osnoise *wish = &plan->osnoise;
	bool timerlat = find_tracer(plan, "timerlat"), osnoise = find_tracer(plan, "osnoise");

	if (wish->stack_us && !timerlat)
		return tc_error_new(TC_EUSAGE, "--stack-at needs -p timerlat");
	if (wish->runtime_us && !osnoise)
		return tc_error_new(TC_EUSAGE, "--tracer-runtime needs -p osnoise");
	if ((wish->cpus || wish->period_us || tc_osnoise_may_stop(plan)) && !timerlat && !osnoise)
		return tc_error_new(TC_EUSAGE, "--tracer-cpus, --tracer-period, --stop-at and "
					       "--stop-at-total need -p timerlat or -p osnoise");
	if (wish->period_us && wish->runtime_us > wish->period_us)
		return tc_error_new(TC_EUSAGE, "--tracer-runtime is longer than --tracer-period");
	return NULL;
}

static struct tc_error *set(struct tc_journal *journal, const char *file, uint64_t microseconds)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRIu64, microseconds);
	return microseconds ? tc_journal_set(journal, "", file, text) : NULL;
}

struct tc_error *tc_osnoise_apply(const struct tc_plan *plan, struct tc_journal *journal)
{
	const struct tc_plan_osnoise *wish = &plan->osnoise;

	if (wish->cpus)
		TC_TRY(tc_journal_set(journal, "", "osnoise/cpus", wish->cpus));
	if (find_tracer(plan, "timerlat"))
		TC_TRY(set(journal, "osnoise/timerlat_period_us", wish->period_us));
	if (find_tracer(plan, "osnoise")) {
		/* The kernel keeps the runtime within the period at each step, forth and back. */
		TC_TRY(set(journal, "osnoise/runtime_us", !!wish->period_us));
		TC_TRY(set(journal, "osnoise/period_us", wish->period_us));
		TC_TRY(set(journal, "osnoise/runtime_us", wish->runtime_us ?: wish->period_us));
	}
	TC_TRY(set(journal, "osnoise/stop_tracing_us", wish->stop_us));
	TC_TRY(set(journal, "osnoise/stop_tracing_total_us", wish->stop_total_us));
	return set(journal, "osnoise/print_stack", wish->stack_us);
}

bool tc_osnoise_has_stopped(const struct tc_plan *plan)
{
	const struct tc_plan_buffer *buffer = find_tracer(plan, "timerlat") ?:
						      find_tracer(plan, "osnoise");

	return tc_osnoise_may_stop(plan) && buffer &&
	       tc_tracefs_holds(buffer->name, "tracing_on", "0");
}
