/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * SQL over a trace: a table for each event type, and `events`, `runs`, `wakeups` and `spans`, and
 * those of the analyses. One thread at a time.
 */
#pragma once

#include "spans/spans.h"
#include "table/table.h"

struct tc_query;

/*
 * Prepares `sql`. Of several statements, all but the last are run now, and the last gives the
 * rows. Bad SQL is TC_EUSAGE; a build without SQLite gives TC_EUNSUPPORTED. `scope` is as for an
 * analysis. The trace must be of one file; it and what `scope` points to must outlive the query.
 * The trace's context is told when a table is empty, and what would fill it.
 */
struct tc_error *tc_query_new(struct tc_trace *trace, const char *sql,
			      const struct tc_span_options *scope, struct tc_query **out);
/* The same, for SQL that may only read the trace: it cannot write, load or open anything. */
struct tc_error *tc_query_new_confined(struct tc_trace *trace, const char *sql,
				       const struct tc_span_options *scope, struct tc_query **out);
void tc_query_free(struct tc_query *query);
TC_DEFINE_AUTO(tc_query, tc_query_free)

/*
 * The result, for one cursor, since the query runs as that reads it. Its columns have no type, as
 * SQL gives one to each value. Text may not be valid UTF-8.
 */
const struct tc_table *tc_query_table(const struct tc_query *query);
/* The type of the table's column that a column of the result repeats, or else TC_DATUM_NULL. */
enum tc_datum_type tc_query_declared_type(const struct tc_query *query, size_t column);

/* A query that lists the tables worth asking about, with their rows and their columns. */
extern const char tc_query_schema_sql[];
