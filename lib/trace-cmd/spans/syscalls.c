/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* System calls. Two kinds of event tell of them, and a trace may hold both for each call. */
#include <inttypes.h>

#include "schema/syscalls.h"
#include "spans/engine.h"
#include "spans/labels.h"

#define UNKNOWN_CALL "syscall_%" PRId64

enum style { RAW = 1, NAMED = 2 };

static enum tc_arch arch_of(const struct tc_source *source)
{
	const struct tc_option *uname = tc_meta_option(tc_file_meta(source->file), TC_OPTION_UNAME);

	return tc_schema_arch(source->schema, uname ? uname->payload.data : NULL);
}

struct tc_shown tc_syscall_label(const struct tc_source *source, int64_t number)
{
	const char *name = tc_syscall_name(arch_of(source), number);
	struct tc_shown label;

	if (name)
		snprintf(label.text, sizeof(label.text), "%s", name);
	else
		snprintf(label.text, sizeof(label.text), UNKNOWN_CALL, number);
	return label;
}

/* NULL if the number is unknown. */
static const char *known_name(struct tc_spans *e, int64_t number)
{
	struct span_machine *machine = e->cpu->machine;

	if (machine->arch < 0)
		machine->arch = (int)arch_of(machine->source);
	return tc_syscall_name(machine->arch, number);
}

static const char *name_of_number(struct tc_spans *e, int64_t number)
{
	struct tc_map *names = &e->cpu->machine->syscalls;
	const char *name = tc_map_get(names, number);
	char text[32];

	if (name)
		return name;
	name = known_name(e, number);
	if (!name) {
		snprintf(text, sizeof(text), UNKNOWN_CALL, number);
		name = text;
	}
	return tc_spans_remember(e, names, number, name, strlen(name));
}

static bool never_returns(const char *name)
{
	return tc_streq(name, "exit") || tc_streq(name, "exit_group");
}

/* A new task returns from a call that only its parent made. */
static bool is_birth(const char *name, int64_t result)
{
	return !result &&
	       (tc_starts_with(name, "clone") || tc_streq(name, "fork") || tc_streq(name, "vfork"));
}

void tc_spans_break_syscall(struct tc_spans *e, struct span_task *task)
{
	if (task->syscall.entered && !task->syscall.broken && !never_returns(task->syscall.name))
		tc_spans_count_broken(e, TC_SPAN_SYSCALL, &task->who, task->syscall.cpu);
	task->syscall.broken = true;
}

static bool is_futex(const struct tc_spans *e, const char *name)
{
	return e->tracked & TC_SPAN_BIT(TC_SPAN_LOCK) &&
	       (tc_streq(name, "futex") || tc_starts_with(name, "futex_time"));
}

static uint64_t raw_argument(const struct tc_spans *e, const struct tc_field *all, size_t index)
{
	struct tc_field one = { .offset = all->offset + index * all->element_size,
				.size = all->element_size,
				.swap = all->swap };

	return one.size == 4 || one.size == 8 ? tc_field_number(&one, e->row->data, e->row->size) :
						0;
}

static void enter(struct tc_spans *e, enum style style, int64_t number, const char *name)
{
	struct span_task *task = e->task;

	e->counts.events[TC_SPAN_SYSCALL]++;
	if (!task->syscall.entered || task->syscall.entered & style || task->syscall.broken) {
		tc_spans_break_syscall(e, task);
		memset(&task->syscall, 0, sizeof(task->syscall));
		task->syscall.start = e->now;
		task->syscall.cpu = e->cpu->number;
		task->named_by_exec = false;
	}
	task->syscall.entered |= style;
	if (style == NAMED)
		task->syscall.event_name = name;
	if (style == RAW || task->syscall.entered == NAMED)
		task->syscall.number = number;
	/* An event has the kernel's name for the call (newfstat), not the usual one (fstat). */
	if (!task->syscall.name || (style == RAW && !tc_starts_with(name, "syscall_")) ||
	    tc_starts_with(task->syscall.name, "syscall_"))
		task->syscall.name = name;
}

static void add_syscall(struct tc_spans *e, struct span_task *task, int64_t result)
{
	struct tc_span *span;

	if (!result && !task->named_by_exec && tc_starts_with(task->syscall.name, "execve")) {
		const char *comm = task->who.comm;

		tc_spans_use_saved_name(e, task);
		if (task->who.comm != comm)
			e->shaping |= TC_SPAN_BIT(TC_SPAN_SYSCALL);
	}
	span = tc_spans_draft(e, TC_SPAN_SYSCALL, &task->who, task->syscall.start);
	span->name = task->syscall.name;
	span->start_cpu = task->syscall.cpu;
	span->number = task->syscall.number;
	span->result = result;
	tc_spans_add(e, span, task->who.selected);
}

static void leave(struct tc_spans *e, enum style style, int64_t number, const char *name,
		  int64_t result)
{
	struct span_task *task = e->task;
	/* sigreturn ends with the number -1, and execve may end with another ABI's. */
	bool same = task->syscall.entered & style &&
		    (style == NAMED ? name == task->syscall.event_name :
				      number == task->syscall.number || number == -1 ||
					      tc_starts_with(task->syscall.name, "execve"));

	e->counts.events[TC_SPAN_SYSCALL]++;
	if (task->nr_sections)
		tc_spans_futex_exit(e, result);
	if (task->syscall.closing & style) {
		task->syscall.closing = 0;
		return;
	}
	if (!same) {
		tc_spans_break_syscall(e, task);
		if (!is_birth(style == RAW ? name_of_number(e, number) : name, result))
			tc_spans_count_broken(e, TC_SPAN_SYSCALL, &task->who, e->cpu->number);
	} else if (!task->syscall.broken) {
		add_syscall(e, task, result);
	}
	task->syscall.closing = (RAW | NAMED) & ~style;
	task->syscall.entered = 0;
}

static void on_raw_enter(struct tc_spans *e, const struct handler *h)
{
	int64_t number = (int64_t)number_of(e, h, 0);
	const char *name = name_of_number(e, number);

	enter(e, RAW, number, name);
	if (h->fields[1] && is_futex(e, name))
		tc_spans_futex_enter(e, raw_argument(e, h->fields[1], 0),
				     raw_argument(e, h->fields[1], 1));
}

static void on_raw_exit(struct tc_spans *e, const struct handler *h)
{
	leave(e, RAW, (int64_t)number_of(e, h, 0), NULL, (int64_t)number_of(e, h, 1));
}

static void on_named_enter(struct tc_spans *e, const struct handler *h)
{
	const struct tc_field *field = h->fields[1], *old = h->fields[2];

	/* It was an int called nr until Linux 4.6. An argument of that name is unsigned or long. */
	if (!field && old && old->size == sizeof(int32_t) && old->flags & TC_FIELD_SIGNED)
		field = old;
	enter(e, NAMED, field ? (int64_t)tc_field_number(field, e->row->data, e->row->size) : -1,
	      h->name);
	if (h->fields[3] && is_futex(e, h->name))
		tc_spans_futex_enter(e, number_of(e, h, 3), number_of(e, h, 4));
}

static void on_named_exit(struct tc_spans *e, const struct handler *h)
{
	leave(e, NAMED, -1, h->name, (int64_t)number_of(e, h, 1));
}

#define SYSCALLS TC_SPAN_BIT(TC_SPAN_SYSCALL)

const struct rule tc_spans_syscall_rules[] = {
	{ NULL, "sys_enter", on_raw_enter, FAMILY_RAW_SYSCALL, SYSCALLS, { "id", "args" } },
	{ NULL, "sys_exit", on_raw_exit, FAMILY_RAW_SYSCALL, SYSCALLS, { "id", "ret" } },
	{ NULL,
	  "sys_enter_*",
	  on_named_enter,
	  FAMILY_NAMED_SYSCALL,
	  SYSCALLS,
	  { "common_pid", "__syscall_nr", "nr", "uaddr", "op" } },
	{ NULL,
	  "sys_exit_*",
	  on_named_exit,
	  FAMILY_NAMED_SYSCALL,
	  SYSCALLS,
	  { "common_pid", "ret" } },
	{ 0 },
};
