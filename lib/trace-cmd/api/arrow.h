/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Builds the batches of an Arrow stream, from a source that fills their columns. */
#pragma once

#include "api/boundary.h"
#include "base/buf.h"
#include "schema/datum.h"
#include "trace-cmd-arrow.h"

/* A batch ends at whichever of these it passes first. */
#define TC_ARROW_BATCH_ROWS 32768
#define TC_ARROW_BATCH_BYTES (16U << 20)

struct tc_arrow_column {
	const char *name;
	enum tc_datum_type type; /* neither TC_DATUM_NULL nor TC_DATUM_NAME */
	struct tc_buf values; /* 64 bits for each number, or the bytes of the texts or blobs */
	struct tc_buf ends; /* of those, as 32 bits each, after a first 0 */
	struct tc_buf nulls; /* a bit for each row, as far as the last null */
	size_t nr_nulls;
};

/* Each kind of source embeds it in a state of its own. */
struct tc_arrow_source {
	struct tc_arrow_column *columns;
	size_t nr_columns, nr_rows;
	/* Adds some rows to every column, and to `nr_rows`; or sets `at_end`. */
	struct tc_error *(*fill)(struct tc_arrow_source *source);
	void (*free)(struct tc_arrow_source *source);
	bool at_end;
	struct tc_error *err; /* what ended the stream */
};

void tc_arrow_source_free(struct tc_arrow_source *source);
TC_DEFINE_AUTO(tc_arrow_source, tc_arrow_source_free)

/* `name` must last as long as the source. */
struct tc_error *tc_arrow_add_column(struct tc_arrow_source *source, const char *name,
				     enum tc_datum_type type);
/* Adds a null, or a value of the column's type, as the batch's row `row`. */
void tc_arrow_put(struct tc_arrow_column *column, size_t row, struct tc_datum value);
/* Takes over `source`. */
void tc_arrow_export(struct tc_arrow_source *source, struct ArrowArrayStream *stream);

static inline bool tc_arrow_has_ends(const struct tc_arrow_column *column)
{
	return column->type == TC_DATUM_TEXT || column->type == TC_DATUM_BLOB;
}

/* query.c: the type of the table's column that a column of a result repeats, or TC_DATUM_NULL. */
enum tc_datum_type tc_api_query_declared_type(const struct tracecmd_query *query, size_t column);
