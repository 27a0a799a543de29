/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sql/rows.h"

static void narrow(struct tc_sql_request *request, const struct tc_sql_condition *condition)
{
	enum tc_sql_role role = condition->column->role;

	if (role == TC_SQL_TIME) {
		request->from = TC_MAX(request->from, condition->min);
		request->to = TC_MIN(request->to, condition->max);
	} else if (role == TC_SQL_END_TIME) {
		request->last_end = TC_MIN(request->last_end, condition->max);
	} else if (role == TC_SQL_CPU && condition->min == condition->max && condition->min >= 0) {
		request->cpu = condition->min;
	} else if (role == TC_SQL_KIND) {
		request->kind = condition->text.bytes;
	}
}

struct tc_sql_request tc_sql_request_for(uint64_t columns,
					 const struct tc_sql_condition *conditions,
					 size_t nr_conditions)
{
	struct tc_sql_request request = { columns, INT64_MIN, INT64_MAX, INT64_MAX, .cpu = -1 };

	for (size_t i = 0; i < nr_conditions; i++)
		narrow(&request, &conditions[i]);
	return request;
}

struct tc_error *tc_sql_rows_open(struct tc_sql_rows *rows, struct tc_sql_table *table,
				  uint64_t columns, const struct tc_sql_condition *conditions,
				  size_t nr_conditions)
{
	struct tc_sql_request request = tc_sql_request_for(columns, conditions, nr_conditions);

	TC_TRY(tc_sql_rows_prepare(rows, table, &request, conditions, nr_conditions));
	return tc_sql_rows_settle(rows);
}

struct tc_error *tc_sql_rows_prepare(struct tc_sql_rows *rows, struct tc_sql_table *table,
				     const struct tc_sql_request *request,
				     const struct tc_sql_condition *conditions,
				     size_t nr_conditions)
{
	for (size_t i = 0; i < nr_conditions; i++) {
		struct tc_sql_condition *kept = &rows->conditions[i];

		*kept = conditions[i];
		if (kept->column->type == TC_DATUM_TEXT) {
			char *copy = calloc(1, kept->text.size + 1);

			TC_TRY_ALLOC(copy);
			kept->text.bytes = memcpy(copy, kept->text.bytes, kept->text.size);
		}
		rows->nr_conditions++;
	}
	return table->open(table, request, &rows->scan);
}

void tc_sql_rows_close(struct tc_sql_rows *rows)
{
	for (size_t i = 0; i < rows->nr_conditions; i++) {
		if (rows->conditions[i].column->type == TC_DATUM_TEXT)
			free((char *)rows->conditions[i].text.bytes);
	}
	tc_sql_scan_free(TC_TAKE(rows->scan));
	rows->index = rows->count = rows->nr_conditions = 0;
}

static bool meets(const struct tc_sql_condition *condition, struct tc_datum value)
{
	if (value.type == TC_DATUM_INT)
		return value.number >= condition->min && value.number <= condition->max;
	if (value.type == TC_DATUM_NAME)
		return tc_streq(value.bytes, condition->text.bytes);
	return value.type == TC_DATUM_TEXT && value.size == condition->text.size &&
	       memcmp(value.bytes, condition->text.bytes, value.size) == 0;
}

struct tc_error *tc_sql_rows_settle(struct tc_sql_rows *rows)
{
	struct tc_sql_scan *scan = rows->scan;

	for (;; rows->index++) {
		const struct tc_sql_condition *next = rows->conditions;
		const struct tc_sql_condition *end = next + rows->nr_conditions;

		if (rows->index >= rows->count) {
			rows->index = rows->count = 0;
			TC_TRY(TC_TAKE(scan->err));
			TC_TRY(scan->next(scan, &rows->count));
			if (!rows->count)
				return NULL;
			scan->has_given_rows = true;
		}
		while (next < end && meets(next, scan->get(scan, rows->index, next->column)))
			next++;
		if (next == end)
			return NULL;
	}
}
