/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The recorder, for a file, with no workload and no signals. */
#include "api/boundary.h"
#include "record/recorder.h"

#define KNOWN_FLAGS                                                                                \
	(TRACECMD_RECORD_CHILDREN | TRACECMD_RECORD_STACKS | TRACECMD_RECORD_DATE |                \
	 TRACECMD_RECORD_IGNORE_MISSING)

struct tracecmd_recording {
	char *path;
	struct tc_api_context ctx;
	struct tc_recorder_options options;
	struct tc_plan *plan;
	struct tc_plan_buffer *buffer; /* the one of the plan that is recorded */
	bool has_run;
	struct tc_recorder *recorder; /* while it runs */
};

TC_DEFINE_AUTO(tracecmd_recording, tracecmd_recording_free)

static struct tc_error *fill_plan(struct tracecmd_recording *recording,
				  const struct tracecmd_recording_options *options)
{
	struct tc_plan_buffer *buffer;

	TC_TRY(tc_plan_new(&recording->plan));
	recording->plan->ignore_missing = options->flags & TRACECMD_RECORD_IGNORE_MISSING;
	TC_TRY(tc_plan_buffer(recording->plan, options->instance ?: "", &buffer));
	recording->buffer = buffer;
	buffer->used = true;
	buffer->size_kb = options->buffer_kb;
	buffer->follow_children = options->flags & TRACECMD_RECORD_CHILDREN;
	buffer->stacks = options->flags & TRACECMD_RECORD_STACKS;
	TC_TRY(options->tracer ? tc_plan_set(&buffer->tracer, options->tracer) : NULL);
	TC_TRY(options->clock ? tc_plan_set(&buffer->clock, options->clock) : NULL);
	TC_TRY(tc_api_copy_list(&buffer->functions, options->functions));
	TC_TRY(tc_api_copy_list(&buffer->graph_functions, options->graph_functions));
	TC_TRY(tc_api_copy_list(&buffer->options, options->trace_options));
	for (size_t i = 0; i < options->nr_pids; i++)
		TC_TRY(tc_plan_add_pid(buffer, options->pids[i]));
	return NULL;
}

struct tracecmd_error *tracecmd_recording_new(const char *path,
					      const struct tracecmd_recording_options *options,
					      struct tracecmd_recording **recording)
{
	TC_AUTO(tracecmd_recording) *made = NULL;
	struct tracecmd_recording_options given;

	TC_API_REQUIRE(path && recording);
	*recording = NULL;
	TC_API_TRY(tc_api_import(&given, sizeof(given), options, "tracecmd_recording_options"));
	TC_API_TRY(tc_api_check_flags(given.flags, KNOWN_FLAGS, "tracecmd_recording_options"));
	TC_API_REQUIRE(given.pids || !given.nr_pids);
	TC_API_TRY_ALLOC(made = calloc(1, sizeof(*made)));
	tc_api_context_init(&made->ctx, given.log, given.log_context);
	made->options.session.ctx = &made->ctx.ctx;
	made->options.session.date = given.flags & TRACECMD_RECORD_DATE;
	TC_API_TRY_ALLOC(made->path = strdup(path));
	made->options.file.output = made->path;
	TC_API_TRY(tc_api_file_format(given.file_version, given.compression,
				      &made->options.file.format));
	TC_API_TRY(fill_plan(made, &given));
	*recording = TC_TAKE(made);
	return NULL;
}

static struct tc_error *check_new(const struct tracecmd_recording *recording)
{
	return recording->has_run ? tc_error_new(TC_EUSAGE, "the recording has been started") :
				    NULL;
}

struct tracecmd_error *tracecmd_recording_add_event(struct tracecmd_recording *recording,
						    const char *pattern, const char *filter)
{
	struct tc_plan_event *event;

	TC_API_REQUIRE(recording && pattern);
	TC_API_TRY(check_new(recording));
	TC_API_TRY(tc_plan_add_event(recording->buffer, pattern, &event));
	return filter ? tc_api_error(tc_plan_set(&event->filter, filter)) : NULL;
}

struct tracecmd_error *tracecmd_recording_start(struct tracecmd_recording *recording)
{
	TC_AUTO(tc_recorder) *recorder = NULL;

	TC_API_REQUIRE(recording);
	TC_API_TRY(check_new(recording));
	if (!tc_plan_traces(recording->buffer))
		return tc_api_error(
			tc_error_new(TC_EUSAGE, "a recording needs an event or a tracer"));
	TC_API_TRY(tc_recorder_new(recording->plan, &recording->options, &recorder));
	TC_API_TRY(tc_recorder_start(recorder));
	recording->recorder = TC_TAKE(recorder);
	recording->has_run = true;
	return NULL;
}

static struct tc_error *stop(struct tracecmd_recording *recording,
			     struct tracecmd_recording_totals *totals)
{
	TC_AUTO(tc_recorder) *recorder = TC_TAKE(recording->recorder);
	struct tc_cpu_counts total;

	TC_TRY(tc_recorder_stop(recorder, NULL));
	total = tc_session_total(tc_recorder_status(recorder).session);
	totals->events = total.kept;
	totals->lost = total.lost;
	return NULL;
}

struct tracecmd_error *tracecmd_recording_stop(struct tracecmd_recording *recording,
					       struct tracecmd_recording_totals *totals)
{
	struct tracecmd_recording_totals sums = { 0 };

	TC_API_REQUIRE(recording);
	if (!recording->recorder)
		return tc_api_error(tc_error_new(TC_EUSAGE, "the recording is not running"));
	TC_API_TRY(stop(recording, &sums));
	if (totals)
		TC_API_TRY(tc_api_export(totals, &sums, sizeof(sums), "tracecmd_recording_totals"));
	return NULL;
}

void tracecmd_recording_free(struct tracecmd_recording *recording)
{
	struct tc_error *err;

	if (!recording)
		return;
	err = recording->recorder ? stop(recording, &(struct tracecmd_recording_totals){ 0 }) :
				    NULL;
	if (err)
		tc_api_fail(&recording->ctx, err);
	tc_plan_auto(&recording->plan);
	free(recording->path);
	free(recording);
}
