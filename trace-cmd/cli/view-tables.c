/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What is asked about a selection: its events, the analyses' tables, and SQL. */
#include <inttypes.h>

#include "analyze/describe.h"
#include "analyze/latency.h"
#include "analyze/request.h"
#include "base/escape.h"
#include "cli/shared-options.h"
#include "cli/view.h"
#include "render/formatter.h"
#include "sql/query.h"

#define MAX_EXACT (INT64_C(1) << 53) /* of JavaScript's numbers */
#define MAX_ANSWER (32U << 20)
#define MAX_ROWS 100000
#define MAX_EVENTS 5000

/* Zeroed is empty. */
struct asked_scope {
	struct view_file *file;
	struct tc_selection selection;
	struct tc_span_options spans;
	int64_t limit;
};

static void free_scope(struct asked_scope *scope)
{
	tc_selection_free(&scope->selection);
}

#define AUTO_SCOPE __attribute__((cleanup(free_scope))) struct asked_scope

/* An end at or past the trace's own is left open, as on a command line that does not give it. */
static struct tc_error *read_scope(struct view_question *q, int64_t limit, int64_t max_limit,
				   struct asked_scope *scope)
{
	struct tc_selection *selection = &scope->selection;
	uint64_t from = 0, to = UINT64_MAX;
	int64_t file = 0;

	scope->limit = limit;
	TC_TRY(view_number(q, "limit", 1, max_limit, &scope->limit));
	TC_TRY(view_number(q, "file", 0, (int64_t)q->view->nr_files - 1, &file));
	TC_TRY(view_time(q, "from", &from));
	TC_TRY(view_time(q, "to", &to));
	selection->from = (struct tc_time_bound){ from > q->view->start, .value = from };
	selection->to = (struct tc_time_bound){ to < q->view->end, .value = to };
	for (const struct cli_option *row = cli_selection_options; row->kind; row++) {
		const char *value;

		for (size_t at = 0; row->call && (value = view_parameter(q, row->name, &at));)
			TC_TRY(tc_error_wrap(row->call(selection, value), "%s", row->name));
	}
	scope->file = &q->view->files[file];
	scope->spans = scope->file->scope;
	scope->spans.selection = selection;
	return NULL;
}

struct event_list {
	struct view_question *q;
	struct tc_trace *trace;
	struct tc_stream *stream;
	struct tc_formatter *formatter;
	size_t file; /* the one that is read, unless all are */
	int64_t skip, left;
	bool more;
	struct tc_buf text;
	/* The last row of a batch took in this one, which is yet to come. */
	const uint8_t *folded;
};

static void free_event_list(struct event_list *list)
{
	tc_formatter_free(list->formatter);
	tc_stream_free(list->stream);
	tc_buf_free(&list->text);
}

static bool is_on_axis(const struct event_list *list, const struct tc_row *row)
{
	const struct tc_source *source = &list->trace->sources[row->source];
	const struct view_file *file = &list->q->view->files[list->file + source->input];

	return tc_span_options_read(&file->scope, &file->trace->sources[source->buffer_index]);
}

static struct tc_error *put_event(struct event_list *list, struct tc_batch *batch, size_t index)
{
	struct tc_row *row = &batch->rows[index], *next = row + 1, peeked;
	struct tc_buf *out = &list->q->out;

	while (next < batch->rows + batch->nr_rows && next->source != row->source)
		next++;
	if (next == batch->rows + batch->nr_rows)
		next = tc_stream_peek(list->stream, row->source, &peeked) ? &peeked : NULL;
	list->text.len = 0;
	TC_TRY(tc_formatter_line(list->formatter, row, next, &list->text));
	if (next == &peeked && peeked.flags & TC_ROW_HIDDEN)
		list->folded = peeked.data;
	if (list->skip) {
		list->skip--;
		return NULL;
	}
	view_put(out, "{\"time\":");
	view_put_time(list->q, row->ts);
	tc_buf_printf(out, ",\"file\":%zu,\"cpu\":%u,\"pid\":%d,\"text\":",
		      list->file + list->trace->sources[row->source].input, row->cpu, row->pid);
	tc_escape_json(out, list->text.data, list->text.len - !!list->text.len);
	tc_buf_putc(out, '}');
	list->left--;
	return NULL;
}

static struct tc_error *put_events(struct event_list *list)
{
	while (!list->more) {
		TC_AUTO(tc_batch) *batch = NULL;

		TC_TRY(tc_stream_next(list->stream, &batch));
		if (!batch)
			break;
		for (size_t i = 0; i < batch->nr_rows && !list->more; i++) {
			const struct tc_row *row = &batch->rows[i];

			if (row->data == list->folded) {
				list->folded = NULL;
				continue;
			}
			if (row->flags & TC_ROW_HIDDEN || !is_on_axis(list, row))
				continue;
			list->more = !list->left || list->q->out.len > MAX_ANSWER;
			if (!list->more)
				TC_TRY(put_event(list, batch, i));
		}
	}
	return NULL;
}

struct tc_error *view_answer_events(struct view_question *q)
{
	AUTO_SCOPE scope = { 0 };
	struct tc_selection *selection = &scope.selection;
	__attribute__((cleanup(free_event_list))) struct event_list list = { .q = q };
	const char *text;

	TC_TRY(read_scope(q, 200, MAX_EVENTS, &scope));
	TC_TRY(view_number(q, "skip", 0, INT64_MAX, &list.skip));
	for (size_t at = 0; (text = view_parameter(q, "filter", &at));) {
		TC_TRY_ALLOC(TC_PUSH(selection->filters, selection->nr_filters));
		selection->filters[selection->nr_filters - 1] =
			(struct tc_filter_spec){ text, .input = -1 };
	}
	list.left = scope.limit;
	list.file = scope.file - q->view->files;
	list.trace = q->view->merged && !view_parameter(q, "file", NULL) ? q->view->merged :
									   scope.file->trace;
	TC_TRY(tc_formatter_new(list.trace, &(struct tc_formatter_options){ .ctx = &q->view->ctx },
				&list.formatter));
	TC_TRY(tc_stream_new(list.trace,
			     &(struct tc_stream_options){ selection, .naming = TC_NAMING_SAVED },
			     &list.stream));
	view_put(&q->out, "{\"events\":[");
	TC_TRY(put_events(&list));
	tc_buf_printf(&q->out, "],\"more\":%s}", list.more ? "true" : "false");
	return NULL;
}

static void put_value(struct view_question *q, struct tc_datum value, bool is_time)
{
	struct tc_buf *out = &q->out;
	bool is_signed = value.type == TC_DATUM_INT;

	if (value.type == TC_DATUM_NULL) {
		view_put(out, "null");
	} else if (value.type == TC_DATUM_REAL) {
		view_put_real(out, value.real);
	} else if (value.type == TC_DATUM_BLOB) {
		view_put(out, "\"");
		for (size_t i = 0; i < value.size; i++)
			tc_buf_printf(out, "%02x", (uint8_t)value.bytes[i]);
		tc_buf_putc(out, '"');
	} else if (!is_signed && value.type != TC_DATUM_UINT) {
		view_put(out, "");
		tc_escape_json(out, value.bytes, tc_datum_size(&value));
	} else if (is_time) {
		view_put_time(q, value.unsigned_number);
	} else if (value.number <= MAX_EXACT && value.number >= (is_signed ? -MAX_EXACT : 0)) {
		view_put_number(out, value.number);
	} else {
		view_put(out, "");
		tc_buf_printf(out, is_signed ? "\"%" PRId64 "\"" : "\"%" PRIu64 "\"", value.number);
	}
}

/* SQL's columns have no units, so a time is known by its name and by its value in the first row. */
static enum tc_unit unit_of(const struct viewer *view, const struct tc_column *column,
			    const struct tc_datum *first)
{
	static const char *const names[] = { "ts", "time", "start", "end" };
	size_t length = strcspn(column->name, "_");
	const char *rest = column->name + length;

	if (column->type != TC_DATUM_NULL)
		return column->unit;
	if (!first || first->type != TC_DATUM_INT || first->unsigned_number < view->start ||
	    first->unsigned_number > view->end ||
	    (*rest && !tc_streq(rest, view->in_ticks ? "_ticks" : "_ns")))
		return TC_UNIT_NONE;
	for (size_t i = 0; i < TC_ARRAY_SIZE(names); i++) {
		if (length == strlen(names[i]) && tc_starts_with(column->name, names[i]))
			return TC_UNIT_TIME;
	}
	return TC_UNIT_NONE;
}

static struct tc_error *put_table(struct view_question *q, const char *name,
				  const struct tc_table *table, int64_t limit)
{
	static const char *const units[] = {
		[TC_UNIT_NONE] = "",
		[TC_UNIT_COUNT] = "count",
		[TC_UNIT_DURATION] = "duration",
		[TC_UNIT_TIME] = "time",
		[TC_UNIT_PERCENT] = "percent",
		[TC_UNIT_BYTES] = "bytes",
	};
	TC_AUTO_FREE enum tc_unit *unit = calloc(table->nr_columns + 1, sizeof(*unit));
	TC_AUTO_CURSOR cursor = { .table = table };
	bool more = tc_table_next(&cursor);
	struct tc_buf *out = &q->out;

	TC_TRY_ALLOC(unit);
	view_put_name(out, name);
	view_put(out, "{\"columns\":[");
	for (size_t i = 0; i < table->nr_columns; i++) {
		unit[i] = unit_of(q->view, &table->columns[i], more ? &cursor.row[i] : NULL);
		view_put(out, "{\"name\":");
		view_put_text(out, table->columns[i].name);
		tc_buf_printf(out, ",\"unit\":\"%s\",\"detail\":%s}", units[unit[i]],
			      table->columns[i].detail ? "true" : "false");
	}
	tc_buf_puts(out, "],\"rows\":[");
	for (; more && limit && out->len < MAX_ANSWER; more = tc_table_next(&cursor), limit--) {
		view_put(out, "[");
		for (size_t i = 0; i < table->nr_columns; i++)
			put_value(q, cursor.row[i], unit[i] == TC_UNIT_TIME);
		tc_buf_putc(out, ']');
	}
	tc_buf_printf(out, "],\"more\":%s}", more ? "true" : "false");
	return TC_TAKE(cursor.err);
}

static void end_result(struct view_question *q)
{
	tc_buf_puts(&q->out, "},\"notes\":");
	view_put_texts(&q->out, &q->notes);
	tc_buf_putc(&q->out, '}');
}

static struct tc_error *put_lone_table(struct view_question *q, const char *name,
				       const struct tc_table *table, int64_t limit)
{
	view_put(&q->out, "{\"tables\":{");
	TC_TRY(put_table(q, name, table, limit));
	end_result(q);
	return NULL;
}

static bool is_asked_for(const struct view_question *q, const char *table)
{
	const char *name;

	for (size_t at = 0; (name = view_parameter(q, "table", &at));) {
		if (tc_streq(name, table))
			return true;
	}
	return !view_parameter(q, "table", NULL);
}

struct tc_error *view_answer_analysis(struct view_question *q)
{
	AUTO_SCOPE scope = { 0 };
	__attribute__((cleanup(tc_request_free))) struct tc_request request = { .confined = true };
	const struct tc_analysis_type *type;
	const char *argument;

	TC_TRY(read_scope(q, 1000, MAX_ROWS, &scope));
	TC_TRY(tc_analysis_find(view_parameter(q, "name", NULL) ?: "", &type));
	TC_TRY(tc_request_init(&request, type));
	for (size_t at = 0; (argument = view_parameter(q, "arg", &at));)
		TC_TRY(tc_request_set(&request, argument));
	if (type->uses_host && scope.file->host)
		TC_TRY_ALLOC(request.host_path = strdup(scope.file->host->path));
	TC_TRY(tc_request_run(&request, scope.file->trace, &scope.spans));
	TC_TRY(tc_request_answer(&request, NULL));
	view_put(&q->out, "{\"tables\":{");
	for (size_t i = 0; i < request.result.nr_tables; i++) {
		const struct tc_table *table = &request.result.tables[i];

		if (is_asked_for(q, table->name))
			TC_TRY(put_table(q, table->name, table, scope.limit));
	}
	end_result(q);
	return NULL;
}

struct tc_error *view_answer_sql(struct view_question *q)
{
	AUTO_SCOPE scope = { 0 };
	TC_AUTO(tc_query) *query = NULL;

	TC_TRY(read_scope(q, 1000, MAX_ROWS, &scope));
	TC_TRY(tc_query_new_confined(scope.file->trace, view_parameter(q, "q", NULL) ?: "",
				     &scope.spans, &query));
	return put_lone_table(q, "result", tc_query_table(query), scope.limit);
}

/* The longest, and one more if there is one. */
struct longest_spans {
	struct tc_span *spans;
	size_t count, limit;
};

static void free_longest(struct longest_spans *longest)
{
	free(longest->spans);
}

static int longest_first(const void *a, const void *b)
{
	const struct tc_span *one = a, *other = b;

	if (one->duration != other->duration)
		return one->duration > other->duration ? -1 : 1;
	return (one->start > other->start) - (one->start < other->start);
}

static void trim(struct longest_spans *longest)
{
	qsort(longest->spans, longest->count, sizeof(*longest->spans), longest_first);
	longest->count = TC_MIN(longest->count, longest->limit + 1);
}

static struct tc_error *fill_cases(void *owner, struct tc_table_cursor *cursor)
{
	const struct longest_spans *longest = owner;
	TC_AUTO_BUF name = { 0 };
	const struct tc_span *span;
	size_t i;

	if (!tc_table_part(cursor, longest->count, &i))
		return NULL;
	span = &longest->spans[i];
	tc_describe_name(&name, span);
	return TC_TABLE_ADD(cursor, tc_datum_uint(span->start), tc_datum_uint(span->duration),
			    tc_datum_bytes(TC_DATUM_TEXT, name.data, name.len),
			    tc_datum_name(span->comm), tc_datum_int(span->pid),
			    tc_datum_uint(span->cpu));
}

static struct tc_error *find_cases(struct view_question *q, struct tc_spans *engine,
				   struct longest_spans *longest)
{
	const char *wanted = view_parameter(q, "name", NULL);
	int64_t least = 0, below = INT64_MAX;
	const struct tc_span_batch *batch;
	TC_AUTO_BUF name = { 0 };

	TC_TRY(view_number(q, "least", 0, INT64_MAX, &least));
	TC_TRY(view_number(q, "below", 0, INT64_MAX, &below));
	do {
		TC_TRY(tc_spans_next(engine, &batch));
		for (size_t i = 0; batch && i < batch->nr_spans; i++) {
			const struct tc_span *span = &batch->spans[i];

			if (span->duration < (uint64_t)least || span->duration >= (uint64_t)below)
				continue;
			name.len = 0;
			if (wanted)
				tc_describe_name(&name, span);
			if (wanted && !tc_streq(wanted, tc_buf_str(&name)))
				continue;
			longest->spans[longest->count++] = *span;
			if (longest->count == 2 * longest->limit + 2) {
				trim(longest);
				least = (int64_t)longest->spans[longest->limit].duration;
			}
		}
	} while (batch);
	trim(longest);
	return NULL;
}

struct tc_error *view_answer_cases(struct view_question *q)
{
	static const struct tc_column columns[] = {
		TC_UINT("start", TIME), TC_UINT("duration", DURATION),
		TC_TEXT("name"),	TC_TEXT("comm"),
		TC_INT("pid"),		TC_UINT("cpu", NONE),
	};
	__attribute__((cleanup(free_longest))) struct longest_spans longest = { 0 };
	const struct tc_table table = { "cases", TC_COLUMNS(columns), fill_cases,
					.owner = &longest };
	const struct tc_latency_kind *kind;
	AUTO_SCOPE scope = { 0 };
	TC_AUTO(tc_spans) *engine = NULL;

	TC_TRY(read_scope(q, 1000, MAX_ROWS, &scope));
	TC_TRY(tc_latency_kind_find(view_parameter(q, "kind", NULL) ?: "", &kind));
	scope.spans.kinds = kind->span == TC_SPAN_IRQ ? TC_SPANS_INTERRUPT :
							TC_SPAN_BIT(kind->span);
	longest.limit = scope.limit;
	TC_TRY_ALLOC(longest.spans = calloc(2 * longest.limit + 2, sizeof(*longest.spans)));
	TC_TRY(tc_spans_new(scope.file->trace, &scope.spans, &engine));
	TC_TRY(find_cases(q, engine, &longest));
	return put_lone_table(q, "cases", &table, scope.limit);
}
