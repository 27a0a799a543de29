/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of the span engine, for spans/ alone. What it keeps between rows is in state.c. */
#pragma once

#include "spans/ahead.h"
#include "spans/spans.h"

#define COMM_SIZE 16
#define MAX_RULE_FIELDS 7
/* Far above the kernel's limit for calls: a deeper stack is one whose ends are not recorded. */
#define MAX_DEPTH 1024U

/* Of one kind in one task. Each level of interrupt may wait for a lock or two. */
#define MAX_SECTIONS 16U

#define SCHED_KINDS                                                                                \
	(TC_SPAN_BIT(TC_SPAN_RUN) | TC_SPAN_BIT(TC_SPAN_WAKEUP) | TC_SPAN_BIT(TC_SPAN_PREEMPT) |   \
	 TC_SPAN_BIT(TC_SPAN_SLEEP))
/* Runs leave interrupts out of their own time, and a waker may be one. */
#define INTERRUPTS (TC_SPANS_INTERRUPT | (SCHED_KINDS & ~TC_SPAN_BIT(TC_SPAN_PREEMPT)))
/* A sleep's path is a stack trace, or else the calls that are open. */
#define PATH_KINDS (TC_SPAN_BIT(TC_SPAN_STACK) | TC_SPAN_BIT(TC_SPAN_CALL))

#define EVERY_KIND (TC_SPAN_BIT(TC_NR_SPAN_KINDS) - 1)

/* Events that belong together. For each CPU, one buffer supplies a whole family. */
enum family {
	FAMILY_SHARED, /* every buffer's events count */
	FAMILY_SWITCH,
	FAMILY_WAKING,
	FAMILY_WAKEUP,
	FAMILY_WAKEUP_NEW,
	FAMILY_MIGRATE,
	FAMILY_NEWTASK,
	FAMILY_FORK,
	FAMILY_CALL,
	FAMILY_IRQ,
	FAMILY_VECTOR,
	FAMILY_SOFTIRQ,
	FAMILY_RAW_SYSCALL,
	FAMILY_NAMED_SYSCALL,
	FAMILY_INSERT,
	FAMILY_ISSUE,
	FAMILY_COMPLETE,
	FAMILY_PAIR_START,
	FAMILY_PAIR_END,
	FAMILY_LOCK,
	FAMILY_TIMERLAT,
	FAMILY_OSNOISE,
	FAMILY_KVM,
	FAMILY_IRQSOFF,
	FAMILY_WORK,
	FAMILY_RECLAIM,
	NR_FAMILIES,
};

/* Where and when something was last seen, to tell later whether a loss may have hidden its end. */
struct watch {
	struct span_cpu *cpu; /* NULL if nowhere yet */
	uint64_t ts;
	uint32_t losses;
};

struct identity {
	uint64_t id;
	const char *comm;
	int32_t pid;
	bool selected;
};

/* What has begun, and may end in another task. */
struct span_pending {
	struct span_pending *next; /* a later one with the same key */
	struct identity who;
	struct watch begun;
	union {
		struct {
			uint64_t first_sector, nr_sectors, sectors_left;
		};
		uint64_t shared[TC_SPAN_MAX_SHARED];
	};
	uint64_t value; /* what its span needs of the first event, or else `text` */
	const char *text;
	bool requeued; /* and not yet inserted again */
};

struct pendings {
	struct tc_map lists; /* the oldest of each key */
	size_t count;
};

/* An open call, interrupt or marker. */
struct span_frame {
	uint64_t start, nested;
	uint64_t first_callee; /* when that started; 0 until one has ended */
	uint64_t key; /* the function's address, or the interrupt's number */
	const char *name;
	struct tc_path *path;
	int32_t depth; /* as the kernel counted it */
	uint16_t parent; /* the place in the stack, from 1, of the frame around it; or 0 */
	uint16_t level; /* how many frames are around it */
	uint16_t cpu;
	uint8_t kind;
};

struct span_stack {
	struct span_frame *frames;
	uint32_t count, capacity;
	/* The lowest frames, already counted as broken. They stay so that their ends are not. */
	uint32_t nr_broken;
};

/* An open wait for a lock, exit of a vCPU, work item or reclaim. */
struct span_section {
	uint64_t start, key, number;
	const char *name, *type;
	struct tc_path *path;
	struct tc_waker waker;
	uint16_t cpu;
	uint8_t kind, context;
	bool sleeps; /* so whoever wakes the task has released the lock */
	bool broken; /* and counted. It stays so that its end is not. */
};

enum task_state { TASK_UNKNOWN, TASK_RUNNING, TASK_PREEMPTED, TASK_ASLEEP };
enum wake_state { WAKE_NONE, WAKE_BEGUN, WAKE_QUEUED };

struct span_task {
	struct identity who;
	char raw_comm[COMM_SIZE]; /* the bytes that last named it */
	struct watch seen;
	uint8_t state, wake_state;
	uint8_t birth_stage; /* the last event of its creation, until it first runs */
	bool off_broken; /* the time since it left its CPU cannot be trusted */
	bool named_by_exec; /* since its system call began */
	bool listed; /* among its machine's `dead` */
	uint16_t left_cpu;
	int32_t last_child;
	uint32_t held_in; /* the last sweep that found a pointer to it */
	uint64_t left_at;
	const char *left_state;
	struct tc_path *left_path;
	uint64_t woken_at;
	struct watch queued;
	struct watch moved; /* to the CPU of its last migration, until it runs */
	struct tc_waker waker;

	struct span_stack calls, interrupts, markers;
	struct span_section *sections;
	uint32_t nr_sections, section_capacity;
	struct {
		bool known;
		uint64_t offset; /* from the clock of calltime to the trace's; it may wrap */
		uint64_t first_entry, last_exit; /* of this tree of calls, and of any call */
	} graph_clock;
	struct {
		uint64_t start;
		int64_t number;
		const char *name, *event_name;
		uint16_t cpu;
		/* Which of the two kinds of event have shown its entry, and have yet to exit. */
		uint8_t entered, closing;
		bool broken;
	} syscall;
};

struct span_cpu {
	struct span_machine *machine;
	struct span_task *idle;
	struct span_task *current; /* of the last row */
	struct span_task *running; /* as the last switch said; NULL before the first */
	uint64_t run_start, interrupt_time;
	int32_t prio;
	bool run_broken;
	bool in_loss; /* its events are missing just now */
	uint16_t number;
	uint32_t losses;
	uint8_t span_flags; /* that its clock gives to every span */
	uint64_t loss_end; /* the end of its last loss */
	uint64_t last_ts;
	uint64_t timer_sequence, timer_latency; /* of timerlat's last interrupt */
	uint16_t owners[NR_FAMILIES]; /* a source's index plus one */
};

/* The buffers of one file that share a clock. */
struct span_machine {
	const struct tc_source *source; /* the first of them */
	struct span_cpu *cpus;
	uint32_t nr_cpus;
	struct tc_map tasks; /* by pid */
	struct tc_map generations; /* what a forgotten pid's next id has above the pid */
	struct span_task *
		*dead; /* to forget at the next sweep, unless their pids are in use again */
	size_t nr_dead;
	uint32_t sweeps;
	struct pendings inserted, requests, pairs, works, disabled;
	struct tc_map symbols, states, syscalls, softirqs; /* names by number */
	struct tc_map locks, exit_reasons, places; /* likewise */
	uint64_t text_start; /* _stext, once there are `places` */
	struct handler **handlers; /* by the event's index */
	int arch; /* an enum tc_arch, or -1 until it is needed */
};

/* Half of an event's stack, held back in case the other half follows. */
struct sample {
	struct tc_span span;
	bool held, of_user, selected;
};

/* One CPU of one buffer. */
struct span_lane {
	struct span_cpu *cpu; /* NULL if the buffer is not to be read */
	struct handler **handlers; /* its machine's */
	bool used; /* it has had an event that the engine needs, or its buffer is the only one */
	bool lost; /* it lost events before that */
	const struct tc_event *last_event[TC_CONTEXT_IRQ + 1];
	struct span_task *left; /* the task that the last event switched out */
	struct sample samples[TC_CONTEXT_IRQ + 1];
	uint64_t full_at; /* the time of its last event, if later ones may have been dropped */
};

/* What the spans of an engine point to. */
struct span_texts {
	struct tc_intern names;
	struct tc_paths paths;
};

struct tc_spans {
	struct tc_trace *trace;
	struct tc_span_options options;
	uint64_t from, to;
	bool *selected_cpus; /* NULL for all */
	struct span_machine *machines;
	size_t nr_machines;
	struct span_lane *lanes;
	struct tc_intern names;
	struct tc_paths paths;
	struct tc_span_counts counts;
	uint64_t first_ts;
	bool started, saw_interrupt_exit, saw_wakeup;
	bool sweep_due;
	uint32_t tracked; /* the kinds whose events are handled */
	uint32_t unlimited; /* the kinds that are wanted, unless CPUs or times are selected */
	uint32_t borrowed; /* those of them that are followed only for the checkpoints' sake */
	uint32_t shaping; /* those without which the state of the others would differ */
	/* For checkpoints: of the spans that have ended, wanted or not, the first start and last
	 * end. */
	uint64_t earliest[TC_NR_SPAN_KINDS], reached;
	bool failed; /* out of memory: the handlers go on harmlessly, and the batch is refused */

	/* The row at hand. */
	const struct tc_row *row;
	struct span_lane *lane;
	struct span_cpu *cpu;
	struct span_task *task;
	uint64_t now;
	uint16_t source;

	struct tc_span *spans;
	size_t nr_spans, capacity;
	struct tc_buf ended; /* the ids for the batch */
	struct tc_span_batch batch;
	struct tc_span spare_span;
	struct span_task spare_task;
	struct span_section spare_section;
	struct tc_filter *filters[2]; /* of the ends of a pair, or NULL */
	struct tc_bound_filter *conditions[2];

	/* Of tc_spans_next(). */
	struct tc_selection row_selection;
	struct tc_ahead *stream;
	struct tc_batch *rows;
	size_t next_row;
	uint64_t nr_rows; /* before the next, from the trace's start */
	uint64_t end_row; /* where the next part begins, or UINT64_MAX */
	enum tc_naming naming;
	bool before_range, finished;
	const struct tc_directory *directory; /* NULL to skip nothing */
	bool *wanted_slices;
	size_t slice;
	struct tc_checkpointer *checkpointer; /* or NULL */
	bool building; /* it reads for nothing but the checkpoints */
	bool leaves_checkpoints; /* in the cache, since they would have let it be read in parts */

	/* Of a part: the ids of the tasks in its checkpoint, and of those that have ended since. */
	struct tc_map inherited;
	struct tc_buf ended_inherited;
	/* Of an engine that was read in parts. */
	struct span_texts *joined;
	size_t nr_joined;
};

struct handler {
	const struct rule *rule; /* NULL if the engine has no use for the event */
	const struct tc_field *fields[MAX_RULE_FIELDS];
	/* Of each field that is an int in this machine's byte order, as most are; otherwise 0. */
	uint32_t int_offsets[MAX_RULE_FIELDS];
	uint32_t min_size; /* a shorter record lacks one of them, or there is no rule: it is passed
			      over */
	/* Likewise where each 64-bit number ends, and each task's name. */
	uint32_t long_ends[MAX_RULE_FIELDS], comm_ends[MAX_RULE_FIELDS];
	const struct tc_field *flags; /* common_flags */
	uint32_t flags_end; /* if that is one byte */
	uint32_t forms, whole_size; /* the INT_FIELD() and COMM_FIELD() of each such, and where the
				       last ends */
	bool starts_pair, ends_pair, in_pair, is_stack;
	const char *name; /* what the * of the rule's pattern stood for */
};

#define INT_FIELD(index) (1U << (index))
#define COMM_FIELD(index) (1U << (MAX_RULE_FIELDS + (index)))

struct rule {
	const char *system; /* NULL for any */
	const char *pattern; /* a name, with one * at most; NULL ends a table */
	void (*handle)(struct tc_spans *e, const struct handler *h);
	enum family family;
	uint32_t kinds; /* those that need it */
	const char *fields[MAX_RULE_FIELDS];
};

#define ALL_KINDS UINT32_MAX

extern const struct rule tc_spans_task_rules[], tc_spans_sched_rules[], tc_spans_nested_rules[],
	tc_spans_syscall_rules[], tc_spans_block_rules[], tc_spans_stack_rules[],
	tc_spans_section_rules[], tc_spans_lock_rules[], tc_spans_kvm_rules[],
	tc_spans_realtime_rules[];

static inline bool wants(const struct tc_spans *e, enum tc_span_kind kind)
{
	return e->options.kinds & TC_SPAN_BIT(kind);
}

static inline bool has_one_buffer(const struct tc_spans *e)
{
	return e->trace->nr_sources == e->trace->nr_files;
}

static inline bool reads_past_range(const struct tc_spans *e)
{
	return e->options.clip || e->options.nr_ranges;
}

/* Call it for a span that ends now, if it may not come to tc_spans_add(). */
static inline void note_start(struct tc_spans *e, enum tc_span_kind kind, uint64_t start)
{
	e->earliest[kind] = TC_MIN(e->earliest[kind], start);
}

/* Whether the row has a field that ends there; 0 is none. */
static inline bool reaches(const struct tc_spans *e, uint32_t end)
{
	return end - 1 < e->row->size;
}

uint64_t tc_spans_any_number(const struct tc_spans *e, const struct tc_field *field);

static inline uint64_t number_of(const struct tc_spans *e, const struct handler *h, size_t field)
{
	if (TC_LIKELY(h->int_offsets[field]))
		return (uint64_t)(int32_t)tc_load32(e->row->data + h->int_offsets[field], false);
	if (TC_LIKELY(reaches(e, h->long_ends[field])))
		return tc_load64(e->row->data + h->long_ends[field] - sizeof(uint64_t), false);
	return tc_spans_any_number(e, h->fields[field]);
}

/* An int of a record that has the handler's `whole_size`. */
static inline int32_t int_in(const uint8_t *data, const struct handler *h, size_t field)
{
	return (int32_t)tc_load32(data + h->int_offsets[field], false);
}

static inline struct tc_blob string_of(const struct tc_spans *e, const struct handler *h,
				       size_t field)
{
	return h->fields[field] ? tc_field_string(h->fields[field], e->row->data, e->row->size) :
				  (struct tc_blob){ "", 0 };
}

/* Clocks of different CPUs may disagree a little, and a damaged file may say anything. */
static inline uint64_t difference(uint64_t larger, uint64_t smaller)
{
	return larger > smaller ? larger - smaller : 0;
}

static inline enum tc_irq_context context_of(const struct tc_spans *e, const struct handler *h)
{
	uint64_t flags = reaches(e, h->flags_end) ? e->row->data[h->flags_end - 1] :
						    tc_spans_any_number(e, h->flags);

	return flags & TC_FLAG_HARDIRQ ? TC_CONTEXT_IRQ :
	       flags & TC_FLAG_SOFTIRQ ? TC_CONTEXT_SOFTIRQ :
					 TC_CONTEXT_TASK;
}

static inline struct watch watch_on(const struct tc_spans *e, struct span_cpu *cpu)
{
	return (struct watch){ cpu, e->now, cpu->losses };
}

/* Whether neither the watched CPU nor the present one has lost events since the watch began. */
static TC_ALWAYS_INLINE bool watch_holds(const struct tc_spans *e, const struct watch *watch)
{
	return !watch->cpu || (watch->cpu->losses == watch->losses && !watch->cpu->in_loss &&
			       (watch->cpu == e->cpu || e->cpu->loss_end <= watch->ts));
}

/* setup.c */

/* Back to the state before the first row. Texts, paths and the counts of spans stay. */
void tc_spans_reset(struct tc_spans *e);
/* Clears the counts of the events of kinds that it does not follow. */
void tc_spans_forget_untracked(struct tc_spans *e);

/* read.c */

/* Takes its state and its place in the trace from a checkpoint. A bad one is TC_ECORRUPT. */
struct tc_error *tc_spans_restore(struct tc_spans *e, struct tc_blob checkpoint);

/* spans.c */

/* Never NULL. */
const char *tc_spans_intern(struct tc_spans *e, const void *text, size_t size);
/* Keeps an interned name in one of a machine's tables, and returns it. */
const char *tc_spans_remember(struct tc_spans *e, struct tc_map *names, uint64_t key,
			      const void *text, size_t size);
/* The function that holds an address, or the address as text. */
const char *tc_spans_frame_name(struct tc_spans *e, struct tc_frame frame);
const char *tc_spans_symbol(struct tc_spans *e, uint64_t address);
struct tc_path *tc_spans_path(struct tc_spans *e, struct tc_path *parent, const char *name);
void tc_spans_hit_limit(struct tc_spans *e, enum tc_span_kind kind, const char *limit);
struct tc_span *tc_spans_make_room(struct tc_spans *e);
/* Whether any of a span is on the selected CPUs and in the time range, to which it may be cut. */
bool tc_spans_admit(struct tc_spans *e, struct tc_span *span);

/* Room for a span that ends now, on the present CPU. Fill in the rest, then add it. */
static TC_ALWAYS_INLINE struct tc_span *tc_spans_draft(struct tc_spans *e, enum tc_span_kind kind,
						       const struct identity *who, uint64_t start)
{
	struct tc_span *span = TC_LIKELY(e->nr_spans < e->capacity) ? &e->spans[e->nr_spans] :
								      tc_spans_make_room(e);
	uint64_t now = e->now;

	/* Clears what is not set below. */
	memset(&span->pair, 0, sizeof(span->pair));
	span->path = NULL;
	span->depth = 0;
	span->start = start = TC_MIN(start, now);
	span->end = now;
	span->duration = span->self = now - start;
	span->task = who->id;
	span->name = span->comm = who->comm;
	span->pid = who->pid;
	span->cpu = span->start_cpu = e->cpu->number;
	span->source = e->source;
	span->kind = kind;
	span->flags = e->cpu->span_flags;
	return span;
}

static TC_ALWAYS_INLINE void tc_spans_add(struct tc_spans *e, struct tc_span *draft,
					  bool task_selected)
{
	uint8_t kind = draft->kind;

	note_start(e, kind, draft->start);
	if (TC_UNLIKELY(!task_selected) || (TC_UNLIKELY(!(e->unlimited & TC_SPAN_BIT(kind))) &&
					    (!wants(e, kind) || !tc_spans_admit(e, draft))))
		return;
	e->counts.whole[kind] += !(draft->flags & TC_SPAN_BROKEN);
	e->nr_spans++;
}

void tc_spans_count_broken(struct tc_spans *e, enum tc_span_kind kind, const struct identity *who,
			   uint32_t cpu);

/* tasks.c */

bool tc_spans_selects(const struct tc_spans *e, const struct identity *who);
struct span_task *tc_spans_new_task(struct tc_spans *e, int32_t pid);
void tc_spans_rename(struct tc_spans *e, struct span_task *task, struct tc_blob comm);
/* From a field of the row at hand. */
void tc_spans_name_task(struct tc_spans *e, struct span_task *task, const struct handler *h,
			size_t index);
void tc_spans_use_saved_name(struct tc_spans *e, struct span_task *task);
/* Gives up on what the task has open, as after a loss. */
void tc_spans_break_task(struct tc_spans *e, struct span_task *task);
/* The task is gone, or the trace is over: its pid is free for another. */
void tc_spans_end_task(struct tc_spans *e, struct span_task *task);
enum birth_stage { BIRTH_NONE, BIRTH_NEWTASK, BIRTH_FORK, BIRTH_WAKEUP };
struct span_task *tc_spans_birth(struct tc_spans *e, int32_t pid, enum birth_stage stage);
void tc_spans_free_task(void *task);
/* Between rows: frees the dead tasks, once there are many. */
void tc_spans_sweep(struct tc_spans *e, struct span_machine *machine);

/* Never NULL. Pid 0 is the idle task of the present CPU. */
static inline struct span_task *find_task(struct tc_spans *e, int32_t pid)
{
	struct span_task *task = pid ? tc_map_get(&e->cpu->machine->tasks, pid) : e->cpu->idle;

	return TC_LIKELY(task) ? task : tc_spans_new_task(e, pid);
}

/* Whether a task keeps the name in a field that the record has. */
static inline bool is_named_so(const struct span_task *task, const uint8_t *data,
			       const struct handler *h, size_t index)
{
	return !task->who.pid ||
	       memcmp(task->raw_comm, data + h->comm_ends[index] - COMM_SIZE, COMM_SIZE) == 0;
}

static inline void name_task(struct tc_spans *e, struct span_task *task, const struct handler *h,
			     size_t index)
{
	if (task->who.pid && TC_UNLIKELY(!reaches(e, h->comm_ends[index]) ||
					 !is_named_so(task, e->row->data, h, index)))
		tc_spans_name_task(e, task, h, index);
}

/* The task with this pid, which is on the present CPU. */
static TC_ALWAYS_INLINE struct span_task *task_here(struct tc_spans *e, int32_t pid)
{
	struct span_task *task = e->cpu->current;

	if (!task || task->who.pid != pid)
		task = e->cpu->current = find_task(e, pid);
	if (TC_UNLIKELY(!watch_holds(e, &task->seen)))
		tc_spans_break_task(e, task);
	task->seen = watch_on(e, e->cpu);
	return task;
}

/* sched.c */

/* The present CPU's run can no longer be followed; it is known to have lasted until `until`. */
void tc_spans_break_run(struct tc_spans *e, uint64_t until);
void tc_spans_end_waits(struct tc_spans *e, struct span_task *task);

/* nested.c */

/* The rule for a probe on a function's entry or return that has its other half, or NULL. */
const struct rule *tc_spans_probe_rule(struct tc_schema *schema, const struct tc_event *event);
const char *tc_spans_softirq_name(struct tc_spans *e, uint64_t vector);
void tc_spans_break_stack(struct tc_spans *e, struct span_task *task, struct span_stack *stack);
/* The innermost frame, if it is not broken. */
static inline struct span_frame *top_frame(const struct span_stack *stack)
{
	return stack->count > stack->nr_broken ? &stack->frames[stack->count - 1] : NULL;
}

/* syscalls.c */

void tc_spans_break_syscall(struct tc_spans *e, struct span_task *task);

/* sections.c */

struct span_section *tc_section_find(const struct span_task *task, enum tc_span_kind kind,
				     uint64_t key);
void tc_section_remove(struct span_task *task, struct span_section *section);
/* In the present task. One that is open with this key is given up. Never NULL. */
struct span_section *tc_section_begin(struct tc_spans *e, enum tc_span_kind kind, uint64_t key,
				      const char *name);
/* The draft of its span. If it is not open or is broken, that is counted, and there is none. */
struct tc_span *tc_section_end(struct tc_spans *e, enum tc_span_kind kind, uint64_t key);
void tc_spans_break_sections(struct tc_spans *e, struct span_task *task);

/* locks.c */

void tc_spans_futex_enter(struct tc_spans *e, uint64_t address, uint64_t op);
void tc_spans_futex_exit(struct tc_spans *e, int64_t result);
/* The task has a new `waker`. */
void tc_spans_lock_woken(struct span_task *task);
/* A stack of the present task. `half` is NULL, or the part of it that came before. */
void tc_spans_lock_stack(struct tc_spans *e, enum tc_irq_context context,
			 const struct tc_path *half, struct tc_path *path);

/* pairs.c */

void tc_spans_pair_start(struct tc_spans *e);
void tc_spans_pair_end(struct tc_spans *e);
struct tc_error *tc_spans_bind_conditions(struct tc_spans *e);
void tc_spans_free_conditions(struct tc_spans *e);

/* keyed.c */

/* Of the present task, beginning now. NULL when out of memory. */
struct span_pending *tc_pending_new(struct tc_spans *e);
/* Counts it as broken and frees it, unless it is NULL. */
void tc_pending_drop(struct tc_spans *e, struct span_pending *pending, enum tc_span_kind kind);
/* The span of `pending`. If that is NULL or broken, it is counted, and there is none. */
struct tc_span *tc_pending_draft(struct tc_spans *e, const struct span_pending *pending,
				 enum tc_span_kind kind);
/* Takes over `pending`, as the last of its key. */
void tc_pendings_add(struct tc_spans *e, struct pendings *set, uint64_t key,
		     struct span_pending *pending);
/* Hands back `pending`, which is NULL or in the list of `key`. */
struct span_pending *tc_pendings_take(struct tc_spans *e, struct pendings *set, uint64_t key,
				      struct span_pending *pending);
struct span_pending *tc_pendings_take_first(struct tc_spans *e, struct pendings *set, uint64_t key);
/* Begins one that is alone with its key: an earlier one is dropped. NULL when out of memory. */
struct span_pending *tc_pendings_replace(struct tc_spans *e, struct pendings *set, uint64_t key,
					 enum tc_span_kind kind);
void tc_pendings_free(struct pendings *set);
/* Counts them all as broken, and frees them. */
void tc_pendings_drop(struct tc_spans *e, struct pendings *set, enum tc_span_kind kind);
/* Drops them all if they have reached their limit. */
void tc_pendings_make_room(struct tc_spans *e, struct pendings *set, enum tc_span_kind kind);

/* stacks.c */

/* Sees each row before its handler does, if stacks are wanted. */
void tc_spans_track_stacks(struct tc_spans *e, const struct handler *h);
/* Delivers what is held of `context`, and of those that can interrupt it. */
void tc_spans_flush_samples(struct tc_spans *e, struct span_lane *lane,
			    enum tc_irq_context context);
