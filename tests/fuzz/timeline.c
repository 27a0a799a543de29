/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A trace, which is indexed and drawn. Its last bytes are also read as what the cache could hold:
 * a block of items, and the index's tables.
 */
#include "view/details.h"
#include "view/segments.h"

#define TAIL 256U
#define MAX_TRACKS 16U

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool check_item(void *context TC_UNUSED, const struct tc_item *item)
{
	if (item->start > item->end || item->depth >= TC_MAX_ITEM_DEPTH)
		abort();
	return true;
}

static void check_detail(void *context, const struct tc_detail *detail)
{
	check_item(context, &detail->item);
}

static struct tc_error *draw(struct tc_lod *lod, uint64_t key, uint64_t pixel)
{
	TC_AUTO_TILES tiles = { { 0, UINT64_MAX }, pixel, &key, .nr_keys = 1 };
	const struct tc_item *first;

	TC_TRY(tc_lod_tiles(lod, &tiles));
	if (!tiles.lists->count)
		abort();
	first = tiles.lists->items;
	return tc_detail_at(lod, key, first->depth, first->start, pixel, check_detail, NULL);
}

static struct tc_error *read_block(struct tc_lod *lod, struct tc_blob bytes)
{
	TC_AUTO_SEGMENT reader = { .lod = lod };

	tc_buf_add(&reader.window, bytes.data, bytes.size);
	return tc_segment_read(&reader, &(struct tc_block){ .size = bytes.size }, check_item, NULL);
}

static struct tc_error *run(const uint8_t *data, size_t size)
{
	struct tc_blob tail = { data + size - TC_MIN(size, TAIL), TC_MIN(size, TAIL) };
	struct tc_trace_input input = { 0 };
	TC_AUTO(tc_trace) *trace = NULL;
	TC_AUTO(tc_lod) *loaded = NULL;
	TC_AUTO(tc_lod) *lod = NULL;

	TC_TRY(tc_file_open_memory(data, size, "input", NULL, &input.file));
	TC_TRY(tc_trace_open(&input, 1, NULL, &trace));
	TC_TRY(tc_lod_new(trace, NULL, NULL, &loaded));
	tc_lod_load_tables(loaded, tail);
	TC_TRY(tc_lod_new(trace, NULL, NULL, &lod));
	TC_TRY(tc_lod_build(lod));
	for (size_t i = 0; i < lod->nr_tracks; i += lod->nr_tracks / MAX_TRACKS + 1)
		TC_TRY(draw(lod, lod->tracks[i].key, i % 2 ? 0 : TC_NSEC_PER_MSEC));
	return lod->nr_tracks ? read_block(lod, tail) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	tc_error_free(run(data, size));
	return 0;
}
