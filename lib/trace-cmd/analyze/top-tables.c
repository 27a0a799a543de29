/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/top.h"
#include "stream/processes.h"

/* What an interval, a task and a process all have. */
#define FIGURE_COLUMNS                                                                             \
	TC_UINT("cpu_time", DURATION), TC_PERCENT("cpu_percent"), TC_UINT("wait", DURATION),       \
		TC_UINT("worst_wakeup", DURATION), TC_UINT("switches", COUNT),                     \
		TC_UINT("irqs", COUNT), TC_UINT("irq_time", DURATION), TC_UINT("syscalls", COUNT)
#define FIGURE(known, row, order) TC_DATUM_IF(known, tc_datum_uint((row)->figures[order]))
#define FIGURES(t, row, nr_cpus)                                                                   \
	FIGURE(true, row, TC_TOP_BY_CPU),                                                          \
		tc_datum_percent((row)->figures[TC_TOP_BY_CPU], duration_of(t) * (nr_cpus)),       \
		FIGURE(true, row, TC_TOP_BY_WAIT),                                                 \
		FIGURE((t)->has_wakeups, row, TC_TOP_BY_WAKEUP),                                   \
		FIGURE(true, row, TC_TOP_BY_SWITCHES),                                             \
		FIGURE((t)->has_interrupts, row, TC_TOP_BY_IRQS),                                  \
		TC_DATUM_IF((t)->has_interrupts, tc_datum_uint((row)->irq_time)),                  \
		FIGURE((t)->has_syscalls, row, TC_TOP_BY_SYSCALLS)

static uint64_t duration_of(const struct tc_top *t)
{
	return t->ended.end - t->ended.start;
}

/* NULL after the last that is shown. */
static const void *next_item(const struct tc_top *t, size_t which, struct tc_table_cursor *cursor)
{
	const struct tc_top_list *list = &t->ended.lists[which];
	size_t i;

	if (!tc_table_part(cursor, TC_MIN(list->count, t->options.top ?: SIZE_MAX), &i))
		return NULL;
	return list->items[i];
}

static const struct tc_column interval_columns[] = {
	TC_UINT("start", TIME), TC_UINT("duration", DURATION),
	TC_UINT("cpus", NONE),	TC_UINT("tasks", COUNT),
	FIGURE_COLUMNS,		TC_UINT("events", COUNT),
	TC_UINT("lost", COUNT), TC_UINT("losses", COUNT),
};

static struct tc_error *fill_interval(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_top *t = owner;
	const struct tc_top_interval *in = &t->ended;

	return TC_TABLE_ADD(cursor, tc_datum_uint(in->start), tc_datum_uint(duration_of(t)),
			    tc_datum_uint(t->nr_cpus), tc_datum_uint(in->all.threads),
			    FIGURES(t, &in->all, t->nr_cpus), tc_datum_uint(in->events),
			    tc_datum_uint(in->lost), tc_datum_uint(in->losses));
}

static const struct tc_column task_columns[] = { TC_TEXT("comm"), TC_INT("pid"), TC_INT("tgid"),
						 FIGURE_COLUMNS };

static struct tc_error *fill_tasks(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_top *t = owner;
	const struct tc_top_row *row = next_item(t, TC_TOP_TASKS, cursor);

	if (!row)
		return NULL;
	return TC_TABLE_ADD(cursor, tc_datum_name(row->comm), tc_datum_int(row->pid),
			    TC_DATUM_IF(row->tgid != TC_NO_PROCESS, tc_datum_int(row->tgid)),
			    FIGURES(t, row, 1));
}

static const struct tc_column process_columns[] = { TC_TEXT("comm"), TC_INT("pid"),
						    TC_UINT("threads", COUNT), FIGURE_COLUMNS };

static struct tc_error *fill_processes(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_top *t = owner;
	const struct tc_top_row *row = next_item(t, TC_TOP_PROCESSES, cursor);

	if (!row)
		return NULL;
	return TC_TABLE_ADD(cursor, tc_datum_name(row->comm), tc_datum_int(row->pid),
			    tc_datum_uint(row->threads), FIGURES(t, row, 1));
}

static const struct tc_column interrupt_columns[] = {
	TC_TEXT("name"),
	TC_TEXT("kind"),
	TC_UINT("count", COUNT),
	TC_UINT("time", DURATION),
	TC_UINT("longest", DURATION),
};

static struct tc_error *fill_interrupts(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_top_handler *h = next_item(owner, TC_TOP_INTERRUPTS, cursor);

	if (!h)
		return NULL;
	return TC_TABLE_ADD(cursor, tc_datum_name(h->name),
			    tc_datum_name(tc_span_kind_name(h->kind)), tc_datum_uint(h->count),
			    tc_datum_uint(h->time), tc_datum_uint(h->longest));
}

static const struct tc_column syscall_columns[] = {
	TC_TEXT("name"),	   TC_UINT("count", COUNT),	 TC_UINT("errors", COUNT),
	TC_UINT("time", DURATION), TC_UINT("longest", DURATION),
};

static struct tc_error *fill_syscalls(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_top_handler *h = next_item(owner, TC_TOP_SYSCALLS, cursor);

	if (!h)
		return NULL;
	return TC_TABLE_ADD(cursor, tc_datum_name(h->name), tc_datum_uint(h->count),
			    tc_datum_uint(h->errors), tc_datum_uint(h->time),
			    tc_datum_uint(h->longest));
}

static const struct tc_table tables[] = {
	{ "interval", TC_COLUMNS(interval_columns), fill_interval, .is_record = true },
	{ "tasks", TC_COLUMNS(task_columns), fill_tasks },
	{ "processes", TC_COLUMNS(process_columns), fill_processes },
	{ "interrupts", TC_COLUMNS(interrupt_columns), fill_interrupts },
	{ "syscalls", TC_COLUMNS(syscall_columns), fill_syscalls },
};

const struct tc_table *const tc_top_tables[] = { &tables[1], &tables[0], &tables[2],
						 &tables[3], &tables[4], NULL };

static int larger_first(uint64_t one, uint64_t other)
{
	return (one < other) - (one > other);
}

static int compare_rows(const void *a, const void *b, void *top)
{
	const struct tc_top_row *one = *(void *const *)a, *other = *(void *const *)b;
	enum tc_top_order order = ((const struct tc_top *)top)->options.sort;

	return larger_first(one->figures[order], other->figures[order])				?:
		       larger_first(one->figures[TC_TOP_BY_CPU], other->figures[TC_TOP_BY_CPU]) ?:
		       larger_first(other->id, one->id);
}

/* A system call's time is mostly sleep, so their number says more. */
static int compare_handlers(const void *a, const void *b, void *top TC_UNUSED)
{
	const struct tc_top_handler *one = *(void *const *)a, *other = *(void *const *)b;
	int order = one->kind == TC_SPAN_SYSCALL ? larger_first(one->count, other->count) :
						   larger_first(one->time, other->time);

	return order ?: strcmp(one->name, other->name) ?: one->kind - other->kind;
}

struct tc_error *tc_top_add_tables(struct tc_analysis *analysis, struct tc_result *out)
{
	struct tc_top *t = (struct tc_top *)analysis;

	for (size_t i = 0; i < TC_TOP_NR_LISTS; i++) {
		struct tc_top_list *list = &t->ended.lists[i];

		if (list->count)
			qsort_r(list->items, list->count, sizeof(*list->items),
				i < TC_TOP_INTERRUPTS ? compare_rows : compare_handlers, t);
	}
	for (size_t i = 0; i < TC_ARRAY_SIZE(tables); i++)
		TC_TRY(tc_result_add(out, &tables[i], t, 0));
	return NULL;
}
