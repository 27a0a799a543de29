/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a stream of few event types can leave unread: chunks by the index, and records by their id.
 */
#include "stream/merge.h"

static bool is_listed(const struct tc_stream *s, struct tc_schema *schema, const char *system,
		      const char *name)
{
	for (size_t i = 0; i < s->options.nr_events; i++) {
		const struct tc_event *event = s->options.events[i];

		if (event && tc_streq(event->name, name) && tc_streq(event->system, system) &&
		    tc_schema_event(schema, event->id) == event)
			return true;
	}
	return !s->options.nr_events;
}

/* False if the input's rows are not chosen by their type, or a call's exit must be seen. */
static bool find_needs(struct tc_stream *s, uint32_t input, struct tc_chunk_needs *needs)
{
	struct tc_schema *schema = tc_file_schema(s->trace->files[input]);

	if (!s->options.nr_events && tc_selector_may_show(&s->selector, input, NULL, NULL))
		return false;
	for (size_t i = 0; i < tc_schema_nr_events(schema); i++) {
		const struct tc_event *event;
		const char *system, *name;
		bool is_stack, shown;

		tc_schema_event_names(schema, i, &system, &name);
		is_stack = tc_names_stack(system, name);
		shown = is_listed(s, schema, system, name) &&
			(is_stack || tc_selector_may_show(&s->selector, input, system, name));
		if (shown && s->options.keep_hidden && tc_streq(system, "ftrace") &&
		    strstr(name, "graph"))
			return false;
		event = shown || (s->naming && tc_system_names_tasks(system)) ?
				tc_schema_event_at(schema, i) :
				NULL;
		if (event)
			tc_id_set_add(&needs->events, event->id);
		if (event && is_stack)
			tc_id_set_add(&needs->stacks, event->id);
	}
	return true;
}

void tc_stream_plan_sparse(struct tc_stream *s)
{
	const struct tc_selection *selection = s->selector.selection;

	/* Any row may show that a task is in the trace. */
	s->options.sparse &= !s->options.live && !s->options.mark_gaps &&
			     !tc_selection_nr_tasks(selection) && !selection->hidden_flags;
	for (size_t i = 0; i < s->trace->nr_files && s->options.sparse; i++)
		s->options.sparse = find_needs(s, i, &s->inputs[i].needs);
	if (!s->options.sparse)
		return;
	s->options.keep_hidden = false;
	for (size_t i = 0; i < s->nr_runners; i++)
		s->runners[i].lane.needs = &s->runners[i].input->needs;
	/* Only the merge knows where a time range begins and ends. */
	s->passes_over = !s->from && s->to == UINT64_MAX;
}
