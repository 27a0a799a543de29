/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/address-tap.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "ring/page.h"

#define MAX_QUEUE_SIZE (64U << 20)
#define COMMON_PID_OFFSET 4
/* A thread's address is queued once in about a millisecond, as far as a small cache can tell. */
#define CACHE_BITS 10
#define MOMENT_BITS 20

/* Addresses that follow each other in a record. All but the first are return addresses. */
struct run {
	uint32_t offset, width;
	uint32_t most;
};

struct tc_address_tap {
	struct tc_map runs; /* by event id */
	pthread_mutex_t lock; /* of the queue */
	struct tc_buf queue;
	atomic_bool overflowed;
};

static struct run find_run(const struct tc_event *event, const struct tc_layout *layout)
{
	const struct tc_field *field;

	if (tc_streq(event->system, "ftrace") && tc_streq(event->name, "user_stack") &&
	    (field = tc_event_field(event, "caller")))
		return (struct run){ field->offset, layout->long_size, UINT32_MAX };
	if ((field = tc_event_field(event, "__probe_ip")))
		return (struct run){ field->offset, layout->long_size, 1 };
	/* __probe_ret_ip comes next. */
	if ((field = tc_event_field(event, "__probe_func")))
		return (struct run){ field->offset, layout->long_size, 2 };
	return (struct run){ 0 };
}

struct tc_error *tc_address_tap_new(const struct tc_meta *meta, struct tc_address_tap **out)
{
	struct tc_address_tap *tap = *out = calloc(1, sizeof(*tap));
	TC_AUTO(tc_schema) *schema = NULL;

	TC_TRY_ALLOC(tap);
	pthread_mutex_init(&tap->lock, NULL);
	TC_TRY(tc_meta_schema(meta, NULL, &schema));
	for (size_t i = 0; i < tc_schema_nr_events(schema); i++) {
		const struct tc_event *event = tc_schema_event_at(schema, i);
		TC_AUTO_FREE struct run *run = malloc(sizeof(*run));

		TC_TRY_ALLOC(run);
		*run = event ? find_run(event, &meta->layout) : (struct run){ 0 };
		if (!run->most || tc_map_get(&tap->runs, event->id))
			continue;
		TC_TRY_ALLOC(tc_map_put(&tap->runs, event->id, run));
		run = NULL;
	}
	return NULL;
}

void tc_address_tap_free(struct tc_address_tap *tap)
{
	if (!tap)
		return;
	tc_map_free(&tap->runs, free);
	tc_buf_free(&tap->queue);
	pthread_mutex_destroy(&tap->lock);
	free(tap);
}

static void pick(const struct run *run, const struct tc_record *record, uint64_t *cache,
		 struct tc_buf *out)
{
	uint32_t count = TC_MIN(run->most, (record->size - run->offset) / run->width);
	struct tc_used_address used = {
		record->ts, .pid = (int32_t)tc_load32(record->data + COMMON_PID_OFFSET, false)
	};
	uint64_t scope = ((record->ts >> MOMENT_BITS) << 32 | (uint32_t)used.pid) *
			 UINT64_C(0xff51afd7ed558ccd);

	for (uint32_t i = 0; i < count; i++, used.is_return = true) {
		uint64_t key;

		used.address = tc_load(record->data + run->offset + (size_t)i * run->width,
				       run->width, false);
		/* A stack's end, or a kprobe. */
		if ((int64_t)used.address <= 0)
			break;
		key = (scope + used.address * 2 + used.is_return) * UINT64_C(0x9e3779b97f4a7c15);
		if (cache[key >> (64 - CACHE_BITS)] != key)
			tc_buf_add(out, &used, sizeof(used));
		cache[key >> (64 - CACHE_BITS)] = key;
	}
}

void tc_address_tap_scan(struct tc_address_tap *tap, const struct tc_layout *layout,
			 const void *pages, size_t size)
{
	uint64_t cache[1 << CACHE_BITS] = { 0 };
	TC_AUTO_BUF found = { 0 };

	for (size_t at = 0; at < size; at += layout->page_size) {
		struct tc_record record;
		struct tc_page page;

		tc_page_open(&page, layout, (const char *)pages + at);
		while (tc_page_next_inline(&page, &record)) {
			const struct run *run =
				record.size > COMMON_PID_OFFSET + 4 ?
					tc_map_get(&tap->runs, tc_load16(record.data, false)) :
					NULL;

			if (run && run->offset < record.size)
				pick(run, &record, cache, &found);
		}
	}
	pthread_mutex_lock(&tap->lock);
	if (tap->queue.len < MAX_QUEUE_SIZE)
		tc_buf_add(&tap->queue, found.data, found.len);
	else
		found.failed |= found.len > 0;
	if (found.failed || tap->queue.failed)
		tap->overflowed = true;
	pthread_mutex_unlock(&tap->lock);
}

struct tc_buf tc_address_tap_take(struct tc_address_tap *tap)
{
	struct tc_buf taken;

	pthread_mutex_lock(&tap->lock);
	taken = tap->queue;
	tap->queue = (struct tc_buf){ 0 };
	pthread_mutex_unlock(&tap->lock);
	return taken;
}

bool tc_address_tap_overflowed(struct tc_address_tap *tap)
{
	return tap->overflowed;
}
