/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sql/table.h"

#include "stream/processes.h"

static int rank(const struct tc_datum *datum)
{
	return datum->type == TC_DATUM_NAME ? TC_DATUM_TEXT : datum->type;
}

int tc_datum_compare(const struct tc_datum *a, const struct tc_datum *b)
{
	size_t a_size, b_size;
	int order = rank(a) - rank(b);

	if (order || a->type == TC_DATUM_NULL)
		return order;
	if (a->type == TC_DATUM_INT)
		return (a->number > b->number) - (a->number < b->number);
	a_size = tc_datum_size(a);
	b_size = tc_datum_size(b);
	order = memcmp(a->bytes, b->bytes, TC_MIN(a_size, b_size));
	return order ? order : (a_size > b_size) - (a_size < b_size);
}

void tc_sql_scan_free(struct tc_sql_scan *scan)
{
	if (!scan)
		return;
	tc_error_free(scan->err);
	scan->free(scan);
}

void tc_sql_table_release(struct tc_sql_table *table)
{
	free(table->columns);
	tc_event_columns_free(&table->fields);
	tc_strings_free(&table->names);
}

struct tc_error *tc_sql_add_column(struct tc_sql_table *table, struct tc_sql_column column)
{
	TC_TRY_ALLOC(TC_PUSH(table->columns, table->nr_columns));
	table->columns[table->nr_columns - 1] = column;
	return NULL;
}

struct tc_datum tc_sql_tgid(const struct tc_sql_table *table, uint32_t source, int32_t pid)
{
	int32_t tgid = tc_trace_tgid(table->context->trace, source, pid);

	return tgid == TC_NO_PROCESS ? tc_datum_name(NULL) : tc_datum_int(tgid);
}

static struct tc_time_bound bound_at(uint64_t ts, bool set)
{
	return (struct tc_time_bound){ .set = set, .value = ts };
}

bool tc_sql_narrow(const struct tc_sql_context *context, int64_t from, int64_t to, int64_t cpu,
		   uint32_t *cpu_slot, struct tc_selection *out)
{
	uint64_t first = context->from, last = context->to;
	bool has_cpu = false;

	/* SQL sees a time of 2^63 or more as negative, so such bounds say nothing. */
	if (from >= 0) {
		first = TC_MAX(first, (uint64_t)from);
		if (to < from)
			return false;
	}
	if (to >= 0 && to < INT64_MAX)
		last = TC_MIN(last, (uint64_t)to);
	*out = context->options.selection ? *context->options.selection :
					    (struct tc_selection){ 0 };
	out->from = bound_at(first, first > 0);
	out->to = bound_at(last, last < UINT64_MAX);
	if (cpu < 0)
		return first <= last;
	for (size_t i = 0; i < out->nr_cpus; i++)
		has_cpu |= out->cpus[i] == cpu;
	if (cpu >= TC_MAX_CPUS || (out->nr_cpus && !has_cpu))
		return false;
	*cpu_slot = cpu;
	out->cpus = cpu_slot;
	out->nr_cpus = 1;
	return first <= last;
}

bool tc_sql_wants_all(const struct tc_sql_context *context, const struct tc_sql_request *request)
{
	const struct tc_selection *selection = context->options.selection;

	if (selection &&
	    (selection->nr_cpus || tc_selection_nr_tasks(selection) || selection->nr_filters))
		return false;
	return !context->from && context->to == UINT64_MAX && request->from == INT64_MIN &&
	       request->to == INT64_MAX && request->last_end == INT64_MAX && request->cpu < 0;
}
