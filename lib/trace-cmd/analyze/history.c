/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/history.h"

#include "analyze/records.h"
#include "spans/task-state.h"

#define KIND(name) TC_SPAN_BIT(TC_SPAN_##name)
#define WAITS (KIND(WAKEUP) | KIND(PREEMPT) | KIND(SLEEP))
#define KINDS (WAITS | KIND(RUN) | TC_SPANS_INTERRUPT | KIND(BLOCK) | KIND(LOCK) | KIND(WORK))
/* The kind of an episode that stands for lost events. */
#define LOSS TC_NR_SPAN_KINDS
/* A wakeup that comes later than this after a request's completion is not put down to it. */
#define COMPLETION_NS 2000000U

enum role { WAKING, WAKEUP, HRTIMER, TIMER, HRTIMER_END, TIMER_END, NR_ROLES };

static const char *const roles[NR_ROLES][2] = {
	{ "sched_waking", "pid" },
	{ "sched_wakeup", "pid" },
	{ "hrtimer_expire_entry", "function" },
	{ "timer_expire_entry", "function" },
	{ "hrtimer_expire_exit", "hrtimer" },
	{ "timer_expire_exit", "timer" },
};

/* While reading. */
struct cpu_note {
	uint64_t last_ts;
	uint64_t timers[2]; /* the functions that run: an hrtimer may interrupt the other kind */
	const char *request;
	uint64_t issued, completed;
};

struct wake_note {
	struct tc_waking waking;
	uint16_t cpu;
	bool begun;
};

struct tc_sched_history {
	struct tc_trace *trace;
	struct tc_span_options options;
	struct tc_spans *engine;
	const struct tc_delay *delays; /* while reading */
	struct tc_time_range *ranges;
	bool *settled; /* by delay: its task's state at the end is known */
	size_t nr_delays, nr_settled, nr_cpus;
	struct tc_records episodes;
	uint64_t known_at;

	const struct tc_event *events[NR_ROLES];
	const struct tc_field *fields[NR_ROLES];
	struct cpu_note *notes;
	struct tc_map wakes, symbols;
	struct tc_intern names;
	struct tc_span left; /* the first delay's task has been off its CPU since this began */
	bool *lossy; /* by delay */

	struct tc_delay playing;
	bool has_loss;
	size_t unplayed;
	uint64_t next_loss;
	struct tc_map tasks;
	struct tc_cpu_history *cpus;
};

static struct tc_error *keep(struct tc_sched_history *h, const struct tc_span *span,
			     struct tc_waking waking)
{
	bool wanted = false;

	for (size_t i = 0; i < h->nr_delays; i++) {
		if (span->start > h->ranges[i].to || span->end < h->ranges[i].from)
			continue;
		wanted = true;
		h->lossy[i] |= span->kind == LOSS;
	}
	h->known_at = TC_MAX(h->known_at, span->end);
	return wanted ? tc_records_add(&h->episodes,
				       &(struct tc_episode){ *span, waking, h->known_at }) :
			NULL;
}

static struct tc_error *note_wake(struct tc_sched_history *h, const struct tc_row *row, int32_t pid,
				  bool begins)
{
	const struct cpu_note *cpu = &h->notes[row->cpu];
	struct wake_note *note = tc_map_get(&h->wakes, pid);
	uint64_t timer = cpu->timers[0] ?: cpu->timers[1];

	if (!note) {
		TC_AUTO_FREE struct wake_note *added = calloc(1, sizeof(*added));

		TC_TRY_ALLOC(added && tc_map_put(&h->wakes, pid, added));
		note = TC_TAKE(added);
	}
	if (note->begun && !begins) {
		note->begun = false;
		return NULL;
	}
	*note = (struct wake_note){ { .at = row->ts }, row->cpu, begins };
	if (cpu->request && row->ts - cpu->completed <= COMPLETION_NS) {
		note->waking.request = cpu->request;
		note->waking.issued = cpu->issued;
	} else if (timer) {
		struct tc_frame_scope scope = tc_row_scope(h->trace, row);

		note->waking.timer = tc_frame_intern(&scope, (struct tc_frame){ .address = timer },
						     &h->names, &h->symbols);
		TC_TRY_ALLOC(note->waking.timer);
	}
	return NULL;
}

static struct tc_error *note_row(struct tc_sched_history *h, const struct tc_row *row)
{
	bool lost = row->lost || row->flags & TC_ROW_AFTER_DAMAGE;
	struct cpu_note *cpu = &h->notes[row->cpu];
	enum role role = WAKING;
	uint64_t value;

	if (lost || row->flags & TC_ROW_BEFORE_LOSS) {
		struct tc_span loss = { lost ? cpu->last_ts : row->ts, row->ts, .kind = LOSS };

		if (tc_span_options_read(&h->options, &h->trace->sources[row->source]))
			TC_TRY(keep(h, &loss, (struct tc_waking){ 0 }));
		if (lost)
			*cpu = (struct cpu_note){ 0 };
	}
	cpu->last_ts = row->ts;
	while (role < NR_ROLES && row->event != h->events[role])
		role++;
	if (role == NR_ROLES || !h->fields[role] ||
	    !tc_span_options_read(&h->options, &h->trace->sources[row->source]))
		return NULL;
	value = tc_field_number(h->fields[role], row->data, row->size);
	if (role <= WAKEUP)
		return note_wake(h, row, (int32_t)value, role == WAKING);
	cpu->timers[role == TIMER || role == TIMER_END] = role <= TIMER ? value : 0;
	cpu->request = NULL;
	return NULL;
}

static struct tc_waking waking_of(const struct tc_sched_history *h, const struct tc_span *span)
{
	const struct wake_note *note = tc_map_get(&h->wakes, span->pid);
	bool sleep = span->kind == TC_SPAN_SLEEP;
	uint64_t queued = span->start + (sleep ? span->self : 0);

	if (note && note->cpu == span->sched.waker.cpu && note->waking.at <= queued &&
	    (!sleep || note->waking.at >= span->start))
		return note->waking;
	return (struct tc_waking){ .at = queued };
}

/* A task that never runs again has no span for its last wait, and that may be the stall. */
static void follow_first_task(struct tc_sched_history *h, const struct tc_span *span)
{
	const char *state = span->sched.state;

	if (span->kind == TC_SPAN_STACK) {
		if (span->start >= h->left.start && !h->left.path &&
		    tc_streq(span->name, "sched_switch"))
			h->left.path = span->path;
	} else if (span->kind == TC_SPAN_RUN && state && !tc_task_state_is_dead(state)) {
		h->left = *span;
		h->left.kind = state[0] == 'R' ? TC_SPAN_PREEMPT : TC_SPAN_SLEEP;
		h->left.start = span->end;
		h->left.end = h->delays->end;
		h->left.self = h->left.duration = h->left.end - h->left.start;
	} else if (TC_SPAN_BIT(span->kind) & (WAITS | KIND(RUN))) {
		h->left.comm = NULL;
	}
}

static struct tc_error *note_span(struct tc_sched_history *h, const struct tc_span *span)
{
	struct cpu_note *cpu = &h->notes[span->cpu];
	uint32_t bit = TC_SPAN_BIT(span->kind);

	if (span->pid == h->delays->pid)
		follow_first_task(h, span);
	if (bit & KIND(BLOCK)) {
		cpu->request = span->name;
		cpu->issued = span->start;
		cpu->completed = span->end;
	}
	if (bit & (KIND(BLOCK) | KIND(STACK)) ||
	    (bit & KIND(WORK) && !tc_streq(span->type, "running")))
		return NULL;
	if (bit & (KIND(RUN) | TC_SPANS_INTERRUPT) && span->start <= cpu->completed)
		cpu->request = NULL;
	for (size_t i = 0; bit & (WAITS | KIND(RUN)) && i < h->nr_delays; i++) {
		if (span->pid == h->delays[i].pid && span->end >= h->delays[i].end &&
		    !h->settled[i]) {
			h->settled[i] = true;
			h->nr_settled++;
		}
	}
	return keep(h, span,
		    bit & WAITS && tc_span_waker(span) ? waking_of(h, span) :
							 (struct tc_waking){ 0 });
}

static struct tc_error *note_batch(struct tc_sched_history *h, const struct tc_span_batch *batch)
{
	size_t next = 0;

	for (size_t i = 0; i < batch->nr_rows; i++) {
		const struct tc_row *row = &batch->rows[i];

		/* At one time, a completion comes before its wakeup, and that before its switch. */
		for (;
		     next < batch->nr_spans &&
		     batch->spans[next].end < row->ts + (batch->spans[next].kind == TC_SPAN_BLOCK);
		     next++)
			TC_TRY(note_span(h, &batch->spans[next]));
		if (row->cpu < h->nr_cpus)
			TC_TRY(note_row(h, row));
	}
	for (; next < batch->nr_spans; next++)
		TC_TRY(note_span(h, &batch->spans[next]));
	return NULL;
}

static struct tc_error *read_spans(struct tc_sched_history *h)
{
	const struct tc_span_batch *batch;
	bool narrowed = false;

	TC_TRY(tc_spans_new(h->trace, &h->options, &h->engine));
	for (;;) {
		TC_TRY(tc_spans_next(h->engine, &batch));
		if (!batch)
			break;
		TC_TRY(note_batch(h, batch));
		/* The waits of a chain end before that of its first task, so no others matter. */
		if (!narrowed && h->nr_settled == h->nr_delays) {
			tc_spans_skip_to_ends(h->engine,
					      KINDS & ~(WAITS | KIND(BLOCK) | KIND(LOCK)));
			narrowed = true;
		}
	}
	if (h->left.comm && h->left.start < h->left.end && !h->lossy[0])
		return keep(h, &h->left, (struct tc_waking){ 0 });
	return NULL;
}

struct tc_error *tc_history_read(struct tc_trace *trace, const struct tc_span_options *scope,
				 const struct tc_delay *delays, size_t count,
				 struct tc_sched_history **out)
{
	struct tc_schema *schema = tc_span_options_source(scope, trace)->schema;
	struct tc_sched_history *h = *out = calloc(1, sizeof(*h));

	TC_TRY_ALLOC(h);
	*h = (struct tc_sched_history){ trace, .delays = delays, .nr_delays = count,
					.episodes = { .size = sizeof(struct tc_episode) } };
	for (size_t i = 0; i < trace->nr_sources; i++)
		h->nr_cpus = TC_MAX(h->nr_cpus, trace->sources[i].buffer->nr_cpus);
	h->ranges = calloc(count, sizeof(*h->ranges));
	h->settled = calloc(count, sizeof(*h->settled));
	h->lossy = calloc(count, sizeof(*h->lossy));
	h->notes = calloc(h->nr_cpus + 1, sizeof(*h->notes));
	h->cpus = calloc(h->nr_cpus + 1, sizeof(*h->cpus));
	TC_TRY_ALLOC(h->ranges && h->settled && h->lossy && h->notes && h->cpus);
	for (size_t i = 0; i < count; i++)
		h->ranges[i] = (struct tc_time_range){ delays[i].start, delays[i].end };
	for (enum role role = 0; role < NR_ROLES; role++) {
		h->events[role] = tc_schema_find(schema, NULL, roles[role][0]);
		if (h->events[role])
			h->fields[role] = tc_event_field(h->events[role], roles[role][1]);
	}
	h->options = (struct tc_span_options){ .kinds = KINDS | KIND(STACK),
					       .paths = true,
					       .keep_broken_runs = true,
					       .only_source = scope->only_source,
					       .only_clock_of = scope->only_clock_of,
					       .ranges = h->ranges,
					       .nr_ranges = count,
					       .from_start = scope->from_start,
					       .dense_checkpoints = scope->dense_checkpoints,
					       .pool = scope->pool };
	return read_spans(h);
}

void tc_history_free(struct tc_sched_history *history)
{
	if (!history)
		return;
	tc_spans_free(history->engine);
	tc_records_free(&history->episodes);
	tc_map_free(&history->wakes, free);
	tc_map_free(&history->tasks, free);
	tc_map_free(&history->symbols, NULL);
	tc_intern_free(&history->names);
	free(history->ranges);
	free(history->settled);
	free(history->lossy);
	free(history->notes);
	free(history->cpus);
	free(history);
}

bool tc_history_has_switches(const struct tc_sched_history *history)
{
	return tc_spans_counts(history->engine)->events[TC_SPAN_RUN];
}

void tc_history_rewind(struct tc_sched_history *history, const struct tc_delay *delay)
{
	history->playing = *delay;
	history->unplayed = history->episodes.count;
	history->next_loss = UINT64_MAX;
	tc_map_free(&history->tasks, free);
	memset(history->cpus, 0, history->nr_cpus * sizeof(*history->cpus));
	for (size_t i = 0; i < history->nr_delays; i++) {
		if (history->ranges[i].from == delay->start && history->ranges[i].to == delay->end)
			history->has_loss = history->lossy[i];
	}
}

static struct tc_error *play(struct tc_sched_history *h, const struct tc_episode *episode)
{
	const struct tc_span *span = &episode->span;
	struct tc_task_history *task;

	if (span->kind == LOSS) {
		h->next_loss = TC_MIN(h->next_loss, span->start);
		return NULL;
	}
	if (TC_SPAN_BIT(span->kind) & TC_SPANS_INTERRUPT) {
		if (span->depth < TC_HISTORY_NESTING)
			h->cpus[span->cpu].interrupts[span->depth] = *span;
		return NULL;
	}
	if (span->kind == TC_SPAN_RUN)
		h->cpus[span->cpu].run = *span;
	task = tc_map_get(&h->tasks, span->pid);
	if (!task) {
		TC_AUTO_FREE struct tc_task_history *added = calloc(1, sizeof(*added));

		TC_TRY_ALLOC(added && tc_map_put(&h->tasks, span->pid, added));
		task = TC_TAKE(added);
	}
	task->comm = span->comm;
	if (span->kind == TC_SPAN_RUN) {
		task->cpu = span->cpu;
		task->ran_until = span->end;
	} else if (span->kind == TC_SPAN_LOCK) {
		task->lock = *span;
	} else if (span->kind == TC_SPAN_WORK) {
		task->work = *span;
	} else {
		*(span->kind == TC_SPAN_WAKEUP ? &task->wakeup : &task->absence) = *episode;
	}
	return NULL;
}

struct tc_error *tc_history_seek(struct tc_sched_history *history, uint64_t now, uint64_t *since)
{
	struct tc_episode episode;

	for (; history->unplayed; history->unplayed--) {
		TC_TRY(tc_records_get(&history->episodes, history->unplayed - 1, &episode));
		if (episode.known_at < now) {
			*since = TC_MAX(*since, episode.known_at);
			break;
		}
		if (episode.span.start <= history->playing.end)
			TC_TRY(play(history, &episode));
	}
	return NULL;
}

const struct tc_task_history *tc_history_task(const struct tc_sched_history *history, int32_t pid)
{
	static const struct tc_task_history unseen;

	return tc_map_get(&history->tasks, pid) ?: &unseen;
}

const struct tc_cpu_history *tc_history_cpus(const struct tc_sched_history *history, size_t *count)
{
	*count = history->nr_cpus;
	return history->cpus;
}

uint64_t tc_history_next_loss(const struct tc_sched_history *history)
{
	return history->next_loss;
}

bool tc_history_has_loss(const struct tc_sched_history *history)
{
	return history->has_loss;
}
