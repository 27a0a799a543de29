/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The columns of event types, and the texts that rows have in them. */
#include "api/events.h"
#include "api/input.h"
#include "render/values.h"
#include "stream/clock.h"

struct column {
	struct tracecmd_column public;
	const struct tc_event_columns *all;
	const struct tc_event_column *meaning;
};

struct type {
	struct tc_event_columns meanings;
	struct column *columns;
	const struct tracecmd_column **list;
};

struct tracecmd_columns {
	struct tc_api_file *file;
	struct tc_schema *schema;
	struct type **types; /* by the event's index, made on first use */
	struct tc_column_reader reader;
};

static void free_type(struct type *type)
{
	if (!type)
		return;
	tc_event_columns_free(&type->meanings);
	free(type->columns);
	free(type->list);
	free(type);
}

TC_DEFINE_AUTO(type, free_type)
TC_DEFINE_AUTO(tracecmd_columns, tracecmd_columns_free)

struct tracecmd_error *tracecmd_columns_new(struct tracecmd_input *handle,
					    struct tracecmd_columns **columns)
{
	TC_AUTO(tracecmd_columns) *made = NULL;

	TC_API_REQUIRE(handle && columns);
	*columns = NULL;
	TC_API_TRY_ALLOC(made = calloc(1, sizeof(*made)));
	made->file = tc_api_file_get(handle->file);
	made->schema = handle->source->schema;
	made->reader.trace = made->file->trace;
	made->types = calloc(tc_schema_nr_events(made->schema) + 1, sizeof(*made->types));
	TC_API_TRY_ALLOC(made->types);
	*columns = TC_TAKE(made);
	return NULL;
}

void tracecmd_columns_free(struct tracecmd_columns *columns)
{
	if (!columns)
		return;
	for (size_t i = 0; columns->types && i < tc_schema_nr_events(columns->schema); i++)
		free_type(columns->types[i]);
	free(columns->types);
	tc_column_reader_free(&columns->reader);
	tc_api_file_put(columns->file);
	free(columns);
}

static enum tracecmd_column_type type_of(const struct tc_event_column *meaning)
{
	if (tc_column_is_text(meaning))
		return TRACECMD_COLUMN_TEXT;
	if (meaning->kind == TC_COLUMN_NUMBER)
		return TRACECMD_COLUMN_NUMBER;
	return tc_column_is_bytes(meaning) ? TRACECMD_COLUMN_BYTES : TRACECMD_COLUMN_NUMBERS;
}

static struct tc_error *make_type(struct tc_schema *schema, const struct tc_event *event,
				  struct type **out)
{
	TC_AUTO(type) *type = calloc(1, sizeof(*type));

	TC_TRY_ALLOC(type);
	TC_TRY(tc_event_columns_init(&type->meanings, schema, event,
				     TC_COLUMNS_ALL | TC_COLUMNS_COMMON |
					     TC_COLUMNS_PADDED_STACKS));
	type->columns = calloc(type->meanings.count + 1, sizeof(*type->columns));
	type->list = calloc(type->meanings.count + 1, sizeof(*type->list));
	TC_TRY_ALLOC(type->columns && type->list);
	for (size_t i = 0; i < type->meanings.count; i++) {
		const struct tc_event_column *meaning = &type->meanings.items[i];

		type->columns[i] = (struct column){
			.public = { .name = meaning->is_derived ? meaning->name :
								  meaning->field->name,
				    .field = (const struct tracecmd_field *)meaning->field,
				    .type = type_of(meaning),
				    .derived = meaning->is_derived },
			.all = &type->meanings,
			.meaning = meaning,
		};
		type->list[i] = &type->columns[i].public;
	}
	*out = TC_TAKE(type);
	return NULL;
}

struct tracecmd_error *tracecmd_columns_list(struct tracecmd_columns *columns,
					     const struct tracecmd_event *event,
					     const struct tracecmd_column *const **list)
{
	static const struct tracecmd_column *const none[] = { NULL };
	const struct tc_event *inner = (const struct tc_event *)event;
	struct type **type;

	TC_API_REQUIRE(columns && list);
	*list = none;
	if (!event)
		return NULL;
	type = &columns->types[TC_MIN(inner->index, tc_schema_nr_events(columns->schema))];
	if (TC_UNLIKELY(!*type || (*type)->meanings.event != inner)) {
		if (inner->index >= tc_schema_nr_events(columns->schema) ||
		    tc_schema_event_at(columns->schema, inner->index) != inner)
			return tc_api_error(
				tc_error_new(TC_EUSAGE, "the event type is not one of %s",
					     tc_file_name(columns->file->trace->files[0])));
		TC_API_TRY(make_type(columns->schema, inner, type));
	}
	*list = (*type)->list;
	return NULL;
}

struct tracecmd_error *tracecmd_columns_text(struct tracecmd_columns *columns,
					     const struct tracecmd_column *column,
					     const struct tracecmd_row *row, const char **text,
					     size_t *length)
{
	const struct column *inner = (const struct column *)column;
	struct tc_datum value;
	struct tc_row read;

	TC_API_REQUIRE(columns && column && row && text && length);
	TC_API_REQUIRE(column->type == TRACECMD_COLUMN_TEXT);
	if (row->event != tc_api_event(inner->all->event) ||
	    row->buffer >= columns->file->trace->nr_sources)
		return tc_api_error(tc_error_new(TC_EUSAGE, "the row is not of %s, which has %s",
						 inner->all->event->name, column->name));
	read = (struct tc_row){ .data = row->data,
				.size = row->size,
				.event = inner->all->event,
				.pid = row->pid,
				.source = row->buffer };
	if (inner->meaning->kind == TC_COLUMN_SYMBOLS)
		read.raw_ts = tc_clock_uncorrect(columns->file->trace->sources[row->buffer].clock,
						 row->cpu, row->ts);
	value = tc_column_value(&columns->reader, inner->all, inner->meaning, &read);
	*text = value.type == TC_DATUM_NULL ? NULL : value.bytes;
	*length = value.size;
	return tc_api_error(tc_buf_error(&columns->reader.text));
}
