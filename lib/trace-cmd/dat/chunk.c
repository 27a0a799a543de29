/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Loads chunks. Their memory and the decompressors are reused, which saves page faults. */
#include <errno.h>
#include <stdatomic.h>

#include "dat/file-private.h"

#define MAX_SPARE_SIZE (512U << 10)
/* So that a printer may read a whole word at the last byte of a record. */
#define SLACK 64

struct loaded {
	struct tc_chunk chunk;
	atomic_uint references;
	struct tc_file *file;
	struct tc_spot spot;
	size_t capacity;
	_Alignas(16) uint8_t bytes[];
};

static struct loaded *loaded_of(const struct tc_chunk *chunk)
{
	return TC_CONTAINER_OF(chunk, struct loaded, chunk);
}

static struct loaded *take_spare(struct tc_file *file, size_t size)
{
	struct tc_chunk *found = NULL;

	pthread_mutex_lock(&file->lock);
	/* The newest first: it may still be in cache. */
	for (size_t i = 1; i <= TC_SPARE_CHUNKS && !found; i++) {
		size_t slot = (file->next_spare - i) % TC_SPARE_CHUNKS;

		if (file->spares[slot] && loaded_of(file->spares[slot])->capacity == size)
			found = TC_TAKE(file->spares[slot]);
	}
	pthread_mutex_unlock(&file->lock);
	return found ? loaded_of(found) : NULL;
}

static struct loaded *new_chunk(struct tc_file *file, const struct tc_spot *spot, size_t size)
{
	const struct tc_cpu_data *data = tc_file_cpu(file, spot->buffer, spot->cpu);
	struct loaded *l = take_spare(file, size);

	if (!l)
		l = malloc(sizeof(*l) + size + SLACK);
	if (!l)
		return NULL;
	l->chunk = (struct tc_chunk){ l->bytes, size, data ? data->base + spot->start : 0 };
	atomic_init(&l->references, 1);
	l->file = file;
	l->spot = *spot;
	l->capacity = size;
	memset(l->bytes + size, 0, SLACK);
	return l;
}

void tc_chunk_get(struct tc_chunk *chunk)
{
	atomic_fetch_add_explicit(&loaded_of(chunk)->references, 1, memory_order_relaxed);
}

void tc_chunk_put(struct tc_chunk *chunk)
{
	struct tc_file *file;

	if (!chunk || atomic_fetch_sub(&loaded_of(chunk)->references, 1) != 1)
		return;
	file = loaded_of(chunk)->file;
	if (loaded_of(chunk)->capacity <= MAX_SPARE_SIZE) {
		struct tc_chunk **slot, *oldest;

		pthread_mutex_lock(&file->lock);
		slot = &file->spares[file->next_spare++ % TC_SPARE_CHUNKS];
		oldest = *slot;
		*slot = chunk;
		pthread_mutex_unlock(&file->lock);
		chunk = oldest;
	}
	if (chunk)
		free(loaded_of(chunk));
}

uint64_t tc_chunk_position(const struct tc_chunk *chunk)
{
	return loaded_of(chunk)->spot.start;
}

void tc_file_free_spares(struct tc_file *file)
{
	for (size_t i = 0; i < TC_SPARE_CHUNKS; i++) {
		if (file->spares[i])
			free(loaded_of(TC_TAKE(file->spares[i])));
	}
	while (file->expanders) {
		struct tc_expander *expander = file->expanders;

		file->expanders = expander->next;
		tc_coder_free(expander->coder);
		tc_buf_free(&expander->stored);
		free(expander);
	}
}

static struct tc_error *expand_with(struct tc_file *file, struct tc_expander *expander,
				    uint64_t offset, uint32_t stored_size, void *to, size_t size,
				    struct tc_observer *observer)
{
	char *stored;

	if (!expander->coder)
		TC_TRY(tc_coder_new(file->format.codec, &expander->coder));
	/* Asks for no more memory than the file could fill. */
	stored = tc_buf_reserve(&expander->stored,
				stored_size <= tc_input_left(&file->input, offset) ? stored_size :
										     0);
	TC_TRY_ALLOC(stored);
	TC_TRY(tc_input_read(&file->input, offset, stored, stored_size));
	return tc_coder_decompress_shown(expander->coder, (struct tc_blob){ stored, stored_size },
					 to, size, observer);
}

struct tc_error *tc_file_expand(struct tc_file *file, uint64_t offset, uint32_t stored_size,
				void *to, size_t size, struct tc_observer *observer)
{
	struct tc_expander *expander;
	struct tc_error *err;

	pthread_mutex_lock(&file->lock);
	expander = file->expanders;
	if (expander)
		file->expanders = expander->next;
	pthread_mutex_unlock(&file->lock);
	if (!expander)
		expander = calloc(1, sizeof(*expander));
	TC_TRY_ALLOC(expander);
	err = expand_with(file, expander, offset, stored_size, to, size, observer);
	if (expander->stored.cap > 2 * MAX_SPARE_SIZE || expander->stored.failed)
		tc_buf_free(&expander->stored);
	pthread_mutex_lock(&file->lock);
	expander->next = file->expanders;
	file->expanders = expander;
	pthread_mutex_unlock(&file->lock);
	return err;
}

/* Makes a whole page of one that has only its first `size` bytes, by ending it after a record. */
static void mend_page(uint8_t *bytes, uint32_t size, const struct tc_layout *layout)
{
	uint32_t header = tc_layout_page_header(layout), end = header;
	struct tc_record record;
	struct tc_page page;

	memset(bytes + size, 0, layout->page_size - size);
	if (size < header) {
		memset(bytes, 0, size);
		return;
	}
	tc_page_open(&page, layout, bytes);
	while (tc_page_next(&page, &record) && page.pos <= size)
		end = page.pos;
	tc_page_cut(bytes, layout, end);
}

static struct tc_error *read_plain(struct loaded *l, const struct tc_cpu_data *data)
{
	struct tc_layout layout = tc_file_buffer_layout(l->file, l->spot.buffer);
	size_t size = l->spot.end - l->spot.start, rest = size % layout.page_size;

	TC_TRY(tc_input_read(&l->file->input, data->offset + l->spot.start, l->bytes, size));
	if (rest)
		mend_page(l->bytes + size - rest, rest, &layout);
	return NULL;
}

static struct tc_error *read_compressed(struct loaded *l, const struct tc_chunk_entry *stored)
{
	return tc_error_wrap(tc_file_expand(l->file, stored->offset + TC_CHUNK_HEADER_BYTES,
					    stored->stored_size, l->bytes, stored->size, NULL),
			     "the chunk at %#" PRIx64, stored->offset);
}

/* `stored` is NULL for data that is not compressed. */
static struct tc_error *load(struct tc_file *file, const struct tc_spot *spot,
			     const struct tc_chunk_entry *stored, struct tc_chunk **out)
{
	uint32_t page_size = file->meta->buffers[spot->buffer].page_size;
	struct loaded *l = new_chunk(file, spot, TC_ROUND_UP(spot->end - spot->start, page_size));
	TC_AUTO(tc_chunk) *chunk = NULL;
	struct tc_error *err = NULL;

	TC_TRY_ALLOC(l);
	chunk = &l->chunk;
	if (chunk->size)
		err = stored ? read_compressed(l, stored) :
			       read_plain(l, tc_file_cpu(file, spot->buffer, spot->cpu));
	if (err || !chunk->size)
		*chunk = (struct tc_chunk){ .offset = chunk->offset };
	/* A bad sector loses its own events only. */
	if (err && err->errnum == EIO)
		err->code = TC_ECORRUPT;
	TC_TRY(tc_error_wrap(tc_file_tolerate(file, spot, err), "%s", file->name));
	*out = TC_TAKE(chunk);
	return NULL;
}

struct tc_error *tc_file_load_chunk(struct tc_file *file, size_t buffer, uint32_t cpu, size_t index,
				    struct tc_chunk **out)
{
	const struct tc_cpu_data *data = tc_file_cpu(file, buffer, cpu);
	struct tc_spot spot = { .buffer = buffer, .cpu = cpu };

	if (!data || index >= data->nr_chunks)
		return tc_error_new(TC_EFAILED, "%s: CPU %u has no chunk %zu", file->name, cpu,
				    index);
	if (data->compressed) {
		spot.start = data->chunks[index].position;
		spot.end = spot.start + data->chunks[index].size;
		return load(file, &spot, &data->chunks[index], out);
	}
	spot.start = (uint64_t)index * file->buffers[buffer].slice;
	spot.end = TC_MIN(spot.start + file->buffers[buffer].slice, data->length);
	return load(file, &spot, NULL, out);
}

struct tc_error *tc_file_load_page(struct tc_file *file, size_t buffer, uint32_t cpu,
				   uint64_t offset, struct tc_chunk **out)
{
	const struct tc_cpu_data *data = tc_file_cpu(file, buffer, cpu);
	struct tc_spot spot = { .buffer = buffer, .cpu = cpu };
	uint32_t page_size;

	*out = NULL;
	if (!data || offset - data->base >= data->length)
		return tc_error_new(TC_EFAILED, "%s: CPU %u has no page at %#" PRIx64, file->name,
				    cpu, offset);
	if (data->compressed)
		return NULL;
	page_size = file->meta->buffers[buffer].page_size;
	spot.start = (offset - data->base) / page_size * page_size;
	spot.end = TC_MIN(spot.start + page_size, data->length);
	return load(file, &spot, NULL, out);
}

struct tc_error *tc_chunk_copy_part(const struct tc_chunk *chunk, size_t start, size_t size,
				    struct tc_chunk **out)
{
	struct tc_spot spot = loaded_of(chunk)->spot;
	struct loaded *part;

	spot.start += start;
	spot.end = spot.start + size;
	part = new_chunk(loaded_of(chunk)->file, &spot, size);
	TC_TRY_ALLOC(part);
	memcpy(part->bytes, chunk->data + start, size);
	*out = &part->chunk;
	return NULL;
}

struct tc_error *tc_chunk_of_pages(struct tc_file *file, struct tc_blob pages,
				   struct tc_chunk **out)
{
	struct loaded *l = new_chunk(file, &(struct tc_spot){ 0 }, pages.size);

	TC_TRY_ALLOC(l);
	memcpy(l->bytes, pages.data, pages.size);
	*out = &l->chunk;
	return NULL;
}

void tc_chunk_note_fault(const struct tc_chunk *chunk, const struct tc_page *page)
{
	const struct loaded *l = loaded_of(chunk);
	const struct tc_cpu_data *data = tc_file_cpu(l->file, l->spot.buffer, l->spot.cpu);
	struct tc_spot spot = l->spot;
	uint64_t offset;

	if (!data) {
		tc_file_note(l->file, NULL, "a page: %s", page->fault);
		return;
	}
	spot.start += page->data - chunk->data;
	spot.end = spot.start + page->layout.page_size;
	offset = data->offset + spot.start;
	if (data->compressed)
		offset = data->chunks[tc_file_chunk_at(l->file, spot.buffer, spot.cpu, spot.start)]
				 .offset;
	tc_file_note(l->file, &spot, "the %s at %#" PRIx64 ": %s",
		     data->compressed ? "chunk" : "page", offset, page->fault);
}
