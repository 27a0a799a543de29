/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells SQLite which of its conditions and orders a table can serve, and at what cost. */
#if TC_HAVE_SQLITE

#include "sql/sqlite.h"

/* Sizes are not known before a table is read, so all count as this. */
#define ASSUMED_ROWS 1e6

static bool is_range(uint8_t op)
{
	return op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE ||
	       op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
}

static bool can_use(const struct tc_sql_table *table, sqlite3_index_info *info, int i)
{
	const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
	bool equals = constraint->op == SQLITE_INDEX_CONSTRAINT_EQ;

	/* For IN, SQLite would start one scan for each value. */
	if (!constraint->usable || constraint->iColumn < 0 ||
	    !(equals || is_range(constraint->op)) || sqlite3_vtab_in(info, i, -1))
		return false;
	if (table->columns[constraint->iColumn].type == TC_DATUM_INT)
		return true;
	return table->columns[constraint->iColumn].type == TC_DATUM_TEXT && equals &&
	       sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") == 0;
}

/* Returns whether any term has a value that may differ from scan to scan. */
static bool choose_terms(struct tc_sql_plan *plan, const struct tc_sql_table *table,
			 sqlite3_index_info *info)
{
	bool varies = false;

	for (int i = 0; i < info->nConstraint && plan->nr_terms < TC_SQL_MAX_TERMS; i++) {
		struct tc_sql_term term = { info->aConstraint[i].iColumn, info->aConstraint[i].op,
					    false };
		sqlite3_value *value;

		if (!can_use(table, info, i))
			continue;
		term.is_constant = sqlite3_vtab_rhs_value(info, i, &value) == SQLITE_OK;
		varies |= !term.is_constant;
		plan->terms[plan->nr_terms++] = term;
		plan->columns |= UINT64_C(1) << TC_MIN(term.column, 63);
		info->aConstraintUsage[i].argvIndex = (int)plan->nr_terms;
	}
	return varies;
}

/*
 * Only what a lookup is indexed by counts. Constants must not make a scan look much cheaper, or
 * SQLite would serve "a OR b" by reading the trace twice.
 */
static double estimate_rows(const struct tc_sql_plan *plan, const struct tc_sql_table *table)
{
	bool has_constant = false;
	unsigned int time_bounds = 0;
	double rows = ASSUMED_ROWS;

	for (size_t i = 0; i < plan->nr_terms; i++) {
		const struct tc_sql_term *term = &plan->terms[i];
		enum tc_sql_role role = table->columns[term->column].role;

		if (term->is_constant)
			has_constant = true;
		else if (term->op == SQLITE_INDEX_CONSTRAINT_EQ)
			rows /= role == TC_SQL_CPU ? 4 : role == TC_SQL_TIME ? 1e5 : 100;
		else if (role == TC_SQL_TIME)
			time_bounds++;
	}
	rows /= time_bounds > 1 ? 1e4 : time_bounds + 1;
	return TC_MAX(rows * (has_constant ? 0.75 : 1), 1);
}

/* Where few rows are alike, SQLite's own sorter does better, above all with a LIMIT. */
static bool can_be_key(const struct tc_sql_column *column)
{
	return column->role != TC_SQL_TIME && column->role != TC_SQL_END_TIME &&
	       column->role != TC_SQL_MEASURE;
}

static bool can_group(const struct tc_sql_table *table, sqlite3_index_info *info)
{
	if (table->context->reads_rowid || !info->nOrderBy || info->nOrderBy > TC_SQL_MAX_TERMS)
		return false;
	for (int i = 0; i < info->nOrderBy; i++) {
		int column = info->aOrderBy[i].iColumn;

		if (column < 0 || !can_be_key(&table->columns[column]))
			return false;
	}
	return true;
}

static bool choose_order(struct tc_sql_plan *plan, const struct tc_sql_table *table,
			 sqlite3_index_info *info, bool varies)
{
	if (info->nOrderBy == 1 && info->aOrderBy[0].iColumn == 0) {
		if (table->in_time_order && !info->aOrderBy[0].desc)
			return true;
		plan->backwards = varies && info->aOrderBy[0].desc;
		plan->wants_lookup = varies;
		return varies;
	}
	if (varies || !can_group(table, info))
		return false;
	for (int i = 0; i < info->nOrderBy; i++)
		plan->keys[plan->nr_keys++] =
			(struct tc_sql_key){ info->aOrderBy[i].iColumn, info->aOrderBy[i].desc };
	plan->groups = true;
	return true;
}

/* Rows can be folded together if every other column that is used is a key. */
static void choose_folding(struct tc_sql_plan *plan, const struct tc_sql_table *table)
{
	struct tc_sql_plan folding = *plan;
	uint64_t left = plan->columns;
	bool has_fold = false;

	for (size_t i = 0; i < plan->nr_keys; i++)
		left &= ~(UINT64_C(1) << TC_MIN(plan->keys[i].column, 63));
	for (uint32_t i = 0; i < table->nr_columns; i++) {
		if (!tc_sql_uses(left, i))
			continue;
		if (table->columns[i].fold)
			has_fold = true;
		else if (can_be_key(&table->columns[i]) && folding.nr_keys < TC_SQL_MAX_TERMS)
			folding.keys[folding.nr_keys++] = (struct tc_sql_key){ i, false };
		else
			return;
	}
	folding.groups = true;
	if (has_fold)
		*plan = folding;
}

void tc_sql_plan_choose(struct tc_sql_plan *plan, const struct tc_sql_table *table,
			sqlite3_index_info *info)
{
	bool varies;

	plan->columns = info->colUsed;
	varies = choose_terms(plan, table, info);
	info->orderByConsumed = choose_order(plan, table, info, varies);
	if (!varies && !table->context->reads_rowid && (plan->groups || !info->orderByConsumed))
		choose_folding(plan, table);
	info->estimatedCost = estimate_rows(plan, table);
	info->estimatedRows = (sqlite3_int64)info->estimatedCost;
}

#endif
