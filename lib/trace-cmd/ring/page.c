/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ring/page.h"

#define DELTA_BITS 27
#define LENGTH_MASK ((UINT32_C(1) << 27) - 1)
#define LOST_EVENTS (UINT32_C(1) << 31)
#define LOST_COUNT_STORED (UINT32_C(1) << 30)
/* An absolute time record has no room for the top 5 bits. */
#define ABSOLUTE_TIME_MASK ((UINT64_C(1) << 59) - 1)

enum { TYPE_LONG_EVENT, TYPE_PADDING = 29, TYPE_TIME_EXTEND, TYPE_TIME_STAMP, TYPE_INVALID };

struct header {
	uint32_t type, delta;
};

void tc_page_open(struct tc_page *page, const struct tc_layout *layout, const void *data)
{
	uint32_t start = tc_layout_page_header(layout), commit, length;
	bool swap = tc_layout_swap(layout);

	*page = (struct tc_page){ .data = data, .layout = *layout };
	if (layout->page_size < start) {
		page->fault = "the page is smaller than its header";
		return;
	}
	page->ts = tc_load64(data, swap);
	commit = tc_load(page->data + 8, layout->long_size, swap);
	length = commit & LENGTH_MASK;
	/* No kernel gives one, but a file system does for a block that was never written. */
	if (!page->ts && !commit) {
		page->fault = "the page is blank";
		return;
	}
	if (length > layout->page_size - start) {
		page->fault = "the page claims more data than it can hold";
		return;
	}
	page->pos = start;
	page->end = start + length;
	if (!(commit & LOST_EVENTS))
		return;
	if ((commit & LOST_COUNT_STORED) && layout->page_size - page->end >= layout->long_size)
		page->lost = (int64_t)tc_load(page->data + page->end, layout->long_size, swap);
	if (page->lost <= 0)
		page->lost = TC_LOST_UNKNOWN;
}

void tc_page_cut(void *data, const struct tc_layout *layout, uint32_t end)
{
	uint32_t commit = end - tc_layout_page_header(layout);
	bool swap = tc_layout_swap(layout);
	uint8_t *bytes = data;
	struct tc_page page;

	tc_page_open(&page, layout, data);
	memset(bytes + end, 0, layout->page_size - end);
	if (page.lost)
		commit |= LOST_EVENTS;
	if (page.lost > 0 && layout->page_size - end >= layout->long_size) {
		commit |= LOST_COUNT_STORED;
		tc_store(bytes + end, layout->long_size, page.lost, swap);
	}
	tc_store(bytes + 8, layout->long_size, commit, swap);
}

/* Before 2.6.31 the five bits were a type of two and a length of three. */
static uint32_t modern_type(uint32_t bits, bool big_endian)
{
	uint32_t type = big_endian ? bits >> 3 : bits & 3;
	uint32_t words = big_endian ? bits & 7 : bits >> 2;
	const uint32_t types[] = { TYPE_PADDING, TYPE_TIME_EXTEND, TYPE_INVALID, words };

	return types[type];
}

static struct header split_header(const struct tc_layout *layout, uint32_t word)
{
	struct header header = { word & 31, word >> 5 };

	if (layout->big_endian)
		header = (struct header){ word >> DELTA_BITS, word & LENGTH_MASK };
	if (layout->old_records) {
		header.type = modern_type(header.type, layout->big_endian);
		/* Old padding always runs to the end of the page. */
		if (header.type == TYPE_PADDING)
			header.delta = 0;
	}
	return header;
}

static bool stop(struct tc_page *page, const char *fault)
{
	page->fault = fault;
	page->end = page->pos;
	return false;
}

static bool take_event(struct tc_page *page, struct tc_record *record, uint32_t delta,
		       uint32_t header_size, uint32_t size)
{
	uint32_t left = page->end - page->pos;

	if (size > left - header_size)
		return stop(page, "a record runs past the page's data");
	page->ts += delta;
	*record = (struct tc_record){ page->ts, page->data + page->pos + header_size, size,
				      page->pos };
	page->pos += TC_MIN(header_size + TC_ROUND_UP(size, 4), left);
	return true;
}

bool tc_page_next(struct tc_page *page, struct tc_record *record)
{
	bool swap = tc_layout_swap(&page->layout);

	while (page->pos < page->end) {
		uint32_t left = page->end - page->pos, second;
		struct header header;
		uint64_t time;

		if (left < 4)
			return stop(page, "a record's header is cut short");
		header = split_header(&page->layout, tc_load32(page->data + page->pos, swap));
		if (header.type != TYPE_LONG_EVENT && header.type <= TC_RECORD_MAX_SHORT)
			return take_event(page, record, header.delta, 4, 4 * header.type);
		if (header.type == TYPE_PADDING && !header.delta)
			return stop(page, NULL);
		if (left < 8)
			return stop(page, "a record's header is cut short");
		second = tc_load32(page->data + page->pos + 4, swap);
		time = ((uint64_t)second << DELTA_BITS) + header.delta;

		switch (header.type) {
		case TYPE_LONG_EVENT:
			if (second < 4)
				return stop(page, "a record has an impossible length");
			return take_event(page, record, header.delta, 8, second - 4);
		case TYPE_PADDING:
			if (second < 4 || second % 4 || second > page->layout.page_size)
				return stop(page, "padding has an impossible length");
			page->ts += header.delta;
			page->pos += TC_MIN(4 + second, left);
			break;
		case TYPE_TIME_EXTEND:
			page->ts += time;
			page->pos += 8;
			break;
		case TYPE_TIME_STAMP:
			page->ts = (page->ts & ~ABSOLUTE_TIME_MASK) | time;
			page->pos += 8;
			break;
		default:
			return stop(page, "a record has an unknown type");
		}
	}
	return false;
}
