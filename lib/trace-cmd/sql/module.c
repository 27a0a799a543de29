/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The virtual tables. A cursor reads the trace itself, its groups, or a lookup. */
#if TC_HAVE_SQLITE

#include <math.h>

#include "sql/folds.h"
#include "sql/parts.h"
#include "sql/sqlite.h"

/* What a table's name stands for, until a statement uses it. */
struct registration {
	struct tc_sql_context *context;
	size_t event_index;
	char name[];
};

struct virtual_table {
	sqlite3_vtab base;
	struct tc_sql_table table;
	struct tc_sql_plan **plans;
	size_t nr_plans;
};

struct cursor {
	sqlite3_vtab_cursor base;
	bool at_end;
	struct tc_sql_rows rows;

	struct tc_sql_groups *groups;
	const struct tc_datum *row;
	uint64_t repeats, serial;

	const struct tc_sql_lookup *lookup;
	struct tc_sql_range range;
	bool backwards;
};

static struct tc_sql_table *table_of(const struct cursor *c)
{
	return &((struct virtual_table *)c->base.pVtab)->table;
}

static struct tc_error *describe(struct tc_sql_table *table, const struct registration *what)
{
	const struct tc_event *event;

	if (what->event_index == TC_SQL_NO_EVENT)
		return tc_streq(what->name, "events") ? tc_sql_describe_events(table, NULL) :
							tc_sql_describe_spans(table, what->name);
	event = tc_schema_event_at(what->context->schema, what->event_index);
	if (!event)
		return tc_error_wrap(tc_schema_event_error(what->context->schema,
							   what->event_index),
				     "the format of %s", what->name);
	return tc_sql_describe_events(table, event);
}

void tc_sql_declare_column(struct tc_buf *sql, const char *name, enum tc_datum_type type,
			   bool hidden)
{
	static const char *const types[] = {
		[TC_DATUM_NULL] = "",	  [TC_DATUM_INT] = "INTEGER", [TC_DATUM_UINT] = "INTEGER",
		[TC_DATUM_REAL] = "REAL", [TC_DATUM_NAME] = "TEXT",   [TC_DATUM_TEXT] = "TEXT",
		[TC_DATUM_BLOB] = "BLOB",
	};

	tc_buf_printf(sql, "%s\"%s\" %s%s", sql->len ? ", " : "CREATE TABLE x(", name, types[type],
		      hidden ? " HIDDEN" : "");
}

static int declare(sqlite3 *db, const struct tc_sql_table *table)
{
	TC_AUTO_BUF sql = { 0 };
	const char *text;

	/* The name of a field has only letters, digits and underscores. */
	for (size_t i = 0; i < table->nr_columns; i++)
		tc_sql_declare_column(&sql, table->columns[i].name, table->columns[i].type,
				      table->columns[i].hidden);
	tc_buf_putc(&sql, ')');
	text = tc_buf_str(&sql);
	return sql.failed ? SQLITE_NOMEM : sqlite3_declare_vtab(db, text);
}

static int disconnect_table(sqlite3_vtab *base)
{
	struct virtual_table *v = (struct virtual_table *)base;

	for (size_t i = 0; i < v->nr_plans; i++) {
		tc_sql_lookup_free(v->plans[i]->lookup);
		free(v->plans[i]);
	}
	free(v->plans);
	tc_sql_table_release(&v->table);
	free(v);
	return SQLITE_OK;
}

static int connect_table(sqlite3 *db, void *registered, int argc TC_UNUSED,
			 const char *const *argv TC_UNUSED, sqlite3_vtab **out,
			 char **message TC_UNUSED)
{
	const struct registration *what = registered;
	struct virtual_table *v = calloc(1, sizeof(*v));
	int status;

	if (!v)
		return SQLITE_NOMEM;
	v->table.context = what->context;
	status = tc_sql_status(what->context, describe(&v->table, what));
	if (status == SQLITE_OK)
		status = tc_sql_status(what->context, tc_sql_add_fold_columns(&v->table));
	if (status == SQLITE_OK)
		status = declare(db, &v->table);
	if (status == SQLITE_OK)
		*out = &v->base;
	else
		disconnect_table(&v->base);
	return status;
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
	struct virtual_table *v = (struct virtual_table *)base;
	struct tc_sql_plan *plan = calloc(1, sizeof(*plan));

	if (!plan || !TC_PUSH(v->plans, v->nr_plans)) {
		free(plan);
		return SQLITE_NOMEM;
	}
	info->idxNum = (int)v->nr_plans - 1;
	v->plans[info->idxNum] = plan;
	tc_sql_plan_choose(plan, &v->table, info);
	return tc_sql_status(v->table.context,
			     v->table.context->needs ? tc_sql_note_needs(&v->table, info) : NULL);
}

static int open_cursor(sqlite3_vtab *base TC_UNUSED, sqlite3_vtab_cursor **out)
{
	struct cursor *c = calloc(1, sizeof(*c));

	if (!c)
		return SQLITE_NOMEM;
	*out = &c->base;
	return SQLITE_OK;
}

static void reset_cursor(struct cursor *c)
{
	tc_sql_groups_free(TC_TAKE(c->groups));
	tc_sql_rows_close(&c->rows);
	c->lookup = NULL;
	c->at_end = true;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
	reset_cursor((struct cursor *)base);
	free(base);
	return SQLITE_OK;
}

/* The integers on either side of a value, which are equal if it is one. False if it is no number.
 */
static bool bracket(sqlite3_value *value, int64_t *below, int64_t *above)
{
	int type = sqlite3_value_numeric_type(value);
	double real = sqlite3_value_double(value);

	if (type == SQLITE_INTEGER) {
		*below = *above = sqlite3_value_int64(value);
	} else if (type == SQLITE_FLOAT && fabs(real) < 0x1p63) {
		*below = (int64_t)floor(real);
		*above = (int64_t)ceil(real);
	} else {
		return false;
	}
	return true;
}

/* False if no row can meet the term. A condition may let more rows through than its term. */
static bool make_condition(const struct tc_sql_column *column, uint8_t op, sqlite3_value *value,
			   struct tc_sql_condition *out)
{
	int64_t below, above;

	*out = (struct tc_sql_condition){ .column = column, .min = INT64_MIN, .max = INT64_MAX };
	if (sqlite3_value_type(value) == SQLITE_NULL)
		return false;
	if (column->type == TC_DATUM_TEXT) {
		const void *text = sqlite3_value_text(value);

		out->text =
			tc_datum_bytes(TC_DATUM_TEXT, text, text ? sqlite3_value_bytes(value) : 0);
		return true;
	}
	if (!bracket(value, &below, &above))
		return op != SQLITE_INDEX_CONSTRAINT_EQ;
	if (op != SQLITE_INDEX_CONSTRAINT_LT && op != SQLITE_INDEX_CONSTRAINT_LE)
		out->min = above;
	if (op != SQLITE_INDEX_CONSTRAINT_GT && op != SQLITE_INDEX_CONSTRAINT_GE)
		out->max = below;
	return out->min <= out->max;
}

static bool is_key(const struct tc_sql_term *term)
{
	return !term->is_constant && term->op == SQLITE_INDEX_CONSTRAINT_EQ;
}

static struct tc_error *build_lookup(struct cursor *c, struct tc_sql_plan *plan,
				     const struct tc_sql_condition *conditions)
{
	struct tc_sql_condition constants[TC_SQL_MAX_TERMS];
	uint32_t keys[TC_SQL_MAX_TERMS];
	size_t nr_constants = 0, nr_keys = 0;

	for (size_t i = 0; i < plan->nr_terms; i++) {
		if (plan->terms[i].is_constant)
			constants[nr_constants++] = conditions[i];
		else if (is_key(&plan->terms[i]))
			keys[nr_keys++] = plan->terms[i].column;
	}
	TC_TRY(tc_sql_rows_open(&c->rows, table_of(c), plan->columns, constants, nr_constants));
	return tc_sql_lookup_new(&c->rows, plan->columns, keys, nr_keys, &plan->lookup);
}

static struct tc_error *start_lookup(struct cursor *c, struct tc_sql_plan *plan,
				     const struct tc_sql_condition *conditions)
{
	int64_t from = INT64_MIN, to = INT64_MAX;
	uint64_t hash = 0;

	if (!plan->lookup)
		TC_TRY(build_lookup(c, plan, conditions));
	for (size_t i = 0; i < plan->nr_terms; i++) {
		const struct tc_sql_condition *condition = &conditions[i];
		struct tc_datum number = tc_datum_int(condition->min);

		if (is_key(&plan->terms[i]))
			hash = tc_sql_lookup_hash(hash, condition->text.type ? &condition->text :
									       &number);
		if (table_of(c)->columns[plan->terms[i].column].role == TC_SQL_TIME) {
			from = TC_MAX(from, condition->min);
			to = TC_MIN(to, condition->max);
		}
	}
	c->lookup = plan->lookup;
	c->range = tc_sql_lookup_find(plan->lookup, hash, from, to);
	c->backwards = plan->backwards;
	c->at_end = c->range.first == c->range.end;
	return NULL;
}

static struct tc_error *next_in_groups(struct cursor *c)
{
	TC_TRY(tc_sql_groups_next(c->groups, &c->row, &c->repeats));
	c->at_end = !c->repeats;
	return NULL;
}

static struct tc_error *start(struct cursor *c, struct tc_sql_plan *plan, sqlite3_value **values)
{
	struct tc_sql_condition conditions[TC_SQL_MAX_TERMS] = { 0 };
	struct tc_sql_table *table = table_of(c);

	for (size_t i = 0; i < plan->nr_terms; i++) {
		const struct tc_sql_term *term = &plan->terms[i];

		if (!make_condition(&table->columns[term->column], term->op, values[i],
				    &conditions[i]))
			return NULL;
	}
	if (plan->wants_lookup)
		return start_lookup(c, plan, conditions);
	plan->wants_lookup = !plan->groups;
	if (plan->groups) {
		const struct tc_sql_grouping grouping = { table,      plan->columns,
							  conditions, plan->nr_terms,
							  plan->keys, plan->nr_keys };

		TC_TRY(tc_sql_gather(&grouping, &c->rows, &c->groups));
		return next_in_groups(c);
	}
	TC_TRY(tc_sql_rows_open(&c->rows, table, plan->columns, conditions, plan->nr_terms));
	c->at_end = !c->rows.count;
	return NULL;
}

static int filter(sqlite3_vtab_cursor *base, int plan, const char *unused TC_UNUSED,
		  int argc TC_UNUSED, sqlite3_value **argv)
{
	struct virtual_table *v = (struct virtual_table *)base->pVtab;
	struct cursor *c = (struct cursor *)base;

	reset_cursor(c);
	return tc_sql_status(v->table.context, start(c, v->plans[plan], argv));
}

static int next_row(sqlite3_vtab_cursor *base)
{
	struct cursor *c = (struct cursor *)base;
	struct tc_error *err = NULL;

	if (c->groups) {
		c->serial++;
		if (--c->repeats)
			return SQLITE_OK;
		err = next_in_groups(c);
	} else if (c->lookup) {
		c->range.first += !c->backwards;
		c->range.end -= c->backwards;
		c->at_end = c->range.first == c->range.end;
	} else {
		err = tc_sql_rows_advance(&c->rows);
		c->at_end = !c->rows.count;
	}
	return tc_sql_status(table_of(c)->context, err);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
	return ((struct cursor *)base)->at_end;
}

static size_t lookup_place(const struct cursor *c)
{
	return c->backwards ? c->range.end - 1 : c->range.first;
}

static int get_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
	struct cursor *c = (struct cursor *)base;
	struct tc_datum value;

	if (c->groups)
		value = c->row[column];
	else if (c->lookup)
		value = *tc_sql_lookup_get(c->lookup, lookup_place(c), column);
	else
		value = tc_sql_rows_get(&c->rows, column);
	tc_sql_result(result, value);
	return SQLITE_OK;
}

/*
 * SQLite matches the rows of two scans by it, for OR and RIGHT JOIN. Neither those nor the rows of
 * a statement that names it come from groups.
 */
static int get_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
	struct cursor *c = (struct cursor *)base;

	if (c->groups)
		*rowid = (sqlite3_int64)c->serial;
	else if (c->lookup)
		*rowid = (sqlite3_int64)tc_sql_lookup_identify(c->lookup, lookup_place(c));
	else
		*rowid = (sqlite3_int64)c->rows.scan->identify(c->rows.scan, c->rows.index);
	return SQLITE_OK;
}

int tc_sql_register_table(sqlite3 *db, struct tc_sql_context *context, const char *name,
			  size_t event_index)
{
	/* Without xCreate, the module's name is its one table. */
	static const sqlite3_module module = {
		.xConnect = connect_table,
		.xBestIndex = best_index,
		.xDisconnect = disconnect_table,
		.xOpen = open_cursor,
		.xClose = close_cursor,
		.xFilter = filter,
		.xNext = next_row,
		.xEof = is_at_end,
		.xColumn = get_column,
		.xRowid = get_rowid,
	};
	size_t size = strlen(name) + 1;
	struct registration *what = malloc(sizeof(*what) + size);

	if (!what)
		return SQLITE_NOMEM;
	what->context = context;
	what->event_index = event_index;
	memcpy(what->name, name, size);
	return sqlite3_create_module_v2(db, name, &module, what, free);
}

#endif
