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

bool tc_event_is_stack(const struct tc_event *event)
{
	return event && tc_streq(event->system, "ftrace") &&
	       (tc_streq(event->name, "kernel_stack") || tc_streq(event->name, "user_stack"));
}

size_t tc_row_frames(const struct tc_row *row, const struct tc_field *caller,
		     const struct tc_field *size, uint64_t frames[static TC_MAX_FRAMES])
{
	uint64_t limit = tc_field_number(size, row->data, row->size);
	size_t width = caller ? caller->element_size : 0, count;

	if ((width != 4 && width != 8) || caller->offset > row->size)
		return 0;
	/* The format declares 8 frames, however many there are. Old kernels end them with -1. */
	limit = TC_MIN(limit ? limit : TC_MAX_FRAMES, (row->size - caller->offset) / width);
	for (count = 0; count < TC_MIN(limit, TC_MAX_FRAMES); count++) {
		frames[count] =
			tc_load(row->data + caller->offset + count * width, width, caller->swap);
		if (!frames[count] || tc_sign_extend(frames[count], width) == -1)
			break;
	}
	return count;
}
