/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sql/folds.h"

#include <strings.h>

#include "schema/lexer.h"

/* What may come before a "(" without regard to how many rows are alike. */
static const char harmless[] =
	" select where by having limit and or not in is between like glob case when then else cast"
	" abs coalesce errno_name format hex ifnull iif instr ksym length lower max min nullif"
	" printf replace round substr syscall_name trim upper ";
/* What makes a query more than a summary of one table. */
static const char harmful[] =
	" select join union except intersect values over window filter rowid oid _rowid_ ";

struct rewriter {
	struct tc_sql_context *context;
	struct tc_lexer lexer;
	const char *copied; /* up to here, the query is in `out` */
	struct tc_buf *out;
	unsigned int nr_froms;
	bool is_worthwhile;
};

static bool is_among(struct tc_scan word, const char *list)
{
	char lower[16];
	size_t length = tc_scan_left(word);

	if (length > sizeof(lower))
		return false;
	for (size_t i = 0; i < length; i++)
		lower[i] = tc_is_letter(word.at[i]) ? (char)(word.at[i] | 0x20) : word.at[i];
	return tc_scan_is_in((struct tc_scan){ lower, lower + length }, list);
}

static bool accept_among(struct tc_lexer *lexer, const char *list)
{
	if (!is_among(lexer->text, list))
		return false;
	tc_lexer_advance(lexer);
	return true;
}

static bool ends_source(const struct tc_lexer *lexer)
{
	return lexer->token == TC_TOKEN_END ||
	       is_among(lexer->text, " where group having order limit ; ");
}

/* What follows FROM must be one table, perhaps with an alias. */
static bool pass_source(struct tc_lexer *lexer)
{
	for (int words = 0; words < 3 && !ends_source(lexer); words++) {
		if (lexer->token != TC_TOKEN_NAME || is_among(lexer->text, harmful))
			return false;
		tc_lexer_advance(lexer);
	}
	return ends_source(lexer);
}

/* Passes "*)", "column)" or "table.column)". The first stands for ts, which is never NULL. */
static bool pass_operand(struct tc_lexer *lexer, bool star_allowed, struct tc_scan *column)
{
	struct tc_lexer ahead = *lexer;

	if (star_allowed && tc_lexer_accept(&ahead, "*")) {
		*column = tc_scan_of((struct tc_blob){ "ts", 2 });
	} else {
		do {
			*column = ahead.text;
			if (ahead.token != TC_TOKEN_NAME)
				return false;
			tc_lexer_advance(&ahead);
		} while (tc_lexer_accept(&ahead, "."));
	}
	if (!tc_lexer_is(&ahead, ")"))
		return false;
	*lexer = ahead;
	return true;
}

/* Appends `pattern`, with the column of a new fold for its "?". */
static bool put_fold(struct rewriter *r, const char *pattern, enum tc_sql_fold fold,
		     struct tc_scan column)
{
	struct tc_sql_context *context = r->context;
	const char *mark = strchr(pattern, '?');
	struct tc_sql_fold_of *added;

	if (context->nr_folds == TC_SQL_MAX_FOLDS || tc_scan_left(column) >= sizeof(added->column))
		return false;
	added = &context->folds[context->nr_folds];
	added->fold = fold;
	snprintf(added->column, sizeof(added->column), "%.*s", TC_SCAN_ARGS(column));
	snprintf(added->name, sizeof(added->name), "fold %u", context->nr_folds++);
	tc_buf_printf(r->out, "%.*s\"%s\"%s", (int)(mark - pattern), pattern, added->name,
		      mark + 1);
	return true;
}

/* The lexer is past "function(". */
static bool rewrite_call(struct rewriter *r, struct tc_scan function)
{
	bool counts = is_among(function, " count ");
	struct tc_scan column;

	if (counts && is_among(r->lexer.text, " distinct "))
		return true;
	if (!is_among(function, " count sum avg min max ") ||
	    !pass_operand(&r->lexer, counts, &column))
		return is_among(function, harmless);
	tc_buf_add(r->out, r->copied, function.at - r->copied);
	r->copied = r->lexer.text.end;
	if (is_among(function, " min "))
		return put_fold(r, "min(?)", TC_SQL_MIN, column);
	if (is_among(function, " max "))
		return put_fold(r, "max(?)", TC_SQL_MAX, column);
	r->is_worthwhile = true;
	if (counts)
		return put_fold(r, "ifnull(sum(?), 0)", TC_SQL_COUNT, column);
	if (is_among(function, " sum "))
		return put_fold(r, "sum(?)", TC_SQL_SUM, column);
	return put_fold(r, "(total(?) / ", TC_SQL_SUM, column) &&
	       put_fold(r, "sum(?))", TC_SQL_COUNT, column);
}

static bool rewrite(struct rewriter *r)
{
	if (!accept_among(&r->lexer, " select "))
		return false;
	while (r->lexer.token != TC_TOKEN_END) {
		struct tc_scan word = r->lexer.text;
		bool can_be_called = r->lexer.token == TC_TOKEN_NAME ||
				     r->lexer.token == TC_TOKEN_STRING;

		tc_lexer_advance(&r->lexer);
		if (is_among(word, harmful) ||
		    (tc_scan_is(word, ";") && r->lexer.token != TC_TOKEN_END))
			return false;
		/* Without it, SQLite finds min(ts) in the first row. */
		r->is_worthwhile |= is_among(word, " group ");
		if (is_among(word, " from ") && (r->nr_froms++ || !pass_source(&r->lexer)))
			return false;
		if (can_be_called && tc_lexer_accept(&r->lexer, "(") && !rewrite_call(r, word))
			return false;
	}
	tc_buf_puts(r->out, r->copied);
	return r->nr_froms && r->is_worthwhile && r->context->nr_folds && !r->out->failed;
}

bool tc_sql_rewrite_with_folds(struct tc_sql_context *context, const char *sql, struct tc_buf *out)
{
	struct rewriter r = { .context = context, .copied = sql, .out = out };

	/* Without these, the tokens of SQL are near enough to those of C. */
	if (strpbrk(sql, "\\[`") || strstr(sql, "--") || strstr(sql, "/*"))
		return false;
	r.lexer.rest = tc_scan_of((struct tc_blob){ sql, strlen(sql) });
	tc_lexer_advance(&r.lexer);
	if (rewrite(&r))
		return true;
	context->nr_folds = 0;
	return false;
}

struct tc_error *tc_sql_add_fold_columns(struct tc_sql_table *table)
{
	const struct tc_sql_context *context = table->context;
	size_t nr_own = table->nr_columns;

	/* SQLite tells which columns a query uses only for the first 63. */
	for (size_t i = 0; i < context->nr_folds && table->nr_columns < 63; i++) {
		const struct tc_sql_fold_of *wanted = &context->folds[i];

		for (size_t j = 0; j < nr_own; j++) {
			struct tc_sql_column column = table->columns[j];

			if (strcasecmp(column.name, wanted->column) != 0 ||
			    (column.type != TC_DATUM_INT && wanted->fold != TC_SQL_COUNT))
				continue;
			column.name = wanted->name;
			column.type = TC_DATUM_INT;
			column.role = TC_SQL_MEASURE;
			column.fold = wanted->fold;
			column.hidden = true;
			TC_TRY(tc_sql_add_column(table, column));
		}
	}
	return NULL;
}
