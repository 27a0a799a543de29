/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Version 7: sections, which a chain of options points to. They also follow each other without a
 * gap, so a walk over their headers finds those that no option, or a lost one, points to.
 */
#include "base/map.h"
#include "dat/file-private.h"

#define MAX_SECTIONS (1U << 20)
#define CPU_ENTRY_BYTES 20

struct reader {
	struct tc_file *file;
	struct tc_map visited; /* the offsets of the sections of options and data that were read */
	struct tc_error *broken_walk, *broken_chain; /* why they ended early, or NULL */
	bool has_top;
};

static void reader_free(struct reader *r)
{
	tc_map_free(&r->visited, NULL);
	tc_error_free(r->broken_walk);
	tc_error_free(r->broken_chain);
}

static struct tc_error *read_codec(struct tc_file *file, struct tc_window *w)
{
	const char *name = tc_window_str(w, "the compression's name");
	TC_AUTO(tc_error) *unknown = tc_codec_parse(name, &file->format.codec);

	TC_TRY(tc_window_error(w));
	if (unknown || tc_streq(name, "any"))
		return tc_error_new(
			TC_EUNSUPPORTED,
			"it is compressed with '%.16s', but only zstd and zlib can be read", name);
	file->outline.codec_version = strdup(tc_window_str(w, "the compression's version"));
	TC_TRY_ALLOC(file->outline.codec_version);
	return tc_window_error(w);
}

static struct tc_error *read_section_header(const struct tc_file *file, uint64_t offset,
					    struct tc_outline_section *out)
{
	uint8_t bytes[TC_SECTION_HEADER_BYTES];

	TC_TRY(tc_input_read(&file->input, offset, bytes, sizeof(bytes)));
	*out = (struct tc_outline_section){
		.offset = offset,
		.id = tc_load16(bytes, file->swap),
		.flags = tc_load16(bytes + 2, file->swap),
		.description = tc_load32(bytes + 4, file->swap),
		.size = tc_load64(bytes + 8, file->swap),
	};
	return NULL;
}

static struct tc_error *find_section(const struct tc_file *file, uint64_t offset, uint16_t id,
				     struct tc_outline_section *out)
{
	TC_TRY(read_section_header(file, offset, out));
	if (out->id == id)
		return NULL;
	return tc_error_new(TC_ECORRUPT, "the section at %#" PRIx64 " has the id %u instead of %u",
			    offset, out->id, id);
}

static struct tc_error *walk_sections(struct tc_file *file, uint64_t offset)
{
	struct tc_outline *outline = &file->outline;

	while (offset < file->input.size && outline->nr_sections < MAX_SECTIONS) {
		struct tc_outline_section section;

		TC_TRY(read_section_header(file, offset, &section));
		/* Zeros are padding, or a section whose size was never filled in. */
		if (!section.id && !section.size)
			break;
		TC_TRY_ALLOC(TC_PUSH(outline->sections, outline->nr_sections));
		outline->sections[outline->nr_sections - 1] = section;
		offset += TC_SECTION_HEADER_BYTES;
		if (section.size > tc_input_left(&file->input, offset))
			return tc_error_new(TC_ECORRUPT,
					    "the section at %#" PRIx64 " claims %" PRIu64
					    " bytes, but the file is cut short at %#" PRIx64,
					    section.offset, section.size, file->input.size);
		offset += section.size;
	}
	return NULL;
}

static struct tc_error *open_section(struct tc_file *file, const struct tc_outline_section *section,
				     struct tc_window *w)
{
	TC_TRY(tc_file_read_section(file, section, &w->bytes));
	w->c.data = (const uint8_t *)tc_buf_str(&w->bytes);
	w->c.size = w->bytes.len;
	w->c.swap = file->swap;
	if (!(section->flags & TC_SECTION_IS_COMPRESSED))
		w->c.base = section->offset + TC_SECTION_HEADER_BYTES;
	return NULL;
}

static struct tc_error *read_options(struct reader *r, uint64_t offset, uint64_t *next)
{
	struct tc_outline *outline = &r->file->outline;
	struct tc_outline_section section;
	TC_AUTO_WINDOW w = { 0 };
	struct tc_cursor link;
	uint16_t id;

	if (tc_map_get(&r->visited, offset))
		return tc_error_new(TC_ECORRUPT, "their chain loops");
	TC_TRY_ALLOC(tc_map_put(&r->visited, offset, r));
	TC_TRY(find_section(r->file, offset, TC_OPTION_DONE, &section));
	TC_TRY(open_section(r->file, &section, &w));
	do {
		id = tc_window_number(&w, 2, "an option's id");
		TC_TRY(tc_read_option(r->file, &w, id));
		outline->options[outline->nr_options - 1].section = offset;
	} while (id != TC_OPTION_DONE);
	link = tc_option_cursor(r->file, &outline->options[outline->nr_options - 1]);
	*next = tc_cursor_u64(&link, "the link to the next ones");
	return link.err;
}

static struct tc_error *follow_chain(struct reader *r, uint64_t offset)
{
	if (!offset)
		return tc_error_new(TC_ECORRUPT, "it has no options: it was never finished");
	while (offset) {
		uint64_t here = offset;

		TC_TRY(tc_error_wrap(read_options(r, here, &offset), "the options at %#" PRIx64,
				     here));
	}
	return NULL;
}

static struct tc_error *read_all_options(struct reader *r, uint64_t first)
{
	const struct tc_outline *outline = &r->file->outline;
	uint64_t ignored;

	r->broken_chain = follow_chain(r, first);
	if (!r->broken_chain)
		return NULL;
	if (r->broken_chain->code != TC_ECORRUPT || r->file->head_only)
		return TC_TAKE(r->broken_chain);
	tc_file_note(r->file, NULL, "%s", r->broken_chain->text);
	for (size_t i = 0; i < outline->nr_sections; i++) {
		const struct tc_outline_section *section = &outline->sections[i];

		if (section->id == TC_OPTION_DONE && !tc_map_get(&r->visited, section->offset))
			TC_TRY(tc_file_note_damage(r->file,
						   read_options(r, section->offset, &ignored)));
	}
	return NULL;
}

/* Finds the section that the last option `id` points to, or else any with that id. */
static struct tc_error *locate(struct reader *r, uint16_t id, struct tc_outline_section *out)
{
	const struct tc_outline *outline = &r->file->outline;
	size_t i = outline->nr_options;

	while (i && outline->options[i - 1].id != id)
		i--;
	if (i) {
		struct tc_cursor c = tc_option_cursor(r->file, &outline->options[i - 1]);
		uint64_t offset = tc_cursor_u64(&c, "a section's offset");
		struct tc_error *err = c.err ? c.err : find_section(r->file, offset, id, out);

		if (!err)
			return NULL;
		TC_TRY(tc_file_note_damage(r->file, tc_error_wrap(err, "option %u", id)));
	}
	*out = (struct tc_outline_section){ 0 };
	for (i = 0; i < outline->nr_sections; i++) {
		if (outline->sections[i].id == id)
			*out = outline->sections[i];
	}
	return NULL;
}

static struct tc_error *read_block(struct reader *r, uint16_t id, const char *what,
				   struct tc_error *(*parse)(struct tc_file *, struct tc_window *))
{
	struct tc_outline_section section;
	TC_AUTO_WINDOW w = { 0 };
	struct tc_error *err;

	TC_TRY(locate(r, id, &section));
	if (!section.offset)
		return NULL;
	err = tc_error_wrap(open_section(r->file, &section, &w), "%s", what);
	return tc_file_note_damage(r->file, err ? err : parse(r->file, &w));
}

static struct tc_lazy lazy_section(const struct tc_outline_section *section, enum tc_storage packed)
{
	return (struct tc_lazy){
		.pending = section->offset != 0,
		.storage = section->flags & TC_SECTION_IS_COMPRESSED ? packed : TC_STORED_PLAIN,
		.offset = section->offset + TC_SECTION_HEADER_BYTES,
		.size = section->size,
	};
}

static struct tc_error *read_metadata(struct reader *r)
{
	static const uint16_t ids[TC_NR_PARTS] = {
		[TC_PART_KALLSYMS] = TC_OPTION_KALLSYMS, [TC_PART_PRINTK] = TC_OPTION_PRINTK,
		[TC_PART_CMDLINES] = TC_OPTION_CMDLINES, [TC_PART_BTF] = TC_OPTION_BTF,
		[TC_PART_MODULES] = TC_OPTION_MODULES,
	};
	struct tc_file *file = r->file;

	TC_TRY(read_block(r, TC_OPTION_HEADER_INFO, "the page headers", tc_read_header_info));
	if (!file->meta->parts[TC_PART_HEADER_EVENT].data)
		TC_TRY(tc_meta_set_default_headers(file->meta));
	TC_TRY(read_block(r, TC_OPTION_FTRACE_EVENTS, "the ftrace formats",
			  tc_read_ftrace_formats));
	TC_TRY(read_block(r, TC_OPTION_EVENT_FORMATS, "the event formats", tc_read_event_formats));
	for (int part = TC_PART_KALLSYMS; part < TC_NR_PARTS; part++) {
		struct tc_outline_section section;

		TC_TRY(locate(r, ids[part], &section));
		file->parts[part] = lazy_section(&section, TC_STORED_FRAME);
		file->parts[part].prefix = tc_part_prefix(part);
	}
	for (size_t i = 0; i < file->outline.nr_options; i++) {
		const struct tc_outline_option *option = &file->outline.options[i];

		if (option->id == TC_OPTION_CPUCOUNT && option->payload.size == 4)
			file->meta->nr_cpus = tc_load32(option->payload.data, file->swap);
	}
	return tc_check_cpu_count(file->meta->nr_cpus);
}

static struct tc_error *read_cpus(struct tc_file *file, struct tc_cursor *c, const char *name,
				  const char *clock, bool compressed)
{
	uint32_t page_size = tc_cursor_u32(c, "the page size");
	uint32_t count = tc_cursor_u32(c, "the count of CPUs");
	uint64_t nr_cpus = *name ? 0 : file->meta->nr_cpus;
	const uint8_t *entries;
	size_t buffer;

	TC_TRY(tc_check_cpu_count(count));
	entries = tc_cursor_take(c, (uint64_t)count * CPU_ENTRY_BYTES, "the table of CPUs");
	TC_TRY(TC_TAKE(c->err));
	for (size_t i = 0; i < count; i++)
		nr_cpus = TC_MAX(nr_cpus,
				 tc_load32(entries + i * CPU_ENTRY_BYTES, c->swap) + UINT64_C(1));
	TC_TRY(tc_check_cpu_count(nr_cpus));
	TC_TRY(tc_file_add_buffer(file, name, clock,
				  *name ? page_size : file->meta->layout.page_size, nr_cpus,
				  &buffer));
	for (; count; count--, entries += CPU_ENTRY_BYTES) {
		struct tc_outline_cpu place = { tc_load64(entries + 4, c->swap),
						tc_load64(entries + 12, c->swap) };

		TC_TRY(tc_file_place_cpu(file, buffer, tc_load32(entries, c->swap), place,
					 compressed));
	}
	return NULL;
}

static struct tc_error *add_latency(struct tc_file *file, const char *name, const char *clock,
				    const struct tc_outline_section *section)
{
	size_t buffer;

	TC_TRY(tc_file_add_buffer(file, name, clock, file->meta->layout.page_size,
				  file->meta->nr_cpus, &buffer));
	file->meta->buffers[buffer].is_latency = true;
	file->buffers[buffer].latency = lazy_section(section, TC_STORED_CHUNKS);
	return NULL;
}

static struct tc_error *read_buffer(struct reader *r, const struct tc_outline_option *option)
{
	struct tc_file *file = r->file;
	struct tc_cursor c = tc_option_cursor(file, option);
	uint64_t offset = tc_cursor_u64(&c, "its offset");
	const char *name = tc_cursor_str(&c, "its name"), *clock = tc_cursor_str(&c, "its clock");
	struct tc_outline_section section;
	struct tc_error *err;

	if (!*name && r->has_top)
		tc_cursor_fail(&c, "the top buffer is described twice");
	TC_TRY(TC_TAKE(c.err));
	err = find_section(file, offset, option->id, &section);
	if (option->id == TC_OPTION_BUFFER_TEXT) {
		TC_TRY(err ? err : add_latency(file, name, clock, &section));
	} else {
		/* The section's header only says whether the data is compressed. */
		bool compressed = file->format.codec != TC_CODEC_NONE &&
				  (err || (section.flags & TC_SECTION_IS_COMPRESSED));

		TC_TRY(tc_file_tolerate(
			file, NULL, tc_error_wrap(err, "the data of '%s'", *name ? name : "top")));
		TC_TRY(read_cpus(file, &c, name, clock, compressed));
	}
	r->has_top |= !*name;
	TC_TRY_ALLOC(tc_map_put(&r->visited, offset, r));
	return NULL;
}

/* Data that no option describes. The first is the top buffer's, as every writer orders them. */
static struct tc_error *salvage(struct reader *r, const struct tc_outline_section *section)
{
	char name[32] = "";

	if (r->has_top)
		snprintf(name, sizeof(name), "unnamed%zu", r->file->nr_buffers);
	r->has_top = true;
	if (section->id == TC_OPTION_BUFFER)
		return tc_salvage_buffer(r->file, section, name);
	tc_file_note(r->file, NULL, "no option describes the text at %#" PRIx64, section->offset);
	return add_latency(r->file, name, "", section);
}

static struct tc_error *read_buffers(struct reader *r)
{
	struct tc_file *file = r->file;
	const struct tc_outline *outline = &file->outline;
	size_t top;

	TC_TRY(tc_file_add_buffer(file, "", "", file->meta->layout.page_size, file->meta->nr_cpus,
				  &top));
	if (file->head_only)
		return NULL;
	for (size_t i = 0; i < outline->nr_options; i++) {
		const struct tc_outline_option *option = &outline->options[i];

		if (option->id == TC_OPTION_BUFFER || option->id == TC_OPTION_BUFFER_TEXT)
			TC_TRY(tc_file_note_damage(file, tc_error_wrap(read_buffer(r, option),
								       "a buffer's option")));
	}
	for (size_t i = 0; i < outline->nr_sections; i++) {
		const struct tc_outline_section *section = &outline->sections[i];

		if ((section->id == TC_OPTION_BUFFER || section->id == TC_OPTION_BUFFER_TEXT) &&
		    !tc_map_get(&r->visited, section->offset))
			TC_TRY(salvage(r, section));
	}
	for (size_t i = 0; i < file->nr_buffers && !file->meta->nr_cpus; i++)
		file->meta->nr_cpus = file->buffers[i].nr_cpus;
	return NULL;
}

static struct tc_error *read_index(struct tc_file *file, const struct tc_outline_section *section)
{
	TC_AUTO_BUF bytes = { 0 };
	struct tc_error *err = tc_file_read_section(file, section, &bytes);

	tc_index_free(&file->index);
	if (!err)
		err = tc_index_decode((struct tc_blob){ bytes.data, bytes.len }, file->swap,
				      &file->index);
	if (!err)
		return NULL;
	tc_index_free(&file->index);
	if (err->code != TC_EFORMAT)
		return tc_file_note_damage(file, tc_error_wrap(err, "the time index"));
	/* Another program's private section. */
	tc_error_free(err);
	return NULL;
}

/*
 * Bytes after the last section are allowed, so a walk that ends early is damage only if it ends
 * in a section of a known kind, or in the place of the strings, which come last.
 */
static bool ends_in_known_section(const struct tc_file *file)
{
	const struct tc_outline *outline = &file->outline;
	const struct tc_outline_section *last;

	if (!outline->nr_sections)
		return true;
	last = &outline->sections[outline->nr_sections - 1];
	if (last->size > tc_input_left(&file->input, last->offset + TC_SECTION_HEADER_BYTES))
		return last->id <= TC_OPTION_MODULES || last->id == TC_SECTION_TIME_INDEX;
	for (size_t i = 0; i < outline->nr_sections; i++) {
		if (outline->sections[i].id == TC_OPTION_STRINGS)
			return false;
	}
	return true;
}

struct tc_error *tc_read_v7(struct tc_file *file, struct tc_window *w)
{
	__attribute__((cleanup(reader_free))) struct reader r = { .file = file };
	uint64_t first_options;

	TC_TRY(read_codec(file, w));
	first_options = tc_window_number(w, 8, "the offset of the options");
	TC_TRY(tc_window_error(w));
	r.broken_walk = walk_sections(file, tc_window_offset(w));
	if (r.broken_walk && r.broken_walk->code != TC_ECORRUPT)
		return TC_TAKE(r.broken_walk);
	TC_TRY(read_all_options(&r, first_options));
	TC_TRY(read_metadata(&r));
	TC_TRY(read_buffers(&r));
	if (r.broken_chain && !r.has_top && file->nr_buffers == 1)
		return tc_error_wrap(r.broken_walk ? TC_TAKE(r.broken_walk) :
						     TC_TAKE(r.broken_chain),
				     "no events can be found");
	for (size_t i = 0; i < file->outline.nr_sections; i++) {
		if (file->outline.sections[i].id == TC_SECTION_TIME_INDEX)
			TC_TRY(read_index(file, &file->outline.sections[i]));
	}
	if (r.broken_walk && !file->nr_losses && ends_in_known_section(file))
		tc_file_note(file, NULL, "%s", r.broken_walk->text);
	return NULL;
}
