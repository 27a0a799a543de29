/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Event types, their fields, and the values in a row. */
#include "api/events.h"

#include "api/input.h"
#include "base/suggest.h"

static const struct tc_event *event_of(const struct tracecmd_event *event)
{
	return (const struct tc_event *)event;
}

static const struct tc_field *field_of(const struct tracecmd_field *field)
{
	return (const struct tc_field *)field;
}

size_t tracecmd_input_nr_events(struct tracecmd_input *handle)
{
	return tc_schema_nr_events(handle->source->schema);
}

const struct tracecmd_event *tracecmd_input_event_at(struct tracecmd_input *handle, size_t index)
{
	if (index >= tracecmd_input_nr_events(handle))
		return NULL;
	return tc_api_event(tc_schema_event_at(handle->source->schema, index));
}

struct tc_error *tc_api_find_event(const struct tc_source *source, const char *text,
				   const struct tc_event **out)
{
	size_t split = strcspn(text, ":/");
	const char *name = text[split] ? text + split + 1 : text;
	TC_AUTO_FREE char *system = NULL;
	struct tc_suggest suggest = { .wanted = name };

	if (text[split])
		TC_TRY_ALLOC(system = strndup(text, split));
	*out = tc_schema_find(source->schema, system, name);
	if (*out)
		return NULL;

	for (size_t i = 0; i < tc_schema_nr_events(source->schema); i++) {
		const char *its_system, *its_name;

		tc_schema_event_names(source->schema, i, &its_system, &its_name);
		if (!tc_streq(its_name, name))
			tc_suggest_offer(&suggest, its_name);
		else if (!system || tc_streq(its_system, system))
			TC_TRY(tc_error_wrap(tc_schema_event_error(source->schema, i), "%s",
					     tc_file_name(source->file)));
	}
	return tc_suggest_hint(&suggest, tc_error_new(TC_EUSAGE, "%s has no event type '%s'",
						      tc_file_name(source->file), text));
}

struct tracecmd_error *tracecmd_input_find_event(struct tracecmd_input *handle, const char *name,
						 const struct tracecmd_event **event)
{
	const struct tc_event *found = NULL;

	TC_API_REQUIRE(handle && name && event);
	*event = NULL;
	TC_API_TRY(tc_api_find_event(handle->source, name, &found));
	*event = tc_api_event(found);
	return NULL;
}

uint32_t tracecmd_event_id(const struct tracecmd_event *event)
{
	return event_of(event)->id;
}

const char *tracecmd_event_system(const struct tracecmd_event *event)
{
	return event_of(event)->system;
}

const char *tracecmd_event_name(const struct tracecmd_event *event)
{
	return event_of(event)->name;
}

const char *tracecmd_event_format(const struct tracecmd_event *event, size_t *length)
{
	*length = event_of(event)->text.size;
	return event_of(event)->text.data;
}

const struct tracecmd_field *tracecmd_event_field(const struct tracecmd_event *event,
						  const char *name)
{
	return event ? (const struct tracecmd_field *)tc_event_field(event_of(event), name) : NULL;
}

const struct tracecmd_field *tracecmd_event_field_at(const struct tracecmd_event *event,
						     size_t index)
{
	if (!event || index >= event_of(event)->nr_fields)
		return NULL;
	return (const struct tracecmd_field *)&event_of(event)->fields[index];
}

const char *tracecmd_field_name(const struct tracecmd_field *field)
{
	return field_of(field)->name;
}

const char *tracecmd_field_type(const struct tracecmd_field *field)
{
	return field_of(field)->type;
}

uint32_t tracecmd_field_flags(const struct tracecmd_field *field)
{
	const struct tc_field *f = field_of(field);

	return (f->flags & TC_FIELD_SIGNED ? TRACECMD_FIELD_SIGNED : 0) |
	       (f->flags & TC_FIELD_POINTER ? TRACECMD_FIELD_POINTER : 0) |
	       (f->flags & TC_FIELD_ARRAY ? TRACECMD_FIELD_ARRAY : 0) |
	       (f->flags & TC_FIELD_STRING ? TRACECMD_FIELD_STRING : 0) |
	       (tc_starts_with(f->name, "common_") ? TRACECMD_FIELD_COMMON : 0);
}

size_t tracecmd_field_width(const struct tracecmd_field *field)
{
	return field_of(field)->element_size;
}

bool tc_api_import_row(const struct tc_source *source, const struct tracecmd_row *row,
		       struct tc_row *out)
{
	if (row->cpu >= source->buffer->nr_cpus)
		return false;
	if (!tc_row_init(out, source, row->cpu, row->ts, row->data, row->size))
		*out = (struct tc_row){ .data = row->data,
					.size = row->size,
					.cpu = row->cpu,
					.source = source->index };
	out->ts = row->ts;
	out->lost = row->lost;
	out->comm = row->comm;
	return true;
}

uint64_t tracecmd_row_number(const struct tracecmd_row *row, const struct tracecmd_field *field)
{
	return tc_field_number(field_of(field), row->data, row->size);
}

uint64_t tracecmd_row_element(const struct tracecmd_row *row, const struct tracecmd_field *field,
			      size_t index)
{
	const struct tc_field *f = field_of(field);
	size_t size;
	const uint8_t *bytes = tracecmd_row_bytes(row, field, &size);
	uint64_t value;

	if (!f || !f->element_size || index >= size / f->element_size)
		return 0;
	value = tc_load(bytes + index * f->element_size, f->element_size, f->swap);
	return f->flags & TC_FIELD_SIGNED ? (uint64_t)tc_sign_extend(value, f->element_size) :
					    value;
}

const void *tracecmd_row_bytes(const struct tracecmd_row *row, const struct tracecmd_field *field,
			       size_t *size)
{
	struct tc_blob bytes = tc_field_bytes(field_of(field), row->data, row->size);

	*size = bytes.size;
	return bytes.data;
}

const char *tracecmd_row_string(const struct tracecmd_row *row, const struct tracecmd_field *field,
				size_t *length)
{
	struct tc_blob text = tc_field_string(field_of(field), row->data, row->size);

	*length = text.size;
	return text.data;
}
