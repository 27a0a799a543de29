/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes and frees a span engine, and reads a trace into it. */
#include "spans/engine.h"

#include "spans/cpu-stats.h"
#include "spans/directory.h"

static bool share_clock(const struct tc_source *a, const struct tc_source *b)
{
	const char *one = a->buffer->clock, *other = b->buffer->clock;

	return a->input == b->input && a->in_ns == b->in_ns &&
	       tc_streq(*one ? one : "local", *other ? other : "local");
}

bool tc_source_has_data(const struct tc_source *source)
{
	for (uint32_t cpu = 0; cpu < source->buffer->nr_cpus; cpu++) {
		if (tc_file_nr_chunks(source->file, source->buffer_index, cpu))
			return true;
	}
	return false;
}

const struct tc_source *tc_spans_default_clock(const struct tc_trace *trace)
{
	for (size_t i = 0; i < trace->nr_sources; i++) {
		if (tc_source_has_data(&trace->sources[i]))
			return &trace->sources[i];
	}
	return NULL;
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

static bool joins(const struct tc_spans *e, const struct span_machine *machine,
		  const struct tc_source *source)
{
	return tc_span_options_read(&e->options, source) && share_clock(machine->source, source);
}

/* A buffer that does not overwrite stops when it is full, and only its statistics say so. */
static struct tc_error *find_full_lanes(struct tc_spans *e, const struct tc_source *source)
{
	struct tc_cpu_stats stats = { 0 };
	struct tc_stamp last;

	while (tc_cpu_stats_next(source, &stats)) {
		if (!stats.dropped || stats.cpu >= source->buffer->nr_cpus)
			continue;
		TC_TRY(tc_file_last_event(source->file, source->buffer_index, stats.cpu, &last));
		if (last.found)
			e->lanes[source->first_lane + stats.cpu].full_at =
				tc_clock_correct(source->clock, stats.cpu, last.ts);
	}
	return NULL;
}

static struct tc_error *add_machine(struct tc_spans *e, const struct tc_source *first)
{
	const struct tc_source *end = e->trace->sources + e->trace->nr_sources;
	struct span_machine *machine = &e->machines[e->nr_machines++];

	*machine = (struct span_machine){ .source = first, .arch = -1 };
	for (const struct tc_source *source = first; source < end; source++) {
		if (joins(e, machine, source))
			machine->nr_cpus = TC_MAX(machine->nr_cpus, source->buffer->nr_cpus);
	}
	machine->cpus = calloc(machine->nr_cpus + 1, sizeof(*machine->cpus));
	machine->handlers =
		calloc(tc_schema_nr_events(first->schema) + 1, sizeof(*machine->handlers));
	TC_TRY_ALLOC(machine->cpus && machine->handlers);
	for (const struct tc_source *source = first; source < end; source++) {
		if (!joins(e, machine, source))
			continue;
		for (uint32_t i = 0; i < source->buffer->nr_cpus; i++)
			e->lanes[source->first_lane + i] =
				(struct span_lane){ .cpu = &machine->cpus[i],
						    .handlers = machine->handlers,
						    .full_at = UINT64_MAX };
		TC_TRY(find_full_lanes(e, source));
	}
	return NULL;
}

/* A bare number is ticks if the buffers that are read count them, whatever the top one does. */
static struct tc_time_bound in_own_units(const struct tc_spans *e, struct tc_time_bound bound)
{
	if (bound.ticks && !tc_span_options_source(&e->options, e->trace)->in_ns)
		bound.value = bound.ticks;
	bound.ticks = 0;
	return bound;
}

static struct tc_error *apply_selection(struct tc_spans *e, const struct tc_selection *selection)
{
	const struct tc_selection range = { .from = in_own_units(e, selection->from),
					    .to = in_own_units(e, selection->to) };

	TC_TRY(tc_selection_range(&range, e->trace, &e->from, &e->to));
	for (size_t i = 0; i < e->options.nr_ranges; i++) {
		e->from = TC_MIN(i ? e->from : UINT64_MAX, e->options.ranges[i].from);
		e->to = TC_MAX(i ? e->to : 0, e->options.ranges[i].to);
	}
	if (!reads_past_range(e)) {
		e->row_selection.to = range.to;
		e->before_range = e->from;
	}
	if (e->options.all_rows) {
		e->row_selection.pids = selection->pids;
		e->row_selection.nr_pids = selection->nr_pids;
		e->row_selection.comms = selection->comms;
		e->row_selection.processes = selection->processes;
		e->naming = selection->comms.count ? TC_NAMING_CURRENT : TC_NAMING_NONE;
	}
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

static uint32_t kinds_to_track(const struct tc_spans *e)
{
	uint32_t kinds = e->options.kinds;

	if (e->options.paths && wants(e, TC_SPAN_SLEEP))
		kinds |= PATH_KINDS;
	if (wants(e, TC_SPAN_LOCK))
		kinds |= INTERRUPTS | TC_SPAN_BIT(TC_SPAN_SYSCALL) |
			 (e->options.paths ? TC_SPAN_BIT(TC_SPAN_STACK) : 0);
	/* It is what the causes of a timer's latency are made of. */
	if (wants(e, TC_SPAN_TIMERLAT))
		kinds |= TC_SPAN_BIT(TC_SPAN_OSNOISE);
	/* Causes need interrupts. Among several buffers, those could change whose losses count. */
	if (kinds & INTERRUPTS ||
	    (e->options.revisit && has_one_buffer(e) && !wants(e, TC_SPAN_CALL)))
		kinds |= INTERRUPTS;
	return kinds | TC_SPAN_BIT(TC_SPAN_PREEMPT);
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
	e->tracked = kinds_to_track(e);
	e->spare_task.who.comm = "";
	e->end_row = UINT64_MAX;
	e->lanes = calloc(trace->nr_lanes + 1, sizeof(*e->lanes));
	e->machines = calloc(trace->nr_sources + 1, sizeof(*e->machines));
	TC_TRY_ALLOC(e->lanes && e->machines);
	TC_TRY(apply_selection(e, e->options.selection));
	if (!e->selected_cpus && !e->from && e->to == UINT64_MAX)
		e->unlimited = options->kinds;
	TC_TRY(tc_spans_bind_conditions(e));
	for (size_t i = 0; i < trace->nr_sources; i++) {
		const struct tc_source *source = &trace->sources[i];

		if (source->buffer->nr_cpus && !e->lanes[source->first_lane].cpu &&
		    tc_span_options_read(options, source))
			TC_TRY(add_machine(e, source));
	}
	tc_spans_reset(e);
	*out = TC_TAKE(e);
	return NULL;
}

static void reset_machine(struct span_machine *machine)
{
	for (uint32_t i = 0; machine->cpus && i < machine->nr_cpus; i++) {
		tc_spans_free_task(machine->cpus[i].idle);
		machine->cpus[i] = (struct span_cpu){ .machine = machine,
						      .number = i,
						      .in_loss = true,
						      .span_flags = machine->source->in_ns ?
									    0 :
									    TC_SPAN_TICKS };
	}
	tc_map_free(&machine->tasks, tc_spans_free_task);
	tc_map_free(&machine->generations, NULL);
	free(TC_TAKE(machine->dead));
	machine->nr_dead = 0;
	tc_pendings_free(&machine->inserted);
	tc_pendings_free(&machine->requests);
	tc_pendings_free(&machine->pairs);
	tc_pendings_free(&machine->works);
	tc_pendings_free(&machine->disabled);
}

void tc_spans_reset(struct tc_spans *e)
{
	for (size_t i = 0; i < e->nr_machines; i++)
		reset_machine(&e->machines[i]);
	for (struct span_lane *lane = e->lanes; lane < e->lanes + e->trace->nr_lanes; lane++)
		*lane = (struct span_lane){ lane->cpu, lane->handlers, .used = has_one_buffer(e),
					    .full_at = lane->full_at };
	memset(e->counts.events, 0, sizeof(e->counts.events));
	e->counts.call_entries = e->counts.repeated = e->now = e->first_ts = 0;
	e->counts.limit = NULL;
	e->started = e->saw_interrupt_exit = e->saw_wakeup = false;
}

void tc_spans_forget_untracked(struct tc_spans *e)
{
	uint32_t counted = e->tracked | SCHED_KINDS | TC_SPAN_BIT(TC_SPAN_PAIR);

	for (size_t kind = 0; kind < TC_NR_SPAN_KINDS; kind++) {
		if (!(counted & TC_SPAN_BIT(kind)))
			e->counts.events[kind] = 0;
	}
	if (!(counted & TC_SPAN_BIT(TC_SPAN_CALL)))
		e->counts.call_entries = 0;
}

static void free_machine(struct span_machine *machine)
{
	size_t nr_events = tc_schema_nr_events(machine->source->schema);

	reset_machine(machine);
	for (size_t i = 0; machine->handlers && i < nr_events; i++)
		free(machine->handlers[i]);
	free(machine->cpus);
	free(machine->handlers);
	tc_map_free(&machine->symbols, NULL);
	tc_map_free(&machine->states, NULL);
	tc_map_free(&machine->syscalls, NULL);
	tc_map_free(&machine->softirqs, NULL);
	tc_map_free(&machine->locks, NULL);
	tc_map_free(&machine->exit_reasons, NULL);
	tc_map_free(&machine->places, NULL);
}

void tc_spans_free(struct tc_spans *spans)
{
	if (!spans)
		return;
	tc_batch_free(spans->rows);
	tc_ahead_free(spans->stream);
	for (size_t i = 0; i < spans->nr_machines; i++)
		free_machine(&spans->machines[i]);
	tc_spans_free_conditions(spans);
	tc_intern_free(&spans->names);
	tc_paths_free(&spans->paths);
	for (size_t i = 0; i < spans->nr_joined; i++) {
		tc_intern_free(&spans->joined[i].names);
		tc_paths_free(&spans->joined[i].paths);
	}
	free(spans->joined);
	tc_map_free(&spans->inherited, NULL);
	tc_buf_free(&spans->ended_inherited);
	tc_checkpointer_free(spans->checkpointer);
	free(spans->wanted_slices);
	free(spans->machines);
	free(spans->lanes);
	free(spans->selected_cpus);
	free(spans->spans);
	tc_buf_free(&spans->ended);
	free(spans);
}

void tc_spans_window(const struct tc_spans *spans, uint64_t *from, uint64_t *to)
{
	*from = spans->from;
	*to = spans->to;
}
