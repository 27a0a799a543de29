/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Parses what versions 6 and 7 have in common. */
#include <limits.h>

#include "dat/file-private.h"

/* The least that a format and a system take in the file. */
#define MIN_FORMAT_BYTES 8
#define MIN_SYSTEM_BYTES 5
#define MAX_FORMATS (1U << 18)
#define MAX_OPTIONS (1U << 20)

uint8_t tc_part_prefix(enum tc_part part)
{
	if (part == TC_PART_CMDLINES)
		return 8;
	return part == TC_PART_KALLSYMS || part == TC_PART_PRINTK ? 4 : 0;
}

const char *tc_part_name(enum tc_part part)
{
	static const char *const names[TC_NR_PARTS] = {
		[TC_PART_HEADER_PAGE] = "header_page",	   [TC_PART_HEADER_EVENT] = "header_event",
		[TC_PART_KALLSYMS] = "the kernel symbols", [TC_PART_PRINTK] = "the printk formats",
		[TC_PART_CMDLINES] = "the task names",	   [TC_PART_BTF] = "the BTF data",
		[TC_PART_MODULES] = "the list of modules",
	};

	return names[part];
}

struct tc_blob tc_selected_clock(struct tc_blob text)
{
	const char *open = text.size ? memchr(text.data, '[', text.size) : NULL;
	const char *end = open ? (const char *)text.data + text.size : NULL;
	const char *close = open ? memchr(open, ']', end - open) : NULL;

	return close ? (struct tc_blob){ open + 1, close - open - 1 } : (struct tc_blob){ "", 0 };
}

struct tc_error *tc_check_cpu_count(uint64_t count)
{
	if (count <= TC_MAX_CPUS)
		return NULL;
	return tc_error_new(TC_ELIMIT, "it claims %" PRIu64 " CPUs, but the limit is %u", count,
			    TC_MAX_CPUS);
}

static struct tc_error *check_page_size(uint32_t size)
{
	if (size > TC_MAX_PAGE_SIZE)
		return tc_error_new(TC_ELIMIT, "it claims pages of %u bytes, but the limit is %u",
				    size, TC_MAX_PAGE_SIZE);
	if (size < TC_MIN_PAGE_SIZE || (size & (size - 1)))
		return tc_error_new(TC_ECORRUPT, "a page size of %u bytes is impossible", size);
	return NULL;
}

static struct tc_error *read_version(struct tc_file *file, struct tc_window *w)
{
	const char *version;

	tc_window_take(w, TC_FILE_MAGIC_LENGTH, "the magic number");
	version = tc_window_str(w, "the version");
	TC_TRY(tc_window_error(w));
	/* Release 2.8.3 left it empty, and later ones copy that as 0. */
	if (tc_streq(version, "6") || !*version || tc_streq(version, "0"))
		file->format.version = 6;
	else if (tc_streq(version, "7"))
		file->format.version = 7;
	else
		return tc_error_new(TC_EUNSUPPORTED,
				    "the file's version is '%.16s', but only 6 and 7 can be read",
				    version);
	file->outline.version = strdup(version);
	TC_TRY_ALLOC(file->outline.version);
	return NULL;
}

struct tc_error *tc_read_start(struct tc_file *file, struct tc_window *w)
{
	struct tc_layout layout = { 0 };
	uint8_t order;

	TC_TRY(read_version(file, w));
	order = tc_window_number(w, 1, "the byte order");
	layout.big_endian = order;
	file->swap = w->c.swap = tc_layout_swap(&layout);
	layout.long_size = tc_window_number(w, 1, "the size of a long");
	layout.page_size = tc_window_number(w, 4, "the page size");
	TC_TRY(tc_window_error(w));
	if (order > 1)
		return tc_error_new(TC_ECORRUPT, "the byte order is %u, not 0 or 1", order);
	if (layout.long_size != 4 && layout.long_size != 8)
		return tc_error_new(TC_ECORRUPT, "a long has %u bytes, not 4 or 8",
				    layout.long_size);
	TC_TRY(check_page_size(layout.page_size));
	TC_TRY(tc_meta_new(&layout, 0, &file->meta));
	TC_TRY_ALLOC(TC_PUSH(file->buffers, file->nr_buffers));
	return NULL;
}

static struct tc_error *read_named_header(struct tc_file *file, struct tc_window *w,
					  enum tc_part part)
{
	const char *name = tc_part_name(part);
	uint64_t offset = tc_window_offset(w), size;
	const char *text = tc_window_take(w, strlen(name) + 1, name);

	if (text && memcmp(text, name, strlen(name) + 1) != 0)
		tc_cursor_fail(&w->c, "%s should start at %#" PRIx64 ", but does not", name,
			       offset);
	size = tc_window_number(w, 8, name);
	text = tc_window_take(w, size, name);
	TC_TRY(tc_window_error(w));
	return tc_meta_set_part(file->meta, part, text, size);
}

struct tc_error *tc_read_header_info(struct tc_file *file, struct tc_window *w)
{
	struct tc_layout *layout = &file->meta->layout;
	const char *page, *size;

	TC_TRY(read_named_header(file, w, TC_PART_HEADER_PAGE));
	TC_TRY(read_named_header(file, w, TC_PART_HEADER_EVENT));
	page = file->meta->parts[TC_PART_HEADER_PAGE].data;
	layout->old_records = !file->meta->parts[TC_PART_HEADER_PAGE].size;
	if (layout->old_records)
		return NULL;
	/* The header's own long is that of user space, which may be narrower than the kernel's. */
	size = strstr(page, " commit;");
	size = size ? strstr(size, "size:") : NULL;
	if (size && (tc_starts_with(size, "size:4;") || tc_starts_with(size, "size:8;")))
		layout->long_size = size[strlen("size:")] - '0';
	else
		tc_file_note(file, NULL,
			     "header_page does not give the kernel's word size: %u is assumed",
			     layout->long_size);
	return NULL;
}

static struct tc_error *read_formats(struct tc_file *file, struct tc_window *w, const char *system)
{
	uint64_t count = tc_window_number(w, 4, "the count of formats");

	if (!tc_window_check(w, count * MIN_FORMAT_BYTES, "the formats"))
		return tc_window_error(w);
	if (file->meta->nr_formats + count > MAX_FORMATS)
		return tc_error_new(TC_ELIMIT, "more than %u formats", MAX_FORMATS);
	for (; count; count--) {
		uint64_t size = tc_window_number(w, 8, "a format's size");
		const void *text = tc_window_take(w, size, "a format");

		TC_TRY(tc_window_error(w));
		TC_TRY(tc_meta_add_format(file->meta, system, text, size));
	}
	return NULL;
}

struct tc_error *tc_read_ftrace_formats(struct tc_file *file, struct tc_window *w)
{
	struct tc_error *err = read_formats(file, w, "ftrace");

	file->outline.nr_ftrace_formats = file->meta->nr_formats;
	return tc_error_wrap(err, "the ftrace formats");
}

static struct tc_error *read_system(struct tc_file *file, struct tc_window *w)
{
	struct tc_outline_system *system;
	TC_AUTO_FREE char *name = strndup(tc_window_str(w, "a system's name"), NAME_MAX);
	size_t before = file->meta->nr_formats;
	struct tc_error *err;

	TC_TRY(tc_window_error(w));
	system = name ? TC_PUSH(file->outline.systems, file->outline.nr_systems) : NULL;
	TC_TRY_ALLOC(system);
	system->name = TC_TAKE(name);
	err = read_formats(file, w, system->name);
	system->nr_formats = file->meta->nr_formats - before;
	return tc_error_wrap(err, "the formats of '%.64s'", system->name);
}

struct tc_error *tc_read_event_formats(struct tc_file *file, struct tc_window *w)
{
	uint64_t count = tc_window_number(w, 4, "the count of event systems");

	if (!tc_window_check(w, count * MIN_SYSTEM_BYTES, "the event systems"))
		return tc_window_error(w);
	if (count > MAX_FORMATS)
		return tc_error_new(TC_ELIMIT, "more than %u event systems", MAX_FORMATS);
	for (; count; count--)
		TC_TRY(read_system(file, w));
	return NULL;
}

static bool gives_structure(uint16_t id)
{
	return id == TC_OPTION_DONE || id == TC_OPTION_BUFFER || id == TC_OPTION_CPUCOUNT ||
	       (id >= TC_OPTION_STRINGS && id <= TC_OPTION_BTF) || id == TC_OPTION_MODULES;
}

struct tc_error *tc_read_option(struct tc_file *file, struct tc_window *w, uint16_t id)
{
	uint32_t size = tc_window_number(w, 4, "an option's size");
	const void *payload = tc_window_take(w, size, "an option");
	struct tc_outline_option *option;
	TC_AUTO_FREE char *copy = NULL;

	TC_TRY(tc_window_error(w));
	if (file->outline.nr_options == MAX_OPTIONS)
		return tc_error_new(TC_ELIMIT, "more than %u options", MAX_OPTIONS);
	copy = calloc(1, (size_t)size + 1);
	option = copy ? TC_PUSH(file->outline.options, file->outline.nr_options) : NULL;
	TC_TRY_ALLOC(option);
	memcpy(copy, payload, size);
	*option = (struct tc_outline_option){ id, { TC_TAKE(copy), size }, .section = 0 };
	return gives_structure(id) ? NULL : tc_meta_add_option(file->meta, id, payload, size);
}

struct tc_cursor tc_option_cursor(const struct tc_file *file,
				  const struct tc_outline_option *option)
{
	return (struct tc_cursor){ option->payload.data, option->payload.size, .swap = file->swap };
}

struct tc_error *tc_file_add_buffer(struct tc_file *file, const char *name, const char *clock,
				    uint32_t page_size, uint32_t nr_cpus, size_t *buffer)
{
	struct tc_buffer_data *data = file->buffers;

	TC_TRY(check_page_size(page_size));
	TC_TRY(tc_check_cpu_count(nr_cpus));
	if (file->nr_lanes + nr_cpus > TC_MAX_LANES)
		return tc_error_new(TC_ELIMIT, "its buffers have more than %u CPUs in all",
				    TC_MAX_LANES);
	TC_TRY(tc_meta_add_buffer(file->meta, name, clock, page_size, nr_cpus));
	if (*name)
		data = TC_PUSH(file->buffers, file->nr_buffers);
	TC_TRY_ALLOC(data);
	file->nr_lanes += nr_cpus - data->nr_cpus;
	free(data->cpus);
	*data = (struct tc_buffer_data){ .cpus = calloc(nr_cpus + 1, sizeof(*data->cpus)) };
	TC_TRY_ALLOC(data->cpus);
	data->nr_cpus = nr_cpus;
	*buffer = data - file->buffers;
	return NULL;
}

struct tc_error *tc_file_place_cpu(struct tc_file *file, size_t buffer, uint32_t cpu,
				   struct tc_outline_cpu place, bool compressed)
{
	struct tc_cpu_data *data = &file->buffers[buffer].cpus[cpu];

	if (!place.size)
		return NULL;
	if (place.offset > TC_MAX_FILE_SIZE || place.size > TC_MAX_FILE_SIZE - place.offset)
		return tc_error_new(TC_ELIMIT,
				    "CPU %u claims %" PRIu64 " bytes at %#" PRIx64
				    ", but the limit for a file is 1 TiB",
				    cpu, place.size, place.offset);
	if (data->size) {
		tc_file_note(file, NULL,
			     "CPU %u is listed twice: its data at %#" PRIx64 " is left out", cpu,
			     place.offset);
		return NULL;
	}
	data->offset = place.offset;
	data->size = place.size;
	data->compressed = compressed;
	return NULL;
}
