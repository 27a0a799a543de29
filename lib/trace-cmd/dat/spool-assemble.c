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

struct assembly {
	const struct tc_spool_dir *dir;
	const struct tc_log *log;
	struct tc_writer *writer;
	struct segment *segments; /* by buffer, CPU and offset */
	size_t nr_segments, next_segment;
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

/*
 * Takes the whole chunks, without reading their contents. `done` gets the size of their pages, and
 * `unread` the bytes of the file that follow them.
 */
static struct tc_error *add_packed(struct assembly *a, size_t buffer, uint32_t cpu, uint64_t *done,
				   uint64_t *unread)
{
	TC_AUTO_FREE char *path = tc_spool_packed_path(a->dir, buffer, cpu);
	TC_AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	size_t chunk_size = tc_writer_chunk_size(a->dir->meta->buffers[buffer].page_size);
	bool swap = tc_layout_swap(&a->dir->meta->layout);
	uint8_t header[TC_SPOOL_STAMP_SIZE + TC_BLOCK_HEADER_SIZE];
	struct stat status;

	TC_TRY_ALLOC(path);
	if (fd < 0 || fstat(fd, &status) < 0)
		return errno == ENOENT ? NULL : tc_error_errno(errno, "%s", path);
	*unread = status.st_size;
	for (uint64_t at = 0; at + sizeof(header) < (uint64_t)status.st_size;) {
		struct tc_stored_chunk chunk = { .offset = at + TC_SPOOL_STAMP_SIZE };
		uint32_t frame_size;

		TC_TRY(tc_pread_all(fd, header, sizeof(header), at, path));
		chunk.first_ts = tc_load64(header, TC_SPOOL_SWAP);
		frame_size = tc_load32(header + TC_SPOOL_STAMP_SIZE, swap);
		chunk.size = tc_load32(header + TC_SPOOL_STAMP_SIZE + 4, swap);
		chunk.length = TC_BLOCK_HEADER_SIZE + frame_size;
		at += sizeof(header) + frame_size;
		if (chunk.size != chunk_size || frame_size > 2 * chunk_size ||
		    at > (uint64_t)status.st_size)
			break;
		TC_TRY(tc_writer_add_stored(a->writer, buffer, cpu, &chunk, path));
		*done += chunk.size;
		*unread = status.st_size - at;
	}
	a->page_bytes += *done;
	return NULL;
}

/* Takes the segment's pages from its byte `skip` on. */
static struct tc_error *add_raw(struct assembly *a, const struct segment *s, uint64_t skip)
{
	TC_AUTO_FREE char *path = tc_spool_raw_path(a->dir, s->buffer, s->cpu, s->offset);
	TC_AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	size_t step = tc_writer_chunk_size(a->dir->meta->buffers[s->buffer].page_size);
	struct tc_stored_chunk whole = { .offset = skip };
	char *pages = tc_buf_reserve(&a->pages, step);

	TC_TRY_ALLOC(path && pages);
	if (fd < 0)
		return tc_error_errno(errno, "%s", path);
	a->page_bytes += s->size - skip;
	if (a->dir->format.codec == TC_CODEC_NONE) {
		TC_TRY(tc_pread_all(fd, pages, 8, skip, path));
		whole.first_ts = tc_load64(pages, tc_layout_swap(&a->dir->meta->layout));
		whole.length = whole.size = s->size - skip;
		return tc_writer_add_stored(a->writer, s->buffer, s->cpu, &whole, path);
	}
	for (uint64_t at = skip; at < s->size; at += step) {
		size_t size = TC_MIN(s->size - at, step);

		TC_TRY(tc_pread_all(fd, pages, size, at, path));
		TC_TRY(tc_writer_add_pages(a->writer, s->buffer, s->cpu, pages, size));
	}
	return NULL;
}

/* No death of the process loses pages, but a loss of power can. */
static void note_damage(struct assembly *a, size_t buffer, uint32_t cpu, uint64_t size,
			const char *what)
{
	const char *name = a->dir->meta->buffers[buffer].name;

	tc_buf_printf(&a->damage, "%s%s: %s%sCPU %u: %" PRIu64 " %s", a->damage.len ? "\n" : "",
		      a->dir->path, name, *name ? ": " : "", cpu, size, what);
}

static struct tc_error *add_cpu(struct assembly *a, size_t buffer, uint32_t cpu)
{
	uint32_t page_size = a->dir->meta->buffers[buffer].page_size;
	uint64_t limit = TC_MAX(a->dir->max_cpu_bytes / page_size, 1) * page_size, done = 0;
	size_t first = a->next_segment, end = first;
	uint64_t unread = 0;

	while (end < a->nr_segments && a->segments[end].buffer == buffer &&
	       a->segments[end].cpu == cpu)
		end++;
	a->next_segment = end;
	if (a->dir->format.codec != TC_CODEC_NONE)
		TC_TRY(add_packed(a, buffer, cpu, &done, &unread));
	if (a->dir->max_cpu_bytes && first < end) {
		uint64_t total = a->segments[end - 1].offset + a->segments[end - 1].size;

		done = TC_MAX(total - TC_MIN(total, limit), a->segments[first].offset);
	}
	for (size_t i = first; i < end; i++) {
		const struct segment *s = &a->segments[i];

		if (s->offset + s->size <= done || s->offset % page_size)
			continue;
		/* A chunk that was being packed is still there, raw. */
		unread = 0;
		if (s->offset > done) {
			note_damage(a, buffer, cpu, s->offset - done, "bytes of pages are missing");
			TC_TRY(tc_writer_add_lost(a->writer, buffer, cpu, TC_LOST_UNKNOWN));
			done = s->offset;
		}
		TC_TRY(add_raw(a, s, done - s->offset));
		done = s->offset + s->size;
	}
	if (unread)
		note_damage(a, buffer, cpu, unread, "compressed bytes at its end cannot be read");
	return NULL;
}

static struct tc_error *assemble(struct assembly *a, const char *output,
				 struct tc_meta_sections *sections)
{
	const struct tc_meta *meta = a->dir->meta;
	struct tc_writer_options options = {
		.format = a->dir->format,
		.log = a->log,
		.sections = sections,
	};

	TC_TRY(tc_writer_new(output, meta, &options, &a->writer));
	TC_TRY(list_segments(a));
	for (size_t buffer = 0; buffer < meta->nr_buffers; buffer++) {
		for (uint32_t cpu = 0; cpu < meta->buffers[buffer].nr_cpus; cpu++)
			TC_TRY(add_cpu(a, buffer, cpu));
	}
	return tc_writer_finish(a->writer);
}

struct tc_error *tc_spool_dir_assemble(const struct tc_spool_dir *dir, const char *output,
				       struct tc_meta_sections *sections, const struct tc_log *log,
				       struct tc_spool_totals *totals)
{
	struct assembly a = { .dir = dir, .log = log };
	struct tc_error *err = assemble(&a, output, sections);

	if (!err && totals)
		*totals = (struct tc_spool_totals){ a.page_bytes, tc_writer_file_size(a.writer) };
	if (!err)
		err = tc_buf_error(&a.damage);
	if (!err && a.damage.len)
		err = tc_error_hint(tc_error_new(TC_EDAMAGED, "%s", tc_buf_str(&a.damage)),
				    "all that was intact is in %s, and the folder is kept", output);
	tc_writer_free(a.writer);
	tc_buf_free(&a.damage);
	tc_buf_free(&a.pages);
	free(a.segments);
	return err;
}

struct tc_error *tc_spool_recover(const char *folder, const char *output, const struct tc_log *log,
				  struct tc_spool_totals *totals)
{
	__attribute__((cleanup(tc_spool_dir_close))) struct tc_spool_dir dir;

	TC_TRY(tc_spool_dir_open(&dir, folder));
	TC_TRY(tc_spool_dir_assemble(&dir, output, NULL, log, totals));
	tc_spool_dir_remove(&dir);
	return NULL;
}
