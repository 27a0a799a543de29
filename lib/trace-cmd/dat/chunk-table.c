/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the chunks of every CPU when a file is opened, and looks them up later. */
#include "base/map.h"
#include "dat/file-private.h"

/* Slices of uncompressed data: small enough to stay in cache, and for all CPUs to hold one. */
#define MAX_SLICE (128U << 10)
#define SLICE_BUDGET (8U << 20)
#define PROBE_BYTES (TC_CHUNK_HEADER_BYTES + 4)

/* One CPU whose chunks are being found. */
struct walk {
	struct tc_file *file;
	struct tc_cpu_data *data;
	size_t buffer;
	uint32_t cpu, page_size;
	uint64_t *budget; /* headers that may still be read, lest CPUs share a long chain */
};

static void note_here(const struct walk *w, const char *cause, uint64_t offset)
{
	struct tc_spot spot = { w->buffer, w->cpu, w->data->length, w->data->length };

	tc_file_note(w->file, &spot, "%s at %#" PRIx64, cause, offset);
}

static void note_cut(const struct walk *w)
{
	note_here(w, "the file is cut short", w->file->input.size);
}

static bool starts_frame(enum tc_codec codec, const uint8_t *bytes)
{
	uint32_t magic = tc_load32(bytes, TC_HOST_BIG_ENDIAN);

	if (codec == TC_CODEC_ZLIB)
		return (bytes[0] & 0x8f) == 8 && (bytes[0] << 8 | bytes[1]) % 31 == 0;
	/* A frame, or a skippable one. */
	return magic == 0xfd2fb528 || (magic & ~15U) == 0x184d2a50;
}

static bool sizes_fit(const struct tc_chunk_entry *chunk, uint32_t page_size)
{
	return chunk->stored_size && chunk->size % page_size == 0 &&
	       chunk->size <= TC_MAX_CHUNK_SIZE &&
	       (!chunk->size || chunk->stored_size <= 2 * TC_MAX_CHUNK_SIZE);
}

static enum tc_chunk_probe parse_header(const struct tc_file *file, const uint8_t *bytes,
					uint32_t page_size, struct tc_chunk_entry *out)
{
	out->stored_size = tc_load32(bytes, file->swap);
	out->size = tc_load32(bytes + 4, file->swap);
	if (!sizes_fit(out, page_size))
		return TC_PROBE_NOTHING;
	if (starts_frame(file->format.codec, bytes + TC_CHUNK_HEADER_BYTES))
		return TC_PROBE_CHUNK;
	return out->size ? TC_PROBE_HEADER : TC_PROBE_NOTHING;
}

enum tc_chunk_probe tc_file_probe_chunk(const struct tc_file *file, uint64_t offset,
					uint32_t page_size, struct tc_chunk_entry *out)
{
	uint8_t bytes[PROBE_BYTES];
	TC_AUTO(tc_error) *err = tc_input_read(&file->input, offset, bytes, sizeof(bytes));

	*out = (struct tc_chunk_entry){ .offset = offset };
	return err ? TC_PROBE_NOTHING : parse_header(file, bytes, page_size, out);
}

static uint64_t chunk_end(const struct tc_chunk_entry *chunk)
{
	return chunk->offset + TC_CHUNK_HEADER_BYTES + chunk->stored_size;
}

static struct tc_error *add_chunk(const struct walk *w, struct tc_chunk_entry chunk)
{
	struct tc_cpu_data *data = w->data;

	TC_TRY_ALLOC(TC_PUSH(data->chunks, data->nr_chunks));
	chunk.position = data->length;
	data->chunks[data->nr_chunks - 1] = chunk;
	data->length += chunk.size;
	return NULL;
}

static struct tc_error *map_indexed(const struct walk *w, const struct tc_index_cpu *index)
{
	struct tc_chunk_entry chunk = { .offset = w->data->offset + TC_CHUNK_COUNT_BYTES };

	w->data->indexed = true;
	for (size_t i = 0; i < index->nr_chunks; i++, chunk.offset = chunk_end(&chunk)) {
		chunk.first_ts = index->chunks[i].first_ts;
		chunk.ids = index->chunks[i].ids;
		chunk.stored_size = index->chunks[i].stored_size;
		chunk.size = index->chunks[i].size;
		if (!sizes_fit(&chunk, w->page_size) || !chunk.size) {
			note_here(w, "the time index has impossible sizes for the chunk",
				  chunk.offset);
			break;
		}
		if (chunk_end(&chunk) > w->file->input.size) {
			note_cut(w);
			break;
		}
		TC_TRY(add_chunk(w, chunk));
	}
	return NULL;
}

/* The first place in [*offset, end) at which a chunk seems to start; else `end`. */
static struct tc_error *resynchronize(const struct walk *w, uint64_t *offset, uint64_t end)
{
	TC_AUTO_WINDOW window = { .input = &w->file->input };
	struct tc_chunk_entry chunk;

	for (; *offset + PROBE_BYTES <= TC_MIN(end, w->file->input.size); ++*offset) {
		const uint8_t *bytes;

		if (*offset % 65536 == 0)
			TC_TRY(tc_context_check(w->file->ctx));
		tc_window_seek(&window, *offset);
		bytes = tc_window_take(&window, PROBE_BYTES, "a chunk");
		TC_TRY(tc_window_error(&window));
		if (parse_header(w->file, bytes, w->page_size, &chunk) == TC_PROBE_CHUNK &&
		    chunk.size && chunk.stored_size <= end - *offset)
			return NULL;
	}
	*offset = end;
	return NULL;
}

/*
 * Trusts the count, as other readers do: the size may leave out the count's own bytes, or be
 * stale while links lead on. But what the size says is left over is searched too.
 */
static struct tc_error *map_by_headers(const struct walk *w, uint32_t count)
{
	const struct tc_cpu_data *data = w->data;
	uint64_t offset = data->offset + TC_CHUNK_COUNT_BYTES, search_from = offset, found = 0;
	uint64_t size = w->file->input.size, claimed_end = data->offset + data->size;
	uint64_t end = data->offset + TC_MIN(data->size + TC_CHUNK_COUNT_BYTES, data->room);
	struct tc_chunk_entry chunk;
	bool lost_way = false;

	while ((found < count && !lost_way) || offset + PROBE_BYTES <= end) {
		bool seen = *w->budget &&
			    tc_file_probe_chunk(w->file, offset, w->page_size, &chunk);

		TC_TRY(tc_context_check(w->file->ctx));
		if (seen && chunk_end(&chunk) <= size) {
			if (chunk.size)
				TC_TRY(add_chunk(w, chunk));
			search_from = chunk.size ? offset + 1 : chunk_end(&chunk);
			offset = chunk_end(&chunk);
			--*w->budget;
			found++;
			continue;
		}
		if ((seen || offset + PROBE_BYTES > size) && claimed_end > size)
			break;
		/* Either this header is wrong, or the size in the one before. */
		search_from = TC_MIN(search_from, offset + 1);
		TC_TRY(resynchronize(w, &search_from, end));
		if (search_from < end || (found < count && offset < claimed_end)) {
			note_here(w, "a chunk's header is corrupt", offset);
			TC_TRY(add_chunk(w, (struct tc_chunk_entry){ .offset = offset }));
			lost_way = true;
		}
		offset = search_from++;
		if (offset == end)
			break;
	}
	if (claimed_end > size)
		note_cut(w);
	else if (found < count && !lost_way)
		note_here(w, "there are fewer chunks than counted", data->offset);
	else if (found > count && !lost_way)
		tc_file_note(w->file, NULL, "the count of chunks at %#" PRIx64 " is too low",
			     data->offset);
	return NULL;
}

static struct tc_error *map_compressed(const struct walk *w, const struct tc_index_cpu *index)
{
	uint8_t bytes[TC_CHUNK_COUNT_BYTES];
	uint32_t count;

	if (tc_input_left(&w->file->input, w->data->offset) < sizeof(bytes)) {
		note_cut(w);
		return NULL;
	}
	TC_TRY(tc_input_read(&w->file->input, w->data->offset, bytes, sizeof(bytes)));
	count = tc_load32(bytes, w->file->swap);
	if (!index)
		return map_by_headers(w, count);
	if (count != index->nr_chunks)
		tc_file_note(w->file, NULL,
			     "the count of chunks at %#" PRIx64 " differs from the time index",
			     w->data->offset);
	return map_indexed(w, index);
}

static void map_plain(const struct walk *w, uint32_t slice)
{
	struct tc_cpu_data *data = w->data;

	data->base = data->offset;
	data->length = TC_MIN(data->size, data->room);
	data->nr_chunks = (data->length + slice - 1) / slice;
	if (data->size > data->room && data->offset + data->room >= w->file->input.size)
		note_cut(w);
	else if (data->size > data->room)
		note_here(w, "its data runs into another CPU's", data->offset + data->room);
	else if (data->size % w->page_size)
		note_here(w, "its data ends inside a page", data->offset + data->size);
}

static int by_offset(const void *a, const void *b)
{
	const struct tc_cpu_data *x = *(struct tc_cpu_data *const *)a;
	const struct tc_cpu_data *y = *(struct tc_cpu_data *const *)b;

	if (x->offset != y->offset)
		return x->offset < y->offset ? -1 : 1;
	return (x < y) - (x > y);
}

/* No byte may belong to two CPUs, or one wrong size would repeat events. */
static struct tc_error *measure_room(struct tc_file *file, size_t *nr_used)
{
	TC_AUTO_FREE struct tc_cpu_data **used = calloc(file->nr_lanes + 1, sizeof(*used));
	size_t count = 0;

	TC_TRY_ALLOC(used);
	for (size_t i = 0; i < file->nr_buffers; i++) {
		for (uint32_t cpu = 0; cpu < file->buffers[i].nr_cpus; cpu++) {
			if (file->buffers[i].cpus[cpu].size)
				used[count++] = &file->buffers[i].cpus[cpu];
		}
	}
	qsort(used, count, sizeof(*used), by_offset);
	for (size_t i = 0; i < count; i++) {
		used[i]->room = tc_input_left(&file->input, used[i]->offset);
		if (i + 1 < count)
			used[i]->room =
				TC_MIN(used[i]->room, used[i + 1]->offset - used[i]->offset);
	}
	*nr_used = count;
	return NULL;
}

static struct tc_error *map_buffer(struct walk *w, const struct tc_map *index, uint64_t *virtual)
{
	struct tc_buffer_data *buffer = &w->file->buffers[w->buffer];

	for (w->cpu = 0; w->cpu < buffer->nr_cpus; w->cpu++) {
		struct tc_cpu_data *data = w->data = &buffer->cpus[w->cpu];

		if (!data->size)
			continue;
		if (!data->compressed) {
			map_plain(w, buffer->slice);
			continue;
		}
		if (!data->room && data->offset < w->file->input.size)
			note_here(w, "it shares its data with another CPU", data->offset);
		else
			TC_TRY(map_compressed(w, tc_map_get(index, data->offset)));
		data->base = *virtual;
		*virtual += data->length;
	}
	return NULL;
}

static struct tc_error *map_buffers(struct tc_file *file, struct tc_map *index)
{
	uint64_t budget = file->input.size / TC_CHUNK_HEADER_BYTES;
	uint64_t after_top = file->meta->layout.page_size;
	struct walk w = { .file = file, .budget = &budget };
	size_t nr_used = 0;

	TC_TRY(measure_room(file, &nr_used));
	for (size_t i = 0; i < file->index.nr_cpus; i++) {
		if (file->index.cpus[i].nr_chunks)
			TC_TRY_ALLOC(tc_map_put(index, file->index.cpus[i].offset,
						&file->index.cpus[i]));
	}
	for (; w.buffer < file->nr_buffers; w.buffer++) {
		size_t share = TC_MIN(SLICE_BUDGET / TC_MAX(nr_used, 1), MAX_SLICE);
		/* Virtual offsets are as upstream's: each instance starts where the top ended. */
		uint64_t virtual;

		w.page_size = file->meta->buffers[w.buffer].page_size;
		virtual = TC_ROUND_UP(after_top, w.page_size);
		file->buffers[w.buffer].slice = TC_MAX(share / w.page_size, 1) * w.page_size;
		TC_TRY(map_buffer(&w, index, &virtual));
		if (!w.buffer)
			after_top = virtual;
	}
	return NULL;
}

struct tc_error *tc_file_map_chunks(struct tc_file *file)
{
	struct tc_map index = { 0 };
	struct tc_error *err = map_buffers(file, &index);

	tc_map_free(&index, NULL);
	return err;
}

const struct tc_cpu_data *tc_file_cpu(const struct tc_file *file, size_t buffer, uint32_t cpu)
{
	if (buffer >= file->nr_buffers || cpu >= file->buffers[buffer].nr_cpus)
		return NULL;
	return &file->buffers[buffer].cpus[cpu];
}

size_t tc_file_nr_chunks(struct tc_file *file, size_t buffer, uint32_t cpu)
{
	const struct tc_cpu_data *data = tc_file_cpu(file, buffer, cpu);

	return data ? data->nr_chunks : 0;
}

bool tc_file_chunk_may_hold(struct tc_file *file, size_t buffer, uint32_t cpu, size_t index,
			    const struct tc_id_set *ids)
{
	const struct tc_cpu_data *data = tc_file_cpu(file, buffer, cpu);
	const struct tc_id_set *held;

	if (!data || index >= data->nr_chunks)
		return false;
	held = data->indexed ? &data->chunks[index].ids : NULL;
	return !held || !tc_id_sets_meet(held, held) || tc_id_sets_meet(held, ids);
}

uint64_t tc_file_cpu_size(struct tc_file *file, size_t buffer, uint32_t cpu)
{
	const struct tc_cpu_data *data = tc_file_cpu(file, buffer, cpu);

	return data ? data->length : 0;
}

size_t tc_file_chunk_at(const struct tc_file *file, size_t buffer, uint32_t cpu, uint64_t position)
{
	const struct tc_cpu_data *data = tc_file_cpu(file, buffer, cpu);
	size_t low = 0, high = data->nr_chunks;

	if (!data->compressed)
		return TC_MIN(position / file->buffers[buffer].slice, high - 1);
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (data->chunks[middle].position <= position)
			low = middle;
		else
			high = middle;
	}
	return low;
}

bool tc_file_find_chunk(struct tc_file *file, size_t buffer, uint64_t offset, uint32_t *cpu,
			size_t *index)
{
	const struct tc_cpu_data *data;

	for (uint32_t i = 0; (data = tc_file_cpu(file, buffer, i)); i++) {
		if (offset >= data->base && offset - data->base < data->length) {
			*cpu = i;
			*index = tc_file_chunk_at(file, buffer, i, offset - data->base);
			return true;
		}
	}
	return false;
}
