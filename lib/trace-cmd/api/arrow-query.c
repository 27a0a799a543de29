/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A query's rows for Arrow. SQL types values, not columns, so the first rows decide the types. */
#include "api/arrow.h"

/* The largest integer below which a double holds every one. */
#define MAX_EXACT (INT64_C(1) << 53)

struct query_source {
	struct tc_arrow_source source;
	struct tracecmd_query *query;
	struct tc_buf ahead; /* the first rows: each value's tc_datum, and then its bytes */
	size_t replayed; /* bytes of that */
	bool has_ended;
};

static const enum tc_datum_type datum_types[] = {
	[TRACECMD_VALUE_NULL] = TC_DATUM_NULL, [TRACECMD_VALUE_INTEGER] = TC_DATUM_INT,
	[TRACECMD_VALUE_REAL] = TC_DATUM_REAL, [TRACECMD_VALUE_TEXT] = TC_DATUM_TEXT,
	[TRACECMD_VALUE_BLOB] = TC_DATUM_BLOB, [TRACECMD_VALUE_UNSIGNED] = TC_DATUM_UINT,
};

/* A column has the type of the highest rank among its values. */
static const uint8_t ranks[] = { [TC_DATUM_INT] = 1,
				 [TC_DATUM_UINT] = 1,
				 [TC_DATUM_REAL] = 2,
				 [TC_DATUM_TEXT] = 3,
				 [TC_DATUM_BLOB] = 4 };

static bool has_bytes(struct tc_datum value)
{
	return value.type == TC_DATUM_TEXT || value.type == TC_DATUM_BLOB;
}

static struct tc_datum value_of(struct query_source *q, size_t column)
{
	const struct tracecmd_value *value = tracecmd_query_value(q->query, column);
	struct tc_datum datum = { .type = datum_types[value->type], .number = value->integer };

	if (has_bytes(datum))
		return tc_datum_bytes(datum.type, value->bytes, value->size);
	return datum.type == TC_DATUM_REAL ? tc_datum_real(value->real) : datum;
}

static struct tc_datum replay(struct query_source *q)
{
	struct tc_datum value;

	memcpy(&value, q->ahead.data + q->replayed, sizeof(value));
	q->replayed += sizeof(value);
	if (has_bytes(value))
		value.bytes = q->ahead.data + q->replayed;
	q->replayed += value.size;
	return value;
}

static struct tc_error *step(struct query_source *q)
{
	bool found = false;

	if (!q->has_ended)
		TC_TRY(tc_api_unwrap(tracecmd_query_next(q->query, &found)));
	q->has_ended = !found;
	return NULL;
}

static struct tc_error *put(struct tc_arrow_column *column, size_t row, struct tc_datum value)
{
	TC_AUTO_BUF digits = { 0 };

	if (value.type == TC_DATUM_REAL && column->type == TC_DATUM_INT &&
	    value.real > (double)-MAX_EXACT && value.real < (double)MAX_EXACT &&
	    value.real == (double)(int64_t)value.real)
		value = tc_datum_int((int64_t)value.real);
	if (ranks[value.type] > ranks[column->type] && column->type != TC_DATUM_TEXT)
		return tc_error_hint(
			tc_error_new(TC_EUSAGE,
				     "the column %s changes its type after its first rows",
				     column->name),
			"give it one type, as in CAST(x AS REAL) or CAST(x AS TEXT)");
	if (value.type == TC_DATUM_INT && column->type == TC_DATUM_REAL) {
		value = tc_datum_real((double)value.number);
	} else if (value.type && !has_bytes(value) && tc_arrow_has_ends(column)) {
		if (value.type == TC_DATUM_REAL)
			tc_buf_printf(&digits, "%.15g", value.real);
		else
			tc_buf_sdec(&digits, value.number);
		value = tc_datum_bytes(TC_DATUM_TEXT, digits.data, digits.len);
	}
	tc_arrow_put(column, row, value);
	return tc_buf_error(&digits);
}

static struct tc_error *fill_from_query(struct tc_arrow_source *source)
{
	struct query_source *q = TC_CONTAINER_OF(source, struct query_source, source);
	bool replays = q->replayed < q->ahead.len;

	if (!replays)
		TC_TRY(step(q));
	source->at_end = !replays && q->has_ended;
	for (size_t i = 0; !source->at_end && i < source->nr_columns; i++)
		TC_TRY(put(&source->columns[i], source->nr_rows,
			   replays ? replay(q) : value_of(q, i)));
	source->nr_rows += !source->at_end;
	return NULL;
}

static struct tc_error *look_ahead(struct query_source *q)
{
	for (size_t row = 0; row < TC_ARROW_BATCH_ROWS && q->ahead.len < TC_ARROW_BATCH_BYTES;
	     row++) {
		TC_TRY(step(q));
		if (q->has_ended)
			break;
		for (size_t i = 0; i < q->source.nr_columns; i++) {
			struct tc_arrow_column *column = &q->source.columns[i];
			struct tc_datum value = value_of(q, i);

			tc_buf_add(&q->ahead, &value, sizeof(value));
			if (has_bytes(value))
				tc_buf_add(&q->ahead, value.bytes, value.size);
			if (ranks[value.type] > ranks[column->type])
				column->type = value.type;
		}
	}
	return tc_buf_error(&q->ahead);
}

static struct tc_error *choose_types(struct query_source *q)
{
	bool typed = true;

	for (size_t i = 0; i < tracecmd_query_nr_columns(q->query); i++) {
		enum tc_datum_type type = datum_types[tracecmd_query_column_type(q->query, i)];

		TC_TRY(tc_arrow_add_column(&q->source, tracecmd_query_column_name(q->query, i),
					   type));
		typed &= type != TC_DATUM_NULL;
	}
	if (!typed)
		TC_TRY(look_ahead(q));
	for (size_t i = 0; i < q->source.nr_columns; i++) {
		struct tc_arrow_column *column = &q->source.columns[i];

		if (column->type == TC_DATUM_NULL)
			column->type = tc_api_query_declared_type(q->query, i) ?: TC_DATUM_TEXT;
	}
	return NULL;
}

static void free_query_source(struct tc_arrow_source *source)
{
	struct query_source *q = TC_CONTAINER_OF(source, struct query_source, source);

	tracecmd_query_free(q->query);
	tc_buf_free(&q->ahead);
	free(q);
}

struct tracecmd_error *tracecmd_query_arrow(struct tracecmd_query *query,
					    struct ArrowArrayStream *stream)
{
	struct query_source *q = calloc(1, sizeof(*q));
	TC_AUTO(tc_arrow_source) *source = NULL;

	if (!q)
		tracecmd_query_free(query);
	TC_API_TRY_ALLOC(q);
	source = &q->source;
	source->fill = fill_from_query;
	source->free = free_query_source;
	q->query = query;
	TC_API_REQUIRE(query && stream);
	stream->release = NULL;
	TC_API_TRY(choose_types(q));
	tc_arrow_export(TC_TAKE(source), stream);
	return NULL;
}
