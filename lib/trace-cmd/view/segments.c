/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "view/segments.h"

#include <zlib.h>

#include "spans/transfer.h"

#define CELLS 512
#define WRITE_SIZE (1U << 20)
#define WHAT "the timeline's index"

static uint64_t crc_of(const struct tc_buf *bytes)
{
	return crc32_z(0, (const Bytef *)bytes->data, bytes->len);
}

static struct tc_error *spoilt(const struct tc_lod *lod)
{
	if (lod->path)
		unlink(lod->path);
	return tc_error_hint(tc_error_new(TC_ECORRUPT, WHAT " is damaged"),
			     "start the viewer again, and it is built anew");
}

struct tc_error *tc_lod_append(struct tc_lod *lod, struct tc_buf *bytes, struct tc_extent *out)
{
	TC_TRY(tc_buf_error(bytes));
	TC_TRY(tc_pwrite_all(lod->fd, bytes->data, bytes->len, lod->size, WHAT));
	if (out)
		*out = (struct tc_extent){ lod->size, bytes->len, crc_of(bytes) };
	lod->size += bytes->len;
	bytes->len = 0;
	return NULL;
}

static struct tc_error *read_bytes(const struct tc_lod *lod, uint64_t offset, uint64_t size,
				   struct tc_buf *out)
{
	out->len = 0;
	if (size > TC_MAX_PART_SIZE)
		return spoilt(lod);
	TC_TRY_ALLOC(tc_buf_reserve(out, size));
	TC_TRY(tc_pread_all(lod->fd, out->data, size, offset, WHAT));
	out->len = size;
	return NULL;
}

struct tc_error *tc_lod_fetch(const struct tc_lod *lod, struct tc_extent extent, struct tc_buf *out)
{
	TC_TRY(read_bytes(lod, extent.offset, extent.size, out));
	return crc_of(out) == extent.crc ? NULL : spoilt(lod);
}

static void transfer_block(struct tc_transfer *t, const struct tc_lod *lod,
			   const struct tc_segment *segment, struct tc_block *block)
{
	TRANSFER_UP_TO(t, block->track, lod->nr_tracks - 1);
	TRANSFER_UP_TO(t, block->size, TC_MAX_PART_SIZE);
	block->earliest =
		segment->last - tc_transfer_number(t, segment->last - block->earliest, UINT64_MAX);
	TRANSFER(t, block->coarseness);
}

/* Swapped, the bits of a whole number make a short one. */
static double transfer_real(struct tc_transfer *t, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	bits = __builtin_bswap64(tc_transfer_number(t, __builtin_bswap64(bits), UINT64_MAX));
	memcpy(&value, &bits, sizeof(bits));
	return value;
}

static void transfer_values(struct tc_transfer *t, struct tc_item *item)
{
	item->last = transfer_real(t, item->last);
	item->least = item->count > 1 ? transfer_real(t, item->least) : item->last;
	item->most = item->count > 1 ? transfer_real(t, item->most) : item->last;
}

/* `time` is the end of the item before. */
static void transfer_item(struct tc_transfer *t, const struct tc_lod *lod, bool is_counter,
			  uint64_t time, struct tc_item *item)
{
	uint64_t step = item->end - time, length = item->end - item->start, name = 0;

	step = tc_transfer_number(t, step << 1 ^ -(step >> 63), UINT64_MAX);
	item->end = time + (step >> 1 ^ -(step & 1));
	item->start = item->end - TRANSFER_UP_TO(t, length, item->end);
	TRANSFER(t, item->count);
	if (is_counter) {
		transfer_values(t, item);
		return;
	}
	TRANSFER_UP_TO(t, item->depth, TC_MAX_ITEM_DEPTH - 1);
	item->pid = (int32_t)tc_transfer_number(t, (uint32_t)item->pid, UINT32_MAX);
	if (t->out)
		name = (uintptr_t)tc_map_get(&lod->name_numbers, (uintptr_t)item->name);
	item->name = TRANSFER_UP_TO(t, name, lod->nr_names) ? lod->names[name - 1] : "";
	item->busy = item->count > 1 ? tc_transfer_number(t, item->busy, UINT64_MAX) : length;
	item->longest = item->count > 1 ? tc_transfer_number(t, item->longest, UINT64_MAX) : length;
}

struct tc_error *tc_segment_open(const struct tc_lod *lod, const struct tc_segment *segment,
				 struct tc_segment_reader *out)
{
	uint64_t offset = segment->offset;
	struct tc_transfer t = { 0 };
	TC_AUTO_BUF list = { 0 };

	*out = (struct tc_segment_reader){ lod, .end = segment->list.offset };
	TC_TRY(tc_lod_fetch(lod, segment->list, &list));
	t.in = (const uint8_t *)list.data;
	t.end = t.in + list.len;
	while (t.in < t.end && !t.failed) {
		struct tc_block *block = TC_PUSH(out->blocks, out->nr_blocks);

		TC_TRY_ALLOC(block);
		transfer_block(&t, lod, segment, block);
		block->offset = offset;
		offset += block->size;
	}
	return t.failed || offset != out->end ? spoilt(lod) : NULL;
}

void tc_segment_close(struct tc_segment_reader *reader)
{
	free(reader->blocks);
	tc_buf_free(&reader->window);
	*reader = (struct tc_segment_reader){ 0 };
}

static int by_track(const void *key, const void *member)
{
	uint64_t wanted = *(const uint64_t *)key, track = ((const struct tc_block *)member)->track;

	return (wanted > track) - (wanted < track);
}

const struct tc_block *tc_segment_block(const struct tc_segment_reader *reader, uint64_t track)
{
	if (!reader->nr_blocks)
		return NULL;
	return bsearch(&track, reader->blocks, reader->nr_blocks, sizeof(*reader->blocks),
		       by_track);
}

struct tc_error *tc_segment_read(struct tc_segment_reader *reader, const struct tc_block *block,
				 bool (*add)(void *context, const struct tc_item *item),
				 void *context)
{
	const struct tc_lod *lod = reader->lod;
	bool is_counter = tc_track_is_counter(lod->tracks[block->track].key);
	struct tc_item item = { .end = block->earliest };
	struct tc_transfer t = { 0 };

	if (!reader->window.len || block->offset < reader->window_offset ||
	    block->offset + block->size > reader->window_offset + reader->window.len) {
		reader->window_offset = block->offset;
		TC_TRY(read_bytes(lod, block->offset,
				  TC_MIN(block->size + reader->read_ahead,
					 reader->end - block->offset),
				  &reader->window));
	}
	t.in = (const uint8_t *)reader->window.data + (block->offset - reader->window_offset);
	t.end = t.in + block->size;
	while (t.in < t.end) {
		transfer_item(&t, lod, is_counter, item.end, &item);
		if (t.failed)
			return spoilt(lod);
		TC_TRY_ALLOC(add(context, &item));
	}
	return NULL;
}

void tc_segment_begin_block(struct tc_segment_writer *writer, uint64_t track)
{
	struct tc_segment *segment = &writer->segment;

	tc_items_clear(&writer->items);
	writer->items.is_counter = tc_track_is_counter(writer->lod->tracks[track].key);
	writer->items.cell = (segment->last - segment->first) / CELLS + 1;
	writer->items.from = segment->first;
}

static void start_segment(struct tc_segment_writer *writer)
{
	struct tc_segment *segment = &writer->segment;

	if (writer->list.len)
		return;
	segment->offset = writer->lod->size;
	segment->earliest = segment->first;
	segment->latest = segment->last;
}

struct tc_error *tc_segment_end_block(struct tc_segment_writer *writer, uint64_t track)
{
	struct tc_item *items = writer->items.items;
	struct tc_block block = { track, .earliest = UINT64_MAX };
	struct tc_transfer t = { .out = &writer->bytes };
	struct tc_segment *segment = &writer->segment;
	size_t before = writer->bytes.len;

	start_segment(writer);
	for (size_t i = 0; i < writer->items.count; i++) {
		block.earliest = TC_MIN(block.earliest, items[i].start);
		segment->latest = TC_MAX(segment->latest, items[i].end);
		if (items[i].count > 1)
			block.coarseness =
				TC_MAX(block.coarseness, items[i].end - items[i].start + 1);
	}
	segment->earliest = TC_MIN(segment->earliest, block.earliest);
	for (size_t i = 0; i < writer->items.count; i++)
		transfer_item(&t, writer->lod, writer->items.is_counter,
			      i ? items[i - 1].end : block.earliest, &items[i]);
	block.size = writer->bytes.len - before;
	t.out = &writer->list;
	transfer_block(&t, writer->lod, segment, &block);
	return writer->bytes.len < WRITE_SIZE ? NULL :
						tc_lod_append(writer->lod, &writer->bytes, NULL);
}

struct tc_error *tc_segment_finish(struct tc_segment_writer *writer)
{
	start_segment(writer);
	TC_TRY(tc_lod_append(writer->lod, &writer->bytes, NULL));
	return tc_lod_append(writer->lod, &writer->list, &writer->segment.list);
}

void tc_segment_writer_free(struct tc_segment_writer *writer)
{
	tc_items_free(&writer->items);
	tc_buf_free(&writer->bytes);
	tc_buf_free(&writer->list);
}
