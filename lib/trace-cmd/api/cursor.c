/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "api/cursor.h"

#include "stream/stream.h"

void tc_cpu_cursor_free(struct tc_cpu_cursor *cursor)
{
	tc_chunk_put(cursor->page.chunk);
	free(cursor->page.copy);
	free(cursor->records);
}

void tc_cpu_cursor_rewind(struct tc_cpu_cursor *cursor, enum tc_direction direction)
{
	tc_chunk_put(TC_TAKE(cursor->page.chunk));
	cursor->page.data = NULL;
	cursor->nr_records = cursor->position = 0;
	cursor->lost = 0;
	cursor->at_end = direction == TC_BACKWARD;
}

static size_t nr_chunks(const struct tc_cpu_cursor *cursor)
{
	return tc_file_nr_chunks(cursor->source->file, cursor->source->buffer_index, cursor->cpu);
}

/* A page is decoded at once, since its records can only be found from its start. */
static struct tc_error *decode_page(struct tc_cpu_cursor *cursor)
{
	struct tc_record record;
	struct tc_page page;

	cursor->nr_records = cursor->position = 0;
	tc_page_open(&page, &cursor->source->layout, cursor->page.data);
	cursor->lost = page.lost;
	while (tc_page_next_inline(&page, &record)) {
		if (TC_UNLIKELY(cursor->nr_records == cursor->capacity)) {
			size_t capacity = 2 * cursor->capacity + 64;
			void *grown = reallocarray(cursor->records, capacity, sizeof(record));

			TC_TRY_ALLOC(grown);
			cursor->records = grown;
			cursor->capacity = capacity;
		}
		cursor->records[cursor->nr_records++] = record;
	}
	if (page.fault && cursor->page.chunk)
		tc_chunk_note_fault(cursor->page.chunk, &page);
	return NULL;
}

static struct tc_error *enter_page(struct tc_cpu_cursor *cursor, size_t start)
{
	cursor->page.data = cursor->page.chunk->data + start;
	cursor->page.offset = cursor->page.chunk->offset + start;
	return decode_page(cursor);
}

static struct tc_error *load_chunk(struct tc_cpu_cursor *cursor, size_t index)
{
	const struct tc_source *source = cursor->source;

	/* After a failure it stays at the end, so that no record is given twice. */
	tc_cpu_cursor_rewind(cursor, TC_BACKWARD);
	cursor->chunk_index = index;
	cursor->has_whole_chunk = true;
	return tc_file_load_chunk(source->file, source->buffer_index, cursor->cpu, index,
				  &cursor->page.chunk);
}

/* Enters the first intact chunk from `index` on. Going back, that wraps round to SIZE_MAX. */
static struct tc_error *enter_chunk(struct tc_cpu_cursor *cursor, size_t index,
				    enum tc_direction direction)
{
	for (; index < nr_chunks(cursor); index += direction) {
		TC_TRY(load_chunk(cursor, index));
		if (!cursor->page.chunk->data)
			continue;
		if (direction == TC_FORWARD)
			return enter_page(cursor, 0);
		return enter_page(cursor,
				  cursor->page.chunk->size - cursor->source->layout.page_size);
	}
	tc_cpu_cursor_rewind(cursor, -direction);
	return NULL;
}

static struct tc_error *turn_page(struct tc_cpu_cursor *cursor, enum tc_direction direction)
{
	uint64_t offset =
		cursor->page.offset + (int64_t)cursor->source->layout.page_size * direction;

	if (!cursor->page.data)
		return enter_chunk(cursor, cursor->at_end ? nr_chunks(cursor) - 1 : 0, direction);
	if (!cursor->has_whole_chunk)
		TC_TRY(load_chunk(cursor, cursor->chunk_index));
	if (offset - cursor->page.chunk->offset < cursor->page.chunk->size)
		return enter_page(cursor, offset - cursor->page.chunk->offset);
	return enter_chunk(cursor, cursor->chunk_index + direction, direction);
}

struct tc_error *tc_cpu_cursor_peek_far(struct tc_cpu_cursor *cursor, enum tc_direction direction,
					const struct tc_record **out)
{
	bool forward = direction == TC_FORWARD;

	*out = NULL;
	while (cursor->position == (forward ? cursor->nr_records : 0)) {
		/* A page without records hands its losses on. */
		int64_t carried = forward && !cursor->nr_records ? cursor->lost : 0;

		if (!cursor->page.data && cursor->at_end == forward)
			return NULL;
		TC_TRY(turn_page(cursor, direction));
		cursor->lost = tc_lost_sum(carried, cursor->lost);
		cursor->position = forward ? 0 : cursor->nr_records;
	}
	*out = &cursor->records[cursor->position - !forward];
	return NULL;
}

struct tc_error *tc_cpu_cursor_find(struct tc_cpu_cursor *cursor, struct tc_page_cache *cache,
				    size_t index, uint64_t offset, const struct tc_record **out)
{
	*out = NULL;
	if (!cursor->page.data ||
	    offset - cursor->page.offset >= cursor->source->layout.page_size) {
		tc_cpu_cursor_rewind(cursor, TC_BACKWARD);
		TC_TRY(tc_page_cache_get(cache, cursor->cpu, index, offset, &cursor->page));
		if (!cursor->page.data)
			return NULL;
		cursor->chunk_index = index;
		cursor->has_whole_chunk = cursor->page.chunk &&
					  cursor->page.chunk->size >
						  cursor->source->layout.page_size;
		TC_TRY(decode_page(cursor));
	}
	/* Any offset within a record finds it. */
	for (cursor->position = 0; cursor->position < cursor->nr_records; cursor->position++) {
		const struct tc_record *record = &cursor->records[cursor->position];

		if (offset - cursor->page.offset <
		    (uint64_t)(record->data - cursor->page.data) + record->size) {
			*out = record;
			break;
		}
	}
	return NULL;
}

struct tc_error *tc_cpu_cursor_seek(struct tc_cpu_cursor *cursor, uint64_t ts)
{
	const struct tc_source *source = cursor->source;
	size_t low = 0, high = nr_chunks(cursor);
	const struct tc_record *record;

	/* The last chunk that starts before `ts`. A damaged one errs on the early side. */
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		struct tc_stamp stamp;

		TC_TRY(tc_file_chunk_stamp(source->file, source->buffer_index, cursor->cpu, middle,
					   &stamp));
		if (stamp.found && tc_cpu_cursor_time(cursor, stamp.ts) < ts)
			low = middle;
		else
			high = middle;
	}
	TC_TRY(enter_chunk(cursor, low, TC_FORWARD));
	for (;; cursor->position++) {
		TC_TRY(tc_cpu_cursor_peek(cursor, TC_FORWARD, &record));
		if (!record || tc_cpu_cursor_time(cursor, record->ts) >= ts)
			return NULL;
	}
}
