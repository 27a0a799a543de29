/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Merges the CPUs of handles by time. A stream cannot do it: a walk starts from the handle's own
 * positions, which its callbacks may move.
 */
#include <errno.h>

#include "api/records.h"
#include "api/rules.h"
#include "base/tournament.h"

struct lane {
	uint64_t ts; /* of its next record */
	int number; /* what callbacks get as the CPU */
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
	struct lane *lanes; /* in the order that breaks ties, which is reversed when going back */
	struct tc_tournament order;
	size_t count;
};

static struct tc_error *enter_lane(struct walk *walk, size_t index)
{
	struct lane *lane = &walk->lanes[index];
	const struct tc_record *record;
	uint64_t key = TC_ENDED;

	TC_TRY(tc_cpu_cursor_peek(lane->cursor, walk->direction, &record));
	if (record) {
		lane->ts = tc_cpu_cursor_time(lane->cursor, record->ts) + lane->handle->ts_offset;
		key = walk->direction == TC_FORWARD ? tc_time_key(lane->ts) :
						      TC_ENDED - 1 - tc_time_key(lane->ts);
	}
	tc_tournament_play(&walk->order, index, key);
	return NULL;
}

static struct tc_error *enter_all(struct walk *walk)
{
	size_t index = walk->direction == TC_FORWARD ? 0 : walk->count - 1;
	int first = 0;

	for (int i = 0; i < walk->nr_handles; i++) {
		struct tracecmd_input *handle = walk->handles[i];

		for (uint32_t cpu = 0; cpu < handle->cursors->count;
		     cpu++, index += walk->direction) {
			walk->lanes[index] = (struct lane){ 0, first + cpu, handle,
							    &handle->cursors->cpus[cpu] };
			if (!walk->cpus || CPU_ISSET_S(cpu, walk->cpus_size, walk->cpus))
				TC_TRY(enter_lane(walk, index));
		}
		first += tc_api_nr_cpus(handle);
	}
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
	TC_AUTO(tep_record) *record = NULL;
	bool followed = false;

	for (int i = 0; i < walk->nr_handles; i++) {
		TC_TRY(tc_api_need_cursors(walk->handles[i]));
		walk->count += walk->handles[i]->cursors->count;
		followed |= tc_api_has_followers(walk->handles[i]);
	}
	if (!walk->callback && !followed)
		return tc_error_new(TC_EUSAGE, "a walk needs a callback, or a follower");
	TC_TRY_ALLOC(walk->lanes = calloc(walk->count + 1, sizeof(*walk->lanes)));
	TC_TRY(tc_tournament_init(&walk->order, walk->count));
	TC_TRY(enter_all(walk));
	while (tc_tournament_lowest(&walk->order) != TC_ENDED) {
		struct lane *lane = &walk->lanes[tc_tournament_winner(&walk->order)];
		uint64_t moves;

		TC_TRY(tc_api_take_record(lane->handle, lane->cursor, walk->direction, lane->ts,
					  &record));
		lane->handle->cursors->moves++;
		moves = count_moves(walk);
		*result = deliver(walk, lane, record);
		if (*result)
			break;
		TC_TRY(moves == count_moves(walk) ? enter_lane(walk, lane - walk->lanes) :
						    enter_all(walk));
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
	free(walk.lanes);
	tc_tournament_free(&walk.order);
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
