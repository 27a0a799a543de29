/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/spaces.h"

#include "symbols/ranges.h"

/* Of forks without an exec between them. */
#define MAX_GENERATIONS 1024

/* What something was, from each time on. */
struct history {
	uint64_t *times;
	struct state {
		void *what;
		uint64_t file, offset; /* of a mapping */
	} * states;
	size_t count;
};

/* The memory of a process between two execs. */
struct space {
	struct history mappings;
	struct tc_ranges ranges; /* one for each mapping */
	const struct space *parent;
	size_t inherited; /* how many mappings the parent had at the fork */
};

struct tc_space_process {
	struct history spaces;
	int32_t pid;
	size_t nr_threads;
	struct tc_space_process *next;
};

static bool append(struct history *history, uint64_t ts, struct state state)
{
	size_t count = history->count;
	uint64_t *time = TC_PUSH(history->times, count);
	struct state *slot = time ? TC_PUSH(history->states, history->count) : NULL;

	if (!slot)
		return false;
	*time = count > 1 ? TC_MAX(ts, time[-1]) : ts;
	*slot = state;
	return true;
}

static void *at_time(const struct history *history, uint64_t ts)
{
	size_t count = history ? tc_count_up_to(history->times, history->count, ts) : 0;

	return count ? history->states[count - 1].what : NULL;
}

static void free_history(struct history *history)
{
	free(history->times);
	free(history->states);
}

/* `process` is NULL once the thread has ended. */
static struct tc_error *set_thread(struct tc_spaces *spaces, uint64_t ts, int32_t tid,
				   struct tc_space_process *process)
{
	struct history *thread = tc_map_get(&spaces->threads, (uint32_t)tid);
	struct tc_space_process *was = at_time(thread, UINT64_MAX);

	if (was == process)
		return NULL;
	if (!thread) {
		TC_AUTO_FREE struct history *made = calloc(1, sizeof(*made));

		TC_TRY_ALLOC(made && tc_map_put(&spaces->threads, (uint32_t)tid, made));
		thread = TC_TAKE(made);
	}
	TC_TRY_ALLOC(append(thread, ts, (struct state){ .what = process }));
	if (was)
		was->nr_threads--;
	if (process)
		process->nr_threads++;
	return NULL;
}

static struct tc_error *add_space(struct tc_space_process *process, uint64_t ts,
				  const struct space *parent)
{
	struct space *space = calloc(1, sizeof(*space));

	if (!space || !append(&process->spaces, ts, (struct state){ .what = space })) {
		free(space);
		return tc_error_nomem();
	}
	space->parent = parent;
	space->inherited = parent ? parent->mappings.count : 0;
	return NULL;
}

static struct tc_space_process *living(const struct tc_spaces *spaces, int32_t pid)
{
	struct tc_space_process *process = tc_map_get(&spaces->processes, (uint32_t)pid);

	return process && process->nr_threads ? process : NULL;
}

static struct tc_error *add_process(struct tc_spaces *spaces, uint64_t ts, int32_t pid,
				    const struct tc_space_process *parent)
{
	struct tc_space_process *process = calloc(1, sizeof(*process));

	TC_TRY_ALLOC(process);
	process->pid = pid;
	process->next = spaces->all;
	spaces->all = process;
	TC_TRY(add_space(process, 0, parent ? at_time(&parent->spaces, UINT64_MAX) : NULL));
	TC_TRY_ALLOC(tc_map_put(&spaces->processes, (uint32_t)pid, process));
	return set_thread(spaces, ts, pid, process);
}

struct tc_error *tc_spaces_apply(struct tc_spaces *spaces, const struct tc_code_record *record)
{
	struct tc_space_process *process;
	struct space *space;

	if (record->kind == TC_CODE_EXIT)
		return set_thread(spaces, record->ts, record->tid, NULL);
	if (record->kind == TC_CODE_FORK && record->pid == record->tid)
		return add_process(spaces, record->ts, record->pid,
				   record->parent ? living(spaces, record->parent) : NULL);
	if (!living(spaces, record->pid))
		TC_TRY(add_process(spaces, record->ts, record->pid, NULL));
	process = tc_map_get(&spaces->processes, (uint32_t)record->pid);
	if (record->kind == TC_CODE_FORK)
		return set_thread(spaces, record->ts, record->tid, process);
	if (record->kind == TC_CODE_EXEC) {
		/* Whichever thread calls exec takes over the id of the process. */
		TC_TRY(set_thread(spaces, record->ts, record->pid, process));
		return add_space(process, record->ts, NULL);
	}
	space = at_time(&process->spaces, UINT64_MAX);
	TC_TRY_ALLOC(space && tc_ranges_add(&space->ranges, record->start, record->size) &&
		     append(&space->mappings, record->ts,
			    (struct state){ NULL, record->file, record->offset }));
	return NULL;
}

struct tc_error *tc_spaces_finish(struct tc_spaces *spaces)
{
	for (struct tc_space_process *process = spaces->all; process; process = process->next) {
		for (size_t i = 0; i < process->spaces.count; i++) {
			struct space *space = process->spaces.states[i].what;

			TC_TRY_ALLOC(tc_ranges_finish(&space->ranges));
		}
	}
	return NULL;
}

/* A thread has events before it is known to have started, and after it is said to have ended. */
static const struct tc_space_process *process_of(const struct tc_spaces *spaces, int32_t tid,
						 uint64_t ts)
{
	const struct history *thread = tc_map_get(&spaces->threads, (uint32_t)tid);
	size_t at;

	if (!thread || !thread->count)
		return NULL;
	at = tc_count_up_to(thread->times, thread->count, ts);
	at -= at > 0;
	return thread->states[at - (at && !thread->states[at].what)].what;
}

int32_t tc_spaces_process(const struct tc_spaces *spaces, int32_t tid, uint64_t ts)
{
	const struct tc_space_process *process = process_of(spaces, tid, ts);

	return process ? process->pid : 0;
}

struct tc_space_view tc_spaces_view(const struct tc_spaces *spaces, int32_t tid, uint64_t ts)
{
	const struct tc_space_process *process = process_of(spaces, tid, ts);
	const struct space *space = process ? at_time(&process->spaces, ts) : NULL;
	size_t limit = space ? tc_count_up_to(space->mappings.times, space->mappings.count, ts) : 0;

	return (struct tc_space_view){ space, limit };
}

bool tc_spaces_find(const struct tc_spaces *spaces, int32_t tid, uint64_t ts, uint64_t address,
		    uint64_t *file, uint64_t *offset)
{
	struct tc_space_view view = tc_spaces_view(spaces, tid, ts);
	const struct space *space = view.space;
	size_t limit = view.nr_mappings;

	for (int i = 0; space && i < MAX_GENERATIONS; i++) {
		size_t found = tc_ranges_find(&space->ranges, address, limit);

		if (found != TC_NO_RANGE) {
			*file = space->mappings.states[found].file;
			*offset = space->mappings.states[found].offset +
				  (address - space->ranges.items[found].start);
			return true;
		}
		limit = space->inherited;
		space = space->parent;
	}
	return false;
}

static void free_thread(void *thread)
{
	free_history(thread);
	free(thread);
}

void tc_spaces_free(struct tc_spaces *spaces)
{
	while (spaces->all) {
		struct tc_space_process *process = spaces->all;

		spaces->all = process->next;
		for (size_t i = 0; i < process->spaces.count; i++) {
			struct space *space = process->spaces.states[i].what;

			free_history(&space->mappings);
			tc_ranges_free(&space->ranges);
			free(space);
		}
		free_history(&process->spaces);
		free(process);
	}
	tc_map_free(&spaces->threads, free_thread);
	tc_map_free(&spaces->processes, NULL);
}
