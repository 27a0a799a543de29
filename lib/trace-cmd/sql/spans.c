/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tables `runs`, `wakeups` and `spans`. */
#include "spans/parts.h"

#include <inttypes.h>

#include "sql/table.h"
#include "stream/processes.h"

/* A call's ends are only near its events, so a scan reads this much beyond the times wanted. */
#define MARGIN ((int64_t)TC_NSEC_PER_MSEC)

#define ALL_KINDS                                                                                  \
	((TC_SPAN_BIT(TC_NR_SPAN_KINDS) - 1) &                                                     \
	 ~(TC_SPAN_BIT(TC_SPAN_PAIR) | TC_SPAN_BIT(TC_SPAN_STACK)))
#define NUMBERED_KINDS                                                                             \
	(TC_SPAN_BIT(TC_SPAN_TIMERLAT) | TC_SPAN_BIT(TC_SPAN_OSNOISE) | TC_SPAN_BIT(TC_SPAN_KVM) | \
	 TC_SPAN_BIT(TC_SPAN_RECLAIM))
#define SCHEDULER_KINDS (TC_SPAN_BIT(TC_SPAN_CALL) - 1)

enum what {
	TS,
	END_TS,
	DURATION,
	KIND,
	CPU,
	PID,
	TGID,
	PRIO,
	STATE,
	TARGET_CPU,
	NUMBER,
	RESULT,
	ADDRESS,
	BYTES,
	TYPE,
	INSTANCE,
	/* These may depend on what came before the span, so a scan for them starts at the start. */
	NAME,
	COMM,
	TASK,
	SELF,
	DEPTH,
	STACK,
	WAKER_PID,
	WAKER_COMM,
	WAKER_CPU,
	WAKER_CONTEXT,
	WAKER_INTERRUPT,
};

enum { RUNS = 1, WAKEUPS = 2, SPANS = 4, EVERY = 7 };

static const struct {
	const char *name;
	uint8_t type, role, what;
	uint8_t tables, hidden_in;
} span_columns[] = {
	{ "ts", TC_DATUM_INT, TC_SQL_TIME, TS, EVERY, 0 },
	{ "end_ts", TC_DATUM_INT, TC_SQL_END_TIME, END_TS, EVERY, 0 },
	{ "duration", TC_DATUM_INT, TC_SQL_MEASURE, DURATION, EVERY, 0 },
	{ "self", TC_DATUM_INT, TC_SQL_MEASURE, SELF, RUNS | SPANS, 0 },
	{ "kind", TC_DATUM_TEXT, TC_SQL_KIND, KIND, SPANS, 0 },
	{ "name", TC_DATUM_TEXT, TC_SQL_PLAIN, NAME, SPANS, 0 },
	{ "cpu", TC_DATUM_INT, TC_SQL_CPU, CPU, EVERY, 0 },
	{ "pid", TC_DATUM_INT, TC_SQL_PLAIN, PID, EVERY, 0 },
	{ "comm", TC_DATUM_TEXT, TC_SQL_PLAIN, COMM, EVERY, 0 },
	{ "prio", TC_DATUM_INT, TC_SQL_PLAIN, PRIO, EVERY, SPANS },
	{ "state", TC_DATUM_TEXT, TC_SQL_PLAIN, STATE, RUNS | SPANS, SPANS },
	{ "depth", TC_DATUM_INT, TC_SQL_PLAIN, DEPTH, SPANS, 0 },
	{ "number", TC_DATUM_INT, TC_SQL_PLAIN, NUMBER, SPANS, 0 },
	{ "result", TC_DATUM_INT, TC_SQL_PLAIN, RESULT, SPANS, 0 },
	{ "address", TC_DATUM_INT, TC_SQL_PLAIN, ADDRESS, SPANS, SPANS },
	{ "bytes", TC_DATUM_INT, TC_SQL_PLAIN, BYTES, SPANS, SPANS },
	{ "type", TC_DATUM_TEXT, TC_SQL_PLAIN, TYPE, SPANS, SPANS },
	{ "stack", TC_DATUM_TEXT, TC_SQL_PLAIN, STACK, SPANS, SPANS },
	{ "target_cpu", TC_DATUM_INT, TC_SQL_PLAIN, TARGET_CPU, WAKEUPS, 0 },
	{ "waker_pid", TC_DATUM_INT, TC_SQL_PLAIN, WAKER_PID, WAKEUPS | SPANS, SPANS },
	{ "waker_comm", TC_DATUM_TEXT, TC_SQL_PLAIN, WAKER_COMM, WAKEUPS | SPANS, SPANS },
	{ "waker_cpu", TC_DATUM_INT, TC_SQL_PLAIN, WAKER_CPU, WAKEUPS | SPANS, SPANS },
	{ "waker_context", TC_DATUM_TEXT, TC_SQL_PLAIN, WAKER_CONTEXT, WAKEUPS | SPANS, SPANS },
	{ "waker_interrupt", TC_DATUM_TEXT, TC_SQL_PLAIN, WAKER_INTERRUPT, WAKEUPS | SPANS, SPANS },
	{ "task", TC_DATUM_INT, TC_SQL_PLAIN, TASK, EVERY, EVERY },
	{ "instance", TC_DATUM_TEXT, TC_SQL_PLAIN, INSTANCE, EVERY, EVERY },
	{ "tgid", TC_DATUM_INT, TC_SQL_PLAIN, TGID, EVERY, EVERY },
};

struct span_scan {
	struct tc_sql_scan scan;
	struct tc_sql_table *table;
	struct tc_selection selection;
	uint32_t cpu, kinds;
	struct tc_spans *engine; /* NULL if nothing is selected */
	const struct tc_span *spans;
	struct tc_span_parts *parts; /* if it is one of them */
	size_t part;
	bool tells_if_empty, uses_tgid;
	struct tc_buf text;
};

static struct span_scan *span_scan_of(struct tc_sql_scan *scan)
{
	return TC_CONTAINER_OF(scan, struct span_scan, scan);
}

static struct tc_datum number_if(bool has_one, int64_t number)
{
	return has_one ? tc_datum_int(number) : tc_datum_name(NULL);
}

static __attribute__((noinline)) struct tc_datum get_path(struct span_scan *s,
							  const struct tc_path *path)
{
	if (!path)
		return tc_datum_name(NULL);
	for (s->text.len = 0; path; path = path->parent) {
		tc_buf_puts(&s->text, path->name);
		tc_buf_puts(&s->text, path->parent ? "\n" : "");
	}
	s->scan.err = tc_error_first(s->scan.err, tc_buf_error(&s->text));
	return tc_datum_bytes(TC_DATUM_TEXT, s->text.data, s->text.len);
}

static struct tc_datum get_waker(const struct tc_span *span, enum what what)
{
	static const char *const contexts[] = { [TC_CONTEXT_TASK] = "task",
						[TC_CONTEXT_SOFTIRQ] = "softirq",
						[TC_CONTEXT_IRQ] = "irq" };
	const struct tc_waker *waker = tc_span_waker(span);

	if (!waker)
		return tc_datum_name(NULL);
	if (what == WAKER_PID || what == WAKER_CPU)
		return tc_datum_int(what == WAKER_PID ? waker->pid : waker->cpu);
	if (what == WAKER_CONTEXT)
		return tc_datum_name(contexts[waker->context]);
	return tc_datum_name(what == WAKER_COMM ? waker->comm : waker->interrupt);
}

/* The columns that only some kinds of span have. */
static struct tc_datum get_detail(const struct tc_span *span, enum what what)
{
	uint32_t kind = TC_SPAN_BIT(span->kind), block = TC_SPAN_BIT(TC_SPAN_BLOCK);
	uint32_t numbered = TC_SPANS_INTERRUPT | TC_SPAN_BIT(TC_SPAN_SYSCALL);

	switch (what) {
	case PRIO:
		return number_if(kind & SCHEDULER_KINDS, span->sched.prio);
	case STATE:
		return tc_datum_name(kind & SCHEDULER_KINDS ? span->sched.state : NULL);
	case TYPE:
		return tc_datum_name(tc_span_type(span));
	case NUMBER:
		return number_if(kind & (numbered | NUMBERED_KINDS) && span->number >= 0,
				 span->number);
	case RESULT:
		return number_if(kind & (numbered | block | TC_SPAN_BIT(TC_SPAN_RECLAIM)) &&
					 span->kind != TC_SPAN_SOFTIRQ,
				 span->result);
	case ADDRESS:
		if (span->kind == TC_SPAN_LOCK)
			return tc_datum_int((int64_t)span->lock.address);
		return number_if(kind & (TC_SPAN_BIT(TC_SPAN_CALL) | block),
				 (int64_t)span->address);
	case BYTES:
		return number_if(kind & block, (int64_t)span->bytes);
	default:
		return get_waker(span, what);
	}
}

static struct tc_datum get_span_column(struct tc_sql_scan *scan, size_t index,
				       const struct tc_sql_column *column)
{
	struct span_scan *s = span_scan_of(scan);
	const struct tc_span *span = &s->spans[index];

	switch (column->what) {
	case TS:
		return tc_datum_int((int64_t)span->start);
	case END_TS:
		return tc_datum_int((int64_t)span->end);
	case DURATION:
		return tc_datum_int((int64_t)span->duration);
	case SELF:
		return tc_datum_int((int64_t)span->self);
	case KIND:
		return tc_datum_name(tc_span_kind_name(span->kind));
	case NAME:
		return tc_datum_name(span->name);
	case CPU:
		return tc_datum_int(span->cpu);
	case TGID:
		return tc_sql_tgid(s->table, span->source, span->pid);
	case TARGET_CPU:
		return tc_datum_int(span->start_cpu);
	case PID:
		return tc_datum_int(span->pid);
	case COMM:
		return tc_datum_name(span->comm);
	case TASK:
		return tc_datum_int((int64_t)span->task);
	case DEPTH:
		return tc_datum_int(span->depth);
	case STACK:
		return get_path(s, span->path);
	case INSTANCE:
		return tc_datum_name(s->table->context->trace->sources[span->source].buffer->name);
	default:
		return get_detail(span, column->what);
	}
}

static bool get_span_columns(struct tc_sql_scan *scan, size_t first, size_t count,
			     const struct tc_sql_column *column, struct tc_datum *out)
{
	const struct tc_span *spans = span_scan_of(scan)->spans + first;

	switch (column->what) {
	case DURATION:
		TC_SQL_GIVE_EACH(out, count, i, tc_datum_int((int64_t)spans[i].duration));
	case COMM:
		TC_SQL_GIVE_EACH(out, count, i, tc_datum_name(spans[i].comm));
	case NAME:
		TC_SQL_GIVE_EACH(out, count, i, tc_datum_name(spans[i].name));
	case STACK:
		return false;
	default:
		TC_SQL_GIVE_EACH(out, count, i, get_span_column(scan, first + i, column));
	}
}

static uint64_t identify_span(struct tc_sql_scan *scan, size_t index)
{
	const struct tc_span *span = &span_scan_of(scan)->spans[index];
	uint64_t hash = tc_sql_mix(tc_sql_mix(0, span->start), span->end);

	hash = tc_sql_mix(hash, (uint64_t)span->kind << 48 | (uint64_t)span->cpu << 32 |
					(uint32_t)span->pid);
	if (span->kind == TC_SPAN_LOCK)
		return tc_sql_mix(hash, span->lock.address);
	if (tc_span_type(span))
		return tc_sql_mix(hash, tc_hash_bytes(span->type, strlen(span->type)));
	return tc_sql_mix(hash, TC_SPAN_BIT(span->kind) & SCHEDULER_KINDS ? 0 : span->address);
}

static void tell_outcome(struct span_scan *s)
{
	const struct tc_span_counts *counts = tc_spans_counts(s->engine);
	const struct tc_context *ctx = s->table->context->trace->ctx;
	enum tc_span_kind first = __builtin_ctz(s->kinds);
	uint64_t events = 0, broken = 0;

	for (unsigned int kind = 0; kind < TC_NR_SPAN_KINDS; kind++) {
		events += s->kinds & TC_SPAN_BIT(kind) ? counts->events[kind] : 0;
		broken += s->kinds & TC_SPAN_BIT(kind) ? counts->broken[kind] : 0;
	}
	tc_spans_warn_of_limit(s->engine);
	if (broken)
		tc_log(ctx, TC_LOG_INFO, "%s: %" PRIu64 " left out, for lack of a start or an end",
		       s->table->name, broken);
	if (events || !s->tells_if_empty || s->table->told_empty)
		return;
	s->table->told_empty = true;
	tc_log(ctx, TC_LOG_WARNING, "the trace lacks the events for %s; to get them: %s",
	       s->table->name, tc_span_record_line(first));
}

static struct tc_error *next_spans(struct tc_sql_scan *scan, size_t *count)
{
	struct span_scan *s = span_scan_of(scan);
	const struct tc_span_batch *batch = NULL;

	*count = 0;
	if (!s->engine)
		return NULL;
	do
		TC_TRY(tc_spans_next(s->engine, &batch));
	while (batch && !batch->nr_spans);
	if (batch) {
		s->spans = batch->spans;
		*count = batch->nr_spans;
	} else if (!s->parts) {
		tell_outcome(s);
	}
	return NULL;
}

static bool split_spans(struct tc_sql_scan *scan, struct tc_span_parts *out)
{
	struct span_scan *s = span_scan_of(scan);

	if (s->uses_tgid)
		tc_processes_load_all(s->table->context->trace);
	return s->engine && tc_spans_split(s->engine, out);
}

static struct tc_error *join_spans(struct tc_sql_scan *scan, struct tc_sql_scan *later)
{
	struct span_scan *s = span_scan_of(scan), *part = span_scan_of(later);
	struct tc_span_batch ended;

	TC_TRY(tc_spans_join(s->engine, part->engine, &ended));
	if (part->part + 1 == part->parts->count)
		tell_outcome(s);
	return NULL;
}

static void free_span_scan(struct tc_sql_scan *scan)
{
	struct span_scan *s = span_scan_of(scan);

	if (s->engine)
		tc_spans_free(s->engine);
	tc_buf_free(&s->text);
	free(s);
}

static uint32_t kinds_named(uint32_t kinds, const char *name)
{
	for (unsigned int kind = 0; name && kind < TC_NR_SPAN_KINDS; kind++) {
		if (!tc_streq(tc_span_kind_name(kind), name))
			kinds &= ~TC_SPAN_BIT(kind);
	}
	return kinds;
}

static struct tc_error *start_engine(struct span_scan *s, const struct tc_sql_request *request)
{
	const struct tc_sql_table *table = s->table;
	const struct tc_span_options *query = &table->context->options;
	struct tc_span_options options = { .kinds = s->kinds,
					   .selection = &s->selection,
					   .only_source = query->only_source,
					   .only_clock_of = query->only_clock_of,
					   .ranges = query->ranges,
					   .nr_ranges = query->nr_ranges,
					   .to_the_end = request->to_the_end,
					   .parts = request->parts,
					   .part = request->part };
	int64_t from = request->from > MARGIN ? request->from - MARGIN : INT64_MIN;
	int64_t to = request->last_end < INT64_MAX - MARGIN ? request->last_end + MARGIN :
							      INT64_MAX;

	for (size_t i = 0; i < table->nr_columns; i++) {
		enum what what = table->columns[i].what;

		if (!tc_sql_uses(request->columns, i))
			continue;
		options.paths |= what == STACK;
		s->uses_tgid |= what == TGID;
		/* The scheduler's events name their tasks. */
		if (what >= NAME && (what != COMM || table->kinds == ALL_KINDS))
			from = INT64_MIN;
	}
	if (!s->kinds ||
	    !tc_sql_narrow(table->context, from, to, request->cpu, &s->cpu, &s->selection))
		return NULL;
	return tc_spans_new(s->parts ? &s->parts->background.trace : table->context->trace,
			    &options, &s->engine);
}

static struct tc_error *open_spans(struct tc_sql_table *table, const struct tc_sql_request *request,
				   struct tc_sql_scan **out)
{
	struct span_scan *s = calloc(1, sizeof(*s));
	TC_AUTO(tc_sql_scan) *scan = NULL;

	TC_TRY_ALLOC(s);
	s->scan = (struct tc_sql_scan){ .table = table,
					.next = next_spans,
					.get = get_span_column,
					.get_many = get_span_columns,
					.identify = identify_span,
					.split = split_spans,
					.join = join_spans,
					.free = free_span_scan };
	scan = &s->scan;
	s->table = table;
	s->parts = request->parts;
	s->part = request->part;
	s->kinds = kinds_named(table->kinds, request->kind);
	s->tells_if_empty = tc_sql_wants_all(table->context, request);
	TC_TRY(start_engine(s, request));
	*out = TC_TAKE(scan);
	return NULL;
}

struct tc_error *tc_sql_describe_spans(struct tc_sql_table *table, const char *name)
{
	uint8_t which = tc_streq(name, "runs") ? RUNS : tc_streq(name, "wakeups") ? WAKEUPS : SPANS;

	table->name = name;
	table->open = open_spans;
	table->kinds = which == SPANS ? ALL_KINDS :
					TC_SPAN_BIT(which == RUNS ? TC_SPAN_RUN : TC_SPAN_WAKEUP);
	for (size_t i = 0; i < TC_ARRAY_SIZE(span_columns); i++) {
		const struct tc_sql_column column = { .name = span_columns[i].name,
						      .type = span_columns[i].type,
						      .role = span_columns[i].role,
						      .what = span_columns[i].what,
						      .hidden = span_columns[i].hidden_in & which };

		if (span_columns[i].tables & which)
			TC_TRY(tc_sql_add_column(table, column));
	}
	return NULL;
}
