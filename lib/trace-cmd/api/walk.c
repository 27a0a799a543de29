/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Merges the CPUs of handles by time. A stream cannot do it: a walk starts from the handle's own
 * positions, which its callbacks may move.
 */
#include <errno.h>

#include "api/records.h"
#include "api/rules.h"

struct lane {
	uint64_t key; /* the time of its next record, inverted when going back */
	int number; /* what callbacks get as the CPU; it breaks ties */
	struct tracecmd_input *handle;
	struct tc_cpu_cursor *cursor;
};

struct walk {
	struct tracecmd_input **handles;
	int nr_handles;
	const cpu_set_t *cpus; /* NULL for all */
	size_t cpus_size;
	enum tc_direction direction;
	tracecmd_record_fn *callback;
	void *data;
	struct lane *heap; /* of the lanes that have not ended */
	size_t count;
};

static bool comes_first(const struct walk *walk, const struct lane *a, const struct lane *b)
{
	return a->key != b->key ? a->key < b->key : (b->number - a->number) * walk->direction > 0;
}

static void sift_down(struct walk *walk, size_t at)
{
	struct lane moving = walk->heap[at];

	for (size_t child; (child = 2 * at + 1) < walk->count; at = child) {
		child += child + 1 < walk->count &&
			 comes_first(walk, &walk->heap[child + 1], &walk->heap[child]);
		if (!comes_first(walk, &walk->heap[child], &moving))
			break;
		walk->heap[at] = walk->heap[child];
	}
	walk->heap[at] = moving;
}

/* Sets the lane's key, if it has a record. */
static struct tc_error *peek(const struct walk *walk, struct lane *lane,
			     const struct tc_record **record)
{
	TC_TRY(tc_cpu_cursor_peek(lane->cursor, walk->direction, record));
	if (*record) {
		uint64_t ts =
			tc_cpu_cursor_time(lane->cursor, (*record)->ts) + lane->handle->ts_offset;

		lane->key = walk->direction == TC_FORWARD ? ts : ~ts;
	}
	return NULL;
}

static struct tc_error *build_heap(struct walk *walk)
{
	int first = 0;

	walk->count = 0;
	for (int i = 0; i < walk->nr_handles; i++) {
		struct tracecmd_input *handle = walk->handles[i];

		for (uint32_t cpu = 0; cpu < handle->cursors->count; cpu++) {
			struct lane lane = { 0, first + cpu, handle, &handle->cursors->cpus[cpu] };
			const struct tc_record *record;

			if (walk->cpus && !CPU_ISSET_S(cpu, walk->cpus_size, walk->cpus))
				continue;
			TC_TRY(peek(walk, &lane, &record));
			if (record)
				walk->heap[walk->count++] = lane;
		}
		first += tc_api_nr_cpus(handle);
	}
	for (size_t at = walk->count / 2; at-- > 0;)
		sift_down(walk, at);
	return NULL;
}

/* After a record was taken from the lane on top. */
static struct tc_error *replace_top(struct walk *walk)
{
	const struct tc_record *record;

	TC_TRY(peek(walk, walk->heap, &record));
	if (!record)
		walk->heap[0] = walk->heap[--walk->count];
	sift_down(walk, 0);
	return NULL;
}

static uint64_t count_moves(const struct walk *walk)
{
	uint64_t moves = 0;

	for (int i = 0; i < walk->nr_handles; i++)
		moves += walk->handles[i]->cursors->moves;
	return moves;
}

static int deliver(const struct walk *walk, const struct lane *lane, struct tep_record *record)
{
	bool passes = true;
	int result = lane->handle->rules ?
			     tc_api_apply_rules(lane->handle, record, lane->number, &passes) :
			     0;

	if (result || !passes || !walk->callback)
		return result;
	return walk->callback(lane->handle, record, lane->number, walk->data);
}

static struct tc_error *run(struct walk *walk, int *result)
{
	TC_AUTO_FREE struct lane *heap = NULL;
	TC_AUTO(tep_record) *record = NULL;
	bool followed = false;
	size_t nr_lanes = 1;

	for (int i = 0; i < walk->nr_handles; i++) {
		TC_TRY(tc_api_need_cursors(walk->handles[i]));
		nr_lanes += walk->handles[i]->cursors->count;
		followed |= tc_api_has_followers(walk->handles[i]);
	}
	if (!walk->callback && !followed)
		return tc_error_new(TC_EUSAGE, "a walk needs a callback, or a follower");
	TC_TRY_ALLOC(walk->heap = heap = calloc(nr_lanes, sizeof(*heap)));
	TC_TRY(build_heap(walk));
	while (walk->count) {
		uint64_t moves, ts = walk->direction == TC_FORWARD ? heap->key : ~heap->key;

		TC_TRY(tc_api_take_record(heap->handle, heap->cursor, walk->direction, ts,
					  &record));
		heap->handle->cursors->moves++;
		moves = count_moves(walk);
		*result = deliver(walk, heap, record);
		if (*result)
			break;
		TC_TRY(moves == count_moves(walk) ? replace_top(walk) : build_heap(walk));
	}
	return NULL;
}

static int start(struct walk walk)
{
	struct tc_error *err;
	int result = 0;

	if (!walk.handles || walk.nr_handles < 0)
		return tc_api_refuse(EINVAL);
	err = run(&walk, &result);
	return err ? tc_api_fail(walk.nr_handles ? &walk.handles[0]->file->ctx : NULL, err) :
		     result;
}

int tracecmd_iterate_events(struct tracecmd_input *handle, cpu_set_t *cpus, int cpu_size,
			    tracecmd_record_fn *callback, void *data)
{
	return start((struct walk){ &handle, 1, cpus, TC_MAX(cpu_size, 0), TC_FORWARD, callback,
				    .data = data });
}

int tracecmd_iterate_events_multi(struct tracecmd_input **handles, int nr_handles,
				  tracecmd_record_fn *callback, void *data)
{
	return start(
		(struct walk){ handles, nr_handles, NULL, 0, TC_FORWARD, callback, .data = data });
}

static int rewind_all(struct tracecmd_input *handle, enum tc_direction direction)
{
	struct tc_error *err = tc_api_need_cursors(handle);

	if (err)
		return tc_api_input_fail(handle, err);
	for (uint32_t cpu = 0; cpu < handle->cursors->count; cpu++)
		tc_cpu_cursor_rewind(&handle->cursors->cpus[cpu], direction);
	handle->cursors->moves++;
	return 0;
}

int tracecmd_iterate_events_reverse(struct tracecmd_input *handle, cpu_set_t *cpus, int cpu_size,
				    tracecmd_record_fn *callback, void *data, bool cont)
{
	if (!cont && rewind_all(handle, TC_BACKWARD) < 0)
		return -1;
	return start((struct walk){ &handle, 1, cpus, TC_MAX(cpu_size, 0), TC_BACKWARD, callback,
				    .data = data });
}

int tracecmd_iterate_reset(struct tracecmd_input *handle)
{
	return rewind_all(handle, TC_FORWARD);
}
