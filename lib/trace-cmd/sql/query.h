/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * SQL over a trace: a table for each event type, and `events`, `runs`, `wakeups` and `spans`.
 * One thread at a time.
 */
#pragma once

#include "stream/stream.h"

struct tc_query;

struct tc_query_options {
	const struct tc_selection *selection; /* NULL for all; borrowed for the query's life */
	const struct tc_source *only_source; /* NULL for all */
	const struct tc_source
		*only_clock_of; /* NULL, or spans are only of buffers with its clock */
	struct tc_pool *pool; /* decompresses ahead; NULL for none */
	const struct tc_context *ctx; /* told when a table is empty, and what would fill it */
};

enum tc_sql_type { TC_SQL_NULL, TC_SQL_INTEGER, TC_SQL_REAL, TC_SQL_TEXT, TC_SQL_BLOB };

struct tc_sql_value {
	enum tc_sql_type type;
	int64_t integer;
	double real;
	struct tc_blob bytes; /* of a text, which may not be valid UTF-8, or of a blob */
};

/*
 * Prepares `sql`. Of several statements, all but the last are run now, and the last gives the
 * rows. Bad SQL is TC_EUSAGE; a build without SQLite gives TC_EUNSUPPORTED. `options` may be
 * NULL. The trace must be of one file, and outlive the query.
 */
struct tc_error *tc_query_new(struct tc_trace *trace, const char *sql,
			      const struct tc_query_options *options, struct tc_query **out);
void tc_query_free(struct tc_query *query);
TC_DEFINE_AUTO(tc_query, tc_query_free)

size_t tc_query_nr_columns(const struct tc_query *query);
/* Valid for the query's life. */
const char *tc_query_column_name(const struct tc_query *query, size_t column);
/* The next row, a value for each column, valid until the next call; NULL at the end. */
struct tc_error *tc_query_next(struct tc_query *query, const struct tc_sql_value **row);

/* A query that lists the tables worth asking about, with their rows and their columns. */
extern const char tc_query_schema_sql[];
