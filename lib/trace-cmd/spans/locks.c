/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Waits for the kernel's locks, and for futexes. */
#include <errno.h>
#include <inttypes.h>

#include "spans/engine.h"
#include "spans/labels.h"

/* The flags of contention_begin, from the kernel's trace/events/lock.h. */
enum { SPIN = 1, READ = 2, WRITE = 4, RT = 8, PERCPU = 16, MUTEX = 32 };
enum { OP_WAIT, OP_LOCK_PI = 6, OP_WAIT_BITSET = 9, OP_WAIT_REQUEUE_PI = 11, OP_LOCK_PI2 = 13 };

#define FUTEX_COMMAND 0x7f
#define FUTEX_KEY 0 /* a task waits for one at a time, and no lock has this address */
/* The heap lies between two symbols too, but far from both. */
#define LARGEST_VARIABLE (1U << 20)

/* As `perf lock` calls them. */
const char *tc_lock_type(uint64_t flags)
{
	static const char *const types[MUTEX * 2] = {
		[0] = "semaphore",
		[SPIN] = "spinlock",
		[SPIN | READ] = "rwlock:R",
		[SPIN | WRITE] = "rwlock:W",
		[READ] = "rwsem:R",
		[WRITE] = "rwsem:W",
		[RT] = "rt-mutex",
		[RT | READ] = "rwlock-rt:R",
		[RT | WRITE] = "rwlock-rt:W",
		[PERCPU | READ] = "pcpu-sem:R",
		[PERCPU | WRITE] = "pcpu-sem:W",
		[MUTEX] = "mutex",
		[MUTEX | SPIN] = "mutex",
	};

	return flags < TC_ARRAY_SIZE(types) && types[flags] ? types[flags] : "unknown";
}

static const char *name_of(struct tc_spans *e, uint64_t address, bool of_kernel)
{
	struct span_machine *machine = e->cpu->machine;
	const char *name = tc_map_get(&machine->locks, address);
	struct tc_symbol symbol;
	TC_AUTO_BUF text = { 0 };

	if (name)
		return name;
	if (of_kernel && tc_schema_symbol(machine->source->schema, address, &symbol) &&
	    (address == symbol.address || (symbol.size && symbol.size <= LARGEST_VARIABLE))) {
		tc_buf_add(&text, symbol.name, symbol.name_length);
		if (address != symbol.address)
			tc_buf_printf(&text, "+%#" PRIx64, address - symbol.address);
	} else {
		tc_buf_printf(&text, "%#" PRIx64, address);
	}
	e->failed |= text.failed;
	return tc_spans_remember(e, &machine->locks, address, tc_buf_str(&text), text.len);
}

static void on_begin(struct tc_spans *e, const struct handler *h)
{
	uint64_t address = number_of(e, h, 0), flags = number_of(e, h, 1);
	struct span_section *section = tc_section_find(e->task, TC_SPAN_LOCK, address);

	/* A mutex begins again each time that it goes from spinning to sleeping, or back. */
	if (section && !section->broken && flags & MUTEX)
		return;
	section = tc_section_begin(e, TC_SPAN_LOCK, address, name_of(e, address, true));
	section->number = address;
	section->type = tc_lock_type(flags);
	section->context = context_of(e, h);
	section->sleeps = !(flags & SPIN) || flags & MUTEX;
}

static void end_wait(struct tc_spans *e, uint64_t key, int64_t result)
{
	struct tc_span *span = tc_section_end(e, TC_SPAN_LOCK, key);

	if (!span)
		return;
	/* It was a signal or a timer that woke it. */
	if (result)
		span->lock.releaser = (struct tc_waker){ 0 };
	tc_spans_add(e, span, e->task->who.selected);
}

static void on_end(struct tc_spans *e, const struct handler *h)
{
	end_wait(e, number_of(e, h, 0), (int64_t)number_of(e, h, 1));
}

void tc_spans_futex_enter(struct tc_spans *e, uint64_t address, uint64_t op)
{
	uint64_t command = op & FUTEX_COMMAND;
	bool inherits = command == OP_LOCK_PI || command == OP_LOCK_PI2;
	struct span_section *section = tc_section_find(e->task, TC_SPAN_LOCK, FUTEX_KEY);

	/* Both kinds of event may tell of one call. */
	if (section && !section->broken && section->start >= e->task->syscall.start)
		return;
	if (!inherits && command != OP_WAIT && command != OP_WAIT_BITSET &&
	    command != OP_WAIT_REQUEUE_PI) {
		if (section)
			tc_section_remove(e->task, section);
		return;
	}
	section = tc_section_begin(e, TC_SPAN_LOCK, FUTEX_KEY, name_of(e, address, false));
	section->number = address;
	section->type = inherits ? "futex:PI" : "futex";
	section->sleeps = true;
}

void tc_spans_futex_exit(struct tc_spans *e, int64_t result)
{
	struct span_section *section = tc_section_find(e->task, TC_SPAN_LOCK, FUTEX_KEY);

	/* The value had changed already, so the task never waited. */
	if (section && result == -EAGAIN)
		tc_section_remove(e->task, section);
	else if (section)
		end_wait(e, FUTEX_KEY, result);
}

static struct span_section *innermost_wait(const struct span_task *task)
{
	for (size_t i = task->nr_sections; i--;) {
		if (task->sections[i].kind == TC_SPAN_LOCK && !task->sections[i].broken)
			return &task->sections[i];
	}
	return NULL;
}

void tc_spans_lock_woken(struct span_task *task)
{
	struct span_section *section = innermost_wait(task);

	if (section && section->sleeps)
		section->waker = task->waker;
}

void tc_spans_lock_stack(struct tc_spans *e, enum tc_irq_context context,
			 const struct tc_path *half, struct tc_path *path)
{
	struct span_section *section = innermost_wait(e->task);

	if (section && section->context == context && section->path == half)
		section->path = path;
}

#define LOCKS FAMILY_LOCK, TC_SPAN_BIT(TC_SPAN_LOCK)

const struct rule tc_spans_lock_rules[] = {
	{ NULL, "contention_begin", on_begin, LOCKS, { "lock_addr", "flags" } },
	{ NULL, "contention_end", on_end, LOCKS, { "lock_addr", "ret" } },
	{ 0 },
};
