/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/tally.h"

#include <inttypes.h>
#include <libgen.h>

#include "base/escape.h"
#include "base/units.h"
#include "cli/output.h"
#include "dat/spool.h"

struct tc_cpu_counts tally_total(struct tc_session *session)
{
	const struct tc_meta *meta = tc_session_meta(session);
	struct tc_cpu_counts total = { 0 };

	for (size_t i = 0; i < meta->nr_buffers; i++) {
		for (uint32_t cpu = 0; cpu < meta->buffers[i].nr_cpus; cpu++) {
			struct tc_cpu_counts counts = tc_session_counts(session, i, cpu);

			total.kept += counts.kept;
			total.lost += counts.lost;
			total.bytes += counts.bytes;
		}
	}
	return total;
}

void tally_say_losses(const struct record_args *args, struct tc_session *session,
		      const char *advice)
{
	const struct tc_meta *meta = tc_session_meta(session);
	uint64_t lost = tally_total(session).lost;

	if (lost && args->quiet)
		cli_warn("%" PRIu64 " events lost: %s", lost, advice);
	for (size_t i = 0; lost && i < meta->nr_buffers; i++) {
		const char *heading = meta->buffers[i].name;

		for (uint32_t cpu = 0; cpu < meta->buffers[i].nr_cpus; cpu++) {
			uint64_t here = tc_session_counts(session, i, cpu).lost;

			if (!here)
				continue;
			if (*heading)
				record_say(args, "Buffer: %s", heading);
			heading = "";
			record_say(args, "CPU %u: %" PRIu64 " events lost", cpu, here);
		}
	}
	if (lost)
		record_say(args, "To lose fewer, %s.", advice);
}

void tally_say_total(const struct record_args *args, struct tc_session *session, const char *place,
		     uint64_t file_size)
{
	const struct tc_meta *meta = tc_session_meta(session);
	struct tc_cpu_counts total = tally_total(session);
	TC_AUTO_BUF line = { 0 };
	bool has_records = false, has_text = false;

	for (size_t i = 0; i < meta->nr_buffers; i++) {
		has_text |= meta->buffers[i].is_latency;
		has_records |= !meta->buffers[i].is_latency && meta->buffers[i].nr_cpus;
	}
	tc_escape_terminal(&line, place, strlen(place), false);
	tc_buf_puts(&line, ": ");
	if (has_text)
		tc_buf_printf(&line, "the worst latency%s", has_records ? ", " : "");
	if (has_records && args->max_kb)
		tc_buf_printf(&line, "the newest %" PRId64 " KiB a CPU, of ", args->max_kb);
	if (has_records)
		tc_buf_printf(&line, "%" PRIu64 " event%s %s, ", total.kept,
			      total.kept == 1 ? "" : "s", args->max_kb ? "read" : "kept");
	if (has_records && total.lost)
		tc_buf_printf(&line, "%" PRIu64 " lost", total.lost);
	else if (has_records)
		tc_buf_puts(&line, "none lost");
	if (tc_session_was_disturbed(session))
		tc_buf_puts(&line, " while tracing ran as set up (it was stopped or changed)");
	if (file_size)
		tc_buf_printf(&line, ", %s", tc_show_size(file_size).text);
	record_say(args, "%s", tc_buf_str(&line));
}

void tally_warn_of_spools(const char *output, const char *temp_dir)
{
	const char *base = tc_base_name(output);
	TC_AUTO_FREE char *own = tc_format("%s.spool", base);
	TC_AUTO_FREE char *copy = strdup(output);
	TC_AUTO_STRINGS folders = { 0 };

	if (!own || !copy)
		return;
	tc_error_free(tc_spool_find_abandoned(temp_dir ? temp_dir : dirname(copy), &folders));
	for (size_t i = 0; i < folders.count; i++) {
		const char *folder = folders.items[i];

		/* The new spool speaks up for the one that is in its way. */
		if (!tc_streq(tc_base_name(folder), own))
			cli_warn("%s holds a recording that did not finish: 'trace-cmd restore' "
				 "makes its file",
				 folder);
	}
}
