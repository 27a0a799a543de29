/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The span engine's core: it hands each row to its rule, follows losses, and selects the spans. */
#include "spans/engine.h"

#include "base/digits.h"
#include "spans/directory.h"

#define SCHED_RECORD_LINE "trace-cmd record --preset sched"

static const struct {
	const char *name, *record_line;
} kinds[TC_NR_SPAN_KINDS] = {
	[TC_SPAN_RUN] = { "run", SCHED_RECORD_LINE },
	[TC_SPAN_WAKEUP] = { "wakeup", SCHED_RECORD_LINE },
	[TC_SPAN_PREEMPT] = { "preempt", SCHED_RECORD_LINE },
	[TC_SPAN_SLEEP] = { "sleep", SCHED_RECORD_LINE },
	[TC_SPAN_CALL] = { "function", "trace-cmd record -p function_graph -g FUNCTION" },
	[TC_SPAN_IRQ] = { "irq", "trace-cmd record --preset irq" },
	[TC_SPAN_SOFTIRQ] = { "softirq", "trace-cmd record --preset irq" },
	[TC_SPAN_SYSCALL] = { "syscall", "trace-cmd record --preset syscalls" },
	[TC_SPAN_BLOCK] = { "block", "trace-cmd record --preset block" },
	[TC_SPAN_MARKER] = { "marker", "trace-cmd record -e sched_switch" },
	[TC_SPAN_PAIR] = { "pair", "trace-cmd record -e EVENT -e EVENT" },
	[TC_SPAN_STACK] = { "stack", "trace-cmd record -T -e EVENT" },
	[TC_SPAN_LOCK] = { "lock", "trace-cmd record --preset lock" },
	[TC_SPAN_TIMERLAT] = { "timerlat", "trace-cmd record -p timerlat -e osnoise" },
	[TC_SPAN_OSNOISE] = { "osnoise", "trace-cmd record -p osnoise -e osnoise" },
	[TC_SPAN_KVM] = { "kvm", "trace-cmd record -e kvm_exit -e kvm_entry" },
	[TC_SPAN_IRQSOFF] = { "irqsoff", "trace-cmd record -e preemptirq" },
	[TC_SPAN_WORK] = { "workqueue", "trace-cmd record -e workqueue" },
	[TC_SPAN_RECLAIM] = { "reclaim", "trace-cmd record --preset reclaim" },
};

const char *tc_span_kind_name(enum tc_span_kind kind)
{
	return kinds[kind].name;
}

const char *tc_span_record_line(enum tc_span_kind kind)
{
	return kinds[kind].record_line;
}

const char *tc_spans_intern(struct tc_spans *e, const void *text, size_t size)
{
	const char *name = tc_intern(&e->names, text, size);

	e->failed |= !name;
	return name ? name : "";
}

const char *tc_spans_remember(struct tc_spans *e, struct tc_map *names, uint64_t key,
			      const void *text, size_t size)
{
	const char *name = tc_spans_intern(e, text, size);

	e->failed |= !tc_map_put_hot(names, key, (void *)name);
	return name;
}

const char *tc_spans_frame_name(struct tc_spans *e, struct tc_frame frame)
{
	struct tc_frame_scope scope = tc_row_scope(e->trace, e->row);
	const char *name = tc_frame_intern(&scope, frame, &e->names, &e->cpu->machine->symbols);

	e->failed |= !name;
	return name ? name : "";
}

const char *tc_spans_symbol(struct tc_spans *e, uint64_t address)
{
	const char *name = tc_map_get(&e->cpu->machine->symbols, address);

	return name ? name : tc_spans_frame_name(e, (struct tc_frame){ .address = address });
}

struct tc_path *tc_spans_path(struct tc_spans *e, struct tc_path *parent, const char *name)
{
	struct tc_path *path = tc_paths_child(&e->paths, parent, name);

	e->failed |= !path;
	return path;
}

uint64_t tc_spans_any_number(const struct tc_spans *e, const struct tc_field *field)
{
	return tc_field_number(field, e->row->data, e->row->size);
}

void tc_spans_hit_limit(struct tc_spans *e, enum tc_span_kind kind, const char *limit)
{
	if (e->borrowed & TC_SPAN_BIT(kind))
		e->checkpointer->failed = true;
	else
		e->counts.limit = limit;
}

struct tc_span *tc_spans_make_room(struct tc_spans *e)
{
	size_t capacity = TC_MAX(e->capacity * 2, 256);
	struct tc_span *spans = reallocarray(e->spans, capacity, sizeof(*spans));

	if (!spans) {
		e->failed = true;
		e->unlimited = 0;
		return &e->spare_span;
	}
	e->spans = spans;
	e->capacity = capacity;
	return &spans[e->nr_spans];
}

/* A call's own times may stray a little past its events, which then decide. */
static bool is_call_in_range(const struct tc_spans *e, const struct tc_span *span)
{
	return span->kind == TC_SPAN_CALL && e->stream && e->now <= e->to &&
	       e->task->calls.frames[e->task->calls.count].start >= e->from;
}

bool tc_spans_admit(struct tc_spans *e, struct tc_span *span)
{
	bool touches = span->end >= e->from && span->start <= e->to;

	if (e->failed || (e->selected_cpus && !e->selected_cpus[span->cpu]))
		return false;
	if (span->start >= e->from && span->end <= e->to)
		return true;
	if (e->options.nr_ranges)
		return touches;
	if (!e->options.clip) {
		if (is_call_in_range(e, span))
			return true;
		e->counts.broken[span->kind] += touches && !(span->flags & TC_SPAN_BROKEN);
		return false;
	}
	if (span->end <= e->from || span->start >= e->to)
		return false;
	span->start = TC_MAX(span->start, e->from);
	span->end = TC_MIN(span->end, e->to);
	span->duration = TC_MIN(span->duration, span->end - span->start);
	span->self = TC_MIN(span->self, span->duration);
	return true;
}

void tc_spans_count_broken(struct tc_spans *e, enum tc_span_kind kind, const struct identity *who,
			   uint32_t cpu)
{
	if (who->selected && wants(e, kind) && (!e->selected_cpus || e->selected_cpus[cpu]) &&
	    e->now >= e->from && e->now <= e->to)
		e->counts.broken[kind]++;
}

/* `wild` is what the pattern's * stands for. */
static bool matches(const char *pattern, const char *name, struct tc_blob *wild)
{
	size_t before = strcspn(pattern, "*"), length = strlen(name), after;

	*wild = (struct tc_blob){ name, length };
	if (!pattern[before])
		return tc_streq(pattern, name);
	after = strlen(pattern) - before - 1;
	if (length <= before + after || strncmp(pattern, name, before) != 0)
		return false;
	*wild = (struct tc_blob){ name + before, length - before - after };
	return tc_streq(pattern + before + 1, name + length - after);
}

static const struct rule *find_rule(const struct tc_spans *e, const char *system, const char *name)
{
	static const struct rule *const tables[] = {
		tc_spans_sched_rules,	 tc_spans_task_rules,  tc_spans_nested_rules,
		tc_spans_syscall_rules,	 tc_spans_block_rules, tc_spans_stack_rules,
		tc_spans_section_rules,	 tc_spans_lock_rules,  tc_spans_kvm_rules,
		tc_spans_realtime_rules,
	};
	struct tc_blob wild;

	for (size_t i = 0; i < TC_ARRAY_SIZE(tables); i++) {
		for (const struct rule *rule = tables[i]; rule->pattern; rule++) {
			if (rule->kinds & e->tracked &&
			    (!rule->system || tc_streq(rule->system, system)) &&
			    matches(rule->pattern, name, &wild))
				return rule;
		}
	}
	return NULL;
}

static void set_field(struct handler *h, size_t index, const struct tc_field *field)
{
	h->fields[index] = field;
	if (!field || field->offset > UINT16_MAX)
		return;
	h->whole_size = TC_MAX(h->whole_size, field->offset + TC_MIN(field->size, COMM_SIZE));
	if (field->size == COMM_SIZE) {
		h->comm_ends[index] = field->offset + field->size;
		h->forms |= COMM_FIELD(index);
	}
	if (field->size == sizeof(uint64_t) && !field->swap)
		h->long_ends[index] = field->offset + field->size;
	if (field->size == sizeof(int32_t) && field->flags == TC_FIELD_SIGNED && !field->swap) {
		h->int_offsets[index] = field->offset;
		h->forms |= INT_FIELD(index);
		h->min_size = TC_MAX(h->min_size, field->offset + field->size);
	}
}

static struct handler *new_handler(struct tc_spans *e, const struct tc_event *event)
{
	struct handler *h = calloc(1, sizeof(*h));
	struct tc_blob wild;

	if (!h) {
		e->failed = true;
		return NULL;
	}
	h->flags = tc_event_field(event, "common_flags");
	if (h->flags && h->flags->size == 1 && h->flags->offset <= UINT16_MAX)
		h->flags_end = h->flags->offset + 1;
	h->starts_pair = event == e->options.between[0].event;
	h->ends_pair = event == e->options.between[1].event;
	h->in_pair = h->starts_pair || h->ends_pair;
	if (e->tracked & TC_SPAN_BIT(TC_SPAN_CALL))
		h->rule = tc_spans_probe_rule(e->trace->sources[e->source].schema, event);
	if (!h->rule)
		h->rule = find_rule(e, event->system, event->name);
	h->min_size = h->rule ? 0 : UINT32_MAX;
	if (!h->rule)
		return h;
	matches(h->rule->pattern, event->name, &wild);
	h->name = tc_spans_intern(e, wild.data, wild.size);
	for (size_t i = 0; i < MAX_RULE_FIELDS && h->rule->fields[i]; i++)
		set_field(h, i, tc_event_field(event, h->rule->fields[i]));
	/* Without its first field it is some other event, such as a probe, of the same name. */
	if (h->rule->fields[0] && !h->fields[0]) {
		h->rule = NULL;
		h->min_size = UINT32_MAX;
	}
	h->is_stack = h->rule && h->rule->kinds == TC_SPAN_BIT(TC_SPAN_STACK);
	return h;
}

/* The row's rule has had an effect beyond its own kinds of span. */
static void note_shaping(struct tc_spans *e, const struct rule *rule)
{
	if (rule && rule->kinds != ALL_KINDS)
		e->shaping |= rule->kinds;
}

static inline bool owns(struct tc_spans *e, enum family family, const struct rule *rule)
{
	uint16_t *owner = &e->cpu->owners[family];

	if (TC_LIKELY(*owner == e->source + 1) || family == FAMILY_SHARED)
		return true;
	if (*owner) {
		e->counts.repeated++;
		note_shaping(e, rule);
		return false;
	}
	*owner = e->source + 1;
	return true;
}

static void note_loss(struct tc_spans *e)
{
	tc_spans_break_run(e, e->cpu->last_ts);
	e->cpu->losses++;
	e->cpu->loss_end = e->now;
}

/* tc_spans_track_stacks(), quickly while no stack is near. */
static inline void track_stacks(struct tc_spans *e, const struct handler *h)
{
	struct span_lane *lane = e->lane;

	if (TC_UNLIKELY(h->is_stack || lane->samples[TC_CONTEXT_TASK].held ||
			lane->samples[TC_CONTEXT_SOFTIRQ].held ||
			lane->samples[TC_CONTEXT_IRQ].held)) {
		tc_spans_track_stacks(e, h);
		return;
	}
	lane->last_event[context_of(e, h)] = e->row->event;
	lane->left = NULL;
}

/* For a lane's first rows, and those after a gap. False if the row is of no use. */
static bool enter_lane(struct tc_spans *e, const struct handler *h)
{
	bool lost = e->row->lost || e->row->flags & TC_ROW_AFTER_DAMAGE;

	/* The losses of a buffer that holds none of the events that matter break nothing. */
	if (!e->lane->used) {
		e->lane->lost |= lost;
		if (!h->rule && !h->in_pair)
			return false;
		e->lane->used = true;
		note_shaping(e, h->rule);
		lost = e->lane->lost;
	}
	if (lost)
		note_loss(e);
	return true;
}

static void handle_pair(struct tc_spans *e, const struct handler *h)
{
	if (h->ends_pair && owns(e, FAMILY_PAIR_END, NULL))
		tc_spans_pair_end(e);
	if (h->starts_pair && owns(e, FAMILY_PAIR_START, NULL))
		tc_spans_pair_start(e);
}

static TC_ALWAYS_INLINE void handle_row(struct tc_spans *e, const struct handler *h, bool stacks,
					bool alone)
{
	const struct tc_row *row = e->row;
	const struct span_lane *lane = e->lane;
	struct span_cpu *cpu = e->cpu;

	if (stacks)
		track_stacks(e, h);
	if (TC_UNLIKELY(row->lost || row->flags || (!alone && !lane->used)) && !enter_lane(e, h))
		return;
	cpu->in_loss = false;
	e->task = task_here(e, row->pid);
	if (row->size >= h->min_size && (alone || owns(e, h->rule->family, h->rule)))
		h->rule->handle(e, h);
	if (TC_UNLIKELY(h->in_pair))
		handle_pair(e, h);
	cpu->last_ts = row->ts;
	if (TC_UNLIKELY(row->flags & TC_ROW_BEFORE_LOSS || row->ts >= lane->full_at))
		cpu->in_loss = true;
}

/* A task that is forgotten loses its name, so this must not depend on where batches end. */
static void sweep(struct tc_spans *e)
{
	for (size_t i = 0; i < e->nr_machines; i++)
		tc_spans_sweep(e, &e->machines[i]);
	e->sweep_due = false;
}

static struct tc_error *deliver(struct tc_spans *e, const struct tc_row *rows, size_t nr_rows,
				const struct tc_span_batch **out)
{
	e->batch = (struct tc_span_batch){
		e->spans,
		e->nr_spans,
		rows,
		nr_rows,
		(const void *)e->ended.data,
		e->ended.len / sizeof(uint64_t),
	};
	e->nr_spans = e->ended.len = 0;
	e->row = NULL;
	*out = &e->batch;
	return e->failed || e->ended.failed ? tc_error_nomem() : NULL;
}

/* With one buffer `alone`, there is no question of whose events count. */
static TC_ALWAYS_INLINE void handle_rows(struct tc_spans *e, const struct tc_row *row,
					 const struct tc_row *end, bool alone)
{
	static const struct handler unknown_event = { .min_size = UINT32_MAX };
	const bool stacks = e->tracked & TC_SPAN_BIT(TC_SPAN_STACK);
	const struct tc_source *sources = e->trace->sources;

	for (; row != end && !e->failed; row++) {
		struct span_lane *lane =
			&e->lanes[(alone ? 0 : sources[row->source].first_lane) + row->cpu];
		const struct handler *h = &unknown_event;

		e->lane = lane;
		e->cpu = lane->cpu;
		if (TC_UNLIKELY(!lane->cpu))
			continue;
		e->row = row;
		e->now = row->ts;
		if (!alone)
			e->source = row->source;
		if (TC_LIKELY(row->event)) {
			struct handler **slot = &lane->handlers[row->event->index];

			if (TC_UNLIKELY(!*slot) && !(*slot = new_handler(e, row->event)))
				break;
			h = *slot;
		}
		handle_row(e, h, stacks, alone);
		if (TC_UNLIKELY(e->sweep_due))
			sweep(e);
	}
}

struct tc_error *tc_spans_feed(struct tc_spans *spans, const struct tc_row *rows, size_t nr_rows,
			       const struct tc_span_batch **out)
{
	if (nr_rows && !spans->started) {
		spans->first_ts = rows->ts;
		spans->started = true;
	}
	if (nr_rows && spans->trace->nr_sources == 1)
		handle_rows(spans, rows, rows + nr_rows, true);
	else if (nr_rows)
		handle_rows(spans, rows, rows + nr_rows, false);
	return deliver(spans, rows, nr_rows, out);
}

static void finish_machine(struct tc_spans *e, struct span_machine *machine)
{
	e->source = machine->source->index;
	for (uint32_t i = 0; i < machine->nr_cpus; i++) {
		e->cpu = &machine->cpus[i];
		tc_spans_break_run(e, e->cpu->in_loss ? e->cpu->last_ts : e->now);
		if (e->cpu->idle)
			tc_spans_end_task(e, e->cpu->idle);
	}
	tc_map_for_each (entry, &machine->tasks)
		tc_spans_end_task(e, entry->value);
	tc_pendings_drop(e, &machine->requests, TC_SPAN_BLOCK);
	tc_pendings_drop(e, &machine->pairs, TC_SPAN_PAIR);
	tc_pendings_drop(e, &machine->works, TC_SPAN_WORK);
	tc_pendings_drop(e, &machine->disabled, TC_SPAN_IRQSOFF);
}

struct tc_error *tc_spans_finish(struct tc_spans *spans, const struct tc_span_batch **out)
{
	for (uint32_t i = 0; i < spans->trace->nr_lanes; i++)
		tc_spans_flush_samples(spans, &spans->lanes[i], TC_CONTEXT_TASK);
	for (size_t i = 0; i < spans->nr_machines; i++)
		finish_machine(spans, &spans->machines[i]);
	return deliver(spans, NULL, 0, out);
}

const struct tc_span_counts *tc_spans_counts(const struct tc_spans *spans)
{
	return &spans->counts;
}

void tc_spans_warn_of_limit(const struct tc_spans *spans)
{
	const struct tc_file *file = spans->trace->files[0];

	if (spans->counts.limit)
		tc_log(tc_file_context(file), TC_LOG_WARNING,
		       "%s goes past the limit of %s, so some are left out", tc_file_name(file),
		       spans->counts.limit);
}
