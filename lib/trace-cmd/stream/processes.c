/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/processes.h"

#include <linux/sched.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "base/process-name.h"
#include "stream/stream.h"
#include "symbols/tables.h"

struct tc_processes {
	struct tc_trace *trace;
	uint32_t input;
	pthread_mutex_t lock;
	atomic_bool loaded;
	struct tc_map tgids; /* by pid */
	struct tc_error *err;
	int32_t (*find)(void *user, int32_t pid);
	void *user;
};

/* What an event type tells: the process of the running thread, or of a new one. */
struct process_clue {
	const struct tc_field *tgid, *child, *clone_flags;
};

struct clue_search {
	struct tc_processes *processes;
	struct process_clue *clues; /* by the event's index */
};

struct tc_processes *tc_processes_new(struct tc_trace *trace, uint32_t input)
{
	struct tc_processes *p = malloc(sizeof(*p));

	if (p)
		*p = (struct tc_processes){ trace, input, .lock = PTHREAD_MUTEX_INITIALIZER };
	return p;
}

void tc_processes_free(struct tc_processes *p)
{
	if (!p)
		return;
	tc_map_free(&p->tgids, NULL);
	tc_error_free(p->err);
	free(p);
}

void tc_processes_find_by(struct tc_processes *p, int32_t (*find)(void *user, int32_t pid),
			  void *user)
{
	p->find = find;
	p->user = user;
	p->loaded = true;
}

static int32_t look_up(const struct tc_processes *p, int32_t pid)
{
	if (p->find)
		return pid > 0 ? p->find(p->user, pid) : 0;
	return (int32_t)(uintptr_t)tc_map_get(&p->tgids, (uint32_t)pid);
}

static struct tc_error *note(struct tc_processes *p, int32_t pid, int32_t tgid)
{
	if (pid <= 0 || tgid <= 0 || look_up(p, pid) == tgid)
		return NULL;
	TC_TRY_ALLOC(tc_map_put(&p->tgids, pid, (void *)(uintptr_t)tgid) &&
		     tc_map_put(&p->tgids, tgid, (void *)(uintptr_t)tgid));
	return NULL;
}

static struct tc_error *read_tables(struct tc_processes *p, struct tc_file *file)
{
	const struct tc_meta *meta = tc_file_meta(file);

	for (size_t i = 0; i < meta->nr_options; i++) {
		struct tc_cursor c = { .data = meta->options[i].payload.data,
				       .size = meta->options[i].payload.size,
				       .swap = tc_layout_swap(&meta->layout) };
		struct tc_code_record record;

		while (meta->options[i].id == TC_OPTION_MAPPINGS && tc_code_decode(&c, &record)) {
			if (record.kind == TC_CODE_FORK)
				TC_TRY(note(p, record.tid, record.pid));
		}
		TC_TRY(tc_file_note_damage(file, tc_error_wrap(c.err, "the table of threads")));
	}
	return NULL;
}

static int32_t number_in(const struct tc_row *row, const struct tc_field *field)
{
	return (int32_t)tc_field_number(field, row->data, row->size);
}

static struct tc_error *read_rows(void *context, const struct tc_row *rows, size_t count)
{
	const struct clue_search *search = context;
	struct tc_processes *p = search->processes;

	for (const struct tc_row *row = rows; row < rows + count; row++) {
		const struct process_clue *clue = &search->clues[row->event->index];
		int32_t child = clue->child && clue->clone_flags ? number_in(row, clue->child) : 0;

		if (clue->tgid)
			TC_TRY(note(p, row->pid, number_in(row, clue->tgid)));
		if (child && number_in(row, clue->clone_flags) & CLONE_THREAD)
			TC_TRY(note(p, child, look_up(p, row->pid) ?: row->pid));
		else
			TC_TRY(note(p, child, child));
	}
	return NULL;
}

/* Imported text has common_tgid in every format or in none, so others need not all be parsed. */
static struct process_clue clue_of(struct tc_schema *schema, size_t index, bool all_have_tgid)
{
	struct process_clue clue = { 0 };
	const struct tc_event *event;
	const char *system, *name;
	bool is_birth, has_tgid;

	tc_schema_event_names(schema, index, &system, &name);
	is_birth = tc_streq(name, "task_newtask");
	has_tgid = tc_streq(name, "user_stack");
	event = is_birth || has_tgid || all_have_tgid ? tc_schema_event_at(schema, index) : NULL;
	if (!event)
		return clue;
	clue.tgid = tc_event_field(event, has_tgid && !all_have_tgid ? "tgid" : "common_tgid");
	if (is_birth) {
		clue.child = tc_event_field(event, "pid");
		clue.clone_flags = tc_event_field(event, "clone_flags");
	}
	return clue;
}

static struct tc_error *read_events(struct tc_processes *p, struct tc_schema *schema)
{
	size_t count = tc_schema_nr_events(schema);
	const struct tc_event *last = count ? tc_schema_event_at(schema, count - 1) : NULL;
	bool all_have_tgid = last && tc_event_field(last, "common_tgid");
	TC_AUTO_FREE struct process_clue *clues = calloc(count + 1, sizeof(*clues));
	TC_AUTO_FREE const struct tc_event **events = calloc(count + 1, sizeof(*events));
	struct tc_stream_options options = { .events = events, .quiet = true, .sparse = true };
	TC_AUTO(tc_stream) *stream = NULL;

	TC_TRY_ALLOC(clues && events);
	for (size_t i = 0; i < count; i++) {
		clues[i] = clue_of(schema, i, all_have_tgid);
		if (clues[i].tgid || clues[i].child)
			events[options.nr_events++] = tc_schema_event_at(schema, i);
	}
	if (!options.nr_events)
		return NULL;
	TC_TRY(tc_stream_new(p->trace, &options, &stream));
	return tc_stream_drain(stream, read_rows, &(struct clue_search){ p, clues });
}

static void load_once(struct tc_processes *p)
{
	struct tc_file *file = p->trace->files[p->input];

	pthread_mutex_lock(&p->lock);
	if (!p->loaded) {
		p->err = read_tables(p, file);
		if (!p->err && !p->tgids.count)
			p->err = read_events(p, tc_file_schema(file));
		p->loaded = true;
	}
	pthread_mutex_unlock(&p->lock);
}

static inline void load(struct tc_processes *p)
{
	if (TC_UNLIKELY(!p->loaded))
		load_once(p);
}

bool tc_processes_known(struct tc_processes *p)
{
	load(p);
	return p->find || p->tgids.count;
}

int32_t tc_processes_find(struct tc_processes *p, int32_t pid)
{
	if (!tc_processes_known(p))
		return TC_NO_PROCESS;
	return pid ? look_up(p, pid) ?: TC_NO_PROCESS : 0;
}

int32_t tc_processes_leader(struct tc_processes *p, int32_t pid)
{
	load(p);
	return look_up(p, pid) ?: pid;
}

const char *tc_processes_name(struct tc_processes *p, int32_t pid, const char *comm)
{
	struct tc_schema *schema = tc_file_schema(p->trace->files[p->input]);
	const char *saved = pid ? tc_schema_task(schema, tc_processes_leader(p, pid)) : NULL;

	return saved && !tc_streq(saved, "<...>") ? saved : comm;
}

bool tc_processes_match(struct tc_processes *p, const char *wanted, int32_t pid, const char *comm)
{
	int32_t leader = tc_processes_leader(p, pid), id;

	if (tc_process_is_id(wanted, &id))
		return tc_processes_leader(p, id) == leader;
	return tc_process_has_name(wanted, tc_processes_name(p, pid, comm));
}

struct tc_error *tc_processes_error(struct tc_processes *p)
{
	struct tc_error *err;

	pthread_mutex_lock(&p->lock);
	err = TC_TAKE(p->err);
	pthread_mutex_unlock(&p->lock);
	return err;
}

void tc_processes_load_all(const struct tc_trace *trace)
{
	for (size_t i = 0; i < trace->nr_files; i++)
		load(trace->sources[i].processes);
}

void tc_processes_warn_if_unknown(const struct tc_trace *trace, const struct tc_context *ctx)
{
	for (size_t i = 0; i < trace->nr_files; i++) {
		if (!tc_processes_known(trace->sources[i].processes))
			tc_log(ctx, TC_LOG_WARNING,
			       "%s does not say which threads belong together: each counts as a process",
			       tc_file_name(trace->files[i]));
	}
}
