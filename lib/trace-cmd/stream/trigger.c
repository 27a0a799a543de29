/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/trigger.h"

#include "stream/stream.h"

#define SYSTEM "trace_cmd"
#define EVENT "trigger"
#define FIXED_SIZE 24U
#define MAX_TEXT 1000U

/* Far above the kernel's ids, and below those of our other events. */
#define EVENT_ID 0xf000

static const char format[] =
	"name: " EVENT "\nID: 61440\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	"\tfield:u64 duration;\toffset:8;\tsize:8;\tsigned:0;\n"
	"\tfield:pid_t pid;\toffset:16;\tsize:4;\tsigned:1;\n"
	"\tfield:__data_loc char[] text;\toffset:20;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"%s\", __get_str(text)\n";

struct tc_error *tc_trigger_encode(const struct tc_trigger *trigger, const char *text,
				   struct tc_meta *meta, struct tc_buf *record)
{
	size_t length = strnlen(text, MAX_TEXT);
	bool swap = tc_layout_swap(&meta->layout);

	TC_TRY(tc_meta_add_format(meta, SYSTEM, format, strlen(format)));
	TC_TRY(tc_meta_add_text_option(meta, TC_OPTION_TRIGGER, text));
	tc_buf_number(record, 2, EVENT_ID, swap);
	tc_buf_fill(record, 0, TC_COMMON_SIZE - 2);
	tc_buf_number(record, 8, trigger->duration, swap);
	tc_buf_number(record, 4, (uint32_t)trigger->task, swap);
	tc_buf_number(record, 4, (length + 1) << 16 | FIXED_SIZE, swap);
	tc_buf_add(record, text, length);
	tc_buf_putc(record, '\0');
	return tc_buf_error(record);
}

struct tc_error *tc_trigger_find(struct tc_trace *trace, struct tc_trigger *out)
{
	const struct tc_event *event = tc_schema_find(trace->sources->schema, SYSTEM, EVENT);
	const struct tc_field *duration = event ? tc_event_field(event, "duration") : NULL;
	const struct tc_field *pid = event ? tc_event_field(event, "pid") : NULL;
	const struct tc_stream_options options = { .events = &event,
						   .nr_events = 1,
						   .quiet = true };
	TC_AUTO(tc_stream) *stream = NULL;
	TC_AUTO(tc_batch) *batch = NULL;
	const struct tc_row *row;

	*out = (struct tc_trigger){ 0 };
	if (!duration || !pid)
		return NULL;
	TC_TRY(tc_stream_new(trace, &options, &stream));
	TC_TRY(tc_stream_next(stream, &batch));
	row = batch ? batch->rows : NULL;
	if (row)
		*out = (struct tc_trigger){ row->ts,
					    tc_field_number(duration, row->data, row->size),
					    (int32_t)tc_field_number(pid, row->data, row->size) };
	return NULL;
}
