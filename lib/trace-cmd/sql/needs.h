/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a query reads, so that a live one can trace just that. */
#pragma once

#include "stream/trace.h"

struct tc_sql_need {
	char *event; /* a pattern */
	char *filter; /* for the kernel, which passes all rows that the query may use; or NULL */
};

/* Zeroed is empty. */
struct tc_sql_needs {
	struct tc_sql_need *events;
	size_t nr_events;
	struct tc_strings kinds; /* of spans or of latency */
	bool any_event, any_span; /* it reads `events` or `spans`, and names none */
	bool derived; /* it reads a column that may show the kernel's symbols */
};

/* The trace gives only the formats. Free `out` even on failure. */
struct tc_error *tc_query_needs(struct tc_trace *trace, const char *sql, struct tc_sql_needs *out);
void tc_sql_needs_free(struct tc_sql_needs *needs);
