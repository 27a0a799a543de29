/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dat/writer.h"

#include "base/pool.h"
#include "dat/write-layout.h"
#include "ring/encode.h"

/* With so many CPUs that a whole chunk of each would take more than this, chunks get smaller. */
#define STAGING_BUDGET ((size_t)32 << 20)
#define MAX_THREADS 16U

/* One CPU of one buffer, with the pages that do not make a chunk yet. */
struct lane {
	size_t buffer;
	uint32_t cpu;
	struct tc_ring_encoder encoder;
	struct tc_buf pages;
	size_t nr_compressing; /* chunks that have not reached the store */
};

/* The compression of one chunk. */
struct slot {
	struct tc_job job;
	struct tc_coder *coder;
	struct lane *lane; /* NULL while it is free */
	struct tc_buf pages, block;
	struct tc_id_set ids;
	struct tc_error *err;
};

struct tc_writer {
	char *path;
	const struct tc_meta *meta;
	struct tc_writer_options options;
	struct tc_meta_sections own_sections;
	struct tc_chunk_store store;
	struct tc_map lanes;
	size_t staged; /* bytes, over all lanes */
	struct tc_pool *pool;
	/* Used in turn, so that chunks reach the store in the order in which they were made. */
	struct slot slots[2 * MAX_THREADS];
	size_t nr_slots, next_slot;
	uint64_t file_size;
};

static bool lane_swap(const struct lane *lane)
{
	return tc_layout_swap(&lane->encoder.layout);
}

static void compress_slot(struct tc_job *job)
{
	struct slot *slot = TC_CONTAINER_OF(job, struct slot, job);

	slot->ids =
		tc_id_set_of_pages(&slot->lane->encoder.layout, slot->pages.data, slot->pages.len);
	slot->block.len = 0;
	slot->err = tc_block_compress(slot->coder, slot->pages.data, slot->pages.len,
				      lane_swap(slot->lane), &slot->block);
}

struct tc_error *tc_writer_new(const char *path, const struct tc_meta *meta,
			       const struct tc_writer_options *options, struct tc_writer **out)
{
	unsigned int threads = tc_context_threads(options->ctx);
	TC_AUTO(tc_writer) *w = calloc(1, sizeof(*w));

	TC_TRY_ALLOC(w);
	w->store.scratch = -1;
	w->meta = meta;
	w->options = *options;
	if (!options->sections)
		w->options.sections = &w->own_sections;
	w->path = strdup(path);
	TC_TRY_ALLOC(w->path);
	TC_TRY(tc_error_wrap(tc_write_check(meta, options->format), "%s", path));
	TC_TRY(tc_chunk_store_open(&w->store, w->path));
	if (options->format.codec != TC_CODEC_NONE) {
		TC_TRY(tc_pool_new(TC_MIN(threads, MAX_THREADS), &w->pool));
		w->nr_slots = w->pool ? 2 * tc_pool_threads(w->pool) : 1;
	}
	for (size_t i = 0; i < w->nr_slots; i++) {
		w->slots[i].job.run = compress_slot;
		TC_TRY(tc_coder_new(options->format.codec, &w->slots[i].coder));
	}
	*out = TC_TAKE(w);
	return NULL;
}

static void free_lane(void *value)
{
	struct lane *lane = value;

	tc_buf_free(&lane->pages);
	free(lane);
}

void tc_writer_free(struct tc_writer *w)
{
	if (!w)
		return;
	tc_pool_free(w->pool);
	for (size_t i = 0; i < w->nr_slots; i++) {
		tc_coder_free(w->slots[i].coder);
		tc_buf_free(&w->slots[i].pages);
		tc_buf_free(&w->slots[i].block);
		tc_error_free(w->slots[i].err);
	}
	tc_map_free(&w->lanes, free_lane);
	tc_chunk_store_close(&w->store);
	tc_meta_sections_free(&w->own_sections);
	free(w->path);
	free(w);
}

static struct tc_error *find_lane(struct tc_writer *w, size_t buffer, uint32_t cpu,
				  struct lane **out)
{
	uint64_t key = (uint64_t)buffer << 32 | cpu;
	TC_AUTO_FREE struct lane *lane = NULL;

	*out = tc_map_get(&w->lanes, key);
	if (TC_LIKELY(*out))
		return NULL;
	if (cpu >= TC_MAX_CPUS)
		return tc_error_new(TC_ELIMIT, "%s: CPU %u is over the limit of %u", w->path, cpu,
				    TC_MAX_CPUS - 1);
	if (buffer >= w->meta->nr_buffers)
		return tc_error_new(TC_EUSAGE, "%s: there is no buffer %zu", w->path, buffer);
	TC_TRY(tc_error_wrap(tc_write_check(w->meta, w->options.format), "%s", w->path));
	lane = calloc(1, sizeof(*lane));
	TC_TRY_ALLOC(lane && tc_map_put(&w->lanes, key, lane));
	lane->buffer = buffer;
	lane->cpu = cpu;
	lane->encoder.layout = w->meta->layout;
	lane->encoder.layout.page_size = w->meta->buffers[buffer].page_size;
	*out = TC_TAKE(lane);
	return NULL;
}

static struct tc_error *store_chunk(struct tc_writer *w, const struct lane *lane,
				    struct tc_blob pages, struct tc_blob stored,
				    struct tc_id_set ids)
{
	struct tc_stored_chunk chunk = {
		.first_ts = tc_load64(pages.data, lane_swap(lane)),
		.length = stored.size,
		.size = pages.size,
		.ids = ids,
	};

	return tc_chunk_store_add(&w->store, lane->buffer, lane->cpu, chunk, stored.data);
}

/* Frees the oldest slot, and moves on to the next. */
static struct tc_error *take_slot(struct tc_writer *w, struct slot **out)
{
	struct slot *slot = &w->slots[w->next_slot];
	struct lane *lane;

	*out = slot;
	w->next_slot = (w->next_slot + 1) % w->nr_slots;
	tc_pool_wait(w->pool, &slot->job);
	lane = TC_TAKE(slot->lane);
	if (!lane)
		return NULL;
	lane->nr_compressing--;
	TC_TRY(TC_TAKE(slot->err));
	return store_chunk(w, lane, (struct tc_blob){ slot->pages.data, slot->pages.len },
			   (struct tc_blob){ slot->block.data, slot->block.len }, slot->ids);
}

static struct tc_error *drain_slots(struct tc_writer *w)
{
	struct slot *slot;

	for (size_t i = 0; i < w->nr_slots; i++)
		TC_TRY(take_slot(w, &slot));
	return NULL;
}

static struct tc_error *emit_chunk(struct tc_writer *w, struct lane *lane, struct tc_blob pages)
{
	struct slot *slot;

	TC_TRY(tc_context_check(w->options.ctx));
	if (!w->nr_slots)
		return store_chunk(w, lane, pages, pages, (struct tc_id_set){ 0 });
	TC_TRY(take_slot(w, &slot));
	slot->pages.len = 0;
	tc_buf_add(&slot->pages, pages.data, pages.size);
	TC_TRY(tc_buf_error(&slot->pages));
	slot->lane = lane;
	lane->nr_compressing++;
	tc_pool_submit(w->pool, &slot->job);
	return NULL;
}

/* Makes a chunk of the lane's pages, except for an open one. */
static struct tc_error *flush_lane(struct tc_writer *w, struct lane *lane)
{
	size_t open = lane->encoder.used ? lane->encoder.layout.page_size : 0;
	size_t size = lane->pages.len - open;
	struct tc_buf rest = { 0 };

	if (!size)
		return NULL;
	TC_TRY(emit_chunk(w, lane, (struct tc_blob){ lane->pages.data, size }));
	w->staged -= size;
	if (open)
		tc_buf_add(&rest, lane->pages.data + size, open);
	TC_TRY(tc_buf_error(&rest));
	tc_buf_free(&lane->pages);
	lane->pages = rest;
	return NULL;
}

/* To be called when the lane, which had `before` bytes, may have gained pages. */
static struct tc_error *lane_grew(struct tc_writer *w, struct lane *lane, size_t before)
{
	uint32_t page_size = lane->encoder.layout.page_size;
	size_t closed = lane->pages.len - (lane->encoder.used ? page_size : 0);

	if (TC_LIKELY(lane->pages.len == before))
		return NULL;
	w->staged += lane->pages.len - before;
	if (closed >= tc_writer_chunk_size(page_size))
		return flush_lane(w, lane);
	if (w->staged <= STAGING_BUDGET + w->lanes.count * page_size)
		return NULL;
	tc_map_for_each (entry, &w->lanes)
		TC_TRY(flush_lane(w, entry->value));
	return NULL;
}

/* Ends the run of records, so that whole pages can follow. */
static struct tc_error *close_records(struct tc_writer *w, struct lane *lane, uint64_t ts)
{
	size_t before = lane->pages.len;

	tc_ring_close_page(&lane->encoder, &lane->pages);
	if (lane->encoder.lost)
		TC_TRY(tc_ring_add_empty_page(&lane->encoder, &lane->pages, ts));
	return lane_grew(w, lane, before);
}

struct tc_error *tc_writer_add_pages(struct tc_writer *w, size_t buffer, uint32_t cpu,
				     const void *pages, size_t size)
{
	const char *next = pages;
	struct lane *lane;
	size_t chunk_size;

	if (!size)
		return NULL;
	TC_TRY(find_lane(w, buffer, cpu, &lane));
	if (size % lane->encoder.layout.page_size)
		return tc_error_new(TC_EUSAGE, "%s: %zu bytes are not whole pages of %u", w->path,
				    size, lane->encoder.layout.page_size);
	chunk_size = tc_writer_chunk_size(lane->encoder.layout.page_size);
	TC_TRY(close_records(w, lane, tc_load64(pages, lane_swap(lane))));
	if (lane->pages.len >= chunk_size)
		TC_TRY(flush_lane(w, lane));
	while (size) {
		size_t before = lane->pages.len, n = TC_MIN(size, chunk_size - before);

		if (n == chunk_size) {
			TC_TRY(emit_chunk(w, lane, (struct tc_blob){ next, n }));
		} else {
			tc_buf_add(&lane->pages, next, n);
			TC_TRY(tc_buf_error(&lane->pages));
			TC_TRY(lane_grew(w, lane, before));
		}
		next += n;
		size -= n;
	}
	return NULL;
}

struct tc_error *tc_writer_add_record(struct tc_writer *w, size_t buffer, uint32_t cpu, uint64_t ts,
				      const void *data, size_t size)
{
	struct tc_error *err;
	struct lane *lane;
	size_t before;

	TC_TRY(find_lane(w, buffer, cpu, &lane));
	before = lane->pages.len;
	err = tc_ring_add(&lane->encoder, &lane->pages, ts, data, size);
	return err ? tc_error_wrap(err, "%s", w->path) : lane_grew(w, lane, before);
}

struct tc_error *tc_writer_add_lost(struct tc_writer *w, size_t buffer, uint32_t cpu, int64_t count)
{
	struct lane *lane;

	TC_TRY(find_lane(w, buffer, cpu, &lane));
	tc_ring_add_lost(&lane->encoder, count);
	return NULL;
}

struct tc_error *tc_writer_add_stored(struct tc_writer *w, size_t buffer, uint32_t cpu,
				      const struct tc_stored_chunk *chunk, const char *path)
{
	struct lane *lane;

	TC_TRY(find_lane(w, buffer, cpu, &lane));
	TC_TRY(close_records(w, lane, chunk->first_ts));
	TC_TRY(flush_lane(w, lane));
	if (lane->nr_compressing)
		TC_TRY(drain_slots(w));
	return tc_chunk_store_adopt(&w->store, buffer, cpu, *chunk, path);
}

static struct tc_error *finish_lane(struct tc_writer *w, struct lane *lane)
{
	const struct tc_buffer *buffer = &w->meta->buffers[lane->buffer];

	if (lane->cpu >= buffer->nr_cpus || buffer->is_latency)
		return tc_error_new(TC_EUSAGE, "%s: buffer '%s' has no CPU %u", w->path,
				    buffer->name, lane->cpu);
	/* Without a record before or after it, a loss has no time to be placed at. */
	if (!lane->encoder.used)
		lane->encoder.lost = 0;
	TC_TRY(close_records(w, lane, lane->encoder.ts));
	return flush_lane(w, lane);
}

/* The CPU of the top buffer that starts first. `ts` is its start, or else that of an instance. */
static uint32_t earliest_top_cpu(const struct tc_writer *w, uint64_t *ts)
{
	uint32_t found = 0;

	*ts = UINT64_MAX;
	for (size_t i = 0; i < w->meta->nr_buffers && *ts == UINT64_MAX; i++) {
		for (uint32_t cpu = 0; cpu < w->meta->buffers[i].nr_cpus; cpu++) {
			const struct tc_stored_cpu *stored = tc_chunk_store_cpu(&w->store, i, cpu);

			if (stored->nr_chunks && stored->chunks->first_ts < *ts) {
				*ts = stored->chunks->first_ts;
				found = i ? 0 : cpu;
			}
		}
	}
	return found;
}

/*
 * Other readers give compressed pages made-up offsets, which for an instance start where those of
 * the top buffer end, and they fail unless that is a multiple of its page size. Empty pages at the
 * start of one CPU see to it.
 */
static struct tc_error *align_instances(struct tc_writer *w)
{
	const struct tc_buffer *top = w->meta->buffers;
	uint64_t end = top->page_size, alignment = top->page_size, ts;
	TC_AUTO_BUF pages = { 0 };
	struct lane *lane;

	tc_map_for_each (entry, &w->lanes) {
		lane = entry->value;
		alignment = TC_MAX(alignment, lane->encoder.layout.page_size);
		if (lane->buffer == 0)
			end += tc_chunk_store_cpu(&w->store, 0, lane->cpu)->size;
	}
	if (!w->nr_slots || top->is_latency || !top->nr_cpus || alignment % top->page_size ||
	    end % alignment == 0)
		return NULL;
	TC_TRY(find_lane(w, 0, earliest_top_cpu(w, &ts), &lane));
	/* An empty page with the stamp 0 would be all zeros, which a reader takes for damage. */
	while ((end + pages.len) % alignment)
		TC_TRY(tc_ring_add_empty_page(&lane->encoder, &pages, TC_MAX(ts, 1)));
	TC_TRY(emit_chunk(w, lane, (struct tc_blob){ pages.data, pages.len }));
	TC_TRY(drain_slots(w));
	tc_chunk_store_rotate(&w->store, 0, lane->cpu);
	return NULL;
}

struct tc_error *tc_writer_finish(struct tc_writer *w)
{
	struct tc_file_contents contents = { w->meta, w->options.format, w->options.sections,
					     &w->store };
	const struct tc_blob *parts = w->meta->parts;
	TC_AUTO(tc_outfile) *out = NULL;

	TC_TRY(tc_error_wrap(tc_write_check(w->meta, contents.format), "%s", w->path));
	if (contents.format.version == 6 &&
	    (parts[TC_PART_BTF].size || parts[TC_PART_MODULES].size))
		tc_log(w->options.ctx, TC_LOG_WARNING,
		       "%s: version 6 has no place for the kernel's BTF and list of modules",
		       w->path);
	tc_map_for_each (entry, &w->lanes)
		TC_TRY(finish_lane(w, entry->value));
	TC_TRY(tc_meta_sections_fill(w->options.sections, w->meta, contents.format.codec));
	TC_TRY(drain_slots(w));
	TC_TRY(align_instances(w));
	if (w->options.into)
		return tc_write_file(&contents, w->options.into, &w->file_size);
	/* Only now, so that an interrupted program rarely leaves a temporary file. */
	TC_TRY(tc_outfile_open(w->path, &out));
	out->ctx = w->options.ctx;
	TC_TRY(tc_write_file(&contents, out, &w->file_size));
	if (w->options.append && contents.format.version == 7 && out->target)
		TC_TRY(w->options.append(out->fd, w->options.ctx));
	if (!w->options.held)
		return tc_outfile_commit(out);
	TC_TRY(tc_outfile_close(out));
	*w->options.held = TC_TAKE(out);
	return NULL;
}

uint64_t tc_writer_file_size(const struct tc_writer *w)
{
	return w->file_size;
}

struct tc_error *tc_writer_encode_head(const struct tc_meta *meta, struct tc_file_format format,
				       struct tc_buf *out)
{
	__attribute__((cleanup(tc_meta_sections_free))) struct tc_meta_sections sections = { 0 };

	TC_TRY(tc_write_check(meta, format));
	TC_TRY(tc_meta_sections_fill(&sections, meta, format.codec));
	return tc_write_head(&(struct tc_file_contents){ meta, format, &sections, NULL }, out);
}
