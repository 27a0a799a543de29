/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tracks of our own, and the slices and instants on them. */
#include "export/perfetto.h"
#include "stream/processes.h"

enum { TRACK_UUID = 1, TRACK_NAME, TRACK_THREAD = 4, TRACK_PARENT };
enum { THREAD_PID = 1, THREAD_TID, THREAD_NAME = 5 };
enum { EVENT_ANNOTATION = 4, EVENT_TYPE = 9, EVENT_TRACK = 11, EVENT_CATEGORY = 22, EVENT_NAME };
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT };
enum { ANNOTATION_INT = 4, ANNOTATION_NAME = 10 };
enum { TREE_THREAD = 2, TREE_TID = 1, TREE_NAME, TREE_TGID };

/* A track's uuid is its kind, then its input in 16 bits, and then a pid, a CPU or both. */
enum kind { THREAD = 1, CALLS, SYSCALLS, MARKERS, IDLE_CALLS, INTERRUPTS, LOSSES, KIND_MASK = 7 };

static const struct {
	const char *name, *category;
} kinds[] = {
	[CALLS] = { "Kernel functions", "function" },
	[SYSCALLS] = { "System calls", "syscall" },
	[MARKERS] = { "Markers", "marker" },
	[IDLE_CALLS] = { "Kernel functions, idle CPU", "function" },
	[INTERRUPTS] = { "Interrupt vectors, CPU", "irq" },
	[LOSSES] = { "Lost events, CPU", "lost" },
};

/*
 * Perfetto takes edges of equal time in the order of the file, but a call is known only after
 * those in it. So what happens at the start of a caller's first callee is held until the caller
 * ends, in case that started at the same time.
 */
struct track {
	struct slice_edges *held; /* by depth */
	size_t depth;
};

struct perfetto_tracks {
	const struct tc_trace *trace;
	struct tc_map tasks, tracks;
};

struct perfetto_tracks *tc_perfetto_tracks_new(const struct tc_trace *trace)
{
	struct perfetto_tracks *t = calloc(1, sizeof(*t));

	if (t)
		t->trace = trace;
	return t;
}

static void free_track(void *value)
{
	struct track *track = value;

	for (size_t i = 0; i < track->depth; i++)
		free(track->held[i].items);
	free(track->held);
	free(track);
}

void tc_perfetto_tracks_free(struct perfetto_tracks *t)
{
	if (!t)
		return;
	tc_map_free(&t->tasks, free);
	tc_map_free(&t->tracks, free_track);
	free(t);
}

struct perfetto_task *tc_perfetto_task(struct perfetto_tracks *t, uint32_t input, int32_t pid)
{
	uint64_t key = (uint64_t)input << 32 | (uint32_t)pid;
	struct perfetto_task *task = tc_map_get(&t->tasks, key);

	if (TC_LIKELY(task))
		return task;
	task = calloc(1, sizeof(*task));
	if (!task || !tc_map_put(&t->tasks, key, task)) {
		free(task);
		return NULL;
	}
	task->tgid = tc_processes_leader(t->trace->sources[input].processes, pid);
	return task;
}

static uint64_t uuid_of(enum kind kind, uint32_t input, int32_t number)
{
	return (uint64_t)(uint32_t)number << 19 | input << 3 | kind;
}

static bool is_known(const char *comm)
{
	return comm && !tc_streq(comm, "<...>");
}

static void put_thread(struct perfetto_tracks *t, uint32_t input, int32_t pid, struct tc_buf *out)
{
	struct perfetto_task *task = tc_perfetto_task(t, input, pid);
	size_t thread = tc_pb_begin(out, TRACK_THREAD);

	out->failed |= !task;
	if (!task)
		return;
	tc_pb_number(out, THREAD_PID, task->tgid);
	tc_pb_number(out, THREAD_TID, pid);
	if (!task->announced && is_known(task->comm))
		tc_perfetto_put_name(out, THREAD_NAME, task->comm);
	task->announced = true;
	tc_pb_end(out, thread);
}

/* Describes the track when it is new. `number` is a pid or a CPU. NULL when out of memory. */
static struct track *find_track(struct perfetto_tracks *t, enum kind kind, uint32_t input,
				int32_t number, uint64_t ts, struct tc_buf *out)
{
	struct track *track = tc_map_get(&t->tracks, uuid_of(kind, input, number));
	bool of_thread = kind == CALLS || kind == SYSCALLS || kind == MARKERS;
	size_t packet, descriptor;
	char name[64];

	if (TC_LIKELY(track))
		return track;
	if (of_thread)
		find_track(t, THREAD, input, number, ts, out);
	packet = tc_perfetto_begin_packet(out, input);
	tc_pb_number(out, PACKET_TIMESTAMP, ts);
	descriptor = tc_pb_begin(out, PACKET_TRACK_DESCRIPTOR);
	tc_pb_number(out, TRACK_UUID, uuid_of(kind, input, number));
	if (kind == THREAD) {
		put_thread(t, input, number, out);
	} else if (of_thread) {
		tc_pb_number(out, TRACK_PARENT, uuid_of(THREAD, input, number));
		tc_perfetto_put_name(out, TRACK_NAME, kinds[kind].name);
	} else {
		snprintf(name, sizeof(name), "%s %d", kinds[kind].name, number);
		tc_perfetto_put_name(out, TRACK_NAME, name);
	}
	tc_pb_end(out, descriptor);
	tc_pb_end(out, packet);

	track = calloc(1, sizeof(*track));
	if (track && tc_map_put(&t->tracks, uuid_of(kind, input, number), track))
		return track;
	free(track);
	out->failed = true;
	return NULL;
}

/* `key`, unless it is NULL, names the edge's result. */
static void put_event(struct tc_buf *out, const struct slice_edge *edge, int type,
		      struct tc_blob name, const char *key)
{
	size_t packet = tc_perfetto_begin_packet(out, edge->input), event, annotation;

	tc_pb_number(out, PACKET_TIMESTAMP, edge->ts);
	event = tc_pb_begin(out, PACKET_TRACK_EVENT);
	tc_pb_number(out, EVENT_TYPE, type);
	tc_pb_number(out, EVENT_TRACK, edge->track);
	if (type != TYPE_END) {
		tc_perfetto_put_name(out, EVENT_CATEGORY, kinds[edge->track & KIND_MASK].category);
		tc_perfetto_put_text(out, EVENT_NAME, name);
	}
	if (key) {
		annotation = tc_pb_begin(out, EVENT_ANNOTATION);
		tc_perfetto_put_name(out, ANNOTATION_NAME, key);
		tc_pb_number(out, ANNOTATION_INT, edge->result);
		tc_pb_end(out, annotation);
	}
	tc_pb_end(out, event);
	tc_pb_end(out, packet);
}

void tc_perfetto_put_edges(const struct slice_edges *edges, struct tc_buf *out)
{
	for (size_t i = 0; i < edges->count; i++) {
		const struct slice_edge *edge = &edges->items[i];

		put_event(out, edge, edge->name ? TYPE_BEGIN : TYPE_END,
			  (struct tc_blob){ edge->name, edge->name ? strlen(edge->name) : 0 },
			  edge->has_result ? "ret" : NULL);
	}
}

static void add_edge(struct perfetto_job *job, struct slice_edges *to, struct slice_edge edge)
{
	if (to->count == to->capacity) {
		size_t capacity = TC_MAX(2 * to->capacity, 2);
		struct slice_edge *items = reallocarray(to->items, capacity, sizeof(*items));

		job->packets.failed |= !items;
		if (!items)
			return;
		to->items = items;
		to->capacity = capacity;
	}
	to->items[to->count++] = edge;
}

static void move_edges(struct perfetto_job *job, struct slice_edges *to, struct slice_edges *from)
{
	for (size_t i = 0; i < from->count; i++)
		add_edge(job, to, from->items[i]);
	from->count = 0;
}

/* So many at one time means a clock too coarse for their order to matter. */
#define MAX_HELD 4096

static void add_slice(struct perfetto_job *job, struct track *track, size_t depth,
		      struct slice_edge begin, uint64_t end)
{
	struct slice_edges *out = &job->edges, *to = out, *inner;

	while (track->depth < depth + 2) {
		if (!TC_PUSH(track->held, track->depth)) {
			job->packets.failed = true;
			return;
		}
	}
	inner = &track->held[depth + 1];
	if (depth && track->held[depth].count >= MAX_HELD)
		move_edges(job, out, &track->held[depth]);
	if (depth && (!track->held[depth].count || track->held[depth].items->ts == begin.ts))
		to = &track->held[depth];
	add_edge(job, to, begin);
	if (inner->count)
		move_edges(job, inner->items->ts == begin.ts ? to : out, inner);
	add_edge(job, end == begin.ts ? to : out,
		 (struct slice_edge){ .ts = end, .track = begin.track, .input = begin.input });
}

void tc_perfetto_add_span(struct perfetto_tracks *t, const struct tc_span *span,
			  struct perfetto_job *job)
{
	enum kind kind = span->kind == TC_SPAN_IRQ     ? INTERRUPTS :
			 span->kind == TC_SPAN_SYSCALL ? SYSCALLS :
			 span->pid > 0		       ? CALLS :
							 IDLE_CALLS;
	int32_t number = kind == INTERRUPTS || kind == IDLE_CALLS ? span->cpu : span->pid;
	uint32_t input = t->trace->sources[span->source].input;
	struct slice_edge begin = {
		.ts = span->start,
		.track = uuid_of(kind, input, number),
		.name = span->name,
		.input = input,
		.has_result = kind == SYSCALLS,
		.result = span->result,
	};
	struct track *track;

	/* Perfetto has a track of its own for the interrupts that have a number. */
	if ((kind == INTERRUPTS && span->number >= 0) || (kind == SYSCALLS && span->pid <= 0))
		return;
	track = find_track(t, kind, input, number, span->start, &job->packets);
	if (track)
		add_slice(job, track, span->kind == TC_SPAN_CALL ? span->depth : 0, begin,
			  span->end);
}

static struct slice_edge instant(struct perfetto_tracks *t, enum kind kind, int32_t number,
				 const struct tc_row *row, struct tc_buf *out)
{
	uint32_t input = t->trace->sources[row->source].input;

	find_track(t, kind, input, number, row->ts, out);
	return (struct slice_edge){ row->ts, uuid_of(kind, input, number), .input = input };
}

void tc_perfetto_add_marker(struct perfetto_tracks *t, const struct tc_row *row,
			    struct tc_blob text, struct tc_buf *out)
{
	struct slice_edge edge = instant(t, MARKERS, row->pid, row, out);

	put_event(out, &edge, TYPE_INSTANT, text, NULL);
}

void tc_perfetto_add_loss(struct perfetto_tracks *t, const struct tc_row *row, struct tc_buf *out)
{
	static const char name[] = "lost events";
	struct slice_edge edge = instant(t, LOSSES, row->cpu, row, out);

	edge.result = tc_export_lost(row);
	put_event(out, &edge, TYPE_INSTANT, (struct tc_blob){ name, sizeof(name) - 1 },
		  edge.result > 0 ? "count" : NULL);
}

static void announce(uint64_t key, const struct perfetto_task *task, uint64_t ts,
		     struct tc_buf *out)
{
	size_t packet = tc_perfetto_begin_packet(out, key >> 32), tree, thread;

	tc_pb_number(out, PACKET_TIMESTAMP, ts);
	tree = tc_pb_begin(out, PACKET_PROCESS_TREE);
	thread = tc_pb_begin(out, TREE_THREAD);
	tc_pb_number(out, TREE_TID, (uint32_t)key);
	tc_perfetto_put_name(out, TREE_NAME, task->comm);
	tc_pb_number(out, TREE_TGID, task->tgid);
	tc_pb_end(out, thread);
	tc_pb_end(out, tree);
	tc_pb_end(out, packet);
}

void tc_perfetto_finish_tracks(struct perfetto_tracks *t, uint64_t ts, struct perfetto_job *job)
{
	tc_map_for_each (entry, &t->tracks) {
		struct track *track = entry->value;

		for (size_t i = 0; i < track->depth; i++)
			move_edges(job, &job->edges, &track->held[i]);
	}
	tc_map_for_each (entry, &t->tasks) {
		const struct perfetto_task *task = entry->value;

		if (!task->announced && is_known(task->comm) && (int32_t)entry->key > 0)
			announce(entry->key, task, ts, &job->packets);
	}
}
