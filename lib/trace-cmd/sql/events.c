/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The table `events`, and that of each event type. */
#include "sql/events.h"

#include <inttypes.h>
#include <strings.h>

#include "render/formatter.h"
#include "render/user-code.h"
#include "render/values.h"
#include "stream/tasks.h"

enum what {
	TS,
	CPU,
	PID,
	COMM,
	SYSTEM,
	NAME,
	TEXT,
	STACK,
	INSTANCE,
	FLAGS,
	PREEMPT_COUNT,
	LOST,
	TGID,
	FIELD,
};

static const struct tc_sql_column leading_columns[] = {
	{ .name = "ts", .type = TC_DATUM_INT, .role = TC_SQL_TIME, .what = TS },
	{ .name = "cpu", .type = TC_DATUM_INT, .role = TC_SQL_CPU, .what = CPU },
	{ .name = "pid", .type = TC_DATUM_INT, .what = PID },
	{ .name = "comm", .type = TC_DATUM_TEXT, .what = COMM },
};

static const struct tc_sql_column naming_columns[] = {
	{ .name = "system", .type = TC_DATUM_TEXT, .what = SYSTEM },
	{ .name = "name", .type = TC_DATUM_TEXT, .what = NAME },
};

static const struct tc_sql_column trailing_columns[] = {
	{ .name = "text", .type = TC_DATUM_TEXT, .what = TEXT, .hidden = true },
	{ .name = "stack", .type = TC_DATUM_TEXT, .what = STACK },
	{ .name = "instance", .type = TC_DATUM_TEXT, .what = INSTANCE, .hidden = true },
	{ .name = "common_flags", .type = TC_DATUM_INT, .what = FLAGS, .hidden = true },
	{ .name = "common_preempt_count",
	  .type = TC_DATUM_INT,
	  .what = PREEMPT_COUNT,
	  .hidden = true },
	{ .name = "lost_before", .type = TC_DATUM_INT, .what = LOST, .hidden = true },
};

static const struct tc_sql_column tgid_column = {
	.name = "tgid", .type = TC_DATUM_INT, .what = TGID, .hidden = true
};

/* An event's stack is in up to two rows, which follow it in either order. */
enum { KERNEL_PART, USER_PART, NR_STACK_PARTS };

struct stack {
	const struct tc_row *parts[NR_STACK_PARTS];
};

struct event_scan {
	struct tc_sql_scan scan;
	struct tc_sql_table *table;
	struct tc_selection selection;
	uint32_t cpu;
	struct tc_stream *stream; /* NULL if nothing is selected */
	/* While it is set, names come from the file's list, and `stream` has none: see
	 * next_batch(). */
	bool uses_saved_names;
	struct tc_stream *nameless; /* afterwards; its batches may be in use */
	struct tc_stream_options options;
	const struct tc_event *events[1 + NR_STACK_PARTS];
	uint64_t nr_read;
	struct tc_batch *batch, *ahead; /* a row's stack may be in the batch after its own */
	const struct tc_row *rows; /* of this table, in the batch */
	size_t nr_rows;
	bool tells_if_empty, started;

	/* For `stack`. */
	const struct tc_event *stack_events[NR_STACK_PARTS];
	struct tc_event_stack joined;
	struct stack *stacks; /* for each of `rows` */
	struct stack *following; /* for each context of each lane; NULL if no stack is wanted */

	/* The last row of the batch before, and how many before it had its time and its CPU. */
	struct tc_row last;
	uint64_t last_repeats;

	struct tc_formatter *formatter;
	struct tc_column_reader reader;
	struct tc_buf text;
};

static struct event_scan *event_scan_of(struct tc_sql_scan *scan)
{
	return TC_CONTAINER_OF(scan, struct event_scan, scan);
}

const struct tc_row *tc_sql_event_rows(struct tc_sql_scan *scan)
{
	return event_scan_of(scan)->rows;
}

static const struct tc_source *source_of(const struct event_scan *s, const struct tc_row *row)
{
	return &s->table->context->trace->sources[row->source];
}

static struct tc_datum take_text(struct event_scan *s)
{
	s->scan.err = tc_error_first(s->scan.err, tc_buf_error(&s->text));
	return tc_datum_bytes(TC_DATUM_TEXT, s->text.data, s->text.len);
}

/* These three stay out of line, so that the plain columns need no registers saved. */
static __attribute__((noinline)) struct tc_datum get_text(struct event_scan *s,
							  const struct tc_row *row)
{
	s->scan.err = tc_error_first(s->scan.err, tc_formatter_body(s->formatter, row, &s->text));
	return take_text(s);
}

static __attribute__((noinline)) struct tc_datum get_stack(struct event_scan *s,
							   const struct stack *stack)
{
	struct tc_event_stack *joined = &s->joined;

	if (!stack->parts[KERNEL_PART] && !stack->parts[USER_PART])
		return tc_datum_name(NULL);
	tc_event_stack_clear(joined);
	for (size_t i = 0; i < NR_STACK_PARTS; i++) {
		const struct tc_row *part = stack->parts[i];

		if (part)
			tc_event_stack_add(joined, tc_row_scope(s->table->context->trace, part),
					   part->event, part->data, part->size);
	}
	s->text.failed |= joined->frames.failed;
	for (size_t i = 0; !joined->frames.failed && i < tc_event_stack_count(joined); i++) {
		tc_buf_puts(&s->text, i ? "\n" : "");
		tc_print_frame_levels(&joined->scope, tc_event_stack_frame(joined, i), &s->text);
	}
	return take_text(s);
}

static __attribute__((noinline)) struct tc_datum get_field(struct event_scan *s,
							   const struct tc_row *row,
							   const struct tc_event_column *column)
{
	const struct tc_field *field = column->field;
	struct tc_datum value;

	if (TC_UNLIKELY(field && field->offset + field->size > row->size))
		return tc_datum_name(NULL);
	value = tc_column_value(&s->reader, &s->table->fields, column, row);
	if (TC_UNLIKELY(s->reader.text.failed))
		s->scan.err = tc_error_first(s->scan.err, tc_error_nomem());
	if (TC_LIKELY(value.type != TC_DATUM_BLOB) || tc_column_is_bytes(column))
		return value;
	/* As JSON, for SQLite's ->> and json_each(). */
	tc_column_put_array(&s->text, column, value, ',', true);
	return take_text(s);
}

static struct tc_datum get_event_column(struct tc_sql_scan *scan, size_t index,
					const struct tc_sql_column *column)
{
	struct event_scan *s = event_scan_of(scan);
	const struct tc_row *row = &s->rows[index];

	s->text.len = 0;
	switch (column->what) {
	case TS:
		return tc_datum_int((int64_t)row->ts);
	case CPU:
		return tc_datum_int(row->cpu);
	case PID:
		return tc_datum_int(row->pid);
	case COMM:
		return tc_datum_name(row->comm);
	case SYSTEM:
		return tc_datum_name(row->event ? row->event->system : NULL);
	case NAME:
		return tc_datum_name(row->event ? row->event->name : NULL);
	case TEXT:
		return get_text(s, row);
	case STACK:
		return s->stacks ? get_stack(s, &s->stacks[index]) : tc_datum_name(NULL);
	case INSTANCE:
		return tc_datum_name(source_of(s, row)->buffer->name);
	case FLAGS:
		return row->event ? tc_datum_int(row->data[2]) : tc_datum_name(NULL);
	case PREEMPT_COUNT:
		return row->event ? tc_datum_int(row->data[3]) : tc_datum_name(NULL);
	case LOST:
		return tc_datum_int(row->lost);
	case TGID:
		return tc_sql_tgid(s->table, row->source, row->pid);
	default:
		return get_field(s, row, column->field);
	}
}

static inline struct tc_datum get_plain_field(const struct tc_row *row,
					      const struct tc_field *field, bool is_text)
{
	struct tc_blob text;

	if (TC_UNLIKELY(field->offset + field->size > row->size))
		return tc_datum_name(NULL);
	if (!is_text)
		return tc_datum_int((int64_t)tc_field_number(field, row->data, row->size));
	text = tc_row_string(row, field);
	return tc_datum_bytes(TC_DATUM_TEXT, text.data, text.size);
}

static bool get_event_columns(struct tc_sql_scan *scan, size_t first, size_t count,
			      const struct tc_sql_column *column, struct tc_datum *out)
{
	const struct tc_row *rows = event_scan_of(scan)->rows + first;
	struct tc_field field;

	switch (column->what) {
	case NAME:
		TC_SQL_GIVE_EACH(out, count, i,
				 tc_datum_name(rows[i].event ? rows[i].event->name : NULL));
	case TEXT:
	case STACK:
		return false;
	case FIELD:
		break;
	default:
		TC_SQL_GIVE_EACH(out, count, i, get_event_column(scan, first + i, column));
	}
	if (!column->field->field)
		return false;
	field = *column->field->field;
	if (column->field->kind == TC_COLUMN_NUMBER)
		TC_SQL_GIVE_EACH(out, count, i, get_plain_field(&rows[i], &field, false));
	if (column->field->kind == TC_COLUMN_STRING)
		TC_SQL_GIVE_EACH(out, count, i, get_plain_field(&rows[i], &field, true));
	return false;
}

static bool same_moment(const struct tc_row *a, const struct tc_row *b)
{
	return a->ts == b->ts && a->cpu == b->cpu && a->source == b->source;
}

/* A CPU's rows of one time come together. */
static uint64_t repeats_before(const struct event_scan *s, size_t index)
{
	size_t first = index;

	while (first && same_moment(&s->rows[first - 1], &s->rows[index]))
		first--;
	if (!first && s->started && same_moment(&s->last, &s->rows[index]))
		return index + s->last_repeats + 1;
	return index - first;
}

static uint64_t identify_event(struct tc_sql_scan *scan, size_t index)
{
	const struct event_scan *s = event_scan_of(scan);
	const struct tc_row *row = &s->rows[index];

	return tc_sql_mix(tc_sql_mix(0, row->ts),
			  repeats_before(s, index) << 32 | (uint32_t)row->source << 16 | row->cpu);
}

/*
 * Going backwards, gathers the rows of a stack until their event comes, in its own context on its
 * own CPU. The stack of one of those rows is that row.
 */
static struct stack stack_of(struct event_scan *s, const struct tc_row *row)
{
	size_t lane = source_of(s, row)->first_lane + row->cpu;
	struct stack *following = &s->following[lane * TC_NR_CONTEXTS];
	struct stack *slot = &following[tc_context_of(row->event ? row->data[2] : 0)];
	struct stack found = *slot;
	size_t part = 0;

	while (part < NR_STACK_PARTS && (!row->event || row->event != s->stack_events[part]))
		part++;
	if (part == NR_STACK_PARTS || row->flags & TC_ROW_ORPHAN)
		*slot = (struct stack){ 0 };
	else
		slot->parts[part] = row;
	if (part < NR_STACK_PARTS) {
		found = (struct stack){ 0 };
		found.parts[part] = row;
	}
	/* What follows a gap may belong to an event that was lost. */
	if (TC_UNLIKELY(row->lost || row->flags & TC_ROW_AFTER_DAMAGE))
		memset(following, 0, TC_NR_CONTEXTS * sizeof(*following));
	return found;
}

/* Finds the stacks, and leaves in `rows` only the rows that belong to the table. */
static struct tc_error *attach_stacks(struct event_scan *s)
{
	const struct tc_event *only = s->table->event;
	size_t count = s->batch->nr_rows, first = count;
	/* Copies of the rows, and then their stacks. */
	struct tc_row *rows =
		reallocarray((void *)s->rows, count, sizeof(*rows) + sizeof(struct stack));
	struct stack *stacks;

	TC_TRY_ALLOC(rows);
	stacks = (struct stack *)(rows + count);
	memset(s->following, 0,
	       sizeof(*s->following) * s->table->context->trace->nr_lanes * TC_NR_CONTEXTS);
	for (size_t i = s->ahead ? s->ahead->nr_rows : 0; i--;)
		stack_of(s, &s->ahead->rows[i]);
	for (size_t i = count; i--;) {
		const struct tc_row *row = &s->batch->rows[i];
		struct stack stack = stack_of(s, row);

		if (only && row->event != only)
			continue;
		rows[--first] = *row;
		stacks[first] = stack;
	}
	s->nr_rows = count - first;
	s->rows = memmove(rows, rows + first, s->nr_rows * sizeof(*rows));
	s->stacks = stacks + first;
	return NULL;
}

static bool give_saved_names(const struct event_scan *s, struct tc_batch *batch)
{
	for (struct tc_row *row = batch->rows; row < batch->rows + batch->nr_rows; row++) {
		row->comm = row->comm ?: tc_tasks_saved_name(source_of(s, row)->schema, row->pid);
		if (!row->comm)
			return false;
	}
	return true;
}

/*
 * To learn names, a stream must read every scheduler event. The file mostly has them all, so that
 * stream is opened only at the first task that it lacks, and goes past the rows that were given.
 */
static struct tc_error *next_batch(struct event_scan *s, struct tc_batch **out)
{
	TC_TRY(tc_stream_next(s->stream, out));
	if (!*out || !s->uses_saved_names)
		return NULL;
	if (give_saved_names(s, *out)) {
		s->nr_read += (*out)->nr_rows;
		return NULL;
	}
	s->uses_saved_names = false;
	s->nameless = TC_TAKE(s->stream);
	s->options.naming = TC_NAMING_SAVED;
	TC_TRY(tc_stream_new(s->table->context->trace, &s->options, &s->stream));
	for (;; s->nr_read -= (*out)->nr_rows) {
		tc_batch_free(TC_TAKE(*out));
		TC_TRY(tc_stream_next(s->stream, out));
		if (!*out)
			return NULL;
		if ((*out)->nr_rows > s->nr_read)
			break;
	}
	(*out)->rows += s->nr_read;
	(*out)->nr_rows -= s->nr_read;
	return NULL;
}

static struct tc_error *read_batch(struct event_scan *s)
{
	tc_batch_free(TC_TAKE(s->batch));
	s->nr_rows = 0;
	s->batch = TC_TAKE(s->ahead);
	if (!s->batch)
		TC_TRY(next_batch(s, &s->batch));
	if (!s->batch)
		return NULL;
	if (s->following) {
		TC_TRY(next_batch(s, &s->ahead));
		return attach_stacks(s);
	}
	s->rows = s->batch->rows;
	s->nr_rows = s->batch->nr_rows;
	return NULL;
}

void tc_sql_tell_no_events(struct tc_sql_table *table)
{
	const struct tc_event *event = table->event;

	if (table->told_empty || !event)
		return;
	table->told_empty = true;
	if (tc_streq(event->system, "ftrace"))
		tc_log(table->context->trace->ctx, TC_LOG_WARNING, "the trace has no %s events",
		       event->name);
	else
		tc_log(table->context->trace->ctx, TC_LOG_WARNING,
		       "the trace has no %s events; to get them: trace-cmd record -e %s:%s",
		       event->name, event->system, event->name);
}

static struct tc_error *next_events(struct tc_sql_scan *scan, size_t *count)
{
	struct event_scan *s = event_scan_of(scan);

	*count = 0;
	if (!s->stream)
		return NULL;
	if (s->nr_rows) {
		s->last_repeats = repeats_before(s, s->nr_rows - 1);
		s->last = s->rows[s->nr_rows - 1];
		s->started = true;
	}
	do
		TC_TRY(read_batch(s));
	while (s->batch && !s->nr_rows);
	if (!s->batch && !s->started && s->tells_if_empty)
		tc_sql_tell_no_events(s->table);
	*count = s->nr_rows;
	return NULL;
}

static void free_event_scan(struct tc_sql_scan *scan)
{
	struct event_scan *s = event_scan_of(scan);

	if (s->following)
		free((void *)s->rows);
	tc_batch_free(s->batch);
	tc_batch_free(s->ahead);
	tc_stream_free(s->stream);
	tc_stream_free(s->nameless);
	if (s->formatter)
		tc_formatter_free(s->formatter);
	tc_column_reader_free(&s->reader);
	tc_buf_free(&s->joined.frames);
	tc_buf_free(&s->text);
	free(s->following);
	free(s);
}

static bool uses(const struct tc_sql_table *table, const struct tc_sql_request *request,
		 enum what what)
{
	for (size_t i = 0; i < table->nr_columns; i++) {
		if (table->columns[i].what == what && tc_sql_uses(request->columns, i))
			return true;
	}
	return false;
}

static struct tc_error *start_stream(struct event_scan *s, const struct tc_sql_request *request)
{
	const struct tc_sql_context *context = s->table->context;

	s->events[0] = s->table->event;
	s->uses_saved_names = s->table->event && uses(s->table, request, COMM);
	s->options = (struct tc_stream_options){
		.selection = &s->selection,
		.events = s->events,
		.nr_events = s->events[0] ? 1 : 0,
		.sparse = true,
		.only_source = context->options.only_source,
		.naming = uses(s->table, request, COMM) && !s->uses_saved_names ? TC_NAMING_SAVED :
										  TC_NAMING_NONE,
		.no_threads = request->part_of,
	};

	if (uses(s->table, request, STACK)) {
		s->stack_events[KERNEL_PART] =
			tc_schema_find(context->schema, "ftrace", "kernel_stack");
		s->stack_events[USER_PART] =
			tc_schema_find(context->schema, "ftrace", "user_stack");
	}
	if (s->stack_events[KERNEL_PART] || s->stack_events[USER_PART]) {
		s->following = calloc((size_t)context->trace->nr_lanes * TC_NR_CONTEXTS + 1,
				      sizeof(*s->following));
		TC_TRY_ALLOC(s->following);
	}
	for (size_t part = 0; s->events[0] && part < NR_STACK_PARTS; part++) {
		if (s->stack_events[part])
			s->events[s->options.nr_events++] = s->stack_events[part];
	}
	if (uses(s->table, request, TEXT)) {
		const struct tc_formatter_options text = { .no_plugins = true,
							   .ctx = context->trace->ctx };

		TC_TRY(tc_formatter_new(context->trace, &text, &s->formatter));
	}
	return tc_stream_new(request->part_of ?: context->trace, &s->options, &s->stream);
}

static struct tc_error *open_events(struct tc_sql_table *table,
				    const struct tc_sql_request *request, struct tc_sql_scan **out)
{
	struct event_scan *s = calloc(1, sizeof(*s));
	TC_AUTO(tc_sql_scan) *scan = NULL;

	TC_TRY_ALLOC(s);
	s->scan = (struct tc_sql_scan){ .table = table,
					.next = next_events,
					.get = get_event_column,
					.get_many = get_event_columns,
					.identify = identify_event,
					.free = free_event_scan };
	scan = &s->scan;
	s->table = table;
	s->reader.trace = table->context->trace;
	s->tells_if_empty = tc_sql_wants_all(table->context, request);
	if (tc_sql_narrow(table->context, request->from, request->to, request->cpu, &s->cpu,
			  &s->selection))
		TC_TRY(start_stream(s, request));
	*out = TC_TAKE(scan);
	return NULL;
}

/* The names of tasks, and so the choice of them, depend on what other CPUs did before. */
static bool splits(const struct tc_sql_table *table, const struct tc_sql_request *request)
{
	const struct tc_selection *selection = table->context->options.selection;

	if (request->cpu >= 0 ||
	    (selection && (tc_selection_nr_tasks(selection) || selection->nr_filters)))
		return false;
	for (size_t i = 0; i < table->nr_columns; i++) {
		const struct tc_event_column *field = table->columns[i].field;

		if (tc_sql_uses(request->columns, i) && field && field->kind != TC_COLUMN_NUMBER &&
		    field->kind != TC_COLUMN_STRING)
			return false;
	}
	return !uses(table, request, COMM) && !uses(table, request, TGID) &&
	       !uses(table, request, TEXT) && !uses(table, request, STACK);
}

static bool is_taken(const struct tc_sql_table *table, const char *name)
{
	for (size_t i = 0; i < table->nr_columns; i++) {
		if (strcasecmp(table->columns[i].name, name) == 0)
			return true;
	}
	for (size_t i = 0; i < TC_ARRAY_SIZE(trailing_columns); i++) {
		if (strcasecmp(trailing_columns[i].name, name) == 0)
			return true;
	}
	return false;
}

static struct tc_error *add_field(struct tc_sql_table *table, const struct tc_event_column *field)
{
	struct tc_sql_column column = {
		.name = field->is_derived ? field->name : field->field->name,
		.type = field->kind == TC_COLUMN_NUMBER ? TC_DATUM_INT :
			tc_column_is_bytes(field)	? TC_DATUM_BLOB :
							  TC_DATUM_TEXT,
		.what = FIELD,
		.hidden = field->is_derived,
		.field = field,
	};

	if (is_taken(table, column.name)) {
		TC_AUTO_FREE char *name = tc_format("field_%s", column.name);

		TC_TRY_ALLOC(name && tc_strings_add(&table->names, name));
		column.name = table->names.items[table->names.count - 1];
	}
	/* Only a broken format has two fields of one name. */
	return is_taken(table, column.name) ? NULL : tc_sql_add_column(table, column);
}

static struct tc_error *add_fields(struct tc_sql_table *table, bool derived)
{
	for (size_t i = 0; i < table->fields.count; i++) {
		if (table->fields.items[i].is_derived == derived)
			TC_TRY(add_field(table, &table->fields.items[i]));
	}
	return NULL;
}

struct tc_error *tc_sql_describe_events(struct tc_sql_table *table, const struct tc_event *event)
{
	table->name = event ? event->name : "events";
	table->event = event;
	table->in_time_order = true;
	table->open = open_events;
	table->splits = splits;
	for (size_t i = 0; i < TC_ARRAY_SIZE(leading_columns); i++)
		TC_TRY(tc_sql_add_column(table, leading_columns[i]));
	for (size_t i = 0; !event && i < TC_ARRAY_SIZE(naming_columns); i++)
		TC_TRY(tc_sql_add_column(table, naming_columns[i]));
	if (event)
		TC_TRY(tc_event_columns_init(&table->fields, table->context->schema, event,
					     TC_COLUMNS_ALL | TC_COLUMNS_PADDED_STACKS |
						     TC_COLUMNS_AS_TEXT));
	TC_TRY(add_fields(table, false));
	for (size_t i = 0; i < TC_ARRAY_SIZE(trailing_columns); i++) {
		struct tc_sql_column column = trailing_columns[i];

		/* Without columns for the fields, the text is what shows them. */
		column.hidden &= event || column.what != TEXT;
		TC_TRY(tc_sql_add_column(table, column));
	}
	TC_TRY(add_fields(table, true));
	/* An event's own field of that name keeps it. */
	return is_taken(table, tgid_column.name) ? NULL : tc_sql_add_column(table, tgid_column);
}
