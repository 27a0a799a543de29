/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/event.h"

const struct tc_field *tc_event_field(const struct tc_event *event, const char *name)
{
	for (uint32_t i = 0; i < event->nr_fields; i++) {
		if (tc_streq(event->fields[i].name, name))
			return &event->fields[i];
	}
	return NULL;
}

struct extent {
	uint32_t offset, length;
};

/* Where a field claims that its data is. The field itself must lie within the record. */
static struct extent dynamic_extent(const struct tc_field *field, const uint8_t *data,
				    uint32_t size)
{
	uint32_t word = tc_load(data + field->offset, field->size, field->swap);
	struct extent where = { word & 0xffff, word >> 16 };

	if (field->flags & TC_FIELD_RELATIVE)
		where.offset += field->offset + field->size;
	/* The oldest kernels give no length. */
	if (field->size == 2 && where.offset < size)
		where.length = size - where.offset;
	return where;
}

struct tc_blob tc_field_bytes(const struct tc_field *field, const uint8_t *data, uint32_t size)
{
	const struct tc_blob none = { "", 0 };
	struct extent where;

	if (!field)
		return none;
	if (!(field->flags & TC_FIELD_DYNAMIC))
		where = (struct extent){ field->offset, field->size ? field->size : size };
	else if (field->offset + field->size <= size)
		where = dynamic_extent(field, data, size);
	else
		return none;
	if (where.offset >= size)
		return none;
	return (struct tc_blob){ data + where.offset, TC_MIN(where.length, size - where.offset) };
}

struct tc_blob tc_field_string(const struct tc_field *field, const uint8_t *data, uint32_t size)
{
	struct tc_blob bytes = tc_field_bytes(field, data, size);

	bytes.size = strnlen(bytes.data, bytes.size);
	return bytes;
}

bool tc_event_record_is_whole(const struct tc_event *event, const uint8_t *data, uint32_t size)
{
	if (size < event->min_size)
		return false;
	for (uint32_t i = 0; i < event->nr_fields; i++) {
		struct extent where;

		if (!(event->fields[i].flags & TC_FIELD_DYNAMIC))
			continue;
		where = dynamic_extent(&event->fields[i], data, size);
		if (where.offset + where.length > size)
			return false;
	}
	return true;
}
