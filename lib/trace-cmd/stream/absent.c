/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/absent.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdatomic.h>

#include "base/map.h"
#include "base/process-name.h"
#include "base/suggest.h"
#include "stream/processes.h"

#define BUSIEST_SHOWN 5

struct tc_sightings {
	atomic_size_t nr_unmet;
	atomic_bool met[]; /* the pids, the names, then the processes */
};

struct check {
	const struct tc_selection *selection;
	const struct tc_absent_options *options;
	struct tc_trace *trace;
	struct tc_buf subject; /* what the messages call the trace */
};

/* A task that the search for an absent one came across. */
struct present {
	int32_t pid;
	const char *name;
	uint64_t events;
};

struct tc_error *tc_selection_watch(struct tc_selection *selection)
{
	size_t count = tc_selection_nr_tasks(selection);

	free(selection->sightings);
	selection->sightings = calloc(1, sizeof(struct tc_sightings) + count * sizeof(atomic_bool));
	TC_TRY_ALLOC(selection->sightings);
	selection->sightings->nr_unmet = count;
	return NULL;
}

bool tc_selection_met_none(const struct tc_selection *selection)
{
	size_t count = tc_selection_nr_tasks(selection);

	return count && selection->sightings && selection->sightings->nr_unmet == count;
}

static bool note(struct tc_sightings *sightings, size_t index)
{
	if (sightings && !atomic_exchange(&sightings->met[index], true))
		sightings->nr_unmet--;
	return true;
}

bool tc_selection_meet(const struct tc_selection *selection, struct tc_processes *processes,
		       int32_t pid, const char *name)
{
	size_t before = selection->nr_pids + selection->comms.count;
	bool selected = false;

	for (size_t i = 0; i < selection->nr_pids; i++) {
		if (selection->pids[i] == pid)
			selected = note(selection->sightings, i);
	}
	for (size_t i = 0; i < selection->comms.count; i++) {
		const char *glob = selection->comms.items[i];

		if (tc_streq(glob, name) || fnmatch(glob, name, 0) == 0)
			selected = note(selection->sightings, selection->nr_pids + i);
	}
	for (size_t i = 0; i < selection->processes.count; i++) {
		if (tc_processes_match(processes, selection->processes.items[i], pid, name))
			selected = note(selection->sightings, before + i);
	}
	return selected;
}

static bool is_read(const struct check *c, const struct tc_source *source)
{
	return !c->options->only_source || c->options->only_source == source;
}

static struct tc_error *warn(struct check *c, struct tc_buf *what)
{
	TC_TRY(tc_buf_error(what));
	tc_log(c->options->ctx, TC_LOG_WARNING, "%s has no events%s", tc_buf_str(&c->subject),
	       tc_buf_str(what));
	return NULL;
}

/* Such as "CPU 3" or "CPUs 0-2,5". */
static void put_cpus(struct tc_buf *out, const bool cpus[static TC_MAX_CPUS])
{
	const char *separator = " ";
	size_t count = 0;

	for (uint32_t cpu = 0; cpu < TC_MAX_CPUS; cpu++)
		count += cpus[cpu];
	tc_buf_puts(out, count == 1 ? "CPU" : "CPUs");
	for (uint32_t cpu = 0; cpu < TC_MAX_CPUS; cpu++) {
		if (!cpus[cpu])
			continue;
		if (!cpu || !cpus[cpu - 1])
			tc_buf_printf(out, "%s%u", separator, cpu);
		else if (cpu + 1 == TC_MAX_CPUS || !cpus[cpu + 1])
			tc_buf_printf(out, "-%u", cpu);
		separator = ",";
	}
}

/* Each check sets `empty` if it has explained why nothing at all is selected. */
static struct tc_error *check_cpus(struct check *c, bool *empty)
{
	bool has[TC_MAX_CPUS] = { false }, lacks[TC_MAX_CPUS] = { false }, has_any = false;
	TC_AUTO_BUF text = { 0 };
	size_t nr_lacking = 0;

	for (size_t i = 0; i < c->trace->nr_sources; i++) {
		const struct tc_source *source = &c->trace->sources[i];

		for (uint32_t cpu = 0; is_read(c, source) && cpu < source->buffer->nr_cpus; cpu++) {
			has[cpu] |= tc_file_nr_chunks(source->file, source->buffer_index, cpu) > 0;
			has_any |= has[cpu];
		}
	}
	if (!has_any) {
		*empty = true;
		return warn(c, &text);
	}
	for (size_t i = 0; i < c->selection->nr_cpus; i++) {
		uint32_t cpu = c->selection->cpus[i];

		if (cpu < TC_MAX_CPUS && !has[cpu]) {
			lacks[cpu] = true;
			nr_lacking++;
		}
	}
	if (!nr_lacking)
		return NULL;
	*empty = nr_lacking == c->selection->nr_cpus;
	tc_buf_puts(&text, " on ");
	put_cpus(&text, lacks);
	tc_buf_puts(&text, "; it has some on ");
	put_cpus(&text, has);
	return warn(c, &text);
}

static struct tc_error *find_extent(const struct check *c, uint64_t *first, uint64_t *last)
{
	*first = UINT64_MAX;
	*last = 0;
	for (size_t i = 0; i < c->trace->nr_sources; i++) {
		const struct tc_source *source = &c->trace->sources[i];

		for (uint32_t cpu = 0; is_read(c, source) && cpu < source->buffer->nr_cpus; cpu++) {
			struct tc_stamp start, end;

			TC_TRY(tc_file_first_event(source->file, source->buffer_index, cpu,
						   &start));
			TC_TRY(tc_file_last_event(source->file, source->buffer_index, cpu, &end));
			if (start.found)
				*first = TC_MIN(*first,
						tc_clock_correct(source->clock, cpu, start.ts));
			if (end.found)
				*last = TC_MAX(*last, tc_clock_correct(source->clock, cpu, end.ts));
		}
	}
	return NULL;
}

static bool counts_ns(const struct check *c)
{
	return (c->options->only_source ? c->options->only_source : c->trace->sources)->in_ns;
}

/* An instance's clock may have other units than the top buffer's, by which a range is resolved. */
static struct tc_time_bound in_own_units(const struct check *c, struct tc_time_bound bound)
{
	if (bound.ticks && !counts_ns(c))
		bound.value = bound.ticks;
	bound.ticks = 0;
	return bound;
}

static void put_time(const struct check *c, struct tc_buf *out, const char *before, uint64_t ts)
{
	tc_buf_puts(out, before);
	if (counts_ns(c))
		tc_buf_printf(out, "%" PRIu64 ".%09" PRIu64, ts / TC_NSEC_PER_SEC,
			      ts % TC_NSEC_PER_SEC);
	else
		tc_buf_udec(out, ts);
}

static struct tc_error *check_times(struct check *c, bool *empty)
{
	TC_AUTO_BUF text = { 0 };
	uint64_t from, to, first, last;

	TC_TRY(tc_selection_range(c->selection, c->trace, &from, &to));
	TC_TRY(find_extent(c, &first, &last));
	if (first > last || (from <= last && to >= first))
		return NULL;
	*empty = true;
	if (from > last)
		put_time(c, &text, " as late as ", from);
	else
		put_time(c, &text, " as early as ", to);
	put_time(c, &text, "; its times run from ", first);
	put_time(c, &text, " to ", last);
	if (to < first && !c->selection->to.relative)
		tc_buf_puts(&text, "\na time that starts with + counts from the first event");
	return warn(c, &text);
}

static struct tc_error *count_tasks(const struct check *c, const struct tc_batch *batch,
				    struct tc_map *tasks)
{
	for (const struct tc_row *row = batch->rows; row < batch->rows + batch->nr_rows; row++) {
		const struct tc_source *source = &c->trace->sources[row->source];
		uint64_t key = (uint64_t)source->input << 32 | (uint32_t)row->pid;
		struct present *task = tc_map_get(tasks, key);

		if (!task) {
			const char *saved = tc_schema_task(source->schema, row->pid);

			task = calloc(1, sizeof(*task));
			if (!task || !tc_map_put(tasks, key, task)) {
				free(task);
				return tc_error_nomem();
			}
			tc_selection_meet(c->selection, source->processes, row->pid,
					  saved ? saved : row->comm);
		}
		*task = (struct present){ row->pid, row->comm, task->events + 1 };
	}
	return NULL;
}

static bool is_busier(const struct present *a, const struct present *b)
{
	return a->events != b->events ? a->events > b->events : a->pid < b->pid;
}

static void put_busiest(struct tc_buf *out, const struct tc_map *tasks)
{
	const struct present *last = NULL;
	size_t shown = 0;

	for (; shown < BUSIEST_SHOWN; shown++) {
		const struct present *next = NULL;

		tc_map_for_each (entry, tasks) {
			if ((!last || is_busier(last, entry->value)) &&
			    (!next || is_busier(entry->value, next)))
				next = entry->value;
		}
		if (!next)
			break;
		tc_buf_printf(out, "%s%s-%d", last ? ", " : "; it has some of ", next->name,
			      next->pid);
		last = next;
	}
	if (tasks->count > shown)
		tc_buf_printf(out, " and %zu more", tasks->count - shown);
}

static struct tc_error *warn_of_tasks(struct check *c, const struct tc_map *tasks)
{
	const struct tc_selection *selection = c->selection;
	struct tc_suggest nearest = { 0 };
	size_t before = selection->nr_pids + selection->comms.count;
	const char *separator = " of";
	TC_AUTO_BUF text = { 0 };

	for (size_t i = 0; i < tc_selection_nr_tasks(selection); i++) {
		if (selection->sightings->met[i])
			continue;
		if (i < selection->nr_pids) {
			tc_buf_printf(&text, "%s pid %d", separator, selection->pids[i]);
		} else if (i >= before) {
			const char *wanted = selection->processes.items[i - before];
			int32_t id;

			if (tc_process_is_id(wanted, &id))
				tc_buf_printf(&text, "%s process %s", separator, wanted);
			else
				tc_buf_printf(&text, "%s a process named '%s'", separator,
					      nearest.wanted = wanted);
		} else {
			nearest.wanted = selection->comms.items[i - selection->nr_pids];
			tc_buf_printf(&text, "%s a task named '%s'", separator, nearest.wanted);
		}
		separator = " or";
	}
	if (selection->nr_cpus)
		tc_buf_puts(&text, " on the chosen CPUs");
	if (selection->from.set || selection->to.set)
		tc_buf_puts(&text, " in the chosen time");
	put_busiest(&text, tasks);
	tc_map_for_each (entry, tasks) {
		if (nearest.wanted)
			tc_suggest_offer(&nearest, ((const struct present *)entry->value)->name);
	}
	if (*nearest.best)
		tc_buf_printf(&text, "\ndid you mean '%s'?", nearest.best);
	return warn(c, &text);
}

static void free_tasks(struct tc_map *tasks)
{
	tc_map_free(tasks, free);
}

static struct tc_error *check_tasks(struct check *c)
{
	const struct tc_stream_options reading = {
		.selection = c->selection,
		.only_source = c->options->only_source,
		.keep_hidden = true,
		.naming = c->options->as_spans ? TC_NAMING_CURRENT : TC_NAMING_SAVED,
		.quiet = true,
		.pool = c->options->pool,
	};
	TC_AUTO(tc_stream) *stream = NULL;
	__attribute__((cleanup(free_tasks))) struct tc_map tasks = { 0 };

	TC_TRY(tc_stream_new(c->trace, &reading, &stream));
	while (c->selection->sightings->nr_unmet) {
		TC_AUTO(tc_batch) *batch = NULL;

		TC_TRY(tc_stream_next(stream, &batch));
		if (!batch)
			return c->selection->sightings->nr_unmet ? warn_of_tasks(c, &tasks) : NULL;
		TC_TRY(count_tasks(c, batch, &tasks));
	}
	return NULL;
}

static struct tc_error *check_all(struct check *c)
{
	const struct tc_selection *selection = c->selection;
	const struct tc_source *only = c->options->only_source;
	bool has_range = selection->from.set || selection->to.set, empty = false;

	if (!only && !selection->nr_cpus && !has_range && !tc_selection_nr_tasks(selection))
		return NULL;
	if (only)
		tc_buf_printf(&c->subject, "the buffer '%s' of ", only->buffer->name);
	tc_buf_puts(&c->subject, c->trace->nr_files == 1 ? tc_file_name(c->trace->files[0]) :
							   "the merged trace");
	TC_TRY(tc_buf_error(&c->subject));
	if (selection->processes.count)
		tc_processes_warn_if_unknown(c->trace, c->options->ctx);
	TC_TRY(check_cpus(c, &empty));
	if (has_range)
		TC_TRY(check_times(c, &empty));
	return !empty && selection->sightings && selection->sightings->nr_unmet ? check_tasks(c) :
										  NULL;
}

struct tc_error *tc_selection_finish(const struct tc_selection *selection, struct tc_trace *trace,
				     const struct tc_absent_options *options)
{
	/* Damage that only the checks come upon took nothing from the result. */
	struct tc_error *damage = tc_trace_damage(trace), *err;
	struct tc_selection plain = *selection;
	struct check c = { .selection = &plain, .options = options, .trace = trace };

	plain.from = in_own_units(&c, plain.from);
	plain.to = in_own_units(&c, plain.to);
	plain.with_targets |= options->as_spans;
	plain.hidden_flags = 0;
	plain.nr_filters = 0;
	err = check_all(&c);
	tc_buf_free(&c.subject);
	return tc_error_first(err, damage);
}
