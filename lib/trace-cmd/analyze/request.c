/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/request.h"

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
	return tc_analysis_set(&request->settings, name, equals + 1);
}

struct tc_error *tc_request_run(struct tc_request *request, struct tc_trace *trace,
				const struct tc_span_options *scope)
{
	TC_TRY(tc_analysis_new(request->settings.type, trace, scope, request->settings.values,
			       &request->analysis));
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
	tc_analysis_settings_free(&request->settings);
}
