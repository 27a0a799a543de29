/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/user-code.h"

struct tc_user_code_fields tc_user_code_fields_of(struct tc_schema *schema,
						  const struct tc_event *event)
{
	struct tc_user_code_fields fields = {
		.probed = tc_event_field(event, "__probe_ip") ?:
								tc_event_field(event, "__probe_func"),
		.return_to = tc_event_field(event, "__probe_ret_ip"),
	};

	fields.any = event->stack.kernel_depth ||
		     (tc_schema_user_names(schema) && (event->stack.user || fields.probed));
	return fields;
}

static bool is_known(const struct tc_frame_scope *scope, struct tc_frame frame)
{
	struct tc_user_place place;
	struct tc_symbol symbol;

	return frame.user ? tc_frame_place(scope, frame, &place) :
			    tc_frame_symbol(scope, frame, &symbol);
}

static void put_frame(const struct tc_frame_scope *scope, struct tc_frame frame, struct tc_buf *out)
{
	unsigned int levels = tc_frame_levels(scope, frame);

	for (; frame.level < levels; frame.level++) {
		tc_buf_puts(out, "\n=> ");
		tc_frame_put_name(scope, frame, out);
		if (frame.level + 1U < levels) {
			tc_buf_puts(out, " (inlined)");
		} else if (is_known(scope, frame)) {
			tc_buf_puts(out, " (");
			tc_buf_hex(out, frame.address);
			tc_buf_putc(out, ')');
		}
	}
}

static void print_stack(const struct tc_frame_scope *scope, const struct tc_row *row, size_t start,
			struct tc_buf *out)
{
	struct tc_frames frames = tc_frames_decode(row->event, row->data, row->size);
	size_t first = 0;

	while (first < frames.count && !is_known(scope, tc_frames_get(&frames, first)))
		first++;
	if (first == frames.count)
		return;
	if (row->event->stack.user) {
		out->len = start;
		tc_buf_puts(out, "<user stack trace>");
	}
	for (size_t i = 0; i < frames.count; i++)
		put_frame(scope, tc_frames_get(&frames, i), out);
}

static struct tc_frame frame_in(const struct tc_field *field, const struct tc_row *row,
				bool is_return)
{
	return (struct tc_frame){ tc_field_number(field, row->data, row->size), .user = true,
				  .is_return = is_return };
}

/* Its text starts with "(ADDRESS)", or on return with "(FUNCTION <- CALLER)". */
static void print_probe(const struct tc_frame_scope *scope,
			const struct tc_user_code_fields *fields, const struct tc_row *row,
			size_t start, struct tc_buf *out)
{
	struct tc_frame probed = frame_in(fields->probed, row, false);
	const char *end = out->len > start && out->data[start] == '(' ?
				  memchr(out->data + start, ')', out->len - start) :
				  NULL;
	TC_AUTO_BUF rest = { 0 };

	if (!end || !is_known(scope, probed))
		return;
	tc_buf_add(&rest, end, out->data + out->len - end);
	out->len = start + 1;
	tc_frame_put_name(scope, probed, out);
	if (fields->return_to) {
		tc_buf_puts(out, " <- ");
		tc_frame_put_name(scope, frame_in(fields->return_to, row, true), out);
	}
	tc_buf_add(out, rest.data, rest.len);
	out->failed |= rest.failed;
}

void tc_print_user_code(struct tc_print_context *context, const struct tc_user_code_fields *fields,
			const struct tc_row *row, size_t start, struct tc_buf *out)
{
	struct tc_frame_scope scope = tc_print_scope(context, row->pid, row->raw_ts);

	if (fields->probed)
		print_probe(&scope, fields, row, start, out);
	else
		print_stack(&scope, row, start, out);
}

void tc_print_frame_levels(const struct tc_frame_scope *scope, struct tc_frame frame,
			   struct tc_buf *out)
{
	for (unsigned int levels = tc_frame_levels(scope, frame); frame.level < levels;
	     frame.level++) {
		if (frame.level)
			tc_buf_putc(out, '\n');
		tc_frame_put_name(scope, frame, out);
	}
}
