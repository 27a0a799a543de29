/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/request.h"

#include "analyze/guest.h"

struct tc_error *tc_request_init(struct tc_request *request, const struct tc_analysis_type *type)
{
	return tc_analysis_settings_init(&request->settings, type);
}

struct tc_error *tc_request_set(struct tc_request *request, const char *argument)
{
	const struct tc_analysis_option *first = request->settings.type->options;
	const char *equals = strchr(argument, '=');
	TC_AUTO_FREE char *name = NULL;

	if (!equals)
		return tc_analysis_set(&request->settings,
				       first && first->name ? first->name : argument, argument);
	TC_TRY_ALLOC(name = strndup(argument, equals - argument));
	if (!tc_streq(name, "host") || !request->settings.type->uses_host)
		return tc_analysis_set(&request->settings, name, equals + 1);
	if (request->confined)
		return tc_error_new(TC_EUSAGE, "host: no other file can be opened from here");
	free(request->host_path);
	return (request->host_path = strdup(equals + 1)) ? NULL : tc_error_nomem();
}

struct tc_error *tc_request_run(struct tc_request *request, struct tc_trace *trace,
				const struct tc_span_options *scope)
{
	TC_TRY(tc_analysis_new(request->settings.type, trace, scope, request->settings.values,
			       &request->analysis));
	if (request->host_path) {
		TC_TRY(tc_trace_open_path(request->host_path, trace->ctx, &request->host));
		if (!tc_trace_is_host_of(request->host, trace))
			return tc_error_new(TC_EUSAGE, "%s was not recorded as the host of %s",
					    request->host_path, tc_file_name(trace->files[0]));
		request->analysis->host = request->host;
	}
	return tc_analysis_run(request->analysis);
}

struct tc_error *tc_request_answer(struct tc_request *request, struct tc_request *baseline)
{
	return tc_analysis_result(request->analysis, baseline ? baseline->analysis : NULL,
				  &request->result);
}

void tc_request_free(struct tc_request *request)
{
	tc_result_free(&request->result);
	tc_analysis_free(TC_TAKE(request->analysis));
	if (request->host)
		tc_trace_close(TC_TAKE(request->host));
	free(TC_TAKE(request->host_path));
	tc_analysis_settings_free(&request->settings);
}
