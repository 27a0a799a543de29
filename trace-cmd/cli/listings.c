/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/listings.h"

#include <inttypes.h>

#include "base/digits.h"
#include "base/escape.h"
#include "cli/output.h"
#include "render/line.h"

bool listing_is_wanted(const struct listing_args *args)
{
	return args->byte_order || args->symbols || args->printks || args->event_names ||
	       args->formats || args->format_pattern || args->cpus || args->first_event ||
	       args->last_event || args->statistics || args->uname || args->version;
}

static void list_byte_order(struct tc_file *file, struct tc_buf *out)
{
	tc_buf_printf(out, "file is %s endian and host is %s endian\n",
		      tc_file_meta(file)->layout.big_endian ? "big" : "little",
		      TC_HOST_BIG_ENDIAN ? "big" : "little");
}

static void put_address(uint64_t address, struct tc_buf *out)
{
	char digits[16];

	tc_put_hex_fixed(digits, address, sizeof(digits));
	tc_buf_add(out, digits, sizeof(digits));
	tc_buf_putc(out, ' ');
}

static void list_symbols(struct tc_schema *schema, struct tc_buf *out)
{
	for (size_t i = 0, count = tc_schema_nr_symbols(schema); i < count; i++) {
		struct tc_symbol symbol;

		tc_schema_symbol_at(schema, i, &symbol);
		put_address(symbol.address, out);
		tc_buf_add(out, symbol.name, symbol.name_length);
		if (symbol.module)
			tc_buf_printf(out, " [%.*s]", (int)symbol.module_length, symbol.module);
		tc_buf_putc(out, '\n');
	}
}

/* One a line, as the kernel escapes them, but without the newline that ends most. */
static void list_printks(struct tc_schema *schema, struct tc_buf *out)
{
	size_t count;
	const struct tc_text_entry *entries = tc_schema_printks(schema, &count);

	for (size_t i = 0; i < count; i++) {
		put_address(entries[i].key, out);
		for (const char *c = entries[i].text; *c && !tc_streq(c, "\n"); c++) {
			if (*c == '\n' || *c == '\t' || *c == '"')
				tc_buf_puts(out, *c == '\n' ? "\\n" : *c == '\t' ? "\\t" : "\\\"");
			else
				tc_buf_putc(out, *c);
		}
		tc_buf_putc(out, '\n');
	}
}

struct event_name {
	const char *system, *name;
};

static int compare_names(const void *left, const void *right)
{
	const struct event_name *a = left, *b = right;
	int order = strcmp(a->system, b->system);

	return order ? order : strcmp(a->name, b->name);
}

static struct tc_error *list_event_names(struct tc_file *file, struct tc_buf *out)
{
	size_t count = tc_file_meta(file)->nr_formats;
	TC_AUTO_FREE struct event_name *names = calloc(count + 1, sizeof(*names));

	TC_TRY_ALLOC(names);
	for (size_t i = 0; i < count; i++)
		tc_schema_event_names(tc_file_schema(file), i, &names[i].system, &names[i].name);
	qsort(names, count, sizeof(*names), compare_names);
	for (size_t i = 0; i < count; i++)
		tc_buf_printf(out, "%s:%s\n", names[i].system, names[i].name);
	return NULL;
}

/* "SYSTEM:EVENT" must match both names; a pattern without a colon, either. */
struct format_pattern {
	regex_t parts[2];
	size_t count;
};

static void free_pattern(struct format_pattern *pattern)
{
	while (pattern->count)
		regfree(&pattern->parts[--pattern->count]);
}

static struct tc_error *compile_pattern(const char *text, struct format_pattern *out)
{
	const char *colon = strchr(text, ':');
	TC_AUTO_FREE char *first = strndup(text, strcspn(text, ":"));

	TC_TRY_ALLOC(first);
	for (; out->count < (colon ? 2 : 1); out->count++)
		TC_TRY(tc_event_pattern_compile(out->count ? colon + 1 : first, false,
						&out->parts[out->count]));
	return NULL;
}

static bool pattern_matches(const struct format_pattern *pattern, struct event_name event)
{
	bool system = regexec(&pattern->parts[0], event.system, 0, NULL, 0) == 0;
	bool name = regexec(&pattern->parts[pattern->count - 1], event.name, 0, NULL, 0) == 0;

	return pattern->count == 2 ? system && name : system || name;
}

static struct tc_error *list_formats(struct tc_file *file, const char *wanted, struct tc_buf *out)
{
	__attribute__((cleanup(free_pattern))) struct format_pattern pattern = { 0 };
	const struct tc_meta *meta = tc_file_meta(file);
	const char *system = "";

	TC_TRY(tc_error_wrap(compile_pattern(wanted ? wanted : "", &pattern), "--event"));
	for (size_t i = 0; i < meta->nr_formats; i++) {
		struct event_name event;

		tc_schema_event_names(tc_file_schema(file), i, &event.system, &event.name);
		if (!pattern_matches(&pattern, event))
			continue;
		if (!tc_streq(system, event.system))
			tc_buf_printf(out, "\nsystem: %s\n", event.system);
		system = event.system;
		tc_buf_add(out, meta->formats[i].text.data, meta->formats[i].text.size);
		tc_buf_putc(out, '\n');
	}
	if (wanted && !*system)
		cli_warn("%s has no event type that matches '%s'; -E lists those that it has",
			 tc_file_name(file), wanted);
	return NULL;
}

static void put_stamp(struct tc_line_writer *writer, const struct tc_source *source, uint32_t cpu,
		      const char *label, struct tc_stamp stamp, struct tc_buf *out)
{
	TC_AUTO_BUF time = { 0 };

	tc_line_time(writer, source, tc_clock_correct(source->clock, cpu, stamp.ts), &time);
	tc_buf_printf(out, "\t%s event:%s", label, tc_buf_str(&time));
	out->failed |= time.failed;
}

static struct tc_error *list_source_cpus(struct tc_line_writer *writer,
					 const struct tc_source *source,
					 const struct listing_args *args, struct tc_buf *out)
{
	const char *instance = source->buffer->name;

	tc_buf_printf(out, "List of CPUs in %s%s%s with data:\n", tc_file_name(source->file),
		      *instance ? " instance " : "", instance);
	for (uint32_t cpu = 0; cpu < source->buffer->nr_cpus; cpu++) {
		struct tc_stamp stamp;

		TC_TRY(tc_file_first_event(source->file, source->buffer_index, cpu, &stamp));
		if (!stamp.found)
			continue;
		tc_buf_printf(out, "  %u", cpu);
		if (args->first_event)
			put_stamp(writer, source, cpu, "First", stamp, out);
		if (args->last_event) {
			TC_TRY(tc_file_last_event(source->file, source->buffer_index, cpu, &stamp));
			put_stamp(writer, source, cpu, "Last", stamp, out);
		}
		tc_buf_putc(out, '\n');
	}
	return NULL;
}

static struct tc_error *list_cpus(struct tc_trace *trace, size_t input,
				  const struct listing_args *args,
				  const struct tc_formatter_options *options, struct tc_buf *out)
{
	const struct tc_formatter_options times = { .no_plugins = true,
						    .nanoseconds = options->nanoseconds,
						    .bare_times = options->bare_times,
						    .wall_clock = options->wall_clock };
	TC_AUTO(tc_renderer) *renderer = NULL;
	__attribute__((cleanup(tc_line_writer_free))) struct tc_line_writer writer = { 0 };

	TC_TRY(tc_renderer_new(trace, &times, &renderer));
	TC_TRY(tc_line_writer_init(&writer, renderer));
	for (size_t i = 0; i < trace->nr_sources; i++) {
		if (trace->sources[i].input == input)
			TC_TRY(list_source_cpus(&writer, &trace->sources[i], args, out));
	}
	return NULL;
}

static struct tc_error *list_cpu_data(struct tc_file *file, struct tc_buf *out)
{
	uint64_t offset = 0, size = 0;

	for (uint32_t cpu = 0; cpu < tc_file_meta(file)->buffers[0].nr_cpus; cpu++) {
		TC_AUTO(tc_chunk) *first = NULL;

		if (tc_file_nr_chunks(file, 0, cpu))
			TC_TRY(tc_file_load_chunk(file, 0, cpu, 0, &first));
		offset = first ? first->offset : offset + size;
		size = tc_file_cpu_size(file, 0, cpu);
		tc_buf_printf(out,
			      "CPU%u data recorded at offset=0x%" PRIx64 "\n    %" PRIu64
			      " bytes in size\n",
			      cpu, offset, size);
	}
	return NULL;
}

static struct tc_error *list_statistics(struct tc_file *file, struct tc_buf *out)
{
	const struct tc_meta *meta = tc_file_meta(file);

	tc_buf_puts(
		out,
		"\nKernel buffer statistics:\n"
		"  Note: \"entries\" are the entries left in the kernel ring buffer and are not\n"
		"        recorded in the trace data. They should all be zero.\n\n");
	for (size_t i = 0; i < meta->nr_options; i++) {
		if (meta->options[i].id == TC_OPTION_CPUSTAT)
			tc_buf_printf(out, "%s\n", (const char *)meta->options[i].payload.data);
	}
	tc_buf_puts(out,
		    tc_meta_option(meta, TC_OPTION_CPUSTAT) ? "\n" : " No stats in this file\n");
	return list_cpu_data(file, out);
}

static void list_text_option(struct tc_file *file, uint16_t id, const char *what,
			     struct tc_buf *out)
{
	const struct tc_option *option = tc_meta_option(tc_file_meta(file), id);

	if (option)
		tc_buf_printf(out, "%s\n", (const char *)option->payload.data);
	else
		tc_buf_printf(out, " %s was not recorded in this file\n", what);
}

static struct tc_error *list_recording(struct tc_trace *trace, size_t input,
				       const struct listing_args *args, struct tc_buf *out)
{
	struct tc_file *file = trace->files[input];

	tc_print_file_heading(trace, input, out);
	if (args->statistics)
		TC_TRY(list_statistics(file, out));
	if (args->uname)
		list_text_option(file, TC_OPTION_UNAME, "uname", out);
	if (args->uname || args->version)
		list_text_option(file, TC_OPTION_VERSION, "version", out);
	return NULL;
}

static struct tc_error *list_file(struct tc_trace *trace, size_t input,
				  const struct listing_args *args,
				  const struct tc_formatter_options *options, struct tc_buf *out)
{
	struct tc_file *file = trace->files[input];

	if (args->byte_order)
		list_byte_order(file, out);
	else if (args->symbols)
		list_symbols(tc_file_schema(file), out);
	else if (args->printks)
		list_printks(tc_file_schema(file), out);
	else if (args->event_names)
		return list_event_names(file, out);
	else if (args->formats || args->format_pattern)
		return list_formats(file, args->format_pattern, out);
	else if (args->cpus || args->first_event || args->last_event)
		return list_cpus(trace, input, args, options, out);
	else
		return list_recording(trace, input, args, out);
	return NULL;
}

struct tc_error *listing_print(struct tc_trace *trace, const struct listing_args *args,
			       const struct tc_formatter_options *text_options)
{
	for (size_t i = 0; i < trace->nr_files; i++) {
		TC_AUTO_BUF text = { 0 };
		TC_AUTO_BUF escaped = { 0 };

		TC_TRY(list_file(trace, i, args, text_options, &text));
		TC_TRY(tc_buf_error(&text));
		tc_escape_terminal(&escaped, text.data, text.len, true);
		TC_TRY(cli_write(&escaped));
	}
	return NULL;
}
