/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shows a file's options. One whose payload is too short is shown as far as it goes. */
#include "base/cursor.h"
#include "cli/dump.h"
#include "net/timeline.h"
#include "symbols/tables.h"

static struct tc_cursor cursor_of(const struct dump *d, const struct tc_outline_option *option)
{
	return (struct tc_cursor){ option->payload.data, option->payload.size,
				   .swap = tc_layout_swap(&d->meta->layout) };
}

static void show_text(struct dump *d, struct tc_cursor *c)
{
	dump_text(d, c->data, c->size);
	tc_buf_putc(&d->out, '\n');
}

static void show_link(struct dump *d, struct tc_cursor *c)
{
	tc_buf_printf(&d->out, "%" PRIu64 "\n", tc_cursor_u64(c, "the offset"));
}

static void show_count(struct dump *d, struct tc_cursor *c)
{
	if (c->size == 4)
		tc_buf_printf(&d->out, "%u\n", tc_cursor_u32(c, "the count"));
	else
		show_text(d, c);
}

static void show_id(struct dump *d, struct tc_cursor *c)
{
	tc_buf_printf(&d->out, "0x%" PRIX64 "\n", tc_cursor_u64(c, "the id"));
}

static void show_tsc(struct dump *d, struct tc_cursor *c)
{
	uint32_t multiplier = tc_cursor_u32(c, "the multiplier"),
		 shift = tc_cursor_u32(c, "the shift");

	tc_buf_printf(&d->out, "%u %u %" PRIu64 " [multiplier, shift, offset]\n", multiplier, shift,
		      tc_cursor_u64(c, "the offset"));
}

static void show_guest(struct dump *d, struct tc_cursor *c)
{
	uint32_t count;

	dump_string(d, tc_cursor_str(c, "the name"));
	tc_buf_printf(&d->out, " [Guest name]\n0x%" PRIX64 " [trace id]\n",
		      tc_cursor_u64(c, "the id"));
	count = tc_cursor_u32(c, "the count of CPUs");
	tc_buf_printf(&d->out, "%u [Guest CPUs]\n", count);
	for (; count; count--) {
		int32_t cpu = (int32_t)tc_cursor_u32(c, "a CPU"),
			pid = (int32_t)tc_cursor_u32(c, "a pid");

		if (c->err)
			return;
		tc_buf_printf(&d->out, "  %d %d [guest cpu, host pid]\n", cpu, pid);
	}
	tc_buf_putc(&d->out, '\n');
}

static const uint8_t *take_samples(struct tc_cursor *c, size_t *count)
{
	*count = tc_cursor_u32(c, "the count of samples");
	return tc_cursor_take(c, (uint64_t)*count * 3 * 8, "the samples");
}

static void show_time_shift(struct dump *d, struct tc_cursor *c)
{
	struct tc_cursor fractions;
	const uint8_t *samples;
	uint32_t nr_cpus;
	size_t count;

	tc_buf_printf(&d->out, "0x%" PRIX64 " [peer's trace id]\n", tc_cursor_u64(c, "the peer"));
	tc_buf_printf(&d->out, "0x%X [peer's protocol flags]\n", tc_cursor_u32(c, "the flags"));
	nr_cpus = tc_cursor_u32(c, "the count of CPUs");
	tc_buf_printf(&d->out, "0x%X [peer's CPU count]\n", nr_cpus);
	if (c->err)
		return;
	fractions = *c;
	for (uint32_t cpu = 0; cpu < nr_cpus && !fractions.err; cpu++)
		take_samples(&fractions, &count);
	for (uint32_t cpu = 0; cpu < nr_cpus && (samples = take_samples(c, &count)); cpu++) {
		tc_buf_printf(&d->out, "%zu [samples count for CPU %u]\n", count, cpu);
		for (size_t i = 0; i < count; i++, samples += 8)
			tc_buf_printf(&d->out,
				      "\t%" PRId64 " %" PRIu64 " %" PRIu64 " %" PRIu64
				      "[offset * scaling >> fraction @ time]\n",
				      (int64_t)tc_load64(samples + 8 * count, c->swap),
				      tc_load64(samples + 16 * count, c->swap),
				      tc_cursor_u64(&fractions, "a fraction"),
				      tc_load64(samples, c->swap));
	}
	tc_error_free(fractions.err);
}

static void show_code(struct dump *d, struct tc_cursor *c)
{
	TC_AUTO_BUF line = { 0 };

	for (struct tc_code_record record; tc_code_decode(c, &record); line.len = 0) {
		tc_code_describe(&record, &line);
		dump_string(d, tc_buf_str(&line));
		tc_buf_putc(&d->out, '\n');
	}
}

static const struct kind {
	const char *name;
	void (*show)(struct dump *d, struct tc_cursor *c); /* NULL if it points to a section */
} kinds[] = {
	[TC_OPTION_DONE] = { "DONE", show_link },
	[TC_OPTION_DATE] = { "DATE", show_text },
	[TC_OPTION_CPUSTAT] = { "CPUSTAT", show_text },
	[TC_OPTION_TRACECLOCK] = { "TRACECLOCK", show_text },
	[TC_OPTION_UNAME] = { "UNAME", show_text },
	[TC_OPTION_HOOK] = { "HOOK", show_text },
	[TC_OPTION_OFFSET] = { "OFFSET", show_text },
	[TC_OPTION_CPUCOUNT] = { "CPUCOUNT", show_count },
	[TC_OPTION_VERSION] = { "VERSION", show_text },
	[TC_OPTION_PROCMAPS] = { "PROCMAPS", show_text },
	[TC_OPTION_TRACEID] = { "TRACEID", show_id },
	[TC_OPTION_TIME_SHIFT] = { "TimeShift", show_time_shift },
	[TC_OPTION_GUEST] = { "GUEST", show_guest },
	[TC_OPTION_TSC2NSEC] = { "TSC2NSEC", show_tsc },
	[TC_OPTION_HEADER_INFO] = { "HEADERS", NULL },
	[TC_OPTION_FTRACE_EVENTS] = { "FTRACE EVENTS", NULL },
	[TC_OPTION_EVENT_FORMATS] = { "EVENT FORMATS", NULL },
	[TC_OPTION_KALLSYMS] = { "KALLSYMS", NULL },
	[TC_OPTION_PRINTK] = { "PRINTK", NULL },
	[TC_OPTION_CMDLINES] = { "CMDLINES", NULL },
	[TC_OPTION_BTF] = { "BTF", NULL },
	[TC_OPTION_LAST_BOOT_INFO] = { "LAST_BOOT_INFO", show_text },
	[TC_OPTION_MODULES] = { "MODULES", NULL },
};

static struct kind kind_of(uint16_t id)
{
	if (id == TC_OPTION_NOTICE || id == TC_OPTION_INCOMPLETE)
		return (struct kind){ id == TC_OPTION_NOTICE ? "NOTICE" : "INCOMPLETE", show_text };
	if (id == TC_OPTION_SYNC_ERROR)
		return (struct kind){ "SYNC_ERROR", show_text };
	if (id == TC_OPTION_TRIGGER || id == TC_OPTION_SERIES)
		return (struct kind){ id == TC_OPTION_TRIGGER ? "TRIGGER" : "SERIES", show_text };
	if (id == TC_OPTION_MAPPINGS || id == TC_OPTION_USER_NAMES)
		return (struct kind){ id == TC_OPTION_MAPPINGS ? "MAPPINGS" : "USER_NAMES",
				      show_code };
	return id < TC_ARRAY_SIZE(kinds) ? kinds[id] : (struct kind){ 0 };
}

static void show_plain(struct dump *d, uint16_t id, struct tc_cursor *c)
{
	const struct kind kind = kind_of(id);

	if (!kind.name) {
		tc_buf_printf(&d->out, " %u %zu\t[Unknown option, size - skipping]\n", id, c->size);
		return;
	}
	tc_buf_printf(&d->out, "\t\t[Option %s, %zu bytes]%s", kind.name, c->size,
		      kind.show ? "\n" : " @ ");
	(kind.show ? kind.show : show_link)(d, c);
}

static void quoted(struct dump *d, const char *before, const char *text, const char *after)
{
	tc_buf_printf(&d->out, "%s\"", before);
	dump_string(d, text);
	tc_buf_printf(&d->out, "\"%s", after);
}

/* Appends the details, if asked to, and leaves the end of the summary's line in `summary`. */
static void show_cpus(struct dump *d, struct tc_cursor *c, bool details, char summary[static 128])
{
	uint32_t page_size = tc_cursor_u32(c, "the page size"),
		 count = tc_cursor_u32(c, "the count of CPUs");
	uint64_t total = 0;

	if (details)
		tc_buf_printf(&d->out, "%u [Page size, bytes]\n%u [CPUs]:\n", page_size, count);
	for (uint32_t i = 0; i < count && !c->err; i++) {
		uint32_t cpu = tc_cursor_u32(c, "a CPU");
		uint64_t offset = tc_cursor_u64(c, "an offset"), size = tc_cursor_u64(c, "a size");

		total += size;
		if (details && !c->err)
			tc_buf_printf(&d->out,
				      "   %u %" PRIu64 "\t%" PRIu64
				      "\t[id, data offset and size]\n",
				      cpu, offset, size);
	}
	snprintf(summary, 128, "%u page size, %u cpus, %" PRIu64 " bytes flyrecord data", page_size,
		 count, total);
}

static void show_buffer(struct dump *d, uint16_t id, struct tc_cursor *c)
{
	bool details = d->show.options || d->show.flyrecord;
	uint64_t offset = tc_cursor_u64(c, "the offset");
	const char *name = tc_cursor_str(c, "the name"), *clock;
	char summary[128] = "latency data";

	if (d->show.flyrecord)
		dump_section_heading(d, offset);
	if (details) {
		tc_buf_printf(&d->out, "\t\t[Option BUFFER, %zu bytes]\n%" PRIu64 " [offset]\n",
			      c->size, offset);
		quoted(d, "", name, " [name]\n");
	}
	if (tc_file_format(d->file).version == 6)
		return;
	clock = tc_cursor_str(c, "the clock");
	if (details)
		quoted(d, "", clock, " [clock]\n");
	if (id == TC_OPTION_BUFFER)
		show_cpus(d, c, details, summary);
	if (d->show.summary) {
		quoted(d, "\t[buffer ", name, ", ");
		quoted(d, "", clock, " clock, ");
		tc_buf_printf(&d->out, "%s]\n", summary);
	}
}

void dump_options(struct dump *d)
{
	const struct tc_outline_option *options = d->outline->options;

	for (size_t i = 0; i < d->outline->nr_options; i++) {
		struct tc_cursor c = cursor_of(d, &options[i]);
		uint16_t id = options[i].id;

		if (d->show.options && (!i || options[i].section != options[i - 1].section)) {
			tc_buf_puts(&d->out, i ? "\n\n" : "");
			dump_section_heading(d, options[i].section);
		}
		if (id == TC_OPTION_BUFFER || id == TC_OPTION_BUFFER_TEXT)
			show_buffer(d, id, &c);
		else if (d->show.options)
			show_plain(d, id, &c);
		else if (d->show.clock && id == TC_OPTION_TRACECLOCK)
			show_text(d, &c);
		tc_error_free(tc_file_note_damage(d->file, tc_error_wrap(c.err, "option %u", id)));
	}
	if (d->show.summary || d->show.options)
		tc_buf_printf(&d->out, "\t[%zu options]\n", d->outline->nr_options);
}
