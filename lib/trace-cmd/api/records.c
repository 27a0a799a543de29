/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "api/records.h"

#include <errno.h>

#include "api/events.h"

/*
 * Zeros after a record's data. libtraceevent reads the fields that a format declares whether or
 * not the record has them, such as the eight callers of a shorter stack trace.
 */
#define PADDING 128

struct own_record {
	struct tep_record record;
	uint32_t capacity, used; /* all the data after `used` is zero */
	_Alignas(8) uint8_t data[];
};

struct tc_error *tc_api_need_cursors(struct tracecmd_input *handle)
{
	uint32_t count = handle->source->buffer->nr_cpus;
	TC_AUTO_FREE struct tc_api_cursors *cursors = NULL;

	if (TC_LIKELY(handle->cursors))
		return NULL;
	TC_TRY_ALLOC(cursors = calloc(1, sizeof(*cursors) + count * sizeof(cursors->cpus[0])));
	TC_TRY_ALLOC(cursors->cache = tc_page_cache_new(handle->source));
	cursors->count = count;
	for (uint32_t cpu = 0; cpu < count; cpu++)
		cursors->cpus[cpu] = (struct tc_cpu_cursor){ .source = handle->source, .cpu = cpu };
	handle->cursors = TC_TAKE(cursors);
	return NULL;
}

void tc_api_cursors_free(struct tc_api_cursors *cursors)
{
	if (!cursors)
		return;
	for (uint32_t cpu = 0; cpu < cursors->count; cpu++)
		tc_cpu_cursor_free(&cursors->cpus[cpu]);
	tc_page_cache_free(cursors->cache);
	free(cursors);
}

static struct own_record *make_room(struct tep_record *old, uint32_t size)
{
	struct own_record *own = (struct own_record *)old;

	if (TC_LIKELY(old && old->ref_count == 1 && !old->locked && own->capacity >= size))
		return own;
	tracecmd_free_record(old);
	/* Not calloc(), which passes the allocator's fast cache by. */
	own = malloc(sizeof(*own) + size + PADDING);
	if (own) {
		own->capacity = size;
		own->used = size + PADDING;
	}
	return own;
}

struct tc_error *tc_api_take_record(struct tracecmd_input *handle, struct tc_cpu_cursor *cursor,
				    enum tc_direction direction, uint64_t ts,
				    struct tep_record **copy)
{
	const struct tc_record *record = &cursor->records[cursor->position - (direction < 0)];
	size_t header = record->data - cursor->page.data - record->offset;
	struct own_record *own = make_room(TC_TAKE(*copy), record->size);

	TC_TRY_ALLOC(own);
	if (own->used > record->size)
		memset(own->data + record->size, 0, own->used - record->size);
	own->used = record->size;
	own->record = (struct tep_record){
		.ts = ts,
		.offset = cursor->page.offset + record->offset,
		.missed_events = record == cursor->records ? cursor->lost : 0,
		.record_size = header + TC_ROUND_UP(record->size, 4),
		.size = record->size,
		.data = own->data,
		.cpu = cursor->cpu,
		.ref_count = 1,
		.priv = handle,
	};
	memcpy(own->data, record->data, record->size);
	cursor->position += direction;
	*copy = &own->record;
	return NULL;
}

static struct tc_error *take_next(struct tracecmd_input *handle, struct tc_cpu_cursor *cursor,
				  const struct tc_record *record, struct tep_record **out)
{
	uint64_t ts = tc_cpu_cursor_time(cursor, record->ts) + handle->ts_offset;

	return tc_api_take_record(handle, cursor, TC_FORWARD, ts, out);
}

void tracecmd_free_record(struct tep_record *record)
{
	if (record && --record->ref_count == 0 && !record->locked)
		free(record);
}

static struct tc_error *read_next(struct tracecmd_input *handle, int cpu, bool from_start,
				  struct tep_record **out)
{
	const struct tc_record *record;
	struct tc_cpu_cursor *cursor;

	TC_TRY(tc_api_need_cursors(handle));
	if (cpu < 0 || (uint32_t)cpu >= handle->cursors->count)
		return NULL;
	cursor = &handle->cursors->cpus[cpu];
	if (from_start)
		tc_cpu_cursor_rewind(cursor, TC_FORWARD);
	TC_TRY(tc_cpu_cursor_peek(cursor, TC_FORWARD, &record));
	return record ? take_next(handle, cursor, record, out) : NULL;
}

static struct tep_record *finish_read(struct tracecmd_input *handle, struct tc_error *err,
				      struct tep_record *record)
{
	if (handle->cursors)
		handle->cursors->moves++;
	if (err)
		tc_api_input_fail(handle, err);
	return record;
}

struct tep_record *tracecmd_read_data(struct tracecmd_input *handle, int cpu)
{
	struct tep_record *record = NULL;
	struct tc_error *err = read_next(handle, cpu, false, &record);

	return finish_read(handle, err, record);
}

struct tep_record *tracecmd_read_cpu_first(struct tracecmd_input *handle, int cpu)
{
	struct tep_record *record = NULL;
	struct tc_error *err = read_next(handle, cpu, true, &record);

	return finish_read(handle, err, record);
}

static struct tc_error *read_at(struct tracecmd_input *handle, uint64_t offset,
				struct tep_record **out)
{
	const struct tc_source *source = handle->source;
	const struct tc_record *record = NULL;
	struct tc_cpu_cursor *cursor = NULL;
	uint32_t cpu;
	size_t index;

	TC_TRY(tc_api_need_cursors(handle));
	if (tc_file_find_chunk(source->file, source->buffer_index, offset, &cpu, &index)) {
		cursor = &handle->cursors->cpus[cpu];
		TC_TRY(tc_cpu_cursor_find(cursor, handle->cursors->cache, index, offset, &record));
	}
	if (!record)
		return tc_error_new(TC_EUSAGE, "%s: there is no record at offset %#llx",
				    tc_file_name(source->file), (unsigned long long)offset);
	return take_next(handle, cursor, record, out);
}

struct tep_record *tracecmd_read_at(struct tracecmd_input *handle, unsigned long long offset,
				    int *cpu)
{
	struct tep_record *record = NULL;
	struct tc_error *err = read_at(handle, offset, &record);

	if (record && cpu)
		*cpu = record->cpu;
	return finish_read(handle, err, record);
}

struct tracecmd_error *tracecmd_input_seek(struct tracecmd_input *handle, uint64_t ts)
{
	bool before_zero;

	TC_API_REQUIRE(handle);
	TC_API_TRY(tc_api_need_cursors(handle));
	before_zero = (int64_t)handle->ts_offset > 0 && ts < handle->ts_offset;
	if ((int64_t)handle->ts_offset < 0 && ts - handle->ts_offset < ts)
		ts = UINT64_MAX;
	else
		ts = before_zero ? 0 : ts - handle->ts_offset;
	handle->cursors->moves++;
	for (uint32_t cpu = 0; cpu < handle->cursors->count; cpu++)
		TC_API_TRY(tc_cpu_cursor_seek(&handle->cursors->cpus[cpu], ts));
	return NULL;
}

bool tc_api_record_row(const struct tc_source *source, const struct tep_record *record,
		       struct tc_row *row)
{
	const struct tracecmd_row outer = {
		.ts = record->ts,
		.lost = record->missed_events,
		.data = record->data,
		.size = TC_MAX(record->size, 0),
		.cpu = record->cpu,
	};

	if (!tc_api_import_row(source, &outer, row))
		return false;
	row->comm = row->pid ? tc_schema_task(source->schema, row->pid) ?: "<...>" : "<idle>";
	return true;
}

struct tracecmd_error *tracecmd_row_from_record(struct tracecmd_input *handle,
						const struct tep_record *record,
						struct tracecmd_row *row, size_t row_size)
{
	struct tc_row made;

	TC_API_REQUIRE(handle && record && row && row_size >= TC_API_MIN_ROW_SIZE);
	if (!tc_api_record_row(handle->source, record, &made))
		return tc_api_error(tc_error_new(TC_EUSAGE, "the record is not an event of %s",
						 tc_file_name(handle->source->file)));
	tc_api_export_row(row, row_size, &made);
	return NULL;
}
