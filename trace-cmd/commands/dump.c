/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/dump.h"

#include "base/escape.h"
#include "cli/output.h"
#include "cli/shared-options.h"
#include "stream/trace.h"

struct dump_args {
	const char *input;
	bool validate, all;
	struct dump_choice show;
};

#define SHOW(member, name, help) CLI_FLAG(struct dump_args, show.member, 0, name, help)

static const struct cli_option dump_option_table[] = {
	CLI_STR(struct dump_args, input, 'i', "input", "FILE",
		"trace to read (default: trace.dat)"),
	CLI_FLAG(struct dump_args, validate, 'v', "validate",
		 "check the whole file, checksums too"),
	CLI_FLAG(struct dump_args, all, 0, "all", "show everything below"),
	SHOW(summary, "summary", "show a line for each part (the default)"),
	SHOW(head_page, "head-page", "show the layout of a page's header"),
	SHOW(head_event, "head-event", "show the layout of a record's header"),
	SHOW(ftrace_events, "ftrace-events", "show the formats of the tracers' events"),
	SHOW(systems, "systems", "show the event systems"),
	SHOW(events, "events", "show the formats of the systems' events"),
	SHOW(kallsyms, "kallsyms", "show the kernel's symbols"),
	SHOW(printk, "printk", "show the printk formats"),
	SHOW(cmd_lines, "cmd-lines", "show the saved task names"),
	SHOW(options, "options", "show the options"),
	SHOW(flyrecord, "flyrecord", "show where each CPU's data lies"),
	SHOW(clock, "clock", "show the trace clock"),
	SHOW(strings, "strings", "show the strings of a version 7 file"),
	SHOW(sections, "sections", "show the sections of a version 7 file"),
	CLI_END
};

void dump_text(struct dump *d, const void *text, size_t size)
{
	if (size)
		tc_escape_terminal(&d->out, text, strnlen(text, size), true);
}

void dump_string(struct dump *d, const char *text)
{
	tc_escape_terminal(&d->out, text, strlen(text), false);
}

static void put_description(struct dump *d, const struct tc_outline_section *section)
{
	bool known = section->description < d->strings.len;

	tc_buf_putc(&d->out, '"');
	dump_string(d, known ? tc_buf_str(&d->strings) + section->description : "Unknown");
	tc_buf_printf(&d->out, "\", flags 0x%X, ", section->flags);
}

void dump_section_heading(struct dump *d, uint64_t offset)
{
	const struct tc_outline_section *section = d->outline->sections;
	size_t count = d->outline->nr_sections;

	for (; count > 1; count -= count / 2) {
		if (section[count / 2].offset <= offset)
			section += count / 2;
	}
	if (!count || section->offset != offset)
		return;
	tc_buf_printf(&d->out, "\t[Section %u @ %" PRIu64 ": ", section->id, offset);
	put_description(d, section);
	tc_buf_printf(&d->out, "%" PRIu64 " bytes]\n", section->size);
}

static void show_start(struct dump *d)
{
	struct tc_file_format format = tc_file_format(d->file);
	bool big = d->meta->layout.big_endian;

	tc_buf_puts(&d->out, "\n Tracing meta data in file ");
	dump_string(d, tc_file_name(d->file));
	tc_buf_printf(&d->out,
		      ":\n\t[Initial format]\n\t\t%s\t[Version]\n\t\t%d\t[%s endian]\n"
		      "\t\t%u\t[Bytes in a long]\n\t\t%u\t[Page size, bytes]\n",
		      d->outline->version, big, big ? "Big" : "Little", d->meta->user_long_size,
		      d->meta->layout.page_size);
	if (format.version == 6)
		return;
	tc_buf_printf(&d->out, "\t\t%s\t[Compression algorithm]\n\t\t",
		      tc_codec_name(format.codec));
	dump_string(d, d->outline->codec_version);
	tc_buf_puts(&d->out, "\t[Compression version]\n");
}

static void show_part(struct dump *d, enum tc_part part, const char *title, bool contents)
{
	struct tc_blob text;

	if (!contents && !d->show.summary)
		return;
	text = tc_file_part(d->file, part);
	tc_buf_printf(&d->out, "\t[%s, %zu bytes]\n", title, text.size);
	if (contents) {
		dump_text(d, text.data, text.size);
		tc_buf_putc(&d->out, '\n');
	}
}

static void show_formats(struct dump *d, size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++) {
		dump_text(d, d->meta->formats[i].text.data, d->meta->formats[i].text.size);
		tc_buf_putc(&d->out, '\n');
	}
}

static void show_systems(struct dump *d)
{
	size_t first = d->outline->nr_ftrace_formats;

	if (d->show.summary || d->show.systems || d->show.events)
		tc_buf_printf(&d->out, "\t[Events format, %zu systems]\n", d->outline->nr_systems);
	for (size_t i = 0; i < d->outline->nr_systems; i++) {
		const struct tc_outline_system *system = &d->outline->systems[i];

		if (d->show.systems) {
			tc_buf_puts(&d->out, "\t\t");
			dump_string(d, system->name);
			tc_buf_printf(&d->out, " %u [system, events]\n", system->nr_formats);
		}
		if (d->show.events)
			show_formats(d, first, system->nr_formats);
		first += system->nr_formats;
	}
}

/* One block of metadata, by the id that version 7 gives it. `section` is 0 in version 6. */
static void show_block(struct dump *d, uint16_t id, uint64_t section)
{
	const struct dump_choice *show = &d->show;
	const bool chosen[] = {
		show->head_page || show->head_event,
		show->ftrace_events,
		show->systems || show->events,
		show->kallsyms,
		show->printk,
		show->cmd_lines,
	};

	if (chosen[id - TC_OPTION_HEADER_INFO])
		dump_section_heading(d, section);
	if (id == TC_OPTION_HEADER_INFO) {
		show_part(d, TC_PART_HEADER_PAGE, "Header page", show->head_page);
		show_part(d, TC_PART_HEADER_EVENT, "Header event", show->head_event);
	} else if (id == TC_OPTION_FTRACE_EVENTS && (show->summary || show->ftrace_events)) {
		tc_buf_printf(&d->out, "\t[Ftrace format, %zu events]\n",
			      d->outline->nr_ftrace_formats);
		show_formats(d, 0, show->ftrace_events ? d->outline->nr_ftrace_formats : 0);
	} else if (id == TC_OPTION_EVENT_FORMATS) {
		show_systems(d);
	} else if (id == TC_OPTION_KALLSYMS) {
		show_part(d, TC_PART_KALLSYMS, "Kallsyms", show->kallsyms);
	} else if (id == TC_OPTION_PRINTK) {
		show_part(d, TC_PART_PRINTK, "Trace printk", show->printk);
	} else if (id == TC_OPTION_CMDLINES) {
		show_part(d, TC_PART_CMDLINES, "Saved command lines", show->cmd_lines);
	}
}

static void show_table(struct dump *d, const struct tc_outline_table *table)
{
	if (d->show.summary || d->show.flyrecord)
		tc_buf_printf(&d->out, "\t[%s tracing data]\n",
			      table->is_latency ? "Latency" : "Flyrecord");
	for (size_t cpu = 0; cpu < table->nr_cpus && d->show.flyrecord; cpu++)
		tc_buf_printf(&d->out,
			      "\t %10.0" PRIu64 " %10.0" PRIu64 "\t[offset, size of cpu %zu]\n",
			      table->cpus[cpu].offset, table->cpus[cpu].size, cpu);
	if (table->is_latency || !(d->show.summary || d->show.clock))
		return;
	tc_buf_puts(&d->out, "\t[Tracing clock]\n\t\t");
	if (table->clock_text)
		dump_text(d, table->clock_text, strlen(table->clock_text));
	else
		tc_buf_puts(&d->out, " No tracing clock saved in the file");
	tc_buf_putc(&d->out, '\n');
}

static void show_v6(struct dump *d)
{
	for (int id = TC_OPTION_HEADER_INFO; id <= TC_OPTION_CMDLINES; id++)
		show_block(d, id, 0);
	if (d->show.summary)
		tc_buf_printf(&d->out, "\t%u [CPUs with tracing data]\n", d->meta->nr_cpus);
	if (d->outline->has_options)
		dump_options(d);
	for (size_t i = 0; i < d->outline->nr_tables; i++)
		show_table(d, &d->outline->tables[i]);
}

static struct tc_error *read_strings(struct dump *d)
{
	for (size_t i = 0; i < d->outline->nr_sections; i++) {
		const struct tc_outline_section *section = &d->outline->sections[i];

		if (section->id == TC_OPTION_STRINGS)
			TC_TRY(tc_file_note_damage(
				d->file,
				tc_error_wrap(tc_file_read_section(d->file, section, &d->strings),
					      "the strings")));
	}
	return NULL;
}

static void show_strings(struct dump *d)
{
	const char *strings = tc_buf_str(&d->strings);

	tc_buf_puts(&d->out, "\t[String @ offset]\n");
	for (size_t at = 0; at < d->strings.len && !d->strings.failed;
	     at += strlen(strings + at) + 1) {
		tc_buf_puts(&d->out, "\t\t\"");
		dump_string(d, strings + at);
		tc_buf_printf(&d->out, "\" @ %zu\n", at);
	}
}

static void list_section(struct dump *d, const struct tc_outline_section *section)
{
	bool compressed = section->flags & TC_SECTION_IS_COMPRESSED;
	uint32_t stored_size, size;

	tc_buf_printf(&d->out, "\t[Section %2u @ %-16" PRIu64 "\t", section->id, section->offset);
	put_description(d, section);
	if (tc_file_frame_sizes(d->file, section, &stored_size, &size))
		tc_buf_printf(&d->out, "%u compressed, %u uncompressed]\n", stored_size, size);
	else
		tc_buf_printf(&d->out, "%" PRIu64 " %sbytes]\n", section->size,
			      compressed ? "compressed " : "");
}

static struct tc_error *show_v7(struct dump *d)
{
	const struct tc_outline *outline = d->outline;
	bool shown[TC_OPTION_CMDLINES + 1] = { false };

	TC_TRY(read_strings(d));
	if (d->show.strings)
		show_strings(d);
	for (size_t i = 0; i < outline->nr_sections && d->show.sections; i++)
		list_section(d, &outline->sections[i]);
	dump_options(d);
	/* The last first, which is the order that scripts know. */
	for (size_t i = outline->nr_options; i--;) {
		const struct tc_outline_option *option = &outline->options[i];

		if (option->id < TC_OPTION_HEADER_INFO || option->id > TC_OPTION_CMDLINES ||
		    option->payload.size < 8 || shown[option->id])
			continue;
		shown[option->id] = true;
		show_block(d, option->id,
			   tc_load64(option->payload.data, tc_layout_swap(&d->meta->layout)));
	}
	if (d->show.summary || d->show.sections)
		tc_buf_printf(&d->out, "\t[%zu sections]\n", outline->nr_sections);
	return NULL;
}

static struct tc_error *validate(struct dump *d, struct tc_trace *trace)
{
	struct tc_error *err;

	cli_show_progress("checking");
	err = tc_file_verify(d->file);

	cli_status_clear();
	TC_TRY(err);
	TC_TRY(tc_trace_damage(trace));
	tc_buf_puts(&d->out, "File ");
	dump_string(d, tc_file_name(d->file));
	tc_buf_puts(&d->out, " is a valid trace-cmd file\n");
	return cli_write(&d->out);
}

static struct dump_choice choose(const struct dump_args *args)
{
	struct dump_choice show = args->show;

	if (args->all)
		memset(&show, true, sizeof(show));
	else if (!args->validate && !memchr(&show, true, sizeof(show)))
		show.summary = true;
	return show;
}

static void dump_free(struct dump *d)
{
	tc_buf_free(&d->strings);
	tc_buf_free(&d->out);
}

static struct tc_error *dump_run(void *parsed, int argc, char **argv)
{
	const struct dump_args *args = parsed;
	__attribute__((cleanup(dump_free))) struct dump d = { .show = choose(args) };
	TC_AUTO(tc_trace) *trace = NULL;
	const char *path;

	TC_TRY(cli_one_input(args->input, argc, argv, &path));
	TC_TRY(tc_trace_open_path(path, &cli_context, &trace));
	d.file = trace->files[0];
	d.meta = tc_file_meta(d.file);
	d.outline = tc_file_outline(d.file);
	if (d.show.summary)
		show_start(&d);
	if (tc_file_format(d.file).version == 6)
		show_v6(&d);
	else
		TC_TRY(show_v7(&d));
	TC_TRY(cli_write(&d.out));
	return args->validate ? validate(&d, trace) : tc_trace_damage(trace);
}

CLI_COMMAND(cmd_dump) = {
	.name = "dump",
	.summary = "show a trace file's metadata, or check the file",
	.operands = "[FILE]",
	.group = CLI_GROUP_FILES,
	.options = dump_option_table,
	CLI_DEFAULTS(struct dump_args, 0),
	.run = dump_run,
};
