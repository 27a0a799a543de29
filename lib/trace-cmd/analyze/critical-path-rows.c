/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The steps of a critical path as rows, and in words. */
#include "analyze/critical-path.h"
#include "analyze/describe.h"
#include "analyze/latency.h"
#include "base/units.h"

#define FRAMES_IN_BRIEF 5U
#define RECORD_LINE "trace-cmd record --preset why"

static const char *const states[] = { "unknown", "running", "interrupted", "runnable", "blocked" };
static const char *const blockers[] = { NULL,	   "task",    "idle", "irq",
					"softirq", "timer",   "disk", "disk queue",
					"wakeup",  "unknown", "lost" };

static void put_blocker(struct tc_buf *out, const struct tc_activity *a)
{
	if (a->blocker == TC_BLOCKER_TASK || a->blocker == TC_BLOCKER_IDLE) {
		tc_describe_task(out, a->blocker_name, a->blocker_number);
	} else if (a->blocker) {
		tc_buf_puts(out, blockers[a->blocker]);
		if (a->blocker_number >= 0)
			tc_buf_printf(out, " %d", a->blocker_number);
		if (a->blocker_name)
			tc_buf_printf(out, " %s", a->blocker_name);
	}
}

static void put_blocked(struct tc_buf *out, const struct tc_activity *a, const char *blocker)
{
	if (a->blocker == TC_BLOCKER_WAKEUP) {
		tc_buf_puts(out, "being woken");
		return;
	}
	tc_buf_puts(out, "blocked");
	if (a->letters)
		tc_buf_printf(out, " (%s)", a->letters);
	if (a->lock)
		tc_buf_printf(out, " on %s %s", a->lock_type, a->lock);
	if (a->blocker == TC_BLOCKER_UNKNOWN)
		tc_buf_puts(out, ", waker unknown");
	else if (a->blocker == TC_BLOCKER_DISK_QUEUE)
		tc_buf_printf(out, " before disk %s was issued", a->blocker_name);
	else if (a->blocker == TC_BLOCKER_TASK || a->lock)
		tc_buf_printf(out, " until woken by %s", blocker);
	else
		tc_buf_printf(out, " on %s", blocker);
}

static void put_sentence(struct tc_buf *out, const struct tc_activity *a, const char *blocker)
{
	tc_describe_task(out, a->comm, a->pid);
	if (a->work)
		tc_buf_printf(out, " (in %s)", a->work);
	tc_buf_putc(out, ' ');
	if (a->state == TC_STEP_BLOCKED) {
		put_blocked(out, a, blocker);
		return;
	}
	tc_buf_puts(out, states[a->state]);
	if (a->cpu >= 0)
		tc_buf_printf(out, " on CPU %d", a->cpu);
	if (a->state == TC_STEP_UNKNOWN)
		tc_buf_puts(out, a->blocker == TC_BLOCKER_LOST ? ": events were lost" :
								 ": not in the trace");
	else if (a->state == TC_STEP_INTERRUPTED)
		tc_buf_printf(out, " by %s", blocker);
	else if (a->blocker == TC_BLOCKER_IDLE)
		tc_buf_puts(out, ", while the CPU was idle");
	else if (a->blocker >= TC_BLOCKER_UNKNOWN)
		tc_buf_puts(out, ", behind an unknown task");
	else if (a->blocker)
		tc_buf_printf(out, ", behind %s", blocker);
	else if (a->lock)
		tc_buf_printf(out, ", waiting for %s %s", a->lock_type, a->lock);
}

static void put_host(struct tc_buf *out, const struct tc_activity *a)
{
	if (a->host_state)
		tc_buf_printf(out, "; the vCPU was %s on the host", states[a->host_state]);
	if (a->host_comm) {
		tc_buf_puts(out, ", behind ");
		tc_describe_task(out, a->host_comm, a->host_pid);
	}
}

static void put_stack(struct tc_buf *out, const struct tc_path *path, size_t most)
{
	for (size_t i = 0; path && i <= most; path = path->parent, i++)
		tc_buf_printf(out, "%s%s", i ? " < " : "", i < most ? path->name : "...");
}

/* Without user frames, a futex's stack is all plumbing: then only the scheduler's is left out. */
static const struct tc_path *telling_part(const struct tc_path *stack)
{
	const struct tc_path *caller = tc_latency_skip_plumbing(stack);

	while (!caller && stack && stack->parent && strstr(stack->name, "sched"))
		stack = stack->parent;
	return caller ?: stack;
}

static const char *record_line(const struct tc_activity *a)
{
	if (a->blocker == TC_BLOCKER_LOST)
		return RECORD_LINE " -b 65536";
	if (a->blocker == TC_BLOCKER_UNKNOWN ||
	    ((a->blocker == TC_BLOCKER_IRQ || a->blocker == TC_BLOCKER_SOFTIRQ) &&
	     !a->blocker_name))
		return RECORD_LINE;
	return NULL;
}

const struct tc_column tc_step_columns[] = {
	TC_UINT("rank", NONE),
	TC_UINT("start", TIME),
	TC_UINT("end", TIME),
	TC_UINT("duration", DURATION),
	TC_PERCENT("percent"),
	TC_UINT("segments", COUNT),
	TC_UINT("depth", NONE),
	TC_TEXT("comm"),
	TC_INT("pid"),
	TC_UINT("cpu", NONE),
	TC_TEXT("state"),
	TC_TEXT("task_state"),
	TC_TEXT("blocker_kind"),
	TC_TEXT("blocker"),
	TC_INT("blocker_pid"),
	TC_TEXT("lock"),
	TC_TEXT("work"),
	TC_TEXT("host_state"),
	TC_UINT("host_cpu", NONE),
	TC_TEXT("host_comm"),
	TC_INT("host_pid"),
	TC_TEXT("record"),
	TC_TEXT("stack"),
	TC_DETAIL("sentence", TEXT),
	TC_DETAIL("brief", TEXT),
	TC_DETAIL("is_wait", UINT),
	TC_DETAIL("is_rest", UINT),
};

static struct tc_datum text_of(const struct tc_buf *text)
{
	return TC_DATUM_IF(text->len, tc_datum_bytes(TC_DATUM_TEXT, text->data, text->len));
}

static struct tc_datum copy_of(const char *text)
{
	return TC_DATUM_IF(text, tc_datum_bytes(TC_DATUM_TEXT, text, strlen(text)));
}

struct tc_error *tc_step_add_row(struct tc_table_cursor *cursor, size_t rank,
				 const struct tc_path_step *step, uint64_t whole)
{
	const struct tc_activity *a = &step->activity;
	bool one = step->kind != TC_STEP_REST;
	TC_AUTO_BUF blocker = { 0 };
	TC_AUTO_BUF lock = { 0 };
	TC_AUTO_BUF stack = { 0 };
	TC_AUTO_BUF sentence = { 0 };
	TC_AUTO_BUF brief = { 0 };

	put_blocker(&blocker, a);
	if (a->lock)
		tc_buf_printf(&lock, "%s %s", a->lock_type, a->lock);
	put_stack(&stack, a->stack, SIZE_MAX - 1);
	put_stack(&brief, telling_part(a->stack), FRAMES_IN_BRIEF);
	if (one)
		put_sentence(&sentence, a, tc_buf_str(&blocker));
	else
		tc_buf_printf(&sentence, "(%s shorter)", tc_show_count(step->count).text);
	put_host(&sentence, a);
	TC_TRY_ALLOC(!blocker.failed && !lock.failed && !stack.failed && !sentence.failed &&
		     !brief.failed);
	const struct tc_datum row[1 + TC_NR_STEP_COLUMNS] = {
		tc_datum_uint(rank),
		tc_datum_uint(step->start),
		tc_datum_uint(step->end),
		tc_datum_uint(step->time),
		tc_datum_percent(step->time, whole),
		tc_datum_uint(step->count),
		tc_datum_uint(a->depth),
		copy_of(a->comm),
		TC_DATUM_IF(one, tc_datum_int(a->pid)),
		TC_DATUM_IF(one && a->cpu >= 0, tc_datum_uint(a->cpu)),
		tc_datum_name(one ? states[a->state] : NULL),
		copy_of(a->letters),
		tc_datum_name(blockers[a->blocker]),
		text_of(&blocker),
		TC_DATUM_IF(a->blocker == TC_BLOCKER_TASK, tc_datum_int(a->blocker_number)),
		text_of(&lock),
		copy_of(a->work),
		tc_datum_name(a->host_state ? states[a->host_state] : NULL),
		TC_DATUM_IF(one && a->host_cpu >= 0, tc_datum_uint(a->host_cpu)),
		copy_of(a->host_comm),
		TC_DATUM_IF(a->host_comm, tc_datum_int(a->host_pid)),
		tc_datum_name(record_line(a)),
		text_of(&stack),
		text_of(&sentence),
		text_of(&brief),
		tc_datum_uint(step->kind == TC_STEP_WAIT),
		tc_datum_uint(!one),
	};

	return tc_table_add(cursor, row + !rank);
}
