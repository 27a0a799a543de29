/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tables of events and of spans for Arrow: SQL's own scans, read a column at a time. */
#include <endian.h>

#include "api/arrow.h"
#include "api/events.h"
#include "api/selection.h"
#include "base/suggest.h"
#include "spans/checkpoints.h"
#include "sql/events.h"
#include "sql/rows.h"

/* An event's stack comes a little after it, so a part reads this much beyond its own times. */
#define MARGIN TC_NSEC_PER_MSEC
/* The size of a task's name, which is copied as one piece. */
#define NAME_SIZE 16
#define RECENT_NAMES 256

enum way { BY_VALUE, OF_TS, OF_CPU, OF_PID, OF_COMM, OF_NUMBER, OF_NAME_FIELD };

struct chosen {
	const struct tc_sql_column *column;
	enum way way;
};

struct table_source {
	struct tc_arrow_source source;
	struct tc_api_file *file;
	struct tc_api_selection selection;
	struct tc_sql_context context;
	struct tc_sql_table table;
	struct tc_sql_scan *scan;
	struct chosen *chosen;
	size_t nr_chosen;
	struct tc_time_range range; /* of `ts` */
	struct recent_name {
		const char *comm;
		char bytes[NAME_SIZE];
		size_t length;
	} recent[RECENT_NAMES];
};

static inline unsigned int bytes_before_nul(uint64_t word)
{
	uint64_t nuls = (word - UINT64_C(0x0101010101010101)) & ~word &
			UINT64_C(0x8080808080808080);

	return nuls ? __builtin_ctzll(nuls) / 8 : 8;
}

static inline size_t name_length(const uint8_t *name)
{
	uint64_t words[2];
	size_t length;

	memcpy(words, name, sizeof(words));
	length = bytes_before_nul(le64toh(words[0]));
	return length + (length == 8 ? bytes_before_nul(le64toh(words[1])) : 0);
}

/* These three give the number of rows that they added, and stop at one that needs more care. */

static size_t copy_numbers(const struct chosen *chosen, const struct tc_row *rows, size_t count,
			   struct tc_buf *values)
{
	uint64_t *to = (uint64_t *)tc_buf_reserve(values, count * sizeof(*to));
	size_t i = 0;

	if (!to)
		return 0;
	if (chosen->way == OF_NUMBER) {
		const struct tc_field field = *chosen->column->field->field;

		for (; i < count && (uint64_t)field.offset + field.size <= rows[i].size; i++)
			to[i] = tc_field_number(&field, rows[i].data, rows[i].size);
	} else if (chosen->way == OF_TS) {
		for (; i < count; i++)
			to[i] = rows[i].ts;
	} else {
		for (bool cpus = chosen->way == OF_CPU; i < count; i++)
			to[i] = cpus ? rows[i].cpu : (int64_t)rows[i].pid;
	}
	values->len += i * sizeof(*to);
	return i;
}

static size_t copy_name_fields(uint64_t offset, const struct tc_row *rows, size_t count,
			       char *bytes, uint32_t *ends)
{
	uint32_t end = ends[-1];
	size_t i = 0;

	for (; i < count && offset + NAME_SIZE <= rows[i].size; i++) {
		memcpy(bytes + end, rows[i].data + offset, NAME_SIZE);
		ends[i] = end += name_length(rows[i].data + offset);
	}
	return i;
}

static size_t copy_comms(struct table_source *t, const struct tc_row *rows, size_t count,
			 char *bytes, uint32_t *ends)
{
	uint32_t end = ends[-1];

	for (size_t i = 0; i < count; i++) {
		struct recent_name *name = &t->recent[(uint32_t)rows[i].pid % RECENT_NAMES];

		if (TC_UNLIKELY(name->comm != rows[i].comm)) {
			size_t length = strlen(rows[i].comm);

			if (length > NAME_SIZE)
				return i;
			*name = (struct recent_name){ .comm = rows[i].comm, .length = length };
			memcpy(name->bytes, name->comm, length);
		}
		memcpy(bytes + end, name->bytes, NAME_SIZE);
		ends[i] = end += name->length;
	}
	return count;
}

static size_t copy_column(struct table_source *t, size_t index, size_t first, size_t count)
{
	const struct tc_row *rows = tc_sql_event_rows(t->scan) + first;
	struct tc_arrow_column *column = &t->source.columns[index];
	const struct chosen *chosen = &t->chosen[index];
	uint32_t *ends;

	if (!tc_arrow_has_ends(column))
		return copy_numbers(chosen, rows, count, &column->values);
	ends = (uint32_t *)tc_buf_reserve(&column->ends, count * sizeof(*ends));
	if (!ends || !tc_buf_reserve(&column->values, count * NAME_SIZE) || column->ends.failed)
		return 0;
	if (chosen->way == OF_COMM)
		count = copy_comms(t, rows, count, column->values.data, ends);
	else
		count = copy_name_fields(chosen->column->field->field->offset, rows, count,
					 column->values.data, ends);
	column->ends.len += count * sizeof(*ends);
	column->values.len = *(ends + count - 1);
	return count;
}

static void add_rows(struct table_source *t, size_t first, size_t count)
{
	for (size_t c = 0; count && c < t->nr_chosen; c++) {
		size_t i = t->chosen[c].way == BY_VALUE ? 0 : copy_column(t, c, first, count);

		for (; i < count; i++)
			tc_arrow_put(&t->source.columns[c], t->source.nr_rows + i,
				     t->scan->get(t->scan, first + i, t->chosen[c].column));
	}
	t->source.nr_rows += count;
}

static bool has_range(const struct table_source *t)
{
	return t->range.from || t->range.to != UINT64_MAX;
}

static struct tc_error *fill_from_table(struct tc_arrow_source *source)
{
	struct table_source *t = TC_CONTAINER_OF(source, struct table_source, source);
	size_t count, first = 0;

	TC_TRY(t->scan->next(t->scan, &count));
	source->at_end = !count;
	for (size_t i = 0; has_range(t) && i < count; i++) {
		uint64_t ts = t->scan->get(t->scan, i, &t->table.columns[0]).unsigned_number;

		if (ts < t->range.from || ts > t->range.to) {
			add_rows(t, first, i - first);
			first = i + 1;
		}
	}
	add_rows(t, first, count - first);
	return TC_TAKE(t->scan->err);
}

static void free_table_source(struct tc_arrow_source *source)
{
	struct table_source *t = TC_CONTAINER_OF(source, struct table_source, source);

	tc_sql_scan_free(t->scan);
	tc_sql_table_release(&t->table);
	tc_api_selection_free(&t->selection);
	tc_api_file_put(t->file);
	free(t->chosen);
	free(t);
}

static enum way way_of(const struct tc_sql_table *table, const struct tc_sql_column *column)
{
	const struct tc_field *field = column->field ? column->field->field : NULL;

	if (table->kinds)
		return BY_VALUE;
	if (column->role == TC_SQL_TIME || column->role == TC_SQL_CPU)
		return column->role == TC_SQL_TIME ? OF_TS : OF_CPU;
	if (tc_streq(column->name, "pid") || tc_streq(column->name, "comm"))
		return column->type == TC_DATUM_INT ? OF_PID : OF_COMM;
	if (field && column->field->kind == TC_COLUMN_NUMBER)
		return OF_NUMBER;
	if (field && column->field->kind == TC_COLUMN_STRING && field->size == NAME_SIZE &&
	    !(field->flags & TC_FIELD_DYNAMIC))
		return OF_NAME_FIELD;
	return BY_VALUE;
}

static struct tc_error *choose(struct table_source *t, const struct tc_sql_column *column)
{
	TC_TRY_ALLOC(TC_PUSH(t->chosen, t->nr_chosen));
	t->chosen[t->nr_chosen - 1] = (struct chosen){ column, way_of(&t->table, column) };
	return tc_arrow_add_column(&t->source, column->name, column->type);
}

static struct tc_error *choose_named(struct table_source *t, const char *name)
{
	struct tc_suggest suggest = { .wanted = name };

	for (size_t i = 0; i < t->table.nr_columns; i++) {
		if (tc_streq(t->table.columns[i].name, name))
			return choose(t, &t->table.columns[i]);
		tc_suggest_offer(&suggest, t->table.columns[i].name);
	}
	return tc_suggest_hint(&suggest, tc_error_new(TC_EUSAGE, "%s has no column '%s'",
						      t->table.name, name));
}

static struct tc_error *choose_columns(struct table_source *t,
				       const struct tracecmd_arrow_options *options)
{
	for (const char *const *name = options->columns; name && *name; name++)
		TC_TRY(choose_named(t, *name));
	for (size_t i = 0; !options->columns && i < t->table.nr_columns; i++) {
		const struct tc_sql_column *column = &t->table.columns[i];
		/* Joining stacks to their events slows the reading of every other column. */
		bool is_extra = column->hidden || tc_streq(column->name, "stack");

		if (!is_extra || options->flags & TRACECMD_ARROW_ALL_COLUMNS)
			TC_TRY(choose(t, column));
	}
	return NULL;
}

static struct tc_error *open_scan(struct table_source *t)
{
	struct tc_sql_request request = tc_sql_request_for(0, NULL, 0);
	struct tc_sql_context *context = &t->context;

	for (size_t i = 0; i < t->nr_chosen; i++)
		request.columns |= UINT64_C(1)
				   << TC_MIN(t->chosen[i].column - t->table.columns, 63);
	if (!t->table.kinds) {
		if (t->range.from > MARGIN && t->range.from <= INT64_MAX)
			request.from = (int64_t)(t->range.from - MARGIN);
		if (t->range.to < INT64_MAX - MARGIN)
			request.to = (int64_t)(t->range.to + MARGIN);
	} else if (has_range(t) && !context->from && context->to == UINT64_MAX) {
		context->options.ranges = &t->range;
		context->options.nr_ranges = 1;
	}
	t->table.told_empty = has_range(t);
	return t->table.open(&t->table, &request, &t->scan);
}

static struct tc_error *describe(struct table_source *t, const struct tc_source *source,
				 const char *name)
{
	const struct tc_event *event = NULL;

	t->table.context = &t->context;
	if (tc_streq(name, "runs"))
		return tc_sql_describe_spans(&t->table, "runs");
	if (tc_streq(name, "wakeups"))
		return tc_sql_describe_spans(&t->table, "wakeups");
	if (tc_streq(name, "spans"))
		return tc_sql_describe_spans(&t->table, "spans");
	if (!tc_streq(name, "events"))
		TC_TRY(tc_api_find_event(source, name, &event));
	return tc_sql_describe_events(&t->table, event);
}

static struct tc_error *set_scope(struct table_source *t, struct tracecmd_input *handle,
				  const struct tracecmd_selection *selection)
{
	struct tc_trace *trace = handle->file->trace;
	const struct tc_api_selection *chosen = &t->selection;

	t->file = tc_api_file_get(handle->file);
	TC_TRY(tc_api_selection_import(handle, selection, &t->selection));
	if (chosen->nr_events)
		return tc_error_new(TC_EUSAGE, "a table is picked by its name, not by a selection");
	t->context = (struct tc_sql_context){
		.trace = trace,
		.schema = handle->source->schema,
		.options = { .selection = &chosen->rows,
			     .only_source = chosen->only_source,
			     .only_clock_of = chosen->only_source ?:
								    tc_spans_default_clock(trace) },
	};
	return tc_selection_range(&chosen->rows, trace, &t->context.from, &t->context.to);
}

struct tracecmd_error *tracecmd_input_arrow(struct tracecmd_input *handle, const char *table,
					    const struct tracecmd_selection *selection,
					    const struct tracecmd_arrow_options *options,
					    struct ArrowArrayStream *stream)
{
	TC_AUTO(tc_arrow_source) *source = NULL;
	struct tracecmd_arrow_options given;
	struct table_source *t;

	TC_API_REQUIRE(stream);
	stream->release = NULL;
	TC_API_REQUIRE(handle && table);
	TC_API_TRY(tc_api_import(&given, sizeof(given), options, "tracecmd_arrow_options"));
	TC_API_TRY(tc_api_check_flags(given.flags, TRACECMD_ARROW_ALL_COLUMNS,
				      "tracecmd_arrow_options"));
	TC_API_TRY_ALLOC(t = calloc(1, sizeof(*t)));
	source = &t->source;
	source->fill = fill_from_table;
	source->free = free_table_source;
	t->range = (struct tc_time_range){ given.ts_start, given.ts_end - 1 };
	TC_API_TRY(set_scope(t, handle, selection));
	TC_API_TRY(describe(t, handle->source, table));
	if (t->table.kinds && t->selection.rows.nr_filters)
		return tc_api_error(tc_error_new(TC_EUSAGE, "%s takes no filter of events", table));
	TC_API_TRY(choose_columns(t, &given));
	source->at_end = t->range.from > t->range.to;
	if (!source->at_end)
		TC_API_TRY(open_scan(t));
	tc_arrow_export(TC_TAKE(source), stream);
	return NULL;
}

struct tracecmd_error *tracecmd_input_checkpoints(struct tracecmd_input *handle, uint64_t *times,
						  size_t capacity, size_t *count)
{
	TC_API_REQUIRE(handle && count && (times || !capacity));
	return tc_api_error(tc_checkpoints_times(handle->file->trace, times, capacity, count));
}
