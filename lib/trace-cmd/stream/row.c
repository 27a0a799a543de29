/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/stream.h"

bool tc_row_init(struct tc_row *row, const struct tc_source *source, uint32_t cpu, uint64_t raw_ts,
		 const void *data, uint32_t size)
{
	bool swap = tc_layout_swap(&source->layout);

	if (size < TC_COMMON_SIZE)
		return false;
	*row = (struct tc_row){
		.ts = tc_clock_correct(source->clock, cpu, raw_ts),
		.raw_ts = raw_ts,
		.data = data,
		.event = tc_schema_event(source->schema, tc_load16(data, swap)),
		.size = size,
		.pid = (int32_t)tc_load32((const uint8_t *)data + 4, swap),
		.id = tc_load16(data, swap),
		.cpu = cpu,
		.source = source->index,
	};
	return true;
}
