/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sql/folds.h"

#include <strings.h>

#include "schema/text.h"

struct rewriter {
	struct tc_sql_context *context;
	struct tc_scan token; /* empty at the end */
	const char *copied; /* up to here, the query is in `out` */
	struct tc_buf *out;
	unsigned int nr_froms;
	bool is_worthwhile;
};

static const char *past(const char *from, const char *closing)
{
	const char *found = strstr(from, closing);

	return found ? found + strlen(closing) : from + strlen(from);
}

static bool is_name_part(char c)
{
	return tc_is_word(c) || c & 0x80 || tc_is_one_of(c, "$:@#");
}

/* SQLite keeps its tokenizer to itself. A doubled quote gives two tokens here, which is as good. */
static struct tc_scan token_at(const char *at)
{
	const char *end;

	for (;; at = past(at + 2, *at == '-' ? "\n" : "*/")) {
		at += strspn(at, " \t\n\r\f");
		if (!tc_starts_with(at, "--") && !tc_starts_with(at, "/*"))
			break;
	}
	if (tc_is_one_of(*at, "'\"`["))
		return (struct tc_scan){ at, past(at + 1, (char[]){ *at == '[' ? ']' : *at, 0 }) };
	for (end = at; is_name_part(*end);)
		end++;
	return (struct tc_scan){ at, end + (end == at && *at) };
}

bool tc_sql_is_blank(const char *sql)
{
	struct tc_scan token = token_at(sql);

	while (*token.at == ';')
		token = token_at(token.end);
	return !*token.at;
}

/* What a token says as a name: without its quotes, and empty if it is none. */
static struct tc_scan name_of(struct tc_scan token)
{
	if (tc_is_one_of(*token.at, "\"`[") && tc_scan_left(token) > 1)
		return (struct tc_scan){ token.at + 1, token.end - 1 };
	return (struct tc_scan){ token.at, is_name_part(*token.at) ? token.end : token.at };
}

static bool is_among(struct tc_scan word, const char *list)
{
	char lower[24];
	size_t length = tc_scan_left(word);

	if (!length || length > sizeof(lower))
		return false;
	for (size_t i = 0; i < length; i++)
		lower[i] = tc_is_letter(word.at[i]) ? (char)(word.at[i] | 0x20) : word.at[i];
	return tc_scan_is_in((struct tc_scan){ lower, lower + length }, list);
}

static bool accept_among(struct tc_scan *token, const char *list)
{
	if (!is_among(*token, list))
		return false;
	*token = token_at(token->end);
	return true;
}

/* What follows FROM must be one table, perhaps with an alias. */
static bool is_one_table(struct tc_scan token)
{
	while (*token.at && !is_among(token, " where group having order limit ; ")) {
		if (!tc_scan_left(name_of(token)) || is_among(token, " join "))
			return false;
		token = token_at(token.end);
	}
	return true;
}

/* Passes "*", "column" or "table.column", if `next` follows. The first stands for ts. */
static bool pass_operand(struct tc_scan *token, char next, struct tc_scan *column)
{
	struct tc_scan ahead = *token;

	do {
		*column = *ahead.at == '*' ? token_at("ts") : name_of(ahead);
		ahead = token_at(ahead.end);
	} while (accept_among(&ahead, " . "));
	if (*ahead.at != next || !tc_scan_left(*column))
		return false;
	*token = ahead;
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

/* Whether the token is a comma, a plain number and the end of a call. */
static bool is_last_number(struct tc_scan token)
{
	const char *at = token_at(token.end).at;
	size_t length = strspn(at, "0123456789.");

	return length && *token_at(at + length).at == ')';
}

static bool rewrite_percentile(struct rewriter *r, struct tc_scan called, bool is_median)
{
	struct tc_scan after = r->token, column;

	if (*after.at == '*' || !pass_operand(&after, is_median ? ')' : ',', &column) ||
	    (!is_median && !is_last_number(after)))
		return false;
	tc_buf_add(r->out, r->copied, called.at - r->copied);
	r->token = after;
	r->copied = after.at;
	r->is_worthwhile = true;
	return put_fold(r, is_median ? "percentile_of_lists(?, 50" : "percentile_of_lists(?",
			TC_SQL_LIST, column);
}

/* The token is past "function(". */
static bool rewrite_call(struct rewriter *r, struct tc_scan called)
{
	struct tc_scan function = name_of(called), column;
	bool counts = is_among(function, " count ");

	if (is_among(function, " percentile median "))
		return rewrite_percentile(r, called, is_among(function, " median "));
	if (counts && is_among(r->token, " distinct "))
		return true;
	if (!is_among(function, " count sum avg min max ") ||
	    !pass_operand(&r->token, ')', &column))
		return !is_among(function, " count sum avg total ");
	tc_buf_add(r->out, r->copied, called.at - r->copied);
	r->copied = r->token.end;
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
	if (!accept_among(&r->token, " select "))
		return false;
	while (!tc_sql_is_blank(r->token.at)) {
		struct tc_scan word = r->token;

		r->token = token_at(word.end);
		if (is_among(word, " over filter ; "))
			return false;
		/* Without it, SQLite finds min(ts) in the first row. */
		r->is_worthwhile |= is_among(word, " group ");
		if (is_among(word, " from ") && (r->nr_froms++ || !is_one_table(r->token)))
			return false;
		if (tc_scan_left(name_of(word)) && accept_among(&r->token, " ( ") &&
		    !rewrite_call(r, word))
			return false;
	}
	tc_buf_puts(r->out, r->copied);
	return r->nr_froms && r->is_worthwhile && r->context->nr_folds && !r->out->failed;
}

bool tc_sql_rewrite_with_folds(struct tc_sql_context *context, const char *sql, struct tc_buf *out)
{
	struct rewriter r = { context, token_at(sql), .copied = sql, .out = out };

	if (rewrite(&r))
		return true;
	context->nr_folds = 0;
	return false;
}

bool tc_sql_function_suits_folds(const char *name)
{
	return is_among(
		token_at(name),
		" count sum total min max abs coalesce errno_name format glob hex ifnull iif"
		" instr ksym length like lower nullif printf replace round substr syscall_name"
		" trim upper percentile_of_lists ");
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
			column.counts_all = wanted->fold == TC_SQL_COUNT &&
					    column.role == TC_SQL_TIME;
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
