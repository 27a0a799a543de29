/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/live.h"

#include "base/units.h"
#include "cli/output.h"
#include "cli/recording.h"

#define SHORTEST_INTERVAL (10 * TC_NSEC_PER_MSEC)

static struct tc_error *set_every(void *context, const char *text)
{
	struct cli_live_args *args = context;

	TC_TRY(tc_parse_duration(text, &args->every));
	return args->every < SHORTEST_INTERVAL ? tc_error_new(TC_EUSAGE, "the least is 10ms") :
						 NULL;
}

static struct tc_error *set_duration(void *context, const char *text)
{
	struct cli_live_args *args = context;

	TC_TRY(tc_parse_duration(text, &args->duration));
	return args->duration ? NULL : tc_error_new(TC_EUSAGE, "it must be more than 0");
}

const struct cli_option cli_live_options[] = {
	CLI_SET(set_every, NULL, 0, "every", "TIME", "answer for each interval of this length"),
	CLI_SET(set_duration, NULL, 0, "duration", "TIME", "stop after this long, such as 5s"),
	CLI_INT(struct cli_live_args, buffer_kb, 'b', NULL, "KB", 1, INT32_MAX,
		"the size of each CPU's ring buffer"),
	CLI_END
};

struct tc_error *cli_live_run(const struct cli_live_args *args, struct tc_plan *plan, char **argv,
			      struct tc_live *live)
{
	struct record_args record = { .plan = plan,
				      .session = { .no_symbols = live->no_symbols,
						   .self_reported = true },
				      .private_buffer = true,
				      .quiet = true,
				      .to_stderr = true,
				      .duration = args->duration };

	plan->buffers->used = true;
	plan->buffers->size_kb = args->buffer_kb ? (uint64_t)args->buffer_kb :
						   plan->buffers->size_kb;
	live->ctx = &cli_context;
	live->every = args->every;
	TC_TRY(record_args_finish(&record, *argv));
	TC_TRY(tc_live_init(live, plan, &record.session));
	return recording_run(&record, argv, &live->consumer);
}
