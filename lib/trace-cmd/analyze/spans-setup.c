/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes and frees a span engine, and reads a trace into it. */
#include "analyze/engine.h"

/* Few enough that their spans are still in the CPU's cache when the caller reads them. */
#define ROWS_AT_ONCE 128U

static bool share_clock(const struct tc_source *a, const struct tc_source *b)
{
	const char *one = a->buffer->clock, *other = b->buffer->clock;

	return a->input == b->input && a->in_ns == b->in_ns &&
	       tc_streq(*one ? one : "local", *other ? other : "local");
}

bool tc_span_options_read(const struct tc_span_options *options, const struct tc_source *source)
{
	return (!options->only_source || source == options->only_source) &&
	       (!options->only_clock_of || share_clock(source, options->only_clock_of));
}

const struct tc_source *tc_span_options_source(const struct tc_span_options *options,
					       const struct tc_trace *trace)
{
	if (options->only_source)
		return options->only_source;
	return options->only_clock_of ? options->only_clock_of : trace->sources;
}

static bool joins(const struct tc_spans *e, const struct machine *machine,
		  const struct tc_source *source)
{
	return tc_span_options_read(&e->options, source) && share_clock(machine->source, source);
}

static struct tc_error *add_machine(struct tc_spans *e, const struct tc_source *first)
{
	const struct tc_source *end = e->trace->sources + e->trace->nr_sources;
	struct machine *machine = &e->machines[e->nr_machines++];

	*machine = (struct machine){ .source = first, .arch = -1 };
	for (const struct tc_source *source = first; source < end; source++) {
		if (joins(e, machine, source))
			machine->nr_cpus = TC_MAX(machine->nr_cpus, source->buffer->nr_cpus);
	}
	machine->cpus = calloc(machine->nr_cpus, sizeof(*machine->cpus));
	machine->handlers =
		calloc(tc_schema_nr_events(first->schema) + 1, sizeof(*machine->handlers));
	TC_TRY_ALLOC(machine->cpus && machine->handlers);
	for (uint32_t i = 0; i < machine->nr_cpus; i++)
		machine->cpus[i] = (struct cpu){ .machine = machine, .number = i, .dark = true };
	for (const struct tc_source *source = first; source < end; source++) {
		if (!joins(e, machine, source))
			continue;
		for (uint32_t i = 0; i < source->buffer->nr_cpus; i++)
			e->lanes[source->first_lane + i] =
				(struct lane){ .cpu = &machine->cpus[i],
					       .handlers = machine->handlers };
	}
	return NULL;
}

static uint64_t resolve(const struct tc_spans *e, const struct tc_time_bound *bound, uint64_t first)
{
	bool in_ticks = bound->ticks && !tc_span_options_source(&e->options, e->trace)->in_ns;
	uint64_t ts = in_ticks ? bound->ticks : bound->value;

	return bound->relative && __builtin_add_overflow(ts, first, &ts) ? UINT64_MAX : ts;
}

static struct tc_error *apply_selection(struct tc_spans *e, const struct tc_selection *selection)
{
	uint64_t first = 0;

	if (selection->from.relative || selection->to.relative)
		TC_TRY(tc_trace_time_range(e->trace, &first, NULL));
	e->from = selection->from.set ? resolve(e, &selection->from, first) : 0;
	e->to = selection->to.set ? resolve(e, &selection->to, first) : UINT64_MAX;
	if (e->from > e->to)
		return tc_error_new(TC_EUSAGE, "the time range ends before it starts");
	if (!selection->nr_cpus)
		return NULL;
	e->selected_cpus = calloc(TC_MAX_CPUS, sizeof(*e->selected_cpus));
	TC_TRY_ALLOC(e->selected_cpus);
	for (size_t i = 0; i < selection->nr_cpus; i++) {
		if (selection->cpus[i] < TC_MAX_CPUS)
			e->selected_cpus[selection->cpus[i]] = true;
	}
	return NULL;
}

struct tc_error *tc_spans_new(struct tc_trace *trace, const struct tc_span_options *options,
			      struct tc_spans **out)
{
	static const struct tc_selection everything;
	TC_AUTO(tc_spans) *e = calloc(1, sizeof(*e));

	TC_TRY_ALLOC(e);
	e->trace = trace;
	e->options = *options;
	e->options.selection = options->selection ? options->selection : &everything;
	e->spare_task.who.comm = "";
	e->lanes = calloc(trace->nr_lanes + 1, sizeof(*e->lanes));
	e->machines = calloc(trace->nr_sources + 1, sizeof(*e->machines));
	TC_TRY_ALLOC(e->lanes && e->machines);
	TC_TRY(apply_selection(e, e->options.selection));
	for (size_t i = 0; i < trace->nr_sources; i++) {
		const struct tc_source *source = &trace->sources[i];

		if (source->buffer->nr_cpus && !e->lanes[source->first_lane].cpu &&
		    tc_span_options_read(options, source))
			TC_TRY(add_machine(e, source));
	}
	*out = TC_TAKE(e);
	return NULL;
}

static void free_machine(struct machine *machine)
{
	size_t nr_events = tc_schema_nr_events(machine->source->schema);

	for (uint32_t i = 0; machine->cpus && i < machine->nr_cpus; i++)
		tc_spans_free_task(machine->cpus[i].idle);
	for (size_t i = 0; machine->handlers && i < nr_events; i++)
		free(machine->handlers[i]);
	free(machine->cpus);
	free(machine->handlers);
	tc_map_free(&machine->tasks, tc_spans_free_task);
	tc_map_free(&machine->inserted, free);
	tc_map_free(&machine->requests, free);
	tc_map_free(&machine->pairs, free);
	tc_map_free(&machine->symbols, NULL);
	tc_map_free(&machine->states, NULL);
	tc_map_free(&machine->syscalls, NULL);
}

void tc_spans_free(struct tc_spans *spans)
{
	if (!spans)
		return;
	tc_batch_free(spans->rows);
	tc_stream_free(spans->stream);
	for (size_t i = 0; i < spans->nr_machines; i++)
		free_machine(&spans->machines[i]);
	tc_intern_free(&spans->names);
	tc_paths_free(&spans->paths);
	free(spans->machines);
	free(spans->lanes);
	free(spans->selected_cpus);
	free(spans->spans);
	free(spans);
}

struct event_list {
	const struct tc_event **items;
	size_t count;
};

static struct tc_error *add_event(struct event_list *list, const struct tc_event *event)
{
	const struct tc_event **slot;

	if (!event)
		return NULL;
	slot = TC_PUSH(list->items, list->count);
	TC_TRY_ALLOC(slot);
	*slot = event;
	return NULL;
}

static struct tc_error *list_needed_events(const struct tc_spans *e, struct event_list *list)
{
	for (size_t i = 0; i < e->trace->nr_files; i++) {
		struct tc_schema *schema = tc_file_schema(e->trace->files[i]);

		for (size_t index = 0; index < tc_schema_nr_events(schema); index++) {
			const char *system, *name;

			tc_schema_event_names(schema, index, &system, &name);
			if (tc_spans_find_rule(e, system, name))
				TC_TRY(add_event(list, tc_schema_event_at(schema, index)));
		}
	}
	TC_TRY(add_event(list, e->options.between[0].event));
	return add_event(list, e->options.between[1].event);
}

/* The stream leaves out no CPU or task, since a span may begin on one that is not selected. */
static struct tc_error *open_stream(struct tc_spans *e)
{
	const struct tc_selection *selection = e->options.selection;
	struct tc_stream_options options = {
		.selection = &e->row_selection,
		.only_source = e->options.only_source,
		.keep_hidden = e->options.all_rows,
		.pool = e->options.pool,
	};
	struct event_list events = { 0 };
	struct tc_error *err = NULL;

	if (!e->options.clip) {
		e->row_selection.from =
			(struct tc_time_bound){ .set = selection->from.set, .value = e->from };
		e->row_selection.to =
			(struct tc_time_bound){ .set = selection->to.set, .value = e->to };
	}
	if (e->options.all_rows) {
		e->row_selection.pids = selection->pids;
		e->row_selection.nr_pids = selection->nr_pids;
		e->row_selection.comms = selection->comms;
		options.naming = selection->comms.count ? TC_NAMING_CURRENT : TC_NAMING_NONE;
	} else if (!wants(e, TC_SPAN_STACK) && !(e->options.paths && wants(e, TC_SPAN_SLEEP))) {
		/* Any event may own a stack, so with stacks none can be skipped. */
		err = list_needed_events(e, &events);
	}
	options.events = events.items;
	options.nr_events = events.count;
	if (!err)
		err = tc_stream_new(e->trace, &options, &e->stream);
	free(events.items);
	return err;
}

static void hide_rows(const struct tc_spans *e, struct tc_batch *batch)
{
	for (struct tc_row *row = batch->rows; row < batch->rows + batch->nr_rows; row++) {
		if (row->ts < e->from || row->ts > e->to ||
		    (e->selected_cpus && !e->selected_cpus[row->cpu]))
			row->flags |= TC_ROW_HIDDEN;
	}
}

struct tc_error *tc_spans_next(struct tc_spans *spans, const struct tc_span_batch **out)
{
	size_t count;

	*out = NULL;
	if (spans->finished)
		return NULL;
	if (!spans->stream)
		TC_TRY(open_stream(spans));
	if (spans->rows && spans->next_row == spans->rows->nr_rows)
		tc_batch_free(TC_TAKE(spans->rows));
	if (!spans->rows) {
		TC_TRY(tc_stream_next(spans->stream, &spans->rows));
		spans->next_row = 0;
		spans->finished = !spans->rows;
		if (spans->finished) {
			tc_stream_free(TC_TAKE(spans->stream));
			return tc_spans_finish(spans, out);
		}
		if (spans->options.progress)
			spans->options.progress(tc_stream_progress(spans->stream));
		if (spans->options.all_rows &&
		    (spans->from || spans->to != UINT64_MAX || spans->selected_cpus))
			hide_rows(spans, spans->rows);
	}
	count = TC_MIN(spans->rows->nr_rows - spans->next_row, ROWS_AT_ONCE);
	spans->next_row += count;
	return tc_spans_feed(spans, spans->rows->rows + spans->next_row - count, count, out);
}

void tc_spans_window(const struct tc_spans *spans, uint64_t *from, uint64_t *to)
{
	*from = spans->from;
	*to = spans->to;
}
