/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes a trace from formats and records. It checks what would make the file unreadable. */
#include "dat/writer.h"

#include <inttypes.h>

#include "api/boundary.h"
#include "base/escape.h"
#include "base/map.h"
#include "schema/format.h"

#define DEFAULT_PAGE_SIZE 4096U
#define COMMON_SIZE 8

struct tracecmd_writer {
	struct tc_context ctx;
	struct tc_meta *meta;
	struct tc_writer *writer; /* NULL once finished */
	struct tc_buf parts[TC_NR_PARTS];
	uint8_t has_format[(UINT16_MAX + 1) / 8]; /* a bit for each id */
	struct tc_map last_times; /* uint64_t, by buffer and CPU */
};

TC_DEFINE_AUTO(tracecmd_writer, tracecmd_writer_free)

static struct tc_error *layout_of(const struct tracecmd_writer_options *options,
				  struct tc_layout *layout)
{
	uint32_t page_size = options->page_size ?: DEFAULT_PAGE_SIZE;

	if (options->byte_order > TRACECMD_BIG_ENDIAN)
		return tc_error_new(TC_EUSAGE, "there is no byte order %u", options->byte_order);
	if (options->long_size && options->long_size != 4 && options->long_size != 8)
		return tc_error_new(TC_EUSAGE, "a long has 4 or 8 bytes, not %u",
				    options->long_size);
	if (page_size < DEFAULT_PAGE_SIZE || page_size & (page_size - 1))
		return tc_error_new(TC_EUSAGE, "a page size is a power of two from %u on, not %u",
				    DEFAULT_PAGE_SIZE, page_size);
	*layout = (struct tc_layout){
		.big_endian = options->byte_order ? options->byte_order == TRACECMD_BIG_ENDIAN :
						    TC_HOST_BIG_ENDIAN,
		.long_size = options->long_size ?: sizeof(long),
		.page_size = page_size,
	};
	return NULL;
}

/* Names lie between separators in the file's tables. */
static struct tc_error *check_name(const char *name, const char *forbidden, const char *what)
{
	if (!*name || name[strcspn(name, forbidden)])
		return tc_error_new(TC_EUSAGE, "'%s' cannot be the name of %s", name, what);
	return NULL;
}

static struct tc_error *make_meta(const struct tracecmd_writer_options *options,
				  struct tc_meta **out)
{
	const char *clock = options->clock ?: "local";
	TC_AUTO_FREE char *clocks = tc_format("[%s]\n", clock);
	uint32_t nr_cpus = options->nr_cpus ?: 1;
	struct tc_layout layout = { 0 };

	TC_TRY_ALLOC(clocks);
	TC_TRY(check_name(clock, " \t\n[]", "a clock"));
	TC_TRY(layout_of(options, &layout));
	TC_TRY(tc_meta_new(&layout, nr_cpus, out));
	TC_TRY(tc_meta_set_default_headers(*out));
	TC_TRY(tc_meta_add_buffer(*out, "", clock, layout.page_size, nr_cpus));
	TC_TRY(tc_meta_add_text_option(*out, TC_OPTION_TRACECLOCK, clocks));
	return options->uname ? tc_meta_add_text_option(*out, TC_OPTION_UNAME, options->uname) :
				NULL;
}

struct tracecmd_error *tracecmd_writer_new(const char *path,
					   const struct tracecmd_writer_options *options,
					   struct tracecmd_writer **writer)
{
	TC_AUTO(tracecmd_writer) *made = NULL;
	struct tracecmd_writer_options given;
	struct tc_writer_options inner = { 0 };

	TC_API_REQUIRE(path && writer);
	*writer = NULL;
	TC_API_TRY(tc_api_import(&given, sizeof(given), options, "tracecmd_writer_options"));
	TC_API_TRY(tc_api_file_format(given.file_version, given.compression, &inner.format));
	TC_API_TRY_ALLOC(made = calloc(1, sizeof(*made)));
	made->ctx.threads = given.threads;
	inner.ctx = &made->ctx;
	TC_API_TRY(make_meta(&given, &made->meta));
	TC_API_TRY(tc_writer_new(path, made->meta, &inner, &made->writer));
	*writer = TC_TAKE(made);
	return NULL;
}

void tracecmd_writer_free(struct tracecmd_writer *writer)
{
	if (!writer)
		return;
	tc_writer_auto(&writer->writer);
	tc_meta_auto(&writer->meta);
	for (size_t i = 0; i < TC_NR_PARTS; i++)
		tc_buf_free(&writer->parts[i]);
	tc_map_free(&writer->last_times, free);
	free(writer);
}

static struct tc_error *check_open(const struct tracecmd_writer *writer)
{
	return writer->writer ? NULL : tc_error_new(TC_EUSAGE, "the writer has finished");
}

static bool has_format(const struct tracecmd_writer *writer, uint16_t id)
{
	return writer->has_format[id / 8] >> id % 8 & 1;
}

static struct tc_error *add_format(struct tracecmd_writer *writer, const char *system,
				   struct tc_blob text)
{
	__attribute__((cleanup(tc_format_release))) struct tc_event event = { .system = system,
									      .text = text };
	struct tc_scan rest = tc_scan_of(text), name;
	TC_AUTO_FREE char *own_name = NULL;

	TC_TRY(check_name(system, " \t\n:/", "a system"));
	if (!tc_format_scan_head(&rest, &name, &event.id) || event.id > UINT16_MAX)
		return tc_error_new(TC_EUSAGE,
				    "a format starts with the lines 'name: NAME' and 'ID: NUMBER'");
	TC_TRY_ALLOC(event.name = own_name = strndup(name.at, tc_scan_left(name)));
	TC_TRY(tc_error_wrap(tc_format_parse(&event, &writer->meta->layout), "the format of %s:%s",
			     system, own_name));
	if (has_format(writer, event.id))
		return tc_error_new(TC_EUSAGE, "the format of %s:%s: another has the ID %u", system,
				    own_name, event.id);
	TC_TRY(tc_meta_add_format(writer->meta, system, text.data, text.size));
	writer->has_format[event.id / 8] |= 1 << event.id % 8;
	return NULL;
}

struct tracecmd_error *tracecmd_writer_add_format(struct tracecmd_writer *writer,
						  const char *system, const char *text,
						  size_t length)
{
	struct tc_error *err;

	TC_API_REQUIRE(writer && system && text);
	TC_API_TRY(check_open(writer));
	err = add_format(writer, system, (struct tc_blob){ text, length });
	if (err && (err->code == TC_EFORMAT || err->code == TC_ECORRUPT))
		err->code = TC_EUSAGE;
	return tc_api_error(err);
}

struct tracecmd_error *tracecmd_writer_add_task(struct tracecmd_writer *writer, int32_t pid,
						const char *name)
{
	TC_API_REQUIRE(writer && name && pid >= 0);
	TC_API_TRY(check_open(writer));
	TC_API_TRY(check_name(name, "\n", "a task"));
	tc_buf_printf(&writer->parts[TC_PART_CMDLINES], "%d %s\n", pid, name);
	return tc_api_error(tc_buf_error(&writer->parts[TC_PART_CMDLINES]));
}

struct tracecmd_error *tracecmd_writer_add_symbol(struct tracecmd_writer *writer, uint64_t address,
						  const char *name, const char *module)
{
	struct tc_buf *table;

	TC_API_REQUIRE(writer && name);
	TC_API_TRY(check_open(writer));
	TC_API_TRY(check_name(name, " \t\n", "a symbol"));
	TC_API_TRY(module ? check_name(module, " \t\n[]", "a module") : NULL);
	table = &writer->parts[TC_PART_KALLSYMS];
	tc_buf_printf(table, "%0*" PRIx64 " T %s", 2 * writer->meta->layout.long_size, address,
		      name);
	if (module)
		tc_buf_printf(table, "\t[%s]", module);
	tc_buf_putc(table, '\n');
	return tc_api_error(tc_buf_error(table));
}

struct tracecmd_error *tracecmd_writer_add_string(struct tracecmd_writer *writer, uint64_t address,
						  const char *text)
{
	struct tc_buf *table;

	TC_API_REQUIRE(writer && text);
	TC_API_TRY(check_open(writer));
	table = &writer->parts[TC_PART_PRINTK];
	tc_buf_printf(table, "0x%" PRIx64 " : \"", address);
	tc_escape_printk(table, text);
	tc_buf_puts(table, "\"\n");
	return tc_api_error(tc_buf_error(table));
}

struct tracecmd_error *tracecmd_writer_add_instance(struct tracecmd_writer *writer,
						    const char *name, uint32_t *buffer)
{
	struct tc_meta *meta;

	TC_API_REQUIRE(writer && name && buffer);
	TC_API_TRY(check_open(writer));
	TC_API_TRY(check_name(name, "\n/", "an instance"));
	meta = writer->meta;
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		if (tc_streq(meta->buffers[i].name, name))
			return tc_api_error(
				tc_error_new(TC_EUSAGE, "there is an instance '%s' already", name));
	}
	TC_API_TRY(tc_meta_add_buffer(meta, name, meta->buffers[0].clock, meta->layout.page_size,
				      meta->nr_cpus));
	*buffer = meta->nr_buffers - 1;
	return NULL;
}

/* Every buffer has all the CPUs, as on a real machine. */
static struct tc_error *use_cpu(struct tracecmd_writer *writer, uint32_t buffer, uint32_t cpu)
{
	struct tc_meta *meta = writer->meta;

	TC_TRY(check_open(writer));
	if (buffer >= meta->nr_buffers)
		return tc_error_new(TC_EUSAGE, "there is no buffer %u", buffer);
	if (cpu >= TC_MAX_CPUS)
		return tc_error_new(TC_ELIMIT, "CPU %u, but the limit is %u CPUs", cpu,
				    TC_MAX_CPUS);
	if (cpu >= meta->nr_cpus) {
		meta->nr_cpus = cpu + 1;
		for (size_t i = 0; i < meta->nr_buffers; i++)
			meta->buffers[i].nr_cpus = meta->nr_cpus;
	}
	return NULL;
}

struct tracecmd_error *tracecmd_writer_add_record(struct tracecmd_writer *writer, uint32_t buffer,
						  uint32_t cpu, uint64_t ts, const void *data,
						  size_t size)
{
	uint64_t key = (uint64_t)buffer << 32 | cpu, *last;

	TC_API_REQUIRE(writer && data && size >= COMMON_SIZE);
	TC_API_TRY(use_cpu(writer, buffer, cpu));
	last = tc_map_get(&writer->last_times, key);
	if (!last) {
		TC_AUTO_FREE uint64_t *added = calloc(1, sizeof(*added));

		TC_API_TRY_ALLOC(added && tc_map_put(&writer->last_times, key, added));
		last = TC_TAKE(added);
	}
	if (ts < *last)
		return tc_api_error(tc_error_new(
			TC_EUSAGE, "on CPU %u, time goes back from %" PRIu64 " to %" PRIu64, cpu,
			*last, ts));
	TC_API_TRY(tc_writer_add_record(writer->writer, buffer, cpu, ts, data, size));
	*last = ts;
	return NULL;
}

struct tracecmd_error *tracecmd_writer_add_lost(struct tracecmd_writer *writer, uint32_t buffer,
						uint32_t cpu, int64_t count)
{
	TC_API_REQUIRE(writer && count >= TRACECMD_LOST_UNKNOWN);
	TC_API_TRY(use_cpu(writer, buffer, cpu));
	return tc_api_error(tc_writer_add_lost(writer->writer, buffer, cpu, count));
}

struct tracecmd_error *tracecmd_writer_finish(struct tracecmd_writer *writer)
{
	TC_AUTO(tc_writer) *inner = NULL;

	TC_API_REQUIRE(writer);
	TC_API_TRY(check_open(writer));
	inner = TC_TAKE(writer->writer);
	for (enum tc_part part = 0; part < TC_NR_PARTS; part++) {
		const struct tc_buf *table = &writer->parts[part];

		TC_API_TRY(tc_buf_error(table));
		if (table->len)
			TC_API_TRY(tc_meta_set_part(writer->meta, part, table->data, table->len));
	}
	return tc_api_error(tc_writer_finish(inner));
}
