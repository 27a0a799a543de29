/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tables of a query, and how to read them. Nothing here knows of SQLite. */
#pragma once

#include "base/buf.h"
#include "schema/columns.h"
#include "schema/datum.h"
#include "schema/syscalls.h"
#include "sql/needs.h"
#include "sql/query.h"

static inline uint64_t tc_sql_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0xff51afd7ed558ccd);
	return hash ^ hash >> 32;
}

/* In SQL's order. */
int tc_datum_compare(const struct tc_datum *a, const struct tc_datum *b);

enum tc_sql_role {
	TC_SQL_PLAIN,
	TC_SQL_TIME, /* it is the first column */
	TC_SQL_END_TIME,
	TC_SQL_CPU,
	TC_SQL_MEASURE, /* it has too many values to be worth sorting by groups */
	TC_SQL_KIND,
};

/* What a column holds of all the rows that one row stands for: see folds.h. */
enum tc_sql_fold {
	TC_SQL_NO_FOLD,
	TC_SQL_COUNT,
	TC_SQL_SUM,
	TC_SQL_MIN,
	TC_SQL_MAX,
	TC_SQL_LIST, /* an integer, or a blob of int64_t */
};

#define TC_SQL_MAX_FOLDS 16

struct tc_sql_fold_of {
	enum tc_sql_fold fold;
	char column[64];
	char name[16]; /* of the column that holds it */
};

struct tc_sql_column {
	const char *name;
	uint8_t type; /* TC_DATUM_INT, TC_DATUM_TEXT or TC_DATUM_BLOB; any value may be NULL */
	uint8_t role;
	uint8_t what; /* for its table's own use, as is `field` */
	bool hidden; /* from SELECT * */
	uint8_t fold;
	bool counts_all; /* it counts a column that is never NULL */
	const struct tc_event_column *field;
};

/* What all tables of one query share. */
struct tc_sql_context {
	struct tc_trace *trace;
	struct tc_schema *schema;
	struct tc_span_options options;
	uint64_t from, to; /* the range of the options' selection */
	struct tc_sql_fold_of folds[TC_SQL_MAX_FOLDS];
	unsigned int nr_folds;
	enum tc_arch arch;
	bool knows_arch;
	bool confined; /* see tc_query_new_confined() */
	bool reads_rowid; /* some statement does, so rows must not be merged into groups */
	struct tc_sql_needs *needs; /* NULL, or told what each statement reads */
	struct tc_error *err; /* what a callback of SQLite's failed with */
};

/* What a scan is for. It may give other rows as well. */
struct tc_sql_request {
	uint64_t columns; /* a bit for each that is used; bit 63 stands for all the later ones */
	int64_t from, to; /* of TC_SQL_TIME, both included */
	int64_t last_end; /* of TC_SQL_END_TIME */
	int64_t cpu; /* -1 for any */
	const char *kind; /* NULL for any */
	bool to_the_end; /* every row will be read */
	/* Set for one CPU of a table that `splits`: the trace to read, on any thread. */
	struct tc_trace *part_of;
	/* Or for one of the parts that a scan was `split` into. */
	struct tc_span_parts *parts;
	size_t part;
};

static inline bool tc_sql_uses(uint64_t columns, size_t column)
{
	return columns >> TC_MIN(column, 63) & 1;
}

struct tc_sql_table;

/* Gives rows in batches. Each kind of table embeds it in a state of its own. */
struct tc_sql_scan {
	const struct tc_sql_table *table;
	struct tc_error *err; /* of the calls that cannot return one */
	bool has_given_rows;
	/* Moves to the next batch, which has `count` rows: 0 only at the end. */
	struct tc_error *(*next)(struct tc_sql_scan *scan, size_t *count);
	/* Text and blobs are valid until the next call. */
	struct tc_datum (*get)(struct tc_sql_scan *scan, size_t row,
			       const struct tc_sql_column *column);
	/*
	 * Optional: the same for `count` rows from `first`, valid for as long as the batch. False,
	 * for any count, if it does not give this column so.
	 */
	bool (*get_many)(struct tc_sql_scan *scan, size_t first, size_t count,
			 const struct tc_sql_column *column, struct tc_datum *out);
	/* A number that this row has in every scan of the table, and no other row has. */
	uint64_t (*identify)(struct tc_sql_scan *scan, size_t row);
	/* Optional, in place of `next`: whether its rows can be read in parts of time instead. */
	bool (*split)(struct tc_sql_scan *scan, struct tc_span_parts *out);
	/* It is then given each of those, in order, once they have been read. */
	struct tc_error *(*join)(struct tc_sql_scan *scan, struct tc_sql_scan *part);
	void (*free)(struct tc_sql_scan *scan);
};

/* The body of a case of `get_many`: `value` is that of row `i`. */
#define TC_SQL_GIVE_EACH(out, count, i, value)                                                     \
	do {                                                                                       \
		for (size_t i = 0; (i) < (count); (i)++) /* NOLINT(bugprone-macro-parentheses) */  \
			(out)[i] = (value);                                                        \
		return true;                                                                       \
	} while (0)

void tc_sql_scan_free(struct tc_sql_scan *scan);
TC_DEFINE_AUTO(tc_sql_scan, tc_sql_scan_free)

struct tc_sql_table {
	struct tc_sql_context *context;
	const char *name;
	struct tc_sql_column *columns;
	size_t nr_columns;
	struct tc_strings names; /* of columns, where they are made up */
	bool in_time_order;
	const struct tc_event *event; /* of a table for one event type */
	struct tc_event_columns fields; /* of that type */
	uint32_t kinds; /* of a table of spans */
	bool told_empty;
	struct tc_error *(*open)(struct tc_sql_table *table, const struct tc_sql_request *request,
				 struct tc_sql_scan **out);
	/* Optional: whether scans of each CPU, side by side, would give the same rows. */
	bool (*splits)(const struct tc_sql_table *table, const struct tc_sql_request *request);
};

/* These fill in a table whose `context` is set. Release it on failure too. */
/* For one event type, or with NULL for all. */
struct tc_error *tc_sql_describe_events(struct tc_sql_table *table, const struct tc_event *event);
/* `name` is "runs", "wakeups" or "spans". */
struct tc_error *tc_sql_describe_spans(struct tc_sql_table *table, const char *name);
/* Warns, once, that the trace has no events for this table. */
void tc_sql_tell_no_events(struct tc_sql_table *table);
void tc_sql_table_release(struct tc_sql_table *table);
struct tc_error *tc_sql_add_column(struct tc_sql_table *table, struct tc_sql_column column);

/*
 * The query's own selection, narrowed to a time range and to a CPU (unless that is -1). It borrows
 * from the context and `cpu_slot`. False if nothing is left.
 */
bool tc_sql_narrow(const struct tc_sql_context *context, int64_t from, int64_t to, int64_t cpu,
		   uint32_t *cpu_slot, struct tc_selection *out);
/* Whether a request and the query's selection leave out nothing. */
bool tc_sql_wants_all(const struct tc_sql_context *context, const struct tc_sql_request *request);
/* A thread's process, or NULL. */
struct tc_datum tc_sql_tgid(const struct tc_sql_table *table, uint32_t source, int32_t pid);
