/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How one summary differs from another. Tasks are matched by name, since pids do not last. */
#include "analyze/summary.h"

enum { NOW, BEFORE };

struct change {
	const char *name, *system;
	uint64_t size[2], runs[2]; /* the size is CPU time, or a number of events */
};

struct changes {
	struct change *rows;
	size_t count;
};

#define AUTO_CHANGES __attribute__((cleanup(free_changes))) struct changes

static void free_changes(struct changes *list)
{
	free(list->rows);
}

static struct tc_error *push(struct changes *list, const char *name, const char *system, int side,
			     uint64_t size, uint64_t runs)
{
	struct change *row = TC_PUSH(list->rows, list->count);

	TC_TRY_ALLOC(row);
	*row = (struct change){ .name = name, .system = system };
	row->size[side] = size;
	row->runs[side] = runs;
	return NULL;
}

static int by_name(const void *a, const void *b)
{
	const struct change *one = a, *other = b;

	return strcmp(one->name, other->name) ?: strcmp(one->system ?: "", other->system ?: "");
}

static uint64_t distance(const struct change *row)
{
	return TC_MAX(row->size[NOW], row->size[BEFORE]) -
	       TC_MIN(row->size[NOW], row->size[BEFORE]);
}

static int largest_first(const void *a, const void *b)
{
	return distance(a) == distance(b) ? by_name(a, b) : distance(a) > distance(b) ? -1 : 1;
}

/* Adds up the rows of each name, and returns how many are to be shown. */
static size_t rank(struct changes *list, size_t top)
{
	size_t last = 0;

	if (!list->count)
		return 0;
	qsort(list->rows, list->count, sizeof(*list->rows), by_name);
	for (size_t i = 1; i < list->count; i++) {
		if (by_name(&list->rows[last], &list->rows[i])) {
			list->rows[++last] = list->rows[i];
			continue;
		}
		for (int side = NOW; side <= BEFORE; side++) {
			list->rows[last].size[side] += list->rows[i].size[side];
			list->rows[last].runs[side] += list->rows[i].runs[side];
		}
	}
	qsort(list->rows, last + 1, sizeof(*list->rows), largest_first);
	return top ? TC_MIN(top, last + 1) : last + 1;
}

static struct tc_datum growth(uint64_t now, uint64_t before)
{
	return TC_DATUM_IF(before,
			   tc_datum_real(100 * ((double)now - (double)before) / (double)before));
}

#define CHANGE_COLUMNS(name, unit)                                                                 \
	TC_UINT(name, unit), TC_UINT("baseline_" name, unit), TC_PERCENT(name "_change_percent")
#define CHANGE(now, before) tc_datum_uint(now), tc_datum_uint(before), growth(now, before)

static const struct tc_column total_columns[] = {
	CHANGE_COLUMNS("duration", DURATION), CHANGE_COLUMNS("events", COUNT),
	CHANGE_COLUMNS("lost", COUNT),	      CHANGE_COLUMNS("busy", DURATION),
	CHANGE_COLUMNS("irq", DURATION),      TC_TEXT("baseline_file"),
};

#define CHANGE_IF(has, member)                                                                     \
	TC_DATUM_IF(s->has, tc_datum_uint(s->member)),                                             \
		TC_DATUM_IF(old->has, tc_datum_uint(old->member)),                                 \
		TC_DATUM_IF(s->has, growth(s->member, old->member))

static struct tc_error *fill_total(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_summary *s = owner, *old = s->baseline;

	return TC_TABLE_ADD(cursor, CHANGE(s->duration, old->duration),
			    CHANGE(s->nr_events, old->nr_events), CHANGE(s->lost, old->lost),
			    CHANGE_IF(has_runs, all.busy),
			    CHANGE_IF(has_interrupts, all.interrupts),
			    tc_datum_name(tc_file_name(old->base.trace->files[0])));
}

static const struct tc_column task_columns[] = {
	TC_TEXT("comm"),
	CHANGE_COLUMNS("cpu_time", DURATION),
	TC_PERCENT("cpu_percent"),
	TC_PERCENT("baseline_cpu_percent"),
	CHANGE_COLUMNS("runs", COUNT),
};

static struct tc_error *fill_tasks(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_summary *s = owner, *both[] = { s, s->baseline };
	AUTO_CHANGES list = { 0 };

	for (int side = NOW; side <= BEFORE && s->has_runs && s->baseline->has_runs; side++) {
		for (size_t i = 0; i < both[side]->nr_tasks; i++) {
			const struct tc_summary_task *task = both[side]->tasks[i];

			TC_TRY(push(&list, task->comm, NULL, side, task->time, task->runs));
		}
	}
	for (size_t i = 0, count = rank(&list, s->top); i < count; i++) {
		const struct change *row = &list.rows[i];

		TC_TRY(TC_TABLE_ADD(cursor, tc_datum_name(row->name),
				    CHANGE(row->size[NOW], row->size[BEFORE]),
				    tc_datum_percent(row->size[NOW], s->duration),
				    tc_datum_percent(row->size[BEFORE], s->baseline->duration),
				    CHANGE(row->runs[NOW], row->runs[BEFORE])));
	}
	return NULL;
}

static const struct tc_column event_columns[] = { TC_TEXT("event"), TC_TEXT("system"),
						  CHANGE_COLUMNS("count", COUNT) };

static struct tc_error *fill_events(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_summary *s = owner, *both[] = { s, s->baseline };
	AUTO_CHANGES list = { 0 };

	for (int side = NOW; side <= BEFORE; side++) {
		for (size_t i = 0; i < both[side]->nr_event_types; i++) {
			const struct tc_summary_event *type = &both[side]->events[i];

			TC_TRY(push(&list, type->event ? type->event->name : "(no format)",
				    type->event ? type->event->system : NULL, side, type->count,
				    0));
		}
	}
	for (size_t i = 0, count = rank(&list, s->top); i < count; i++) {
		const struct change *row = &list.rows[i];

		TC_TRY(TC_TABLE_ADD(cursor, tc_datum_name(row->name), tc_datum_name(row->system),
				    CHANGE(row->size[NOW], row->size[BEFORE])));
	}
	return NULL;
}

struct tc_error *tc_summary_add_changes(struct tc_summary *s, struct tc_result *out)
{
	static const struct tc_table tables[] = {
		{ "total", TC_COLUMNS(total_columns), fill_total, .is_record = true },
		{ "tasks", TC_COLUMNS(task_columns), fill_tasks },
		{ "events", TC_COLUMNS(event_columns), fill_events },
	};
	const struct tc_analysis *old = &s->baseline->base;

	if (tc_span_options_source(&old->spans, old->trace)->in_ns == out->durations_in_ticks)
		return tc_error_new(TC_EUNSUPPORTED,
				    "%s and %s cannot be compared: one's clock counts ticks",
				    tc_file_name(s->base.trace->files[0]),
				    tc_file_name(old->trace->files[0]));
	for (size_t i = 0; i < TC_ARRAY_SIZE(tables); i++)
		TC_TRY(tc_result_add(out, &tables[i], s, 0));
	return tc_result_add(out, &tc_findings_table, s, 0);
}
