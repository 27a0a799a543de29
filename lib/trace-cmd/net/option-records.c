/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/option-records.h"

#include "base/cursor.h"

#define SECTION_HEADER 16

bool tc_net_option_is_content(uint32_t id)
{
	if (id == TC_OPTION_DONE || id == TC_OPTION_BUFFER || id == TC_OPTION_CPUCOUNT)
		return false;
	return id < TC_OPTION_STRINGS || id == TC_OPTION_LAST_BOOT_INFO ||
	       (id > TC_OPTION_MODULES && id <= UINT16_MAX);
}

void tc_option_records_encode(const struct tc_meta *meta, struct tc_buf *out)
{
	bool swap = tc_layout_swap(&meta->layout);

	for (size_t i = 0; i < meta->nr_options; i++) {
		const struct tc_option *option = &meta->options[i];

		tc_buf_number(out, 2, option->id, swap);
		tc_buf_number(out, 4, option->payload.size, swap);
		tc_buf_add(out, option->payload.data, option->payload.size);
	}
}

struct tc_error *tc_option_records_decode(const void *data, size_t size, struct tc_meta *meta)
{
	struct tc_cursor c = { .data = data, .size = size, .swap = tc_layout_swap(&meta->layout) };

	while (tc_cursor_left(&c)) {
		uint16_t id = tc_cursor_u16(&c, "option id");
		uint32_t length;
		const void *payload;

		if (id == TC_OPTION_DONE)
			break;
		length = tc_cursor_u32(&c, "option size");
		payload = tc_cursor_take(&c, length, "option");
		TC_TRY(c.err);
		if (tc_net_option_is_content(id))
			TC_TRY(tc_meta_add_option(meta, id, payload, length));
	}
	return c.err;
}

void tc_head_close_chain(struct tc_buf *head)
{
	char *link = head->len >= 8 ? head->data + head->len - 8 : NULL;

	if (link && tc_load64(link, false) == head->len)
		tc_store64(link, 0, false);
}

struct tc_error *tc_head_decode_rest(const void *data, size_t size, struct tc_meta *meta)
{
	if (size <= SECTION_HEADER || tc_load16(data, false) != TC_OPTION_DONE)
		return NULL;
	return tc_option_records_decode((const char *)data + SECTION_HEADER, size - SECTION_HEADER,
					meta);
}
