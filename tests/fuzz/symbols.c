/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tables of user code, a PROCMAPS text and a perf map: the same bytes as each. */
#include "symbols/perf-map.h"
#include "symbols/spaces.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

static struct tc_error *take(void *spaces, const struct tc_code_record *record)
{
	TC_AUTO_BUF bytes = { 0 };
	struct tc_code_record again;
	uint64_t file, offset;

	tc_code_encode(record, true, &bytes);
	require(tc_code_decode(
		&(struct tc_cursor){ (const void *)bytes.data, bytes.len, .swap = true }, &again));
	require(again.kind == record->kind && again.file == record->file &&
		again.offset == record->offset);
	tc_code_describe(record, &bytes);
	if (record->kind == TC_CODE_FILE || record->kind == TC_CODE_NAME)
		return NULL;
	TC_TRY(tc_spaces_apply(spaces, record));
	tc_spaces_process(spaces, record->tid, record->ts);
	tc_spaces_find(spaces, record->pid, record->ts, record->start, &file, &offset);
	return NULL;
}

/* The index gives what a search from the last line would. */
static void check_ranges(const struct tc_ranges *ranges)
{
	for (size_t i = 0; i < TC_MIN(ranges->count, 256); i++) {
		uint64_t address = ranges->items[i].end - i % 2;
		size_t last = ranges->count;

		while (last-- &&
		       (address < ranges->items[last].start || address >= ranges->items[last].end))
			continue;
		require(tc_ranges_find(ranges, address, ranges->count) == last);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct tc_cursor c = { .data = data, .size = size };
	struct tc_range_names map = { 0 };
	struct tc_spaces spaces = { 0 };

	for (struct tc_code_record record; tc_code_decode(&c, &record);)
		require(!take(&spaces, &record));
	tc_error_free(c.err);
	tc_buf_add(&map.text, data, size);
	require(!tc_code_from_procmaps(tc_buf_str(&map.text), take, &spaces));
	require(!tc_spaces_finish(&spaces) && !tc_perf_map_parse(&map));
	check_ranges(&map.ranges);
	tc_range_names_free(&map);
	tc_spaces_free(&spaces);
	return 0;
}
