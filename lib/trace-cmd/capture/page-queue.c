/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/page-queue.h"

static struct tc_error *take_meta(struct tc_sink *sink TC_UNUSED,
				  const struct tc_meta *meta TC_UNUSED)
{
	return NULL;
}

static struct tc_error *take_pages(struct tc_sink *sink, size_t buffer, uint32_t cpu,
				   const void *pages, size_t size)
{
	struct tc_page_queue *queue = TC_CONTAINER_OF(sink, struct tc_page_queue, sink);
	struct tc_buf *held = &queue->cpus[buffer * queue->nr_cpus + cpu];

	tc_buf_add(held, pages, size);
	return tc_buf_error(held);
}

static void release(struct tc_sink *sink)
{
	struct tc_page_queue *queue = TC_CONTAINER_OF(sink, struct tc_page_queue, sink);

	for (size_t i = 0; i < queue->count; i++)
		tc_buf_free(&queue->cpus[i]);
	free(queue->cpus);
	free(queue);
}

struct tc_error *tc_page_queue_new(const struct tc_meta *meta, struct tc_page_queue **out)
{
	TC_AUTO_FREE struct tc_page_queue *queue = malloc(sizeof(*queue));

	TC_TRY_ALLOC(queue);
	*queue = (struct tc_page_queue){
		.sink = { .begin = take_meta,
			  .pages = take_pages,
			  .end = take_meta,
			  .release = release },
		.count = meta->nr_buffers * meta->nr_cpus,
		.nr_cpus = meta->nr_cpus,
	};
	queue->cpus = calloc(queue->count, sizeof(*queue->cpus));
	TC_TRY_ALLOC(queue->cpus);
	*out = TC_TAKE(queue);
	return NULL;
}

struct tc_error *tc_page_queue_flush(struct tc_page_queue *queue, struct tc_sink *sink)
{
	for (size_t i = 0; i < queue->count; i++) {
		struct tc_buf *held = &queue->cpus[i];

		if (held->len)
			TC_TRY(sink->pages(sink, i / queue->nr_cpus, i % queue->nr_cpus, held->data,
					   held->len));
		tc_buf_free(held);
	}
	return NULL;
}
