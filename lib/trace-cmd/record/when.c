/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/when.h"

#include <inttypes.h>

#include "analyze/describe.h"
#include "analyze/latency.h"
#include "base/units.h"
#include "kernel/presets.h"
#include "stream/filter.h"

#define OWN_NAME "trace-cmd"
#define BLANKS " \t\r\n"

struct condition {
	const char *text;
	/* An event. */
	struct tc_filter *filter;
	struct tc_map bound; /* by event id */
	/* Or a latency. */
	const struct tc_latency_kind *kind;
	uint64_t least; /* ns */
	struct tc_analysis *latency; /* only its engine is fed, so that nothing adds up */
};

struct tc_when {
	const struct tc_when_options *options;
	struct condition *conditions;
	size_t count;
	struct tc_trace *trace;
	struct tc_selection tasks; /* for the stream, which must give the engines every CPU */
	uint64_t offset; /* from raw times to the trace's */
	struct tc_buf text;
};

static struct tc_error *parse_latency(struct condition *c)
{
	TC_AUTO_STRINGS words = { 0 };
	TC_AUTO_FREE char *text = NULL;
	char *time;
	bool included;

	TC_TRY_ALLOC(tc_strings_split(&words, c->text, BLANKS));
	TC_TRY_ALLOC(text = tc_strings_join(&words, ""));
	time = strchr(text, '>');
	*time++ = '\0';
	included = *time == '=';
	TC_TRY(tc_latency_kind_find(text, &c->kind));
	TC_TRY(tc_parse_duration(time + included, &c->least));
	c->least += !included && c->least < UINT64_MAX;
	return NULL;
}

static struct tc_error *parse(struct condition *c)
{
	const struct tc_latency_kind *kind;
	char first = c->text[strcspn(c->text, ":><=!~")];
	TC_AUTO(tc_error) *no_kind = tc_latency_kind_find(c->text, &kind);

	if (first == '>')
		return parse_latency(c);
	if (first == ':' || (!first && no_kind))
		return tc_filter_parse(c->text, &c->filter);
	return tc_error_new(TC_EUSAGE, "it is neither 'KIND > TIME' nor 'EVENT: FILTER'");
}

struct tc_error *tc_when_new(const struct tc_when_options *options, struct tc_when **out)
{
	TC_AUTO(tc_when) *when = calloc(1, sizeof(*when));
	bool has_latency = false;

	TC_TRY_ALLOC(when);
	when->options = options;
	when->tasks = options->selection;
	when->tasks.nr_cpus = 0;
	for (size_t i = 0; i < options->conditions.count; i++) {
		struct condition *c = TC_PUSH(when->conditions, when->count);

		TC_TRY_ALLOC(c);
		c->text = options->conditions.items[i];
		TC_TRY(tc_error_wrap(parse(c), "--when '%s'", c->text));
		has_latency |= c->kind != NULL;
	}
	if (options->names.count && !has_latency)
		return tc_error_new(TC_EUSAGE, "--name needs a latency, such as 'syscall > 1s'");
	*out = TC_TAKE(when);
	return NULL;
}

void tc_when_free(struct tc_when *when)
{
	if (!when)
		return;
	tc_when_unbind(when);
	for (size_t i = 0; i < when->count; i++)
		tc_filter_free(when->conditions[i].filter);
	free(when->conditions);
	tc_buf_free(&when->text);
	free(when);
}

uint64_t tc_when_longest(const struct tc_when *when)
{
	uint64_t longest = 0;

	for (size_t i = 0; i < when->count; i++)
		longest = TC_MAX(longest, when->conditions[i].least);
	return longest;
}

/* What a kind needs is in the command that `latency` suggests. A tracer is the user's to choose. */
static struct tc_error *plan_latency(const struct condition *c, struct tc_plan_buffer *buffer)
{
	const char *line = tc_span_record_line(c->kind->span);
	TC_AUTO_STRINGS words = { 0 };

	TC_TRY_ALLOC(tc_strings_split(&words, line, " "));
	for (size_t i = 2; i + 1 < words.count; i += 2) {
		if (tc_streq(words.items[i], "--preset"))
			TC_TRY(tc_plan_add_preset(buffer, words.items[i + 1]));
		else if (tc_streq(words.items[i], "-e"))
			TC_TRY(tc_plan_add_event(buffer, words.items[i + 1], NULL));
		else if (!buffer->tracer && !buffer->nr_probes)
			return tc_error_hint(tc_error_new(TC_EUSAGE, "it needs a tracer"),
					     "as in: %s", line);
	}
	return NULL;
}

/* The events are optional, since a probe may make them: the filter is checked when it is bound. */
static struct tc_error *plan_events(const struct condition *c, struct tc_plan_buffer *buffer)
{
	TC_AUTO_FREE char *list = strndup(c->text, strcspn(c->text, ":"));
	TC_AUTO_STRINGS names = { 0 };

	TC_TRY_ALLOC(list && tc_strings_split(&names, list, "," BLANKS));
	for (size_t i = 0; i < names.count; i++) {
		char *slash = strchr(names.items[i], '/');
		struct tc_plan_event *event;

		if (slash)
			*slash = ':';
		TC_TRY(tc_plan_add_event(buffer, names.items[i], &event));
		event->optional = true;
	}
	return NULL;
}

struct tc_error *tc_when_plan(const struct tc_when *when, struct tc_plan *plan, bool *needs_top)
{
	struct tc_plan_buffer *buffer = plan->buffers + !tc_plan_records(plan, plan->buffers);
	size_t nr_own = buffer->nr_events;
	bool wants_sched = !tc_plan_traces(buffer);

	buffer->used = true;
	for (size_t i = 0; i < when->count; i++) {
		const struct condition *c = &when->conditions[i];

		*needs_top |= c->kind ? c->kind->span == TC_SPAN_MARKER :
					tc_filter_covers(c->filter, "ftrace", "print");
		TC_TRY(tc_error_wrap(c->kind ? plan_latency(c, buffer) : plan_events(c, buffer),
				     "--when '%s'", c->text));
	}
	TC_TRY(wants_sched ? tc_plan_add_preset(buffer, "sched") : NULL);
	while (nr_own--) {
		struct tc_plan_event own = buffer->events[0];

		memmove(buffer->events, buffer->events + 1, (buffer->nr_events - 1) * sizeof(own));
		buffer->events[buffer->nr_events - 1] = own;
	}
	return NULL;
}

static struct tc_error *bind_filter(struct condition *c, struct tc_trace *trace)
{
	struct tc_schema *schema = trace->sources->schema;

	TC_TRY(tc_filter_check(c->filter, &schema, 1, trace->ctx));
	for (size_t i = 0; i < tc_schema_nr_events(schema); i++) {
		TC_AUTO_FREE struct tc_bound_filter *bound = NULL;
		const struct tc_event *event;
		const char *system, *name;

		tc_schema_event_names(schema, i, &system, &name);
		event = tc_filter_covers(c->filter, system, name) ? tc_schema_event_at(schema, i) :
								    NULL;
		if (!event)
			continue;
		TC_TRY(tc_filter_bind(c->filter, event, &bound));
		TC_TRY_ALLOC(tc_map_put(&c->bound, event->id, bound));
		bound = NULL;
	}
	return NULL;
}

static struct tc_error *bind(struct tc_when *when, struct condition *c)
{
	if (c->filter)
		return bind_filter(c, when->trace);
	return tc_analysis_new(&tc_latency_analysis, when->trace,
			       &(struct tc_span_options){ .selection = &when->options->selection },
			       &(struct tc_latency_options){ .kind = c->kind->name }, &c->latency);
}

struct tc_error *tc_when_bind(struct tc_when *when, struct tc_trace *trace,
			      struct tc_stream_options *reading)
{
	const struct tc_source *source = &trace->sources[trace->nr_sources - 1];
	const uint64_t far = UINT64_C(1) << 60;

	when->trace = trace;
	when->offset = tc_clock_correct(source->clock, 0, far) - far;
	if (!source->in_ns || tc_clock_correct(source->clock, 0, 2 * far) != 2 * far + when->offset)
		return tc_error_hint(
			tc_error_new(TC_EUSAGE, "--when needs a clock in nanoseconds"),
			"-C takes local, global, mono, mono_raw, boot or tai for this");
	for (size_t i = 0; i < when->count; i++)
		TC_TRY(tc_error_wrap(bind(when, &when->conditions[i]), "--when '%s'",
				     when->conditions[i].text));
	*reading = (struct tc_stream_options){ .selection = &when->tasks,
					       .keep_hidden = true,
					       .mark_gaps = true,
					       .naming = TC_NAMING_CURRENT };
	return NULL;
}

void tc_when_unbind(struct tc_when *when)
{
	for (size_t i = 0; i < when->count; i++) {
		tc_map_free(&when->conditions[i].bound, free);
		tc_analysis_free(TC_TAKE(when->conditions[i].latency));
	}
}

static struct tc_error *tell(struct tc_when *when, struct tc_firing *firing, tc_firing_fn *fire,
			     void *user)
{
	uint64_t us = (firing->end + TC_NSEC_PER_USEC / 2) / TC_NSEC_PER_USEC;

	tc_buf_printf(&when->text, " on CPU %u, at %" PRIu64 ".%06" PRIu64, firing->cpu,
		      us / 1000000, us % 1000000);
	TC_TRY(tc_buf_error(&when->text));
	firing->text = tc_buf_str(&when->text);
	firing->start -= when->offset;
	firing->end -= when->offset;
	return fire(user, firing);
}

static bool is_selected_cpu(const struct tc_selection *selection, uint32_t cpu)
{
	for (size_t i = 0; i < selection->nr_cpus; i++) {
		if (selection->cpus[i] == cpu)
			return true;
	}
	return !selection->nr_cpus;
}

static struct tc_error *try_event(struct tc_when *when, const struct condition *c,
				  const struct tc_row *row, tc_firing_fn *fire, void *user)
{
	const struct tc_bound_filter *bound = row->event ? tc_map_get(&c->bound, row->id) : NULL;
	const struct tc_source *source = &when->trace->sources[row->source];

	if (!bound || row->flags & TC_ROW_HIDDEN ||
	    !is_selected_cpu(&when->options->selection, row->cpu) ||
	    !tc_filter_matches(bound, source->schema, row) || tc_starts_with(row->comm, OWN_NAME))
		return NULL;
	when->text.len = 0;
	tc_buf_printf(&when->text, "'%s' by %s-%d", c->text, row->comm, row->pid);
	return tell(when,
		    &(struct tc_firing){ { .task = row->pid },
					 row->ts,
					 row->ts,
					 source->buffer_index,
					 .cpu = row->cpu },
		    fire, user);
}

static struct tc_error *try_span(struct tc_when *when, const struct condition *c,
				 const struct tc_span *span, tc_firing_fn *fire, void *user)
{
	const struct tc_latency *latency = (const struct tc_latency *)c->latency;
	const struct tc_strings *globs = &when->options->names;
	bool of_task = tc_latency_delays_a_task(c->kind);
	TC_AUTO_BUF name = { 0 };

	if (span->duration < c->least || (of_task && tc_starts_with(span->comm, OWN_NAME)))
		return NULL;
	tc_latency_name(latency, span, &name);
	if (!tc_name_is_wanted(globs, tc_buf_str(&name)) && !tc_name_is_wanted(globs, span->name))
		return NULL;
	when->text.len = 0;
	tc_buf_printf(&when->text, "'%s' by %s of ", c->text,
		      tc_show_duration(span->duration).text);
	if (span->name != span->comm)
		tc_buf_printf(&when->text, "%s in ", tc_buf_str(&name));
	tc_buf_printf(&when->text, "%s-%d", span->comm, span->pid);
	return tell(when,
		    &(struct tc_firing){ { 0, span->end - span->start, of_task ? span->pid : 0 },
					 span->start,
					 span->end,
					 when->trace->sources[span->source].buffer_index,
					 .cpu = span->cpu },
		    fire, user);
}

static struct tc_error *try_rows(struct tc_when *when, const struct condition *c,
				 const struct tc_row *rows, size_t count, tc_firing_fn *fire,
				 void *user)
{
	const struct tc_span_batch *batch;

	for (size_t i = 0; c->filter && i < count; i++)
		TC_TRY(try_event(when, c, &rows[i], fire, user));
	if (c->filter)
		return NULL;
	TC_TRY(tc_spans_feed(c->latency->engine, rows, count, &batch));
	for (size_t i = 0; i < batch->nr_spans; i++)
		TC_TRY(try_span(when, c, &batch->spans[i], fire, user));
	return NULL;
}

struct tc_error *tc_when_feed(struct tc_when *when, const struct tc_row *rows, size_t count,
			      tc_firing_fn *fire, void *user)
{
	size_t step = when->count > 1 ? 1 : count;

	for (size_t at = 0; at < count; at += step) {
		for (size_t i = 0; i < when->count; i++)
			TC_TRY(try_rows(when, &when->conditions[i], rows + at, step, fire, user));
	}
	return NULL;
}
