/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a spool's folder to a file: the end of every recording, whether it finished or died. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "dat/spool-folder.h"
#include "dat/writer.h"

/* A file of raw pages. */
struct segment {
	uint32_t buffer, cpu;
	uint64_t offset, size; /* `size` is in whole pages */
};

/* The CPU whose pages are being taken. */
struct lane {
	size_t buffer;
	uint32_t cpu, page_size;
	size_t next, end; /* its segments that are left */
	uint64_t done; /* the offset after the last page that was taken */
	uint64_t unread; /* bytes at the end of its chunks that nothing has made up for */
};

struct assembly {
	const struct tc_spool_dir *dir;
	const struct tc_context *ctx;
	struct tc_writer *writer;
	struct segment *segments; /* by buffer, CPU and offset */
	size_t nr_segments, next_segment;
	struct tc_coder *coder;
	struct tc_buf pages;
	struct tc_buf damage; /* a line for each place */
	uint64_t page_bytes;
};

static int compare_segments(const void *left, const void *right)
{
	const struct segment *a = left, *b = right;

	if (a->buffer != b->buffer)
		return a->buffer < b->buffer ? -1 : 1;
	if (a->cpu != b->cpu)
		return a->cpu < b->cpu ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool parse_segment(const struct tc_meta *meta, int folder, const char *name,
			  struct segment *out)
{
	struct stat status;
	int length = 0;

	if (sscanf(name, "%4u-%4u-%19" SCNu64 ".raw%n", &out->buffer, &out->cpu, &out->offset,
		   &length) != 3 ||
	    name[length] || out->buffer >= meta->nr_buffers ||
	    out->cpu >= meta->buffers[out->buffer].nr_cpus || fstatat(folder, name, &status, 0) < 0)
		return false;
	out->size = status.st_size - status.st_size % meta->buffers[out->buffer].page_size;
	return out->size && out->size <= UINT32_MAX;
}

static struct tc_error *list_segments(struct assembly *a)
{
	DIR *entries = opendir(a->dir->path);
	bool ok = true;

	if (!entries)
		return tc_error_errno(errno, "%s", a->dir->path);
	for (struct dirent *entry; ok && (entry = readdir(entries));) {
		struct segment found;

		if (!parse_segment(a->dir->meta, dirfd(entries), entry->d_name, &found))
			continue;
		ok = TC_PUSH(a->segments, a->nr_segments);
		if (ok)
			a->segments[a->nr_segments - 1] = found;
	}
	closedir(entries);
	TC_TRY_ALLOC(ok);
	if (a->nr_segments)
		qsort(a->segments, a->nr_segments, sizeof(*a->segments), compare_segments);
	return NULL;
}

/* No death of the process loses pages, but a loss of power can. */
static struct tc_error *note_damage(struct assembly *a, const char *line)
{
	TC_TRY_ALLOC(line);
	tc_buf_printf(&a->damage, "%s%s: %s", a->damage.len ? "\n" : "", a->dir->path, line);
	return tc_meta_add_text_option(a->dir->meta, TC_OPTION_INCOMPLETE, line);
}

static struct tc_error *note_loss(struct assembly *a, const struct lane *lane, uint64_t size,
				  const char *what)
{
	const char *name = a->dir->meta->buffers[lane->buffer].name;
	TC_AUTO_FREE char *line = tc_format("%s%sCPU %u: %" PRIu64 " %s", name, *name ? ": " : "",
					    lane->cpu, size, what);

	return note_damage(a, line);
}

/* To be called before the `size` bytes at `offset` of the lane's pages are written. */
static struct tc_error *advance(struct assembly *a, struct lane *lane, uint64_t offset,
				uint64_t size)
{
	if (offset > lane->done) {
		TC_TRY(note_loss(a, lane, offset - lane->done, "bytes of pages are missing"));
		TC_TRY(tc_writer_add_lost(a->writer, lane->buffer, lane->cpu, TC_LOST_UNKNOWN));
	}
	lane->done = offset + size;
	/* A chunk that was being packed is still there, raw. */
	lane->unread = 0;
	a->page_bytes += size;
	return NULL;
}

static bool is_blank(const char *page, size_t size)
{
	return !page[0] && memcmp(page, page + 1, size - 1) == 0;
}

static struct tc_error *add_written_pages(struct assembly *a, struct lane *lane, uint64_t offset,
					  const char *pages, size_t size)
{
	for (size_t start = 0, end; start < size; start = end + lane->page_size) {
		end = a->dir->abandoned ? start : size;
		while (end < size && !is_blank(pages + end, lane->page_size))
			end += lane->page_size;
		if (end == start)
			continue;
		TC_TRY(advance(a, lane, offset + start, end - start));
		TC_TRY(tc_writer_add_pages(a->writer, lane->buffer, lane->cpu, pages + start,
					   end - start));
	}
	return NULL;
}

/* Takes those of the segment's pages that the lane still lacks. */
static struct tc_error *add_raw(struct assembly *a, struct lane *lane, const struct segment *s)
{
	TC_AUTO_FREE char *path = tc_spool_raw_path(a->dir, s->buffer, s->cpu, s->offset);
	TC_AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	uint64_t skip = TC_MAX(lane->done, s->offset) - s->offset;
	size_t step = tc_writer_chunk_size(lane->page_size);
	struct tc_stored_chunk whole = { .offset = skip };
	char *pages = tc_buf_reserve(&a->pages, step);

	TC_TRY_ALLOC(path && pages);
	if (fd < 0)
		return tc_error_errno(errno, "%s", path);
	if (a->dir->format.codec == TC_CODEC_NONE && !a->dir->abandoned) {
		TC_TRY(tc_pread_all(fd, pages, 8, skip, path));
		whole.first_ts = tc_load64(pages, tc_layout_swap(&a->dir->meta->layout));
		whole.length = whole.size = s->size - skip;
		TC_TRY(advance(a, lane, s->offset + skip, whole.size));
		return tc_writer_add_stored(a->writer, s->buffer, s->cpu, &whole, path);
	}
	for (uint64_t at = skip; at < s->size; at += step) {
		size_t size = TC_MIN(s->size - at, step);

		TC_TRY(tc_pread_all(fd, pages, size, at, path));
		TC_TRY(add_written_pages(a, lane, s->offset + at, pages, size));
	}
	return NULL;
}

static struct tc_error *add_raw_before(struct assembly *a, struct lane *lane, uint64_t limit)
{
	for (; lane->next < lane->end && a->segments[lane->next].offset < limit; lane->next++) {
		const struct segment *s = &a->segments[lane->next];

		if (s->offset + s->size > lane->done && s->offset % lane->page_size == 0)
			TC_TRY(add_raw(a, lane, s));
	}
	return NULL;
}

/* Only the chunks of an abandoned spool are read. */
static struct tc_error *check_chunk(struct assembly *a, int fd, const char *path,
				    const struct tc_stored_chunk *chunk, bool *sound)
{
	TC_AUTO(tc_error) *err = NULL;
	char *pages;

	*sound = true;
	if (!a->dir->abandoned)
		return NULL;
	pages = tc_buf_reserve(&a->pages, (size_t)chunk->size + chunk->length);
	TC_TRY_ALLOC(pages);
	if (!a->coder)
		TC_TRY(tc_coder_new(a->dir->format.codec, &a->coder));
	TC_TRY(tc_pread_all(fd, pages + chunk->size, chunk->length, chunk->offset, path));
	err = tc_coder_decompress(a->coder, pages + chunk->size + TC_BLOCK_HEADER_SIZE,
				  chunk->length - TC_BLOCK_HEADER_SIZE, pages, chunk->size);
	*sound = !err;
	return err && err->code != TC_ECORRUPT ? TC_TAKE(err) : NULL;
}

static struct tc_id_set ids_of(const struct assembly *a, const struct lane *lane, size_t chunk)
{
	const struct tc_buf *known =
		tc_map_get(&a->dir->chunk_ids, tc_spool_lane_key(lane->buffer, lane->cpu));
	struct tc_id_set ids = { 0 };

	if (known && !known->failed && chunk < known->len / sizeof(ids))
		memcpy(&ids, known->data + chunk * sizeof(ids), sizeof(ids));
	return ids;
}

/* Takes the sound chunks, and raw pages in place of the others. */
static struct tc_error *add_packed(struct assembly *a, struct lane *lane)
{
	TC_AUTO_FREE char *path = tc_spool_packed_path(a->dir, lane->buffer, lane->cpu);
	TC_AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	size_t chunk_size = tc_writer_chunk_size(lane->page_size);
	bool swap = tc_layout_swap(&a->dir->meta->layout), sound;
	uint8_t header[TC_SPOOL_STAMP_SIZE + TC_BLOCK_HEADER_SIZE];
	struct stat status;

	TC_TRY_ALLOC(path);
	if (fd < 0 || fstat(fd, &status) < 0)
		return errno == ENOENT ? NULL : tc_error_errno(errno, "%s", path);
	lane->unread = status.st_size;
	for (uint64_t at = 0, offset = 0; at + sizeof(header) < (uint64_t)status.st_size;
	     offset += chunk_size) {
		struct tc_stored_chunk chunk = { .offset = at + TC_SPOOL_STAMP_SIZE };
		uint32_t frame_size;

		TC_TRY(tc_pread_all(fd, header, sizeof(header), at, path));
		chunk.first_ts = tc_load64(header, TC_SPOOL_SWAP);
		frame_size = tc_load32(header + TC_SPOOL_STAMP_SIZE, swap);
		chunk.size = tc_load32(header + TC_SPOOL_STAMP_SIZE + 4, swap);
		chunk.length = TC_BLOCK_HEADER_SIZE + frame_size;
		chunk.ids = ids_of(a, lane, offset / chunk_size);
		at += sizeof(header) + frame_size;
		if (chunk.size != chunk_size || frame_size > 2 * chunk_size ||
		    at > (uint64_t)status.st_size)
			break;
		TC_TRY(check_chunk(a, fd, path, &chunk, &sound));
		if (!sound)
			continue;
		TC_TRY(add_raw_before(a, lane, offset));
		TC_TRY(advance(a, lane, offset, chunk.size));
		TC_TRY(tc_writer_add_stored(a->writer, lane->buffer, lane->cpu, &chunk, path));
		lane->unread = status.st_size - at;
	}
	return NULL;
}

static struct tc_error *add_cpu(struct assembly *a, size_t buffer, uint32_t cpu)
{
	uint32_t page_size = a->dir->meta->buffers[buffer].page_size;
	uint64_t limit = TC_MAX(a->dir->max_cpu_bytes / page_size, 1) * page_size;
	struct lane lane = { buffer, cpu, page_size, .next = a->next_segment,
			     .end = a->next_segment };

	while (lane.end < a->nr_segments && a->segments[lane.end].buffer == buffer &&
	       a->segments[lane.end].cpu == cpu)
		lane.end++;
	a->next_segment = lane.end;
	if (a->dir->format.codec != TC_CODEC_NONE)
		TC_TRY(add_packed(a, &lane));
	if (a->dir->max_cpu_bytes && lane.next < lane.end) {
		uint64_t total = a->segments[lane.end - 1].offset + a->segments[lane.end - 1].size;

		lane.done = TC_MAX(total - TC_MIN(total, limit), a->segments[lane.next].offset);
	}
	TC_TRY(add_raw_before(a, &lane, UINT64_MAX));
	if (!lane.unread)
		return NULL;
	return note_loss(a, &lane, lane.unread, "compressed bytes at its end cannot be read");
}

static struct tc_error *assemble(struct assembly *a, const char *output,
				 struct tc_meta_sections *sections)
{
	const struct tc_meta *meta = a->dir->meta;
	struct tc_writer_options options = {
		.format = a->dir->format,
		.ctx = a->ctx,
		.sections = sections,
	};

	TC_TRY(tc_writer_new(output, meta, &options, &a->writer));
	TC_TRY(list_segments(a));
	if (a->dir->torn_parts)
		TC_TRY(note_damage(a,
				   "some of the kernel's symbols or other metadata are missing"));
	for (size_t buffer = 0; buffer < meta->nr_buffers; buffer++) {
		for (uint32_t cpu = 0; cpu < meta->buffers[buffer].nr_cpus; cpu++)
			TC_TRY(add_cpu(a, buffer, cpu));
	}
	return tc_writer_finish(a->writer);
}

struct tc_error *tc_spool_dir_assemble(const struct tc_spool_dir *dir, const char *output,
				       struct tc_meta_sections *sections,
				       const struct tc_context *ctx, struct tc_spool_totals *totals)
{
	struct assembly a = { .dir = dir, .ctx = ctx };
	struct tc_error *err = assemble(&a, output, sections);

	if (!err && totals)
		*totals = (struct tc_spool_totals){ a.page_bytes, tc_writer_file_size(a.writer) };
	if (!err)
		err = tc_buf_error(&a.damage);
	if (!err && a.damage.len)
		err = tc_error_hint(tc_error_new(TC_EDAMAGED, "%s", tc_buf_str(&a.damage)),
				    "all that was intact is in %s, and the folder is kept", output);
	tc_writer_free(a.writer);
	tc_coder_free(a.coder);
	tc_buf_free(&a.damage);
	tc_buf_free(&a.pages);
	free(a.segments);
	return err;
}

struct tc_error *tc_spool_recover(const char *folder, const char *output,
				  const struct tc_context *ctx, struct tc_spool_totals *totals)
{
	__attribute__((cleanup(tc_spool_dir_close))) struct tc_spool_dir dir;

	TC_TRY(tc_spool_dir_open(&dir, folder));
	TC_TRY(tc_meta_add_text_option(dir.meta, TC_OPTION_NOTICE, TC_SPOOL_RECOVERED));
	TC_TRY(tc_spool_dir_assemble(&dir, output, NULL, ctx, totals));
	tc_spool_dir_remove(&dir);
	return NULL;
}
