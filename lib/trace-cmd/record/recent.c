/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/recent.h"

#include "base/units.h"
#include "ring/encode.h"
#include "ring/page.h"
#include "stream/stream.h"

#define FLUSH_BYTES (64U << 10)

/* Pages that are read as they fill are mostly empty, so only the part in use is kept. */
struct tc_recent_page {
	struct tc_recent_page *next;
	uint64_t added, last_ts;
	uint32_t buffer, cpu, size;
	uint8_t data[];
};

struct window_lane {
	struct tc_ring_encoder encoder;
	struct tc_buf pages;
};

struct window_writer {
	struct tc_recent_window window;
	const struct tc_meta *meta;
	struct tc_spool *spool;
	struct window_lane *lanes;
	uint64_t events;
};

static struct tc_layout layout_of(const struct tc_meta *meta, size_t buffer)
{
	struct tc_layout layout = meta->layout;

	layout.page_size = meta->buffers[buffer].page_size;
	return layout;
}

static void drop_oldest(struct tc_recent *recent)
{
	struct tc_recent_page *page = recent->oldest;

	recent->oldest = page->next;
	recent->bytes -= sizeof(*page) + page->size;
	free(page);
}

void tc_recent_free(struct tc_recent *recent)
{
	while (recent->oldest)
		drop_oldest(recent);
}

struct tc_error *tc_recent_add(struct tc_recent *recent, const struct tc_meta *meta, size_t buffer,
			       uint32_t cpu, const void *pages, size_t size)
{
	const struct tc_layout layout = layout_of(meta, buffer);
	uint64_t now = tc_now();

	for (size_t at = 0; at < size; at += layout.page_size) {
		struct tc_recent_page *kept;
		struct tc_record record;
		struct tc_page page;
		uint32_t used;

		tc_page_open(&page, &layout, (const char *)pages + at);
		/* A count of lost events may follow the records. */
		used = TC_MIN(TC_MAX(page.end, tc_layout_page_header(&layout)) + layout.long_size,
			      layout.page_size);
		while (tc_page_next_inline(&page, &record))
			continue;
		TC_TRY_ALLOC(kept = malloc(sizeof(*kept) + used));
		*kept = (struct tc_recent_page){ NULL, now, page.ts, buffer, cpu, used };
		memcpy(kept->data, page.data, used);
		*(recent->oldest ? &recent->newest->next : &recent->oldest) = kept;
		recent->newest = kept;
		recent->bytes += sizeof(*kept) + used;
		recent->bytes_added += sizeof(*kept) + used;
		recent->latest = TC_MAX(recent->latest, page.ts);
	}
	while (recent->oldest && recent->bytes > recent->max_bytes) {
		recent->crowded_out = TC_MAX(recent->crowded_out, recent->oldest->last_ts);
		drop_oldest(recent);
	}
	return NULL;
}

void tc_recent_expire(struct tc_recent *recent, uint64_t now)
{
	while (recent->oldest && recent->oldest->added < now &&
	       now - recent->oldest->added > recent->max_age)
		drop_oldest(recent);
}

struct tc_error *tc_recent_replay(const struct tc_recent *recent, const struct tc_meta *meta,
				  struct tc_sink *sink)
{
	TC_AUTO_BUF whole = { 0 };

	for (const struct tc_recent_page *page = recent->oldest; page; page = page->next) {
		whole.len = 0;
		tc_buf_add(&whole, page->data, page->size);
		tc_buf_fill(&whole, 0, meta->buffers[page->buffer].page_size - page->size);
		TC_TRY(tc_buf_error(&whole));
		TC_TRY(sink->pages(sink, page->buffer, page->cpu, whole.data, whole.len));
	}
	return NULL;
}

static struct tc_error *flush(struct window_writer *w, size_t index)
{
	struct window_lane *lane = &w->lanes[index];
	size_t size;

	tc_ring_close_page(&lane->encoder, &lane->pages);
	size = lane->pages.len;
	lane->pages.len = 0;
	return size ? tc_spool_add_pages(w->spool, index / w->meta->nr_cpus,
					 index % w->meta->nr_cpus, lane->pages.data, size) :
		      NULL;
}

static struct tc_error *put(struct window_writer *w, struct window_lane *lane, uint64_t ts,
			    const void *data, size_t size)
{
	w->events++;
	return tc_ring_add(&lane->encoder, &lane->pages, ts, data, size);
}

static struct tc_error *write_page(struct window_writer *w, const struct tc_recent_page *kept)
{
	size_t index = (size_t)kept->buffer * w->meta->nr_cpus + kept->cpu;
	struct window_lane *lane = &w->lanes[index];
	struct tc_recent_window *window = &w->window;
	bool marked = kept->buffer == window->mark.buffer && kept->cpu == window->mark.cpu;
	struct tc_record record;
	struct tc_page page;

	lane->encoder.layout = layout_of(w->meta, kept->buffer);
	tc_page_open(&page, &lane->encoder.layout, kept->data);
	if (page.lost && page.ts > window->from)
		tc_ring_add_lost(&lane->encoder, page.lost);
	while (tc_page_next_inline(&page, &record)) {
		if (record.ts < window->from || record.ts > window->to)
			continue;
		if (marked && window->mark.record && record.ts >= window->mark.ts &&
		    record.size >= TC_COMMON_SIZE) {
			struct tc_buf *mark = TC_TAKE(window->mark.record);

			memcpy(mark->data + 2, record.data + 2, TC_COMMON_SIZE - 2);
			TC_TRY(put(w, lane, record.ts, mark->data, mark->len));
		}
		TC_TRY(put(w, lane, record.ts, record.data, record.size));
	}
	return lane->pages.len >= FLUSH_BYTES ? flush(w, index) : NULL;
}

static struct tc_error *write_window(const struct tc_recent *recent, struct window_writer *w)
{
	size_t nr_lanes = w->meta->nr_buffers * w->meta->nr_cpus;
	struct tc_error *err = NULL;

	TC_TRY_ALLOC(w->lanes = calloc(nr_lanes, sizeof(*w->lanes)));
	for (const struct tc_recent_page *page = recent->oldest; page && !err; page = page->next)
		err = page->last_ts >= w->window.from ? write_page(w, page) : NULL;
	for (size_t i = 0; i < nr_lanes; i++) {
		err = err ?: flush(w, i);
		tc_buf_free(&w->lanes[i].pages);
	}
	free(w->lanes);
	return err;
}

/* All CPUs start at one time, so that none seems to have been silent. */
static struct tc_error *shorten(const struct tc_recent *recent, struct tc_recent_window *window,
				struct tc_meta *meta, const struct tc_context *ctx)
{
	TC_AUTO_FREE char *notice = NULL;

	if (!recent->crowded_out || recent->crowded_out < window->from)
		return NULL;
	window->from = recent->crowded_out + 1;
	TC_TRY_ALLOC(notice =
			     tc_format("the window starts late, for it did not fit in %s of memory",
				       tc_show_size(recent->max_bytes).text));
	tc_log(ctx, TC_LOG_WARNING, "%s", notice);
	return tc_meta_add_text_option(meta, TC_OPTION_NOTICE, notice);
}

struct tc_error *tc_recent_save(const struct tc_recent *recent, struct tc_meta *meta,
				const struct tc_recent_window *window,
				const struct tc_spool_options *file, struct tc_saved *saved)
{
	struct window_writer w = { window ? *window : (struct tc_recent_window){ .to = UINT64_MAX },
				   .meta = meta };
	TC_AUTO(tc_spool) *spool = NULL;
	struct tc_error *err;

	TC_TRY(shorten(recent, &w.window, meta, file->ctx));
	TC_TRY(tc_spool_new(file, meta, &spool));
	w.spool = spool;
	err = write_window(recent, &w) ?: tc_spool_finish(spool);
	/* On a full disk, spools that stayed would pile up outside any limit. */
	if (err)
		tc_spool_discard(spool);
	saved->events = w.events;
	saved->bytes = tc_spool_totals(spool).file_bytes;
	return err;
}
