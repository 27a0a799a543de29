/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record/cpu-files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "dat/writer.h"
#include "ring/page.h"

struct place {
	size_t buffer;
	uint32_t cpu;
};

/* trace.dat.cpu3 is CPU 3 of the top buffer, and trace.dat.NAME.cpu3 that of an instance. */
static struct tc_error *find_place(const char *path, size_t position, struct tc_meta *meta,
				   struct place *place)
{
	const char *base = tc_base_name(path);
	const char *suffix = strrchr(base, '.'), *dat = strstr(base, ".dat.");
	bool numbered = suffix && tc_starts_with(suffix, ".cpu") && suffix[4] &&
			!suffix[4 + strspn(suffix + 4, "0123456789")];
	unsigned long cpu = numbered ? strtoul(suffix + 4, NULL, 10) : position;
	TC_AUTO_FREE char *name = numbered && dat && dat + 5 < suffix ?
					  strndup(dat + 5, suffix - dat - 5) :
					  strdup("");

	TC_TRY_ALLOC(name);
	if (cpu >= TC_MAX_CPUS)
		return tc_error_new(TC_ELIMIT, "%s: the last CPU can be %u", path, TC_MAX_CPUS - 1);
	*place = (struct place){ .cpu = (uint32_t)cpu };
	while (place->buffer < meta->nr_buffers &&
	       !tc_streq(meta->buffers[place->buffer].name, name))
		place->buffer++;
	if (place->buffer == meta->nr_buffers)
		TC_TRY(tc_meta_add_buffer(meta, name, meta->buffers[0].clock,
					  meta->layout.page_size, 0));
	meta->nr_cpus = TC_MAX(meta->nr_cpus, place->cpu + 1);
	meta->buffers[place->buffer].nr_cpus = meta->nr_cpus;
	return NULL;
}

static bool is_page(const struct tc_layout *layout, const void *data)
{
	struct tc_record record;
	struct tc_page page;

	tc_page_open(&page, layout, data);
	while (tc_page_next_inline(&page, &record))
		;
	return !page.fault;
}

static struct tc_error *copy_pages(struct tc_writer *writer, const char *path, struct place place,
				   const struct tc_meta *meta, struct tc_buf *damage)
{
	TC_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct tc_layout layout = meta->layout;
	TC_AUTO_FREE char *page = NULL;
	uint64_t nr_pages, nr_bad = 0;
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0)
		return tc_error_errno(errno, "%s", path);
	layout.page_size = meta->buffers[place.buffer].page_size;
	page = malloc(layout.page_size);
	TC_TRY_ALLOC(page);
	nr_pages = about.st_size / layout.page_size;
	for (uint64_t i = 0; i < nr_pages; i++) {
		TC_TRY(tc_pread_all(fd, page, layout.page_size, i * layout.page_size, path));
		if (is_page(&layout, page)) {
			TC_TRY(tc_writer_add_pages(writer, place.buffer, place.cpu, page,
						   layout.page_size));
		} else {
			TC_TRY(tc_writer_add_lost(writer, place.buffer, place.cpu,
						  TC_LOST_UNKNOWN));
			nr_bad++;
		}
	}
	if (about.st_size && nr_bad == nr_pages && nr_pages)
		return tc_error_new(TC_EFORMAT, "%s: it holds no ring-buffer pages of %u bytes",
				    path, layout.page_size);
	if (nr_bad)
		tc_buf_printf(damage, "\n%s: %llu pages are damaged", path,
			      (unsigned long long)nr_bad);
	if (about.st_size % layout.page_size)
		tc_buf_printf(damage, "\n%s: its last page is cut short", path);
	return NULL;
}

struct tc_error *tc_cpu_files_join(const struct tc_strings *paths, struct tc_meta *meta,
				   struct tc_file_format format, const char *output,
				   const struct tc_context *ctx)
{
	TC_AUTO_FREE struct place *places = calloc(paths->count, sizeof(*places));
	TC_AUTO(tc_writer) *writer = NULL;
	TC_AUTO_BUF damage = { 0 };

	TC_TRY_ALLOC(places);
	for (size_t i = 0; i < paths->count; i++) {
		TC_TRY(find_place(paths->items[i], i, meta, &places[i]));
		for (size_t j = 0; j < i; j++) {
			if (places[j].buffer == places[i].buffer && places[j].cpu == places[i].cpu)
				return tc_error_new(TC_EUSAGE, "%s and %s are both for CPU %u",
						    paths->items[j], paths->items[i],
						    places[i].cpu);
		}
	}
	TC_TRY(tc_writer_new(output, meta, &(struct tc_writer_options){ format, .ctx = ctx },
			     &writer));
	for (size_t i = 0; i < paths->count; i++)
		TC_TRY(copy_pages(writer, paths->items[i], places[i], meta, &damage));
	TC_TRY(tc_writer_finish(writer));
	return damage.len ? tc_error_new(TC_EDAMAGED, "%s has all that was intact, but:%s", output,
					 tc_buf_str(&damage)) :
			    NULL;
}
