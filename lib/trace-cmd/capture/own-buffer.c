/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/own-buffer.h"

#include <stdatomic.h>

#include "ring/encode.h"
#include "ring/page.h"

/* As for a ring buffer of ftrace. */
#define DEFAULT_SIZE_KB 1408

struct lane {
	struct tc_ring_encoder encoder;
	struct tc_buf pages;
	int64_t overwritten; /* lost before the first of `pages` */
	atomic_uint_least64_t kept, lost, bytes;
};

struct tc_own_buffer {
	size_t index, room;
	uint32_t nr_cpus;
	struct lane lanes[];
};

struct tc_error *tc_own_buffer_new(struct tc_meta *meta, const char *name, const char *clock,
				   uint64_t size_kb, struct tc_own_buffer **out)
{
	TC_AUTO_FREE struct tc_own_buffer *own =
		calloc(1, sizeof(*own) + meta->nr_cpus * sizeof(struct lane));

	TC_TRY_ALLOC(own);
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		if (tc_streq(meta->buffers[i].name, name))
			return tc_error_new(TC_EUSAGE,
					    "it needs the instance %s: give -B another name", name);
	}
	own->index = meta->nr_buffers;
	own->room = (size_kb ?: DEFAULT_SIZE_KB) << 10;
	while (own->nr_cpus < meta->nr_cpus)
		own->lanes[own->nr_cpus++].encoder.layout = meta->layout;
	TC_TRY(tc_meta_add_buffer(meta, name, clock, meta->layout.page_size, meta->nr_cpus));
	*out = TC_TAKE(own);
	return NULL;
}

void tc_own_buffer_free(struct tc_own_buffer *own)
{
	for (uint32_t cpu = 0; own && cpu < own->nr_cpus; cpu++)
		tc_buf_free(&own->lanes[cpu].pages);
	free(own);
}

size_t tc_own_buffer_index(const struct tc_own_buffer *own)
{
	return own->index;
}

/* Of whole pages. `lost` grows by the losses that they tell of. */
static uint64_t count_events(const struct lane *lane, size_t size, int64_t *lost)
{
	uint64_t count = 0;

	for (size_t at = 0; at < size; at += lane->encoder.layout.page_size) {
		struct tc_record record;
		struct tc_page page;

		tc_page_open(&page, &lane->encoder.layout, lane->pages.data + at);
		*lost += TC_MAX(page.lost, 0);
		while (tc_page_next_inline(&page, &record))
			count++;
	}
	return count;
}

static size_t closed_size(const struct lane *lane)
{
	return lane->pages.len - (lane->encoder.used ? lane->encoder.layout.page_size : 0);
}

static void drop_pages(struct lane *lane, size_t size)
{
	lane->pages.len -= size;
	memmove(lane->pages.data, lane->pages.data + size, lane->pages.len);
}

/* An eighth at a time, so that the rest is seldom moved. */
static void make_room(const struct tc_own_buffer *own, struct lane *lane)
{
	size_t size = TC_ROUND_UP(own->room / 8, (size_t)lane->encoder.layout.page_size);
	uint64_t count;

	if (closed_size(lane) < own->room + size)
		return;
	count = count_events(lane, size, &lane->overwritten);
	lane->overwritten += (int64_t)count;
	lane->lost += count;
	drop_pages(lane, size);
}

struct tc_error *tc_own_buffer_add(struct tc_own_buffer *own, uint32_t cpu, uint64_t ts,
				   const void *event, size_t size)
{
	struct lane *lane = &own->lanes[cpu];

	make_room(own, lane);
	return tc_ring_add(&lane->encoder, &lane->pages, TC_MAX(ts, lane->encoder.ts), event, size);
}

void tc_own_buffer_lose(struct tc_own_buffer *own, uint32_t cpu, uint64_t count)
{
	own->lanes[cpu].lost += count;
	tc_ring_add_lost(&own->lanes[cpu].encoder, (int64_t)count);
}

static struct tc_error *tell_of_overwritten(struct tc_own_buffer *own, uint32_t cpu,
					    struct tc_sink *sink)
{
	struct lane *lane = &own->lanes[cpu];
	struct tc_ring_encoder encoder = { .layout = lane->encoder.layout };
	TC_AUTO_BUF empty = { 0 };
	struct tc_page first;

	tc_page_open(&first, &encoder.layout, lane->pages.data);
	tc_ring_add_lost(&encoder, lane->overwritten);
	lane->overwritten = 0;
	TC_TRY(tc_ring_add_empty_page(&encoder, &empty, first.ts));
	return sink->pages(sink, own->index, cpu, empty.data, empty.len);
}

static struct tc_error *hand_over(struct tc_own_buffer *own, uint32_t cpu, enum tc_reach reach,
				  struct tc_sink *sink)
{
	struct lane *lane = &own->lanes[cpu];
	size_t size;

	if (reach >= TC_REACH_NOW)
		tc_ring_close_page(&lane->encoder, &lane->pages);
	size = closed_size(lane);
	if (!size)
		return NULL;
	if (lane->overwritten)
		TC_TRY(tell_of_overwritten(own, cpu, sink));
	TC_TRY(sink->pages(sink, own->index, cpu, lane->pages.data, size));
	lane->kept += count_events(lane, size, &(int64_t){ 0 });
	lane->bytes += size;
	drop_pages(lane, size);
	return NULL;
}

struct tc_error *tc_own_buffer_read(struct tc_own_buffer *own, enum tc_reach reach,
				    struct tc_sink *sink)
{
	for (uint32_t cpu = 0; cpu < own->nr_cpus; cpu++)
		TC_TRY(hand_over(own, cpu, reach, sink));
	return NULL;
}

struct tc_cpu_counts tc_own_buffer_counts(const struct tc_own_buffer *own, uint32_t cpu)
{
	const struct lane *lane = &own->lanes[cpu];

	return (struct tc_cpu_counts){ lane->kept, lane->lost, lane->bytes };
}

uint64_t tc_own_buffer_lost_last(const struct tc_own_buffer *own)
{
	uint64_t lost = 0;

	for (uint32_t cpu = 0; cpu < own->nr_cpus; cpu++)
		lost += (uint64_t)own->lanes[cpu].encoder.lost;
	return lost;
}
