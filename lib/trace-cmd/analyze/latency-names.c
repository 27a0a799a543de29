/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The names of the rows of a latency measurement, for each way of grouping spans. */
#include <fnmatch.h>
#include <inttypes.h>

#include "analyze/describe.h"
#include "analyze/latency.h"

#define FRAMES_IN_NAME 3

/* The frames that every wait has: those of tracing, of the scheduler and of the locks. */
static bool is_plumbing(const char *function)
{
	static const char *const globs[] = {
		"trace_*",	    "*traceiter_*",	"perf_trace_*",	   "event_triggers_*",
		"__schedule*",	    "schedule*",	"io_schedule*",	   "preempt_schedule*",
		"*_spin_lock*",	    "_raw_*_lock*",	"queued_*_lock*",  "rt_*_lock*",
		"mutex_lock*",	    "__mutex_lock*",	"*ww_mutex_lock*", "*rt_mutex_*",
		"rtlock_*",	    "*rwbase_*",	"rwsem_down_*",	   "down",
		"down_*",	    "__down*",		"*percpu_down_*",  "percpu_rwsem_wait",
		"futex_*",	    "__futex_*",	"do_futex*",	   "*_sys_futex*",
		"*syscall_trace_*", "ftrace_syscall_*", "do_syscall_*",	   "entry_SYSCALL_*",
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(globs); i++) {
		if (fnmatch(globs[i], function, 0) == 0)
			return true;
	}
	return false;
}

const struct tc_path *tc_latency_skip_plumbing(const struct tc_path *path)
{
	while (path && is_plumbing(path->name))
		path = path->parent;
	return path;
}

const char *tc_latency_caller(const struct tc_span *span)
{
	const struct tc_path *caller = tc_latency_skip_plumbing(span->path);

	return caller ? caller->name : NULL;
}

static void put_frames(struct tc_buf *out, const struct tc_path *path, size_t most)
{
	if (!path)
		tc_buf_puts(out, "(no stack)");
	for (size_t i = 0; path && i < most; path = path->parent, i++)
		tc_buf_printf(out, "%s%s", i ? " < " : "", path->name);
}

/* Without its pid and CPU, so that the rows are few, and are found again in a baseline. */
static void put_waker(struct tc_buf *out, const struct tc_waker *waker)
{
	if (!waker)
		tc_buf_puts(out, "(unknown)");
	else if (waker->context == TC_CONTEXT_TASK)
		tc_buf_puts(out, waker->comm);
	else
		tc_buf_printf(out, "%s%s%s", waker->context == TC_CONTEXT_IRQ ? "irq" : "softirq",
			      waker->interrupt ? " " : "",
			      waker->interrupt ? waker->interrupt : "");
}

static void put_value(const struct tc_latency *latency, const struct tc_span *span,
		      const struct tc_field *field, union tc_span_value value, struct tc_buf *out)
{
	struct tc_schema *schema = latency->base.trace->sources[span->source].schema;
	bool pointer = field && field->flags & TC_FIELD_POINTER;
	struct tc_symbol symbol;

	if (tc_field_is_text(field))
		tc_buf_puts(out, value.text);
	else if (pointer && tc_schema_symbol(schema, value.number, &symbol) &&
		 symbol.address == value.number)
		tc_buf_add(out, symbol.name, symbol.name_length);
	else if (pointer ||
		 (field && !(field->flags & TC_FIELD_SIGNED) && value.number > INT64_MAX))
		tc_buf_printf(out, "%#" PRIx64, value.number);
	else
		tc_buf_sdec(out, (int64_t)value.number);
}

static void put_key(const struct tc_latency *latency, const struct tc_span *span,
		    struct tc_buf *out)
{
	const struct tc_span_end *end = latency->base.spans.between;

	for (size_t i = 0; i < end->nr_fields; i++) {
		tc_buf_puts(out, i ? "," : "");
		put_value(latency, span, end->fields[i], span->pair.key[i], out);
	}
}

static void put_sleep(const struct tc_span *span, struct tc_buf *out)
{
	const struct tc_path *caller = tc_latency_skip_plumbing(span->path);

	if (caller)
		put_frames(out, caller, FRAMES_IN_NAME);
	else
		tc_buf_puts(out, span->comm);
	tc_buf_printf(out, " (%s)", span->sched.state);
	if (tc_span_waker(span)) {
		tc_buf_puts(out, ", woken by ");
		put_waker(out, tc_span_waker(span));
	}
}

void tc_latency_name(const struct tc_latency *latency, const struct tc_span *span,
		     struct tc_buf *out)
{
	const char *caller;

	switch (span->kind) {
	case TC_SPAN_PAIR:
		put_key(latency, span, out);
		break;
	case TC_SPAN_SLEEP:
		put_sleep(span, out);
		break;
	case TC_SPAN_LOCK:
		caller = tc_latency_caller(span);
		tc_buf_printf(out, "%s %s%s%s", span->lock.type, span->name, caller ? " from " : "",
			      caller ? caller : "");
		break;
	case TC_SPAN_TIMERLAT:
		tc_buf_printf(out, "CPU %u %s", span->cpu, span->type);
		break;
	case TC_SPAN_KVM:
		tc_buf_puts(out, span->name);
		if (span->number >= 0)
			tc_buf_printf(out, " of vCPU %" PRId64, span->number);
		break;
	case TC_SPAN_IRQSOFF:
		tc_buf_printf(out, "%s off in %s", span->type, span->name);
		break;
	case TC_SPAN_WORK:
		tc_buf_printf(out, "%s %s", span->name, span->type);
		break;
	default:
		tc_describe_name(out, span);
	}
}

void tc_latency_label(const struct tc_latency *latency, const struct tc_span *span,
		      enum tc_latency_by by, struct tc_buf *out)
{
	const struct tc_span_end *ends = latency->base.spans.between;

	if (by == TC_BY_CPU)
		tc_buf_printf(out, "CPU %u", span->cpu);
	else if (by == TC_BY_TYPE)
		tc_buf_puts(out, tc_span_type(span));
	else if (by == TC_BY_CALLER || by == TC_BY_STACK)
		put_frames(out, tc_latency_skip_plumbing(span->path),
			   by == TC_BY_STACK ? SIZE_MAX : 1);
	else if (by == TC_BY_WAKER)
		put_waker(out, tc_span_waker(span));
	else if (by == TC_BY_LOCK)
		tc_buf_puts(out, span->name);
	else if (by == TC_BY_FIELD)
		put_value(latency, span, ends[0].by ? ends[0].by : ends[1].by, span->pair.by, out);
	else
		tc_latency_name(latency, span, out);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
	return (hash ^ hash >> 32) * UINT64_C(0x94d049bb133111eb) + value;
}

static uint64_t waker_id(const struct tc_waker *waker)
{
	if (!waker)
		return 0;
	return mix(waker->context + 1,
		   (uintptr_t)(waker->context == TC_CONTEXT_TASK ? waker->comm : waker->interrupt));
}

static uint64_t name_id(const struct tc_span *span)
{
	uint64_t id = (uintptr_t)span->name;

	switch (span->kind) {
	case TC_SPAN_PAIR:
		id = 1;
		for (size_t i = 0; i < TC_SPAN_MAX_KEYS; i++)
			id = mix(id, span->pair.key[i].number);
		return id;
	case TC_SPAN_SLEEP:
		return mix(mix(mix(id, (uintptr_t)span->path), (uintptr_t)span->sched.state),
			   waker_id(tc_span_waker(span)));
	case TC_SPAN_LOCK:
		return mix(mix(id, (uintptr_t)span->path), (uintptr_t)span->lock.type);
	case TC_SPAN_TIMERLAT:
		return mix(id, span->cpu);
	case TC_SPAN_IRQ:
	case TC_SPAN_KVM:
		return mix(id, span->number);
	default:
		return span->kind > TC_SPAN_LOCK ? mix(id, (uintptr_t)span->type) : id;
	}
}

uint64_t tc_latency_label_id(const struct tc_span *span, enum tc_latency_by by)
{
	switch (by) {
	case TC_BY_CPU:
		return span->cpu;
	case TC_BY_TYPE:
		return (uintptr_t)tc_span_type(span);
	case TC_BY_CALLER:
	case TC_BY_STACK:
		return (uintptr_t)span->path;
	case TC_BY_WAKER:
		return waker_id(tc_span_waker(span));
	case TC_BY_LOCK:
		return (uintptr_t)span->name;
	case TC_BY_FIELD:
		return span->pair.by.number;
	default:
		return name_id(span);
	}
}
