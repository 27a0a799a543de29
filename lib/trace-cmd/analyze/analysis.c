/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/analysis.h"

#include "analyze/flame.h"
#include "analyze/latency.h"
#include "analyze/legacy/hist.h"
#include "analyze/legacy/profile.h"
#include "analyze/summary.h"
#include "analyze/top.h"
#include "analyze/why.h"
#include "base/units.h"

const struct tc_analysis_type *const tc_analysis_types[] = {
	&tc_summary_analysis, &tc_latency_analysis, &tc_flame_analysis,
	&tc_profile_analysis, &tc_hist_analysis,    &tc_mem_analysis,
	&tc_why_analysis,     &tc_top_analysis,	    NULL,
};

static struct tc_error *unknown(const char *what, const char *name, struct tc_buf *known)
{
	return tc_error_hint(tc_error_new(TC_EUSAGE, "there is no %s '%s'", what, name),
			     "there are: %s", known->len ? tc_buf_str(known) : "none");
}

/* Otherwise it adds `candidate` to those that are `known`. */
static bool is_named(const char *name, const char *candidate, struct tc_buf *known)
{
	if (*candidate)
		tc_buf_printf(known, "%s%s", known->len ? ", " : "", candidate);
	return *candidate && tc_streq(name, candidate);
}

struct tc_error *tc_analysis_find(const char *name, const struct tc_analysis_type **out)
{
	TC_AUTO_BUF known = { 0 };

	for (size_t i = 0; (*out = tc_analysis_types[i]); i++) {
		if (is_named(name, (*out)->name, &known))
			return NULL;
	}
	return unknown("analysis", name, &known);
}

struct tc_error *tc_analysis_settings_init(struct tc_analysis_settings *settings,
					   const struct tc_analysis_type *type)
{
	*settings = (struct tc_analysis_settings){ .type = type,
						   .values = calloc(1, type->options_size + 1) };
	TC_TRY_ALLOC(settings->values);
	if (type->defaults)
		memcpy(settings->values, type->defaults, type->options_size);
	return NULL;
}

static struct tc_error *choose(const char *const *choices, const char *value, unsigned int *out)
{
	TC_AUTO_BUF known = { 0 };

	for (unsigned int i = 0; choices[i]; i++) {
		if (is_named(value, choices[i], &known)) {
			*out = i;
			return NULL;
		}
	}
	return unknown("choice", value, &known);
}

static struct tc_error *set_option(struct tc_analysis_settings *settings,
				   const struct tc_analysis_option *option, const char *value)
{
	static const char *const truths[] = { "false", "true", "0", "1", NULL };
	void *member = (char *)settings->values + option->offset;
	unsigned int truth = 0;
	int64_t count;

	switch (option->type) {
	case TC_SETTING_FLAG:
		TC_TRY(choose(truths, value, &truth));
		*(bool *)member = truth % 2;
		return NULL;
	case TC_SETTING_COUNT:
		TC_TRY(tc_parse_int(value, 0, INT32_MAX, &count));
		*(size_t *)member = count;
		return NULL;
	case TC_SETTING_TEXT:
		TC_TRY_ALLOC(tc_strings_add(&settings->texts, value));
		*(const char **)member = settings->texts.items[settings->texts.count - 1];
		return NULL;
	case TC_SETTING_LIST:
		return tc_strings_add(member, value) ? NULL : tc_error_nomem();
	default:
		return choose(option->choices, value, member);
	}
}

struct tc_error *tc_analysis_set(struct tc_analysis_settings *settings, const char *name,
				 const char *value)
{
	TC_AUTO_BUF known = { 0 };

	for (const struct tc_analysis_option *o = settings->type->options; o && o->name; o++) {
		if (is_named(name, o->name, &known))
			return tc_error_wrap(set_option(settings, o, value), "%s", name);
	}
	return tc_error_wrap(unknown("option", name, &known), "%s", settings->type->name);
}

void tc_analysis_settings_free(struct tc_analysis_settings *settings)
{
	const struct tc_analysis_option *o = settings->values ? settings->type->options : NULL;

	for (; o && o->name; o++) {
		if (o->type == TC_SETTING_LIST)
			tc_strings_free((void *)((char *)settings->values + o->offset));
	}
	free(TC_TAKE(settings->values));
	tc_strings_free(&settings->texts);
}

static struct tc_error *new_engine(struct tc_analysis *analysis)
{
	tc_spans_free(TC_TAKE(analysis->engine));
	if (!analysis->spans.kinds)
		return NULL;
	analysis->stream.keep_hidden = analysis->stream.mark_gaps = true;
	analysis->spans.to_the_end = true;
	return tc_spans_new(analysis->trace, &analysis->spans, &analysis->engine);
}

struct tc_error *tc_analysis_new(const struct tc_analysis_type *type, struct tc_trace *trace,
				 const struct tc_span_options *scope, const void *options,
				 struct tc_analysis **out)
{
	TC_AUTO(tc_analysis) *analysis = calloc(1, type->size);

	TC_TRY_ALLOC(analysis);
	*analysis = (struct tc_analysis){ .type = type, .trace = trace, .spans = *scope };
	analysis->stream = (struct tc_stream_options){ .selection = scope->selection,
						       .only_source = scope->only_source,
						       .pool = scope->pool };
	options = options ? options : type->defaults;
	TC_TRY(type->start(analysis, options));
	TC_TRY_ALLOC(analysis->options = malloc(type->options_size + 1));
	if (options)
		memcpy(analysis->options, options, type->options_size);
	TC_TRY(new_engine(analysis));
	*out = TC_TAKE(analysis);
	return NULL;
}

void tc_analysis_free(struct tc_analysis *analysis)
{
	if (!analysis)
		return;
	analysis->type->clear(analysis);
	tc_spans_free(analysis->engine);
	if (analysis->rows)
		tc_stream_free(analysis->rows);
	free(analysis->options);
	free(analysis);
}

struct tc_error *tc_analysis_feed(struct tc_analysis *analysis, const struct tc_row *rows,
				  size_t nr_rows)
{
	const struct tc_span_batch *batch =
		&(struct tc_span_batch){ .rows = rows, .nr_rows = nr_rows };

	if (analysis->engine)
		TC_TRY(tc_spans_feed(analysis->engine, rows, nr_rows, &batch));
	return analysis->type->feed(analysis, batch);
}

struct tc_error *tc_analysis_finish(struct tc_analysis *analysis)
{
	const struct tc_span_batch *batch;

	if (!analysis->engine)
		return analysis->type->finish ? analysis->type->finish(analysis) : NULL;
	TC_TRY(tc_spans_finish(analysis->engine, &batch));
	tc_spans_warn_of_limit(analysis->engine);
	return analysis->type->feed(analysis, batch);
}

static struct tc_error *feed_rows(void *analysis, const struct tc_row *rows, size_t nr_rows)
{
	return tc_analysis_feed(analysis, rows, nr_rows);
}

struct tc_error *tc_analysis_read(struct tc_analysis *analysis)
{
	for (;;) {
		const struct tc_span_batch *batch;

		TC_TRY(tc_spans_next(analysis->engine, &batch));
		if (!batch)
			return NULL;
		TC_TRY(analysis->type->feed(analysis, batch));
	}
}

static struct tc_error *run_pass(struct tc_analysis *analysis)
{
	bool done = false;

	if (analysis->type->run)
		return analysis->type->run(analysis);
	if (!analysis->engine) {
		if (analysis->rows)
			tc_stream_free(TC_TAKE(analysis->rows));
		TC_TRY(tc_stream_new(analysis->trace, &analysis->stream, &analysis->rows));
		TC_TRY(tc_stream_drain(analysis->rows, feed_rows, analysis));
		return tc_analysis_finish(analysis);
	}
	if (analysis->type->merge)
		TC_TRY(tc_analysis_read_parts(analysis, &done));
	return done ? NULL : tc_analysis_read(analysis);
}

struct tc_error *tc_analysis_run(struct tc_analysis *analysis)
{
	analysis->was_run = true;
	for (;;) {
		struct tc_error *err = NULL;
		bool again = false;

		TC_TRY(run_pass(analysis));
		if (analysis->type->end)
			err = analysis->type->end(analysis, &again);
		if (!again && analysis->engine)
			tc_spans_warn_of_limit(analysis->engine);
		if (err || !again)
			return err;
		TC_TRY(new_engine(analysis));
	}
}

struct tc_error *tc_analysis_result(struct tc_analysis *analysis, struct tc_analysis *baseline,
				    struct tc_result *out)
{
	const struct tc_analysis_type *type = analysis->type;

	out->durations_in_ticks = out->times_in_ticks =
		!tc_span_options_source(&analysis->spans, analysis->trace)->in_ns;
	if (!baseline)
		return type->result(analysis, out);
	if (!type->compare || baseline->type != type)
		return tc_error_new(TC_EUSAGE, "%s cannot be compared with that baseline",
				    type->name);
	return type->compare(analysis, baseline, out);
}
