/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * SQLite offers a table the conditions of each way to read it. The way that it takes is among
 * those, so a row that meets none of them is never used.
 */
#include "sql/needs.h"

void tc_sql_needs_free(struct tc_sql_needs *needs)
{
	for (size_t i = 0; i < needs->nr_events; i++) {
		free(needs->events[i].event);
		free(needs->events[i].filter);
	}
	free(needs->events);
	tc_strings_free(&needs->kinds);
}

#if TC_HAVE_SQLITE

#include "sql/sqlite.h"

/* The kernel's limit on a string in a filter is 256 bytes, and on a whole filter a page. */
#define MAX_TEXT 128
#define MAX_FILTER 2048

static sqlite3_value *constant_of(sqlite3_index_info *info, int i)
{
	sqlite3_value *value = NULL;

	if (info->aConstraint[i].usable && info->aConstraint[i].iColumn >= 0)
		sqlite3_vtab_rhs_value(info, i, &value);
	return value;
}

static const char *text_of(sqlite3_index_info *info, int i)
{
	sqlite3_value *value = constant_of(info, i);

	if (!value || sqlite3_value_type(value) != SQLITE_TEXT ||
	    info->aConstraint[i].op != SQLITE_INDEX_CONSTRAINT_EQ ||
	    sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") != 0)
		return NULL;
	return (const char *)sqlite3_value_text(value);
}

const char *tc_sql_required_text(sqlite3_index_info *info, int column)
{
	for (int i = 0; i < info->nConstraint; i++) {
		if (info->aConstraint[i].iColumn == column && text_of(info, i))
			return text_of(info, i);
	}
	return NULL;
}

static const char *operator_of(unsigned int op)
{
	switch (op) {
	case SQLITE_INDEX_CONSTRAINT_EQ:
		return "==";
	case SQLITE_INDEX_CONSTRAINT_NE:
		return "!=";
	case SQLITE_INDEX_CONSTRAINT_GT:
		return ">";
	case SQLITE_INDEX_CONSTRAINT_GE:
		return ">=";
	case SQLITE_INDEX_CONSTRAINT_LT:
		return "<";
	case SQLITE_INDEX_CONSTRAINT_LE:
		return "<=";
	default:
		return NULL;
	}
}

/* The kernel cuts a number to its field's width, and SQL takes 2^63 and more as negative. */
static bool compares_alike(const struct tc_event_column *field, const char *op, int64_t number)
{
	unsigned int bits = field->width * 8 - field->is_signed;

	if (number < 0 && !field->is_signed)
		return false;
	return bits >= 63 ? field->is_signed || *op != '<' :
			    !((number < 0 ? ~number : number) >> bits);
}

static void put_condition(struct tc_buf *out, const struct tc_sql_column *column,
			  sqlite3_index_info *info, int i)
{
	static const struct tc_event_column integer = { .width = 4, .is_signed = true };
	const struct tc_event_column *field = column->field ?: &integer;
	const char *op = operator_of(info->aConstraint[i].op), *text = text_of(info, i);
	const char *name = field->field && !field->is_derived ? field->field->name : NULL;
	sqlite3_value *value = constant_of(info, i);

	if (!column->field && tc_streq(column->name, "pid"))
		name = "common_pid";
	else if (column->role == TC_SQL_CPU && op && *op == '=')
		name = "CPU";
	if (!name || !op || column->fold)
		return;
	if (field->kind == TC_COLUMN_NUMBER && sqlite3_value_type(value) == SQLITE_INTEGER &&
	    compares_alike(field, op, sqlite3_value_int64(value)))
		tc_buf_printf(out, "%s%s %s %lld", out->len ? " && " : "", name, op,
			      sqlite3_value_int64(value));
	else if (field->kind == TC_COLUMN_STRING && text && *text && strlen(text) < MAX_TEXT &&
		 !strpbrk(text, "\"\\\n"))
		tc_buf_printf(out, "%s%s == \"%s\"", out->len ? " && " : "", name, text);
}

/* An empty `filter` passes all. */
static struct tc_error *need_event(struct tc_sql_needs *needs, const char *system, const char *name,
				   const char *filter)
{
	TC_AUTO_FREE char *event = tc_format("%s:%s", system, name);
	TC_AUTO_FREE char *term = tc_format("(%s)", filter);
	TC_AUTO_FREE char *before = NULL;
	struct tc_sql_need *need;

	TC_TRY_ALLOC(event && term);
	for (size_t i = 0; i < needs->nr_events; i++) {
		need = &needs->events[i];
		if (!tc_streq(need->event, event))
			continue;
		if (!need->filter || tc_streq(need->filter, term))
			return NULL;
		before = TC_TAKE(need->filter);
		if (*filter && strlen(before) + strlen(term) < MAX_FILTER)
			TC_TRY_ALLOC(need->filter = tc_format("%s || %s", before, term));
		return NULL;
	}
	TC_TRY_ALLOC(need = TC_PUSH(needs->events, needs->nr_events));
	need->event = TC_TAKE(event);
	if (*filter && strlen(term) < MAX_FILTER)
		need->filter = TC_TAKE(term);
	return NULL;
}

struct tc_error *tc_sql_need_kind(struct tc_sql_needs *needs, const char *kind)
{
	TC_TRY_ALLOC(tc_strings_has(&needs->kinds, kind) || tc_strings_add(&needs->kinds, kind));
	return NULL;
}

static const char *required_of(const struct tc_sql_table *table, sqlite3_index_info *info,
			       const char *name)
{
	int column = 0;

	while (!tc_streq(table->columns[column].name, name))
		column++;
	return tc_sql_required_text(info, column);
}

struct tc_error *tc_sql_note_needs(const struct tc_sql_table *table, sqlite3_index_info *info)
{
	struct tc_sql_needs *needs = table->context->needs;
	TC_AUTO_BUF filter = { 0 };
	const char *system, *name;

	for (size_t i = 0; i < table->nr_columns; i++) {
		const struct tc_sql_column *column = &table->columns[i];

		if (tc_sql_uses(info->colUsed, i))
			needs->derived |= column->field ? column->field->is_derived :
							  tc_streq(column->name, "text");
	}
	if (table->kinds) {
		name = tc_streq(table->name, "spans") ?
			       required_of(table, info, "kind") :
			       tc_span_kind_name(__builtin_ctz(table->kinds));
		needs->any_span |= !name;
		return name ? tc_sql_need_kind(needs, name) : NULL;
	}
	if (!table->event) {
		system = required_of(table, info, "system");
		name = required_of(table, info, "name");
		needs->any_event |= !system && !name;
		return system || name ? need_event(needs, system ?: "", name ?: "", "") : NULL;
	}
	for (int i = 0; i < info->nConstraint; i++) {
		if (constant_of(info, i))
			put_condition(&filter, &table->columns[info->aConstraint[i].iColumn], info,
				      i);
	}
	TC_TRY(tc_buf_error(&filter));
	return need_event(needs, table->event->system, table->event->name, tc_buf_str(&filter));
}

#endif
