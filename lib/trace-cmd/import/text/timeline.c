/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/timeline.h"

#include <inttypes.h>

#define MAX_INSTANCES 256

/* What waits in the sorter, before the body. */
struct entry {
	struct tc_origin origin;
	int64_t lost;
	bool after_overwritten;
	struct tc_type *type; /* NULL for a stack */
	enum tc_stack_kind stack;
};

void tc_timeline_free(struct tc_timeline *timeline)
{
	tc_types_free(&timeline->types);
	tc_strings_free(&timeline->instances);
	tc_map_free(&timeline->lanes, free);
	tc_map_free(&timeline->cut_names, NULL);
}

struct tc_error *tc_timeline_lane(struct tc_timeline *timeline, struct tc_blob instance,
				  uint32_t cpu, struct tc_text_lane **lane)
{
	struct tc_strings *instances = &timeline->instances;
	size_t buffer = instance.size > 0;
	TC_AUTO_FREE struct tc_text_lane *added = NULL;

	*lane = NULL;
	while (buffer && buffer <= instances->count &&
	       !tc_text_is(instance, instances->items[buffer - 1]))
		buffer++;
	if (buffer > MAX_INSTANCES)
		return NULL;
	if (buffer > instances->count)
		TC_TRY_ALLOC(tc_strings_add_n(instances, instance.data, instance.size));
	*lane = tc_map_get(&timeline->lanes, (uint64_t)buffer << 32 | cpu);
	if (*lane)
		return NULL;
	added = calloc(1, sizeof(*added));
	TC_TRY_ALLOC(added && tc_map_put(&timeline->lanes, (uint64_t)buffer << 32 | cpu, added));
	added->buffer = buffer;
	added->cpu = cpu;
	added->pid = added->first_pid = tc_text_lane_unknown_pid(added);
	timeline->nr_cpus = TC_MAX(timeline->nr_cpus, cpu + 1);
	*lane = TC_TAKE(added);
	return NULL;
}

struct tc_error *tc_timeline_name(struct tc_timeline *timeline, const struct tc_line_columns *head)
{
	uint32_t pid = (uint32_t)head->pid;
	const char *saved = tc_map_get(&timeline->out->tasks, pid);

	if (tc_text_is(head->comm, "<...>") ||
	    (saved && head->comm_is_cut && !strncmp(saved, head->comm.data, head->comm.size)))
		return NULL;
	if (head->comm_is_cut)
		TC_TRY_ALLOC(tc_map_put(&timeline->cut_names, pid, (void *)head->comm.size));
	else
		tc_map_remove(&timeline->cut_names, pid);
	return tc_output_name_task(timeline->out, head->pid, head->comm);
}

/* An event's fields name the tasks that no column did, and complete the names that one cut. */
static struct tc_error *name_from_event(void *context, int32_t pid, struct tc_blob name)
{
	struct tc_timeline *timeline = context;
	const char *saved = tc_map_get(&timeline->out->tasks, (uint32_t)pid);
	size_t known = (uintptr_t)tc_map_get(&timeline->cut_names, (uint32_t)pid);

	if (saved && (!known || name.size < known || strncmp(saved, name.data, known) != 0))
		return NULL;
	return tc_output_name_task(timeline->out, pid, name);
}

void tc_timeline_lose(struct tc_timeline *timeline, struct tc_text_lane *lane, int64_t count)
{
	lane->lost = tc_lost_sum(lane->lost, count);
	if (count > 0)
		timeline->out->result->lost += count;
}

static struct tc_error *add_entry(struct tc_timeline *timeline, struct entry *entry,
				  struct tc_blob body)
{
	const struct tc_origin *origin = &entry->origin;
	struct tc_text_lane *lane = origin->lane;

	if (origin->ts < lane->last_ts)
		tc_line_tally_add(&timeline->backwards, origin->line);
	lane->last_ts = origin->ts;
	entry->lost = lane->lost;
	lane->lost = 0;
	entry->after_overwritten = lane->starts_here || lane->overwritten != timeline->overwritten;
	lane->starts_here = false;
	lane->overwritten = timeline->overwritten;
	timeline->out->result->event_lines += origin->nr_lines;
	return tc_output_sort(timeline->out, origin->ts, (struct tc_blob){ entry, sizeof(*entry) },
			      (struct tc_blob){ body.data, body.size });
}

struct tc_error *tc_timeline_add(struct tc_timeline *timeline, const struct tc_origin *origin,
				 struct tc_blob name, const char *body)
{
	struct entry entry = { .origin = *origin };

	if (tc_text_is(name, TC_UNNAMED_EVENT))
		TC_TRY(tc_types_recognise(&timeline->types, body, &name));
	TC_TRY(tc_types_get(&timeline->types, name, &entry.type));
	if (!entry.type)
		return tc_tally_unused(timeline->out, origin->line, origin->nr_lines, body,
				       "too many types of event");
	TC_TRY(tc_type_learn(entry.type, body));
	return add_entry(timeline, &entry, tc_text_of(body));
}

struct tc_error *tc_timeline_add_stack(struct tc_timeline *timeline, const struct tc_origin *origin,
				       enum tc_stack_kind kind, struct tc_blob frames, size_t count)
{
	struct entry entry = { .origin = *origin, .stack = kind };

	timeline->most_frames = TC_MAX(timeline->most_frames, count);
	return add_entry(timeline, &entry, frames);
}

struct tc_error *tc_timeline_expect(struct tc_timeline *timeline, const char *name,
				    const char *body)
{
	struct tc_type *type;

	TC_TRY(tc_types_get(&timeline->types, tc_text_of(name), &type));
	return type ? tc_type_learn(type, body) : NULL;
}

static struct tc_error *write_stack(struct tc_timeline *timeline, const struct entry *entry,
				    const void *common, const char *frames)
{
	const struct tc_origin *origin = &entry->origin;
	struct tc_stack stack;

	stack.user = entry->stack == TC_STACK_USER;
	stack.tgid = origin->tgid > 0 ? origin->tgid : origin->pid;
	stack.count = 0;
	for (const char *end; (end = strchr(frames, '\n')); frames = end + 1)
		stack.frames[stack.count++] = tc_import_symbols_frame(
			&timeline->types.symbols, tc_text_between(frames, end), stack.user);
	/* `report -N` fills its eight lines with zeros. */
	while (stack.count && !stack.frames[stack.count - 1])
		stack.count--;
	return tc_output_stack(timeline->out, origin->lane->buffer, origin->lane->cpu, origin->ts,
			       common, &stack);
}

/* The analyses must not take the events around it for neighbours, so it counts as lost. */
static struct tc_error *drop_event(struct tc_output *out, const struct tc_origin *origin,
				   const char *body)
{
	out->result->event_lines -= origin->nr_lines;
	TC_TRY(tc_tally_unused(out, origin->line, origin->nr_lines, body,
			       "unlike the other events of its name"));
	return tc_writer_add_lost(out->writer, origin->lane->buffer, origin->lane->cpu, 1);
}

/* A header counts the overwritten events of all CPUs together. */
static int64_t overwritten_before(struct tc_timeline *timeline)
{
	bool is_known = timeline->lanes.count == 1 && timeline->overwritten &&
			timeline->overwritten <= INT64_MAX;
	int64_t count = is_known ? (int64_t)timeline->overwritten : TC_LOST_UNKNOWN;

	timeline->overwritten = 0;
	return count;
}

static struct tc_error *write_entry(void *context, uint64_t ts, struct tc_blob item)
{
	struct tc_timeline *timeline = context;
	const struct tc_task_sink tasks = { name_from_event, timeline };
	struct tc_output *out = timeline->out;
	const struct entry *entry = item.data;
	const struct tc_origin *origin = &entry->origin;
	const struct tc_text_lane *lane = origin->lane;
	const char *body = (const char *)(entry + 1);
	uint8_t common[TC_COMMON_TGID + 4] = { 0, 0, origin->flags, origin->preempt_count };
	bool fits;

	tc_store32(common + TC_COMMON_PID,
		   origin->pid == tc_text_lane_unknown_pid(lane) ? lane->first_pid : origin->pid,
		   out->swap);
	tc_store32(common + TC_COMMON_TGID, origin->tgid, out->swap);
	if (entry->after_overwritten)
		TC_TRY(tc_writer_add_lost(out->writer, lane->buffer, lane->cpu,
					  overwritten_before(timeline)));
	if (entry->lost)
		TC_TRY(tc_writer_add_lost(out->writer, lane->buffer, lane->cpu, entry->lost));
	if (!entry->type)
		return write_stack(timeline, entry, common, body);
	TC_TRY(tc_type_encode(&timeline->types, entry->type, common, body, out, &tasks, &fits));
	if (!fits)
		return drop_event(out, origin, body);
	return tc_output_record(out, lane->buffer, lane->cpu, ts,
				(struct tc_blob){ out->record.data, out->record.len });
}

static struct tc_error *start_file(struct tc_timeline *timeline)
{
	struct tc_output *out = timeline->out;
	const char *clock = timeline->in_ticks ? "counter" : "";
	size_t longest = TC_MAX(tc_types_longest_record(&timeline->types),
				tc_output_stack_size(timeline->most_frames));

	TC_TRY(tc_output_start(out, (struct tc_layout){ .long_size = 8 }, longest,
			       timeline->nr_cpus, clock));
	for (size_t i = 0; i < timeline->instances.count; i++)
		TC_TRY(tc_meta_add_buffer(out->meta, timeline->instances.items[i], clock,
					  out->meta->layout.page_size, timeline->nr_cpus));
	if (timeline->overwritten) {
		char statistics[64];

		snprintf(statistics, sizeof(statistics), "All CPUs\noverrun: %" PRIu64 "\n",
			 timeline->overwritten);
		TC_TRY(tc_meta_add_text_option(out->meta, TC_OPTION_CPUSTAT, statistics));
		out->result->lost += timeline->overwritten;
	}
	return tc_types_declare(&timeline->types, out);
}

struct tc_error *tc_timeline_write(struct tc_timeline *timeline)
{
	struct tc_output *out = timeline->out;

	tc_line_tally_warn(
		out, &timeline->backwards,
		"time goes back on one CPU; the events were sorted, which mixes them if the "
		"text holds several traces");
	TC_TRY(start_file(timeline));
	TC_TRY(tc_output_drain(out, write_entry, timeline));
	tc_map_for_each (slot, &timeline->lanes) {
		const struct tc_text_lane *lane = slot->value;

		if (lane->lost)
			TC_TRY(tc_writer_add_lost(out->writer, lane->buffer, lane->cpu,
						  lane->lost));
	}
	return tc_import_symbols_list(&timeline->types.symbols, &out->kallsyms);
}
