/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/select.h"

#include <errno.h>

#include "base/units.h"
#include "stream/absent.h"

struct tc_error *tc_time_bound_parse(const char *text, struct tc_time_bound *out)
{
	struct tc_error *err;

	*out = (struct tc_time_bound){ .set = true, .relative = *text == '+' };
	text += out->relative;
	err = tc_parse_duration(text, &out->value);
	if (!*text || text[strspn(text, "0123456789")])
		return err;
	errno = 0;
	out->ticks = strtoull(text, NULL, 10);
	if (!err || errno)
		return err;
	/* Too many for seconds, but not for a counter. */
	tc_error_free(err);
	out->value = UINT64_MAX;
	return NULL;
}

static uint64_t resolve_bound(const struct tc_time_bound *bound, bool in_ns, uint64_t first)
{
	uint64_t ts = !in_ns && bound->ticks ? bound->ticks : bound->value;

	return bound->relative && __builtin_add_overflow(ts, first, &ts) ? UINT64_MAX : ts;
}

struct tc_error *tc_selection_range(const struct tc_selection *selection, struct tc_trace *trace,
				    uint64_t *from, uint64_t *to)
{
	bool in_ns = !trace->nr_sources || trace->sources[0].in_ns;
	uint64_t first = 0;

	if (selection->from.relative || selection->to.relative)
		TC_TRY(tc_trace_time_range(trace, &first, NULL));
	*from = selection->from.set ? resolve_bound(&selection->from, in_ns, first) : 0;
	*to = selection->to.set ? resolve_bound(&selection->to, in_ns, first) : UINT64_MAX;
	if (*from > *to)
		return tc_error_new(TC_EUSAGE, "the time range ends before it starts");
	return NULL;
}

void tc_selection_free(struct tc_selection *selection)
{
	free(selection->cpus);
	free(selection->pids);
	free(selection->filters);
	free(selection->sightings);
	tc_strings_free(&selection->comms);
	tc_strings_free(&selection->processes);
	*selection = (struct tc_selection){ 0 };
}

static bool applies_to(const struct tc_filter_spec *spec, size_t input)
{
	return spec->input < 0 || (size_t)spec->input == input;
}

static struct tc_error *check_filter(const struct tc_filter *filter,
				     const struct tc_filter_spec *spec, struct tc_trace *trace)
{
	TC_AUTO_FREE struct tc_schema **schemas = calloc(trace->nr_files + 1, sizeof(*schemas));
	size_t count = 0;

	TC_TRY_ALLOC(schemas);
	for (size_t i = 0; i < trace->nr_files; i++) {
		if (applies_to(spec, i))
			schemas[count++] = tc_file_schema(trace->files[i]);
	}
	return tc_filter_check(filter, schemas, count,
			       count ? tc_file_context(trace->files[0]) : NULL);
}

struct tc_error *tc_selector_init(struct tc_selector *selector,
				  const struct tc_selection *selection, struct tc_trace *trace)
{
	*selector = (struct tc_selector){
		.selection = selection,
		.filters = calloc(selection->nr_filters + 1, sizeof(*selector->filters)),
		.active = selection->nr_filters || tc_selection_nr_tasks(selection) ||
			  selection->hidden_flags,
		.needs_names = selection->comms.count || selection->processes.count,
	};
	TC_TRY_ALLOC(selector->filters);
	selector->nr_filters = selection->nr_filters;
	for (size_t i = 0; i < selection->nr_filters; i++) {
		TC_TRY(tc_filter_parse(selection->filters[i].text, &selector->filters[i]));
		TC_TRY(check_filter(selector->filters[i], &selection->filters[i], trace));
		selector->needs_names |= tc_filter_needs_names(selector->filters[i]);
	}
	return NULL;
}

void tc_selector_free(struct tc_selector *selector)
{
	for (size_t i = 0; i < selector->nr_filters; i++)
		tc_filter_free(selector->filters[i]);
	free(selector->filters);
}

bool tc_selector_may_show(const struct tc_selector *selector, uint32_t input, const char *system,
			  const char *name)
{
	bool picks = false;

	for (size_t i = 0; i < selector->nr_filters; i++) {
		const struct tc_filter_spec *spec = &selector->selection->filters[i];

		if (!applies_to(spec, input) || spec->negate)
			continue;
		if (name && tc_filter_covers(selector->filters[i], system, name))
			return true;
		picks = true;
	}
	return !picks;
}

struct tc_error *tc_rules_init(struct tc_rules *rules, const struct tc_selector *selector,
			       uint32_t input, const struct tc_event *event)
{
	*rules = (struct tc_rules){ 0 };
	for (size_t i = 0; i < selector->nr_filters; i++) {
		const struct tc_filter_spec *spec = &selector->selection->filters[i];
		struct tc_rule *rule;

		if (!applies_to(spec, input))
			continue;
		rules->must_match |= !spec->negate;
		if (!event || !tc_filter_covers(selector->filters[i], event->system, event->name))
			continue;
		rule = TC_PUSH(rules->rules, rules->nr_rules);
		TC_TRY_ALLOC(rule);
		rule->negate = spec->negate;
		TC_TRY(tc_filter_bind(selector->filters[i], event, &rule->filter));
	}
	if (!event)
		return NULL;
	rules->is_stack = tc_event_is_stack(event);
	if (selector->selection->with_targets) {
		rules->targets[0] = tc_event_field(event, "pid");
		rules->targets[1] = tc_event_field(event, "next_pid");
	}
	return NULL;
}

void tc_rules_free(struct tc_rules *rules)
{
	for (size_t i = 0; i < rules->nr_rules; i++)
		free(rules->rules[i].filter);
	free(rules->rules);
}

static bool task_selected(const struct tc_selection *selection, struct tc_tasks *tasks, int32_t pid)
{
	struct tc_task *task = tc_tasks_get(tasks, pid);

	if (task->judged == task->name)
		return task->selected;
	task->judged = task->name;
	task->selected = tc_selection_meet(selection, tasks->processes, pid, task->name);
	return task->selected;
}

static bool concerns_selected_task(const struct tc_selection *selection,
				   const struct tc_rules *rules, struct tc_tasks *tasks,
				   const struct tc_row *row)
{
	bool selected;

	if (!tc_selection_nr_tasks(selection))
		return true;
	/* Each of the row's tasks is judged, so that each counts as met. */
	selected = task_selected(selection, tasks, row->pid);
	for (size_t i = 0; i < TC_ARRAY_SIZE(rules->targets); i++) {
		if (rules->targets[i])
			selected |= task_selected(selection, tasks,
						  (int32_t)tc_field_number(rules->targets[i],
									   row->data, row->size));
	}
	return selected;
}

static enum tc_verdict apply_filters(const struct tc_rules *rules, struct tc_schema *schema,
				     const struct tc_row *row, bool picked)
{
	bool named = false;

	for (size_t i = 0; i < rules->nr_rules; i++) {
		const struct tc_rule *rule = &rules->rules[i];

		if (rule->negate && tc_filter_matches(rule->filter, schema, row))
			return TC_VERDICT_REJECTED;
		if (!rule->negate && !picked) {
			named = true;
			picked = tc_filter_matches(rule->filter, schema, row);
		}
	}
	return picked ? TC_VERDICT_SHOWN : named ? TC_VERDICT_REJECTED : TC_VERDICT_UNNAMED;
}

enum tc_verdict tc_selector_judge(const struct tc_selector *selector, const struct tc_rules *rules,
				  struct tc_tasks *tasks, struct tc_schema *schema,
				  const struct tc_row *row, enum tc_verdict owner)
{
	const struct tc_selection *selection = selector->selection;

	if (owner == TC_VERDICT_REJECTED)
		return TC_VERDICT_REJECTED;
	if (owner == TC_VERDICT_SHOWN)
		return apply_filters(rules, schema, row, true);
	if ((row->event && (row->data[2] & selection->hidden_flags)) ||
	    !concerns_selected_task(selection, rules, tasks, row))
		return TC_VERDICT_REJECTED;
	return apply_filters(rules, schema, row, !rules->must_match);
}

static struct tc_error *describe_filter(const struct tc_filter *filter, struct tc_schema *schema,
					struct tc_buf *out)
{
	for (size_t i = 0; i < tc_schema_nr_events(schema); i++) {
		TC_AUTO_FREE struct tc_bound_filter *bound = NULL;
		const char *system, *name;

		tc_schema_event_names(schema, i, &system, &name);
		if (!tc_filter_covers(filter, system, name) || !tc_schema_event_at(schema, i))
			continue;
		TC_TRY(tc_filter_bind(filter, tc_schema_event_at(schema, i), &bound));
		tc_buf_printf(out, " '%s: ", name);
		tc_filter_describe(bound, out);
		tc_buf_puts(out, "'\n");
	}
	return tc_buf_error(out);
}

struct tc_error *tc_selection_describe(const struct tc_selection *selection, struct tc_trace *trace,
				       struct tc_buf *out)
{
	__attribute__((cleanup(tc_selector_free))) struct tc_selector selector = { 0 };

	TC_TRY(tc_selector_init(&selector, selection, trace));
	for (size_t input = 0; input < trace->nr_files; input++) {
		for (size_t i = 0; i < selector.nr_filters; i++) {
			if (applies_to(&selection->filters[i], input))
				TC_TRY(describe_filter(selector.filters[i],
						       tc_file_schema(trace->files[input]), out));
		}
	}
	return NULL;
}
