/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dat/write-layout.h"

#include "dat/index.h"
#include "dat/writer.h"

#define SECTION_HEADER_SIZE 16
#define SECTION_COMPRESSED 1

/* The descriptions of sections, in the order of the strings section. */
enum { ABOUT_OPTIONS = TC_NR_META_SECTIONS, ABOUT_STRINGS, ABOUT_INDEX, ABOUT_PAGES, ABOUT_TEXT };

static const struct {
	uint16_t id;
	const char *description;
} kinds[] = {
	[TC_META_HEADERS] = { TC_OPTION_HEADER_INFO, "headers" },
	[TC_META_FTRACE_FORMATS] = { TC_OPTION_FTRACE_EVENTS, "ftrace events" },
	[TC_META_EVENT_FORMATS] = { TC_OPTION_EVENT_FORMATS, "events format" },
	[TC_META_KALLSYMS] = { TC_OPTION_KALLSYMS, "kallsyms" },
	[TC_META_PRINTK] = { TC_OPTION_PRINTK, "printk" },
	[TC_META_CMDLINES] = { TC_OPTION_CMDLINES, "command lines" },
	[TC_META_BTF] = { TC_OPTION_BTF, "btf" },
	[TC_META_MODULES] = { TC_OPTION_MODULES, "modules" },
	[ABOUT_OPTIONS] = { TC_OPTION_DONE, "options" },
	[ABOUT_STRINGS] = { TC_OPTION_STRINGS, "strings" },
	[ABOUT_INDEX] = { TC_SECTION_TIME_INDEX, TC_TIME_INDEX_DESCRIPTION },
	[ABOUT_PAGES] = { TC_OPTION_BUFFER, "buffer flyrecord" },
	[ABOUT_TEXT] = { TC_OPTION_BUFFER_TEXT, "buffer latency" },
};

/* Where something lies in the file. */
struct extent {
	uint64_t start, end;
};

struct placed_buffer {
	struct extent section;
	uint64_t *cpu_offsets;
	struct tc_buf packed_text; /* a latency tracer's, as a count and blocks */
};

/*
 * The file is gone through twice. The first pass only counts bytes, and so learns the offsets and
 * sizes that the second writes ahead of what they describe. A failure sticks.
 */
struct layout {
	const struct tc_meta *meta;
	const struct tc_meta_sections *sections;
	struct tc_chunk_store *store; /* NULL for a head */
	struct tc_file_format format;
	bool swap, compressed;
	uint32_t page_size, nr_cpus; /* of the file as a whole */

	bool measuring;
	const struct tc_outfile *out; /* without one, the bytes stay in `pending` */
	struct tc_buf pending;
	uint64_t position;
	struct tc_error *err;

	struct extent placed[TC_ARRAY_SIZE(kinds)];
	struct placed_buffer *buffers;
};

static void flush(struct layout *l)
{
	if (!l->err)
		l->err = tc_buf_error(&l->pending);
	if (l->err || !l->out)
		return;
	l->err = tc_write_all(l->out->fd, l->pending.data, l->pending.len, l->out->path);
	l->pending.len = 0;
}

static void put(struct layout *l, const void *data, size_t size)
{
	l->position += size;
	if (l->measuring || l->err)
		return;
	if (l->out && size >= TC_CHUNK_SIZE) {
		flush(l);
		if (!l->err)
			l->err = tc_write_all(l->out->fd, data, size, l->out->path);
	} else {
		tc_buf_add(&l->pending, data, size);
	}
}

static void put_number(struct layout *l, size_t size, uint64_t value)
{
	uint8_t bytes[8];

	tc_store(bytes, size, value, l->swap);
	put(l, bytes, size);
}

static void put_string(struct layout *l, const char *text)
{
	put(l, text, strlen(text) + 1);
}

static void align(struct layout *l, uint32_t to)
{
	size_t padding = TC_ROUND_UP(l->position, to) - l->position;

	l->position += padding;
	if (!l->measuring)
		tc_buf_fill(&l->pending, 0, padding);
}

/* Version 6 has one page size, so smaller pages are filled up to `page_size`. */
static uint64_t cpu_size(const struct layout *l, size_t buffer, uint32_t cpu, uint32_t page_size)
{
	const struct tc_stored_cpu *stored = tc_chunk_store_cpu(l->store, buffer, cpu);

	if (l->compressed)
		return stored->nr_chunks ? 4 + stored->length : 0;
	return stored->size / l->meta->buffers[buffer].page_size * page_size;
}

static void put_cpus(struct layout *l, size_t buffer, uint32_t nr_cpus, uint32_t page_size)
{
	uint32_t own_page_size = l->meta->buffers[buffer].page_size;

	for (uint32_t cpu = 0; cpu < nr_cpus; cpu++) {
		const struct tc_stored_cpu *stored = tc_chunk_store_cpu(l->store, buffer, cpu);
		uint64_t end;

		if (!l->compressed)
			align(l, page_size);
		l->buffers[buffer].cpu_offsets[cpu] = l->position;
		end = l->position + cpu_size(l, buffer, cpu, page_size);
		if (l->compressed && stored->nr_chunks)
			put_number(l, 4, stored->nr_chunks);
		l->position = end;
		if (l->measuring || !stored->nr_chunks)
			continue;
		flush(l);
		if (!l->err)
			l->err = tc_chunk_store_copy(l->store, stored, own_page_size,
						     page_size - own_page_size, l->out);
	}
}

static void put_file_header(struct layout *l)
{
	put(l, "\x17\x08\x44tracing", 10);
	put_string(l, l->format.version == 6 ? "6" : "7");
	put_number(l, 1, l->meta->layout.big_endian);
	put_number(l, 1, l->meta->user_long_size);
	put_number(l, 4, l->page_size);
}

static void put_option_header(struct layout *l, uint16_t id, size_t size)
{
	put_number(l, 2, id);
	put_number(l, 4, size);
}

static const char *clock_of(const struct tc_buffer *buffer)
{
	return *buffer->clock ? buffer->clock : "local";
}

/* The clock's name as a trace_clock file has it, and `nuls` NULs. */
static void put_bracketed_clock(struct layout *l, const struct tc_buffer *buffer, size_t nuls)
{
	put(l, "[", 1);
	put(l, clock_of(buffer), strlen(clock_of(buffer)));
	put(l, "]", 1 + nuls);
}

/* Version 6 can name a clock only if it has the TRACECLOCK option. */
static bool has_clock_option(const struct layout *l)
{
	if (l->format.version == 6 && l->meta->buffers->is_latency)
		return false;
	for (size_t i = 0; l->format.version == 6 && i < l->meta->nr_buffers; i++) {
		if (!tc_streq(clock_of(&l->meta->buffers[i]), "local"))
			return true;
	}
	return tc_meta_option(l->meta, TC_OPTION_TRACECLOCK);
}

static void put_clock_option(struct layout *l)
{
	put_option_header(l, TC_OPTION_TRACECLOCK, strlen(clock_of(l->meta->buffers)) + 3);
	put_bracketed_clock(l, l->meta->buffers, 1);
}

static void put_plain_options(struct layout *l)
{
	for (size_t i = 0; i < l->meta->nr_options; i++) {
		const struct tc_option *option = &l->meta->options[i];

		/* With it, 3.1.6 takes the start of a version 6 latency text for a clock's name. */
		if (option->id == TC_OPTION_TRACECLOCK && !has_clock_option(l))
			continue;
		/* Old files leave it empty, which only version 6 can make up for. */
		if (option->id == TC_OPTION_TRACECLOCK && !option->payload.size &&
		    l->format.version != 6) {
			put_clock_option(l);
			continue;
		}
		put_option_header(l, option->id, option->payload.size);
		put(l, option->payload.data, option->payload.size);
	}
	if (has_clock_option(l) && !tc_meta_option(l->meta, TC_OPTION_TRACECLOCK))
		put_clock_option(l);
}

static void put_v6_buffer(struct layout *l, size_t index)
{
	const struct tc_buffer *buffer = &l->meta->buffers[index];

	l->buffers[index].section.start = l->position;
	if (buffer->is_latency) {
		put_string(l, "latency  ");
		put(l, buffer->latency_text.data, buffer->latency_text.size);
		return;
	}
	put_string(l, "flyrecord");
	for (uint32_t cpu = 0; cpu < l->nr_cpus; cpu++) {
		put_number(l, 8, l->buffers[index].cpu_offsets[cpu]);
		put_number(l, 8, cpu_size(l, index, cpu, l->page_size));
	}
	if (has_clock_option(l)) {
		put_number(l, 8, strlen(clock_of(buffer)) + 2);
		put_bracketed_clock(l, buffer, 0);
	}
}

static void put_v6(struct layout *l)
{
	size_t nr_buffers = l->store ? l->meta->nr_buffers : 0;

	put_file_header(l);
	for (int i = 0; i <= TC_META_CMDLINES; i++)
		put(l, l->sections->bodies[i].data, l->sections->bodies[i].len);
	put_number(l, 4, l->nr_cpus);
	put_string(l, "options  ");
	put_plain_options(l);
	for (size_t i = 1; i < nr_buffers; i++) {
		put_option_header(l, TC_OPTION_BUFFER, 8 + strlen(l->meta->buffers[i].name) + 1);
		put_number(l, 8, l->buffers[i].section.start);
		put_string(l, l->meta->buffers[i].name);
	}
	put_number(l, 2, TC_OPTION_DONE);
	for (size_t i = 0; i < nr_buffers; i++)
		put_v6_buffer(l, i);
	for (size_t i = 0; i < nr_buffers && !l->meta->buffers[i].is_latency; i++)
		put_cpus(l, i, l->nr_cpus, l->page_size);
}

/* The caller sets `extent->end` after the contents. */
static void begin_section(struct layout *l, int kind, bool compressed, struct extent *extent)
{
	uint32_t string_id = 0;

	for (int i = 0; i < kind; i++)
		string_id += strlen(kinds[i].description) + 1;
	extent->start = l->position;
	put_number(l, 2, kinds[kind].id);
	put_number(l, 2, compressed ? SECTION_COMPRESSED : 0);
	put_number(l, 4, string_id);
	put_number(l, 8, extent->end - extent->start - SECTION_HEADER_SIZE);
}

static void put_section(struct layout *l, int kind, bool compressed, const struct tc_buf *body)
{
	if (!l->err)
		l->err = tc_buf_error(body);
	begin_section(l, kind, compressed, &l->placed[kind]);
	put(l, body->data, body->len);
	l->placed[kind].end = l->position;
}

static void put_strings(struct layout *l)
{
	TC_AUTO_BUF body = { 0 };

	for (size_t i = 0; i < TC_ARRAY_SIZE(kinds); i++)
		tc_buf_add(&body, kinds[i].description, strlen(kinds[i].description) + 1);
	put_section(l, ABOUT_STRINGS, false, &body);
}

static void put_buffer_option(struct layout *l, size_t index)
{
	const struct tc_buffer *buffer = &l->meta->buffers[index];
	size_t size = 8 + strlen(buffer->name) + 1 + strlen(clock_of(buffer)) + 1;

	if (buffer->is_latency)
		put_option_header(l, TC_OPTION_BUFFER_TEXT, size);
	else
		put_option_header(l, TC_OPTION_BUFFER, size + 8 + 20 * (size_t)buffer->nr_cpus);
	put_number(l, 8, l->buffers[index].section.start);
	put_string(l, buffer->name);
	put_string(l, clock_of(buffer));
	if (buffer->is_latency)
		return;
	put_number(l, 4, buffer->page_size);
	put_number(l, 4, buffer->nr_cpus);
	/* Empty CPUs too: given a gap in the ids, the convert of 3.1.6 drops data. */
	for (uint32_t cpu = 0; cpu < buffer->nr_cpus; cpu++) {
		put_number(l, 4, cpu);
		put_number(l, 8, l->buffers[index].cpu_offsets[cpu]);
		put_number(l, 8, cpu_size(l, index, cpu, buffer->page_size));
	}
}

static void put_v7_options(struct layout *l)
{
	begin_section(l, ABOUT_OPTIONS, false, &l->placed[ABOUT_OPTIONS]);
	for (int i = 0; i < TC_NR_META_SECTIONS; i++) {
		/* Release 3.4 can only load these compressed, so it must not find them plain. */
		if (!l->sections->bodies[i].len || (i >= TC_META_BTF && !l->compressed))
			continue;
		put_option_header(l, kinds[i].id, 8);
		put_number(l, 8, l->placed[i].start);
	}
	put_plain_options(l);
	put_option_header(l, TC_OPTION_CPUCOUNT, 4);
	put_number(l, 4, l->nr_cpus);
	for (size_t i = 0; l->store && i < l->meta->nr_buffers; i++)
		put_buffer_option(l, i);
	put_option_header(l, TC_OPTION_DONE, 8);
	put_number(l, 8, 0);
	l->placed[ABOUT_OPTIONS].end = l->position;
}

static struct tc_error *index_cpu(struct tc_index *index, const struct tc_stored_cpu *stored,
				  uint64_t offset)
{
	struct tc_index_cpu *cpu;

	if (!stored->nr_chunks)
		return NULL;
	cpu = TC_PUSH(index->cpus, index->nr_cpus);
	TC_TRY_ALLOC(cpu);
	cpu->offset = offset;
	cpu->chunks = calloc(stored->nr_chunks, sizeof(*cpu->chunks));
	TC_TRY_ALLOC(cpu->chunks);
	for (; cpu->nr_chunks < stored->nr_chunks; cpu->nr_chunks++) {
		const struct tc_stored_chunk *chunk = &stored->chunks[cpu->nr_chunks];

		cpu->chunks[cpu->nr_chunks] =
			(struct tc_index_chunk){ chunk->first_ts,
						 chunk->length - TC_BLOCK_HEADER_SIZE, chunk->size,
						 chunk->ids };
	}
	return NULL;
}

static void put_index(struct layout *l)
{
	struct tc_index index = { 0 };
	TC_AUTO_BUF body = { 0 };

	for (size_t i = 0; i < l->meta->nr_buffers; i++) {
		for (uint32_t cpu = 0; !l->err && cpu < l->meta->buffers[i].nr_cpus; cpu++)
			l->err = index_cpu(&index, tc_chunk_store_cpu(l->store, i, cpu),
					   l->buffers[i].cpu_offsets[cpu]);
	}
	if (!l->err && index.nr_cpus) {
		tc_index_encode(&index, l->swap, &body);
		put_section(l, ABOUT_INDEX, false, &body);
	}
	tc_index_free(&index);
}

static void put_v7_buffer(struct layout *l, size_t index)
{
	const struct tc_buffer *buffer = &l->meta->buffers[index];
	struct placed_buffer *placed = &l->buffers[index];

	begin_section(l, buffer->is_latency ? ABOUT_TEXT : ABOUT_PAGES, l->compressed,
		      &placed->section);
	if (!buffer->is_latency)
		put_cpus(l, index, buffer->nr_cpus, buffer->page_size);
	else if (l->compressed)
		put(l, placed->packed_text.data, placed->packed_text.len);
	else
		put(l, buffer->latency_text.data, buffer->latency_text.size);
	placed->section.end = l->position;
}

static void put_v7(struct layout *l)
{
	put_file_header(l);
	put_string(l, tc_codec_name(l->format.codec));
	put_string(l, tc_codec_version(l->format.codec));
	put_number(l, 8, l->placed[ABOUT_OPTIONS].start);
	for (int i = 0; i < TC_NR_META_SECTIONS; i++) {
		if (l->sections->bodies[i].len)
			put_section(l, i, l->compressed, &l->sections->bodies[i]);
	}
	put_strings(l);
	put_v7_options(l);
	if (!l->store)
		return;
	if (l->compressed)
		put_index(l);
	for (size_t i = 0; i < l->meta->nr_buffers; i++) {
		if (!l->meta->buffers[i].is_latency)
			put_v7_buffer(l, i);
	}
	/* Last, since 3.1.6 takes uncompressed text to run to the end of the file. */
	for (size_t i = l->meta->nr_buffers; i-- > 0;) {
		if (l->meta->buffers[i].is_latency)
			put_v7_buffer(l, i);
	}
}

static struct tc_error *pack_text(const struct layout *l, struct tc_blob text, struct tc_buf *out)
{
	TC_AUTO(tc_coder) *coder = NULL;

	TC_TRY(tc_coder_new(l->format.codec, &coder));
	tc_buf_number(out, 4, TC_ROUND_UP(text.size, TC_CHUNK_SIZE) / TC_CHUNK_SIZE, l->swap);
	for (size_t done = 0; done < text.size; done += TC_CHUNK_SIZE)
		TC_TRY(tc_block_compress(coder, (const char *)text.data + done,
					 TC_MIN(text.size - done, TC_CHUNK_SIZE), l->swap, out));
	return tc_buf_error(out);
}

static struct tc_error *layout_init(struct layout *l, const struct tc_file_contents *contents,
				    struct tc_chunk_store *store)
{
	const struct tc_meta *meta = contents->meta;

	*l = (struct layout){
		.meta = meta,
		.sections = contents->sections,
		.store = store,
		.format = contents->format,
		.swap = tc_layout_swap(&meta->layout),
		.compressed = contents->format.codec != TC_CODEC_NONE,
		.page_size = meta->layout.page_size,
		.nr_cpus = meta->nr_cpus,
		.buffers = calloc(meta->nr_buffers, sizeof(*l->buffers)),
	};
	TC_TRY_ALLOC(l->buffers);
	for (size_t i = 0; store && i < meta->nr_buffers; i++) {
		l->nr_cpus = TC_MAX(l->nr_cpus, meta->buffers[i].nr_cpus);
		if (l->format.version == 6)
			l->page_size = TC_MAX(l->page_size, meta->buffers[i].page_size);
	}
	for (size_t i = 0; store && i < meta->nr_buffers; i++) {
		const struct tc_buffer *buffer = &meta->buffers[i];

		l->buffers[i].cpu_offsets = calloc(l->nr_cpus + 1, sizeof(uint64_t));
		TC_TRY_ALLOC(l->buffers[i].cpu_offsets);
		if (buffer->is_latency && l->compressed)
			TC_TRY(pack_text(l, buffer->latency_text, &l->buffers[i].packed_text));
	}
	return NULL;
}

static void layout_free(struct layout *l)
{
	for (size_t i = 0; l->buffers && i < l->meta->nr_buffers; i++) {
		free(l->buffers[i].cpu_offsets);
		tc_buf_free(&l->buffers[i].packed_text);
	}
	free(l->buffers);
	tc_buf_free(&l->pending);
}

static struct tc_error *lay_out(struct layout *l)
{
	void (*put_file)(struct layout *) = l->format.version == 6 ? put_v6 : put_v7;

	l->measuring = true;
	put_file(l);
	if (!l->err && l->position > TC_MAX_FILE_SIZE)
		return tc_error_new(TC_ELIMIT, "the file would be over the limit of 1 TiB");
	l->measuring = false;
	l->position = 0;
	put_file(l);
	flush(l);
	return l->err;
}

struct tc_error *tc_write_check(const struct tc_meta *meta, struct tc_file_format format)
{
	if (format.version != 6 && format.version != 7)
		return tc_error_new(TC_EUSAGE, "file version %u is unknown", format.version);
	if (format.version == 6 && format.codec != TC_CODEC_NONE)
		return tc_error_new(TC_EUSAGE, "a version 6 file cannot be compressed");
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		const struct tc_buffer *buffer = &meta->buffers[i];

		if (buffer->page_size < tc_layout_page_header(&meta->layout))
			return tc_error_new(TC_EUSAGE, "a page of %u bytes is too small",
					    buffer->page_size);
		if (format.version == 6 && buffer->is_latency && meta->nr_buffers > 1)
			return tc_error_new(TC_EUNSUPPORTED, "a version 6 file cannot hold both "
							     "instances and latency text");
	}
	return NULL;
}

struct tc_error *tc_write_file(const struct tc_file_contents *contents,
			       const struct tc_outfile *out, uint64_t *size)
{
	__attribute__((cleanup(layout_free))) struct layout l;

	TC_TRY(layout_init(&l, contents, contents->store));
	l.out = out;
	TC_TRY(lay_out(&l));
	*size = l.position;
	return NULL;
}

struct tc_error *tc_write_head(const struct tc_file_contents *contents, struct tc_buf *out)
{
	__attribute__((cleanup(layout_free))) struct layout l;

	TC_TRY(layout_init(&l, contents, NULL));
	TC_TRY(lay_out(&l));
	tc_buf_add(out, l.pending.data, l.pending.len);
	return tc_buf_error(out);
}
