/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spans/cpu-stats.h"

#define HEADING "\nBuffer: "

static uint64_t statistic(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

bool tc_cpu_stats_next(const struct tc_source *source, struct tc_cpu_stats *stats)
{
	const struct tc_meta *meta = tc_file_meta(source->file);
	const char *wanted = source->buffer->name;

	while (stats->next_option < meta->nr_options) {
		const struct tc_option *option = &meta->options[stats->next_option++];
		const char *text = option->payload.data, *name;

		if (option->id != TC_OPTION_CPUSTAT)
			continue;
		if (tc_starts_with(text, HEADING))
			stats->buffer = text + strlen(HEADING);
		name = stats->buffer ? stats->buffer : "";
		if (strcspn(name, "\n") != strlen(wanted) || !tc_starts_with(name, wanted))
			continue;
		stats->cpu = (uint32_t)statistic(text, "CPU: ");
		stats->overwritten = statistic(text, "\noverrun: ");
		stats->dropped = statistic(text, "\ndropped events: ");
		stats->commit_overruns = statistic(text, "\ncommit overrun: ");
		return true;
	}
	return false;
}
